"""`LogModel`: the best model of a log that `learn` found, its anomaly tests, and its file.

A log is a list of sessions, which are strings of events. A session's steps are its events and then
its stop. The model gives each step a weighted mean of two probabilities: that of a probabilistic
automaton, and the mean of those of some hidden Markov models (HMMs). The HMMs are trained by a
plugin, but are kept as plain arrays, so scoring needs no plugin. An HMM costs up to the square of
its states for each step. The kernels read session i as `symbols[offsets[i] : offsets[i + 1]]`,
and an array of `steps` holds all the sessions' steps in a row. An unknown event has probability 0.

A session is anomalous if it has an unknown event, or fails one of two tests. Its *surprise*, minus
the log of the probability of its least likely step, finds an event that is out of place. Its
*profile* is its count of each event, and its *distance* from the nearest profile of a training
session finds an event that is missing or extra. Each test's threshold is a quantile of the scores
of sessions that were held out of training.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit.automata.edges import Table
from dmmkit.automata.probabilistic import (
    Floats,
    Offsets,
    ProbabilisticAutomaton,
    step_probabilities,
)
from dmmkit.data.sample import first_occurrences
from dmmkit.data.strings import Strings
from dmmkit.errors import DmmkitError, FileError, LearnerError
from dmmkit.models.tensor_file import LOG_MODEL, TensorFile, grouped, tensor_bytes
from dmmkit.support import hashing
from dmmkit.support.kernels import kernel

VERSION = 1  # Of the file format in which a log's model is saved.
IMPOSSIBLE = 1e-30  # A step of probability 0 is scored as this, so that every score is finite.
_NEGLIGIBLE = 1e-6  # A hidden state that is less likely than this is skipped, for speed.
_MOST_PROFILES = 2000  # A session's distance costs up to one comparison with each of these.
_ROUNDING = 1e-4  # Held-out scores are rounded to four decimals, so a threshold adds this margin.
_MACHINE_ARRAYS = "targets", "probabilities", "seen"  # What a file holds of the automaton.
Matrix = NDArray[np.float32]
Histogram = Mapping[float, int]
"""How many held-out sessions had each score."""


class HiddenModel(NamedTuple):
    """An HMM that starts in state 0: `moves[symbol, state, next]` and `stops[state]`."""

    moves: Matrix
    stops: Matrix

    @classmethod
    def checked(cls, moves: ArrayLike, stops: ArrayLike, n_symbols: int) -> "HiddenModel":
        """Copy arrays that come from a plugin or a file. The kernel trusts their shapes."""
        model = cls(np.array(moves, np.float32, order="C"), np.array(stops, np.float32, order="C"))
        size = model.stops.size
        if not size or model.stops.ndim != 1 or model.moves.shape != (n_symbols, size, size):
            raise LearnerError("A hidden Markov model needs a square matrix for each symbol.")
        if not all(0 <= each.min() <= each.max() < np.inf for each in model):
            raise LearnerError("A hidden Markov model has a weight that is no probability.")
        return model

    def steps(self, strings: Strings) -> Floats:
        """Return the probability of each step, given the steps before it."""
        return _hidden_steps(self.moves, self.stops, strings.symbols, strings.offsets)


class Scores(NamedTuple):
    """For each string: its log probability, its surprise, and the step at which that lies."""

    log_probability: Floats
    surprise: Floats
    position: Offsets

    @classmethod
    def of(cls, steps: Floats, strings: Strings) -> "Scores":
        return cls(*_summaries(steps, strings.offsets))


@dataclass(frozen=True, eq=False)
class LogModel:
    """An automaton and the HMMs that it is mixed with, and what the tests of anomalies need.

    `machine.held_out` has the surprises of the held-out sessions. `profiles` has a row for each of
    some training sessions, and `distances` has the held-out sessions' distances from those. A model
    that is only a machine has no HMMs, and no profiles and so no test of the distance.
    """

    machine: ProbabilisticAutomaton
    hidden: Sequence[HiddenModel] = ()
    machine_weight: float = 1.0
    profiles: Matrix | None = None
    distances: Histogram = field(default_factory=dict)

    def steps(self, strings: Strings) -> Floats:
        """Each step's probability. The strings' alphabet must begin with the machine's."""
        steps = step_probabilities(self.machine, strings)
        if not self.hidden:
            return steps
        others = sum(each.steps(strings) for each in self.hidden) / len(self.hidden)
        return self.machine_weight * steps + (1 - self.machine_weight) * others

    def scores(self, strings: Strings) -> Scores:
        """Score some strings. Logs repeat themselves, so each distinct one is scored only once."""
        firsts = first_occurrences(strings)
        is_first = firsts == np.arange(len(strings))
        if 2 * strings.lengths[is_first].sum() > len(strings.symbols):  # Too few repeat to gain.
            return Scores.of(self.steps(strings), strings)
        distinct = strings.take(is_first)
        place_in_distinct = (is_first.cumsum() - 1)[firsts]
        scores = Scores.of(self.steps(distinct), distinct)
        return Scores(*(column[place_in_distinct] for column in scores))

    def anomalous(self, strings: Strings, scores: Scores, false_alarms: float) -> NDArray[np.bool_]:
        """Mark the strings that fail a test. The tests may mark the share `false_alarms` of normal
        strings, so if there are two, each may mark half of that.
        """
        share = false_alarms if self.profiles is None else false_alarms / 2
        # The cap is just under the surprise of an impossible step, so that one is always marked.
        most_surprise = min(_threshold(self.machine.held_out, share), -np.log(2 * IMPOSSIBLE))
        is_anomalous = scores.surprise > most_surprise
        if self.profiles is not None:
            farthest = _threshold(self.distances, share)
            is_anomalous |= distances(self.profiles, strings, enough=farthest) > farthest
        return is_anomalous

    def file_bytes(self) -> bytes:
        machine = self.machine
        header = {"version": VERSION, "alphabet": machine.alphabet, "weight": self.machine_weight}
        header |= {"surprises": [*machine.held_out.items()], "distances": [*self.distances.items()]}
        arrays = {key: getattr(machine, key) for key in _MACHINE_ARRAYS}
        arrays["profiles"] = self.profiles
        for number, (moves, stops) in enumerate(self.hidden):
            arrays |= {f"moves.{number}": moves, f"stops.{number}": stops}
        return tensor_bytes(LOG_MODEL, header, arrays)

    @classmethod
    def read(cls, file: TensorFile) -> "LogModel":
        """Read what `file_bytes` wrote, and check every shape, since kernels trust them."""
        if (header := file.header(LOG_MODEL, newest=VERSION)) is None:
            raise FileError(
                f"{file.path} gives no probabilities. `dmmkit learn LOG` makes a model."
            )
        arrays = file.arrays()
        try:
            targets, probabilities, seen = (arrays[key] for key in _MACHINE_ARRAYS)
            alphabet, surprises = header["alphabet"], dict(header["surprises"])
            machine = ProbabilisticAutomaton(
                targets, probabilities, alphabet=alphabet, seen=seen, held_out=surprises
            )
            n_symbols, n_hidden = len(machine.alphabet), len(grouped("stops.", arrays))
            hidden = [
                HiddenModel.checked(arrays[f"moves.{number}"], arrays[f"stops.{number}"], n_symbols)
                for number in range(n_hidden)
            ]
            profiles = arrays["profiles"].astype(np.float32).reshape(-1, n_symbols)
            return cls(
                machine, hidden, float(header["weight"]), profiles, dict(header["distances"])
            )
        except (KeyError, TypeError, ValueError, DmmkitError) as error:
            raise FileError(f"{file.path} is damaged: {error!r}.") from None


def calibrated(
    machine: ProbabilisticAutomaton, steps: Floats, strings: Strings
) -> ProbabilisticAutomaton:
    """Return a copy of a machine that holds the surprises of normal strings, to set thresholds by.

    `steps` has the probability of each step of the `strings`.
    """
    machine = copy(machine)
    vars(machine)["held_out"] = histogram(Scores.of(steps, strings).surprise)  # It is frozen.
    return machine


def histogram(scores: Floats) -> dict[float, int]:
    values, counts = np.unique(scores.round(4), return_counts=True)
    return dict(zip(values.tolist(), counts.tolist(), strict=True))


def _threshold(held_out: Histogram, share: float) -> float:
    """The lowest score that no more than a share of the held-out sessions exceed."""
    allowed = share * sum(held_out.values())
    for score in sorted(held_out, reverse=True):
        allowed -= held_out[score]
        if allowed < 0:
            return score + _ROUNDING
    return np.inf


def profiles_of(strings: Strings) -> Matrix:
    """Return the first different profiles. A count is kept as log(1 + count), so ratios matter."""
    width = len(strings.alphabet)
    cells = np.repeat(np.arange(len(strings)) * width, strings.lengths) + strings.symbols
    counts = np.bincount(cells, minlength=len(strings) * width).astype(np.int32)
    firsts = hashing.first_equal_runs(counts, offsets=np.arange(len(strings) + 1) * width)
    kept = np.unique(firsts)[:_MOST_PROFILES]
    return np.log1p(counts.reshape(-1, width)[kept]).astype(np.float32)


def distances(profiles: Matrix, strings: Strings, enough: float = 0.0) -> Floats:
    """Return each string's L1 distance to the nearest profile, or to one within `enough`."""
    return _distances(profiles, strings.symbols, strings.offsets, float(enough))


@kernel(fastmath=True)
def _distances(profiles: Matrix, symbols: Table, offsets: Offsets, enough: float) -> Floats:
    nearest, own = np.full(len(offsets) - 1, 1e30), np.empty(profiles.shape[1], np.float32)
    for string in range(len(nearest)):
        own[:] = 0
        for position in range(offsets[string], offsets[string + 1]):
            if symbols[position] < len(own):
                own[symbols[position]] += 1
        for symbol in range(len(own)):
            if own[symbol]:
                own[symbol] = np.log1p(own[symbol])
        for profile in range(len(profiles)):
            distance = np.float32(0)
            for symbol in range(len(own)):
                distance += abs(own[symbol] - profiles[profile, symbol])
            nearest[string] = min(nearest[string], distance)
            if distance <= enough:
                break
    return nearest


@kernel(interpret_small=True)
def _summaries(steps: Floats, offsets: Offsets) -> tuple[Floats, Floats, Offsets]:
    """Return the columns of `Scores`. Each string has one more step than symbols, for its stop."""
    size = len(offsets) - 1
    totals, surprises, positions = np.zeros(size), np.zeros(size), np.zeros(size, np.int64)
    for string in range(size):
        for step in range(offsets[string + 1] - offsets[string] + 1):
            chance = steps[offsets[string] + string + step]
            surprise = -np.log(chance if chance > 0 else IMPOSSIBLE)
            totals[string] -= surprise
            if surprise > surprises[string]:
                surprises[string], positions[string] = surprise, step
    return totals, surprises, positions


@kernel(fastmath=True)
def _hidden_steps(moves: Matrix, stops: Matrix, symbols: Table, offsets: Offsets) -> Floats:
    """Return the probability of each step under an HMM, by the forward algorithm.

    The belief, which is the distribution of the hidden state, is kept as a list of the `count`
    likely `states` with their probabilities, or `shares`. A symbol that the HMM rules out leaves it
    as it is. The states' rows of `moves` are added four at a time, which saves loading and storing
    the sums, so the list is padded with shares of zero.
    """
    size, steps = len(stops), np.zeros(len(symbols) + len(offsets) - 1)
    states, shares = np.zeros(size + 4, np.uint32), np.zeros(size + 4, np.float32)
    sums = np.empty(size, np.float32)
    for string in range(len(offsets) - 1):
        states[0], shares[0], count = 0, 1, 1
        for position in range(offsets[string], offsets[string + 1]):
            symbol, total = np.uint32(symbols[position]), np.float32(0)
            if symbol >= len(moves):
                continue
            shares[count] = shares[count + 1] = shares[count + 2] = 0
            for target in range(size):
                sums[target] = 0
            for n in range(0, count, 4):
                a, b, c, d = states[n], states[n + 1], states[n + 2], states[n + 3]
                p, q, r, s = shares[n], shares[n + 1], shares[n + 2], shares[n + 3]
                for target in range(size):
                    part = p * moves[symbol, a, target] + q * moves[symbol, b, target]
                    part += r * moves[symbol, c, target] + s * moves[symbol, d, target]
                    sums[target] += part
            for target in range(size):
                total += sums[target]
            steps[position + string] = total
            if total > IMPOSSIBLE:
                count, least, scale = 0, np.float32(_NEGLIGIBLE) * total, 1 / total
                # Every state is written, and an unlikely one is overwritten by the next. That needs
                # no branch, which the processor would find hard to predict.
                for target in range(size):
                    place = np.uint32(count)  # An unsigned index spares numba's test for negatives.
                    states[place], shares[place] = target, sums[target] * scale
                    count += sums[target] > least
        for n in range(count):
            steps[offsets[string + 1] + string] += shares[n] * stops[states[n]]
    return steps
