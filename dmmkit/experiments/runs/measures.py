"""Measures of a trained model: on a sample, on unseen windows, and by length of string.

The target is the machine whose labels the model should give. The measure by length runs the model
on a few hundred strings at each of about thirty lengths, whatever the size of the target.
"""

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
from dmmkit.models import answers
from dmmkit.models.protocols import Model
from dmmkit.support import hashing

_STRINGS_PER_LENGTH = 256
"""With this many strings, an accuracy has a standard error of at most three points."""
_SYMBOLS_PER_LENGTH = 2**17
"""Long strings are fewer, so that no length costs more than about this many steps of the model."""
_FEWEST_STRINGS = 32
"""However long they are, this many are tested, since an accuracy over fewer says little."""
_TRAINED_LENGTHS = 24
"""How many of the training lengths are tested. More points would crowd the chart."""
_FAR_FACTORS = (1.5, 2, 5, 10, 20, 50, 100)
"""Multiples of the longest training length, spread about evenly on a logarithmic axis."""
_FARTHEST = 5000
"""No longer string is tested, to bound the time, unless the training strings are about as long."""


class LengthAccuracy(NamedTuple):
    """How a model does on the last output of the strings of one length."""

    length: int
    strings: int
    accuracy: float
    balanced_rate: float
    lopsided: bool
    """Whether most strings of this length have one label, so that guessing it would do well."""
    baseline: float
    """The accuracy of always giving the commonest label of this length."""


def model_score(
    model: Model, sample: Sample, name: str = "", scored: NDArray[np.bool_] | None = None
) -> Score:
    """Score a model on a sample's labels, or on those that the mask `scored` picks."""
    answer = partial(answers.step_outputs if sample.per_step else answers.outputs, model)
    return score(answer, tuple(model.alphabet), answers.classes_of(model), sample, name, scored)


def unseen_windows(target: Machine | None, training: Strings, tests: Strings) -> NDArray[np.bool_]:
    """Mark the test strings whose last window ends no training string.

    Only a Boolean function of the last few inputs has a window. A string that is shorter than
    the window is padded with the function's start window, so different strings may share one.
    """
    if target is None or not target.is_acceptor or target.window is None:
        return np.zeros(len(tests), bool)
    both = training + tests
    padding = np.array(list(target.start), np.uint8)
    windows = np.empty((len(both), target.window), np.uint8)
    ends, lengths = both.offsets[1:], both.lengths
    for delay in range(target.window):
        read = lengths > delay
        windows[read, delay] = both.symbols[ends[read] - 1 - delay]
        windows[~read, delay] = padding[lengths[~read] - 1 - delay]
    packed = np.packbits(windows, axis=1).astype(np.int32)
    offsets = np.arange(len(both) + 1) * packed.shape[1]
    first_with_window = hashing.first_equal_runs(packed.ravel(), offsets)
    return first_with_window[len(training) :] >= len(training)


def lengths_to_test(longest_trained: int) -> list[int]:
    """Return lengths that span the training strings and go up to a hundred times past them."""
    near = np.linspace(0, longest_trained, min(longest_trained + 1, _TRAINED_LENGTHS))
    far = [max(longest_trained, 2) * factor for factor in _FAR_FACTORS]
    farthest = max(_FARTHEST, 2 * longest_trained)
    return sorted({int(length) for length in (*near, *far) if length <= farthest})


def accuracy_by_length(
    score_on: Callable[[Sample], Score],
    target: Machine,
    lengths: list[int],
    rng: np.random.Generator,
) -> tuple[LengthAccuracy, ...]:
    """Score a model at each length, on strings that the target labels with its last output."""
    rows = []
    for length in lengths:
        block = _strings_of_length(length, len(target.alphabet), rng)
        strings = Strings.from_rows(block, target.alphabet)
        found = score_on(Oracle(target).labelled(strings, whole=True))
        if found.accuracy is not None:
            rates = found.accuracy, found.balanced_rate or 0.0
            rows.append(
                LengthAccuracy(length, found.strings, *rates, found.lopsided, found.baseline or 0.0)
            )
    return tuple(rows)


def _strings_of_length(length: int, n_symbols: int, rng: np.random.Generator) -> NDArray[np.int_]:
    """Return a row of symbols for each string: all the strings if they are few, or random ones."""
    if n_symbols ** min(length, _STRINGS_PER_LENGTH) <= _STRINGS_PER_LENGTH:
        place_values = n_symbols ** np.arange(length - 1, -1, -1)
        return np.arange(n_symbols**length)[:, None] // place_values % n_symbols
    count = min(_STRINGS_PER_LENGTH, max(_FEWEST_STRINGS, _SYMBOLS_PER_LENGTH // length))
    return rng.integers(n_symbols, size=(count, length), dtype=np.int32)
