"""What the `minimize` command does and reports: the minimal machine, and on request the steps.

With don't-cares the smallest machine may be out of reach. Then a lower bound is reported with it.
The *steps* are the work as a course sets it out. A *design* is a machine from a hardware file.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from dmmkit import teaching
from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import (
    bounds_text,
    named_as_in,
    of_kind,
    reduction,
    smallest,
    with_signals_of,
)
from dmmkit.analysis.naming import MOST_NAMED, merged_names
from dmmkit.analysis.reading import MachineLike, Reading
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.data.symbol_sets import Cube, has_sets
from dmmkit.errors import UsageError
from dmmkit.formats.registry import output_format, save
from dmmkit.limits import count_text
from dmmkit.support import files, phrases
from dmmkit.support.results import Result
from dmmkit.teaching.sections import row_order, state_table

_MOST_CELLS_PRINTED = 512  # A larger table would scroll the verdict out of sight.


@dataclass(frozen=True)
class Minimization(Result):
    given: Machine
    minimal: Automaton
    at_least: int  # No machine with fewer states would do.
    path: Path | None  # The file that was written.
    order: list[int] | None  # The order of the printed rows, which follows that of the old states.
    classes: list[list[str]] | None  # For each new state, the names of the old ones that it holds.
    steps: "teaching.steps.Steps | None"
    latex: str | None  # The steps as LaTeX, which are then printed in place of all else.

    @property
    def states(self) -> int:
        """The number of states that the user wrote, without any that `--fill` added."""
        return self.given.written_states - (1 if self.given.added_by_fill else 0)

    @property
    def exact(self) -> bool:
        return self.at_least == self.minimal.n_states

    def to_json(self) -> dict[str, object]:
        keys: dict[str, object] = {
            "states": self.states,
            "minimal_states": self.minimal.n_states,
            "exact": self.exact,
            "at_least": None if self.exact else self.at_least,
            "classes": self.classes,
            "steps": self.steps and self.steps.to_json(),
            "latex": self.latex,
            "read_as": self.given.read_as,
        }
        return {key: value for key, value in keys.items() if value is not None}

    def _lines(self) -> Iterator[str | None]:
        if self.latex is not None:
            yield self.latex.rstrip()
            return
        given, minimal = self.given, self.minimal
        yield given.read_as  # How a file was read. A line that is None is left out.
        if self.steps is not None and not _is_tex(self.path):
            yield f"{self.steps}\n"
        noun = "machine" if minimal.kind == given.kind else minimal.title
        which = f"the minimal {noun}" if self.exact else f"the smallest {noun} found"
        dead = ", one of them dead" if len(minimal.dead_states) else ""
        before, after = phrases.counted(self.states, "state"), count_text(minimal.n_states)
        yield f"{before} as written; {which} has {after}{dead}."
        if not self.exact:
            yield bounds_text(self.at_least, minimal.n_states)
        if self.path is not None:
            yield files.wrote(self.path)
        elif _cells(minimal) <= _MOST_CELLS_PRINTED:
            yield phrases.table(state_table(minimal, self.order))
        else:
            yield "It is too large to print: write it with -o FILE."
        for name, members in zip(minimal.names, self.classes or (), strict=False):
            yield phrases.visible(f"{name} holds {', '.join(members) or 'no state'}")
        if given.is_combinational or (given.is_symbolic and given.is_acceptor):
            yield "This counts states. For a shorter formula, use `dmmkit formula`."


def minimization(
    machine: MachineLike,
    path: Path | None = None,
    *,
    to: str | None = None,
    kind: str | None = None,
    classes: bool = False,
    steps: bool = False,
    latex: bool = False,
    keep_names: bool = False,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Minimization:
    """Minimize a machine. A `path` gets the result or, if it is a .tex file, the steps.

    The keywords are the options of `dmmkit minimize`, and `latex` implies `steps`.
    """
    steps, writes_steps = steps or latex, to is None and _is_tex(path)
    if writes_steps and not steps:
        raise UsageError("A .tex file takes --steps. For the diagram alone, use draw --minimal.")
    if path is not None and not writes_steps:
        output_format(path, to)  # This refuses an unknown format before any work is done.
    files.refuse_overwriting(machine, path, force)
    given = resolve.machine(machine, **reading)
    converted = of_kind(given, kind)  # A Moore or a Mealy machine, if `kind` asks for one.
    solution = teaching.steps.Steps(converted) if steps else None
    with_names = keep_names or (path is None and converted.written_states <= MOST_NAMED)
    order = members = None
    if classes or with_names:  # Both need the names of the old `members` of each new state.
        # The steps give letters to an NFA's sets of states, and the names must follow those.
        reduced, members = reduction(solution.machine if solution and not classes else converted)
        minimal, at_least = reduced.machine, reduced.at_least
        if with_names:
            minimal, order = minimal.named(merged_names(members)), row_order(reduced.cover())
    else:  # This need not list the old states, which may be far too many.
        minimal, at_least = smallest(converted)
        if converted.design is not None and minimal.n_states <= MOST_NAMED:
            minimal = named_as_in(minimal, design=converted)
    minimal = with_signals_of(given, minimal)
    if solution is not None and path is not None and writes_steps:
        files.write(path, solution.to_latex())
    elif path is not None:
        save(minimal, path, format=to)
    page = solution.to_latex() if solution is not None and latex and not writes_steps else None
    shown_classes = members if classes else None
    return Minimization(given, minimal, at_least, path, order, shown_classes, solution, page)


def _is_tex(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".tex"


def _cells(machine: Automaton) -> int:
    """The size of the printed table, which has a row for each edge if inputs are bit patterns."""
    if has_sets(machine.symbols, Cube):
        return machine.edges.size
    return machine.n_states * len(machine.symbols)
