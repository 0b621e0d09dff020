"""Read the named weights in a safetensors file, or in a checkpoint that `torch.save` wrote.

A checkpoint is a pickle, which could run code, so it is opened only with PyTorch's `weights_only`.
It may hold a state dict at any depth, beside an optimizer, scores and settings, which are left out.
PyTorch is imported only for a checkpoint, or for a type of number that numpy lacks.
"""

import io
import pickle
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import safetensors.numpy

from dmmkit import LearnerError
from dmmkit_torch.describe import Weights
from dmmkit_torch.learners import require_torch

if TYPE_CHECKING:
    from torch import Tensor

_SAFE_TORCH = "2.6"
"""Before this release, `weights_only` could be made to run code (CVE-2025-32434)."""
_NO_WEIGHTS = (
    "numpy.dtype", "numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar",
    "argparse.Namespace", "pathlib.PosixPath", "pathlib._local.PosixPath",
)  # fmt: skip
"""Classes that checkpoints often use for scores and settings, and that `weights_only` refuses."""


class _Skipped:
    """What is built in place of those classes. It takes any arguments, and keeps nothing."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


def read_weights(content: bytes) -> tuple[dict[str, Weights], set[str]]:
    """The weights, and the names of their number types. Another kind of file has none."""
    if content[7:9] == b"\0{":  # The end of a safetensors header's length, and its first brace.
        try:
            with suppress(KeyError):  # numpy lacks bfloat16.
                arrays = dict(sorted(safetensors.numpy.load(content).items()))
                types = {array.dtype.name for array in arrays.values()}
                return {name: array.astype(float) for name, array in arrays.items()}, types
        except (safetensors.SafetensorError, ValueError) as error:
            raise LearnerError(f"It is cut short or damaged: {error}.") from None
        require_torch()
        from safetensors.torch import load

        tensors = dict(sorted(load(content).items()))
    elif zipfile.is_zipfile(io.BytesIO(content)):
        tensors = dict(_tensors(_unpickled(content)))
    else:
        tensors = {}
    types = {str(tensor.dtype).removeprefix("torch.") for tensor in tensors.values()}
    return {name: tensor.detach().double().numpy() for name, tensor in tensors.items()}, types


def _unpickled(content: bytes) -> object:
    require_torch()
    import torch

    if torch.__version__ < _SAFE_TORCH:  # It compares as a version, not as text.
        raise LearnerError(f"Only PyTorch {_SAFE_TORCH} or later opens it safely. Upgrade PyTorch.")
    try:
        with torch.serialization.safe_globals([(_Skipped, name) for name in _NO_WEIGHTS]):
            return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, ValueError):
        raise LearnerError(
            "It is damaged, or holds more than weights, and other pickles are never opened. "
            "Save the weights alone: torch.save(network.state_dict(), FILE)."
        ) from None


def _tensors(table: object, prefix: str = "") -> Iterator[tuple[str, "Tensor"]]:
    """Each tensor that may be part of a network, under its keys joined by dots.

    A lone number is a score and not a weight, and a table with integer keys is an optimizer's.
    """
    import torch

    if isinstance(table, list | tuple):
        table = {str(place): each for place, each in enumerate(table)}
    if isinstance(table, Mapping) and all(isinstance(key, str) for key in table):
        parts = table.values()
        is_state_dict = all(map(torch.is_tensor, parts)) and any(each.ndim for each in parts)
        for key, each in table.items():
            if not torch.is_tensor(each):
                yield from _tensors(each, f"{prefix}{key}.")
            elif is_state_dict or (each.ndim and each.is_floating_point()):
                yield prefix + key, each
