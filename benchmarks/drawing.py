"""Drawing

Whole processes, the least of three runs, writing SVG unless the row says otherwise. automata-lib
draws the same machine with `show_diagram`, once, and is stopped after 100 s.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dmmkit
from benchmarks.harness import DMMKIT, Row, best_of, duration, process, within
from dmmkit.experiments.reports.run_report import run_report

PATIENCE = 100
PEER = """
import json, sys
from automata.fa.dfa import DFA
table, accepting, start = json.load(sys.stdin)
DFA(
    states=set(range(len(table))), input_symbols={"0", "1"}, initial_state=start,
    transitions={state: dict(zip("01", row)) for state, row in enumerate(table)},
    final_states={state for state, accepts in enumerate(accepting) if accepts},
).show_diagram(path=sys.argv[1])
"""


def ours(*arguments, suffix="svg"):
    return process(DMMKIT, "draw", *arguments, "-o", f"{{out}}/picture.{suffix}").seconds


def beside_peer(work, name, allowed):
    seconds, machine = ours(name), dmmkit.minimize(name)
    table = [machine.transitions.tolist(), machine.accepting.astype(int).tolist(), machine.start]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", PEER, str(Path(folder, "peer.svg"))]
        began = time.perf_counter()
        try:
            subprocess.run(
                command,
                input=str(table).encode(),
                capture_output=True,
                check=True,
                timeout=PATIENCE,
            )
            theirs = duration(time.perf_counter() - began)
        except subprocess.TimeoutExpired:
            theirs = f"had not finished after {PATIENCE} s"
    row = within(work, seconds, allowed)
    return row._replace(measured=f"{row.measured}; automata-lib {theirs}")


def rows():
    yield beside_peer("The 2,048 states of `clouse-3`", "clouse-3", 2)
    yield beside_peer("The 10 states of `ten-state`", "ten-state", 1)
    yield within("`clouse-3` as PNG", ours("clouse-3", suffix="png"), 2)
    yield within("`ten-state` as PNG", ours("ten-state", suffix="png"), 1)
    yield within("A random DFA of 200 states, with every label", ours("random-dfa:200:1"))
    yield within("8,192 states, the most that are drawn whole", ours("u12 ^ u0 u1"))
    yield within("A neighbourhood in 2^256 states", ours("u255 ^ u0 u1", "--around", "start"))
    run = dmmkit.learn("clouse-3", learner="idnn", train_fraction=0.1)
    report = best_of(lambda: run_report(run), repeats=3)
    measured = f"{duration(report.seconds)}; {len(report.result.encode()) / 1e6:.1f} MB"
    yield Row("The report of a run on `clouse-3`, in a running process", measured)
