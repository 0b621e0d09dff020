"""State machines in public RTL

Each design is drawn with no option but `--top`, from one file of a GitHub repository that is cloned
as `$DMMKIT_PEERS/owner-name`. `rtl_designs.txt` lists them. The 60 were drawn at random from 20
repositories that had not been used before, with at most four from each, among the files that hold a
module of their own name with a `case` on a state. A few are copies or relatives of designs in other
repositories that had been used, such as `picorv32.v` and the OpenCores I2C master.

**On their first run 53 of the 60 were legible: 19, 17 and 17 in three sets of 20.** That is the
figure to expect of other designs. Four of the seven others need a file that is not in their
repository. The table shows the present code, which names the states of one more.

Icarus Verilog simulates the same file for 2,000 cycles of random inputs after reset. A bit that is
still x after reset, or that follows the inputs during it, is set to dmmkit's start. A design is
*misread* if an output or a register differs in any cycle where Icarus knows its value, or if the
simulation takes a transition that the diagram lacks. Icarus cannot run a design that lacks a
module. dmmkit reads an x as 0, while Icarus takes the `else` of every test on one, so the two
can differ once a design has computed an x.

A diagram counts as *legible* if its states have the names that the source gives them, no
condition is too long to write on its edge or in the table under the picture, and every edge is
drawn or is in the sentence on an edge that all states share. Times are the CPU time of reading and
drawing, Yosys's included.
"""

import os
import random
import re
import resource
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import dmmkit
from benchmarks.harness import Row, duration
from dmmkit.drawing.condition_graph import condition_graph
from dmmkit.formats.design_options import DesignOptions, TooMuchToModel
from dmmkit.formats.hdl import cells, source_text, yosys
from dmmkit.formats.source import Source

DESIGNS = Path(__file__).with_name("rtl_designs.txt").read_text().splitlines()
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


def simulated(path: Path, circuit: dmmkit.Circuit, folder: Path) -> list[str]:
    """What Icarus shows before each clock edge: the circuit's inputs, outputs and registers."""
    # The circuit may be only one register of the design, so the ports come from the whole.
    whole = cells.graph_of(yosys.verilog(Source(path, design=DesignOptions(path.stem))))
    design = circuit.design
    driven = [bit for bit in whole.inputs if bit not in whole.outputs]
    wires = {bit: f"in[{at}]" for at, bit in enumerate(driven)}
    wires |= {reset.name: "~" * (1 - reset.level) + "rst" for reset in design.resets}
    wires[design.clock] = "~" * (not design.on_rising_edge) + "clk"
    # One register may have a clock that the design makes, and a step is then a cycle of that.
    forced = "" if design.clock in driven else f"force dut.{design.clock} = {wires[design.clock]};"
    ports = [
        f".{p.name}({{{', '.join(map(wires.get, p.bits))}}})"
        for p in whole.ports
        if p.bits[0] in wires
    ]
    stored = [
        b if b in whole.stored else re.sub(r"_reg(\[\d+\])?$", r"\1", b) for b in circuit.registers
    ]
    start = dict(zip(stored, circuit.start, strict=True))
    unset = [bit for bit in whole.stored if bit in start or bit in circuit.inputs]
    unreset = "{" + ", ".join(f"dut.{bit}" for bit in unset or [design.clock]) + "}"
    settle = [
        f"if (varies[{at}] !== 0) dut.{bit} = {start.get(bit, 0)};" for at, bit in enumerate(unset)
    ]
    shown = ", ".join(f"dut.{bit}" for bit in (*circuit.inputs, *circuit.outputs))
    # An input may clear a register at once, so the state is noted before the inputs change.
    state = ", ".join(f"dut.{bit}" for bit in stored)
    (folder / "in.txt").write_text("\n".join(stimulus(len(driven))))
    (folder / "tb.v").write_text(f"""`timescale 1ns/1ps
module bench;
  reg clk = 0, rst = 0; reg [0:{len(driven) - 1}] in, words [0:{CYCLES - 1}]; integer cycle;
  reg [0:{max(len(unset), 1) - 1}] held, varies; reg [0:{len(stored) - 1}] state;
  {design.module} dut ({", ".join(ports)});
  initial begin
    $readmemb("{folder}/in.txt", words);
    {forced}
    #1 rst = 1;
    repeat ({20 if design.resets else 0}) begin #50 clk = 1; #50 clk = 0; end
    held = {unreset}; varies = held ^ held;
    for (cycle = 0; cycle < {CYCLES if design.resets else 0}; cycle = cycle + 20) begin
      in = words[cycle]; #50 clk = 1; #50 clk = 0; varies = varies | held ^ {unreset};
    end
    rst = 0;
    {" ".join(settle)}
    for (cycle = 0; cycle < {CYCLES}; cycle = cycle + 1) begin
      #1 state = {{{state}}};
      in = words[cycle];
      #50 $display("=%b", {{{shown}, state}});
      clk = 1; #25 clk = 0; #25;
    end
    $finish;
  end
endmodule
""")
    files = [folder / "tb.v", path, *(path.parent / name for name in whole.neighbours)]
    options = ["-DSYNTHESIS", "-s", "bench", "-I", path.parent, "-o", folder / "sim"]
    for language in "-g2005", "-g2012":
        with suppress(subprocess.SubprocessError):
            subprocess.run(
                ["iverilog", language, *options, *files], check=True, capture_output=True
            )
            simulation = ["vvp", "-n", folder / "sim"]
            printed = subprocess.run(simulation, capture_output=True, text=True, timeout=10).stdout
            return [line[1:] for line in printed.splitlines() if line.startswith("=")]
    return []


def drawn_machine(path: Path) -> dmmkit.Circuit:
    """What `draw` shows: the design or, if that cannot be modelled, its state register."""
    try:
        return dmmkit.load(path, top=path.stem)
    except TooMuchToModel as refusal:
        return dmmkit.load(path, top=path.stem, state=refusal.state)


def has_numbered_states(path: Path, graph) -> bool:
    """Whether states are shown as numbers, though a `case` on their register has named labels."""
    text = source_text.without_comments(path.read_text(errors="replace"))
    numbered = {name for s in range(graph.size) for name in re.findall(r"(\w+)=\d", graph.name(s))}
    named_label = r"\bcase[xz]?\s*\(\s*{}\s*\)\s*(?!default)[`A-Za-z_]"
    return any(re.search(named_label.format(name), text) for name in numbered)


def judged(path: Path, folder: Path) -> tuple[str, bool, bool]:
    """A report on one design, whether its diagram is legible, and whether it is misread."""
    began = cpu_time()
    try:
        dmmkit.draw(path, picture := folder / f"{path.stem}.svg", top=path.stem)
    except dmmkit.DmmkitError as error:
        cause = str(error).replace(f"{path}: ", "").replace(f"{path.parent}/", "")
        return f"Refused: {cause.split('. ')[0]}", False, False
    seconds, circuit = cpu_time() - began, drawn_machine(path)
    graph, width = condition_graph(circuit), len(circuit.inputs)
    state, known, steps, n_outputs = circuit.start, [], set(), len(circuit.outputs)
    for bits in simulated(path, circuit, folder):
        symbol, theirs = bits[:width] or "0", bits[width:]
        state = state or theirs[n_outputs:]
        # The inputs of one register alone include other registers, which Icarus may not know. The
        # run then goes on from Icarus's next state.
        if (symbol + state).strip("01"):
            state = ""
            continue
        ours, target = circuit.output(state, symbol) + state, circuit.step(state, symbol)
        known += [mine == bit for mine, bit in zip(ours, theirs, strict=True) if bit in "01"]
        steps.add((state, target))
        state = target
    share = len(known) / CYCLES / (len(circuit.outputs) + len(circuit.stored))
    report = f"{share:.0%} of bits known, {known.count(False)} differ"
    report = report if known else "Icarus gives no values to compare"
    if graph is None:
        return f"Drawn without conditions; {report}", False, not all(known)
    moves = [move for state in range(graph.size) for move in graph.moves(state)]
    taken = {
        tuple(graph.find("".join(state[at] for at in graph.held) or state) for state in step)
        for step in steps
    }
    graph.note_common_edges()
    shown = [move for state in range(graph.size) for move in graph.moves(state)]
    faults = {
        "a condition is too long": any("…" in move.symbol for move in shown),
        "states lack their names": has_numbered_states(path, graph),
        "some edges are only listed": picture.read_text().count('class="edge') != len(shown),
    }
    remarks = [fault for fault, holds in faults.items() if holds]
    is_right = all(known) and taken <= {(move.source, move.target) for move in moves}
    drawn = [f"{graph.size} states", f"{len(moves)} edges", duration(seconds)]
    if not circuit.design.ports:
        drawn.insert(0, "Only its state register can be modelled")
    if any(graph.name(state).rpartition("=")[2].isdecimal() for state in range(graph.size)):
        drawn.append("states by number")
    drawn += [f"**not legible**: {remark}" for remark in remarks]
    return f"{', '.join(drawn)}; {report}; {len(taken)} edges taken", not remarks, not is_right


def rows() -> Iterator[Row]:
    peers = Path(os.environ.get("DMMKIT_PEERS", "peers"))
    if not all((peers / name).exists() for name in DESIGNS):
        yield Row("All", "Not run: the files are not in $DMMKIT_PEERS")
        return
    legible = misread = 0
    for name in DESIGNS:
        with tempfile.TemporaryDirectory() as folder:
            report, is_legible, is_misread = judged(peers / name, Path(folder))
        legible, misread = legible + is_legible, misread + is_misread
        yield Row(f"{name.partition('/')[0]}: {Path(name).name}", report)
    yield Row(
        "**Read and drawn legibly**",
        f"{legible} of {len(DESIGNS)}",
        "18 in 20",
        legible >= 0.9 * len(DESIGNS),
    )
    yield Row("**Misread**", str(misread), "none", not misread)
