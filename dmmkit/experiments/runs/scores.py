"""Scores of a trained model: on labels that it was not trained on, and by length of string.

A sample labels whole strings, or it holds traces, which have a label at each step. The label of a
step belongs to the prefix that ends there. A test trace usually begins as some training trace does,
so only the steps at unseen prefixes are held out. Finding them takes time in proportion to the
symbols. The *target* is the machine that the model should have learned.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.analysis.scores import Score, score
from dmmkit.automata.edges import Table
from dmmkit.automata.machine import Machine
from dmmkit.data.prefix_tree import PrefixTree
from dmmkit.data.sample import Sample, first_occurrences
from dmmkit.data.strings import Strings
from dmmkit.experiments.sampling.target import Target
from dmmkit.models import answers
from dmmkit.models.protocols import Model
from dmmkit.support import hashing
from dmmkit.support.kernels import kernel

_STANDARD_ERRORS = 2
"""A model must lead the baseline, which always gives the commonest label, by this many standard
errors. Luck does that about one time in forty."""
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


class Unseen(NamedTuple):
    """The labels of a test set that were not trained on."""

    mask: NDArray[np.bool_]
    distinct: int
    """How many different strings or prefixes those labels belong to."""


class HeldOut(NamedTuple):
    """A model's score on the labels of one sample that it was not trained on."""

    score: Score
    distinct: int
    """How many different strings or prefixes were scored. A repeat adds no evidence."""

    @property
    def beats_baseline(self) -> bool:
        """Whether the model leads always giving the commonest label, by more than chance."""
        accuracy, baseline = self.score.accuracy or 0, self.score.baseline or 0
        standard_error = math.sqrt(baseline * (1 - baseline) / self.distinct)
        return accuracy - baseline > _STANDARD_ERRORS * standard_error

    def to_json(self) -> dict[str, object]:
        return {
            "set": self.score.name,
            "labels": self.score.totals.total(),
            "accuracy": self.score.accuracy,
            "baseline": self.score.baseline,
            "beats_baseline": self.beats_baseline,
        }


class LengthAccuracy(NamedTuple):
    """How a model does on the last output of the strings of one length."""

    length: int
    strings: int
    accuracy: float
    balanced_rate: float
    """The harmonic mean of the labels' recalls."""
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


def unseen_labels(training: Sample, tests: Sample) -> Unseen:
    """Mark each test label whose string, or whose prefix in a trace, has no training label."""
    both = training.strings.over(tuple(dict.fromkeys(training.alphabet + tests.alphabet)))
    both += tests.strings
    # Equal strings get equal numbers, and so do equal prefixes.
    if training.per_step or tests.per_step:
        tree = PrefixTree.of(both)
        ends, steps = tree.ends, tree.steps()  # The node of each string, and that of each prefix.
    else:
        ends = steps = first_occurrences(both)
    n_steps = len(training.strings.symbols)
    trained = steps[:n_steps] if training.per_step else ends[: len(training)]
    tested = steps[n_steps:] if tests.per_step else ends[len(training) :]
    unseen = ~np.isin(tested, trained)
    return Unseen(unseen, len(np.unique(tested[unseen])))


def unseen_windows(target: Machine | None, training: Strings, tests: Strings) -> NDArray[np.bool_]:
    """Mark the test strings whose last window ends no training string.

    Only a Boolean function of the last few inputs has a window. A string that is shorter than
    the window is padded with the function's start window, so different strings may share one.
    """
    if target is None or not target.is_acceptor or target.window is None:
        return np.zeros(len(tests), bool)
    # A function's `start` is its start window: a string of bits, with the oldest first.
    both, padding = training + tests, np.array([*map(int, target.start)], np.int32)
    windows = _last_windows(both.symbols, both.offsets, padding)
    offsets = np.arange(len(both) + 1) * windows.shape[1]
    first_with_same_window = hashing.first_equal_runs(windows.ravel(), offsets)
    return first_with_same_window[len(training) :] >= len(training)


@kernel(interpret_small=True)
def _last_windows(symbols: Table, offsets: NDArray[np.int64], padding: Table) -> Table:
    """Return a row for each string: the bits of its last window, 31 to each signed number."""
    windows = np.zeros((len(offsets) - 1, len(padding) // 31 + 1), np.int32)
    for string in range(len(windows)):
        end, length = offsets[string + 1], offsets[string + 1] - offsets[string]
        for delay in range(len(padding)):
            # Before the string begins, a negative index reads the padding from its newest bit back.
            bit = symbols[end - 1 - delay] if delay < length else padding[length - 1 - delay]
            windows[string, delay // 31] |= bit << delay % 31
    return windows


def lengths_to_test(longest_trained: int) -> list[int]:
    """Return lengths that span the training strings and go up to a hundred times past them."""
    near = np.linspace(0, longest_trained, min(longest_trained + 1, _TRAINED_LENGTHS))
    far = [max(longest_trained, 2) * factor for factor in _FAR_FACTORS]
    farthest = max(_FARTHEST, 2 * longest_trained)
    return sorted({int(length) for length in (*near, *far) if length <= farthest})


def accuracy_by_length(
    score_on: Callable[[Sample], Score], target: Machine, lengths: list[int], seed: int
) -> tuple[LengthAccuracy, ...]:
    """Score a model's last output against the target's, on all strings of each length or some."""
    rng = np.random.default_rng([seed, 1])  # A stream apart from the one that drew the strings.
    rows, n_symbols = [], len(target.alphabet)
    for length in lengths:
        # The exponent is capped only to avoid computing a huge number.
        if n_symbols ** min(length, _STRINGS_PER_LENGTH) <= _STRINGS_PER_LENGTH:
            block = np.array([*product(range(n_symbols), repeat=length)], np.int32)
        else:
            count = min(_STRINGS_PER_LENGTH, max(_FEWEST_STRINGS, _SYMBOLS_PER_LENGTH // length))
            block = rng.integers(n_symbols, size=(count, length), dtype=np.int32)
        strings = Strings.from_rows(block, target.alphabet)
        found = score_on(Target(target).labelled(strings, whole=True))
        if found.pairs:  # Some string of this length has a label.
            fields = {name: getattr(found, name) for name in LengthAccuracy._fields[1:]}
            rows.append(LengthAccuracy(length, **fields))
    return tuple(rows)
