"""How much of the past a machine remembers, and the formula of one that remembers little."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import minimize
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Word
from dmmkit.errors import LimitError
from dmmkit.support import phrases
from dmmkit.support.notebook import Displayable

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton
    from dmmkit.logic.function import MappingFunction


@dataclass(frozen=True)
class Definiteness:
    """The minimal machine's order or, when it has none, two `states` that a `loop` keeps apart."""

    order: int | None
    """The least number of recent inputs that fix the state."""
    _minimal: Any = field(default=None, repr=False, compare=False)
    _written: Any = field(default=None, repr=False, compare=False)
    _classes: Any = field(default=None, repr=False, compare=False)

    @property
    def states(self) -> tuple[str, str] | None:
        return None if self.order is not None else self._witness[0]

    @property
    def loop(self) -> Word | None:
        return None if self.order is not None else self._witness[1]

    @cached_property
    def _witness(self) -> tuple[tuple[str, str], Word]:
        from dmmkit.automata.definite import endless_loop
        from dmmkit.automata.minimize import minimize_with_classes

        (first, second), symbols = endless_loop(self._minimal)
        names = self._minimal.names
        if self._written is not None:
            names, classes = self._written.names, self._classes
            if classes is None:  # `definiteness` leaves them until a witness is wanted.
                classes = minimize_with_classes(self._written)[1]
            first, second = ((classes == state).argmax() for state in (first, second))
        return (names[first], names[second]), alphabets.decode(symbols, self._minimal.alphabet)

    def __str__(self) -> str:
        if self.order == 0:
            return "Definite of order 0: the minimal machine has one state."
        if self.order is not None:
            inputs = "input fixes" if self.order == 1 else f"{self.order:,} inputs fix"
            return (
                f"Definite of order {self.order:,}: the last {inputs} the minimal machine's state."
            )
        try:
            (first, second), loop = self._witness
        except LimitError:
            return "Not definite: no number of recent inputs fixes the state."
        whose = " of the minimal DFA" if self._written is None else ""
        return (
            f"Not definite: states {first} and {second}{whose} stay apart however often "
            f"{phrases.word_text(loop, most=40)} is read."
        )


def definiteness(machine: Any, **options: Any) -> Definiteness:
    """Whether some number of recent inputs fixes the minimal machine's state."""
    found: Any = resolve.deterministic(machine, **options)
    if resolve.is_function(found):
        return Definiteness(found.order)
    return definiteness_of(minimize(found), found)


def definiteness_of(minimal: "Automaton", written: Any = None, classes: Any = None) -> Definiteness:
    """With the `written` machine, the witness has the user's own state names."""
    from dmmkit.automata.definite import definite_order

    return Definiteness(definite_order(minimal), minimal, written, classes)


def finite_memory_order(machine: Any, **options: Any) -> int | None:
    """The least number of recent inputs and outputs that fix the minimal machine's state."""
    from dmmkit.automata import finite_memory

    return finite_memory.finite_memory_order(minimize(machine, **options))


@dataclass(frozen=True)
class Formula(Displayable):
    """`dmmkit.parse(formula, depth=depth, start=start)` reads it back as `function`."""

    formula: str
    depth: int
    start: str
    function: "MappingFunction" = field(repr=False)

    @property
    def latex(self) -> str:
        return self.function.to_latex()

    @property
    def sympy(self) -> Any:
        return self.function.to_sympy()

    def to_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("formula", "depth", "start", "latex")}

    def __str__(self) -> str:
        start = self.start if "1" in self.start or 0 < self.depth <= 64 else "all zeros"
        return f"{self.formula}\nDepth {self.depth:,}; start window {start}."


def formula(machine: Any, **options: Any) -> Formula:
    """A short mapping function, of least depth, for a definite binary machine."""
    found: Any = resolve.deterministic(machine, **options)
    if resolve.is_function(found):
        function = found.with_window(found.order).shortened()
    else:
        from dmmkit.logic.from_automaton import function_of

        function = function_of(found)
    return Formula(str(function), function.depth, function.start, function)
