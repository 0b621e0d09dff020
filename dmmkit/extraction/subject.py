"""Whatever a user names as a model → a hunter that asks it."""

import math
import os
from collections.abc import Iterable
from numbers import Real

from dmmkit.analysis.minimize import minimize
from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Word
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.errors import UsageError
from dmmkit.extraction.callables import CallableModel, WordFunction
from dmmkit.extraction.prove.certificate import Certificate
from dmmkit.extraction.queries import Queries, pack
from dmmkit.extraction.refute import probes
from dmmkit.extraction.refute.hunt import Hunter
from dmmkit.formats import registry
from dmmkit.models import model_file
from dmmkit.models.answers import inconsistent_answers
from dmmkit.models.automaton_model import AutomatonModel
from dmmkit.models.protocols import Model, SymbolicModel
from dmmkit.models.stateful import StatefulModel
from dmmkit.models.windowed import WindowedModel
from dmmkit.models.wired import WiredModel
from dmmkit.support import files, numbers, phrases
from dmmkit.support.files import PathLike

ModelLike = Model | WordFunction | PathLike
Training = Sample | Iterable[Word]

_BLACK_BOX_EFFORT = 4
"""Testing is all the evidence that a black box can have, so it gets more."""


def model_path(model: ModelLike) -> PathLike | None:
    """A model file, or the one in a run's folder. None for a model that is not saved."""
    return model_file.model_path(model) if isinstance(model, str | os.PathLike) else None


def loaded(
    model: ModelLike,
    alphabet: Iterable[object] | None,
    training: Training | None,
    usual: alphabets.Alphabet | None = None,
) -> tuple[ModelLike, Training | None]:
    """A saved model, with the strings stored beside it. A state dict needs one of the alphabets."""
    if isinstance(model, Machine):  # Its `start` and `step` are not those of a `StatefulModel`.
        return AutomatonModel(minimize(model), learner=""), training
    if (path := model_path(model)) is None:
        return model, training
    saved = model_file.read_model_file(path, alphabets.as_alphabet(alphabet) if alphabet else usual)
    return saved.model, saved.training if training is None else training


def check_certificate_path(
    path: PathLike | None, force: bool, model: ModelLike, machine: object = None
) -> None:
    """Before the search, so that no proof is found only to be lost."""
    if path is not None:
        registry.check_own_format(Certificate, path)
        files.refuse_overwriting([model_path(model), machine], path, force)


def check_seconds(seconds: object) -> None:
    if seconds is not None and not (isinstance(seconds, Real) and 0 < float(seconds) < math.inf):
        raise UsageError(f"seconds must be a positive number, not {seconds!r}.")


def is_black_box(model: Model) -> bool:
    return not isinstance(model, SymbolicModel | WindowedModel | WiredModel | StatefulModel)


def hunter_for(
    given: ModelLike,
    alphabet: Iterable[object] | None,
    batched: bool,
    training: Training | None,
    seed: int,
    max_length: int | None,
    batch_size: int | None,
    thorough: bool = False,
) -> Hunter:
    numbers.whole(seed, "The seed")
    if isinstance(alphabet, set | frozenset):
        alphabet = alphabets.sorted_alphabet(map(str, alphabet))
    read = alphabets.as_alphabet if model_path(given) is None else alphabets.listed
    symbols = None if alphabet is None else read(alphabet)
    given, training = loaded(given, symbols, training)
    words = training.strings if isinstance(training, Sample) else training
    known = given.alphabet if isinstance(given, Model) else symbols
    strings = None if words is None else Strings.of(words, known)
    model = _as_model(
        given, symbols or (strings.alphabet if strings and not known else None), batched
    )
    if max_length is None:
        max_length = getattr(given, "max_length", None)
    for name, value in (("max_length", max_length), ("batch_size", batch_size)):
        if value is not None:
            numbers.whole(value, name, 1)
    queries = Queries(model, max_length, batch_size)
    _check_steady(queries)
    if strings is not None and max_length is not None:
        strings = strings.take(strings.lengths <= max_length)
    return Hunter(
        queries, strings, seed, _BLACK_BOX_EFFORT if thorough or is_black_box(model) else 1
    )


def _as_model(given: object, symbols: alphabets.Alphabet | None, batched: bool) -> Model:
    if isinstance(given, Model):
        if symbols is not None and set(symbols) != set(given.alphabet):
            own = phrases.alphabet_text(tuple(given.alphabet))
            raise UsageError(f"The model has its own alphabet, {own}. Leave alphabet out.")
        return given
    if not callable(given):
        raise UsageError(
            f"Cannot extract from a {type(given).__name__}. Give a trained model, a model file's "
            "path, or a function of a word."
        )
    if not symbols:
        raise UsageError('A function needs the symbols that it reads, such as alphabet="01".')
    return CallableModel(given, symbols, batched)


def _check_steady(queries: Queries) -> None:
    """Each answer must depend on its word alone: not on chance, nor on the rest of a batch."""
    short = probes.all_short(len(queries.alphabet), 16)[:16]
    codes = [code for code in short if len(code) <= queries.max_length]
    for code, answer in zip(codes, queries.ask_packed(pack(codes, queries.alphabet)), strict=True):
        if queries.ask_alone(code) != answer:
            raise inconsistent_answers(queries.word(code))
