"""`Result`: what the answers of dmmkit's commands have in common."""

from collections.abc import Iterable

from dmmkit.support.notebook import Displayable


class Result(Displayable):
    """An answer that prints as the command's text, gives its JSON, and shows itself in Jupyter."""

    def to_json(self) -> dict[str, object]:
        """Give the result as plain data, as the command prints it with `--json`.

        Returns
        -------
        dict

        Examples
        --------
        >>> dmmkit.check("tomita-4").to_json()["minimal_states"]
        4
        """
        raise NotImplementedError

    def _lines(self) -> Iterable[str | None]:
        """Yield the lines of the text. One that is empty or None is left out."""
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n".join(filter(None, self._lines()))

    def _values(self, always: str, if_any: str = "") -> dict[str, object]:
        """Collect attributes for the JSON. Each argument is their names, with spaces between.

        Those in `if_any` are left out when they are empty.
        """
        keys = always.split() + [key for key in if_any.split() if getattr(self, key)]
        return {key: getattr(self, key) for key in keys}
