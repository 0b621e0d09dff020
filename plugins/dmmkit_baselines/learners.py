"""The two learners and their settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from dmmkit import History, LearnerError, Sample, SampleError, Tags
from dmmkit.models.automaton_model import AutomatonModel
from dmmkit_baselines.merging import merged


@dataclass(frozen=True)
class _StateMerging:
    seconds: float | None = None
    """After this long, what has not been merged stays as it is, and `converged` is False."""

    name: ClassVar[str]
    window: ClassVar[int]
    """How many blue nodes have their merges weighed in each turn."""

    def __post_init__(self) -> None:
        if self.seconds is not None and not self.seconds > 0:
            raise LearnerError(f"The {self.name} setting seconds must be more than 0.")

    def fit(self, sample: Sample, seed: int = 0) -> AutomatonModel:
        if not sample.codes.size:
            raise SampleError("There are no strings to learn from.")
        # Ties go by the order of the symbols, which must not depend on how the sample was made.
        agreed = sample.over(tuple(sorted(sample.alphabet))).majority()
        transitions, outputs, ended = merged(agreed, self.window, self.seconds)
        error = np.array([np.average(agreed.codes != sample.codes, weights=sample.weights)])
        history = History(np.ones(1, np.int64), error, error, ended)
        return AutomatonModel.of(transitions, outputs, agreed, self.name, history)

    @classmethod
    def restore(
        cls, data: Mapping[str, object], arrays: Mapping[str, NDArray[np.generic]]
    ) -> AutomatonModel:
        return AutomatonModel.restored(data, arrays, cls.name)


@dataclass(frozen=True)
class RPNI(_StateMerging):
    """State merging that takes the first merge which fits the sample. No network."""

    name = "rpni"
    window = 0
    tags: ClassVar[Tags] = Tags(classes=True, per_step=True, cost=10)


@dataclass(frozen=True)
class EDSM(_StateMerging):
    """State merging that takes the merge with the most evidence. No network."""

    name = "edsm"
    window = 32
    tags: ClassVar[Tags] = Tags(classes=True, per_step=True, cost=20)
