"""Machines made from edges, and those that are kept so: the sparse, and those that read cubes.

A table with a column for each symbol would be nearly empty for a trie over thousands of words, and
out of reach for 27 input bits. Such a machine still gives its table to code that asks for one,
within the limits.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata import cubes, tables
from dmmkit.automata.automaton import Automaton, Places
from dmmkit.automata.cubes import Bits
from dmmkit.automata.edges import Edges, Positions, Table
from dmmkit.automata.machine import KIND_TITLES, MISSING, Kind, Machine, Words
from dmmkit.automata.names import WithDeadState
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import BINARY, Alphabet
from dmmkit.data.strings import Strings, frozen
from dmmkit.data.symbol_sets import Cube
from dmmkit.errors import MachineError, SampleError

# An edge takes the room of three cells, and a table's algorithms are some times faster for a cell.
_CELLS_PER_EDGE = 8
_SMALL_TABLE = 2**12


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
    positions: Places | None = None,
) -> Automaton:
    """The machine of some edges between `n_states` states, in the storage that suits it.

    Edges may come in any order, and may repeat or overlap where they agree; otherwise `Clash` is
    raised. Outputs are positions in `output_alphabet`, where None is a don't-care, or `MISSING`.
    If any symbol is a `Cube`, the alphabet is every vector of its width.
    """
    texts, recode = tables.recoded(output_alphabet)
    outputs = np.empty(0, np.int32) if state_outputs is None else recode[state_outputs.astype(int)]
    if edges.outputs is not None:
        edges = edges._replace(outputs=recode[edges.outputs])
    edges, origins = edges.canonical()
    if symbol_sets.has_sets(edges.symbols, Cube) or (np.diff(edges.cells()) == 0).any():
        edges, texts = _disjoint(kind, edges, origins, texts)
    if kind != "dfa":
        codes = outputs if edges.outputs is None else edges.outputs
        used = np.bincount(codes + 1, minlength=len(texts) + 1)[1:].tolist()
        texts, recode = tables.recoded([t if n else None for t, n in zip(texts, used, strict=True)])
        if edges.outputs is None:
            outputs = recode[outputs]
        else:
            edges = edges._replace(outputs=recode[codes])
    given = edges.targets != MISSING
    if edges.outputs is not None:
        given |= edges.outputs != MISSING
    edges = edges if given.all() else edges.take(given)
    return assembled(kind, n_states, edges, outputs, texts, start, names, positions)


def assembled(
    kind: Kind,
    n_states: int,
    edges: Edges,
    state_outputs: Table,
    output_alphabet: Alphabet,
    start: int | None,
    names: Sequence[str] | None = None,
    positions: Places | None = None,
) -> Automaton:
    """`from_edges` for dmmkit's own algorithms, whose edges are canonical and deterministic."""
    machine = SparseAutomaton(
        kind, n_states, edges, state_outputs, output_alphabet, start, names, positions
    )
    cells = n_states * len(edges.symbols)
    roomy = max(_SMALL_TABLE, _CELLS_PER_EDGE * (edges.size + n_states))
    if machine.input_bits or cells > min(roomy, limits.TRANSITIONS.value):
        return machine
    return machine.changed(positions=positions)


def with_edges(machine: Automaton, edges: Edges) -> Automaton:
    """The same written states, with other canonical edges."""
    n_states = machine.written_states
    outputs = np.empty(0, np.int32) if machine.kind == "mealy" else machine.state_outputs[:n_states]
    names = machine.given_names and machine.given_names[:n_states]
    rest = machine.output_alphabet, machine.given_start, names, machine.positions
    return assembled(machine.kind, n_states, edges, outputs, *rest)


class SparseAutomaton(Automaton):
    """An automaton that keeps its `edges`. Two that leave one state share no symbol."""

    input_bits: int
    """The width of the cubes that it reads, or 0."""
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
        width = len(edges.symbols[0]) if symbol_sets.has_sets(edges.symbols, Cube) else 0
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
            given_names=WithDeadState(names) if names and gaps else names,
            added_dead=gaps,
            positions=positions,
            input_bits=width,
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
        return self.edges.bounds(self.n_states)

    @cached_property
    def alphabet(self) -> Alphabet:  # type: ignore[override]
        if not self.input_bits:
            return self.symbols
        limits.ALPHABET.check(1 << self.input_bits, "Listed one by one, its inputs are {} symbols")
        return tuple(Cube("-" * self.input_bits).members())

    @cached_property
    def transitions(self) -> Table:  # type: ignore[override]
        return self._tabulated(lambda edges: edges.targets % self.n_states, self.n_states - 1)

    @cached_property
    def outputs(self) -> Table:  # type: ignore[override]
        if self.kind != "mealy":
            return self._state_outputs[:, None]
        return self._tabulated(lambda edges: edges.outputs, MISSING)

    def _tabulated(self, values: Callable[[Edges], Table | None], otherwise: int) -> Table:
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
            (self.added_dead and self.kind != "dfa")
            or symbol_sets.has_sets(self.output_alphabet, Cube)
            or bool((codes == MISSING).any())
        )

    def _trapped(self) -> NDArray[np.bool_]:
        leaving = self.edges.sources[self.edges.sources != self.edges.targets]
        trapped = np.bincount(leaving, minlength=self.n_states) == 0
        for state in np.flatnonzero(
            trapped[: self._n_written] & (self._state_outputs[: self._n_written] == 0)
        ):
            read = sum(symbol_sets.size_of(move.symbol) for move in self.moves(state))
            trapped[state] = read == self.n_symbols
        return trapped

    @cached_property
    def n_symbols(self) -> int:
        if self.input_bits:
            return 1 << self.input_bits
        return sum(map(symbol_sets.size_of, self.edges.symbols))

    def _edges_from(self, state: int) -> Edges:
        return self.edges.take(np.arange(self.bounds[state], self.bounds[state + 1]))

    def _edge(self, state: int, symbol: str) -> int | None:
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
        self.require_start()
        packed = Strings.of(strings, self.alphabet)
        cells = np.append(self.edges.cells(), np.iinfo(np.int64).max)
        targets = np.append(self.edges.targets, MISSING) % self.n_states
        states, lengths = np.full(len(packed), self.start, np.int32), packed.lengths
        going = np.arange(len(packed))
        for position in range(lengths.max(initial=0)):
            going = going[lengths[going] > position]
            read = packed.symbols[packed.offsets[going] + position]
            wanted = self.edges._replace(sources=states[going], labels=read).cells()
            found = np.searchsorted(cells, wanted)
            states[going] = targets[np.where(cells[found] == wanted, found, -1)]
        return states

    def final_outputs(self, strings: Words) -> Table:
        if self.kind != "mealy":
            return super().final_outputs(strings)
        code = {None: MISSING} | {str(text): n for n, text in enumerate(self.output_alphabet)}
        return np.array([code[self.answer(word)] for word in strings], np.int32)

    def filled(self, bit: int) -> Automaton:
        if not self.has_dont_cares or not self.input_bits:
            return super().filled(bit)
        texts, recode = tables.filled_outputs(self.output_alphabet, bit)
        edges = self.edges if self.kind == "dfa" else self.completed_edges()
        n_states = self._n_written if self.kind == "dfa" else self.n_states
        if edges.outputs is not None:
            edges = edges._replace(outputs=recode[edges.outputs])
        outputs = None if self.kind == "mealy" else recode[self._state_outputs[:n_states]]
        names = self.given_names and self.given_names[:n_states]
        return from_edges(self.kind, n_states, edges, outputs, texts, self.given_start, names)

    def completed_edges(self) -> Edges:
        """Of a machine on cubes: its edges, and those that lead to the added state."""
        rows = []
        for state in range(self.n_states):
            gaps = [(0, 0)]
            for edge in range(self.bounds[state], self.bounds[state + 1]):
                label = symbol_sets.bits_of(self.edges.symbols[self.edges.labels[edge]])
                gaps = [piece for gap in gaps for piece in cubes.outside(gap, label)]
                limits.CUBES.check(len(gaps) + len(rows), "Its missing inputs are {} cubes")
                output = MISSING if self.edges.outputs is None else self.edges.outputs[edge]
                rows.append((state, label, self.edges.targets[edge] % self.n_states, output))
            rows += [(state, gap, self.n_states - 1, MISSING) for gap in cubes.joined(gaps)]
        return cube_edges(rows, self.input_bits, self.kind == "mealy")

    def _identity(self) -> tuple[object, ...]:
        arrays = (
            each.tobytes() for each in (*self.edges[1:], self._state_outputs) if each is not None
        )  # type: ignore[attr-defined]
        return self.kind, self.given_start, self.symbols, self.output_alphabet, *arrays

    def __reduce__(self) -> tuple[Callable[..., Automaton], tuple[object, ...]]:
        written = slice(self._n_written)
        outputs, names = self._state_outputs[written], self.given_names and self.names[written]
        rest = self.output_alphabet, self.given_start, names, self.positions
        return SparseAutomaton, (self.kind, self._n_written, self.edges, outputs, *rest)


def cube_edges(rows: Sequence[tuple[int, Bits, int, int]], width: int, mealy: bool) -> Edges:
    """The canonical edges of rows of a source, a cube, a target and an output."""
    code = {(0, 0): 0}  # The cube of all vectors is always there, to say what the alphabet is.
    coded = [(source, code.setdefault(bits, len(code)), *rest) for source, bits, *rest in rows]
    sources, labels, targets, outputs = np.array(coded, np.int32).reshape(-1, 4).T
    symbols = [symbol_sets.cube_of(*bits, width) for bits in code]
    return Edges(symbols, sources, labels, targets, outputs if mealy else None).canonical()[0]


def _disjoint(
    kind: Kind, edges: Edges, origins: Positions, texts: Alphabet
) -> tuple[Edges, Alphabet]:
    """Merge the edges of each state where they overlap: one may give what another leaves open."""
    width = len(edges.symbols[0]) if symbol_sets.has_sets(edges.symbols, Cube) else 0
    # A plain symbol is treated as the vector of its position, which meets only itself.
    bits = [symbol_sets.bits_of(s) if width else (n, -1) for n, s in enumerate(edges.symbols)]
    codes = [MISSING] * edges.size if edges.outputs is None else edges.outputs.tolist()
    outputs, code_of = list(texts), dict(alphabets.symbol_codes(texts))
    sources, labels, targets = (each.tolist() for each in edges[1:4])  # type: ignore[union-attr]

    def merged(edge: int, other: int, shared: Bits, target: int, code: int) -> tuple[int, int]:
        what = "next state" if MISSING != target != targets[edge] != MISSING else ""
        if MISSING not in (code, codes[edge]):
            if (text := cubes.common_output(outputs[code], outputs[codes[edge]])) is None:
                what = what or "output"
            elif (code := code_of.setdefault(text, len(outputs))) == len(outputs):
                outputs.append(text)
        if what:
            symbol = f"{shared[0]:0{width}b}" if width else edges.symbols[shared[0]]
            raise Clash(kind, origins[[edge, other]], symbol, what)
        return max(target, targets[edge]), codes[edge] if code == MISSING else code

    rows, work = [], 0
    groups = np.flatnonzero(np.diff(edges.sources if width else edges.cells(), prepend=-1))
    for first, end in pairwise([*groups.tolist(), edges.size]):
        pieces: dict[Bits, tuple[int, int, int]] = {}
        for edge in range(first, end):
            ones, cares = new = bits[labels[edge]]
            rest = [new]
            for old in [each for each in pieces if not (each[0] ^ ones) & each[1] & cares]:
                other, *kept = pieces.pop(old)
                shared = cubes.meet(old, new)
                both = merged(edge, other, shared, *kept)
                for piece in [old] if list(both) == kept else cubes.outside(old, new):
                    pieces[piece] = other, *kept  # type: ignore[assignment]
                if list(both) != kept:
                    pieces[shared] = edge, *both
                rest = [piece for each in rest for piece in cubes.outside(each, old)]
                work += len(rest)
                limits.CUBE_STEPS.check(work, "Parting its overlapping cubes takes too many steps")
            pieces |= dict.fromkeys(rest, (edge, targets[edge], codes[edge]))
            work += len(pieces) // _COMPARISONS_PER_STEP
            if work > limits.CUBE_STEPS.default:
                limits.CUBE_STEPS.check(work, "Parting its overlapping cubes takes too many steps")
        rows += [(sources[first], piece, *given[1:]) for piece, given in pieces.items()]
    if width:
        return cube_edges(rows, width, edges.outputs is not None), tuple(outputs)
    columns = np.array([(s, piece[0], t, o) for s, piece, t, o in rows], np.int32).T.copy()
    return Edges(edges.symbols, *columns[: 3 if edges.outputs is None else 4]), tuple(outputs)


_COMPARISONS_PER_STEP = 8
