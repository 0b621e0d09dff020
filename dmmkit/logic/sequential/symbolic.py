"""Analysing a circuit with binary decision diagrams (BDDs) for its sets of states.

The reachable states are found by a breadth-first search, one image of the transition relation at a
time. The pairs of states that some word tells apart are found backwards from the pairs whose
outputs differ at once. The cost follows the sizes of the diagrams and the depth of the search, and
not the number of states.

A state is the circuit's *stored bits*: its registers, and past values such as `u[k-2]`. Each has
two neighbouring variables. The *first* is its present value. The *second* is its next value in the
search, and its value in the other state of a pair. A set of variables is held as their conjunction.
Outside a BDD, a state or an input symbol is a string with a 0 or a 1 for each of its signals.
`work.made` charges for a new BDD's nodes, and raises `LimitError` when the allowance is spent.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import count
from operator import and_, or_
from typing import TYPE_CHECKING

from oxidd.util import BooleanOperator

from dmmkit import limits, logic
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.sequential.census import Census, by_preference
from dmmkit.logic.signals import Signal

if TYPE_CHECKING:
    from dmmkit.logic.simulation import Bits

_AND = BooleanOperator.AND  # f.apply_exists(_AND, g, v) is "for some values of v, f and g".


def _lowest_first(nodes: Iterable[Bdd]) -> list[Bdd]:
    """Order the parts of a conjunction. Starting from the lowest variable keeps each step cheap."""
    return sorted(nodes, key=lambda node: -(node.node_var() or 0))


class Symbolic:
    """One circuit's analysis, within a `share` of the limits. Use it inside `bdd.limited`."""

    def __init__(self, circuit: Circuit, share: float = 1) -> None:
        self.circuit, self.stored = circuit, circuit.stored
        self.inputs = tuple(map(Signal, circuit.inputs))
        # The oldest are on top. Within one age, `read_order` keeps each gate's inputs together.
        order = sorted(circuit.read_order, key=lambda signal: -signal.delay)
        limits.DEPTH.check(len(order), "The circuit has {} inputs and stored bits")
        self.manager = bdd.scratch_manager(int(share * limits.PAIR_NODES.value), 2 * len(order))
        self.work = bdd.Work("Following the circuit's states on BDDs", share, self.manager)
        self.number = {signal: 2 * place for place, signal in enumerate(order)}
        """The number of each signal's first variable. That of its second is one more."""
        self.first = {signal: self.manager.var(number) for signal, number in self.number.items()}
        self.second = {bit: self.manager.var(self.number[bit] + 1) for bit in self.stored}
        self.zero, self.one = self.manager.false(), self.manager.true()
        self.outputs, self.next_state = self._advance(self.first)
        self.input_variables = self._all(self.first[signal] for signal in self.inputs)
        self.first_variables = self._all(self.first[bit] for bit in self.stored)
        self.second_variables = self._all(self.second.values())

    def _advance(self, variables: dict[Signal, Bdd]) -> tuple[list[Bdd], list[Bdd]]:
        """Return the outputs and the next state, as functions of these variables and the inputs."""
        state = [variables[bit] for bit in self.stored]
        inputs = [self.first[signal] for signal in self.inputs]
        return self.circuit.advance(state, inputs, self.zero, self.one)

    def _all(self, nodes: Iterable[Bdd]) -> Bdd:
        return reduce(and_, _lowest_first(nodes), self.one)

    def _state(self, variables: dict[Signal, Bdd], bits: str) -> Bdd:
        """Return the set that holds just one state."""
        pairs = zip(self.stored, bits, strict=True)
        return self._all(variables[s] if bit == "1" else ~variables[s] for s, bit in pairs)

    def _example(self, node: Bdd, signals: Sequence[Signal], second: bool = False) -> str:
        """Read the signals' values from one member of a set, which is the same on each call."""
        values, offset = node.pick_cube() or [], 1 if second else 0
        return "".join("1" if values[self.number[signal] + offset] else "0" for signal in signals)

    def _count(self, states: Bdd) -> int:
        n_variables = self.manager.num_vars()  # Each that is not of the state doubles the count.
        return states.sat_count(n_variables) >> (n_variables - len(self.stored))

    @cached_property
    def _relation(self) -> Bdd:
        """The transition relation: each second variable equals its bit's next value."""
        pairs = zip(self.second.values(), self.next_state, strict=True)
        relation = self.one
        for part in _lowest_first(variable.equiv(value) for variable, value in pairs):
            # A conjunction may visit every pair of nodes, and cannot be stopped once it has begun.
            most_nodes = self.work.left // part.node_count()
            may_be_large = self.manager.approx_num_inner_nodes() > most_nodes  # This is quick.
            if may_be_large and relation.node_count() > most_nodes:
                raise limits.BDD_WORK.error(f"{self.work.what} takes too much work")
            relation &= part
        return relation

    def _layers(self) -> Iterator[tuple[Bdd, Bdd]]:
        """Yield the states first reached after 0, 1, 2, … steps, each with all reached so far."""
        reached = new = self._state(self.first, self.circuit.start)
        present = self.first_variables & self.input_variables
        to_first = Bdd.make_substitution((self.number[s] + 1, self.first[s]) for s in self.stored)
        while new.satisfiable():
            yield new, reached
            self.work.made(self._relation)  # Each step is charged for the relation's size.
            image = new.apply_exists(_AND, self._relation, present).substitute(to_first)
            new = bdd.without(image, reached)
            reached = self.work.made(reached | new)

    def first_one(self) -> list[str] | None:
        """Find a shortest word on which some output is 1, or return None if there is none."""
        wanted, layers = reduce(or_, self.outputs), []
        if not wanted.satisfiable():
            return None
        for layer, _ in self._layers():
            layers.append(layer)
            if (layer & wanted).satisfiable():
                break
        else:
            return None
        word = []
        for layer in reversed(layers):  # Walk back, by a state and an input that lead to the last.
            step = layer & wanted
            word.append(self._example(step, self.inputs))
            state = self._state(self.second, self._example(step, self.stored))
            wanted = self.work.made(self._relation.apply_exists(_AND, state, self.second_variables))
        return word[::-1]

    @cached_property
    def _reached(self) -> Bdd:
        [(_, reached)] = deque(self._layers(), maxlen=1)  # Only the last layer is kept.
        return reached

    def reaches(self, values: Mapping[Signal, str]) -> bool:
        """Whether some reachable state gives these stored bits these values."""
        literals = (self.first[s] if bit == "1" else ~self.first[s] for s, bit in values.items())
        return (self._reached & self._all(literals)).satisfiable()

    @cached_property
    def _pairs(self) -> Bdd:
        """All the pairs of reachable states."""
        to_second = Bdd.make_substitution((self.number[s], node) for s, node in self.second.items())
        return self._reached & self._reached.substitute(to_second)

    @cached_property
    def _second_step(self) -> tuple[list[Bdd], list[Bdd]]:
        return self._advance(self.second)

    def _leading_to(self, pairs: Bdd, inputs: Bdd | None = None) -> Bdd:
        """Return the pairs of reachable states that some input takes to one of these pairs.

        With `inputs`, which is one setting of them, only that is tried.
        """
        _, second_next_state = self._second_step
        values = [*self.next_state, *second_next_state]
        if inputs is not None:
            values = [each.apply_exists(_AND, inputs, self.input_variables) for each in values]
        numbers = [self.number[bit] + offset for offset in (0, 1) for bit in self.stored]
        step = Bdd.make_substitution(zip(numbers, values, strict=True))
        moved = self.work.made(pairs.substitute(step))
        return self.work.made(self._pairs.apply_exists(_AND, moved, self.input_variables))

    @cached_property
    def _apart(self) -> Bdd:
        """The pairs of reachable states that some word tells apart."""
        second_outputs, _ = self._second_step
        differ = reduce(or_, map(Bdd.__xor__, self.outputs, second_outputs))
        apart, before = self._pairs.apply_exists(_AND, differ, self.input_variables), self.zero
        while apart != before:
            apart, before = apart | self._leading_to(apart), apart
        return apart

    def classes(self, states: "Bits") -> list[Bdd]:
        """Key each state, a column of bits, by the states apart from it. Equivalents share that."""
        self.work.spend(bdd.STEP * states.size)
        points = (self._state(self.first, name) for name in logic.listing.state_names(states))
        return [self._apart.apply_exists(_AND, each, self.first_variables) for each in points]

    @cached_property
    def _merging(self) -> Bdd:
        """The pairs of equivalent states whose second is the smaller binary number."""
        second_is_less = self.zero
        for bit in sorted(self.stored, key=self.number.__getitem__, reverse=True):
            equal = self.first[bit].equiv(self.second[bit])
            second_is_less = equal.ite(second_is_less, self.first[bit])
        return self._pairs & ~self._apart & second_is_less

    def minimal_size(self) -> int:
        """Count the reachable states that have no smaller equivalent: one in each class."""
        return self._count(self._reached) - self._count(self._merging.exists(self.second_variables))

    def census(self) -> Census:
        groups = []
        if self._merging.satisfiable():
            smaller = self._example(self._merging, self.stored, second=True)
            groups.append((smaller, self._example(self._merging, self.stored)))
        return Census(
            reachable=self._count(self._reached),
            minimal=self.minimal_size(),
            groups=tuple(groups),
            unreached=None if self._reached.valid() else self._example(~self._reached, self.stored),
            spare=self._spare(),
            definite_order=self._definite_order(),
        )

    def _spare(self) -> frozenset[Signal]:
        """Drop bits greedily, as long as states that are apart still differ in the other bits."""
        same = self._all(self.first[bit].equiv(self.second[bit]) for bit in self.stored)
        spare, apart = set(), self._apart
        for bit in reversed(by_preference(self.stored)):  # Those least worth keeping go first.
            without_bit = self.work.made(apart.exists(self.first[bit] & self.second[bit]))
            if not (without_bit & same).satisfiable():
                spare.add(bit)
                apart = without_bit
        return frozenset(spare)

    def _definite_order(self) -> int | None:
        """Count the steps after which no pair can still be apart, or return None if some can."""
        # A pair that stays apart on a constant input is common, and far cheaper to find.
        variables = [self.first[signal] for signal in self.inputs]
        zeros, ones = self._all(~each for each in variables), self._all(variables)
        for inputs in (zeros, ones, None):
            apart, before, order = self._apart, self.zero, 0
            while apart.satisfiable() and apart != before:
                apart, before, order = self._leading_to(apart, inputs), apart, order + 1
            if apart.satisfiable():
                return None
        return order


def counts_of_ones(circuit: Circuit, share: float = 1) -> Iterator[int]:
    """For the lengths 0, 1, 2, …, count the words on whose last symbol some output is 1.

    The circuit is run on BDDs, with new variables for the inputs at each step.
    """
    most_bits = 2 * limits.DEPTH.value
    manager = bdd.scratch_manager(int(share * limits.PAIR_NODES.value), most_bits)
    work = bdd.Work("Counting strings", share, manager)
    zero, one = manager.false(), manager.true()
    state = [one if bit in circuit.ones else zero for bit in circuit.stored]
    yield 0
    for length in count(1):
        n_bits = length * len(circuit.inputs)
        if n_bits > most_bits:
            raise limits.DEPTH.error("The strings hold too many bits")
        with bdd.limited(limits.PAIR_NODES):
            inputs = map(manager.var, range(n_bits - len(circuit.inputs), n_bits))
            outputs, state = circuit.advance(state, inputs, zero, one)
            ones = work.made(reduce(or_, outputs))
            # A value of two or more steps ago is only copied, which is quick and makes no nodes.
            new = (node for bit, node in zip(circuit.stored, state, strict=True) if bit.delay <= 1)
            work.spend(len(state) * bdd.STEP // 4 + sum(node.node_count() for node in new))
        yield ones.sat_count(n_bits)
