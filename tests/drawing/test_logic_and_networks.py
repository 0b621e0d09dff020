import re
from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest

import dmmkit
from dmmkit import Architecture, Layer, WeightMap
from dmmkit.drawing import palette
from dmmkit.drawing.pictures.plots import Axis, Series, chart
from dmmkit.drawing.shapes import Box, Text

SVG = "{http://www.w3.org/2000/svg}"
GRAY = ["00", "01", "11", "10"]


def test_a_circuit_has_the_formula_s_gates_and_delays(drawn):
    picture = drawn("clouse-3", view="circuit")
    assert sorted(map(picture.name, picture.groups("gate"))) == ["and", "and", "and", "or", "xnor"]
    assert picture.words.count("z−1") == 10


def test_a_long_delay_line_skips_its_idle_taps(drawn):
    words = drawn("u255 ^ u0 u100", view="circuit").words
    assert [word for word in words if word.startswith("z")] == ["z−100", "z−155"]


def test_logic_that_is_too_large_is_one_block(drawn):
    function = dmmkit.MappingFunction.from_truth_table(np.random.default_rng(0).random(1024) < 0.5)
    picture = drawn(function, view="circuit")
    assert "logic" in picture.words
    assert not picture.groups("gate")


def test_a_definite_automaton_has_a_circuit(drawn):
    assert "y = u0 u1" in drawn(dmmkit.minimize("u0 u1"), view="circuit").words


def test_a_machine_of_finite_memory_has_a_circuit_with_feedback(drawn):
    assert "yk = yk−1 ⊕ uk" in drawn(dmmkit.minimize("y[k] = u[k] ^ y[k-1]"), view="circuit").words


def test_the_window_map_is_in_gray_code_order(drawn):
    function, gray = dmmkit.parse("u3 ^ u0 ~u1 + u2 u1"), ["00", "01", "11", "10"]
    expected = [str(int(function.accepts(row + column))) for row, column in product(gray, gray)]
    assert drawn(function, view="windows").words[:16] == expected


def looped_cells(picture, loop, n_rows, n_columns):
    """The cells, by row and column, that lie within some piece of a loop."""
    cells = [(row, column) for row in range(n_rows) for column in range(n_columns)]
    centres = {
        c: complex(float(t.get("x")), float(t.get("y")) - 4.6)
        for c, t in zip(cells, picture.root.iter(f"{SVG}text"), strict=False)
    }
    pieces = []
    for path in loop.findall(f"{SVG}path"):
        values = [float(each) for each in re.findall(r"-?[\d.]+", path.get("d"))]
        points = {complex(x, y) for x, y in zip(values[::2], values[1::2], strict=True)}
        touching = [piece for piece in pieces if piece & points]
        pieces = [piece for piece in pieces if not piece & points] + [points.union(*touching)]
    return {
        cell
        for (cell, at), piece in product(centres.items(), pieces)
        if min(p.real for p in piece) < at.real < max(p.real for p in piece)
        and min(p.imag for p in piece) < at.imag < max(p.imag for p in piece)
    }


def test_a_karnaugh_map_has_names_codes_dont_cares_and_loops(drawn):
    picture = drawn("F(A,B,C,D) = m(0,2,5,7,8,10,13) + d(1,15)", view="karnaugh")
    assert "".join(picture.words[:16]) == "1–01" + "0110" + "01–0" + "1001"
    assert picture.words[16:26] == [*GRAY, *GRAY, "C D", "A B"]
    loops = {
        picture.name(each): looped_cells(picture, each, 4, 4) for each in picture.groups("loop")
    }
    assert loops == {"B D": {*product((1, 2), (1, 2))}, "B′ D′": {*product((0, 3), (0, 3))}}


@pytest.mark.parametrize("seed", range(8))
def test_the_loops_hold_every_one_and_no_zero(drawn, seed):
    rng, width = np.random.default_rng(seed), 2 + seed % 3
    ones = ",".join(map(str, np.flatnonzero(rng.random(1 << width) < 0.55))) or "0"
    picture = drawn(f"F({','.join('wxyz'[:width])}) = m({ones})", view="karnaugh")
    shape = 1 << width // 2, 1 << width - width // 2
    looped = set().union(*(looped_cells(picture, loop, *shape) for loop in picture.groups("loop")))
    digits = np.reshape(picture.words[: 1 << width], shape)
    assert looped == {*map(tuple, np.argwhere(digits == "1").tolist())}


def test_a_combinational_function_is_drawn_as_its_gates(drawn):
    picture = drawn("AB + A'C")
    assert sorted(map(picture.name, picture.groups("gate"))) == ["and", "and", "or"]
    assert picture.words[:3] == ["A", "B", "C"]
    assert "They differ on 2 of 8 rows" in drawn("AB + C", against="AB + BC").caption


ADDER = "s = a ^ b ^ c; c[k+1] = a b + c (a ^ b)"


def test_a_circuit_has_states_and_gates(drawn):
    states = drawn(ADDER)
    assert states.arrows()["0", "1"] == "11 / 0"
    assert "A state is named by c. An edge gives a b / s." in states.caption
    gates = drawn(ADDER, view="circuit")
    assert sorted(map(gates.name, gates.groups("gate"))) == ["and", "and", "or", "xor", "xor"]
    assert gates.words.count("z−1") == 1


def test_an_internal_wire_has_gates_and_no_port(drawn):
    picture = drawn("outputs y; w = a b; y = w ^ c", view="circuit", caption=False)
    assert sorted(map(picture.name, picture.groups("gate"))) == ["and", "xor"]
    assert picture.words.count("w") == picture.words.count("y") == 1


def test_equations_without_memory_are_drawn_as_gates_and_maps(drawn):
    adder = "s = a ^ b ^ c; carry = maj(a, b, c)"
    assert drawn(adder).groups("gate")
    maps = drawn(adder, view="karnaugh")
    assert {*map(maps.name, maps.groups("loop"))} >= {"a b", "a c", "b c", "a′ b′ c"}
    caption = drawn(adder, against="s = a ^ b ^ c; carry = a b + c").caption
    assert "In s, they differ on 0 of 8 rows" in caption
    assert "In carry, they differ on 1 of 8 rows" in caption


def test_a_circuit_has_a_map_for_each_register_and_output(drawn):
    counter = dmmkit.parse("p[k+1] = p ^ x; q[k+1] = q ^ p x; y = p q x")
    cells = [word for word in drawn(counter, view="karnaugh").words if word in ("0", "1")]
    rows = [row + column for row, column in product("01", GRAY)]
    values = [counter.step(row[:2], row[2]) + counter.output(row[:2], row[2]) for row in rows]
    # Each map's cells are followed by the codes of its two rows.
    assert cells == [bit for column in zip(*values, strict=True) for bit in (*column, "0", "1")]


def test_a_circuit_too_large_to_list_has_gates_and_a_neighbourhood(drawn):
    scrambler = "y[k] = u[k] ^ y[k-39] ^ y[k-58]"
    assert {"z−39", "z−19", "yk−58"} <= set(drawn(scrambler, view="circuit").words)
    assert len(drawn(scrambler, around="start").nodes) == 4
    with pytest.raises(dmmkit.LimitError, match="--view circuit"):
        drawn(scrambler)


def test_the_map_of_differences_shows_a_rare_one_among_many_taps(drawn):
    parity = " ^ ".join(f"u{tap}" for tap in range(20))
    product_of_all = " ".join(f"u{tap}" for tap in range(20))
    picture = drawn(parity, view="windows", against=f"{parity} ^ {product_of_all}")
    assert "They differ on 1 of 1,048,576 windows" in picture.caption
    assert picture.text.count('fill="#7a1f00"') == 2  # The cell, and its entry in the key.


@dataclass
class Described:
    described: Architecture

    def architecture(self):
        return self.described


def test_a_network_shows_its_delay_lines_and_weights(drawn):
    layers = (
        Layer(1, taps=4),
        Layer(2, "tanh", taps=3),
        Layer(40, "tanh", feedback=True),
        Layer(1),
    )
    taps = WeightMap("Taps", [[2, 0, 0, -2], [0, 0, 0, 0]], by_tap=True)
    picture = drawn(Described(Architecture("Net", layers, (taps,))))
    assert picture.words.count("z−1") == 3 + 2 * 2 + 1
    assert {"40 tanh units", "2 delays each", "with feedback", "+", "−"} <= set(picture.words)


def test_a_long_delay_line_shows_the_taps_that_have_weight(drawn):
    values = np.zeros((2, 1000))
    values[0, 999], values[1, 17] = 1, -1
    taps = WeightMap("Taps", values, by_tap=True)
    picture = drawn(Described(Architecture("Net", (Layer(1, taps=1000), Layer(1)), (taps,))))
    assert {"17", "999"} <= set(picture.words)
    assert "the others are zero" in picture.caption


def test_a_saved_model_is_drawn(cli, drawn):
    assert cli("learn", "u2 ^ u0", "--learner", "idnn", "-o", "run").code == 0
    assert "2 delays" in drawn("run/model.safetensors").words
    assert cli("learn", "tomita-4", "--learner", "rpni", "-o", "merged").code == 0
    assert drawn("merged/model.safetensors").nodes


def test_a_model_that_does_not_describe_itself_is_refused(drawn):
    class Opaque:
        def predict(self, strings): ...

    with pytest.raises(dmmkit.LearnerError, match="extract"):
        drawn(Opaque())


@pytest.mark.parametrize("log", [False, True])
def test_a_chart_s_points_stand_at_their_ticks(log):
    series = Series("", [10, 50, 100, np.nan], [0.2, 0.6, 1, 1], style="points")
    [placed] = chart([series], Axis(log=log), Axis(percent=True)).shapes
    [area] = placed.shapes
    shapes = [*area.shapes, *area.shapes[-1].shapes]
    ticks = {shape.words: shape.at for shape in shapes if isinstance(shape, Text)}
    points = [shape.centre for shape in shapes if isinstance(shape, Box)]
    assert len(points) == 3
    assert points[2] == pytest.approx(complex(ticks["100"].real, ticks["100%"].imag))
    assert points[0].imag == pytest.approx(ticks["20%"].imag)


def test_text_on_every_fill_can_be_read_in_grey():
    for fill in (*map(palette.tint, range(8)), palette.ACCEPTING, palette.STATE):
        assert np.dot(list(bytes.fromhex(fill[1:])), (0.3, 0.59, 0.11)) > 160
