"""What the `minimize` command does and reports."""

from dataclasses import dataclass
from typing import Unpack

from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import bounds_text, reduction, smallest
from dmmkit.analysis.reading import MachineLike, Reading
from dmmkit.automata.automaton import Automaton
from dmmkit.formats.registry import output_format, save
from dmmkit.formats.states.table import table_text
from dmmkit.limits import count_text
from dmmkit.support import files
from dmmkit.support.files import PathLike
from dmmkit.support.phrases import counted

_MOST_CELLS_PRINTED = 512


@dataclass(frozen=True)
class Minimization:
    states: int
    minimal: Automaton
    at_least: int
    path: PathLike | None
    classes: list[list[str]] | None

    @property
    def exact(self) -> bool:
        return self.at_least == self.minimal.n_states

    def to_json(self) -> dict[str, object]:
        keys: dict[str, object] = {"states": self.states, "minimal_states": self.minimal.n_states}
        keys |= {"exact": self.exact} | ({} if self.exact else {"at_least": self.at_least})
        return keys if self.classes is None else keys | {"classes": self.classes}

    def __str__(self) -> str:
        minimal = self.minimal
        dead = ", one of them dead" if len(minimal.dead_states) else ""
        before, after = counted(self.states, "state"), count_text(minimal.n_states)
        which = "the minimal machine" if self.exact else "the smallest machine found"
        lines = [f"{before} as written; {which} has {after}{dead}."]
        if not self.exact:
            lines.append(bounds_text(self.at_least, minimal.n_states))
        if self.path is not None:
            lines.append(f"Wrote {self.path}.")
        elif minimal.n_states * len(minimal.symbols) <= _MOST_CELLS_PRINTED:
            lines.append(table_text(minimal).rstrip("\n"))
        else:
            lines.append("It is too large to print: write it with -o FILE.")
        for name, members in zip(minimal.names, self.classes or (), strict=False):
            lines.append(f"{name} holds {', '.join(members) or 'no state'}")
        return "\n".join(lines)


def minimization(
    machine: MachineLike,
    path: PathLike | None,
    to: str | None,
    classes: bool,
    force: bool,
    **reading: Unpack[Reading],
) -> Minimization:
    """Minimize a machine, and write it if there is a `path`."""
    if path is not None:
        output_format(path, to)
        files.refuse_overwriting(machine, path, force)
    found, members = resolve.machine(machine, **reading), None
    if classes:
        (minimal, at_least, *_), members = reduction(found)
    else:
        minimal, at_least = smallest(found)
    if path is not None:
        save(minimal, path, format=to)
    return Minimization(found.written_states, minimal, at_least, path, members)
