"""Writing any machine as a module of Verilog-2001, and on request a testbench for it.

A function or a circuit keeps its own registers and gates. Any other machine is *listed* as a table
of transitions, and gets a state register that is driven by `case` statements or sums of products.
A machine that was read from hardware has a `design`, and its module keeps that design's ports.
"""

import os
import zlib
from collections.abc import Iterable
from pathlib import Path

from dmmkit import formats
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.errors import FileError
from dmmkit.formats.source import Source, Target
from dmmkit.formats.verilog import equations as state_equations, testbench
from dmmkit.formats.verilog.design_ports import DesignInterface
from dmmkit.formats.verilog.gates import GateModule
from dmmkit.formats.verilog.names import Scope
from dmmkit.formats.verilog.ports import Interface, Port
from dmmkit.formats.verilog.states import StateModule
from dmmkit.support import files


def read(source: Source) -> Machine:
    return formats.hdl.read.read(source, "verilog")  # The registry looks for `read` here.


def write(machine: Machine, target: Target) -> str:
    """Return the module's text, and write the testbench to its own file if one is asked for."""
    options = target.hardware
    module = module_text(machine, target.path, options.encoding, options.equations)
    if (place := options.testbench_path(target.path)) is None:
        return module
    bench = testbench_text(machine, target.path)
    if os.path.realpath(place) == os.path.realpath(target.path):
        return f"{module}\n{bench}"
    # The user did not name the default file, which may hold a testbench of their own.
    if options.testbench is True and place.exists() and not _is_ours(place):
        raise FileError(
            f"{place} exists, and is not a testbench as dmmkit wrote it, so nothing was written. "
            f"To replace it, name it: --testbench {place}. Or name another file."
        )
    files.write(place, _with_checksum(bench.encode()).decode())
    return module


def _with_checksum(bench: bytes) -> bytes:
    """Add a last line by which a later run can tell that nobody has edited the file."""
    return bench + f"// Written by dmmkit. Checksum {zlib.crc32(bench):08x}.\n".encode()


def _is_ours(place: Path) -> bool:
    try:
        held = place.read_bytes()
    except OSError:
        return False
    return held == _with_checksum(held.rpartition(b"// Written by dmmkit")[0])


def module_text(
    machine: Machine, path: Path, encoding: str | None = None, equations: bool = False
) -> str:
    """Write the module. With an `encoding`, even a function's or a circuit's states are listed."""
    design = machine.design
    interface = DesignInterface(machine, design) if design else _interface(machine, path)
    gates = GateModule(interface, fill=equations)  # Without `fill`, don't-cares stay as x.
    if encoding is None and (function := machine.as_function()) is not None:
        return _text(gates.of_function(function))
    if encoding is None and (circuit := machine.as_circuit()) is not None:
        return _text(gates.of_circuit(circuit))
    module = StateModule(_listed(machine), interface, encoding or "binary")
    return _text(module.lines(state_equations.lines(module) if equations else None))


def testbench_text(machine: Machine, path: Path, trace: testbench.Inputs | None = None) -> str:
    """Write a testbench for the module that `module_text` gives for the same `path`."""
    tested = machine if machine.is_symbolic else _listed(machine)
    bench = _interface(machine, path)
    module = DesignInterface(machine, machine.design) if machine.design else bench
    return _text(testbench.lines(tested, bench, module, trace))


def _listed(machine: Machine) -> Automaton:
    """List the machine. Hardware needs a start, so a table that marks none has its first row."""
    listed = machine.listed()
    return listed.starting_at(listed.start)


def _interface(machine: Machine, path: Path) -> Interface:
    stem = "machine" if path.stem in ("", "-") else path.stem
    module, scope = Scope().new(stem, prefix="dmm_"), Scope()
    if machine.output_names:  # Each named signal is a port of one bit.
        inputs, outputs = (
            Port([scope.new(name, prefix="s_") for name in names])
            for names in (machine.input_names, machine.output_names)
        )
    else:
        inputs = Port.of_symbols(scope.new("u"), machine.symbols, scope, prefix="IN_")
        outputs = Port.of_symbols(scope.new("y"), machine.output_alphabet, scope, prefix="OUT_")
    return Interface(module, inputs, outputs, scope)


def _text(lines: Iterable[str]) -> str:
    return "\n".join(lines) + "\n"
