"""Checks of the numbers that users give."""

from numbers import Integral, Real

from dmmkit.errors import UsageError


def whole(value: object, what: str, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise UsageError(f"{what} must be a whole number of {least} or more, not {value!r}.")
    return int(value)


def fraction(value: object, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= 1:
        raise UsageError(f"{what} must be above 0 and at most 1 (0.1 is a tenth), not {value!r}.")
    return float(value)
