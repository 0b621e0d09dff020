"""Making a `Graph` from the JSON in which Yosys lists a module's ports, cells and named wires.

Yosys numbers the nets from 2, and lists a word's bits from the least significant. An `x`, which
leaves a value to the synthesizer, is read as 0.
"""

import re
from collections.abc import Iterable
from typing import cast

from dmmkit.automata.design import Word, word_names, words_of
from dmmkit.formats.hdl import source_text
from dmmkit.formats.hdl.graph import ONE, ZERO, FlipFlop, Graph, Net, Operator
from dmmkit.formats.hdl.yosys import COMPARISONS, REGISTER, Elaborated, Json, located

_TRI_STATE = "{} is a tri-state signal, which dmmkit cannot model"
_LATCH = (
    "{} is a latch, which dmmkit cannot model. If it is meant as logic, give it a value on every "
    "path, as with a `default` or an `else`"
)
_ARITHMETIC = {"$add": "+", "$sub": "-", "$and": "&", "$or": "|", "$xor": "^"}


class Cells:
    def __init__(self, elaborated: Elaborated) -> None:
        self.elaborated, self.graph = elaborated, Graph(elaborated.module)
        graph, self.wires = self.graph, elaborated.gates["netnames"]
        graph.neighbours = [path.name for path in elaborated.neighbours]
        self.constants = {"0": ZERO, "1": ONE, "x": ZERO, "z": graph.new_net()}
        graph.faults[self.constants["z"]] = _TRI_STATE
        self.initial: dict[Net, int] = {}
        self.inverses: dict[Net, Net] = {}
        self.driven: set[Net] = set()
        self.held: dict[Net, Net] = {}
        """For the output of each flip-flop or latch, the net of the bit that it stores."""
        for name, wire in _by_preference(elaborated.gates):
            digits = reversed(wire["attributes"].get("init", ""))
            self.initial |= {
                n: int(d) for n, d in zip(wire["bits"], digits, strict=False) if d in "01"
            }
            if not wire["hide_name"]:
                for bit, net in self._bits(name, wire).items():
                    graph.names.setdefault(net, bit)
        self._add_ports()
        for cell in elaborated.gates["cells"].values():
            self._add_cell(cell)
        self._add_registers()
        if elaborated.words:
            # A net of Yosys's own has no driver if it is a word past a memory's end, which is x.
            own = {net for wire in self.wires.values() for net in self._nets(wire["bits"])}
            for net in own - self.driven - graph.names.keys() - {ZERO, ONE}:
                graph.gates[net] = "or", ()
            self._add_conditions()
            self._add_parameters()

    def _nets(self, bits: Iterable[int | str]) -> list[Net]:
        return [bit if isinstance(bit, int) else self.constants[bit] for bit in bits]

    def _bits(self, name: str, wire: Json) -> dict[str, Net]:
        """The name and the net of each bit of a wire, from the most significant."""
        nets, first = self._nets(reversed(wire["bits"])), wire.get("offset", 0)
        if len(nets) == 1:
            return {name: nets[0]}
        indices = range(first, first + len(nets))[:: 1 if wire.get("upto") else -1]
        return {f"{name}[{index}]": net for index, net in zip(indices, nets, strict=True)}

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
                    self._claim(net)
                graph.inputs |= bits
            if direction != "input":
                graph.outputs |= bits
            if direction == "inout" and self.elaborated.words:  # BLIF may list an input as both.
                graph.faults |= dict.fromkeys(bits.values(), _TRI_STATE)
        graph.ports = [Word(name, tuple(self._bits(name, self.wires[name]))) for name, _ in ports]
        if not self.elaborated.words:
            graph.ports = [
                word._replace(bits=tuple(sorted(word.bits, key=lambda bit: (len(bit), bit)))[::-1])
                for word in words_of(graph.inputs | graph.outputs)
            ]

    def _claim(self, net: Net) -> None:
        """Note that a net has a driver. A second one is a fault."""
        if net in self.driven:
            self.graph.faults.setdefault(net, "{} has more than one driver")
        self.driven.add(net)

    def _add_cell(self, cell: Json) -> None:
        graph, kind = self.graph, cell["type"].strip("$_").upper()
        pins = {pin: self._nets(bits) for pin, bits in cell["connections"].items()}
        if kind in ("AND", "OR", "XOR", "NOT", "XNOR", "BUF"):
            operator = {"XNOR": "xor", "BUF": "and"}.get(kind, kind.lower())
            value = graph.gate(cast(Operator, operator), *pins["A"], *pins.get("B", ()))
            value = graph.gate("not", value) if kind == "XNOR" else value
        elif kind == "MUX":
            value = graph.choice(*pins["S"], *pins["A"], *pins["B"])
        elif kind == "SOP":
            value = self._sum_of_products(cell["parameters"], pins["A"])
        elif re.fullmatch("FF|(DFF|DFFSR|ALDFF)_[NP01]+", kind):
            value = self._flip_flop(kind, {pin: net for pin, [net] in pins.items()})
        else:
            fault = f"{{}} comes from a cell of the type {cell['type']}, which dmmkit cannot model"
            fault = _LATCH if "LATCH" in kind else _TRI_STATE if "BUF" in kind else fault
            if place := cell["attributes"].get("src"):
                fault += f" ({located(place.split('|')[-1], self.elaborated.paths)})"
            for pin, direction in cell.get("port_directions", {}).items():
                if direction != "input":
                    graph.faults |= dict.fromkeys(pins[pin], fault)
            if not re.fullmatch("DLATCH(SR)?_[NP01]+", kind):
                return
            value = self._latch(kind, {pin: net for pin, [net] in pins.items()})
        [output] = pins.get("Y") or pins["Q"]
        if output not in (ZERO, ONE):
            self._claim(output)
            graph.gates[output] = graph.gates.pop(value, ("and", (value,)))

    def _inverse(self, net: Net) -> Net:
        """The one inverter of a net, which all that need it share."""
        if net not in self.inverses:
            self.inverses[net] = self.graph.gate("not", net)
        return self.inverses[net]

    def _sum_of_products(self, parameters: Json, inputs: list[Net]) -> Net:
        """The table has two bits for each input of each product: is it needed low, and high?"""
        graph, bits = self.graph, iter(reversed(parameters["TABLE"]))
        products = []
        for _ in range(int(parameters["DEPTH"], 2)):
            needs = [(net, next(bits), next(bits)) for net in inputs]
            factors = [
                net if high == "1" else self._inverse(net)
                for net, low, high in needs
                if "1" in (low, high)
            ]
            products.append(graph.gate("and", *factors))
        return graph.gate("or", *products)

    def _overrides(self, kind: str, pins: dict[str, Net]) -> dict[Net, Net]:
        """For each asynchronous pin, the net that is 1 while it acts, and the value that it gives.

        A cell's type ends in the polarity of each pin, and then in the value that reset gives.
        """
        forced = {"S": ONE, "R": ONE if kind.endswith("1") else ZERO, "L": pins.get("AD", ZERO)}
        signs = zip(filter(pins.__contains__, forced), kind.partition("_")[2][1:], strict=False)
        return {pins[p] if sign == "P" else self._inverse(pins[p]): forced[p] for p, sign in signs}

    def _overridden(self, value: Net, overrides: dict[Net, Net]) -> Net:
        for active, forced in overrides.items():
            value = self.graph.choice(active, value, forced)
        return value

    def _flip_flop(self, kind: str, pins: dict[str, Net]) -> Net:
        """Add a flip-flop, and return its output. An asynchronous pin acts at once, and is kept."""
        overrides, initial = self._overrides(kind, pins), self.initial.get(pins["Q"])
        stored = self.held[pins["Q"]] = self.graph.new_net()
        following = self._overridden(pins["D"], overrides)
        self.graph.flip_flops[stored] = FlipFlop(
            following, pins.get("C"), "_N" not in kind, initial, overrides
        )
        return self._overridden(stored, overrides)

    def _latch(self, kind: str, pins: dict[str, Net]) -> Net:
        """Note when a latch is open, and return its output then."""
        overrides = self._overrides(kind, pins)
        enable = self._inverse(pins["E"]) if "_N" in kind else pins["E"]
        is_open = self.graph.gate("or", enable, *overrides) if overrides else enable
        self.graph.latches[pins["Q"]] = is_open
        return self.graph.gate("and", self._overridden(pins["D"], overrides))

    def _add_registers(self) -> None:
        graph, text, left = self.graph, self.elaborated.text, dict(self.held)
        constants = source_text.literal_constants(text)
        # Yosys gives each parameter a wire, which has its value in each instance of its module.
        parameters: dict[str, dict[str, int]] = {}
        for name, wire in self.wires.items():
            if _is_parameter(wire):
                instance, _, own = name.rpartition(".")
                value = sum((bit == "1") << at for at, bit in enumerate(wire["bits"]))
                parameters.setdefault(instance, {})[own] = value
        marked = [pair for pair in self.wires.items() if REGISTER in pair[1]["attributes"]]
        for name, wire in [*marked, *_by_preference(self.elaborated.gates)]:
            if wire["hide_name"] or left.keys().isdisjoint(wire["bits"]):
                continue
            bits = {
                bit: left.pop(net) for bit, net in self._bits(name, wire).items() if net in left
            }
            instance, _, own = name.rpartition(".")
            values = {
                int(key.rpartition("_")[2], 2): member.lstrip("\\")
                for key, member in wire["attributes"].items()
                if re.fullmatch("enum_value_[01]+", key)
            }
            if text and not values:
                values = source_text.state_names(
                    own, text, constants | parameters.get(instance, {})
                )
            if text and source_text.is_temporary(own.partition("[")[0], text):
                graph.temporaries.add(name)
            values = {n: each for n, each in sorted(values.items()) if n >> len(bits) == 0}
            is_whole = len(bits) == len(wire["bits"])
            graph.registers.append(Word(name, tuple(bits), values if is_whole else {}))
            graph.stored |= bits
        for position, net in enumerate(left.values()):
            graph.registers.append(Word(name := f"latch{position}", (name,)))
            graph.stored[name] = net
            if text:
                graph.temporaries.add(name)

    def _add_parameters(self) -> None:
        """Keep the parameters that an instance may set, unless they are only the states' codes."""
        codes = {name for word in self.graph.registers for name in word.values.values()}
        for name in source_text.parameters(self.elaborated.text, self.graph.module):
            if name in self.wires and _is_parameter(self.wires[name]) and name not in codes:
                bits = self.wires[name]["bits"]
                value = sum((bit == "1") << at for at, bit in enumerate(bits))
                is_plain = value.bit_length() < 32
                self.graph.parameters[name] = f"{value}" if is_plain else f"{len(bits)}'h{value:x}"

    def _add_conditions(self) -> None:
        """Word each comparison of named signals and constants, and each named wire of one bit."""
        module, texts = self.elaborated.words, {}
        # The two listings number the nets differently, and share the wires' names.
        gate_nets: dict[int | str, Net] = {}
        for name, wire in reversed(_by_preference(module)):
            if name in self.wires:
                gate_nets |= dict(zip(wire["bits"], self.wires[name]["bits"], strict=False))
            if not wire["hide_name"] and not _is_parameter(wire):
                texts[_significant(wire["bits"])] = name

        def operand(cell: Json, pin: str) -> str:
            """A number, a word or a slice of one; or "" if it has no short name."""
            given = cell["connections"].get(pin, ["0"])
            if all(bit in ("0", "1") for bit in given):
                is_negative = given[-1] == "1" and "1" in cell["parameters"][f"{pin}_SIGNED"]
                return str(int("".join(given[::-1]), 2) - (is_negative << len(given)))
            if (bits := _significant(given)) in texts:
                return texts[bits]
            names = [self.graph.names.get(gate_nets.get(bit, ZERO), "") for bit in reversed(bits)]
            word = words_of(names)[0].name
            whole = " ".join(self._bits(word, self.wires[word])) if word in self.wires else ""
            return word_names(names)[0] if all(names) and " ".join(names) in whole else ""

        for table in (_ARITHMETIC, COMPARISONS):
            for cell in (cell for cell in module["cells"].values() if cell["type"] in table):
                pins, pair = cell["connections"], [operand(cell, pin) for pin in "AB"]
                if all(pair) and max(len(_significant(pins.get(pin, ()))) for pin in "AB") > 1:
                    text = f" {table[cell['type']]} ".join(pair)
                    if table is _ARITHMETIC:
                        texts.setdefault(tuple(pins["Y"]), f"({text})")
                    else:
                        self.graph.conditions[gate_nets.get(pins["Y"][0], ZERO)] = text
        for name, wire in reversed(_by_preference(self.elaborated.gates)):
            if len(wire["bits"]) == 1 and not wire["hide_name"]:
                self.graph.conditions[self._nets(wire["bits"])[0]] = name


def _by_preference(module: Json) -> list[tuple[str, Json]]:
    """A module's wires, with the best names first: the ports', and then the least nested."""
    wires, ports = module["netnames"].items(), module["ports"]
    return sorted(wires, key=lambda pair: (pair[0] not in ports, pair[0].count(".")))


def _is_parameter(wire: Json) -> bool:
    return "parameter" in wire["attributes"] or "localparam" in wire["attributes"]


def _significant(bits: Iterable[int | str]) -> tuple[int | str, ...]:
    """A word's bits without the zeros that extend it."""
    kept = list(bits)
    while kept and kept[-1] == "0":
        kept.pop()
    return tuple(kept)
