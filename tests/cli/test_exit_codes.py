"""0 and 1 are verdicts, so nothing that goes wrong may end with either."""

import os
import subprocess
import sys

import pytest

import dmmkit
from dmmkit.cli import main


def run(*arguments, stdout):
    command = [sys.executable, "-m", "dmmkit", *arguments]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("command", ["check u1", "--help", "convert u1 --to json -o -"])
def test_a_closed_pipe_ends_quietly(command):
    reader, writer = os.pipe()
    os.close(reader)
    ended = run(*command.split(), stdout=writer)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, "")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_named():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        ended = run("check", "u1", stdout=full)
    assert ended.returncode == 2
    assert "No space left" in ended.stderr and "Traceback" not in ended.stderr


def test_a_crash_is_no_verdict(monkeypatch, capsys):
    monkeypatch.setattr(dmmkit, "check", lambda *_, **__: 1 / 0)
    with pytest.raises(SystemExit) as ended:
        main(["check", "u1"])
    assert ended.value.code == 70
    assert "ZeroDivisionError" in capsys.readouterr().err
