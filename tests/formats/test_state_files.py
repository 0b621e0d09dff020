"""JFLAP, AT&T text, KISS2 and dmmkit's own JSON, as their writers have them."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import dmmkit
from dmmkit import Automaton
from dmmkit.formats import source
from dmmkit.formats.text import fields

FIXTURES = Path(__file__).with_name("version_1")


def jflap(*labels, kind="fa", extra=""):
    edges = "".join(
        f"\n<transition><from>7</from><to>3</to><read>{label}</read>{extra}</transition>"
        for label in labels
    )
    return (
        f'<?xml version="1.0" encoding="UTF-8"?><structure><type>{kind}</type><automaton>'
        '<state id="3" name="7"><final/><output>x</output></state>'
        f'<state id="7" name="3"><initial/><output/></state>{edges}</automaton></structure>'
    )


@pytest.mark.parametrize(
    ("labels", "pattern"),
    [(["a, b"], "a|b"), (["ab", "c"], "ab|c"), (["λ", "a"], "a?"), (["[0-2]"], "0|1|2")],
)
def test_jflap_labels(read, labels, pattern):
    machine = read("m.jff", jflap(*labels))
    assert dmmkit.compare(machine, f"regex:{pattern}").equivalent
    assert dmmkit.check(machine).states == 2


def test_jflap_machines_with_outputs(read):
    assert read("m.jff", jflap("a", kind="moore")).run("a") == ["x"]
    mealy = read("m.jff", jflap("coin", kind="mealy", extra="<transout>tea</transout>"))
    assert mealy.run(["coin"]) == ["tea"]


@pytest.mark.parametrize("n_states", [1, 2, 16, 17, 200])
def test_jflap_states_stand_apart_on_the_canvas(tmp_path, n_states):
    from xml.etree import ElementTree

    dmmkit.convert(f"random-dfa:{n_states}:0", tmp_path / "m.jff")
    states = ElementTree.parse(tmp_path / "m.jff").iter("state")
    points = np.array([complex(float(s.findtext("x")), float(s.findtext("y"))) for s in states])
    assert min(points.real.min(), points.imag.min()) > 50
    assert (abs(points[:, None] - points) < 80).sum() == len(points)


@pytest.mark.parametrize(
    "text",
    [
        "5 2 a\n2 2 b\n2\n",
        "5 2 a a\n2 0\n\n2 2 b b\n9 Infinity\n",
        "5\t2\ta\ta\t0.000000\n2\t3\t@0@\t@0@\t0.000000\n3\t2\tb\tb\t0.000000\n2\t0.000000\n",
        "5 2 a 0.0\n2 3 <eps>\n3 2 b\n3",
        "# ab*\nstart end a\nend end b\nend\n",
    ],
)
def test_att_dialects(read, text):
    assert dmmkit.compare(read("m.att", text), "regex:ab*").equivalent


@pytest.mark.parametrize(
    ("table", "alphabet"),
    [("<eps> 0\n0 1\n1 2\n", ("0", "1")), ("x 1\ny 2\n", ("x",))],
)
def test_a_symbol_table_settles_0_and_1(read, tmp_path, table, alphabet):
    (tmp_path / "m.syms").write_text(table)
    assert dmmkit.minimize(read("m.att", "0 1 0\n1 1 1\n1\n")).alphabet == alphabet


def test_a_symbol_table_that_is_there_is_only_added_to(tmp_path):
    (tmp_path / "m.syms").write_text("EPS 0\nz 7\n1 3\n")
    dmmkit.convert("tomita-4", tmp_path / "m.att")
    assert (tmp_path / "m.syms").read_text().split() == ["EPS", "0", "z", "7", "1", "3", "0", "8"]
    assert dmmkit.compare(tmp_path / "m.att", "tomita-4").equivalent


@pytest.mark.parametrize("form", ["interpreted", "compiled"])
def test_fields_are_those_of_split(tmp_path, monkeypatch, form):
    scan = getattr(fields._scan, form)
    monkeypatch.setattr(fields, "_scan", lambda data: scan(data))
    monkeypatch.setattr(fields, "_SMALL_FILE", 0)
    monkeypatch.setattr(fields, "_CHUNK_BYTES", 200)
    pieces = [
        *["0", "1", "07", "123456789", "-1", "é", "a", "long-word-1", "long-word-2"],
        *" \t\n" * 2,
    ]
    text = "".join(np.random.default_rng(0).choice(pieces, 3000))
    (tmp_path / "f").write_text(text, "utf-8")
    found = fields.Fields(source.Source(tmp_path / "f"))
    rows = np.split(found.codes, found.firsts[1:])
    assert {found.line(at): list(map(found.text, row)) for at, row in enumerate(rows)} == {
        number: line.split() for number, line in enumerate(text.split("\n"), 1) if line.strip()
    }


def test_kiss2_wildcards_and_overlapping_rows(read):
    text = ".start_kiss\n.i 2\n.o 2\n1- * 01 00 # reset\n0- 10 01 1-\n0- 10 01 -0\n0 - 01 10 0 1\n"
    machine = read("m.kiss2", text + ".end_kiss\n.code 01 0\n")
    assert machine.names[machine.start] == "10"
    assert machine.run(["00", "01", "11", "10"]) == ["10", "01", "00", "00"]


def test_a_dont_care_output_is_not_minimized_as_if_it_were_a_value(read):
    machine = read("m.kiss2", ".i 1\n.o 1\n- a b 1\n- b a -\n")
    assert dmmkit.minimize(machine).n_states == 1


@pytest.mark.parametrize(
    ("name", "question", "answer"),
    [
        ("dfa", lambda m: (m.written_states, m.names[1], m.accepts("ab")), (2, "odd", True)),
        ("nfa", lambda m: [m.accepts(w) for w in ("", "a", "b")], [True, True, False]),
        ("moore", lambda m: m.run("aa"), ["high", "low"]),
        ("mealy", lambda m: (m.run("01"), m.is_partial), (["x", "y"], True)),
        ("formula", lambda f: f == dmmkit.parse("u2 ^ u0", 4, "0110"), True),
        (
            "function",
            lambda f: (f.filled(0) == dmmkit.parse("u0 u1"), f.dont_care is None),
            (True, False),
        ),
    ],
)
def test_version_1_files_open_and_are_what_is_written(tmp_path, name, question, answer):
    value = dmmkit.load(FIXTURES / f"{name}.json")
    assert question(value) == answer
    dmmkit.save(value, tmp_path / "m.json")
    assert (tmp_path / "m.json").read_text() == (FIXTURES / f"{name}.json").read_text()


def test_equal_minimal_machines_give_equal_bytes(tmp_path):
    doubled = Automaton([[1, 0], [2, 0], [1, 0]], [0, 1, 1], alphabet="10", names="abc")
    for name, machine in enumerate(["u0", "regex:(0|1)*1", doubled]):
        dmmkit.save(dmmkit.minimize(machine), tmp_path / f"{name}.json")
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1


def test_extensions_take_any_case_and_signed_files_need_none(tmp_path):
    for name in ("M.JSON", "machine", "m.txt"):
        assert dmmkit.load(shutil.copy(FIXTURES / "moore.json", tmp_path / name)).kind == "moore"


def edited(name, **changes):
    return json.dumps(json.loads((FIXTURES / f"{name}.json").read_text()) | changes)


ENTITIES = '<!DOCTYPE s [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>'


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("m.jff", jflap("a", "(a+b)*"), "line 3: the label '(a+b)*' is a regular expression"),
        ("m.jff", jflap("a", kind="turing"), "'turing' is not a finite automaton"),
        ("m.jff", jflap("a").replace("<to>3", "<to>4"), "line 2: <to> must hold the id"),
        ("m.jff", jflap("a").replace("<initial/>", ""), "no state is marked as the start"),
        ("m.jff", jflap("a", "<"), "line 3: this is not well-formed XML"),
        ("m.jff", jflap("&b;").replace("?>", "?>" + ENTITIES), "entities are not expanded"),
        ("m.jff", "<structure>" * 10**5, "nests too deeply"),
        ("m.att", "0 1 0\n1 0 1\n1\n", "ambiguous"),
        ("m.att", "0 1 a a\n1 2 a b\n2\n", "line 2: this is a transducer"),
        ("m.att", "0 1 a 0.5\n1\n", "line 1: this has the weight '0.5'"),
        ("m.att", "0 1 a\n1 2.5\n", "line 2: this has the weight"),
        ("m.att", "0 1 a\n1 a\n", "line 2: expected a weight"),
        ("m.att", "0 1 a\n1 x b\n", "line 2: a state is a number"),
        ("m.att", "0 1 @_IDENTITY_SYMBOL_@\n1\n", "wildcard"),
        (
            "m.kiss2",
            ".i 1\n.o 1\n- a a 0\n1 a b 0\n",
            "line 4: this Mealy machine is nondeterministic",
        ),
        ("m.kiss2", ".i 1\n.o 1\n- a a 0\n1 a a 1\n", "more than one output"),
        ("m.kiss2", ".i 2\n.o 1\n0 a a 0\n", "line 3: expected 2 input bits"),
        ("m.kiss2", ".i 1\n.o 1\n.p 4\n- a a 0\n", "promises 4 rows"),
        ("m.kiss2", ".i 1\n.o 1\n.r b\n- a a 0\n", "line 3: the reset state"),
        ("m.kiss2", ".i 999999999999\n.o 1\n", "the limit is"),
        ("m.json", edited("dfa", version=99), "newer dmmkit"),
        ("m.json", edited("dfa", states=10**12), "do not fit"),
        ("m.json", edited("dfa", accepting=[2]), "not between 0 and 1"),
        ("m.json", edited("dfa", transitions={"a": [0, 0.5], "b": [0, 0]}), "whole number"),
        ("m.json", edited("function", function={"nodes": [[0, 0, 2]], "root": 2}), "Node 2"),
        ("m.json", '{"states": 2}', "not a machine"),
        ("m.json", '{\n"a" 1}', "line 2: this is not JSON"),
        ("m.json", "[" * 10**5, "nests too deeply"),
        ("m.dot", " \n", "empty"),
        ("m.xyz", "u0 u1\n", "--format"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(refusal, name, text, cause):
    assert cause in refusal(name, text)


def test_in_a_jflap_file_of_ours_the_output_x_is_itself(tmp_path):
    machine = Automaton.moore([[1], [0]], ["0", "x"], 0, "a")
    dmmkit.save(machine, path := tmp_path / "m.jff")
    assert dmmkit.load(path) == machine
    path.write_text(path.read_text().replace("?>\n", "?><!--Created with JFLAP 7.1.-->"))
    assert dmmkit.load(path).run("a") == [None]


def test_to_aalpy_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "aalpy", None)
    with pytest.raises(dmmkit.DmmkitError, match="pip install aalpy"):
        dmmkit.to_aalpy(dmmkit.load(FIXTURES / "dfa.json"))


@pytest.mark.parametrize("weight", ["0", "2", "Infinity"])
def test_a_padded_final_state_with_a_weight_is_not_taken_for_an_arc(tmp_path, weight):
    (path := tmp_path / "m.att").write_text(f"p\tq\ta\ta\nq\t\t\t\np\t{weight}\t\t\n")
    with pytest.raises(dmmkit.FileError, match=r"line 3.*final state with its weight"):
        dmmkit.load(path)


def test_a_padded_weight_is_no_arc_when_every_final_state_has_one(tmp_path):
    (path := tmp_path / "m.att").write_text("0\t1\ta\ta\n1\t0\t\t\n")
    with pytest.raises(dmmkit.FileError, match=r"line 2.*final state with its weight"):
        dmmkit.load(path)
    path.write_text("0\t1\ta\ta\n1\t0.000000\t\t\n")  # No state has such a name.
    assert dmmkit.compare(path, "regex:a").equivalent
    path.write_text("0\t1\ta\ta\n1\t0\t\t\n1\t0.0\n")  # The last row shows that none is padded.
    assert dmmkit.compare(path, "regex:a+").equivalent


@pytest.mark.parametrize("name", ["p\t", "\tp", "p\n"])
def test_a_name_that_a_table_would_trim_is_refused(tmp_path, name):
    machine = dmmkit.Automaton([[1], [0]], [True, False], 0, "a", names=[name, "q"])
    with pytest.raises(dmmkit.FileError, match="blanks at the ends"):
        dmmkit.save(machine, tmp_path / "m.csv")
