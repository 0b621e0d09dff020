"""Turn whatever the user names as a model into the `Queries` through which extraction asks it.

`load` makes a `Model` of a saved model's path, a machine, or another library's network. `connect`
then wraps a function of a word as a `CallableModel`, and a live system as `Observations`, which
remembers all of its answers. A live system has `step` and `reset` (in AALpy, `pre`), or is a
function with an output for each symbol. The checks that `extract` and `prove` share come last.
"""

import math
import os
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any, NamedTuple, cast

from dmmkit.analysis import resolve
from dmmkit.analysis.builtin import is_builtin_name
from dmmkit.analysis.minimize import minimize
from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Alphabet, Word
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.errors import UsageError
from dmmkit.extraction import modules
from dmmkit.extraction.callables import CallableModel, WordFunction
from dmmkit.extraction.live.observations import (
    AalpySystem,
    FunctionObservations,
    LiveSystem,
    Observations,
)
from dmmkit.extraction.prove.certificate import Certificate
from dmmkit.extraction.queries import Queries
from dmmkit.formats import registry
from dmmkit.models import model_file
from dmmkit.models.automaton_model import AutomatonModel
from dmmkit.models.protocols import Model
from dmmkit.support import files, numbers, phrases
from dmmkit.support.files import PathLike

ModelLike = Model | LiveSystem | WordFunction | Machine | PathLike
Training = Sample | Iterable[Word] | PathLike


class Loaded(NamedTuple):
    model: Model | WordFunction
    training: Iterable[Word] | None


def named(model: ModelLike) -> ModelLike:
    """Return the machine of a built-in name or a pattern. Any other text is a model's path."""
    if isinstance(model, str) and (resolve.is_pattern(model) or is_builtin_name(model)):
        return model if os.path.exists(model) else resolve.machine(model)  # noqa: PTH110
    return model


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
    words = training.strings if isinstance(training, Sample) else training
    if isinstance(model, Machine):
        # Unwrapped, its `start`, `step` and `output` would make it pass for a recurrent network.
        return Loaded(AutomatonModel(minimize(model), learner=""), words)
    if not isinstance(model, str | os.PathLike):
        return Loaded(cast(Model | WordFunction, modules.wrapped(model, alphabet)), words)
    saved = model_file.read_model_file(model_file.model_path(model), alphabet)
    return Loaded(saved.model, saved.training if words is None else words)


def connect(
    loaded: Loaded, alphabet: Alphabet | None, option: object, batched: bool,
    max_length: int | None, batch_size: int | None,
) -> tuple[Queries, Strings | None]:  # fmt: skip
    """Return the means to query the model, and the training strings that it is able to read.

    `option` is the user's `alphabet` option as it was, and `alphabet` the symbols' names.
    """
    model: Any = loaded.model
    if max_length is None:
        max_length = getattr(model, "max_length", None)
    for name, value in (("max_length", max_length), ("batch_size", batch_size)):
        if value is not None:
            numbers.whole(value, name, least=1)
    known_alphabet = model.alphabet if isinstance(model, Model) else alphabet
    strings = None if loaded.training is None else Strings.of(loaded.training, known_alphabet)
    if strings is not None and max_length is not None:
        strings = strings.take(strings.lengths <= max_length)

    if isinstance(model, Model):
        if alphabet is not None and set(alphabet) != set(model.alphabet):
            own = phrases.alphabet_text(tuple(model.alphabet))
            raise UsageError(f"The model has its own alphabet, {own}. Leave alphabet out.")
    elif hasattr(model, "step") and (hasattr(model, "reset") or hasattr(model, "pre")):
        model = _live_model(model, alphabet, option)
    else:
        symbols = alphabet or (strings.alphabet if strings else None)
        model = _function_model(model, symbols, batched, max_length)
    queries = Queries(model, max_length, batch_size)
    if not queries.asks_once:  # Only a model that reads batches can mix their words up.
        queries.check_repeatable()
    return queries, strings


def _live_model(system: Any, alphabet: Alphabet | None, option: object) -> Observations:
    if not alphabet:
        raise UsageError("A live system needs an alphabet: the symbols that it reads.")
    # A system gets the very objects that the user listed, such as numbers, and not their names.
    objects = {str(each): each for each in option} if isinstance(option, Collection) else {}
    symbols = [objects.get(name, name) for name in alphabet]
    return Observations(system if hasattr(system, "reset") else AalpySystem(system), symbols)


def _function_model(
    function: object, alphabet: Alphabet | None, batched: bool, max_length: int | None
) -> CallableModel:
    if not callable(function):
        raise UsageError(
            f"A {type(function).__name__} is not a model that classifies strings. Give a trained "
            "model, a model file's path, a function of a word, or a system with the methods reset "
            "and step. Only extract takes a language model."
        )
    if not alphabet:
        raise UsageError('A function needs the symbols that it reads, such as alphabet="01".')
    model = CallableModel(function, alphabet, batched)
    return FunctionObservations(model) if model.gives_each_step(max_length) else model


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
    numbers.whole(seed, what="The seed")
    if seconds is not None:
        check_positive(seconds, "seconds")


def check_positive(value: object, name: str) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise UsageError(f"{name} must be a positive number, not {value!r}.")
