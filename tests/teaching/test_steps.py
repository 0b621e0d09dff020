import shutil
import subprocess
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

import dmmkit
from dmmkit import Automaton
from dmmkit.analysis.naming import merged_names
from oracles import automata, behaviours, last_output, words_up_to

DETECTOR = (
    "state,0,1\nA,B/0,C/0\nB,D/0,E/0\nC,F/0,G/0\nD,A/0,A/0\nE,A/0,A/1\nF,A/0,A/0\nG,A/0,A/1\n"
)
NFA = "state,a,b,ε\n->p,p,p,q\nq,r,-,-\nr,-,s,-\n*s,s,s,-\n"
CUBES = ".i 2\n.o 2\n1- A B 1-\n0- A A 00\n-1 B C -1\n00 B A 00\n11 C A 11\n"


@given(automata(kinds=("dfa", "moore", "mealy"), max_states=5, alphabets=("01", "a")))
def test_partition_k_holds_the_states_that_agree_up_to_length_k(machine):
    work, reachable = dmmkit.steps(machine).to_json(), sorted(behaviours(machine))
    for k, blocks in enumerate(work["partitions"]):
        words, expected = words_up_to(k, machine.alphabet), {}
        for state in reachable:
            key = tuple(last_output(machine, word, state) for word in words)
            expected.setdefault(key, []).append(f"q{state}")
        assert blocks == list(expected.values())
    assert work["partitions"][-1] == work["partitions"][-2]
    assert len(work["partitions"][-1]) == dmmkit.minimize(machine).n_states
    assert len(work["unreachable"]) == machine.n_states - len(reachable)


@st.composite
def open_machines(draw):
    n = draw(st.integers(2, 5))

    def rows(values):
        return draw(st.lists(st.tuples(values, values), min_size=n, max_size=n))

    table, outputs = rows(st.integers(-1, n - 1)), rows(st.sampled_from(["0", "1", None]))
    outputs[0] = None, outputs[0][1]
    return Automaton.mealy(table, outputs, None, partial=True)


@settings(max_examples=60)
@given(open_machines())
def test_compatibles_and_covers_are_what_running_the_states_shows(machine):
    def conflict(first, second, word):
        runs = (machine.starting_at(name).run(word) for name in (first, second))
        return any({a, b} == {"0", "1"} for a, b in zip(*runs, strict=True))

    work, names = dmmkit.steps(machine).to_json(), machine.names[: machine.written_states]
    words = words_up_to(6)
    apart = {pair for pair in combinations(names, 2) if any(conflict(*pair, w) for w in words)}
    for cell in work["chart"]:
        assert (cell["separated_by"] is not None) == (tuple(cell["states"]) in apart)
        assert not cell["separated_by"] or conflict(*cell["states"], cell["separated_by"])
    sets = [c for n in range(len(names)) for c in combinations(names, n + 1)]
    sets = [set(each) for each in sets if apart.isdisjoint(combinations(each, 2))]
    largest = [sorted(each) for each in sets if not any(each < other for other in sets)]
    assert work["compatibles"] == sorted(largest)
    classes = [set(each["states"]) for each in work["cover"]]
    assert set().union(*classes) == set(names)
    for row in work["cover"]:
        for symbol in "01":
            targets = {machine.name(machine.step(machine.state(s), symbol)) for s in row["states"]}
            targets &= set(names)
            assert any(targets <= each for each in classes)
            assert len(targets) < 2 or any(targets <= set(each) for each in row["implies"])


def test_names_are_kept_in_print_but_not_in_files(cli):
    Path("d.csv").write_text(DETECTOR)
    rows = [line.split()[-3] for line in cli("minimize", "d.csv").out.splitlines()[3:]]
    assert rows == ["A", "BC", "DF", "EG"]
    cli("minimize", "d.csv", "-o", "plain.json")
    cli("minimize", "d.csv", "-o", "named.json", "--keep-names")
    assert list(dmmkit.load("plain.json").names) == ["q0", "q1", "q2", "q3"]
    assert list(dmmkit.load("named.json").names) == ["A", "BC", "DF", "EG"]
    cli("draw", "d.csv", "--minimal", "-o", "d.svg")
    assert ">BC<" in Path("d.svg").read_text()


@pytest.mark.parametrize(
    ("members", "names"),
    [
        ([["q0", "q2"], ["q1"], []], ["q0q2", "q1", "dead"]),
        ([["1", "2"], ["12"]], ["1_2", "12"]),
        ([["A", "B"], ["AB"]], ["AB_2", "AB"]),
        ([["idle", "wait"], ["idle", "wait"]], ["idle_wait", "idle_wait_2"]),
        ([[f"s{n}" for n in range(99)]], ["s0+98"]),
    ],
)
def test_merged_names_differ(members, names):
    assert merged_names(members) == names


def test_minimize_as_another_kind(cli):
    assert (
        cli("minimize", "regex:(0|1)*1011", "--as", "mealy", "--json").json["minimal_states"] == 4
    )
    # The start is never entered, but a state like it is, and only with the output 1.
    mealy = Automaton.mealy([[1, 2], [1, 2], [2, 2]], [[1, 0], [1, 0], [0, 0]])
    assert dmmkit.minimize(mealy, kind="moore").n_states == 2
    assert cli("minimize", "u0", "--as", "turing").code == 2


def test_the_subset_construction(cli):
    Path("n.csv").write_text(NFA, encoding="utf-8")
    subsets = cli("minimize", "n.csv", "--steps", "--json").json["steps"]["subsets"]
    assert ["".join(row["states"]) for row in subsets] == ["pq", "pqr", "pqs", "pqrs"]
    assert subsets[1] | {"states": 0} == {
        "name": "B", "states": 0, "accepting": False, "next": {"a": "B", "b": "C"},
    }  # fmt: skip
    assert "Subset construction" in cli("check", "n.csv", "--steps").out
    assert "STEPS_STATES" in cli("minimize", "u9 u0", "--steps").err


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("d.csv", DETECTOR.replace("A", r"\end{x}$_%").replace("B", "b#&~^")),
        ("n.csv", NFA),
        ("c.kiss2", CUBES),
    ],
    ids=["signs", "nfa", "cubes"],
)
def test_the_page_compiles(cli, name, text):
    Path(name).write_text(text, encoding="utf-8")
    assert cli("minimize", name, "--steps", "-o", "w.tex").code == 0
    assert cli("minimize", name, "--latex").out == Path("w.tex").read_text("utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "w.tex"], capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-1500:]
