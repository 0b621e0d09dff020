"""Minimize a machine that is given by its edges, in time that does not depend on the alphabet.

States are grouped by a hash of their behaviour on short strings, which equivalent states share.
Hopcroft's algorithm splits those *blocks* into classes of equivalent states, in O(m log n) for m
edges and n states. The classes that can be reached are then numbered breadth first.

In an acceptor a missing edge rejects, and so does one into a state that is not *live*, from which
nothing is accepted. All such states make one dead class, and edges into it count as missing. In a
machine with outputs every state counts as live, and those merge that are specified exactly alike.

The edges are sorted by source, and those of state `s` are from `bounds[s]` to `bounds[s + 1]`. A
partial machine's last state is a dead one, which was added to stand for its missing transitions.
A `Table` is any array of 32-bit integers. A `kernel` is a function that numba compiles.
"""

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata import paths
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Edges, Table, spread
from dmmkit.automata.hopcroft import first_members, refine
from dmmkit.automata.machine import MISSING
from dmmkit.automata.sparse import EdgeList, is_sparse
from dmmkit.support import hashing
from dmmkit.support.hashing import Keys, mixed
from dmmkit.support.kernels import kernel

# With many symbols, strings this short tell most states apart. Hopcroft's algorithm does the rest.
_HASHED_LENGTH = 3
_HALF = np.uint64(32)  # The bits in half of a hash.


def merged(machine: Automaton) -> tuple[Automaton, Table]:
    """The merged machine, and each old state's new one, or `MISSING` if it is not reached.

    The machine must be deterministic, with sorted symbols. An acceptor must have a start.
    """
    edges, n_states = machine.edges, machine.n_states
    if machine.outputs_on_transitions:  # An open next state is -1. This makes it the last state.
        edges = edges._replace(targets=edges.targets % np.int32(n_states))
    bounds, reached = edges.bounds(n_states), np.arange(n_states, dtype=np.int32)
    if machine.has_start:
        reached = paths.reached(bounds, edges.targets, seeds=machine.start)
    blocks = _blocks(machine, edges, bounds)
    live = reached[blocks[reached] != MISSING]
    # Keys are numbered as they first appear, so the classes keep the states' breadth-first order.
    numbers, n_classes = hashing.numbered(blocks[live].astype(np.uint64))
    classes = np.full(n_states, MISSING, np.int32)
    # The live classes are 0 to `n_classes - 1`, and the dead one is `n_classes`. That is the number
    # of the dead state which `parts.machine()` adds below. Only `_as_table` gives it another.
    classes[reached] = n_classes
    classes[live] = numbers
    degrees = np.diff(bounds)
    if machine.is_acceptor and machine.is_partial and degrees[reached].min() < len(edges.symbols):
        classes[-1] = n_classes  # A state that is reached lacks an edge, so the added one is too.
    # A class has the edges and the output of its first member.
    firsts = live[first_members(numbers, n_classes)[:n_classes]]
    owners, taken = spread(bounds[firsts], degrees[firsts])  # Each edge's class, and its position.
    targets = classes.take(edges.targets.take(taken))
    into_live = np.flatnonzero(targets < n_classes)
    kept = edges.take(taken[into_live])
    kept = kept._replace(sources=owners[into_live], targets=targets[into_live])
    parts = EdgeList.of(machine)._replace(n_states=n_classes, edges=kept, names=None)
    if not machine.outputs_on_transitions:
        parts = parts._replace(state_outputs=machine.state_outputs[firsts])
    if machine.has_outputs or is_sparse(n_classes, len(edges.symbols), kept.size):
        return parts._replace(start=0 if machine.has_start else None).machine(), classes
    return _as_table(parts, classes)


def _blocks(machine: Automaton, edges: Edges, bounds: Table) -> Table:
    """A number for each state, which equivalent ones share. It is `MISSING` unless it is live."""
    labels, targets, outputs = edges.labels, edges.targets, machine.state_outputs
    if edges.outputs is not None:  # A symbol and its output make one label.
        n_outputs = len(machine.output_alphabet) + 1  # The one more is -1, for an open output.
        both = labels.astype(np.int64) * n_outputs + edges.outputs + 1
        labels, _ = hashing.numbered(both.astype(np.uint64))
        outputs = np.zeros(machine.n_states, np.int32)
    # A state's key is its output, shifted so that only a rejecting state has 0. A don't-care is -1.
    keys = outputs.astype(np.uint32) + np.uint32(0 if machine.is_acceptor else 2)
    hashes, spare = keys.astype(np.uint64), np.empty(len(keys), np.uint64)
    for _ in range(_HASHED_LENGTH):
        _hash_further(bounds, labels, targets, keys, hashes, spare)
        hashes, spare = spare, hashes
    blocks, _ = hashing.numbered(hashes)
    # Only states that share a block, or may be dead, need their edges.
    is_dead = hashes == 0  # These accept no short string. The live ones are cleared below.
    needs_edges = (np.bincount(blocks) > 1)[blocks] | is_dead
    edges = edges._replace(labels=labels).take(needs_edges.take(edges.sources))
    entering = paths.reversed_edges(edges.bounds(len(blocks)), edges.labels, edges.targets)
    # A state that accepts no short string is live all the same if it leads to one that does.
    entering_bounds, _labels, sources = entering
    is_dead[paths.reached(entering_bounds, sources, seeds=np.flatnonzero(hashes))] = False
    blocks, n_blocks = hashing.numbered(2 * blocks.astype(np.uint64) + is_dead)  # Part the dead.
    # This splits the blocks in place, and takes edges into the dead one, if any, as missing.
    refine(entering, blocks, n_blocks, dead=int(blocks[is_dead].max(initial=-1)))
    return np.where(is_dead, np.int32(MISSING), blocks)


@kernel(interpret_small=True)
def _hash_further(
    bounds: Table,
    labels: Table,
    targets: Table,
    keys: NDArray[np.uint32],
    hashes: Keys,
    further: Keys,
) -> None:
    """Hash each state's behaviour on strings one symbol longer than those of `hashes`.

    The low half of a hash is the state's own key, so states with different outputs never collide.
    A hash of 0 says that none of those strings is accepted, and an edge to it counts as missing.
    """
    for state in range(len(hashes)):
        value = np.uint64(0)
        for edge in range(bounds[state], bounds[state + 1]):
            after = hashes[np.uint32(targets[edge])]
            value += mixed(mixed(after) + np.uint64(labels[edge])) * np.uint64(after != 0)
        further[state] = value << _HALF | np.uint64(keys[state])


def _as_table(acceptor: EdgeList, classes: Table) -> tuple[Automaton, Table]:
    """The table and the classes, with the dead class where a breadth-first search would meet it."""
    n_live, edges, outputs = acceptor.n_states, acceptor.edges, acceptor.state_outputs
    n_symbols = len(edges.symbols)
    cells, dead = edges.sources * n_symbols + edges.labels, n_live
    if edges.size < n_live * n_symbols or not n_live:
        # The search meets the dead state at the first gap, after all that earlier cells lead to.
        # The cells are sorted, so up to that gap edge number `i` fills cell number `i`.
        before_a_gap = np.count_nonzero(cells == np.arange(edges.size))
        dead = min(n_live, int(edges.targets[:before_a_gap].max(initial=0)) + 1)
        outputs = np.insert(outputs, dead, 0)
    # The states from `dead` on move up by one, to make room for it: each comparison adds 0 or 1.
    table = np.full((len(outputs), n_symbols), dead, np.int32)
    targets = edges.targets + (edges.targets >= dead)
    table.ravel()[cells + (edges.sources >= dead) * n_symbols] = targets
    classes = np.where(classes == n_live, np.int32(dead), classes + (classes >= dead))
    return Automaton.unchecked(table, outputs[:, None], alphabet=tuple(edges.symbols)), classes
