"""Any machine as a module of Verilog-2001, and its testbench."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.errors import UsageError, unknown
from dmmkit.formats.source import Source, Target
from dmmkit.formats.verilog import equations as state_equations, testbench
from dmmkit.formats.verilog.gates import GateModule
from dmmkit.formats.verilog.names import Scope
from dmmkit.formats.verilog.ports import Interface, Port
from dmmkit.formats.verilog.states import ENCODINGS, StateModule
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.function import MappingFunction
from dmmkit.support import files


def read(source: Source) -> NoReturn:
    raise source.error("dmmkit writes Verilog but does not read it. Give the machine as KISS2.")


def write(machine: Machine, target: Target) -> str:
    encoding, equations, _ = target.hardware
    module = module_text(machine, target.path, encoding, equations)
    if (place := target.hardware.testbench_path(target.path)) is None:
        return module
    bench = testbench_text(machine, target.path)
    if os.path.realpath(place) == os.path.realpath(target.path):
        return f"{module}\n{bench}"
    files.write(place, bench)
    return module


def module_text(
    machine: Machine, path: Path, encoding: str | None = None, equations: bool = False
) -> str:
    """Functions and circuits keep their own registers, unless an `encoding` is asked for."""
    interface = _interface(machine, path)
    if encoding is None and isinstance(machine, MappingFunction):
        return _text(GateModule(interface, equations).of_function(machine))
    if encoding is None and isinstance(machine, Circuit):
        return _text(GateModule(interface, equations).of_circuit(machine))
    known = {name.replace("-", ""): name for name in ENCODINGS}
    chosen = known.get(str(encoding or "binary").lower().replace("-", "").replace("_", ""))
    if chosen is None:
        raise UsageError(unknown("encoding", encoding, ENCODINGS))
    module = StateModule(_listed(machine), interface, chosen)
    return _text(module.lines(state_equations.lines(module) if equations else None))


def testbench_text(machine: Machine, path: Path) -> str:
    """For the module that `module_text` gives for the same `path`."""
    tested = _listed(machine) if machine.is_listed else machine
    return _text(testbench.lines(tested, _interface(machine, path)))


def _listed(machine: Machine) -> Automaton:
    """Hardware must start somewhere, so a table that marks no start has its first row."""
    listed = machine.listed()
    return listed.starting_at(listed.start)


def _interface(machine: Machine, path: Path) -> Interface:
    stem = "machine" if path.stem in ("", "-") else path.stem
    module, scope = Scope().new(stem, "dmm_"), Scope()
    if isinstance(machine, Circuit):
        inputs, outputs = (
            Port([scope.new(name, "s_") for name in names], max(len(names), 1))
            for names in (machine.inputs, machine.outputs)
        )
    else:
        inputs = Port.of_symbols(scope.new("u"), machine.symbols, scope, "IN_")
        outputs = Port.of_symbols(scope.new("y"), machine.output_alphabet, scope, "OUT_")
    return Interface(module, inputs, outputs, scope)


def _text(lines: Iterable[str]) -> str:
    return "\n".join(lines) + "\n"
