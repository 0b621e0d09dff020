"""Trained models as safetensors files: named arrays and a JSON header, never code.

The header names a learner. Only if it is installed is it imported, and its `restore` rebuilds the
model. This module keeps the training history and the training strings on every learner's behalf.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.errors import FileError, LearnerError, LimitError
from dmmkit.models.discovery import learner_class, points_beside
from dmmkit.models.protocols import History, Model, RestoringLearner, SavableModel
from dmmkit.support import files
from dmmkit.support.files import PathLike

SUFFIX = ".safetensors"
VERSION = 1
_HEADER_KEY = "dmmkit-model"
_HISTORY = {"epoch": np.int64, "loss": np.float64, "error": np.float64}

Arrays = Mapping[str, NDArray[Any]]


class SavedModel(NamedTuple):
    model: Model
    learner: str
    training: Strings | None


def is_savable(model: object, learner: str) -> bool:
    return isinstance(model, SavableModel) and issubclass(learner_class(learner), RestoringLearner)


def save_model(
    model: Any,
    path: PathLike,
    *,
    learner: str | None = None,
    training: Sample | Iterable[Any] | None = None,
) -> None:
    """Write a model. With `training`, the file holds those strings too, but not their labels."""
    if not isinstance(model, SavableModel) or not isinstance(model, Model):
        raise LearnerError(
            f"A {type(model).__name__} cannot be saved as a model: it needs to_arrays and predict."
        )
    data, own = model.to_arrays()
    try:
        data = json.loads(json.dumps(data))
    except (TypeError, ValueError) as error:
        raise LearnerError(f"The model's to_arrays must give plain JSON data: {error}") from error
    header = {
        "version": VERSION,
        "learner": _restoring_learner(model, learner, data, own),
        "alphabet": list(model.alphabet),
        "data": data,
    }
    arrays = {f"model.{name}": array for name, array in own.items()}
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
        # safetensors writes an array's memory as it lies, whatever its strides.
        ordered = {name: np.array(array, order="C") for name, array in arrays.items()}
        content = safetensors.numpy.save(ordered, {_HEADER_KEY: json.dumps(header)})
    except safetensors.SafetensorError as error:
        raise LearnerError(f"The model's arrays cannot be saved: {error}") from error
    files.write(path, content)


def _restoring_learner(model: Any, named: str | None, data: Any, arrays: Arrays) -> str:
    """The learner that rebuilds this model: the one named, or one from the model's own package."""
    named = named or getattr(model, "learner", None)
    if isinstance(named, str):
        if not is_savable(model, named):
            raise LearnerError(
                f"The learner {named!r} has no restore, so its models are not saved."
            )
        try:
            learner_class(named).restore(data, arrays)
        except Exception as error:
            raise LearnerError(
                f"The learner {named!r} cannot restore this model: {error}"
            ) from error
        return named
    for point in points_beside(type(model)):
        with suppress(Exception):
            if type(learner_class(point.name).restore(data, arrays)) is type(model):
                return point.name
    raise LearnerError(
        f"No installed learner is known to restore a {type(model).__name__}. Name it with learner=."
    )


def load_model(path: PathLike) -> Model:
    """The model in a file, with its training history if it had one."""
    return read_model_file(path).model


def read_model_file(path: PathLike) -> SavedModel:
    header, arrays = _contents(path)
    name = header["learner"]
    try:
        learner = learner_class(name)
    except LearnerError as error:
        raise FileError(f"{path} needs the plugin that made it. {error}") from error
    if not issubclass(learner, RestoringLearner):
        raise FileError(f"{path} names the learner {name!r}, which cannot restore models.")
    try:
        model = learner.restore(header["data"], _group(arrays, "model."))
        if list(model.alphabet) != header["alphabet"]:
            raise ValueError("its two alphabets differ")
        if "converged" in header:
            history = _history(_group(arrays, "history."), header["converged"])
            object.__setattr__(model, "history", history)  # Models are often frozen dataclasses.
        stored = _group(arrays, "training.")
        training = Strings(stored["symbols"], stored["offsets"], model.alphabet) if stored else None
    except LimitError:
        raise
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise FileError(f"Cannot load the {name} model in {path}: {cause}.") from error
    return SavedModel(model, name, training)


def _contents(path: PathLike) -> tuple[dict[str, Any], Arrays]:
    content = files.read_bytes(path)
    if content[7:9] != b"\0{":  # The end of the header's length, and the start of its JSON.
        raise FileError(
            f"{path} is not a model file. `dmmkit learn -o FOLDER` writes one, as model{SUFFIX}. "
            "Pickles and PyTorch checkpoints are never opened."
        )
    try:
        arrays = safetensors.numpy.load(content)
        table = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        header = json.loads((table.get("__metadata__") or {}).get(_HEADER_KEY, "null"))
    except (safetensors.SafetensorError, KeyError, ValueError, RecursionError) as error:
        raise FileError(f"{path} is cut short or damaged: {error}.") from None
    if not isinstance(header, dict):
        raise FileError(
            f"{path} holds weights, but not a dmmkit model. Load them into your network in Python, "
            "and pass that to dmmkit.extract."
        )
    if header.get("version") != VERSION:
        raise FileError(
            f"{path} is a model file of version {header.get('version')!r:.20}, and this dmmkit "
            f"reads version {VERSION}. A later release may open it."
        )
    if not isinstance(header.get("learner"), str):
        raise FileError(f"{path} does not name its learner.")
    return header, arrays


def _group(arrays: Arrays, prefix: str) -> dict[str, NDArray[Any]]:
    return {n.removeprefix(prefix): a for n, a in sorted(arrays.items()) if n.startswith(prefix)}


def _history(arrays: Arrays, converged: object) -> History:
    epoch, loss, error = columns = [arrays[name] for name in _HISTORY]
    typed = [column.dtype for column in columns] == list(_HISTORY.values())
    if not (typed and epoch.shape == loss.shape == error.shape == (epoch.size,)):
        raise ValueError("its training history is malformed")
    return History(epoch, loss, error, converged is True)
