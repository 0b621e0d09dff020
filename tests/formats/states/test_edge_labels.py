"""A label means the same in every format, or is refused."""

import json
import warnings

import pytest

import dmmkit

JFLAP = """<structure><type>fa</type><automaton><state id="0"><initial/><final/></state>
<transition><from>0</from><to>0</to><read>{}</read></transition></automaton></structure>"""
LOOPS = {
    "m.dot": 'digraph {{ start -> p; p [shape=doublecircle]; p -> p [label="{}"] }}'.format,
    "m.json": lambda label: json.dumps({"start": "p", "final": "p", "edges": [["p", label, "p"]]}),
    "m.jff": JFLAP.format,
    "m.csv": 'from,symbol,to\n->*p,"{}",p\n'.format,
}
MEANINGS = {
    "a,b": "ab",
    "a, b": "ab",
    "a|b": "ab",
    "a | b": "ab",
    "a;b": "ab",
    "a or b": "ab",
    "{a, b}": "ab",
    "0 1": "01",
    "a-c": "abc",
    "0..2": "012",
    "[0-2a]": "012a",
    "a-c, 0": "0abc",
}


@pytest.mark.parametrize("name", LOOPS)
@pytest.mark.parametrize("label", MEANINGS)
def test_lists_and_ranges(read, name, label):
    with warnings.catch_warnings(action="ignore"):
        assert read(name, LOOPS[name](label)).alphabet == tuple(MEANINGS[label])


@pytest.mark.parametrize("name", ["m.dot", "m.json"])
def test_a_bar_parts_words(read, name):
    assert read(name, LOOPS[name]("go|run")).alphabet == ("go", "run")


@pytest.mark.parametrize("name", LOOPS)
@pytest.mark.parametrize("label", ["a*", "a+b", "[^a]"])
def test_patterns_are_refused(refusal, name, label):
    assert label in refusal(name, LOOPS[name](label))


@pytest.mark.parametrize("label", ["a,b", "a|b", "a-c"])
def test_an_att_label_is_one_symbol_if_its_table_says_so(read, refusal, tmp_path, label):
    assert "looks like several symbols" in refusal("m.att", f"0 0 {label}\n0\n")
    (tmp_path / "m.syms").write_text(f"<eps> 0\n{label} 1\n")
    assert read("m.att", f"0 0 {label}\n0\n").alphabet == (label,)


def test_an_empty_att_label_is_the_empty_word(read, refusal):
    machine = read("m.att", "0\t1\t\t\n0\t0\tx\tx\n1\t2\ty\ty\n2\n")
    assert dmmkit.compare(machine, "regex:x*y").equivalent
    assert read("m.att", "0\t1\t \t \n1\n").alphabet == (" ",)
    assert "line 2: this is either" in refusal("m.att", "0\t1\ta\ta\n1\t0\t\t\n0\t\t\t\n")
