import subprocess
import sys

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
