"""`Run`: one learner, trained once, with its extracted machine and three comparisons.

The three are kept apart: model against machine (`extraction`, whose evidence it is), machine
against target (`comparison`), and model against target (the accuracies). Each is computed when it
is first asked for.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dmmkit.analysis.compare import Comparison, compare
from dmmkit.automata.automaton import Automaton
from dmmkit.data.alphabets import Word
from dmmkit.data.sample import Sample
from dmmkit.errors import LimitError
from dmmkit.experiments import reports
from dmmkit.experiments.runs import measures, narrative
from dmmkit.experiments.runs.measures import LengthAccuracy, Target
from dmmkit.extraction.result import Evidence, Extraction
from dmmkit.models.protocols import History, Model
from dmmkit.support.notebook import Displayable

if TYPE_CHECKING:
    from dmmkit.drawing.shapes import Group

_JSON_KEYS = (
    "equivalent equivalent_nonempty learned_target verdict train_strings train_accuracy "
    "test_strings test_accuracy unseen_window_accuracy epochs extra_labels refinements seed "
    "settings command train_seconds extract_seconds"
)


@dataclass(frozen=True, repr=False)
class Run(Displayable):
    learner: str
    settings: Mapping[str, Any]
    """All of the learner's settings, defaults included, as plain JSON data."""
    seed: int
    target_name: str
    """What the user gave: a formula, a built-in name or a file's path."""
    target: Target | None
    """None when the run began from a sample."""
    training: Sample
    """With the counterexamples that refining added, if any, at its end."""
    testing: Sample
    """Strings that were not trained on. It may be empty."""
    model: Model
    extraction: Extraction
    train_seconds: float
    extract_seconds: float
    notes: tuple[str, ...] = ()
    """Sentences on what was chosen for the user: the learner, the depth, the strings."""
    extra_labels: int | None = None
    """The labels that refining asked of the target. None when refining was off."""
    refinements: int = 0
    command: str | None = None
    """The command that repeats the run. None when it began from objects in Python."""
    saved: str = ""
    """A sentence on where its files are, if it has any."""

    @property
    def learned(self) -> Target:
        return self.extraction.learned

    @property
    def learned_states(self) -> int | None:
        return self.extraction.learned_states

    @property
    def evidence(self) -> Evidence:
        return self.extraction.evidence

    @property
    def tested_strings(self) -> int:
        return self.extraction.tested_strings

    @property
    def fidelity(self) -> float:
        return self.extraction.fidelity

    @property
    def model_counterexample(self) -> Word | None:
        return self.extraction.model_counterexample

    @property
    def history(self) -> History | None:
        return getattr(self.model, "history", None)

    @property
    def epochs(self) -> int | None:
        return None if self.history is None else self.history.epochs

    @property
    def train_strings(self) -> int:
        return len(self.training)

    @property
    def test_strings(self) -> int:
        return len(self.testing)

    @property
    def longest_trained(self) -> int:
        return int(self.training.strings.lengths.max())

    @cached_property
    def train_accuracy(self) -> float:
        return float(measures.correct(self.model, self.training).mean())

    @cached_property
    def _tests_passed(self) -> NDArray[np.bool_]:
        return measures.correct(self.model, self.testing)

    @property
    def test_accuracy(self) -> float | None:
        return measures.share(self._tests_passed)

    @cached_property
    def unseen_window_accuracy(self) -> float | None:
        """On test strings whose last window was not trained on, if the target is a function."""
        unseen = measures.unseen_windows(self.target, self.training.strings, self.testing.strings)
        return measures.share(self._tests_passed[unseen])

    @cached_property
    def accuracy_by_length(self) -> tuple[LengthAccuracy, ...]:
        """Model against target, far past `longest_trained`. Empty with no target."""
        if self.target is None:
            return ()
        rng = np.random.default_rng([self.seed, 1])
        return measures.accuracy_by_length(self.model, self.target, self.longest_trained, rng)

    @cached_property
    def comparison(self) -> Comparison | None:
        """`compare(learned, target)`, or None with no target."""
        return None if self.target is None else compare(self.learned, self.target)

    @property
    def equivalent(self) -> bool | None:
        return None if self.comparison is None else self.comparison.equivalent

    @property
    def counterexample(self) -> Word | None:
        return None if self.comparison is None else self.comparison.counterexample

    @cached_property
    def equivalent_nonempty(self) -> bool | None:
        """Equality on non-empty strings, where a paper's recipe left the empty one untrained."""
        if not isinstance(self.target, Automaton) or self.settings.get("recipe") != "paper":
            return None
        # The target from a new start state, which gives the empty string the machine's own label.
        table, marks = self.target.transitions, self.target.accepting
        table = np.vstack([table, table[self.target.start]])
        marks = np.append(marks, self.learned.accepts(()))
        forgiving = Automaton(table, marks, len(table) - 1, self.target.alphabet)
        return compare(self.learned, forgiving).equivalent

    @cached_property
    def differing_share(self) -> tuple[float, ...] | None:
        """For each length from 0, the exact share of strings on which machine and target differ."""
        if self.comparison is None:
            return None
        try:
            shares = self.comparison.differing_share(max(2 * self.longest_trained, 20))
        except LimitError:
            return None
        return tuple(map(float, shares))

    @property
    def learned_target(self) -> bool:
        """Whether the model is proved to compute the target, on every string."""
        return self.evidence == "proved" and bool(self.equivalent)

    @property
    def verdict(self) -> str:
        """The run's outcome in one sentence."""
        return narrative.verdict(self)

    def pictures(self) -> "list[Group]":
        """What Jupyter shows."""
        return reports.notebook.run_pictures(self)

    def saved_as(self, sentence: str) -> "Run":
        """A copy that keeps what has been measured already."""
        run = copy(self)
        object.__setattr__(run, "saved", sentence)
        return run

    def to_json(self) -> dict[str, Any]:
        keys = {name: getattr(self, name) for name in _JSON_KEYS.split()}
        word, shares = self.counterexample, self.differing_share
        return {
            "learner": self.learner,
            "target": self.target_name,
            **self.extraction.to_json(),
            "counterexample": None if word is None else list(word),
            **keys,
            "converged": None if self.history is None else bool(self.history.converged),
            "accuracy_by_length": [row._asdict() for row in self.accuracy_by_length],
            "differing_share": None if shares is None else list(shares),
            "notes": [*self.notes, *narrative.training_remarks(self)],
        }

    def __str__(self) -> str:
        return f"{narrative.run_text(self)}\n{self.saved}".rstrip()

    def __repr__(self) -> str:
        return f"<run: {self.verdict}>"


@dataclass(frozen=True, repr=False)
class Runs(Sequence[Run]):
    """The runs of several learners on one target."""

    runs: tuple[Run, ...]
    saved: str = ""

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, index: Any) -> Any:
        """By position, or by the learner's name."""
        if isinstance(index, str):
            return {run.learner: run for run in self.runs}[index]
        return self.runs[index]

    def to_json(self) -> list[dict[str, Any]]:
        return [run.to_json() for run in self.runs]

    def __repr__(self) -> str:
        return f"{narrative.runs_text(self.runs)}\n{self.saved}".rstrip()
