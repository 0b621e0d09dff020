"""Checks of the numbers that users give."""

from numbers import Integral, Real

from dmmkit.errors import UsageError


def whole(value: object, what: str, least: int = 0) -> int:
    """The value as an int, if it is a whole number from `least` up. `what` names it in errors."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise UsageError(f"{what} must be a whole number of {least} or more, not {value!r}.")
    return int(value)


def fraction(value: object, what: str) -> float:
    """The value as a float, if it is above 0 and at most 1. `what` names it in the error."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= 1:
        raise UsageError(f"{what} must be above 0 and at most 1 (0.1 is a tenth), not {value!r}.")
    return float(value)
