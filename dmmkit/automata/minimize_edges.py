"""Minimize a machine that is given by its edges, in time that does not depend on the alphabet.

Hopcroft's algorithm splits the states into classes of equivalent ones, in O(m log n) for m edges
and n states. The classes that can be reached are then numbered breadth first.

In an acceptor a missing edge rejects, and so does one into a state that is not *live*, from which
nothing is accepted. All such states make one dead class, and edges into it count as missing. In a
machine with outputs every state counts as live, and those merge that are specified exactly alike.
"""

import numpy as np

from dmmkit.automata import paths
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Edges, Table, spread
from dmmkit.automata.hopcroft import first_members, refine
from dmmkit.automata.machine import MISSING
from dmmkit.automata.sparse import EdgeList, is_sparse
from dmmkit.support import hashing


def merged(machine: Automaton) -> tuple[Automaton, Table]:
    """The merged machine, and each old state's new one or `MISSING`. The symbols must be sorted."""
    edges, n_states = machine.edges, machine.n_states
    if machine.outputs_on_transitions:  # An open next state is the added dead one.
        edges = edges._replace(targets=edges.targets % np.int32(n_states))
    bounds, order = edges.bounds(n_states), np.arange(n_states, dtype=np.int32)
    if machine.has_start:
        order = paths.reached(bounds, edges.targets, machine.start)
    blocks = _blocks(machine, edges, bounds)
    live = order[blocks[order] != MISSING]
    numbers, n_classes = hashing.numbered(blocks[live].astype(np.uint64))
    classes = np.full(n_states, MISSING, np.int32)
    classes[order] = n_classes  # The dead class comes last.
    classes[live] = numbers
    degrees = np.diff(bounds)
    if machine.is_acceptor and machine.is_partial and degrees[order].min() < len(edges.symbols):
        classes[-1] = n_classes  # No edge enters the added state, but a missing one reaches it.
    # A class has the edges and the output of its first member.
    firsts = live[first_members(numbers, n_classes)[:-1]]
    owners, taken = spread(bounds[firsts], degrees[firsts])
    kept = edges.take(taken)
    kept = kept._replace(sources=owners, targets=classes.take(kept.targets))
    kept = kept.take(kept.targets < n_classes) if n_classes in kept.targets else kept
    parts = EdgeList.of(machine)._replace(n_states=n_classes, edges=kept, names=None)
    if not machine.outputs_on_transitions:
        parts = parts._replace(state_outputs=machine.state_outputs[firsts])
    if machine.has_outputs or is_sparse(n_classes, len(edges.symbols), kept.size):
        return parts._replace(start=0 if machine.has_start else None).machine(), classes
    return _as_table(parts, classes)


def _blocks(machine: Automaton, edges: Edges, bounds: Table) -> Table:
    """A number for each state, which equivalent ones share. It is `MISSING` unless it is live."""
    labels, outputs = edges.labels, machine.state_outputs
    if edges.outputs is not None:  # A symbol and its output make one label.
        both = labels.astype(np.int64) * (len(machine.output_alphabet) + 1) + edges.outputs + 1
        labels, outputs = hashing.numbered(both.astype(np.uint64))[0], np.zeros_like(bounds[1:])
    entering = paths.reversed_edges(bounds, labels, edges.targets)
    is_dead = np.full(machine.n_states, machine.is_acceptor)
    is_dead[paths.reached(entering[0], entering[2], np.flatnonzero(outputs))] = False
    blocks, n_blocks = hashing.numbered(2 * outputs.astype(np.uint64) + is_dead)
    refine(entering, blocks, n_blocks, dead=int(blocks[is_dead].max(initial=-1)))
    return np.where(is_dead, np.int32(MISSING), blocks)


def _as_table(acceptor: EdgeList, classes: Table) -> tuple[Automaton, Table]:
    """The table and the classes, with the dead class where a breadth-first search would meet it."""
    _, n_live, edges, outputs, *_ = acceptor
    n_symbols = len(edges.symbols)
    cells, dead = edges.sources * n_symbols + edges.labels, n_live
    if edges.size < n_live * n_symbols or not n_live:
        before_a_gap = np.count_nonzero(cells == np.arange(edges.size))
        dead = min(n_live, int(edges.targets[:before_a_gap].max(initial=0)) + 1)
        outputs = np.insert(outputs, dead, 0)
    # The states from `dead` on move up by one, to make room for it.
    table = np.full((len(outputs), n_symbols), dead, np.int32)
    targets = edges.targets + (edges.targets >= dead)
    table.ravel()[cells + (edges.sources >= dead) * n_symbols] = targets
    classes = np.where(classes == n_live, np.int32(dead), classes + (classes >= dead))
    return Automaton.unchecked(table, outputs[:, None], 0, tuple(edges.symbols)), classes
