"""`Run`: a trained model, the machine extracted from it, and three comparisons.

The target is the machine that labelled the strings, if there was one. The comparisons are:

- the model against its machine. This is the `evidence`: "proved" equal, only "tested", or
  "refuted". A run inherits it from `Extraction`;
- the model against the labels. These are the scores, which a run inherits from `Fit`;
- the machine against the target. This is the `comparison`, which is exact.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, SupportsIndex, overload

import numpy as np

from dmmkit.analysis.compare import Comparison, compare
from dmmkit.analysis.scores import Score, machine_score
from dmmkit.automata.automaton import Automaton
from dmmkit.data.alphabets import Word
from dmmkit.errors import LimitError
from dmmkit.experiments.runs import narrative
from dmmkit.experiments.runs.fit import Fit
from dmmkit.extraction.result import Extraction
from dmmkit.support.results import Result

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
class Run(Fit, Extraction):
    """The result of `learn` for one learner. It has the attributes of an `Extraction` too.

    Attributes
    ----------
    target : Machine or None
        The machine that labelled the strings. It is None if the run began from a sample.
    target_name : str
        What the user called the target: a formula, a built-in name or a file's name.
    trainer : Trainer
        The learner. `learner` and `settings` give its name and settings.
    seed : int
        The seed of the strings, the training and the extraction.
    training, testing : Sample
        The strings that were trained on, and those that were not.
    given_tests : list of (str, Sample)
        The user's own test sets, each with its name. `tests` has the scores on them.
    model : Model
        The trained model. `learned` is the machine that was extracted from it.
    covered : bool
        Whether the training strings were chosen so as to determine the target.
    notes, doubts : tuple of str
        Sentences on what was chosen for the user, and on why the target may be out of reach.
    extra_labels, refinements : int
        The labels that `refine` added (None without it), and the rounds that it took.
    train_seconds, extract_seconds : float
        How long training and extraction took, over all the rounds.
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

    extract_seconds: float
    extra_labels: int | None = None
    refinements: int = 0
    command: str | None = None
    saved: str = ""

    headline = property(narrative.headline)  # A sentence on the held-out score.
    verdict = property(narrative.verdict)
    warnings = property(narrative.warnings)  # Sentences that cast doubt on the results.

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
        """If the empty string was not trained on, whether the machine is right on all others."""
        target, learned = self.target, self.learned
        if target is None or target.is_symbolic or not (target.is_acceptor and learned.is_acceptor):
            return None
        if target.has_dont_cares or (self.training.strings.lengths == 0).any():
            return None
        # The target gets a new start state: a copy of its own, but with the learned machine's label
        # for the empty string. No transition leads back to it, so no other string is affected.
        listed = target.listed()
        table = np.vstack([listed.transitions, listed.transitions[listed.start]])
        accepting = np.append(listed.accepting, learned.accepts(()))
        lenient = Automaton(table, accepting, start=len(table) - 1, alphabet=listed.alphabet)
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

    def _pictures(self) -> "list[Group]":
        """Return the drawings that Jupyter shows: the learned machine beside any target."""
        from dmmkit.drawing.display import machine_picture, pair_picture

        if self.target is None:
            return [machine_picture(self.learned)]
        machines = [self.learned, self.target]
        return [pair_picture(machines, ("learned", "target"), self.counterexample)]

    def to_json(self) -> dict[str, object]:
        word, shares = self.counterexample, self.differing_share
        tests = zip(self.tests, self.machine_tests, strict=True)
        test = _scores(self.test_score, self.machine_test_score) if self.test_strings else None
        return {
            "learner": self.learner,
            "target": self.target_name,
            **super().to_json(),
            "counterexample": None if word is None else list(word),
            **self._values(_JSON_KEYS),
            "held_out": None if self.held_out is None else self.held_out.to_json(),
            "test": test,
            "tests": [{"file": own.name} | _scores(own, machine) for own, machine in tests],
            "accuracy_by_length": [row._asdict() for row in self.accuracy_by_length],
            "differing_share": None if shares is None else list(shares),
            "warnings": self.warnings,
            "notes": [*self.notes, *self.warnings],
        }

    def _lines(self) -> Iterator[str]:
        yield from (narrative.run_text(self), self.saved)

    def __repr__(self) -> str:
        return f"<run: {self.verdict}>"


def _scores(model: Score, machine: Score) -> dict[str, object]:
    own = {key: value for key, value in model.to_json().items() if key != "equivalent"}
    return own | {f"machine_{key}": getattr(machine, key) for key in ("accuracy", "balanced_rate")}


class Runs(tuple[Run, ...], Result):
    """The result of `learn` for a list of learners, which all got the same strings.

    It is a tuple of `Run`, indexed by position or by a learner's name, and prints as a table.

    Examples
    --------
    >>> runs = dmmkit.learn("tomita-4", ["rpni", "edsm"])
    >>> len(runs), runs["edsm"].learned_states
    (2, 4)
    """

    saved = ""

    @property
    def command(self) -> str | None:
        """The command that repeats the runs, or None if they began from Python objects."""
        return self[0].command

    @overload
    def __getitem__(self, index: SupportsIndex | str) -> Run: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Run, ...]: ...
    def __getitem__(self, index: SupportsIndex | str | slice) -> Run | tuple[Run, ...]:
        if isinstance(index, str):
            return {run.learner: run for run in self}[index]
        return super().__getitem__(index)

    def to_json(self) -> list[dict[str, object]]:  # type: ignore[override]
        return [run.to_json() for run in self]

    def _lines(self) -> list[str]:
        return [narrative.runs_text(self), self.saved]

    __repr__ = Result.__str__
