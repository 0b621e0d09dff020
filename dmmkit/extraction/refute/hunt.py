"""The hunt for a string on which a model and a machine differ.

Each family of `probes` is tried thinly and then in full, so that an easy disagreement is cheap
and a slow model meets every family before its time is up. Finding none proves nothing: the result
says what was tested.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.recode import over
from dmmkit.data.alphabets import Word
from dmmkit.data.sample import first_occurrences
from dmmkit.data.strings import Strings, offsets_of
from dmmkit.extraction.queries import OutOfTime, Queries, pack, unpack
from dmmkit.extraction.refute import probes
from dmmkit.extraction.result import Extraction
from dmmkit.logic.function import MappingFunction
from dmmkit.models.answers import unsteady
from dmmkit.models.protocols import Model
from dmmkit.support import progress

Machine = Automaton | MappingFunction

SHORT, TRAINING, RANDOM, PUMPED = "short", "training", "random", "pumped"
SUSPECTED = "suspected"
LONGEST = 2048
_SEEDS = 24
_RECHECK_BATCH = 2**14
_DRIFT_LENGTH = 11
_SHRINK_ROUNDS = 40
_SHRINK_SYMBOLS = 2**15
_KEPT_SUSPECTS = 64
_CLOSE_CALLS = 8
"""So many answers may change with the batch by rounding. More are a fault of the model."""


class Hunt(NamedTuple):
    counterexample: Word | None
    """The shortest string found on which the model and the machine differ."""
    tested_strings: int
    """How many different strings were tested."""
    fidelity: float
    basis: str
    """A sentence that states the strings tested."""

    def extraction(self, learned: Machine, method: str, remark: str = "") -> Extraction:
        """The `tested` or `refuted` result that this hunt supports."""
        return Extraction(
            learned,
            "tested" if self.counterexample is None else "refuted",
            method,
            f"{remark} {self.basis}".strip(),
            self.tested_strings,
            self.fidelity,
            self.counterexample,
        )


class _Trial(NamedTuple):
    family: str
    strings: Strings
    answers: NDArray[np.bool_]


def hunt(
    model: Model,
    machine: Machine,
    *,
    training: Strings | None = None,
    seed: int = 0,
    hints: Iterable[Any] = (),
    effort: float = 1.0,
    seconds: float | None = None,
) -> Hunt:
    """Test a machine on about 7,000 × `effort` strings, and first on the words in `hints`."""
    hunter = Hunter(model, training=training, seed=seed, effort=effort)
    hunter.queries.allow(seconds)
    return hunter.survey(machine, hints)


class Hunter:
    """Hunts on behalf of one model, whose answers it keeps from one machine to the next."""

    def __init__(
        self, model: Model, *, training: Strings | None = None, seed: int = 0, effort: float = 1.0
    ) -> None:
        self.queries = Queries(model)
        self.alphabet = self.queries.alphabet
        self._training, self._seed, self._effort = training, seed, effort
        self._fixed: dict[tuple[str, float], _Trial] = {}
        self._suspects: list[str] = []

    def find(self, machine: Machine, hints: Iterable[Any] = ()) -> Word | None:
        """A short disagreement, from the first family that has one."""
        code = self.find_code(machine, hints)
        return None if code is None else self.queries.word(code)

    def find_code(self, machine: Machine, hints: Iterable[Any] = ()) -> str | None:
        for trial in chain(self._trials(machine, hints), self._contradictions(machine)):
            wrong = machine.predict(trial.strings) != trial.answers
            if (code := self._shortest(machine, trial.strings, wrong)) is not None:
                return code
        return None

    def survey(self, machine: Machine, hints: Iterable[Any] = ()) -> Hunt:
        """Try every family, or as many as the time allows, and report on them all."""
        trials, finished = [], False
        with suppress(OutOfTime), progress.task("Testing the machine against the model"):
            for trial in self._trials(machine, hints):
                trials.append(trial)
            finished = True
        if all((machine.predict(trial.strings) == trial.answers).all() for trial in trials):
            trials += self._contradictions(machine)
        if not trials:
            answer = np.array([self.queries.ask_alone("")])
            trials.append(_Trial(SHORT, pack([""], self.alphabet), answer))
        # All short strings come first, so that a string in two families counts as a short one.
        trials.sort(key=lambda trial: (trial.family != SHORT, trial.family != TRAINING))
        lengths = np.concatenate([trial.strings.lengths for trial in trials])
        symbols = np.concatenate([trial.strings.symbols for trial in trials])
        strings = Strings(symbols, offsets_of(lengths), self.alphabet)
        distinct = first_occurrences(strings) == np.arange(len(strings))
        answers = np.concatenate([trial.answers for trial in trials])
        wrong = (machine.predict(strings) != answers) & distinct
        code = self._shortest(machine, strings, wrong)
        tested = int(distinct.sum())
        basis = _statement(trials, distinct, int(lengths.max()))
        if not finished:
            basis += " Time ran out before the rest."
        elif answers.all() or not answers.any():
            basis += (
                f" The model {'accepted' if answers[0] else 'rejected'} them all. "
                "If it has rare exceptions, give some as training strings."
            )
        return Hunt(
            None if code is None else self.queries.word(code),
            tested,
            1.0 if code is None else 1 - int(wrong.sum()) / tested,
            basis,
        )

    def errors(self, machine: Machine) -> int:
        """The disagreements on the strings asked so far that depend on no machine."""
        trials = self._fixed.values()
        return sum(int((machine.predict(t.strings) != t.answers).sum()) for t in trials)

    def drift(self, machine: Automaton, counterexample: Word) -> Hunt | None:
        """The survey, if it shows a network that follows the machine but for rare, long strings.

        Most trained networks are so. Larger machines would only memorize where they stray.
        """
        if machine.n_states == 1 or len(counterexample) <= _DRIFT_LENGTH:
            return None
        if self._training is not None:
            self._ask_training()
        for family, strings, answers in self._fixed.values():
            if family in (SHORT, TRAINING) and (machine.predict(strings) != answers).any():
                return None
        found = self.survey(machine, [counterexample])
        length = len(found.counterexample or "")
        # Longer than this, a disagreement cannot be mended with as many states again.
        far = length > max(16, 3 * machine.n_states)
        if length <= _DRIFT_LENGTH or found.fidelity < (0.95 if far else 0.995):
            return None
        remark = "The model seldom strays. Give seconds to search on for a larger machine."
        return found._replace(basis=f"{remark} {found.basis}")

    def _trials(self, machine: Machine, hints: Iterable[Any]) -> Iterator[_Trial]:
        given = Strings.of(hints, self.alphabet)
        if suspects := unpack(given.symbols, given.offsets) + self._suspects:
            yield self._trial(SUSPECTED, suspects)
        yield self._trial(SHORT, probes.all_short(len(self.alphabet), 32))
        if not self.alphabet:
            return
        rng = np.random.default_rng([self._seed, 0])
        guide = None
        passes = {self._effort / 16, min(1, self._effort), self._effort}
        if isinstance(machine, Automaton):
            guide = probes.AutomatonProbes(over(machine, self.alphabet), rng)
            if machine.n_states == 1:  # More likely than a constant model is a rare verdict.
                passes.add(max(self._effort, min(16, 16 * self._effort)))
        for scale in sorted(passes):
            longest = LONGEST // 8 if scale < min(1, self._effort) else LONGEST
            yield self._once(SHORT, scale, longest)
            if self._training is not None and scale == min(passes):
                yield self._ask_training()
            if guide:
                yield self._trial("transition-covering", guide.transition_tests(scale))
            yield self._once(RANDOM, scale, longest)
            if isinstance(machine, MappingFunction):
                family = "window-covering"
                codes = probes.window_tests(machine, self.alphabet, rng, scale, longest)
            elif guide:
                family, codes = RANDOM, guide.walks(scale, longest)
            # A network pays for each step of a batch's longest string, so long ones go together.
            yield self._once(PUMPED, scale, longest, along=codes)
            yield self._trial(family, codes)
            if guide and guide.depth > 64:  # It may only have memorized what was asked so far.
                count = probes.scaled(min(256, 2**20 // guide.depth), min(1, scale))
                beyond = probes.spread_lengths(rng, count, guide.depth // 2, 3 * guide.depth)
                yield self._trial(PUMPED, self._pumped(rng, beyond))

    def _contradictions(self, machine: Machine) -> Iterator[_Trial]:
        """Answers that were asked for other machines' sake, and that this one gets wrong."""
        known = list(self.queries.known)
        for begin in range(0, len(known), _RECHECK_BATCH):
            codes = known[begin : begin + _RECHECK_BATCH]
            _, strings, answers = self._trial(SUSPECTED, codes)
            if (wrong := machine.predict(strings) != answers).any():
                yield _Trial(SUSPECTED, strings.take(wrong), answers[wrong])

    def _trial(self, family: str, codes: list[str]) -> _Trial:
        return _Trial(family, pack(codes, self.alphabet), self.queries.ask(codes))

    def _once(self, family: str, scale: float, longest: int, along: Iterable[str] = ()) -> _Trial:
        """A family that depends on no machine, and so is drawn and asked only once."""
        if (family, scale) not in self._fixed:
            rng = np.random.default_rng([self._seed, len(self._fixed)])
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
            self.queries.ask([*codes, *along])
            self._fixed[family, scale] = self._trial(family, codes)
        return self._fixed[family, scale]

    def _ask_training(self) -> _Trial:
        if (TRAINING, 1) not in self._fixed:
            strings = Strings.of(self._training or (), self.alphabet)
            self._fixed[TRAINING, 1] = _Trial(TRAINING, strings, self.queries.ask_packed(strings))
        return self._fixed[TRAINING, 1]

    def _pumped(self, rng: np.random.Generator, lengths: probes.Lengths) -> list[str]:
        """Pump the shortest words of each verdict alike, however rare one verdict is."""
        found = []
        for verdict in (False, True):
            seeds = []
            for _, strings, answers in self._fixed.values():
                usable = (answers == verdict) & (strings.lengths > 0)
                seeds += _shortest_codes(strings, usable, _SEEDS)
            if seeds := sorted(dict.fromkeys(seeds), key=len)[:_SEEDS]:
                # The very shortest words have few ways to be pumped, and all of them matter.
                found += probes.pumped(rng, seeds + seeds[:3] * 8, lengths)
        return found

    def _shortest(self, machine: Machine, strings: Strings, wrong: NDArray[np.bool_]) -> str | None:
        """The shortest disagreement that the model stands by, made shorter if it can be."""
        if not wrong.any():
            return None
        self._suspects = _shortest_codes(strings, wrong, _KEPT_SUSPECTS)
        for code in self._suspects:
            for candidate in dict.fromkeys([self._shrunk(machine, code), code]):
                expected = machine.predict(pack([candidate], self.alphabet))[0]
                if self.queries.ask_alone(candidate) != expected:
                    return candidate
        if len(self._suspects) > _CLOSE_CALLS:
            raise unsteady(self.queries.word(self._suspects[0]))
        return None

    def _shrunk(self, machine: Machine, code: str) -> str:
        """Cut pieces out for as long as the disagreement stays."""
        with suppress(OutOfTime):
            for _ in range(_SHRINK_ROUNDS):
                shorter = _cuts(code)
                wrong = machine.predict(pack(shorter, self.alphabet)) != self.queries.ask(shorter)
                if not wrong.any():
                    break
                length, code = len(code), shorter[wrong.argmax()]
                if len(code) > max(512, 0.9 * length):  # Too long to read, and dear to polish.
                    break
        return code


def _shortest_codes(strings: Strings, among: NDArray[np.bool_], count: int) -> list[str]:
    which = np.flatnonzero(among)
    chosen = strings.take(which[strings.lengths[which].argsort(kind="stable")[:count]])
    return unpack(chosen.symbols, chosen.offsets)


def _cuts(code: str) -> list[str]:
    """Shorter words, shortest first: less a head, a tail, a middle, or as much from two places."""
    places = max(2, min(16, _SHRINK_SYMBOLS // (len(code) * len(code).bit_length() + 1)))
    found, middle = [], len(code) // 2
    sizes = {len(code) >> shift for shift in range(len(code).bit_length())} | {1, 2, 3}
    for size in sorted(size for size in sizes if size <= len(code)):
        starts = {(len(code) - size) * place // (places - 1) for place in range(places)}
        found += [code[:start] + code[start + size :] for start in sorted(starts)]
        found += [code[:size], code[-size:], code[size:-size]]
        found.append(code[size:middle] + code[middle + size :])
    return sorted((cut for cut in dict.fromkeys(found) if cut != code), key=len)


def _statement(trials: list[_Trial], distinct: NDArray[np.bool_], longest: int) -> str:
    counts: dict[str, int] = {}
    ends = offsets_of([len(trial.strings) for trial in trials])
    for trial, begin, end in zip(trials, ends, ends[1:], strict=False):
        counts[trial.family] = counts.get(trial.family, 0) + int(distinct[begin:end].sum())
    parts = []
    if SHORT in counts:
        length = max(t.strings.lengths.max() for t in trials if t.family == SHORT)
        parts.append(f"all {counts.pop(SHORT):,} strings up to length {length}")
    if counts.pop(TRAINING, None) is not None:
        parts.append("all training strings")
    if others := [f"{count:,} {family}" for family, count in counts.items() if count]:
        parts.append(f"{_listed(others)} strings, up to length {longest:,}")
    return f"Tested: {'; '.join(parts)}."


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
