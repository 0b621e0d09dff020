"""`Combinational`: functions of named inputs, with no memory and perhaps with don't-cares."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from dmmkit import logic
from dmmkit.automata.machine import Words
from dmmkit.data.symbol_sets import cube
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.circuit import Circuit, names_text
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.signals import Signature
from dmmkit.logic.syntax.expression import Expression

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from dmmkit.automata.automaton import Automaton


class Combinational(Circuit):
    """A circuit of one state, held as a `MappingFunction` for each output.

    Their windows are the rows of the truth table: the first input is the oldest tap.
    """

    def __init__(self, inputs: Sequence[str], functions: Mapping[str, MappingFunction]) -> None:
        self.inputs, self.registers, self.stored, self.ones = tuple(inputs), {}, (), frozenset()
        self._output_order = tuple(functions)
        self.depths = dict.fromkeys((*inputs, *functions), 0)
        self.signature = Signature.of_columns(inputs)
        self.functions = {name: each.with_window(len(inputs)) for name, each in functions.items()}

    @classmethod
    def from_columns(
        cls, inputs: Sequence[str], ones: Mapping[str, Bdd], free: Mapping[str, Bdd] | None = None
    ) -> "Combinational":
        """From the rows on which each output is 1, and those on which it is a don't-care."""
        return cls(
            inputs,
            {
                name: MappingFunction.from_bdd(root, len(inputs), dont_care=(free or {}).get(name))
                for name, root in ones.items()
            },
        )

    @classmethod
    def of(cls, function: MappingFunction) -> "Combinational":
        """A function of a window as one of its columns, in their names if it has them."""
        *inputs, output = function.columns or (
            *(f"u{delay}" for delay in reversed(range(function.depth))),
            "y",
        )
        return cls(inputs, {output: function})

    def named(self, expression: Expression) -> Expression:
        """An expression of taps in the inputs' names."""
        return self.signature.named(expression)

    @cached_property
    def outputs(self) -> dict[str, Expression]:  # type: ignore[override]
        """Equations that meet the functions, whatever values they give the don't-cares."""
        return {name: self.named(each.expression) for name, each in self.functions.items()}

    @property
    def is_written(self) -> bool:
        """Whether it was given as expressions, and not as a table."""
        return all(each.written is not None for each in self.functions.values())

    @property
    def has_dont_cares(self) -> bool:
        return any(each.dont_care is not None for each in self.functions.values())

    def filled(self, bit: int) -> "Combinational":
        return Combinational(self.inputs, {n: f.filled(bit) for n, f in self.functions.items()})

    def output(self, state: str, symbol: str | None = None) -> str | None:
        if symbol is None:
            return None
        bits = [each.output(self.bits_of(symbol)) for each in self.functions.values()]
        return cube("".join(bit or "-" for bit in bits)) if any(bits) else None

    def step(self, state: str, symbol: str) -> str:
        self.bits_of(symbol)
        return state

    def step_outputs(self, strings: Words) -> "NDArray[np.int32]":
        """`MISSING` where any output is a don't-care."""
        return logic.listing.row_outputs(self, strings)

    def listed(self) -> "Automaton":
        return logic.listing.listed_rows(self)

    @bdd.limited()
    def over(self, inputs: Sequence[str]) -> "Combinational":
        if tuple(inputs) == self.inputs:
            return self
        signature, new = Signature.of_columns(inputs), self._names_beside(inputs)

        def moved(node: Bdd) -> Bdd:
            table = bdd.node_table(node)
            return bdd.from_node_table(
                table, lambda tap: signature.variable(self.signature.signals[tap])
            )

        def function(old: MappingFunction) -> MappingFunction:
            if old.dont_care is None:
                return MappingFunction.from_expression(
                    signature.as_taps(self.named(old.expression))
                )
            return MappingFunction.from_bdd(
                moved(old.root), len(inputs), dont_care=moved(old.dont_care)
            )

        return Combinational(
            inputs, {new[name]: function(old) for name, old in self.functions.items()}
        )

    def starting_at(self, name: str) -> "Combinational":
        self.state(name)
        return self

    @property
    def reading(self) -> str:
        return f"Read as a combinational function of the {names_text('input', self.inputs)}."

    def __eq__(self, other: object) -> bool:
        """The same names, in the same order, and the same values, however they were written."""
        return (
            isinstance(other, Combinational)
            and self.inputs == other.inputs
            and [*self.functions.items()] == [*other.functions.items()]
        )

    def __hash__(self) -> int:
        return hash((self.inputs, *self.functions))

    def __reduce__(self) -> tuple[object, ...]:
        return Combinational, (self.inputs, self.functions)
