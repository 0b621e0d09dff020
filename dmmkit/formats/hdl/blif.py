"""BLIF, the Berkeley format of netlists: a `.latch` for each stored bit, a table for each gate."""

import re

from dmmkit.automata.machine import Machine
from dmmkit.formats import hdl
from dmmkit.formats.source import Source, Target, Unfit
from dmmkit.formats.values import as_gates
from dmmkit.logic.circuit import Circuit

# The rows on which each gate gives 1. A netlist has no "not": it takes the xor with the constant 1.
_TABLES = {"and": "11 1", "or": "1- 1\n-1 1", "xor": "01 1\n10 1"}


def read(source: Source) -> Circuit:
    return hdl.read.read(source, "blif")


def write(machine: Machine, target: Target) -> str:
    circuit = as_gates(machine)
    stored, netlist = list(map(str, circuit.stored)), circuit.netlist
    named = [*stored, *circuit.inputs, *circuit.outputs]
    if unfit := [name for name in named if re.search(r"[\s#\\]", name)]:
        raise Unfit(f"cannot hold the name {unfit[0]!r}.")
    prefix = "n"  # Inner nets are n0, n1 and so on, or nn0 if the user has such names.
    while any(name.rstrip("0123456789") == prefix for name in named):
        prefix += "n"
    # The netlist numbers its nodes in this order: 0, 1, the stored bits, the inputs and the gates.
    # Its `results` are the nodes of the outputs, and then of each stored bit's next value.
    nodes = [f"{prefix}0", f"{prefix}1", *stored, *circuit.inputs]
    nodes += [f"{prefix}{node}" for node in netlist.gates.values()]
    results = [nodes[node] for node in netlist.results]
    model = re.sub(r"\W", "_", circuit.design.module if circuit.design else target.path.stem)
    lines = [f".model {model}", " ".join([".inputs", *circuit.inputs])]
    lines.append(" ".join([".outputs", *circuit.outputs]))
    latches = zip(results[len(circuit.outputs) :], stored, circuit.start, strict=True)
    lines += [f".latch {following} {name} {bit}" for following, name, bit in latches]
    lines += [f".names {prefix}0", f".names {prefix}1\n1"]
    for (gate, left, right), node in netlist.gates.items():
        if left == right:  # A table may not list one input twice.
            lines.append(f".names {nodes[left]} {nodes[node]}\n{'- 0' if gate == 'xor' else '1 1'}")
        else:
            lines.append(f".names {nodes[left]} {nodes[right]} {nodes[node]}\n{_TABLES[gate]}")
    for name, net in zip(circuit.outputs, results, strict=False):
        lines.append(f".names {net} {name}\n1 1")  # A buffer gives the net its output's name.
    return "\n".join([*lines, ".end", ""])
