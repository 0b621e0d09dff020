"""`Design`: a sweep as plain data, which is all that reading its results needs.

A sweep runs every learner on every target at every training size. Each such combination is a cell,
and is run several times with different seeds, in trials. The design is saved as `sweep.json`.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from dmmkit.errors import UsageError, unknown
from dmmkit.experiments.sweeps.keys import listed


@dataclass(frozen=True)
class Cell:
    """One target, learner and training size. Its trials differ only in their seeds."""

    target: str
    learner: str
    """The learner's label, which is unique in the sweep."""
    train_fraction: float | None  # The share of the strings to train on, if the file gives one.
    train_size: int  # The number of training strings, which a share also comes to.
    settings: Mapping[str, object]
    """The learner's settings that the sweep file gives."""

    @property
    def names(self) -> dict[str, object]:
        """The fields that tell this cell from the others, in `trials.csv` and in the summary."""
        return {name: value for name, value in vars(self).items() if name != "settings"}

    @property
    def size(self) -> float:
        """The training size as the file gives it."""
        return self.train_fraction or self.train_size


@dataclass(frozen=True)
class Design:
    title: str
    description: str
    trials: int
    """Trials per cell. Trial `t` of cell `c` has the number `t * len(cells) + c`."""
    cells: tuple[Cell, ...]
    claims: tuple[object, ...]
    """The conditions that the results should meet, as the sweep file has them."""
    notes: tuple[str, ...]
    source: str
    """The sweep file's text."""
    fingerprint: str
    """A hash of all that the trials depend on. A folder is resumed only if this is the same."""
    paired: bool = False
    """Whether all the learners get the same strings in each trial."""
    command: str | None = None
    """The command that repeats the sweep. None if it was not read from a file."""

    @property
    def total(self) -> int:
        return self.trials * len(self.cells)

    def levels(self, factor: str) -> dict[str, list[int]]:
        """Return each "target" or "learner", in the file's order, with its cells' positions."""
        positions: dict[str, list[int]] = {}
        for position, cell in enumerate(self.cells):
            positions.setdefault(getattr(cell, factor), []).append(position)
        return positions

    def picked(self, where: Mapping[str, object]) -> list[int]:
        """Return the positions of the cells with these names and settings. A list means any one."""
        # For each cell, all that a claim's `where` may pick it by.
        facts = [{**cell.settings, **cell.names} for cell in self.cells]
        found = list(range(len(facts)))
        for key, wanted in where.items():
            if not (present := [each[key] for each in facts if key in each]):
                known = dict.fromkeys(name for each in facts for name in each)
                raise UsageError(unknown("key in where", key, known))
            if strays := [value for value in listed(wanted) if value not in present]:
                raise UsageError(unknown(key, strays[0], dict.fromkeys(map(str, present))))
            found = [position for position in found if facts[position].get(key) in listed(wanted)]
        if not found:
            raise UsageError(f"No cell of the sweep has {dict(where)}.")
        return found
