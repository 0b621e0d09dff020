"""Automata that are given as a list of edges, and the choice of how to hold one.

A table with a column for each symbol would be nearly empty for a trie over thousands of words. It
would be out of reach for a machine with 27 input bits, whose edges read *cubes* such as `1-0`,
where a dash is either bit. Such a machine is a `SparseAutomaton`, which keeps its edges, and makes
its table only for code that asks for one, within the limits. Any other is held as a table.

Missing edges lead to an added dead state, which is the last. So `target % n_states` turns a
`MISSING` target, which is -1, into that state. The other states are the *written* ones. An edge's
*label* is a position in a list of symbols, and an output is a position in a list of *texts*.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata import cubes, tables
from dmmkit.automata.automaton import Automaton, Places
from dmmkit.automata.edges import Edges, Positions, Table
from dmmkit.automata.machine import KIND_TITLES, MISSING, Kind, Machine, Words
from dmmkit.automata.names import unused_name
from dmmkit.data import symbol_sets
from dmmkit.data.alphabets import BINARY, Alphabet
from dmmkit.data.strings import frozen
from dmmkit.errors import MachineError, SampleError

SMALL_TABLE = 2**18
"""A table with no more cells than this takes a megabyte, which is too little to avoid."""
# A table is preferred until it has so many cells for each edge. An edge takes the room of three
# cells, and the algorithms on tables do less work for a cell than the others do for an edge.
_CELLS_PER_EDGE = 8
_NO_OUTPUTS = np.empty(0, np.int32)


class EdgeList(NamedTuple):
    """A machine's written states and its edges, from which an automaton can be made.

    The edges are sorted by source and then by symbol, and no two of one state share an input.
    """

    kind: Kind
    n_states: int
    edges: Edges  # Arrays with an item for each edge. Only a Mealy machine's edges have `outputs`.
    state_outputs: Table = _NO_OUTPUTS
    output_alphabet: Alphabet = BINARY
    start: int | None = 0
    names: Sequence[str] | None = None

    @staticmethod
    def of(machine: Automaton) -> "EdgeList":
        n_written, names = machine.written_states, machine.given_names
        return EdgeList(
            machine.kind, n_written, machine.edges, machine.state_outputs[:n_written],
            machine.output_alphabet, machine.given_start, names and names[:n_written],
        )  # fmt: skip

    def recoded(self, codes: Table, texts: Alphabet) -> "EdgeList":
        """Replace each output `c` by `texts[codes[c]]`. The last code is for a don't-care."""
        if self.edges.outputs is None:
            return self._replace(state_outputs=codes[self.state_outputs], output_alphabet=texts)
        edges = self.edges._replace(outputs=codes[self.edges.outputs])
        return self._replace(edges=edges, output_alphabet=texts)

    def machine(self) -> Automaton:
        """The automaton, in the storage that suits it."""
        machine = SparseAutomaton(self)
        if machine.input_bits or is_sparse(self.n_states, len(self.edges.symbols), self.edges.size):
            return machine
        return machine.table


def is_sparse(n_states: int, n_symbols: int, n_edges: int) -> bool:
    """Whether an automaton of this shape is held as edges, and not as a table."""
    cells = n_states * n_symbols
    most_cells = min(_CELLS_PER_EDGE * (n_edges + n_states), limits.TRANSITIONS.value)
    return cells > max(SMALL_TABLE, most_cells)


class SparseAutomaton(Automaton):
    """An automaton held as edges. Those of state `s` are from `bounds[s]` to `bounds[s + 1]`.

    `symbols` is what the labels stand for. If those are cubes, `input_bits` is their width and
    `alphabet` is every vector. Otherwise `is_sparse` is true. Attributes are set through `vars`,
    since the base class is frozen.
    """

    bounds: Table
    state_outputs: Table = _NO_OUTPUTS
    n_states: int = 0
    symbols: Alphabet = ()

    def __init__(self, parts: EdgeList) -> None:
        kind, n_written, edges, outputs, texts, start, names = parts
        width = cubes.width_of(edges.symbols)
        if width:  # Count the input vectors that the cubes hold, against 2^width for each state.
            sizes = np.array([*map(symbol_sets.size_of, edges.symbols)], object)
            lacks_edges = sizes[edges.labels].sum() < n_written * 2**width
        else:
            lacks_edges = edges.size < n_written * len(edges.symbols)
        is_partial = bool(lacks_edges or MISSING in edges.targets)
        n_states = n_written + 1 if is_partial else n_written
        if is_partial:
            outputs = np.append(outputs, tables.dead_output(kind, texts))
            names = names and (*names, unused_name("dead", names))
        vars(self).update(
            kind=kind,
            n_states=n_states,
            edges=edges,
            bounds=edges.bounds(n_states),
            symbols=tuple(edges.symbols),
            state_outputs=frozen(_NO_OUTPUTS if kind == "mealy" else outputs),
            output_alphabet=texts,
            start=start or 0,
            has_start=start is not None,
            given_names=names,
            is_partial=is_partial,
            input_bits=width,
            is_sparse=not width,
        )

    @cached_property
    def alphabet(self) -> Alphabet:
        if not self.input_bits:
            return self.symbols
        limits.ALPHABET.check(1 << self.input_bits, "Listed one by one, its inputs are {} symbols")
        return tuple(symbol_sets.Cube("-" * self.input_bits).members())

    @cached_property
    def table(self) -> Automaton:
        if not self.input_bits:
            return tabulated(self, self.alphabet, columns=None)
        vectors = map(symbol_sets.members_of, self.symbols)
        columns = ([int(vector, 2) for vector in each] for each in vectors)
        return tabulated(self, self.alphabet, columns)

    @cached_property
    def transitions(self) -> Table:
        return self.table.transitions

    @cached_property
    def outputs(self) -> Table:
        return self.table.outputs if self.outputs_on_transitions else self.state_outputs[:, None]

    @property
    def output_codes(self) -> Table:
        if self.edges.outputs is None:
            return self.state_outputs
        # The gaps of a partial machine are don't-cares, for which one `MISSING` stands.
        return np.pad(self.edges.outputs, (0, int(self.is_partial)), constant_values=MISSING)

    def completed(self) -> Automaton:
        """The same machine, with its added dead state and the edges into it as written ones."""
        if not (self.is_partial and self.input_bits):
            return super().completed()
        edges = cubes.completed(self.edges, self.output_alphabet, self.n_states)
        rest = self.state_outputs, self.output_alphabet, self.given_start, self.given_names
        return SparseAutomaton(EdgeList(self.kind, self.n_states, edges, *rest))

    def recoded(self, codes: Table, texts: Alphabet) -> Automaton:
        return SparseAutomaton(EdgeList.of(self).recoded(codes, texts))

    @property
    def trapped(self) -> NDArray[np.bool_]:
        """A mask of the states that loop on every input, as the added dead one does."""
        edges = self.completed().edges if self.input_bits else self.edges
        loops = np.bincount(edges.sources[edges.sources == edges.targets], minlength=self.n_states)
        needed = np.diff(edges.bounds(self.n_states)) if self.input_bits else len(edges.symbols)
        return (loops == needed) | (np.arange(self.n_states) == self.written_states)

    def _edges_from(self, begin: int, end: int) -> Edges:
        return self.edges.take(slice(self.bounds[begin], self.bounds[end]))

    def _edge(self, state: int, symbol: str) -> int | None:
        """The position of the edge that a state takes on a symbol, if it has one."""
        labels, begin, end = self.edges.labels, self.bounds.item(state), self.bounds.item(state + 1)
        if not self.input_bits:
            edge = bisect_left(labels.data, column := self._column(symbol), begin, end)
            return edge if edge < end and labels.item(edge) == column else None
        if len(symbol) != self.input_bits or symbol.strip("01"):
            raise SampleError(
                f"{symbol!r} is not a vector of {self.input_bits} bits. "
                "Give each word as a list of symbols."
            )
        for edge in range(begin, end):
            if symbol_sets.holds(self.symbols[labels[edge]], symbol):
                return edge
        return None

    def step(self, state: int, symbol: str) -> int:
        edge = self._edge(state, symbol)
        return (MISSING if edge is None else self.edges.targets.item(edge)) % self.n_states

    def output(self, state: int, symbol: str | None = None) -> str | None:
        if self.edges.outputs is None:
            return super().output(state)
        edge = self._edge(state, symbol or "")
        return None if edge is None else self._output_text(self.edges.outputs.item(edge))

    def path(self, word: Iterable[object]) -> list[int]:
        return Machine.path(self, word)  # It calls `step`, where `Automaton`'s needs the table.

    def final_outputs(self, strings: Words) -> Table:
        code = {None: MISSING} | {str(text): n for n, text in enumerate(self.output_alphabet)}
        return np.array([code[self.answer(word)] for word in strings], np.int32)

    def _identity(self) -> tuple[object, ...]:
        if self.input_bits and self.n_states << self.input_bits <= SMALL_TABLE:
            return super()._identity()  # Its table is the same however its cubes are cut.
        edges = self.edges
        arrays = edges.sources, edges.labels, edges.targets, self.output_codes
        contents = (each.tobytes() for each in arrays)
        return self.kind, self.given_start, self.symbols, self.output_alphabet, *contents


def tabulated(
    machine: Automaton, alphabet: Alphabet, columns: Iterable[Sequence[int]] | None
) -> Automaton:
    """Make the table of a machine's edges, with a column for each symbol of `alphabet`.

    `columns` lists the columns that each label stands for. With None, each label is its own column.
    """
    shape = machine.n_states, len(alphabet)
    limits.TRANSITIONS.check(shape[0] * shape[1], "As a table, the machine has {} transitions")
    edges = machine.edges if columns is None else machine.edges.relabelled(alphabet, [*columns])[0]
    table, outputs = np.full(shape, machine.n_states - 1, np.int32), machine.state_outputs[:, None]
    table[edges.sources, edges.labels] = edges.targets % machine.n_states
    if edges.outputs is not None:
        outputs = np.full(shape, MISSING, np.int32)
        outputs[edges.sources, edges.labels] = edges.outputs
    return machine.changed(transitions=table, outputs=outputs, alphabet=alphabet)


class Clash(MachineError):
    """Two `edges`, by their positions as given, read one `symbol` and differ in `what`."""

    def __init__(self, kind: Kind, edges: Iterable[int], symbol: str, what: str) -> None:
        self.edges, self.symbol, self.what = tuple(sorted(map(int, edges))), symbol, what
        super().__init__(
            f"The {KIND_TITLES[kind]} is nondeterministic: a state has more than one {what} on "
            f"the input {symbol!r}."
        )


def from_edges(
    kind: Kind,
    n_states: int,
    edges: Edges,
    state_outputs: NDArray[np.integer] | NDArray[np.bool_] | None = None,
    output_alphabet: Sequence[str | None] = BINARY,
    start: int | None = 0,
    names: Sequence[str] | None = None,
    positions: Places | None = None,  # Where the file drew each state.
) -> Automaton:
    """The machine of some edges between `n_states` states, as file readers have them.

    Edges may come in any order, and may repeat or overlap where they agree; otherwise `Clash` is
    raised. Outputs are positions in `output_alphabet`, where None is a don't-care, or `MISSING`.
    If any symbol is a `Cube`, the alphabet is every vector of its width.
    """
    edges, origins = edges.canonical()
    outputs = _NO_OUTPUTS if state_outputs is None else state_outputs.astype(np.int32)
    parts = EdgeList(kind, n_states, edges, outputs, (), start, names)
    parts = parts.recoded(*tables.recoded(output_alphabet))
    if cubes.width_of(edges.symbols) or (np.diff(edges.cells()) == 0).any():  # Edges may overlap.
        parts = _disjoint(parts, origins)
    if kind in ("moore", "mealy"):  # Drop the outputs that nothing gives.
        codes = parts.state_outputs if parts.edges.outputs is None else parts.edges.outputs
        parts = parts.recoded(*tables.used_outputs(codes, parts.output_alphabet))
    edges = parts.edges
    given = edges.targets != MISSING  # An edge with no target and no output says nothing.
    if edges.outputs is not None:
        given |= edges.outputs != MISSING
    machine = parts._replace(edges=edges if given.all() else edges.take(given)).machine()
    vars(machine)["positions"] = positions
    return machine


_Given = tuple[int, str | None]
"""What one edge specifies: a target or `MISSING`, and an output or None."""


def _disjoint(parts: EdgeList, origins: Positions) -> EdgeList:
    """Merge the edges of each state where they overlap: one may give what another leaves open.

    `origins` has each edge's position as it was given, by which a `Clash` names it. An input is
    held as `cubes.Bits`: its ones, and a mask. A plain symbol's ones are its label.
    """
    symbols, texts = parts.edges.symbols, parts.output_alphabet
    rows, overlay, first_edge = list[cubes.Row](), cubes.Overlay(), 0
    layers: list[tuple[cubes.Bits, _Given]] = []  # The edges of the state that the loop is at.

    def both(old: _Given, new: _Given, shared: cubes.Bits) -> _Given:
        """Combine what two of the `layers` give on the inputs that they share."""
        if not _difference(old, new):  # Any real target is greater than `MISSING`.
            return max(old[0], new[0]), cubes.both_outputs(old[1], new[1])
        # `old` may already combine several edges, so search for two single ones that conflict.
        meeting = [edge for edge, (cube, _) in enumerate(layers) if cubes.meets(cube, shared)]
        for pair in combinations(meeting, 2):
            (our_cube, ours), (their_cube, theirs) = (layers[edge] for edge in pair)
            if (what := _difference(ours, theirs)) and cubes.meets(our_cube, their_cube):
                break
        (ones, _), width = cubes.meet(our_cube, their_cube), cubes.width_of(symbols)
        symbol = f"{ones:0{width}b}" if width else symbols[ones]
        raise Clash(parts.kind, origins[first_edge:][list(pair)], symbol, what)

    for state, own in enumerate(cubes.rows_by_state(parts.edges, texts, parts.n_states)):
        layers = [(cube, (target, output)) for _, cube, target, output in own]
        # `pieces` cuts the cubes until none overlap, and asks `both` for each overlap's value.
        rows += [(state, cube, *given) for cube, given in overlay.pieces(layers, both).items()]
        first_edge += len(own)
    edges, texts = cubes.edges_of(rows, symbols, texts, mealy=parts.kind == "mealy")
    return parts._replace(edges=edges, output_alphabet=texts)


def _difference(one: _Given, other: _Given) -> str:
    """What two edges disagree on, as a message names it; or "" if both can hold."""
    if MISSING not in (one[0], other[0]) and one[0] != other[0]:
        return "next state"
    return "output" if cubes.conflict(one[1], other[1]) else ""
