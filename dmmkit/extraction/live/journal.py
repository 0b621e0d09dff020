"""The file that keeps a live system's answers, so that an extraction that was killed can go on.

Its first line says, in JSON, what was being asked. Each further line is one answer: a node of the
tree of observations, a symbol's position, and the output. Lines are only ever appended.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dmmkit.errors import FileError
from dmmkit.extraction.live.observations import Nondeterminism, Observations
from dmmkit.support import files


@contextmanager
def journal(path: Path, observed: Observations, system: object) -> Iterator[None]:
    """Load the answers of an earlier run, and save new ones. A normal end removes the file.

    `system` is JSON data that names the system. The answers of any other system are discarded.
    """
    about = {"format": "dmmkit-answers", "version": 1, "system": system}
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
