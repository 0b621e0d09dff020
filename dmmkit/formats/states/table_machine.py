"""Making a machine from a transition table, once a layout has given each column its role."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from dmmkit.automata.machine import MISSING, Kind
from dmmkit.data.symbol_sets import cube
from dmmkit.formats.source import shown
from dmmkit.formats.states import conditions
from dmmkit.formats.states.diagram import Builder, Listed
from dmmkit.formats.states.edge_labels import OPEN_MARKS, UnclearLabel, symbols_of_labels
from dmmkit.formats.states.table_states import OPEN_STATE, States
from dmmkit.formats.stating import described, named, stated, unused
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.header import Column
from dmmkit.formats.text.labels import NOWHERE, bits_of

# Besides "q/1", a next state and its output may be "q,1" or "(q, 1)", and "q (1)" or "q 1".
_COMMA_PAIR = re.compile(r"\(?([^{[]*?),(.*?)\)?")
_BLANK_PAIR = re.compile(r"(\S+) \(?(\S+?)\)?")
_HEADS_STATES = re.compile("(?i)state|from|source|src|current|present|event")
_ANY_INPUT = ("x", "*", "-", "any", "don't care", "dont care")


class Transitions(NamedTuple):
    """A transition from the state of each row. `outputs` is empty if the table gives none."""

    inputs: Cells
    targets: Cells
    outputs: Cells


@dataclass
class StateTable:
    """A table's cells by their roles, whichever layout they had."""

    layout: str
    """The layout's description, for the statement of the reading."""
    states: States
    transitions: list[Transitions] = field(default_factory=list)
    state_outputs: Cells = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    """The titles of the columns that hold remarks."""
    declared: frozenset[str] = frozenset()
    """The inputs that are single symbols, even if they look like lists or ranges."""
    open_marks: str = OPEN_MARKS + " "
    """The signs of a don't-care among output bits. A blank stands for an empty cell."""

    def read_other_columns(self, by_role: dict[str, list[Column]]) -> None:
        """Read the columns that mark the start and acceptance, and note those that are unused."""
        for role in ("start", "accepting"):
            for column in by_role[role]:
                self.states.read_flags(role, column.cells)
        self.unused = [column.title for column in by_role["note"] + by_role["unknown"]]
        for column in by_role["unknown"]:
            remark = (
                f"the column {shown(column.title)} was left out. If it matters, head it 'output'."
            )
            self.states.table.grid.source.warn(remark)

    def machine(self) -> Listed:
        """Build the machine, and state how it was read."""
        states, kind = self.states, self._kind()
        self._refuse_stray_arrows()
        built = Builder(kind, states.table.grid.source.error)
        self._add_states(built)
        labels = dict.fromkeys(chain.from_iterable(each.inputs for each in self.transitions))
        labels.pop("", None)
        has_outputs = kind in ("moore", "mealy")
        if has_outputs and not self.declared and conditions.are_conditions(labels):
            built.signals = conditions.signals_of(labels)
        symbols = (
            {text: [text] for text in labels} if built.signals else self._symbols(labels, kind)
        )
        built.symbols = [each for listed in symbols.values() for each in listed if each]
        for transitions in self.transitions:
            self._add_transitions(built, transitions, symbols)
        diagram = built.diagram(self.open_marks)
        diagram.outputs[[built.positions[name] for name in states.undecided]] = MISSING
        # An unreachable state suggests another start, but in an event machine it is a finding.
        if "start" not in states.marked and (
            kind == "events" or len(diagram.reached_from(0)) == len(built.names)
        ):
            diagram.starts = [0]
        machine = built.machine(diagram)
        starts = [built.names[start] for start in diagram.starts]
        parts = [described(machine), named("start state", starts)]
        if kind == "dfa":
            accepting = states.marked["accepting"]
            parts.append(named("accepting state", [n for n in built.names if n in accepting]))
        if rowless := built.names[len(states.names) :]:
            parts.append(f"no row for the {named('state', rowless)}")
        return stated(machine, f"{self.layout}: {'; '.join(parts + unused(self.unused))}")

    def _refuse_stray_arrows(self) -> None:
        """An arrow marks the start state, so one in a heading or an input shows a wrong layout."""
        titles = set(self.states.table.titles) - self.states.mentions
        texts = titles.union(*(each.inputs for each in self.transitions))
        for text in sorted(texts) if not self.declared else ():
            if re.match(r"(?:->|→) ?[*\w]", text):
                raise self.states.table.error(f"{shown(text)} is marked as a state, but is none.")

    def _kind(self) -> Kind:
        error, accepting = self.states.table.error, self.states.marked.get("accepting")
        is_mealy = any(transitions.outputs for transitions in self.transitions)
        if not (is_mealy or self.state_outputs):
            if accepting is not None:
                return "dfa"
            # Almost any grid could be an event machine, so a heading or a mark must show states.
            titles = self.states.table.grid.row(0)
            if "start" not in self.states.marked and not any(map(_HEADS_STATES.search, titles)):
                raise error(
                    "the table does not say which states accept, and it has no outputs. Put a * "
                    "before each accepting state, or add a column headed 'accepting' or 'output'. "
                    "For an event machine, put -> before the start state."
                )
            return "events"
        rows = zip(self.states.of_rows, self.state_outputs, strict=False)
        if accepting not in (None, {name for name, output in rows if output == "1"}):
            raise error("the table has both accepting states and outputs. Keep one of the two.")
        if is_mealy and self.state_outputs:
            raise error("both the states and the transitions have outputs. Keep one of the two.")
        return "mealy" if is_mealy else "moore"

    def _add_states(self, built: Builder) -> None:
        states, names = self.states, list(dict.fromkeys(self.states.of_rows))
        accepting = states.marked.get("accepting", ())
        outputs = ["1" if name in accepting else "0" for name in names]
        if built.kind == "moore":
            given: dict[str, str] = {}
            for row, (name, cell) in enumerate(
                zip(states.of_rows, self.state_outputs, strict=True)
            ):
                if given.setdefault(name, cell) != cell and cell:
                    cause = f"the state {shown(name)} has another output above."
                    raise states.table.error(cause, row)
            outputs = list(given.values())
        built.states(names, outputs, states.marked.get("start", ()))

    def _symbols(self, texts: Collection[str], kind: Kind) -> dict[str, list[str]]:
        """Return the symbols that each input cell stands for."""
        spelled = {text: text for text in texts}
        are_vectors = all(re.fullmatch("[01xX-](?: [01xX-])+", text) for text in texts)
        if are_vectors and len(texts) > 1 == len(set(map(len, texts))) and not self.declared:
            spelled = {text: text.replace(" ", "") for text in texts}  # These are not lists.
        wildcards = {} if self.declared else self._wildcards(set(spelled.values()))
        labels = [label for label in spelled.values() if label not in wildcards]
        try:
            symbols = symbols_of_labels(
                labels,
                self.declared,
                has_outputs=kind in ("moore", "mealy"),
                are_events=kind == "events",
            )
        except UnclearLabel as error:
            inputs = self.transitions[0].inputs
            is_in_row = len(self.transitions) == 1 and error.label in inputs
            row = inputs.index(error.label) if is_in_row else None
            raise self.states.table.error(str(error), row) from None
        symbols |= wildcards
        return {text: symbols[label] for text, label in spelled.items()}

    def _wildcards(self, texts: set[str]) -> dict[str, list[str]]:
        """Among inputs that are bits, a word such as `any` on a state's only row is every input."""
        words = {text for text in texts if text.lower() in _ANY_INPUT}
        bits = [bits_of(text) or "" for text in texts - words]
        if not (words and bits and all(bits)) or len(self.transitions) > 1:
            return {}
        n_rows = Counter(self.states.of_rows)
        rows = zip(self.states.of_rows, self.transitions[0].inputs, strict=True)
        if any(n_rows[name] > 1 for name, text in rows if text in words):
            return {}
        return dict.fromkeys(words, [cube("-" * len(bits[0]))] if len(bits[0]) > 1 else ["0", "1"])

    def _add_transitions(
        self, built: Builder, transitions: Transitions, symbols: dict[str, list[str]]
    ) -> None:
        table = self.states.table
        sources = list(map(built.positions.__getitem__, self.states.of_rows))
        ends = list(map(built.positions.get, transitions.targets))
        outputs = transitions.outputs or [""] * len(sources)
        if None not in ends and all(symbols.get(t) == [t] for t in set(transitions.inputs)):
            built.edges(sources, transitions.inputs, ends, outputs, table.lines)
            return
        for row, (text, cell) in enumerate(zip(*transitions[:2], strict=True)):
            targets = self._targets(built, cell, row)
            if not targets and outputs[row] not in NOWHERE:
                targets = [MISSING]
            if targets and not text:
                raise table.error("this row has no input. Write ε for the empty word.", row)
            for symbol in symbols.get(text, ()):
                for target in targets:
                    built.edge(sources[row], symbol, target, outputs[row], table.lines[row])

    def _targets(self, built: Builder, cell: str, row: int) -> list[int]:
        states, error = self.states, self.states.table.error
        if built.kind != "dfa" and cell not in states.names:
            if OPEN_STATE.fullmatch(cell):
                return []
            if re.fullmatch("(?i)[01]+[x-][01x-]*|[x-]+[01][01x-]*", cell) and bits_of(
                built.names[0]
            ):
                raise error(f"the next state {shown(cell)} is only partly given.", row)
        names = states.targets(cell)
        if names is None or (built.kind == "moore" and not states.names.issuperset(names)):
            raise error(f"{shown(cell)} is not a state: it has no row.", row)
        for name in names:
            if name not in built.positions:
                roles = (states.marked.get(role, ()) for role in ("accepting", "start"))
                built.state(name, name, *(name in marked for marked in roles))
        return [built.positions[name] for name in names]


def split_pairs(cells: Cells, is_first: Callable[[str], bool]) -> tuple[Cells, Cells] | None:
    """Cut each cell such as `q/1` in two. Return None unless `is_first` takes each first half."""
    firsts, seconds = [], []
    for cell in cells:
        first, slash, second = ("", "/", "") if cell in NOWHERE else cell.partition("/")
        if not slash and (pair := _COMMA_PAIR.fullmatch(cell) or _BLANK_PAIR.fullmatch(cell)):
            first, second = pair.groups()
        elif not slash:
            return None
        firsts.append(first.strip())
        seconds.append(second.strip())
    return (firsts, seconds) if all(map(is_first, set(firsts) - {""})) else None


def side_by_side(columns: list[Column]) -> Cells:
    """Join several columns into one: bits into a vector, and anything else with commas."""
    if len(columns) < 2:
        return columns[0].cells if columns else []
    rows = zip(*(column.cells for column in columns), strict=True)
    if all(map(are_bits, columns)):
        return ["".join(bits_of(cell) or "-" for cell in row) if any(row) else "" for row in rows]
    return [",".join(row).strip(",") for row in rows]


def are_bits(column: Column) -> bool:
    filled = set(column.cells) - {""}
    return bool(filled) and all(map(bits_of, filled))
