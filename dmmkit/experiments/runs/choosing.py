"""Which learner to train when the user names none.

Each learner has `Tags` that say what it takes, what it suits and what it costs. They narrow the
field first. If several learners remain, part of the training strings is held out, and each is
trained on the rest, cheapest first, until one is nearly perfect. The winner is the one with the
best balanced rate (the harmonic mean of the labels' recalls) on the held-out strings. At worst,
then, choosing costs one more training of each learner.
"""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from dmmkit.data.sample import Sample, first_occurrences
from dmmkit.errors import DmmkitError, LearnerError
from dmmkit.experiments.runs.spec import RunSpec
from dmmkit.experiments.runs.training import Trainer
from dmmkit.experiments.sampling.draw import Split
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.support import progress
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


def with_chosen_learner(spec: RunSpec) -> tuple[RunSpec, Split]:
    """Choose among the spec's learners. Return the spec and strings as if that one were named."""
    offered = [each for each in spec.trainers if each.tags.cost is not None]
    if not offered:
        raise LearnerError("No default learner takes all these settings. Name one with --learner.")
    spec = replace(spec, trainers=tuple(sorted(offered, key=lambda each: each.tags.cost or 0)))
    target, count = spec.source.machine, spec.strings.count
    n_symbols = 0 if target is None or target.is_symbolic else len(target.alphabet)
    if spec.selection == Selection() and n_symbols > count:
        raise LearnerError(
            f"The target has {n_symbols:,} symbols, so the default {count:,} strings "
            "cannot show its transitions. To train on a part, give --learner and --train-size."
        )
    split = spec.strings.split(spec.seed)
    with progress.task("Choosing a learner"):
        trainer, reason = _choice(spec, split.training)
    notes = f"Chose the learner {trainer.name}, since {reason}.", *trainer.notes
    chosen = replace(spec, trainers=(replace(trainer, notes=notes),))
    if chosen.follows_paper != spec.follows_paper:  # The strings were drawn to suit another.
        split = chosen.strings.split(spec.seed)
    return chosen, split


def _choice(spec: RunSpec, training: Sample) -> tuple[Trainer, str]:
    """Return a learner and the reason for it. A filter that would leave none is skipped."""
    left = [each for each in spec.trainers if each.takes(training)] or [spec.trainers[0]]
    left = [each for each in left if not each.doubts] or left
    target, lengths = spec.source.machine, training.strings.lengths
    if windowed := [each for each in left if each.tags.windows]:
        if target is not None and target.has_only_delay_lines:
            return windowed[0], "the target is a function of recent signals"
        if "depth" in {**spec.settings, **spec.source.settings}:
            return windowed[0], "a depth was given"
    is_positive = target is None and training.kind == "dfa" and training.codes.all()
    if is_positive and (suited := [each for each in left if each.tags.positive_only]):
        return suited[0], "every string is accepted"
    if spec.strings.takes_every_transition and len(left) > 1:
        # Each such string is needed, so holding some out would make a good learner look bad.
        return left[0], "it is the quickest, and the strings take every transition"

    reason = "it has the settings given" if spec.settings else "it suits the strings"
    # A trace labels each of its own prefixes, so a sample of traces never lacks short strings.
    shared_length = math.log(len(training), max(len(training.alphabet), 2))
    is_long = np.quantile(lengths, _SHORT_SHARE) > shared_length + _EXTRA_LENGTH
    if is_long and not training.per_step and (suited := [e for e in left if e.tags.long_strings]):
        left, reason = suited, "it suits a sample that has no short strings"
    left = [each for each in left if (each.tags.cost or 0) <= _HIGHEST_COST] or left
    # A window may have to span the longest string, with an input for each symbol at each delay.
    if len(training.alphabet) * int(lengths.max()) > _MOST_WINDOW_INPUTS:
        left = [each for each in left if not each.tags.windows] or left
    if len(left) == 1:
        return left[0], reason
    return _best_held_out(replace(spec, tests=()), left, training)


def _best_held_out(spec: RunSpec, trainers: list[Trainer], sample: Sample) -> tuple[Trainer, str]:
    """Train each learner in turn, and pass over one that fails. Of equals, the cheapest wins."""
    first = first_occurrences(sample.strings)
    distinct = np.unique(first)
    count = min(len(distinct) // 5, max(_USUAL_HELD_OUT, len(distinct) // 20), _MOST_HELD_OUT)
    if count < _FEWEST_HELD_OUT:
        return trainers[0], "it is the quickest, and the strings are too few to hold any out"
    # They come from the longer half, since a learner can least spare the short ones.
    lengths = sample.strings.lengths[distinct]
    rng = np.random.default_rng([spec.seed, 3])  # A stream apart from the one that drew strings.
    picked = rng.choice(distinct[lengths >= np.median(lengths)], count, replace=False)
    split, fits = Split(sample.take(~np.isin(first, picked)), sample.take(picked)), []
    for trainer in trainers:
        with suppress(DmmkitError):
            fit = spec.fit(trainer, split, spec.seed)
            fits.append((fit.balanced_rate or 0, fit))
            if fits[-1][0] >= _GOOD_ENOUGH:
                break
    if not fits:
        return trainers[0], "no learner could be tried on part of the strings"
    (rate, best), *others = sorted(fits, key=lambda pair: -pair[0])
    reason = f"it has a balanced rate of {percent_text(rate)}"
    reason += f" on {count:,} held-out training strings"
    if others:
        reason += f" ({', '.join(f'{fit.learner} {percent_text(rate)}' for rate, fit in others)})"
    if found := best.held_out:
        found = found._replace(score=replace(found.score, name="validation"))
    return replace(best.trainer, validation=found), reason
