"""What the `minimize` command does and reports: the minimal machine, and on request the steps.

With don't-cares the smallest machine may be out of reach. Then a lower bound is reported with it.
"""

from dataclasses import dataclass
from pathlib import Path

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
from dmmkit.data.symbol_sets import Cube, has_sets
from dmmkit.errors import UsageError
from dmmkit.formats.registry import output_format, save
from dmmkit.limits import count_text
from dmmkit.support import files, phrases
from dmmkit.teaching.sections import row_order, state_table

_MOST_CELLS_PRINTED = 512  # A larger table would scroll the verdict out of sight.


@dataclass(frozen=True)
class Minimization:
    states: int
    """The number of states that the given machine was written with."""
    minimal: Automaton
    noun: str
    """What to call the result: `machine`, or its kind if that is not the given machine's."""
    at_least: int
    """No machine with fewer states would do."""
    path: Path | None
    order: list[int] | None
    """The order of the printed rows, where that follows the given machine's."""
    classes: list[list[str]] | None
    """For each new state, the names of the old ones that it holds."""
    steps: "teaching.steps.Steps | None"
    latex: str | None
    read_as: str | None
    is_boolean: bool
    """Whether it was given as a Boolean function, of a window or without memory."""

    @property
    def exact(self) -> bool:
        return self.at_least == self.minimal.n_states

    def to_json(self) -> dict[str, object]:
        keys: dict[str, object] = {"states": self.states, "minimal_states": self.minimal.n_states}
        optional = {
            "exact": self.exact,
            "at_least": None if self.exact else self.at_least,
            "classes": self.classes,
            "steps": self.steps and self.steps.to_json(),
            "latex": self.latex,
            "read_as": self.read_as,
        }
        return keys | {key: value for key, value in optional.items() if value is not None}

    def __str__(self) -> str:
        if self.latex is not None:
            return self.latex.rstrip()
        minimal = self.minimal
        dead = ", one of them dead" if len(minimal.dead_states) else ""
        before, after = phrases.counted(self.states, "state"), count_text(minimal.n_states)
        which = f"the minimal {self.noun}" if self.exact else f"the smallest {self.noun} found"
        lines = [f"{before} as written; {which} has {after}{dead}."]
        if self.steps is not None and not _is_tex(self.path):
            lines.insert(0, f"{self.steps}\n")
        if self.read_as is not None:
            lines.insert(0, self.read_as)
        if not self.exact:
            lines.append(bounds_text(self.at_least, minimal.n_states))
        if self.path is not None:
            lines.append(f"Wrote {self.path}.")
        elif _cells(minimal) <= _MOST_CELLS_PRINTED:
            lines.append(phrases.table(state_table(minimal, self.order)))
        else:
            lines.append("It is too large to print: write it with -o FILE.")
        for name, members in zip(minimal.names, self.classes or (), strict=False):
            lines.append(phrases.visible(f"{name} holds {', '.join(members) or 'no state'}"))
        if self.is_boolean:
            lines.append("This counts states. For a shorter formula, use `dmmkit formula`.")
        return "\n".join(lines)


def minimization(
    machine: MachineLike,
    path: Path | None,
    reading: Reading,
    *,
    to: str | None,
    kind: str | None,
    classes: bool,
    steps: bool,
    latex: bool,
    keep_names: bool,
    force: bool,
) -> Minimization:
    """Minimize a machine. A `path` gets the result or, if it is a .tex file, the steps."""
    writes_steps = to is None and _is_tex(path)
    if writes_steps and not steps:
        raise UsageError("A .tex file takes --steps. For the diagram alone, use draw --minimal.")
    if path is not None and not writes_steps:
        output_format(path, to)
    files.refuse_overwriting(machine, path, force)
    given = resolve.machine(machine, **reading)
    found = of_kind(given, kind)
    work = teaching.steps.Steps(found) if steps else None
    with_names = keep_names or (path is None and found.written_states <= MOST_NAMED)
    order = members = None
    if classes or with_names:
        reduced, members = reduction(found if work is None or classes else work.machine)
        minimal, at_least = reduced.machine, reduced.at_least
        if with_names:
            minimal, order = minimal.named(merged_names(members)), row_order(reduced.cover())
    else:
        minimal, at_least = smallest(found)
        if found.design is not None and minimal.n_states <= MOST_NAMED:
            minimal = named_as_in(minimal, found)
    minimal = with_signals_of(given, minimal)
    if work is not None and path is not None and writes_steps:
        files.write(path, work.to_latex())
    elif path is not None:
        save(minimal, path, format=to)
    shown = members if classes else None
    page = work.to_latex() if work is not None and latex and not writes_steps else None
    noun = "machine" if minimal.kind == given.kind else minimal.title
    written = given.written_states - given.added_by_fill
    circuit, function = given.as_circuit(), given.as_function()
    is_boolean = function is not None or (circuit is not None and not circuit.stored)
    return Minimization(
        written, minimal, noun, at_least, path, order, shown, work, page, given.read_as, is_boolean
    )


def _is_tex(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".tex"


def _cells(machine: Automaton) -> int:
    """The size of the printed table, which has a row for each edge if inputs are bit patterns."""
    if has_sets(machine.symbols, Cube):
        return machine.edges.size
    return machine.n_states * len(machine.symbols)
