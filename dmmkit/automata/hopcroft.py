"""Hopcroft's algorithm on a refinable partition.

The members of a block lie side by side in `members`, its marked ones first. A split gives a new
number to the smaller half and queues that half alone: either the larger half is queued already,
or splitting by it would add nothing. A state is so queued O(log n) times, for O(kn log n) in all.
"""

import numpy as np
from numpy.typing import NDArray

from dmmkit.support.kernels import kernel

Table = NDArray[np.int32]


@kernel(interpret_small=True)
def refine(table: Table, block_of: Table, n_blocks: int) -> int:
    """Split the blocks until they are stable, and count them.

    `block_of` is rewritten in place, with the blocks numbered by their first members.
    """
    n_states, n_symbols = table.shape
    bounds, sources = _predecessors(table)
    members, place = np.empty(n_states, np.int32), np.empty(n_states, np.int32)
    begin, end = np.zeros(n_states, np.int32), np.zeros(n_states, np.int32)
    marked = np.zeros(n_states, np.int32)
    waiting, touched = np.empty(n_states, np.int32), np.empty(n_states, np.int32)
    entering = np.empty(n_states, np.int32)

    for state in range(n_states):
        end[block_of[state]] += 1
    largest = filled = 0
    for block in range(n_blocks):
        if end[block] > end[largest]:
            largest = block
    n_waiting = 0
    for block in range(n_blocks):
        begin[block], filled = filled, filled + end[block]
        end[block] = begin[block]
        if block != largest:
            waiting[n_waiting] = block
            n_waiting += 1
    for state in range(n_states):
        block = block_of[state]
        members[end[block]], place[state] = state, end[block]
        end[block] += 1

    while n_waiting:
        n_waiting -= 1
        # The splitter may itself split below, but this range keeps the same states.
        first, last = begin[waiting[n_waiting]], end[waiting[n_waiting]]
        for symbol in range(n_symbols):
            n_entering = n_touched = 0
            for position in range(first, last):
                key = members[position] * n_symbols + symbol
                for edge in range(bounds[key], bounds[key + 1]):
                    entering[n_entering] = sources[edge]
                    n_entering += 1
            for each in range(n_entering):
                state = entering[each]
                block = block_of[state]
                if end[block] - begin[block] == 1:
                    continue
                if marked[block] == 0:
                    touched[n_touched] = block
                    n_touched += 1
                front = begin[block] + marked[block]
                displaced = members[front]
                members[place[state]], place[displaced] = displaced, place[state]
                members[front], place[state] = state, front
                marked[block] += 1
            for each in range(n_touched):
                block = touched[each]
                middle, marked[block] = begin[block] + marked[block], 0
                if middle == end[block]:
                    continue
                if middle - begin[block] <= end[block] - middle:
                    begin[n_blocks], end[n_blocks], begin[block] = begin[block], middle, middle
                else:
                    begin[n_blocks], end[n_blocks], end[block] = middle, end[block], middle
                for position in range(begin[n_blocks], end[n_blocks]):
                    block_of[members[position]] = n_blocks
                waiting[n_waiting] = n_blocks
                n_waiting += 1
                n_blocks += 1

    number, numbered = marked, 0  # All zero by now; holds each new number plus one.
    for state in range(n_states):
        if number[block_of[state]] == 0:
            numbered += 1
            number[block_of[state]] = numbered
        block_of[state] = number[block_of[state]] - 1
    return n_blocks


@kernel
def _predecessors(table: Table) -> tuple[Table, Table]:
    """`sources[bounds[i]:bounds[i + 1]]` enter `target` on `symbol`; i = target·k + symbol."""
    n_states, n_symbols = table.shape
    bounds, sources = np.zeros(table.size + 1, np.int32), np.empty(table.size, np.int32)
    for state in range(n_states):
        for symbol in range(n_symbols):
            bounds[table[state, symbol] * n_symbols + symbol] += 1
    for key in range(table.size):
        bounds[key + 1] += bounds[key]
    for state in range(n_states):
        for symbol in range(n_symbols):
            key = table[state, symbol] * n_symbols + symbol
            bounds[key] -= 1
            sources[bounds[key]] = state
    return bounds, sources
