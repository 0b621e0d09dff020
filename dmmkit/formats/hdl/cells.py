"""Making a `Graph` from the JSON in which Yosys lists a module's ports, cells and named wires.

A *cell* is a gate or a flip-flop, with a type such as `$_AND_` or `$_DFF_PN0_` and a net on each of
its pins. A *net* is a wire of one bit, which Yosys numbers from 2. An `x`, which leaves a value to
the synthesizer, is read as 0. What dmmkit cannot model is noted as a *fault* on the net it drives.

An `Elaborated` design has that JSON in `gates`. Only one from Verilog has `sources`, its files, and
`words`, the JSON from before its arithmetic became gates. One from BLIF or AIGER has neither.
If a part could not be read, `graph.gap` is the sentence that says so, and `from_gaps` has the named
nets that nothing drives. `neighbours` are files that were read unasked, for parts that it lacked.
"""

import re
from collections.abc import Iterable
from functools import cache, partial
from typing import cast

from dmmkit import limits
from dmmkit.automata.design import Word, words_of
from dmmkit.formats.hdl import registers
from dmmkit.formats.hdl.conditions import condition_texts
from dmmkit.formats.hdl.graph import ONE, TRI_STATE, ZERO, FlipFlop, Graph, Net, Operator
from dmmkit.formats.hdl.wires import Bit, Json, by_preference, named_bits
from dmmkit.formats.hdl.yosys import Elaborated, located

_LATCH = (
    "{} is a latch, which dmmkit cannot model. If it is meant as logic, give it a value on every "
    "path, as with a `default` or an `else`"
)


def graph_of(elaborated: Elaborated) -> Graph:
    cells = _Cells(elaborated)
    graph = cells.graph
    registers.add_registers(graph, elaborated, cells.stored_by)
    if (sources := elaborated.sources) is None:
        return graph
    graph.neighbours, graph.gap = sources.neighbours.names, sources.neighbours.gap or graph.gap
    every_net = {net for wire in cells.wires.values() for net in cells.nets(wire["bits"])}
    undriven = every_net - cells.driven - graph.faults.keys() - {ZERO, ONE}
    graph.from_gaps = {name: net for net, name in graph.names.items() if net in undriven}
    for net in undriven - graph.names.keys():  # It is a word past a memory's end, which is x.
        graph.gates[net] = "or", ()  # An or of nothing is 0.
    graph.conditions = condition_texts(elaborated.gates, elaborated.words, graph, sources)
    graph.parameters = registers.settable_parameters(graph, elaborated.gates, sources.text)
    return graph


class _Cells:
    """Adds the nets' names, the ports and the cells to a new `graph`."""

    def __init__(self, elaborated: Elaborated) -> None:
        self.elaborated, self.graph = elaborated, Graph(elaborated.module)
        graph, self.wires = self.graph, elaborated.gates["netnames"]
        self.constants = {"0": ZERO, "1": ONE, "x": ZERO, "z": graph.new_net()}
        graph.faults[self.constants["z"]] = TRI_STATE
        self.initial: dict[Bit, int] = {}
        for wire in self.wires.values():
            digits = zip(wire["bits"], reversed(wire["attributes"].get("init", "")), strict=False)
            self.initial |= {net: int(digit) for net, digit in digits if digit in "01"}
        self.inverse = cache(partial(graph.gate, "not"))
        """Gives the one inverter of a net, which all that need it share."""
        self.driven: set[Net] = set()
        self.stored_by: dict[Bit, Net] = {}
        """For the output of each flip-flop, the net of the bit that it stores."""
        for name, wire in by_preference(elaborated.gates).items():
            for bit, net in self._bits(name, wire).items():
                graph.names.setdefault(net, bit)
        self._add_ports()
        for cell in elaborated.gates["cells"].values():
            self._add_cell(cell)

    def nets(self, bits: Iterable[Bit]) -> list[Net]:
        return [bit if isinstance(bit, int) else self.constants[bit] for bit in bits]

    def _bits(self, name: str, wire: Json) -> dict[str, Net]:
        bits = named_bits(name, wire)
        return dict(zip(bits, self.nets(bits.values()), strict=True))

    def _add_ports(self) -> None:
        graph, ports = self.graph, list(self.elaborated.gates["ports"].items())
        if not self.elaborated.words or self.elaborated.port_order:
            rank = {n: at for at, n in reversed(list(enumerate(self.elaborated.port_order)))}
            # A port of AIGER with no name has one such as `$i12`, by its position.
            ports.sort(key=lambda port: (rank.get(port[0], len(rank)), len(port[0]), port[0]))
        for name, port in ports:
            direction = port["direction"]
            if name.startswith("$") and not self.elaborated.words:
                name = f"i{len(graph.inputs)}" if direction == "input" else f"o{len(graph.outputs)}"
            bits = self._bits(name, self.wires.get(name, port))
            if direction != "output":
                for net in bits.values():
                    self._note_driver(net)
                graph.inputs |= bits
            if direction != "input":
                graph.outputs |= bits
            if direction == "inout" and self.elaborated.words:  # BLIF may list an input as both.
                graph.faults |= dict.fromkeys(bits.values(), TRI_STATE)
        graph.ports = [Word(name, tuple(self._bits(name, self.wires[name]))) for name, _ in ports]
        if not self.elaborated.words:
            graph.ports = [
                word._replace(bits=tuple(sorted(word.bits, key=lambda bit: (len(bit), bit)))[::-1])
                for word in words_of(graph.inputs | graph.outputs)
            ]

    def _note_driver(self, net: Net) -> None:
        if net in self.driven:
            self.graph.faults.setdefault(net, "{} has more than one driver")
        self.driven.add(net)

    def _add_cell(self, cell: Json) -> None:
        graph, is_builtin = self.graph, cell["type"].startswith("$")
        kind = cell["type"].strip("$_").upper() if is_builtin else ""
        pins = {pin: self.nets(bits) for pin, bits in cell["connections"].items()}
        if kind in ("AND", "OR", "XOR", "NOT", "XNOR", "BUF"):
            operator = {"XNOR": "xor", "BUF": "and"}.get(kind, kind.lower())
            value = graph.gate(cast(Operator, operator), *pins["A"], *pins.get("B", ()))
            value = graph.gate("not", value) if kind == "XNOR" else value
        elif kind == "MUX":
            value = graph.choice(*pins["S"], *pins["A"], *pins["B"])  # It is B if S is 1, else A.
        elif kind == "SOP":
            value = self._sum_of_products(cell["parameters"], pins["A"])
        elif re.fullmatch("FF|(DFF|DFFSR|ALDFF)_[NP01]+", kind):
            value = self._flip_flop(kind, {pin: net for pin, [net] in pins.items()})
        elif kind.startswith("MEM"):
            # A memory stays one cell if it is too large, or lacks its writer.
            name = cell["parameters"]["MEMID"].lstrip("\\")
            graph.gap = str(limits.REGISTERS.error(f"the memory {name} has too many bits"))
            for place, net in enumerate(pins["RD_DATA"]):
                graph.names.setdefault(net, f"{name}_read[{place}]")
            return
        else:
            fault = f"{{}} comes from a cell of the type {cell['type']}, which dmmkit cannot model"
            fault = _LATCH if "LATCH" in kind else TRI_STATE if "BUF" in kind else fault
            if (sources := self.elaborated.sources) and (place := cell["attributes"].get("src")):
                fault += f" ({located(place.split('|')[-1], sources.user_names)})"
            for pin, direction in cell["port_directions"].items():
                if direction != "input":
                    graph.faults |= dict.fromkeys(pins[pin], fault)
            if not re.fullmatch("DLATCH(SR)?_[NP01]+", kind):
                return
            value = self._latch(kind, {pin: net for pin, [net] in pins.items()})
        [output] = pins.get("Y") or pins["Q"]
        if output not in (ZERO, ONE):
            self._note_driver(output)
            # The new gate moves to the output net. A stored bit is copied, by an and of one net.
            graph.gates[output] = graph.gates.pop(value, ("and", (value,)))

    def _sum_of_products(self, parameters: Json, inputs: list[Net]) -> Net:
        """Add a BLIF table. For each product and input, two bits say if it must be 0, or be 1."""
        graph, bits = self.graph, iter(reversed(parameters["TABLE"]))
        products = []
        for _ in range(int(parameters["DEPTH"], 2)):
            needs = [(net, next(bits), next(bits)) for net in inputs]
            read = [(net, high) for net, low, high in needs if "1" in (low, high)]
            factors = [net if high == "1" else self.inverse(net) for net, high in read]
            products.append(graph.gate("and", *factors))
        return graph.gate("or", *products)

    def _overrides(self, kind: str, pins: dict[str, Net]) -> dict[Net, Net]:
        """For each asynchronous pin, the net that is 1 while it acts, and the value that it gives.

        A cell's type ends in the polarity of each pin, and then in the value that reset gives.
        """
        forced = {"S": ONE, "R": ONE if kind.endswith("1") else ZERO, "L": pins.get("AD", ZERO)}
        polarities = kind.partition("_")[2][1:]  # The first is that of the clock or the enable.
        signs = zip((pin for pin in forced if pin in pins), polarities, strict=False)
        return {pins[p] if sign == "P" else self.inverse(pins[p]): forced[p] for p, sign in signs}

    def _overridden(self, value: Net, overrides: dict[Net, Net]) -> Net:
        for active, forced in overrides.items():
            value = self.graph.choice(active, low=value, high=forced)
        return value

    def _flip_flop(self, kind: str, pins: dict[str, Net]) -> Net:
        """Add a flip-flop, and return its output. Asynchronous pins force its input and output."""
        overrides, initial = self._overrides(kind, pins), self.initial.get(pins["Q"])
        stored = self.stored_by[pins["Q"]] = self.graph.new_net()
        following = self._overridden(pins["D"], overrides)
        clock, is_rising = pins.get("C"), "_N" not in kind
        self.graph.flip_flops[stored] = FlipFlop(following, clock, is_rising, initial, overrides)
        return self._overridden(stored, overrides)

    def _latch(self, kind: str, pins: dict[str, Net]) -> Net:
        """Note when a latch is open, and return its output then."""
        overrides = self._overrides(kind, pins)
        enable = self.inverse(pins["E"]) if "_N" in kind else pins["E"]
        is_open = self.graph.gate("or", enable, *overrides) if overrides else enable
        self.graph.latches[pins["Q"]] = is_open
        return self.graph.gate("and", self._overridden(pins["D"], overrides))
