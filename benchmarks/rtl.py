"""State machines in public RTL

Each design is read with no option but `--top`, from one file of a repository in `$DMMKIT_PEERS`:
ispras/hdl-benchmarks (OpenCores), nandland/nandland, ben-marshall/uart (as `ben-marshall-uart`),
alexforencich/verilog-i2c and pulp-platform/apb_uart_sv. They were chosen by a search for `case
(state)`, before any was tried. They are no longer unseen: on their first run 12 were legible and
one was misread, and the faults that this showed are mended.

Icarus Verilog simulates the same file for 2,000 cycles of random inputs after reset, with registers
that are still x set to dmmkit's start. A design is *misread* if an output or a register differs in
any cycle where Icarus knows its value, or if the simulation takes a transition that the diagram
lacks. A diagram counts as *legible* if its states have their names, no condition is too long to
write, and every edge is drawn or is in the sentence on an edge that all states share. Times are the
CPU time of reading and drawing, Yosys's included, on a loaded machine.
"""

import os
import random
import resource
import subprocess
import tempfile
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

import dmmkit
from benchmarks.harness import Row, duration
from dmmkit.drawing.condition_graph import condition_graph

OPENCORES = "hdl-benchmarks/iwls05/opencores/rtl"
DESIGNS = [
    *(f"{OPENCORES}/usb_funct/usbf_{name}.v" for name in ("pa", "pe", "idma", "utmi_ls")),
    f"{OPENCORES}/usb_phy/usb_rx_phy.v",
    f"{OPENCORES}/vga_lcd/vga_vtim.v",
    f"{OPENCORES}/vga_lcd/vga_colproc.v",
    f"{OPENCORES}/wb_conmax/wb_conmax_arb.v",
    f"{OPENCORES}/pci/pci_master32_sm.v",
    f"{OPENCORES}/pci/pci_spoci_ctrl.v",
    "nandland/uart/Verilog/source/UART_RX.v",
    "nandland/uart/Verilog/source/UART_TX.v",
    "nandland/Binary_To_BCD_Double_Dabble/Verilog/source/Binary_to_BCD.v",
    "ben-marshall-uart/rtl/uart_rx.v",
    "ben-marshall-uart/rtl/uart_tx.v",
    *(f"verilog-i2c/rtl/i2c_{name}.v" for name in ("slave", "init", "single_reg")),
    "apb_uart_sv/uart_rx.sv",
    "apb_uart_sv/uart_tx.sv",
]
CYCLES = 2000


def cpu_time() -> float:
    whom = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    return sum(sum(resource.getrusage(each)[:2]) for each in whom)


def stimulus(width: int) -> list[str]:
    """Random inputs. Every so often, each bit gets a new chance of being 1."""
    rng, word = random.Random(0), []
    while len(word) < CYCLES:
        chances = rng.choices((0, 0, 0.02, 0.5, 0.5, 0.98), k=width)
        for _ in range(rng.choice((5, 50, 200))):
            word.append("".join("01"[rng.random() < chance] for chance in chances) or "0")
    return word[:CYCLES]


def simulated(path: Path, circuit: dmmkit.Circuit, word: list[str], folder: Path) -> list[str]:
    """What Icarus shows just before each clock edge: the outputs, and then the registers."""
    design, n_in, n_out = circuit.design, len(circuit.inputs), len(circuit.outputs)
    wires = {bit: f"in[{at}]" for at, bit in enumerate(circuit.inputs)}
    wires |= {bit: f"out[{at}]" for at, bit in enumerate(circuit.outputs)}
    wires |= {reset.name: "~" * (1 - reset.level) + "rst" for reset in design.resets}
    wires[design.clock] = "~" * (not design.on_rising_edge) + "clk"
    ports = ", ".join(f".{p.name}({{{', '.join(map(wires.get, p.bits))}}})" for p in design.ports)
    registers = [f"dut.{word.name}" for word in design.registers]
    # An enum takes no plain number, and always has a reset here.
    starts = iter(circuit.start)
    settle = [
        f"ones = dut.{name}; zeros = ~dut.{name}; dut.{name} = ones | ~zeros & 'b{start};"
        for name, bits, values in design.registers
        if (start := "".join(islice(starts, len(bits)))) and not values
    ]
    (folder / "in.txt").write_text("\n".join(word))
    (folder / "tb.sv").write_text(f"""`timescale 1ns/1ps
module bench;
  reg clk = 0, rst = 0; reg [0:{max(n_in, 1) - 1}] in, words [0:{CYCLES - 1}];
  wire [0:{n_out - 1}] out; bit [1023:0] ones, zeros;
  {design.module} dut ({ports});
  initial begin
    $readmemb("{folder}/in.txt", words);
    #1 rst = 1;
    repeat ({20 if design.resets else 0}) begin #50 clk = 1; #50 clk = 0; end
    rst = 0;
    {" ".join(settle)}
    for (int cycle = 0; cycle < {CYCLES}; cycle++) begin
      in = words[cycle];
      #50 $display("=%b{" %b" * len(registers)}", {", ".join(["out", *registers])});
      clk = 1; #25 clk = 0; #25;
    end
    $finish;
  end
endmodule
""")
    options = ["-g2012", "-DSYNTHESIS", "-s", "bench", "-I", path.parent, "-y", path.parent, "-Y", ".sv", "-o", folder / "sim"]
    subprocess.run(["iverilog", *options, folder / "tb.sv", path], check=True, capture_output=True)
    shown = subprocess.run(["vvp", "-n", folder / "sim"], capture_output=True, text=True).stdout
    return [line[1:].replace(" ", "") for line in shown.splitlines() if line.startswith("=")]


def judged(path: Path, folder: Path) -> tuple[str, bool, bool]:
    """A report on one design, whether its diagram is legible, and whether it is misread."""
    began = cpu_time()
    try:
        circuit = dmmkit.load(path, top=path.stem)
        dmmkit.draw(circuit, picture := folder / f"{path.stem}.svg")
    except dmmkit.DmmkitError as error:
        return f"Refused: {str(error).replace(f'{path}: ', '').split('. ')[0]}", False, False
    seconds, graph = cpu_time() - began, condition_graph(circuit)
    word = stimulus(len(circuit.inputs))
    states = circuit.path(word)[:-1]
    ours = [output + state for output, state in zip(circuit.run(word), states, strict=True)]
    pairs = zip("".join(ours), "".join(simulated(path, circuit, word, folder)), strict=True)
    known = [mine == theirs for mine, theirs in pairs if theirs in "01"]
    report = f"{len(known) / len(''.join(ours)):.0%} of bits known, {known.count(False)} differ"
    if graph is None:
        return f"Drawn without conditions; {report}", False, not all(known)
    moves = [move for state in range(graph.size) for move in graph.moves(state)]
    keys = ("".join(state[at] for at in graph.held) or state for state in states)
    taken = set(pairwise(map(graph.find, keys)))
    graph.note_common_edges()
    shown = [move for state in range(graph.size) for move in graph.moves(state)]
    is_legible = (
        all(move.symbol != "…" for move in shown)
        and not any(graph.name(state).rpartition("=")[2].isdecimal() for state in range(graph.size))
        and picture.read_text().count('class="edge') == len(shown)
    )
    is_right = all(known) and taken <= {(move.source, move.target) for move in moves}
    drawn = f"{graph.size} states, {len(moves)} edges{'' if is_legible else ', not legible'}"
    return (
        f"{drawn}, {duration(seconds)}; {report}; {len(taken)} edges taken",
        is_legible,
        not is_right,
    )


def rows() -> Iterator[Row]:
    paths = [Path(os.environ.get("DMMKIT_PEERS", "peers"), name) for name in DESIGNS]
    if not all(path.exists() for path in paths):
        yield Row("All", "Not run: the files are not in $DMMKIT_PEERS")
        return
    legible = misread = 0
    with tempfile.TemporaryDirectory() as folder:
        for name, path in zip(DESIGNS, paths, strict=True):
            report, is_legible, is_misread = judged(path, Path(folder))
            legible, misread = legible + is_legible, misread + is_misread
            yield Row(f"{name.partition('/')[0]}: {path.name}", report)
    yield Row("Read and drawn legibly", f"{legible} of {len(paths)}", "at least 18", legible >= 18)
    yield Row("Misread", str(misread), "none", not misread)
