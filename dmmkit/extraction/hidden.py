"""Helpers for the methods that look inside a recurrent model.

Such a model has a hidden state, a vector that its `step` advances by one symbol and its `output`
scores. The vector's entries are its *units*. States are handled in batches, one in each row of an
array. Budgets count *work* in place of time: a work of 1 is about a nanosecond of arithmetic.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Kind
from dmmkit.automata.minimize import minimize
from dmmkit.automata.recode import as_mealy
from dmmkit.data.alphabets import BINARY
from dmmkit.models import answers
from dmmkit.models.protocols import Model
from dmmkit.models.stateful import StatefulModel, States, Symbols

CALL_WORK = 100_000
"""The fixed work of one call of `step`, however few rows it has."""
_WALKS = 32
"""The default number of random strings, which is enough to estimate the range of the units."""
_WALK_LENGTH = 24
"""The length of a random walk. It need only reach the usual hidden states, not the rare ones."""


def step_work(model: StatefulModel) -> int:
    """Estimate the work of stepping one row. The coefficients were fitted on GRUs and LSTMs."""
    units = np.size(model.start())
    return 20 + 10 * units + units**2 // 4


def successors(count: int, n_symbols: int) -> tuple[NDArray[np.intp], Symbols]:
    """Return every pair of one of `count` rows and a symbol, in a transition table's order."""
    return np.divmod(np.arange(count * n_symbols), n_symbols)


def visited_states(model: StatefulModel, rng: np.random.Generator, count: int = _WALKS) -> States:
    """Return the start state, and then the states after each symbol of `count` random strings."""
    states = np.tile(model.start(), (count, 1))
    visited = [states[:1]]
    for symbols in rng.integers(len(model.alphabet), size=(_WALK_LENGTH, count)):
        visited.append(states := model.step(states, symbols))
    return np.concatenate(visited)


def class_scores(model: StatefulModel, states: States) -> States:
    """Return a column of scores for each class. An acceptor's score is set beside 0 for reject."""
    scores = np.asarray(model.output(states))
    return scores if scores.ndim == 2 else np.column_stack([np.zeros_like(scores), scores])


def state_answers(model: StatefulModel, states: States) -> NDArray[np.intp]:
    """Return the class that each hidden state gives. The first class wins a tie."""
    return np.nan_to_num(class_scores(model, states), nan=-np.inf).argmax(axis=1)


def model_machine(model: Model, table: ArrayLike, outputs: ArrayLike, start: int = 0) -> Automaton:
    """Build the minimal machine of the model's kind from a transition table.

    `outputs` are positions in the model's classes, one for each state or for each transition.
    """
    transitions, codes = np.array(table, np.int32), np.array(outputs, np.int32)
    classes, mealy = answers.classes_of(model), answers.kind_of(model) == "mealy"
    kind: Kind = "dfa" if classes == BINARY else "moore"
    if codes.ndim == 2:
        kind = "mealy"
    codes = codes.reshape(len(transitions), -1)
    machine = Automaton.unchecked(transitions, codes, start, tuple(model.alphabet), kind, classes)
    return minimize(as_mealy(machine) if mealy else machine)
