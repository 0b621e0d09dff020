"""`Combinational`: Boolean functions of named inputs, with no memory and perhaps with don't-cares.

It is a circuit with one state. Each output is held as a `MappingFunction`, a Boolean function of a
*window* of recent bits. Here a window is a row of the truth table, with the first input as its
oldest bit. Equations are found only on request, since a large table may have no short ones.
A `Signature` maps the inputs' names to a function's variables, or *taps*: the last input is tap 0.
"""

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
    """Boolean functions of the same named inputs, such as a truth table with several outputs.

    Parameters
    ----------
    inputs : sequence of str
        The names of the inputs. The first is the highest bit of a row's number.
    functions : mapping from str to MappingFunction
        Each output, as a function of a window that has one bit for each input.

    Attributes
    ----------
    functions : dict from str to MappingFunction

    Examples
    --------
    >>> table = dmmkit.parse("F(A,B) = m(1) + d(3)")
    >>> table.run(["00", "01", "11"])
    ['0', '1', None]
    >>> table.functions["F"].count_windows()
    1
    """

    def __init__(self, inputs: Sequence[str], functions: Mapping[str, MappingFunction]) -> None:
        # These are the attributes of `Circuit`, whose own constructor would need the equations.
        self.inputs, self.registers, self.wires = tuple(inputs), {}, {}
        self.stored, self.ones, self._order = (), frozenset(), tuple(functions)
        self.depths = dict.fromkeys((*inputs, *functions), 0)  # No signal is read with a delay.
        self.signature = Signature.of_columns(inputs)
        self.functions = {name: each.with_window(len(inputs)) for name, each in functions.items()}

    @classmethod
    def of(cls, function: MappingFunction) -> "Combinational":
        """Internal: a function of a window as a truth table, with an input for each bit.

        If the function came from a table, the table's headings name the signals.
        """
        taps = [f"u{delay}" for delay in reversed(range(function.depth))]
        *inputs, output = function.columns or (*taps, "y")
        return cls(inputs, {output: function})

    @cached_property
    def outputs(self) -> dict[str, Expression]:  # type: ignore[override]
        """Equations that meet the functions, whatever values they give the don't-cares."""
        return {
            name: self.signature.named(each.expression) for name, each in self.functions.items()
        }

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(self.functions)

    @property
    def has_dont_cares(self) -> bool:
        return any(each.dont_care is not None for each in self.functions.values())

    def filled(self, bit: int) -> "Combinational":
        return Combinational(self.inputs, {n: f.filled(bit) for n, f in self.functions.items()})

    def output(self, state: str, symbol: str | None = None) -> str | None:
        if symbol is None:
            return None
        bits = [each.output(self._bits_of(symbol)) for each in self.functions.values()]
        return cube("".join(bit or "-" for bit in bits)) if any(bits) else None

    def step(self, state: str, symbol: str) -> str:
        self._bits_of(symbol)  # This refuses a symbol that is not a bit for each input.
        return state

    def step_outputs(self, strings: Words) -> "NDArray[np.int32]":
        return logic.simulation.row_outputs(self, strings)

    def listed(self) -> "Automaton":
        return logic.listing.listed_rows(self)

    @bdd.limited()
    def with_ports(self, inputs: Sequence[str], outputs: Sequence[str]) -> "Combinational":
        signature = Signature.of_columns(inputs)
        new_names = self._names_beside(inputs)  # For outputs whose names the new inputs take.

        def reordered(node: Bdd) -> Bdd:
            table, old = bdd.node_table(node), self.signature.signals
            return bdd.from_node_table(table, variable=lambda tap: signature.variable(old[tap]))

        def function(old: MappingFunction) -> MappingFunction:
            if tuple(inputs) == self.inputs:
                return old
            if old.written is not None and old.dont_care is None:
                in_names = self.signature.named(old.written)
                return MappingFunction.from_expression(signature.as_taps(in_names))
            free = None if old.dont_care is None else reordered(old.dont_care)
            return MappingFunction.from_bdd(reordered(old.root), len(inputs), dont_care=free)

        return Combinational(
            inputs, {new_names.get(name, name): function(self.functions[name]) for name in outputs}
        )

    def starting_at(self, name: str | int) -> "Combinational":
        self.state(name)  # This refuses any name but that of its one state.
        return self

    @property
    def reading(self) -> str:
        return f"Read as a combinational function of the {names_text('input', self.inputs)}."

    def __eq__(self, other: object) -> bool:
        """Whether the names, their order and the values are the same, however written."""
        return (
            isinstance(other, Combinational)
            and self.inputs == other.inputs
            and [*self.functions.items()] == [*other.functions.items()]
        )

    def __hash__(self) -> int:
        return hash((self.inputs, *self.functions))

    def __reduce__(self) -> tuple[object, ...]:
        return Combinational, (self.inputs, self.functions)


def table_of_columns(
    inputs: Sequence[str], ones: Mapping[str, Bdd], free: Mapping[str, Bdd] | None = None
) -> Combinational:
    """Make a truth table from decision diagrams of each output's ones and don't-cares (`free`)."""
    functions = {
        name: MappingFunction.from_bdd(root, len(inputs), dont_care=(free or {}).get(name))
        for name, root in ones.items()
    }
    return Combinational(inputs, functions)
