"""Progress on standard error, shown only on a terminal and only once work has proved slow."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_QUIET_SECONDS = 0.6  # Shorter work is over before a bar could be read, and need not import rich.
_REFRESH_SECONDS = 0.1  # Often enough to look smooth, and too seldom to slow the work.


@dataclass(eq=False)
class Task:
    """A piece of work under way. Set `done` and `note` as often as you like."""

    description: str
    total: float | None
    done: float = 0
    note: str = ""


_open_tasks: list[Task] = []


def silence() -> None:
    """Show nothing from this process again, as a worker that shares its parent's terminal must."""
    _open_tasks.append(Task("", None))  # Only an outermost task starts the display.


@contextmanager
def task(description: str, total: float | None = None) -> Iterator[Task]:
    """Report the progress of some work, for the length of a `with` block.

    A bar appears on standard error if that is a terminal and the work takes over half a second.
    The bars of nested tasks stand below those of their parents.

    Parameters
    ----------
    description : str
        What is being done.
    total : float, optional
        The amount of work, if it is known.

    Yields
    ------
    Task
        Set its `done` to the amount done so far, and its `note` to a remark.

    Examples
    --------
    >>> with dmmkit.progress.task("Training", total=3) as training:
    ...     for epoch in range(3):
    ...         training.done = epoch + 1
    """
    current = Task(description, total)
    display = None
    if not _open_tasks and sys.stderr is not None and sys.stderr.isatty():
        finished = threading.Event()
        display = threading.Thread(target=_show, args=(finished,), daemon=True)
        display.start()
    _open_tasks.append(current)
    try:
        yield current
    finally:
        _open_tasks.remove(current)
        if display is not None:
            finished.set()
            display.join()


def _show(finished: threading.Event) -> None:
    """Draw the open tasks until the outermost has finished. This runs in a thread of its own."""
    if finished.wait(_QUIET_SECONDS):
        return
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    rows: dict[Task, progress.TaskID] = {}
    with bars:
        while not finished.wait(_REFRESH_SECONDS):
            tasks = list(_open_tasks)
            for ended in rows.keys() - tasks:
                bars.remove_task(rows.pop(ended))
            for current in tasks:
                if current not in rows:
                    rows[current] = bars.add_task("", total=current.total)
                text = f"{current.description} {current.note}".rstrip()
                bars.update(rows[current], description=text, completed=current.done)
