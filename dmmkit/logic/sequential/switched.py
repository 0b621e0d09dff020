"""Analysing circuits that are affine once their *enables* are fixed, such as a CRC with `valid`.

Each setting of these control inputs chooses one *affine* map, made of xors and nots. Such a map
takes an affine subspace of states to another, so the search from the start goes from subspace to
subspace, and drops each that lies inside a larger one. The reachable states are their union.

A vector is a Python integer, and adding is xor. It has a bit for each of the circuit's stored bits
and, on top, a *state flag*. A state has that flag set and a difference of two states has not, so an
affine subspace is held as a linear `Span`, whose `basis` has its vectors by their lengths in bits.
The *response* of a difference is what later outputs see of it. States are equivalent if it is 0.
"""

import random
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product

from dmmkit.errors import LimitError
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.sequential.affine import Affine, Difference, observed_rows
from dmmkit.logic.sequential.census import Census
from dmmkit.logic.sequential.spans import Span, multiply
from dmmkit.logic.signals import Signal
from dmmkit.support.bit_sets import set_bits

_MOST_ENABLES = 6  # Each setting is analysed by itself, so one more enable doubles the time.
_CASES = 1024  # So many random cases all but surely try each setting several times.
# The search gives up at so many subspaces for each stored bit. A circuit whose inputs fill its
# registers needs one or two, and one that runs freely has a subspace for each state.
_SUBSPACES_PER_BIT = 4
_SPARE_SUBSPACES = 64  # Any circuit gets this many more, which take almost no time to try.


def linear_model(circuit: Circuit) -> "Affine | Switched | None":
    """Return the circuit's affine maps, or None if fixing a few inputs does not make it affine."""
    enables = _enables(circuit)
    if enables is None:
        return None
    maps = []
    for setting in product((0, 1), repeat=len(enables)):
        if (found := Affine.of(circuit, fixed=dict(zip(enables, setting, strict=True)))) is None:
            return None
        maps.append(found)
    unchanged = [1 << place for place in range(len(circuit.stored))]  # Row i copies bit i.
    moving = [affine for affine in maps if affine.next_rows != unchanged] or maps[:1]
    if len(moving) > 1:
        return Switched(circuit, maps)
    return Paused(circuit, maps, moving[0]) if enables else moving[0]


def seems_affine(circuit: Circuit, fixed: Sequence[str] = ()) -> bool:
    """Test on random cases whether a circuit is affine while some inputs are `fixed`.

    The values of an affine map on a, b, c and a ^ b ^ c sum to 0. `Affine.of` has the last word.
    Each bit of an integer is a separate case, and the four points take a quarter of its bits each.
    """
    rng, lowest_quarter = random.Random(0), (1 << _CASES) - 1

    def four_points(is_fixed: bool) -> int:
        a, b, c = (rng.getrandbits(_CASES) for _ in range(3))
        quarters = [a] * 4 if is_fixed else [a, b, c, a ^ b ^ c]
        return sum(each << (place * _CASES) for place, each in enumerate(quarters))

    state = [four_points(is_fixed=False) for _ in circuit.stored]
    inputs = [four_points(is_fixed=name in fixed) for name in circuit.inputs]
    outputs, next_state = circuit.advance(state, inputs, zero=0, one=(1 << 4 * _CASES) - 1)
    # Folding a value in half twice leaves the sum of its quarters in the lowest one.
    halves = (value ^ (value >> 2 * _CASES) for value in outputs + next_state)
    return not any((half ^ (half >> _CASES)) & lowest_quarter for half in halves)


def _enables(circuit: Circuit) -> list[str] | None:
    """Fix all the inputs, and then set free each one that leaves the circuit affine."""
    if seems_affine(circuit):
        return []
    if not seems_affine(circuit, fixed=circuit.inputs):
        return None
    enables: list[str] = []
    for place, name in enumerate(circuit.inputs):
        if not seems_affine(circuit, fixed=[*enables, *circuit.inputs[place + 1 :]]):
            enables.append(name)
        if len(enables) > _MOST_ENABLES:
            return None
    return enables


class Switched:
    """A circuit as one affine map for each setting of its enables."""

    def __init__(self, circuit: Circuit, maps: Sequence[Affine]) -> None:
        self.circuit, self.maps, self.size = circuit, maps, maps[0].size
        self._flag = 1 << self.size  # `size` is the number of stored bits.

    def _next(self, affine: Affine, vector: int) -> int:
        """Move a state or a difference by one step, with the inputs other than enables at 0."""
        if vector & self._flag:  # An `Affine` marks a state by its own bit, `constant`.
            return affine.next((vector ^ self._flag) | affine.constant) | self._flag
        return affine.next(vector)

    @cached_property
    def _reached(self) -> list[Span]:
        """Subspaces whose union is the reachable states. The largest is always followed first."""
        found, waiting = list[Span](), [Span.of([self.maps[0].start | self._flag])]
        while waiting:
            waiting.sort(key=lambda each: len(each.basis))
            space = waiting.pop()
            if any(other.holds(space) for other in reversed(found)):
                continue
            found.append(space)
            if len(found) > _SUBSPACES_PER_BIT * self.size + _SPARE_SUBSPACES:
                raise LimitError("The reachable states are not a few affine subspaces.")
            for affine in self.maps:  # The other inputs can add any of their effects on the state.
                moved = (self._next(affine, vector) for vector in space.basis.values())
                waiting.append(Span.of([*affine.input_effects, *moved]))
        return _largest(found)

    @cached_property
    def _observed(self) -> list[int]:
        return observed_rows(self.maps)

    def observed_sums(self) -> list[list[Signal]]:
        """List sums of stored bits. Two states are equivalent if they agree on every one."""
        return [[self.maps[0].bits[place] for place in set_bits(row)] for row in self._observed]

    def _response(self, vector: int) -> int:
        """Keep of a vector only what later outputs see, and its state flag."""
        return multiply(enumerate(self._observed), vector) | (vector & self._flag)

    def _count(self, spaces: Iterable[Span]) -> int:
        """Count the states in a union of subspaces, by inclusion and exclusion."""
        has_a_state = (each for each in spaces if self._flag.bit_length() in each.basis)
        kept, total = _largest(has_a_state), 0
        for place, space in enumerate(kept):
            n_states = 2 ** (len(space.basis) - 1)  # The other half of its vectors are differences.
            total += n_states - self._count(map(space.meet, kept[:place]))
        return total

    def minimal_size(self) -> int:
        return self._count(Span.of(map(self._response, s.basis.values())) for s in self._reached)

    def _differences(self, spaces: Iterable[Span]) -> list[Difference]:
        """Find a basis of the differences between the states of some subspaces."""
        vectors = Span.of(each for space in spaces for each in space.basis.values()).basis.values()
        return [Difference(each, self._response(each)) for each in vectors if each < self._flag]

    def census(self) -> Census:
        """Count the states, and name what shows them to be too many, if anything does.

        That is two equivalent states (`groups`), a state that is never reached (`unreached`), and
        the stored bits without which the others still fix every output (`spare`).
        """
        affine, differences = self.maps[0], self._differences(self._reached)
        unreachable_name, redundant_bits = affine.unreached_and_spare(differences)
        for space in self._reached:  # Seek two equivalent states that lie in one subspace.
            some_state = space.basis[self._flag.bit_length()]
            if groups := affine.equivalent_pair(some_state, self._differences([space])):
                break
        return Census(
            reachable=self._count(self._reached),
            minimal=self.minimal_size(),
            groups=groups,
            unreached=unreachable_name,
            spare=redundant_bits,
            definite_order=self._definite_order([each.state for each in differences]),
        )

    def _definite_order(self, differences: Iterable[int]) -> int | None:
        """Count the steps after which no difference has a response, whatever the settings were."""
        for order in range(self.size + 1):
            if not any(map(self._response, differences)):
                return order
            moved = Span.of(affine.next(each) for affine in self.maps for each in differences)
            differences = moved.basis.values()
        return None


class Paused(Affine):
    """A circuit that has one affine map, and holds its state under the other settings.

    It reaches the states of that map, even if it runs freely. Every setting's outputs are seen.
    """

    def __init__(self, circuit: Circuit, maps: Sequence[Affine], moving: Affine) -> None:
        outputs = dict.fromkeys(row for each in maps for row in each.output_rows)
        super().__init__(circuit, output_rows=list(outputs), next_rows=moving.next_rows)

    def census(self) -> Census:
        census = super().census()  # It can pause for ever, so recent inputs never fix its state.
        return census._replace(definite_order=0 if census.minimal == 1 else None)


def _largest(spaces: Iterable[Span]) -> list[Span]:
    """Sort subspaces from the largest, and drop those that lie inside another."""
    kept: list[Span] = []
    for space in sorted(spaces, key=lambda each: -len(each.basis)):
        if not any(other.holds(space) for other in kept):
            kept.append(space)
    return kept
