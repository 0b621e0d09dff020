"""What the methods that look at a model's hidden states share."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.minimize import minimize
from dmmkit.automata.recode import as_mealy
from dmmkit.data.alphabets import BINARY
from dmmkit.models import answers
from dmmkit.models.protocols import Model
from dmmkit.models.stateful import StatefulModel, States, Symbols

CALL_WORK = 100_000
"""The cost of a call of `step`, however few its rows, with the arrays around it."""
_WALKS, _WALK_LENGTH = 32, 24


def step_work(model: StatefulModel) -> int:
    """The cost of one row's step, as measured on gated networks."""
    units = np.size(model.start())
    return 20 + 10 * units + units**2 // 4


def successors(count: int, n_symbols: int) -> tuple[NDArray[np.intp], Symbols]:
    """Every pair of a row and a symbol, in the order of a transition table."""
    return np.divmod(np.arange(count * n_symbols), n_symbols)


def walks(model: StatefulModel, rng: np.random.Generator, count: int = _WALKS) -> Iterator[States]:
    """The hidden states after each symbol of some random strings, the start state first."""
    states = np.tile(model.start(), (count, 1))
    yield states[:1]
    for symbols in rng.integers(len(model.alphabet), size=(_WALK_LENGTH, count)):
        yield (states := model.step(states, symbols))


def class_scores(model: StatefulModel, states: States) -> States:
    """A column for each class. The first of the largest is the answer."""
    scores = np.asarray(model.output(states))
    return scores if scores.ndim == 2 else np.column_stack([np.zeros_like(scores), scores])


def state_answers(model: StatefulModel, states: States) -> NDArray[np.intp]:
    return np.nan_to_num(class_scores(model, states), nan=-np.inf).argmax(axis=1)


def model_machine(model: Model, table: ArrayLike, outputs: ArrayLike, start: int = 0) -> Automaton:
    """A minimal machine of the model's kind, from an answer for each state or each transition."""
    transitions, codes = np.array(table, np.int32), np.array(outputs, np.int32)
    classes, mealy = answers.classes_of(model), answers.kind_of(model) == "mealy"
    machine = Automaton.unchecked(
        transitions,
        codes.reshape(len(transitions), -1),
        start,
        tuple(model.alphabet),
        "mealy" if codes.ndim == 2 else "dfa" if classes == BINARY else "moore",
        classes,
    )
    return minimize(as_mealy(machine) if mealy else machine)
