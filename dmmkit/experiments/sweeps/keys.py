"""`Keys`: checked access to a table of a sweep file, which is TOML that a user wrote.

A key that is unknown or missing, or a value of the wrong type, raises a `UsageError` that names it.
"""

from collections.abc import Iterable, Mapping
from typing import TypeVar, cast, overload

from dmmkit.errors import UsageError, unknown

T = TypeVar("T")
_KINDS: dict[type, str] = {
    str: "text in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    dict: "a table",
}


class Keys:
    """A table whose keys must all be `valid`. Messages name its `place`, such as "[[claims]]"."""

    def __init__(self, table: object, *, valid: Iterable[str], place: str = "") -> None:
        if not isinstance(table, Mapping):
            raise UsageError(f"Each of {place} must be a table, not {table!r}.")
        self.table = {str(key).replace("-", "_"): value for key, value in table.items()}
        self.place = f" in {place}" if place else ""
        names = list(valid)
        if strays := [key for key in self.table if key not in names]:
            raise UsageError(unknown(f"key{self.place}", strays[0], names))

    @overload
    def get(self, key: str, kind: type[T]) -> T | None: ...
    @overload
    def get(self, key: str, kind: type[T], default: T) -> T: ...
    def get(self, key: str, kind: type[T], default: T | None = None) -> T | None:
        """Return a value of the given type, or the default if the key is missing."""
        if (value := self.table.get(key)) is None:
            return default
        if type(value) is not kind and not (kind is float and type(value) is int):
            raise UsageError(f"{key}{self.place} must be {_KINDS[kind]}, not {value!r}.")
        return cast("T", value)

    def need(self, key: str, kind: type[T]) -> T:
        if (value := self.get(key, kind)) is None:
            raise UsageError(f"The key {key} is missing{self.place}.")
        return value

    def each(self, key: str, needed: bool = False) -> list[object]:
        """Return a key's values as a list. A key that is there must have at least one."""
        values = listed(self.table.get(key, []))
        if not values and (needed or key in self.table):
            raise UsageError(f"The key {key}{self.place} must list at least one value.")
        return values

    def texts(self, key: str) -> list[str]:
        """Return a key's values as a list of texts, which may be empty."""
        values = listed(self.table.get(key, []))
        if not all(isinstance(value, str) for value in values):
            raise UsageError(f"Each of {key}{self.place} must be {_KINDS[str]}.")
        return cast("list[str]", values)


def listed(value: object) -> list[object]:
    """One value may stand for a list of one."""
    return list(value) if isinstance(value, list | tuple | range) else [value]
