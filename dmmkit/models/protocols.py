"""The protocols that learners and their models follow.

A *learner* is a training method with its settings. Its `fit` takes labelled strings and returns a
*model*, which classifies strings. `Learner` and `Model` are all that a plugin must provide. The
other protocols are optional: dmmkit recognizes each by its attributes, so nothing is inherited.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Words as Words
from dmmkit.data.alphabets import Alphabet
from dmmkit.data.sample import Sample


@runtime_checkable
class Model(Protocol):
    """A classifier of strings: any object with an `alphabet` and a `predict` method.

    A model may also have `history`, which is a `History`, and `chosen`, a mapping from each
    setting that was left as None to the value that training chose for it. One that was
    trained on a circuit has `signal_names`, by which `prove` matches it with other circuits.

    Examples
    --------
    >>> class EvenLength:
    ...     alphabet = ("a", "b")
    ...
    ...     def predict(self, strings):
    ...         return np.array([len(word) % 2 == 0 for word in strings])
    >>> dmmkit.extract(EvenLength()).learned_states
    2
    """

    @property
    def alphabet(self) -> Alphabet:
        """The symbols that the model reads."""

    def predict(self, strings: Words) -> NDArray[np.bool_]:
        """Accept or reject each word.

        Parameters
        ----------
        strings : Strings or iterable of words
            dmmkit passes a `Strings`, which may be empty. Users may pass a list.

        Returns
        -------
        ndarray of bool
            One answer for each word. It must not depend on the other words of the batch.

        Examples
        --------
        >>> model = dmmkit.AutomatonModel(dmmkit.minimize("tomita-4"), "mine")
        >>> model.predict(["001", "000"])
        array([ True, False])
        """


class SignalNames(NamedTuple):
    """The names of the bits of a model's symbols and of its outputs, in order."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    def attach_to(self, model: Model) -> None:
        """Set the model's `signal_names`, even if it is a frozen dataclass."""
        with suppress(AttributeError):  # A model with slots stays unnamed.
            object.__setattr__(model, "signal_names", self)


@runtime_checkable
class ScoringModel(Protocol):
    """A model with other outputs than accept and reject. Its `predict` returns their names.

    A model that gives no output for the empty string has `kind = "mealy"`. It may also have
    `step_scores(strings)`, which returns a row of scores after every symbol of every string, so
    that dmmkit need not score each prefix separately.

    Examples
    --------
    >>> class LengthModThree:
    ...     alphabet, classes = ("a",), ("x", "y", "z")
    ...
    ...     def scores(self, strings):
    ...         return np.eye(3)[[len(word) % 3 for word in strings]]
    ...
    ...     def predict(self, strings):
    ...         return np.array(self.classes)[self.scores(strings).argmax(axis=1)]
    >>> dmmkit.extract(LengthModThree()).learned.run("aaa")
    ['y', 'z', 'x']
    """

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the model's outputs."""

    def scores(self, strings: Words) -> NDArray[np.floating]:
        """Score each class for each word.

        Parameters
        ----------
        strings : Strings or iterable of words
            The words to classify.

        Returns
        -------
        ndarray of shape (words, classes)
            The highest score of a row gives the output at the end of that word.

        Examples
        --------
        >>> sample = dmmkit.Sample.from_strings(["0", "1", "11"], ["x", "y", "z"])
        >>> dmmkit.make_learner("idnn").fit(sample, 0).scores(["1"]).shape
        (1, 3)
        """


@dataclass(frozen=True)
class Tags:
    """Which samples a learner accepts and which it suits. A learner gives them as its `tags`.

    Parameters
    ----------
    classes : bool
        The learner accepts other labels than accept and reject.
    per_step : bool
        It accepts traces, which have an output after each symbol. Any other learner gets the
        prefixes of the traces, each labelled with its last output.
    noise : bool
        It tolerates wrong labels, and reads the sample's `counts`. Any other learner gets only
        the commonest label of each string.
    positive_only : bool
        It learns from accepted strings alone.
    windows : bool
        It suits only a target whose last few inputs determine the output.
    feedback : bool
        On traces it also reads its own last outputs, so the target may depend on those too.
    long_strings : bool
        It suits samples that lack the short strings on which state merging relies.
    uniform : bool
        It follows a paper, and wants that paper's sample: a uniform share of the short strings.
    cost : int, optional
        When the user names no learner, those that suit the sample are tried from the lowest cost
        up. A learner with no cost is never chosen, and one with a cost over 50 is chosen only if
        the user gives one of its settings.

    Examples
    --------
    >>> dmmkit.make_learner("rpni").tags.classes
    True
    """

    classes: bool = False
    per_step: bool = False
    noise: bool = False
    positive_only: bool = False
    windows: bool = False
    feedback: bool = False
    long_strings: bool = False
    uniform: bool = False
    cost: int | None = None


@dataclass(frozen=True)
class Hints:
    """What `learn` tells a learner about the shape of its target.

    Each hint fills the learner's setting of the same name, if that setting is None. A hint is
    itself None if it is unknown or does not apply.

    Parameters
    ----------
    depth : int, optional
        How many of the last inputs determine the output.
    start_window : str, optional
        The inputs that are taken to precede every string, oldest first. None if all are 0.
    output_depth : int, optional
        How many of the last outputs are needed too, for a learner with the tag `feedback`.

    Examples
    --------
    >>> dmmkit.Hints(depth=3)
    Hints(depth=3, start_window=None, output_depth=None)
    """

    depth: int | None = None
    start_window: str | None = None
    output_depth: int | None = None


@runtime_checkable
class Learner(Protocol):
    """A training method: a dataclass whose fields are its settings, each with a default.

    A learner sees only the sample, and never the target that labelled it.

    Examples
    --------
    >>> sample = dmmkit.Sample.from_strings(["", "a", "aa", "aaa"], [True, False, True, False])
    >>> dmmkit.make_learner("rpni").fit(sample, seed=0).predict(["aaaa"])
    array([ True])
    """

    def fit(self, sample: Sample, seed: int) -> Model:
        """Train a model.

        Parameters
        ----------
        sample : Sample
            The labelled training strings.
        seed : int
            The source of all randomness: the same sample and seed must give the same model.

        Returns
        -------
        Model
            The trained model, over the sample's alphabet.

        Raises
        ------
        DmmkitError
            If the learner cannot use the sample, as when it is empty.

        Examples
        --------
        >>> sample = dmmkit.Sample.from_strings(["0", "1"], [False, True])
        >>> dmmkit.make_learner("rpni").fit(sample, seed=0).alphabet
        ('0', '1')
        """


@runtime_checkable
class ResumableLearner(Protocol):
    """A learner that can continue training, which `learn --refine` uses."""

    def resume(self, model: Model, sample: Sample, seed: int) -> Model:
        """Return a new model trained on from one of this learner's own, which stays unchanged."""


@dataclass(frozen=True)
class History:
    """How training went. A model offers it as its `history`, and reports plot it.

    Parameters
    ----------
    epoch : ndarray of int
        The epochs at which measurements were taken, in rising order.
    loss : ndarray of float
        The mean loss at each of those epochs.
    error : ndarray of float
        The share of training strings that were misclassified at each.
    converged : bool
        True if training met its stopping rule, and False if it reached its cap on epochs.

    Examples
    --------
    >>> dmmkit.History(np.array([1, 8]), np.array([0.7, 0.1]), np.array([0.5, 0.0]), True).epochs
    8
    """

    epoch: NDArray[np.int64]
    loss: NDArray[np.float64]
    error: NDArray[np.float64]
    converged: bool

    @property
    def epochs(self) -> int:
        """The last epoch that was recorded, or 0 if there is none."""
        return int(self.epoch[-1]) if len(self.epoch) else 0


@runtime_checkable
class SymbolicModel(Protocol):
    """A model that already is an automaton, as that of a state-merging learner is.

    Examples
    --------
    >>> model = dmmkit.AutomatonModel(dmmkit.minimize("tomita-4"), learner="mine")
    >>> isinstance(model, dmmkit.SymbolicModel), dmmkit.extract(model).evidence
    (True, 'proved')
    """

    @property
    def automaton(self) -> Automaton:
        """The automaton that gives the same answers as `predict`."""


@runtime_checkable
class SavableModel(Protocol):
    """A model that can be written to a model file."""

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, NDArray[np.generic]]]:
        """Return the plain JSON data and named arrays that the learner's `restore` reads back."""


@runtime_checkable
class RestoringLearner(Protocol):
    """A learner whose models can be read from a model file."""

    @staticmethod
    def restore(data: Mapping[str, Any], arrays: Mapping[str, NDArray[np.generic]]) -> Model:
        """Rebuild a model from a file's contents, which may be malformed and must be checked."""
