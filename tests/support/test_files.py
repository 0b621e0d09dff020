import signal
import subprocess
import sys
from pathlib import Path

import pytest

import dmmkit
from dmmkit.support import files


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "kept.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), files.replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert ([*tmp_path.iterdir()], path.read_text()) == ([path], "old")


@pytest.mark.parametrize(
    "command",
    [
        "minimize u3 -o out.json",
        "convert u3 -o out.dot",
        "draw u3 -o out.svg",
        "sample u3 -o out.txt",
    ],
)
def test_a_command_killed_while_it_writes_leaves_what_was_there(command, tmp_path):
    path = tmp_path / command.split()[-1]
    path.write_text("old")
    die_at_flush = "import os, dmmkit.cli; os.fsync = lambda _: os._exit(9); dmmkit.cli.main()"
    killed = subprocess.run([sys.executable, "-c", die_at_flush, *command.split()], cwd=tmp_path)
    assert (killed.returncode, path.read_text()) == (9, "old")


def test_replacing_keeps_a_link_and_a_private_mode(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    files.write(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_a_folder_is_neither_read_nor_replaced(tmp_path):
    with pytest.raises(dmmkit.FileError, match="folder"):
        files.write(tmp_path, "text")
    with pytest.raises(dmmkit.FileError, match="Cannot read"):
        files.read_text(tmp_path)


@pytest.mark.parametrize("command", ["draw m.dot -o m.dot", "sample m.dot -o ./m.dot --to csv"])
def test_an_output_that_cannot_replace_its_input_does_not(command, cli):
    cli("convert", "u1", "-o", "m.dot")
    before = files.read_text("m.dot")
    assert "would destroy the input" in cli(*command.split()).err
    assert files.read_text("m.dot") == before


def test_a_write_protected_file_stays(cli):
    files.write("kept.json", "old")
    Path("kept.json").chmod(0o444)
    outcome = cli("minimize", "u1", "-o", "kept.json")
    assert (outcome.code, files.read_text("kept.json")) == (2, "old")
    assert "write-protected" in outcome.err


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1"])
def test_standard_output_gets_the_file_alone_after_what_it_held(name, tmp_path):
    log, machine = tmp_path / "log", tmp_path / "m.json"
    log.write_text("earlier\n")
    with log.open("a") as appended:
        command = [sys.executable, "-m", "dmmkit", "convert", "u1", "--to", "json", "-o", name]
        subprocess.run(command, stdout=appended, cwd=tmp_path, check=True)
    assert [*tmp_path.iterdir()] == [log]
    dmmkit.save(dmmkit.parse("u1"), machine)
    assert log.read_text() == "earlier\n" + machine.read_text()


def test_another_descriptor_is_appended_to(tmp_path):
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("a") as appended:
        files.write(f"/dev/fd/{appended.fileno()}", "later\n")
    assert log.read_text() == "earlier\nlater\n"


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_part_file(name, tmp_path):
    script = f"""
import pathlib, signal
from dmmkit.support import files, folders
signal.signal(signal.{name}, signal.SIG_DFL)
with folders.staging(pathlib.Path("run")), files.replacing("out") as scratch:
    scratch.write_text("half")
    signal.raise_signal(signal.{name})
"""
    killed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path)
    assert (killed.returncode, [*tmp_path.iterdir()]) == (-signal.Signals[name], [])
