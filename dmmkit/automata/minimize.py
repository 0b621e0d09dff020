"""Minimization, in four passes.

1. Renumber the reachable states breadth first.
2. Hash each state's behaviour on all short strings. Equivalent states get equal hashes, so the
   groups of equal hashes are never too fine, and for most machines they are already the answer.
3. If some group is not stable, Hopcroft's algorithm splits on from there. A collision of hashes
   therefore costs time and never correctness.
4. Number the classes by their first members, which is the quotient's own breadth-first order.

The *quotient* is the machine with one state for each class. A group is *stable* if its members have
the same outputs and, on each symbol, successors in one group. A `Table` is any array of int32. A
machine with no start keeps all its states, and one that is *sparse* is held as a list of edges.

The cost is O(kn log n) for n states and k symbols. An acceptor with few edges goes to
`minimize_edges.py`. Large arrays are made outside the kernels, since numpy asks the system for huge
pages and numba does not.
"""

import numpy as np

from dmmkit.automata import covers, input_vectors, minimize_edges
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Table
from dmmkit.automata.hopcroft import first_members, refine
from dmmkit.automata.machine import MISSING
from dmmkit.automata.paths import reversed_edges
from dmmkit.automata.recode import canonical_symbols
from dmmkit.automata.sparse import is_sparse
from dmmkit.automata.tables import used_outputs
from dmmkit.support import hashing
from dmmkit.support.hashing import MULTIPLIER, Keys, mixed
from dmmkit.support.kernels import kernel

UNREACHABLE = MISSING  # It is -1, so as an index it takes the entry that is appended for it.
# A sample of so many states shows whether hashing still tells states apart. It fits in the cache.
_SAMPLE = 4096
_LEAST_STRIDE = 16  # In a small machine the sample is smaller, so that it costs less than a round.
# A *gap* is a transition that the author left out, and that leads to an added dead state.
# A table is turned into edges only if it has more cells and more symbols than these. Otherwise the
# conversion costs more than skipping the gaps saves.
_SMALL_TABLE = 2**12
_FEW_SYMBOLS = 4
# Edges are quicker only if a larger share of the cells than this are gaps. On random acceptors with
# 1,000 to 100,000 states and 12 to 100 symbols, the times cross at about 0.8 to 0.9, and at 0.5
# edges take 1.5 to 4 times as long. The low end is taken because prefix trees gain more from edges.
_MANY_GAPS = 0.8
_ROWS_FOR_GAPS = 64  # So many evenly spaced rows are enough to estimate that share.
_BATCH = 256  # A search fetches so many rows before it reads any, so that the cache misses overlap.


def minimize(machine: Automaton) -> Automaton:
    """The minimal machine, in a form that all machines of the same behaviour share."""
    return minimize_with_classes(machine)[0]


def minimize_with_classes(machine: Automaton) -> tuple[Automaton, Table]:
    """The minimal machine, and for each old state the new one that holds it or `UNREACHABLE`."""
    machine.require_specified()
    return merge_alike(machine)


def merge_alike(machine: Automaton) -> tuple[Automaton, Table]:
    """`minimize_with_classes`, with a don't-care taken as one more output."""
    machine.require_answers()  # This refuses a machine with neither acceptance nor outputs.
    if machine.input_bits:
        # Its edges read cubes of bits, such as `1-0`. A table over a few input vectors finds the
        # classes, and each class then takes the cubes of its first member.
        (over_vectors,) = input_vectors.tables(machine)
        small, classes = _merged_table(over_vectors)
        firsts = first_members(classes, small.n_states)[: small.n_states].tolist()
        minimal, order = covers.machine_of(machine, classes, cover=[[state] for state in firsts])
        new_number = np.append(np.argsort(order), UNREACHABLE).astype(np.int32)
        return minimal, new_number[classes]
    machine = canonical_symbols(machine)
    if not (machine.is_acceptor and machine.has_start):
        return _merged_table(machine)
    if machine.is_sparse or _has_many_gaps(machine):
        return minimize_edges.merged(machine)
    minimal, classes = _merged_table(machine)
    # Equal behaviour must give an equal result, which is held as edges if they are few.
    return minimize_edges.merged(machine) if _would_be_sparse(minimal) else (minimal, classes)


def _has_many_gaps(machine: Automaton) -> bool:
    """Whether a large table seems to lead mostly to its added dead state."""
    table = machine.transitions
    if not machine.is_partial or table.size <= _SMALL_TABLE or table.shape[1] <= _FEW_SYMBOLS:
        return False
    probed = table[:: len(table) // _ROWS_FOR_GAPS + 1]
    dead = machine.written_states  # It comes after the states that the author wrote.
    return int(np.count_nonzero(probed == dead)) > _MANY_GAPS * probed.size


def _would_be_sparse(minimal: Automaton) -> bool:
    """Whether a minimal acceptor's table would be kept as edges, were its dead state left out."""
    table, n_live, n_symbols = minimal.transitions, minimal.n_states - 1, len(minimal.alphabet)
    # The first test saves a pass over a table that is too small, even if it has no edges at all.
    return is_sparse(n_live, n_symbols, n_edges=0) and any(
        is_sparse(n_live, n_symbols, n_edges=int(np.count_nonzero(table != dead)))
        for dead in minimal.dead_states
    )


def reachable_part(machine: Automaton) -> tuple[Automaton, Table]:
    """The reachable states, breadth first, and each old state's number there or `UNREACHABLE`."""
    table, outputs = machine.transitions, machine.outputs
    numbers = np.arange(len(table), dtype=np.int32)
    if machine.has_start and (machine.start != 0 or not _in_order(table)):
        numbers.fill(UNREACHABLE)
        order, table = _breadth_first(table, machine.start, numbers, np.empty_like(table))
        outputs = outputs.take(order, axis=0)
    start = 0 if machine.has_start else None
    part = machine.changed(
        transitions=table, outputs=outputs, start=start, names=None, is_partial=False
    )
    return part, numbers


def _merged_table(machine: Automaton) -> tuple[Automaton, Table]:
    """`merge_alike`, for a machine that is held as a table."""
    minimal, numbers = reachable_part(machine)
    classes, table, outputs = _merged_rows(minimal.transitions, minimal.outputs)
    if len(table) < minimal.n_states:
        minimal = minimal.changed(transitions=table, outputs=outputs)
        numbers = np.append(classes, np.int32(UNREACHABLE)).take(numbers)
    if minimal.has_outputs:
        # Drop the outputs that only unreachable states gave.
        minimal = minimal.recoded(*used_outputs(minimal.output_codes, minimal.output_alphabet))
    return minimal, numbers


def equivalence_classes(table: Table, outputs: Table) -> tuple[Table, int]:
    """The class of each state of a table, reachable or not, and the number of classes."""
    classes, merged, _ = _merged_rows(table, outputs)
    return classes, len(merged)


def _merged_rows(table: Table, outputs: Table) -> tuple[Table, Table, Table]:
    """Each state's class, and the quotient's table and outputs."""
    classes, n_classes = hashing.numbered(_behaviour_hashes(table, outputs))
    if (quotient := _quotient(table, outputs, classes, n_classes)) is None:
        quotient = _quotient(table, outputs, classes, _refine(table, classes, n_classes))
    if quotient is None:  # Two different outputs had one hash, so start from the outputs.
        distinct, positions = np.unique(outputs, axis=0, return_inverse=True)
        classes = positions.ravel().astype(np.int32)
        quotient = _quotient(table, outputs, classes, _refine(table, classes, len(distinct)))
    assert quotient is not None
    small_table, small_outputs = quotient
    return classes, small_table, small_outputs


def _behaviour_hashes(table: Table, outputs: Table) -> Keys:
    """For each state, a hash of its outputs on all strings up to some length."""
    n_states, n_symbols = table.shape
    # Strings of about log_k(n) symbols tell apart the states of random and de Bruijn machines.
    rounds = (n_states - 1).bit_length() // max(1, n_symbols.bit_length() - 1)
    hashes, spare = np.empty((2, n_states), np.uint64)
    _hash_outputs(outputs, hashes)
    # Stop when two rounds have told no more of a sample apart. Either its states are all apart, or
    # they differ only on long strings, as in a chain, and Hopcroft's algorithm will be quicker.
    # Stopping halves the time for a chain of 2^20 states, whether or not its symbols are mixed.
    # An odd stride does not fall in step with a shift register.
    stride = max(n_states // _SAMPLE, _LEAST_STRIDE) | 1
    distinct: list[int] = []  # The number of different hashes in the sample, after each round.
    for _ in range(rounds):
        distinct.append(hashing.numbered(hashes[::stride].copy())[1])
        if len(distinct) > 2 and distinct[-3] == distinct[-1]:
            break
        _hash_further(table, hashes, spare)
        hashes, spare = spare, hashes
        if n_symbols == 1:  # The table of two steps is no larger, so the length can double.
            table = table.take(table.ravel(), axis=0)
    return hashes


def _refine(table: Table, classes: Table, n_classes: int) -> int:
    """Split groups in place until each symbol takes a group's members to one group; count them."""
    n_states, n_symbols = table.shape
    # The edges of state `s` are from `bounds[s]` to `bounds[s + 1]`, and a label is a column.
    bounds = np.arange(n_states + 1, dtype=np.int32) * np.int32(n_symbols)
    if 2 * n_classes > n_states:  # Many states are alone in their groups, and need no edges.
        is_shared = (np.bincount(classes) > 1)[classes]
        table, bounds[1:] = table[is_shared], n_symbols * is_shared.cumsum()
    labels = np.tile(np.arange(n_symbols, dtype=np.int32), len(table))
    return refine(reversed_edges(bounds, labels, table.ravel()), classes, n_classes)


@kernel(interpret_small=True)
def _in_order(table: Table) -> bool:
    """Whether the states are in breadth-first order already, as those that dmmkit lists are."""
    last = 0  # The highest state so far. A search would give the next new one the number after it.
    for state in range(len(table)):
        if state > last:
            return False
        for symbol in range(table.shape[1]):
            if table[state, symbol] > last + 1:
                return False
            last = max(last, table[state, symbol])
    return True


@kernel(interpret_small=True)
def _breadth_first(
    transitions: Table, start: int, number: Table, table: Table
) -> tuple[Table, Table]:
    """Fill in each state's `number`, which starts as -1, and the renumbered `table`.

    The results are the reachable states in their new order, and their part of that table.
    """
    n_states, n_symbols = transitions.shape
    order = np.empty(n_states + 1, np.int32)
    order[0], number[start] = start, 0
    done, found = 0, 1
    while done < found:
        batch_end = min(found, done + _BATCH)
        for row in range(done, batch_end):
            for symbol in range(n_symbols):
                table[row, symbol] = transitions[order[row], symbol]
        for row in range(done, batch_end):
            for symbol in range(n_symbols):
                target = table[row, symbol]
                known = number[target]
                # A new state's -1 becomes `found`. An `if` here could not be predicted.
                is_new = int(known < 0)
                known += is_new * (found + 1)
                order[found] = target
                found += is_new
                number[target] = table[row, symbol] = known
        done = batch_end
    return order[:found], table[:found]


@kernel(interpret_small=True)
def _hash_outputs(outputs: Table, hashes: Keys) -> None:
    for state in range(len(outputs)):
        value = MULTIPLIER
        for column in range(outputs.shape[1]):
            value = mixed(value + np.uint64(np.uint32(outputs[state, column])))
        hashes[state] = value


@kernel(interpret_small=True)
def _hash_further(table: Table, hashes: Keys, further: Keys) -> None:
    """Mix each state's hash with its successors', to look one symbol further."""
    for state in range(len(table)):
        value = hashes[state] * MULTIPLIER
        for symbol in range(table.shape[1]):
            value = mixed(value + hashes[np.uint32(table[state, symbol])])
        further[state] = value


@kernel(interpret_small=True)
def _quotient(
    table: Table, outputs: Table, classes: Table, n_classes: int
) -> tuple[Table, Table] | None:
    """The quotient's table and outputs, or None if the groups are not stable.

    The groups must be numbered in the order of their first members.
    """
    n_states, n_symbols = table.shape
    if n_classes == n_states:
        return table, outputs
    small_table = np.empty((n_classes, n_symbols), np.int32)
    small_outputs = np.empty((n_classes, outputs.shape[1]), np.int32)
    filled = 0
    for state in range(n_states):
        row = classes[state]
        if row == filled:  # The first member writes the class's row, and the others must match it.
            filled += 1
            for column in range(outputs.shape[1]):
                small_outputs[row, column] = outputs[state, column]
            for symbol in range(n_symbols):
                small_table[row, symbol] = classes[table[state, symbol]]
        else:
            for column in range(outputs.shape[1]):
                if small_outputs[row, column] != outputs[state, column]:
                    return None
            for symbol in range(n_symbols):
                if small_table[row, symbol] != classes[table[state, symbol]]:
                    return None
    return small_table, small_outputs
