import json
import shlex
import shutil
from pathlib import Path

import pytest

import dmmkit
from dmmkit.experiments.reports import run_report
from dmmkit.experiments.runs.spec import RunSpec

LEARN = ("learn", "u3 ^ u0 u1", "-o", "run")
FILES = {
    "machine.json",
    "model.safetensors",
    "certificate.safetensors",
    "report.html",
    "summary.json",
}


def contents(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_the_folder_holds_the_machine_the_model_and_the_summary(cli):
    result = cli(*LEARN, "--json").json
    summary = json.loads(Path("run/summary.json").read_text())
    assert set(contents("run")) == FILES
    assert (summary["format"], summary["version"]) == ("dmmkit-run", 1)
    assert result.items() <= summary.items()
    assert dmmkit.verify("run", machine="u3 ^ u0 u1").valid
    assert dmmkit.compare("run/machine.json", "u3 ^ u0 u1").equivalent
    assert dmmkit.compare(dmmkit.extract("run/model.safetensors").learned, "u3 ^ u0 u1").equivalent


def test_a_model_that_cannot_be_saved_is_left_out(cli, toy):
    assert cli(*LEARN, "--learner", "toy").code == 0
    assert set(contents("run")) == FILES - {"model.safetensors"}


def test_the_same_command_again_overwrites_nothing_and_restores_what_is_missing(cli):
    cli(*LEARN)
    Path("run/report.html").write_text("my own remarks")
    before = contents("run")
    Path("run/machine.json").unlink()
    outcome = cli(*LEARN)
    assert (outcome.code, contents("run")) == (0, before)
    assert "already holds this run" in outcome.out


def test_the_same_command_with_another_outcome_is_refused(cli):
    cli(*LEARN)
    path = Path("run/summary.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"learned_states": 3}))
    assert "another outcome" in cli(*LEARN).err


def test_another_run_is_refused_before_any_work(cli, monkeypatch):
    cli(*LEARN)
    before = contents("run")
    monkeypatch.setattr(RunSpec, "fit", lambda *_, **__: pytest.fail("It trained."))
    outcome = cli(*LEARN, "--seed", 1)
    assert (outcome.code, contents("run")) == (2, before)
    assert "--force" in outcome.err


def test_a_changed_target_file_is_another_run(cli):
    for formula, code in (("u2 ^ u0", 0), ("u2 ^ u1", 2)):
        Path("f.formula").write_text(formula)
        assert cli("learn", "f.formula", "-o", "run").code == code


def test_force_replaces_a_run_s_files_and_keeps_the_user_s(cli):
    cli(*LEARN, "--learner", "idnn", "--learner", "rpni")
    assert {"idnn/report.html", "rpni/machine.json", "summary.json"} <= set(contents("run"))
    Path("run/idnn/notes.txt").write_text("mine")
    assert cli(*LEARN, "--force").code == 0
    assert set(contents("run")) == FILES | {"idnn/notes.txt"}
    assert not Path("run/rpni").exists()


def test_a_folder_of_the_user_s_is_shared_unless_a_name_is_taken(cli):
    Path("report.html").write_text("mine")
    assert cli("learn", "u1", "-o", ".").code == 2
    Path("report.html").rename("notes.html")
    assert cli("learn", "u1", "-o", ".").code == 0
    assert set(contents(".")) == FILES | {"notes.html"}


def test_a_file_is_not_a_folder(cli):
    Path("run").write_text("mine")
    assert "is a file" in cli(*LEARN).err


def test_a_failure_while_writing_leaves_no_folder(tmp_path, monkeypatch):
    def fail(run, up):
        raise KeyboardInterrupt

    monkeypatch.setattr(run_report, "run_report", fail)
    with pytest.raises(KeyboardInterrupt):
        dmmkit.learn("u1", out=tmp_path / "deep" / "run")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("step", range(8))
def test_an_interruption_at_any_rename_leaves_the_old_run(tmp_path, monkeypatch, step):
    dmmkit.learn("u1", out=tmp_path)
    before, rename, calls = contents(tmp_path), Path.rename, iter(range(99))

    def interrupted(source, destination):
        rename(source, destination)
        if next(calls) == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        dmmkit.learn("u2", out=tmp_path, force=True)
    assert contents(tmp_path) == before


def test_a_summary_of_version_1_is_known_as_a_run(cli):
    Path("run").mkdir()
    shutil.copy(Path(__file__).parent / "fixtures" / "run-1" / "summary.json", "run")
    Path("run/model.safetensors").write_text("the old run's")
    assert "holds another run" in cli(*LEARN).err
    assert "Replaced the run" in cli(*LEARN, "--force").out


@pytest.mark.parametrize(
    "inputs",
    [
        ["run/machine.json"],
        ["u3 ^ u0", "--prior", "run/machine.json"],
        ["run/machine.json", "--learner", "idnn", "--learner", "rpni"],
    ],
)
def test_force_never_destroys_what_the_run_reads(cli, inputs):
    cli(*LEARN)
    before = contents("run")
    outcome = cli("learn", *inputs, "-o", "run", "--train-size", 3, "--force")
    assert (outcome.code, contents("run")) == (2, before)
    assert "would destroy the input" in outcome.err


def test_the_repeat_command_is_the_same_run(cli):
    cli("sample", "tomita-4", "-o", "s.csv")
    cli("sample", "tomita-4", "--min-length", 20, "--size", 50, "-o", "t.csv")
    first = cli("learn", "s.csv", "--test", "t.csv", "-o", "run", "--json").json
    assert f"--learner {first['learner']}" in first["command"]
    assert "already holds this run" in cli(*shlex.split(first["command"])[1:]).out
