"""`Run`: a trained model, the machine extracted from it, and three comparisons.

The comparisons are kept apart. The model against its machine is the `extraction`, with its
evidence. The machine against the target is the `comparison`, which is exact. The model against the
labels is in the scores, which a `Run` inherits from `Fit`. Each is computed when first asked for.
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
_FEWEST_LENGTHS = 20
"""`differing_share` goes at least this far, so that its trend shows after short training too."""
_MOST_LENGTHS = 1000
"""It goes no further, since its exact counts cost the square of the length."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Run(Fit, Displayable):
    """The result of `learn` for one learner.

    Attributes
    ----------
    learner, settings, seed
        The learner's name, all its settings as plain data, and the seed.
    target : Machine or None
        The machine that labelled the strings. It is None if the run began from a sample.
    training, testing : Sample
        The strings that were trained on, and those that were not.
    model : Model
        The trained model.
    extraction : Extraction
        The model's machine, with the evidence that the model computes it.
    covered : bool
        Whether the training strings were chosen so as to determine the target.
    notes : tuple of str
        Sentences on what was chosen for the user.
    extra_labels, refinements : int
        The labels that `refine` added (None without it), and the rounds that it took.
    command : str or None
        The command that repeats the run. It is None if the run began from Python objects.
    saved : str
        A sentence on where the run's files are, if it has any.

    Examples
    --------
    >>> run = dmmkit.learn("tomita-4", "rpni")
    >>> run.verdict
    'The rpni model learned the target: the two agree on every string.'
    >>> run.learned.accepts("1000"), run.test_accuracy
    (False, 1.0)
    """

    extraction: Extraction
    extract_seconds: float
    extra_labels: int | None = None
    refinements: int = 0
    command: str | None = None
    saved: str = ""

    @property
    def learned(self) -> Machine:
        """The machine that was extracted from the model."""
        return self.extraction.learned

    @property
    def learned_states(self) -> int | None:
        """The size of that machine when minimized, or None if it is too large to count."""
        return self.extraction.learned_states

    @property
    def formula(self) -> str | None:
        """That machine's formula or equations, if they are short enough to read."""
        return self.extraction.formula

    @property
    def evidence(self) -> Evidence:
        """Whether it is `proved`, only `tested` or `refuted` that the model computes it."""
        return self.extraction.evidence

    @property
    def method(self) -> str:
        """The method by which the machine was extracted."""
        return self.extraction.method

    @property
    def basis(self) -> str:
        """A sentence on how the evidence was obtained."""
        return self.extraction.basis

    @property
    def certificate(self) -> Certificate | None:
        """With a proof, the certificate that `verify` checks."""
        return self.extraction.certificate

    @property
    def tested_strings(self) -> int:
        """The number of strings on which the model was tested against its machine."""
        return self.extraction.tested_strings

    @property
    def fidelity(self) -> float:
        """The share of those strings on which the model and its machine agree."""
        return self.extraction.fidelity

    @property
    def held_out_strings(self) -> int:
        """How many training strings were held out from extraction, though not from training."""
        return self.extraction.held_out_strings

    @property
    def held_out_agreement(self) -> float | None:
        """The share of those strings on which the model and its machine agree."""
        return self.extraction.held_out_agreement

    @property
    def model_counterexample(self) -> Word | None:
        """A string on which the model and its machine differ, if one is known."""
        return self.extraction.model_counterexample

    @property
    def agrees_to_length(self) -> int | None:
        """Without a proof, the length up to which the model and its machine always agree."""
        return self.extraction.agrees_to_length

    @property
    def reach(self) -> str:
        """Without a proof, a sentence on how far the model and its machine agree."""
        return self.extraction.reach

    @cached_property
    def machine_test_score(self) -> Score:
        """The extracted machine's score on the same labels as `test_score`."""
        return machine_score(self.learned, self.testing, "testing", self.test_score.scored)

    @cached_property
    def machine_tests(self) -> tuple[Score, ...]:
        """The extracted machine's scores on the same labels as `tests`."""
        return tuple(machine_score(self.learned, s.sample, s.name, s.scored) for s in self.tests)

    @cached_property
    def comparison(self) -> Comparison | None:
        """The extracted machine against the target, or None if there is no target."""
        return None if self.target is None else compare(self.learned, self.target)

    @property
    def equivalent(self) -> bool | None:
        """Whether the extracted machine is the target, or None if there is no target."""
        return None if self.comparison is None else self.comparison.equivalent

    @property
    def counterexample(self) -> Word | None:
        """A shortest string on which the extracted machine and the target differ."""
        return None if self.comparison is None else self.comparison.counterexample

    @cached_property
    def equivalent_nonempty(self) -> bool | None:
        """For an acceptor not trained on the empty string, whether it is the target elsewhere."""
        target, learned = self.target, self.learned
        if target is None or target.is_symbolic or not (target.is_acceptor and learned.is_acceptor):
            return None
        if target.has_dont_cares or not self.training.strings.lengths.all():
            return None
        # A copy of the target's start state gives the empty string the learned machine's label.
        listed = target.listed()
        table = np.vstack([listed.transitions, listed.transitions[listed.start]])
        accepting = np.append(listed.accepting, learned.accepts(()))
        lenient = Automaton(table, accepting, len(table) - 1, listed.alphabet)
        return compare(learned, lenient).equivalent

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
    def headline(self) -> str:
        """The held-out score beside that of always giving the commonest label, as a sentence."""
        return narrative.headline(self)

    @property
    def verdict(self) -> str:
        """The run's outcome in one sentence."""
        return narrative.verdict(self)

    @property
    def warnings(self) -> list[str]:
        """Sentences that cast doubt on the scores or on the machine."""
        return narrative.warnings(self)

    def pictures(self) -> "list[Group]":
        """Return the drawings that Jupyter shows: the learned machine beside any target."""
        return reports.notebook.run_pictures(self)

    def _saved_as(self, sentence: str) -> "Run":
        """Copy the run with a new `saved`. Unlike `replace`, this keeps what has been measured."""
        run = copy(self)
        object.__setattr__(run, "saved", sentence)
        return run

    def to_json(self) -> dict[str, object]:
        """Return the run as the plain data that `learn --json` prints.

        Examples
        --------
        >>> dmmkit.learn("tomita-4", "rpni").to_json()["held_out"]["accuracy"]
        1.0
        """
        word, shares = self.counterexample, self.differing_share
        tests = zip(self.tests, self.machine_tests, strict=True)
        test = _scores(self.test_score, self.machine_test_score) if self.test_strings else None
        return {
            "learner": self.learner,
            "target": self.target_name,
            **self.extraction.to_json(),
            "counterexample": None if word is None else list(word),
            **{name: getattr(self, name) for name in _JSON_KEYS.split()},
            "held_out": None if self.held_out is None else self.held_out.to_json(),
            "test": test,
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
    """Return the model's score on a test set as JSON, with the machine's rates beside it."""
    own = {key: value for key, value in model.to_json().items() if key != "equivalent"}
    return own | {
        "machine_accuracy": machine.accuracy,
        "machine_balanced_rate": machine.balanced_rate,
    }


@dataclass(frozen=True, repr=False)
class Runs(Sequence[Run]):
    """The result of `learn` for a list of learners, which all got the same strings.

    It is a sequence of `Run`, indexed by position or by a learner's name, and prints as a table.

    Examples
    --------
    >>> runs = dmmkit.learn("tomita-4", ["rpni", "edsm"])
    >>> len(runs), runs["edsm"].learned_states
    (2, 4)
    """

    runs: tuple[Run, ...]
    saved: str = ""

    @property
    def command(self) -> str | None:
        """The command that repeats the runs, or None if they began from Python objects."""
        return self.runs[0].command

    def __len__(self) -> int:
        return len(self.runs)

    @overload
    def __getitem__(self, index: int | str) -> Run: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Run, ...]: ...
    def __getitem__(self, index: int | str | slice) -> Run | tuple[Run, ...]:
        if isinstance(index, str):
            return {run.learner: run for run in self.runs}[index]
        return self.runs[index]

    def to_json(self) -> list[dict[str, object]]:
        """Return each run as plain data.

        Examples
        --------
        >>> [each["learner"] for each in dmmkit.learn("tomita-1", ["rpni"]).to_json()]
        ['rpni']
        """
        return [run.to_json() for run in self.runs]

    def __repr__(self) -> str:
        return f"{narrative.runs_text(self.runs)}\n{self.saved}".rstrip()
