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

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import MISSING
from dmmkit.automata.pairs import PairSearch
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
    at_start = (np.arange(size) == start).astype(float)
    if size <= _FACTORED_STATES:
        found = linalg.spsolve(system, at_start)
    else:  # Rounding allows less accuracy where the visits are as many as 1 / _LEAK.
        found, failed = linalg.lgmres(system, at_start, rtol=1e-10 if stops else 1e-4)
        if failed:
            raise LimitError(f"The expected visits to {size:,} states could not be computed.")
    return found.clip(0) if stops else found.clip(0) / found.sum()


def divergence(first: ProbabilisticAutomaton, second: ProbabilisticAutomaton) -> float:
    """The divergence of `second` from `first`, in nats a string or, if none stops, a symbol."""
    columns = alphabets.positions(first.alphabet, second.alphabet)
    # A symbol that `second` lacks is at position -1, where a column of zeros is put for it. The
    # stop is then at -2.
    second_rows = np.pad(second.probabilities, ((0, 0), (0, 1)))[:, [*columns, -2]]
    # A symbol that `first` cannot give leads it to an added last state, whose row is all zeros.
    possible = np.where(first.probabilities[:, :-1] > 0, first.targets, MISSING)
    first_rows = np.pad(first.probabilities, ((0, 1), (0, 0)))
    pairs = PairSearch(
        Automaton(possible, [True] * len(possible), start=first.start, partial=True),
        Automaton(second.targets[:, columns], [True] * len(second_rows), start=second.start),
    ).finished()
    rows = first_rows[pairs.lefts]
    row_divergences = special.rel_entr(rows, second_rows[pairs.rights]).sum(axis=1)
    if np.isinf(row_divergences).any():
        return np.inf
    # The second table has no gap, so each pair has an edge on every symbol, in order.
    targets = pairs.edges.targets.reshape(len(rows), len(columns))
    return max(0.0, float(visits(targets, rows, start=0) @ row_divergences))
