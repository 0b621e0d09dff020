import html

import numpy as np
import pytest
from automata.fa.nfa import NFA

import dmmkit
from dmmkit.drawing.backends.svg import svg_text
from dmmkit.experiments.reports.run_charts import accuracy_chart
from dmmkit.experiments.runs.scores import LengthAccuracy


def page_of(tmp_path, result, **options):
    dmmkit.report(result, tmp_path / "page.html", **options)
    return (tmp_path / "page.html").read_text("utf-8")


def no_three_zeros(word):
    return "000" not in word


def test_a_proof_s_page_has_its_certificate(cli, opened, tmp_path):
    assert cli("learn", "tomita-4", "--learner", "rnn", "-o", "run").code == 0
    assert cli("prove", "run", "tomita-4", "--report", "proof.html").code == 0
    page = opened(tmp_path / "proof.html")
    assert "proved for every string" in page.inner_text("#verdict.good")
    assert page.inner_text("#certificate .badge") == "checked"
    assert {"Hidden states", "Layers and weights"} <= {*page.locator("figure h3").all_inner_texts()}


def test_a_refuted_network_stands_beside_its_target(opened):
    result = dmmkit.prove(lambda word: "0000" not in word, "tomita-4")
    page = opened(result)
    assert 'they differ on "000"' in page.inner_text("#verdict.bad")
    assert "machine agree on every string up to length 2," in page.inner_text("#reach")
    assert page.get_attribute("#status", "data-result") == "disagree"
    assert "The network accepts it." in page.inner_text("#verdict")
    assert not page.locator("#certificate").count()


def test_a_late_failure_is_spelled_out_and_charted(tmp_path):
    """The state creeps up by 1 at each 1, and is read as accepting past 2,000."""
    start, step, output = dmmkit.Program(), dmmkit.Program(1), dmmkit.Program(1)
    start.giving(start.add("lookup", arrays=[[[0]]]))
    step.giving(step.add("sum", 0, step.add("lookup", arrays=[[[0], [1]]])))
    output.giving(output.add("affine", 0, arrays=[[[1]], [[-2000.5]]]))
    model = dmmkit.computed_model(dmmkit.Computation(("0", "1"), output, start, step))
    word = "00" + "1" * 2001 + "0"
    result = dmmkit.Extraction(
        dmmkit.machine("regex:∅"), "refuted", "lstar", "", model_counterexample=word, model=model
    )
    page = html.unescape(page_of(tmp_path, result))
    assert '"00" + "1" × 2,001 + "0" (2,004 symbols). The network accepts it.' in page
    assert "Along the counterexample" in page


@pytest.mark.parametrize(
    ("learned", "target"),
    [
        ("u1 ^ u0", "u1 ^ u0 ^ u7 u6"),  # This network gives one score for each string.
        ("y[k] = x[k] ^ y[k-1]", "y[k] = x[k] ^ y[k-1] ^ x[k-7]"),  # This one's scores are bools.
    ],
)
def test_a_late_failure_of_a_built_in_learner_is_charted(tmp_path, learned, target):
    result = dmmkit.prove(dmmkit.learn(learned, "idnn").model, target)
    assert len(result.model_counterexample) == 8
    assert "Along the counterexample" in page_of(tmp_path, result)


def test_a_program_s_page_marks_its_arguments_and_keeps_their_values_private(cli, tmp_path):
    (tmp_path / "yes.sh").write_text("while read -r line; do echo 1; done\n")
    command = f"sh {tmp_path}/yes.sh --strict --token=hunter2 --user hunter3 -phunter4"
    cli("prove", "--command", command, "tomita-4", "--report", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "<title>sh yes.sh --strict --token=… --user … … against tomita-4</title>" in page
    assert "hunter" not in page


def test_no_chart_at_100_percent_flatters_a_refuted_network(tmp_path):
    result = dmmkit.prove(lambda word: no_three_zeros(word) != (word == "1" * 30), "tomita-4")
    assert result.evidence == "refuted" and "Accuracy by length" not in page_of(tmp_path, result)


def test_a_bounded_model_is_asked_nothing_longer(tmp_path):
    def bounded(word):
        assert len(word) <= 12
        return no_three_zeros(word)

    page = page_of(tmp_path, dmmkit.prove(bounded, "tomita-3", max_length=12))
    assert "Accuracy by length" in page


def test_an_extracted_machine_is_held_against_a_target(tmp_path):
    result = dmmkit.extract(no_three_zeros, "01")
    assert "may compute the target" in page_of(tmp_path, result, target="tomita-4")
    assert "is not the target" in page_of(tmp_path, result, target="tomita-3")
    assert "may compute the extracted machine" in page_of(tmp_path, result)


def test_what_has_no_page_is_refused(tmp_path):
    with pytest.raises(dmmkit.UsageError, match="has no page"):
        page_of(tmp_path, dmmkit.check("u0"))


def test_the_report_never_replaces_the_model(cli, tmp_path):
    (tmp_path / "m.safetensors").write_text("weights")
    assert "would destroy" in cli("prove", "m.safetensors", "u0", "--report", "m.safetensors").err


def test_an_nfa_as_the_target_is_stepped_as_a_whole(opened):
    nfa = NFA.from_regex("(0|1)*01")
    page = opened(dmmkit.prove(lambda word: word.endswith("01"), nfa))
    page.fill("#word", "0101")
    assert "accepts" in page.inner_text("#status")


def test_a_machine_that_is_known_to_differ_never_stands_for_the_network(opened):
    def counts_far(word):
        return word.count("1") % 40 != 39 and no_three_zeros(word) and "0110" not in word

    page = opened(dmmkit.prove(counts_far, "tomita-4"))
    assert "Extracted" not in page.inner_text("#status") and "agree" not in page.inner_text(
        "#status"
    )
    page = opened(dmmkit.extract(counts_far, "01", max_states=8))
    assert "known to differ from the model" in page.inner_text("#caveat")


def test_accuracy_by_length_is_plain_accuracy():
    row = LengthAccuracy(8, 256, accuracy=0.94, balanced_rate=0.0, lopsided=True, baseline=0.94)
    chart = accuracy_chart([row, row._replace(length=16)])
    svg = svg_text(chart)
    assert ">Accuracy<" in svg and ">100%<" in svg and ">0%<" not in svg


def test_a_language_model_s_long_prefixes_leave_its_table_in_line(opened):
    class Counting:
        alphabet, next_token, max_length, skips_empty_string = ("open", "close"), True, 40, False

        def raw_scores(self, strings):
            return np.array([[len(word) / 10, word.count("open") % 5] for word in strings])

    page = opened(dmmkit.extract(Counting(), max_states=2), (390, 700))
    prefixes = page.locator("#differences td:last-child").all_inner_texts()
    assert max(map(len, prefixes)) > 60 and all(text.endswith('"') for text in prefixes)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
