"""`SparseAutomaton`: an automaton that is held as a list of edges, and not as a table.

A table with a column for each symbol would be nearly empty for a trie over thousands of words. It
would be out of reach for a machine with 27 input bits, whose edges read *cubes* such as `1-0`,
where a dash is either bit. Such a machine still makes its table for code that asks for one, within
the limits.

Missing edges lead to an added dead state, which is the last. So `target % n_states` turns a
`MISSING` target, which is -1, into that state.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata import cubes, tables
from dmmkit.automata.automaton import Automaton, Places
from dmmkit.automata.edges import Edges, Indices, Positions, Table
from dmmkit.automata.machine import MISSING, Kind, Machine, Words
from dmmkit.automata.names import unused_name
from dmmkit.data import symbol_sets
from dmmkit.data.alphabets import Alphabet
from dmmkit.data.strings import Strings, frozen
from dmmkit.data.symbol_sets import Cube
from dmmkit.errors import SampleError

SMALL_TABLE = 2**18
"""A table with no more cells than this takes a megabyte, which is too little to avoid."""


class SparseAutomaton(Automaton):
    """Its `edges` are sorted by source and label. Two that leave one state share no symbol."""

    _n_written: int
    _state_outputs: Table

    def __init__(
        self,
        kind: Kind,
        n_states: int,
        edges: Edges,
        state_outputs: Table,
        output_alphabet: Alphabet,
        start: int | None,
        names: Sequence[str] | None,
        positions: Places | None,
    ) -> None:
        width = cubes.width_of(edges.symbols)
        if width:
            sizes = np.array([symbol_sets.size_of(each) for each in edges.symbols], object)
            gaps = sizes[edges.labels].sum() < n_states << width
        else:
            gaps = edges.size < n_states * len(edges.symbols)
        gaps = bool(gaps or (edges.targets == MISSING).any())
        if gaps and kind != "mealy":
            state_outputs = np.append(state_outputs, tables.dead_output(kind))
        self.__dict__.update(
            kind=kind,
            edges=edges,
            output_alphabet=output_alphabet,
            given_start=start,
            given_names=(*names, unused_name("dead", names)) if names and gaps else names,
            added_dead=gaps,
            positions=positions,
            input_bits=width,
            is_sparse=not width,
            _n_written=n_states,
            _state_outputs=frozen(state_outputs),
        )

    @property
    def n_states(self) -> int:
        return self._n_written + self.added_dead

    @property
    def symbols(self) -> Alphabet:
        return tuple(self.edges.symbols)

    @property
    def state_outputs(self) -> Table:
        return self._state_outputs

    @cached_property
    def bounds(self) -> Table:
        """The edges of state `s` are those from `bounds[s]` to `bounds[s + 1]`."""
        return self.edges.bounds(self.n_states)

    @cached_property
    def alphabet(self) -> Alphabet:
        if not self.input_bits:
            return self.symbols
        limits.ALPHABET.check(1 << self.input_bits, "Listed one by one, its inputs are {} symbols")
        return tuple(Cube("-" * self.input_bits).members())

    @cached_property
    def transitions(self) -> Table:
        return self._tabulated(lambda edges: edges.targets % self.n_states, self.n_states - 1)

    @cached_property
    def outputs(self) -> Table:
        if not self.outputs_on_transitions:
            return self._state_outputs[:, None]
        return self._tabulated(lambda edges: cast("Table", edges.outputs), MISSING)

    def _tabulated(self, values: Callable[[Edges], Table], otherwise: int) -> Table:
        """A table with each edge's value in its cells, and `otherwise` where there is no edge."""
        shape = self.n_states, len(self.alphabet)
        limits.TRANSITIONS.check(shape[0] * shape[1], "As a table, the machine has {} transitions")
        edges, table = self.edges, np.full(shape, otherwise, np.int32)
        if self.input_bits:
            members = map(symbol_sets.members_of, edges.symbols)
            edges, _ = edges.relabelled(self.alphabet, [[int(m, 2) for m in s] for s in members])
        table[edges.sources, edges.labels] = values(edges)
        return frozen(table)

    @cached_property
    def has_dont_cares(self) -> bool:
        codes = self._state_outputs if self.edges.outputs is None else self.edges.outputs
        return (
            (self.added_dead and self.has_outputs)
            or symbol_sets.has_sets(self.output_alphabet, Cube)
            or bool((codes == MISSING).any())
        )

    def _trapped(self) -> NDArray[np.bool_]:
        edges = self.completed_edges if self.input_bits else self.edges
        loops = np.bincount(edges.sources[edges.sources == edges.targets], minlength=self.n_states)
        needed = np.diff(edges.bounds(self.n_states)) if self.input_bits else len(edges.symbols)
        return (loops == needed) | (np.arange(self.n_states) == self._n_written)

    def _edges_from(self, state: int) -> Edges:
        return self.edges.take(np.arange(self.bounds[state], self.bounds[state + 1]))

    def _edge(self, state: int, symbol: str) -> int | None:
        """The position of the edge that a state takes on a symbol, if it has one."""
        first, labels = self.bounds.item(state), self.edges.labels
        own = labels[first : self.bounds.item(state + 1)]
        if not self.input_bits:
            found = np.flatnonzero(own == self._column(symbol)).tolist()
        elif len(symbol) == self.input_bits and not symbol.strip("01"):
            reads = (symbol_sets.holds(self.edges.symbols[label], symbol) for label in own)
            found = [position for position, does in enumerate(reads) if does]
        else:
            raise SampleError(
                f"{symbol!r} is not a vector of {self.input_bits} bits. "
                "Give each word as a list of symbols."
            )
        return first + found[0] if found else None

    def step(self, state: int, symbol: str) -> int:
        edge = self._edge(state, symbol)
        return (MISSING if edge is None else self.edges.targets.item(edge)) % self.n_states

    def output(self, state: int, symbol: str | None = None) -> str | None:
        if self.edges.outputs is None:
            return super().output(state)
        edge = self._edge(state, symbol or "")
        return None if edge is None else self._output_text(self.edges.outputs.item(edge))

    def path(self, word: Iterable[object]) -> list[int]:
        return Machine.path(self, word)

    def final_states(self, strings: Words) -> Table:
        if self.input_bits:
            return np.array([self.path(word)[-1] for word in strings], np.int32)
        return super().final_states(strings)

    def _states_after(self, strings: Strings, ends: NDArray[np.int64]) -> Table:
        self.require_start()
        targets = np.append(self.edges.targets, MISSING) % self.n_states
        states, lengths = np.full(len(strings), self.start, np.int32), ends - strings.offsets[:-1]
        going = np.arange(len(strings))  # All the strings that have not ended step together.
        for position in range(lengths.max(initial=0)):
            going = going[lengths[going] > position]
            read = strings.symbols[strings.offsets[going] + position]
            states[going] = targets[self._edges_at(states[going], read)]
        return states

    @cached_property
    def _cells(self) -> NDArray[np.int64]:
        """A sorted key for each edge. A last one, above all others, ends every search in range."""
        return np.append(self.edges.cells(), np.iinfo(np.int64).max)

    def _edges_at(self, states: Indices, labels: Table) -> Positions:
        """The edge of each state on each label, or -1."""
        wanted = self.edges._replace(sources=states.astype(np.int32), labels=labels).cells()
        found = np.searchsorted(self._cells, wanted)
        return np.where(self._cells[found] == wanted, found, -1)

    def _outputs_at(self, states: Indices, columns: Table) -> Table:
        if self.input_bits or self.edges.outputs is None:
            return super()._outputs_at(states, columns)
        return np.append(self.edges.outputs, np.int32(MISSING))[self._edges_at(states, columns)]

    def final_outputs(self, strings: Words) -> Table:
        if not self.outputs_on_transitions or not self.input_bits:
            return super().final_outputs(strings)
        code = {None: MISSING} | {str(text): n for n, text in enumerate(self.output_alphabet)}
        return np.array([code[self.answer(word)] for word in strings], np.int32)

    def _filled(self, bit: int) -> Automaton:
        if not (self.is_acceptor or self.input_bits):
            return super()._filled(bit)
        texts, recode = tables.filled_outputs(self.output_alphabet, bit)
        if self.is_acceptor:
            edges, kept = self.edges, self._n_written
        else:  # The added state now gives real outputs, so it becomes a written one.
            edges, kept = self.completed_edges, self.n_states
        if edges.outputs is not None:
            edges = edges._replace(outputs=recode[edges.outputs])
        outputs, names = recode[self._state_outputs[:kept]], self.given_names and self.names[:kept]
        return SparseAutomaton(
            self.kind, kept, edges, outputs, texts, self.given_start, names, None
        )

    @cached_property
    def completed_edges(self) -> Edges:
        if not self.added_dead:
            return self.edges
        if self.input_bits:
            return cubes.completed(self.edges, self.n_states)
        return super().completed_edges

    def _identity(self) -> tuple[object, ...]:
        if self.input_bits and self.n_states << self.input_bits <= SMALL_TABLE:
            return super()._identity()  # Its table is the same however its cubes are cut.
        edges = self.edges
        arrays = edges.sources, edges.labels, edges.targets, edges.outputs, self._state_outputs
        contents = (each.tobytes() for each in arrays if each is not None)
        return self.kind, self.given_start, self.symbols, self.output_alphabet, *contents

    def __reduce__(self) -> tuple[Callable[..., Automaton], tuple[object, ...]]:
        written = slice(self._n_written)
        outputs, names = self._state_outputs[written], self.given_names and self.names[written]
        rest = self.output_alphabet, self.given_start, names, self.positions
        return SparseAutomaton, (self.kind, self._n_written, self.edges, outputs, *rest)
