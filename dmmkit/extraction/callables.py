"""Any Python function from words to verdicts, as a model."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmmkit.data.alphabets import Alphabet, Word
from dmmkit.data.strings import Strings
from dmmkit.errors import LearnerError
from dmmkit.models.answers import as_verdicts
from dmmkit.support import phrases


class CallableModel:
    def __init__(self, function: Callable[[Any], Any], alphabet: Alphabet, batched: bool) -> None:
        self.function, self.alphabet, self.batched = function, alphabet, batched
        self._gave_none = self._gave_match = False

    def predict(self, strings: Iterable[Any]) -> NDArray[np.bool_]:
        packed = Strings.of(strings, self.alphabet)
        answers = self._all_at_once(list(packed)) if self.batched else self._one_by_one(packed)
        if isinstance(answers, list | tuple):
            kinds = set(map(type, answers))
            if kinds <= {re.Match, type(None)}:
                self._gave_none |= type(None) in kinds
                self._gave_match |= re.Match in kinds
                answers = [answer is not None for answer in answers]
        return as_verdicts(answers, packed)

    def check_nones(self) -> None:
        """None rejects where a regex's match accepts. Anywhere else it is a forgotten `return`."""
        if self._gave_none and not self._gave_match:
            raise LearnerError(
                "The model answered None, not True, False, 1 or 0. If it is a regular expression "
                "that matched nothing tried, give some matching words as training."
            )

    def _all_at_once(self, batch: list[Word]) -> Any:
        try:
            answers = self.function(batch)
            return list(answers) if isinstance(answers, Iterator) else answers
        except Exception as error:
            raise self._failure(f"a list of {len(batch):,} words", error) from error

    def _one_by_one(self, batch: Iterable[Word]) -> list[Any]:
        function, answers = self.function, []
        for word in batch:
            try:
                answers.append(function(word))
            except Exception as error:
                raise self._failure(phrases.word_text(word, 60), error) from error
        return answers

    def _failure(self, given: str, error: Exception) -> LearnerError:
        hint = ""
        if hasattr(self.function, "state_dict"):
            hint = " A callable gets words, not tensors: see dmmkit_torch.TorchModel."
        return LearnerError(f"Given {given}, the model raised {error!r:.200}.{hint}")
