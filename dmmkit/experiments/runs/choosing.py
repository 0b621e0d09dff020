"""Which learner to train when the user names none.

Each learner has `Tags` that say what it takes, what it suits and what it costs. They narrow the
field first. If several learners remain, part of the training strings is held out, and each is
trained on the rest, cheapest first, until one is nearly perfect. The winner is the one with the
best balanced rate (the harmonic mean of the labels' recalls) on the held-out strings. At worst,
then, choosing costs one more training of each learner.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dmmkit.automata.machine import Machine
from dmmkit.data.sample import Sample, first_occurrences
from dmmkit.errors import DmmkitError, LearnerError
from dmmkit.experiments.runs.fit import Fit
from dmmkit.experiments.runs.held_out import HeldOut
from dmmkit.experiments.runs.sources import RunSource, is_prior
from dmmkit.experiments.runs.spec import RunSpec
from dmmkit.experiments.runs.training import Settings, Trainer, installed, share_settings
from dmmkit.experiments.sampling.draw import Split
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.models.protocols import Tags
from dmmkit.support.phrases import percent_text

_FEWEST_HELD_OUT = 10
"""Fewer held-out strings would rank the learners by luck."""
_USUAL_HELD_OUT = 200
"""A fifth of the strings is held out, up to this many. Past that only a twentieth is, since state
merging fails abruptly as its sample thins."""
_MOST_HELD_OUT = 1000
"""This many measure a rate to within two points, which is enough to rank the learners."""
_GOOD_ENOUGH = 0.99
"""At this balanced rate, a costlier learner has too little to gain to be worth trying."""
_HIGHEST_COST = 50
"""A learner whose tags give a higher cost is chosen only if the user's settings call for it."""
_MOST_WINDOW_INPUTS = 1024
"""A network that reads a window with more inputs than this takes minutes to train."""
_SHORT_SHARE = 0.1
"""A sample's short strings are its shortest tenth, so that a few stray ones do not count."""
_EXTRA_LENGTH = 8
"""State merging compares the labels of shared prefixes. It has almost none to compare when the
short strings run this many symbols past the length at which their prefixes stop being shared."""


class Choice(NamedTuple):
    trainer: Trainer
    reason: str
    """The clause that completes "Chose the learner …, since"."""
    validation: HeldOut | None = None
    """The learner's score on the held-out strings, if it was chosen by that."""


def candidates(source: RunSource, settings: Settings) -> list[Trainer]:
    """Return the learners that may be chosen and have all these settings, cheapest first."""
    costs = {each.name: each.tags.cost for each in installed() if each.tags.cost is not None}
    names = sorted(costs, key=lambda name: costs[name] or 0)
    if not names:
        raise LearnerError("No installed learner is chosen by default. Name one with --learner.")
    share_settings(names, settings)  # This refuses a setting that no learner has.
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


def require_enough_strings(spec: RunSpec) -> None:
    """Refuse a target with more symbols than default strings. No learner could find it."""
    target, count = spec.source.target, spec.strings.count
    if spec.selection != Selection() or target is None or target.is_symbolic:
        return
    if len(target.alphabet) > count:
        raise LearnerError(
            f"The target has {len(target.alphabet):,} symbols, so the default {count:,} strings "
            "cannot show its transitions. To train on a part, give --learner and --train-size."
        )


def choose(spec: RunSpec, settings: Settings, training: Sample) -> Choice:
    """Choose among the spec's trainers. A filter that would leave none of them is skipped."""
    left = [each for each in spec.trainers if not each.refusal(training)] or [spec.trainers[0]]
    left = [each for each in left if not each.doubts] or left
    for reason, suits in _deciding_facts(spec.source, settings, training):
        if suited := [each for each in left if suits(each.tags)]:
            return Choice(suited[0], reason)
    if spec.strings.takes_every_transition and len(left) > 1:
        # Each such string is needed, so holding some out would make a good learner look bad.
        return Choice(left[0], "it is the quickest, and the strings take every transition")

    reason = "it has the settings given" if settings else "it suits the strings"
    if _lacks_short_strings(training) and (suited := [e for e in left if e.tags.long_strings]):
        left, reason = suited, "it suits a sample that has no short strings"
    left = [each for each in left if (each.tags.cost or 0) <= _HIGHEST_COST] or left
    # A window may have to span the longest string, with an input for each symbol at each delay.
    if len(training.alphabet) * int(training.strings.lengths.max()) > _MOST_WINDOW_INPUTS:
        left = [each for each in left if not each.tags.windows] or left
    if len(left) == 1:
        return Choice(left[0], reason)
    split = _validation_split(training, spec.seed)
    if len(split.testing) < _FEWEST_HELD_OUT:
        return Choice(left[0], "it is the quickest, and the strings are too few to hold any out")
    return _best_on_held_out(replace(spec, tests=()), left, split)


def _deciding_facts(
    source: RunSource, settings: Settings, training: Sample
) -> list[tuple[str, Callable[[Tags], bool]]]:
    """List the facts that call for one kind of learner, each with the test of that kind's tags."""

    def reads_windows(tags: Tags) -> bool:
        return tags.windows and training.kind != "moore"

    found: list[tuple[str, Callable[[Tags], bool]]] = []
    if isinstance(source.content, Sample):
        if training.kind == "dfa" and training.codes.all():
            found.append(("every string is accepted", lambda tags: tags.positive_only))
    elif source.content.has_only_delay_lines and source.hints.depth:
        found.append(("the target is a function of recent inputs", reads_windows))
    elif source.content.has_only_delay_lines:
        reason = "the target is a function of recent inputs and outputs"
        found.append((reason, lambda tags: tags.feedback and training.per_step))
    if "depth" in settings:
        found.append(("a depth was given", reads_windows))
    for key, prior in settings.items():
        if is_prior(key) and isinstance(prior, Machine) and prior.is_acceptor and prior.is_symbolic:
            found.append(("the prior is a function of recent inputs", reads_windows))
    return found


def _lacks_short_strings(sample: Sample) -> bool:
    """A trace labels each of its own prefixes, so a sample of traces never lacks them."""
    shared_length = math.log(len(sample), max(len(sample.alphabet), 2))
    short = np.quantile(sample.strings.lengths, _SHORT_SHARE)
    return not sample.per_step and bool(short > shared_length + _EXTRA_LENGTH)


def _validation_split(sample: Sample, seed: int) -> Split:
    """Hold out strings from the longer half, since a learner can least spare the short ones."""
    rng = np.random.default_rng([seed, 3])  # A stream apart from the one that drew the strings.
    first = first_occurrences(sample.strings)
    distinct = np.unique(first)
    lengths = sample.strings.lengths[distinct]
    count = min(len(distinct) // 5, max(_USUAL_HELD_OUT, len(distinct) // 20), _MOST_HELD_OUT)
    picked = rng.choice(distinct[lengths >= np.median(lengths)], count, replace=False)
    return Split(sample.take(~np.isin(first, picked)), sample.take(picked), "")


def _best_on_held_out(spec: RunSpec, trainers: list[Trainer], split: Split) -> Choice:
    """Train each learner in turn, and pass over one that fails. Of equals, the cheapest wins."""
    fits: dict[str, Fit] = {}
    for trainer in trainers:
        with suppress(DmmkitError):
            fits[trainer.name] = spec.fit(trainer, split)
            if (fits[trainer.name].balanced_rate or 0) >= _GOOD_ENOUGH:
                break
    rates = {name: fit.balanced_rate or 0 for name, fit in fits.items()}
    winner = max(trainers, key=lambda each: rates.get(each.name, -1))
    if winner.name not in fits:
        return Choice(winner, "no learner could be tried on part of the strings")
    reason = (
        f"it has a balanced rate of {percent_text(rates.pop(winner.name))} on "
        f"{len(split.testing):,} held-out training strings"
    )
    if rates:
        others = ", ".join(f"{name} {percent_text(rate)}" for name, rate in rates.items())
        reason += f" ({others})"
    score = replace(fits[winner.name].test_score, name="validation")
    return Choice(winner, reason, HeldOut.of(fits[winner.name].model, split.training, score))
