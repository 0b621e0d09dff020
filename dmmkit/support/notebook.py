"""The hook by which values display themselves in Jupyter."""

from typing import Any


class Displayable:
    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        from dmmkit.drawing.display import mime_bundle

        return mime_bundle(self)
