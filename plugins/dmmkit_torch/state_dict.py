"""A recurrent classifier from its state dict alone. The keys and shapes give the architecture."""

import io
import pickle
import re
import zipfile
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from dmmkit import Computation, LearnerError, Program
from dmmkit_torch import describe
from dmmkit_torch.describe import Cell, Gates, Weights
from dmmkit_torch.learners import require_torch

_RECURRENT = re.compile(r"(.*)weight_hh(_l0)?")
_CELLS: dict[float, Cell] = {1: "RNN_TANH", 3: "GRU", 4: "LSTM"}
_SAFE_TORCH = "2.6"
"""Before this release, `weights_only` could be made to run code (CVE-2025-32434)."""
_IN_PYTHON = "Wrap the network in dmmkit_torch.TorchModel, and write that with dmmkit.save_model."
_NUMPY_NUMBERS = "numpy.dtype", "numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar"


class _Skipped:
    """What is built in place of one of numpy's numbers, such as a checkpoint's accuracy."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


def read(
    content: bytes,
    arrays: Mapping[str, NDArray[np.generic]] | None,
    alphabet: tuple[str, ...] | None,
) -> Computation | None:
    """None if it is no recurrent network's state dict. `arrays` are a safetensors file's."""
    if arrays is None:
        if not zipfile.is_zipfile(io.BytesIO(content)):
            return None
        arrays = _unpickled(content)
    weights = _applied({name: np.asarray(array, float) for name, array in arrays.items()})
    found = [match for match in map(_RECURRENT.fullmatch, weights) if match]
    if not found:
        return None
    if len(found) > 1 or any(name.endswith("_reverse") for name in weights):
        raise LearnerError("It holds several recurrent modules, or one that reads both ways.")
    try:
        return _network(weights, found[0][1], bool(found[0][2]), alphabet)
    except (ValueError, IndexError, KeyError, TypeError, ZeroDivisionError) as error:
        raise LearnerError(f"Its weights do not fit together: {error}.") from error


def _unpickled(content: bytes) -> dict[str, Weights]:
    require_torch()
    import torch

    if torch.__version__ < _SAFE_TORCH:  # It compares as a version, not as text.
        raise LearnerError(f"Only PyTorch {_SAFE_TORCH} or later opens it safely. Upgrade PyTorch.")
    try:
        with torch.serialization.safe_globals([(_Skipped, name) for name in _NUMPY_NUMBERS]):
            loaded = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, ValueError):
        raise LearnerError(
            "It is damaged, or holds more than weights, and other pickles are never opened. "
            "Save the weights alone: torch.save(network.state_dict(), FILE)."
        ) from None
    # A checkpoint keeps the state dict beside an optimizer's state, under a name of the user's.
    choices = [loaded, *loaded.values()] if isinstance(loaded, dict) else []
    tables = [e for e in choices if isinstance(e, dict) and any("weight_hh" in str(k) for k in e)]
    if len(tables) > 1:
        raise LearnerError("It holds several networks. Save the state dict of one.")
    tensors = {str(k): v for table in tables for k, v in table.items() if torch.is_tensor(v)}
    if tables and tables[0] is not loaded:  # The head and the embedding may be saved apart.
        for name, part in loaded.items():
            if isinstance(part, dict) and "weight" in part and part is not tables[0]:
                tensors |= {f"{name}.{k}": v for k, v in part.items() if torch.is_tensor(v)}
    return {name: tensor.detach().double().numpy() for name, tensor in tensors.items()}


def _applied(weights: dict[str, Weights]) -> dict[str, Weights]:
    """With the masks of `torch.nn.utils.prune` multiplied in."""
    for name in [name[:-5] for name in weights if name.endswith("_mask")]:
        if f"{name}_orig" in weights:
            weights[name] = weights.pop(f"{name}_orig") * weights.pop(f"{name}_mask")
    return weights


def _network(
    weights: dict[str, Weights], prefix: str, stacked: bool, alphabet: tuple[str, ...] | None
) -> Computation:
    layers: list[Gates] = []
    while f"{prefix}weight_hh{(suffix := f'_l{len(layers)}' * stacked)}" in weights:
        names = {field: f"{prefix}{field}{suffix}" for field in Gates._fields}
        layers.append(
            Gates(**{f: weights.pop(name) for f, name in names.items() if name in weights})
        )
    first = layers[0]
    width = first.weight_hh.shape[1]
    units = width if first.weight_hr is None else first.weight_hr.shape[1]
    if (cell := _CELLS.get(len(first.weight_hh) / units)) is None:
        raise LearnerError("Its recurrent weights are not those of an RNN, a GRU or an LSTM.")
    inputs, head = _ends(weights, first.weight_ih.shape[1], width, alphabet)
    tokens, used = len(inputs), inputs.any(axis=1)
    if alphabet is not None and len(alphabet) == used.sum():  # `padding_idx` keeps a row at zero.
        inputs = inputs[used]
    if alphabet is None or len(alphabet) != len(inputs):
        example = ",".join(map(str, range(min(used.sum(), 4)))) + ",…" * int(used.sum() > 4)
        raise LearnerError(
            f"The network reads {used.sum()} tokens{' and padding' * (not used.all())}. Name the "
            f"symbol of each, in order, such as --alphabet {example}. If some are no symbols: "
            f"{_IN_PYTHON}"
        )
    sizes = [width] * len(layers) + [units] * len(layers) * (cell == "LSTM")
    start, step = describe.recurrence(cell, layers, inputs, [np.zeros(size) for size in sizes])
    count = head.arrays[0].shape[1]
    output = describe.scored(Program(len(sizes)), len(layers) - 1, [head], count, None)
    classes = tuple(map(str, range(max(count, 2))))
    order = ", ".join(alphabet[:4]) + ", …" * (len(alphabet) > 4)
    title = (
        f"{describe.title(cell, layers)} (read from a state dict: float32, a start at zero, a "
        f"linear head on the last state, and tokens in the order {order}"
        f"{' beside the padding' * (tokens > len(inputs))})"
    )
    return Computation(alphabet, output, start, step, classes, title=title)


def _ends(
    weights: dict[str, Weights], reads: int, width: int, alphabet: tuple[str, ...] | None
) -> tuple[Weights, describe.Stage]:
    """What is left must be one linear head, and perhaps an embedding, which has no bias."""
    matrices = [
        name for name, array in weights.items() if name.endswith("weight") and array.ndim == 2
    ]
    biases = {name: weights.get(f"{name[:-6]}bias") for name in matrices}
    tables = [name for name in matrices if biases[name] is None and weights[name].shape[1] == reads]
    heads = [name for name in matrices if weights[name].shape[1] == width]
    readings = [(None, head) for head in heads] + [(t, h) for t in tables for h in heads if t != h]
    whole = [(t, h) for t, h in readings if set(weights) <= {t, h, f"{h[:-6]}bias"}]
    if len(whole) > 1 and alphabet is not None:  # Either matrix could be the embedding.
        whole = [(t, h) for t, h in whole if t and len(weights[t]) == len(alphabet)]
    if len(whole) != 1:
        raise LearnerError(
            f"Beside the recurrent layers it holds {', '.join(weights)[:200] or 'nothing'}. Keys "
            "show how a linear head and an embedding are used, but not what lies between further "
            f"layers. {_IN_PYTHON}"
        )
    [(table, head)] = whole
    return weights[table] if table else np.eye(reads), describe.linear(weights[head], biases[head])
