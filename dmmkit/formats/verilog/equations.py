"""A listed machine's next-state and output logic, as Verilog assignments of sums of products.

For each wire, the transitions give a table of *cubes* (patterns such as `1-0` over the flip-flops
and inputs), each with the wire's value there. A two-level minimizer then covers its ones.
Unspecified entries, and codes that are no state's or no symbol's, are don't-cares.
"""

from collections.abc import Iterator, Sequence

from dmmkit.formats.verilog.ports import bit_names
from dmmkit.formats.verilog.states import StateModule
from dmmkit.logic import bdd, two_level

_ONE_LINE = 60  # Products with more characters than this in all get a line each, to stay readable.

Term = tuple[str, ...]
"""The literals of one product, as Verilog."""
Table = list[tuple[str, str]]
"""For one wire: cubes of the signals that drive it, each with its value there."""


def lines(module: StateModule) -> Iterator[str]:
    """Yield an `assign` for each bit of the next state and of the output, from the highest."""
    flip_flops, inputs = bit_names(module.state, module.width), module.inputs.wires
    nexts = bit_names(module.next, module.width)
    terms: dict[str, list[Term]] = {wire: [] for wire in (*nexts, *module.outputs.wires)}
    if module.encoding == "one-hot":  # One flip-flop tells the state, so each is minimized alone.
        for state, flip_flop in enumerate(reversed(flip_flops)):
            for wire, table in _tables(module, state, nexts).items():
                terms[wire] += [(flip_flop, *term) for term in _terms(table, inputs)]
    else:
        tables = [(module.codes[s], _tables(module, s, nexts)) for s in range(module.size)]
        for wire in terms:
            table = [(code + cube, value) for code, own in tables for cube, value in own[wire]]
            terms[wire] = _terms(table, [*flip_flops, *inputs])
    for wire, found in terms.items():
        products = [" & ".join(term) or "1'b1" for term in found] or ["1'b0"]
        if len(products) > 1:
            products = [f"({each})" if " " in each else each for each in products]
        joint = " | " if len("".join(products)) <= _ONE_LINE else "\n    | "
        yield f"  assign {wire} = {joint.join(products)};"


def _tables(module: StateModule, state: int, nexts: Sequence[str]) -> dict[str, Table]:
    """Tabulate each wire over the inputs, in one state. One-hot wires that stay 0 are left out."""
    machine, inputs, outputs = module.machine, module.inputs, module.outputs
    targets, answers = [], []
    for _, symbol, target, output in machine.all_moves(state):  # With those to a dead state.
        if isinstance(target, int):
            targets.append((inputs.bits(symbol), target))
            output = machine.output(target) if machine.is_acceptor else output
        answers.append((inputs.bits(symbol), outputs.bits(output)))
    if machine.kind == "moore":  # Its output does not depend on the input.
        answers = [("-" * inputs.width, outputs.bits(machine.output(state)))]
    tables = _by_wire(outputs.wires, answers)
    if module.encoding != "one-hot":
        return tables | _by_wire(nexts, [(cube, module.codes[each]) for cube, each in targets])
    for hot in {target for _, target in targets}:
        wire = nexts[-1 - hot]  # State 0 is the lowest bit, which is the last wire.
        tables[wire] = [(cube, "1" if target == hot else "0") for cube, target in targets]
    return tables


def _by_wire(wires: Sequence[str], rows: Table) -> dict[str, Table]:
    return {wire: [(cube, bits[at]) for cube, bits in rows] for at, wire in enumerate(wires)}


def _terms(table: Table, wires: Sequence[str]) -> list[Term]:
    def rows_of(value: str) -> bdd.Bdd:
        return bdd.combine("or", (bdd.cube(cube) for cube, given in table if given == value))

    with bdd.limited():
        ones = rows_of("1")
        cover = two_level.shortest_cover(ones, free=~(ones | rows_of("0")), width=len(wires))
    prefix = {"0": "~", "1": ""}
    return [
        tuple(prefix[sign] + wire for sign, wire in zip(cube, wires, strict=True) if sign != "-")
        for cube in cover.cubes
    ]
