"""Load whatever the user names as a model, and check the options that `extract` and `prove` share.

The user may give a trained model, the path of a saved one, a machine, another library's network, a
function of a word, or a live system. The first four become a `Model` here. The last two are
left as they are, for `connect.py` to wrap.
"""

import math
import os
from collections.abc import Iterable
from numbers import Real
from typing import NamedTuple, cast

from dmmkit.analysis.minimize import minimize
from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Alphabet, Word
from dmmkit.data.sample import Sample
from dmmkit.errors import UsageError
from dmmkit.extraction import modules
from dmmkit.extraction.callables import WordFunction
from dmmkit.extraction.live.observations import LiveSystem
from dmmkit.extraction.prove.certificate import Certificate
from dmmkit.formats import registry
from dmmkit.models import model_file
from dmmkit.models.automaton_model import AutomatonModel
from dmmkit.models.protocols import Model
from dmmkit.support import files, numbers
from dmmkit.support.files import PathLike

ModelLike = Model | LiveSystem | WordFunction | Machine | PathLike
Training = Sample | Iterable[Word] | PathLike


class Loaded(NamedTuple):
    """A model or a function, with what is known about its training."""

    model: Model | WordFunction
    training: Sample | Iterable[Word] | None


def model_path(model: ModelLike) -> PathLike | None:
    """Return a model's file, looking inside a run's folder, or None if the model is not a path."""
    return model_file.model_path(model) if isinstance(model, str | os.PathLike) else None


def load(model: ModelLike, alphabet: Alphabet | None, training: Training | None) -> Loaded:
    """Read a model from its file, or wrap a machine or a module. All else is left as it is.

    Only a module or a state dict needs the alphabet. If no training strings are given, those that
    are stored in the model's file are used.
    """
    if isinstance(training, str | os.PathLike):
        path, content = training, registry.load(training)
        if not isinstance(content, Sample):
            raise UsageError(f"Training needs strings, but {path} holds a machine.")
        training = content
    if isinstance(model, Machine):
        # Unwrapped, its `start`, `step` and `output` would make it pass for a recurrent network.
        return Loaded(AutomatonModel(minimize(model), learner=""), training)
    if not isinstance(model, str | os.PathLike):
        return Loaded(cast(Model | WordFunction, modules.wrapped(model, alphabet)), training)
    saved = model_file.read_model_file(model_file.model_path(model), alphabet)
    return Loaded(saved.model, saved.training if training is None else training)


def read_alphabet(alphabet: Iterable[object] | None, model: ModelLike) -> Alphabet | None:
    """Read the `alphabet` option. If the model is a path, it may be text such as "a,b"."""
    if alphabet is None:
        return None
    if isinstance(alphabet, set | frozenset):
        alphabet = alphabets.sorted_alphabet(map(str, alphabet))
    if isinstance(model, str | os.PathLike):
        return alphabets.listed(alphabet)
    return alphabets.as_alphabet(alphabet)


def check_certificate_path(
    path: PathLike | None, force: bool, model: ModelLike, machine: object = None
) -> None:
    """Refuse a bad path before the search begins, so that no proof is found only to be lost."""
    if path is not None:
        registry.check_own_format(Certificate, path)
        files.refuse_overwriting([model_path(model), machine], path, force)


def check_search(seed: int, seconds: object) -> None:
    numbers.whole(seed, "The seed")
    if seconds is not None:
        check_positive(seconds, "seconds")


def check_positive(value: object, name: str) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise UsageError(f"{name} must be a positive number, not {value!r}.")
