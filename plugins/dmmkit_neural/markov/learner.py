"""The learner and its settings."""

from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

from dmmkit import AutomatonModel, Sample, SampleError, Tags
from dmmkit_neural import checks, markov

Source = Literal["labels", "walks", "patterns", "merging"]


@dataclass(frozen=True)
class HMM:
    """Hidden Markov models and a search for the shortest machine. Suits long or noisy strings."""

    source: Source | None = None
    """Where machines come from. By default, from each source that suits the sample."""
    states: int | None = None
    """Of each hidden Markov model, rounded up to a multiple of 16."""
    effort: float = 1.0
    """A factor on the work of every search."""

    tags: ClassVar[Tags] = Tags(
        classes=True, per_step=True, noise=True, positive_only=True, long_strings=True, cost=25
    )

    def __post_init__(self) -> None:
        checks.check_choice("source", self.source, get_args(Source))
        checks.check_whole("states", self.states, 1, 1024)
        checks.check_number("effort", self.effort or 0, 0.01, 1000)

    def fit(self, sample: Sample, seed: int = 0) -> AutomatonModel:
        checks.check_whole("seed", seed, 0)
        if not (sample.codes.size and sample.alphabet):
            raise SampleError("There are no strings to learn from.")
        return markov.fitting.fit(self, sample, seed)

    @staticmethod
    def restore(data: checks.Data, arrays: checks.Arrays) -> AutomatonModel:
        return AutomatonModel.restored(data, arrays, "hmm")
