from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest

import dmmkit
from dmmkit import Architecture, Layer, WeightMap
from dmmkit.drawing import palette
from dmmkit.drawing.pictures.plots import Axis, Series, chart
from dmmkit.drawing.shapes import Box, Text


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


def test_the_window_map_is_in_gray_code_order(drawn):
    function, gray = dmmkit.parse("u3 ^ u0 ~u1 + u2 u1"), ["00", "01", "11", "10"]
    expected = [str(int(function.accepts(row + column))) for row, column in product(gray, gray)]
    assert drawn(function, view="windows").words[:16] == expected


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
    shapes = [shape for shape, _ in chart([series], Axis(log=log), Axis(percent=True)).flat()]
    ticks = {shape.words: shape.at for shape in shapes if isinstance(shape, Text)}
    points = [shape.centre for shape in shapes if isinstance(shape, Box)]
    assert len(points) == 3
    assert points[2] == pytest.approx(complex(ticks["100"].real, ticks["100%"].imag))
    assert points[0].imag == pytest.approx(ticks["20%"].imag)


def test_text_on_every_fill_can_be_read_in_grey():
    for fill in (*map(palette.tint, range(8)), palette.ACCEPTING, palette.STATE):
        assert np.dot(list(bytes.fromhex(fill[1:])), (0.3, 0.59, 0.11)) > 160
