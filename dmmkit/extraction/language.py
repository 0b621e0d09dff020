"""The probabilistic automaton of a language model, which gives logits of the next symbol.

Strings go into a prefix tree: the user's, or else samples of the model's own. Each node gets the
model's distribution after that prefix, weighted by the strings that pass through it, and the nodes
are merged. A fifth of the strings is held out to measure the result, which is never a proof. The
main cost is one call of the model for each distinct prefix.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, cast

import numpy as np

from dmmkit.automata import frequency_merging as merging
from dmmkit.automata.edges import Table
from dmmkit.automata.probabilistic import Floats, ProbabilisticAutomaton, step_cells
from dmmkit.data import traces
from dmmkit.data.alphabets import Alphabet, Word
from dmmkit.data.prefix_tree import PrefixTree
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.errors import LearnerError, SampleError
from dmmkit.extraction.system import Loaded
from dmmkit.support import phrases, progress
from dmmkit.support.notebook import Displayable

_MOST_STATES = 100  # By default. A larger machine is hardly easier to understand than its model.
_SAMPLES, _SAMPLE_LENGTH = 1000, 40  # The model's own strings, which cost a call for each symbol.
_LONGEST = 200  # The model reads each prefix anew, so a string costs the square of its length.
_MOST_SYMBOLS = 2**18  # More strings would add time, and change the common prefixes little.
_SHARPNESS = 30  # A distribution is exact, so one visit tells as much as many drawn symbols would.
# The share of all the evidence that a new state must gain, from a coarse machine to a fine one.
_COSTS = (3e-3, 3e-4, 3e-5, 3e-6, 3e-7)
_CLOSE_DISTANCE, _CLOSE_AGREEMENT = 0.01, 0.99  # A machine this faithful needs no more states.
_STATE_PENALTY = 1e-6  # This only keeps rounding from favouring the larger of two equal machines.
_HELD_OUT_PARTS = 5  # One part in so many is held out, which leaves most to build from.
_SHOWN = 5  # A few of the worst prefixes show what kind of context the machine misses.


class LanguageModel(Protocol):
    """A model whose `next_token` is true."""

    alphabet: Alphabet
    max_length: int | None
    skips_empty_string: bool

    def raw_scores(self, strings: Strings) -> Floats:
        """A row for each string: a logit for each next symbol, and perhaps one for the end."""


class Difference(NamedTuple):
    """A prefix, the distance after it, and what each side finds likeliest. None is the end."""

    prefix: Word
    distance: float
    model: str | None
    machine: str | None


@dataclass(frozen=True)
class LanguageExtraction(Displayable):
    """What `extract` finds for a language model. Printing it gives an explanation.

    Attributes
    ----------
    learned : ProbabilisticAutomaton
    held_out_agreement : float
        The share of the held-out prefixes after which both find the same symbol likeliest.
    held_out_distance : float
        The mean total variation between their two distributions, from 0 to 1.
    last_symbol_agreement : float
        The agreement of a table that knows only the last symbol, for comparison.
    differences : list of Difference
        The held-out prefixes on which they differ most.

    Examples
    --------
    >>> class Sticky:
    ...     alphabet, next_token, max_length, skips_empty_string = ("a", "b"), True, 4, False
    ...
    ...     def raw_scores(self, strings):
    ...         return np.array([[0, 2] if word.endswith("b") else [2, 0] for word in strings])
    >>> result = dmmkit.extract(Sticky())
    >>> result.learned_states, result.held_out_agreement
    (2, 1.0)
    """

    learned: ProbabilisticAutomaton
    held_out_agreement: float
    held_out_distance: float
    last_symbol_agreement: float
    held_out_prefixes: int
    differences: list[Difference]
    basis: str

    evidence = "tested"
    certificate = None

    @property
    def learned_states(self) -> int:
        """The number of the machine's states."""
        return self.learned.written_states

    def to_json(self) -> dict[str, object]:
        """Return the result as plain data, as `--json` prints it."""
        values = {key: value for key, value in vars(self).items() if key != "learned"}
        values["differences"] = [each._asdict() for each in self.differences]
        return {"evidence": self.evidence, "learned_states": self.learned_states} | values

    def __str__(self) -> str:
        share = phrases.percent_text
        lines = [
            f"A probabilistic automaton of {phrases.counted(self.learned_states, 'state')} has the "
            f"model's likeliest symbol after {share(self.held_out_agreement)} of "
            f"{self.held_out_prefixes:,} held-out prefixes. A table of the last symbol has it "
            f"after {share(self.last_symbol_agreement)}.",
            f"Their mean distance (total variation) is {self.held_out_distance:.3f}. {self.basis}",
        ]
        rows = [
            [f"  {gap:.2f}", ours or "(end)", its or "(end)", phrases.word_text(prefix, 24)]
            for prefix, gap, ours, its in self.differences
        ]
        header = ["  Distance", "Model", "Machine", "They differ most after"]
        return "\n".join([*lines, phrases.table([header, *rows])] if rows else lines)


def predicts_next_symbol(model: object) -> bool:
    return getattr(model, "next_token", False) is True


def extract_language(
    loaded: Loaded, seed: int, max_states: int | None, longest: int | None
) -> LanguageExtraction:
    """Ask the model about the strings' prefixes, merge them, and measure the result."""
    model, given = cast(LanguageModel, loaded.model), loaded.training
    rng = np.random.default_rng(seed)
    longest = min(longest or _LONGEST, model.max_length or _LONGEST)
    origin = "the model's own samples" if given is None else "the given strings"
    if given is None:
        strings = _samples(model, min(longest, _SAMPLE_LENGTH), rng)
    else:
        strings = Strings.of(given.strings if isinstance(given, Sample) else given, model.alphabet)
    order = rng.permutation(np.flatnonzero(strings.lengths))
    lengths = np.minimum(strings.lengths[order], longest)
    room = min(_MOST_SYMBOLS, merging.TREE_CELLS // len(model.alphabet))
    fits = lengths.cumsum() <= room
    order, lengths = order[fits], lengths[fits]
    if len(order) < 2:
        raise SampleError("A language model's machine needs two strings at least, to hold one out.")
    strings = traces.prefixes(strings, strings.offsets[order] + lengths - 1, lengths)
    asked, n_held_out = _Asked(model, strings), max(1, len(strings) // _HELD_OUT_PARTS)
    own, held_out = asked.visits(slice(n_held_out, None)), asked.visits(slice(n_held_out))
    counts = (_SHARPNESS * own[:, None] * asked.rows).astype(np.float32)
    tree = merging.CountedTree(asked.tree, counts, model.alphabet)
    machine = _closest_machine(asked, tree, own, max_states or _MOST_STATES)
    basis = f"It was built from {len(strings) - n_held_out:,} of {origin}, and is only tested."
    if machine.stops:
        basis += " The model's last logit is taken for the end of a string."
    bigram = asked.machine(merging.bigram_targets(len(model.alphabet)), own)
    return LanguageExtraction(
        machine,
        *asked.fidelity(machine, held_out),
        asked.fidelity(bigram, held_out)[0],
        int(held_out[model.skips_empty_string :].sum()),
        asked.differences(machine, held_out),
        basis,
    )


def _closest_machine(
    asked: "_Asked", tree: merging.CountedTree, visits: Floats, max_states: int
) -> ProbabilisticAutomaton:
    """Merge from coarse to fine, until a machine is close to the model on the visited prefixes."""
    candidates = []
    for share in _COSTS:
        for same_last in (False, True):
            merged = tree.merged(share * tree.counts.sum(), max_states, same_last)
            machine = asked.machine(merging.completed(*merged), visits)
            agreement, distance = asked.fidelity(machine, visits)
            merit = agreement - distance - _STATE_PENALTY * machine.written_states
            is_close = distance <= _CLOSE_DISTANCE and agreement >= _CLOSE_AGREEMENT
            candidates.append((merit, is_close, machine))
        _, is_close, best = max(candidates, key=lambda candidate: candidate[0])
        if is_close:
            break
    return best


class _Asked:
    """The prefix tree of some strings, with the model's distribution at each node in `rows`."""

    def __init__(self, model: LanguageModel, strings: Strings) -> None:
        self.strings, self.tree = strings, PrefixTree.of(strings)
        self.nodes = self.tree.steps()
        self.ends = np.unique(self.nodes, return_index=True)[1]  # Where each node first occurs.
        prefixes = traces.prefixes(strings, self.ends, self.tree.depth[1:].astype(np.int64))
        self.prefixes = Strings.of([""], strings.alphabet) + prefixes
        with progress.task("Asking the model"):
            self.rows = _distributions(model, self.prefixes)
        self.first = int(model.skips_empty_string)  # The first node about which the model speaks.
        if self.first:
            begins = np.bincount(strings.symbols[strings.offsets[:-1]], None, self.rows.shape[1])
            self.rows[0] = begins / len(strings)

    def visits(self, which: slice) -> np.ndarray:
        """How many of a run of the strings pass through each node."""
        begin, end, _ = which.indices(len(self.strings))
        nodes = self.nodes[self.strings.offsets[begin] : self.strings.offsets[end]]
        return np.bincount(np.append(nodes, np.zeros(end - begin, int)), minlength=len(self.rows))

    def states(self, table: Table) -> Table:
        """The state to which each node's prefix leads."""
        cells = step_cells(table, 0, self.prefixes.symbols, self.prefixes.offsets)
        return cells[self.prefixes.offsets[1:] + np.arange(len(self.rows))] // self.rows.shape[1]

    def machine(self, table: Table, visits: Floats) -> ProbabilisticAutomaton:
        """Give each state the mean distribution of the prefixes that reach it."""
        states, weighted = self.states(table), visits[:, None] * self.rows
        rows = merging.summed(weighted, states, len(table))
        rows[~rows.any(axis=1)] = weighted.sum(axis=0)
        seen, taken = np.zeros(rows.shape, bool), np.flatnonzero(visits)[1:]
        seen[states[self.tree.parent[taken]], self.tree.symbol[taken]] = True
        rows /= rows.sum(axis=1, keepdims=True)
        seen |= rows >= 0.5 / rows.shape[1]  # So is any step with half of an even share.
        return ProbabilisticAutomaton(table, rows, 0, self.strings.alphabet, seen=seen)

    def _compared(self, machine: ProbabilisticAutomaton) -> tuple[Table, Floats]:
        rows = machine.probabilities[self.states(machine.targets)]
        return rows.argmax(axis=1), abs(rows - self.rows).sum(axis=1) / 2

    def fidelity(self, machine: ProbabilisticAutomaton, visits: Floats) -> tuple[float, float]:
        """The agreement on the likeliest symbol, and the mean distance."""
        likeliest, gaps = self._compared(machine)
        both = np.stack([likeliest == self.rows.argmax(axis=1), gaps])[:, self.first :]
        agreement, distance = np.average(both, axis=1, weights=visits[self.first :]).tolist()
        return agreement, distance

    def differences(self, machine: ProbabilisticAutomaton, visits: Floats) -> list[Difference]:
        likeliest, gaps = self._compared(machine)
        names, gaps = (*machine.alphabet, None), np.where(visits > 0, gaps, 0)
        return [
            Difference(
                self.prefixes[n], gaps.item(n), names[self.rows[n].argmax()], names[likeliest[n]]
            )
            for n in np.argsort(-gaps, kind="stable")[:_SHOWN].tolist()
            if gaps[n] > _CLOSE_DISTANCE
        ]


def _distributions(model: LanguageModel, prefixes: Strings) -> Floats:
    """The softmax of the logits after each prefix, with a last column for the end."""
    logits, n_symbols = np.asarray(model.raw_scores(prefixes), float), len(model.alphabet)
    if logits.shape[1] not in (n_symbols, n_symbols + 1):
        raise LearnerError(
            f"The model gives {logits.shape[1]:,} logits for {n_symbols:,} symbols. Give one for "
            "each symbol, in their order, and perhaps a last one for the end; call= can pick them."
        )
    if not np.isfinite(most := logits.max(axis=1, keepdims=True)).all():
        raise LearnerError("The model gives a logit that is not a number, or is infinite.")
    rows = np.pad(np.exp(logits - most), ((0, 0), (0, n_symbols + 1 - logits.shape[1])))
    return rows / rows.sum(axis=1, keepdims=True)


def _samples(model: LanguageModel, longest: int, rng: np.random.Generator) -> Strings:
    """Draw strings from the model. If it cannot read the empty one, they begin with any symbol."""
    alphabet, first_length = model.alphabet, int(model.skips_empty_string)
    going = rng.integers(len(alphabet), size=(_SAMPLES, first_length))
    ended = Strings.of([], alphabet)
    while len(going) and going.shape[1] < longest:
        distinct, which = np.unique(going, axis=0, return_inverse=True)
        sums = _distributions(model, Strings.from_rows(distinct, alphabet)).cumsum(axis=1)
        symbols = (sums[which.ravel(), :-1] < rng.random((len(going), 1))).sum(axis=1)
        ended += Strings.from_rows(going[symbols == len(alphabet)], alphabet)
        going = np.column_stack([going, symbols])[symbols < len(alphabet)]
    return ended + Strings.from_rows(going, alphabet)
