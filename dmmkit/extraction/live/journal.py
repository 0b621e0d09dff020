"""The file that keeps a live system's answers, so that an extraction that was killed can go on.

Each run adds a header, which says in JSON what is being asked. Each further line is one answer: a
node of the tree of observations, a symbol's position, and the output. Answer n creates node n.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dmmkit.errors import FileError, LearnerError
from dmmkit.extraction.live.command import Command
from dmmkit.extraction.live.observations import AalpySystem, Nondeterminism, Observations
from dmmkit.support import files


@contextmanager
def journal(path: Path, observed: Observations) -> Iterator[None]:
    """Load the answers of an earlier run, and save new ones. A normal end removes the file.

    Another system's answers are not used, but stay until then, since a command may be mistyped.
    """
    about = {"format": "dmmkit-answers", "version": 1, "system": _identity(observed.system)}
    header = json.dumps(about | {"alphabet": observed.alphabet})
    # A kill may have cut the last line short, so only lines with an end count.
    lines = files.read_text(path).split("\n")[:-1] if path.exists() else []
    try:
        observed.restore(map(json.loads, _answers_under(header, lines)))
    except (ValueError, TypeError, IndexError):
        raise FileError(f"The answers in {path} are damaged. Delete it to start again.") from None
    files.write(path, "\n".join([*lines, header]) + "\n")
    try:
        with path.open("a", encoding="utf-8", buffering=1) as file:
            observed.on_answer = lambda *entry: file.write(json.dumps(entry) + "\n")
            yield
    except Nondeterminism as error:
        path.unlink()
        raise Nondeterminism(f"{error}\n{path} was removed, as an answer is in doubt.") from None
    except LearnerError:  # The file is kept for a later run, unless it holds nothing.
        if not (lines or observed.size):
            path.unlink()
        raise
    path.unlink()


def _answers_under(header: str, lines: list[str]) -> Iterator[str]:
    """Yield the answers of every run that began with this header."""
    current = None
    for line in lines:
        if line.startswith("{"):
            current = line
        elif current == header:
            yield line


def _identity(system: object) -> list[object]:
    """Name a system as JSON data. A program's name changes when it or its script is edited."""
    if isinstance(system, AalpySystem):
        return _identity(system.system)
    if not isinstance(system, Command):
        return [getattr(system, "__qualname__", type(system).__qualname__)]
    # Only the first file among the arguments counts, since the program may write to the others.
    script = next(filter(os.path.isfile, system.arguments[1:]), None)
    programs = filter(None, [shutil.which(system.arguments[0]), script])
    return [*system.arguments, *(Path(each).stat().st_mtime_ns for each in programs)]
