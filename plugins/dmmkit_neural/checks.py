"""Checks of a learner's settings, of its sample, and of the arrays in a model file.

Kernels do not check bounds, so whatever comes from outside passes through here first. A setting of
None means "let the learner choose", and passes unless the check is told that it is `required`.
"""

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


def check_whole(
    name: str, value: object, least: int, most: float = math.inf, required: bool = False
) -> None:
    """Refuse a setting that is not a whole number from `least` to `most`."""
    if required or value is not None:
        _check_range(name, value, isinstance(value, Integral), "a whole number", least, most)


def check_number(
    name: str, value: object, least: float, most: float = math.inf, required: bool = False
) -> None:
    """Refuse a setting that is not a number from `least` to `most`."""
    if required or value is not None:
        _check_range(name, value, isinstance(value, Real), "a number", least, most)


def _check_range(name: str, value: Any, typed: bool, noun: str, least: float, most: float) -> None:
    if not (typed and least <= value <= most and value != math.inf):
        span = f"of at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
        raise LearnerError(f"The setting {name} must be {noun} {span}, not {value!r}.")


def check_choice(
    name: str, value: object, choices: Sequence[object], required: bool = False
) -> None:
    """Refuse a setting that is not among the choices."""
    if (required or value is not None) and value not in choices:
        listed = ", ".join(map(str, choices))
        raise LearnerError(f"The setting {name} must be one of {listed}, not {value!r}.")


def generator(seed: int) -> np.random.Generator:
    """Check a seed, and return the random generator that it starts."""
    check_whole("seed", seed, 0, required=True)
    return np.random.default_rng(seed)


def whole_strings(sample: Sample) -> Sample:
    """Turn traces into whole strings, and give a string with conflicting labels its commonest."""
    if not (isinstance(sample, Sample) and len(sample) and sample.alphabet):
        raise SampleError("A network needs a Sample of at least one string.")
    return sample.whole().majority()


def checked_array(arrays: Arrays, name: str, shape: Sequence[int | None]) -> NDArray[np.float64]:
    """Return a float64 copy of a named array of finite numbers. None in `shape` allows any size."""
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
