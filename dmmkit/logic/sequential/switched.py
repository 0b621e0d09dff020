"""Analysing circuits that are affine once their *enables* are fixed, such as a CRC with `valid`.

Each setting of these control inputs chooses one *affine* map, made of xors and nots. Such a map
takes an affine subspace of states to another, so the search from the start goes from subspace to
subspace, and drops each that lies inside a larger one. The reachable states are their union.

A vector has a bit for each stored bit and, on top, one for the constant 1. A state has that bit set
and a difference of two states has not, so an affine subspace is held as a linear `Span`. Two states
are equivalent when their difference has no *response*: when no later output sees it.
"""

import random
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product

from dmmkit.errors import LimitError
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.sequential.affine import Affine
from dmmkit.logic.sequential.census import Census
from dmmkit.logic.sequential.spans import Span, times
from dmmkit.logic.signals import Signal

_MOST_ENABLES = 6  # Each setting is analysed by itself, so one more enable doubles the time.
_CASES = 1024  # So many random cases all but surely try each setting several times.
# The search gives up at so many subspaces for each stored bit. A circuit whose inputs fill its
# registers needs one or two, and one that runs freely has a subspace for each state.
_SUBSPACES_PER_BIT = 4
_SPARE_SUBSPACES = 64  # Any circuit gets this many more, which take almost no time to try.


def linear_model(circuit: Circuit) -> "Affine | Switched | None":
    """Return the circuit's affine maps, or None if it has none."""
    enables = _enables(circuit)
    if enables is None:
        return None
    maps = []
    for setting in product((0, 1), repeat=len(enables)):
        if (found := Affine.of(circuit, dict(zip(enables, setting, strict=True)))) is None:
            return None
        maps.append(found)
    moving = [each for each in maps if not each.holds_its_state] or maps[:1]
    if len(moving) > 1:
        return Switched(circuit, maps)
    return moving[0] if not enables else Paused(circuit, maps, moving[0])


def seems_affine(circuit: Circuit, fixed: Sequence[str] = ()) -> bool:
    """Test on random cases whether a circuit is affine while some inputs are `fixed`.

    The values of an affine map on a, b, c and a ^ b ^ c sum to 0. `Affine.of` has the last word.
    """
    rng, part = random.Random(0), (1 << _CASES) - 1

    def cases(is_fixed: bool) -> int:
        a, b, c = (rng.getrandbits(_CASES) for _ in range(3))
        quarters = [a] * 4 if is_fixed else [a, b, c, a ^ b ^ c]
        return sum(each << place * _CASES for place, each in enumerate(quarters))

    state = [cases(False) for _ in circuit.stored]
    inputs = [cases(name in fixed) for name in circuit.inputs]
    outputs, following = circuit.advance(state, inputs, 0, (1 << 4 * _CASES) - 1)
    # Each value holds the four cases side by side, and two folds add them up.
    halves = (value ^ value >> 2 * _CASES for value in outputs + following)
    return not any((value ^ value >> _CASES) & part for value in halves)


def _enables(circuit: Circuit) -> list[str] | None:
    """Fix all the inputs, and then set free each one that leaves the circuit affine."""
    if seems_affine(circuit):
        return []
    if not seems_affine(circuit, circuit.inputs):
        return None
    enables: list[str] = []
    for place, name in enumerate(circuit.inputs):
        if not seems_affine(circuit, [*enables, *circuit.inputs[place + 1 :]]):
            enables.append(name)
        if len(enables) > _MOST_ENABLES:
            return None
    return enables


class Switched:
    """A circuit as one affine map for each setting of its enables."""

    def __init__(self, circuit: Circuit, maps: Sequence[Affine]) -> None:
        self.circuit, self.maps, self.size = circuit, maps, maps[0].size
        self._one = 1 << self.size
        self._start = maps[0].start | self._one

    def _next(self, affine: Affine, vector: int) -> int:
        """Move a state or a difference by one step, with the inputs other than enables at 0."""
        is_state = vector >> self.size
        moved = affine.next(vector & (self._one - 1) | is_state * affine.constant)
        return moved | is_state << self.size

    @cached_property
    def _reached(self) -> list[Span]:
        """Subspaces whose union is the reachable states. The largest is always followed first."""
        found, waiting = list[Span](), [Span.of([self._start])]
        while waiting:
            waiting.sort(key=lambda each: len(each.basis))
            space = waiting.pop()
            if any(other.holds(space) for other in reversed(found)):
                continue
            found.append(space)
            if len(found) > _SUBSPACES_PER_BIT * self.size + _SPARE_SUBSPACES:
                raise LimitError("The reachable states are not a few affine subspaces.")
            for affine in self.maps:
                moved = (self._next(affine, vector) for vector in space.basis.values())
                waiting.append(Span.of([*affine.input_effects, *moved]))
        return _largest(found)

    @cached_property
    def _observers(self) -> list[tuple[int, int]]:
        return list(enumerate(self.maps[0].observers(self.maps)))

    def observed_sums(self) -> list[list[Signal]]:
        return self.maps[0].observed_sums(self.maps)

    def _response(self, vector: int) -> int:
        """Keep of a vector only what later outputs see, and whether it is a state."""
        return times(self._observers, vector) | vector & self._one

    def _count(self, spaces: Iterable[Span]) -> int:
        """Count the states in a union of subspaces, by inclusion and exclusion."""
        has_a_state = (each for each in spaces if self._one.bit_length() in each.basis)
        kept, total = _largest(has_a_state), 0
        for place, space in enumerate(kept):
            n_states = 2 ** (len(space.basis) - 1)  # The other half of its vectors are differences.
            total += n_states - self._count(map(space.meet, kept[:place]))
        return total

    def minimal_size(self) -> int:
        return self._count(Span.of(map(self._response, s.basis.values())) for s in self._reached)

    def _differences(self, spaces: Iterable[Span]) -> list[int]:
        """A basis of the differences between the states of some subspaces."""
        hull = Span.of(vector for space in spaces for vector in space.basis.values())
        return [vector for vector in hull.basis.values() if vector < self._one]

    def census(self) -> Census:
        differences = self._differences(self._reached)
        unreached, spare = self.maps[0].unneeded((d, self._response(d)) for d in differences)
        return Census(
            reachable=self._count(self._reached),
            minimal=self.minimal_size(),
            groups=self._mergeable(),
            unreached=unreached,
            spare=spare,
            definite_order=self._definite_order(differences),
        )

    def _mergeable(self) -> tuple[tuple[str, str], ...]:
        """Find two states of one subspace whose difference has no response."""
        for space in self._reached:
            responses, state = Span(self.size), space.basis[self._one.bit_length()]
            for difference in self._differences([space]):
                if silent := responses.add(self._response(difference), tag=difference):
                    return ((self.maps[0].name(state), self.maps[0].name(state ^ silent)),)
        return ()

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
        super().__init__(circuit, list(outputs), moving.following)

    def census(self) -> Census:
        census = super().census()  # A pause keeps any two states apart.
        return census._replace(definite_order=0 if census.minimal == 1 else None)


def _largest(spaces: Iterable[Span]) -> list[Span]:
    """Sort subspaces from the largest, and drop those that lie inside another."""
    kept: list[Span] = []
    for space in sorted(spaces, key=lambda each: -len(each.basis)):
        if not any(other.holds(space) for other in kept):
            kept.append(space)
    return kept
