"""The two learners. Training is imported on use, since it needs numba."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

from numpy.typing import ArrayLike

from dmmkit import LearnerError, Sample, Tags
from dmmkit_neural import checks, recurrent
from dmmkit_neural.recurrent.settings import Emission, Settings, Wiring

if TYPE_CHECKING:
    from dmmkit_neural.recurrent.network import Network
    from dmmkit_neural.recurrent.vectors import VectorNetwork


@dataclass(frozen=True)
class RNN(Settings):
    """A recurrent network: second-order, Elman, Jordan, Robinson–Fallside or Williams–Zipser."""

    architecture: Wiring | None = None
    prior: object = None
    """A whole or partial DFA to program into the network before training."""

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.check_choice("architecture", self.architecture, get_args(Wiring))
        if self.prior is not None and self.architecture not in (None, "second-order"):
            raise LearnerError(
                f"A prior needs the second-order architecture, not {self.architecture}."
            )

    @property
    def tags(self) -> Tags:
        return Tags(uniform=self.paper, cost=60)

    def fit(self, sample: Sample, seed: int = 0) -> "Network":
        return self.resume(None, sample, seed)

    def resume(self, model: "Network | None", sample: Sample, seed: int = 0) -> "Network":
        usual: Wiring = "elman" if self.paper and self.prior is None else "second-order"
        return recurrent.fitting.fit(
            self, sample, seed, self.architecture or usual, known=self.prior, earlier=model
        )

    @staticmethod
    def restore(data: checks.Data, arrays: checks.Arrays) -> "Network":
        return recurrent.network.Network.restored(data, arrays, "rnn")


@dataclass(frozen=True)
class HMMRNN(Settings):
    """A recurrent network whose feedback is scaled by an HMM's emission term."""

    emission: Emission | None = None
    components: int = 3
    """States of the Baum–Welch HMM, or Gaussians in the mixture."""

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.check_choice("emission", self.emission, get_args(Emission))
        checks.check_whole("components", self.components or 0, 1, 256)

    @property
    def tags(self) -> Tags:
        return Tags(uniform=self.paper)

    def fit(self, sample: Sample, seed: int = 0) -> "Network":
        return self.resume(None, sample, seed)

    def resume(self, model: "Network | None", sample: Sample, seed: int = 0) -> "Network":
        if self.emission == "mixture":
            raise LearnerError(
                "A mixture is for sequences of real vectors: see HMMRNN.fit_vectors. "
                "For strings, emission is learned, frequency, gaussian or hmm."
            )
        emission = self.emission or ("gaussian" if self.paper else "learned")
        return recurrent.fitting.fit(
            self,
            sample,
            seed,
            "elman",
            emission=emission,
            components=self.components,
            earlier=model,
        )

    def fit_vectors(
        self, sequences: Iterable[ArrayLike], labels: ArrayLike, seed: int = 0
    ) -> "VectorNetwork":
        """Train on sequences of real vectors, each an array with a row for each step."""
        if self.emission not in (None, "mixture", "gaussian"):
            raise LearnerError(
                f"For vectors, emission is mixture or gaussian, not {self.emission}."
            )
        components = 1 if self.emission == "gaussian" else self.components
        return recurrent.vectors.fit_vectors(self, components, sequences, labels, seed)

    @staticmethod
    def restore(data: checks.Data, arrays: checks.Arrays) -> "Network | VectorNetwork":
        if "means" in arrays:
            return recurrent.vectors.VectorNetwork.restored(data, arrays)
        return recurrent.network.Network.restored(data, arrays, "hmm-rnn")
