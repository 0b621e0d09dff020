"""The plan of the `hmm` learner: which searches run, for how long, and which machine is kept.

Four sources propose machines: rules about `patterns`, state `merging`, a hidden Markov model (HMM)
of the `labels`, and an HMM of the accepted strings taken as `walks`. Simulated annealing improves
the proposals, and the one with the shortest description wins. A description's length, in nats, is
the machine's `size` plus its `label_length`, the cost of the labels given the machine, less a
`saving` if the strings fit it better than slightly changed copies of them do.

Each source first gets a short turn. More follow until the best machine is "explained" (small and
without errors) or "confirmed" (reached by several searches), or the work is used up. On long
strings, a machine that already mends most errors gets only one more turn, of patterns and
annealing, so a hard sample takes about twice as long as an easy one. Work is in nanoseconds of a
fast processor. It is estimated and not timed, so that a seed fixes the result.
"""

import math
from contextlib import suppress
from itertools import cycle

import numpy as np
from threadpoolctl import threadpool_limits

import dmmkit
from dmmkit import AutomatonModel, History, LearnerError, LimitError, Sample, progress
from dmmkit_neural.markov import labels, patterns, walks
from dmmkit_neural.markov.forward_backward import Codes
from dmmkit_neural.markov.labels import Restart
from dmmkit_neural.markov.learner import HMM, Source
from dmmkit_neural.markov.local_search import Candidate, StagedSample, improved, measured
from dmmkit_neural.simd import padded  # It rounds a size up to whole SIMD vectors.

# The work at an effort of 1, shared out so that a hard sample takes under ten seconds in all.
_PATTERNS_WORK = 0.7e9
_LABELS_WORK = 2.5e9
_WALKS_WORK = 2.5e9
_ANNEALING_WORK = 5e7  # This is spent on each proposal,
_BEST_ANNEALING_WORK = 4e8  # and this on the best.
_MOST_SYMBOLS = 2**20  # The searches on labels read no more of the sample, to keep steps quick.

# The HMMs of the labels take these settings in turn. Few groups and strong loops suit patterns in
# long strings, while a matrix for each symbol and weak loops suit random machines.
_RESTARTS = (
    Restart(states=32, groups=8, loop_logit=5, steps=400),
    Restart(states=32, groups=256, loop_logit=1, steps=400),
    Restart(states=32, groups=8, loop_logit=3, steps=400),
    Restart(states=64, groups=256, loop_logit=0, steps=800),
)
_FIRST_RESTARTS = 3  # These always run, since patterns may fit where a smaller machine does too.
_LEAST_STEPS = 30  # However costly a step is, fewer would leave the weights random.

_MERGING_STEPS = 4e8  # All the runs of state merging together may visit this many nodes.
_MERGING_STEPS_PER_SYMBOL = 200  # A run that needs more has gone wrong.
_MERGING_DEPTH = 6  # A label this far below the tree's last branching seldom meets another.
_MERGING_NOISE = 0.1  # The share of labels that the later runs take to be wrong.
_NOISY_RUNS = 30  # One early mistake spoils a run, and a run is cheap, so many are made.
_LEFT_OUT = 16  # Each later run leaves out one string in so many, to make other mistakes.

_CLOSE = 40  # Annealing may well gain this many nats, so a machine within them is still a rival.
# A machine is small if its size is below so many nats for each label. Memorizing would cost more,
# as a random label holds 0.69 nats, which is one bit.
_EXPLAINED = 0.15
_TIES = 3  # So many searches seldom end at one machine by chance,
_MOST_NOISE = 0.15  # unless it is a trivial one, whose share of errors is then above this.
_FAIR_ERRORS = 1 / 3  # A fair machine makes at most this share of a one-state machine's errors.
_ERROR_COST = 8  # A machine from walks is charged these nats for each rejected string it accepts.


def fit(settings: HMM, sample: Sample, rng: np.random.Generator) -> AutomatonModel:
    # The matrices are too small to gain from threads, whose number would change the rounding.
    with progress.task("Searching for machines") as task, threadpool_limits(1, "blas"):
        search = _Portfolio(settings, sample, rng, task)
        best = search.run()
    loss, error = np.array(search.records).T.copy()
    history = History(np.arange(1, len(loss) + 1), loss, error, search.converged)
    return AutomatonModel.of(best.table, best.outputs, sample, "hmm", history)


class _Portfolio:
    """One run of the learner, with the machines that it has found so far."""

    def __init__(
        self, settings: HMM, sample: Sample, rng: np.random.Generator, task: progress.Task
    ) -> None:
        self.settings, self.rng, self.task = settings, rng, task
        self.distinct = _distinct(sample, rng)
        self.sample = self.distinct.take(self.distinct.strings.offsets[:-1] < _MOST_SYMBOLS)
        self.staged = StagedSample.of(self.sample, rng)  # The same, laid out for annealing.
        self.found: list[Candidate] = []
        self.records: list[tuple[float, float]] = []  # The loss and the error after each search.
        self.converged = False
        self._restarts = cycle(_RESTARTS)
        self._labels_work_left = settings.effort * _LABELS_WORK

    def run(self) -> Candidate:
        """Give the sources their turns, and return the best machine.

        The setting `source` names the only one to use. Usually it is None, and we choose.
        """
        sample, source = self.distinct, self.settings.source
        has_walks = sample.kind == "dfa" and bool(sample.codes.any())  # Code 1 means accepted.
        if (source == "walks" and not has_walks) or (source == "patterns" and sample.per_step):
            needs = "accepted strings" if source == "walks" else "one label for each string"
            raise LearnerError(f"The hmm source {source} needs {needs}. Leave source unset.")
        # With no rejected string, the other sources would accept everything.
        if has_walks and (source == "walks" or (source is None and sample.codes.all())):
            return self._from_walks()

        one_state = self._improved(np.zeros((1, len(sample.alphabet)), np.int32), work=0)
        self._keep(one_state)
        uses_merging = source == "merging" or (source is None and _suits_merging(self.sample))
        patterns_length = self._short_turns(uses_merging)

        # The slow searches seldom beat a fair machine, except on the kind of sample that they suit.
        is_poor = self._best.errors > _FAIR_ERRORS * one_state.errors
        if has_walks and source is None and (walked := self._winner_from_walks(is_poor)):
            return walked
        if uses_merging:
            self._from_merging(_MERGING_NOISE, runs=math.ceil(_NOISY_RUNS * self.settings.effort))
        if source == "labels" or (source is None and (is_poor or uses_merging)):
            while self._labels_work_left > 0 and not self._settled:
                self._from_labels()
        self._last_turn(patterns_length)
        return self._best

    def _short_turns(self, uses_merging: bool) -> float:
        """Try each source but `walks`. Return the length of the patterns' machine, or infinity."""
        patterns_length = np.inf
        if self._uses("patterns") and not self.sample.per_step:  # It needs one label per string.
            patterns_length = self._from_patterns()
        if uses_merging:
            self._from_merging(noise=0, runs=1)
        for _ in range(_FIRST_RESTARTS):
            if self._uses("labels") and self._labels_work_left > 0:
                self._from_labels()
        return patterns_length

    def _winner_from_walks(self, is_poor: bool) -> Candidate | None:
        """Try `walks` if it may help, and return its machine if that clearly beats all others."""
        if self._explained or not (is_poor or walks.stop_by_chance(self._accepted.strings)):
            return None
        rival = min(each.size + each.label_length for each in self.found)
        with suppress(LimitError):
            # Describing the strings pays for this machine's size, so only its labels count.
            if (walked := self._from_walks()).label_length + _CLOSE < rival:
                return walked
        return None

    def _last_turn(self, patterns_length: float) -> None:
        """Anneal the best machine for longer, and try `patterns` again if it came close."""
        self._keep(self._improved(self._best.table, _BEST_ANNEALING_WORK))
        settled = self._settled  # It is judged now, as annealing a machine again confirms nothing.
        if not self._explained and patterns_length < self._best.length + _CLOSE:
            self._from_patterns()
            self._keep(self._improved(self._best.table, 2 * _BEST_ANNEALING_WORK))
        self.converged = settled or not self._best.errors

    def _uses(self, source: Source) -> bool:
        return self.settings.source in (None, source)

    @property
    def _accepted(self) -> Sample:
        return self.distinct.take(self.distinct.codes == 1)

    @property
    def _best(self) -> Candidate:
        return min(self.found, key=lambda candidate: candidate.length)

    @property
    def _explained(self) -> bool:
        return not self._best.errors and self._best.size < _EXPLAINED * self.sample.codes.size

    @property
    def _settled(self) -> bool:
        """Whether the best machine is explained or confirmed, so that searching may stop."""
        best = self._best
        ties = sum(candidate.length < best.length + 1 for candidate in self.found)
        confirmed = ties >= _TIES and best.errors < _MOST_NOISE * self.sample.codes.size
        return confirmed or self._explained

    def _keep(self, candidate: Candidate) -> None:
        self.found.append(candidate)
        self._record(self._best)

    def _record(self, best: Candidate) -> None:
        n_labels = self.sample.codes.size
        self.records.append((best.label_length / n_labels, best.errors / n_labels))
        self.task.note = f"({len(best.table):,} states, {best.errors:,} wrong)"

    def _improved(self, table: Codes, work: float) -> Candidate:
        """Anneal a table of transitions. With no work, only measure it."""
        return improved(table, self.staged, self.settings.effort * work, self.rng)

    def _from_patterns(self) -> float:
        """Search for rules, keep their machine, and return its description length."""
        work = self.settings.effort * _PATTERNS_WORK
        with suppress(LimitError):  # If the machine is too large, the other sources may still do.
            if found := patterns.proposed(self.sample, work, self.rng):
                (table, outputs), rules_size = found
                # The rules and the table describe the same machine, so the shorter one counts.
                size = min(rules_size, self._improved(table, work=0).size)
                self._keep(measured(table, outputs, size, self.staged))
                return self.found[-1].length
        return np.inf

    def _from_merging(self, noise: float, runs: int) -> None:
        """Run `edsm` up to `runs` times, and anneal those of its machines that are promising."""
        steps = _MERGING_STEPS_PER_SYMBOL * (self.sample.strings.symbols.size + 1)
        allowed = self.settings.effort * _MERGING_STEPS
        learner = dmmkit.make_learner("edsm", noise=noise, steps=int(min(steps, allowed)))
        shortest = np.inf
        for run in range(min(runs, int(allowed / steps) + 1)):
            if noise and self._settled:
                break
            n_left_out = len(self.sample) // _LEFT_OUT if run else 0
            kept = self.rng.permutation(len(self.sample))[n_left_out:]
            try:
                model = learner.fit(self.sample.take(kept), seed=0)
            except LimitError:
                if self.settings.source:
                    raise
                return  # The other sources may still do.
            if isinstance(model, AutomatonModel) and model.history and model.history.converged:
                # The model has sorted the symbols, so its columns go back into the sample's order.
                columns = dmmkit.Strings.of([self.sample.alphabet], model.alphabet).symbols
                candidate = self._improved(model.automaton.transitions[:, columns], work=0)
                if candidate.length < shortest + _CLOSE:
                    shortest = min(shortest, candidate.length)
                    self._keep(self._improved(candidate.table, _ANNEALING_WORK))

    def _from_labels(self) -> None:
        """Train the next HMM of the labels, and anneal its machine."""
        restart = next(self._restarts)
        restart = restart._replace(states=padded(self.settings.states or restart.states))
        step_work = labels.step_work(self.sample, restart)
        affordable = int(self.settings.effort * _LABELS_WORK / _FIRST_RESTARTS / step_work)
        restart = restart._replace(steps=min(restart.steps, max(affordable, _LEAST_STEPS)))
        self._keep(self._improved(labels.proposed(self.sample, restart, self.rng), _ANNEALING_WORK))
        self._labels_work_left -= restart.steps * step_work + self.settings.effort * _ANNEALING_WORK

    def _from_walks(self) -> Candidate:
        """Return the machine that describes the accepted strings most briefly, errors included."""
        accepted, size = self._accepted, padded(self.settings.states or walks.STATES)
        work_left, found = self.settings.effort * _WALKS_WORK, []
        for machine, work in walks.machines(accepted.strings, accepted.counts, size, self.rng):
            candidate = self._as_acceptor(machine)
            found.append((machine.length + _ERROR_COST * candidate.errors, candidate))
            least, best = min(found, key=lambda pair: pair[0])
            confirmed = sum(length < least + 1 for length, _ in found) >= _TIES
            self.converged = confirmed or not best.errors
            work_left -= work
            if work_left <= 0 or confirmed or len(machine.table) == 1:
                break
        self._record(best)
        return best

    def _as_acceptor(self, machine: walks.WeightedMachine) -> Candidate:
        """Accept where some string ended, and code the labels at the leave-one-out error rate."""
        table, outputs = machine.table, (machine.stops > 0).astype(np.int32)
        with_sink = np.pad(table, ((0, 1), (0, 0)), constant_values=-1)
        with_sink[with_sink < 0] = len(outputs)
        errors = measured(with_sink, np.append(outputs, 0), size=0, staged=self.staged).errors
        # A transition or an end that only one string uses would reject it, had it been left out.
        rate = min((errors + machine.singletons + 0.5) / len(self.sample), 0.5)
        length = -len(self.sample) * (rate * np.log(rate) + (1 - rate) * np.log(1 - rate))
        return Candidate(table, outputs, size=0, label_length=length, saving=0, errors=errors)


def _suits_merging(sample: Sample) -> bool:
    """Say whether a tenth of the strings end near the depth where their tree stops branching."""
    depth = np.log(len(sample)) / np.log(max(len(sample.alphabet), 2))
    return sample.per_step or np.quantile(sample.strings.lengths, 0.1) <= depth + _MERGING_DEPTH


def _distinct(sample: Sample, rng: np.random.Generator) -> Sample:
    """Keep each string once, with its commonest label and its total count, in random order."""
    sample, ends = sample.majority(), dmmkit.PrefixTree.of(sample.strings).ends
    _, firsts, which = np.unique(ends, return_index=True, return_inverse=True)
    order = rng.permutation(len(firsts))
    counts = np.bincount(which, sample.counts).astype(np.int64)[order]
    kept = sample.take(firsts[order])
    return Sample.from_codes(
        kept.strings, kept.codes, kept.classes, per_step=kept.per_step, counts=counts
    )
