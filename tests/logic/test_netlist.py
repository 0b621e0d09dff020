"""Circuits with internal wires, written as equations or built from and-inverter graphs."""

import pickle
import random

import pytest

import dmmkit
from aig import circuit_of_aig
from circuits import random_circuit


def random_aig(rng, n_inputs, n_registers, n_gates):
    inputs = {f"in[{n}]": 2 + 2 * n for n in range(n_inputs)}
    first_gate = 2 + 2 * (n_inputs + n_registers)
    end = first_gate + 2 * n_gates
    gates = [(n, (rng.randrange(n), rng.randrange(n))) for n in range(first_gate, end, 2)]
    registers = {f"n{n}": (2 + 2 * (n_inputs + n), rng.randrange(end)) for n in range(n_registers)}
    outputs = {name: rng.randrange(end) for name in ("n0", "y", "z")}
    ones = [name for name in registers if rng.random() < 0.5]
    rng.shuffle(gates)
    return inputs, registers, outputs, dict(gates), ones


def simulate(inputs, registers, outputs, gates, ones, word):
    state = {number: int(name in ones) for name, (number, _) in registers.items()}
    for symbol in word:
        values = {0: 0, **state, **dict(zip(inputs.values(), map(int, symbol), strict=True))}

        def value(literal, values=values):
            return values[literal & ~1] ^ literal & 1

        for number, (left, right) in sorted(gates.items()):
            values[number] = value(left) & value(right)
        yield "".join(str(value(literal)) for literal in outputs.values())
        state = {number: value(following) for number, following in registers.values()}


@pytest.mark.parametrize(("seeds", "registers", "gates"), [(30, 3, 12), (1, 3000, 8000)])
def test_a_graph_runs_as_its_gates_say(seeds, registers, gates):
    for seed in range(seeds):
        rng = random.Random(seed)
        graph = random_aig(rng, 2, registers, gates)
        circuit = pickle.loads(pickle.dumps(circuit_of_aig(*graph)))
        word = rng.choices(circuit.alphabet, k=10)
        expected = list(simulate(*graph, word))
        assert circuit.run(word) == expected
        assert circuit.step_outputs([word]).tolist() == [int(each, 2) for each in expected]
        assert len(circuit.netlist.gates) <= 2 * gates + registers + 4


def test_shared_gates_are_never_written_out_as_a_tree(tmp_path):
    chain = "; ".join(f"w{n + 1} = w{n} a + ~w{n} q" for n in range(100))
    circuit = dmmkit.parse(f"inputs a; outputs y; w0 = a; {chain}; y = w100; q+ = y ^ a")
    for name in ("c.json", "c.txt"):
        dmmkit.save(circuit, tmp_path / name, format="formula" if name == "c.txt" else None)
        assert dmmkit.load(tmp_path / name) == circuit
    assert len(dmmkit.convert(circuit, to="verilog")) < 10_000
    assert dmmkit.compare(dmmkit.formula(circuit).function, dmmkit.minimize(circuit)).equivalent
    assert dmmkit.check(circuit).states == 2


def test_a_wire_is_an_output_that_is_not_shown():
    for seed in range(60):
        rng = random.Random(seed)
        plain = random_circuit(rng)
        name = list(plain.outputs)[-1]
        circuit = dmmkit.parse(str(dmmkit.parse(f"outputs {name}; {plain.text}")))
        word = rng.choices(plain.symbols, k=20)
        assert circuit.run(word) == [output[-1] for output in plain.run(word)]


def test_wires_do_not_count_towards_minimality():
    equations = "y = a; w = q; q+ = q ^ a"
    assert dmmkit.check(equations).minimal
    assert dmmkit.check(f"outputs y; {equations}").spare_registers == ["q"]
