import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def test_the_example_plugin_installs_and_learns(tmp_path):
    pytest.importorskip("pip")
    source, site, run = tmp_path / "source", tmp_path / "site", tmp_path / "run"
    shutil.copytree(EXAMPLE, source)
    assert sum(len(file.read_text().splitlines()) for file in source.glob("*.*")) < 60
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    python("-m", "pip", "install", *offline, "--target", site, source)

    def dmmkit(*arguments):
        return json.loads(python("-m", "dmmkit", *arguments, "--json", PYTHONPATH=str(site)))

    options = ["--learner", "suffixes", "--set", "length=4", "--train-fraction", 1]
    learned = dmmkit("learn", "u3 ^ u0", *options, "-o", run)
    assert (learned["learner"], learned["evidence"]) == ("suffixes", "tested")
    assert learned["equivalent"]
    assert dmmkit("extract", run)["learned_states"] == 16
    passed = python("-c", "import dmmkit; print(dmmkit.check_learner('suffixes'))", PYTHONPATH=site)
    assert "saving" in passed


def test_listing_imports_nothing_heavy():
    script = "import sys, dmmkit; dmmkit.learners(); print(*sys.modules)"
    assert not {"torch", "aalpy", "numba", "sklearn"} & set(python("-c", script).split())


def test_the_listing(cli):
    rows = {row["name"]: row for row in cli("learners", "--json").json}
    assert {"idnn", "nnfir", "rnn", "hmm-rnn", "rpni", "edsm", "gru", "lstm"} <= set(rows)
    assert rows["rpni"]["settings"] == {"seconds": None, "steps": None}
    assert "seconds=" in cli("learners").out


def test_without_pytorch_the_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert cli("learners").out.count(".[torch]") == 2
    refused = cli("learn", "tomita-1", "--learner", "gru")
    assert refused.code == 2 and ".[torch]" in refused.err
