"""Ask any model for its outputs in one uniform way, and validate what it returns.

A model is an acceptor, whose `predict` gives bools; or it has `classes` and gives `scores` for
them; or it holds an `automaton`. Whichever it is, the functions here return each output as a
position in the model's classes. A plugin's malformed answer becomes a `LearnerError`.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit.automata.automaton import MISSING, Kind
from dmmkit.data import traces
from dmmkit.data.alphabets import BINARY, Word, as_alphabet
from dmmkit.data.strings import Strings
from dmmkit.errors import LearnerError
from dmmkit.models.protocols import Model, ScoringModel, SymbolicModel
from dmmkit.support import phrases


# These two run for every batch. `isinstance` with a protocol would take longer than a small batch.
def _is_symbolic(model: object) -> TypeGuard[SymbolicModel]:
    return getattr(model, "automaton", None) is not None


def _is_scoring(model: object) -> TypeGuard[ScoringModel]:
    return hasattr(model, "classes") and hasattr(model, "scores")


def classes_of(model: Model) -> tuple[str, ...]:
    """Return the names of a model's outputs, which are 0 and 1 for an acceptor."""
    if _is_symbolic(model):
        return model.automaton.output_alphabet
    return as_alphabet(model.classes) if _is_scoring(model) else BINARY


def kind_of(model: Model) -> Kind:
    """Return the kind of machine that a model computes: `dfa`, `moore` or `mealy`."""
    if _is_symbolic(model):
        return model.automaton.kind
    if _is_scoring(model) and getattr(model, "kind", None) == "mealy":
        return "mealy"
    return "dfa" if classes_of(model) == BINARY else "moore"


def outputs(model: Model, strings: Strings) -> NDArray[np.int32]:
    """Return the output at the end of each string, as a position in `classes_of(model)`.

    A Mealy model has no output for the empty string, which gets `MISSING`.
    """
    kind = kind_of(model)
    if kind == "dfa":
        return predictions(model, strings).astype(np.int32)
    if _is_symbolic(model):
        return model.automaton.final_outputs(strings)
    assert _is_scoring(model)
    positions = np.full(len(strings), MISSING, np.int32)
    shortest = 1 if kind == "mealy" else 0
    asked = strings.lengths >= shortest
    if asked.any():
        words = strings if asked.all() else strings.take(asked)
        shape = len(words), len(model.classes)
        positions[asked] = _best_classes(model.scores(words), shape, word_of_row=words.__getitem__)
    return positions


def step_outputs(model: Model, strings: Strings) -> NDArray[np.int32]:
    """Return the output after every symbol of every string, in one flat array."""
    if _is_symbolic(model):
        return model.automaton.step_outputs(strings)
    if (step_scores := getattr(model, "step_scores", None)) is None:
        return traces.at_each_step(partial(outputs, model), strings)

    def prefix(step: int) -> Word:
        string = int(strings.offsets.searchsorted(step, "right")) - 1
        return strings[string][: step + 1 - strings.offsets[string]]

    shape = len(strings.symbols), len(classes_of(model))
    return _best_classes(step_scores(strings), shape, prefix)


def _best_classes(
    scores: ArrayLike, shape: tuple[int, int], word_of_row: Callable[[int], Word]
) -> NDArray[np.int32]:
    """Validate a model's scores, and return each row's highest column. The first wins a tie."""
    table = np.asarray(scores)
    if table.shape != shape or table.dtype.kind not in "biuf":
        raise LearnerError(
            f"The model's scores must be numbers in the shape {shape}, a column for each class. "
            f"It gave {table.dtype} in the shape {table.shape}."
        )
    if (is_nan := np.isnan(table)).any():
        word = phrases.word_text(word_of_row(int(is_nan.any(axis=1).argmax())), most=60)
        raise LearnerError(f"For {word}, the model gave a score that is not a number.")
    return table.argmax(axis=1).astype(np.int32)


def inconsistent_answers(word: Word) -> LearnerError:
    return LearnerError(
        f"The model gave two different answers for {phrases.word_text(word, most=60)}, so no "
        "machine computes it. Is dropout left on, or a state kept between calls? Or does the rest "
        "of a batch reach the answer, as through padding or a missing batch_first=True?"
    )


def predictions(model: Model, strings: Strings) -> NDArray[np.bool_]:
    """Return an acceptor's answers as bools. It may give bools, or numbers that are 0 or 1."""
    answers = model.predict(strings)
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
            f"The model answered {answer!r:.60} for {phrases.word_text(strings[wrong], most=60)}, "
            f"not True, False, 1 or 0.{hint}"
        )
    return array.astype(bool)
