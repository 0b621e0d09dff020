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

In the kernels, `children[node, symbol]` is a node or -1, `totals` is the sum of each node's
`counts`, `last` is the last symbol of each node's prefix, and `prior` has a row for each of those.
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
_NEGLIGIBLE = 1e-3  # A language model expects a trace of every symbol, which is not worth testing.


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


@kernel
def _merge(
    children: Table, counts: Floats, last: Table, prior: Floats,
    cost: float, most_states: int, same_last: bool,
) -> Table:  # fmt: skip
    """Merge in place, and return the red nodes."""
    totals, n_symbols = counts.sum(axis=1), children.shape[1]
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
        best = _best_red(children, counts, totals, last, prior, blue, rivals, allowed)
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
def _best_red(
    children: Table, counts: Floats, totals: Floats, last: Table, prior: Floats,
    blue: int, rivals: Table, cost: float,
) -> int:  # fmt: skip
    """Find which of the red `rivals` has the most evidence for a merge, or -1 if all are ruled out.

    One is ruled out as soon as one node, or the sum so far, has more than `cost` nats against it.
    """
    # List the subtree's first nodes breadth first. `columns[bounds[i]:bounds[i + 1]]` are those in
    # which node i has a count, and `alone[i]` is the likelihood of its counts under the prior.
    nodes, parents = np.full(_COMPARED, blue, np.int32), np.zeros(_COMPARED, np.int32)
    columns = np.empty(_COMPARED * counts.shape[1], np.int32)
    bounds = np.zeros(_COMPARED + 1, np.int64)
    alone, size, end = np.empty(_COMPARED), 1, 0  # `size` counts the nodes that are listed.
    for place in range(_COMPARED):
        if place == size:
            break
        node = nodes[place]
        for column in range(counts.shape[1]):
            if counts[node, column] > _NEGLIGIBLE:
                columns[end], end = column, end + 1
            child = children[node, column] if column < children.shape[1] else -1
            # A child with a tiny share of the blue node's counts is not worth a place.
            if child >= 0 and size < _COMPARED and totals[child] * _COMPARED >= totals[blue]:
                nodes[size], parents[size], size = child, place, size + 1
        bounds[place + 1] = end
        alone[place] = _log_likelihood(
            counts, totals, prior, last, node, -1, columns, bounds[place], end
        )
    # A node's twin is the node that the same symbols reach from the red one, or -1.
    twins, best, most = np.empty(size, np.int32), -1, -np.inf
    for red in rivals:
        evidence = 0.0
        for place in range(size):
            node, twin = nodes[place], red
            if place:
                twin = twins[parents[place]]
                if twin >= 0:
                    twin = children[twin, last[node]]
            if twin == blue:  # After the merge, the blue node will be the red one.
                twin = red
            twins[place] = twin
            if twin >= 0:
                begin, end = bounds[place], bounds[place + 1]
                gain = _log_likelihood(counts, totals, prior, last, node, twin, columns, begin, end)
                gain -= alone[place]
                evidence += gain
                if min(evidence, gain) < -cost:
                    evidence = -np.inf
                    break
        if evidence > most:
            best, most = red, evidence
    return best


@kernel(forceinline=True, _nrt=False)  # Without `_nrt`, numba counts no references to the arrays.
def _log_likelihood(
    counts: Floats, totals: Floats, prior: Floats, last: Table, node: int, twin: int,
    columns: Table, begin: int, end: int,
) -> float:  # fmt: skip
    """The Dirichlet-multinomial log likelihood of a node's counts.

    The pseudocounts are the prior's, plus the counts of the node `twin` unless that is -1. The
    node has counts only in `columns[begin:end]`.
    """
    pseudo_total = _PRIOR_STEPS * (1 + _UNIFORM_SHARE) + (totals[twin] if twin >= 0 else 0.0)
    likelihood = math.lgamma(pseudo_total) - math.lgamma(pseudo_total + totals[node])
    for entry in range(begin, end):
        column = columns[entry]
        pseudocount = prior[last[node], column] + (counts[twin, column] if twin >= 0 else 0.0)
        likelihood += math.lgamma(pseudocount + counts[node, column]) - math.lgamma(pseudocount)
    return likelihood
