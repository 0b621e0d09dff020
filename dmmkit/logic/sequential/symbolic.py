"""Sets of a circuit's states, and relations between two, as BDDs in a manager of their own.

Each stored bit has two neighbouring variables. The second is its next value while states are being
reached, and its value in another state while they are being compared.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import count
from operator import and_, or_

from oxidd.util import BooleanOperator

from dmmkit import limits
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.sequential.system import Census, System, by_preference
from dmmkit.logic.signals import Signal

_AND = BooleanOperator.AND


class Symbolic:
    """It may take a `share` of the limits. Call its methods inside `bdd.limited`."""

    def __init__(self, system: System, share: float = 1) -> None:
        self.system, order = system, system.variable_order
        limits.DEPTH.check(len(order), "The circuit has {} inputs and stored bits")
        self.manager = bdd.scratch_manager(int(share * limits.PAIR_NODES.value), 2 * len(order))
        self.work = bdd.Work("Following the circuit's states on BDDs", share, self.manager)
        self.number = {signal: 2 * place for place, signal in enumerate(order)}
        self.ours = {signal: self.manager.var(n) for signal, n in self.number.items()}
        self.theirs = {
            signal: self.manager.var(self.number[signal] + 1) for signal in system.stored
        }
        self.zero, self.one = self.manager.false(), self.manager.true()
        self.outputs, self.following = system.advance(self.ours, self.zero, self.one)
        self.inputs = self._all(self.ours[signal] for signal in system.inputs)
        self.our_bits = self._all(self.ours[signal] for signal in system.stored)
        self.their_bits = self._all(self.theirs.values())

    def _all(self, nodes: Iterable[Bdd]) -> Bdd:
        """From the lowest up, so that each is laid on top of the others."""
        return reduce(and_, sorted(nodes, key=lambda node: -(node.node_var() or 0)), self.one)

    def _point(self, signals: Sequence[Signal], bits: str) -> Bdd:
        pairs = zip(signals, bits, strict=True)
        return self._all(self.ours[s] if bit == "1" else ~self.ours[s] for s, bit in pairs)

    def _example(self, node: Bdd, signals: Sequence[Signal], side: int = 0) -> str:
        values = node.pick_cube() or []
        return "".join("01"[bool(values[self.number[signal] + side])] for signal in signals)

    def _count(self, states: Bdd) -> int:
        n_variables = self.manager.num_vars()
        return states.sat_count(n_variables) >> n_variables - len(self.system.stored)

    @cached_property
    def _relation(self) -> Bdd:
        pairs = zip(self.theirs.values(), self.following, strict=True)
        return self._all(bit.equiv(value) for bit, value in pairs)

    def _layers(self) -> Iterator[tuple[Bdd, Bdd]]:
        """The states first reached after 0, 1, 2, … steps, each with all those reached by then."""
        stored = self.system.stored
        reached = new = self._point(stored, "".join("01"[s in self.system.ones] for s in stored))
        past = self.our_bits & self.inputs
        as_ours = Bdd.make_substitution((self.number[s] + 1, self.ours[s]) for s in stored)
        while new.satisfiable():
            yield new, reached
            self.work.made(self._relation)
            new = reached.imp_strict(
                new.apply_exists(_AND, self._relation, past).substitute(as_ours)
            )
            reached = self.work.made(reached | new)

    def first_one(self) -> list[str] | None:
        """A shortest word on which some output is 1."""
        wanted, layers = reduce(or_, self.outputs), []
        for layer, _ in self._layers() if wanted.satisfiable() else ():
            layers.append(layer)
            if (layer & wanted).satisfiable():
                break
        else:
            return None
        word = []
        for layer in reversed(layers):
            step = layer & wanted
            word.append(self._example(step, self.system.inputs))
            bits = self._example(step, self.system.stored)
            state = self._all(
                node if bit == "1" else ~node
                for node, bit in zip(self.theirs.values(), bits, strict=True)
            )
            wanted = self.work.made(self._relation.apply_exists(_AND, state, self.their_bits))
        return word[::-1]

    @cached_property
    def _reached(self) -> Bdd:
        for _, reached in self._layers():  # noqa: B007
            pass
        return reached

    @cached_property
    def _pairs(self) -> Bdd:
        as_theirs = Bdd.make_substitution((self.number[s], node) for s, node in self.theirs.items())
        return self._reached & self._reached.substitute(as_theirs)

    @cached_property
    def _their_step(self) -> tuple[list[Bdd], list[Bdd]]:
        return self.system.advance(self.ours | self.theirs, self.zero, self.one)

    def _leading_to(self, pairs: Bdd) -> Bdd:
        """The pairs of reachable states that some input takes to one of these."""
        steps = zip(self.system.stored, self.following, self._their_step[1], strict=True)
        step = Bdd.make_substitution(
            (self.number[signal] + side, nodes[side]) for signal, *nodes in steps for side in (0, 1)
        )
        moved = self.work.made(pairs.substitute(step))
        return self.work.made(self._pairs.apply_exists(_AND, moved, self.inputs))

    @cached_property
    def _apart(self) -> Bdd:
        """The pairs of reachable states that some word tells apart."""
        differ = reduce(or_, map(Bdd.__xor__, self.outputs, self._their_step[0]))
        apart, before = self._pairs.apply_exists(_AND, differ, self.inputs), self.zero
        while apart != before:
            apart, before = apart | self._leading_to(apart), apart
        return apart

    def class_of(self, state: str) -> Bdd:
        """Equal for reachable states that are equivalent."""
        self.work.spend(bdd.STEP * len(state))
        return self._apart.apply_exists(_AND, self._point(self.system.stored, state), self.our_bits)

    def census(self) -> Census:
        stored = self.system.stored
        theirs_is_less, same = self.zero, self.one
        for signal in sorted(stored, key=self.number.__getitem__, reverse=True):
            equal = self.ours[signal].equiv(self.theirs[signal])
            theirs_is_less, same = equal.ite(theirs_is_less, self.ours[signal]), equal & same
        merging = self._pairs & ~self._apart & theirs_is_less
        reachable = self._count(self._reached)
        first, second = (
            self._example(merging, stored, s) if merging.satisfiable() else "" for s in (1, 0)
        )
        spare, apart = set(), self._apart
        for signal in reversed(by_preference(stored)):
            blurred = self.work.made(apart.exists(self.ours[signal] & self.theirs[signal]))
            if not (blurred & same).satisfiable():
                spare.add(signal)
                apart = blurred
        return Census(
            reachable=reachable,
            minimal=reachable - self._count(merging.exists(self.their_bits)),
            mergeable=(first, second) if first else None,
            unreached=None if self._reached.valid() else self._example(~self._reached, stored),
            spare=frozenset(spare),
            definite_order=self._definite_order(),
        )

    def _definite_order(self) -> int | None:
        """The steps after which no pair can still be apart."""
        apart, before, order = self._apart, self.zero, 0
        while apart.satisfiable() and apart != before:
            apart, before, order = self._leading_to(apart), apart, order + 1
        return None if apart.satisfiable() else order


def counts_of_ones(system: System, share: float = 1) -> Iterator[int]:
    """For the lengths 0, 1, 2, …, the words on whose last symbol some output is 1."""
    manager = bdd.scratch_manager(int(share * limits.PAIR_NODES.value), 2 * limits.DEPTH.value)
    work = bdd.Work("Counting strings", share, manager)
    zero, one = manager.false(), manager.true()
    state = [one if signal in system.ones else zero for signal in system.stored]
    yield 0
    for length in count(1):
        n_bits = length * len(system.inputs)
        limits.DEPTH.check(-(-n_bits // 2), "The strings hold too many bits")
        with bdd.limited(limits.PAIR_NODES):
            inputs = map(manager.var, range(n_bits - len(system.inputs), n_bits))
            values = zip((*system.stored, *system.inputs), (*state, *inputs), strict=True)
            outputs, state = system.advance(dict(values), zero, one)
            ones = work.made(reduce(or_, outputs))
            work.spend(
                sum(
                    bdd.STEP // 4 + node.node_count() * (s.delay < 2)
                    for s, node in zip(system.stored, state, strict=True)
                )
            )
        yield ones.sat_count(n_bits)
