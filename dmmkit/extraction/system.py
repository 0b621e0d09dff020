"""Turn whatever the user names as a model into the system under learning.

The user may give a trained model, the path of a saved one, a machine, or a plain function of a
word. Each becomes a `Queries`, the object through which extraction asks it about strings. The
checks on the options that `extract` and `prove` share are here too.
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
from dmmkit.data.strings import Strings
from dmmkit.errors import UsageError
from dmmkit.extraction import modules
from dmmkit.extraction.callables import CallableModel, WordFunction
from dmmkit.extraction.live.observations import LiveSystem, Observations
from dmmkit.extraction.prove.certificate import Certificate
from dmmkit.extraction.queries import Queries, pack
from dmmkit.extraction.refute import families
from dmmkit.formats import registry
from dmmkit.models import model_file
from dmmkit.models.answers import inconsistent_answers
from dmmkit.models.automaton_model import AutomatonModel
from dmmkit.models.protocols import Model
from dmmkit.support import files, numbers, phrases
from dmmkit.support.files import PathLike

ModelLike = Model | LiveSystem | WordFunction | Machine | PathLike
Training = Sample | Iterable[Word] | PathLike

_REPEATED_WORDS = 16
"""Short words that are asked twice at the outset, to catch a random model before any real work."""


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
    """Read the `alphabet` option. Beside a file it may be text with commas, as in a command."""
    if alphabet is None:
        return None
    if isinstance(alphabet, set | frozenset):
        alphabet = alphabets.sorted_alphabet(map(str, alphabet))
    if isinstance(model, str | os.PathLike):
        return alphabets.listed(alphabet)
    return alphabets.as_alphabet(alphabet)


def connect(
    loaded: Loaded,
    alphabet: Alphabet | None,
    batched: bool,
    max_length: int | None,
    batch_size: int | None,
) -> tuple[Queries, Strings | None]:
    """Return the means to query the model, and the training strings that it is able to read."""
    given = loaded.model
    words = loaded.training.strings if isinstance(loaded.training, Sample) else loaded.training
    known_alphabet = given.alphabet if isinstance(given, Model) else alphabet
    strings = None if words is None else Strings.of(words, known_alphabet)
    if strings and not known_alphabet:
        alphabet = strings.alphabet
    if max_length is None:
        max_length = getattr(given, "max_length", None)
    for name, value in (("max_length", max_length), ("batch_size", batch_size)):
        if value is not None:
            numbers.whole(value, name, 1)
    queries = Queries(_as_model(given, alphabet, batched), max_length, batch_size)
    if not isinstance(given, Observations):  # That checks each answer which it sees again.
        _check_deterministic(queries)
    if strings is not None and max_length is not None:
        strings = strings.take(strings.lengths <= max_length)
    return queries, strings


def _as_model(given: object, alphabet: Alphabet | None, batched: bool) -> Model:
    if isinstance(given, Model):
        if alphabet is not None and set(alphabet) != set(given.alphabet):
            own = phrases.alphabet_text(tuple(given.alphabet))
            raise UsageError(f"The model has its own alphabet, {own}. Leave alphabet out.")
        return given
    if not callable(given):
        raise UsageError(
            f"A {type(given).__name__} is not a model. Give a trained model, a model file's "
            "path, a function of a word, or a system with the methods reset and step."
        )
    if not alphabet:
        raise UsageError('A function needs the symbols that it reads, such as alphabet="01".')
    return CallableModel(given, alphabet, batched)


def _check_deterministic(queries: Queries) -> None:
    """Each answer must depend on its word alone: not on chance, nor on the rest of a batch."""
    short = families.all_short(len(queries.alphabet), _REPEATED_WORDS)[:_REPEATED_WORDS]
    codes = [code for code in short if len(code) <= queries.max_length]
    for code, answer in zip(codes, queries.ask_packed(pack(codes, queries.alphabet)), strict=True):
        if queries.ask_alone(code) != answer:
            raise inconsistent_answers(queries.word(code))


def check_certificate_path(
    path: PathLike | None, force: bool, model: ModelLike, machine: object = None
) -> None:
    """Refuse a bad path before the search begins, so that no proof is found only to be lost."""
    if path is not None:
        registry.check_own_format(Certificate, path)
        files.refuse_overwriting([model_path(model), machine], path, force)


def check_seconds(seconds: object) -> None:
    if seconds is not None:
        check_positive(seconds, "seconds")


def check_positive(value: object, name: str) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise UsageError(f"{name} must be a positive number, not {value!r}.")
