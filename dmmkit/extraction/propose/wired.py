"""A wired model's circuit: each network's function of its window, on the same wires."""

from collections.abc import Sequence
from string import ascii_lowercase

from dmmkit.errors import LearnerError
from dmmkit.extraction.prove.certify import Attempt
from dmmkit.extraction.windows import propose_windowed
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression
from dmmkit.models.wired import Wire, WiredModel
from dmmkit.support.budget import Budget

_BEGUN = "on"
"""A register that is 0 at the first step and 1 ever after."""


def propose_wired(model: WiredModel, budget: Budget, seed: int) -> tuple[Circuit, str, Attempt]:
    parts = [propose_windowed(network, budget, seed=seed) for network in model.networks]
    functions = [machine for machine, _, _ in parts if isinstance(machine, MappingFunction)]
    if len(functions) < len(parts) or any(each.depth > len(model.wires) for each in functions):
        raise LearnerError("A wired model's networks must read 0 and 1, a place for each wire.")
    circuit = wired_circuit(len(model.alphabet[0]), model.wires, functions)
    return circuit, parts[0][1], Attempt(None, "There is no proof.")


def wired_circuit(
    n_inputs: int, wires: Sequence[Wire], functions: Sequence[MappingFunction]
) -> Circuit:
    inputs = list(ascii_lowercase.replace("k", "")[:n_inputs]) if n_inputs > 1 else ["u"]
    outputs = [f"y_{letter}" for letter in ascii_lowercase[: len(functions)]]
    outputs = ["y", "z"][: len(outputs)] if len(outputs) <= 2 else outputs
    names = [*inputs, *outputs]
    if any(
        not 0 <= signal <= len(names) or delay < (signal >= n_inputs) for signal, delay in wires
    ):
        raise LearnerError("A wire of the model names no signal, or feeds one back with no delay.")
    signals = [
        Signal(names[signal], delay) if signal < len(names) else Signal(_BEGUN, delay - 1)
        for signal, delay in reversed(wires)
    ]
    equations = [each.expression.renamed(lambda tap: signals[tap.delay]) for each in functions]
    marked = any(name == _BEGUN for each in equations for name, _ in each.signals)
    registers = {_BEGUN: Expression("constant", value=1)} if marked else {}
    return Circuit(dict(zip(outputs, equations, strict=True)), registers, inputs)
