"""The file that keeps a live system's answers, so that an extraction that was killed can go on.

Its first line says, in JSON, what was being asked. Each further line is one answer: a node of the
tree of observations, a symbol's position, and the output. Lines are only ever appended.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dmmkit.errors import FileError
from dmmkit.extraction.live.command import Command
from dmmkit.extraction.live.observations import AalpySystem, Nondeterminism, Observations
from dmmkit.support import files


@contextmanager
def journal(path: Path, observed: Observations) -> Iterator[None]:
    """Load the answers of an earlier run, and save new ones. A normal end removes the file.

    The answers of any other system are discarded.
    """
    about = {"format": "dmmkit-answers", "version": 1, "system": _identity(observed.system)}
    header = json.dumps(about | {"alphabet": observed.alphabet})
    # A kill may have cut the last line short, so only lines with an end count.
    lines = files.read_text(path).split("\n")[:-1] if path.exists() else []
    if lines[:1] != [header]:
        lines = [header]
    try:
        observed.restore(map(json.loads, lines[1:]))
    except (ValueError, TypeError, IndexError):
        raise FileError(f"The answers in {path} are damaged. Delete it to start again.") from None
    files.write(path, "\n".join(lines) + "\n")
    try:
        with path.open("a", encoding="utf-8", buffering=1) as file:
            observed.on_answer = lambda *entry: file.write(json.dumps(entry) + "\n")
            yield
    except Nondeterminism:
        path.unlink()  # One of its answers is now in doubt.
        raise
    path.unlink()


def _identity(system: object) -> list[object]:
    """Name a system as JSON data. A program's name changes when it or its script is edited."""
    if isinstance(system, AalpySystem):
        return _identity(system.system)
    if not isinstance(system, Command):
        return [getattr(system, "__qualname__", type(system).__qualname__)]
    # Later files are left out, since the program may write to them, as to a log.
    script = next(filter(os.path.isfile, system.arguments[1:]), None)
    code = filter(None, [shutil.which(system.arguments[0]), script])
    return [*system.arguments, *(Path(each).stat().st_mtime_ns for each in code)]
