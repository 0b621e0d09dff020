"""Minimize a machine that is given by its edges, in time that does not depend on the alphabet.

The reachable states are numbered breadth first, and Hopcroft's algorithm splits them into classes
of equivalent states. That takes O(m log n) for m edges and n states.

In an acceptor a missing edge rejects, and so does one into a state that is not *live*, from which
nothing is accepted. Such edges are dropped first, after which two states are equivalent only if
they read the same symbols.

The edges of state `s` are those from `bounds[s]` to `bounds[s + 1]` in `labels` and `targets`.
"""

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata import sparse
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Edges, Table
from dmmkit.automata.hopcroft import refine, reversed_edges
from dmmkit.automata.machine import MISSING
from dmmkit.data.alphabets import BINARY
from dmmkit.support import hashing
from dmmkit.support.kernels import kernel

Mask = NDArray[np.bool_]


def minimal_acceptor(machine: Automaton, with_classes: bool) -> tuple[Automaton, Table]:
    """The minimal acceptor and, if `with_classes`, the new state of each old one or `MISSING`.

    The machine needs a start, and sorted symbols. The result is a table unless it is sparse.
    """
    edges, outputs = machine.edges, machine.state_outputs
    bounds = edges.bounds(machine.n_states)
    entering, _, sources = reversed_edges(bounds, edges.labels, edges.targets)
    live = _reached(entering, sources, outputs != 0)
    order, *kept = _breadth_first(bounds, edges.labels, edges.targets, live, machine.start)
    classes, n_classes, is_first = _classes(outputs[order], *kept)
    # A class has the edges and the output of its first member.
    kept_bounds, labels, targets = kept
    degrees, outputs = np.diff(kept_bounds), outputs[order[is_first]]
    owners = np.repeat(np.arange(n_classes, dtype=np.int32), degrees[is_first])
    taken = np.repeat(is_first, degrees)
    small = Edges(edges.symbols, owners, labels[taken], classes[targets[taken]])
    if not live[machine.start]:  # Nothing is accepted, so only the dead state is left.
        nothing = np.zeros((1, len(edges.symbols)), np.int32)
        minimal, dead = Automaton.unchecked(nothing, outputs[:, None], 0, machine.alphabet), 0
    elif sparse.is_sparse(n_classes, len(edges.symbols), small.size):
        minimal, dead = sparse.assembled("dfa", n_classes, small, outputs, BINARY, 0), n_classes
    else:
        minimal, dead = _tabulated(small, outputs)
        classes += classes >= dead
    if not with_classes:
        return minimal, classes
    # A state that can be reached goes to the dead state, unless it is live and so has a class.
    class_of = np.full(machine.n_states, MISSING, np.int32)
    class_of[_reached(bounds, edges.targets, np.arange(machine.n_states) == machine.start)] = dead
    class_of[order] = classes
    if machine.added_dead:  # No edge enters that state: it is reached through a missing one.
        short = np.diff(bounds)[:-1] < len(edges.symbols)
        class_of[-1] = dead if (short & (class_of[:-1] != MISSING)).any() else MISSING
    return minimal, class_of


def merged_with_outputs(machine: Automaton) -> tuple[Automaton, Table]:
    """Merge the states of a Moore or Mealy machine that are specified alike; give their classes."""
    edges, n_states = machine.edges, machine.n_states
    labels, outputs = edges.labels, machine.state_outputs
    if edges.outputs is not None:  # A symbol and its output make one label.
        both = labels.astype(np.int64) * (len(machine.output_alphabet) + 1) + edges.outputs
        labels = np.unique(both, return_inverse=True)[1].astype(np.int32)
        outputs = np.zeros(n_states, np.int32)
    rows = [edges.bounds(n_states), labels, edges.targets % np.int32(n_states)]
    order = np.arange(n_states, dtype=np.int32)
    if machine.has_start:
        order, *rows = _breadth_first(*rows, np.ones(n_states, bool), machine.start)
    classes, n_classes, is_first = _classes(outputs[order], *rows)
    class_of = np.full(n_states, MISSING, np.int32)
    class_of[order] = classes
    kept = edges.take(np.isin(edges.sources, order[is_first]))
    kept = kept._replace(sources=class_of[kept.sources], targets=class_of[kept.targets])
    given = outputs[order[is_first]] if edges.outputs is None else None
    rest = machine.output_alphabet, 0 if machine.has_start else None
    return sparse.from_edges(machine.kind, n_classes, kept, given, *rest), class_of


def _tabulated(edges: Edges, outputs: Table) -> tuple[Automaton, int]:
    """The complete table, and its dead state, numbered as a breadth-first search would meet it."""
    n_states, n_symbols = len(outputs), len(edges.symbols)
    dead, cells = n_states, edges.sources * n_symbols + edges.labels
    if edges.size < n_states * n_symbols:
        before_a_gap = np.count_nonzero(cells == np.arange(edges.size))
        dead = int(edges.targets[:before_a_gap].max(initial=0)) + 1
        outputs = np.concatenate([outputs[:dead], np.zeros(1, np.int32), outputs[dead:]])
    table = np.full((len(outputs), n_symbols), dead, np.int32)
    # The states from `dead` on move up by one, to make room for it.
    targets = edges.targets + (edges.targets >= dead)
    table.ravel()[cells + (edges.sources >= dead) * n_symbols] = targets
    return Automaton.unchecked(table, outputs[:, None], 0, tuple(edges.symbols)), dead


def _classes(
    outputs: Table, bounds: Table, labels: Table, targets: Table
) -> tuple[Table, int, Mask]:
    """Each state's class, the number of classes, and a mask of their first members."""
    classes, n_classes = hashing.numbered(outputs.astype(np.uint64))
    n_classes = refine(bounds, labels, targets, classes, n_classes)
    # Classes are numbered by their first members, so each first member sets a new greatest number.
    return classes, n_classes, np.diff(np.maximum.accumulate(classes), prepend=-1) > 0


@kernel(interpret_small=True)
def _reached(bounds: Table, targets: Table, seeds: Mask) -> Mask:
    """The states that some path from a seed reaches."""
    reached, queue = seeds.copy(), np.empty(len(seeds), np.int32)
    done, found = 0, np.count_nonzero(seeds)
    queue[:found] = np.flatnonzero(seeds)
    while done < found:
        for target in targets[bounds[queue[done]] : bounds[queue[done] + 1]]:
            if not reached[target]:
                reached[target], queue[found] = True, target
                found += 1
        done += 1
    return reached


@kernel(interpret_small=True)
def _breadth_first(
    bounds: Table, labels: Table, targets: Table, live: Mask, start: int
) -> tuple[Table, Table, Table, Table]:
    """The start and the live states that it reaches, in order, with their renumbered edges."""
    number, order = np.full(len(live), -1, np.int32), np.empty(len(live) + 1, np.int32)
    new_bounds = np.zeros(len(live) + 1, np.int32)
    new_labels, new_targets = np.empty(len(labels), np.int32), np.empty(len(labels), np.int32)
    order[0], number[start] = start, 0
    done, found, kept = 0, 1, 0
    while done < found:
        state = order[done]
        for edge in range(bounds[state], bounds[state + 1]):
            target = targets[edge]
            if live[target]:
                if number[target] < 0:
                    order[found], number[target] = target, found
                    found += 1
                new_labels[kept], new_targets[kept] = labels[edge], number[target]
                kept += 1
        done += 1
        new_bounds[done] = kept
    return order[:found], new_bounds[: found + 1], new_labels[:kept], new_targets[:kept]
