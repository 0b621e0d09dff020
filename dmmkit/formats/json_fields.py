"""Taking values out of a saved JSON object, with their types and ranges checked.

A file may have been edited by hand, and compiled kernels trust the arrays that come from it.
"""

from typing import Any, TypeVar

import numpy as np

from dmmkit.errors import MachineError
from dmmkit.formats.source import shown
from dmmkit.formats.text.codes import Codes

Fields = dict[str, Any]
T = TypeVar("T")
_TYPE_NAMES = {int: "whole number", str: "string", list: "list", dict: "object"}


def field(fields: Fields, key: str, kind: type[T]) -> T:
    if type(fields.get(key)) is not kind:  # `isinstance` would take a bool for an int.
        raise MachineError(f"The key {shown(key)} must hold a JSON {_TYPE_NAMES[kind]}.")
    return fields[key]


def list_in(
    fields: Fields, key: str, kind: type[T], length: int | None = None, nulls: bool = False
) -> list[T]:
    """The list under a key, whose entries are of the type `kind` or, with `nulls`, are None."""
    values = field(fields, key, list)
    if not set(map(type, values)) <= ({kind, type(None)} if nulls else {kind}):
        raise MachineError(f"Each entry of {shown(key)} must be a {_TYPE_NAMES[kind]}.")
    if length is not None and len(values) != length:
        raise MachineError(f"{shown(key)} has {len(values):,} entries where {length:,} belong.")
    return values


def positions_in(fields: Fields, key: str, allowed: range, length: int | None = None) -> Codes:
    """The list of whole numbers under a key, each of which must lie in the `allowed` range."""
    numbers = np.array(list_in(fields, key, int, length))
    if numbers.size and not allowed.start <= numbers.min() <= numbers.max() < allowed.stop:
        raise MachineError(f"{shown(key)} names one that is not between 0 and {allowed.stop - 1}.")
    return numbers.astype(np.int32)
