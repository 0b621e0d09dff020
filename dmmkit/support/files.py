"""Reading a file, and writing one whole or not at all.

A file is written under a scratch name beside its target, and then renamed. So an error or a kill
leaves the old file or the new one, and never a part. The `refuse_` functions catch writes that
would lose the user's data, and commands call them before any long work.
"""

import os
import shutil
import signal
import stat
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dmmkit import limits
from dmmkit.errors import FileError

PathLike = str | os.PathLike[str]


def read_bytes(path: PathLike) -> bytes:
    path = Path(path)
    try:
        limits.FILE_BYTES.check(path.stat().st_size, f"{path} has {{}} bytes")
        return path.read_bytes()
    except FileNotFoundError:
        raise missing_file(path) from None
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: PathLike) -> str:
    """The file's UTF-8 text, with no byte-order mark and every line ending in `\\n`."""
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError(f"{path}, line {line}: this is not UTF-8 text. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def missing_file(path: Path) -> FileError:
    """The error for a file that is not there, with the most similar name in its folder."""
    from difflib import get_close_matches

    neighbours = [entry.name for entry in path.parent.glob("*")]
    nearest = get_close_matches(path.name, neighbours, n=1)
    hint = f" Did you mean {path.with_name(nearest[0])}?" if nearest else ""
    return FileError(f"There is no file {path}.{hint}")


def is_standard_output(path: PathLike) -> bool:
    """Whether `path` is `-`, or any other name of where standard output goes."""
    with suppress(OSError, ValueError):
        return os.fspath(path) == "-" or os.path.samestat(Path(path).stat(), os.fstat(1))
    return False


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path whose content becomes that of `path` if the block ends well.

    A stream, such as standard output or a pipe, is written to and never replaced.
    """
    try:
        writing = _appended if is_stream(path) else _renamed
        with unwinding_if_killed(), writing(path) as scratch:
            yield scratch
    except BrokenPipeError:  # The reader has left, as `head` does, which is no fault of the file.
        raise
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror or error}.") from None


def is_stream(path: PathLike) -> bool:
    """Whether a path names standard output, a pipe, a terminal or an open file descriptor."""
    name = Path(path)
    # A descriptor's name leads to a regular file when the shell has opened one for it.
    descriptor = name.is_symlink() and name.absolute().parts[1] in ("dev", "proc")
    return is_standard_output(path) or descriptor or name.is_fifo() or name.is_char_device()


@contextmanager
def _appended(path: PathLike) -> Iterator[Path]:
    """Yield a scratch file, and then copy it to a stream, which cannot be renamed over."""
    with tempfile.TemporaryDirectory() as folder:
        yield (scratch := Path(folder, "output"))
        sys.stdout.flush()
        is_stdout = is_standard_output(path)
        target = 1 if is_stdout else path  # Standard output is descriptor 1, which must stay open.
        with scratch.open("rb") as whole, open(target, "ab", closefd=not is_stdout) as out:
            shutil.copyfileobj(whole, out)


@contextmanager
def _renamed(path: PathLike) -> Iterator[Path]:
    """Yield a scratch file beside the target, and then put it in the target's place."""
    target = Path(os.path.realpath(path))  # Write through a symbolic link, not over it.
    if target.exists() and not target.is_file():
        raise FileError(f"Cannot write {path}: it is a folder or a disk, not a file.")
    refuse_protected(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_path(target.parent)
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def scratch_path(folder: Path) -> Path:
    return folder / f".dmmkit-{os.urandom(6).hex()}.part"


class _Killed(BaseException):
    """The argument is the signal's number."""


@contextmanager
def unwinding_if_killed() -> Iterator[None]:
    """Let `finally` blocks run before SIGTERM or SIGHUP ends the process.

    It is for short blocks: a Python handler must wait for a compiled kernel to return.
    """

    def unwind(number: int, _: object) -> None:
        raise _Killed(number)

    fatal = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    on_main = threading.current_thread() is threading.main_thread()
    handled = [each for each in fatal if on_main and signal.getsignal(each) == signal.SIG_DFL]
    try:
        try:
            for each in handled:
                signal.signal(each, unwind)
            yield
        finally:
            for each in handled:
                signal.signal(each, signal.SIG_DFL)
    except _Killed as killed:
        signal.raise_signal(*killed.args)
        raise


def write(path: PathLike, content: str | bytes) -> None:
    """Write a file whole or not at all. Text is written as UTF-8."""
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def wrote(*paths: PathLike) -> str:
    names = ("to standard output" if os.fspath(path) == "-" else str(path) for path in paths)
    return f"Wrote {' and '.join(names)}."


def refuse_protected(path: PathLike) -> None:
    """Refuse to write a read-only file. Neither a rename nor the superuser would be stopped."""
    file = Path(path)
    writable = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
    if file.exists() and not (file.stat().st_mode & writable and os.access(file, os.W_OK)):
        raise FileError(f"Cannot write {path}: it is write-protected.")


def refuse_sharing(*outs: PathLike | None) -> None:
    """Refuse two outputs that are one file, since only the later would be left."""
    paths = [os.path.realpath(out) for out in outs if out is not None and not is_stream(out)]
    if shared := [path for path in paths if paths.count(path) > 1]:
        raise FileError(f"Two outputs would be written to {shared[0]}. Give each its own file.")


def is_same_file(source: object, path: PathLike) -> bool:
    """Whether `source` names the existing file `path`. It may be anything, such as a formula."""
    with suppress(OSError, ValueError):
        return isinstance(source, str | os.PathLike) and Path(source).samefile(path)
    return False


def refuse_overwriting(inputs: object, out: PathLike | None, force: bool = False) -> None:
    """Refuse an output that is read-only or, unless `force` is given, one of the inputs.

    `inputs` is one value or a list of them. Those that name no file, such as formulas, are ignored.
    """
    if out is None or os.fspath(out) == "-":
        return
    sources = inputs if isinstance(inputs, list | tuple) else [inputs]
    if not force and any(is_same_file(source, out) for source in sources):
        raise FileError(
            f"Writing {out} would destroy the input. Name another file, or add --force."
        )
    with suppress(OSError, ValueError):  # The write itself reports any other obstacle.
        refuse_protected(out)
