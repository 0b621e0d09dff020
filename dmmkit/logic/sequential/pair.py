"""Two circuits run side by side, as one whose outputs are 1 where theirs differ."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from dmmkit.errors import MachineError
from dmmkit.logic import bdd
from dmmkit.logic.circuit import TICK, Circuit, names_text
from dmmkit.logic.combinational import Combinational
from dmmkit.logic.netlist import Value
from dmmkit.logic.sequential.system import System, by_preference
from dmmkit.logic.signals import Signal, alphabetical


class Pair:
    """Outputs are matched by place, as the bits of a symbol are. So are inputs, if there are as
    many of them and their names do not settle it.
    """

    def __init__(self, first: Circuit, second: Circuit) -> None:
        if len(first.outputs) != len(second.outputs):
            raise MachineError(
                f"The first circuit has the {names_text('output', list(first.outputs))} and the "
                f"second the {names_text('output', list(second.outputs))}: they need as many."
            )
        self.circuits = first, second
        self.inputs, self.places = _matched_inputs(first, second)
        """The names of a symbol's bits, and for each circuit the bit that each input reads."""

    @property
    def is_in_step(self) -> bool:
        """Whether a symbol is the same string of bits for both."""
        return all(list(places) == list(range(len(self.inputs))) for places in self.places)

    def answers(self, word: Sequence[str]) -> list[str | None]:
        return [
            circuit.answer(["".join(symbol[p] for p in places) or TICK for symbol in word])
            for circuit, places in zip(self.circuits, self.places, strict=True)
        ]

    def miter(self, *, outputs: bool, registers: bool = False) -> System:
        """The two share their past inputs, and perhaps more, where those start the same.

        Past `outputs` are the same until the outputs first differ. For each of the `registers`
        that are shared by name there is one more output, 1 where their next values differ.
        """
        first, second = self.circuits
        inputs = tuple(Signal(f"input {place}") for place in range(len(self.inputs)))
        ours, theirs = (
            {Signal(name): inputs[place] for name, place in zip(c.inputs, places, strict=True)}
            for c, places in zip(self.circuits, self.places, strict=True)
        )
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
        first, second = self.circuits
        reader = dict(zip(self.places[0], first.inputs, strict=True))
        names = {n: reader.get(p, "") for n, p in zip(second.inputs, self.places[1], strict=True)}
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


def _matched_inputs(first: Circuit, second: Circuit) -> tuple[tuple[str, ...], list[list[int]]]:
    ours, theirs = list(first.inputs), list(second.inputs)
    if sorted(map(str.lower, ours)) == sorted(set(map(str.lower, theirs))):
        spelling = {name.lower(): name for name in ours}
        theirs = [spelling.get(name.lower(), name) for name in theirs]
    common = set(ours) & set(theirs)
    # AB + C is not AB + D, while a table's columns or a machine's inputs may have any names.
    typed = all(isinstance(each, Combinational) and each.is_written for each in (first, second))
    by_name = typed or len(common) == min(len(ours), len(theirs))
    if not by_name and len(ours) == len(theirs):
        return first.inputs, [list(range(len(ours)))] * 2
    if not (by_name or common):
        raise MachineError(
            f"The first circuit has the {names_text('input', ours)} and the second the "
            f"{names_text('input', theirs)}: they need the same names, or as many."
        )
    names = next((n for n in (ours, theirs) if len(n) == len({*ours, *theirs})), None)
    inputs = tuple(names or alphabetical(ours + theirs))
    place = {name: place for place, name in enumerate(inputs)}
    return inputs, [[place[name] for name in each] for each in (ours, theirs)]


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
