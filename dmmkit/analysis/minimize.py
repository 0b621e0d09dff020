"""`minimize`, and which old states each new one holds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dmmkit.analysis import resolve
from dmmkit.formats.registry import output_format, save
from dmmkit.limits import count_text
from dmmkit.support.files import PathLike
from dmmkit.support.phrases import counted

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton

_MOST_CELLS_PRINTED = 512


def minimize(machine: Any, **options: Any) -> "Automaton":
    """The minimal complete machine. Equal behaviour gives an equal result.

    States are numbered breadth first from the start, and symbols are sorted.
    """
    found: Any = resolve.deterministic(machine, **options)
    if resolve.is_function(found):
        from dmmkit.logic.build import minimal_automaton

        return minimal_automaton(found)
    from dmmkit.automata import minimize as algorithm

    return algorithm.minimize(found)


def merged_states(machine: Any, **options: Any) -> list[list[str]]:
    """For each state of the minimal machine, the names of the old states that it holds."""
    from dmmkit.automata.minimize import UNREACHABLE, minimize_with_classes

    listed = resolve.listed(machine, **options)
    minimal, classes = minimize_with_classes(listed)
    members: list[list[str]] = [[] for _ in range(minimal.n_states)]
    for name, new_state in zip(listed.names, classes.tolist(), strict=True):
        if new_state != UNREACHABLE:
            members[new_state].append(name)
    return members


@dataclass(frozen=True)
class Minimization:
    """What the `minimize` command reports."""

    states: int
    minimal: "Automaton"
    path: PathLike | None
    classes: list[list[str]] | None

    def to_json(self) -> dict[str, Any]:
        sizes: dict[str, Any] = {"states": self.states, "minimal_states": self.minimal.n_states}
        return sizes if self.classes is None else sizes | {"classes": self.classes}

    def __str__(self) -> str:
        from dmmkit.formats.states.table import table_text

        dead = ", one of them dead" if len(self.minimal.dead_states) else ""
        before, after = counted(self.states, "state"), count_text(self.minimal.n_states)
        lines = [f"{before} as written; the minimal machine has {after}{dead}."]
        if self.path is not None:
            lines.append(f"Wrote {self.path}.")
        elif self.minimal.transitions.size <= _MOST_CELLS_PRINTED:
            lines.append(table_text(self.minimal).rstrip("\n"))
        else:
            lines.append("It is too large to print: write it with -o FILE.")
        for name, members in zip(self.minimal.names, self.classes or (), strict=False):
            lines.append(f"{name} holds {', '.join(members)}")
        return "\n".join(lines)


def minimization(
    machine: Any, path: PathLike | None, to: str | None, classes: bool, **options: Any
) -> Minimization:
    """Minimize a machine, and write it if there is a `path`."""
    if path is not None:
        output_format(path, to)
    found = resolve.machine(machine, **options)
    states, found = found.written_states, resolve.deterministic(found)
    result = Minimization(states, minimize(found), path, merged_states(found) if classes else None)
    if path is not None:
        save(result.minimal, path, format=to)
    return result
