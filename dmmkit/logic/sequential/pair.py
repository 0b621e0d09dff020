"""Two circuits run side by side, as one whose outputs are 1 where theirs differ."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from dmmkit.errors import MachineError
from dmmkit.logic import bdd
from dmmkit.logic.circuit import Circuit, names_text
from dmmkit.logic.combinational import Combinational
from dmmkit.logic.netlist import Value
from dmmkit.logic.sequential.system import System, by_preference
from dmmkit.logic.signals import Signal, alphabetical


class CircuitPair(NamedTuple):
    """Their inputs and outputs are matched by place, as the bits of a symbol are."""

    first: Circuit
    second: Circuit

    @classmethod
    def aligned(cls, first: Circuit, second: Circuit) -> "CircuitPair":
        """With their inputs in one order, where their names settle it."""
        if len(first.outputs) != len(second.outputs):
            raise MachineError(
                f"The first has the {names_text('output', list(first.outputs))} and the second "
                f"the {names_text('output', list(second.outputs))}: they need as many."
            )
        ours, theirs = _matched_inputs(first, second)
        return cls(first.over(ours), second.over(theirs))

    def miter(self, *, outputs: bool, registers: bool = False) -> System:
        """The two share their past inputs, and perhaps more, where those start the same.

        Past `outputs` are the same until the outputs first differ. For each of the `registers`
        that are shared by name there is one more output, 1 where their next values differ.
        """
        first, second = self
        inputs = tuple(Signal(f"input {place}") for place in range(len(first.inputs)))
        ours, theirs = (dict(zip(map(Signal, each.inputs), inputs, strict=True)) for each in self)
        ours |= {signal: signal._replace(name=f"first {signal.name}") for signal in first.stored}
        twins = self._twins(outputs, registers)
        own = [signal for signal in second.stored if signal not in twins]
        theirs |= {signal: signal._replace(name=f"second {signal.name}") for signal in own}
        theirs |= {signal: ours[twin] for signal, twin in twins.items()}

        def advance(
            values: Mapping[Signal, Value], zero: Value, one: Value
        ) -> tuple[list[Value], list[Value]]:
            our_outputs, our_next = first.advance(lambda s: values[ours[s]], zero, one)
            their_outputs, their_next = second.advance(lambda s: values[theirs[s]], zero, one)
            differences = [a ^ b for a, b in zip(our_outputs, their_outputs, strict=True)]
            for circuit, own_signals in ((first, ours), (second, theirs)):
                if isinstance(circuit, Combinational) and circuit.has_dont_cares:
                    taps = [values[own_signals[signal]] for signal in circuit.signature.signals]
                    cares = _cares(circuit, taps, zero, one)
                    differences = [a & b for a, b in zip(differences, cares, strict=True)]
            we_store = dict(zip(first.stored, our_next, strict=True))
            they_store = dict(zip(second.stored, their_next, strict=True))
            differences += [
                they_store[s] ^ we_store[twin] for s, twin in twins.items() if not s.delay
            ]
            return differences, our_next + [they_store[signal] for signal in own]

        # Alternately, as like parts of two designs tend to be written in the same order.
        reads = zip_longest(
            map(ours.get, first.netlist.leaves), map(theirs.get, second.netlist.leaves)
        )
        return System(
            inputs,
            (*(ours[signal] for signal in first.stored), *(theirs[signal] for signal in own)),
            frozenset([*(ours[s] for s in first.ones), *(theirs[s] for s in second.ones)]),
            advance,
            tuple(signal for both in reads for signal in both if signal),
        )

    def _twins(self, outputs: bool, registers: bool) -> dict[Signal, Signal]:
        """The second circuit's bits that the first stores too."""
        first, second = self
        names = dict(zip(second.inputs, first.inputs, strict=True))
        if outputs:
            names.update(zip(second.outputs, first.outputs, strict=True))
        if registers:
            names.update((name, name) for name in second.registers if name in first.registers)
        stored, twins = set(first.stored), {}
        for signal in by_preference(second.stored):
            twin = Signal(names.get(signal.name, ""), signal.delay)
            if twin in stored and (twin in first.ones) == (signal in second.ones):
                twins[signal] = twin
            else:
                names.pop(signal.name, None)  # The difference moves on down the line.
        return twins


def _matched_inputs(first: Circuit, second: Circuit) -> tuple[Sequence[str], Sequence[str]]:
    ours, theirs = first.inputs, second.inputs
    spelling = {name.lower(): name for name in theirs}
    if len(spelling) == len(theirs) and sorted(map(str.lower, ours)) == sorted(spelling):
        return ours, [spelling[name.lower()] for name in ours]
    every = {*ours, *theirs}
    for inputs in (ours, theirs):
        if len(inputs) == len(every):
            return inputs, inputs
    # AB + C is not AB + D, while a table's columns or a machine's inputs may have any names.
    typed = all(isinstance(each, Combinational) and each.is_written for each in (first, second))
    if len(ours) == len(theirs) and not typed:
        return ours, theirs
    if typed or len(every) < len(ours) + len(theirs):
        return alphabetical(every), alphabetical(every)
    raise MachineError(
        f"The first has the {names_text('input', ours)} and the second the "
        f"{names_text('input', theirs)}: they need the same names, or as many."
    )


def _cares(function: Combinational, taps: Sequence[Value], zero: Value, one: Value) -> list[Value]:
    cares = []
    for each in function.functions.values():
        rows, root = bdd.node_table(
            bdd.constant(False) if each.dont_care is None else each.dont_care
        )
        nodes = [one, zero]
        for tap, low, high in rows[2:]:
            nodes.append(nodes[low] ^ taps[tap] & (nodes[low] ^ nodes[high]))
        cares.append(nodes[root])
    return cares
