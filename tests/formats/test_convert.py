import json
import subprocess
import sys
from pathlib import Path

import pytest

import dmmkit
from dmmkit import Automaton

FORMULA = "u2 ^ u0 u1"


@pytest.mark.parametrize(
    "suffix", ["json", "dot", "gv", "jff", "att", "pla", "txt", "formula", "csv", "tsv"]
)
def test_a_formula_through_every_format(cli, suffix):
    assert cli("convert", FORMULA, "--start", "101", "-o", f"m.{suffix}").code == 0
    assert dmmkit.compare(f"m.{suffix}", dmmkit.parse(FORMULA, start="101")).equivalent
    assert cli("check", f"m.{suffix}", "--json").json["states"] == 8


@pytest.mark.parametrize(("kind", "suffix"), [("mealy", "kiss2"), ("moore", "jff")])
def test_as(cli, kind, suffix):
    assert cli("convert", "tomita-4", "--as", kind, "-o", f"m.{suffix}").code == 0
    assert dmmkit.load(f"m.{suffix}").kind == kind
    assert cli("compare", f"m.{suffix}", "tomita-4").code == 0


def test_a_definite_automaton_becomes_a_function(cli):
    cli("convert", "regex:(0|1)*10", "-o", "f.pla")
    assert dmmkit.load("f.pla") == dmmkit.parse("u1 ~u0")


def test_samples_convert_and_are_learned_from(cli):
    cli("sample", "u1", "--max-length", "5", "-o", "s.csv")
    assert cli("convert", "s.csv", "-o", "s.txt").code == 0
    assert list(dmmkit.load("s.txt")) == list(dmmkit.load("s.csv"))
    assert cli("learn", "s.csv", "--learner", "rpni", "--json").json["equivalent"] is None


def test_which_side_format_names(cli):
    cli("convert", "tomita-4", "--format", "dot", "-o", "a.out")
    cli("convert", "a.out", "--format", "dot", "-o", "b.json")
    cli("convert", "b.json", "--format", "att", "-o", "c.txt")
    cli("convert", "c.txt", "--format", "att", "--to", "jff", "-o", "d.json")
    assert "<structure>" in Path("d.json").read_text()
    assert dmmkit.compare(dmmkit.load("d.json", format="jflap"), "tomita-4").equivalent


@pytest.mark.parametrize(
    ("value", "name", "cause"),
    [
        ("tomita-5", "m.pla", "holds only a mapping function"),
        ("regex:(a|b)*a", "m.txt", "holds only a mapping function"),
        ("tomita-4", "m.kiss2", "--as mealy"),
        (Automaton.mealy([[0]], [["1"]], 0, "a"), "m.kiss2", "bit vectors"),
        (Automaton.mealy([[0]], [["x"]]), "m.att", "holds acceptors"),
        (Automaton.mealy([[0, -1]], [["x", "x"]], partial=True), "m.jff", "no transition reads"),
        (Automaton([[0]], [True], 0, ["go"]), "m.jff", "cannot hold the symbol 'go'"),
        (Automaton([[0]], [True], 0, ["\ud800"]), "m.att", "not valid Unicode"),
        (dmmkit.Sample.from_strings(["a b"], [True]), "s.txt", "blank"),
        (dmmkit.Sample.from_strings(["a"], [True]), "s.dot", "not labelled strings"),
        ("u0", "m.abbadingo", "not a machine"),
        ("u40", "m.csv", "the limit is"),
        ("u0", "m.xyz", "names no format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_leaves_the_folder_as_it_was(tmp_path, value, name, cause):
    (tmp_path / name).write_text("old")
    with pytest.raises(dmmkit.DmmkitError, match=cause):
        dmmkit.convert(value, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_small_files_are_read_without_numba(tmp_path):
    for suffix in ("json", "dot", "jff", "att", "csv"):
        dmmkit.convert("random-dfa:300:0", tmp_path / f"m.{suffix}")
    for suffix in ("csv", "pla", "txt"):
        dmmkit.convert(FORMULA, tmp_path / f"f.{suffix}")
        dmmkit.save(dmmkit.Sample.from_strings(["01"], [1]), tmp_path / f"s.{suffix}", format="txt")
    code = """if True:
        import glob, sys, dmmkit.formats.registry
        assert "numpy" not in sys.modules
        for name in glob.glob("[mf].*") + ["s.txt"]:
            name.endswith("syms") or dmmkit.load(name)
        assert "numba" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    "machine",
    [
        dmmkit.parse(FORMULA, start="011"),
        Automaton([[1, 1, -1], [0, 1, -1]], [0, 0], 1, ["a,b", "<", "ε"], partial=True),
        Automaton.mealy([[0, 0]], [["x/y", "1, 2"]], 0, ["a/b", "\\"]),
        Automaton.moore([[1, 1], [0, 1]], ["a|b", "c/d"], names=["p/1", "q|2"]),
        dmmkit.load(Path(__file__).with_name("version_1") / "nfa.json"),
    ],
    ids=range(5),
)
def test_a_drawing_reads_back(tmp_path, machine):
    dmmkit.draw(machine, tmp_path / "m.dot")
    assert dmmkit.minimize(tmp_path / "m.dot") == dmmkit.minimize(machine)


def test_replacing_the_input_needs_force(cli):
    cli("convert", "tomita-4", "-o", "m.json")
    before = Path("m.json").read_text()
    refused = cli("convert", "m.json", "--as", "moore", "-o", "./m.json")
    assert (refused.code, Path("m.json").read_text()) == (2, before) and "--force" in refused.err
    assert cli("convert", "m.json", "--as", "moore", "-o", "m.json", "--force").code == 0
    assert dmmkit.load("m.json").kind == "moore"


def test_a_dash_is_standard_output(tmp_path):
    def printed(*options):
        command = [sys.executable, "-m", "dmmkit", "convert", FORMULA, "-o", "-", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    assert json.loads(printed())["formula"] == FORMULA
    assert printed("--to", "att") == "" and not list(tmp_path.iterdir())
