"""Read the named weights in a safetensors file, or in a checkpoint that `torch.save` wrote.

A checkpoint is a pickle, which could run code, so it is opened only with PyTorch's `weights_only`.
It may hold a state dict at any depth, beside an optimizer, scores and settings, which are left out.
PyTorch is imported only for a checkpoint, or for a type of number that numpy lacks.
"""

import io
import pickle
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import safetensors.numpy

from dmmkit import LearnerError
from dmmkit_torch.layers import Weights
from dmmkit_torch.learners import require_torch

if TYPE_CHECKING:
    from torch import Tensor, nn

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
    if _is_safetensors(content):
        with _refusing_damage(), suppress(KeyError):  # numpy lacks bfloat16.
            arrays = dict(sorted(safetensors.numpy.load(content).items()))
            types = {array.dtype.name for array in arrays.values()}
            return {name: array.astype(float) for name, array in arrays.items()}, types
    tensors = _read_tensors(content)
    types = {str(tensor.dtype).removeprefix("torch.") for tensor in tensors.values()}
    return {name: tensor.detach().double().numpy() for name, tensor in tensors.items()}, types


def load_weights(module: "nn.Module", content: bytes) -> None:
    """Load a file's weights into a module, as `--weights` does. No code in the file is run.

    Parameters
    ----------
    module : nn.Module
        The network, which is changed.
    content : bytes
        A safetensors file or a checkpoint. The module's state dict may lie at any depth in it,
        and its keys may have a prefix, such as the `module.` of `DataParallel`.

    Raises
    ------
    LearnerError
        If the file does not hold exactly one state dict that fits the module.

    Examples
    --------
    >>> import safetensors.torch, torch
    >>> layer = torch.nn.Linear(1, 1, bias=False)
    >>> load_weights(layer, safetensors.torch.save({"module.weight": torch.ones(1, 1)}))
    >>> layer.weight.item()
    1.0
    """
    tensors, wanted = _read_tensors(content), list(module.state_dict())
    if not tensors:
        raise LearnerError(
            "It holds no weights. Save them: torch.save(network.state_dict(), FILE)."
        )
    prefixes = {""} | {key[: dot.end()] for key in tensors for dot in re.finditer(r"\.", key)}
    found = {prefix: sum(prefix + key in tensors for key in wanted) for prefix in sorted(prefixes)}
    if len(whole := [prefix for prefix, count in found.items() if count == len(wanted)]) > 1:
        raise LearnerError(
            f"It holds the module's weights more than once, under {', '.join(map(repr, whole))}. "
            "Save the one that you mean alone."
        )
    prefix = max(found, key=found.__getitem__)
    own = {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}
    try:
        module.load_state_dict(own)
    except RuntimeError as error:
        one_line = " ".join(str(error).split())
        raise LearnerError(f"It does not fit the module. {one_line:.600}") from None


def _is_safetensors(content: bytes) -> bool:
    return content[7:9] == b"\0{"  # The end of its header's length, and the header's first brace.


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (safetensors.SafetensorError, ValueError) as error:
        raise LearnerError(f"It is cut short or damaged: {error}.") from None


def _read_tensors(content: bytes) -> dict[str, "Tensor"]:
    if not _is_safetensors(content):
        is_checkpoint = zipfile.is_zipfile(io.BytesIO(content))
        return dict(_tensors(_unpickled(content))) if is_checkpoint else {}
    require_torch()
    from safetensors.torch import load

    with _refusing_damage():
        return dict(sorted(load(content).items()))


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
