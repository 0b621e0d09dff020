"""How much of the past a machine remembers.

A machine is *definite* of order d if its last d inputs fix its state, whatever came before. It has
*finite memory* of order d if its last d inputs and outputs together do. Both are asked of the
minimal machine, so they depend only on behaviour.
"""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Unpack, cast

from dmmkit import automata, logic
from dmmkit.analysis import resolve
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.data.alphabets import Word
from dmmkit.errors import LimitError
from dmmkit.support import phrases

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton
    from dmmkit.automata.edges import Table

_SYMBOLS_SHOWN = 40  # A longer loop would not leave its sentence room on a line or two.


class Definiteness:
    """The result of `definiteness`: how many recent inputs fix the state, or why no number does.

    It is made from the `minimal` machine or, if that is already known, from just the order. If
    `written` is the user's machine, and `classes` gives the minimal state of each of its states,
    then `states` has the user's own names.

    Attributes
    ----------
    order : int or None
        The least number of recent inputs that fix the state, or None if no number does.
    states, loop : (str, str) and word, or None
        Two different states, and a word that leads each back to itself or to an equivalent. Both
        are None if the machine is definite, or is a circuit that is too large to list.

    Examples
    --------
    >>> print(dmmkit.definiteness("tomita-1"))
    Not definite: states q0 and q1 stay apart however often "1" is read.
    """

    def __init__(
        self,
        minimal: "Automaton | int | None",
        written: "Automaton | None" = None,
        classes: "Table | None" = None,
    ) -> None:
        self._minimal, self._written, self._classes = minimal, written, classes

    @cached_property
    def order(self) -> int | None:
        known = self._minimal
        return known if isinstance(known, int | None) else automata.definite.definite_order(known)

    @property
    def states(self) -> tuple[str, str] | None:
        return self._witness[0] if self.order is None and self._minimal is not None else None

    @property
    def loop(self) -> Word | None:
        return self._witness[1] if self.states else None

    @cached_property
    def _witness(self) -> tuple[tuple[str, str], Word]:
        minimal = cast("Automaton", self._minimal)
        (first, second), word = automata.definite.endless_loop(minimal)
        if self._written is None or self._classes is None:
            return (minimal.names[first], minimal.names[second]), word
        # A class is named after its first member in the user's machine.
        first, second = (int((self._classes == state).argmax()) for state in (first, second))
        return (self._written.names[first], self._written.names[second]), word

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Definiteness) and self.order == other.order

    def __hash__(self) -> int:
        return hash(self.order)

    def __repr__(self) -> str:
        return f"Definiteness(order={self.order})"

    def __str__(self) -> str:
        if self.order == 0:
            return "Definite of order 0: the minimal machine has one state."
        if self.order is not None:
            inputs = "input fixes" if self.order == 1 else f"{self.order:,} inputs fix"
            return (
                f"Definite of order {self.order:,}: the last {inputs} the minimal machine's state."
            )
        with suppress(LimitError):
            if self.states:
                (first, second), loop = self._witness
                whose = " of the minimal DFA" if self._written is None else ""
                return (
                    f"Not definite: states {first} and {second}{whose} stay apart however often "
                    f"{phrases.word_text(loop, most=_SYMBOLS_SHOWN)} is read."
                )
        return "Not definite: no number of recent inputs fixes the state."


@takes_reading
def definiteness(machine: MachineLike, **reading: Unpack[Reading]) -> Definiteness:
    """Find how many recent inputs fix the minimal machine's state, if any number does.

    Parameters
    ----------
    machine : Machine, str or path
        A machine without don't-cares, as anything that `dmmkit.machine` takes.
    **reading
        The options of `dmmkit.machine`.

    Returns
    -------
    Definiteness
        Its `order` is that number. If it is None, the word `loop` keeps two `states` apart.

    Raises
    ------
    MachineError
        If it has don't-cares, or is an event machine.
    LimitError
        If the states that must be listed are too many.

    Examples
    --------
    >>> dmmkit.definiteness("regex:[01]*101").order
    3
    """
    found = resolve.machine(machine, **reading)
    found.require_specified()
    if (function := found.as_function()) is not None:  # A function of the last few inputs.
        return Definiteness(function.order)
    circuit = found.as_circuit()
    # A large circuit's order comes from a count of its states that lists none of them.
    if circuit is not None and not logic.sequential.spaces.is_small(circuit):
        return Definiteness(logic.sequential.spaces.census(circuit).definite_order)
    listed = found.listed()
    minimal, classes = automata.minimize.minimize_with_classes(listed)
    # An NFA's listed states are sets that the user never wrote, so their names would not help.
    return Definiteness(minimal, listed if found.is_deterministic else None, classes)


@takes_reading
def finite_memory_order(machine: MachineLike, **reading: Unpack[Reading]) -> int | None:
    """Find how many recent inputs and outputs fix the minimal machine's state (Kohavi's order).

    Parameters
    ----------
    machine : Machine, str or path
        A machine without don't-cares, as anything that `dmmkit.machine` takes.
    **reading
        The options of `dmmkit.machine`.

    Returns
    -------
    int or None
        None if no number is enough.

    Raises
    ------
    MachineError
        If it has don't-cares, or is an event machine.
    LimitError
        If the states that must be listed are too many.

    Examples
    --------
    >>> dmmkit.finite_memory_order("y = u ^ y[k-3]")
    3
    """
    found = resolve.machine(machine, **reading)
    found.require_specified()
    return automata.finite_memory.finite_memory_order(found.minimal())
