"""Checking what a model answers, before anything is built on it."""

from functools import partial
from typing import TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit.analysis.scores import machine_outputs
from dmmkit.automata.automaton import MISSING, Kind
from dmmkit.data import traces
from dmmkit.data.alphabets import BINARY, Word, as_alphabet
from dmmkit.data.strings import Strings
from dmmkit.errors import LearnerError
from dmmkit.models.protocols import Model, ScoringModel, SymbolicModel
from dmmkit.support import phrases


def predictions(model: Model, strings: Strings) -> NDArray[np.bool_]:
    return as_verdicts(model.predict(strings), strings)


# These two are asked for every batch, and `isinstance` on a protocol costs more than a small one.
def _is_symbolic(model: object) -> TypeGuard[SymbolicModel]:
    return getattr(model, "automaton", None) is not None


def _is_scoring(model: object) -> TypeGuard[ScoringModel]:
    return hasattr(model, "classes") and hasattr(model, "scores")


def classes_of(model: Model) -> tuple[str, ...]:
    """The names of a model's outputs: 0 and 1 for an acceptor."""
    if _is_symbolic(model):
        return model.automaton.output_alphabet
    return as_alphabet(model.classes) if _is_scoring(model) else BINARY


def kind_of(model: Model) -> Kind:
    """The kind of machine that a model computes."""
    if _is_symbolic(model):
        return model.automaton.kind
    if _is_scoring(model) and getattr(model, "kind", None) == "mealy":
        return "mealy"
    return "dfa" if classes_of(model) == BINARY else "moore"


def outputs(model: Model, strings: Strings) -> NDArray[np.int32]:
    """Each string's last output, as a position in `classes_of(model)`, or `MISSING` if none."""
    kind = kind_of(model)
    if kind == "dfa":
        return predictions(model, strings).astype(np.int32)
    if _is_symbolic(model):
        return model.automaton.final_outputs(strings)
    assert _is_scoring(model)
    codes = np.full(len(strings), MISSING, np.int32)
    asked = strings.lengths >= (kind == "mealy")
    if asked.any():
        scores = model.scores(strings if asked.all() else strings.take(asked))
        codes[asked] = best_classes(scores, int(asked.sum()), len(model.classes))
    return codes


def step_outputs(model: Model, strings: Strings) -> NDArray[np.int32]:
    """`outputs` after each symbol, string after string."""
    if _is_symbolic(model):
        return machine_outputs(model.automaton, strings, per_step=True)
    if (step_scores := getattr(model, "step_scores", None)) is not None:
        return best_classes(step_scores(strings), len(strings.symbols), len(classes_of(model)))
    return traces.at_each_step(partial(outputs, model), strings)


def best_classes(scores: ArrayLike, n_rows: int, n_classes: int) -> NDArray[np.int32]:
    """The highest column of each row of a model's scores; of equals, the first."""
    table = np.asarray(scores)
    if table.shape != (n_rows, n_classes) or table.dtype.kind not in "biuf":
        raise LearnerError(
            f"The model's scores must be numbers in the shape ({n_rows}, {n_classes}), a column "
            f"for each class. It gave {table.dtype} in the shape {table.shape}."
        )
    if np.isnan(table).any():
        raise LearnerError("The model gave a score that is not a number.")
    return table.argmax(axis=1).astype(np.int32)


def unsteady(word: Word) -> LearnerError:
    return LearnerError(
        f"The model gave two different answers for {phrases.word_text(word, 60)}, so no machine "
        "computes it. Is dropout left on, or does a batch's padding reach the answer?"
    )


def as_verdicts(answers: object, strings: Strings) -> NDArray[np.bool_]:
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
