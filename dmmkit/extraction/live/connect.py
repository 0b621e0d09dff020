"""Recognize a live system among the things that a user may give as a model."""

import os
import shutil
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from dmmkit.data import alphabets
from dmmkit.data.alphabets import Alphabet
from dmmkit.errors import UsageError
from dmmkit.extraction.live.command import Command
from dmmkit.extraction.live.observations import FunctionObservations, Observations
from dmmkit.extraction.system import Loaded
from dmmkit.models.protocols import Model

_PROBE_LENGTH = 17
"""A function gives an output for each step if its answers have the length of the word, at this
length and at 2. An answer of a fixed size fits only one, and "the last few symbols" is shorter."""


class _AalpySystem:
    """AALpy's systems begin a word with `pre`, and clean up after it with `post`."""

    def __init__(self, system: Any) -> None:
        self.system, self.step, self._is_open = system, system.step, False

    def reset(self) -> None:
        self.close()
        self.system.pre()
        self._is_open = True

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self.system.post()


def observe(
    loaded: Loaded, alphabet: Alphabet | None, given: object, batched: bool, max_length: int | None
) -> Loaded:
    """Put a live system behind a tree of observations. Any other model is left as it is.

    `given` is the `alphabet` option before it was read.
    """
    model: Any = loaded.model
    if isinstance(model, Model):
        return loaded
    # A system gets the very objects that the user listed, such as numbers, and not their names.
    objects = {str(each): each for each in given} if isinstance(given, Collection) else {}
    symbols = [objects.get(name, name) for name in alphabet or ()]
    if hasattr(model, "step") and (hasattr(model, "reset") or hasattr(model, "pre")):
        if not symbols:
            raise UsageError("A live system needs an alphabet: the symbols that it reads.")
        if isinstance(model, Command) and any("\n" in str(symbol) for symbol in symbols):
            raise UsageError("A program reads a symbol on each line, so none may hold a line end.")
        system = model if hasattr(model, "reset") else _AalpySystem(model)
        return loaded._replace(model=Observations(system, symbols))
    if callable(model) and alphabet:
        function = (lambda word: next(iter(model([word])))) if batched else model
        longest = min(_PROBE_LENGTH, max_length) if isinstance(max_length, int) else _PROBE_LENGTH
        if _gives_each_step(function, alphabet, longest):
            return loaded._replace(model=FunctionObservations(function, alphabet))
    return loaded


def _gives_each_step(function: Callable[[Any], object], alphabet: Alphabet, longest: int) -> bool:
    def fits(length: int) -> bool:
        answer = function(alphabets.decode([0] * length, alphabet))
        return isinstance(answer, Iterable) and len(list(islice(answer, length + 1))) == length

    with suppress(Exception):  # The failure is reported when the function is asked in earnest.
        return longest > 2 and fits(longest) and fits(2)
    return False


def close(observed: Observations) -> None:
    """End a program's process, or the last word of one of AALpy's systems."""
    if isinstance(observed.system, Command | _AalpySystem):
        observed.system.close()


def identity(model: object) -> list[object]:
    """Name a system as JSON data. A program's name changes when it or its script is edited."""
    if isinstance(model, _AalpySystem):
        return identity(model.system)
    if not isinstance(model, Command):
        return [getattr(model, "__qualname__", type(model).__qualname__)]
    # Later files are left out, since the program may write to them, as to a log.
    script = next(filter(os.path.isfile, model.arguments[1:]), None)
    code = filter(None, [shutil.which(model.arguments[0]), script])
    return [*model.arguments, *(Path(each).stat().st_mtime_ns for each in code)]
