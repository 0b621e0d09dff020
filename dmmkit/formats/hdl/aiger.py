"""AIGER, the format of model checkers: a graph of two-input ANDs, with inverters on its edges.

Each input, latch (a circuit's stored bit) and gate has an even number. A *literal* is that number,
or 1 more for the complement; 0 and 1 are the constants. Names and start values are kept.
"""

from dmmkit.automata.machine import Machine
from dmmkit.formats import hdl
from dmmkit.formats.source import Source, Target
from dmmkit.formats.values import as_gates
from dmmkit.logic.circuit import Circuit


def read(source: Source) -> Circuit:
    return hdl.read.read(source, "aiger")


def write(machine: Machine, target: Target) -> bytes:
    return aiger_bytes(as_gates(machine), binary=target.path.suffix.lower() == ".aig")


def aiger_bytes(circuit: Circuit, binary: bool = True) -> bytes:
    """Write a circuit's inputs, stored bits and outputs in their order, in binary or in ASCII."""
    n_inputs, n_stored = len(circuit.inputs), len(circuit.stored)
    sources = range(2, 2 * (1 + n_inputs + n_stored), 2)
    gates: dict[tuple[int, int], int] = {}

    def both(left: int, right: int) -> int:
        """Return the literal of the AND of two literals, and add its gate if it is new."""
        low, high = sorted((left, right))
        if low < 2:  # A constant needs no gate.
            return high if low else 0
        return gates.setdefault((high, low), sources.stop + 2 * len(gates))

    # The netlist numbers its nodes in this order: constants, stored bits, inputs, gates. Its
    # `results` are the nodes of the outputs, and then those of the stored bits' next values.
    literals = [0, 1, *sources[n_inputs:], *sources[:n_inputs]]
    for gate, *nodes in circuit.netlist.gates:
        left, right = (literals[node] for node in nodes)
        if gate == "and":
            literals.append(both(left, right))
        elif gate == "or":
            literals.append(both(left ^ 1, right ^ 1) ^ 1)
        else:  # It is an xor. The netlist writes an inverter as an xor with 1.
            literals.append(both(both(left, right) ^ 1, both(left ^ 1, right ^ 1) ^ 1))
    results, n_outputs = [literals[node] for node in circuit.netlist.results], len(circuit.outputs)
    sizes = len(sources) + len(gates), n_inputs, n_stored, n_outputs, len(gates)
    lines = [" ".join(["aig" if binary else "aag", *map(str, sizes)])]
    if not binary:
        lines += map(str, sources[:n_inputs])
    for own, following, bit in zip(
        sources[n_inputs:], results[n_outputs:], circuit.start, strict=True
    ):
        latch = f"{following} 1" if bit == "1" else f"{following}"
        lines.append(latch if binary else f"{own} {latch}")
    lines += map(str, results[:n_outputs])
    data = bytearray("\n".join([*lines, ""]).encode())
    for (high, low), own in gates.items():
        if binary:
            data += _varint(own - high) + _varint(high - low)
        else:
            data += b"%d %d %d\n" % (own, high, low)
    for letter, names in zip("ilo", (circuit.inputs, circuit.stored, circuit.outputs), strict=True):
        for position, name in enumerate(names):
            data += f"{letter}{position} {'_'.join(str(name).split())}\n".encode()
    return bytes(data)


def _varint(number: int) -> bytes:
    """Seven bits to a byte, from the lowest. The eighth says that more follow."""
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
