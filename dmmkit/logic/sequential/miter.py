"""The miter of two circuits: one circuit that runs both, with outputs that are 1 where they differ.

The two are equivalent exactly when no input sequence makes an output of the miter 1. Their inputs
and outputs are paired by position, so the caller has already put them in the same order. The miter
is as large as the two together, less the stored bits that they can share.

A circuit *stores* its registers, and the past values of any signal that it reads with a delay.
`Signal("y", 2)` is y two steps ago, and a `leaf` is the expression that reads one signal. A *wire*
is an internal signal, and a circuit's `ones` are the stored bits that start at 1. "Ours" is a name
in the first circuit, and "theirs" one in the second.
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
    one, other = _Side(first, "first", shared={}), _Side(second, "second", shared)
    differences = []
    for ours, theirs in zip(first.outputs, second.outputs, strict=True):
        differ = Expression("xor", (one.value(ours), other.value(theirs)))
        differences.append(joined("and", [differ, *one.cares(ours), *other.cares(theirs)]))
    for name in second.registers:
        if name in shared:  # The second's copy is dropped, and only its next value is compared.
            their_next = other.registers.pop(f"second {name}")
            differences.append(Expression("xor", (one.registers[f"first {name}"], their_next)))
    both = Circuit(
        outputs={f"difference {place}": each for place, each in enumerate(differences)},
        registers=one.registers | other.registers,
        inputs=list(one.inputs.values()),
        ones=[*map(one.signal, first.ones), *map(other.signal, second.ones)],
        wires=one.wires | other.wires,
    )
    both.read_order = _interleaved(both, one, other)
    return both


def _interleaved(both: Circuit, one: "_Side", other: "_Side") -> tuple[Signal, ...]:
    """Order the miter's inputs and stored bits by taking one from each circuit in turn.

    A `read_order` is the order of the variables in a circuit's decision diagrams. Those stay small
    if like parts of the two circuits are neighbours, and like parts tend to be in the same order.
    """
    orders = [map(side.signal, side.circuit.read_order) for side in (one, other)]
    needed = set(both.read_order)
    in_turn = [signal for pair in zip_longest(*orders) for signal in pair if signal in needed]
    return tuple(dict.fromkeys([*in_turn, *both.read_order]))  # A shared bit counts only once.


def _start_alike(first: Circuit, ours: str, second: Circuit, theirs: str) -> bool:
    """Whether two signals have the same start values, as far back as both are stored."""
    longest_delay = min(first.depths[ours], second.depths[theirs])
    return all(
        (Signal(ours, delay) in first.ones) == (Signal(theirs, delay) in second.ones)
        for delay in range(longest_delay + 1)
    )


class _Side:
    """One circuit's equations in the miter's names, which begin with `title`.

    `shared` gives, for some of its signals, the first circuit's signal whose stored bits it reads.
    """

    def __init__(self, circuit: Circuit, title: str, shared: dict[str, str]) -> None:
        self.circuit, self.title, self.shared = circuit, title, shared
        self.inputs = {name: f"input {place}" for place, name in enumerate(circuit.inputs)}
        # Each side copies each input to a wire, whose past can have that side's own start values.
        self.wires = {f"{title} {name}": leaf(Signal(port)) for name, port in self.inputs.items()}
        self.registers: dict[str, Expression] = {}
        for name, expression in circuit.definitions.items():
            equations = self.registers if name in circuit.registers else self.wires
            equations[f"{title} {name}"] = expression.renamed(self.signal)

    def signal(self, signal: Signal) -> Signal:
        """The miter's signal for one of this circuit's."""
        name, delay = signal
        if name in self.inputs and not delay:
            return Signal(self.inputs[name])
        is_stored = delay > 0 or name in self.circuit.registers
        if is_stored and name in self.shared:
            return Signal(f"first {self.shared[name]}", delay)
        return Signal(f"{self.title} {name}", delay)

    def value(self, name: str) -> Expression:
        return leaf(self.signal(Signal(name)))

    def cares(self, output: str) -> list[Expression]:
        """The conditions under which an output is specified: one if it has don't-cares, or none.

        Only a truth table has don't-cares. They are a decision diagram, of which each node becomes
        a multiplexer in `wires`. The diagram's constants are swapped, to negate it.
        """
        function = self.circuit.functions.get(output)
        if function is None or function.dont_care is None:
            return []
        diagram = bdd.node_table(function.dont_care)  # Children come before their parents.
        specified = [constant(True), constant(False)]  # One for each node. These are for 0 and 1.
        for variable, low, high in diagram.rows[2:]:
            select = self.signal(Signal(self.circuit.inputs[-1 - variable]))  # 0 is the last input.
            if_zero = joined("and", [leaf(select, positive=False), specified[low]])
            if_one = joined("and", [leaf(select), specified[high]])
            name = f"care {len(self.wires)} of {self.title}"
            self.wires[name] = joined("or", [if_zero, if_one])
            specified.append(leaf(Signal(name)))
        return [specified[diagram.root]]
