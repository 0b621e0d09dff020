"""`certify`: search for an invariant that shows a model to compute a machine."""

import time
from typing import NamedTuple

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.recode import over
from dmmkit.data.alphabets import Word
from dmmkit.extraction.propose.quantize import Grid
from dmmkit.extraction.prove import boxes
from dmmkit.models.protocols import Model
from dmmkit.models.stateful import BoundedStatefulModel
from dmmkit.support.budget import Budget


class Certificate(NamedTuple):
    boxes: int


class Attempt(NamedTuple):
    certificate: Certificate | None
    basis: str
    """How it was proved, or why it was not."""
    suspects: tuple[Word, ...] = ()
    """Words along which the proof failed. They may be disagreements."""


def can_certify(model: Model) -> bool:
    return isinstance(model, BoundedStatefulModel)


def certify(model: Model, machine: Automaton, budget: Budget, *, thorough: bool) -> Attempt:
    if not isinstance(model, BoundedStatefulModel):
        return Attempt(None, "The model offers no bounds, so nothing can be proved.")
    levels = (5, 9, 33, 129) if thorough else (1, 2, 3)
    end = time.monotonic() + budget.left / 1e9
    found = boxes.prove(
        model, over(machine, tuple(model.alphabet)), Grid.around(model, 0), levels, end
    )
    if not found.boxes:
        return Attempt(None, "The box proof did not succeed.", tuple(found.suspects))
    basis = f"All the hidden states that the model can reach lie in {found.boxes:,} boxes."
    return Attempt(Certificate(found.boxes), basis)


def agreement_length(model: Model, machine: Automaton, budget: Budget) -> int:
    """A length up to which bounds show that every string agrees, or -1."""
    return -1
