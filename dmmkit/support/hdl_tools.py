"""Running Yosys or ABC in a child process, in a folder of its own, with limits on time and memory.

Yosys turns Verilog into gates, and Berkeley's ABC compares circuits. Both come from the pyosys
wheel, or else from the path. Both have commands that start a shell, so a script must hold no text
of the user's. Files are handed over under names that the caller chooses.
"""

import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

from dmmkit import limits
from dmmkit.errors import UsageError

Tool = Literal["Yosys", "ABC"]
_PROGRAMS = {"Yosys": ("yosys",), "ABC": ("yosys-abc", "berkeley-abc")}
# A child that waits, as for an included pipe, uses no CPU time. So its wall-clock time is limited
# too, at this multiple of its CPU limit, which leaves room for a busy machine.
_CLOCK_FACTOR = 10


class Outcome(NamedTuple):
    """What a run printed, and the files that it wrote. ABC reports most failures only in words."""

    succeeded: bool
    log: str
    files: dict[str, bytes]


def located(tool: Tool) -> Path | None:
    """Return the tool's program, or for the wheel's Yosys its folder, or None if it is missing."""
    if (wheel := find_spec("pyosys")) and wheel.origin:
        folder = Path(wheel.origin).parent
        return folder if tool == "Yosys" else folder / "yosys-abc"
    return next((Path(found) for found in map(shutil.which, _PROGRAMS[tool]) if found), None)


def run(
    tool: Tool,
    commands: Iterable[str],
    given: Mapping[str, bytes | Path],
    seconds: int | None = None,
) -> Outcome:
    """Run commands in a folder that holds the `given` files, and links to the given paths.

    This raises `LimitError` if the tool needs too much memory, or more CPU time than `seconds`.
    """
    if (program := located(tool)) is None:
        raise UsageError(
            f'This needs {tool}. Install dmmkit with its extra, as in pip install ".[hdl]", '
            "or put yosys on the path."
        )
    seconds = seconds or limits.HDL_SECONDS.value  # The child limits itself, then becomes the tool.
    child = [sys.executable, "-I", "-S", str(Path(__file__).with_name("hdl_child.py"))]
    child += [str(seconds), str(limits.HDL_MEMORY.value), str(program.absolute())]
    # Yosys's -s names the script. ABC's skips its start-up file, and its -f names the script.
    child += ["-s", "script"] if tool == "Yosys" else ["-s", "-f", "script"]
    too_slow = limits.HDL_SECONDS.error(f"{tool} takes too many seconds on this design")
    with tempfile.TemporaryDirectory(prefix="dmmkit-") as name:
        folder, given = Path(name), {**given, "script": "\n".join([*commands, ""]).encode()}
        for file, content in given.items():
            if isinstance(content, Path):
                (folder / file).symlink_to(content.absolute())
            else:
                (folder / file).write_bytes(content)
        try:
            done = subprocess.run(
                child, cwd=folder, input=b"", capture_output=True, timeout=seconds * _CLOCK_FACTOR
            )
        except subprocess.TimeoutExpired:
            raise too_slow from None
        log = (done.stdout + done.stderr).decode(errors="replace")
        if done.returncode < 0 and -done.returncode == signal.SIGXCPU:
            raise too_slow
        if done.returncode and ("bad_alloc" in log or "MemoryError" in log):
            raise limits.HDL_MEMORY.error(f"{tool} needs too many bytes of memory for this design")
        written = [path for path in folder.iterdir() if path.name not in given]
        size = sum(path.stat().st_size for path in written)
        limits.NETLIST_BYTES.check(size, f"The netlist that {tool} makes has {{}} bytes")
        return Outcome(not done.returncode, log, {path.name: path.read_bytes() for path in written})
