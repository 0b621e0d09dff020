"""`LogModel`: the best model of a log that `learn` found, its anomaly tests, and its file.

A step's probability is a weighted mean of a probabilistic automaton's and of some hidden Markov
models' (HMMs). Those come from a plugin, but are kept as plain arrays, so scoring needs none.

A session is anomalous if it has an unknown event, or fails one of two tests. Its *surprise*, minus
the log of the probability of its least likely step, finds an event that is out of place. Its
*distance*, from its counts of events to the nearest counts in the log, finds one that is missing or
extra. Each threshold is a quantile of the scores of sessions that were held out of training.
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

VERSION = 1
IMPOSSIBLE = 1e-30  # A step of probability 0 is scored as this, so that every score is finite.
_NEGLIGIBLE = 1e-6  # Less likely hidden states are skipped for speed.
_MOST_PROFILES = 2000  # A session's distance costs up to one comparison with each of these.
_ROUNDING = 1e-4  # Scores are stored to four decimals.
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
        model = cls(*(np.array(each, np.float32, order="C") for each in (moves, stops)))
        size = model.stops.size
        if (model.moves.shape, model.stops.shape) != ((n_symbols, size, size), (size or 1,)):
            raise LearnerError("A hidden Markov model needs a square matrix for each symbol.")
        if not all(0 <= each.min() <= each.max() < np.inf for each in model):
            raise LearnerError("A hidden Markov model has a weight that is no probability.")
        return model

    def steps(self, strings: Strings) -> Floats:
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
    """A machine alone is such a model too, with no HMMs and no test of the counts.

    `profiles` has the counts of events of some training sessions, as `profiles_of` gives them, and
    `distances` has the distances of the held-out sessions from those.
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
        distinct, which = strings.take(is_first), (is_first.cumsum() - 1)[firsts]
        return Scores(*(column[which] for column in Scores.of(self.steps(distinct), distinct)))

    def anomalous(self, strings: Strings, scores: Scores, false_alarms: float) -> NDArray[np.bool_]:
        """Apply the tests. If there are two, each may raise half of the false alarms."""
        share = false_alarms if self.profiles is None else false_alarms / 2
        most = min(_threshold(self.machine.held_out, share), -np.log(2 * IMPOSSIBLE))
        is_odd = scores.surprise > most
        if self.profiles is not None:
            most = _threshold(self.distances, share)
            is_odd |= distances(self.profiles, strings, most) > most
        return is_odd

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
        if (header := file.header(LOG_MODEL, VERSION)) is None:
            raise FileError(
                f"{file.path} gives no probabilities. `dmmkit learn LOG` makes a model."
            )
        arrays = file.arrays()
        try:
            targets, probabilities, seen = (arrays[key] for key in _MACHINE_ARRAYS)
            alphabet, surprises = header["alphabet"], dict(header["surprises"])
            machine = ProbabilisticAutomaton(
                targets, probabilities, 0, alphabet, seen=seen, held_out=surprises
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
    """Copy a machine, with the surprises of normal strings whose steps have these probabilities."""
    machine = copy(machine)
    vars(machine)["held_out"] = histogram(Scores.of(steps, strings).surprise)
    return machine


def histogram(scores: Floats) -> dict[float, int]:
    values, counts = np.unique(scores.round(4), return_counts=True)
    return dict(zip(values.tolist(), counts.tolist(), strict=True))


def _threshold(held_out: Histogram, share: float) -> float:
    """The lowest score that no more than a share of the held-out sessions exceed."""
    allowed = share * sum(held_out.values())
    for score in sorted(held_out, reverse=True):
        if (allowed := allowed - held_out[score]) < 0:
            return score + _ROUNDING
    return np.inf


def profiles_of(strings: Strings) -> Matrix:
    """The first different counts of events, each as log(1 + count), so that ratios matter."""
    width = len(strings.alphabet)
    cells = np.repeat(np.arange(len(strings)) * width, strings.lengths) + strings.symbols
    counts = np.bincount(cells, minlength=len(strings) * width).astype(np.int32)
    firsts = hashing.first_equal_runs(counts, np.arange(len(strings) + 1) * width)
    kept = np.unique(firsts)[:_MOST_PROFILES]
    return np.log1p(counts.reshape(-1, width)[kept]).astype(np.float32)


def distances(profiles: Matrix, strings: Strings, enough: float = 0.0) -> Floats:
    """Each string's distance to the nearest profile, or to any that is near `enough`."""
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
    """The forward algorithm. A symbol that the HMM rules out leaves its belief as it is.

    The belief is a list of the likely `states` with their `shares`. Their rows are added four at a
    time, which saves loading and storing the sums, so the list is padded with shares of zero.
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
                for target in range(size):  # Without a branch, which would be hard to predict.
                    place = np.uint32(count)  # Such an index spares numba's test for negatives.
                    states[place], shares[place] = target, sums[target] * scale
                    count += sums[target] > least
        for n in range(count):
            steps[offsets[string + 1] + string] += shares[n] * stops[states[n]]
    return steps
