"""The networks that the `gru` and `lstm` learners train, and how they are saved and drawn.

Each reads one-hot symbols through gated layers, and has a linear head. It is a `TorchModel`, which
runs it and describes it for proofs. Its weights come from numpy's random numbers, so that a seed
gives one network, and the user's PyTorch generator is left alone.
"""

from collections.abc import Mapping
from copy import deepcopy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from dmmkit import Architecture, History, Layer, LearnerError, Sample, WeightMap, limits
from dmmkit_torch.model import TorchModel

# In training a weight has four float32 numbers: itself, its gradient and Adam's two averages.
WEIGHTS = limits.Limit("GATED_WEIGHTS", 2**26, "Weights of a GRU or LSTM, 16 bytes each.")
LAYERS = limits.Limit("GATED_LAYERS", 64, "Layers of a GRU or LSTM.")
_CELLS = {"gru": nn.GRU, "lstm": nn.LSTM}


class GatedModel(TorchModel):
    """A trained GRU or LSTM, as the learners `gru` and `lstm` return it. It is a `TorchModel`.

    Parameters
    ----------
    learner : str
        ``gru`` or ``lstm``.
    network : nn.ModuleDict
        The layers `rnn` and `head`, which are copied.
    alphabet, classes, per_step
        As for `TorchModel`.

    Attributes
    ----------
    history : History or None
        The loss and the error after each epoch.

    Examples
    --------
    >>> sample = dmmkit.Sample.from_strings(["0", "1"], [0, 1])
    >>> model = dmmkit.make_learner("gru", hidden=4, max_epochs=1).fit(sample, 0)
    >>> model.network.rnn
    GRU(2, 4)
    """

    history: History | None = None
    assumptions = ()  # No user's code runs in it, so a proof assumes nothing about such code.

    def __init__(
        self, learner: str, network: nn.ModuleDict, alphabet: tuple[str, ...],
        classes: tuple[str, ...], per_step: bool,
    ) -> None:  # fmt: skip
        threshold = 0 if len(classes) == 2 else None
        options = {"threshold": threshold, "classes": classes, "per_step": per_step}
        super().__init__(network.rnn, network.head, alphabet, **options)  # type: ignore[arg-type]
        self.learner = learner

    def _check_against_forward(self) -> None:
        """Skip the test, which is for hooks and subclasses. These layers have none."""

    @property
    def network(self) -> nn.ModuleDict:
        """The model's own modules, under the names `rnn` and `head`."""
        return nn.ModuleDict({"rnn": self.rnn, "head": self.head})

    def to_arrays(self) -> tuple[dict[str, object], dict[str, NDArray[np.float32]]]:
        """Internal: the JSON data and the named arrays that `dmmkit.save_model` writes."""
        sizes = {"hidden": self.rnn.hidden_size, "layers": self.rnn.num_layers}
        arrays = {name: w.numpy().copy() for name, w in self.network.state_dict().items()}
        outputs = {} if self.kind == "dfa" else {"classes": self.classes, "per_step": self.mealy}
        return {"alphabet": list(self.alphabet), **sizes, **outputs}, arrays

    def architecture(self) -> Architecture:
        """See `dmmkit.DrawableModel.architecture`."""
        title, arrays = self.learner.upper(), self.to_arrays()[1]
        hidden = [Layer(self.rnn.hidden_size, title, feedback=True)] * self.rnn.num_layers
        count = len(arrays["head.weight"])
        output = Layer(count, "sigmoid" if count == 1 else "softmax")
        feedback = WeightMap("Feedback to the first layer's gates", arrays["rnn.weight_hh_l0"])
        maps = feedback, WeightMap("Output", arrays["head.weight"])
        return Architecture(title, (Layer(len(self.alphabet)), *hidden, output), maps)


def with_weights(
    model: GatedModel, network: nn.ModuleDict, history: History | None = None
) -> GatedModel:
    """Return a model like the one given, with a copy of another `network`, and this `history`."""
    model = deepcopy(model)
    model.network.load_state_dict(network.state_dict())
    model.history = history
    return model


def untrained(learner: str, sample: Sample, hidden: int, layers: int, seed: int) -> GatedModel:
    """Return a network for a sample's symbols and classes, with random weights."""
    if len(sample.classes) < 2:
        raise LearnerError("A network needs at least two classes to tell apart.")
    sizes = len(sample.alphabet), hidden, layers, len(sample.classes)
    network = _blank(learner, *sizes).to_empty(device="cpu")
    rng = np.random.default_rng([seed, 0])  # Training draws from another stream, `[seed, 1]`.
    for weights in network.state_dict().values():
        weights.copy_(torch.from_numpy(rng.uniform(-1, 1, weights.shape) / hidden**0.5))
    return GatedModel(learner, network, sample.alphabet, sample.classes, sample.per_step)


def from_arrays(
    learner: str, data: Mapping, arrays: Mapping[str, NDArray[np.float32]]
) -> GatedModel:
    """Rebuild a model from what `to_arrays` gave, or raise a `LearnerError` if it cannot."""
    classes = tuple(data.get("classes", "01"))
    network = _blank(learner, len(data["alphabet"]), data["hidden"], data["layers"], len(classes))
    shapes = {name: tuple(weights.shape) for name, weights in network.state_dict().items()}
    if shapes != {name: array.shape for name, array in arrays.items()}:
        raise LearnerError("The weights do not have the shapes of the network described.")
    if not all(a.dtype == np.float32 and np.isfinite(a).all() for a in arrays.values()):
        raise LearnerError("The weights are not all finite float32 numbers.")
    network.load_state_dict({k: torch.tensor(a) for k, a in arrays.items()}, assign=True)
    return GatedModel(learner, network, data["alphabet"], classes, data.get("per_step") is True)


def _blank(learner: str, n_symbols: int, hidden: int, layers: int, classes: int) -> nn.ModuleDict:
    """A network whose weights have shapes but no storage yet, so no random numbers are drawn."""
    if not n_symbols:
        raise LearnerError("A network needs an alphabet of at least one symbol.")
    LAYERS.check(layers, "The network has {} layers")
    # Each of at most 4 gates reads the layer's input and its last state.
    WEIGHTS.check(4 * hidden * (n_symbols + 2 * layers * hidden), "That is about {} weights")
    unmade = {"device": "meta", "dtype": torch.float32}
    rnn = _CELLS[learner](n_symbols, hidden, layers, **unmade)
    head = nn.Linear(hidden, 1 if classes == 2 else classes, **unmade)
    return nn.ModuleDict({"rnn": rnn, "head": head})
