import json
from pathlib import Path

import pytest

import dmmkit
from dmmkit.analysis import pairing
from dmmkit.formats.stating import stated

NO_START = "state,0,1,output\np,q,p,0\nq,p,q,1\nr,s,r,0\ns,r,s,1\nt,r,t,1\n"


@pytest.mark.parametrize("name", ["check", "minimize", "machine", "definiteness", "merged_states"])
def test_a_mistyped_option_is_refused_by_the_function_that_was_called(name):
    with pytest.raises(dmmkit.UsageError, match=rf"^{name}\(\).*Did you mean 'depth'"):
        getattr(dmmkit, name)("u0", dept=3)


@pytest.mark.parametrize(
    ("spec", "reading", "message"),
    [
        ("tomita-4", {"format": "bogus"}, "Unknown format"),
        ("tomita-4", {"format": "dot"}, "this is no file"),
        ("u0", {"fill": 2}, "with 0 or with 1"),
        ("tomita-4", {"alphabet": "a,b"}, "has its own"),
        ("tomita-4", {"start": "q9"}, "no state 'q9'"),
        ("rule30", {}, "is no file"),
        ("hw2", {}, "is no file"),
        ("(0|1)*1", {}, "regex:"),
    ],
)
def test_a_name_or_an_option_that_does_not_fit_is_refused(spec, reading, message):
    with pytest.raises(dmmkit.DmmkitError, match=message):
        dmmkit.minimize(spec, **reading)


def test_an_alphabet_is_what_a_pattern_ranges_over():
    for alphabet in ("a,b,c", "a, b, c", "abc", ["a", "b", "c"]):
        assert dmmkit.machine("textbook:Σ*a", alphabet=alphabet).alphabet == ("a", "b", "c")
    assert dmmkit.compare("regex:1*", "tomita-1", alphabet=["0", "1"]).equivalent
    assert dmmkit.compare("regex:.*", "regex:[ab]*", alphabet="a,b").equivalent


def test_without_a_start_every_state_counts(cli):
    Path("m.csv").write_text(NO_START)
    verdict = cli("check", "m.csv", "--json").json
    assert (verdict["minimal_states"], verdict["unreachable"]) == (2, 0)
    assert dmmkit.merged_states("m.csv") == [["p", "r"], ["q", "s", "t"]]
    assert not dmmkit.minimize("m.csv").has_start
    assert cli("compare", "m.csv", "m.csv").code == 0
    assert "--start" in cli("compare", "m.csv", "u0").err
    assert cli("check", "m.csv", "--start", "r", "--json").json["unreachable"] == 3
    assert cli("compare", "m.csv", "m.csv", "--start", "p", "--start-b", "r").code == 0
    assert cli("compare", "m.csv", "m.csv", "--start", "p", "--start-b", "s").code == 1
    assert cli("compare", "m.csv", "m.csv", "--start", "p", "--start-b", "z").code == 2


@pytest.mark.parametrize("last", ["E/0", "E/-"])
def test_machines_with_no_start_are_compared_state_by_state(cli, last):
    rows = "state,0,1\nA,A/0,B/1\nB,B/1,A/0\nC,A/0,D/1\nD,D/1,C/0\n"
    Path("m.csv").write_text(f"{rows}E,E/1,{last}\n")
    Path("fewer.csv").write_text(rows)
    Path("started.csv").write_text("state,0,1\n->P,P/0,Q/1\nQ,Q/1,P/0\n")
    assert cli("minimize", "m.csv", "-o", "small.csv").code == 0
    assert cli("compare", "m.csv", "small.csv").code == 0
    differing = cli("compare", "fewer.csv", "m.csv")
    assert differing.code == 1 and "State E of m.csv acts like none" in differing.out
    assert cli("compare", "fewer.csv", "started.csv").code == 0
    assert "--start" in cli("compare", "m.csv", "started.csv").err
    assert "--start" in cli("compare", "fewer.csv", "started.csv", "--start-b", "Q").err


def test_a_state_that_filling_adds_is_not_counted_as_written(cli):
    Path("m.csv").write_text("state,a,b\n->A,B/1,\nB,A/0,B/1\n")
    verdict = cli("check", "m.csv", "--fill", "0", "--json").json
    assert (verdict["states"], verdict["minimal_states"], verdict["minimal"]) == (2, 3, True)
    assert "2 states and one added" in cli("check", "m.csv", "--fill", "0").out
    assert cli("minimize", "m.csv", "--fill", "0", "--json").json["states"] == 2


def test_a_truth_table_never_zeroes_a_dont_care(cli):
    Path("f.pla").write_text(".i 2\n.o 1\n11 1\n10 -\n.e\n")
    with pytest.raises(dmmkit.MachineError, match="--fill"):
        dmmkit.machine("f.pla").truth_table()
    assert dmmkit.machine("f.pla", fill=1).truth_table().tolist() == [False, False, True, True]


def test_the_classes_of_an_nfa_are_of_its_own_states(cli):
    Path("m.csv").write_text('state,a,b\n->p,"{p,r}",p\nr,,s\n*s,,\n')
    classes = cli("minimize", "m.csv", "--classes", "--json").json["classes"]
    assert classes == [["p"], ["p", "r"], ["p", "s"]]


def test_minimize_replaces_its_input_only_when_forced(cli):
    dmmkit.save(dmmkit.de_bruijn("u0 u1"), "m.json")
    assert cli("minimize", "m.json", "-o", "m.json").code == 2
    assert json.loads(Path("m.json").read_text())["states"] == 4
    assert cli("minimize", "m.json", "-o", "m.json", "--force").code == 0
    assert dmmkit.load("m.json").n_states == 3


@pytest.mark.parametrize("operation", [dmmkit.union, dmmkit.intersection, dmmkit.difference])
def test_no_operation_zeroes_a_dont_care(operation):
    machine = dmmkit.Automaton([[0, 1], [0, 1]], [True, None])
    with pytest.raises(dmmkit.MachineError, match="--fill"):
        operation(machine, "u0")
    assert dmmkit.as_moore(dmmkit.as_mealy(machine)).run("01") == ["1", None]
    assert [dmmkit.machine(machine, fill=bit).accepts("1") for bit in (0, 1)] == [False, True]


def test_compare_never_lets_a_formula_off_its_taps():
    with pytest.raises(dmmkit.FormulaError):
        dmmkit.compare("a ^ b", "tomita-1", taps="a=0,b=0")


def test_taps_are_refused_where_no_machine_has_delays():
    for spec in ("tomita-1", "regex:1*"):
        with pytest.raises(dmmkit.UsageError, match="--taps"):
            dmmkit.machine(spec, taps="a=0")
        assert len(pairing.pair("a b", spec, taps="a=0,b=1")) == 2
    with pytest.raises(dmmkit.UsageError, match="--taps"):
        dmmkit.compare("tomita-1", "tomita-2", taps="a=0")


def test_a_full_stop_may_be_and_or_begin_an_extension():
    is_file = dmmkit.analysis.resolve.is_file
    for text in ("Cout = A.B + A.Cin + B.Cin", "A.B+B.Cin", "y = a.b + a.v", "s=~a.cin"):
        assert not is_file(text)
    for operator in ("xor", "OR", "⊕", "∨", "*", "->"):
        assert not is_file(f"A.B {operator} A.Cin")
    assert is_file("cats and dogs.dat") and is_file("*.dat")
    for text in ("a+b.csv", "Copy (2).XLSX", "n=3.dot", "notes.unknown", "runs/k=3/m.out"):
        assert is_file(text)


def test_an_option_goes_to_the_machines_that_it_fits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pair = pairing.pair
    Path("f.pla").write_text(".i 2\n.o 2\n11 10\n01 01\n.e\n")
    Path("bare.dot").write_text("digraph { p [shape=doublecircle]; p -> q [label=0] }")
    dmmkit.save(dmmkit.machine("tomita-4"), "m.txt", format="att")
    dmmkit.save(dmmkit.machine("tomita-4"), "m.json")
    assert dmmkit.compare("m.txt", "m.json", format="att").equivalent
    assert dmmkit.compare("f.pla", "regex:[01]*01|1", output=1).equivalent
    assert [m.start for m in pair("u0", "m.json", depth=3, start="011")] == ["011", 0]
    assert [m.start for m in pair("u0", "m.json", start="q2")] == ["0", 2]
    assert [m.name(m.start) for m in pair("m.json", "bare.dot", start="q")] == ["q0", "q"]
    with pytest.raises(dmmkit.MachineError, match="no state 'z'"):
        pair("m.json", "tomita-1", start="z")
    with pytest.raises(dmmkit.FormulaError, match="3 binary digits"):
        pair("u1", "u2", start="11")


def test_commands_say_first_how_a_table_was_read(cli, monkeypatch):
    load = dmmkit.load
    monkeypatch.setattr(dmmkit, "load", lambda *a, **k: stated(load(*a, **k), "a truth table"))
    Path("f.csv").write_text("a,b,y\n0,0,0\n0,1,-\n1,0,0\n1,1,1\n")
    read_as = dmmkit.load("f.csv").read_as
    assert read_as.startswith("Read as")
    for command in (["check"], ["run", "01"], ["run"], ["convert", "-o", "m.json", "--as=mealy"]):
        arguments = command[0], "f.csv", *command[1:], "--fill", "1"
        assert cli(*arguments).out.startswith(read_as + "\n")
        values = cli(*arguments, "--json").json
        assert (values[0] if isinstance(values, list) else values)["read_as"] == read_as
    printed = cli("convert", "f.csv", "--to", "pla")
    assert read_as in printed.err and read_as not in printed.out
