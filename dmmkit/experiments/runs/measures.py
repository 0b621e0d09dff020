"""A model against its target: on a sample, on unseen windows, and by length."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.analysis.scores import Score, score
from dmmkit.automata.machine import Machine
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.experiments.sampling.oracle import Oracle
from dmmkit.logic.function import MappingFunction
from dmmkit.models import answers
from dmmkit.models.protocols import Model
from dmmkit.support import hashing

_STRINGS_A_LENGTH = 256
_SYMBOLS_A_LENGTH = 2**17
_SHORT_LENGTHS = 24
_FAR_FACTORS = (1.5, 2, 5, 10, 20, 50, 100)
_FARTHEST = 5000


class LengthAccuracy(NamedTuple):
    length: int
    strings: int
    accuracy: float
    balanced_rate: float
    lopsided: bool
    """Whether most strings of this length have one label, so that guessing it would do well."""


def model_score(model: Model, sample: Sample, name: str = "") -> Score:
    answer = partial(answers.step_outputs if sample.per_step else answers.outputs, model)
    return score(answer, tuple(model.alphabet), answers.classes_of(model), sample, name)


def unseen_windows(function: object, training: Strings, tests: Strings) -> NDArray[np.bool_]:
    """Which test strings end in a window that no training string ends in. Only functions have any.

    A string shorter than the window is padded by the start, so that different strings share one.
    """
    if not isinstance(function, MappingFunction):
        return np.zeros(len(tests), bool)
    both, depth = training + tests, function.depth
    padding = np.frombuffer(function.start.encode(), np.uint8) - ord("0")
    windows = np.empty((len(both), depth), np.uint8)
    ends, lengths = both.offsets[1:], both.lengths
    for delay in range(depth):
        read = lengths > delay
        windows[read, delay] = both.symbols[ends[read] - 1 - delay]
        windows[~read, delay] = padding[lengths[~read] - 1 - delay]
    packed = np.packbits(windows, axis=1).astype(np.int32)
    firsts = hashing.first_equal_runs(packed.ravel(), np.arange(len(both) + 1) * packed.shape[1])
    return firsts[len(training) :] >= len(training)


def accuracy_by_length(
    model: Model, target: Machine, longest_trained: int, rng: np.random.Generator
) -> tuple[LengthAccuracy, ...]:
    """On all strings of a length, or a random few hundred, up to 100 times the training lengths."""
    return by_length(partial(model_score, model), target, telling_lengths(longest_trained), rng)


def telling_lengths(longest_trained: int) -> list[int]:
    near = np.linspace(0, longest_trained, min(longest_trained + 1, _SHORT_LENGTHS))
    far = [max(longest_trained, 2) * factor for factor in _FAR_FACTORS]
    farthest = max(_FARTHEST, 2 * longest_trained)
    return sorted({int(length) for length in (*near, *far) if length <= farthest})


def by_length(
    scored: Callable[[Sample], Score], target: Machine, lengths: list[int], rng: np.random.Generator
) -> tuple[LengthAccuracy, ...]:
    rows = []
    for length in lengths:
        block = _rows_of_length(length, len(target.alphabet), rng)
        strings = Strings.from_rows(block, target.alphabet)
        found = scored(Oracle(target).labelled(strings, whole=True))
        if found.accuracy is not None and found.balanced_rate is not None:
            rates = found.accuracy, found.balanced_rate
            rows.append(LengthAccuracy(length, found.strings, *rates, found.lopsided))
    return tuple(rows)


def _rows_of_length(length: int, n_symbols: int, rng: np.random.Generator) -> NDArray[np.integer]:
    if n_symbols ** min(length, _STRINGS_A_LENGTH) <= _STRINGS_A_LENGTH:
        places = n_symbols ** np.arange(length - 1, -1, -1)
        return np.arange(n_symbols**length)[:, None] // places % n_symbols
    count = min(_STRINGS_A_LENGTH, max(32, _SYMBOLS_A_LENGTH // length))
    return rng.integers(n_symbols, size=(count, length), dtype=np.int32)
