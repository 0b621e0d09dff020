"""Analysing circuits of xors and nots by linear algebra, without listing any state.

A circuit's state is its n *stored bits*: its registers, and the past values that it reads. A vector
of bits is a Python integer, and adding is xor. A circuit of xors and nots is *affine*: with state x
and inputs u, its next state is Ax + Bu + c and its output is Cx + Du + e. If two runs read the same
inputs, the *difference* d of their states therefore becomes Ad. This file works on differences:

- The *orbit* of d is d, Ad, A²d, …, and its *response* is Cd, CAd, …, the differences that it makes
  to the outputs. Two states are equivalent if the first n terms of that response are 0.
- Flipping one input for one step makes a difference. The sums of vectors from those orbits are all
  that the inputs can change, and are called the *controllable* subspace.
- The *drift* is the change in the start state in one step with all inputs 0. The later changes are
  its orbit. They carry the state round a cycle of *cosets*, or shifted copies, of that subspace.

So the states are about the subspace's size times the cycle's length. The cost is about n²
operations on vectors. `Span.add` does the Gaussian elimination. It returns None if a vector is new,
and otherwise the sum of its `tag` and the tags of the earlier vectors that add up to it.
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
from dmmkit.logic.sequential.census import Census, by_preference
from dmmkit.logic.sequential.period import period
from dmmkit.logic.sequential.spans import Span, multiply
from dmmkit.logic.signals import Signal
from dmmkit.support.bit_sets import set_bits

# The binary decision diagram (BDD) of an xor has two nodes for each bit. A circuit whose BDDs need
# more than this many in all is taken not to be affine.
_TRIAL_NODES = 2**20
_DRIFT = -1  # In the list of orbits, the drift's comes after those of the inputs.
_Field = Literal["state", "response"]  # One of the two fields of a `Difference`.


class Difference(NamedTuple):
    state: int
    response: int
    """The differences in the outputs, step after step, with the first step in the lowest bits."""


class Affine:
    """A circuit as the rows of its matrices: one for each output, and one for each next value.

    Bit i of a state is the stored bit `bits[i]`, and the bits that one would rather keep are the
    highest. A row marks the terms that are added. It has a bit for each of `bits`, then one for
    each input, and last the bit `constant`, which stands for 1.
    """

    def __init__(self, circuit: Circuit, output_rows: list[int], next_rows: list[int]) -> None:
        self.circuit, self.bits = circuit, by_preference(circuit.stored)[::-1]
        self.output_rows, self.next_rows, self.size = output_rows, next_rows, len(self.bits)
        self.n_inputs, self.n_outputs = len(circuit.inputs), len(output_rows)
        self.start = sum(1 << place for place, bit in enumerate(self.bits) if bit in circuit.ones)
        self._input_vectors = [1 << (self.size + place) for place in range(self.n_inputs)]
        self.constant = 1 << (self.size + self.n_inputs)
        # Most bits only copy the stored bit just above them, and one shift moves all of those.
        copying = {place for place in range(self.size - 1) if next_rows[place] == 1 << (place + 1)}
        self._copying_mask = sum(1 << place for place in copying)
        self._other_rows = [(at, row) for at, row in enumerate(next_rows) if at not in copying]

    @classmethod
    def of(cls, circuit: Circuit, fixed: Mapping[str, int]) -> "Affine | None":
        """Find the matrices while some inputs have `fixed` values, or None if it is not affine."""
        bits, n_outputs = by_preference(circuit.stored)[::-1], len(circuit.outputs)
        n_columns = len(bits) + len(circuit.inputs)
        limits.REGISTERS.check(n_columns // 2, "The circuit has too many inputs and stored bits")

        def step(values: Iterable[Value], zero: Value, one: Value) -> list[Value]:
            """Given a value for each column, compute the outputs and then the next `bits`."""
            value_of = dict(zip([*bits, *map(Signal, circuit.inputs)], values, strict=True))
            value_of |= {Signal(name): one if bit else zero for name, bit in fixed.items()}
            state = [value_of[bit] for bit in circuit.stored]
            inputs = [value_of[Signal(name)] for name in circuit.inputs]
            outputs, next_state = circuit.advance(state, inputs, zero, one)
            next_of = dict(zip(circuit.stored, next_state, strict=True))
            return outputs + [next_of[bit] for bit in bits]

        # Each bit of an integer is a separate case: case i sets only column i, and the top case
        # sets none. A result is then its own row, except that a constant 1 flips every other case.
        constant = 1 << n_columns
        results = step((1 << column for column in range(n_columns)), zero=0, one=2 * constant - 1)
        rows = [result ^ (constant - 1) if result & constant else result for result in results]
        # BDDs say whether the rows hold for every other vector too.
        trial = bdd.scratch_manager(_TRIAL_NODES, n_columns)
        zero, one = trial.false(), trial.true()
        try:
            terms = [*map(trial.var, range(n_columns)), one]
            for function, row in zip(step(terms[:-1], zero, one), rows, strict=True):
                columns = sorted(set_bits(row), reverse=True)
                if function != reduce(xor, (terms[column] for column in columns), zero):
                    return None
        except DDMemoryError:
            return None
        return cls(circuit, output_rows=rows[:n_outputs], next_rows=rows[n_outputs:])

    def observed_sums(self) -> list[list[Signal]]:
        """List sums of stored bits. Two states are equivalent if they agree on every one."""
        return [[self.bits[place] for place in set_bits(row)] for row in observed_rows([self])]

    @cached_property
    def input_effects(self) -> list[int]:
        """For each input, the difference that flipping it makes to the next state."""
        return list(map(self.next, self._input_vectors))

    def next(self, vector: int) -> int:
        """Move a difference on by one step. To move a state, set its `constant` bit first."""
        return (vector >> 1 & self._copying_mask) | multiply(self._other_rows, vector)

    def name(self, state: int) -> str:
        value_of = {bit: state >> place & 1 for place, bit in enumerate(self.bits)}
        return "".join(str(value_of[bit]) for bit in self.circuit.stored)

    @cached_property
    def _orbits(self) -> list[tuple[list[int], int]]:
        """For each input, then the drift: up to n + 1 orbit vectors, and 2n + 1 response terms."""
        drift = self.next(self.start | self.constant) ^ self.start
        orbits = []
        for vector in (*self.input_effects, drift):
            vectors, response = [], 0
            for time in range(2 * self.size + 1):
                vectors.append(vector)
                response |= multiply(enumerate(self.output_rows), vector) << (time * self.n_outputs)
                if not (vector := self.next(vector)):
                    break  # The rest of the orbit is 0, and one 0 below stands for it.
            orbits.append(([*vectors, 0][: self.size + 1], response))
        return orbits

    def _along(self, orbit: int) -> Iterator[Difference]:
        """Yield each vector of an orbit, with the n terms of the response that begin there."""
        vectors, response = self._orbits[orbit]
        mask = (1 << self.size * self.n_outputs) - 1
        for time, vector in enumerate(vectors):
            yield Difference(vector, response >> (time * self.n_outputs) & mask)

    def _controllable(self, field: _Field) -> tuple[Span, list[int], list[Difference]]:
        """Find the controllable subspace, of states or else of their responses.

        Return it, the rank that it has after 0, 1, 2, … steps, and the differences that span it.
        """
        span, ranks, basis = Span(tag_bits=self.size + 1), [0], []  # `_count` uses the tags.
        orbits = [self._along(place) for place in range(self.n_inputs)]
        while orbits:
            for orbit in list(orbits):
                difference = next(orbit)
                if span.add(getattr(difference, field)) is None:
                    basis.append(difference)
                else:  # Once a vector adds nothing to the span, no later one of its orbit does.
                    orbits.remove(orbit)
            ranks.append(len(basis))
        return span, ranks, basis

    def _count(self, field: _Field) -> int:
        """Count the distinct reachable states, or their distinct responses.

        Let p be the least polynomial for which p(A) takes the drift into the controllable subspace.
        By the time t the state has moved by (1 + A + … + A^(t-1)) times the drift. So the times s
        and t are in the same coset when x^s = x^t modulo (x + 1) p. If x^k divides p, the first k
        cosets never recur, and of each only as much is reached as the inputs can reach by then.
        """
        span, ranks, _ = self._controllable(field)
        for time, difference in enumerate(self._along(_DRIFT)):
            # The tag is x^time, so the first vector that is not new gives back p.
            if polynomial := span.add(getattr(difference, field), tag=1 << time):
                break
        assert polynomial  # No n + 1 vectors are independent.
        n_early = next(set_bits(polynomial))
        early_states = sum(2 ** ranks[min(time, len(ranks) - 1)] for time in range(n_early))
        modulus = ((polynomial << 1) ^ polynomial) >> n_early  # This is (x + 1) p / x^k.
        return early_states + period(modulus) * 2 ** ranks[-1]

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
        _, _, controllable = self._controllable("state")
        unreached, spare = self.unreached_and_spare([*controllable, *self._along(_DRIFT)])
        state = self.start
        for _ in range(self.size):  # After this many steps the inputs can have made any difference.
            state = self.next(state | self.constant)
        # The past is forgotten once every response has died out, which is within n steps or never.
        memory = max(ceil(response.bit_length() / self.n_outputs) for _, response in self._orbits)
        return Census(
            reachable=reachable,
            minimal=minimal,
            groups=self.equivalent_pair(state, controllable),
            unreached=unreached,
            spare=spare,
            definite_order=memory if memory <= self.size else None,
            reason=reason,
        )

    def equivalent_pair(
        self, state: int, differences: Iterable[Difference]
    ) -> tuple[tuple[str, str], ...]:
        """Name a state and one that differs by a sum with no response, if there is such a sum."""
        responses = Span(tag_bits=self.size)
        for difference in differences:
            if unseen := responses.add(difference.response, tag=difference.state):
                return ((self.name(state), self.name(state ^ unseen)),)
        return ()

    def unreached_and_spare(
        self, differences: Iterable[Difference]
    ) -> tuple[str | None, frozenset[Signal]]:
        """Find an unreachable state, and the stored bits that are redundant.

        The `differences` span all those between reachable states. In reduced echelon form, each has
        a highest bit, its *pivot*, that no other has. So the pivots fix the other bits of a
        reachable state, and a pivot is needed only if its vector has a response.
        """
        width = self.size * self.n_outputs
        span = Span(tag_bits=width)  # Each vector carries its response in its `width` low bits.
        for difference in differences:
            span.add(difference.state, tag=difference.response)
        pivots, vector_of, spare = 0, dict[int, int](), set(self.bits)
        for length, vector in sorted(span.basis.items()):  # The key is the vector's length in bits.
            for lower_pivot in set_bits(vector >> width & pivots):
                vector ^= vector_of[lower_pivot]
            pivot = length - 1 - width
            vector_of[pivot], pivots = vector, pivots | 1 << pivot
            if vector % (1 << width):
                spare.remove(self.bits[pivot])
        fixed = next((place for place in range(self.size) if place not in vector_of), None)
        unreached = None if fixed is None else self.name(self.start ^ (1 << fixed))
        return unreached, frozenset(spare)

    def first_one(self) -> list[str] | None:
        """Find a shortest word on which some output is 1, or return None if there is none.

        By linearity it is enough to try all zeros, and a single 1 on each input followed by zeros.
        The drift's orbit stands for all zeros. That word wins a tie, where the two might cancel.
        """
        found = []
        for orbit, vector in enumerate([*self._input_vectors, self.start | self.constant]):
            _, later_outputs = self._orbits[orbit]
            first_outputs = multiply(enumerate(self.output_rows), vector)
            if outputs := later_outputs << self.n_outputs | first_outputs:
                symbol = "".join("1" if place == orbit else "0" for place in range(self.n_inputs))
                found.append((next(set_bits(outputs)) // self.n_outputs, symbol))
        if not found:
            return None
        time, symbol = min(found)
        return [symbol] + ["0" * self.n_inputs] * time


def observed_rows(maps: Sequence[Affine]) -> list[int]:
    """Find rows that span all that later outputs see of a state, if each step may use any map."""
    span, state_mask = Span(), (1 << maps[0].size) - 1
    waiting = [row & state_mask for affine in maps for row in affine.output_rows]
    for row in waiting:  # The list grows, since what a new row sees came from the step before.
        if span.add(row) is None:
            for affine in maps:
                earlier = reduce(xor, (affine.next_rows[place] for place in set_bits(row)))
                waiting.append(earlier & state_mask)
    return list(span.basis.values())
