"""What can still be proved of a circuit whose states are too many to count.

- A stored bit that no chain of gates and registers leads from to an output is redundant.
- So is one that is constant, or always equal or opposite to another. That is proved by induction
  (van Eijk, 2000): group the bits, suppose that each group's members agree, and split the groups
  until they are sure to agree at the next step too. A group's *leader* is its first bit.
- A named state is unreachable if its register misses it whatever the other registers hold.
- States that give different outputs on one word cannot merge, so random runs give a lower bound.
"""

import random
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from operator import or_

from dmmkit.errors import LimitError
from dmmkit.logic import satisfy
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.controller import Controller
from dmmkit.logic.listing import column_keys
from dmmkit.logic.netlist import Value
from dmmkit.logic.sequential.census import Census
from dmmkit.logic.signals import Signal
from dmmkit.logic.simulation import from_integers

# The number of random runs, and their length. More would raise the bound, and take longer.
_RUNS, _STEPS = 2**14, 32
_ALL_RUNS = (1 << _RUNS) - 1
_CONSTANT = -1  # It stands for the leader of the bits that keep their start values.
_MOST_VALUES = 1024  # A register that takes more values than this is hardly a state register.
_SOLVER_SHARE = 1 / 8  # Of the limit on conflicts, as the counting has taken long already.


def partial_census(circuit: Circuit, reason: str) -> Census:
    """Report the redundant bits and a lower bound, with the `reason` that there are no counts."""
    try:
        leaders = _leaders(circuit)
    except LimitError:
        leaders = list(range(len(circuit.stored)))
    spare = frozenset(circuit.stored) - _seen_bits(circuit, leaders)
    at_least, unreached = _lower_bound(circuit), tuple(unreached_names(circuit))
    return Census(None, None, (), None, spare, None, reason, at_least, unreached)


def unreached_names(circuit: Circuit) -> Iterator[tuple[str, str]]:
    """Yield each named value that a state register misses even while all the others are free."""
    for word in circuit.design.registers if circuit.design else ():
        if word.values:
            with suppress(LimitError):
                found = Controller(circuit, list(map(Signal, word.bits))).search(_MOST_VALUES)
                codes = {int(digits, 2) for digits in found}
                yield from ((word.name, name) for c, name in word.values.items() if c not in codes)


def _seen_bits(circuit: Circuit, leaders: Sequence[int]) -> set[Signal]:
    """Find the stored bits that lead to an output, when each bit is replaced by its leader."""
    netlist, n_outputs = circuit.netlist, len(circuit.outputs)
    nodes = [netlist.node_of[bit] for bit in circuit.stored]
    reads = {node: [left, right] for (_, left, right), node in netlist.gates.items()}
    for place, leader in enumerate(leaders):
        if leader != _CONSTANT:
            read = netlist.results[n_outputs + place] if leader == place else nodes[leader]
            reads[nodes[place]] = [read]
    seen, waiting = set(), netlist.results[:n_outputs]
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += reads.get(node, [])
    return {circuit.stored[each] for each in leaders if each != _CONSTANT and nodes[each] in seen}


def _leaders(circuit: Circuit) -> list[int]:
    """For each stored bit, the position of the first bit that always changes together with it."""
    rng, leaders = random.Random(0), [_CONSTANT] * len(circuit.stored)

    def step(free: Sequence[Value], zero: Value, one: Value) -> list[Value]:
        """Given the leaders and the inputs, say whether each bit next differs from its start."""
        starts = [one if bit == "1" else zero for bit in circuit.start]
        changes = [*free[: len(leaders)], zero]
        state = [start ^ changes[leader] for start, leader in zip(starts, leaders, strict=True)]
        _, following = circuit.advance(state, free[len(leaders) :], zero, one)
        return [start ^ value for start, value in zip(starts, following, strict=True)]

    def split(changes: Sequence[Hashable]) -> list[int]:
        first: dict[Hashable, int] = {(_CONSTANT, 0): _CONSTANT}
        pairs = enumerate(zip(leaders, changes, strict=True))
        return [first.setdefault(pair, place) for place, pair in pairs]

    n_free = len(leaders) + len(circuit.inputs)
    while True:  # Random cases split most groups, and the solver is asked only when they do not.
        finer = split(step([rng.getrandbits(_RUNS) for _ in range(n_free)], 0, _ALL_RUNS))
        if finer == leaders:
            with satisfy.clauses(_SOLVER_SHARE) as clauses:
                free = [clauses.variable() for _ in range(n_free)]
                changes = [*step(free, clauses.zero, clauses.one), clauses.zero]
                parted = (changes[place] ^ changes[each] for place, each in enumerate(leaders))
                if (holds := clauses.solution(reduce(or_, parted))) is None:
                    return leaders
                finer = split(step([int(holds(each)) for each in free], 0, 1))
        leaders = finer


def _lower_bound(circuit: Circuit) -> int:
    """Run the circuit on many words, and count the different outputs on one word after them."""
    rng, state = random.Random(0), [int(bit) * _ALL_RUNS for bit in circuit.start]
    for _ in range(_STEPS):
        inputs = [rng.getrandbits(_RUNS) for _ in circuit.inputs]
        _, state = circuit.advance(state, inputs, 0, _ALL_RUNS)
    responses: set[int] = set()
    for _ in range(_STEPS):
        inputs = [rng.getrandbits(1) * _ALL_RUNS for _ in circuit.inputs]
        outputs, state = circuit.advance(state, inputs, 0, _ALL_RUNS)
        responses.update(outputs)
    return len(set(column_keys(from_integers(list(responses), _RUNS))))
