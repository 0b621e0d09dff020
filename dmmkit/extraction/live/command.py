"""`Command`: a live system that is a process, which answers each line with a line."""

import os
import shlex
import signal
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue
from typing import IO

from dmmkit.errors import LearnerError, UsageError
from dmmkit.extraction.system import check_positive

_LONGEST_LINE = 2**16
"""A longer answer, in bytes, counts as two lines. This bounds the memory that is used."""
_SURPLUS_SECONDS = 0.1
"""The second reset waits this long for an unread line, which shows a program that greets."""
_SURPLUS = "The program wrote more lines than it read. It must not greet, prompt or log on stdout."


class Command:
    """A program as a live system, for `extract` and `prove`, which always end its process.

    The program reads a symbol on each line, and answers with a line. A reset kills it, with any
    processes that it has started, and starts it again.

    Parameters
    ----------
    command : str or sequence of str
        The program and its arguments. Text is split as a shell would, but no shell runs.
    timeout : float
        The seconds to wait for each answer.

    Raises
    ------
    UsageError
        If the command is empty or has an open quotation, or the timeout is not positive.

    Examples
    --------
    >>> dmmkit.extract(dmmkit.Command("cat"), ["ping", "pong"]).learned.run(["pong"])
    ['pong']
    """

    def __init__(self, command: str | Sequence[str], timeout: float = 10) -> None:
        check_positive(timeout, "timeout")
        try:
            words = shlex.split(command) if isinstance(command, str) else command
        except ValueError as error:
            raise UsageError(f"Cannot read the command {command!r}: {error}.") from None
        if not words:
            raise UsageError("The command is empty.")
        self.arguments, self.timeout = list(map(str, words)), timeout
        self._running, self._starts = ExitStack(), 0

    def reset(self) -> None:
        """End the program if it is running, and start it again.

        Raises
        ------
        LearnerError
            If the program cannot be started, or it wrote more lines than it read.

        Examples
        --------
        >>> program = dmmkit.Command("cat")
        >>> program.reset()
        >>> program.close()
        """
        if self._starts == 1:  # Only the first run is checked, since each check costs a wait.
            with suppress(Empty):
                if self._lines.get(timeout=_SURPLUS_SECONDS):
                    raise LearnerError(_SURPLUS)
        self.close()
        self._errors = self._running.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                self.arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors,
                start_new_session=True, env=os.environ | {"PYTHONUNBUFFERED": "1"},
            )  # fmt: skip
        except OSError as error:
            raise LearnerError(f"Cannot start {self.arguments[0]}: {error.strerror}.") from None
        self._running.callback(_kill, self._process)
        self._starts += 1
        self._lines: SimpleQueue[bytes] = SimpleQueue()
        reading = self._process.stdout, self._lines
        threading.Thread(target=_read_lines, args=reading, daemon=True).start()

    def step(self, symbol: object) -> str:
        """Send a symbol as a line, and return the answer without the blanks around it.

        Parameters
        ----------
        symbol : object
            It is sent as text, in UTF-8.

        Returns
        -------
        str

        Raises
        ------
        LearnerError
            If the program ends, does not answer in time, or answers with several lines.

        Examples
        --------
        >>> program = dmmkit.Command("cat")
        >>> program.reset()
        >>> program.step("hello")
        'hello'
        >>> program.close()
        """
        assert self._process.stdin
        with suppress(OSError):  # If the program has ended, that shows below.
            os.write(self._process.stdin.fileno(), f"{symbol}\n".encode())
        try:
            line = self._lines.get(timeout=self.timeout)
        except Empty:
            if self._process.poll() is None:
                raise LearnerError(
                    f"The program gave no answer in {self.timeout:g} s. It must answer every line "
                    "with a line, and flush its output. If it is only slow, raise the timeout."
                ) from None
            line = b""  # It has ended, and a child of its own holds its output open.
        if not line:
            raise LearnerError(self._why_ended())
        with suppress(Empty):
            if self._lines.get_nowait():
                raise LearnerError(_SURPLUS)
            self._lines.put(b"")  # The end of the output is left for the next step to find.
        return line.decode(errors="backslashreplace").strip()

    def _why_ended(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_SURPLUS_SECONDS)
        self._errors.seek(0)
        last_error = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        status = self._process.returncode
        ending = "closed its output" if status is None else f"ended with status {status}"
        if status is not None and status < 0:
            ending = f"was ended by a signal ({signal.strsignal(-status)})"
        return f"The program {ending}" + (f": {last_error!r:.200}." if last_error else ".")

    def close(self) -> None:
        """End the program if it is running.

        Examples
        --------
        >>> dmmkit.Command("cat").close()
        """
        self._running.close()


def _read_lines(output: IO[bytes], lines: SimpleQueue[bytes]) -> None:
    """Pass on each line, and then an empty one. Stop early if the program writes on unasked."""
    with output:
        while lines.qsize() < 2 and (line := output.readline(_LONGEST_LINE)):
            lines.put(line)
    lines.put(b"")


def _kill(process: subprocess.Popen[bytes]) -> None:
    if hasattr(os, "killpg"):  # Windows has no groups of processes.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
    assert process.stdin
    process.stdin.close()
