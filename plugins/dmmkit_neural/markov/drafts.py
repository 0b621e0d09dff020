"""`Draft`: a machine under local search, and the random changes that are tried on it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit_neural.markov.description import Counts, Logs, below, helper

Small = NDArray[np.uint32]
STATES, KINDS = range(2)


class Draft(NamedTuple):
    columns: Small
    """For each kind of symbol, each state's successor. There is room for more of both."""
    kinds: Small
    """Of each symbol."""
    sizes: Counts


@helper
def change(draft: Draft) -> None:
    """Make one random change. Those that more often help are tried more often."""
    columns, n_states, n_kinds = draft.columns, draft.sizes[STATES], draft.sizes[KINDS]
    kind, state, percent = below(n_kinds), below(n_states), below(100)
    old, new = columns[kind, state], _likely_target(draft, kind, state)
    if percent < 35:
        columns[kind, state] = new
    elif percent < 70:
        if n_states < columns.shape[1]:
            _split(draft, kind, state)
    elif percent < 80:  # Merge the state into another.
        for each in range(n_kinds):
            for source in range(n_states):
                if columns[each, source] == state:
                    columns[each, source] = new
            if state == 0:
                columns[each, 0] = columns[each, new]
    elif percent < 84:  # Move all this kind's transitions to one target, or make them loops.
        loops = not below(3)
        for source in range(n_states):
            if columns[kind, source] == old:
                columns[kind, source] = source if loops else new
    elif percent < 91:
        draft.kinds[below(len(draft.kinds))] = kind
    elif percent < 93:  # Merge two kinds.
        other = below(n_kinds)
        for symbol in range(len(draft.kinds)):
            if draft.kinds[symbol] == other:
                draft.kinds[symbol] = kind
    elif n_kinds < len(columns):  # Give a symbol a kind of its own, which differs in one place.
        symbol = below(len(draft.kinds))
        for source in range(n_states):
            columns[n_kinds, source] = columns[draft.kinds[symbol], source]
        draft.kinds[symbol], draft.sizes[KINDS], columns[n_kinds, state] = n_kinds, n_kinds + 1, new


@helper
def _likely_target(draft: Draft, kind: int, state: int) -> int:
    """The state itself, a target in its column or its row, a successor's successor, or any."""
    columns, choice = draft.columns, below(5)
    any_kind, any_state = below(draft.sizes[KINDS]), below(draft.sizes[STATES])
    if choice < 2:
        return any_state if choice else state
    if choice == 2:
        return columns[kind, any_state]
    return columns[any_kind, state if choice == 3 else columns[kind, state]]


@helper
def _split(draft: Draft, kind: int, state: int) -> None:
    """Send a transition to a new state: a copy of its source that puts its target off by a step,
    or a copy of its target, or of any state, with one change."""
    columns, fresh, n_kinds = draft.columns, draft.sizes[STATES], draft.sizes[KINDS]
    old, choice, own_loops, along = columns[kind, state], below(4), below(2), below(4)
    model = state if choice < 2 else old if choice == 2 else below(fresh)
    for each in range(n_kinds):
        looping = own_loops and columns[each, model] == model
        columns[each, fresh] = fresh if looping else columns[each, model]
        if along == 0 and columns[each, state] == old != state:
            columns[each, state] = fresh
    for source in range(fresh if along == 1 else 0):
        if columns[kind, source] == old != source:
            columns[kind, source] = fresh
    columns[kind, state], draft.sizes[STATES], other = fresh, fresh + 1, below(n_kinds)
    if choice < 2 and below(2):
        columns[kind, fresh] = columns[kind, 0] if below(2) else fresh
    columns[other, fresh] = old if choice < 2 else _likely_target(draft, other, fresh)


@helper
def size_of(draft: Draft, logs: Logs, tally: Counts) -> float:
    """The nats that name the kinds and the columns. What a column repeats, or a loop, is cheap."""
    n_states, n_kinds = draft.sizes[STATES], draft.sizes[KINDS]
    # The states' order is free. Only half of that is refunded, since repeats never paid for it.
    size = logs.factorial[len(draft.kinds)] - logs.factorial[n_states - 1] / 2
    tally[:n_kinds] = 0
    for kind in draft.kinds:
        tally[kind] += 1
    for kind in range(n_kinds):
        size -= logs.factorial[tally[kind] - 1]
    for kind in range(n_kinds):
        tally[: n_states + 1] = 0
        for state in range(n_states):
            target = draft.columns[kind, state]
            tally[n_states if target == state else target] += 1
        size += logs.factorial[n_states]
        for target in range(n_states + 1):
            if tally[target]:
                naming = math.log(n_states + 1) if target < n_states else 0
                size += naming - logs.factorial[tally[target] - 1]
    return size


@helper
def tidy(draft: Draft, tidied: Draft, spare: Counts) -> None:
    """Copy the kinds that have a symbol and the states that are reached, in a standard order."""
    numbers, kinds, states = spare[0], spare[1], spare[2]
    numbers[: draft.sizes[KINDS]], n_kinds = -1, 0
    for symbol, kind in enumerate(draft.kinds):
        if numbers[kind] < 0:
            numbers[kind], kinds[n_kinds], n_kinds = n_kinds, kind, n_kinds + 1
        tidied.kinds[symbol] = numbers[kind]
    numbers[: draft.sizes[STATES]] = -1
    numbers[0] = states[0] = visited = 0
    n_states = 1
    while visited < n_states:
        for kind in range(n_kinds):
            target = draft.columns[kinds[kind], states[visited]]
            if numbers[target] < 0:
                numbers[target], states[n_states], n_states = n_states, target, n_states + 1
            tidied.columns[kind, visited] = numbers[target]
        visited += 1
    tidied.sizes[STATES], tidied.sizes[KINDS] = n_states, n_kinds


@helper
def copy(source: Draft, target: Draft) -> None:
    target.sizes[STATES], target.sizes[KINDS] = source.sizes[STATES], source.sizes[KINDS]
    for symbol in range(len(source.kinds)):
        target.kinds[symbol] = source.kinds[symbol]
    for kind in range(source.sizes[KINDS]):
        for state in range(source.sizes[STATES]):
            target.columns[kind, state] = source.columns[kind, state]


@helper
def same(one: Draft, other: Draft) -> bool:
    equal = one.sizes[STATES] == other.sizes[STATES]
    for symbol in range(len(one.kinds)):
        equal &= one.kinds[symbol] == other.kinds[symbol]
    for kind in range(one.sizes[KINDS]):
        for state in range(one.sizes[STATES]):
            equal &= one.columns[kind, state] == other.columns[kind, state]
    return equal
