"""No label touches another label, a state or a foreign edge, and each lies nearest its own edge.

The geometry is read back from the SVG, and shares no code with the layouts.
"""

import os
import re
from itertools import combinations
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from fontTools.afmLib import AFM
from fontTools.agl import UV2AGL

import dmmkit
from dmmkit import Automaton
from dmmkit.drawing import text
from dmmkit.drawing.layout.arcs import loop
from dmmkit.drawing.layout.graph import SizedGraph

SVG = "{http://www.w3.org/2000/svg}"
TIMES = AFM(str(Path(matplotlib.get_data_path(), "fonts/pdfcorefonts/Times-Roman.afm")))


def times_width(words):
    names = (UV2AGL.get(ord(character)) for character in words)
    return sum(TIMES[name][1] if TIMES.has_char(name) else 540 for name in names) / 1000


def numbers(attribute):
    values = [float(each) for each in re.findall(r"-?[\d.]+", attribute or "0 0")]
    return np.array(values[::2]) + 1j * np.array(values[1::2])


def line_of(edge):
    """Close points of an edge's curve, and its arrowhead's corners."""
    curve, head = (numbers(path.get("d")) for path in edge.findall(f"{SVG}path"))
    points = [head]
    for a, b, c, d in zip(*(curve[i::3] for i in range(4)), strict=False):
        t = np.linspace(0, 1, 9 + int(abs(b - a) + abs(c - b) + abs(d - c)))
        points.append((1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d)
    return np.concatenate(points)


def letters_of(group, offset=0j):
    """The corners of the lines of text in a group, from the capitals' tops to the tails."""
    offset += numbers(group.get("transform"))[0]
    for line in group.findall(f"{SVG}text"):
        at, size = complex(float(line.get("x")), float(line.get("y"))), float(line.get("font-size"))
        half = times_width("".join(line.itertext())) / 2
        yield from (offset + at + size * corner for corner in (-half - 0.68j, half + 0.15j))
    for inner in group.findall(f"{SVG}g"):
        yield from letters_of(inner, offset)


def box_of(corners):
    low, high = (complex(pick(corners.real), pick(corners.imag)) for pick in (np.min, np.max))
    return (low + high) / 2, (high - low) / 2


def gap(box, points, half=0j):
    step, reach = np.asarray(points) - box[0], box[1] + half
    return np.hypot(
        np.maximum(abs(step.real) - reach.real, 0), np.maximum(abs(step.imag) - reach.imag, 0)
    ).min()


def outline_of(picture, node):
    """A state as its middle, its radius, and half of its straight part."""
    shape = node[1]
    radius = float(shape.get("r") or shape.get("rx"))
    return picture.centre(node), radius, float(shape.get("width", 2 * radius)) / 2 - radius


def faults(picture):
    assert picture.nodes and not picture.groups("dot")
    names = [picture.name(edge) for edge in picture.edges]
    lines = [line_of(edge) for edge in picture.edges]
    boxes = [box_of(np.array([*letters_of(edge)])) for edge in picture.edges]
    states = {picture.name(node): outline_of(picture, node) for node in picture.nodes}
    ink, owners = np.concatenate([[], *lines]), np.repeat(range(len(lines)), [*map(len, lines)])
    for number, (name, box, line) in enumerate(zip(names, boxes, lines, strict=True)):
        near = abs(ink.real - box[0].real) < 2 * abs(box[1]) + 30
        foreign = np.append(ink[near & (owners != number)], 1e9)
        if gap(box, foreign) <= gap(box, line) + 0.5:
            yield f"{name} touches a foreign edge, or is nearer to one"
        if abs(foreign - box[0]).min() <= abs(line - box[0]).min():
            yield f"the middle of {name} is nearer to a foreign edge"
        for state, (centre, radius, straight) in states.items():
            if gap(box, centre, straight) <= radius:
                yield f"{name} touches {state}"
            if state not in name.split("->") and gap((centre, straight + 0j), line) < radius:
                yield f"the edge {name} runs through {state}"
    for (name, box), (other, (centre, half)) in combinations(zip(names, boxes, strict=True), 2):
        if abs(centre - box[0]) < abs(half) + abs(box[1]) + 1 and gap(box, centre, half) < 1:
            yield f"{name} touches {other}"


def random_machine(seed):
    rng = np.random.default_rng(seed)
    n_states, n_symbols = rng.integers(2, 13), rng.integers(2, 6)
    table = rng.integers(n_states, size=(n_states, n_symbols))
    alphabet = [["a", "b", "c", "d", "e"], ["open", "close", "read", "write", "x"]][seed // 3 % 2]
    options = {"alphabet": alphabet[:n_symbols]}
    if seed % 5 == 0:
        options["names"] = [f"waiting {state}" for state in range(n_states)]
    if seed % 3 == 0:
        return Automaton(table, rng.random(n_states) < 0.5, **options)
    if seed % 3 == 1:
        return Automaton.moore(table, rng.choice(["on", "off"], n_states), **options)
    return Automaton.mealy(table, rng.choice(["0", "ok", "error"], table.shape), **options)


@pytest.mark.parametrize("seed", range(30))
def test_random_machines(drawn, seed):
    assert [*faults(drawn(random_machine(seed)))] == []


@pytest.mark.parametrize("layout", ["row", "circle", "layered"])
@pytest.mark.parametrize("seed", range(30, 34))
def test_random_machines_in_each_layout(drawn, seed, layout):
    assert [*faults(drawn(random_machine(seed), layout=layout))] == []


@pytest.mark.parametrize("layout", [None, "row", "circle", "layered"])
def test_loops_stand_clear_of_wide_states(drawn, layout):
    names = [f"waiting for reply {state}" for state in range(5)]
    table = [[state, (state + 1) % 5, (state + 2) % 5] for state in range(5)]
    picture = drawn(Automaton(table, [False] * 5, names=names), layout=layout)
    assert [*faults(picture)] == []
    edges = {picture.name(edge): edge for edge in picture.edges}
    for name in names:
        centre, radius, straight = outline_of(picture, picture.node(name))
        points = line_of(edges[f"{name}->{name}"])
        heights = [gap((centre, straight + 0j), point) - radius for point in points]
        assert min(heights) > -1 and max(heights) > 18


@pytest.mark.parametrize("degrees", range(0, 360, 30))
def test_a_loop_rises_from_a_wide_state_in_any_direction(degrees):
    radius, straight = 15, 85
    size = complex(2 * (straight + radius), 2 * radius)
    graph = SizedGraph(1, size, {(0, 0): 10 + 10j}, [], [], [], [])
    a, b, c, d = loop(graph, 0, 0j, np.exp(1j * np.radians(degrees))).points
    middle = (a + 3 * b + 3 * c + d) / 8
    heights = [gap((0j, straight + 0j), point) - radius for point in (a, middle, d)]
    assert heights[::2] == pytest.approx([0, 0], abs=1e-6) and heights[1] > 18


BUILT_IN = [f"tomita-{n}" for n in range(1, 8)] + [f"u{n}" for n in range(5)] + ["ten-state"]


@pytest.mark.parametrize("spec", BUILT_IN + [f"random-dfa:{n}:1" for n in (16, 30, 64, 120)])
def test_named_machines(drawn, spec):
    assert [*faults(drawn(spec))] == []


@pytest.mark.parametrize("spec", ["u3 ^ u0", "clouse-3", "random-dfa:20:2"])
def test_paths_with_their_numbers(drawn, spec):
    assert [*faults(drawn(spec, word="1101001110100"))] == []


CORPUS = Path(os.environ.get("DMMKIT_CORPUS", "no corpus"))
REAL = [path for folder in ("dot", "jff", "kiss2") for path in sorted(CORPUS.glob(f"{folder}/*"))]


@pytest.mark.parametrize("path", REAL, ids=lambda path: path.name)
def test_real_machines_are_legible_on_a_page(drawn, path):
    try:
        dmmkit.machine(path)
    except dmmkit.DmmkitError:
        pytest.skip("It holds no finite automaton")
    picture = drawn(path)
    assert [*faults(picture)] == []
    assert float(picture.root.get("width").removesuffix("pt")) < 1400


def test_the_check_can_fail(drawn):
    picture = drawn("tomita-5")
    first, second = (edge.find(f"{SVG}g") for edge in picture.edges[:2])
    first.set("transform", second.get("transform"))
    assert len([*faults(picture)]) == 3


def test_the_widths_are_those_of_times():
    for character in map(chr, range(32, 127)):
        if character not in "'`":  # The file gives these codes to curly quotes.
            assert text.width(character, 1) == times_width(character)
