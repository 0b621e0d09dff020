"""`Run`: a trained model with its extracted machine, and three comparisons.

The three are kept apart: model against machine (`extraction`, whose evidence it is), machine
against target (`comparison`), and model against target (the scores, which a `Fit` has too).
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, overload

import numpy as np

from dmmkit.analysis.compare import Comparison, compare
from dmmkit.analysis.scores import Score, machine_score
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import Word
from dmmkit.errors import LimitError
from dmmkit.experiments import reports
from dmmkit.experiments.runs import narrative
from dmmkit.experiments.runs.fit import Fit
from dmmkit.extraction.result import Certificate, Evidence, Extraction
from dmmkit.support.notebook import Displayable

if TYPE_CHECKING:
    from dmmkit.drawing.shapes import Group

_JSON_KEYS = (
    "equivalent equivalent_nonempty learned_target verdict train_strings train_accuracy fitted "
    "covered test_strings test_accuracy balanced_rate unseen_window_accuracy epochs converged "
    "extra_labels refinements seed settings command train_seconds extract_seconds"
)
_FEWEST_LENGTHS, _MOST_LENGTHS = 20, 1000
"""Of `differing_share`, whose exact counts grow with the square of the length."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Run(Fit, Displayable):
    extraction: Extraction
    extract_seconds: float
    extra_labels: int | None = None
    """The labels that refining asked of the target. None when refining was off."""
    refinements: int = 0
    command: str | None = None
    """The command that repeats the run. None when it began from objects in Python."""
    saved: str = ""
    """A sentence on where its files are, if it has any."""

    @property
    def learned(self) -> Machine:
        return self.extraction.learned

    @property
    def learned_states(self) -> int | None:
        return self.extraction.learned_states

    @property
    def formula(self) -> str | None:
        return self.extraction.formula

    @property
    def evidence(self) -> Evidence:
        return self.extraction.evidence

    @property
    def method(self) -> str:
        return self.extraction.method

    @property
    def basis(self) -> str:
        return self.extraction.basis

    @property
    def certificate(self) -> Certificate | None:
        return self.extraction.certificate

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
    def agrees_to_length(self) -> int | None:
        return self.extraction.agrees_to_length

    @property
    def reach(self) -> str:
        return self.extraction.reach

    @cached_property
    def machine_test_score(self) -> Score:
        return machine_score(self.learned, self.testing, "testing")

    @cached_property
    def machine_tests(self) -> tuple[Score, ...]:
        """As `tests`, for the extracted machine."""
        return tuple(machine_score(self.learned, s, name) for name, s in self.given_tests)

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
        """Equality on non-empty strings, where an acceptor's empty string was not trained on."""
        target, learned = self.target, self.learned
        if not isinstance(target, Automaton) or not target.kind == learned.kind == "dfa":
            return None
        if target.has_dont_cares or not self.training.strings.lengths.all():
            return None
        # The target from a new start state, which gives the empty string the machine's own label.
        table = np.vstack([target.transitions, target.transitions[target.start]])
        marks = np.append(target.accepting, learned.accepts(()))
        return compare(learned, Automaton(table, marks, len(table) - 1, target.alphabet)).equivalent

    @cached_property
    def differing_share(self) -> tuple[float, ...] | None:
        """For each length from 0, the exact share of strings on which machine and target differ."""
        if self.comparison is None:
            return None
        longest = min(max(2 * self.longest_trained, _FEWEST_LENGTHS), _MOST_LENGTHS)
        try:
            return tuple(map(float, self.comparison.differing_share(longest)))
        except LimitError:
            return None

    @property
    def learned_target(self) -> bool:
        """Whether the model is proved to compute the target, on every string."""
        return self.evidence == "proved" and bool(self.equivalent)

    @property
    def verdict(self) -> str:
        """The run's outcome in one sentence."""
        return narrative.verdict(self)

    @property
    def warnings(self) -> list[str]:
        """Sentences that cast doubt on the scores or on the machine."""
        return narrative.warnings(self)

    def pictures(self) -> "list[Group]":
        """What Jupyter shows."""
        return reports.notebook.run_pictures(self)

    def saved_as(self, sentence: str) -> "Run":
        """A copy that keeps what has been measured already."""
        run = copy(self)
        object.__setattr__(run, "saved", sentence)
        return run

    def to_json(self) -> dict[str, object]:
        word, shares = self.counterexample, self.differing_share
        tests = zip(self.tests, self.machine_tests, strict=True)
        return {
            "learner": self.learner,
            "target": self.target_name,
            **self.extraction.to_json(),
            "counterexample": None if word is None else list(word),
            **{name: getattr(self, name) for name in _JSON_KEYS.split()},
            "test": _scores(self.test_score, self.machine_test_score)
            if self.test_strings
            else None,
            "tests": [{"file": own.name} | _scores(own, machine) for own, machine in tests],
            "accuracy_by_length": [row._asdict() for row in self.accuracy_by_length],
            "differing_share": None if shares is None else list(shares),
            "warnings": self.warnings,
            "notes": [*self.notes, *self.warnings],
        }

    def __str__(self) -> str:
        return f"{narrative.run_text(self)}\n{self.saved}".rstrip()

    def __repr__(self) -> str:
        return f"<run: {self.verdict}>"


def _scores(model: Score, machine: Score) -> dict[str, object]:
    own = {key: value for key, value in model.to_json().items() if key != "equivalent"}
    return own | {
        "machine_accuracy": machine.accuracy,
        "machine_balanced_rate": machine.balanced_rate,
    }


@dataclass(frozen=True, repr=False)
class Runs(Sequence[Run]):
    """The runs of several learners on one target."""

    runs: tuple[Run, ...]
    saved: str = ""

    @property
    def command(self) -> str | None:
        return self.runs[0].command

    def __len__(self) -> int:
        return len(self.runs)

    @overload
    def __getitem__(self, index: int | str) -> Run: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Run, ...]: ...
    def __getitem__(self, index: int | str | slice) -> Run | tuple[Run, ...]:
        """By position, or by the learner's name."""
        if isinstance(index, str):
            return {run.learner: run for run in self.runs}[index]
        return self.runs[index]

    def to_json(self) -> list[dict[str, object]]:
        return [run.to_json() for run in self.runs]

    def __repr__(self) -> str:
        return f"{narrative.runs_text(self.runs)}\n{self.saved}".rstrip()
