"""The work behind a minimization, as a course sets it out."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from string import ascii_uppercase
from typing import NamedTuple, Unpack

from dmmkit import limits, teaching
from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import reduction
from dmmkit.analysis.naming import merged_names
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.analysis.verdict import Verdict
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.automata.nfa import NFA, subsets
from dmmkit.teaching.chart import Chart, ChartCell, Pair
from dmmkit.teaching.sections import CROSS, TICK, Section, row_order, state_table

_MOST_CHARTED = 26  # States. A larger chart fits no page, and is left to JSON.
_MOST_COMPATIBLES = 200  # There may be exponentially many.


@takes_reading
def steps(machine: MachineLike, **reading: Unpack[Reading]) -> "Steps":
    """How a machine is minimized by hand."""
    return Steps(resolve.machine(machine, **reading))


class Steps:
    """Print it, or take `to_json()` or `to_latex()`."""

    def __init__(self, given: Machine) -> None:
        self.given, self.sets = given, list[list[str]]()
        if isinstance(given, NFA):
            self.machine, self.sets = _subset_machine(given)
        else:
            limits.STEPS_STATES.check(given.written_states, "--steps would chart {} states")
            self.machine = given.listed()
        limits.STEPS_STATES.check(self.machine.written_states, "--steps would chart {} states")
        self.chart, self.names = Chart(self.machine), self.machine.names
        reduced, members = reduction(self.machine)
        self.minimal, self.exact = reduced.machine.named(merged_names(members)), reduced.exact
        self.classes = [tuple(s for s in held if s in self.chart.moves) for held in reduced.cover()]
        self.order = row_order(self.classes)

    @cached_property
    def compatibles(self) -> list[tuple[int, ...]] | None:
        return self.chart.compatibles(_MOST_COMPATIBLES)

    def to_json(self) -> dict[str, object]:
        chart, named = self.chart, self._named
        keys: dict[str, object] = {}
        if self.sets:
            keys["subsets"] = [self._subset_json(state) for state in range(len(self.sets))]
        keys["unreachable"] = named(chart.unreachable)
        keys["chart"] = [self._cell_json(pair, cell) for pair, cell in chart.cells.items()]
        if not self.machine.has_dont_cares:
            return keys | {"partitions": [list(map(named, blocks)) for blocks in chart.partitions]}
        keys["compatibles"] = self.compatibles and [named(each) for each in self.compatibles]
        return keys | {
            "cover": [
                {"states": named(block), "implies": list(map(named, chart.implied_by(block)))}
                for block in self.classes
            ],
        }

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
        if self.sets:
            yield self._subsets()
        if unreachable := self._named(self.chart.unreachable):
            yield Section("Unreachable states", f"No input leads to {', '.join(unreachable)}.")
        if self.machine.added_dead and self.machine.kind == "dfa" and not self.sets:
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
        whole = self.machine.changed(added_dead=False)  # The empty set gets its row too.
        sets = ["set", *("{" + ", ".join(each) + "}" if each else "∅" for each in self.sets)]
        rows = [
            [row[0], each, *row[1:]] for row, each in zip(state_table(whole), sets, strict=True)
        ]
        note = "Each state is a set in which the NFA can be, with all that ε-moves reach from it."
        return Section("Subset construction", note, rows)

    def _partitions(self) -> Section:
        partitions, rows = self.chart.partitions, []
        for length, blocks in enumerate(partitions):
            reason = "no change, so these are the classes"
            if length < len(partitions) - 1:
                reason = self._why_parted(length)
            rows.append([f"P{length} = {' '.join(map(self._block, blocks))}", reason])
        note = "Two states share a block of Pk if no input of up to k symbols tells them apart."
        return Section("Partitions", note, rows, "lines")

    def _why_parted(self, length: int) -> str:
        """For each block that splits, a pair that it parts and an input that does so."""
        if length == (self.machine.kind == "mealy"):
            return "accepting or not" if self.machine.kind == "dfa" else "by their outputs"
        reasons, cells = [], self.chart.cells
        for first, *others in self.chart.partitions[length - 1] if length else ():
            for other in others:
                if (word := cells[first, other].word) and len(word) == length:
                    pair = first, other
                    targets = (self.machine.step(state, word[0]) for state in pair)
                    before, after = (", ".join(self._named(each)) for each in (pair, targets))
                    reasons.append(f"{word[0]} takes {before} to {after}")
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
        return Section("Implication chart", note, [*rows, ["", *self._named(states[:-1])]], "chart")

    def _cell(self, first: int, second: int) -> str:
        cell = self.chart.cells[first, second]
        if cell.outputs_differ:
            return CROSS
        pairs = ["–".join(self._named(pair)) for pair in cell.implied] or [TICK]
        if cell.word is None:
            return "\n".join(pairs)
        return "\n".join([f"{CROSS}{len(cell.word) - (self.machine.kind == 'mealy')}", *pairs])

    def _cover(self) -> Iterator[Section]:
        if self.compatibles is None:
            yield Section("Maximal compatibles", f"There are more than {_MOST_COMPATIBLES}.")
        else:
            yield Section("Maximal compatibles", " ".join(map(self._block, self.compatibles)))
        rows = [
            [name, self._block(block), " ".join(map(self._block, self.chart.implied_by(block)))]
            for name, block in ((self.minimal.names[s], self.classes[s]) for s in self.order)
        ]
        note = "Every state is in a class, and every set that a class implies lies within a class."
        yield Section("Closed cover", note, [["state", "class", "implies"], *rows])

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.sections()))

    def to_latex(self) -> str:
        """A whole document, from the given table to the minimal machine's diagram."""
        return teaching.steps_page.steps_page(self)


class Worked(NamedTuple):
    """A verdict, after the work that leads to it."""

    verdict: Verdict
    steps: Steps

    def to_json(self) -> dict[str, object]:
        return self.verdict.to_json() | {"steps": self.steps.to_json()}

    def __str__(self) -> str:
        return f"{self.steps}\n\n{self.verdict}"


def _subset_machine(nfa: NFA) -> tuple[Automaton, list[list[str]]]:
    """The DFA, whose states are lettered, or numbered where letters would confuse; and its sets."""
    machine, sets = subsets(nfa)
    names = list(ascii_uppercase[: len(sets)])
    if len(names) < len(sets) or not set(names).isdisjoint(nfa.names):
        names = [f"D{number}" for number in range(len(sets))]
    return machine.named(names), [[nfa.names[state] for state in each] for each in sets]
