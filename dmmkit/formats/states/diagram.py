"""States and edges as files list them: the form between every state format and a machine."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata import tables
from dmmkit.automata.automaton import KIND_TITLES, MISSING, Automaton
from dmmkit.automata.edges import SILENT, Edges
from dmmkit.automata.names import unused_name
from dmmkit.automata.nfa import NFA
from dmmkit.data import alphabets, symbol_sets
from dmmkit.errors import DmmkitError
from dmmkit.formats.source import shown
from dmmkit.formats.values import Unfit, is_nfa

Codes = NDArray[Any]
Fail = Callable[[str, int | None], DmmkitError]
"""Makes the error for a cause and, where it is known, a line."""

EPSILON = ""


class Added(str):
    """The name of an NFA's state that its file implies but does not list."""


class LaterNames(Sequence[str]):
    """Names that are worked out when one is first asked for."""

    def __init__(self, count: int, make: Callable[[], Iterable[str]]) -> None:
        self._count, self._make = count, make

    @cached_property
    def _names(self) -> tuple[str, ...]:
        return tuple(self._make())

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._names[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._names,)


@dataclass
class Diagram:
    """Edge `i` leads from `sources[i]` to `targets[i]` on `symbols[labels[i]]`."""

    kind: str
    """`moore`, `mealy`, `nfa`, or `dfa`, which becomes an NFA if its edges are one's."""
    names: Sequence[str]
    starts: Sequence[int]
    symbols: Sequence[str]
    sources: Codes
    labels: Codes
    targets: Codes
    outputs: Codes
    """Positions in `output_texts`: one for each state, or in a Mealy machine for each edge."""
    output_texts: Sequence[str] = alphabets.BINARY

    @property
    def alphabet(self) -> alphabets.Alphabet:
        return alphabets.sorted_alphabet(symbol for symbol in self.symbols if symbol != EPSILON)

    def edges(self, symbols: Sequence[Any] | None = None) -> Iterator[tuple[int, Any, int]]:
        """Each edge's source, symbol and target. `symbols` gives other spellings for them."""
        texts = spelled(self.labels, self.symbols if symbols is None else symbols)
        return zip(self.sources.tolist(), texts, self.targets.tolist(), strict=True)

    def machine(self, fail: Fail, line_of: Callable[[int], int | None] = lambda _: None) -> Any:
        """An `Automaton` or an `NFA`. `line_of` finds an edge in its file."""
        if not self.starts:
            raise fail("no state is marked as the start.", None)
        if self.kind in ("moore", "mealy") and len(self.starts) > 1:
            raise fail(f"a {KIND_TITLES[self.kind]} has one start, not {len(self.starts)}.", None)
        silent = EPSILON in self.symbols
        if self.kind == "nfa" or (self.kind == "dfa" and (silent or len(self.starts) > 1)):
            return self._nfa()
        if silent:
            edge = int((self.labels == self.symbols.index(EPSILON)).argmax())
            raise fail(f"a {KIND_TITLES[self.kind]}'s edge must read a symbol.", line_of(edge))
        alphabet, n_states = self.alphabet, len(self.names)
        limits.TRANSITIONS.check(n_states * len(alphabet), "The machine has {} transitions")
        column_of = np.array([alphabets.symbol_codes(alphabet)[s] for s in self.symbols], np.intp)
        cells = self.sources * np.intp(len(alphabet)) + column_of.take(self.labels)
        table, clashes = _tabulated(cells, self.targets, (n_states, len(alphabet)))
        outputs = self.outputs
        if self.kind == "mealy":
            outputs, output_clashes = _tabulated(cells, outputs, table.shape)
            clashes |= output_clashes
        if not clashes.any():
            start, texts = self.starts[0], self.output_texts
            return from_table(self.kind, table, outputs, texts, start, alphabet, self.names)
        if self.kind == "dfa":
            return self._nfa()
        edge = int(np.flatnonzero(cells == cells[clashes.argmax()])[-1])
        raise fail(
            f"this {KIND_TITLES[self.kind]} is nondeterministic: state "
            f"{shown(self.names[self.sources[edge]])} has two transitions on the input "
            f"{shown(self.symbols[self.labels[edge]])}.",
            line_of(edge),
        )

    def _nfa(self) -> NFA:
        symbols = [symbol for symbol in self.symbols if symbol != EPSILON]
        code = {EPSILON: SILENT} | {symbol: position for position, symbol in enumerate(symbols)}
        labels = np.array([code[symbol] for symbol in self.symbols], np.int32)[self.labels]
        edges = Edges(symbols, self.sources, labels, self.targets)
        written = sum(not isinstance(name, Added) for name in self.names)
        return NFA(edges, self.outputs != 0, self.starts, tuple(self.names), written)

    def isolated(self) -> Codes:
        """The states that no edge touches."""
        touched = np.zeros(len(self.names), bool)
        touched[self.sources] = touched[self.targets] = True
        return np.flatnonzero(~touched)

    def with_every_symbol(self) -> "Diagram":
        """For formats with no list of symbols: lead each one that no edge reads to a dead state."""
        unused = np.flatnonzero(np.bincount(self.labels, minlength=len(self.symbols)) == 0)
        if not unused.size:
            return self
        if self.kind in ("moore", "mealy"):
            symbol = shown(self.symbols[unused[0]])
            raise Unfit(f"cannot hold the input {symbol}, which no transition reads.")
        dead = np.full(len(unused), len(self.names))
        return replace(
            self,
            names=[*self.names, unused_name("dead", self.names)],
            sources=np.append(self.sources, np.full(len(unused), self.starts[0])),
            labels=np.append(self.labels, unused),
            targets=np.append(self.targets, dead),
            outputs=np.append(self.outputs, 0),
        )


def _tabulated(cells: Codes, values: Codes, shape: tuple[int, ...]) -> tuple[Codes, Codes]:
    """A table of the values, and which of them lost their cell to a different one."""
    flat = np.full(shape[0] * shape[1], MISSING, np.int32)
    flat[cells] = values
    return flat.reshape(shape), flat.take(cells) != values


def from_table(
    kind: str,
    table: Codes,
    outputs: Codes,
    output_texts: Sequence[str],
    start: int,
    alphabet: alphabets.Alphabet,
    names: Sequence[str] | None,
) -> Automaton:
    """The machine of a table with gaps. Its outputs are positions, and its names all differ."""
    accepting = outputs != 0 if kind == "dfa" else np.zeros(len(table), bool)
    machine = Automaton(table, accepting, start, alphabet, partial=True)
    if names is not None and machine.added_dead:
        written = names
        names = LaterNames(len(table) + 1, lambda: [*written, unused_name("dead", written)])
    if kind == "dfa":
        return machine.changed(names=names)
    rows = np.full((machine.n_states, len(alphabet) if kind == "mealy" else 1), MISSING, np.int32)
    rows[: len(table)] = outputs if kind == "mealy" else outputs[:, None]
    given = np.flatnonzero(np.bincount(rows.ravel() + 1)[1:])
    used = tuple(sorted(output_texts[code] for code in given.tolist()))
    recode = [*(alphabets.symbol_codes(used).get(text, MISSING) for text in output_texts), MISSING]
    rows = np.array(recode, np.int32)[rows]
    if kind == "mealy" and not "".join(alphabet).strip("01"):
        used, opened = tables.recoded(symbol_sets.open_outputs(used))
        rows = opened[rows]
    return machine.changed(kind=kind, outputs=rows, output_alphabet=used, names=names)


@dataclass
class Builder:
    """Collects a machine whose states are known by keys, such as their names."""

    kind: str
    fail: Fail
    names: list[str] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    positions: dict[Hashable, int] = field(default_factory=dict)
    symbols: dict[str, int] = field(default_factory=dict)
    _outputs: list[str] = field(default_factory=list)
    _edges: list[int] = field(default_factory=list)
    _lines: list[int | None] = field(default_factory=list)

    def state(self, key: Hashable, name: str, output: object = False, start: bool = False) -> int:
        """Add a state. An acceptor's `output` says whether it accepts."""
        self.positions[key] = position = len(self.names)
        self.names.append(name)
        if self.kind != "mealy":
            self._outputs.append(str(output) if self.kind == "moore" else "01"[bool(output)])
        if start:
            self.starts.append(position)
        return position

    def symbol(self, symbol: str) -> int:
        return self.symbols.setdefault(symbol, len(self.symbols))

    def edge(
        self, source: int, symbol: str, target: int, output: object = "", line: int | None = None
    ) -> None:
        self._edges += (source, self.symbol(symbol), target)
        self._lines.append(line)
        if self.kind == "mealy":
            self._outputs.append(str(output))

    def diagram(self) -> Diagram:
        outputs, texts = coded(self._outputs, alphabets.BINARY)
        sources, labels, targets = np.array(self._edges, np.intp).reshape(-1, 3).T
        names, symbols = distinct(self.names), list(self.symbols)
        return Diagram(
            self.kind, names, self.starts, symbols, sources, labels, targets, outputs, texts
        )

    def machine(self) -> Any:
        return self.diagram().machine(self.fail, self._lines.__getitem__)


def diagram_of(machine: Any) -> Diagram:
    """The states and edges that the user wrote, state by state, with symbols in their order."""
    if is_nfa(machine):
        return _nfa_diagram(machine)
    limits.LISTED_ROWS.check(machine.transitions.size, "The file would list {} transitions")
    n_states, symbols = machine.written_states, alphabets.sorted_alphabet(machine.alphabet)
    columns = [alphabets.symbol_codes(machine.alphabet)[symbol] for symbol in symbols]
    table = machine.transitions[:n_states, columns]
    sources, labels = np.nonzero(table < n_states)
    if machine.kind == "mealy":
        outputs = machine.outputs[:, columns][sources, labels]
    else:
        outputs = machine.outputs[:n_states, 0]
    names = LaterNames(n_states, lambda: machine.names[:n_states])
    edges = sources, labels, table[sources, labels]
    texts = machine.output_alphabet
    if (outputs == MISSING).any():
        texts = (*texts, "-" * len(texts[0] if texts else "-"))
    return Diagram(machine.kind, names, [machine.start], symbols, *edges, outputs, texts)


def _nfa_diagram(nfa: NFA) -> Diagram:
    names, accepting, starts = list(nfa.names), nfa.accepting.astype(int), list(nfa.starts)
    symbols, sources, labels, targets, _ = nfa.edges
    if len(starts) != 1:  # Most formats have one start.
        sources, targets = (
            np.append(sources, [len(names)] * len(starts)),
            np.append(targets, starts),
        )
        labels, starts = np.append(labels, [SILENT] * len(starts)), [len(names)]
        names, accepting = [*names, unused_name("start", names)], np.append(accepting, 0)
    if (labels == SILENT).any():
        symbols, labels = [*symbols, EPSILON], np.where(labels == SILENT, len(symbols), labels)
    return Diagram("nfa", names, starts, symbols, sources, labels, targets, accepting)


def name_text(state: object) -> str:
    """A name for another library's state, the same in every run."""
    if isinstance(state, set | frozenset):
        return "{" + ",".join(alphabets.sorted_alphabet(map(name_text, state))) + "}"
    if isinstance(state, tuple):
        return "(" + ",".join(map(name_text, state)) + ")"
    return str(state)


def distinct(names: Sequence[str]) -> Sequence[str]:
    """The names, with a number after each that repeats an earlier one."""
    taken = set(names)
    if len(taken) == len(names):
        return names
    counts: dict[str, int] = {}
    result = []
    for name in names:
        unique = name
        while name in counts and unique in taken:
            counts[name] += 1
            unique = type(name)(f"{name}_{counts[name]}")
        counts.setdefault(name, 1)
        taken.add(unique)
        result.append(unique)
    return result


def coded(texts: Sequence[Any], first: Iterable[Any] = ()) -> tuple[Codes, list[Any]]:
    """Each text's position in the list of distinct ones, and that list."""
    position = dict.fromkeys(first) | dict.fromkeys(texts)
    position.update(zip(position, range(len(position)), strict=True))
    return np.fromiter(map(position.__getitem__, texts), np.int32, len(texts)), list(position)


def spelled(codes: Codes, texts: Sequence[Any]) -> list[Any]:
    return np.fromiter(texts, object, len(texts))[codes].tolist()
