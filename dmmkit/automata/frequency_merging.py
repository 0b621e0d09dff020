"""Learning a probabilistic automaton by merging the nodes of a prefix tree, as ALERGIA does.

A prefix tree has a node for each prefix of some strings. A *step* is a symbol, or the stop that
ends a string. Each node counts the steps that follow its prefix: those of a log of events, or those
that a language model expects. *Red* nodes are the states found so far, and their other children are
*blue*. The blue node with the most counts is merged into the red one that best predicts its
subtree, or turns red if none does.

The *evidence* for a merge is a log Bayes factor, in nats: how much likelier a node's counts are
after the red side's have been seen than under a prior alone, which knows only the last symbol. It
needs no least count, since few strings give little evidence either way. Each transition costs a
scan of the table, and a test of at most `_COMPARED` nodes against each state.
"""

import math
from typing import NamedTuple

import lazy_loader
import numpy as np

from dmmkit import limits
from dmmkit.automata.edges import Table
from dmmkit.automata.probabilistic import Floats, ProbabilisticAutomaton, step_cells
from dmmkit.data.alphabets import Alphabet
from dmmkit.data.prefix_tree import PrefixTree
from dmmkit.data.strings import Strings
from dmmkit.support.kernels import kernel

scipy = lazy_loader.load("scipy")

TREE_CELLS = 2**25
"""The most nodes × symbols that callers should bring. A cell takes 12 bytes during a merge."""
_COMPARED = 100  # The nodes of a subtree that are tested. Deeper ones add time and little evidence.
_PRIOR_STEPS = 2.0  # The prior weighs as many steps as this, so a few real ones outweigh it.
_UNIFORM_SHARE = 0.02  # This part of the prior is for pairs of symbols that never occur together.
_NEGLIGIBLE = 1e-3  # A language model gives every symbol a count. One this small is not tested.


class CountedTree(NamedTuple):
    """A prefix tree, with the steps that follow each node."""

    tree: PrefixTree
    """It has each node's `parent` and last `symbol`, and the node at which each string `ends`."""
    counts: np.ndarray
    """For each node, how often each symbol follows it, and last how often the stop does."""
    alphabet: Alphabet

    @classmethod
    def of(cls, strings: Strings) -> "CountedTree":
        tree, width = PrefixTree.of(strings), len(strings.alphabet) + 1
        counts = np.zeros((len(tree.parent), width), np.float32)
        visits = np.bincount(tree.steps(), minlength=len(counts))  # The strings through each node.
        counts[tree.parent[1:], tree.symbol[1:]] = visits[1:]
        counts[:, -1] = np.bincount(tree.ends, minlength=len(counts))
        return cls(tree, counts, strings.alphabet)

    def merged(self, cost: float, most_states: int, same_last: bool) -> tuple[Table, Floats]:
        """Return a machine's targets, with -1 for steps that no string takes, and its counts.

        A new state needs `cost` nats of evidence against every old one. With `same_last`, only
        prefixes that end in the same symbol share a state, which suits most logs.
        """
        tree, n_symbols = self.tree, len(self.alphabet)
        children = np.full((len(tree.parent), n_symbols), -1, np.int32)
        used = np.flatnonzero(self.counts.any(axis=1))[1:]  # Held-out prefixes have no counts.
        children[tree.parent[used], tree.symbol[used]] = used
        last = np.append(np.int32(n_symbols), tree.symbol[1:])  # The root has a symbol of its own.
        counts, prior = self.counts.copy(), _prior(summed(self.counts, last, n_symbols + 1))
        reds = _merge(children, counts, last, prior, float(cost), most_states, same_last)
        number = np.full(len(children) + 1, -1, np.int32)  # The extra entry keeps -1 as it is.
        number[reds] = np.arange(len(reds))
        return number[children[reds]], counts[reds].astype(float)


def _prior(pairs: Floats) -> Floats:
    """Turn counts of which step follows which symbol into the prior's pseudocounts.

    There is a row for each symbol, and a last one for the first step of a string.
    """
    shares = pairs / np.maximum(pairs.sum(axis=1, keepdims=True), _NEGLIGIBLE)
    return _PRIOR_STEPS * (shares + _UNIFORM_SHARE / pairs.shape[1])


def bigram_targets(n_symbols: int) -> Table:
    """The machine that remembers only the last symbol. State 0 is its start."""
    # Fitting it takes several tables of this size, some with cells of 8 bytes.
    limits.TRANSITIONS.check(4 * (n_symbols + 1) ** 2, "The log's pairs of events need {} cells")
    return np.tile(np.arange(1, n_symbols + 1, dtype=np.int32), (n_symbols + 1, 1))


def completed(targets: Table, counts: Floats) -> Table:
    """Send each missing transition to the state to which its symbol most often leads."""
    state, symbol = np.nonzero(targets >= 0)
    arrivals = np.zeros(targets.shape)
    np.add.at(arrivals, (targets[state, symbol], symbol), counts[state, symbol])
    return np.where(targets < 0, arrivals.argmax(axis=0).astype(np.int32), targets)


def fitted(targets: Table, strings: Strings) -> ProbabilisticAutomaton:
    """Give a complete table the frequencies of some strings, smoothed towards the prior."""
    n_states, n_symbols = targets.shape
    # From state 0, find each step's flat position in a table with a last column for the stop.
    cells = step_cells(targets, 0, strings.symbols, strings.offsets)
    counts = np.bincount(cells, minlength=n_states * (n_symbols + 1)).reshape(n_states, -1)
    entering = np.zeros(counts.shape)  # How often each state is entered by each symbol, or begins.
    np.add.at(entering, (targets, np.arange(n_symbols)), counts[:, :-1])
    entering[0, -1] = len(strings)
    entering /= np.maximum(entering.sum(axis=1, keepdims=True), 1)
    # A state's prior is that of the symbols which enter it, in their proportions.
    shares = scipy.sparse.csr_array(entering)  # Few symbols enter a state, however many there are.
    rows = counts + shares @ _prior(shares.T @ counts) + _NEGLIGIBLE / (n_symbols + 1)
    rows /= rows.sum(axis=1, keepdims=True)
    return ProbabilisticAutomaton(targets, rows, alphabet=strings.alphabet, seen=counts > 0)


@kernel
def summed(counts: Floats, groups: Table, n_groups: int) -> Floats:
    """Add up the rows that are in each group."""
    sums = np.zeros((n_groups, counts.shape[1]))
    for node in range(len(counts)):
        for column in range(counts.shape[1]):
            sums[groups[node], column] += counts[node, column]
    return sums


class _Nodes(NamedTuple):
    """The tree as the kernels hold it. Merges change the first three arrays in place."""

    children: Table
    """For each node and symbol, the next node or -1."""
    counts: Floats
    totals: Floats
    last: Table
    """The last symbol of each node's prefix."""
    prior: Floats
    """For each last symbol, a pseudocount for each step."""


class _Subtree(NamedTuple):
    """The nodes of a blue node's subtree that are tested. A *place* is a position among them."""

    nodes: Table
    """They are in breadth-first order, so the blue node has place 0."""
    parent_place: Table
    steps: Table
    bounds: Table
    """The node at place `i` has counts only for `steps[bounds[i]:bounds[i + 1]]`."""


@kernel
def _merge(
    children: Table, counts: Floats, last: Table, prior: Floats,
    cost: float, most_states: int, same_last: bool,
) -> Table:  # fmt: skip
    """Merge in place, and return the red nodes."""
    totals, n_symbols = counts.sum(axis=1), children.shape[1]
    tree = _Nodes(children, counts, totals, last, prior)
    reds, n_reds = np.zeros(most_states, np.int32), 1
    is_red = np.zeros(len(counts), np.bool_)
    is_red[0] = True
    while True:
        parent, blue, most = 0, 0, 0.0  # Find the blue node with the most counts.
        for red in reds[:n_reds]:
            for symbol in range(n_symbols):
                child = children[red, symbol]
                if child >= 0 and not is_red[child] and totals[child] > most:
                    parent, blue, most = red, child, totals[child]
        if blue == 0:  # That is the root, so no node is blue.
            return reds[:n_reds]
        # Once no state may be added, the node must merge, however poor the best of its `rivals`.
        rivals, is_full = reds[:n_reds], n_reds == most_states
        alike = rivals[last[rivals] == last[blue]]
        if same_last and (len(alike) or not is_full):
            rivals = alike
        allowed = np.inf if is_full else cost
        best = _best_red(tree, blue, rivals, allowed)
        if best < 0:
            reds[n_reds], is_red[blue], n_reds = blue, True, n_reds + 1
        else:
            children[parent, last[blue]] = best
            _fold(children, counts, totals, best, blue)


@kernel
def _fold(children: Table, counts: Floats, totals: Floats, red: int, blue: int) -> None:
    """Merge a blue node's subtree into a red node's.

    Where both have a node for the same symbols, the counts add up. Elsewhere the blue side's nodes
    are attached as they are.
    """
    pairs = [(np.int32(red), np.int32(blue))]
    while pairs:
        state, node = pairs.pop()
        totals[state] += totals[node]
        for column in range(counts.shape[1]):
            counts[state, column] += counts[node, column]
        for symbol in range(children.shape[1]):
            if children[state, symbol] < 0:
                children[state, symbol] = children[node, symbol]
            elif children[node, symbol] >= 0:
                pairs.append((children[state, symbol], children[node, symbol]))


@kernel
def _best_red(tree: _Nodes, blue: int, rivals: Table, cost: float) -> int:
    """Find which of the red `rivals` has most evidence for a merge, or -1 if all are ruled out."""
    subtree = _tested_subtree(tree, blue)
    under_prior, twins = np.empty(len(subtree.nodes)), np.empty_like(subtree.nodes)
    for place in range(len(subtree.nodes)):
        under_prior[place] = _log_likelihood(tree, subtree, place, -1)  # It is given no twin.
    best, most = -1, -np.inf
    for red in rivals:
        evidence = _evidence(tree, subtree, under_prior, red, cost, twins)
        if evidence > most:
            best, most = red, evidence
    return best


@kernel
def _tested_subtree(tree: _Nodes, blue: int) -> _Subtree:
    """List up to `_COMPARED` nodes, each with at least 1/`_COMPARED` of the blue one's counts."""
    nodes, parent_place = np.full(_COMPARED, blue, np.int32), np.zeros(_COMPARED, np.int32)
    steps = np.empty(_COMPARED * tree.counts.shape[1], np.int32)
    bounds = np.zeros(_COMPARED + 1, np.int32)
    place, n_nodes, n_steps = 0, 1, 0
    while place < n_nodes:
        node = nodes[place]
        for step in range(tree.counts.shape[1]):
            if tree.counts[node, step] > _NEGLIGIBLE:
                steps[n_steps] = step
                n_steps += 1
        bounds[place + 1] = n_steps
        for symbol in range(tree.children.shape[1]):
            child = tree.children[node, symbol]
            is_tested = child >= 0 and tree.totals[child] * _COMPARED >= tree.totals[blue]
            if is_tested and n_nodes < _COMPARED:
                nodes[n_nodes], parent_place[n_nodes] = child, place
                n_nodes += 1
        place += 1
    return _Subtree(nodes[:n_nodes], parent_place, steps, bounds)


@kernel(forceinline=True, _nrt=False)  # With `_nrt=False`, numba counts no references to arrays.
def _evidence(
    tree: _Nodes, subtree: _Subtree, under_prior: Floats, red: int, cost: float, twins: Table
) -> float:
    """The evidence for merging a subtree into a red node, or -inf if the merge is ruled out.

    It is ruled out as soon as one node, or the sum so far, has more than `cost` nats against it.
    `under_prior` has the log likelihood of each node's counts under the prior alone.

    Each node is tested against its *twin*: if `ab` leads to it from the blue node, then `ab` leads
    to its twin from the red one. `twins` is filled in on the way, with -1 where there is none.
    """
    blue, evidence = subtree.nodes[0], 0.0
    for place in range(len(subtree.nodes)):
        twin = red
        if place > 0:
            twin = twins[subtree.parent_place[place]]
            if twin >= 0:
                twin = tree.children[twin, tree.last[subtree.nodes[place]]]
        if twin == blue:  # After the merge, the blue node will be the red one.
            twin = red
        twins[place] = twin
        if twin >= 0:
            gain = _log_likelihood(tree, subtree, place, twin) - under_prior[place]
            evidence += gain
            if min(evidence, gain) < -cost:
                return -np.inf
    return evidence


@kernel(forceinline=True, _nrt=False)
def _log_likelihood(tree: _Nodes, subtree: _Subtree, place: int, twin: int) -> float:
    """The Dirichlet-multinomial log likelihood of the counts of the node at a place.

    The pseudocounts are the prior's, plus the counts of the node `twin` unless that is -1.
    """
    node, counts, totals = subtree.nodes[place], tree.counts, tree.totals
    pseudo_total = _PRIOR_STEPS * (1 + _UNIFORM_SHARE) + (totals[twin] if twin >= 0 else 0.0)
    likelihood = math.lgamma(pseudo_total) - math.lgamma(pseudo_total + totals[node])
    for entry in range(subtree.bounds[place], subtree.bounds[place + 1]):
        step = subtree.steps[entry]
        pseudocount = tree.prior[tree.last[node], step] + (counts[twin, step] if twin >= 0 else 0.0)
        likelihood += math.lgamma(pseudocount + counts[node, step]) - math.lgamma(pseudocount)
    return likelihood
