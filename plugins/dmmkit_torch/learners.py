"""The `gru` and `lstm` learners' settings."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

import dmmkit_torch
from dmmkit import LearnerError, Sample, Tags


def require_torch() -> None:
    if find_spec("torch") is None:
        raise LearnerError('This needs PyTorch. In a clone of dmmkit: pip install ".[torch]"')


@dataclass(frozen=True)
class Gated:
    hidden: int = 64
    layers: int = 1
    learning_rate: float = 0.005
    batch_size: int = 64
    noise: float = 0.3
    """The spread of the noise that is added to the hidden state once the sample fits."""
    max_epochs: int = 300
    """An epoch is 20 batches."""

    name: ClassVar[str]
    tags: ClassVar[Tags] = Tags(classes=True, per_step=True)

    def __post_init__(self) -> None:
        require_torch()
        for setting, value in vars(self).items():
            if not (0 < value < math.inf or (setting, value) == ("noise", 0)):
                raise LearnerError(f"The {self.name} setting {setting} must be more than 0.")

    def fit(self, sample: Sample, seed: int = 0) -> "dmmkit_torch.GatedModel":
        model = dmmkit_torch.GatedModel.untrained(self.name, sample, self.hidden, self.layers, seed)
        return self.resume(model, sample, seed)

    def resume(
        self, model: "dmmkit_torch.GatedModel", sample: Sample, seed: int = 0
    ) -> "dmmkit_torch.GatedModel":
        return dmmkit_torch.training.train(model, self, sample, seed)

    @classmethod
    def restore(
        cls, data: Mapping, arrays: Mapping[str, NDArray[np.float32]]
    ) -> "dmmkit_torch.GatedModel":
        return dmmkit_torch.GatedModel.from_arrays(cls.name, data, arrays)


@dataclass(frozen=True)
class GRU(Gated):
    """A gated recurrent unit network, trained with PyTorch."""

    name = "gru"


@dataclass(frozen=True)
class LSTM(Gated):
    """A long short-term memory network, trained with PyTorch."""

    name = "lstm"
