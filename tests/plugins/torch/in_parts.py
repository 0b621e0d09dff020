"""Networks in parts, with fixed weights. `version-1` has release 0.2.0's proof of each."""

import numpy as np
import torch
from torch import nn

from dmmkit_torch import TorchConvModel, TorchModel


@torch.no_grad()
def seeded(module, seed=0):
    """Weights from numpy, whose random numbers do not change between releases."""
    rng = np.random.RandomState(seed)
    for name, weights in module.state_dict().items():
        low = 0.5 if name.endswith("running_var") else -0.5
        weights.copy_(torch.tensor(rng.uniform(low, low + 1, weights.shape)))
    return module


def recurrent(rnn, *layers, **options):
    return TorchModel(seeded(rnn), seeded(nn.Sequential(*layers), 1), "01", **options)


def convolutional(*layers, **options):
    return TorchConvModel(seeded(nn.Sequential(*layers)), seeded(nn.Linear(3, 1)), "01", **options)


def with_arithmetic(ending):
    head = seeded(nn.Linear(3, 2))
    return TorchModel(
        seeded(nn.GRU(2, 3)), lambda hidden: ending(head(hidden)), "01", threshold=0.3
    )


def causal(reads, size, dilation=1):
    padding = nn.ConstantPad1d(((size - 1) * dilation, 0), 0)
    return padding, nn.Conv1d(reads, 3, size, dilation=dilation)


MODELS = {
    "projected": lambda: recurrent(nn.LSTM(2, 3, proj_size=2), nn.Linear(2, 1)),
    "cell": lambda: recurrent(nn.GRUCell(2, 3, bias=False), nn.Linear(3, 1), nn.Sigmoid()),
    "lstm-cell": lambda: recurrent(nn.LSTMCell(2, 3), nn.Linear(3, 1), nn.Tanh()),
    "relu": lambda: recurrent(nn.RNN(2, 2, 2, nonlinearity="relu"), nn.Linear(2, 1)),
    "started": lambda: recurrent(nn.GRU(2, 3, 2), nn.Linear(3, 1), initial=torch.arange(6) / 9),
    "embedded": lambda: recurrent(
        nn.GRU(4, 3), nn.Linear(3, 1), embedding=seeded(nn.Embedding(2, 4))
    ),
    "deep-head": lambda: recurrent(
        nn.GRU(2, 3), nn.Linear(3, 4), nn.BatchNorm1d(4), nn.LeakyReLU(), nn.Linear(4, 1)
    ),
    "language": lambda: recurrent(nn.GRU(2, 3), nn.Linear(3, 2), next_tokens="01"),
    "picked": lambda: with_arithmetic(lambda scores: scores.softmax(1)[:, 1]),
    "scaled": lambda: with_arithmetic(lambda scores: 3 * scores[:, 0] - 2),
    "convolution": lambda: convolutional(*causal(2, 2), nn.Tanh(), *causal(3, 2, 2), nn.ReLU()),
    "normalized": lambda: convolutional(*causal(2, 3), nn.BatchNorm1d(3), nn.LeakyReLU()),
    "padded-once": lambda: convolutional(
        nn.ConstantPad1d((2, 0), 0), nn.Conv1d(2, 3, 2), nn.ReLU(), nn.Conv1d(3, 3, 2)
    ),
}
