"""Flip-flops' symbols and maps, loops round zeros, NAND gates and timing diagrams."""

import re
from pathlib import Path

import pytest

import dmmkit
from dmmkit.drawing import pictures
from dmmkit.drawing.shapes import Group, Line, Text

DETECTOR = "state,0,1\n->A,A/0,B/0\nB,C/0,B/0\nC,A/0,B/1\n"


def groups(picture, role):
    for shape in picture.shapes:
        if isinstance(shape, Group):
            yield from [shape] if shape.role == role else groups(shape, role)


def titles(path, role):
    return re.findall(rf'class="{role}"[^>]*>\s*<title>([^<]*)', Path(path).read_text("utf-8"))


@pytest.mark.parametrize("kind", ["d", "t", "jk", "sr"])
def test_each_flip_flop_has_a_symbol_and_no_gates_of_its_own(cli, kind):
    Path("m.csv").write_text(DETECTOR)
    assert cli("draw", "m.csv", "--flip-flops", kind, "-o", "c.svg").code == 0
    assert titles("c.svg", "flip-flop") == [kind.upper()] * 2
    equations = dmmkit.formula("m.csv", flip_flops=kind).expressions.values()
    wanted = [node.operator for each in equations for node in each.nodes() if node.operands[1:]]
    assert [gate for gate in titles("c.svg", "gate") if gate != "buffer"] == wanted


def test_flip_flops_that_were_read_keep_their_symbols():
    picture = pictures.circuit.circuit(dmmkit.parse("JA = Bx; KA = JA; TB = x; outputs A, B"))
    assert [each.title for each in groups(picture, "flip-flop")] == ["JK", "T"]


def test_the_maps_loop_the_terms_of_the_excitation_equations(cli):
    Path("m.csv").write_text(DETECTOR)
    options = "--flip-flops", "jk", "--encoding", "A=00,B=01,C=11"
    cli("draw", "m.csv", "--view", "karnaugh", *options, "-o", "k.svg")
    assert (
        "J1 = Q0 ~x\nK1 = 1\nJ0 = x\nK0 = Q1 ~x\ny = Q1 x" in cli("formula", "m.csv", *options).out
    )
    assert titles("k.svg", "loop") == ["Q0 x′", "1", "x", "Q1 x′", "Q1 x"]


def test_a_page_of_maps_explains_the_dash_once(cli):
    Path("m.csv").write_text(DETECTOR)
    maps = cli("draw", "m.csv", "--view", "karnaugh", "--flip-flops", "jk", "-o", "-").out
    assert maps.count("A dash is a don't-care.") == 1
    assert "dash is" not in cli("draw", "AB + C", "--view", "karnaugh", "-o", "-").out


def test_tikz_sets_letters_of_any_height_on_one_baseline(cli):
    tikz = cli("draw", "y = a b g", "--to", "tikz", "-o", "-").out
    heights = re.findall(r"anchor=base,.* at \(\S+ (\S+)\) \{\$[abg]\$\}", tikz)
    assert len(heights) == 3 and len(set(heights)) == 1


def test_loops_round_zeros_give_the_product_of_sums(cli):
    function = "F(A,B,C,D) = m(0,1,2,5,8,9,10)"
    cli("draw", function, "--view", "karnaugh", "--form", "pos", "-o", "k.svg")
    assert titles("k.svg", "loop") == ["(A′ + B′)", "(B′ + D)", "(C′ + D′)"]
    cli("draw", function, "--form", "nor", "-o", "c.svg")
    assert titles("c.svg", "gate") == ["or"] * 4


def test_a_timing_diagram_shows_the_trace(cli):
    Path("m.csv").write_text(DETECTOR)
    assert cli("run", "m.csv", "01011", "-o", "wave.svg").out.endswith("Wrote wave.svg.\n")
    assert titles("wave.svg", "signal") == ["input", "state", "output"]
    assert cli("run", "m.csv", "0", "1", "-o", "wave.svg").code == 2
    picture = pictures.timing.timing(dmmkit.run("m.csv", "01011")[0])
    given, states, output = groups(picture, "signal")
    assert re.findall(r">(\d)</text>", Path("wave.svg").read_text("utf-8")) == [*"123456"]

    def bits(signal):
        (wave,) = (shape.points for shape in signal.shapes if isinstance(shape, Line))
        cycle, levels = wave[-1].real / 5, zip(wave[::2], wave[1::2], strict=True)
        return "".join("01"[a.imag == 0] * round((b - a).real / cycle) for a, b in levels)

    assert (bits(given), bits(output)) == ("01011", "00010")
    assert [each.words for each in states.shapes if isinstance(each, Text)] == [*"ABCB", "state"]


def test_a_minimal_picture_names_its_states_as_the_steps_do(cli):
    Path("n.csv").write_text("state,a,b,ε\n->p,p,p,q\nq,r,-,-\nr,-,s,-\n*s,s,s,-\n", "utf-8")
    cli("draw", "n.csv", "--minimal", "-o", "m.dot")
    assert (
        {*dmmkit.load("m.dot").names} == {*dmmkit.steps("n.csv").minimal.names} == {"A", "B", "CD"}
    )
