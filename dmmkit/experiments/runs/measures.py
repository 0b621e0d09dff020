"""A model against its target: on the test set, on unseen windows, and by length."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.data.sample import Sample, first_occurrences
from dmmkit.data.strings import Strings, offsets_of
from dmmkit.logic.function import MappingFunction
from dmmkit.models.answers import predictions
from dmmkit.models.protocols import Model

Target = Automaton | MappingFunction

_STRINGS_A_LENGTH = 256
_SYMBOLS_A_LENGTH = 2**17
_SHORT_LENGTHS = 24
_FAR_FACTORS = (1.5, 2, 5, 10, 20, 50, 100)
_FARTHEST = 5000


class LengthAccuracy(NamedTuple):
    length: int
    strings: int
    accuracy: float


def correct(model: Model, sample: Sample) -> NDArray[np.bool_]:
    return predictions(model, sample.strings) == sample.labels if len(sample) else sample.labels


def share(marks: NDArray[np.bool_]) -> float | None:
    return float(marks.mean()) if marks.size else None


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
    packed = Strings.from_rows(np.packbits(windows, axis=1), range(256))
    return first_occurrences(packed)[len(training) :] >= len(training)


def accuracy_by_length(
    model: Model, target: Target, longest_trained: int, rng: np.random.Generator
) -> tuple[LengthAccuracy, ...]:
    """On all strings of a length, or a random few hundred, up to 100 times the training lengths."""
    near = np.linspace(0, longest_trained, min(longest_trained + 1, _SHORT_LENGTHS))
    far = [max(longest_trained, 2) * factor for factor in _FAR_FACTORS]
    farthest = max(_FARTHEST, 2 * longest_trained)
    lengths = sorted({int(length) for length in (*near, *far) if length <= farthest})
    blocks = [_rows_of_length(length, len(target.alphabet), rng) for length in lengths]
    counts = [len(block) for block in blocks]
    strings = Strings(
        np.concatenate([block.ravel() for block in blocks]),
        offsets_of(np.repeat(lengths, counts)),
        target.alphabet,
    )
    right = np.split(predictions(model, strings) == target.predict(strings), np.cumsum(counts)[:-1])
    return tuple(
        LengthAccuracy(length, len(marks), float(marks.mean()))
        for length, marks in zip(lengths, right, strict=True)
    )


def _rows_of_length(length: int, n_symbols: int, rng: np.random.Generator) -> NDArray[np.integer]:
    if n_symbols**length <= _STRINGS_A_LENGTH:
        places = n_symbols ** np.arange(length - 1, -1, -1)
        return np.arange(n_symbols**length)[:, None] // places % n_symbols
    count = min(_STRINGS_A_LENGTH, max(32, _SYMBOLS_A_LENGTH // length))
    return rng.integers(n_symbols, size=(count, length), dtype=np.int32)
