import re

import pytest

import dmmkit
from dmmkit import Automaton

RED = "#d55e00"


def sets_by_letter(picture):
    sets = {}
    for node in picture.nodes:
        for letter in picture.texts(node)[1:]:
            sets.setdefault(letter, []).append(picture.name(node))
            assert node[1].get("fill") == picture.node(sets[letter][0])[1].get("fill")
    return sorted(sets.values())


def test_failing_groups_share_a_colour_and_a_letter(drawn):
    function = dmmkit.parse("u3 (u0 + u1)")
    pairs = [[f"0{rest:03b}", f"1{rest:03b}"] for rest in range(8)]
    failing = [pair for pair in pairs if function.accepts(pair[0]) == function.accepts(pair[1])]
    assert sets_by_letter(drawn(function, mark="groups")) == failing != []


def test_states_that_merge_share_a_colour_and_a_letter(drawn):
    merging = sorted(names for names in dmmkit.merged_states("u2 u1 u0") if len(names) > 1)
    assert sets_by_letter(drawn("u2 u1 u0", mark="merges")) == merging != []


@pytest.mark.parametrize("names", ["ABCDEFGH", "12345678", "αβγδABCD"])
def test_a_badge_is_no_state_s_name(drawn, names):
    machine = Automaton([[(i + 1) % 8] for i in range(8)], [i % 2 for i in range(8)], names=names)
    picture = drawn(machine, mark="merges")
    badges = {picture.texts(node)[1] for node in picture.nodes}
    assert len(badges) == 2 and badges.isdisjoint(names)


def test_a_merged_state_is_named_for_its_members(drawn):
    machine = Automaton([[1], [2], [3], [0]], [0, 1, 0, 1], names="ABCD")
    assert set(drawn(machine, minimal=True).places()) == {"AC", "BD"}


def test_a_path_numbers_its_steps(drawn):
    picture = drawn("u1 u0", word="0110")
    numbered = {pair: label for pair, label in picture.arrows().items() if " " in label}
    assert numbered == {
        ("00", "00"): "0 1", ("00", "01"): "1 2", ("01", "11"): "1 3", ("11", "10"): "0 4",
    }  # fmt: skip
    assert "rejects it" in picture.caption


@pytest.mark.parametrize("typed", ["up down", "up,down", " up, down ", ["up", "down"]])
def test_a_path_of_long_symbols_may_be_typed(drawn, typed):
    machine = Automaton([[1, 0], [1, 0]], [1, 0], alphabet=["up", "down"])
    assert '"up down": the machine accepts it' in drawn(machine, word=typed).caption


def test_a_neighbourhood_holds_what_leads_in_and_out(drawn):
    picture = drawn("u7", around="00010110", radius=1)
    assert set(picture.places()) == {"00010110", "00101100", "00101101", "00001011", "10001011"}
    dashed = {picture.name(node) for node in picture.nodes if node[1].get("stroke-dasharray")}
    assert dashed == set(picture.places()) - {"00010110"}


def test_matching_states_stand_in_matching_places(drawn):
    target = Automaton([[1, 0], [2, 0], [3, 0], [3, 3]], [1, 1, 1, 0], names="abcd")
    learned = Automaton([[0, 0], [0, 2], [1, 3], [2, 3]], [0, 1, 1, 1], 3, names="DCBA")
    picture = drawn(learned, against=target)
    places = picture.places()
    assert [places[name] for name in "ABCD"] == [places[name] for name in "abcd"]
    assert not any(edge[1].get("stroke") == RED for edge in picture.edges)
    assert f'"{dmmkit.compare(learned, target).counterexample}"' in picture.caption


def test_no_part_of_an_nfa_with_silent_moves_is_blamed(drawn, tmp_path):
    (tmp_path / "n.csv").write_text("state,a,b,ε\n->p,p,p,q\nq,r,-,-\nr,-,s,-\n*s,s,-,-\n")
    dmmkit.grade("textbook:(a+b)*ab(a+b)*", tmp_path / "n.csv", out=tmp_path / "g.html")
    page = (tmp_path / "g.html").read_text("utf-8")
    pictures = re.findall("<svg.*?</svg>", page, re.DOTALL)
    assert "abb" in page and len(pictures) == 2 and RED not in "".join(pictures)


def test_a_mealy_step_is_marked_only_where_the_outputs_differ(drawn):
    # The first takes a wrong turn on its first step, but both still give 0 there.
    model = Automaton.mealy([[1, 0], [2, 0], [2, 0]], [[0, 0], [0, 0], [0, 1]], names="abc")
    answer = Automaton.mealy([[0, 0], [2, 0], [2, 1]], [[0, 0], [0, 0], [0, 1]], names="ABC")
    picture = drawn(answer, against=model)
    heavy = [picture.name(edge) for edge in picture.edges if edge[1].get("stroke") == RED]
    assert heavy == ["A->A", "c->a"]
    assert "The outputs differ at step 3" in picture.caption


def test_a_missing_transition_is_named_by_its_state_and_its_symbol(drawn):
    machine = Automaton([[1, 0], [-1, 0]], [0, 1], alphabet="ab", names="pq", partial=True)
    assert 'state q has no transition on the symbol "a"' in drawn(machine, word="baa").caption


def test_states_with_different_answers_are_marked(drawn):
    picture = drawn("u2 ^ u0 u1", against="u2 ^ u0")
    marked = [picture.name(node) for node in picture.nodes if node[1].get("stroke") == RED]
    assert marked == ["001", "101"] * 2


def test_large_machines_are_compared_along_the_counterexample(drawn):
    picture = drawn("u255 ^ u0", against="u255 ^ u0 ^ u3 u9")
    assert len(picture.nodes) == 2 * 11
    assert '"1000001000"' in picture.caption
    assert "agree on every string" in drawn("u255 ^ u0", against="u0 ^ u255").caption


@pytest.mark.parametrize(
    "options",
    [
        ["--view", "nope"],
        ["--view", "network"],
        ["--view", "circuit", "--path", "0"],
        ["--mark", "groups"],
        ["--mark", "nope"],
        ["--radius", "1"],
        ["--around", "q0", "--radius", "-1"],
        ["--around", "nowhere"],
        ["--path", "012"],
        ["--against", "u0", "--path", "0"],
        ["--view", "karnaugh"],
    ],
    ids=" ".join,
)
def test_options_that_cannot_be_met_are_refused(cli, tmp_path, options):
    outcome = cli("draw", "tomita-4", "-o", "m.svg", *options)
    assert (outcome.code, outcome.err[:7], list(tmp_path.iterdir())) == (2, "dmmkit:", [])
