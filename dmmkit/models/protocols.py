"""What every learner and every model offers, and what some offer besides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Words as Words
from dmmkit.data.alphabets import Alphabet
from dmmkit.data.sample import Sample


@runtime_checkable
class Model(Protocol):
    """A classifier of strings.

    It may also have a `history`, which is a `History`, and `chosen`, which maps the settings that
    were left as None to the values that training took.
    """

    @property
    def alphabet(self) -> Alphabet: ...

    def predict(self, strings: Words) -> NDArray[np.bool_]:
        """One bool for each word. dmmkit passes a `Strings`; users may pass a list of words."""


@runtime_checkable
class ScoringModel(Protocol):
    """A model with other outputs than accept and reject. Its `predict` gives their names.

    It has `kind = "mealy"` if the empty string has no output. It may also have
    `step_scores(strings)`, with a row for each entry of `strings.symbols`, which saves scoring
    each prefix of a trace apart.
    """

    @property
    def classes(self) -> tuple[str, ...]: ...

    def scores(self, strings: Words) -> NDArray[np.floating]:
        """A row for each word and a column for each class. The highest is its last output."""


@dataclass(frozen=True)
class Tags:
    """What a learner takes and suits: its `tags`, as a class variable or a property."""

    classes: bool = False
    """It takes other labels than accept and reject."""
    per_step: bool = False
    """It takes traces. Any other learner gets their prefixes, each with its last output."""
    noise: bool = False
    """It suits wrong labels, and reads `counts`. Any other gets each string's commonest label."""
    positive_only: bool = False
    """It learns from accepted strings alone."""
    windows: bool = False
    """It suits a target whose last few inputs fix its output, and no other."""
    feedback: bool = False
    """On traces its windows also hold its own last outputs, so they may fix the target's too."""
    long_strings: bool = False
    """It suits samples that lack the short strings, on which state merging relies."""
    uniform: bool = False
    """It follows a paper, and so wants the papers' strings: a uniform share of the short ones."""
    cost: int | None = None
    """With no learner named, those that suit are tried, cheapest first. None is never chosen, and
    one over 50 only for its settings."""


@dataclass(frozen=True)
class Hints:
    """What `learn` knows of a target's shape. None means unknown, or that it has no such thing."""

    depth: int | None = None
    """How many of the last inputs fix the output."""
    start_window: str | None = None
    """The inputs, oldest first, that are taken to precede every string, unless all are 0."""
    output_depth: int | None = None
    """How many of the last outputs it takes as well, for a learner with the tag `feedback`."""


@runtime_checkable
class HintedLearner(Protocol):
    """Without this hook, each hint fills the setting of its name, if that is None."""

    def hinted(self, hints: Hints) -> "Learner":
        """A copy with the settings that the hints suggest. Those that the user gave stay."""


@runtime_checkable
class Learner(Protocol):
    """A dataclass whose fields are its settings, each with a default. It never sees the target."""

    def fit(self, sample: Sample, seed: int) -> Model:
        """Train on the sample. The same sample and seed give the same model."""


@dataclass(frozen=True)
class History:
    """How training went: the mean loss and the share of wrong training strings, at some epochs."""

    epoch: NDArray[np.int64]
    loss: NDArray[np.float64]
    error: NDArray[np.float64]
    converged: bool
    """Whether the recipe's stopping rule was met, and not its cap on epochs."""

    @property
    def epochs(self) -> int:
        return int(self.epoch[-1]) if len(self.epoch) else 0


@runtime_checkable
class ResumableLearner(Protocol):
    def resume(self, model: Model, sample: Sample, seed: int) -> Model:
        """Train on from one of this learner's models, which stays as it is."""


@runtime_checkable
class SymbolicModel(Protocol):
    """A model that is an automaton already, as a state-merging learner's is."""

    @property
    def automaton(self) -> Automaton: ...


@runtime_checkable
class SavableModel(Protocol):
    def to_arrays(self) -> tuple[dict[str, Any], dict[str, NDArray[np.generic]]]:
        """Plain JSON data and named arrays, from which the learner's `restore` rebuilds it."""


@runtime_checkable
class RestoringLearner(Protocol):
    @staticmethod
    def restore(data: Mapping[str, Any], arrays: Mapping[str, NDArray[np.generic]]) -> Model:
        """Rebuild a model from a file's contents, which may be malformed and must be checked."""
