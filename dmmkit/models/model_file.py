"""Save and load trained models, as safetensors files: named arrays and a JSON header.

The header names the learner that made the model. That learner's `restore` rebuilds the model, so
it must be installed. A network that no learner made is kept as its `Computation`, which is its
operations and weights. The training history, the training strings and the names of a circuit's
signals are kept here, for every learner alike.

A file that dmmkit did not write, such as a PyTorch state dict, is offered to the plugins' readers.
"""

import json
import os
from collections.abc import Iterable, Mapping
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
from dmmkit.models import onnx_model
from dmmkit.models.computation import Arrays, DescribedModel, restored, stored
from dmmkit.models.computed import computed_model
from dmmkit.models.discovery import learner_class, points_beside
from dmmkit.models.protocols import (
    History,
    Model,
    RestoringLearner,
    SavableModel,
    SignalNames,
    Words,
)
from dmmkit.models.tensor_file import (
    CERTIFICATE,
    LOG_MODEL,
    MODEL,
    SUFFIX as SUFFIX,
    TensorFile,
    grouped,
    prefixed,
    tensor_bytes,
)
from dmmkit.support import files
from dmmkit.support.files import PathLike

VERSION = 2
"""Version 2 added kinds of operation. A file of version 1 is read in the same way."""
READERS = "dmmkit.networks"
"""The group of entry points that read another library's weights."""
_RUN_MODEL = f"model{SUFFIX}"
_HISTORY = {"epoch": np.int64, "loss": np.float64, "error": np.float64}
_FILES_NAMED = 8  # A message lists no more of a folder's files, as a few show how to name one.


@dataclass(frozen=True)
class StateDict:
    """The path of a PyTorch state dict, with its layers. It goes wherever a model's path does.

    A state dict holds only weights, so you must say what the network does with them. If you give
    its bare path, the error suggests the likeliest layers.

    Parameters
    ----------
    path : str or path
        A safetensors file, or a checkpoint that `torch.save` wrote.
    layers : str
        Its modules and activations in the order in which they run, with commas between them.

    Raises
    ------
    UsageError
        If `layers` is not one string.

    Examples
    --------
    >>> print(dmmkit.StateDict("net.pt", "lstm,fc1,relu,fc2"))
    net.pt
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
    learner: str | None = None
    training: Strings | None = None


def is_savable(model: object, learner: str) -> bool:
    """Whether the model can give its arrays, and this learner can rebuild a model from them."""
    return isinstance(model, SavableModel) and issubclass(learner_class(learner), RestoringLearner)


def save_model(
    model: Model,
    path: PathLike,
    *,
    learner: str | None = None,
    training: Sample | Words | None = None,
) -> None:
    """Write a trained model to a file.

    Parameters
    ----------
    model : Model
        A model that offers `to_arrays` or `computation`, as those of all dmmkit's learners do.
    path : str or path
        The file to write, which is in the safetensors format.
    learner : str, optional
        The registered name of the learner that restores the model. By default it is the model's
        `learner` attribute, or a learner from the model's own package.
    training : Sample or iterable of words, optional
        Strings to store beside the model, for `extract` to use. Their labels are left out.

    Raises
    ------
    LearnerError
        If the model cannot be written, or no learner could rebuild it.
    FileError
        If the file cannot be written.

    Examples
    --------
    >>> sample = dmmkit.Sample.from_strings(["", "1", "11"], [1, 0, 1])
    >>> dmmkit.save_model(dmmkit.make_learner("rpni").fit(sample, 0), "model.safetensors")
    """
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
            header["network"], own = stored(model.computation())
        except LearnerError as error:
            raise LearnerError(f"The model cannot be saved: {error}") from error
    arrays = prefixed("model.", own)
    if isinstance(names := getattr(model, "signal_names", None), SignalNames):
        header["signals"] = names._asdict()
    if (history := getattr(model, "history", None)) is not None:
        header["converged"] = bool(history.converged)
        for column, dtype in _HISTORY.items():
            arrays[f"history.{column}"] = np.asarray(getattr(history, column), dtype)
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
        if not issubclass(learner := learner_class(named), RestoringLearner):
            message = f"The learner {named!r} has no restore, so its models are not saved."
            raise LearnerError(message)
        try:
            learner.restore(data, arrays)
        except Exception as error:
            message = f"The learner {named!r} cannot restore this model: {error}"
            raise LearnerError(message) from error
        return named
    for point in points_beside(type(model)):
        with suppress(Exception):  # Most of them fail on another learner's data.
            if type(point.load().restore(data, arrays)) is type(model):
                return point.name
    raise LearnerError(
        f"No installed learner is known to restore a {type(model).__name__}. Name it with learner=."
    )


def load_model(path: PathLike, alphabet: Iterable[object] | None = None) -> Model:
    """Read a model from a file. No code in the file is run.

    Parameters
    ----------
    path : str, path or StateDict
        A file that `save_model` or `dmmkit learn` wrote, a PyTorch state dict with its layers, or
        an ONNX file.
    alphabet : str or iterable, optional
        For a state dict or an ONNX file, the symbols in the order of their tokens.

    Returns
    -------
    Model
        The model, with its training `history` if it had one.

    Raises
    ------
    FileError
        If the file is no model or is damaged, or the plugin that made it is not installed.

    Examples
    --------
    >>> sample = dmmkit.Sample.from_strings(["", "1", "11"], [1, 0, 1])
    >>> dmmkit.save_model(dmmkit.make_learner("rpni").fit(sample, 0), "model.safetensors")
    >>> dmmkit.load_model("model.safetensors").predict(["1", "11"]).tolist()
    [False, True]
    """
    return read_model_file(path, None if alphabet is None else alphabets.listed(alphabet)).model


def model_path(path: PathLike) -> PathLike:
    """The path itself if it is a file, or else the one model file in that run's folder."""
    if isinstance(path, StateDict):
        return path
    if not (path := Path(path)).is_dir():
        return path
    for pattern in (_RUN_MODEL, f"*{SUFFIX}", f"*/{_RUN_MODEL}"):
        if len(inside := sorted(path.glob(pattern))) == 1:
            return inside[0]
        if inside:
            some = ", ".join(map(str, inside[:_FILES_NAMED]))
            raise FileError(f"The folder {path} holds {len(inside)} model files. Name one: {some}.")
    raise FileError(f"The folder {path} holds no model files.")


def read_model_file(path: PathLike, alphabet: alphabets.Alphabet | None = None) -> SavedModel:
    """Load a model. `alphabet` is only for another library's weights, as our files hold theirs."""
    file = TensorFile(path, files.read_bytes(path))
    if not isinstance(path, StateDict) and Path(path).suffix.lower() == onnx_model.SUFFIX:
        return SavedModel(onnx_model.OnnxModel(path, alphabet))
    if (header := file.header(MODEL, newest=VERSION)) is None:
        return SavedModel(_foreign(file, alphabet))
    if isinstance(path, StateDict):
        raise FileError(f"{path} is no state dict, and knows its own layers. Leave them out.")
    name, arrays = header.get("learner"), file.arrays()
    learner = None if "network" in header else _learner(path, name)
    try:
        model: Model
        if learner is None:
            model = computed_model(restored(header["network"], grouped("model.", arrays)))
        else:
            model = learner.restore(header["data"], grouped("model.", arrays))
        if list(model.alphabet) != header["alphabet"]:
            raise ValueError("its two alphabets differ")
        if "converged" in header:
            history = _history(grouped("history.", arrays), header["converged"])
            object.__setattr__(model, "history", history)  # Models are often frozen dataclasses.
        if names := header.get("signals"):
            inputs, outputs = (tuple(map(str, names[side])) for side in SignalNames._fields)
            SignalNames(inputs, outputs).attach_to(model)
        kept = grouped("training.", arrays)
        training = Strings(kept["symbols"], kept["offsets"], model.alphabet) if kept else None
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
    """The network in a file that dmmkit did not write, from the first reader that knows it."""
    if file.any_header(CERTIFICATE) is not None:
        raise FileError(f"{file.path} is a certificate, not a model. `dmmkit verify` checks it.")
    if file.any_header(LOG_MODEL) is not None:
        raise FileError(
            f"{file.path} is the model of a log, which `dmmkit likelihood` takes. Its machine is "
            "machine.json, in the same folder."
        )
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
