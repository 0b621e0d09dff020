"""Checking what a model answers, before anything is built on it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmmkit.data.alphabets import Word
from dmmkit.data.strings import Strings
from dmmkit.errors import LearnerError
from dmmkit.models.protocols import Model
from dmmkit.support import phrases


def predictions(model: Model, strings: Strings) -> NDArray[np.bool_]:
    return as_verdicts(model.predict(strings), strings)


def unsteady(word: Word) -> LearnerError:
    return LearnerError(
        f"The model gave two different answers for {phrases.word_text(word, 60)}, so no machine "
        "computes it. Is dropout left on, or does a batch's padding reach the answer?"
    )


def as_verdicts(answers: Any, strings: Strings) -> NDArray[np.bool_]:
    """One bool for each string, from bools or from numbers that are exactly 0 or 1."""
    try:
        array = np.asarray(answers)
    except (ValueError, TypeError, RuntimeError) as error:
        raise LearnerError(f"The model's answers are not True or False: {error}") from error
    if array.shape[:1] != (len(strings),) or array.size != len(strings):
        given = f"an array of shape {array.shape}" if array.ndim else f"{answers!r:.60}"
        raise LearnerError(
            f"The model must give one answer for each word. For {len(strings):,} it gave {given}."
        )
    array = array.reshape(-1)
    if array.dtype == bool:
        return array
    valid = (array == 0) | (array == 1)
    if not valid.all():
        wrong = int(valid.argmin())
        answer = array[wrong : wrong + 1].tolist()[0]
        hint = ""
        if isinstance(answer, float):
            hint = " Compare a probability with 0.5, or a logit with 0, and return the result."
        raise LearnerError(
            f"The model answered {answer!r:.60} for {phrases.word_text(strings[wrong], 60)}, "
            f"not True, False, 1 or 0.{hint}"
        )
    return array.astype(bool)
