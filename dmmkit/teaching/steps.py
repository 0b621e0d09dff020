"""The work behind a minimization, as a course sets it out.

An NFA first goes through the subset construction. Then come the partitions P0, P1, … of the states,
and the implication chart, which has a cell for each pair of them. With don't-cares, states are only
compatible and not equivalent, so the maximal compatibles and a closed cover replace the partitions.
A cover is a choice of compatible sets that hold every state. It is closed if each input takes the
states of each set into one of the sets, which can then serve as the states of a smaller machine.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Unpack, cast

from dmmkit import limits, teaching
from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import reduction
from dmmkit.analysis.naming import lettered_subsets, merged_names
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.analysis.verdict import Verdict
from dmmkit.automata.machine import Machine
from dmmkit.automata.nfa import NFA
from dmmkit.support.results import Result
from dmmkit.teaching.chart import MOST_COMPATIBLES, Chart, ChartCell, Pair
from dmmkit.teaching.sections import CROSS, TICK, Section, row_order, state_table

_MOST_CHARTED = 26  # States. A larger chart fits no page, and is left to JSON.


@takes_reading
def steps(machine: MachineLike, **reading: Unpack[Reading]) -> "Steps":
    """Work out how a machine is minimized by hand.

    Parameters
    ----------
    machine : Machine, str or path
        A machine, or a formula, a file, a pattern or a built-in name.
    **reading
        How the machine is read, as in `machine`.

    Returns
    -------
    Steps
        The worked solution. Print it, or take its `to_json()` or `to_latex()`.

    Raises
    ------
    LimitError
        If the machine has more states than the limit `STEPS_STATES`.

    Examples
    --------
    >>> machine = dmmkit.Automaton([[1], [2], [1]], [False, True, False], names="ABC")
    >>> dmmkit.steps(machine).to_json()["partitions"][-1]
    [['A', 'C'], ['B']]
    """
    return Steps(resolve.machine(machine, **reading))


class Steps(Result):
    r"""A worked minimization. Print it, or take `to_json()` or `to_latex()`.

    Attributes
    ----------
    given, machine, minimal : Machine
        The machine as it was read, its table of states (a DFA, for an NFA), and the result.
    classes : list of tuple of int
        For each state of `minimal`, the states of `machine` that it stands for.
    exact : bool
        Whether `minimal` is proved the smallest. With don't-cares the search may stop short.

    Examples
    --------
    >>> print(dmmkit.steps("tomita-4").to_latex().splitlines()[0])
    \documentclass{article}
    """

    def __init__(self, given: Machine) -> None:
        self.given = given
        self.sets: list[list[str]] = []  # For an NFA, its states in each state of the DFA.
        if given.is_deterministic:
            limits.STEPS_STATES.check(given.written_states, "--steps would chart {} states")
            self.machine = given.listed()
        else:
            self.machine, self.sets = lettered_subsets(cast(NFA, given))
        limits.STEPS_STATES.check(self.machine.written_states, "--steps would chart {} states")
        self.chart, self.names = Chart(self.machine), self.machine.names
        reduced, old_names = reduction(self.machine)
        self.minimal, self.exact = reduced.machine.named(merged_names(old_names)), reduced.exact
        # Missing transitions lead to an added last state, which is counted only in an acceptor.
        n_charted = self.machine.counted_states
        self.classes = [tuple(old for old in held if old < n_charted) for held in reduced.cover()]
        self.order = row_order(self.classes)
        # The length of the shortest word that has an output.
        self._first_output = 1 if self.machine.outputs_on_transitions else 0

    def to_json(self) -> dict[str, object]:
        """Return the steps as plain data, in which states go by their names."""
        chart, named = self.chart, self._named
        keys: dict[str, object] = {}
        if self.sets:
            keys["subsets"] = [self._subset_json(state) for state in range(len(self.sets))]
        keys["unreachable"] = named(chart.unreachable)
        keys["chart"] = [self._cell_json(pair, cell) for pair, cell in chart.cells.items()]
        if not self.machine.has_dont_cares:
            return keys | {"partitions": [list(map(named, blocks)) for blocks in chart.partitions]}
        keys["compatibles"] = chart.compatibles and [named(each) for each in chart.compatibles]
        keys["cover"] = [
            {"states": named(block), "implies": list(map(named, chart.implied_by(block)))}
            for block in self.classes
        ]
        return keys

    def _subset_json(self, state: int) -> dict[str, object]:
        targets = self._named(self.machine.transitions[state].tolist())
        return {
            "name": self.names[state],
            "states": self.sets[state],
            "accepting": self.machine.output(state) == "1",
            "next": dict(zip(self.machine.alphabet, targets, strict=True)),
        }

    def _cell_json(self, pair: Pair, cell: ChartCell) -> dict[str, object]:
        return {
            "states": self._named(pair),
            "implies": list(map(self._named, cell.implied)),
            "separated_by": None if cell.word is None else list(cell.word),
        }

    def _named(self, states: Iterable[int]) -> list[str]:
        return [self.names[state] for state in states]

    def _block(self, states: Iterable[int]) -> str:
        return f"({' '.join(self._named(states))})"

    def sections(self) -> Iterator[Section]:
        """Internal: yield the parts of the solution, in order."""
        if self.sets:
            yield self._subsets()
        if unreachable := self._named(self.chart.unreachable):
            yield Section("Unreachable states", f"No input leads to {', '.join(unreachable)}.")
        if self.machine.is_partial and self.machine.is_acceptor and not self.sets:
            note = f"They lead to a rejecting state, {self.names[-1]}, which counts as any other."
            yield Section("Missing transitions", note)
        if len(self.chart.states) == 1:
            yield Section("One state", "There is no pair to merge.")
            return
        if not self.machine.has_dont_cares:
            yield self._partitions()
        if len(self.chart.states) <= _MOST_CHARTED:
            yield self._chart()
        if self.machine.has_dont_cares:
            yield from self._cover()

    def _subsets(self) -> Section:
        table = state_table(self.machine.completed())  # The empty set gets its row too.
        sets = ["set", *("{" + ", ".join(each) + "}" if each else "∅" for each in self.sets)]
        rows = [[row[0], each, *row[1:]] for row, each in zip(table, sets, strict=True)]
        note = "Each state is a set in which the NFA can be, with all that ε-moves reach from it."
        return Section("Subset construction", note, rows)

    def _partitions(self) -> Section:
        partitions, rows = self.chart.partitions, []
        for length, blocks in enumerate(partitions):
            reason = "no change, so these are the classes"
            if length < len(partitions) - 1:
                reason = self._why_split(length)
            rows.append([f"P{length} = {' '.join(map(self._block, blocks))}", reason])
        note = "Two states share a block of Pk if no input of up to k symbols tells them apart."
        return Section("Partitions", note, rows, form="lines")

    def _why_split(self, length: int) -> str:
        """For each block that splits, two of its states and an input that separates them."""
        if length < self._first_output:
            return ""
        if length == self._first_output:
            return "accepting or not" if self.machine.is_acceptor else "by their outputs"
        reasons, cells = [], self.chart.cells  # A cell's `word` is a shortest that parts its pair.
        for first, *others in self.chart.partitions[length - 1]:
            for other in others:
                if (word := cells[first, other].word) and len(word) == length:
                    targets = [self.machine.step(state, word[0]) for state in (first, other)]
                    one, two, one_to, two_to = self._named([first, other, *targets])
                    reasons.append(f"{word[0]} takes {one} to {one_to} but {two} to {two_to}")
                    break
        return "; ".join(reasons)

    def _chart(self) -> Section:
        states = self.chart.states
        rows = [
            [self.names[row], *(self._cell(column, row) for column in states[:place])]
            for place, row in enumerate(states[1:], 1)
        ]
        verb = "are compatible" if self.machine.has_dont_cares else "are equivalent"
        note = (
            f"Two states {verb} if all the pairs in their cell are; {TICK} needs none. {CROSS}: "
            f"their outputs differ. {CROSS}n: crossed out in pass n, for a pair crossed out before."
        )
        foot = ["", *self._named(states[:-1])]
        return Section("Implication chart", note, [*rows, foot], form="chart")

    def _cell(self, first: int, second: int) -> str:
        cell = self.chart.cells[first, second]
        if cell.outputs_differ:
            return CROSS
        pairs = ["–".join(self._named(pair)) for pair in cell.implied] or [TICK]
        if cell.word is None:
            return "\n".join(pairs)
        crossed_in_pass = len(cell.word) - self._first_output
        return "\n".join([f"{CROSS}{crossed_in_pass}", *pairs])

    def _cover(self) -> Iterator[Section]:
        if (compatibles := self.chart.compatibles) is None:
            yield Section("Maximal compatibles", f"There are more than {MOST_COMPATIBLES}.")
        else:
            yield Section("Maximal compatibles", " ".join(map(self._block, compatibles)))
        rows = []
        for state in self.order:
            implied = " ".join(map(self._block, self.chart.implied_by(self.classes[state])))
            rows.append([self.minimal.names[state], self._block(self.classes[state]), implied])
        note = "Every state is in a class, and every set that a class implies lies within a class."
        yield Section("Closed cover", note, [["state", "class", "implies"], *rows])

    def _lines(self) -> Iterator[str]:
        yield "\n\n".join(map(str, self.sections()))

    def to_latex(self) -> str:
        """Write a whole LaTeX document, from the given table to the minimal machine's diagram."""
        return teaching.steps_page.steps_page(self)


@dataclass(frozen=True)
class Worked(Result):
    """A verdict, after the work that leads to it."""

    verdict: Verdict
    steps: Steps

    def to_json(self) -> dict[str, object]:
        return self.verdict.to_json() | {"steps": self.steps.to_json()}

    def _lines(self) -> Iterator[str | None]:
        yield self.verdict.read_as  # The verdict's first line stays first.
        yield f"{self.steps}\n"
        yield str(self.verdict).removeprefix(f"{self.verdict.read_as}\n")
