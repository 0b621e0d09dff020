"""Reading the `.bench` netlists of the ISCAS and ITC benchmarks: lines such as `y = NAND(a, b)`.

Yosys does not read them. ABC does, but it aborts on an XOR of three inputs, and puts 0 on a net
that nothing drives. Flip-flops share one clock and start at 0.
"""

import re
from collections import defaultdict
from typing import NoReturn

from dmmkit.automata.design import Word
from dmmkit.automata.machine import Machine
from dmmkit.formats import hdl
from dmmkit.formats.hdl.graph import FlipFlop, Graph, Net, Operator
from dmmkit.formats.source import Source, Target, Unfit, shown

# The groups are `y`, `NAND` and `a, b` in `y = NAND(a, b)`. `INPUT(a)` lacks the first.
_LINE = re.compile(r"(?:([^\s=(),]+)\s*=\s*)?(\w+)\s*(?:\(([^()]*)\))?")
# Each gate's operator, and whether its result is inverted. With no inputs they are constants.
_GATES: dict[str, tuple[Operator, bool]] = {
    **dict.fromkeys(("AND", "BUF", "BUFF", "VDD"), ("and", False)),
    **dict.fromkeys(("NAND", "NOT", "INV", "GND"), ("and", True)),
    "OR": ("or", False),
    "NOR": ("or", True),
    "XOR": ("xor", False),
    "XNOR": ("xor", True),
}
_ARITIES = dict.fromkeys(("INPUT", "OUTPUT", "DFF", "BUF", "BUFF", "NOT", "INV"), 1)
_ARITIES |= {"VDD": 0, "GND": 0}


def read(source: Source) -> Machine:
    return hdl.read.read(source, "bench")  # It calls `graph_of`, and makes a machine of the graph.


def write(machine: Machine, target: Target) -> NoReturn:
    raise Unfit("has no start values, so dmmkit only reads it. Use .blif or .aig.")


def graph_of(source: Source) -> Graph:
    graph, driven = Graph(source.path.stem), set[str]()
    net_of = defaultdict[str, Net](graph.new_net)
    for number, line in source.lines():
        found = _LINE.fullmatch(line)
        name, kind, listed = found.groups("") if found else ("", "", "")
        kind, names = kind.upper(), listed.replace(",", " ").split()
        is_known = kind in ((*_GATES, "DFF") if name else ("INPUT", "OUTPUT"))
        if not is_known or len(names) != _ARITIES.get(kind, len(names) or 1):
            expected = "INPUT(a), OUTPUT(y), q = DFF(d) or a gate such as y = NAND(a, b)"
            raise source.error(f"expected {expected}, but found {shown(line)}.", number)
        name, operands = name or names[0], tuple(map(net_of.__getitem__, names))
        if kind != "OUTPUT":
            if name in driven:
                raise source.error(f"{name} has more than one driver.", number)
            driven.add(name)
        if kind in ("INPUT", "OUTPUT"):
            (graph.inputs if kind == "INPUT" else graph.outputs)[name] = net_of[name]
        elif kind == "DFF":
            graph.flip_flops[net_of[name]] = FlipFlop(operands[0], initial=0)
            graph.stored[name] = net_of[name]
            graph.registers.append(Word(name, (name,)))
        elif _GATES[kind][1]:
            graph.gates[net_of[name]] = "not", (graph.gate(_GATES[kind][0], *operands),)
        else:
            graph.gates[net_of[name]] = _GATES[kind][0], operands
    graph.names = {net: name for name, net in net_of.items()}
    graph.ports = [Word(name, (name,)) for name in graph.inputs | graph.outputs]
    return graph
