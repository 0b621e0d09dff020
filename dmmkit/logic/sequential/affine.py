"""Circuits of xors and nots, as linear algebra over GF(2): x' = Ax + Bu + c, y = Cx + Du + e.

A vector is an int. Inputs move the state within the span of the A^t B. Two states are equivalent
when their difference has no response, that is, when C A^t sends it to 0 for every t below the
number of bits. So the minimal machine's size is a rank, at a cost of n² operations on vectors.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from operator import xor
from typing import NamedTuple

from oxidd.util import DDMemoryError

from dmmkit import limits
from dmmkit.logic import bdd
from dmmkit.logic.primes import members
from dmmkit.logic.sequential.period import period
from dmmkit.logic.sequential.system import Census, System, by_preference

_TRIAL_NODES = 2**20  # A parity takes two nodes for each bit, so one that needs more is none.


class _Move(NamedTuple):
    """A difference between two states, and that between their outputs from then on."""

    state: int
    response: int


class _Span:
    """A basis whose vectors differ in their highest bits. The low `carried` bits ride along."""

    def __init__(self, carried: int = 0) -> None:
        self.carried = carried
        self.basis: dict[int, int] = {}

    def add(self, vector: int, carried: int = 0) -> int | None:
        """None if the vector is new. Otherwise what is carried once it has been reduced to 0."""
        vector = vector << self.carried | carried
        while (top := vector.bit_length()) > self.carried:
            if top not in self.basis:
                self.basis[top] = vector
                return None
            vector ^= self.basis[top]
        return vector


class Affine:
    def __init__(self, system: System, outputs: Sequence[int], following: Sequence[int]) -> None:
        """Each row has a bit for each stored bit, then for each input, and then the constant."""
        self.system, self.bits = system, by_preference(system.stored)[::-1]
        self.size, self.n_outputs = len(self.bits), len(outputs)
        by_signal = dict(zip(system.stored, following, strict=True))
        rows = [by_signal[signal] for signal in self.bits]
        # Nearly all bits only take their neighbour's value, which is one shift for them all.
        shifts = [place + 1 < self.size and row == 2 << place for place, row in enumerate(rows)]
        self._shifted = sum(shift << place for place, shift in enumerate(shifts))
        self._rows = [(place, row) for place, row in enumerate(rows) if not shifts[place]]
        self._outputs = list(enumerate(outputs))
        self.start = sum((signal in system.ones) << place for place, signal in enumerate(self.bits))
        self._constant = 1 << self.size + len(system.inputs)

    @classmethod
    def of(cls, system: System) -> "Affine | None":
        """Fit the rows to the unit vectors, and let BDDs say whether they hold everywhere."""
        signals = [*by_preference(system.stored)[::-1], *system.inputs]
        limits.REGISTERS.check(len(signals) // 2, "The circuits have too many inputs and bits")
        lanes, zero_lane = (2 << len(signals)) - 1, 1 << len(signals)
        values = system.advance({s: 1 << lane for lane, s in enumerate(signals)}, 0, lanes)
        outputs, following = (
            [v ^ lanes >> 1 if v & zero_lane else v for v in part] for part in values
        )
        trial = bdd.scratch_manager(_TRIAL_NODES, len(signals))
        try:
            terms = [*map(trial.var, range(len(signals))), trial.true()]
            now, then = system.advance(dict(zip(signals, terms)), trial.false(), trial.true())  # noqa: B905
            holds = all(
                node == reduce(xor, (terms[t] for t in sorted(members(row))[::-1]), trial.false())
                for node, row in zip(now + then, outputs + following, strict=True)
            )
        except DDMemoryError:
            return None
        return cls(system, outputs, following) if holds else None

    def _next(self, vector: int) -> int:
        return vector >> 1 & self._shifted | _product(self._rows, vector)

    def _name(self, state: int) -> str:
        bits = {signal: state >> place & 1 for place, signal in enumerate(self.bits)}
        return "".join(str(bits[signal]) for signal in self.system.stored)

    @cached_property
    def _orbits(self) -> list[tuple[list[int], int]]:
        """For each input and then for the drift, 2n steps of its effect on state and outputs.

        The drift is the first step that the circuit takes when its inputs are 0.
        """
        pushes = [self._next(1 << self.size + n) for n in range(len(self.system.inputs))]
        drift = self._next(self.start | self._constant) ^ self.start
        orbits = []
        for state in (*pushes, drift):
            states, response = [], 0
            for time in range(2 * self.size + 1):
                states.append(state)
                response |= _product(self._outputs, state) << time * self.n_outputs
                if not (state := self._next(state)):
                    break
            orbits.append(([*states, 0][: self.size + 1], response))
        return orbits

    def _moves(self, orbit: int) -> Iterator[_Move]:
        states, response = self._orbits[orbit]
        window = (1 << self.size * self.n_outputs) - 1
        for time, state in enumerate(states):
            yield _Move(state, response >> time * self.n_outputs & window)

    def _pushed(self, part: str) -> tuple[_Span, list[int], list[_Move]]:
        """The span of what inputs do to a part of the moves, its rank in time, and its moves."""
        span, ranks, moves = _Span(self.size + 1), [0], []
        orbits = [self._moves(n) for n in range(len(self.system.inputs))]
        while orbits:
            # Once a move adds nothing, no later one of its orbit does.
            taken = [(orbit, next(orbit)) for orbit in orbits]
            taken = [each for each in taken if span.add(getattr(each[1], part)) is None]
            orbits = [orbit for orbit, _ in taken]
            moves += [move for _, move in taken]
            ranks.append(len(moves))
        return span, ranks, moves

    def _count(self, part: str) -> int:
        """The distinct states, or responses: the cosets of that span through which it drifts.

        Two times share a coset when their powers of x agree modulo (x + 1) times the drift's least
        polynomial. A coset that never recurs is only reached as far as inputs reach by its time.
        """
        span, ranks, _ = self._pushed(part)
        relations = (span.add(getattr(m, part), 1 << t) for t, m in enumerate(self._moves(-1)))
        least = next(relation for relation in relations if relation is not None)
        tail = (least & -least).bit_length() - 1
        passing = sum(1 << ranks[min(time, len(ranks) - 1)] for time in range(tail))
        return passing + (period((least << 1 ^ least) >> tail) << ranks[-1])

    def census(self) -> Census:
        pushed = self._pushed("state")[2]
        hidden = _Span(self.size)
        silent = next(filter(None, (hidden.add(move.response, move.state) for move in pushed)), 0)
        settled = self.start
        if silent and self._orbits[-1][0][0]:
            for _ in range(self.size):  # By when inputs can have made every move.
                settled = self._next(settled | self._constant)
        carried = self.size * self.n_outputs
        span = _Span(carried)
        for move in (*pushed, *self._moves(-1)):
            span.add(*move)
        # Clear each leading bit from the other vectors: it is needed if its own has a response.
        leading, alone = 0, dict[int, int]()
        for top, vector in sorted(span.basis.items()):
            for place in members(vector >> carried & leading):
                vector ^= alone[place]
            alone[top - 1 - carried], leading = vector, leading | 1 << top - 1 - carried
        needed = {place for place, vector in alone.items() if vector & (1 << carried) - 1}
        stuck = next((place for place in range(self.size) if place not in alone), None)
        memory = max(-(-response.bit_length() // self.n_outputs) for _, response in self._orbits)
        return Census(
            reachable=self._count("state"),
            minimal=self._count("response"),
            mergeable=(self._name(settled), self._name(settled ^ silent)) if silent else None,
            unreached=None if stuck is None else self._name(self.start ^ 1 << stuck),
            spare=frozenset(bit for place, bit in enumerate(self.bits) if place not in needed),
            definite_order=memory if memory <= self.size else None,
        )

    def first_one(self) -> list[str] | None:
        """A shortest word on which some output is 1: all zeros, or zeros after a single 1."""
        n_inputs, found = len(self.system.inputs), []
        at_once = [*(1 << self.size + n for n in range(n_inputs)), self.start | self._constant]
        for orbit, (vector, (_, response)) in enumerate(zip(at_once, self._orbits, strict=True)):
            if response := response << self.n_outputs | _product(self._outputs, vector):
                symbol = "".join("01"[n == orbit] for n in range(n_inputs))
                found.append((next(members(response)) // self.n_outputs, symbol))
        if not found:
            return None
        time, symbol = min(found)
        return [symbol, *["0" * n_inputs] * time]


def _product(rows: Sequence[tuple[int, int]], vector: int) -> int:
    return sum(((row & vector).bit_count() & 1) << place for place, row in rows)
