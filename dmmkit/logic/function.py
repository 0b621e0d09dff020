"""`MappingFunction`: a Boolean function of the last `depth` inputs, and the machine it defines.

Arrays are imported where they are used, so that a purely symbolic question never loads numpy.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar

from dmmkit import limits
from dmmkit.data import alphabets
from dmmkit.errors import FormulaError, LimitError, MachineError
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd, NodeTable
from dmmkit.logic.shorten import short_expression
from dmmkit.logic.syntax.expression import Expression
from dmmkit.support.notebook import Displayable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, repr=False)
class MappingFunction(Displayable):
    """A word is accepted when the function is 1 on its last `depth` symbols, after `start`.

    Windows are written oldest input first. Make one with `dmmkit.parse` or a `from_*` method.
    """

    root: Bdd
    depth: int
    start: str
    written: Expression | None = field(default=None, compare=False)
    dont_care: Bdd | None = field(default=None, compare=False)
    """Windows that a truth table left open. The function is 0 on them."""

    alphabet: ClassVar[alphabets.Alphabet] = alphabets.BINARY

    def __post_init__(self) -> None:
        _check_depth(self.depth, self.order)
        if (
            not isinstance(self.start, str)
            or self.start.strip("01")
            or len(self.start) != self.depth
        ):
            raise FormulaError(
                f"The start must be a window of {self.depth} binary digits, oldest first, "
                f"not {self.start!r}."
            )

    @classmethod
    def from_bdd(
        cls, root: Bdd, depth: int | None = None, start: str | None = None, **extra: Any
    ) -> "MappingFunction":
        depth = bdd.top_delay(root) + 1 if depth is None else depth
        _check_depth(depth, 0)
        return cls(root, int(depth), "0" * depth if start is None else start, **extra)

    @classmethod
    def from_expression(
        cls, expression: Expression, depth: int | None = None, start: str | None = None
    ) -> "MappingFunction":
        needed = expression.depth
        depth = needed if depth is None else depth
        _check_depth(depth, needed)
        return cls.from_bdd(expression.to_bdd(), depth, start, written=expression)

    @classmethod
    def from_truth_table(cls, values: "ArrayLike", start: str | None = None) -> "MappingFunction":
        """From the 2^depth values, in the binary order of their windows."""
        from dmmkit.logic.tables import truth_table_bdd

        return cls.from_bdd(*truth_table_bdd(values), start)

    @classmethod
    @bdd.limited()
    def from_node_table(
        cls, table: NodeTable, depth: int, start: str, dont_care: NodeTable | None = None
    ) -> "MappingFunction":
        open_windows = dont_care and bdd.from_node_table(dont_care)
        return cls(bdd.from_node_table(table), depth, start, dont_care=open_windows)

    @classmethod
    def from_sympy(cls, expression: Any, **options: Any) -> "MappingFunction":
        """From a sympy Boolean in symbols named as taps. Options are those of `dmmkit.parse`."""
        from dmmkit.logic.syntax.sympy_form import from_sympy

        return from_sympy(expression, **options)

    @property
    def order(self) -> int:
        """The depth that the function really needs: its oldest tap that matters, plus one."""
        return bdd.top_delay(self.root) + 1

    @property
    def n_states(self) -> int:
        """The states of the de Bruijn automaton, one for each window."""
        return 1 << self.depth

    @cached_property
    def node_table(self) -> NodeTable:
        return bdd.node_table(self.root)

    @cached_property
    def taps(self) -> tuple[int, ...]:
        """The delays on which the function depends, newest first."""
        return tuple(sorted({delay for delay, _, _ in self.node_table.rows[2:]}))

    @cached_property
    def expression(self) -> Expression:
        """The formula as it was written, or else a short one."""
        return self.written or short_expression(self.root)

    def brief(self, max_literals: int = 60) -> str | None:
        """The formula, if one of about this length can be found."""
        if self.written and len(text := str(self.written)) <= 8 * max_literals:
            return text
        try:
            return str(short_expression(self.root, max_literals))
        except LimitError:
            return None

    def to_latex(self) -> str:
        return self.expression.to_latex()

    def to_sympy(self) -> Any:
        from dmmkit.logic.syntax.sympy_form import to_sympy

        return to_sympy(self.expression)

    def with_window(self, depth: int | None = None, start: str | None = None) -> "MappingFunction":
        """The same function on a window of another depth, or from another start."""
        depth = self.depth if depth is None else depth
        _check_depth(depth, self.order)
        if depth == self.depth and start is None:
            return self  # With all that it has cached.
        padded = self.start.zfill(depth)
        return replace(
            self,
            depth=depth,
            start=padded[len(padded) - depth :] if start is None else start,
            written=self.written if depth >= self.depth else None,
            dont_care=self.dont_care if depth >= self.depth else None,
        )

    def shares_start(self, other: "MappingFunction") -> bool:
        """Whether the two start windows agree on the taps that both have."""
        return self.start.endswith(other.start) or other.start.endswith(self.start)

    def shortened(self) -> "MappingFunction":
        """The same function with a shorter formula, where one can be found."""
        if self.written is None:
            return self
        try:
            return replace(self, written=short_expression(self.root, self.written.literals - 1))
        except LimitError:
            return self

    def window_after(self, word: Iterable[object]) -> str:
        """The name of the state that a word reaches."""
        digits = self.start + "".join(
            alphabets.BINARY[c] for c in alphabets.encode(word, alphabets.BINARY)
        )
        return digits[len(digits) - self.depth :]

    def accepts(self, word: Iterable[object]) -> bool:
        return bdd.follow(self.root, self.window_after(word)).valid()

    def predict(self, strings: Iterable[Any]) -> "NDArray[np.bool_]":
        """`accepts` for many words at once."""
        from dmmkit.logic.tables import evaluate

        return evaluate(self.node_table, self.start, strings)

    def truth_table(self) -> "NDArray[np.bool_]":
        from dmmkit.logic.tables import truth_table

        return truth_table(self.node_table, self.depth)

    def count_windows(self) -> int:
        """The windows on which the function is 1."""
        return bdd.count(self.root, self.depth)

    @bdd.limited()
    def _combined(self, other: object, apply: Callable[[Bdd, Bdd], Bdd]) -> "MappingFunction":
        if not isinstance(other, MappingFunction):
            return NotImplemented
        if not self.shares_start(other):
            raise MachineError(f"The start windows {self.start} and {other.start} disagree.")
        longer = max(self.start, other.start, key=len)
        return MappingFunction(apply(self.root, other.root), len(longer), longer)

    def __and__(self, other: "MappingFunction") -> "MappingFunction":
        return self._combined(other, Bdd.__and__)

    def __or__(self, other: "MappingFunction") -> "MappingFunction":
        return self._combined(other, Bdd.__or__)

    def __xor__(self, other: "MappingFunction") -> "MappingFunction":
        return self._combined(other, Bdd.__xor__)

    @bdd.limited()
    def __invert__(self) -> "MappingFunction":
        return MappingFunction(~self.root, self.depth, self.start)

    def __reduce__(self) -> tuple[Any, ...]:
        open_windows = None if self.dont_care is None else bdd.node_table(self.dont_care)
        text = self.written and str(self.written)
        return _unpickle, (text, self.node_table, self.depth, self.start, open_windows)

    def __str__(self) -> str:
        return str(self.expression)

    def __repr__(self) -> str:
        return f"<function of depth {self.depth}: {self.brief() or 'no short formula'}>"


def _check_depth(depth: object, needed: int) -> None:
    if not isinstance(depth, Integral) or depth < 0:
        raise FormulaError(f"The depth must be a whole number of 0 or more, not {depth!r}.")
    if depth < needed:
        raise FormulaError(
            f"The tap u{needed - 1} needs a depth of at least {needed}, not {depth}."
        )
    limits.DEPTH.check(int(depth), "The window has depth {}")


def _unpickle(text: str | None, *parts: Any) -> MappingFunction:
    from dmmkit.logic.syntax.parser import parse_expression

    function = MappingFunction.from_node_table(*parts)
    return replace(function, written=parse_expression(text)) if text else function
