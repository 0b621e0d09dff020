"""Which learner to train when the user names none.

The learners' tags say which of them take the strings and suit them. If several do, they are tried
on part of the training strings, cheapest first, until one gives a machine that leaves nothing to
explain on the rest.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dmmkit.data.sample import Sample, first_occurrences
from dmmkit.errors import DmmkitError, LearnerError
from dmmkit.experiments.runs.fit import Fit
from dmmkit.experiments.runs.run import Run
from dmmkit.experiments.runs.sources import RunSource, is_prior
from dmmkit.experiments.runs.spec import RunSpec
from dmmkit.experiments.runs.training import Settings, Trainer, installed, share_settings
from dmmkit.experiments.sampling.draw import Split
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.logic.function import MappingFunction
from dmmkit.models.protocols import Tags
from dmmkit.support.phrases import percent_text

_FEWEST_HELD_OUT, _USUAL_HELD_OUT, _MOST_HELD_OUT = 10, 200, 1000
"""A fifth of the strings, up to the usual number; past that a twentieth, since state merging
fails abruptly as its sample thins."""
_GOOD_ENOUGH, _FAIR = 0.99, 0.85
"""The second is enough once a learner that suits noise has had its turn: the rest may be noise."""
_DEAREST = 50
"""A learner that costs more is chosen only for its settings."""
_FEW_INPUTS, _MOST_INPUTS = 128, 1024
"""Past the first a window takes seconds to lose, so it goes last; past the second, minutes."""
_SHORT_SHARE, _SPARSE_DEPTH = 0.1, 8
"""Strings are long if even their shortest tenth run so far past the depth at which they part."""


@dataclass(eq=False)
class _Contender:
    """A learner in the contest. Its rates are balanced, and on the held-out strings."""

    spec: RunSpec
    trainer: Trainer
    fit: Fit

    @property
    def model_rate(self) -> float:
        return self.fit.balanced_rate or 0

    @property
    def rate(self) -> float:
        """Of its machine."""
        return (self._run and self._run.machine_test_score.balanced_rate) or 0

    @property
    def states(self) -> float:
        return (self._run and self._run.learned_states) or math.inf

    @cached_property
    def _run(self) -> Run | None:
        """A machine with more states than there are strings explains nothing, so none is listed."""
        with suppress(DmmkitError):
            return self.spec.extracted(self.fit, max_states=len(self.fit.training))
        return None


def candidates(source: RunSource, settings: Settings) -> list[Trainer]:
    """The learners that may be tried unasked and have all these settings, cheapest first."""
    usual = [each for each in installed() if each.tags.cost is not None]
    names = [each.name for each in sorted(usual, key=lambda each: each.tags.cost or 0)]
    if not names:
        raise LearnerError("No installed learner can be chosen unasked. Name one with --learner.")
    share_settings(names, settings)
    found, refusals = [], []
    for name in names:
        try:
            (own,) = share_settings([name], settings)
        except DmmkitError:
            continue
        try:
            found.append(Trainer.of(name, own, source))
        except LearnerError as refusal:
            refusals.append(refusal)
    if not found:
        lack = LearnerError("No one learner has all these settings. Name one with --learner.")
        raise refusals[0] if refusals else lack
    return found


def require_a_chance(spec: RunSpec) -> None:
    """A table over very many symbols would keep each learner busy for minutes, to no end."""
    target, count = spec.source.target, spec.strings.count
    unasked = spec.selection == Selection()
    if unasked and target is not None and target.is_listed and len(target.alphabet) > count:
        raise LearnerError(
            f"The target has {len(target.alphabet):,} symbols, so the default {count:,} strings "
            "cannot show its transitions. To train on a part, give --learner and --train-size."
        )


def chosen(spec: RunSpec, settings: Settings, training: Sample) -> tuple[Trainer, str]:
    """One of the spec's trainers, and the sentence that explains it."""
    trainer, reason = _choice(spec, settings, training)
    return trainer, f"Chose the learner {trainer.name}, since {reason}."


def _choice(spec: RunSpec, settings: Settings, training: Sample) -> tuple[Trainer, str]:
    left = [each for each in spec.trainers if not each.refusal(training)] or [spec.trainers[0]]

    def narrow(test: Callable[[Trainer], bool]) -> bool:
        """Keep those that pass, unless none does."""
        passing = list(filter(test, left))
        left[:] = passing or left
        return bool(passing)

    narrow(lambda each: not each.doubts)
    for reason, suits in _certainties(spec.source, settings, training):
        if narrow(lambda each: suits(each.tags)):  # noqa: B023
            return left[0], reason
    if spec.strings.takes_every_move and len(left) > 1:
        # A contest would hold out part of the cover, and so mislead.
        return left[0], "it is the quickest, and the strings take every transition"
    split = _held_out(training, spec.seed)
    if len(left) > 1 and len(np.unique(split.testing.codes)) == 1 < len(np.unique(training.codes)):
        return left[0], "it is the quickest, and a label is too rare for a contest"
    reason = "it has the settings given" if settings else "it suits the strings"
    if training.conflict() and narrow(lambda each: each.tags.noise):
        reason = "it suits labels that contradict one another"
    if _are_long(training) and narrow(lambda each: each.tags.long_strings):
        reason = "it suits a sample that has no short strings"
    # A window may have to span the longest string, with an input for each symbol at each delay.
    inputs = len(training.alphabet) * int(training.strings.lengths.max())
    narrow(lambda each: (each.tags.cost or 0) <= _DEAREST)
    narrow(lambda each: not each.tags.windows or inputs <= _MOST_INPUTS)
    left.sort(key=lambda each: each.tags.windows and inputs > _FEW_INPUTS)
    if len(left) == 1:
        return left[0], reason
    if len(split.testing) < _FEWEST_HELD_OUT:
        return left[0], "it is the quickest, and the strings are too few for a contest"
    return _contest(replace(spec, tests=(), method="auto"), left, split)


def _certainties(
    source: RunSource, settings: Settings, training: Sample
) -> list[tuple[str, Callable[[Tags], bool]]]:
    """What is known of the target that calls for one kind of learner, and which kind."""

    def windows(tags: Tags) -> bool:
        return tags.windows and training.kind != "moore"

    found: list[tuple[str, Callable[[Tags], bool]]] = []
    if isinstance(source.content, Sample):
        if training.kind == "dfa" and training.codes.all():
            found.append(("every string is accepted", lambda tags: tags.positive_only))
    elif source.content.is_formula and source.hints.depth:
        found.append(("the target is a function of recent inputs", windows))
    elif source.content.is_formula:
        reason = "the target is a function of recent inputs and outputs"
        found.append((reason, lambda tags: tags.feedback and training.per_step))
    if "depth" in settings:
        found.append(("a depth was given", windows))
    if any(is_prior(key) and isinstance(value, MappingFunction) for key, value in settings.items()):
        found.append(("the prior is a function of recent inputs", windows))
    return found


def _are_long(sample: Sample) -> bool:
    """A trace labels its own prefixes, so it is never long."""
    parting = math.log(len(sample), max(len(sample.alphabet), 2))
    short = np.quantile(sample.strings.lengths, _SHORT_SHARE)
    return not sample.per_step and bool(short > parting + _SPARSE_DEPTH)


def _held_out(sample: Sample, seed: int) -> Split:
    """From the longer half, since the short strings are those that a learner can least spare."""
    first, rng = first_occurrences(sample.strings), np.random.default_rng([seed, 3])
    distinct = np.unique(first)
    lengths = sample.strings.lengths[distinct]
    count = min(len(distinct) // 5, max(_USUAL_HELD_OUT, len(distinct) // 20), _MOST_HELD_OUT)
    picked = rng.choice(distinct[lengths >= np.median(lengths)], count, replace=False)
    held = np.isin(first, picked)
    return Split(sample.take(~held), sample.take(picked), "")


def _contest(spec: RunSpec, trainers: list[Trainer], split: Split) -> tuple[Trainer, str]:
    entries: list[_Contender] = []
    enough = _GOOD_ENOUGH
    for trainer in trainers:
        with suppress(DmmkitError):
            entries.append(_Contender(spec, trainer, spec.fit(trainer, split)))
            enough = _FAIR if trainer.tags.noise else enough
        if any(each.model_rate >= enough and each.rate >= enough for each in entries):
            break
    if not entries:
        return trainers[0], "no learner could be tried on part of the strings"

    def is_near(rate: float, best: float) -> bool:
        """Within a standard error."""
        return rate >= best - math.sqrt(best * (1 - best) / len(split.testing))

    # A machine is seldom better than its model, so a model that is far behind needs no extracting.
    finalists: list[_Contender] = []
    best = 0.0
    for entry in sorted(entries, key=lambda each: -each.model_rate):
        if is_near(entry.model_rate, best):
            best, finalists = max(best, entry.rate), [*finalists, entry]
    winner = min((each for each in finalists if is_near(each.rate, best)), key=lambda e: e.states)
    others = ", ".join(
        f"{each.trainer.name} {percent_text(each.rate if each in finalists else each.model_rate)}"
        for each in entries
        if each is not winner
    )
    smallest = ", and is the smallest of those near the best" * (winner.rate < best)
    return winner.trainer, (
        f"its machine has a balanced rate of {percent_text(winner.rate)} on "
        f"{len(split.testing):,} held-out training strings{f' ({others})' * bool(others)}{smallest}"
    )
