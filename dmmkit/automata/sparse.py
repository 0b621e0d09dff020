"""Make an automaton from a list of edges, as file readers and other algorithms have them.

The result is held as a table, unless that would be large and mostly empty, or the edges read cubes
of input bits such as `1-0`. Then it is a `SparseAutomaton`, which keeps the edges. Edges are
*canonical* when they are sorted by source and symbol, and no two of one state overlap.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata import cubes, tables
from dmmkit.automata.automaton import Automaton, Places
from dmmkit.automata.edge_storage import SMALL_TABLE, SparseAutomaton
from dmmkit.automata.edges import Edges, Positions, Table
from dmmkit.automata.machine import KIND_TITLES, MISSING, Kind
from dmmkit.data import symbol_sets
from dmmkit.data.alphabets import BINARY, Alphabet
from dmmkit.data.symbol_sets import Cube
from dmmkit.errors import MachineError

# A table is preferred until it has so many cells for each edge. An edge takes the room of three
# cells, and the algorithms on tables do less work for a cell than the others do for an edge.
_CELLS_PER_EDGE = 8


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
    if kind in ("moore", "mealy"):  # Drop the outputs that are never given.
        codes = outputs if edges.outputs is None else edges.outputs
        used = np.bincount(codes + 1, minlength=len(texts) + 1)[1:].tolist()
        texts, recode = tables.recoded([t if n else None for t, n in zip(texts, used, strict=True)])
        if edges.outputs is None:
            outputs = recode[outputs]
        else:
            edges = edges._replace(outputs=recode[codes])
    given = edges.targets != MISSING  # An edge with no target and no output says nothing.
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
    if machine.input_bits or is_sparse(n_states, len(edges.symbols), edges.size):
        return machine
    return machine.changed(positions=positions)


def is_sparse(n_states: int, n_symbols: int, n_edges: int) -> bool:
    """Whether an automaton of this shape is held as edges, and not as a table."""
    cells, roomy = n_states * n_symbols, _CELLS_PER_EDGE * (n_edges + n_states)
    return cells > SMALL_TABLE and cells > min(roomy, limits.TRANSITIONS.value)


def would_be_sparse(minimal: Automaton) -> bool:
    """Whether a minimal acceptor's table would be kept as edges, were its dead state left out."""
    n_states, n_symbols = minimal.transitions.shape
    if not is_sparse(n_states - 1, n_symbols, 0):
        return False
    # Only a state with a loop on the first symbol can be dead, and few have one.
    looping = np.flatnonzero(minimal.transitions[:, 0] == np.arange(n_states))
    trapped = looping[(minimal.transitions[looping] == looping[:, None]).all(axis=1)]
    return any(
        is_sparse(n_states - 1, n_symbols, int(np.count_nonzero(minimal.transitions != dead)))
        for dead in trapped[minimal.state_outputs[trapped] == 0]
    )


def with_edges(machine: Automaton, edges: Edges) -> Automaton:
    """The same written states, with other canonical edges."""
    n_states = machine.written_states
    is_mealy = machine.outputs_on_transitions
    outputs = np.empty(0, np.int32) if is_mealy else machine.state_outputs[:n_states]
    names = machine.given_names and machine.given_names[:n_states]
    rest = machine.output_alphabet, machine.given_start, names, machine.positions
    return assembled(machine.kind, n_states, edges, outputs, *rest)


class _Given(NamedTuple):
    """What one edge specifies. Its target may be `MISSING`, and its output None."""

    target: int
    output: str | None


def _disjoint(
    kind: Kind, edges: Edges, origins: Positions, texts: Alphabet
) -> tuple[Edges, Alphabet]:
    """Merge the edges of each state where they overlap: one may give what another leaves open."""
    width, bits = cubes.width_of(edges.symbols), cubes.label_bits(edges.symbols)
    labels = [bits[label] for label in edges.labels.tolist()]
    codes = [MISSING] * edges.size if edges.outputs is None else edges.outputs.tolist()
    outputs = map([*texts, None].__getitem__, codes)
    given = list(map(_Given, edges.targets.tolist(), outputs))

    def both(old: _Given, new: _Given, shared: cubes.Bits) -> _Given:
        if what := _difference(old, new):  # Find two of the given edges to blame.
            meeting = [edge for edge in own if cubes.meets(labels[edge], shared)]
            pair = next(
                (one, other)
                for other in meeting
                for one in meeting
                if _difference(given[one], given[other]) == what
                and cubes.meets(labels[one], labels[other])
            )
            ones, _ = cubes.meet(*(labels[edge] for edge in pair))
            symbol = f"{ones:0{width}b}" if width else edges.symbols[ones]
            raise Clash(kind, origins[list(pair)], symbol, what)
        return _Given(max(old.target, new.target), cubes.both_outputs(old.output, new.output))

    rows, overlay = [], cubes.Overlay()
    for state, ends in enumerate(pairwise(edges.bounds(edges.sources.max(initial=0) + 1).tolist())):
        own = range(*ends)
        pieces = overlay.pieces(((labels[edge], given[edge]) for edge in own), both)
        rows += [(state, piece, *value) for piece, value in pieces.items()]
    return cubes.edges_of(rows, edges.symbols, texts, kind == "mealy")


def _difference(one: _Given, other: _Given) -> str:
    """What two edges disagree on, as a message names it; or "" if both can hold."""
    if MISSING not in (one.target, other.target) and one.target != other.target:
        return "next state"
    return "output" if cubes.conflict(one.output, other.output) else ""
