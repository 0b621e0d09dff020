import re
from itertools import combinations

import numpy as np
import pytest
from automata.fa.nfa import NFA

import dmmkit
from dmmkit import Automaton

CYCLE = Automaton([[(i + 1) % 7, i] for i in range(7)], [i == 0 for i in range(7)])
CHAIN = Automaton([[min(i + 1, 24), i] for i in range(25)], [i % 2 for i in range(25)])
MACHINES = ["1", "u0", "u2 ^ u0 u1", "u4 + u1", "tomita-3", "ten-state", CYCLE, CHAIN]
MACHINES += [f"random-dfa:{n}:1" for n in (1, 2, 5, 20, 70)]


def listed(spec):
    machine = dmmkit.machine(spec)
    return machine if isinstance(machine, Automaton) else dmmkit.de_bruijn(machine)


@pytest.mark.parametrize("spec", MACHINES, ids=str)
def test_the_picture_reads_back_as_the_machine(drawn, spec):
    machine, picture = listed(spec), drawn(spec)
    names, expected = [name or None for name in machine.names], {}
    for state, row in enumerate(machine.transitions):
        for symbol, target in zip(machine.alphabet, row, strict=True):
            expected.setdefault((names[state], names[target]), []).append(symbol)
    if machine.n_states == 1:  # A window of no digits has no name to look up.
        assert (len(picture.nodes), picture.texts(picture.edges[0])) == (1, ["0, 1"])
        return
    assert picture.arrows() == {pair: ", ".join(symbols) for pair, symbols in expected.items()}
    assert picture.accepting() == {names[state] for state in np.flatnonzero(machine.accepting)}
    assert picture.starts() == {names[machine.start]}
    assert min(abs(a - b) for a, b in combinations(picture.places().values(), 2)) > 45


def test_moore_outputs_are_in_the_states_and_mealy_outputs_on_the_edges(drawn):
    moore = drawn(Automaton.moore([[1], [0]], ["red", "green"], alphabet="t"))
    assert [moore.texts(node) for node in moore.nodes] == [["q0", "red"], ["q1", "green"]]
    mealy = drawn(Automaton.mealy([[1, 1], [0, 1]], [["x", "y"], ["z", "x"]], alphabet="ab"))
    assert mealy.arrows() == {
        ("q0", "q1"): "a / x b / y",
        ("q1", "q0"): "a / z",
        ("q1", "q1"): "b / x",
    }


def test_a_user_s_own_subclass_is_drawn(drawn):
    class Toggle(dmmkit.Machine):
        kind, alphabet, start = "mealy", ("push", "wait"), "off"

        def step(self, state, symbol):
            return state if symbol == "wait" else {"off": "on", "on": "off"}[state]

        def output(self, state, symbol=None):
            return int(self.step(state, symbol) == "on")

    expected = {
        ("off", "on"): "push / 1", ("off", "off"): "wait / 0",
        ("on", "off"): "push / 0", ("on", "on"): "wait / 1",
    }  # fmt: skip
    assert drawn(Toggle()).arrows() == expected
    assert "ends with the output 1" in drawn(Toggle(), word="push wait", around="on").caption
    assert "agree on every string" in drawn(Toggle(), against=Toggle(), minimal=True).caption
    assert "push / 1" in Toggle()._repr_mimebundle_()["image/svg+xml"]


def test_a_few_long_labels_stay_whole(drawn):
    outputs = [[f"a rather long answer, number {i}{j}" for j in range(2)] for i in range(3)]
    arrows = drawn(Automaton.mealy([[1, 0], [2, 1], [0, 1]], outputs)).arrows()
    assert len(arrows) == 6
    assert arrows["q2", "q0"] == "0 / ‘a rather long answer, number 20’"


def test_an_nfa_is_drawn_as_written_with_an_accepting_run(drawn):
    moves = {"s": {"": {"t"}, "a": {"s", "u"}}, "t": {"a": {"v"}}, "u": {}, "v": {}}
    nfa = NFA(
        states=set(moves), input_symbols={"a"}, transitions=moves, initial_state="s",
        final_states={"v"},
    )  # fmt: skip
    picture = drawn(nfa, word="a")
    assert picture.arrows() == {
        ("s", "t"): "ε",
        ("s", "s"): "a",
        ("s", "u"): "a",
        ("t", "v"): "a 1",
    }
    assert "accepts it" in picture.caption


def test_dead_states_are_hidden_on_request_and_an_added_one_always(drawn):
    assert len(drawn("tomita-4").nodes) == 4
    assert len(drawn("tomita-4", hide_dead=True).nodes) == 3
    assert len(drawn(Automaton([[1, -1], [-1, 0]], [0, 1], partial=True)).nodes) == 2
    assert len(drawn(Automaton([[0]], [False]), hide_dead=True).nodes) == 1


@pytest.mark.parametrize(
    ("symbols", "label"),
    [
        ("abcdefz", "a–f, z"),
        ("abcd", "a, b, c, d"),
        (["8", "9", "10", "11", "12"], "8–12"),
        (["1", "2", "03", "4", "5"], "1, 2, 03, 4, 5"),
        ([",", " ", "ε"], "‘,’, ‘ ’, ‘ε’"),
    ],
)
def test_parallel_edges_merge_into_one_clear_label(drawn, symbols, label):
    table = [[0] * len(symbols) + [-1]]
    machine = Automaton(table, [True], alphabet=[*symbols, "other"], partial=True)
    assert drawn(machine).arrows() == {("q0", "q0"): label}


@pytest.mark.parametrize("depth", range(1, 6))
def test_de_bruijn_graphs_are_symmetric(drawn, depth):
    places = drawn(f"u{depth - 1}").places()
    middle = sum(places.values()) / len(places)
    for window, place in places.items():
        complement = window.translate(str.maketrans("01", "10"))
        assert places[complement] - middle == pytest.approx(middle - place, abs=0.02)
        assert places[window[::-1]] - middle == pytest.approx(
            (place - middle).conjugate(), abs=0.02
        )


def test_a_renumbered_de_bruijn_graph_is_recognized(drawn):
    function = dmmkit.parse("u3 ^ u0 u1")
    minimal = dmmkit.minimize(function)
    windows, states = drawn(function).places(), drawn(minimal).places()
    scale = abs(windows["0000"]) / abs(states["q0"])
    for window, place in windows.items():
        assert states[f"q{minimal.path(window)[-1]}"] * scale == pytest.approx(place, abs=0.1)


def test_the_ring_has_every_state_and_its_output(drawn):
    function, picture = dmmkit.machine("clouse-3"), drawn("clouse-3")
    dark = {picture.name(node): node[1].get("fill") != "#ffffff" for node in picture.nodes}
    assert dark == {f"{w:011b}": function.accepts(f"{w:011b}") for w in range(2048)}
    assert len(set(picture.places().values())) == 2048
    assert picture.text.count("stroke-opacity") == 4096


@pytest.mark.parametrize("spec", ["u255 ^ u0", "u13", "random-dfa:9000:1"])
def test_a_machine_too_large_is_refused_with_views_that_work(cli, spec):
    refusal = cli("draw", spec, "-o", "m.svg")
    assert refusal.code == 2
    assert "too many to draw" in refusal.err
    assert "--around start" in refusal.err
    assert cli("draw", spec, "-o", "m.svg", "--around", "start").code == 0
    assert cli("draw", spec, "-o", "m.svg", "--path", "01" * 100).code == 0


def test_a_layout_that_is_too_much_work_gives_way_to_the_ring(drawn, monkeypatch):
    monkeypatch.setenv("DMMKIT_MAX_LAYOUT_SPAN", "10")
    assert len(drawn("random-dfa:70:1").groups("dot")) == 70


def encoder(n_states, width):
    table = [[2 * state % n_states, (2 * state + 1) % n_states] for state in range(n_states)]
    outputs = [
        [f"{(2 * state + bit) % 4:0{width}b}" for bit in (0, 1)] for state in range(n_states)
    ]
    return Automaton.mealy(table, outputs)


def test_the_ring_shows_outputs_or_says_that_it_does_not(drawn):
    assert "q1 / 10, 11" in drawn(encoder(64, 2)).words
    assert "outputs are left out" in drawn(encoder(64, 30)).caption
    assert "symbols and outputs are left out" in drawn(encoder(512, 2)).caption


def test_the_ring_draws_no_second_ring_round_a_state(drawn):
    picture = drawn("u5 ^ u0 u2")
    assert picture.text.count("<circle") == 64 + 2  # Two are in the key.


DETECTOR = Automaton.mealy([[0, 1], [2, 1], [0, 3], [2, 4], [2, 1]], [[0, 0]] * 4 + [[1, 0]])


def test_a_detector_is_a_chain_from_left_to_right(drawn):
    places = [drawn(DETECTOR).places()[f"q{state}"] for state in range(5)]
    assert len({place.imag for place in places}) == 1
    assert [place.real for place in places] == sorted({place.real for place in places})


def test_a_layout_can_be_asked_for(drawn):
    assert len({place.imag for place in drawn("tomita-5", layout="row").places().values()}) == 1
    places = np.array([*drawn(DETECTOR, layout="circle").places().values()])
    assert np.ptp(abs(places - places.mean())) < 0.1
    assert len(drawn("u5", layout="layered").arrows()) == 128
    for layout, cause in (("kept", "a place of its own"), ("square", "Choose from: row")):
        with pytest.raises(dmmkit.UsageError, match=cause):
            drawn("tomita-5", layout=layout)


def test_a_jflap_file_s_positions_are_kept(drawn, tmp_path):
    given = {"p": 50 + 300j, "q": 400 + 80j, "r": 90 + 40j}
    states = "".join(
        f'<state id="{name}" name="{name}"><x>{at.real}</x><y>{at.imag}</y>'
        f"{'<initial/>' * (name == 'p')}<final/></state>"
        for name, at in given.items()
    )
    edges = "".join(
        f"<transition><from>{a}</from><to>{b}</to><read>x</read></transition>"
        for a, b in ("pq", "qr")
    )
    (tmp_path / "m.jff").write_text(f"<structure><type>fa</type>{states}{edges}</structure>")
    for options in ({}, {"layout": "kept"}):
        places = drawn(tmp_path / "m.jff", **options).places()
        scale = abs(places["p"]) / abs(given["p"])
        assert places == pytest.approx({name: scale * at for name, at in given.items()}, abs=0.02)


def test_cubes_stay_as_they_were_written(drawn, tmp_path):
    (tmp_path / "m.kiss2").write_text(".i 4\n.o 1\n.r a\n0-1- a b 1\n000- a b 1\n---- b a 0\n")
    picture = drawn(tmp_path / "m.kiss2", word="0110 1111")
    assert picture.arrows() == {("a", "b"): "000- / 1 0-1- / 1 1", ("b", "a"): "---- / 0 2"}


def test_dont_cares_are_never_drawn_as_zeros(drawn):
    acceptor = drawn(Automaton([[1], [2], [0]], [True, None, False]), word="0")
    assert [acceptor.texts(node) for node in acceptor.nodes] == [["q0"], ["q1", "?"], ["q2"]]
    assert "ends in a don't-care" in acceptor.caption
    moore = drawn(Automaton.moore([[1], [0]], ["0", None]))
    assert moore.texts(moore.node("q1")) == ["q1", "–"]
    assert drawn(Automaton.mealy([[0, 0]], [["1", None]])).arrows() == {("q0", "q0"): "0 / 1 1 / –"}


def test_a_machine_with_no_start_has_no_arrow_for_one(drawn):
    machine = Automaton([[1], [0]], [True, False], start=None)
    assert drawn(machine).starts() == set()
    with pytest.raises(dmmkit.MachineError, match="--start"):
        drawn(machine, word="0")


def test_classes_of_characters_stay_whole(drawn):
    picture = drawn("regex:[a-z]+@.+", word="me@x")
    assert {"[^a-z]", "Σ", "@ 3"} <= set(picture.arrows().values())
    assert "accepts it" in picture.caption


def protocol(n_states, seed):
    rng, inputs = np.random.default_rng(seed), [f"REQUEST_NUMBER_{i}" for i in range(12)]
    moving = rng.random((n_states, 12)) < 0.35
    table = np.where(
        moving, rng.integers(n_states, size=moving.shape), np.arange(n_states)[:, None]
    )
    outputs = np.where(
        moving, rng.choice(["ACKNOWLEDGED", "CONNECTION_RESET"], moving.shape), "TIMEOUT"
    )
    return Automaton.mealy(table, outputs, alphabet=inputs)


@pytest.mark.parametrize("n_states", [8, 40])
def test_short_names_and_listed_transitions_read_back_as_the_machine(drawn, n_states):
    machine, picture = protocol(n_states, 0), drawn(protocol(n_states, 0))
    tables = [picture.texts(table)[1:] for table in picture.groups("legend")]
    inputs, outputs = (dict(zip(t[::2], t[1::2], strict=True)) for t in tables[-2:])
    entries = [
        (*picture.name(e).split("->"), line) for e in picture.edges for line in picture.texts(e)
    ]
    source = None
    for table in tables[:-2]:
        for name, line in zip(table[::2], table[1::2], strict=True):
            source = name or source
            for item in line.removesuffix(";").split("; "):
                label, _, target = item.replace(" stays", f" → {source}").partition(" → ")
                entries.append((source, target, label))
    assert (len(tables) == 3) == (n_states == 40)
    read = {}
    for source, target, label in sorted(entries, key=lambda entry: "otherwise" in entry[2]):
        letters, output = label.split(" / ")
        pattern = "." if letters in ("otherwise", "Σ") else f"[{letters.replace('–', '-')}]"
        for letter in re.findall(pattern, "".join(inputs)):
            read.setdefault((source, inputs[letter]), (target, outputs[output]))
    moves = [move for state in range(n_states) for move in machine.moves(state)]
    assert read == {(f"q{m.source}", m.symbol): (f"q{m.target}", m.output) for m in moves}


def test_the_alphabet_is_given_where_a_label_stands_for_the_rest_of_it(drawn):
    picture = drawn("regex:[a-z_][a-z0-9_]*-")
    assert {"Σ", "otherwise"} <= {*picture.arrows().values()}
    assert "The alphabet is Σ = {-, 0–9, _, a–z}." in picture.caption
    assert "alphabet" not in drawn("regex:.*a").caption + drawn("tomita-4").caption


@pytest.mark.parametrize("depth", [6, 7, 8])
def test_a_deep_de_bruijn_graph_stands_on_a_ring(drawn, depth):
    assert "in the binary order of their windows" in drawn(f"u{depth - 1} ^ u0 u1").caption


def test_states_that_are_all_neighbours_stand_on_a_circle(drawn):
    remainders = [[(10 * state + digit) % 7 for digit in range(10)] for state in range(7)]
    machine = dmmkit.Automaton(remainders, [True] + [False] * 6, alphabet=[*"0123456789"])
    places = [*drawn(machine).places().values()]
    radii = [abs(place - sum(places) / 7) for place in places]
    assert max(radii) - min(radii) < 1


def test_a_large_acceptor_loses_its_dead_state_before_any_other_edge(tmp_path):
    live = 63
    table = [[(state + 1) % live, state // 2, live] for state in range(live)] + [[live] * 3]
    machine = dmmkit.Automaton(table, [state == 0 for state in range(live + 1)])
    dmmkit.draw(machine, tmp_path / "m.svg")
    svg = (tmp_path / "m.svg").read_text("utf-8")
    assert "The dead state q63 is left out" in svg and "not drawn" not in svg
    assert svg.count('class="edge') == 2 * live
