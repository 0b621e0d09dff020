"""The hunt for a string on which a model and a machine differ.

Each family of `probes` is tried thinly and then in full, so that an easy disagreement is cheap.
A model that shows its hidden state is then steered toward failure. Finding none proves nothing:
the result says what was tested.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.automata.recode import over
from dmmkit.data.alphabets import BINARY, Word
from dmmkit.data.sample import first_occurrences
from dmmkit.data.strings import Strings, offsets_of
from dmmkit.extraction.queries import Answers, Queries, pack, unpack
from dmmkit.extraction.refute import probes
from dmmkit.extraction.refute.shrink import shrunk
from dmmkit.extraction.refute.steering import Steering
from dmmkit.logic.function import MappingFunction
from dmmkit.models.answers import inconsistent_answers
from dmmkit.models.protocols import Model
from dmmkit.models.stateful import StatefulModel
from dmmkit.support import progress
from dmmkit.support.budget import Budget, OutOfBudget

SHORT, TRAINING, RANDOM, PUMPED = "short", "training", "random", "pumped"
SUSPECTED, STEERED = "suspected", "steered"
LONGEST = 2048
_THIN = 1 / 16
_STEERING_WORK, _WIDE = 2e9, 5
_SEEDS = 24
_RECHECK_BATCH = 2**14
_KEPT_SUSPECTS = 64
_CLOSE_CALLS = 8
"""So many answers may change with the batch by rounding. More are a fault of the model."""
_DEEP = 64
"""A machine with a state this far from its start may only have memorized what was asked."""


class Hunt(NamedTuple):
    counterexample: Word | None
    """The shortest string found on which the model and the machine differ."""
    tested_strings: int
    """How many different strings were tested."""
    fidelity: float
    basis: str
    """A sentence that states the strings tested."""
    agrees_to_length: int
    """All strings up to this length were tested, and agree."""


class _Trial(NamedTuple):
    family: str
    strings: Strings
    answers: Answers


def hunt(
    model: Model,
    machine: Machine,
    *,
    training: Strings | None = None,
    seed: int = 0,
    hints: Iterable[Word] = (),
    effort: float = 1.0,
    seconds: float | None = None,
) -> Hunt:
    """Test a machine on about 7,000 × `effort` strings, and first on the words in `hints`."""
    hunter = Hunter(Queries(model), training, seed, effort)
    hunter.queries.budget = Budget(seconds=seconds)
    return hunter.survey(machine, hints)


class Hunter:
    """Hunts on behalf of one model, whose answers it keeps from one machine to the next."""

    def __init__(
        self, queries: Queries, training: Strings | None = None, seed: int = 0, effort: float = 1.0
    ) -> None:
        self.queries, self.alphabet = queries, queries.alphabet
        self.training, self.seed, self._effort = training, seed, effort
        self._fixed: dict[tuple[str, float], _Trial] = {}
        self._steered: dict[Automaton, list[str]] = {}
        self._suspects: list[str] = []

    def find(self, machine: Machine, hints: Iterable[Word] = (), thin: bool = False) -> str | None:
        """The code of a short disagreement, from the first family that has one."""
        known = () if thin else self._contradictions(machine)
        for trial in chain(self._trials(machine, hints, thin), known):
            wrong = self._wrong(machine, trial)
            if (code := self._shortest(machine, trial.strings, wrong)) is not None:
                return code
        return None

    def survey(self, machine: Machine, hints: Iterable[Word] = ()) -> Hunt:
        """Try every family, or as many as the clock allows, and report on them all."""
        trials, finished = [], False
        with suppress(OutOfBudget), progress.task("Testing the machine against the model"):
            for trial in self._trials(machine, hints):
                trials.append(trial)
            finished = True
        if not any(self._wrong(machine, trial).any() for trial in trials):
            trials += self._contradictions(machine)
        self.queries.ask_alone("")
        trials.append(self._trial(SHORT, [""]))
        # All short strings come first, so that a string in two families counts as a short one.
        trials.sort(key=lambda trial: (trial.family != SHORT, trial.family != TRAINING))
        lengths = np.concatenate([trial.strings.lengths for trial in trials])
        symbols = np.concatenate([trial.strings.symbols for trial in trials])
        strings = Strings(symbols, offsets_of(lengths), self.alphabet)
        distinct = first_occurrences(strings) == np.arange(len(strings))
        answers = np.concatenate([trial.answers for trial in trials])
        wrong = self.queries.wrong(machine, strings, answers) & distinct
        code = self._shortest(machine, strings, wrong)
        tested = int(distinct.sum())
        listed = int(max(t.strings.lengths.max() for t in trials if t.family == SHORT))
        basis = _statement(trials, distinct, listed, int(lengths.max()))
        if not finished:
            basis += " Time ran out before the rest."
        elif len(given := np.unique(answers[lengths >= self.queries.mealy])) == 1:
            basis += f" {self._one_answer(given[0])}"
            basis += " If it has rare exceptions, give some as training strings."
        return Hunt(
            None if code is None else self.queries.word(code),
            tested,
            1.0 if code is None else 1 - int(wrong.sum()) / tested,
            basis,
            int((lengths[wrong] - 1).min(initial=listed)),
        )

    def _one_answer(self, answer: int) -> str:
        if self.queries.classes == BINARY:
            return f"The model {'accepted' if answer else 'rejected'} them all."
        return f"The model gave {self.queries.classes[answer]!r} for them all."

    def errors(
        self, machine: Machine, families: Iterable[str] = (SHORT, TRAINING, RANDOM, PUMPED)
    ) -> int:
        """The disagreements on the strings asked so far that depend on no machine."""
        trials = (trial for trial in self._fixed.values() if trial.family in families)
        return sum(int(self._wrong(machine, trial).sum()) for trial in trials)

    def steering(self, machine: Machine) -> Steering | None:
        if isinstance(self.queries.model, StatefulModel) and isinstance(machine, Automaton):
            return Steering(self.queries, over(machine, self.alphabet))
        return None

    def dig(self, machine: Machine, budget: Budget) -> None:
        """Steer once more, with wider beams and longer pumps. The next survey tries the finds."""
        if (steering := self.steering(machine)) and not self._steered.get(steering.machine):
            self._steered[steering.machine] = steering.search(budget, _WIDE)

    def _wrong(self, machine: Machine, trial: _Trial) -> NDArray[np.bool_]:
        return self.queries.wrong(machine, trial.strings, trial.answers)

    def _trials(
        self, machine: Machine, hints: Iterable[Word], thin: bool = False
    ) -> Iterator[_Trial]:
        given = Strings.of(hints, self.alphabet)
        if suspects := unpack(given.symbols, given.offsets) + self._suspects:
            yield self._trial(SUSPECTED, suspects)
        yield self._trial(SHORT, probes.all_short(len(self.alphabet), 32))
        if not self.alphabet:
            return
        rng = np.random.default_rng([self.seed, 0])
        guide = None
        passes = {self._effort * _THIN, min(1, self._effort), self._effort}
        if isinstance(machine, Automaton):
            guide = probes.AutomatonProbes(over(machine, self.alphabet), rng)
            if machine.n_states == 1:  # More likely than a constant model is a rare verdict.
                passes.add(max(self._effort, min(16, 16 * self._effort)))
        for scale in sorted(passes)[: 1 if thin else None]:
            longest = LONGEST // 8 if scale < min(1, self._effort) else LONGEST
            yield self._once(SHORT, scale, longest)
            if self.training is not None and scale == min(passes):
                yield self._ask_training()
            if guide:
                yield self._trial("transition-covering", guide.transition_tests(scale))
                yield self._trial("repetitive", guide.motifs(scale))
            yield self._once(RANDOM, scale, longest)
            family, codes = RANDOM, guide.walks(scale, longest) if guide else []
            if isinstance(machine, MappingFunction):
                family = "window-covering"
                codes = probes.window_tests(machine, self.alphabet, rng, scale, longest)
            # A network pays for each step of a batch's longest string, so long ones go together.
            yield self._once(PUMPED, scale, longest, along=codes)
            yield self._trial(family, codes)
            if guide and guide.depth > _DEEP:
                count = probes.scaled(min(256, 2**20 // guide.depth), min(1, scale))
                beyond = probes.spread_lengths(rng, count, guide.depth // 2, 3 * guide.depth)
                yield self._trial(PUMPED, self._pumped(rng, beyond))
        if not thin and (steering := self.steering(machine)):
            if steering.machine not in self._steered:
                budget = self.queries.budget.part(most=_STEERING_WORK * min(1, self._effort))
                found = steering.search(budget)
                self.queries.budget.spend()  # A search that was cut short is not remembered.
                self._steered[steering.machine] = found
            yield self._trial(STEERED, self._steered[steering.machine])

    def _contradictions(self, machine: Machine) -> Iterator[_Trial]:
        """Answers that were asked for other machines' sake, and that this one gets wrong."""
        known = list(self.queries.known)
        for begin in range(0, len(known), _RECHECK_BATCH):
            trial = self._trial(SUSPECTED, known[begin : begin + _RECHECK_BATCH])
            if (wrong := self._wrong(machine, trial)).any():
                yield _Trial(SUSPECTED, trial.strings.take(wrong), trial.answers[wrong])

    def _trial(self, family: str, codes: list[str]) -> _Trial:
        """Strings are cut to what the model can read."""
        codes = [code[: self.queries.max_length] for code in codes]
        return _Trial(family, pack(codes, self.alphabet), self.queries.ask(codes))

    def _once(self, family: str, scale: float, longest: int, along: Iterable[str] = ()) -> _Trial:
        """A family that depends on no machine, and so is drawn and asked only once."""
        if (family, scale) not in self._fixed:
            rng = np.random.default_rng([self.seed, len(self._fixed)])
            n_symbols = len(self.alphabet)
            if family == SHORT:
                codes = probes.all_short(n_symbols, int(4096 * scale))
            elif family == RANDOM:
                short = probes.spread_lengths(rng, probes.scaled(1536, scale), 2, 48)
                every = np.resize(rng.permutation(np.arange(48, 320)), probes.scaled(272, scale))
                codes = probes.random_strings(rng, n_symbols, np.append(short, every))
            else:
                short = probes.spread_lengths(rng, probes.scaled(256, scale), 4, 64)
                long = probes.long_lengths(rng, probes.scaled(64, scale), longest)
                codes = self._pumped(rng, np.append(short, long))
            self._trial(family, [*codes, *along])
            self._fixed[family, scale] = self._trial(family, codes)
        return self._fixed[family, scale]

    def _ask_training(self) -> _Trial:
        if (TRAINING, 1) not in self._fixed:
            strings = Strings.of(self.training or (), self.alphabet)
            self._fixed[TRAINING, 1] = _Trial(TRAINING, strings, self.queries.ask_packed(strings))
        return self._fixed[TRAINING, 1]

    def _pumped(self, rng: np.random.Generator, lengths: probes.Lengths) -> list[str]:
        """Pump the shortest words of each answer alike, however rare one answer is."""
        found: list[str] = []
        classes = np.unique(np.concatenate([trial.answers for trial in self._fixed.values()]))
        for turn, answer in enumerate(classes):
            seeds = []
            for _, strings, answers in self._fixed.values():
                usable = (answers == answer) & (strings.lengths > 0)
                seeds += _shortest_codes(strings, usable, _SEEDS)
            if seeds := sorted(dict.fromkeys(seeds), key=len)[:_SEEDS]:
                share = lengths[turn // 2 :: (len(classes) + 1) // 2]
                # The very shortest words have few ways to be pumped, and all of them matter.
                found += probes.pumped(rng, seeds + seeds[:3] * 8, share)
        return found

    def _shortest(self, machine: Machine, strings: Strings, wrong: NDArray[np.bool_]) -> str | None:
        """The shortest disagreement that the model stands by, made shorter if it can be."""
        if not wrong.any():
            return None
        self._suspects = _shortest_codes(strings, wrong, _KEPT_SUSPECTS)
        for code in self._suspects:
            for candidate in (shrunk(self.queries, machine, code), code):
                if self.queries.refutes(candidate, machine):
                    return candidate
        if len(self._suspects) > _CLOSE_CALLS:
            raise inconsistent_answers(self.queries.word(self._suspects[0]))
        return None


def _shortest_codes(strings: Strings, among: NDArray[np.bool_], count: int) -> list[str]:
    which = np.flatnonzero(among)
    chosen = strings.take(which[strings.lengths[which].argsort(kind="stable")[:count]])
    return unpack(chosen.symbols, chosen.offsets)


def _statement(trials: list[_Trial], distinct: NDArray[np.bool_], listed: int, longest: int) -> str:
    counts: dict[str, int] = {}
    ends = offsets_of([len(trial.strings) for trial in trials])
    for trial, begin, end in zip(trials, ends, ends[1:], strict=False):
        counts[trial.family] = counts.get(trial.family, 0) + int(distinct[begin:end].sum())
    parts = [f"all {counts.pop(SHORT):,} strings up to length {listed}"]
    if counts.pop(TRAINING, None) is not None:
        parts.append("all training strings")
    if others := [f"{count:,} {family}" for family, count in counts.items() if count]:
        parts.append(f"{_listed(others)} strings, up to length {longest:,}")
    if STEERED in counts:
        parts.append("and a search that steers the hidden state toward failure")
    return f"Tested: {'; '.join(parts)}."


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
