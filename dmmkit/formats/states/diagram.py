"""States and edges as files list them: the form between every format of states and a machine.

A reader adds states and edges to a `Builder`, which makes a `Diagram`, which makes the machine. A
writer turns a machine into a `Diagram` with `diagram_of` or `plain_diagram`, and prints that. So
each format deals only with its own syntax, and the rules of what is a valid machine stand here.

A *silent* edge reads no symbol: its symbol is `EPSILON`, or its label `SILENT`. An *open* output or
next state is a don't-care, held as `MISSING`. A *cube* is a set of bit vectors, such as `1-0`. An
*event machine* has neither accepting states nor outputs. `Unfit` says that a format cannot hold a
machine, and its message goes on from the format's name. `coded` numbers texts as they first appear,
and `spelled` undoes that. It gives the last text for -1, which is both `SILENT` and `MISSING`.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dmmkit import limits
from dmmkit.automata import paths, recode, sparse
from dmmkit.automata.automaton import Automaton, Places
from dmmkit.automata.edges import SILENT, Edges
from dmmkit.automata.machine import FILL_HINT, KIND_TITLES, MISSING, Kind
from dmmkit.automata.names import unused_name
from dmmkit.automata.nfa import NFA
from dmmkit.data import alphabets, symbol_sets
from dmmkit.errors import DmmkitError, LimitError
from dmmkit.formats.source import Unfit, shown
from dmmkit.formats.states import conditions, edge_labels
from dmmkit.formats.states.edge_labels import EPSILON, OPEN_MARKS, UnclearLabel
from dmmkit.formats.text.codes import Codes, coded, spelled

Listed = Automaton | NFA
Move = tuple[int, str, int]
Fail = Callable[[str, int | None], DmmkitError]
"""Makes the error for a cause and, where it is known, a line."""


@dataclass
class Diagram:
    """A machine's states and edges as its author wrote them, with nothing added or checked."""

    kind: Kind
    """A `dfa` or an event machine becomes an NFA if its edges are nondeterministic."""
    names: Sequence[str]
    starts: Sequence[int]
    edges: Edges
    outputs: Codes
    """Positions in `output_texts`: one for each state, or in a Mealy machine for each edge."""
    output_texts: Sequence[str | None] = alphabets.BINARY
    """The different outputs. None is a don't-care."""
    positions: Places | None = None
    """Where the file draws each state."""
    written_states: int | None = None
    """How many states the file has, if reading has added more."""

    @property
    def has_outputs(self) -> bool:
        return self.kind in ("moore", "mealy")

    def machine(self, fail: Fail, line_of: Callable[[int], int | None] = lambda _: None) -> Listed:
        """The machine, or the error that `fail` makes. `line_of` finds an edge in its file."""
        edges, title = self._with_silent_edges(), KIND_TITLES[self.kind]
        silent_edges = np.flatnonzero(edges.labels == SILENT)
        if self.has_outputs and len(self.starts) > 1:
            raise fail(f"a {title} has one start, not {len(self.starts)}.", None)
        if self.has_outputs and silent_edges.size:
            raise fail(f"a {title}'s edge must read a symbol.", line_of(int(silent_edges[0])))
        if self.kind != "nfa" and not silent_edges.size and len(self.starts) < 2:
            try:
                return self._deterministic(edges)
            except sparse.Clash as clash:
                if self.has_outputs:
                    state = shown(self.names[edges.sources[clash.edges[0]]])
                    raise fail(
                        f"this {title} is nondeterministic: state {state} has more than one "
                        f"{clash.what} on the input {shown(clash.symbol)}.",
                        line_of(clash.edges[1]),
                    ) from None
        answers = spelled(self.outputs, [*self.output_texts, None])
        if None in answers:
            raise fail("each state of an NFA must either accept or reject.", None)
        accepting = [answer == "1" for answer in answers]
        starts = self.starts or [0]  # An NFA needs a start, so its first state serves.
        kind: Kind = "events" if self.kind == "events" else "nfa"
        return NFA(edges, accepting, starts, self.names, self.written_states, self.positions, kind)

    def _with_silent_edges(self) -> Edges:
        """The edges, with the empty word taken out of the alphabet and its edges made `SILENT`."""
        edges = self.edges
        if EPSILON not in edges.symbols:
            return edges
        removed = edges.symbols.index(EPSILON)
        shifted = edges.labels - (edges.labels > removed)
        return edges._replace(
            symbols=[symbol for symbol in edges.symbols if symbol != EPSILON],
            labels=np.where(edges.labels == removed, SILENT, shifted),
        )

    def _deterministic(self, edges: Edges) -> Automaton:
        """This raises `Clash` if two edges from one state disagree about a symbol."""
        state_outputs: Codes | None = self.outputs
        if self.kind == "mealy":
            edges, state_outputs = edges._replace(outputs=self.outputs.astype(np.int32)), None
        return sparse.from_edges(
            self.kind,
            n_states=len(self.names),
            edges=edges,
            state_outputs=state_outputs,
            output_alphabet=self.output_texts,
            start=self.starts[0] if self.starts else None,
            names=self.names,
            positions=self.positions,
        )

    def moves(self, symbols: Sequence[str] = (), silent: str = EPSILON) -> Iterator[Move]:
        """Each edge's source, symbol and target. `symbols` and `silent` give other spellings."""
        texts = spelled(self.edges.labels, [*(symbols or self.edges.symbols), silent])
        return zip(self.edges.sources.tolist(), texts, self.edges.targets.tolist(), strict=True)

    def spelled_outputs(self, marks: str = OPEN_MARKS) -> list[str]:
        """`output_texts` as a file writes them, followed by dashes, which `MISSING` (-1) indexes.

        This raises `Unfit` unless a reader for which the `marks` are don't-cares gets them back.
        """
        texts = [str(text) for text in self.output_texts]
        has_gaps = MISSING in self.outputs
        spellings = [*texts, "-" * len(texts[0]) if texts else "-"]
        meant = [*self.output_texts, None] if has_gaps else list(self.output_texts)
        if has_gaps and self.kind == "dfa":
            raise Unfit(
                f"cannot leave open whether a state accepts. Use .json or .csv. {FILL_HINT}"
            )
        if open_outputs(spellings[: len(meant)], marks) != meant:
            if has_gaps or symbol_sets.has_sets(filter(None, meant)):
                raise Unfit(f"has don't-cares only among bits. Use .json. {FILL_HINT}")
            raise Unfit("would take one of these outputs for a don't-care. Use .json or .dot.")
        return spellings

    def require_targets(self) -> None:
        """For formats in which every edge leads to a state."""
        if MISSING in self.edges.targets:
            raise Unfit(f"cannot leave a next state open. Use .json, .kiss2 or .csv. {FILL_HINT}")

    def with_one_start(self) -> "Diagram":
        """For formats that have just one: several are reached silently from a new state."""
        if not self.starts:
            raise Unfit("needs a start state, and this machine marks none. Name one with --start.")
        if len(self.starts) == 1:
            return self
        added = len(self.names)
        grown = self._with_state("start", [(added, SILENT, start) for start in self.starts])
        return replace(grown, starts=[added])

    def with_every_symbol(self) -> "Diagram":
        """For formats with no list of symbols: lead each one that no edge reads to a dead state."""
        unused = self.unused_symbols()
        if unused and self.has_outputs:
            symbol = shown(self.edges.symbols[unused[0]])
            raise Unfit(f"cannot hold the input {symbol}, which no transition reads.")
        edges = [(self.starts[0], label, len(self.names)) for label in unused]
        return self._with_state("dead", edges) if edges else self

    def _with_state(self, name: str, edges: list[tuple[int, int, int]]) -> "Diagram":
        """Add a state that rejects, and some edges, each as (source, label, target)."""
        ends = self.edges.sources, self.edges.labels, self.edges.targets
        return replace(
            self,
            names=[*self.names, unused_name(name, self.names)],
            edges=Edges(self.edges.symbols, *np.hstack([ends, np.transpose(edges)])),
            outputs=np.append(self.outputs, 0),
            positions=None,
        )

    def unused_symbols(self) -> list[int]:
        """The positions of the symbols that no edge reads."""
        return _absent(len(self.edges.symbols), self.edges.labels)

    def isolated(self) -> list[int]:
        """The states that no edge touches."""
        return _absent(len(self.names), np.append(self.edges.sources, self.edges.targets))

    def reached_from(self, start: int) -> list[int]:
        """The states that can be reached, breadth first."""
        edges = self.edges.take(self.edges.targets != MISSING)
        edges = edges.take(edges.sources.argsort(kind="stable"))
        return paths.reached(edges.bounds(len(self.names)), edges.targets, seeds=[start]).tolist()


def _absent(count: int, numbers: Codes) -> list[int]:
    return np.flatnonzero(~np.isin(np.arange(count), numbers)).tolist()


class EdgeColumns(NamedTuple):
    """Edges as a reader finds them, with a list for each field. `outputs` may be left empty."""

    sources: Any
    labels: list[str]
    targets: Any
    """Like the sources, these end as positions of states, in a list or an array."""
    outputs: list[str]
    """Those of a Mealy machine."""
    lines: Any
    """Where the file has each edge."""

    def expanded(self, field: str, choices: Sequence[Sequence[object]]) -> "EdgeColumns":
        """Repeat edge `i` once for each of `choices[i]`, which becomes the copy's `field`."""
        rows = np.repeat(np.arange(len(choices)), np.fromiter(map(len, choices), int))
        repeated = EdgeColumns._make(
            spelled(rows, column) if len(column) else [] for column in self
        )
        chosen: list[Any] = list(chain.from_iterable(choices))
        return repeated._replace(**{field: chosen})


@dataclass
class Builder:
    """Collects a machine whose states are known by keys, such as their names."""

    kind: Kind
    fail: Fail
    edges: EdgeColumns = field(default_factory=lambda: EdgeColumns([], [], [], [], []))
    names: list[str] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    positions: dict[Any, int] = field(default_factory=dict)
    """The position in `names` of each state's key."""
    symbols: list[str] = field(default_factory=list)
    """Any that the alphabet has whether or not an edge reads them."""
    outputs: list[str] = field(default_factory=list)
    """Those of the states."""
    signals: Sequence[str] = ()
    """The names of the input bits, if the labels were conditions on them."""

    def state(self, key: Hashable, name: str, output: object = 0, is_start: bool = False) -> int:
        """Add a state, and return its position. An acceptor's `output` says whether it accepts."""
        self.positions[key] = position = len(self.names)
        self.names.append(name)
        self.outputs.append(str(output if self.kind == "moore" else int(bool(output))))
        if is_start:
            self.starts.append(position)
        return position

    def edge(
        self, source: int, label: str, target: int, output: str = "", line: int | None = None
    ) -> None:
        sources, labels, targets, outputs, lines = self.edges
        sources.append(source)
        labels.append(label)
        targets.append(target)
        outputs.append(output)
        lines.append(line)

    def read_labels(
        self, declared: Collection[str], unescape: Callable[[str], str] = str, advice: str = ""
    ) -> None:
        """Replace each edge by one for each symbol that its label, such as `a,b`, stands for.

        `declared` is the file's own list of symbols, if it has one, and `advice` says how to give
        one. `unescape` undoes the format's escapes. An empty label stands for no symbol.
        """
        edges, has_outputs = self.edges, self.kind in ("moore", "mealy")
        plain = {label: unescape(label) for label in dict.fromkeys(edges.labels) if label}
        try:
            if has_outputs and not declared and conditions.are_conditions(plain.values()):
                self.signals = conditions.signals_of(plain.values())
                labels = list(map(unescape, edges.labels))
                cubes = conditions.cubes_of(edges.sources, labels, self.signals)
                self.edges = edges.expanded("labels", cubes)
                return
            meanings = {} if declared else edge_labels.wildcards(edges.sources, edges.labels, plain)
            others = [label for label in plain if label not in meanings]
            meanings |= edge_labels.symbols_of_labels(others, declared, self.kind, unescape)
        except UnclearLabel as error:
            at = next((at for at, label in enumerate(edges.labels) if error.label in label), 0)
            raise self.fail(f"{error} {advice}".strip(), edges.lines[at]) from None
        self.symbols += filter(None, chain.from_iterable(meanings.values()))
        if "" in edges.labels or any(found != [label] for label, found in meanings.items()):
            self.edges = edges.expanded("labels", [meanings.get(each, ()) for each in edges.labels])

    def diagram(self, marks: str = "") -> Diagram:
        """What has been added. Among outputs that are bits, each of the `marks` is a don't-care."""
        sources, symbols, targets, outputs, _ = self.edges
        labels, alphabet = coded(symbols, first=self.symbols)
        edges = edges_of(alphabet, sources, labels, targets)
        known = () if self.kind in ("moore", "mealy") else alphabets.BINARY
        if self.kind == "events":  # It accepts whatever leads to one of its states.
            outputs = ["1"] * len(self.names)
        elif self.kind != "mealy":
            outputs = self.outputs
        codes, texts = coded(outputs, first=known)
        names = distinct(self.names)
        return Diagram(self.kind, names, self.starts, edges, codes, open_outputs(texts, marks))

    def machine(self, diagram: Diagram | None = None) -> Listed:
        """The machine of what has been added, or of a `diagram` of it that the caller changed."""
        machine = (diagram or self.diagram()).machine(self.fail, self.edges.lines.__getitem__)
        if self.signals and isinstance(machine, Automaton):
            return machine.with_signals(self.signals)
        return machine


def edges_of(symbols: Sequence[str], *parts: ArrayLike) -> Edges:
    """The `Edges` of three parts: the sources, the positions among `symbols`, and the targets."""
    return Edges(symbols, *(np.asarray(part, np.int32) for part in parts))


def places_of(coordinates: list[list[str]]) -> Places | None:
    """Where the states stand, if the file gives each of them two finite numbers."""
    try:
        places = np.array(coordinates, float)
    except ValueError:
        return None
    return places if places.shape[1] == 2 and np.isfinite(places).all() else None


def open_outputs(texts: Sequence[str], marks: str) -> list[str | None]:
    """Among outputs that are bits, read the `marks` as don't-cares, which give cubes or None.

    An empty output becomes None only if a blank is one of the marks.
    """
    opened = symbol_sets.open_outputs(texts, marks) if marks else texts
    return [new if old or " " in marks else old for old, new in zip(texts, opened, strict=True)]


def diagram_of(machine: Listed) -> Diagram:
    """The states and edges that the user wrote, state by state, with symbols in their order."""
    edges, written = machine.edges, machine.written_states
    limits.LISTED_ROWS.check(edges.size, "The file would list {} transitions")
    if isinstance(machine, NFA):
        accepting = machine.accepting.astype(np.int32)
        diagram = Diagram(machine.kind, machine.names, machine.starts, edges, accepting)
        return replace(diagram, positions=machine.positions, written_states=written)
    if tuple(edges.symbols) != alphabets.sorted_alphabet(edges.symbols):
        edges, _ = edges.canonical()  # This sorts the symbols, and the edges by them.
    outputs = machine.state_outputs[:written] if edges.outputs is None else edges.outputs
    names, starts = machine.names[:written], [machine.start] if machine.has_start else []
    texts = machine.output_alphabet
    return Diagram(machine.kind, names, starts, edges, outputs, texts, machine.positions)


def plain_diagram(machine: Listed, cubes: bool = False) -> Diagram:
    """`diagram_of`, with an edge for each member of a set of symbols.

    With `cubes`, a Mealy machine keeps its input cubes if a reader would know them for cubes.
    """
    diagram = diagram_of(machine)
    edges = diagram.edges
    if not symbol_sets.has_sets(edges.symbols):
        return diagram
    has_cubes = symbol_sets.has_sets(edges.symbols, symbol_sets.Cube)
    if cubes and has_cubes and machine.outputs_on_transitions:
        labels, used = coded(spelled(edges.labels, edges.symbols))
        if edge_labels.input_cubes(list(map(str, used))):
            return replace(diagram, edges=edges._replace(symbols=used, labels=labels))
    try:
        if isinstance(machine, NFA):
            return replace(diagram, edges=edges.spelled_out())
        return diagram_of(recode.spelled_out(machine))
    except LimitError:
        raise Unfit(
            "lists symbols one by one, and this machine's sets hold too many. Use .json, or give "
            "a pattern its --alphabet."
        ) from None


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after each that repeats an earlier one: `q`, `q_2`, `q_3`."""
    result = list(names)
    taken = set(result)
    if len(taken) == len(result):
        return result
    last_number: dict[str, int] = {}
    for at, name in enumerate(result):
        while name in last_number and result[at] in taken:
            last_number[name] += 1
            result[at] = f"{name}_{last_number[name]}"
        last_number.setdefault(name, 1)
        taken.add(result[at])
    return result
