"""Hopcroft's algorithm: split blocks of states until no symbol tells two members of one apart.

A block from the queue is the *splitter*. For each symbol, the states that enter it on that symbol
are marked, and each block that has both marked and unmarked members is split in two.

Every block starts in the queue. A split gives a new number to the smaller half and queues that half
alone: either the larger half is queued already, or splitting by it would add nothing. So a state is
queued O(log n) times, for O(m log n) in all with m edges. The machine need not be complete.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.edges import Table
from dmmkit.support.kernels import kernel

Unsigned = NDArray[np.uint32]  # Indexing by these needs no test for a negative index.

_ONE = np.uint32(1)  # Adding a plain 1 would make a sum signed.
_NO_LINK = np.uint32(2**32 - 1)  # It ends a linked list.


def first_members(classes: Table, n_classes: int) -> Table:
    """For each class, the first old state that it holds. An extra entry is for the class -1."""
    first = np.full(n_classes + 1, len(classes), np.int32)
    np.minimum.at(first, classes, np.arange(len(classes), dtype=np.int32))
    return first


def refine(entering: Sequence[Table], blocks: Table, n_blocks: int, dead: int = -1) -> int:
    """Split `blocks` in place until they are stable, number them by first members, and count them.

    `blocks` has each state's block. `entering` is the edges, sorted by target: where each target's
    edges begin, their symbols (*labels*), and their sources. Those into the block `dead` count as
    missing, so that block never serves as a splitter.
    """
    bounds, labels, sources = (each.view(np.uint32) for each in entering)
    # The time goes in cache misses. So what is read together lies in one row, and the arrays are
    # made by numpy, which asks the system for huge pages where numba does not.
    # `_refine` cuts this into eight numbers for each state, and two for each edge.
    memory = np.empty(8 * len(blocks) + 2 * len(labels), np.uint32)
    first_link = np.full(labels.max(initial=0) + 1, _NO_LINK)
    return _refine(bounds, labels, sources, blocks, n_blocks, dead, first_link, memory)


@kernel(interpret_small=True)
def _refine(
    bounds: Unsigned, labels: Unsigned, sources: Unsigned,
    blocks: Table, n_blocks: int, dead: int, first_link: Unsigned, memory: Unsigned,
) -> int:  # fmt: skip
    """The algorithm itself, on the edges into each state `s`, from `bounds[s]` to `bounds[s + 1]`.

    A block's states lie in `members` from its `begin` to its `end`, with the `marked` ones first.
    `place` is each state's position there. The edges that enter the splitter make a linked list
    for each label, which starts at `first_link[label]`. All these arrays lie in `memory`.
    """
    n_states = len(blocks)
    by_state = memory[: 2 * n_states].reshape(-1, 2)
    by_block = memory[2 * n_states : 5 * n_states].reshape(-1, 3)
    lists = memory[5 * n_states : 8 * n_states].reshape(3, -1)
    by_link = memory[8 * n_states :].reshape(-1, 2)
    block_of, place = by_state[:, 0], by_state[:, 1]
    begin, end, marked = by_block[:, 0], by_block[:, 1], by_block[:, 2]
    members, waiting, touched = lists[0], lists[1], lists[2]
    source_of, next_link = by_link[:, 0], by_link[:, 1]
    met_labels = np.empty_like(first_link)

    # Sort the states by block.
    by_block[:n_blocks] = 0
    for block in blocks:
        end[np.uint32(block)] += _ONE
    filled = 0
    for block in range(n_blocks):
        begin[block], filled = filled, filled + int(end[block])
        end[block], waiting[block] = begin[block], block
    for state in range(n_states):
        block_of[state] = block = np.uint32(blocks[state])
        members[end[block]], place[state] = state, end[block]
        end[block] += _ONE

    n_waiting = n_blocks
    while n_waiting and n_blocks < n_states:
        n_waiting -= 1
        splitter, n_labels, n_links = waiting[np.uint32(n_waiting)], 0, np.uint32(0)
        if splitter == dead:
            continue
        # Gather the edges into the splitter, except from blocks of one state, which cannot split.
        for position in range(begin[splitter], end[splitter]):
            state = members[position]
            for edge in range(bounds[state], bounds[state + _ONE]):
                block, label = block_of[sources[edge]], labels[edge]
                if end[block] - begin[block] > _ONE:
                    if first_link[label] == _NO_LINK:
                        met_labels[np.uint32(n_labels)] = label
                        n_labels += 1
                    source_of[n_links], next_link[n_links] = sources[edge], first_link[label]
                    first_link[label], n_links = n_links, np.uint32(n_links + _ONE)
        for met in range(n_labels):
            label, n_touched = met_labels[met], 0
            link, first_link[label] = first_link[label], _NO_LINK
            while link != _NO_LINK:  # Mark each source, by swapping it to the front of its block.
                source, link = source_of[link], next_link[link]
                block = block_of[source]
                if marked[block] == 0:
                    touched[np.uint32(n_touched)] = block
                    n_touched += 1
                front = np.uint32(begin[block] + marked[block])
                displaced = members[front]
                members[place[source]], place[displaced] = displaced, place[source]
                members[front], place[source] = source, front
                marked[block] += _ONE
            for each in range(n_touched):  # Split each block that is only partly marked.
                block, new = touched[each], np.uint32(n_blocks)
                middle, marked[block] = np.uint32(begin[block] + marked[block]), 0
                if middle == end[block]:
                    continue
                if middle - begin[block] <= end[block] - middle:
                    begin[new], end[new], begin[block] = begin[block], middle, middle
                else:
                    begin[new], end[new], end[block] = middle, end[block], middle
                for position in range(begin[new], end[new]):
                    block_of[members[position]] = new
                waiting[np.uint32(n_waiting)], marked[new] = new, 0
                n_waiting += 1
                n_blocks += 1

    # Renumber the blocks. `marked` is all zero by now, and is reused for each new number plus one.
    number, numbered = marked, 0
    for state in range(n_states):
        if number[block_of[state]] == 0:
            numbered += 1
            number[block_of[state]] = numbered
        blocks[state] = number[block_of[state]] - _ONE
    return n_blocks
