"""How a file is named in a page or a summary, which the user may hand to someone else.

An absolute path gives away the user's name and the layout of their folders, so none is shown.
"""

import os
from collections.abc import Collection
from pathlib import Path


def shared_path(path: str | os.PathLike[str], others: Collection[str] = ()) -> str:
    """Return a name for a file that is never an absolute path.

    A relative path stays as it is. A file inside the current folder is named from there. Any other
    keeps only its own name, and as many of its folders as tell it from the `others` that are shown.
    """
    file, here = Path(path), Path.cwd()
    if not file.is_absolute():
        return os.fspath(path)
    # Seen from a folder such as / or /home, a relative path would still hold the user's name.
    if file.is_relative_to(here) and here not in Path(os.path.expanduser("~")).parents:  # noqa: PTH111
        return str(file.relative_to(here))
    rivals = [Path(other).parts for other in others if Path(other) != file]
    kept = 1
    while any(rival[-kept:] == file.parts[-kept:] for rival in rivals):
        kept += 1
    return str(Path(*file.parts[1:][-kept:]))
