"""Red-blue state merging (Lang, Pearlmutter and Price, 1998), with trial merges that are undone.

Red nodes are the states found so far, and each has a full row of edges. Every other node still
lies in a tree, and lists its children, so memory follows the sample and not the alphabet. A blue
node is a red one's child that is not red. It is either merged with a red node, or turns red.

A node also stands for the edge that first led to it. That is where a Mealy machine's outputs are,
so one fold serves every kind of machine.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import PrefixTree, kernel

Numbers = NDArray[np.int32]

CHILD, SIBLING, SYMBOL, LABEL, TARGET, WEIGHT = FIELDS = range(6)
"""A node's fields. `CHILD` is its first child or 0, and for a red node the complement of its row.
`TARGET` is where its edge leads now, and `WEIGHT` counts the strings that take that edge."""
UNLABELLED = -1
VOTES = 8
"""A `LABEL` is its class times this, plus the votes by which that class leads there."""
CONFLICT = -np.inf
_HOPELESS = -15
"""In nats. A right merge sinks so low on the way once in e^15 times."""
_AMPLE, _FEW = 40, 4
"""While the heaviest few blue nodes offer so much evidence, weighing more only costs time."""
_SHORTFALL = 4
"""About three standard deviations. Nodes that mostly agree can still differ by more than noise."""


class Fringe(NamedTuple):
    nodes: Numbers
    rows: Numbers
    """For each red node and symbol, an edge or 0."""
    reds: Numbers
    is_mealy: bool
    evidence: NDArray[np.float64]
    """For two labels that meet, by the votes of each: if they differ, if they agree, and on average
    if their nodes are alike."""
    doubt: float
    """A merge with less evidence does not fit."""
    pairs: Numbers
    """The fold's stack."""
    changes: Numbers
    """What the last fold overwrote: a node, a field and a value. The field of a row is negative."""
    refused: NDArray[np.int64]
    """A cache of pairs that conflict. Later merges only add labels, so they will again."""


@kernel
def planted(tree: PrefixTree, labels: Numbers) -> Numbers:
    """The tree's nodes, none of them red yet."""
    nodes = np.zeros((len(labels), WEIGHT + 1), np.int32)
    for end in tree.ends:
        nodes[end, WEIGHT] += 1
    for node in range(len(nodes) - 1, -1, -1):
        above = tree.parent[node]
        nodes[node, SYMBOL], nodes[node, LABEL] = tree.symbol[node], labels[node]
        nodes[node, TARGET] = node
        if node:
            nodes[node, SIBLING], nodes[above, CHILD] = nodes[above, CHILD], node
            nodes[above, WEIGHT] += nodes[node, WEIGHT]
    return nodes


@kernel
def merge(fringe: Fringe, n_reds: int, window: int, work: int) -> tuple[int, int, bool]:
    """Go on until about `work` steps are done, or the rows are full, or no node is blue.

    Each turn weighs the merges of the `window` heaviest blue nodes by their evidence. With a
    window of 0, it takes the first blue node's first merge that fits. Returns the number of red
    nodes, the steps done, and whether merging has ended.
    """
    refused, done, narrow = fringe.refused, 0, False
    blues = np.empty(max(window, 1), np.int32)
    if not n_reds:
        _promote(fringe, 0, 0)
        n_reds = 1
    while done < work and n_reds < len(fringe.reds):
        n_blues, scanned = _choose_blues(
            fringe, n_reds, blues[:_FEW] if narrow else blues, window > 0
        )
        done += scanned
        if not n_blues:
            return n_reds, done, True
        best, best_red, best_blue = CONFLICT, 0, 0
        for blue in blues[:n_blues]:
            fits = False
            for row in range(n_reds):
                red, key = fringe.reds[row], np.int64(blue) * 0x9E3779B1 + row
                if refused[key & (len(refused) - 1)] == key:
                    continue
                evidence, steps = _fold(fringe, red, blue, False)
                done += steps
                if evidence == CONFLICT:
                    refused[key & (len(refused) - 1)] = key
                if evidence < fringe.doubt:
                    continue
                fits = True
                if evidence > best:
                    best, best_red, best_blue = evidence, red, blue
                if not window:
                    break
            done += n_reds // 4
            if not fits:
                best, best_blue = CONFLICT, blue
                break
        if best == CONFLICT:
            _promote(fringe, best_blue, n_reds)
            n_reds += 1
            continue
        if best >= _AMPLE or not narrow:
            done += _fold(fringe, best_red, best_blue, True)[1]
        narrow = best >= _AMPLE and window > _FEW
    return n_reds, done, False


@kernel
def _choose_blues(fringe: Fringe, n_reds: int, blues: Numbers, heaviest: bool) -> tuple[int, int]:
    """Fill `blues`, in the order of the rows. Returns how many there are, and the steps taken."""
    nodes, rows = fringe.nodes, fringe.rows
    count = lightest = 0
    for row in range(n_reds):
        for symbol in range(rows.shape[1]):
            edge = rows[row, symbol]
            if not edge or nodes[edge, TARGET] != edge or nodes[edge, CHILD] < 0:
                continue
            if count == len(blues):
                if nodes[edge, WEIGHT] <= nodes[blues[lightest], WEIGHT]:
                    continue
                count -= 1
                for place in range(lightest, count):
                    blues[place] = blues[place + 1]
            blues[count], count, lightest = edge, count + 1, 0
            if not heaviest:
                return 1, (row + 1) * rows.shape[1] // 4
            for place in range(count):
                if nodes[blues[place], WEIGHT] <= nodes[blues[lightest], WEIGHT]:
                    lightest = place
    return count, n_reds * rows.shape[1] // 4


@kernel
def _promote(fringe: Fringe, node: int, row: int) -> None:
    nodes = fringe.nodes
    child = nodes[node, CHILD]
    while child:
        fringe.rows[row, nodes[child, SYMBOL]], child = child, nodes[child, SIBLING]
    fringe.reds[row], nodes[node, CHILD] = node, ~row


@kernel
def _fold(fringe: Fringe, red: int, blue: int, keep: bool) -> tuple[float, int]:
    """Merge a blue node into a red one, and then whatever determinism demands.

    Returns the evidence of the labels that meet, or `CONFLICT` once it is hopeless; and the steps
    taken. Unless `keep`, all is then as it was.
    """
    nodes, rows, pairs, changes = fringe.nodes, fringe.rows, fringe.pairs, fringe.changes
    nodes[blue, TARGET] = red
    pairs[0, 0] = pairs[0, 1] = blue
    waiting, changed, steps, evidence, expected = 1, 0, 0, 0.0, 0.0
    while waiting:
        waiting, steps = waiting - 1, steps + 1
        edge, node = pairs[waiting, 0], pairs[waiting, 1]
        state = nodes[edge, TARGET]
        holder, label = edge if fringe.is_mealy else state, nodes[node, LABEL]
        if label != UNLABELLED and holder != node:
            held = nodes[holder, LABEL]
            if held != UNLABELLED:
                agree = int(held // VOTES == label // VOTES)
                evidence += fringe.evidence[agree, held % VOTES, label % VOTES]
                expected += fringe.evidence[2, held % VOTES, label % VOTES]
                if evidence < _HOPELESS:
                    evidence = CONFLICT
                    break
                label = _voted(held, label, fringe.evidence.shape[1] - 1)
            if label != held:
                changed = _change(nodes, changes, changed, holder, LABEL, label)
        if keep and edge != node:
            nodes[edge, WEIGHT] += nodes[node, WEIGHT]
        child = nodes[node, CHILD]
        while child:
            symbol, after, first = nodes[child, SYMBOL], nodes[child, SIBLING], nodes[state, CHILD]
            like = rows[~first, symbol] if first < 0 else first
            while like and first >= 0 and nodes[like, SYMBOL] != symbol:
                like, steps = nodes[like, SIBLING], steps + 1
            if like:
                pairs[waiting, 0], pairs[waiting, 1], waiting = like, child, waiting + 1
            elif first < 0:
                changes[changed, 0], changes[changed, 1] = ~first, ~symbol
                rows[~first, symbol], changed = child, changed + 1
            else:
                changed = _change(nodes, changes, changed, child, SIBLING, first)
                changed = _change(nodes, changes, changed, state, CHILD, child)
            child = after
    if not keep:
        nodes[blue, TARGET] = blue
        for entry in range(changed - 1, -1, -1):
            place, field = changes[entry, 0], changes[entry, 1]
            if field < 0:
                rows[place, ~field] = 0
            else:
                nodes[place, field] = changes[entry, 2]
    return evidence if evidence >= expected - _SHORTFALL * np.sqrt(expected) else CONFLICT, steps


@kernel(inline="always")
def _voted(one: int, other: int, most: int) -> int:
    """Boyer and Moore's majority vote."""
    if one // VOTES == other // VOTES:
        return one + min(other % VOTES, most - one % VOTES)
    if one % VOTES == other % VOTES:
        return UNLABELLED
    return one - other % VOTES if one % VOTES > other % VOTES else other - one % VOTES


@kernel(inline="always")
def _change(nodes: Numbers, changes: Numbers, count: int, node: int, field: int, value: int) -> int:
    changes[count, 0], changes[count, 1], changes[count, 2] = node, field, nodes[node, field]
    nodes[node, field] = value
    return count + 1


@kernel
def loose_edges(nodes: Numbers, blues: Numbers) -> Numbers:
    """The edges of the trees under blue nodes: for each, the node that it leaves, and itself."""
    edges, count = np.empty((len(nodes), 2), np.int32), 0
    for visited in range(len(nodes)):
        if visited == len(blues) + count:
            break
        node = blues[visited] if visited < len(blues) else edges[visited - len(blues), 1]
        child = nodes[node, CHILD]
        while child:
            edges[count, 0], edges[count, 1], count = node, child, count + 1
            child = nodes[child, SIBLING]
    return edges[:count]


@kernel
def states_of(tree: PrefixTree, transitions: Numbers) -> Numbers:
    """The state that each prefix leads to, in a machine that has a transition for each."""
    states = np.zeros(len(tree.parent), np.int32)
    for node in range(1, len(states)):
        states[node] = transitions[states[tree.parent[node]], tree.symbol[node]]
    return states
