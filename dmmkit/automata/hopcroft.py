"""Hopcroft's algorithm: split blocks of states until no symbol tells two members of one apart.

A block from the queue is the *splitter*. For each symbol, the states that enter it on that symbol
are marked, and each block that has both marked and unmarked members is split in two.

Every block starts in the queue. A split gives a new number to the smaller half and queues that half
alone: either the larger half is queued already, or splitting by it would add nothing. So a state is
queued O(log n) times, for O(m log n) in all with m edges. The machine need not be complete.

A `Table` is any array of int32. A `kernel` is a function that numba compiles, and `_nrt=False`
spares it the reference counting of its arrays.
"""

from collections.abc import Sequence
from typing import NamedTuple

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


class _Partition(NamedTuple):
    """The blocks, each of which is a slice of one list of states with its marked states first.

    If a block's slice is [4, 7, 9], marking 9 swaps it to the front: [9, 7, 4]. A split then only
    moves the ends of slices, to give [9] and [7, 4].
    """

    members: Unsigned
    """All the states. Those of block `b` are `members[begin[b]:end[b]]`."""
    begin: Unsigned
    end: Unsigned
    n_marked: Unsigned
    """For each block, how many of its states are marked."""
    block_of: Unsigned
    place: Unsigned
    """For each state, its position in `members`."""


class _Links(NamedTuple):
    """The edges that enter the splitter, in a linked list for each label. A *link* is one edge."""

    labels: Unsigned
    """It begins with the labels whose lists are not empty."""
    first: Unsigned
    """For each label, the first link of its list."""
    following: Unsigned
    """For each link, the next one in its list."""
    source: Unsigned
    """For each link, the state that its edge leaves."""


def refine(entering: Sequence[Table], blocks: Table, n_blocks: int, dead: int = -1) -> int:
    """Split `blocks` in place until they are stable, number them by first members, and count them.

    `blocks` has each state's block. `entering` is the edges, sorted by target: where each target's
    edges begin, their symbols (*labels*), and their sources. Those into the block `dead` count as
    missing, so that block never serves as a splitter.

    Nothing checks these conditions: no state may have two edges with one label, each block from 0
    to `n_blocks - 1` must have a member, and no edge may lead out of the block `dead`.
    """
    bounds, labels, sources = (each.view(np.uint32) for each in entering)
    # `_refine` cuts its arrays from this one: eight numbers for each state, and two for each edge.
    # It is made here because numpy asks the system for huge pages, and numba does not.
    memory = np.empty(8 * len(blocks) + 2 * len(labels), np.uint32)
    first_link = np.full(labels.max(initial=0) + 1, _NO_LINK)
    return _refine(bounds, labels, sources, blocks, n_blocks, dead, first_link, memory)


@kernel(interpret_small=True)
def _refine(
    bounds: Unsigned, labels: Unsigned, sources: Unsigned,
    blocks: Table, n_blocks: int, dead: int, first_link: Unsigned, memory: Unsigned,
) -> int:  # fmt: skip
    """The algorithm itself. The edges into state `s` are from `bounds[s]` to `bounds[s + 1]`."""
    # The time goes in cache misses, so numbers that are read together lie in one row.
    n_states = len(blocks)
    by_state = memory[: 2 * n_states].reshape(-1, 2)
    by_block = memory[2 * n_states : 5 * n_states].reshape(-1, 3)
    lists = memory[5 * n_states : 8 * n_states].reshape(3, -1)
    by_link = memory[8 * n_states :].reshape(-1, 2)
    partition = _Partition(
        members=lists[0], block_of=by_state[:, 0], place=by_state[:, 1],
        begin=by_block[:, 0], end=by_block[:, 1], n_marked=by_block[:, 2],
    )  # fmt: skip
    links = _Links(
        np.empty_like(first_link), first_link, following=by_link[:, 1], source=by_link[:, 0]
    )
    queue, touched = lists[1], lists[2]  # These are lists of blocks.

    _sort_by_block(partition, blocks, n_blocks)
    for block in range(n_blocks):
        queue[block] = block
    n_queued = n_blocks
    while n_queued and n_blocks < n_states:
        n_queued -= 1
        splitter = queue[np.uint32(n_queued)]
        if splitter == dead:
            continue
        n_labels = _link_edges_into(partition, splitter, bounds, labels, sources, links)
        for label_place in range(n_labels):
            n_touched = _mark_sources(partition, links, links.labels[label_place], touched)
            for touched_place in range(n_touched):
                if _split(partition, touched[touched_place], np.uint32(n_blocks)):
                    queue[np.uint32(n_queued)] = n_blocks
                    n_queued += 1
                    n_blocks += 1
    _number_by_first_members(partition, blocks)
    return n_blocks


@kernel(forceinline=True, _nrt=False)
def _sort_by_block(partition: _Partition, blocks: Table, n_blocks: int) -> None:
    """Fill in the partition by a counting sort, in which `end` first holds each block's size."""
    begin, end = partition.begin, partition.end
    for block in range(n_blocks):
        end[block] = partition.n_marked[block] = 0
    for state in range(len(blocks)):
        end[np.uint32(blocks[state])] += _ONE
    filled = 0
    for block in range(n_blocks):
        size = int(end[block])
        begin[block] = end[block] = filled
        filled += size
    for state in range(len(blocks)):
        partition.block_of[state] = own = np.uint32(blocks[state])
        partition.members[end[own]], partition.place[state] = state, end[own]
        end[own] += _ONE


@kernel(forceinline=True, _nrt=False)
def _link_edges_into(
    partition: _Partition, splitter: int,
    bounds: Unsigned, labels: Unsigned, sources: Unsigned, links: _Links,
) -> int:  # fmt: skip
    """Put the edges that enter the splitter in `links`, and count their different labels."""
    n_labels, link = 0, np.uint32(0)
    for position in range(partition.begin[splitter], partition.end[splitter]):
        state = partition.members[position]
        for edge in range(bounds[state], bounds[state + _ONE]):
            block, label = partition.block_of[sources[edge]], labels[edge]
            if partition.end[block] - partition.begin[block] > _ONE:  # One state cannot be split.
                if links.first[label] == _NO_LINK:
                    links.labels[np.uint32(n_labels)] = label
                    n_labels += 1
                links.source[link], links.following[link] = sources[edge], links.first[label]
                links.first[label] = link
                link = np.uint32(link + _ONE)
    return n_labels


@kernel(forceinline=True, _nrt=False)
def _mark_sources(partition: _Partition, links: _Links, label: int, touched: Unsigned) -> int:
    """Empty a label's list and mark its sources. List their blocks in `touched`; count those."""
    members, place, n_marked = partition.members, partition.place, partition.n_marked
    link, n_touched = links.first[label], 0
    links.first[label] = _NO_LINK
    while link != _NO_LINK:
        source, link = links.source[link], links.following[link]
        block = partition.block_of[source]
        if n_marked[block] == 0:
            touched[np.uint32(n_touched)] = block
            n_touched += 1
        first_unmarked = np.uint32(partition.begin[block] + n_marked[block])
        displaced = members[first_unmarked]
        members[place[source]], place[displaced] = displaced, place[source]
        members[first_unmarked], place[source] = source, first_unmarked
        n_marked[block] += _ONE
    return n_touched


@kernel(forceinline=True, _nrt=False)
def _split(partition: _Partition, block: int, new: int) -> bool:
    """Clear a block's marks. If only some states had one, make the smaller half the block `new`."""
    begin, end, n_marked = partition.begin, partition.end, partition.n_marked
    middle = np.uint32(begin[block] + n_marked[block])
    n_marked[block] = 0
    if middle == end[block]:
        return False
    if middle - begin[block] <= end[block] - middle:
        begin[new], end[new] = begin[block], middle
        begin[block] = middle
    else:
        begin[new], end[new] = middle, end[block]
        end[block] = middle
    n_marked[new] = 0
    for position in range(begin[new], end[new]):
        partition.block_of[partition.members[position]] = new
    return True


@kernel(forceinline=True, _nrt=False)
def _number_by_first_members(partition: _Partition, blocks: Table) -> None:
    """Write each state's block in `blocks`, numbering the blocks as they first appear there."""
    number_from_one = partition.n_marked  # It is all zero by now, so it can be reused.
    n_numbered = 0
    for state in range(len(blocks)):
        block = partition.block_of[state]
        if number_from_one[block] == 0:
            n_numbered += 1
            number_from_one[block] = n_numbered
        blocks[state] = number_from_one[block] - _ONE
