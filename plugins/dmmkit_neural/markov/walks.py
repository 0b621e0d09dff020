"""The `walks` source of `hmm`: learn an acceptor from accepted strings alone, as in a log.

The strings are taken to be random walks through an unknown machine, and a hidden Markov model (HMM)
is fitted to them. The HMM has spare states and is not deterministic, so a deterministic machine is
built from its predictions, one transition at a time:

1. Each string runs through the machine until it ends, or waits at an "open" transition, which
   has no target yet.
2. The open transition with the most strings is taken, and the HMM scores their remaining suffixes.
3. It leads to the known state from which those suffixes are likeliest, or to a new state if none
   comes close. A state of the machine is a "belief": a mixture of the HMM's states.

The machine then starts the next HMM, which corrects it further. Fitting the HMM is the main cost.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dmmkit import Strings, kernel
from dmmkit_neural.markov.baum_welch import Floats, fit_stepwise
from dmmkit_neural.markov.forward_backward import Codes, HiddenMarkovModel, Numbers
from dmmkit_neural.simd import Matrix

STATES = 96  # By default. The HMM needs states to spare, and its cost grows with their square.
_REPEATS_POWER = 0.3  # A string seen n times weighs n**0.3, since repeats are seldom independent.
_BATCH_SYMBOLS = 1300  # Small batches give expectation maximization (EM) many updates for its time.
_FIRST_STEPS = 400  # EM needs this many batches from random counts,
_LATER_STEPS = 100  # and fewer when it starts from a machine.
_RANDOM_SHARE = 0.1  # Each state also gets this much in random counts, so that EM can move it.
# A new state must explain the suffixes better than any known one by this many nats. A lower cost
# would make states out of chance differences, and a higher one would merge rare states.
_STATE_COST = 12
_LEAST_RATIO = 1e-3  # One odd suffix cannot count against a state by more than this factor.
_MOST_SUFFIXES = 400  # Only so many are scored at a transition, which bounds its time,
_SUFFIX_LENGTH = 200  # and only so many symbols of each.
_MIXTURE_ROUNDS = 15  # A belief is only compared with others, so its EM need not converge fully.
_TRANSITION_WORK = 400_000  # This estimates the nanoseconds that settling one transition takes.
# Walks that stop by chance vary in length about as much as their mean. If they vary by less than
# this share of it, they were cut to length, and a model of their ends would only learn to count.
_CUT_SPREAD = 0.35


class WeightedMachine(NamedTuple):
    """A partial deterministic machine, with the weight of the strings that use each part of it."""

    table: Codes
    """The target of each state and symbol, or -1."""
    moves: Floats
    """The weight on each transition."""
    stops: Floats
    """The weight of the strings that end in each state."""
    length: float
    """The nats that describe the machine, and the strings given the machine."""
    singletons: int
    """The transitions and ends that are used only once. Each would reject its string if unseen."""


def stop_by_chance(strings: Strings) -> bool:
    """Say whether the strings seem to stop by chance. Strings all of one length count as such."""
    return not 0 < strings.lengths.std() < _CUT_SPREAD * strings.lengths.mean()


def machines(
    strings: Strings, counts: Numbers, size: int, rng: np.random.Generator
) -> Iterator[tuple[WeightedMachine, float]]:
    """Yield machines without end, each with an estimate of the nanoseconds that it took.

    The strings are distinct, `counts` says how often each was seen, and the HMM has `size` states.
    """
    weights, lengths = (counts**_REPEATS_POWER).astype(np.float32), strings.lengths
    stopping = stop_by_chance(strings)
    # A batch should cost no less than updating the matrices does. Larger batches take fewer steps.
    symbols = max(_BATCH_SYMBOLS, len(strings.alphabet) * size // 8, lengths.mean())
    batch_size = int(symbols / (lengths.mean() + 1)) + 1
    machine = None
    while True:
        model = HiddenMarkovModel(strings, size)
        moves, stops = _first_counts(len(strings.alphabet), size, machine, rng)
        steps = int((_BATCH_SYMBOLS / symbols) ** 0.5 * (_LATER_STEPS if machine else _FIRST_STEPS))
        batches = rng.integers(len(strings), size=(steps, batch_size))
        fit_stepwise(model, moves, stops if stopping else None, weights, batches)
        machine = _determinized(model, weights, stopping)
        fitting_work = steps * (moves.size + 4 * size * symbols)
        yield machine, fitting_work + _TRANSITION_WORK * (machine.table >= 0).sum()


def _first_counts(
    n_symbols: int, size: int, machine: WeightedMachine | None, rng: np.random.Generator
) -> tuple[Matrix, Matrix]:
    """Return the counts of moves and stops that EM starts from: noise, plus any machine's."""
    moves = rng.standard_exponential((n_symbols, size, size), np.float32)
    moves *= np.float32(_RANDOM_SHARE / n_symbols / size)
    stops = np.full(size, _RANDOM_SHARE / 10, np.float32)
    if machine:
        table, totals = machine.table[:size], machine.moves.sum(axis=1) + machine.stops
        state, symbol = np.nonzero((table >= 0) & (table < size))
        moves[symbol, state, table[state, symbol]] += machine.moves[state, symbol] / totals[state]
        stops[: len(table)] += (machine.stops / totals)[: len(table)]
    return moves, stops


def _determinized(model: HiddenMarkovModel, weights: Matrix, stopping: bool) -> WeightedMachine:
    """Build the machine. The busiest open transition goes first, since it has the most evidence."""
    strings, (n_symbols, size, _) = model.strings, model.matrices.shape
    most_states = 4 * size  # A machine that needs more than this is memorizing the strings.
    table = np.full((most_states, n_symbols + 1), -1, np.int32)  # The last column is for ends.
    loads, uses = np.zeros((2, *table.shape))  # The weight and the number of strings on each.
    # A state's belief is a weighted mean over its incoming transitions, and its mass their weight.
    beliefs, masses = np.zeros((most_states, size), np.float32), np.zeros(most_states)
    places, ends = strings.offsets[:-1].copy(), strings.offsets[1:]  # Each string's unread suffix.
    # A transition is named by its flat position in the table. All strings first wait at -1.
    waiting, transition, n_states = np.full(len(strings), -1), -1, 0
    while not n_states or transition >= 0:
        group = np.flatnonzero(waiting == transition)
        scored = group[:_MOST_SUFFIXES]
        likelihoods = model.suffix_likelihoods(places[scored], ends[scored], _SUFFIX_LENGTH)
        belief, mass = _best_mixture(likelihoods, weights[scored]), weights[scored].sum()
        ratios = likelihoods @ beliefs[:n_states].T / (likelihoods @ belief)[:, None]
        gains = weights[scored] @ np.log(ratios + _LEAST_RATIO)  # In nats, over a new state.
        if not n_states or (gains.max() < -_STATE_COST and n_states < most_states):
            state, n_states = n_states, n_states + 1
        else:
            state = int(gains.argmax())
        masses[state] += mass
        beliefs[state] += (belief - beliefs[state]) * mass / masses[state]
        if transition >= 0:
            table.flat[transition] = state
        transition = _advance(
            strings.symbols, places, ends, weights, group, state, waiting, table, loads, uses
        )
    table, moves, stops = table[:n_states, :-1], loads[:n_states, :-1], loads[:n_states, -1]
    machine_length = (table >= 0).sum() * np.log(table.size + n_states)  # Naming each transition.
    length = machine_length + _entropy(loads if stopping else moves)
    return WeightedMachine(table, moves, stops, length, singletons=int((uses == 1).sum()))


@kernel
def _advance(
    symbols: Codes, places: Numbers, ends: Numbers, weights: Matrix, group: Numbers, first: int,
    waiting: Numbers, table: Codes, loads: Floats, uses: Floats,
) -> int:  # fmt: skip
    """Run a group of strings from the state `first`, each until it ends or must wait.

    `waiting` gets the transition at which each string stopped, as a flat position in the table, or
    -1 if it ended. Returns the one of these with the greatest load, or -1.
    """
    width = table.shape[1]
    for string in group:
        state = first
        while state >= 0:
            column = symbols[places[string]] if places[string] < ends[string] else width - 1
            loads[state, column] += weights[string]
            uses[state, column] += 1
            waiting[string] = state * width + column if column < width - 1 else -1
            state, places[string] = table[state, column], places[string] + 1
    busiest = -1
    for transition in waiting:
        if transition >= 0 and (busiest < 0 or loads.flat[transition] > loads.flat[busiest]):
            busiest = transition
    return busiest


def _best_mixture(likelihoods: Matrix, weights: Matrix) -> Matrix:
    """Find, by EM, the mixture of states that best explains `likelihoods[suffix, HMM state]`."""
    belief = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1], np.float32)
    for _ in range(_MIXTURE_ROUNDS):
        belief = belief * ((weights / (likelihoods @ belief)) @ likelihoods) / weights.sum()
        belief += 1e-12  # No suffix may become impossible, since its likelihood is a divisor.
    return belief


def _entropy(counts: Floats) -> float:
    """Count the nats that all the choices take, when each state's row has its own frequencies."""
    totals = np.broadcast_to(counts.sum(axis=1, keepdims=True), counts.shape)
    return -float(counts[counts > 0] @ np.log(counts[counts > 0] / totals[counts > 0]))
