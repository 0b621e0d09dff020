"""A transition table that simulated annealing can edit: its random changes, and its size in nats.

Symbols that behave alike form a group and share one column of the table. One change then reaches
them all, and a large alphabet costs little to describe. State 0 is the start. The table has no
outputs, since the search gives each state the commonest label of its strings. Every function here
is a numba kernel that works in place, in time proportional to the table. A table's size is the
length of a code for it, in nats (1 nat is 1.44 bits).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit_neural.markov.annealing import copy_array, one_in, random_below
from dmmkit_neural.markov.description import LogTables
from dmmkit_neural.simd import subroutine

Indices = NDArray[np.uint32]
Integers = NDArray[np.int64]
STATES, GROUPS = range(2)


class Table(NamedTuple):
    columns: Indices
    """`columns[group, state]` is the next state. The array has room for more of both."""
    group_of: Indices
    """The group of each symbol."""
    sizes: Integers
    """How many states and groups are in use, at the positions `STATES` and `GROUPS`."""


@subroutine
def mutate(table: Table) -> None:
    """Make one random change. The kinds of change that more often help are tried more often."""
    columns, n_states, n_groups = table.columns, table.sizes[STATES], table.sizes[GROUPS]
    group, state, percent = random_below(n_groups), random_below(n_states), random_below(100)
    old, new = columns[group, state], _likely_target(table, group, state)
    if percent < 35:  # Redirect one transition.
        columns[group, state] = new
    elif percent < 70:  # Send it to a new state, if there is room.
        if n_states < columns.shape[1]:
            _add_state(table, group, state)
    elif percent < 80:  # Merge the state into another.
        for each in range(n_groups):
            for source in range(n_states):
                if columns[each, source] == state:
                    columns[each, source] = new
            if state == 0:  # The start cannot go, so it takes on the other's transitions.
                columns[each, 0] = columns[each, new]
    elif percent < 84:  # Redirect all the group's transitions into one state, or make them loops.
        make_loops = one_in(3)
        for source in range(n_states):
            if columns[group, source] == old:
                columns[group, source] = source if make_loops else new
    elif percent < 91:  # Move a symbol into the group.
        table.group_of[random_below(len(table.group_of))] = group
    elif percent < 93:  # Merge another group into this one.
        other = random_below(n_groups)
        for symbol in range(len(table.group_of)):
            if table.group_of[symbol] == other:
                table.group_of[symbol] = group
    elif n_groups < len(columns):  # Give a symbol a column of its own, with one change.
        symbol = random_below(len(table.group_of))
        for source in range(n_states):
            columns[n_groups, source] = columns[table.group_of[symbol], source]
        columns[n_groups, state] = new
        table.group_of[symbol] = n_groups
        table.sizes[GROUPS] += 1


@subroutine
def _likely_target(table: Table, group: int, state: int) -> int:
    """Draw a new target for a transition, favouring the states that its surroundings lead to."""
    columns, choice = table.columns, random_below(5)
    any_group, any_state = random_below(table.sizes[GROUPS]), random_below(table.sizes[STATES])
    if choice == 0:
        return state
    if choice == 1:
        return any_state
    if choice == 2:
        return columns[group, any_state]
    if choice == 3:
        return columns[any_group, state]
    return columns[any_group, columns[group, state]]


@subroutine
def _add_state(table: Table, group: int, state: int) -> None:
    """Send a transition to a new state, which is a slightly changed copy of an existing one.

    A copy of the transition's source reaches the old target one step later, which lengthens a
    pattern that the machine looks for. A copy of the target splits that state in two.
    """
    columns, fresh, n_groups = table.columns, table.sizes[STATES], table.sizes[GROUPS]
    old, choice = columns[group, state], random_below(4)
    keep_loops, companions = random_below(2), random_below(4)
    copies_source = choice < 2
    if copies_source:
        original = state
    elif choice == 2:
        original = old
    else:
        original = random_below(fresh)
    for each in range(n_groups):
        is_loop = columns[each, original] == original
        columns[each, fresh] = fresh if keep_loops and is_loop else columns[each, original]
        # Sometimes the source's other transitions to the old target move too,
        if companions == 0 and columns[each, state] == old != state:
            columns[each, state] = fresh
    if companions == 1:  # and sometimes the group's other transitions to it do.
        for source in range(fresh):
            if columns[group, source] == old != source:
                columns[group, source] = fresh
    columns[group, state] = fresh
    table.sizes[STATES] += 1
    other = random_below(n_groups)
    if copies_source and random_below(2):  # A repeated symbol begins the pattern anew, or loops.
        columns[group, fresh] = columns[group, 0] if random_below(2) else fresh
    columns[other, fresh] = old if copies_source else _likely_target(table, other, fresh)


@subroutine
def size_in_nats(table: Table, logs: LogTables, tally: Integers) -> float:
    """Count the nats that describe a canonical table's groups and columns. `tally` is scratch.

    Both use the Chinese restaurant process, under which a value is cheap if it was used before.
    All the loops of a column count as one value, and each other value must also name its state.
    """
    n_states, n_groups = table.sizes[STATES], table.sizes[GROUPS]
    # Any numbering of the states gives the same machine, which is worth log((n - 1)!) nats. Only
    # half of that is refunded, because repeated targets never paid for their numbers.
    size = logs.factorial[len(table.group_of)] - logs.factorial[n_states - 1] / 2  # Each is log n!.
    tally[:n_groups] = 0
    for group in table.group_of:
        tally[group] += 1
    for group in range(n_groups):
        size -= logs.factorial[tally[group] - 1]
    for group in range(n_groups):
        tally[: n_states + 1] = 0  # The last entry counts the loops.
        for state in range(n_states):
            target = table.columns[group, state]
            tally[n_states if target == state else target] += 1
        size += logs.factorial[n_states]
        for target in range(n_states + 1):
            if tally[target]:
                naming = math.log(n_states + 1) if target < n_states else 0
                size += naming - logs.factorial[tally[target] - 1]
    return size


@subroutine
def canonicalize(table: Table, result: Table, scratch: Integers) -> None:
    """Copy the groups that have a symbol, and the reachable states in breadth-first order."""
    # `numbers` maps old groups to new ones, and is then used again to do so for the states.
    numbers, old_groups, old_states = scratch[0], scratch[1], scratch[2]
    numbers[: table.sizes[GROUPS]] = -1
    n_groups = 0
    for symbol, group in enumerate(table.group_of):
        if numbers[group] < 0:
            numbers[group], old_groups[n_groups] = n_groups, group
            n_groups += 1
        result.group_of[symbol] = numbers[group]
    numbers[: table.sizes[STATES]] = -1
    numbers[0] = old_states[0] = visited = 0
    n_states = 1
    while visited < n_states:
        for group in range(n_groups):
            target = table.columns[old_groups[group], old_states[visited]]
            if numbers[target] < 0:
                numbers[target], old_states[n_states] = n_states, target
                n_states += 1
            result.columns[group, visited] = numbers[target]
        visited += 1
    result.sizes[STATES], result.sizes[GROUPS] = n_states, n_groups


@subroutine
def copy(source: Table, target: Table) -> None:
    copy_array(source.sizes, target.sizes)
    copy_array(source.group_of, target.group_of)
    for group in range(source.sizes[GROUPS]):
        copy_array(source.columns[group, : source.sizes[STATES]], target.columns[group])


@subroutine
def same(one: Table, other: Table) -> bool:
    equal = one.sizes[STATES] == other.sizes[STATES]  # Both must come from `canonicalize`.
    for symbol in range(len(one.group_of)):
        equal &= one.group_of[symbol] == other.group_of[symbol]
    for group in range(one.sizes[GROUPS]):
        for state in range(one.sizes[STATES]):
            equal &= one.columns[group, state] == other.columns[group, state]
    return equal
