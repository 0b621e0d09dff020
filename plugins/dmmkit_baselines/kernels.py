"""Red-blue state merging (Lang, Pearlmutter and Price, 1998), as numba kernels.

Merging starts from the sample's prefix tree. Red nodes are the states found so far, and each has a
full row of edges. Every other node still lies in a tree and lists its children, so memory follows
the sample and not the alphabet. A blue node is a red one's child that is not red. It is either
merged with a red node, or turns red. A merge "folds" the blue node's subtree into the machine, and
its evidence comes from the labels that meet. A trial merge is a fold that is logged and undone,
so it costs at most the size of that subtree.

An edge is named by the node to which it led in the tree, even after a merge has redirected it. So a
node's label can serve as a state's output or, in a Mealy machine, as its edge's. A node is "heavy"
if many strings take its edge. Each label is one vote for its class, so that with noisy labels a
merged node can keep the majority's. A "step", the unit of work, is about one visit to a node.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import PrefixTree, kernel

Numbers = NDArray[np.int32]

# The columns of a node's row in `MergeState.nodes`:
CHILD = 0  # Its first child, or 0. A red node has `~row` here, that is -1 - row.
SIBLING = 1  # The next child of its parent, or 0.
SYMBOL = 2  # The symbol on its edge.
LABEL = 3  # Its class times `VOTES`, plus the votes by which that class leads; or `UNLABELLED`.
TARGET = 4  # The node to which its edge now leads.
WEIGHT = 5  # The number of strings that take its edge.
UNLABELLED = -1
VOTES = 8  # A lead is capped at one less than this, since more would hardly add to its certainty.
CONFLICT = -np.inf  # The evidence of a merge that cannot be right.

_KEEP, _UNDO = True, False  # What becomes of a fold.
# With noise, evidence is the natural log of the odds for a merge. A fold gives up once its
# evidence is below this, which happens to a right merge at most once in e**15 times.
_HOPELESS = -15
_LEAST_EVIDENCE = -3.0  # A merge does not fit if the odds against it are 20 to 1.
# While merges have this much evidence, a turn is "narrow": it compares only a few blue nodes. Such
# a merge is almost surely right, so looking for a better one would only cost time.
_AMPLE_EVIDENCE = 40
_FEW_CANDIDATES = 4
# Nodes that mostly agree can still differ by more than noise would explain. So a merge is refused
# if its evidence is below the expected by this many square roots of it. The variance is up to
# twice the mean, so that is about three standard deviations or more.
_SHORTFALL = 4


class MergeState(NamedTuple):
    nodes: Numbers
    rows: Numbers
    """For each red node and symbol, an edge or 0."""
    reds: Numbers
    """The red node of each row."""
    is_mealy: bool
    evidence: NDArray[np.float64]
    """Three tables, indexed by the votes of two labels that meet: the evidence if they differ, the
    evidence if they agree, and its mean if their nodes are truly one state."""
    pairs: Numbers
    """The fold's stack. Each entry is an edge, and the node to be folded into its target."""
    changes: Numbers
    """The undo log. An entry is `node, column, old value`, or `row, ~symbol` for a new edge."""
    conflicts: NDArray[np.int64]
    """A cache of the pairs of a blue node and a row that conflict. Its size is a power of two."""


@kernel
def tree_nodes(tree: PrefixTree, labels: Numbers) -> Numbers:
    """Build the table of the tree's nodes, none of them red yet. A parent precedes its children."""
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
def merge(merging: MergeState, n_reds: int, candidates: int, work: int) -> tuple[int, int, bool]:
    """Merge until about `work` steps are done, or the rows are full, or no node is blue.

    Each turn takes the merge with the most evidence among the `candidates` heaviest blue nodes. A
    blue node that fits no red one turns red first. With 0 candidates, it takes the first merge that
    fits. Returns the number of red nodes, the steps done, and whether merging has ended.
    """
    done, narrow, takes_first = 0, False, candidates == 0
    blues = np.empty(max(candidates, 1), np.int32)
    if not n_reds:
        _promote(merging, 0, 0)  # The root goes into the first row.
        n_reds = 1
    while done < work and n_reds < len(merging.reds):
        room = blues[:_FEW_CANDIDATES] if narrow else blues
        n_blues, scanned = _choose_blues(merging, n_reds, room, not takes_first)
        done += scanned
        if not n_blues:
            return n_reds, done, True
        best, best_red, best_blue = CONFLICT, 0, 0
        for blue in blues[:n_blues]:
            evidence, red, steps = _best_red(merging, n_reds, blue, takes_first)
            done += steps
            if evidence == CONFLICT:
                best, best_blue = CONFLICT, blue
                break
            if evidence > best:
                best, best_red, best_blue = evidence, red, blue
        if best == CONFLICT:
            _promote(merging, best_blue, n_reds)
            n_reds += 1
            continue
        # If a narrow turn finds no ample evidence, the next turn looks at all the candidates.
        if best >= _AMPLE_EVIDENCE or not narrow:
            done += _fold(merging, best_red, best_blue, _KEEP)[1]
        narrow = best >= _AMPLE_EVIDENCE and candidates > _FEW_CANDIDATES
    return n_reds, done, False


@kernel(inline="always")
def _best_red(
    merging: MergeState, n_reds: int, blue: int, takes_first: bool
) -> tuple[float, int, int]:
    """Find the red node that a blue one fits best: the evidence or `CONFLICT`, the node, steps."""
    best, best_red, done = CONFLICT, 0, n_reds // 4  # A look in the cache is a quarter of a step.
    for row in range(n_reds):
        key = np.int64(blue) * 0x9E3779B1 + row  # Knuth's multiplier spreads the keys.
        slot = key & (len(merging.conflicts) - 1)
        if merging.conflicts[slot] == key:
            continue
        evidence, steps = _fold(merging, merging.reds[row], blue, _UNDO)
        done += steps
        if evidence == CONFLICT:
            merging.conflicts[slot] = key
        elif evidence >= _LEAST_EVIDENCE and evidence > best:
            best, best_red = evidence, merging.reds[row]
            if takes_first:
                break
    return best, best_red, done


@kernel
def _choose_blues(
    merging: MergeState, n_reds: int, blues: Numbers, heaviest: bool
) -> tuple[int, int]:
    """Fill `blues` with the heaviest blue nodes, or else with the first, in the order of the rows.

    Returns how many there are, and the steps taken.
    """
    nodes, rows = merging.nodes, merging.rows
    count = lightest = 0
    for row in range(n_reds):
        for symbol in range(rows.shape[1]):
            edge = rows[row, symbol]
            if not edge or nodes[edge, TARGET] != edge or nodes[edge, CHILD] < 0:
                continue  # The edge is missing, or its node has been merged, or is red.
            if count == len(blues):  # The list is full, so its lightest node must make way.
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
def _promote(merging: MergeState, node: int, row: int) -> None:
    """Make a node red, by moving its list of children into a row."""
    nodes = merging.nodes
    child = nodes[node, CHILD]
    while child:
        merging.rows[row, nodes[child, SYMBOL]], child = child, nodes[child, SIBLING]
    merging.reds[row], nodes[node, CHILD] = node, ~row


@kernel
def _fold(merging: MergeState, red: int, blue: int, keep: bool) -> tuple[float, int]:
    """Merge a blue node into a red one, and then whatever determinism demands.

    Returns the evidence of the labels that meet, or `CONFLICT` once it is hopeless; and the steps
    taken. Unless `keep`, all is then as it was.
    """
    nodes, rows, pairs, changes = merging.nodes, merging.rows, merging.pairs, merging.changes
    nodes[blue, TARGET] = red
    pairs[0, 0] = pairs[0, 1] = blue
    waiting, changed, steps, evidence, expected = 1, 0, 0, 0.0, 0.0
    while waiting:
        waiting, steps = waiting - 1, steps + 1
        edge, node = pairs[waiting, 0], pairs[waiting, 1]
        state = nodes[edge, TARGET]
        holder = edge if merging.is_mealy else state  # It gets the label of the folded node.
        label = nodes[node, LABEL]
        if label != UNLABELLED and holder != node:
            held = nodes[holder, LABEL]
            if held != UNLABELLED:
                agree = int(held // VOTES == label // VOTES)
                evidence += merging.evidence[agree, held % VOTES, label % VOTES]
                expected += merging.evidence[2, held % VOTES, label % VOTES]
                if evidence < _HOPELESS:
                    evidence = CONFLICT
                    break
                label = _voted(held, label, merging.evidence.shape[1] - 1)
            if label != held:
                changed = _set_logged(nodes, changes, changed, holder, LABEL, label)
        if keep and edge != node:
            nodes[edge, WEIGHT] += nodes[node, WEIGHT]
        child = nodes[node, CHILD]
        while child:
            symbol, after, first = nodes[child, SYMBOL], nodes[child, SIBLING], nodes[state, CHILD]
            is_red = first < 0
            # The twin is the state's edge on the same symbol. Without one, it adopts the child.
            twin = rows[~first, symbol] if is_red else first
            while twin and not is_red and nodes[twin, SYMBOL] != symbol:
                twin, steps = nodes[twin, SIBLING], steps + 1
            if twin:
                pairs[waiting, 0], pairs[waiting, 1], waiting = twin, child, waiting + 1
            elif is_red:
                changes[changed, 0], changes[changed, 1] = ~first, ~symbol
                rows[~first, symbol], changed = child, changed + 1
            else:
                changed = _set_logged(nodes, changes, changed, child, SIBLING, first)
                changed = _set_logged(nodes, changes, changed, state, CHILD, child)
            child = after
    if not keep:
        nodes[blue, TARGET] = blue
        for entry in range(changed - 1, -1, -1):
            place, field = changes[entry, 0], changes[entry, 1]
            if field < 0:
                rows[place, ~field] = 0
            else:
                nodes[place, field] = changes[entry, 2]
    if evidence < expected - _SHORTFALL * np.sqrt(expected):
        return CONFLICT, steps
    return evidence, steps


@kernel(inline="always")
def _voted(one: int, other: int, most_votes: int) -> int:
    """Combine two labels by Boyer and Moore's majority vote, and cap the lead."""
    if one // VOTES == other // VOTES:
        return one + min(other % VOTES, most_votes - one % VOTES)
    if one % VOTES == other % VOTES:
        return UNLABELLED
    return one - other % VOTES if one % VOTES > other % VOTES else other - one % VOTES


@kernel(inline="always")
def _set_logged(nodes: Numbers, log: Numbers, count: int, node: int, field: int, value: int) -> int:
    """Set a field of a node, log its old value, and return the new length of the log."""
    log[count, 0], log[count, 1], log[count, 2] = node, field, nodes[node, field]
    nodes[node, field] = value
    return count + 1


@kernel
def unmerged_edges(nodes: Numbers, blues: Numbers) -> Numbers:
    """List the edges of the trees under some blue nodes, each as its parent and its child."""
    edges, count = np.empty((len(nodes), 2), np.int32), 0
    for visited in range(len(nodes)):  # The queue is the blue nodes, then the children in `edges`.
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
    """Find the state that each prefix leads to, in a machine that has a transition for each."""
    states = np.zeros(len(tree.parent), np.int32)
    for node in range(1, len(states)):
        states[node] = transitions[states[tree.parent[node]], tree.symbol[node]]
    return states
