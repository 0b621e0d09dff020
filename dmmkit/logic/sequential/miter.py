"""The miter of two circuits: one circuit that runs both, with outputs that are 1 where they differ.

The two are equivalent exactly when no input sequence makes an output of the miter 1. Their inputs
and outputs are paired by position, so the caller has already put them in the same order. The miter
is as large as the two together, less the stored bits that they can share.
"""

from itertools import zip_longest

from dmmkit.logic import bdd
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression, constant, joined, leaf


def miter(
    first: Circuit, second: Circuit, *, share_outputs: bool, share_registers: bool = False
) -> Circuit:
    """Build the miter. Wherever their start values agree, the two share their past inputs.

    With `share_outputs` they share their past outputs too. Those are equal until the outputs first
    differ, so the miter is right up to and including that step.

    With `share_registers` they share the registers that have the same name, and for each of those
    the miter has one more output, which is 1 if the two would load it with different values.
    """
    partner = dict(zip(second.inputs, first.inputs, strict=True))
    if share_outputs:
        partner.update(zip(second.outputs, first.outputs, strict=True))
    if share_registers:
        partner.update((name, name) for name in second.registers if name in first.registers)
    shared = {
        theirs: ours
        for theirs, ours in partner.items()
        if _start_alike(first, ours, second, theirs)
    }
    one, other = _Side(first, "first", {}), _Side(second, "second", shared)
    differences = []
    for ours, theirs in zip(first.outputs, second.outputs, strict=True):
        differ = _xor(one.value(ours), other.value(theirs))
        differences.append(joined("and", [differ, *one.cares(ours), *other.cares(theirs)]))
    for name in second.registers:
        if name in shared:
            next_values = one.registers[f"first {name}"], other.registers.pop(f"second {name}")
            differences.append(_xor(*next_values))
    both = Circuit(
        {f"difference {place}": each for place, each in enumerate(differences)},
        one.registers | other.registers,
        list(one.inputs.values()),
        [*map(one.signal, first.ones), *map(other.signal, second.ones)],
        one.wires | other.wires,
    )
    # Decision diagrams stay small if like parts of the two designs have neighbouring variables,
    # and like parts tend to be written in the same order.
    in_turn = zip_longest(map(one.signal, first.read_order), map(other.signal, second.read_order))
    sources = set(both.read_order)
    interleaved = [signal for pair in in_turn for signal in pair if signal in sources]
    both.read_order = tuple(dict.fromkeys([*interleaved, *both.read_order]))
    return both


def _start_alike(first: Circuit, ours: str, second: Circuit, theirs: str) -> bool:
    """Whether two signals have the same start values, as far back as both are stored."""
    delays = range(min(first.depths[ours], second.depths[theirs]) + 1)
    return all(
        (Signal(ours, d) in first.ones) == (Signal(theirs, d) in second.ones) for d in delays
    )


def _xor(one: Expression, other: Expression) -> Expression:
    return Expression("xor", (one, other))


class _Side:
    """One circuit's equations in the miter's names, which begin with `title`.

    `shared` gives, for some of its signals, the first circuit's signal whose stored bits it reads.
    """

    def __init__(self, circuit: Circuit, title: str, shared: dict[str, str]) -> None:
        self.circuit, self.title, self.shared = circuit, title, shared
        self.inputs = {name: f"input {place}" for place, name in enumerate(circuit.inputs)}
        # Each side has a wire for each input, to carry a delay line with its own start values.
        self.wires = {f"{title} {name}": leaf(Signal(port)) for name, port in self.inputs.items()}
        self.registers: dict[str, Expression] = {}
        for name, expression in circuit.definitions.items():
            equations = self.registers if name in circuit.registers else self.wires
            equations[f"{title} {name}"] = expression.renamed(self.signal)

    def signal(self, signal: Signal) -> Signal:
        name, delay = signal
        if name in self.inputs and not delay:
            return Signal(self.inputs[name])
        if name in self.shared and (delay or name in self.circuit.registers):
            return Signal(f"first {self.shared[name]}", delay)
        return Signal(f"{self.title} {name}", delay)

    def value(self, name: str) -> Expression:
        return leaf(self.signal(Signal(name)))

    def cares(self, output: str) -> list[Expression]:
        """If an output has don't-cares, add gates for "it is specified here", and return them."""
        function = self.circuit.functions.get(output)
        if function is None or function.dont_care is None:
            return []
        table, nodes = bdd.node_table(function.dont_care), [constant(True), constant(False)]
        for delay, low, high in table.rows[2:]:  # A multiplexer for each node of the diagram.
            select = self.signal(Signal(self.circuit.inputs[-1 - delay]))
            branches = [leaf(select, False), nodes[low]], [leaf(select), nodes[high]]
            name = f"care {len(self.wires)} of {self.title}"
            self.wires[name] = joined("or", (joined("and", each) for each in branches))
            nodes.append(leaf(Signal(name)))
        return [nodes[table.root]]
