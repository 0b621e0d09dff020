"""The two learners and their settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from dmmkit import AutomatonModel, History, LearnerError, Sample, SampleError, Tags
from dmmkit_baselines.limits import MERGE_STEPS
from dmmkit_baselines.merging import merged

_WINDOW = 32
"""Blue nodes whose merges EDSM weighs in a turn. Lighter ones seldom have the most evidence."""


@dataclass(frozen=True)
class _StateMerging:
    seconds: float | None = None
    """After this long, what has not been merged stays as it is, and `converged` is False."""
    steps: int | None = None
    """The same, after trial merges have visited this many nodes. By default, `MERGE_STEPS`."""

    name: ClassVar[str]

    def __post_init__(self) -> None:
        for setting, value in (("steps", self.steps), ("seconds", self.seconds)):
            if value is not None and not value > 0:
                raise LearnerError(f"The {self.name} setting {setting} must be more than 0.")

    def _fit(self, sample: Sample, window: int, noise: float) -> AutomatonModel:
        if not sample.codes.size:
            raise SampleError("There are no strings to learn from.")
        # Ties go by the order of the symbols, which must not depend on how the sample was made.
        sample = sample.over(tuple(sorted(sample.alphabet)))
        result = merged(sample, window, noise, self.steps or MERGE_STEPS.value, self.seconds)
        error = np.array([result.error])
        history = History(np.ones(1, np.int64), error, error, result.ended)
        return AutomatonModel.of(result.transitions, result.outputs, sample, self.name, history)

    @classmethod
    def restore(
        cls, data: Mapping[str, object], arrays: Mapping[str, NDArray[np.generic]]
    ) -> AutomatonModel:
        return AutomatonModel.restored(data, arrays, cls.name)


@dataclass(frozen=True)
class RPNI(_StateMerging):
    """State merging that takes the first merge which fits the sample. No network."""

    name = "rpni"
    tags: ClassVar[Tags] = Tags(classes=True, per_step=True, cost=10)

    def fit(self, sample: Sample, seed: int = 0) -> AutomatonModel:
        return self._fit(sample, 0, 0)


@dataclass(frozen=True)
class EDSM(_StateMerging):
    """State merging that takes the merge with the most evidence. No network."""

    noise: float = 0.0
    """The share of labels that is taken to be wrong."""

    name = "edsm"
    tags: ClassVar[Tags] = Tags(classes=True, per_step=True, cost=20)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.noise < 0.5:
            raise LearnerError("The edsm setting noise must be from 0 to under 0.5.")

    def fit(self, sample: Sample, seed: int = 0) -> AutomatonModel:
        return self._fit(sample, _WINDOW, self.noise)
