"""Patterns, grading and Verilog

Each is a whole process. The class has 300 answers of 4 to 7 states, in JFLAP, DOT and CSV files,
and a third of them are wrong, or all. Pictures are drawn on every core.
"""

import random
import tempfile
from pathlib import Path

import dmmkit
from benchmarks.harness import DMMKIT, Row, process, within

MODEL = "regex:(0|1)*101"


def rows():
    pattern = "regex:[a-z]{0,100000}"
    yield within(f"`check {pattern}`", process(DMMKIT, "check", pattern).seconds, 2)
    for syntax in ("regex", "textbook"):
        pattern = dmmkit.convert("tomita-4", to=syntax)
        measured = f"`{pattern}`: {len(pattern)} characters"
        yield Row(f"Tomita 4, `--to {syntax}`", measured, "under 30", len(pattern) < 30)
    for wrong, name in ((100, "grades.csv"), (300, "grades.html")):
        with tempfile.TemporaryDirectory() as folder:
            write_class(Path(folder), wrong)
            command = DMMKIT, "grade", MODEL, folder, "-o", f"{{out}}/{name}"
            seconds = process(*command, repeats=1).seconds
            yield within(f"`grade` 300 files, {wrong} of them wrong, to `{name}`", seconds, 5)
    arguments = "convert", "random-dfa:10000:1", "-o", "{out}/m.v", "--testbench"
    yield within("Verilog and its testbench, 10,000 states", process(DMMKIT, *arguments).seconds)


def write_class(folder, wrong, size=300):
    generator, model = random.Random(0), dmmkit.machine(MODEL)
    for student in range(size):
        originals = [0, 1, 2, 3, *generator.choices(range(4), k=generator.randrange(4))]
        copies = [[s for s, each in enumerate(originals) if each == state] for state in range(4)]
        table = [[generator.choice(copies[t]) for t in model.transitions[s]] for s in originals]
        while student < wrong and dmmkit.compare(answer_of(table, originals), model).equivalent:
            generator.choice(table)[generator.randrange(2)] = generator.randrange(len(table))
        suffix = generator.choice([".jff", ".dot", ".csv"])
        dmmkit.save(answer_of(table, originals), folder / f"student{student}{suffix}")


def answer_of(table, originals):
    return dmmkit.Automaton(table, [state == 3 for state in originals])
