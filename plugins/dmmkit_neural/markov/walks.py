"""An acceptor from accepted strings alone, where those are walks through it, as in a log.

A hidden Markov model is fitted to the strings. It has spare states and guesses ahead, so it is
made deterministic by what it predicts: the strings that wait at an open transition go on to the
known state from which their remainders are likeliest, or to a new one if none comes close. The
machine then starts the next model, which mends it further.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dmmkit import Strings, kernel
from dmmkit_neural.markov.baum_welch import Floats, fit_stepwise
from dmmkit_neural.markov.passes import Codes, Matrix, Numbers, Passes

STATES = 96
_REPEATS_POWER = 0.3
"""A string seen n times weighs n to this power: repeats are seldom independent draws."""
_BATCH_SYMBOLS = 1300
_FIRST_STEPS, _LATER_STEPS = 400, 100
_FRESH_SHARE = 0.1
"""Of each state's counts in a model that starts from a machine, the part that is random."""
_STATE_COST = 12
"""Nats by which a new state must explain the remainders better than any known one."""
_SURPRISE = 1e-3
"""No one remainder counts against a state by more than this factor."""
_REMAINDERS, _REMAINDER_LENGTH = 400, 200
_MIXTURE_ROUNDS = 15
_TRANSITION_WORK = 400_000
_CUT_SPREAD = 0.35
"""Walks that stop by chance vary in length about as much as their mean. Below this share of it,
the strings were cut to length, and a model of their ends would only learn to count."""


class Walked(NamedTuple):
    """A partial machine, and the weight of the strings on each transition and at each end."""

    table: Codes
    moves: Floats
    stops: Floats
    length: float
    """Of the machine and of the strings given it, in nats."""
    lonely: int
    """Strings that alone take some transition or end. Left out, each would have been rejected."""


def machines(
    strings: Strings, counts: Numbers, size: int, rng: np.random.Generator
) -> Iterator[tuple[Walked, float]]:
    """Ever more machines, each with about the nanoseconds that it took. Strings are distinct."""
    weights, lengths = (counts**_REPEATS_POWER).astype(np.float32), strings.lengths
    stopping = not 0 < lengths.std() < _CUT_SPREAD * lengths.mean()
    # Renewing the matrices costs as much as this many symbols do. Larger batches take fewer steps.
    symbols = max(_BATCH_SYMBOLS, len(strings.alphabet) * size // 8, lengths.mean())
    batch, fewer = int(symbols / (lengths.mean() + 1)) + 1, (_BATCH_SYMBOLS / symbols) ** 0.5
    machine = None
    while True:
        passes = Passes(strings, size)
        moves, stops = _first_counts(passes.matrices.shape, machine, rng)
        steps = int(fewer * (_LATER_STEPS if machine else _FIRST_STEPS))
        batches = rng.integers(len(strings), size=(steps, batch))
        fit_stepwise(passes, moves, stops if stopping else None, weights, batches)
        machine = _determinized(passes, weights, stopping)
        work = (
            steps * (moves.size + 4 * size * symbols)
            + _TRANSITION_WORK * (machine.table >= 0).sum()
        )
        yield machine, work


def _first_counts(
    shape: tuple[int, ...], machine: Walked | None, rng: np.random.Generator
) -> tuple[Matrix, Matrix]:
    moves = rng.standard_exponential(shape, np.float32) * np.float32(
        _FRESH_SHARE / shape[0] / shape[1]
    )
    stops = np.full(shape[1], _FRESH_SHARE / 10, np.float32)
    if machine:
        table, totals = machine.table[: shape[1]], machine.moves.sum(axis=1) + machine.stops
        state, symbol = np.nonzero((table >= 0) & (table < shape[1]))
        moves[symbol, state, table[state, symbol]] += machine.moves[state, symbol] / totals[state]
        stops[: len(table)] += (machine.stops / totals)[: len(table)]
    return moves, stops


def _determinized(passes: Passes, weights: Matrix, stopping: bool) -> Walked:
    """Settle the busiest open transition first, since it has the most evidence."""
    strings, (n_symbols, size, _) = passes.strings, passes.matrices.shape
    most = 4 * size
    table, known = np.full((most, n_symbols + 1), -1, np.int32), 0
    loads, users = np.zeros((2, *table.shape))  # The last column is for strings that end.
    beliefs, masses = np.zeros((most, size), np.float32), np.zeros(most)
    places, ends = strings.offsets[:-1].copy(), strings.offsets[1:]
    waiting, cell = np.full(len(strings), -1), -1
    while not known or cell >= 0:
        group = np.flatnonzero(waiting == cell)
        heard = group[:_REMAINDERS]
        futures = passes.futures(places[heard], ends[heard], _REMAINDER_LENGTH)
        belief, mass = _best_mixture(futures, weights[heard]), weights[heard].sum()
        ratios = futures @ beliefs[:known].T / (futures @ belief)[:, None]
        gains = weights[heard] @ np.log(ratios + _SURPRISE)
        is_new = not known or (gains.max() < -_STATE_COST and known < most)
        state = known if is_new else int(gains.argmax())
        known, masses[state] = known + is_new, masses[state] + mass
        beliefs[state] += (belief - beliefs[state]) * mass / masses[state]
        if cell >= 0:
            table.flat[cell] = state
        cell = _advance(
            strings.symbols, places, ends, weights, group, state, waiting, table, loads, users
        )
    table, moves, stops = table[:known, :-1], loads[:known, :-1], loads[:known, -1]
    naming = (table >= 0).sum() * np.log(table.size + known)
    length = naming + _entropy(loads if stopping else moves)
    return Walked(table, moves, stops, length, int((users == 1).sum()))


@kernel
def _advance(
    symbols: Codes, places: Numbers, ends: Numbers, weights: Matrix, group: Numbers, first: int,
    waiting: Numbers, table: Codes, loads: Floats, users: Floats,
) -> int:  # fmt: skip
    """Run a group of strings from a state, each until it ends or must wait at an open transition.

    Returns the open transition with the greatest load, as a position in the table, or -1.
    """
    width = table.shape[1]
    for string in group:
        state = first
        while state >= 0:
            column = symbols[places[string]] if places[string] < ends[string] else width - 1
            loads[state, column] += weights[string]
            users[state, column] += 1
            waiting[string] = state * width + column if column < width - 1 else -1
            state, places[string] = table[state, column], places[string] + 1
    busiest = -1
    for cell in waiting:
        if cell >= 0 and (busiest < 0 or loads.flat[cell] > loads.flat[busiest]):
            busiest = cell
    return busiest


def _best_mixture(futures: Matrix, weights: Matrix) -> Matrix:
    """The mixture of the model's states under which these remainders are likeliest, by EM."""
    belief = np.full(futures.shape[1], 1 / futures.shape[1], np.float32)
    for _ in range(_MIXTURE_ROUNDS):
        belief = belief * ((weights / (futures @ belief)) @ futures) / weights.sum() + 1e-12
    return belief


def _entropy(counts: Floats) -> float:
    totals = np.broadcast_to(counts.sum(axis=1, keepdims=True), counts.shape)
    return -float(counts[counts > 0] @ np.log(counts[counts > 0] / totals[counts > 0]))
