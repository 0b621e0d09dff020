"""Minimize a machine that is given by its edges, in time that does not depend on the alphabet.

The reachable states are numbered breadth first, and grouped by a hash of their behaviour on short
strings. If a group is not *stable*, because two members lead to different groups, Hopcroft's
algorithm splits on. That takes O(m log n) for m edges and n states.

In an acceptor a missing edge rejects, and so does one into a state that is not *live*, from which
nothing is accepted. Such edges are dropped first, after which two states are equivalent only if
they read the same symbols.

The edges of state `s` are those from `bounds[s]` to `bounds[s + 1]` in `labels` and `targets`.
Kernels index by unsigned numbers, which spares numba its test for a negative index.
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
from dmmkit.support.hashing import Keys, mixed
from dmmkit.support.kernels import kernel

Mask = NDArray[np.bool_]

# Rounds of hashing before each look at the groups. Labels tell sparse states apart quickly, and by
# the last round a list of ordinary words is done, where Hopcroft's algorithm would cost more.
_ROUNDS = 3, 5, 12
_BATCH = 256  # A search fetches so many states' edges at once, so that the cache misses overlap.


def minimal_acceptor(machine: Automaton, with_classes: bool) -> tuple[Automaton, Table]:
    """The minimal acceptor and, if `with_classes`, the new state of each old one or `MISSING`.

    The machine needs a start, and sorted symbols. The result is a table unless it is sparse.
    """
    edges, outputs = machine.edges, machine.state_outputs
    bounds = edges.bounds(machine.n_states)
    entering, _, sources = reversed_edges(bounds, edges.labels, edges.targets)
    live = _reached(entering, sources, outputs != 0)
    order, *kept = _breadth_first(bounds, edges.labels, edges.targets, live, machine.start)
    classes, n_classes, firsts, (small_bounds, labels, targets) = _merged(outputs[order], *kept)
    owners = np.repeat(np.arange(n_classes, dtype=np.int32), np.diff(small_bounds))
    small = Edges(edges.symbols, owners, labels, targets)
    outputs = outputs[order[firsts]]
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
    classes, n_classes, firsts, _ = _merged(outputs[order], *rows)
    class_of = np.full(n_states, MISSING, np.int32)
    class_of[order] = classes
    kept = edges.take(np.isin(edges.sources, order[firsts]))
    kept = kept._replace(sources=class_of[kept.sources], targets=class_of[kept.targets])
    given = outputs[order[firsts]] if edges.outputs is None else None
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


def _merged(
    outputs: Table, bounds: Table, labels: Table, targets: Table
) -> tuple[Table, int, Table, tuple[Table, Table, Table]]:
    """Each state's class, the number of classes, their first members, and their edges."""
    codes = (outputs - MISSING).astype(np.uint64)
    hashes, output_bits = codes.copy(), np.uint64(int(codes.max()).bit_length())
    # The output is part of each key, so that no collision of hashes can join different outputs.
    for rounds in _ROUNDS:
        hashes = _behaviour_hashes(bounds, labels, targets, codes, hashes, rounds)
        classes, n_classes = hashing.numbered(hashes << output_bits | codes)
        stable, firsts, *rows = _quotient(bounds, labels, targets, classes, n_classes)
        if stable:
            break
    else:
        n_classes = refine(bounds, labels, targets, classes, n_classes)
        _, firsts, *rows = _quotient(bounds, labels, targets, classes, n_classes)
    return classes, n_classes, firsts, tuple(rows)


@kernel(interpret_small=True)
def _reached(bounds: Table, targets: Table, seeds: Mask) -> Mask:
    """The states that some path from a seed reaches."""
    reached, queue, found = seeds.copy(), np.empty(len(seeds) + 1, np.uint32), 0
    for state in range(len(seeds)):
        queue[found] = state
        found += int(seeds[state])
    done = 0
    while done < found < len(seeds):
        state = queue[done]
        for edge in range(np.uint32(bounds[state]), np.uint32(bounds[state + 1])):
            target = queue[found] = np.uint32(targets[edge])
            found += int(not reached[target])  # Arithmetic, as a branch here cannot be predicted.
            reached[target] = True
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
        batch_end, batch_edges = min(found, done + _BATCH), kept
        for row in range(done, batch_end):
            state = np.uint32(order[row])
            for edge in range(np.uint32(bounds[state]), np.uint32(bounds[state + 1])):
                new_labels[kept], new_targets[kept] = labels[edge], targets[edge]
                kept += int(live[np.uint32(targets[edge])])
            new_bounds[row + 1] = kept
        for each in range(batch_edges, kept):
            target = np.uint32(new_targets[each])
            is_new = int(number[target] < 0)
            order[found] = target
            number[target] = new_targets[each] = number[target] + is_new * (found + 1)
            found += is_new
        done = batch_end
    return order[:found], new_bounds[: found + 1], new_labels[:kept], new_targets[:kept]


@kernel(interpret_small=True)
def _behaviour_hashes(
    bounds: Table, labels: Table, targets: Table, outputs: Keys, hashes: Keys, rounds: int
) -> Keys:
    """Hashes that look `rounds` symbols further. A running sum spares a loop for each state."""
    sums = np.zeros(len(labels) + 1, np.uint64)
    for _ in range(rounds):
        total = np.uint64(0)
        for edge in range(len(labels)):
            total += mixed(mixed(hashes[np.uint32(targets[edge])]) + np.uint64(labels[edge] + 1))
            sums[edge + 1] = total
        for state in range(len(hashes)):
            own = sums[np.uint32(bounds[state + 1])] - sums[np.uint32(bounds[state])]
            hashes[state] = own + outputs[state]
    return hashes


@kernel(interpret_small=True)
def _quotient(
    bounds: Table, labels: Table, targets: Table, classes: Table, n_classes: int
) -> tuple[bool, Table, Table, Table, Table]:
    """Whether the classes are stable and, if they are, their first members and their edges."""
    if n_classes == len(classes):
        return True, classes.copy(), bounds, labels, targets
    firsts, new_bounds = np.empty(n_classes, np.int32), np.zeros(n_classes + 1, np.int32)
    new_labels, new_targets = np.empty(len(labels), np.int32), np.empty(len(labels), np.int32)
    filled, stable = 0, True
    for state in range(len(classes)):
        row, begin, count = classes[state], bounds[state], bounds[state + 1] - bounds[state]
        kept = new_bounds[row]
        if row == filled:  # The first member writes the class's edges; the others must match them.
            filled += 1
            firsts[row], new_bounds[filled] = state, kept + count
            for each in range(count):
                new_labels[kept + each] = labels[begin + each]
                new_targets[kept + each] = classes[targets[begin + each]]
            continue
        stable = count == new_bounds[row + 1] - kept
        for each in range(count if stable else 0):
            stable &= new_labels[kept + each] == labels[begin + each]
            stable &= new_targets[kept + each] == classes[targets[begin + each]]
        if not stable:
            break
    size = new_bounds[filled]
    return stable, firsts, new_bounds, new_labels[:size].copy(), new_targets[:size].copy()
