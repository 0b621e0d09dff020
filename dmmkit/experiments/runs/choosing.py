"""Which learner to train when the user names none.

Each learner has `Tags` that say what it takes, what it suits and what it costs. They narrow the
field first. If several learners remain, part of the training strings is held out, and each is
trained on the rest, cheapest first, until one is nearly perfect. The winner is the one with the
best balanced rate (the harmonic mean of the labels' recalls) on the held-out strings. At worst,
then, choosing costs one more training of each learner.

The `RunSpec` describes the run, and has a `Trainer`, a learner with its settings, for each learner
that is installed. The target is the machine that labels the strings, if there is one. A window is
the last few inputs, which are all that some networks read. State merging is the family of learners,
such as RPNI, that fold a tree of the strings' prefixes into an automaton.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from dmmkit.data.sample import Sample, first_occurrences
from dmmkit.errors import DmmkitError, LearnerError
from dmmkit.experiments.runs.fit import Fit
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
"""With this many, an accuracy has a standard error under two points, enough to rank learners."""
_GOOD_ENOUGH = 0.99
"""At this balanced rate, a costlier learner has too little to gain to be worth trying."""
_HIGHEST_COST = 50
"""Costs only rank the learners. Above this, as the RNN is, one is chosen only as a last resort."""
_FEW_WINDOW_INPUTS = 64
"""A network that reads a window with more inputs than this takes seconds to fail, and up to half a
minute, so it is tried after the other learners."""
_MOST_WINDOW_INPUTS = 1024
"""With more inputs than this it takes minutes, and is not tried."""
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
    if spec.selection == Selection() and n_symbols > count:  # The user chose no strings.
        raise LearnerError(
            f"The target has {n_symbols:,} symbols, so the default {count:,} strings "
            "cannot show its transitions. To train on a part, give --learner and --train-size."
        )
    split = spec.strings.split(spec.seed)
    with progress.task("Choosing a learner"):
        trainer, reason = _choice(spec, split.training)
    notes = f"Chose the learner {trainer.name}, since {reason}.", *trainer.notes
    chosen = replace(spec, trainers=(replace(trainer, notes=notes),))
    # If any learner follows a paper, all get that paper's strings. The chosen one may not do so.
    if chosen.follows_paper != spec.follows_paper:
        split = chosen.strings.split(spec.seed)
    return chosen, split


def _choice(spec: RunSpec, training: Sample) -> tuple[Trainer, str]:
    """Return a learner and the reason for it. The spec lists its learners cheapest first."""
    left = [each for each in spec.trainers if each.takes(training)] or [spec.trainers[0]]
    left = _narrowed(left, lambda each: not each.doubts)  # A doubt says why it cannot succeed.
    target = spec.source.machine
    if windowed := [each for each in left if each.tags.windows]:
        if target is not None and target.has_only_delay_lines:
            return windowed[0], "the target is a function of recent signals"
        if "depth" in spec.settings or "depth" in spec.source.settings:
            return windowed[0], "a depth was given"
    all_accepted = target is None and training.kind == "dfa" and training.codes.all()
    if all_accepted and (suited := [each for each in left if each.tags.positive_only]):
        return suited[0], "every string is accepted"
    if spec.strings.takes_every_transition and len(left) > 1:
        # Each such string is needed, so holding some out would make a good learner look bad.
        return left[0], "it is the quickest, and the strings take every transition"

    reason = "it has the settings given" if spec.settings else "it suits the strings"
    suited = [each for each in left if each.tags.long_strings]
    if suited and _lacks_short_strings(training):
        left, reason = suited, "it suits a sample that has no short strings"
    left = _narrowed(left, lambda each: (each.tags.cost or 0) <= _HIGHEST_COST)
    # A window may have to span the longest string, with an input for each symbol at each delay.
    window_inputs = len(training.alphabet) * int(training.strings.lengths.max())
    if window_inputs > _MOST_WINDOW_INPUTS:
        left = _narrowed(left, lambda each: not each.tags.windows)
    elif window_inputs > _FEW_WINDOW_INPUTS:
        left.sort(key=lambda each: each.tags.windows)  # Those that read a window go last.
    if len(left) == 1:
        return left[0], reason
    return _best_held_out(replace(spec, tests=()), left, training)


def _narrowed(trainers: list[Trainer], suits: Callable[[Trainer], bool]) -> list[Trainer]:
    return list(filter(suits, trainers)) or trainers


def _lacks_short_strings(sample: Sample) -> bool:
    if sample.per_step:  # A label at each step is a label for each prefix, however short.
        return False
    # Past this length there are more possible prefixes than strings, so few strings share one.
    shared_length = math.log(len(sample), max(len(sample.alphabet), 2))
    return bool(np.quantile(sample.strings.lengths, _SHORT_SHARE) > shared_length + _EXTRA_LENGTH)


def _best_held_out(spec: RunSpec, trainers: list[Trainer], sample: Sample) -> tuple[Trainer, str]:
    """Train each learner in turn, and pass over one that fails. Of equals, the cheapest wins."""
    first_copies = first_occurrences(sample.strings)  # For each string, where it first occurs.
    distinct = np.unique(first_copies)
    count = min(len(distinct) // 5, max(_USUAL_HELD_OUT, len(distinct) // 20), _MOST_HELD_OUT)
    if count < _FEWEST_HELD_OUT:
        return trainers[0], "it is the quickest, and the strings are too few to hold any out"
    # Held-out strings come from the longer half, since a learner can least spare the short ones.
    lengths = sample.strings.lengths[distinct]
    rng = np.random.default_rng([spec.seed, 3])  # A stream apart from the one that drew strings.
    picked = rng.choice(distinct[lengths >= np.median(lengths)], count, replace=False)
    split = Split(training=sample.take(~np.isin(first_copies, picked)), testing=sample.take(picked))
    entries: list[tuple[float, Fit]] = []
    for trainer in trainers:
        with suppress(DmmkitError):
            fit = spec.fit(trainer, split, spec.seed)
            rate = _rate(spec, fit, to_beat=max((earlier for earlier, _ in entries), default=0))
            entries.append((rate, fit))
            if rate >= _GOOD_ENOUGH:
                break
    if not entries:
        return trainers[0], "no learner could be tried on part of the strings"
    (rate, best), *others = sorted(entries, key=lambda entry: entry[0], reverse=True)
    reason = f"it has a balanced rate of {percent_text(rate)}"
    reason += f" on {count:,} held-out training strings"
    if others:
        rates = ", ".join(f"{fit.learner} {percent_text(rate)}" for rate, fit in others)
        reason += f" ({rates})"
    if validation := best.held_out:
        validation = validation._replace(score=replace(validation.score, name="validation"))
    return replace(best.trainer, validation=validation), reason


def _rate(spec: RunSpec, fit: Fit, to_beat: float) -> float:
    """The held-out rate of a model or, if that is lower and the model could win, of its machine.

    A window that spans whole strings can score well on them, and yet give no useful machine.
    """
    rate = fit.balanced_rate or 0
    if rate > to_beat and fit.trainer.tags.windows:
        return min(rate, spec.extracted(fit).machine_test_score.balanced_rate or 0)
    return rate
