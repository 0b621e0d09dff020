"""`Design`: a sweep as plain data, which is all that reading its results needs.

A sweep runs every learner on every target at every training size. Each such combination is a cell,
and is run several times with different seeds, in trials. The design is saved as `sweep.json`.
"""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Cell:
    """One target, learner and training size. Its trials differ only in their seeds."""

    target: str
    learner: str
    """The learner's label, which is unique in the sweep."""
    train_fraction: float | None
    train_size: int
    settings: Mapping[str, object]
    """The learner's settings that the sweep file gives."""

    @property
    def facts(self) -> dict[str, object]:
        """The keys and values by which a claim in the sweep file may pick this cell."""
        own = ("target", "learner", "train_fraction", "train_size")
        return {**self.settings, **{name: getattr(self, name) for name in own}}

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

    def levels(self, factor: str) -> list[str]:
        """Return the different values of "target" or of "learner", in the file's order."""
        return list(dict.fromkeys(getattr(cell, factor) for cell in self.cells))
