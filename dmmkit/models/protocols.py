"""What every learner and every model offers, and what some offer besides."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.data.alphabets import Alphabet
from dmmkit.data.sample import Sample


@runtime_checkable
class Model(Protocol):
    """A classifier of strings. It may also have a `history`, which is a `History`."""

    @property
    def alphabet(self) -> Alphabet: ...

    def predict(self, strings: Iterable[Any]) -> NDArray[np.bool_]:
        """One bool for each word. dmmkit passes a `Strings`; users may pass a list of words."""


@runtime_checkable
class Learner(Protocol):
    """A dataclass whose fields are its settings, each with a default. It never sees the target.

    Three settings have a meaning to `learn`: `recipe`, `depth` (None until `learn` or the learner
    finds it) and `prior` (a machine to start from).
    """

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
    def resume(self, model: Any, sample: Sample, seed: int) -> Model:
        """Train on from one of this learner's models, which stays as it is."""


@runtime_checkable
class SymbolicModel(Protocol):
    """A model that is an automaton already, as a state-merging learner's is."""

    @property
    def automaton(self) -> Automaton: ...


@runtime_checkable
class SavableModel(Protocol):
    def to_arrays(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Plain JSON data and named arrays, from which the learner's `restore` rebuilds it."""


@runtime_checkable
class RestoringLearner(Protocol):
    @staticmethod
    def restore(data: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Model:
        """Rebuild a model from a file's contents, which may be malformed and must be checked."""
