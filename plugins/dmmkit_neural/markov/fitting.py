"""From a sample to a machine: which searches run, for how long, and which result is kept.

Work is counted in nanoseconds of a fast processor, by estimates that a seed fixes.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count, cycle

import numpy as np
from threadpoolctl import threadpool_limits

from dmmkit import (
    AutomatonModel,
    History,
    LearnerError,
    LimitError,
    PrefixTree,
    Sample,
    Strings,
    make_learner,
    progress,
)
from dmmkit_neural.lanes import padded
from dmmkit_neural.markov import labels, patterns, walks
from dmmkit_neural.markov.labels import Restart
from dmmkit_neural.markov.learner import HMM, Source
from dmmkit_neural.markov.passes import Codes
from dmmkit_neural.markov.polish import Candidate, Trials, judged, polished

_PATTERN_WORK, _RESTART_WORK, _WALK_WORK = 0.7e9, 2.5e9, 2.5e9
_FIRST_POLISH, _LAST_POLISH = 5e7, 4e8
_MOST_SYMBOLS = 2**20
"""Of the sample, that the searches on labels use. More would only slow each trial."""

_RESTARTS = (
    Restart(states=32, kinds=8, staying=5, steps=400),
    Restart(states=32, kinds=256, staying=1, steps=400),
    Restart(states=32, kinds=8, staying=3, steps=400),
    Restart(states=64, kinds=256, staying=0, steps=800),
    Restart(states=32, kinds=8, staying=4, steps=400),
    Restart(states=64, kinds=8, staying=3, steps=800),
)
_FIRST_RESTARTS = 3
"""These always run, since patterns may fit where a smaller machine does too."""
_LEAST_STEPS = 30

_MERGING_STEPS, _MERGING_STEPS_A_SYMBOL = 4e8, 200
"""For all the runs, and for one. A run that needs more has gone wrong."""
_MERGING_DEPTH = 6
"""How far past the depth at which strings part the shortest tenth of them may end."""
_NOISES, _NOISY_ROUNDS = (0.1, 0.12, 0.04, 0.1, 0.2, 0.08), 5

_CLOSE = 40
"""Nats within which a source or a machine is still a rival to the best."""
_EXPLAINED = 0.15
"""A machine without errors settles the matter if it costs less than this many nats a label."""
_TIES, _MOST_NOISE = 3, 0.15
"""So does one at which this many searches end, unless its errors are more than noise would be."""
_NEGATIVE_COST = 8
"""Nats against a machine from walks for each rejected string that it accepts."""


def fit(settings: HMM, sample: Sample, seed: int) -> AutomatonModel:
    search = _Portfolio(settings, sample, np.random.default_rng(seed))
    # The matrices are too small to gain from threads, whose number would change the rounding.
    with progress.task("Searching for machines") as search.task, threadpool_limits(1, "blas"):
        best = search.run()
    loss, error = np.array(search.records).T.copy()
    history = History(np.arange(1, len(loss) + 1), loss, error, search.settled)
    return AutomatonModel.of(best.table, best.outputs, sample, "hmm", history)


class _Portfolio:
    task: progress.Task

    def __init__(self, settings: HMM, sample: Sample, rng: np.random.Generator) -> None:
        self.settings, self.rng = settings, rng
        self.distinct = _distinct(sample, rng)
        self.sample = self.distinct.take(self.distinct.strings.offsets[:-1] < _MOST_SYMBOLS)
        self.trials = Trials.of(self.sample, rng)
        self.found: list[Candidate] = []
        self.records: list[tuple[float, float]] = []
        self.settled = False
        self._restarts, self._work_left = cycle(_RESTARTS), settings.effort * _RESTART_WORK

    def run(self) -> Candidate:
        sample, source = self.distinct, self.settings.source
        has_walks = sample.kind == "dfa" and bool(sample.codes.any())
        if (source == "walks" and not has_walks) or (source == "patterns" and sample.per_step):
            needs = "accepted strings" if source == "walks" else "one label for each string"
            raise LearnerError(f"The hmm source {source} needs {needs}. Leave source unset.")
        if has_walks and (source == "walks" or (not source and sample.codes.all())):
            return self._from_walks()
        self._keep(self._polished(np.zeros((1, len(sample.alphabet)), np.int32), 0))
        merging = source == "merging" or (not source and _share_prefixes(self.sample))
        ruled = self._from_patterns(1) if self._uses("patterns") and not sample.per_step else np.inf
        if merging:
            self._from_merging([0])
        if self._uses("labels"):
            self._from_labels(_FIRST_RESTARTS)
        if has_walks and not source and not self._explained:
            with suppress(LimitError):
                # The strings pay for such a machine, so only its errors count against it.
                walked = self._from_walks()
                if walked.misfit + _CLOSE < min(each.size + each.misfit for each in self.found):
                    return walked
        if merging:
            self._from_merging(_NOISES * int(_NOISY_ROUNDS * self.settings.effort + 1))
        if not self._explained and ruled < self._best.length + _CLOSE:
            self._from_patterns(3)
        if self._uses("labels"):
            self._from_labels(None)
        self._keep(self._polished(self._best.table, _LAST_POLISH))
        self.settled = self._confirmed or not self._best.errors
        return self._best

    def _uses(self, source: Source) -> bool:
        return self.settings.source in (None, source)

    @property
    def _best(self) -> Candidate:
        return min(self.found, key=lambda candidate: candidate.length)

    @property
    def _explained(self) -> bool:
        return not self._best.errors and self._best.size < _EXPLAINED * self.sample.codes.size

    @property
    def _confirmed(self) -> bool:
        best = self._best
        ties = sum(candidate.length < best.length + 1 for candidate in self.found)
        return ties >= _TIES and best.errors < _MOST_NOISE * self.sample.codes.size

    def _keep(self, candidate: Candidate) -> None:
        self.found.append(candidate)
        self._record(self._best)

    def _record(self, best: Candidate) -> None:
        n_labels = self.sample.codes.size
        self.records.append((best.misfit / n_labels, best.errors / n_labels))
        self.task.note = f"({len(best.table):,} states, {best.errors:,} wrong)"

    def _polished(self, table: Codes, work: float) -> Candidate:
        return polished(table, self.trials, self.settings.effort * work, self.rng)

    def _from_patterns(self, times: float) -> float:
        """Returns the length of what it found."""
        work = times * self.settings.effort * _PATTERN_WORK
        with suppress(LimitError):
            if found := patterns.proposed(self.sample, work, self.rng):
                (table, outputs), size = found
                size = min(size, self._polished(table, 0).size)
                self._keep(judged(table, outputs, size, self.trials))
                return self.found[-1].length
        return np.inf

    def _from_merging(self, noises: Sequence[float]) -> None:
        """One early mistake spoils a run, so each after the first leaves out other strings."""
        steps = _MERGING_STEPS_A_SYMBOL * (self.sample.strings.symbols.size + 1)
        allowed = self.settings.effort * _MERGING_STEPS
        shortest = np.inf
        for attempt, noise in enumerate(noises[: int(allowed / steps) + 1]):
            if noise and (self._explained or self._confirmed):
                break
            learner = make_learner("edsm", noise=noise, steps=int(min(steps, allowed)))
            kept = self.rng.permutation(len(self.sample))[len(self.sample) // 16 * bool(attempt) :]
            try:
                model = learner.fit(self.sample.take(kept), 0)
            except LimitError:
                if self.settings.source:
                    raise
                return  # The other sources may still do.
            if isinstance(model, AutomatonModel) and model.history and model.history.converged:
                columns = Strings.of([self.sample.alphabet], model.alphabet).symbols
                candidate = self._polished(model.automaton.transitions[:, columns], 0)
                if candidate.length < shortest + _CLOSE:
                    shortest = min(shortest, candidate.length)
                    self._keep(self._polished(candidate.table, _FIRST_POLISH))

    def _from_labels(self, most: int | None) -> None:
        for _ in range(most) if most else count():
            if self._work_left <= 0 or (not most and (self._explained or self._confirmed)):
                break
            restart = next(self._restarts)
            restart = restart._replace(states=padded(self.settings.states or restart.states))
            step_work = labels.step_work(self.sample, restart)
            affordable = int(self.settings.effort * _RESTART_WORK / _FIRST_RESTARTS / step_work)
            restart = restart._replace(steps=min(restart.steps, max(affordable, _LEAST_STEPS)))
            table = labels.proposed(self.sample, restart, self.rng)
            self._keep(self._polished(table, _FIRST_POLISH))
            self._work_left -= restart.steps * step_work + self.settings.effort * _FIRST_POLISH

    def _from_walks(self) -> Candidate:
        accepted = self.distinct.take(self.distinct.codes == 1)
        size = padded(self.settings.states or walks.STATES)
        work_left, found = self.settings.effort * _WALK_WORK, []
        for machine, work in walks.machines(accepted.strings, accepted.counts, size, self.rng):
            candidate = self._judged(machine)
            found.append((machine.length + _NEGATIVE_COST * candidate.errors, candidate))
            least, best = min(found, key=lambda pair: pair[0])
            confirmed = sum(length < least + 1 for length, _ in found) >= _TIES
            self.settled, work_left = confirmed or not best.errors, work_left - work
            if work_left <= 0 or confirmed or len(machine.table) == 1:
                break
        self._record(best)
        return best

    def _judged(self, machine: walks.Walked) -> Candidate:
        """With the errors that it makes, and would make on each accepted string if left out."""
        outputs = (machine.stops > 0).astype(np.int32)
        table = np.vstack([machine.table, np.full_like(machine.table[:1], -1)]) % (len(outputs) + 1)
        errors = judged(table, np.append(outputs, 0), 0, self.trials).errors
        share = min((errors + machine.lonely + 0.5) / len(self.sample), 0.5)
        misfit = -len(self.sample) * (share * np.log(share) + (1 - share) * np.log(1 - share))
        return Candidate(machine.table, outputs, 0, misfit, 0, errors)


def _share_prefixes(sample: Sample) -> bool:
    """Whether many strings end near the depth at which they part, so that labels can meet."""
    parting = np.log(len(sample)) / np.log(max(len(sample.alphabet), 2))
    return sample.per_step or np.quantile(sample.strings.lengths, 0.1) <= parting + _MERGING_DEPTH


def _distinct(sample: Sample, rng: np.random.Generator) -> Sample:
    """Each string once, with its commonest label and its total count, in random order."""
    sample, ends = sample.majority(), PrefixTree.of(sample.strings).ends
    _, firsts, which = np.unique(ends, return_index=True, return_inverse=True)
    order = rng.permutation(len(firsts))
    counts = np.bincount(which, sample.counts).astype(np.int64)[order]
    kept = sample.take(firsts[order])
    return Sample.from_codes(
        kept.strings, kept.codes, kept.classes, per_step=kept.per_step, counts=counts
    )
