"""Drawing

Whole processes, the least of three runs, writing SVG unless the row says otherwise. automata-lib
draws the same machine with `show_diagram`, and is stopped after 20 s.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dmmkit
from benchmarks.harness import DMMKIT, Row, against, best_of, duration, process, within
from dmmkit.experiments.reports.run_report import run_report

PATIENCE = 20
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


def peer(name, repeats):
    """automata-lib's least time, or None if it does not finish."""
    machine, times = dmmkit.minimize(name), []
    table = [machine.transitions.tolist(), machine.accepting.astype(int).tolist(), machine.start]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", PEER, str(Path(folder, "peer.svg"))]
        for _ in range(repeats):
            began = time.perf_counter()
            try:
                subprocess.run(
                    command, input=str(table).encode(), capture_output=True, check=True,
                    timeout=PATIENCE,
                )  # fmt: skip
            except subprocess.TimeoutExpired:
                return None
            times.append(time.perf_counter() - began)
    return min(times)


def rows():
    theirs = peer("ten-state", 4)
    yield against("`ten-state`, by the command", ours("ten-state"), "automata-lib", theirs, 1)
    script = "import sys, dmmkit; dmmkit.draw('ten-state', sys.argv[1])"
    seconds = process(sys.executable, "-c", script, "{out}/picture.svg").seconds
    yield against("`ten-state`, by a script as the peer's is", seconds, "automata-lib", theirs, 1)
    row, theirs = within("The 2,048 states of `clouse-3`", ours("clouse-3"), 2), peer("clouse-3", 1)
    outcome = f"had not finished after {PATIENCE} s" if theirs is None else duration(theirs)
    yield row._replace(measured=f"{row.measured}; automata-lib {outcome}")
    yield within("`clouse-3` as PNG", ours("clouse-3", suffix="png"), 2)
    yield within("`ten-state` as PNG", ours("ten-state", suffix="png"), 1)
    yield within("A random DFA of 200 states, with every label", ours("random-dfa:200:1"))
    yield within("8,192 states, the most that are drawn whole", ours("u12 ^ u0 u1"))
    yield within("A neighbourhood in 2^256 states", ours("u255 ^ u0 u1", "--around", "start"))
    run = dmmkit.learn("clouse-3", learner="idnn", train_fraction=0.1)
    report = best_of(lambda: run_report(run), repeats=3)
    measured = f"{duration(report.seconds)}; {len(report.result.encode()) / 1e6:.1f} MB"
    yield Row("The report of a run on `clouse-3`, in a running process", measured)
