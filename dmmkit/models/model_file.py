"""Trained models as files.

The header names a learner. Only if it is installed is it imported, and its `restore` rebuilds the
model. A network that no learner made is kept as its `Computation`. This module keeps the training
history and the training strings on every learner's behalf.
"""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors

from dmmkit.data import alphabets
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.errors import FileError, LearnerError, LimitError, UsageError
from dmmkit.models.computation import Arrays, Computation, DescribedModel
from dmmkit.models.computed import computed_model
from dmmkit.models.discovery import learner_class, points_beside
from dmmkit.models.protocols import History, Model, RestoringLearner, SavableModel, Words
from dmmkit.models.tensor_file import (
    CERTIFICATE,
    MODEL,
    SUFFIX as SUFFIX,
    TensorFile,
    grouped,
    prefixed,
    tensor_bytes,
)
from dmmkit.support import files
from dmmkit.support.files import PathLike

VERSION = 1
READERS = "dmmkit.networks"
"""Entry points that read another library's weights: see docs/reference/plugins.md."""
_RUN_MODEL = f"model{SUFFIX}"
_HISTORY = {"epoch": np.int64, "loss": np.float64, "error": np.float64}


@dataclass(frozen=True)
class StateDict:
    """A state dict's path, with what its keys leave open. It goes wherever a model's path does.

    `layers` names its modules and activations in the order they run: `"lstm,fc1,relu,fc2"`.
    """

    path: PathLike
    layers: str

    def __post_init__(self) -> None:
        if not isinstance(self.layers, str):
            raise UsageError('Name the layers in one string, such as "lstm,fc1,relu,fc2".')

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    __str__ = __fspath__


class SavedModel(NamedTuple):
    model: Model
    learner: str | None
    training: Strings | None


def is_savable(model: object, learner: str) -> bool:
    return isinstance(model, SavableModel) and issubclass(learner_class(learner), RestoringLearner)


def save_model(
    model: Model,
    path: PathLike,
    *,
    learner: str | None = None,
    training: Sample | Words | None = None,
) -> None:
    """Write a model. With `training`, the file holds those strings too, but not their labels."""
    if not isinstance(model, Model) or not isinstance(model, SavableModel | DescribedModel):
        raise LearnerError(
            f"A {type(model).__name__} cannot be saved as a model: it needs to_arrays and predict."
        )
    header: dict[str, object] = {"version": VERSION, "alphabet": list(model.alphabet)}
    own: Arrays
    if isinstance(model, SavableModel):
        data, own = model.to_arrays()
        try:
            data = json.loads(json.dumps(data))
        except (TypeError, ValueError) as error:
            message = f"The model's to_arrays must give plain JSON data: {error}"
            raise LearnerError(message) from error
        header |= {"learner": _restoring_learner(model, learner, data, own), "data": data}
    else:
        try:
            header["network"], own = model.computation().stored()
        except LearnerError as error:
            raise LearnerError(f"The model cannot be saved: {error}") from error
    arrays = prefixed("model.", own)
    if (history := getattr(model, "history", None)) is not None:
        header["converged"] = bool(history.converged)
        arrays |= {f"history.{k}": np.asarray(getattr(history, k), t) for k, t in _HISTORY.items()}
    if training is not None:
        given = training.strings if isinstance(training, Sample) else training
        strings = Strings.of(given, model.alphabet)
        narrow = np.min_scalar_type(len(model.alphabet))
        arrays["training.symbols"] = strings.symbols.astype(narrow)
        arrays["training.offsets"] = strings.offsets
    try:
        content = tensor_bytes(MODEL, header, arrays)
    except safetensors.SafetensorError as error:
        raise LearnerError(f"The model's arrays cannot be saved: {error}") from error
    files.write(path, content)


def _restoring_learner(model: Model, named: str | None, data: Mapping, arrays: Arrays) -> str:
    """The learner that rebuilds this model: the one named, or one from the model's own package."""
    named = named or getattr(model, "learner", None)
    if isinstance(named, str):
        if not is_savable(model, named):
            raise LearnerError(
                f"The learner {named!r} has no restore, so its models are not saved."
            )
        try:
            _restore(named)(data, arrays)
        except Exception as error:
            raise LearnerError(
                f"The learner {named!r} cannot restore this model: {error}"
            ) from error
        return named
    for point in points_beside(type(model)):
        with suppress(Exception):
            if type(_restore(point.name)(data, arrays)) is type(model):
                return point.name
    raise LearnerError(
        f"No installed learner is known to restore a {type(model).__name__}. Name it with learner=."
    )


def _restore(name: str) -> Callable[[Mapping, Arrays], Model]:
    learner = learner_class(name)
    assert issubclass(learner, RestoringLearner)
    return learner.restore


def load_model(path: PathLike, alphabet: Iterable[object] | None = None) -> Model:
    """The model in a file, with its training history if it had one.

    A PyTorch state dict needs its `alphabet`: the symbols in the order of their tokens.
    """
    return read_model_file(path, None if alphabet is None else alphabets.listed(alphabet)).model


def model_path(path: PathLike) -> PathLike:
    """A model file, or the one in a run's folder."""
    if isinstance(path, StateDict):
        return path
    if not (path := Path(path)).is_dir():
        return path
    patterns = _RUN_MODEL, f"*{SUFFIX}", f"*/{_RUN_MODEL}"
    inside = next(filter(None, (sorted(path.glob(pattern)) for pattern in patterns)), [])
    if len(inside) != 1:
        choice = f" Name one: {', '.join(map(str, inside[:8]))}." * bool(inside)
        raise FileError(f"The folder {path} holds {len(inside) or 'no'} model files.{choice}")
    return inside[0]


def read_model_file(path: PathLike, alphabet: alphabets.Alphabet | None = None) -> SavedModel:
    """`alphabet` serves only weights that another library saved. Our own files have theirs."""
    file = TensorFile(path, files.read_bytes(path))
    if (header := file.header(MODEL, VERSION)) is None:
        return SavedModel(_foreign(file, alphabet), None, None)
    if isinstance(path, StateDict):
        raise FileError(f"{path} is no state dict, and knows its own layers. Leave them out.")
    name, arrays = header.get("learner"), file.arrays()
    learner = None if "network" in header else _learner(path, name)
    try:
        own = grouped("model.", arrays)
        model: Model = (
            learner.restore(header["data"], own)
            if learner
            else computed_model(Computation.restored(header["network"], own))
        )
        if list(model.alphabet) != header["alphabet"]:
            raise ValueError("its two alphabets differ")
        if "converged" in header:
            history = _history(grouped("history.", arrays), header["converged"])
            object.__setattr__(model, "history", history)  # Models are often frozen dataclasses.
        stored = grouped("training.", arrays)
        training = Strings(stored["symbols"], stored["offsets"], model.alphabet) if stored else None
    except LimitError:
        raise
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise FileError(f"Cannot load the {name or 'saved'} model in {path}: {cause}.") from error
    return SavedModel(model, name, training)


def _learner(path: PathLike, name: object) -> type[RestoringLearner]:
    if not isinstance(name, str):
        raise FileError(f"{path} does not name its learner.")
    try:
        learner = learner_class(name)
    except LearnerError as error:
        raise FileError(f"{path} needs the plugin that made it. {error}") from error
    if not issubclass(learner, RestoringLearner):
        raise FileError(f"{path} names the learner {name!r}, which cannot restore models.")
    return learner


def _foreign(file: TensorFile, alphabet: alphabets.Alphabet | None) -> Model:
    if file.any_header(CERTIFICATE) is not None:
        raise FileError(f"{file.path} is a certificate, not a model. `dmmkit verify` checks it.")
    layers = file.path.layers if isinstance(file.path, StateDict) else None
    for point in sorted(entry_points(group=READERS), key=lambda point: point.name):
        try:
            if (network := point.load()(file.content, alphabet, layers)) is not None:
                return computed_model(network)
        except LearnerError as error:
            raise FileError(f"{file.path}: {error}") from error
    if file.is_safetensors or file.content.startswith(b"PK"):  # `torch.save` writes a zip file.
        raise FileError(
            f"{file.path} holds weights, but not a dmmkit model, nor a recurrent or convolutional "
            "network. Load them in Python, and give dmmkit.extract a function that calls them."
        )
    raise FileError(
        f"{file.path} is not a model file. `dmmkit learn -o FOLDER` writes one, as {_RUN_MODEL}, "
        "and `torch.save(network.state_dict(), FILE)` another. Other pickles are never opened."
    )


def _history(arrays: Mapping[str, np.ndarray], converged: object) -> History:
    epoch, loss, error = columns = [arrays[name] for name in _HISTORY]
    typed = [column.dtype for column in columns] == list(_HISTORY.values())
    if not (typed and epoch.shape == loss.shape == error.shape == (epoch.size,)):
        raise ValueError("its training history is malformed")
    return History(epoch, loss, error, converged is True)
