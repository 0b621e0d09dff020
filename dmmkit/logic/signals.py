"""Named signals with delays, and the decision-diagram variables that stand for them.

The code for decision diagrams knows only numbered variables, called *taps*, whose numbers are
called delays. A `Signature` gives each of some named signals a tap, so that a circuit's equations
can use that code. A tap's number is then just a position, whatever the signal's own delay.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from dmmkit import limits
from dmmkit.data import alphabets
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd

if TYPE_CHECKING:
    from dmmkit.logic.syntax.expression import Expression


class Signal(NamedTuple):
    """The value that `name` had `delay` steps ago. A mapping function's one input has no name."""

    name: str
    delay: int = 0

    def __str__(self) -> str:
        return f"{self.name}[k-{self.delay}]" if self.delay else self.name


class Signature:
    """An order of signals. The one at position `i` is `bdd.tap(i)`, so the last is on top."""

    def __init__(self, signals: Iterable[tuple[str, int]]) -> None:
        self.signals = tuple(Signal(*signal) for signal in signals)
        limits.DEPTH.check(len(self.signals), "The function has {} variables")
        self.position = {signal: position for position, signal in enumerate(self.signals)}

    @classmethod
    def of_columns(cls, names: Iterable[str]) -> "Signature":
        """Order a table's columns as a binary number's digits: the first is the highest tap."""
        return cls(reversed([Signal(name) for name in names]))

    def variable(self, signal: Signal) -> Bdd:
        return bdd.tap(self.position[signal])

    def as_taps(self, expression: "Expression") -> "Expression":
        """Replace each signal by its tap, which is a signal with no name. `named` undoes this."""
        return expression.renamed(lambda signal: Signal("", self.position[signal]))

    def named(self, expression: "Expression") -> "Expression":
        return expression.renamed(lambda tap: self.signals[tap.delay])


def alphabetical(names: Iterable[str]) -> tuple[str, ...]:
    """Sort the distinct names, whatever their case, with `x2` before `x10`."""
    distinct = sorted(set(names))
    rank = alphabets.symbol_codes(alphabets.sorted_alphabet(name.lower() for name in distinct))
    return tuple(sorted(distinct, key=lambda name: rank[name.lower()]))
