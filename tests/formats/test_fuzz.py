"""A damaged file ends in a result or a `DmmkitError`, and in nothing else."""

import os
import random
import re
from pathlib import Path

import pytest

import dmmkit

ROUNDS = int(os.environ.get("DMMKIT_FUZZ_ROUNDS", 150))
NOISE = [*"\n\t ,;\"'\\/|{}[]<>=-*#.01²٣é\x0b\x1f\x85", "->", "-1", "9" * 12, "9" * 5000, "null"]
NOISE += ["1e999", "&#0;", "&#xD800;", "/*", "subgraph", "ε", "state", "y", "u0", ".e", "\n\n"]
VALUES = {path.stem: path for path in Path(__file__).with_name("version_1").iterdir()}
VALUES |= {path.stem: path for path in Path(__file__).with_name("version_2").iterdir()}
VALUES["traces"] = dmmkit.Sample.from_strings(["ab", "b"], ["xy", "x"], per_step=True)
VALUES["sample"] = dmmkit.Sample.from_strings(["01", "", "110"], [1, 0, 1])
VALUES["bits"] = dmmkit.as_mealy("u1")
FILES = """dfa.json nfa.json mealy.json function.json dfa.dot nfa.dot moore.dot mealy.dot dfa.jff
    mealy.jff nfa.att bits.kiss2 dfa.csv nfa.csv moore.tsv mealy.csv function.csv function.pla
    formula.txt sample.txt sample.csv sample.tsv traces.csv traces.txt cubes.json cubes.csv
    classes.json classes.dot two_starts.json combinational.json combinational.pla
    combinational.csv"""


def damaged(text, rng):
    pieces = re.findall(r"\w+|\W", text)
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        at, span = rng.randrange(len(pieces) + 1), rng.choice([0, 1, 1, 1, 2, 9, 999])
        pieces[at : at + span] = rng.choice(
            [[], [rng.choice(NOISE)], rng.choices([*pieces, ""], k=2)]
        )
    return "".join(pieces)


@pytest.mark.parametrize("name", FILES.split())
def test_damaged_files(tmp_path, name):
    path, rng = tmp_path / name, random.Random(name)
    dmmkit.convert(VALUES[path.stem], path)
    text, refusals = path.read_text("utf-8"), 0
    for _ in range(ROUNDS):
        copy = rng.choice([path, path, path.with_suffix(".txt")])
        copy.write_text(damaged(text, rng), "utf-8")
        try:
            value = dmmkit.load(copy)
        except dmmkit.DmmkitError as error:
            assert copy.name in str(error) and len(str(error)) < 1000
            refusals += 1
        else:
            if isinstance(value, dmmkit.Automaton | dmmkit.NFA):
                dmmkit.save(value, tmp_path / "copy.json")
    assert 0 < refusals < ROUNDS
