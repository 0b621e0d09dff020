"""`RPNI` and `EDSM`: the two learners that merge states, and their settings.

Both start from the sample's prefix tree, which is a machine with a state for every prefix. They
merge states for as long as the machine still fits the sample. The candidates for the next merge
are the "blue" states: the children of those that are already known to be distinct.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from dmmkit import AutomatonModel, History, Learner, LearnerError, Sample, SampleError, Tags
from dmmkit_baselines.limits import MERGE_STEPS
from dmmkit_baselines.merging import merged


@dataclass(frozen=True)
class _StateMerging(Learner):
    seconds: float | None = None
    steps: int | None = None

    name: ClassVar[str]
    _candidates: ClassVar[int]  # The blue states whose merges are compared, or 0 to take the first.

    def __post_init__(self) -> None:
        for setting, value in (("steps", self.steps), ("seconds", self.seconds)):
            if value is not None and not value > 0:
                raise LearnerError(f"The {self.name} setting {setting} must be more than 0.")

    def fit(self, sample: Sample, seed: int = 0) -> AutomatonModel:
        if not sample.codes.size:
            raise SampleError("There are no strings to learn from.")
        # Ties go by the order of the symbols, which must not depend on how the sample was made.
        sample = sample.over(tuple(sorted(sample.alphabet)))
        noise, steps = getattr(self, "noise", 0), self.steps or MERGE_STEPS.value
        result = merged(sample, self._candidates, noise, steps, self.seconds)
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
    """State merging that takes the first merge which fits the sample. No network.

    This is Oncina and García's algorithm (1992). It is the quickest learner, and is exact when the
    sample holds enough of the short strings. `fit` takes labelled strings or traces, ignores its
    seed, and returns an `AutomatonModel`.

    Parameters
    ----------
    seconds : float, optional
        Stop merging after this long. What has not been merged stays as it is.
    steps : int, optional
        Stop after trial merges have visited this many nodes. By default, the limit `MERGE_STEPS`.

    Raises
    ------
    LearnerError
        If a setting is out of range.
    LimitError
        In `fit`, if the prefix tree or the machine would be too large.

    Examples
    --------
    >>> sample = dmmkit.sample("tomita-4", size=300)
    >>> dmmkit.compare(RPNI().fit(sample).automaton, "tomita-4").equivalent
    True
    """

    name, _candidates = "rpni", 0
    tags: ClassVar[Tags] = Tags(classes=True, per_step=True, cost=10)


@dataclass(frozen=True)
class EDSM(_StateMerging):
    """State merging that takes the merge with the most evidence. No network.

    This is the algorithm of Lang, Pearlmutter and Price (1998). The evidence for a merge is the
    number of equal labels that it joins. It needs fewer strings than `RPNI`, and is used in the
    same way.

    Parameters
    ----------
    seconds : float, optional
        Stop merging after this long. What has not been merged stays as it is.
    steps : int, optional
        Stop after trial merges have visited this many nodes. By default, the limit `MERGE_STEPS`.
    noise : float, default 0
        The share of labels that is taken to be wrong, below 0.5.

    Raises
    ------
    LearnerError
        If a setting is out of range.
    LimitError
        In `fit`, if the prefix tree or the machine would be too large.

    Examples
    --------
    >>> sample = dmmkit.sample("tomita-4", size=300)
    >>> dmmkit.compare(EDSM().fit(sample).automaton, "tomita-4").equivalent
    True
    """

    noise: float = 0.0

    # Only the blue states that the most strings pass through are likely to have the most evidence.
    name, _candidates = "edsm", 32
    tags: ClassVar[Tags] = Tags(classes=True, per_step=True, cost=20)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.noise < 0.5:
            raise LearnerError("The edsm setting noise must be from 0 to under 0.5.")
