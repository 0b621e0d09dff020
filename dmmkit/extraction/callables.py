"""Wrap any Python function of a word as a model.

The function's answers are mapped to *classes*. True and False, 1 and 0, and a regular expression's
match or None mean accept and reject. Any other whole number, text or set is a class of its own, and
makes the extracted machine a Moore machine. Everything else is refused with an explanation.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata.machine import Words
from dmmkit.data.alphabets import BINARY, Alphabet, Word, decode, sorted_alphabet
from dmmkit.data.strings import Strings
from dmmkit.errors import LearnerError
from dmmkit.support import phrases

WordFunction = Callable[[Any], object]
"""A function of one word or, if it is batched, of a list of words."""

_PROBE_LENGTH = 17
"""`gives_each_step` asks a word of 2 symbols and one of this many. An answer of a fixed size cannot
match both lengths, and an answer that lists only the last few symbols falls short of this one."""


class CallableModel:
    """A function as a model. Its classes begin as 0 and 1, and grow as new answers are seen."""

    def __init__(self, function: WordFunction, alphabet: Alphabet, batched: bool) -> None:
        self.function, self.alphabet, self.batched = function, alphabet, batched
        self._class_positions = {name: place for place, name in enumerate(BINARY)}
        self._gave_none = self._gave_match = False
        self._probed: dict[Word, object] = {}
        """The answers that `gives_each_step` got, which are kept until their words are asked."""

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self._class_positions)

    def predict(self, strings: Words) -> NDArray[np.bool_]:
        return self.outputs(Strings.of(strings, self.alphabet)) == 1

    def scores(self, strings: Words) -> NDArray[np.bool_]:
        """Return a row for each word, which is True in the column of its class."""
        positions = self.outputs(Strings.of(strings, self.alphabet))
        return positions[:, None] == np.arange(len(self._class_positions))

    def outputs(self, strings: Strings) -> NDArray[np.int32]:
        """Call the function, and return each answer as a position in `classes`."""
        given = self._all_at_once(list(strings)) if self.batched else self._one_by_one(strings)
        if set(map(type, given)) <= {bool, np.bool_}:
            return np.array(given, np.int32)
        positions = np.empty(len(given), np.int32)
        for index, answer in enumerate(given):
            if (name := self._class_of(answer)) is None:
                raise _invalid_answer(answer, strings[index])
            positions[index] = self._class_positions.setdefault(name, len(self._class_positions))
        limits.CLASSES.check(len(self._class_positions), "The model gave {} different answers")
        return positions

    def answer(self, word: Word) -> Any:
        """Return what the function gives for one word, as it is."""
        if self._probed and word in self._probed:
            return self._probed.pop(word)
        return self._all_at_once([word])[0] if self.batched else self.function(word)

    def gives_each_step(self, max_length: int | None) -> bool:
        """Return whether the function gives an output for each symbol of a word."""

        def fits(length: int) -> bool:
            answer = self.answer(word := decode([0] * length, self.alphabet))
            if isinstance(answer, Iterator):
                answer = list(islice(answer, length + 1))
            self._probed[word] = answer
            return len(answer) == length

        longest = min(_PROBE_LENGTH, max_length or _PROBE_LENGTH)
        with suppress(Exception):  # A failure is reported when the function is asked in earnest.
            return longest > 2 and fits(2) and fits(longest)
        return False

    def _class_of(self, answer: object) -> str | None:
        """Return the name of the class that an answer stands for, or None if it is not valid."""
        if hasattr(answer, "tolist"):  # It is an array or a scalar of numpy or PyTorch.
            answer = answer.tolist()
        if isinstance(answer, list) and len(answer) == 1:
            return self._class_of(answer[0])
        if answer is None or isinstance(answer, re.Match):
            self._gave_none |= answer is None
            self._gave_match |= answer is not None
            return "0" if answer is None else "1"
        if isinstance(answer, int) or (isinstance(answer, float) and answer in (0, 1)):
            return str(int(answer))
        if isinstance(answer, Set):
            return "{" + ",".join(sorted_alphabet(map(str, answer))) + "}"
        return answer if isinstance(answer, str) and answer else None

    def check_nones(self) -> None:
        """Refuse a function that answered None but never a regex match: it forgot a `return`."""
        if self._gave_none and not self._gave_match:
            raise LearnerError(
                "The model answered None, not True, False, 1 or 0. If it is a regular expression "
                "that matched nothing tried, give some matching words as training."
            )

    def _all_at_once(self, batch: list[Word]) -> list[object]:
        try:
            given = self.function(batch)
            given = list(given) if isinstance(given, Iterator) else given
        except Exception as error:
            raise self._failure(f"a list of {len(batch):,} words", error) from error
        listed = given.tolist() if hasattr(given, "tolist") else given
        if not isinstance(listed, list | tuple) or len(listed) != len(batch):
            raise LearnerError(
                f"The model must give one answer for each word. For {len(batch):,} it gave "
                f"{given!r:.60}."
            )
        return list(listed)

    def _one_by_one(self, batch: Iterable[Word]) -> list[object]:
        function = self.answer if self._probed else self.function
        given = []
        for word in batch:
            try:
                given.append(function(word))
            except Exception as error:
                raise self._failure(phrases.word_text(word, most=60), error) from error
        return given

    def _failure(self, given: str, error: Exception) -> LearnerError:
        return LearnerError(
            f"Given {given}, the model raised {error!r:.200}. "
            "If it reads only so many symbols, give max_length."
        )


def _invalid_answer(answer: object, word: Word) -> LearnerError:
    if np.ndim(answer) == 0:  # type: ignore[arg-type]
        # No threshold is assumed, since 0.3 rejects as a probability and accepts as a logit.
        hint = "Compare a probability with 0.5, or a logit with 0, and return the result."
    else:
        hint = "It must give one answer for each word, such as the class with the largest score."
    return LearnerError(
        f"The model answered {answer!r:.60} for {phrases.word_text(word, most=60)}, which is "
        f"neither True, False nor the name of a class. {hint}"
    )
