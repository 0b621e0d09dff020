"""`learn` on a log, `likelihood`, and the machine of a language model."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

import dmmkit
from dmmkit.models.log_model import HiddenModel

FIXTURE = Path(__file__).parent / "fixtures/log_model_1.safetensors"
# After two reads a session must write, which no bigram can tell.
SERVER = dmmkit.ProbabilisticAutomaton(
    [[1, -1, -1], [-1, 2, 1], [-1, 3, 1], [-1, -1, 1]],
    [[1, 0, 0, 0], [0, 0.6, 0.1, 0.3], [0, 0.7, 0.1, 0.2], [0, 0, 1, 0]],
    alphabet=["open", "read", "write"],
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("log")


@pytest.fixture(scope="module")
def run(folder):
    dmmkit.save(dmmkit.sample(SERVER, size=3000), folder / "log.csv")
    return dmmkit.learn(folder / "log.csv", out=folder / "run", effort=0.1)


def test_the_source_is_recovered(run, folder):
    assert run.learned_states == 4 and dmmkit.compare(run.learned, SERVER.plain).equivalent
    assert dmmkit.compare(SERVER, folder / "run/machine.json").kl_divergence < 0.005
    assert run.perplexities["model"] <= run.perplexities["machine"] < run.perplexities["bigram"]
    assert "<svg" in (folder / "run/report.html").read_text()
    assert json.loads((folder / "run/summary.json").read_text())["sessions"] == 3000


def test_a_table_with_unusual_headings_is_not_scored_line_by_line(run, tmp_path):
    (path := tmp_path / "today.csv").write_text("order,status\no1,open\no1,read\no2,open\n")
    with pytest.raises(dmmkit.FileError, match="name its columns with --case and --event"):
        dmmkit.likelihood(run, path)
    assert len(dmmkit.likelihood(run, path, case="order", event="status")) == 2
    path.write_text("open,read\nopen,sudo\n")
    assert dmmkit.likelihood(run, path).anomalous.tolist() == [False, True]


def test_the_folder_is_not_replaced_unasked(run, folder):
    again = dmmkit.learn(folder / "log.csv", out=folder / "run", effort=0.1)
    assert "already holds this run" in str(again)
    with pytest.raises(dmmkit.FileError, match="another run"):
        dmmkit.learn(folder / "log.csv", out=folder / "run", seed=1)
    with pytest.raises(dmmkit.FileError, match="destroy"):
        dmmkit.likelihood(folder / "run", ["a"], out=folder / "run/model.safetensors")


def test_false_alarms_are_near_the_share_asked_for(run):
    fresh = dmmkit.sample(SERVER, size=5000, seed=1)
    assert dmmkit.likelihood(run, fresh).anomalous.mean() <= 0.006
    assert 0.006 < dmmkit.likelihood(run, fresh, false_alarms=0.1).anomalous.mean() <= 0.1


@pytest.mark.parametrize("model", ["run", "run/machine.json"])
def test_the_command_gives_a_row_for_each_line(run, folder, cli, model):
    lines = ["open read", "open read read read", "open read", "open =exec() read", "open read read"]
    Path("new.log").write_text("\n".join(lines))
    rows = list(csv.DictReader(io.StringIO(cli("likelihood", folder / model, "new.log").out)))
    assert [row["word"] for row in rows] == lines
    assert [row["anomalous"] for row in rows] == ["false", "true", "false", "true", "true"]
    assert [row["position"] for row in rows if row["anomalous"] == "true"] == ["3", "1", "3"]
    assert float(rows[0]["log_probability"]) == pytest.approx(np.log(0.6 * 0.2), abs=0.1)
    assert all(np.isfinite(float(row["log_probability"])) for row in rows)
    Path("one.txt").write_text("open")
    assert cli("likelihood", folder / model, "one.txt", "--json").json[0]["word"] == ["open"]


def test_a_machine_is_not_scored_as_a_log(run, folder):
    with pytest.raises(dmmkit.FileError, match="not a log"):
        dmmkit.likelihood(run, folder / "run/machine.json")


def test_counts_find_what_no_single_step_shows(run):
    endless = [["open", *["read", "write"] * 200]]
    assert dmmkit.likelihood(run, endless)[0].anomalous
    assert not dmmkit.likelihood(run.learned, endless)[0].anomalous


def test_the_forward_algorithm_is_the_product_of_the_matrices():
    rng = np.random.default_rng(0)
    rows = rng.dirichlet(np.ones(11), 5)
    moves, stops = rows[:, :10].reshape(5, 2, 5).transpose(1, 0, 2), rows[:, 10]
    steps = HiddenModel.checked(moves, stops, 2).steps(dmmkit.Strings.of(["011"]))
    assert steps.prod() == pytest.approx((moves[0] @ moves[1] @ moves[1] @ stops)[0], rel=1e-5)


def test_a_saved_model_of_version_1_still_scores():
    [row] = dmmkit.likelihood(FIXTURE, ["abb"])
    assert (row.log_probability, row.anomalous) == (pytest.approx(np.log(0.5 * 0.25**3)), False)
    assert dmmkit.likelihood(FIXTURE, ["aaaab"])[0].anomalous


def test_a_named_learner_of_labels_still_gives_an_acceptor():
    assert dmmkit.learn(["ab", "abab"], "rpni").learned.accepts("ab")
    with pytest.raises(dmmkit.SampleError, match="two sessions"):
        dmmkit.learn(["ab"])


@pytest.mark.parametrize("has_end", [False, True])
def test_a_language_model_gives_its_machine(has_end, tmp_path):
    torch = pytest.importorskip("torch")
    import dmmkit_torch

    logits = torch.tensor([[2.0, 0, -1], [0, 1, -1], [-1, 3, 0]])[:, : 2 + has_end]
    table = torch.nn.Embedding.from_pretrained(logits)  # Its row is the count of b's, modulo 3.
    model = dmmkit_torch.wrap(table, "ab", lambda m, t: m(t.cumsum(1) % 3), next_token=True)
    given = dmmkit.sample("regex:a[ab]*", max_length=8).strings
    for result in (dmmkit.extract(model, max_length=12), dmmkit.extract(model, training=given)):
        assert result.held_out_agreement == 1 > result.last_symbol_agreement
        assert result.held_out_distance < 0.01 and "proved" not in f"{result}{result.to_json()}"
        found = result.learned.next_probabilities("abbabbab")
        assert [*found.values()] == pytest.approx(logits[2].softmax(0)[:2].tolist(), abs=0.01)
        assert result.learned.stops == has_end
    dmmkit.report(result, tmp_path / "page.html")
    assert "held-out prefixes" in (tmp_path / "page.html").read_text()


def test_a_log_from_python_is_not_called_a_sample_of_accepted_strings():
    assert dmmkit.learn(["ab", "abab"], effort=0.01).target_name == "a log"


def test_an_accent_that_is_an_event_of_its_own_is_scored(tmp_path):
    dmmkit.likelihood(FIXTURE, ["ab", "a\u0301"], out=tmp_path / "scores.csv")
    rows = csv.DictReader(io.StringIO((tmp_path / "scores.csv").read_text("utf-8")))
    assert [(row["word"], row["anomalous"]) for row in rows][1] == ("a\u0301", "true")
