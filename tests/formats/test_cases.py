"""Small files shaped like those that people bring, each with its right answer."""

from pathlib import Path

import numpy as np
import pytest

import dmmkit
from dmmkit.errors import ReadingWarning

CASES = Path(__file__).with_name("cases")
SIZES = {
    8: "truth_columns_numbered_from_1.csv truth_bar_before_output.txt "
    "truth_dashed_rule_under_title.csv",
    5: "moore_no_start.csv",
    3: "flip_flop_table.csv jflap_regular_expression.jff",
    2: "dot_range_label.dot mealy_x_output.csv mealy_partial_chain.dot dot_html_mealy.dot "
    "mealy_states_across_the_top.csv mealy_aligned_with_commas.txt notes_first_state_last.csv "
    "mealy_with_conditions.csv table.xlsx table_utf16.csv table_windows_1252.csv",
    1: "dot_epsilon_in_angle_brackets.dot dont_cares.pla json_five_tuple.json",
}


@pytest.mark.parametrize(("name", "size"), [(n, s) for s in SIZES for n in SIZES[s].split()])
def test_minimal_sizes(name, size):
    assert dmmkit.check(CASES / name).minimal_states == size


@pytest.mark.parametrize(
    ("name", "options", "same"),
    [
        ("dot_strict.dot", {}, "regex:b"),
        ("dot_attributes_after_subgraph.dot", {}, "regex:a"),
        ("dot_tab_before_equals.dot", {}, "regex:a"),
        ("dot_epsilon_in_angle_brackets.dot", {}, "regex:a*"),
        ("dot_range_label.dot", {}, "regex:[ab]+"),
        ("dot_no_start_arrow.dot", {"start": "q0"}, "regex:a+"),
        ("foma_012.att", {"format": "foma"}, "regex:012"),
        ("foma_012.att", {"format": "openfst"}, "regex:12"),
        ("espresso_negated_or3.pla", {}, "u0 + u1 + u2"),
        ("dont_cares.pla", {}, "1"),
        ("jflap_regular_expression.jff", {}, "regex:[ab]*ab"),
        ("table_accent_nfc_and_nfd.csv", {}, "regex:é+"),
        ("flip_flop_table.csv", {}, "y = A ~B x; A[k+1] = B ~x + A ~B x; B[k+1] = x"),
    ],
)
def test_behaviour(name, options, same):
    assert dmmkit.compare(dmmkit.load(CASES / name, **options), same).equivalent


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("dot_boolean_guards.dot", "looks like a condition"),
        ("dot_no_start_arrow.dot", "--start"),
        ("foma_012.att", "--format foma"),
    ],
)
def test_refusals(name, cause):
    with pytest.raises(dmmkit.FileError, match=cause):
        dmmkit.load(CASES / name)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("abbadingo.train", [("01", True), ("0", False), ("1", True), ("", False)]),
        ("flexfringe_header.dat", [("01", True), ("0", False), ("1", True)]),
        ("mealy_traces.csv", [("aa", [1, 0]), ("b", [1]), ("ab", [1, 1])]),
        ("strings_symbols_with_spaces.csv", [(("GET /a", "PUT /b"), True), (("GET /a",), False)]),
    ],
)
def test_samples(name, rows):
    read = [(word, np.array(label, int).tolist()) for word, label in dmmkit.load(CASES / name)]
    assert read == rows


def test_a_point_that_is_on_and_open_is_open():
    function = dmmkit.load(CASES / "on_and_dont_care.pla")
    assert [function.answer(window) for window in ("00", "10", "11")] == ["0", "1", None]


def test_a_list_in_a_jflap_label_is_remarked_on():
    with pytest.warns(ReadingWarning, match="JFLAP itself reads it as 3 symbols in a row"):
        assert dmmkit.load(CASES / "jflap_comma_label.jff").alphabet == ("0", "1")
