"""`Design`: a sweep as plain data, which is all that reading its results needs."""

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
    """Those that the file gives."""

    @property
    def facts(self) -> dict[str, object]:
        """What a claim may pick cells by."""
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
    """In each cell. Trial `t` of cell `c` has the number `t * len(cells) + c`."""
    cells: tuple[Cell, ...]
    claims: tuple[object, ...]
    notes: tuple[str, ...]
    source: str
    """The sweep file's text."""
    fingerprint: str
    """A hash of all that each trial depends on."""
    paired: bool = False
    """Whether all the learners get the same strings in each trial."""
    command: str | None = None
    """The command that repeats the sweep. None if it was not read from a file."""

    @property
    def total(self) -> int:
        return self.trials * len(self.cells)

    def levels(self, factor: str) -> list[str]:
        """The targets or the learners, in the file's order."""
        return list(dict.fromkeys(getattr(cell, factor) for cell in self.cells))
