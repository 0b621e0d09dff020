"""Building a circuit from an and-inverter graph (AIG), the form that hardware tools exchange.

The graph is numbered as in the AIGER format. Each input, register and and-gate has an even number.
A *literal* is such a number, or that number plus 1 for the complement; 0 and 1 are the constants.
Each gate becomes one wire of the circuit, so the cost is linear however much the gates share.
"""

from collections.abc import Iterable, Mapping
from functools import cache

from dmmkit.automata.names import unused_name
from dmmkit.errors import FormulaError
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression, constant, leaf


def circuit_of_aig(
    inputs: Mapping[str, int],
    registers: Mapping[str, tuple[int, int]],
    outputs: Mapping[str, int],
    gates: Mapping[int, tuple[int, int]],
    ones: Iterable[str] = (),
) -> Circuit:
    """Build the circuit of a graph, whose gates may come in any order.

    `inputs` gives each input's number, `registers` each register's number and the literal of its
    next value, `outputs` each output's literal, and `gates` the two literals that each gate reads.
    The registers that are named in `ones` start at 1. Ports keep their names, so a register that
    has the name of an output, `q`, is called `q_reg`.
    """
    ports = [*inputs, *outputs]
    renamed = {name: name for name in registers}
    for name in registers.keys() & outputs.keys():
        renamed[name] = unused_name(f"{name}_reg", [*ports, *registers])
    prefix = "n"  # A gate's wire is named by this and its number.
    while any(name.rstrip("0123456789") == prefix for name in (*ports, *registers)):
        prefix += "n"
    names = {number: f"{prefix}{number // 2}" for number in gates}
    names |= {number: name for name, number in inputs.items()}
    names |= {number: renamed[name] for name, (number, _) in registers.items()}
    if len(names) < len(gates) + len(inputs) + len(registers):
        raise FormulaError("Two of the graph's inputs, registers and gates have the same number.")

    @cache
    def value(literal: int) -> Expression:
        if literal in (0, 1):
            return constant(bool(literal))
        if literal & ~1 not in names:
            raise FormulaError(f"The graph reads the literal {literal}, which nothing defines.")
        return leaf(Signal(names[literal & ~1]), positive=literal % 2 == 0)

    return Circuit(
        {name: value(literal) for name, literal in outputs.items()},
        {renamed[name]: value(following) for name, (_, following) in registers.items()},
        list(inputs),
        [Signal(renamed[name]) for name in ones],
        {names[n]: Expression("and", (value(a), value(b))) for n, (a, b) in gates.items()},
    )
