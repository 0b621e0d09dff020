"""Counting and comparing the states of hardware designs

Each figure is one run of `dmmkit check --json` or `dmmkit compare --json` as a whole process, with
kernels compiled, and includes reading the files through ABC or Yosys. Times are CPU times, children
included.

The designs are ISCAS89, from `ispras/hdl-benchmarks`, and ITC99, from
`ccsl-uaegean/ITC99-RTL-Verilog`. The counts of reachable and of minimal states are confirmed by
`benchmarks/plain_search.py`, which shares only the reader and the evaluation of gates with dmmkit.
The designs that are counted are those known to reach at most a million states.

Each ISCAS89 circuit is compared with the form that ABC's `scorr; dc2; dretime; dc2` gives it, and
with a mutant in which one gate, drawn with a fixed seed, has another type. ABC's `dsec` gets the
same two files, and 10 s. The circuit s208.1 is left out, as its file is in another format. The
other designs are written in `benchmarks/hardware.py`, but for `lfsr_scramble.v`, which is from
`alexforencich/verilog-lfsr`. Nearly all of its time is slang's, which evaluates the function that
sets up its masks 122 times. With `DMMKIT_QUICK=1` the slowest rows are not run.
"""

import json
import os
import random
import re
import resource
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import dmmkit
from benchmarks import plain_search
from benchmarks.harness import DMMKIT, Row, duration, launch, size
from dmmkit.limits import count_text
from dmmkit.support import hdl_tools

PEERS = Path(os.environ.get("DMMKIT_PEERS", ""))
ISCAS, ITC = PEERS / "hdl-benchmarks/iscas89/bench", PEERS / "ITC99-RTL-Verilog"
COUNTED = """s27 s298 s344 s349 s382 s386 s400 s420.1 s444 s510 s526 s641 s713 s820 s832 s953 s1196
s1238 s1488 s1494 b01 b02 b03 b05 b06 b07 b08 b09 b10 b11"""
SLOW = r"s1238|b11|s9234\.1|s\d{5}.*" if os.environ.get("DMMKIT_QUICK") else ""
PEER_SECONDS = 10
CRC = """module crc(input clk, input rst, input valid, input clear, input [7:0] data,
    output [31:0] sum);
  reg [31:0] state, next; integer n;
  always @* begin
    next = state;
    for (n = 0; n < 8; n = n + 1) next = next >> 1 ^ (next[0] ^ data[n] ? 32'hedb88320 : 0);
  end
  always @(posedge clk) if (rst | clear) state <= ~0; else if (valid) state <= next;
  assign sum = ~state;
endmodule"""
SCRAMBLER = """module scrambler(input clk, input rst, input valid, input [63:0] data,
    output reg [63:0] scrambled, output reg ready);
  reg [57:0] state; reg [121:0] line; integer n;
  always @* begin
    line = state;
    for (n = 0; n < 64; n = n + 1) line[n + 58] = data[n] ^ line[n + 19] ^ line[n];
  end
  always @(posedge clk)
    if (rst) begin state <= ~0; scrambled <= 0; ready <= 0; end
    else begin ready <= valid; if (valid) {state, scrambled} <= {line[121:64], line[121:58]}; end
endmodule"""
# Multiplying by 2 or 3 and adding reaches every residue, and the outputs tell all of them apart.
RESIDUES = """module residues(input clk, input rst, input triple, input one, output odd);
  reg [23:0] x; wire [25:0] sum = {x, one} + (triple ? x : 0);
  always @(posedge clk) x <= rst ? 0 : sum >= 2 * 10000019 ? sum - 2 * 10000019
    : sum >= 10000019 ? sum - 10000019 : sum;
  assign odd = x[0];
endmodule"""
TIMER = """module timer(input clk, input rst, input run, output done);
  reg [23:0] x; assign done = x == 9999999;
  always @(posedge clk) if (rst) x <= 0; else if (run) x <= done ? 0 : x + 1;
endmodule"""
SHIFTING = "y[k] = u[k] ^ y[k-24] ^ y[k-3] y[k-17] ^ y[k-7] y[k-11] y[k-20]"


def counter(bits):
    carries = [" ".join(["e", *(f"q{low}" for low in range(n))]) for n in range(bits + 1)]
    return "; ".join([*(f"q{n}+ = q{n} ^ {carries[n]}" for n in range(bits)), f"y = {carries[-1]}"])


def tangle(bits):
    pick = random.Random(1).randrange
    moved = [f"u ^ q{bits - 1}", *(f"q{n}" for n in range(bits - 1))]
    registers = [f"q{n}+ = {each} ^ q{pick(bits)} ~q{pick(bits)}" for n, each in enumerate(moved)]
    return "; ".join([*registers, f"y = q0 ^ q{pick(bits)} q{pick(bits)}"])


def children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(*arguments):
    """Run dmmkit, and return its JSON (or else its message), CPU seconds and peak memory."""
    before = children_seconds()
    _, done, peak = launch([DMMKIT, *arguments, "--json"])
    answer = json.loads(done.stdout) if done.returncode in (0, 1) else done.stderr.strip()
    return answer, children_seconds() - before, peak


def rows():
    with tempfile.TemporaryDirectory() as name:
        if ISCAS.is_dir() and ITC.is_dir():
            for design in "s382", "s953":  # These compile the kernels.
                timed("check", ISCAS / f"{design}.bench")
            paths = sorted(ISCAS.glob("*.bench"), key=lambda path: path.stat().st_size)
            pairs = [path.stem for path in paths if path.stem != "s208.1"]
            for command, designs, measure in (
                ("check", COUNTED.split(), counted),
                ("compare", pairs, partial(compared, folder=Path(name))),
            ):
                left_out = [each for each in designs if re.fullmatch(SLOW, each)]
                yield from (measure(each) for each in designs if each not in left_out)
                if left_out:
                    yield Row(f"`{command}` {', '.join(left_out)}", "not run")
        else:
            yield Row("ISCAS89 and ITC99", "absent: DMMKIT_PEERS lacks their folders")
        if (scrambler := PEERS / "verilog-lfsr/rtl/lfsr_scramble.v").exists():
            answer, seconds, _ = timed("check", scrambler)
            assert answer["minimal_states"] == 2**64 + 1
            measured = f"{count_text(2**64 + 1)} states; {duration(seconds)}"
            yield Row(
                "`lfsr_scramble.v`, of 58 bits, with its enable", measured, "2 s", seconds <= 2
            )
        for title, text, states, allowed in (
            ("A CRC-32 of bytes, with `valid` and `clear`", CRC, 2**32, 2),
            ("A 58-bit scrambler of 64-bit words, with `valid`", SCRAMBLER, 2**65 + 1, 2),
            ("Residues modulo 10,000,019", RESIDUES, 10_000_019, 60),
            ("A timer of ten million cycles", TIMER, 10_000_000, 60),
        ):
            (path := Path(name, "design.v")).write_text(text)
            answer, seconds, peak = timed("check", path)
            assert answer["minimal_states"] == states
            measured = f"{count_text(states)} states; {duration(seconds)}, {size(peak)}"
            target = f"{allowed} s" + (" and 2 GB" if allowed == 60 else "")
            yield Row(title, measured, target, seconds <= allowed and peak <= 2e9)
    for title, text, states in (
        ("A nonlinear shift register of 24 bits", SHIFTING, 2**24),
        ("A counter of 24 bits", counter(24), 2**24),
        ("24 registers wired at random", tangle(24), 14_928_428),
    ):
        answer, seconds, peak = timed("check", text)
        assert answer["minimal_states"] == states
        measured = f"{states:,} states; {duration(seconds)}, {size(peak)}"
        yield Row(title, measured, "10 s", seconds <= 10)


def counted(name):
    path = ISCAS / f"{name}.bench" if name[0] == "s" else ITC / f"{name}.v"
    answer, seconds, _ = timed("check", path)
    if isinstance(answer, str):
        return Row(f"`check` {name}", "refused", "exact", False)
    reachable, minimal = answer["reachable"], answer["minimal_states"]
    assert (reachable, minimal) == plain_search.counts(dmmkit.machine(path))
    allowed = 3 if name == "b09" else 2 if reachable <= 10_000 else None
    measured = f"{reachable:,} reachable, {minimal:,} minimal, confirmed; {duration(seconds)}"
    target = f"exact, in {allowed} s" if allowed else "exact"
    return Row(f"`check` {name}", measured, target, not allowed or seconds <= allowed)


def abc(commands):
    """Run ABC, and return what it prints and its CPU seconds."""

    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (PEER_SECONDS, PEER_SECONDS))

    before, program = children_seconds(), hdl_tools.located("ABC")
    done = subprocess.run(
        [program, "-c", commands], capture_output=True, text=True, preexec_fn=limit,
        cwd=tempfile.gettempdir(),
    )  # fmt: skip
    return done.stdout, children_seconds() - before


def compared(design, folder):
    path = ISCAS / f"{design}.bench"
    text = path.read_text()
    gate = random.Random(0).choice(list(re.finditer(r"= *(N?AND|N?OR)\(", text)))
    other = {"AND": "OR", "OR": "AND", "NAND": "NOR", "NOR": "NAND"}[gate[1]]
    (folder / "mutant.bench").write_text(text[: gate.start(1)] + other + text[gate.end(1) :])
    for source, steps, name in (
        (path, "", "plain"),
        (path, "scorr; dc2; dretime; strash; dc2;", "optimized"),
        (folder / "mutant.bench", "", "mutant"),
    ):
        abc(f"read {source}; strash; zero; {steps} write_aiger -s {folder}/{name}.aig")
    parts, met = [], []
    for name in "optimized", "mutant":
        pair = folder / "plain.aig", folder / f"{name}.aig"
        printed, theirs = abc("dsec {} {}".format(*pair))
        if not (verdict := re.search("Networks are (equivalent|NOT EQUIVALENT)", printed)):
            parts.append(f"{name}: `dsec` gives no verdict")
            continue
        answer, ours, _ = timed("compare", *pair)
        if isinstance(answer, str):
            found = "no verdict"
        else:
            assert answer["equivalent"] == (verdict[1] == "equivalent")
            found = "equivalent" if answer["equivalent"] else "different"
        parts.append(f"{name}: {found}, {duration(ours)} (`dsec` {duration(theirs)})")
        met.append(found != "no verdict" and ours <= theirs + 1)
    is_met = all(met) if met else None
    return Row(f"`compare` {path.stem}", "; ".join(parts), "`dsec` plus 1 s", is_met)
