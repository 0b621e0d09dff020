"""Checks of settings, and of arrays that come from a file, before any kernel sees them."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmmkit import LearnerError, Sample, SampleError

Data = Mapping[str, Any]  # JSON, as the standard library reads it.
Arrays = Mapping[str, NDArray[np.generic]]

# Far above any trained weight, and low enough that no sum of products overflows in float32.
LARGEST_WEIGHT = 1e15


def check_whole(name: str, value: object, least: int, most: float = math.inf) -> None:
    """Refuse a setting that is out of range. None, which leaves it to the recipe, passes."""
    _check_range(name, value, Integral, "a whole number", least, most)


def check_number(name: str, value: object, least: float, most: float = math.inf) -> None:
    _check_range(name, value, Real, "a number", least, most)


def _check_range(
    name: str, value: object, kind: type, noun: str, least: float, most: float
) -> None:
    if value is None or (isinstance(value, kind) and least <= value <= most and value != math.inf):  # type: ignore[operator]
        return
    span = f"of at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
    raise LearnerError(f"The setting {name} must be {noun} {span}, not {value!r}.")


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if value is not None and value not in choices:
        listed = ", ".join(map(str, choices))
        raise LearnerError(f"The setting {name} must be one of {listed}, not {value!r}.")


def verdicts(sample: Sample) -> Sample:
    """For a network with one output: each string with its commonest label, accepted or not."""
    if sample.classes != ("0", "1"):
        raise SampleError(
            "This network only accepts and rejects. For other outputs, use hmm, edsm or rpni."
        )
    return sample.whole().majority()


def checked_array(arrays: Arrays, name: str, shape: Sequence[int | None]) -> NDArray[np.float64]:
    """A float64 copy of a named array of finite numbers. None in `shape` allows any size."""
    if name not in arrays:
        raise LearnerError(f"The model lacks the array {name!r}.")
    array = np.asarray(arrays[name])
    if array.ndim != len(shape) or any(
        wanted not in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
    ):
        expected = ", ".join("any" if size is None else str(size) for size in shape)
        raise LearnerError(
            f"The model's array {name!r} has the shape {array.shape}, not ({expected})."
        )
    if array.dtype.kind not in "fiub" or not (np.abs(array) <= np.float64(LARGEST_WEIGHT)).all():
        raise LearnerError(f"The model's array {name!r} must hold numbers of ordinary size.")
    return np.array(array, np.float64, order="C")
