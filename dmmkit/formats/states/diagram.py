"""States and edges as files list them: the form between every format of states and a machine."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from dmmkit import limits
from dmmkit.automata import recode, sparse
from dmmkit.automata.automaton import Automaton, Places
from dmmkit.automata.edges import SILENT, Edges
from dmmkit.automata.machine import FILL_HINT, KIND_TITLES, MISSING, Kind
from dmmkit.automata.names import unused_name
from dmmkit.automata.nfa import NFA
from dmmkit.data import alphabets, symbol_sets
from dmmkit.errors import DmmkitError, LimitError
from dmmkit.formats.source import Unfit, shown
from dmmkit.formats.text.codes import Codes, coded, spelled

Listed = Automaton | NFA
Fail = Callable[[str, int | None], DmmkitError]
"""Makes the error for a cause and, where it is known, a line."""
T = TypeVar("T")

EPSILON = ""
OPEN_MARKS = "-–—xX×d"
"""Among bits, each of these is a don't-care."""


@dataclass
class Diagram:
    kind: Kind
    """A `dfa` becomes an NFA if its edges are one's."""
    names: Sequence[str]
    starts: Sequence[int]
    edges: Edges
    outputs: Codes
    """Positions in `output_texts`: one for each state, or in a Mealy machine for each edge."""
    output_texts: Sequence[str | None] = alphabets.BINARY
    positions: Places | None = None
    written_states: int | None = None

    def machine(self, fail: Fail, line_of: Callable[[int], int | None] = lambda _: None) -> Listed:
        """`line_of` finds an edge in its file. With no start, every state counts."""
        edges, kind, title = self.edges, self.kind, KIND_TITLES[self.kind]
        if EPSILON in edges.symbols:
            silent = edges.symbols.index(EPSILON)
            labels = np.where(
                edges.labels == silent, SILENT, edges.labels - (edges.labels > silent)
            )
            edges = edges._replace(symbols=[s for s in edges.symbols if s], labels=labels)
        silent_edges = np.flatnonzero(edges.labels == SILENT)
        if kind in ("moore", "mealy"):
            if len(self.starts) > 1:
                raise fail(f"a {title} has one start, not {len(self.starts)}.", None)
            if silent_edges.size:
                raise fail(f"a {title}'s edge must read a symbol.", line_of(int(silent_edges[0])))
        if kind != "nfa" and not silent_edges.size and len(self.starts) < 2:
            outputs = None if kind == "mealy" else self.outputs
            given = (
                edges._replace(outputs=self.outputs.astype(np.int32)) if outputs is None else edges
            )
            rest = next(iter(self.starts), None), self.names, self.positions
            try:
                return sparse.from_edges(
                    kind, len(self.names), given, outputs, self.output_texts, *rest
                )
            except sparse.Clash as clash:
                if kind != "dfa":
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
        starts = self.starts or [0]
        return NFA(edges, accepting, starts, self.names, self.written_states, self.positions)

    def moves(self, symbols: Sequence[T], silent: T) -> Iterator[tuple[int, T, int]]:
        """Each edge's source, the given spelling of its symbol, and its target."""
        texts = spelled(self.edges.labels, [*symbols, silent])
        return zip(self.edges.sources.tolist(), texts, self.edges.targets.tolist(), strict=True)

    def spelled_outputs(self, marks: str = OPEN_MARKS) -> list[str]:
        """`output_texts` with dashes for don't-cares, and last a spelling for `MISSING`."""
        texts = [str(text) for text in self.output_texts]
        gaps = MISSING in self.outputs
        spellings = [*texts, "-" * len(texts[0] if texts else "-")]
        meant = [*self.output_texts, None][: len(texts) + gaps]
        if gaps and self.kind == "dfa":
            raise Unfit(
                f"cannot leave open whether a state accepts. Use .json or .csv. {FILL_HINT}"
            )
        if open_outputs(spellings[: len(meant)], marks) != meant:
            if gaps or symbol_sets.has_sets(filter(None, meant)):
                raise Unfit(f"has don't-cares only among bits. Use .json. {FILL_HINT}")
            raise Unfit("would take one of these outputs for a don't-care. Use .json or .dot.")
        return spellings

    def require_targets(self) -> None:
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
        if unused and self.kind in ("moore", "mealy"):
            symbol = shown(self.edges.symbols[unused[0]])
            raise Unfit(f"cannot hold the input {symbol}, which no transition reads.")
        edges = [(self.starts[0], label, len(self.names)) for label in unused]
        return self._with_state("dead", edges) if edges else self

    def _with_state(self, name: str, edges: list[tuple[int, int, int]]) -> "Diagram":
        ends = self.edges.sources, self.edges.labels, self.edges.targets
        return replace(
            self,
            names=[*self.names, unused_name(name, self.names)],
            edges=Edges(self.edges.symbols, *np.hstack([ends, np.transpose(edges)])),
            outputs=np.append(self.outputs, 0),
            positions=None,
        )

    def unused_symbols(self) -> list[int]:
        reads = np.bincount(self.edges.labels + 1, minlength=len(self.edges.symbols) + 1)
        return np.flatnonzero(reads[1:] == 0).tolist()

    def isolated(self) -> list[int]:
        """The states that no edge touches."""
        touched = np.zeros(len(self.names) + 1, bool)
        touched[self.edges.sources] = touched[self.edges.targets] = True
        return np.flatnonzero(~touched[:-1]).tolist()

    def reached_from(self, start: int) -> list[int]:
        """The states that can be reached, breadth first."""
        successors: list[list[int]] = [[] for _ in self.names]
        for source, _, target in self.moves(self.edges.symbols, EPSILON):
            successors[source].append(target)
        order, seen = [start], {start, MISSING}
        for state in order:
            fresh = [target for target in dict.fromkeys(successors[state]) if target not in seen]
            seen.update(fresh)
            order += fresh
        return order


@dataclass
class Builder:
    """Collects a machine whose states are known by keys, such as their names."""

    kind: Kind
    fail: Fail
    names: list[str] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    positions: dict[Hashable, int] = field(default_factory=dict)
    symbols: list[str] = field(default_factory=list)
    """Any that the alphabet has whether or not an edge reads them."""
    outputs: list[str] = field(default_factory=list)
    _edges: list[Any] = field(default_factory=list)
    """Each edge's source, symbol, target, Mealy output and line, one after another."""

    def state(self, key: Hashable, name: str, output: object = False, start: object = False) -> int:
        """Add a state. An acceptor's `output` says whether it accepts."""
        self.positions[key] = position = len(self.names)
        self.names.append(name)
        self.outputs.append(str(output) if self.kind == "moore" else "01"[bool(output)])
        if start:
            self.starts.append(position)
        return position

    def states(self, names: Sequence[str], outputs: Iterable[str], starts: Iterable[str]) -> None:
        """All at once, known by their names. An acceptor's `outputs` are "0" and "1"."""
        self.names, self.outputs = list(names), list(outputs)
        self.positions = dict(zip(names, range(len(names)), strict=True))
        self.starts = sorted(self.positions[name] for name in starts if name in self.positions)

    def edge(
        self, source: int, symbol: str, target: int, output: str = "", line: int | None = None
    ) -> None:
        self._edges += source, symbol, target, output, line

    def edges(self, *columns: Iterable[object]) -> None:
        """Many at once, with a column for each argument of `edge`."""
        self._edges += chain.from_iterable(zip(*columns, strict=True))

    def diagram(self, marks: str = "") -> Diagram:
        """Among outputs that are bits, each of the `marks` is a don't-care."""
        sources, symbols, targets, outputs = (self._edges[part::5] for part in range(4))
        labels, alphabet = coded(symbols, self.symbols)
        edges = edges_of(alphabet, sources, labels, targets)
        acceptor = self.kind in ("dfa", "nfa")
        codes, texts = coded(
            outputs if self.kind == "mealy" else self.outputs, alphabets.BINARY * acceptor
        )
        names = distinct(self.names)
        return Diagram(self.kind, names, self.starts, edges, codes, open_outputs(texts, marks))

    def machine(self, diagram: Diagram | None = None) -> Listed:
        return (diagram or self.diagram()).machine(
            self.fail, lambda edge: self._edges[5 * edge + 4]
        )


def edges_of(symbols: Sequence[str], *parts: ArrayLike) -> Edges:
    """From sources, labels and targets."""
    return Edges(symbols, *(np.asarray(part, np.int32) for part in parts))


def open_outputs(texts: Sequence[str], marks: str) -> list[str | None]:
    """The outputs with their don't-cares. An empty one is one only if a blank is a mark."""
    opened = symbol_sets.open_outputs(texts, marks) if marks else texts
    return [new if old or " " in marks else old for old, new in zip(texts, opened, strict=True)]


def input_cubes(symbols: Collection[str]) -> dict[str, str]:
    """A Mealy machine's inputs as cubes, if they are bit vectors of which some have open bits."""
    marks = OPEN_MARKS if any(len(symbol) > 1 for symbol in symbols) else "-–—"
    texts = [symbol.translate(dict.fromkeys(map(ord, marks), "-")) for symbol in symbols]
    signs = set("".join(texts))
    if len(set(map(len, texts))) > 1 or not {"-"} < signs <= {"0", "1", "-"}:
        return {}
    return dict(zip(symbols, map(symbol_sets.cube, texts), strict=True))


def diagram_of(machine: Listed) -> Diagram:
    """The states and edges that the user wrote, state by state, with symbols in their order."""
    edges, written = machine.edges, machine.written_states
    limits.LISTED_ROWS.check(edges.size, "The file would list {} transitions")
    if isinstance(machine, NFA):
        accepting, rest = machine.accepting.astype(np.int32), (machine.positions, written)
        return Diagram("nfa", machine.names, machine.starts, edges, accepting, ("0", "1"), *rest)
    if tuple(edges.symbols) != alphabets.sorted_alphabet(edges.symbols):
        edges = edges.canonical()[0]
    outputs = machine.state_outputs[:written] if edges.outputs is None else edges.outputs
    names, starts = machine.names[:written], [machine.start] * machine.has_start
    texts = machine.output_alphabet
    return Diagram(machine.kind, names, starts, edges, outputs, texts, machine.positions)


def plain_diagram(machine: Listed, cubes: bool = False) -> Diagram:
    """`diagram_of` with sets listed symbol by symbol, but for `cubes` that `input_cubes` finds."""
    diagram = diagram_of(machine)
    edges = diagram.edges
    if not symbol_sets.has_sets(edges.symbols):
        return diagram
    if cubes and machine.kind == "mealy" and symbol_sets.has_sets(edges.symbols, symbol_sets.Cube):
        labels, used = coded(spelled(edges.labels, edges.symbols))
        if input_cubes(list(map(str, used))):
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
    """The names, with a number after each that repeats an earlier one."""
    result = list(names)
    taken, counts = set(result), dict[str, int]()
    for at, name in enumerate(result if len(taken) < len(result) else ()):
        while name in counts and result[at] in taken:
            counts[name] += 1
            result[at] = f"{name}_{counts[name]}"
        counts.setdefault(name, 1)
        taken.add(result[at])
    return result
