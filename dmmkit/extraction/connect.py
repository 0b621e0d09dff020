"""Connect to a loaded model: make the `Queries` through which extraction asks it about words.

A trained model is asked as it is. A function of a word is wrapped as a `CallableModel`. A live
system, which has a reset and a step, is wrapped in `Observations`, which remembers all of its
answers. So is a function that gives an output for each symbol.
"""

from collections.abc import Collection
from typing import Any

from dmmkit.data.alphabets import Alphabet
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.errors import UsageError
from dmmkit.extraction.callables import CallableModel
from dmmkit.extraction.live.command import Command
from dmmkit.extraction.live.observations import AalpySystem, FunctionObservations, Observations
from dmmkit.extraction.queries import Queries
from dmmkit.extraction.system import Loaded
from dmmkit.models.protocols import Model
from dmmkit.support import numbers, phrases


def connect(
    loaded: Loaded, alphabet: Alphabet | None, listed: object, batched: bool,
    max_length: int | None, batch_size: int | None,
) -> tuple[Queries, Strings | None]:  # fmt: skip
    """Return the means to query the model, and the training strings that it is able to read.

    `listed` is the user's `alphabet` option as it was given, and `alphabet` the symbols' names.
    """
    model: Any = loaded.model
    if max_length is None:
        max_length = getattr(model, "max_length", None)
    for name, value in (("max_length", max_length), ("batch_size", batch_size)):
        if value is not None:
            numbers.whole(value, name, 1)
    words = loaded.training.strings if isinstance(loaded.training, Sample) else loaded.training
    known_alphabet = model.alphabet if isinstance(model, Model) else alphabet
    strings = None if words is None else Strings.of(words, known_alphabet)
    if strings is not None and max_length is not None:
        strings = strings.take(strings.lengths <= max_length)

    if isinstance(model, Model):
        if alphabet is not None and set(alphabet) != set(model.alphabet):
            own = phrases.alphabet_text(tuple(model.alphabet))
            raise UsageError(f"The model has its own alphabet, {own}. Leave alphabet out.")
    elif hasattr(model, "step") and (hasattr(model, "reset") or hasattr(model, "pre")):
        model = _live_model(model, alphabet, listed)
    else:
        symbols = alphabet or (strings.alphabet if strings else None)
        model = _function_model(model, symbols, batched, max_length)
    queries = Queries(model, max_length, batch_size)
    if not queries.asks_once:
        queries.check_repeatable()
    return queries, strings


def _live_model(system: Any, alphabet: Alphabet | None, listed: object) -> Observations:
    if not alphabet:
        raise UsageError("A live system needs an alphabet: the symbols that it reads.")
    if isinstance(system, Command) and any("\n" in symbol for symbol in alphabet):
        raise UsageError("A program reads a symbol on each line, so none may hold a line end.")
    # A system gets the very objects that the user listed, such as numbers, and not their names.
    objects = {str(each): each for each in listed} if isinstance(listed, Collection) else {}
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
