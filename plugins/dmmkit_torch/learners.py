"""The `gru` and `lstm` learners and their settings.

Listing the learners imports this module, so it leaves PyTorch unimported until one is trained.
"""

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
    """Say how to install PyTorch, if it is missing."""
    if find_spec("torch") is None:
        raise LearnerError('This needs PyTorch. In a clone of dmmkit: pip install ".[torch]"')


@dataclass(frozen=True)
class Gated:
    """What `GRU` and `LSTM` share. `GRU` documents the settings."""

    hidden: int = 64
    layers: int = 1
    learning_rate: float = 0.005
    batch_size: int = 64
    noise: float = 0.3
    max_epochs: int = 300

    name: ClassVar[str]
    tags: ClassVar[Tags] = Tags(classes=True, per_step=True)

    def __post_init__(self) -> None:
        require_torch()
        for setting, value in vars(self).items():
            if not (0 < value < math.inf or (setting, value) == ("noise", 0)):
                raise LearnerError(f"The {self.name} setting {setting} must be more than 0.")

    def fit(self, sample: Sample, seed: int = 0) -> "dmmkit_torch.GatedModel":
        """Train a new network.

        Parameters
        ----------
        sample : Sample
            Labelled strings or traces, with at least two classes.
        seed : int, default 0
            It fixes the first weights and the order of the batches.

        Returns
        -------
        GatedModel
            The weights of the last epoch with the fewest errors, and the training history.

        Raises
        ------
        DmmkitError
            If the sample is empty, or has fewer than two classes.

        Examples
        --------
        >>> GRU(hidden=4, max_epochs=1).fit(dmmkit.sample("u0")).rnn.hidden_size
        4
        """
        model = dmmkit_torch.gated.untrained(self.name, sample, self.hidden, self.layers, seed)
        return self.resume(model, sample, seed)

    def resume(
        self, model: "dmmkit_torch.GatedModel", sample: Sample, seed: int = 0
    ) -> "dmmkit_torch.GatedModel":
        """Train a copy of a network further.

        Parameters
        ----------
        model : GatedModel
            What `fit` returned. It stays unchanged.
        sample, seed
            As for `fit`.

        Returns
        -------
        GatedModel

        Raises
        ------
        SampleError
            If the sample is empty, or has other labels than the model gives.

        Examples
        --------
        >>> learner, sample = dmmkit.make_learner("gru", max_epochs=1), dmmkit.sample("u0")
        >>> learner.resume(learner.fit(sample), sample).alphabet
        ('0', '1')
        """
        return dmmkit_torch.training.train(model, self, sample, seed)

    @classmethod
    def restore(
        cls, data: Mapping, arrays: Mapping[str, NDArray[np.float32]]
    ) -> "dmmkit_torch.GatedModel":
        """Internal: rebuild a model from what its `to_arrays` gave, for `dmmkit.load_model`."""
        return dmmkit_torch.gated.from_arrays(cls.name, data, arrays)


@dataclass(frozen=True)
class GRU(Gated):
    """A gated recurrent unit network, trained with PyTorch.

    Parameters
    ----------
    hidden : int, default 64
        The units in each layer.
    layers : int, default 1
        The recurrent layers.
    learning_rate : float, default 0.005
        Adam's step size.
    batch_size : int, default 64
        The strings in each update.
    noise : float, default 0.3
        The standard deviation of the noise that is added to the hidden state once the sample fits.
    max_epochs : int, default 300
        The most epochs, of 20 batches each.

    Raises
    ------
    LearnerError
        If PyTorch is not installed, or a setting is not positive. Only `noise` may be 0.

    Examples
    --------
    >>> GRU(hidden=8) == dmmkit.make_learner("gru", hidden=8)
    True
    """

    name = "gru"


@dataclass(frozen=True)
class LSTM(Gated):
    """A long short-term memory network, trained with PyTorch.

    Parameters
    ----------
    hidden, layers, learning_rate, batch_size, noise, max_epochs
        As for `GRU`.

    Examples
    --------
    >>> LSTM(layers=2) == dmmkit.make_learner("lstm", layers=2)
    True
    """

    name = "lstm"
