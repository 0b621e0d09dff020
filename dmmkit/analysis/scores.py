"""`Score`: how well a machine or a model labels a sample."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from statistics import harmonic_mean

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import MISSING, Machine
from dmmkit.data import alphabets, traces
from dmmkit.data.alphabets import BINARY, Alphabet, Word
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.data.symbol_sets import Cube
from dmmkit.errors import SampleError
from dmmkit.logic.circuit import Circuit
from dmmkit.support.kernels import kernel
from dmmkit.support.phrases import counted, percent_text, table, word_text

Answer = Callable[[Strings], NDArray[np.int32]]
"""Gives positions among some classes, or `MISSING`: for each string, or for each of its steps."""

_LOPSIDED = 0.75
"""The share of one label from which always guessing it would pass for a fair accuracy."""
_MOST_CLASSES, _MOST_CLASSES_SHOWN = 256, 12
_NO_ANSWER = "(none)"


@dataclass(frozen=True, eq=False, repr=False)
class Score:
    """Rates are over labels, so in traces over steps. They are None if there is no label."""

    name: str
    sample: Sample
    pairs: Mapping[tuple[str, str], int]
    """How often each label met each answer. A don't-care counts as the right answer."""
    right: NDArray[np.bool_] = field(repr=False)
    """For each string, whether all its answers are right."""
    foreign: int = 0
    """Strings with a symbol outside the alphabet. An acceptor rejects them; others are wrong."""

    @staticmethod
    def of(machine: Machine, sample: Sample, max_length: int | None = None) -> "Score":
        """A machine's score on the strings of a sample, or on those up to a length."""
        machine.require_start()
        if max_length is not None:
            sample = sample.take(sample.strings.lengths <= max_length)
        if not sample.codes.size:
            raise SampleError("There is no labelled string to compare the machine with.")
        return machine_score(machine, sample)

    @property
    def strings(self) -> int:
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
        return sum(count for (label, answer), count in self.pairs.items() if label != answer)

    @property
    def error(self) -> float | None:
        return self.errors / self.totals.total() if self.pairs else None

    @property
    def accuracy(self) -> float | None:
        total = self.totals.total()
        return (total - self.errors) / total if total else None

    @property
    def balanced_rate(self) -> float | None:
        """The harmonic mean of the recalls of the labels that occur."""
        recalls = [self.pairs.get((label, label), 0) / n for label, n in self.totals.items()]
        return float(harmonic_mean(recalls)) if recalls else None

    @property
    def lopsided(self) -> bool:
        return bool(self.pairs) and max(self.totals.values()) >= _LOPSIDED * self.totals.total()

    @property
    def classes(self) -> Alphabet:
        """The labels and answers that occur."""
        return alphabets.sorted_alphabet(name for pair in self.pairs for name in pair)

    @property
    def confusion(self) -> list[list[int]] | None:
        """A row for each of `classes` as the label, a column as the answer. None if too many."""
        if len(classes := self.classes) > _MOST_CLASSES:
            return None
        return [[self.pairs.get((label, answer), 0) for answer in classes] for label in classes]

    @property
    def equivalent(self) -> bool:
        """Whether every answer is right."""
        return not self.errors

    @property
    def counterexample(self) -> Word | None:
        """A shortest string of the sample with a wrong answer."""
        wrong = np.flatnonzero(~self.right)
        strings = self.sample.strings
        return strings[wrong[strings.lengths[wrong].argmin()]] if wrong.size else None

    def label_text(self, label: str) -> str:
        """As in "the strings are …"."""
        if self.sample.kind == "dfa" and label in BINARY:
            return "accepted" if label == "1" else "rejected"
        return f"labelled {label}"

    def summary(self, what: str) -> str:
        """How it did on `what`, such as "the test strings". Accuracy leads only where it tells."""
        if self.accuracy is None or self.balanced_rate is None:
            return f"nothing to score in {what}"
        what = f"the steps of {what}" if self.sample.per_step else what
        accuracy, (commonest, count) = percent_text(self.accuracy), self.totals.most_common(1)[0]
        if len(self.totals) == 1:
            return f"{what} are all {self.label_text(commonest)}, and it is right on {accuracy}"
        if not (self.lopsided and self.errors):
            return f"right on {accuracy} of {what}"
        return (
            f"a balanced rate of {percent_text(self.balanced_rate)} on {what} (right on "
            f"{accuracy}, where {percent_text(count / self.totals.total())} are "
            f"{self.label_text(commonest)})"
        )

    def confusion_text(self) -> str:
        """The table, or nothing if it would be too wide to read."""
        if not 0 < len(self.classes) <= _MOST_CLASSES_SHOWN:
            return ""
        names = [self.label_text(each).removeprefix("labelled ") for each in self.classes]
        rows = zip(names, self.confusion or (), strict=True)
        body = [[name, *(f"{count:,}" for count in row)] for name, row in rows if any(row)]
        return table([["Label \\ answer", *names], *body])

    def to_json(self) -> dict[str, object]:
        word = self.counterexample
        return {
            "equivalent": self.equivalent,
            "strings": self.strings,
            "accuracy": self.accuracy,
            "balanced_rate": self.balanced_rate,
            "lopsided": self.lopsided,
            "counterexample": None if word is None else list(word),
            "classes": list(self.classes),
            "confusion": self.confusion,
        }

    def __repr__(self) -> str:
        summary = self.summary(f"the {counted(self.strings, 'string')}")
        lines = [
            f"{'The machine fits the sample' if self.equivalent else 'They differ'}: {summary}."
        ]
        if self.errors and not self.lopsided:
            lines.append(f"The balanced rate is {percent_text(self.balanced_rate or 0)}.")
        if (word := self.counterexample) is not None:
            lines.append(f"A shortest string that it gets wrong is {word_text(word, 300)}.")
        if self.foreign:
            lines.append(f"Symbols that it lacks occur in {counted(self.foreign, 'string')}.")
        return "\n".join(filter(None, [*lines, self.confusion_text()]))


def machine_score(machine: Machine, sample: Sample, name: str = "") -> Score:
    def answer(strings: Strings) -> NDArray[np.int32]:
        return machine_outputs(machine, strings, sample.per_step)

    return score(answer, machine.alphabet, machine.output_alphabet, sample, name)


def score(
    answer: Answer, alphabet: Alphabet, classes: Alphabet, sample: Sample, name: str
) -> Score:
    strings = sample.strings
    owners = np.repeat(np.arange(len(sample)), strings.lengths) if sample.per_step else slice(None)
    readable = _readable(strings, alphabet)
    codes = np.full(len(sample.codes), len(classes), np.int64)
    if (asked := readable[owners]).any():
        codes[asked] = answer(
            (strings if readable.all() else strings.take(readable)).over(alphabet)
        )
    answers = [None, *classes, "0" if classes == BINARY and sample.kind == "dfa" else _NO_ANSWER]
    keys = (codes - MISSING) * len(sample.classes) + sample.codes
    if len(answers) * len(sample.classes) > len(keys):
        distinct, keys = np.unique(keys, return_inverse=True)
    else:
        distinct = np.arange(len(answers) * len(sample.classes))
    pairs: Counter[tuple[str, str]] = Counter()
    counts, fits = np.bincount(keys, sample.weights), np.zeros(len(distinct), bool)
    for key in np.flatnonzero(counts):
        column, code = divmod(distinct[key], len(sample.classes))
        label, said = sample.classes[code], answers[column]
        fits[key] = said is None or _agree(sample.read_classes[code], said)
        pairs[label, label if fits[key] else str(said)] += int(counts[key])
    right = np.ones(len(sample), bool)
    right[np.arange(len(sample))[owners][~fits[keys]]] = False
    return Score(name, sample, dict(pairs), right, int((~readable).sum()))


def _agree(label: str, answer: str) -> bool:
    """Either may leave bits open."""
    if len(label) == len(answer) and (isinstance(label, Cube) or isinstance(answer, Cube)):
        return all(len({*signs} - {"-"}) < 2 for signs in zip(label, answer, strict=True))
    return label == answer


def _readable(strings: Strings, alphabet: Alphabet) -> NDArray[np.bool_]:
    """Which strings hold only symbols of the alphabet."""
    readable = np.ones(len(strings), bool)
    if (lacked := np.array(alphabets.positions(strings.alphabet, alphabet)) < 0).any():
        steps = np.flatnonzero(lacked[strings.symbols])
        readable[strings.offsets.searchsorted(steps, side="right") - 1] = False
    return readable


def machine_outputs(machine: Machine, strings: Strings, per_step: bool) -> NDArray[np.int32]:
    """Positions in the output alphabet, for each string or for each of its steps."""
    if not per_step:
        return machine.final_outputs(strings)
    match machine:
        case Automaton(kind=kind, transitions=table, outputs=outputs):
            strings = strings.over(machine.alphabet)
            sources = _sources(table, machine.start, strings.symbols, strings.offsets)
            if kind == "mealy":
                return outputs[sources, strings.symbols]
            return outputs[table[sources, strings.symbols], 0]
        case Circuit():
            return machine.step_outputs(strings)
    return traces.at_each_step(machine.final_outputs, strings)


@kernel(interpret_small=True)
def _sources(
    table: NDArray[np.int32], start: int, symbols: NDArray[np.int32], offsets: NDArray[np.int64]
) -> NDArray[np.int32]:
    """The state in which each symbol is read."""
    sources = np.empty(len(symbols), np.int32)
    for string in range(len(offsets) - 1):
        state = start
        for step in range(offsets[string], offsets[string + 1]):
            sources[step], state = state, table[state, symbols[step]]
    return sources
