"""Reading a file, and writing one whole or not at all."""

import os
import shutil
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
    from difflib import get_close_matches

    neighbours = [entry.name for entry in path.parent.glob("*")]
    nearest = get_close_matches(path.name, neighbours, n=1)
    hint = f" Did you mean {path.with_name(nearest[0])}?" if nearest else ""
    return FileError(f"There is no file {path}.{hint}")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block ends well."""
    target = Path(os.path.realpath(path))  # Write through a symbolic link, not over it.
    scratch = target.parent / f".dmmkit-{os.urandom(6).hex()}.part"
    try:
        if target.exists() and not target.is_file():
            raise FileError(f"Cannot write {path}: it is a folder or a device, not a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror or error}.") from None


def write(path: PathLike, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def refuse_overwriting(source: object, out: PathLike | None) -> None:
    """For commands whose output cannot stand in for their input, which may be a file's name."""
    if out is not None and isinstance(source, str | os.PathLike):
        with suppress(OSError, ValueError):
            if Path(source).samefile(out):
                raise FileError(f"Writing {out} would destroy the input. Name another file.")
