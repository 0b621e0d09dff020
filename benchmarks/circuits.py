"""Circuits and shortest two-level forms

`check` and `compare` are timed as whole processes, and every answer is checked. Each gives the best
of two runs.
Two-level forms are timed once each, in the library. A random function has each row 1 with the
stated chance, from a fixed seed. The peer is `espresso -Dexact`, if it is on the path. It finds the
fewest terms but not the fewest literals, and is given 2 s for each function.
"""

import json
import os
import random
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

import dmmkit
from benchmarks.harness import DMMKIT, Row, best_of, duration, process, size, within
from dmmkit.limits import count_text
from dmmkit.support.phrases import counted

ESPRESSO, ESPRESSO_SECONDS = shutil.which("espresso"), 2
CANCELLING = "y[k] = u[k] ^ u[k-200] ^ y[k-100]"
CRC_TAPS = (1, 2, 4, 5, 7, 8, 10, 11, 12, 16, 22, 23, 26)
CRC_32 = "y = c31; c0+ = c31 ^ d; " + "; ".join(
    f"c{n}+ = c{n - 1}" + " ^ c31 ^ d" * (n in CRC_TAPS) for n in range(1, 32)
)


def rows():
    for title, text, states, allowed in (
        (None, "y[k] = u[k] ^ y[k-39] ^ y[k-58]", 2**58, 1),
        (None, CANCELLING, 2**100, 1),
        ("CRC-32", CRC_32, 2**32, 1),
        (None, "y[k] = u[k] ^ u[k-4000] ^ y[k-2000] ^ y[k-1234]", 2**4000, None),
        (None, "y[k] = u[k] u[k-2] ^ y[k-200]", 2**202, None),
    ):
        timing = process(DMMKIT, "check", text, "--json", repeats=2, warm_up=False)
        assert json.loads(timing.result)["minimal_states"] == states
        work = f"`check` on {title}" if title else f'`check "{text}"`'
        row = within(f"{work} → {count_text(states)}", timing.seconds, allowed)
        yield row._replace(measured=f"{row.measured}, {size(timing.peak_bytes)}")

    timing = process(DMMKIT, "compare", CANCELLING, "u0 ^ u100", "--json", repeats=2, warm_up=False)
    assert json.loads(timing.result)["equivalent"]
    yield within(f'`compare "{CANCELLING}" "u0 ^ u100"`', timing.seconds, 1)

    for terms in (12, 1000):
        text = " + ".join(f"u{n} u{n + 40}" for n in range(terms))
        timing = process(DMMKIT, "check", text, "--json", repeats=2, warm_up=False)
        assert json.loads(timing.result)["minimal"] is False
        work = f'`check "u0 u40 + u1 u41 + …"`, {terms:,} terms'
        row = within(work, timing.seconds, 2 if terms == 1000 else None)
        yield row._replace(measured=f"{row.measured}, {size(timing.peak_bytes)}")

    for width, ones, free, count in (
        (8, 0.8, 0, 10),
        (10, 0.25, 0, 10),
        (10, 0.5, 0, 10),
        (10, 0.4, 0.2, 10),
        (10, 0.75, 0, 1),
    ):
        functions = [random_function(seed, width, ones, free) for seed in range(count)]
        share = f"{ones:.0%} ones" + f" and {free:.0%} don't-cares" * bool(free)
        yield two_level(
            f"{counted(count, 'random function')} of {width} inputs, {share}", functions
        )
    yield from public_tables()


def random_function(seed, width, ones, free):
    generator = random.Random(seed)
    draws = [generator.random() for _ in range(2**width)]
    on, open_rows = (
        dmmkit.MappingFunction.from_truth_table([low <= draw < high for draw in draws])
        for low, high in ((0, ones), (ones, ones + free))
    )
    return dmmkit.MappingFunction.from_bdd(on.root, width, dont_care=open_rows.root)


def public_tables():
    folder = Path(os.environ.get("DMMKIT_PEERS", "")) / "hdl-benchmarks/lgsynth91/pla"
    work = "Each output of LGSynth91's PLAs of up to 10 inputs"
    if not folder.is_dir():
        yield Row(work, "absent: DMMKIT_PEERS has no hdl-benchmarks")
        return
    small = [path for path in sorted(folder.glob("*.pla")) if inputs_of(path) <= 10]
    tables = {path.stem: dmmkit.load(path) for path in small}
    outputs = {name: [*getattr(t, "functions", {"": t}).values()] for name, t in tables.items()}
    random_ones = outputs.pop("ex1010")
    functions = [function for each in outputs.values() for function in each]
    yield two_level(f"{work} but ex1010, {len(functions)} in all", functions)
    yield two_level("The first 3 outputs of ex1010, random with 70% don't-cares", random_ones[:3])


def inputs_of(path):
    return next(int(line.split()[1]) for line in path.read_text().splitlines() if line[:3] == ".i ")


def two_level(work, functions):
    dmmkit.formula("AB' + BC' + CA'")  # Loads the solver.
    timings = [best_of(lambda f=f: dmmkit.formula(f, form="sop"), 1, False) for f in functions]
    times, exact = [each.seconds for each in timings], sum(each.result.exact for each in timings)
    measured = f"{exact} exact; median {duration(median(times))}, worst {duration(max(times))}"
    if ESPRESSO:
        theirs = list(map(espresso, functions))
        solved = [(ours.result, terms) for ours, (terms, _) in zip(timings, theirs, strict=True)]
        solved = [(ours, terms) for ours, terms in solved if terms is not None]
        assert all(ours.terms == terms or not ours.exact for ours, terms in solved)
        same = sum(ours.terms == terms for ours, terms in solved)
        measured += (
            f". Espresso ends on {len(solved)}, {same} with the same terms; "
            f"median {duration(median(s for _, s in theirs))}, "
            f"worst {duration(max(s for _, s in theirs))}"
        )
    return Row(work, measured, "exact in 1 s", exact == len(functions) and max(times) <= 1)


def espresso(function):
    """The fewest terms, or None if it runs out of time; and the seconds."""
    windows = (f"{row:0{function.depth}b}" for row in range(function.n_states))
    cubes = "".join(f"{window} {function.output(window) or '-'}\n" for window in windows)
    began = time.perf_counter()
    try:
        printed = subprocess.run(
            [ESPRESSO, "-Dexact"],
            input=f".i {function.depth}\n.o 1\n{cubes}.e\n",
            capture_output=True,
            text=True,
            timeout=ESPRESSO_SECONDS,
            check=True,
        ).stdout
    except subprocess.TimeoutExpired:
        return None, ESPRESSO_SECONDS
    return int(printed.split(".p ")[1].split()[0]), time.perf_counter() - began
