"""A listed machine's next-state and output equations, as sums of products.

Unspecified entries, and codes that are no state's or no symbol's, are don't-cares.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from dmmkit.formats.verilog.ports import bit_names
from dmmkit.formats.verilog.states import StateModule
from dmmkit.logic import bdd, two_level

_ONE_LINE = 60  # Characters of the products that stand on one line.


class _Row(NamedTuple):
    """A row of the encoded state table. Each part but `state` is bits and dashes."""

    state: int
    inputs: str
    values: str


def lines(module: StateModule) -> list[str]:
    machine, inputs, outputs = module.machine, module.inputs, module.outputs
    nexts, answers = [], []
    for state in range(module.size):
        if machine.kind == "moore":
            answers.append(_Row(state, "-" * inputs.width, outputs.bits(machine.output(state))))
        for _, symbol, target, output in machine.all_moves(state):
            if isinstance(target, int):
                nexts.append(_Row(state, inputs.bits(symbol), module.code(target)))
                output = machine.output(target) if machine.kind == "dfa" else output
            if machine.kind != "moore":
                answers.append(_Row(state, inputs.bits(symbol), outputs.bits(output)))
    return [
        *_assignments(module, bit_names(module.next, module.width), nexts),
        *_assignments(module, outputs.wires, answers),
    ]


def _assignments(module: StateModule, wires: Sequence[str], rows: list[_Row]) -> Iterator[str]:
    flip_flops, inputs = bit_names(module.state, module.width), module.inputs.wires
    for position, wire in enumerate(wires):
        given = [(row, row.values[position]) for row in rows]
        if module.encoding == "one-hot":  # One flip-flop names the state, so each is on its own.
            terms = [
                (flip_flops[-1 - state], *term)
                for state, own in groupby(given, lambda each: each[0].state)
                for term in _terms([(row.inputs, value) for row, value in own], inputs)
            ]
        else:
            table = [(module.code(row.state) + row.inputs, value) for row, value in given]
            terms = _terms(table, [*flip_flops, *inputs])
        products = [" & ".join(term) or "1'b1" for term in terms] or ["1'b0"]
        if len(products) > 1:
            products = [f"({each})" if " " in each else each for each in products]
        joint = " | " if len("".join(products)) <= _ONE_LINE else "\n    | "
        yield f"  assign {wire} = {joint.join(products)};"


def _terms(table: list[tuple[str, str]], wires: Sequence[str]) -> list[tuple[str, ...]]:
    def rows_of(value: str) -> bdd.Bdd:
        return bdd.combine("or", (bdd.cube(cube) for cube, given in table if given == value))

    with bdd.limited():
        ones = rows_of("1")
        cover = two_level.shortest_cover(ones, ~(ones | rows_of("0")), len(wires))
    return [
        tuple("~" * (sign == "0") + w for sign, w in zip(cube, wires, strict=True) if sign != "-")
        for cube in cover.cubes
    ]
