"""Analysing circuits of xors and nots by linear algebra over GF(2), without listing any state.

Such a circuit is affine: with state x and inputs u, its next state is Ax + Bu + c and its output is
Cx + Du + e. So the difference between two runs evolves linearly, and this file works on
differences:

- The *response* of a difference is the sequence C A^t of the differences that it makes in later
  outputs. With n stored bits, two states are equivalent if the first n terms of it are 0.
- A single 1 on an input makes a difference, which A then moves along its *orbit*. The inputs can
  reach exactly the span of these orbits.
- The *drift* is the first step that the circuit takes while its inputs are 0. Its orbit carries
  the state through cosets of that span, as in a free-running shift register.

The number of states is then 2^rank times the drift's period. A vector is a Python integer, and the
cost is about n² operations on vectors.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from math import ceil
from operator import xor
from typing import Literal, NamedTuple

from oxidd.util import DDMemoryError

from dmmkit import limits
from dmmkit.errors import LimitError
from dmmkit.logic import bdd
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.netlist import Value
from dmmkit.logic.primes import members
from dmmkit.logic.sequential.census import Census, by_preference
from dmmkit.logic.sequential.period import period
from dmmkit.logic.sequential.spans import Span, times
from dmmkit.logic.signals import Signal

# The decision diagram of a parity has two nodes for each bit. A circuit whose diagrams need more
# than this many in all is taken not to be affine.
_TRIAL_NODES = 2**20
_DRIFT = -1  # The drift's orbit comes after those of the inputs.
_Part = Literal["state", "response"]


class _Difference(NamedTuple):
    """A difference between two states, and that between their outputs from then on."""

    state: int
    response: int


class Affine:
    """A circuit as matrices. A row has a bit for each of `bits`, then each input, then for 1."""

    def __init__(self, circuit: Circuit, outputs: Sequence[int], following: Sequence[int]) -> None:
        """`outputs` has the row of each output, and `following` that of each bit's next value."""
        self.circuit, self.bits = circuit, by_preference(circuit.stored)[::-1]
        self.size, self.n_inputs, self.n_outputs = len(self.bits), len(circuit.inputs), len(outputs)
        row_of = dict(zip(circuit.stored, following, strict=True))
        rows = [row_of[bit] for bit in self.bits]
        # Most bits only take their neighbour's value, and one shift moves them all.
        shifts = [place + 1 < self.size and row == 2 << place for place, row in enumerate(rows)]
        self._shifted = sum(shift << place for place, shift in enumerate(shifts))
        self._rows = [(place, row) for place, row in enumerate(rows) if not shifts[place]]
        self.output_rows, self.following, self._all_rows = outputs, following, rows
        self._outputs = list(enumerate(outputs))
        self.start = sum((bit in circuit.ones) << place for place, bit in enumerate(self.bits))
        self._inputs = [1 << (self.size + place) for place in range(self.n_inputs)]
        self.constant = 1 << (self.size + self.n_inputs)

    @classmethod
    def of(cls, circuit: Circuit, fixed: Mapping[str, int]) -> "Affine | None":
        """Find a circuit's matrices while some inputs are `fixed`, or None if it is not affine."""
        size = len(circuit.stored)
        n_columns = size + len(circuit.inputs)
        limits.REGISTERS.check(n_columns // 2, "The circuit has too many inputs and stored bits")
        column_of = {bit: column for column, bit in enumerate(by_preference(circuit.stored)[::-1])}
        state = [column_of[bit] for bit in circuit.stored]

        def results(terms: Sequence[Value], zero: Value, one: Value) -> list[Value]:
            given = zip(circuit.inputs, terms[size:n_columns], strict=True)
            inputs = [(zero, one)[fixed[name]] if name in fixed else term for name, term in given]
            outputs, following = circuit.advance([terms[c] for c in state], inputs, zero, one)
            return outputs + following

        # One bit-parallel run tries every unit vector and, in the top bit, the zero vector.
        constant = 1 << n_columns
        values = results([1 << column for column in range(n_columns)], 0, 2 * constant - 1)
        rows = [row ^ (constant - 1) if row & constant else row for row in values]
        # Decision diagrams say whether the rows hold for every other vector too.
        trial = bdd.scratch_manager(_TRIAL_NODES, n_columns)
        zero, one = trial.false(), trial.true()
        try:
            terms = [*map(trial.var, range(n_columns)), one]
            for node, row in zip(results(terms, zero, one), rows, strict=True):
                columns = sorted(members(row), reverse=True)
                if node != reduce(xor, (terms[column] for column in columns), zero):
                    return None
        except DDMemoryError:
            return None
        return cls(circuit, rows[: len(circuit.outputs)], rows[len(circuit.outputs) :])

    def observers(self, maps: Sequence["Affine"]) -> list[int]:
        """Find rows that span all that later outputs see of a state, under any of these maps."""
        span, stored = Span(), (1 << self.size) - 1
        waiting = [row & stored for each in maps for row in each.output_rows]
        for row in waiting:  # The list grows as rows turn out to be new.
            if span.add(row) is None:
                read = list(members(row))
                waiting += [reduce(xor, (m._all_rows[p] for p in read)) & stored for m in maps]
        return list(span.basis.values())

    def observed_sums(self, maps: Sequence["Affine"] = ()) -> list[list[Signal]]:
        """List the sums of stored bits that decide whether two states are equivalent."""
        return [[self.bits[p] for p in members(row)] for row in self.observers(maps or [self])]

    @property
    def holds_its_state(self) -> bool:
        return all(row == 1 << place for place, row in enumerate(self._all_rows))

    @cached_property
    def input_effects(self) -> list[int]:
        """For each input, the difference that it makes to the next state."""
        return list(map(self.next, self._inputs))

    def next(self, vector: int) -> int:
        return (vector >> 1 & self._shifted) | times(self._rows, vector)

    def name(self, state: int) -> str:
        value_of = {bit: state >> place & 1 for place, bit in enumerate(self.bits)}
        return "".join(str(value_of[bit]) for bit in self.circuit.stored)

    @cached_property
    def _orbits(self) -> list[tuple[list[int], int]]:
        """For each input and then for the drift, n + 1 states of its orbit and 2n + 1 outputs."""
        drift = self.next(self.start | self.constant) ^ self.start
        orbits = []
        for state in (*self.input_effects, drift):
            states, response = [], 0
            for time in range(2 * self.size + 1):
                states.append(state)
                response |= times(self._outputs, state) << (time * self.n_outputs)
                if not (state := self.next(state)):
                    break
            orbits.append(([*states, 0][: self.size + 1], response))
        return orbits

    def _along(self, orbit: int) -> Iterator[_Difference]:
        """Yield each state of an orbit with its own response, which is n outputs from then on."""
        states, response = self._orbits[orbit]
        mask = (1 << self.size * self.n_outputs) - 1
        for time, state in enumerate(states):
            yield _Difference(state, response >> (time * self.n_outputs) & mask)

    def _controlled(self, part: _Part) -> tuple[Span, list[int], list[_Difference]]:
        """Return the span that inputs give this part, its rank after each step, and a basis."""
        span, ranks, basis = Span(self.size + 1), [0], []
        orbits = [self._along(place) for place in range(self.n_inputs)]
        while orbits:
            # Once a vector adds nothing to the span, no later one of its orbit does.
            taken = [(orbit, next(orbit)) for orbit in orbits]
            taken = [(orbit, new) for orbit, new in taken if span.add(getattr(new, part)) is None]
            orbits = [orbit for orbit, _ in taken]
            basis += [new for _, new in taken]
            ranks.append(len(basis))
        return span, ranks, basis

    def _count(self, part: _Part) -> int:
        """Count the distinct reachable states, or their distinct responses.

        Modulo the controlled span, the drift has a minimal polynomial p. Times s and t are in the
        same coset when x^s = x^t modulo (x + 1) p. The factors x of p give a few early cosets that
        never recur, and of those only as much is reached as the inputs can reach by that time.
        """
        span, ranks, _ = self._controlled(part)
        drifts = enumerate(self._along(_DRIFT))
        relations = (span.add(getattr(each, part), tag=1 << time) for time, each in drifts)
        polynomial = next(relation for relation in relations if relation is not None)
        n_early = next(members(polynomial))
        early = sum(1 << ranks[min(time, len(ranks) - 1)] for time in range(n_early))
        return early + (period((polynomial << 1 ^ polynomial) >> n_early) << ranks[-1])

    def minimal_size(self) -> int:
        return self._count("response")

    def census(self) -> Census:
        """Report on the states. A count is None if its period needs too hard a factoring.

        The circuit is then certainly not minimal. Its drift's polynomial has an irreducible factor
        of high degree, so the map on that factor has a fixed point, which the drift never reaches.
        """
        reachable = minimal = reason = None
        try:
            minimal = self.minimal_size()
            reachable = self._count("state")
        except LimitError as error:
            reason = str(error)
        controlled = self._controlled("state")[2]
        unreached, spare = self.unneeded([*controlled, *self._along(_DRIFT)])
        memory = max(ceil(response.bit_length() / self.n_outputs) for _, response in self._orbits)
        return Census(
            reachable=reachable,
            minimal=minimal,
            groups=self._mergeable(controlled),
            unreached=unreached,
            spare=spare,
            definite_order=memory if memory <= self.size else None,
            reason=reason,
        )

    def _mergeable(self, controlled: Sequence[_Difference]) -> tuple[tuple[str, str], ...]:
        """Find two reachable states whose difference is made by inputs and has no response."""
        span = Span(self.size)
        silent = next(filter(None, (span.add(d.response, tag=d.state) for d in controlled)), None)
        if silent is None:
            return ()
        state = self.start
        for _ in range(self.size):  # After this many steps the inputs can have made any difference.
            state = self.next(state | self.constant)
        return ((self.name(state), self.name(state ^ silent)),)

    def unneeded(
        self, differences: Iterable[tuple[int, int]]
    ) -> tuple[str | None, frozenset[Signal]]:
        """Find an unreachable state and the redundant bits, from differences and their responses.

        The leading bits of the differences, in reduced echelon form, are *free*: they fix the other
        bits in every reachable state. Only a free bit that has a response is needed.
        """
        width = self.size * self.n_outputs
        span = Span(width)
        for state, response in differences:
            span.add(state, tag=response)
        leading, reduced = 0, dict[int, int]()
        for top, vector in sorted(span.basis.items()):
            for place in members(vector >> width & leading):
                vector ^= reduced[place]
            reduced[top - 1 - width] = vector
            leading |= 1 << (top - 1 - width)
        needed = {self.bits[place] for place, vector in reduced.items() if vector % (1 << width)}
        # A state with one of the fixed bits flipped cannot be reached.
        fixed = next((place for place in range(self.size) if place not in reduced), None)
        unreached = None if fixed is None else self.name(self.start ^ 1 << fixed)
        return unreached, frozenset(self.bits) - needed

    def first_one(self) -> list[str] | None:
        """Find a shortest word on which some output is 1, or return None if there is none.

        By linearity it is enough to try all zeros, and a single 1 on each input followed by zeros.
        """
        found = []
        for orbit, vector in enumerate([*self._inputs, self.start | self.constant]):
            response = self._orbits[orbit][1] << self.n_outputs | times(self._outputs, vector)
            if response:
                symbol = "".join("01"[place == orbit] for place in range(self.n_inputs))
                found.append((next(members(response)) // self.n_outputs, symbol))
        if not found:
            return None
        time, symbol = min(found)
        return [symbol, *["0" * self.n_inputs] * time]
