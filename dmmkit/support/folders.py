"""Filling a folder with a set of files, all of them or none.

A caller checks the folder with `usable`, writes its files into the hidden folder that `staging`
gives, and calls `publish` within that block to move them into place by renames.
"""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from dmmkit.errors import FileError, UsageError
from dmmkit.support import files
from dmmkit.support.files import PathLike


def usable(out: PathLike) -> Path:
    """The folder's path, once it is known that it can be written. Nothing is created."""
    if not isinstance(out, str | os.PathLike) or not os.fspath(out):
        raise UsageError(f"Expected a folder's path, not {out!r}.")
    if files.is_standard_output(out):
        raise UsageError("The results are several files, so -o must name a folder.")
    folder = Path(out)
    try:
        nearest = _nearest_existing(folder)
        if not nearest.is_dir():
            raise FileError(f"Cannot use {folder} as a folder: {nearest} is a file.")
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise FileError(f"Cannot write in {folder}: {error.strerror}.") from None
    return folder


def _nearest_existing(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if each.exists() or each.is_symlink())


def present(folder: Path, names: Iterable[str]) -> list[str]:
    """Those of the names that the folder already has."""
    return [name for name in names if os.path.lexists(folder / name)]


def refuse_replacing(inputs: Iterable[object], doomed: Sequence[Path]) -> None:
    """Refuse to replace a file that is one of the inputs. Not even `--force` allows that."""
    for source, path in product(inputs, doomed):
        if files.is_same_file(source, path):
            raise FileError(
                f"Replacing the results in {path.parent} would destroy the input {source}. "
                "Name another folder, or copy that file out first."
            )


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A hidden folder on the same file system, which is gone when the block ends."""
    try:
        scratch = files.scratch_path(_nearest_existing(folder))
        with files.unwinding_if_killed():
            try:
                (scratch / "new").mkdir(parents=True)
                yield scratch / "new"
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise FileError(f"Cannot write in {folder}: {error.strerror or error}.") from None


def publish(staged: Path, folder: Path, names: list[str], replaced: list[str]) -> None:
    """Move the staged files in, in the order of `names`, once those `replaced` are out of the way.

    A new folder appears in one step. In an old one, which may hold the user's own files, only
    renames remain to be done, and they are undone if one fails or is interrupted.
    """
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        staged.rename(folder)
        return
    for name in replaced:
        files.refuse_protected(folder / name)
    # The old files move into the hidden folder, and so are deleted with it.
    moves = [(folder / name, staged.with_name(f"old-{i}")) for i, name in enumerate(replaced)]
    moves += [(staged / name, folder / name) for name in names]
    begun = []
    try:
        for source, destination in moves:
            destination.parent.mkdir(exist_ok=True)
            begun.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not os.path.lexists(source):
                destination.rename(source)
        raise
