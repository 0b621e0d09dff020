"""What can still be proved of a circuit whose states are too many to count.

Its *stored bits* are its registers and the past values that it reads. A random simulation runs it
on integers, each bit of which is a separate run.

- A stored bit that no chain of gates and registers leads from to an output is redundant.
- So is one that is constant, or always equal or opposite to another. That is proved by induction
  (van Eijk, 2000): group the bits, suppose that a group's members all differ from their start
  values or all do not, and split the groups until that holds at the next step too.
- A hardware file may name a register's values, such as IDLE. One is unreachable if the register
  misses it whatever the other registers hold.
- States that give different outputs on one word cannot merge, so random runs give a lower bound.

A stored bit is known by its position in `circuit.stored`. A group's *leader* is its first bit.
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
# The leader of the bits that keep their start values. As an index, it picks a 0 at a list's end.
_CONSTANT = -1
_MOST_VALUES = 1024  # A register that takes more values than this is hardly a state register.
_SOLVER_SHARE = 1 / 8  # Of the limit on conflicts, as the counting has taken long already.


def partial_census(circuit: Circuit, reason: str) -> Census:
    """Report the redundant bits and a lower bound, with the `reason` that there are no counts."""
    try:
        leaders = _leaders(circuit)
    except LimitError:
        leaders = list(range(len(circuit.stored)))
    spare = frozenset(circuit.stored) - _seen_bits(circuit, leaders)
    at_least, names = _lower_bound(circuit), tuple(unreached_names(circuit))
    return Census(spare=spare, reason=reason, at_least=at_least, unreached_names=names)


def unreached_names(circuit: Circuit) -> Iterator[tuple[str, str]]:
    """Yield each register with each named value that it misses even if the others take any."""
    registers = circuit.design.registers if circuit.design else ()
    for register in (each for each in registers if each.values):
        with suppress(LimitError):
            controller = Controller(circuit, list(map(Signal, register.bits)))
            reached = {int(digits, 2) for digits in controller.search(_MOST_VALUES)}
            for code, name in register.values.items():
                if code not in reached:
                    yield register.name, name


def _seen_bits(circuit: Circuit, leaders: Sequence[int]) -> set[Signal]:
    """Find the stored bits that lead to an output, when each bit is replaced by its leader."""
    # The netlist's `results` are the nodes of the outputs, and then of each bit's next value.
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
        """Say whether each bit next differs from its start, if each now does as its leader does.

        `free` says for each bit whether it differs now, and then has the value of each input.
        """
        starts = [one if bit == "1" else zero for bit in circuit.start]
        changes, inputs = [*free[: len(leaders)], zero], free[len(leaders) :]
        state = [start ^ changes[leader] for start, leader in zip(starts, leaders, strict=True)]
        _, next_state = circuit.advance(state, inputs, zero, one)
        return [start ^ value for start, value in zip(starts, next_state, strict=True)]

    def split(changes: Sequence[Hashable]) -> list[int]:
        """Return new leaders. Bits stay together if they had one leader and changed alike."""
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
                if (value_of := clauses.solution(reduce(or_, parted))) is None:
                    return leaders  # In no case does a bit part from its leader.
                finer = split(step([int(value_of(each)) for each in free], zero=0, one=1))
        leaders = finer


def _lower_bound(circuit: Circuit) -> int:
    """Run the circuit on many words, and count the different outputs on one word after them."""
    rng, state = random.Random(0), [_ALL_RUNS if bit == "1" else 0 for bit in circuit.start]
    for _ in range(_STEPS):
        inputs = [rng.getrandbits(_RUNS) for _ in circuit.inputs]
        _, state = circuit.advance(state, inputs, zero=0, one=_ALL_RUNS)
    seen: set[int] = set()
    for _ in range(_STEPS):
        inputs = [_ALL_RUNS if rng.getrandbits(1) else 0 for _ in circuit.inputs]
        outputs, state = circuit.advance(state, inputs, zero=0, one=_ALL_RUNS)
        seen.update(outputs)
    column_of_each_run = column_keys(from_integers(list(seen), n_cases=_RUNS))
    return len(set(column_of_each_run))
