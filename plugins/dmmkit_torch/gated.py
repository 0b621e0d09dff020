"""The networks that `gru` and `lstm` train: one-hot symbols, gated layers and a linear head."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from dmmkit import Architecture, History, Layer, LearnerError, Sample, WeightMap, limits
from dmmkit_torch.model import TorchModel

WEIGHTS = limits.Limit("GATED_WEIGHTS", 2**26, "Weights of a GRU or LSTM, 16 bytes each.")
LAYERS = limits.Limit("GATED_LAYERS", 64, "Layers of a GRU or LSTM.")
_CELLS = {"gru": nn.GRU, "lstm": nn.LSTM}


class GatedModel(TorchModel):
    def __init__(
        self, learner: str, network: nn.ModuleDict, alphabet: tuple[str, ...],
        classes: tuple[str, ...], per_step: bool, history: History | None = None,
    ) -> None:  # fmt: skip
        super().__init__(network.rnn, network.head, alphabet, classes=classes, per_step=per_step)
        self.learner, self.history = learner, history

    def with_weights(self, network: nn.ModuleDict, history: History | None = None) -> "GatedModel":
        return GatedModel(self.learner, network, self.alphabet, self.classes, self.mealy, history)

    @classmethod
    def untrained(
        cls, learner: str, sample: Sample, hidden: int, layers: int, seed: int
    ) -> "GatedModel":
        if len(sample.classes) < 2:
            raise LearnerError("A network needs at least two classes to tell apart.")
        sizes = len(sample.alphabet), hidden, layers, len(sample.classes)
        network = _blank(learner, *sizes).to_empty(device="cpu")
        rng = np.random.default_rng([seed, 0])
        for weights in network.state_dict().values():
            weights.copy_(torch.from_numpy(rng.uniform(-1, 1, weights.shape) / hidden**0.5))
        return cls(learner, network, sample.alphabet, sample.classes, sample.per_step)

    @classmethod
    def from_arrays(
        cls, learner: str, data: Mapping, arrays: Mapping[str, NDArray[np.float32]]
    ) -> "GatedModel":
        classes = tuple(data.get("classes", "01"))
        network = _blank(
            learner, len(data["alphabet"]), data["hidden"], data["layers"], len(classes)
        )
        shapes = {name: tuple(weights.shape) for name, weights in network.state_dict().items()}
        if shapes != {name: array.shape for name, array in arrays.items()}:
            raise LearnerError("The weights do not have the shapes of the network described.")
        if not all(a.dtype == np.float32 and np.isfinite(a).all() for a in arrays.values()):
            raise LearnerError("The weights are not all finite float32 numbers.")
        network.load_state_dict({k: torch.tensor(a) for k, a in arrays.items()}, assign=True)
        return cls(learner, network, data["alphabet"], classes, data.get("per_step") is True)

    @property
    def network(self) -> nn.ModuleDict:
        return nn.ModuleDict({"rnn": self.rnn, "head": self.head})

    def to_arrays(self) -> tuple[dict[str, object], dict[str, NDArray[np.float32]]]:
        sizes = {"hidden": self.rnn.hidden_size, "layers": self.rnn.num_layers}
        arrays = {name: w.numpy().copy() for name, w in self.network.state_dict().items()}
        outputs = {} if self.kind == "dfa" else {"classes": self.classes, "per_step": self.mealy}
        return {"alphabet": list(self.alphabet), **sizes, **outputs}, arrays

    def architecture(self) -> Architecture:
        title, arrays = self.learner.upper(), self.to_arrays()[1]
        hidden = [Layer(self.rnn.hidden_size, title, feedback=True)] * self.rnn.num_layers
        count = len(arrays["head.weight"])
        return Architecture(
            title,
            (
                Layer(len(self.alphabet)),
                *hidden,
                Layer(count, "sigmoid" if count == 1 else "softmax"),
            ),
            (
                WeightMap("Feedback to the first layer's gates", arrays["rnn.weight_hh_l0"]),
                WeightMap("Output", arrays["head.weight"]),
            ),
        )


def _blank(learner: str, n_symbols: int, hidden: int, layers: int, classes: int) -> nn.ModuleDict:
    """A network with no memory behind it, which draws nothing from PyTorch's random numbers."""
    if not n_symbols:
        raise LearnerError("A network needs an alphabet of at least one symbol.")
    LAYERS.check(layers, "The network has {} layers")
    WEIGHTS.check(4 * hidden * (n_symbols + 2 * layers * hidden), "That is about {} weights")
    unmade = {"device": "meta", "dtype": torch.float32}
    rnn = _CELLS[learner](n_symbols, hidden, layers, **unmade)
    return nn.ModuleDict(
        {"rnn": rnn, "head": nn.Linear(hidden, 1 if classes == 2 else classes, **unmade)}
    )
