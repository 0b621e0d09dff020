"""How much of the past a machine remembers."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Unpack, cast

from dmmkit import automata, logic
from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import is_circuit, minimize
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.data.alphabets import Word
from dmmkit.errors import LimitError
from dmmkit.support import phrases

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton
    from dmmkit.automata.edges import Table


class Definiteness:
    """The minimal machine's order or, when it has none, two `states` that a `loop` keeps apart.

    Each is worked out when it is first asked for. With the `written` machine, and the `classes` of
    its states, the witness has the user's own state names.
    """

    def __init__(
        self,
        minimal: "Automaton | int | None",
        written: "Automaton | None" = None,
        classes: "Table | None" = None,
    ) -> None:
        """In place of the `minimal` machine, its order may be given: then there is no witness."""
        self._minimal, self._written, self._classes = minimal, written, classes

    @cached_property
    def order(self) -> int | None:
        """The least number of recent inputs that fix the state."""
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
                    f"{phrases.word_text(loop, most=40)} is read."
                )
        return "Not definite: no number of recent inputs fixes the state."


@takes_reading
def definiteness(machine: MachineLike, **reading: Unpack[Reading]) -> Definiteness:
    """Whether some number of recent inputs fixes the minimal machine's state."""
    found = resolve.machine(machine, **reading)
    found.require_specified()
    if resolve.is_function(found):
        return Definiteness(found.order)
    if is_circuit(found) and not logic.sequential.spaces.is_small(found):
        return Definiteness(logic.sequential.spaces.census(found).definite_order)
    listed = found.listed()
    minimal, classes = automata.minimize.minimize_with_classes(listed)
    return Definiteness(minimal, None if found.kind == "nfa" else listed, classes)


@takes_reading
def finite_memory_order(machine: MachineLike, **reading: Unpack[Reading]) -> int | None:
    """The least number of recent inputs and outputs that fix the minimal machine's state."""
    found = resolve.machine(machine, **reading)
    found.require_specified()
    return automata.finite_memory.finite_memory_order(minimize(found))
