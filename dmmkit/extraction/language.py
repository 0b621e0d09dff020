"""The probabilistic automaton of a language model, which gives logits of the next symbol.

Strings go into a prefix tree: the user's, or else samples of the model's own. Each node gets the
model's distribution of the next symbol, weighted by its *visits*, the number of strings that pass
through it. Nodes with like distributions are then merged into states.

A fifth of the strings is held out to measure the result, which is never a proof. *Agreement* is the
share of prefixes after which model and machine find the same symbol likeliest, and *distance* is
the total variation between their distributions. The main cost is a call for each distinct prefix.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol, cast

import numpy as np

from dmmkit.automata import frequency_merging as merging
from dmmkit.automata.edges import Table
from dmmkit.automata.probabilistic import Floats, ProbabilisticAutomaton, step_cells
from dmmkit.data import traces
from dmmkit.data.alphabets import Alphabet, Word
from dmmkit.data.prefix_tree import PrefixTree
from dmmkit.data.strings import Strings
from dmmkit.errors import LearnerError, SampleError
from dmmkit.extraction.system import Loaded
from dmmkit.support import phrases, progress
from dmmkit.support.results import Result

_MOST_STATES = 100  # By default. A larger machine is hardly easier to understand than its model.
_SAMPLES, _SAMPLE_LENGTH = 1000, 40  # The model's own strings, which cost a call for each symbol.
_LONGEST = 200  # The model reads each prefix anew, so a string costs the square of its length.
_MOST_SYMBOLS = 2**18  # More strings would add time, and change the common prefixes little.
_DRAWS_PER_VISIT = 30  # A distribution is exact, so a visit counts as this many drawn symbols.
# The nats that a new state must gain, as a share of all counts, from a coarse machine to a fine.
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
    """A prefix, the distance after it, and each side's likeliest symbol (None for the end)."""

    prefix: Word
    distance: float
    model: str | None
    machine: str | None


@dataclass(frozen=True)
class LanguageExtraction(Result):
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
    held_out_prefixes : int
    differences : list of Difference
        The held-out prefixes on which they differ most.
    basis : str
        Sentences that say from which strings the machine was built.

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
        values = {key: value for key, value in vars(self).items() if key != "learned"}
        values["differences"] = [each._asdict() for each in self.differences]
        return {"evidence": self.evidence, "learned_states": self.learned_states} | values

    def _lines(self) -> Iterator[str]:
        share = phrases.percent_text
        yield (
            f"A probabilistic automaton of {phrases.counted(self.learned_states, 'state')} has the "
            f"model's likeliest symbol after {share(self.held_out_agreement)} of "
            f"{self.held_out_prefixes:,} held-out prefixes. A table of the last symbol has it "
            f"after {share(self.last_symbol_agreement)}."
        )
        yield f"Their mean distance (total variation) is {self.held_out_distance:.3f}. {self.basis}"
        rows = [["  Distance", "Model", "Machine", "They differ most after"]]
        for prefix, distance, *symbols in self.differences:
            model, machine = (symbol or "(end)" for symbol in symbols)
            rows.append([f"  {distance:.2f}", model, machine, phrases.word_text(prefix, most=24)])
        if self.differences:
            yield phrases.table(rows)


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
        strings = Strings.of(given, model.alphabet)
    # Shuffle the non-empty strings, cut each to `longest`, and keep as many as there is room for.
    order = rng.permutation(np.flatnonzero(strings.lengths))
    lengths = np.minimum(strings.lengths[order], longest)
    room = min(_MOST_SYMBOLS, merging.TREE_CELLS // len(model.alphabet))
    fits = lengths.cumsum() <= room
    order, lengths = order[fits], lengths[fits]
    if len(order) < 2:
        raise SampleError("A language model's machine needs two strings at least, to hold one out.")
    strings = traces.prefixes(strings, steps=strings.offsets[order] + lengths - 1, lengths=lengths)
    asked = _PrefixDistributions(model, strings)
    n_held_out = max(1, len(strings) // _HELD_OUT_PARTS)
    held_out, kept = asked.visits(0, n_held_out), asked.visits(n_held_out, len(strings))
    machine = _closest_machine(asked, kept, max_states or _MOST_STATES)
    basis = f"It was built from {len(strings) - n_held_out:,} of {origin}, and is only tested."
    if machine.stops:
        basis += " The model's last logit is taken for the end of a string."
    bigram = asked.machine(merging.bigram_targets(len(model.alphabet)), kept)
    agreement, distance = asked.fidelity(machine, held_out)
    bigram_agreement, _ = asked.fidelity(bigram, held_out)
    n_prefixes = int(held_out[asked.first_node :].sum())
    differences = asked.differences(machine, held_out)
    return LanguageExtraction(
        machine, agreement, distance, bigram_agreement, n_prefixes, differences, basis
    )


def _closest_machine(
    asked: "_PrefixDistributions", visits: Floats, max_states: int
) -> ProbabilisticAutomaton:
    """Merge from coarse to fine, until a machine is close to the model on the visited prefixes."""
    counts = (_DRAWS_PER_VISIT * visits[:, None] * asked.rows).astype(np.float32)
    tree, candidates = merging.CountedTree(asked.tree, counts, asked.strings.alphabet), []
    for share in _COSTS:
        for same_last in (False, True):  # Whether a state's prefixes must end in the same symbol.
            targets, step_counts = tree.merged(share * tree.counts.sum(), max_states, same_last)
            machine = asked.machine(merging.completed(targets, step_counts), visits)
            agreement, distance = asked.fidelity(machine, visits)
            merit = agreement - distance - _STATE_PENALTY * machine.written_states
            is_close = distance <= _CLOSE_DISTANCE and agreement >= _CLOSE_AGREEMENT
            candidates.append((merit, is_close, machine))
        _, is_close, best = max(candidates, key=lambda candidate: candidate[0])
        if is_close:
            break
    return best


class _PrefixDistributions:
    """The prefix tree of some strings, with the model's distribution at each node in `rows`."""

    def __init__(self, model: LanguageModel, strings: Strings) -> None:
        self.strings, self.tree = strings, PrefixTree.of(strings)
        self.nodes = self.tree.steps()  # The node that each symbol of each string leads to.
        _, first_steps = np.unique(self.nodes, return_index=True)
        prefixes = traces.prefixes(strings, first_steps, self.tree.depth[1:].astype(np.int64))
        self.prefixes = Strings.of([""], strings.alphabet) + prefixes
        with progress.task("Asking the model"):
            self.rows = _distributions(model, self.prefixes)
        self.first_node = 1 if model.skips_empty_string else 0  # Node 0 is the empty prefix.
        if model.skips_empty_string:  # Its distribution is then that of the strings' first symbols.
            first_symbols = strings.symbols[strings.offsets[:-1]]
            self.rows[0] = np.bincount(first_symbols, minlength=self.rows.shape[1]) / len(strings)

    def visits(self, begin: int, end: int) -> np.ndarray:
        """How many of `strings[begin:end]` pass through each node."""
        nodes = self.nodes[self.strings.offsets[begin] : self.strings.offsets[end]]
        visits = np.bincount(nodes, minlength=len(self.rows))
        visits[0] = end - begin
        return visits

    def states(self, table: Table) -> Table:
        """The state to which each node's prefix leads, by `table[state, symbol]` from state 0."""
        # `step_cells` gives each symbol of a prefix, and then its end, as state × columns + column.
        cells = step_cells(table, 0, self.prefixes.symbols, self.prefixes.offsets)
        end_cells = cells[self.prefixes.offsets[1:] + np.arange(len(self.rows))]
        return end_cells // self.rows.shape[1]

    def machine(self, table: Table, visits: Floats) -> ProbabilisticAutomaton:
        """Give each state the mean distribution of the prefixes that reach it."""
        states, weighted = self.states(table), visits[:, None] * self.rows
        rows = merging.summed(weighted, states, len(table))
        rows[~rows.any(axis=1)] = weighted.sum(axis=0)  # An unvisited state gets the overall mean.
        rows /= rows.sum(axis=1, keepdims=True)
        # A transition counts as seen if a string took it, or it has half of a uniform probability.
        seen, visited = rows >= 0.5 / rows.shape[1], np.flatnonzero(visits)[1:]
        seen[states[self.tree.parent[visited]], self.tree.symbol[visited]] = True
        return ProbabilisticAutomaton(table, rows, 0, self.strings.alphabet, seen=seen)

    def _compared(self, machine: ProbabilisticAutomaton) -> tuple[Table, Floats]:
        """For each node, the machine's likeliest symbol and its distance from the model."""
        rows = machine.probabilities[self.states(machine.targets)]
        return rows.argmax(axis=1), abs(rows - self.rows).sum(axis=1) / 2

    def fidelity(self, machine: ProbabilisticAutomaton, visits: Floats) -> tuple[float, float]:
        """The agreement on the likeliest symbol, and the mean distance."""
        likeliest, gaps = self._compared(machine)
        both = np.stack([likeliest == self.rows.argmax(axis=1), gaps])[:, self.first_node :]
        agreement, distance = np.average(both, axis=1, weights=visits[self.first_node :]).tolist()
        return agreement, distance

    def differences(self, machine: ProbabilisticAutomaton, visits: Floats) -> list[Difference]:
        """The visited prefixes with the greatest distance."""
        likeliest, gaps = self._compared(machine)
        names, gaps = (*machine.alphabet, None), np.where(visits > 0, gaps, 0)
        own = self.rows.argmax(axis=1)
        return [
            Difference(self.prefixes[at], gaps.item(at), names[own[at]], names[likeliest[at]])
            for at in np.argsort(-gaps, kind="stable")[:_SHOWN].tolist()
            if gaps[at] > _CLOSE_DISTANCE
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
        word = phrases.word_text(prefixes[int(np.isfinite(most).argmin())], most=60)
        raise LearnerError(f"After {word}, the model gives a logit that is not a finite number.")
    rows = np.pad(np.exp(logits - most), ((0, 0), (0, n_symbols + 1 - logits.shape[1])))
    return rows / rows.sum(axis=1, keepdims=True)


def _samples(model: LanguageModel, longest: int, rng: np.random.Generator) -> Strings:
    """Draw strings from the model. If it cannot read the empty one, they begin with any symbol."""
    alphabet, first_length = model.alphabet, 1 if model.skips_empty_string else 0
    unfinished = rng.integers(len(alphabet), size=(_SAMPLES, first_length))
    ended = Strings.of([], alphabet)
    while len(unfinished) and unfinished.shape[1] < longest:
        distinct, which = np.unique(unfinished, axis=0, return_inverse=True)
        cumulative = _distributions(model, Strings.from_rows(distinct, alphabet)).cumsum(axis=1)
        symbols = (cumulative[which.ravel(), :-1] < rng.random((len(unfinished), 1))).sum(axis=1)
        drew_end = symbols == len(alphabet)
        ended += Strings.from_rows(unfinished[drew_end], alphabet)
        unfinished = np.column_stack([unfinished, symbols])[~drew_end]
    return ended + Strings.from_rows(unfinished, alphabet)
