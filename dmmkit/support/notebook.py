"""The hook by which values display themselves in Jupyter."""


class Displayable:
    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        from dmmkit.drawing.display import mime_bundle  # It is late, as `drawing` imports us.

        return mime_bundle(self)
