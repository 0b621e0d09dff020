"""Checks of a learner's settings, and of the arrays in a model file.

Kernels do not check bounds, so whatever comes from outside passes through here first.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from numbers import Integral, Real
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from dmmkit import LearnerError

Data = Mapping[str, Any]  # JSON, as the standard library reads it.
Arrays = Mapping[str, NDArray[np.generic]]

# Far above any trained weight, and low enough that no sum of products overflows in float32.
LARGEST_WEIGHT = 1e15
_annotations = cache(get_type_hints)  # A sweep makes a learner for every trial.


class Range(NamedTuple):
    """The numbers that a setting may take. It goes in an annotation: `Annotated[int, Range(1)]`."""

    least: float
    most: float = math.inf

    def check(self, name: str, value: Any, *, whole: bool) -> None:
        is_number = isinstance(value, Integral if whole else Real) and value != math.inf
        if not (is_number and self.least <= value <= self.most):
            span = f"from {self.least:,} to {self.most:,}"
            if self.most == math.inf:
                span = f"of at least {self.least:,}"
            noun = "a whole number" if whole else "a number"
            raise LearnerError(f"The setting {name} must be {noun} {span}, not {value!r}.")


class Checked:
    """A base for dataclasses. It refuses a field that is outside its `Range` or its `Literal`."""

    def __post_init__(self) -> None:
        # Each annotation is unwrapped in turn: `Annotated[T | None, Range]`, `T | None`, `T`.
        kind: type = type(self)
        for name, annotation in _annotations(kind, include_extras=True).items():
            value, allowed = getattr(self, name), None
            if get_origin(annotation) is Annotated:
                annotation, allowed = get_args(annotation)
            if NoneType in get_args(annotation):
                if value is None:
                    continue
                annotation = get_args(annotation)[0]
            if get_origin(annotation) is Literal and value not in get_args(annotation):
                listed = ", ".join(get_args(annotation))
                raise LearnerError(f"The setting {name} must be one of {listed}, not {value!r}.")
            if allowed and get_origin(annotation) is tuple:  # One number may stand for a tuple.
                numbers = tuple(np.ravel(np.array(value, object)))
                object.__setattr__(self, name, numbers)  # The dataclass is frozen.
                for number in numbers:
                    allowed.check(name, number, whole=True)
            elif allowed:
                allowed.check(name, value, whole=annotation is int)


def generator(seed: int) -> np.random.Generator:
    Range(0).check("seed", seed, whole=True)
    return np.random.default_rng(seed)


def checked_array(arrays: Arrays, name: str, shape: Sequence[int | None]) -> NDArray[np.float64]:
    """Return a float64 copy of a named array of finite numbers. None in `shape` allows any size."""
    if name not in arrays:
        raise LearnerError(f"The model lacks the array {name!r}.")
    array = np.asarray(arrays[name])
    sizes = zip(shape, array.shape, strict=False)
    if array.ndim != len(shape) or any(wanted not in (None, size) for wanted, size in sizes):
        raise LearnerError(f"The model's array {name!r} has the wrong shape, {array.shape}.")
    if array.dtype.kind not in "fiub" or not (np.abs(array) <= np.float64(LARGEST_WEIGHT)).all():
        raise LearnerError(f"The model's array {name!r} must hold numbers of ordinary size.")
    return np.array(array, np.float64, order="C")
