import os
import re
import shutil
import subprocess
import sys

import graphviz
import pygraphviz
import pytest
from automata.fa.nfa import NFA
from hypothesis import given, settings
from PIL import Image

import dmmkit
from dmmkit import Automaton
from oracles import automata

SYMBOLS = ["<up>", "\\", '"', "a, b", "x/y", "ε", "$#%&_{}~^", "</svg>", "\x01", "中"]
NAMES = ["m:0", "\\input{m} <b>&amp;"]
TABLE = [[i % 2 for i in range(len(SYMBOLS))], [0] * 5 + [1] * 5]
AWKWARD = {
    "dfa": Automaton(TABLE, [0, 1], alphabet=SYMBOLS, names=NAMES),
    "moore": Automaton.moore(TABLE, ["a/b|c", "<i>"], alphabet=SYMBOLS, names=NAMES),
    "mealy": Automaton.mealy(TABLE, [SYMBOLS, SYMBOLS[::-1]], alphabet=SYMBOLS, names=NAMES),
}


def test_each_format_is_written_quietly_without_a_system_graphviz(tmp_path):
    script = (
        "from dmmkit import draw\n"
        "for suffix in 'svg png pdf dot tex tikz'.split(): draw('u2 ^ u0 u1', f'm.{suffix}')\n"
        "draw('random-dfa:50:1', 'layered.svg')"
    )
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", script],
        cwd=tmp_path, env=os.environ | {"PATH": ""}, capture_output=True,
    )  # fmt: skip
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert Image.open(tmp_path / "m.png").convert("L").getextrema()[0] < 50
    assert (tmp_path / "m.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "m.tex").read_text().count("[state, accepting]") == 4
    assert "documentclass" not in (tmp_path / "m.tikz").read_text()
    assert "node dot" not in (tmp_path / "layered.svg").read_text("utf-8")


def test_the_same_input_gives_the_same_files(tmp_path):
    script = (
        "import sys, dmmkit; from automata.fa.nfa import NFA\n"
        "moves = {'p': {'a': {'p', 'q', 'r'}, 'b': {'p'}}, 'q': {'': {'r'}}, 'r': {}}\n"
        "nfa = NFA(states=set(moves), input_symbols=set('ab'), transitions=moves, "
        "initial_state='p', final_states={'r'})\n"
        "for suffix in ('dot', 'svg'): dmmkit.draw(nfa, f'{sys.argv[1]}.{suffix}', word='ba')"
    )
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run([sys.executable, "-c", script, tmp_path / seed], env=environment, check=True)
    for suffix in ("dot", "svg"):
        assert (tmp_path / f"1.{suffix}").read_bytes() == (tmp_path / f"2.{suffix}").read_bytes()


@pytest.mark.parametrize(
    ("spec", "options"),
    [("tomita-3", {"word": "10", "mark": "merges"}), ("u1", {"against": "u0"}), ("u6", {}),
     ("u2 ^ u0", {"view": "circuit"}), ("AB + C", {"view": "karnaugh"})],
)  # fmt: skip
def test_a_plain_picture_is_black_and_white(drawn, tmp_path, spec, options):
    assert set(re.findall("#[0-9a-f]{6}", drawn(spec, plain=True, **options).text)) == {
        "#000000",
        "#ffffff",
    }
    dmmkit.draw(spec, tmp_path / "m.tex", plain=True, **options)
    assert set(re.findall(r"\{HTML\}\{(\w+)", (tmp_path / "m.tex").read_text())) <= {
        "000000",
        "FFFFFF",
    }


def test_the_caption_can_be_left_out(cli, drawn):
    assert "The path of" in cli("draw", "u1", "--path", "01", "-o", "-").out
    bare = cli("draw", "u1", "--path", "01", "--no-caption", "-o", "-").out
    assert bare.startswith("<svg") and bare.endswith("</svg>\n") and "The path of" not in bare
    assert cli("draw", "u1", "-o", "-", "--to", "dot").out.startswith("digraph")


def test_draw_says_how_it_read_a_table(cli, tmp_path):
    (tmp_path / "m.csv").write_text("state,a,b\n->p,q,p\n*q,q,p\n")
    reading = dmmkit.load(tmp_path / "m.csv").read_as
    assert cli("draw", "m.csv", "-o", "m.svg").out == f"{reading}\nWrote m.svg.\n"
    both = cli("draw", "regex:[ab]*", "--against", "m.csv", "-o", "m.svg", "--json").json
    assert both == {"file": "m.svg", "read_as": f"m.csv: {reading}"}
    assert cli("draw", "m.csv", "-o", "-").out.startswith("<svg")


def test_the_input_is_replaced_only_by_force(cli, tmp_path):
    dmmkit.save(dmmkit.machine("tomita-4"), tmp_path / "m.dot")
    before = (tmp_path / "m.dot").read_text()
    assert cli("draw", "m.dot", "-o", "m.dot").code == 2
    assert (tmp_path / "m.dot").read_text() == before
    assert cli("draw", "m.dot", "-o", "m.dot", "--force").code == 0
    assert "fillcolor" in (tmp_path / "m.dot").read_text()


@pytest.mark.parametrize("kind", AWKWARD)
def test_a_graphviz_graph_can_be_restyled_and_read_back(kind, tmp_path):
    graph = dmmkit.to_graphviz(AWKWARD[kind])
    assert isinstance(graph, graphviz.Digraph)
    graph.graph_attr["rankdir"], graph.node_attr["color"] = "TB", "red"
    graph.save(tmp_path / "m.dot")
    read = pygraphviz.AGraph(str(tmp_path / "m.dot"))
    assert (read.graph_attr["rankdir"], read.get_node("s0").attr["color"]) == ("TB", "red")
    assert dmmkit.compare(tmp_path / "m.dot", AWKWARD[kind]).equivalent


def reloaded(machine, folder, **options):
    dmmkit.draw(machine, folder / "m.dot", **options)
    return dmmkit.load(folder / "m.dot")


@settings(max_examples=60)
@given(machine=automata(kinds=("dfa", "moore", "mealy")))
def test_drawn_dot_loads_as_the_same_machine(machine, tmp_path):
    loaded = reloaded(machine, tmp_path, word=machine.alphabet[:1])
    assert (loaded.kind, list(loaded.names)) == (machine.kind, list(machine.names))
    assert dmmkit.compare(loaded, machine).equivalent


@pytest.mark.parametrize("options", [{}, {"mark": "merges"}, {"hide_dead": True}], ids=str)
@pytest.mark.parametrize("spec", ["0", "u2 u0", "clouse-3", "tomita-3"])
def test_marks_do_not_change_what_dot_says(spec, options, tmp_path):
    assert dmmkit.compare(reloaded(spec, tmp_path, **options), spec).equivalent


def test_drawn_dot_keeps_cubes_dont_cares_and_the_lack_of_a_start(tmp_path):
    (tmp_path / "m.kiss2").write_text(".i 2\n.o 2\n.r a\n0- a a 0-\n1- a b --\n-1 b a 10\n")
    moore = Automaton.moore([[1], [0], [0]], ["0", None, "1"], start=None)
    for machine in (dmmkit.load(tmp_path / "m.kiss2"), moore):
        loaded, states = reloaded(machine, tmp_path), range(machine.written_states)
        assert [*map(loaded.moves, states)] == [*map(machine.moves, states)]
        assert (loaded.has_start, loaded.has_dont_cares) == (machine.has_start, True)
    for machine in (Automaton([[1], [0]], [1, None]), Automaton.moore([[1], [0]], ["on", None])):
        with pytest.raises(dmmkit.FileError, match="don't-cares"):
            reloaded(machine, tmp_path)


def test_a_drawn_nfa_loads_as_an_nfa(tmp_path):
    nfa = NFA.from_regex("(a|b)*ab?")
    loaded = reloaded(nfa, tmp_path)
    assert (loaded.kind, loaded.n_states) == ("nfa", len(nfa.states))
    assert dmmkit.compare(loaded, nfa).equivalent


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_text_survives_dot(kind, tmp_path):
    loaded = reloaded(AWKWARD[kind], tmp_path)
    assert (set(loaded.alphabet), list(loaded.names)) == (set(SYMBOLS), NAMES)
    assert dmmkit.compare(loaded, AWKWARD[kind]).equivalent
    graph = pygraphviz.AGraph(str(tmp_path / "m.dot"))
    assert (len(graph.nodes()), len(graph.edges())) == (3, 5)


def test_angle_brackets_are_quoted_in_dot(tmp_path):
    machine = Automaton([[1, 0], [1, 1]], [0, 1], alphabet=["<up>", "k"])
    assert reloaded(machine, tmp_path).alphabet == ("<up>", "k")
    assert 'label="<up>"' in (tmp_path / "m.dot").read_text()


def test_awkward_text_stays_text_in_pictures(drawn, tmp_path):
    picture = drawn(AWKWARD["dfa"])
    assert set(picture.places()) == set(NAMES)
    assert all(symbol in picture.caption for symbol in SYMBOLS if symbol.isprintable())
    dmmkit.draw(AWKWARD["mealy"], tmp_path / "m.png")
    dmmkit.draw(AWKWARD["dfa"], tmp_path / "m.tex")
    assert "\\input" not in (tmp_path / "m.tex").read_text("utf-8")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_tikz_compiles(tmp_path):
    latin = Automaton.moore([row[:-1] for row in TABLE], ["α", "*"], 0, SYMBOLS[:-1], names=NAMES)
    pictures = [
        (latin, {}),
        ("tomita-4", {"against": "tomita-3"}),
        ("y[k] = u[k] ^ y[k-2]", {"view": "circuit"}),
        ("F(A,B,C_1) = m(0,2,5) + d(1)", {"view": "karnaugh"}),
    ]
    dmmkit.draw("u1", tmp_path / "m.tex", mark="groups")
    inputs = ""
    for number, (machine, options) in enumerate(pictures):
        dmmkit.draw(machine, tmp_path / f"{number}.tikz", **options)
        inputs += f"\\input{{{number}.tikz}}\n"
    document = (
        (tmp_path / "m.tex").read_text().replace("\\end{document}", f"{inputs}\\end{{document}}")
    )
    (tmp_path / "m.tex").write_text(document)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "m.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    if "not found" in done.stdout:
        pytest.skip("LaTeX lacks TikZ or standalone")
    assert "(5 pages" in done.stdout, done.stdout[-1000:]


@pytest.mark.parametrize(
    "arguments", [["-o", "m.jpg"], ["-o", "m"], ["-o", "m.dot", "--view", "circuit"]], ids=" ".join
)
def test_a_format_that_cannot_hold_the_picture_is_refused(cli, tmp_path, arguments):
    assert cli("draw", "u1", *arguments).code == 2
    assert list(tmp_path.iterdir()) == []
