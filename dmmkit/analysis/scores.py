"""`Score`: how well a machine or a trained model labels a sample of strings.

A sample has a label for each string, or it holds traces, which have a label at each step. A score
counts how often each label met each answer, and every rate follows from those counts. Scoring
takes one pass over the strings. A label's recall is the share of its occurrences that got the
right answer. A don't-care is an answer that a machine leaves open, and counts as right.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.cubes import conflict
from dmmkit.automata.machine import MISSING, Machine
from dmmkit.data import alphabets
from dmmkit.data.alphabets import BINARY, Alphabet, Word
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.support.phrases import counted, percent_text, table, word_text
from dmmkit.support.results import Result

Answer = Callable[[Strings], NDArray[np.int32]]
"""Gives a position in a list of outputs, or `MISSING`, for each string or for each of its steps."""

_LOPSIDED = 0.75
"""From this share of one label, always guessing that label would pass for a fair accuracy."""
_FEW_PAIRS = 4096
"""This many possible pairs of a label and an answer are quicker to count directly than to sort."""
_MOST_CLASSES = 256
"""The confusion matrix grows with the square of the classes, so it is left out past this."""
_MOST_CLASSES_PRINTED = 12
"""A confusion table with more columns would not fit a terminal."""
_SYMBOLS_PRINTED = 300
"""A longer counterexample is abridged, since it would fill the screen."""


@dataclass(frozen=True, eq=False, repr=False)
class Score(Result):
    """How well a machine or a model labels a sample.

    `compare` returns one when it is given a sample, and a `Run` holds several. Rates are over
    labels, and so in traces over steps. They are None if there is no label to score.

    Attributes
    ----------
    name : str
        What the sample is called.
    sample : Sample
        The labelled strings.
    pairs : mapping
        How often each (label, answer) occurred. A don't-care counts as the right answer.
    right : array of bool
        For each string, whether all its scored answers are right.
    foreign : int
        How many strings hold a symbol outside the machine's alphabet. An acceptor rejects them, and
        any other machine gets them wrong.
    scored : array of bool or None
        Which labels count, if those that a model was trained on were left out.

    Examples
    --------
    >>> sample = dmmkit.Sample.from_strings(["a", "ab", "b", "bb"], [1, 1, 0, 0])
    >>> score = dmmkit.compare("regex:ab+", sample)
    >>> score.accuracy, score.baseline, score.counterexample
    (0.75, 0.5, 'a')
    """

    name: str
    sample: Sample
    pairs: Mapping[tuple[str, str], int]
    right: NDArray[np.bool_]
    foreign: int = 0
    scored: NDArray[np.bool_] | None = None

    @property
    def strings(self) -> int:
        """The number of strings in the sample, with repeats."""
        return int(self.sample.counts.sum())

    @cached_property
    def totals(self) -> Counter[str]:
        """How often each label occurs."""
        totals: Counter[str] = Counter()
        for (label, _), count in self.pairs.items():
            totals[label] += count
        return totals

    @property
    def errors(self) -> int:
        """The number of labels that got a wrong answer."""
        return sum(count for (label, answer), count in self.pairs.items() if label != answer)

    @property
    def error(self) -> float | None:
        """The share of the labels that got a wrong answer."""
        return self.errors / self.totals.total() if self.pairs else None

    @property
    def accuracy(self) -> float | None:
        """The share of the labels that got the right answer."""
        total = self.totals.total()
        return (total - self.errors) / total if total else None

    @property
    def baseline(self) -> float | None:
        """The accuracy of always giving the commonest label."""
        return max(self.totals.values()) / self.totals.total() if self.pairs else None

    @property
    def balanced_rate(self) -> float | None:
        """The harmonic mean of the labels' recalls, which is 0 if some label is never given."""
        recalls = [self.pairs.get((label, label), 0) / n for label, n in self.totals.items()]
        if not recalls:
            return None
        return len(recalls) / sum(1 / recall for recall in recalls) if all(recalls) else 0.0

    @property
    def lopsided(self) -> bool:
        """Whether three quarters of the labels or more are the same, so that accuracy flatters."""
        return (self.baseline or 0) >= _LOPSIDED

    @property
    def classes(self) -> Alphabet:
        """The labels and the answers that occur."""
        return alphabets.sorted_alphabet(name for pair in self.pairs for name in pair)

    @property
    def confusion(self) -> list[list[int]] | None:
        """The counts with a row for each label and a column for each answer, if not too many."""
        if len(classes := self.classes) > _MOST_CLASSES:
            return None
        return [[self.pairs.get((label, answer), 0) for answer in classes] for label in classes]

    @property
    def equivalent(self) -> bool:
        """Whether every answer is right."""
        return not self.errors

    @property
    def counterexample(self) -> Word | None:
        """A shortest string of the sample that got a wrong answer, if any did."""
        wrong = np.flatnonzero(~self.right)
        strings = self.sample.strings
        return strings[wrong[strings.lengths[wrong].argmin()]] if wrong.size else None

    def to_json(self) -> dict[str, object]:
        word = self.counterexample
        keys = "equivalent strings accuracy baseline balanced_rate lopsided confusion"
        values = self._values(keys)  # The attributes of these names.
        values["counterexample"] = None if word is None else list(word)
        return values | {"classes": list(self.classes)}

    def _lines(self) -> Iterator[str]:
        verdict = "The machine fits the sample" if self.equivalent else "They differ"
        strings = counted(self.strings, "string")
        yield f"{verdict}: {summary(self, f'the {strings}')}."
        if self.errors and not self.lopsided:
            yield f"The balanced rate is {percent_text(self.balanced_rate or 0)}."
        if (word := self.counterexample) is not None:
            shown = word_text(word, _SYMBOLS_PRINTED)
            yield f"A shortest string that the machine gets wrong is {shown}."
        if self.foreign:
            yield f"Symbols that it lacks occur in {counted(self.foreign, 'string')}."
        yield from confusion_lines(self)

    __repr__ = Result.__str__


def label_text(score: Score, label: str) -> str:
    """Return the words that complete "the strings are …" for one label."""
    if score.sample.kind == "dfa" and label in BINARY:
        return "accepted" if label == "1" else "rejected"
    return f"labelled {label}"


def class_names(score: Score) -> list[str]:
    """Return the headings of a score's confusion table."""
    return [label_text(score, label).removeprefix("labelled ") for label in score.classes]


def summary(score: Score, what: str) -> str:
    """Phrase a score on `what`, such as "the test strings". Accuracy leads unless it flatters."""
    if score.sample.per_step:
        what = f"the {'steps' if score.scored is None else 'unseen steps'} of {what}"
    if score.accuracy is None or score.balanced_rate is None or score.baseline is None:
        return f"nothing to score in {what}"
    accuracy = percent_text(score.accuracy)
    commonest = label_text(score, max(score.totals, key=score.totals.__getitem__))
    if len(score.totals) == 1:
        return f"{what} are all {commonest}, and it is right on {accuracy}"
    if score.lopsided and score.errors:
        return (
            f"a balanced rate of {percent_text(score.balanced_rate)} on {what} (right on "
            f"{accuracy}, where {percent_text(score.baseline)} are {commonest})"
        )
    return f"right on {accuracy} of {what}"


def confusion_lines(score: Score) -> list[str]:
    """Return the lines of the confusion table, or none if it would be too wide to read."""
    if not 0 < len(score.classes) <= _MOST_CLASSES_PRINTED:
        return []
    names = class_names(score)
    rows = zip(names, score.confusion or (), strict=True)
    body = [[name, *(f"{count:,}" for count in row)] for name, row in rows if any(row)]
    return table([["Label \\ answer", *names], *body]).splitlines()


def machine_score(
    machine: Machine, sample: Sample, name: str = "", scored: NDArray[np.bool_] | None = None
) -> Score:
    """Score a machine on a sample's labels, or on those that the mask `scored` picks."""
    answer = machine.step_outputs if sample.per_step else machine.final_outputs
    return score(answer, machine.alphabet, machine.output_alphabet, sample, name, scored)


def score(
    answer: Answer,
    alphabet: Alphabet,
    outputs: Alphabet,
    sample: Sample,
    name: str,
    scored: NDArray[np.bool_] | None = None,
) -> Score:
    """Score a function that reads strings over `alphabet` and gives positions in `outputs`."""
    strings = sample.strings
    string_of_label = np.arange(len(sample))  # The labels are `sample.classes[sample.codes]`.
    if sample.per_step:
        string_of_label = np.repeat(string_of_label, strings.lengths)
    # A string with a symbol outside the alphabet gets a fixed answer: an acceptor rejects it.
    unread = "0" if outputs == BINARY and sample.kind == "dfa" else "(none)"
    answers = [None, *outputs, unread]  # None is a don't-care, whose position is MISSING.
    positions = np.full(len(sample.codes), len(outputs), np.int64)
    readable = _readable(strings, alphabet)
    asked = readable[string_of_label]
    if asked.any():
        taken = strings if readable.all() else strings.take(readable)
        positions[asked] = answer(taken.over(alphabet))

    # Each different pair of an answer and a label is judged once. A key numbers such a pair, and
    # subtracting MISSING, which is -1, turns a position in `outputs` into one in `answers`.
    keys = (positions - MISSING) * len(sample.classes) + sample.codes
    if (n_keys := len(answers) * len(sample.classes)) <= _FEW_PAIRS:
        distinct, pair_of_label = np.arange(n_keys), keys
    else:
        distinct, pair_of_label = np.unique(keys, return_inverse=True)
    # A label's weight is the number of times that its string occurs in the sample.
    weights = sample.weights if scored is None else sample.weights * scored
    counts, is_wrong = np.bincount(pair_of_label, weights), np.zeros(len(distinct), bool)
    pairs: Counter[tuple[str, str]] = Counter()
    for pair in counts.nonzero()[0].tolist():
        position, code = divmod(distinct.item(pair), len(sample.classes))
        label, said = sample.classes[code], answers[position]
        # None conflicts with nothing, and nor does a dash among the bits of a label or an answer.
        # `read_classes` is `classes`, with each label such as `1-` marked as a pattern of bits.
        is_wrong[pair] = conflict(sample.read_classes[code], said)
        pairs[label, str(said) if is_wrong[pair] else label] += int(counts[pair])
    right = np.ones(len(sample), bool)
    right[string_of_label[is_wrong[pair_of_label] & (weights > 0)]] = False
    return Score(name, sample, dict(pairs), right, int(sample.counts[~readable].sum()), scored)


def _readable(strings: Strings, alphabet: Alphabet) -> NDArray[np.bool_]:
    """Mark the strings that hold only symbols of the alphabet."""
    readable = np.ones(len(strings), bool)
    if strings.alphabet == alphabet:
        return readable
    lacked = np.array(alphabets.positions(strings.alphabet, alphabet)) < 0
    if lacked.any():
        steps = np.flatnonzero(lacked[strings.symbols])
        readable[strings.offsets.searchsorted(steps, side="right") - 1] = False
    return readable
