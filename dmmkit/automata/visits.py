"""How often probabilistic automata are in each state, and so the divergence between two of them.

The Kullback–Leibler (KL) divergence of Q from P is the mean of log(P(s) / Q(s)) over P's strings s.
It is the sum, over pairs of states, of the expected visits to the pair times the divergence of its
two rows (Carrasco, 1997). The visits solve one sparse linear system, so no string is sampled.

A state's *row* is the probability of each symbol, and last that of stopping. `targets[state,
symbol]` is the next state.
"""

import numpy as np
from scipy import sparse, special
from scipy.sparse import linalg

from dmmkit import limits
from dmmkit.automata.probabilistic import Floats, ProbabilisticAutomaton
from dmmkit.data import alphabets
from dmmkit.errors import LimitError

_LEAK = 1e-11  # Each step loses this share, so that endless strings have a finite number of visits.
_FACTORED_STATES = 3000  # A larger system is solved by iteration, since its factors would fill up.


def visits(targets: np.ndarray, rows: Floats, start: int) -> Floats:
    """A string's expected visits to each state or, if strings never stop, each state's share."""
    state, symbol = np.nonzero(rows[:, :-1])
    size, stops = len(rows), rows[:, -1].any()
    chances = (1 - _LEAK) * rows[state, symbol] / rows.sum(axis=1)[state]
    flow = sparse.csc_array((chances, (targets[state, symbol], state)), (size, size))
    # The visits to a state are those that flow into it, plus one at the start.
    system = sparse.eye_array(size, format="csc") - flow
    first = (np.arange(size) == start).astype(float)
    if size <= _FACTORED_STATES:
        found = linalg.spsolve(system, first)
    else:  # Rounding allows less accuracy where the visits are as many as 1 / _LEAK.
        found, failed = linalg.lgmres(system, first, rtol=1e-10 if stops else 1e-4)
        if failed:
            raise LimitError(f"The expected visits to {size:,} states could not be computed.")
    return found.clip(0) if stops else found.clip(0) / found.sum()


def divergence(first: ProbabilisticAutomaton, second: ProbabilisticAutomaton) -> float:
    """The divergence of `second` from `first`, in nats a string or, if none stops, a symbol."""
    columns, n_second = alphabets.positions(first.alphabet, second.alphabet), second.written_states
    # A symbol that `second` lacks is at position -1, where a column of zeros is put for it. The
    # stop is then at -2.
    other_rows = np.pad(second.probabilities, ((0, 0), (0, 1)))[:, [*columns, -2]]
    other_targets = second.targets[:, columns]
    # Search breadth first for the pairs of states that the first machine's strings reach. A pair
    # is one number, and `successors` has each pair's successor on each symbol.
    levels = [np.array([first.start * n_second + second.start])]
    known, successors = set(levels[0].tolist()), []
    for level in levels:
        ours, theirs = np.divmod(level, n_second)
        successors.append(first.targets[ours].astype(np.int64) * n_second + other_targets[theirs])
        is_possible = first.probabilities[ours, :-1] > 0
        if new := set(successors[-1][is_possible].tolist()) - known:
            known |= new
            levels.append(np.array(sorted(new)))
            limits.PAIRS.check(len(known) * len(columns), "The product has over {} transitions")
    pairs = np.concatenate(levels)
    ours, theirs = np.divmod(pairs, n_second)
    rows = first.probabilities[ours]
    row_divergences = special.rel_entr(rows, other_rows[theirs]).sum(axis=1)
    if np.isinf(row_divergences).any():
        return np.inf
    # Turn each successor into its position in `pairs`. That of an impossible symbol is never used.
    order = np.argsort(pairs)
    targets = order.take(np.searchsorted(pairs[order], np.concatenate(successors)), mode="clip")
    return max(0.0, float(visits(targets, rows, 0) @ row_divergences))
