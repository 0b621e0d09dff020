"""What the `minimize` command does and reports."""

from dataclasses import dataclass
from pathlib import Path

from dmmkit import teaching
from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import bounds_text, of_kind, reduction, smallest
from dmmkit.analysis.naming import MOST_NAMED, merged_names
from dmmkit.analysis.reading import MachineLike, Reading
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import KIND_TITLES
from dmmkit.errors import UsageError
from dmmkit.formats.registry import output_format, save
from dmmkit.limits import count_text
from dmmkit.support import files, phrases
from dmmkit.teaching.sections import row_order, state_table

_MOST_CELLS_PRINTED = 512


@dataclass(frozen=True)
class Minimization:
    states: int
    minimal: Automaton
    noun: str
    """Its kind is named where that is not the given machine's."""
    at_least: int
    path: Path | None
    order: list[int] | None
    """Of the rows, where that follows the given machine's."""
    classes: list[list[str]] | None
    steps: "teaching.steps.Steps | None"
    latex: str | None

    @property
    def exact(self) -> bool:
        return self.at_least == self.minimal.n_states

    def to_json(self) -> dict[str, object]:
        keys: dict[str, object] = {"states": self.states, "minimal_states": self.minimal.n_states}
        keys |= {"exact": self.exact} | ({} if self.exact else {"at_least": self.at_least})
        keys |= {} if self.classes is None else {"classes": self.classes}
        keys |= {} if self.steps is None else {"steps": self.steps.to_json()}
        return keys if self.latex is None else keys | {"latex": self.latex}

    def __str__(self) -> str:
        if self.latex is not None:
            return self.latex.rstrip()
        minimal = self.minimal
        dead = ", one of them dead" if len(minimal.dead_states) else ""
        before, after = phrases.counted(self.states, "state"), count_text(minimal.n_states)
        which = f"the minimal {self.noun}" if self.exact else f"the smallest {self.noun} found"
        lines = [f"{before} as written; {which} has {after}{dead}."]
        if self.steps is not None and not _is_page(self.path):
            lines.insert(0, f"{self.steps}\n")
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
    is_page = to is None and _is_page(path)
    if is_page and not steps:
        raise UsageError("A .tex file takes --steps. For the diagram alone, use draw --minimal.")
    if path is not None and not is_page:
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
    if work is not None and path is not None and is_page:
        files.write(path, work.to_latex())
    elif path is not None:
        save(minimal, path, format=to)
    shown = members if classes else None
    page = work.to_latex() if work is not None and latex and not is_page else None
    noun = "machine" if minimal.kind == given.kind else KIND_TITLES[minimal.kind]
    written = given.written_states - given.added_by_fill
    return Minimization(written, minimal, noun, at_least, path, order, shown, work, page)


def _is_page(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".tex"


def _cells(machine: Automaton) -> int:
    return machine.edges.size if machine.input_bits else machine.n_states * len(machine.symbols)
