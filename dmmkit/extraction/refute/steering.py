"""Searches that run a model's hidden state beside a machine's state.

Every prefix of what they read is a test, for one step. They draw on no seed of the user's, so what
they find does not hang on one. What they return is only a suspect, until `predict` confirms it.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import MISSING, Automaton
from dmmkit.extraction import hidden
from dmmkit.extraction.queries import Queries, pack
from dmmkit.extraction.refute.probes import AutomatonProbes, trap_states
from dmmkit.models.stateful import StatefulModel, States, Symbols
from dmmkit.support.budget import Budget, OutOfBudget

Rows = NDArray[np.intp]

_LONGEST = 20_000
_NARROWEST = 20
"""For each state of the machine, the beam keeps this many hidden states of least margin."""
_DIRECTIONS = 24
"""And the farthest along this many directions, both ways, since drift shows in the margin late."""
_CANDIDATES = 2048
"""The most rows that a beam steps at once. `_follow` keeps their numbers as int16."""
_PATIENCE = 64
"""Steps in which nothing gets farther, after which the beam takes new directions."""
_TURNS = 3
_SPRINTS, _SPRINT = 3, 80
_CYCLISTS, _PERIOD = 192, 6
_LOOPS, _LONGEST_PUMP, _PUMP_SHARE = 96, 100_000, 1 / 2
_LAP = 60
"""Steps between looks at the loops. Every period up to `_PERIOD` divides it."""
_SETTLED = 1e-6
"""A hidden state that moves less in a lap goes nowhere within `_LONGEST_PUMP`."""
_SELECTION_WORK = 400
_LISTING_CHUNK = 2**13


class _Pairs(NamedTuple):
    """Rows of a hidden state and a state of the machine, each after some string."""

    states: States
    marks: NDArray[np.int32]
    margins: NDArray[np.floating]
    """By how much the machine's output leads the model's scores."""
    wrong: NDArray[np.bool_]


class Steering:
    def __init__(self, queries: Queries, machine: Automaton) -> None:
        """The machine has the model's alphabet, in its order."""
        self.model, self.machine = cast(StatefulModel, queries.model), machine
        self.max_length, self.longest = queries.max_length, min(queries.max_length, _LONGEST)
        self.n_symbols, self._row_work = len(machine.alphabet), hidden.step_work(self.model)
        self._mealy = machine.kind == "mealy"
        self._expected = queries.as_classes(machine, machine.outputs)
        silent = self._mealy or queries.mealy
        first = np.array([MISSING if silent else self._expected[machine.start, 0]])
        start = np.asarray(self.model.start())[None]
        self.start = self._pairs(start, np.array([machine.start], np.int32), first)

    def _pairs(self, states: States, marks: NDArray[np.int32], expected: Symbols) -> _Pairs:
        scores = np.nan_to_num(hidden.class_scores(self.model, states).astype(float), nan=-1e300)
        right = expected[:, None] == np.arange(scores.shape[1])
        margins = np.where(right, scores, 0).sum(1) - np.where(right, -1e300, scores).max(1)
        counts = expected != MISSING
        return _Pairs(
            states, marks, np.where(counts, margins, 1e300), counts & (scores.argmax(1) != expected)
        )

    def _step(self, pairs: _Pairs, rows: Rows, symbols: Symbols, budget: Budget) -> _Pairs:
        budget.spend(hidden.CALL_WORK + len(rows) * self._row_work)
        states = np.asarray(self.model.step(pairs.states[rows], symbols))
        return self._after(states, pairs.marks[rows], symbols)

    def _after(self, states: States, before: NDArray[np.int32], symbols: Symbols) -> _Pairs:
        """The model's states after the symbols, which the machine reads in the states `before`."""
        marks = self.machine.transitions[before, symbols]
        expected = self._expected[before, symbols] if self._mealy else self._expected[marks, 0]
        return self._pairs(states, marks, expected)

    def list_all(self, budget: Budget, longest: int) -> tuple[int, list[str]]:
        """The length up to which every string agrees, and the first that does not, if reached."""
        pairs, length = self.start, 0
        with suppress(OutOfBudget):
            while not pairs.wrong.any() and length < min(longest, self.longest):
                if len(pairs.marks) * self.n_symbols * self._row_work > budget.left:
                    break
                rows, symbols = hidden.successors(len(pairs.marks), self.n_symbols)
                chunks = np.array_split(np.arange(len(rows)), 1 + len(rows) // _LISTING_CHUNK)
                parts = [self._step(pairs, rows[each], symbols[each], budget) for each in chunks]
                pairs, length = _Pairs(*map(np.concatenate, zip(*parts, strict=True))), length + 1
        if not pairs.wrong.any():
            return length, []
        first, base = int(pairs.wrong.argmax()), self.n_symbols
        return length - 1, ["".join(chr(first // base**n % base) for n in reversed(range(length)))]

    @np.errstate(over="ignore", invalid="ignore")  # Hidden states may grow past all numbers.
    def search(self, budget: Budget, width: int = 1) -> list[str]:
        """Strings on which the two seem to differ, from beams `width` times the usual size."""
        rng = np.random.default_rng(width)
        with suppress(OutOfBudget):
            # A beam soon commits itself, so some short ones find what one long one passes by.
            for _ in range(_SPRINTS):
                if found := self._follow(islice(self._beam(rng, budget, width), _SPRINT)):
                    return found
        if found := self._pump(budget.part(_PUMP_SHARE)):
            return found
        for share, moves in ((2 / 3, partial(self._beam, width=width)), (1, self._cycles)):
            with suppress(OutOfBudget):
                if found := self._follow(moves(rng, budget.part(share))):
                    return found
        return []

    def _pump(self, budget: Budget) -> list[str]:
        """Run round each of the machine's short loops, for as long as the hidden state drifts.

        A unit that barely forgets may creep for thousands of steps before it tips the others over.
        """
        loops = AutomatonProbes(self.machine, np.random.default_rng(0)).loops(_LOOPS, _PERIOD)
        length = int(min(self.max_length, _LONGEST_PUMP, 2 * budget.left / hidden.CALL_WORK))
        codes = [(access + loop * (length // len(loop) + 1))[:length] for access, loop in loops]
        words = pack(codes, self.model.alphabet).symbols.reshape(len(codes), length).T
        rows = np.arange(len(codes))
        states, marks = self.start.states[0 * rows], self.start.marks[0 * rows]
        with suppress(OutOfBudget):
            for time in range(0, length, _LAP):
                if not rows.size:
                    break
                lap, path, before = words[time : time + _LAP, rows], [states], [marks]
                # Half the usual cost, since a whole lap is scored at once.
                budget.spend(len(lap) * (hidden.CALL_WORK + len(rows) * self._row_work) / 2)
                for symbols in lap:
                    path.append(np.asarray(self.model.step(path[-1], symbols)))
                    before.append(self.machine.transitions[before[-1], symbols])
                seen = self._after(np.vstack(path[1:]), np.concatenate(before[:-1]), lap.ravel())
                if seen.wrong.any():
                    step, row = divmod(int(seen.wrong.argmax()), len(rows))
                    return [codes[rows[row]][: time + step + 1]]
                drift = abs(path[-1].astype(float) - states)
                moving = (drift > _SETTLED).any(axis=1) | (before[-1] != marks)
                rows, states, marks = rows[moving], path[-1][moving], before[-1][moving]
        return []

    def _follow(self, moves: Iterator[tuple[Rows, Symbols, _Pairs]]) -> list[str]:
        """Each move extends some rows of the last. Spell the first rows that go wrong."""
        trail: list[tuple[Rows, Symbols]] = []
        for _, (rows, symbols, pairs) in zip(range(self.longest), moves, strict=False):
            trail.append((rows.astype(np.int16), symbols.astype(np.int32)))
            if pairs.wrong.any():
                ends = np.flatnonzero(pairs.wrong)
                ends, spelled = ends[pairs.margins[ends].argsort()[:4]], []
                for rows, symbols in reversed(trail):
                    spelled.append(symbols[ends])
                    ends = rows[ends]
                return ["".join(map(chr, word)) for word in np.transpose(spelled[::-1]).tolist()]
        return []

    def _beam(
        self, rng: np.random.Generator, budget: Budget, width: int
    ) -> Iterator[tuple[Rows, Symbols, _Pairs]]:
        pairs, units, count = self.start, self.start.states.shape[1], width * _DIRECTIONS
        for _ in range(_TURNS):
            # Half lie along single units, where a cell that counts is not drowned by the others.
            directions = rng.normal(size=(units, count))
            directions[:, ::2] *= 1e-6  # Enough to break ties.
            directions[:, ::2] += np.eye(units)[:, np.resize(rng.permutation(units), count // 2)]
            records = np.full((self.machine.n_states, 1 + 2 * count), -np.inf)
            idle = 0
            while idle < _PATIENCE:
                rows, symbols = hidden.successors(len(pairs.marks), self.n_symbols)
                if len(rows) > _CANDIDATES:
                    chosen = rng.choice(len(rows), _CANDIDATES, replace=False)
                    rows, symbols = rows[chosen], symbols[chosen]
                budget.spend(2 * hidden.CALL_WORK + len(rows) * width * _SELECTION_WORK)
                after = self._step(pairs, rows, symbols, budget)
                kept, advanced = _most_promising(after, directions, records, width * _NARROWEST)
                idle = 0 if advanced else idle + 1
                pairs = _Pairs._make(each[kept] for each in after)
                yield rows[kept], symbols[kept], pairs

    def _cycles(
        self, rng: np.random.Generator, budget: Budget
    ) -> Iterator[tuple[Rows, Symbols, _Pairs]]:
        """Each row repeats a short word, and takes another now and then, at its own rate.

        This winds a counter up, and then down or aside. Most rows keep out of the machine's traps.
        """
        table, everyone = self.machine.transitions, np.arange(_CYCLISTS)
        traps = trap_states(self.machine)
        restless = np.geomspace(1 / 4000, 1 / 8, _CYCLISTS)
        words = np.zeros((_CYCLISTS, _PERIOD), int)
        periods, changing = np.ones(_CYCLISTS, int), np.ones(_CYCLISTS, bool)
        pairs, rows = self.start, np.zeros(_CYCLISTS, np.intp)
        for time in range(self.longest):
            for _ in range(_PERIOD):
                count = int(changing.sum())
                words[changing] = rng.integers(self.n_symbols, size=(count, _PERIOD))
                periods[changing] = rng.integers(1, _PERIOD + 1, count)
                symbols, marks = words[everyone, time % periods], pairs.marks[rows]
                changing = traps[table[marks, symbols]] & ~traps[marks] & (everyone % 8 > 0)
                if not changing.any():
                    break
            budget.spend(hidden.CALL_WORK)
            pairs = self._step(pairs, rows, symbols, budget)
            yield rows, symbols, pairs
            rows, changing = everyone, rng.random(_CYCLISTS) < restless


def _most_promising(
    pairs: _Pairs, directions: States, records: States, least: int
) -> tuple[Rows, bool]:
    """The rows to keep, and whether any has beaten its machine state's `records`, kept here."""
    along = np.nan_to_num(pairs.states @ directions)
    order = np.lexsort((along[:, 1], pairs.margins, pairs.marks))
    # Rows that have run together would fill the beam with copies of one.
    order = order[
        np.append(True, np.diff(along[order, 1]).astype(bool) | (np.diff(pairs.marks[order]) != 0))
    ]
    marks, firsts, counts = np.unique(pairs.marks[order], return_index=True, return_counts=True)
    merits = np.column_stack([-pairs.margins, along, -along])[order]
    best = np.maximum.reduceat(merits, firsts)
    farthest = merits[:, 1:] == best[:, 1:].repeat(counts, axis=0)
    narrowest = np.arange(len(order)) - firsts.repeat(counts) < least
    advanced = bool((best > records[marks] + 1e-6).any())
    records[marks] = np.maximum(records[marks], best)
    kept = order[narrowest | farthest.any(axis=1)]
    return np.union1d(kept, np.flatnonzero(pairs.wrong)[:_NARROWEST]), advanced
