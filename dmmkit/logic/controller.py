"""The machine of some of a circuit's registers, with a condition on each transition.

The chosen registers, whose bits are *held*, are searched from the start. The inputs and the other
registers are *free*, and are never listed: in each state the gates are evaluated on binary decision
diagrams (BDDs), which gives one condition for each next state.

A wire that the source names or writes as a comparison, such as `count == limit`, is an *atom*: it
stands in conditions as one variable, in place of its gates. Values that the atoms cannot have
together, such as `count == 0` and `count == 9`, are found from their gates and left out. A wire
that reads the held bits is an atom only in the states in which its own condition would be long.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from dmmkit.automata.design import Word, words_of
from dmmkit.errors import LimitError
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.netlist import OPERATORS
from dmmkit.logic.signals import Signal

# An atom whose gates need a larger BDD, as a product's do, is taken to be free of the others.
_LARGEST_ATOM = 5000
_LARGEST_SPELLED_OUT = 12  # A BDD with more nodes makes a condition of over a line.
_WORK_SHARE = 1 / 2  # Of the work allowed on BDDs: two million gates, or a few seconds.
# Such as state, rx_state, stato, u0.fsm, and cs or ps for the current or present state.
_USUAL_NAME = re.compile(r"(?i)(?:^|[._])(?:\w*(?:stat[eo]|fsm)\w*|[cp]s)$")


def state_registers(registers: Sequence[Word]) -> list[Word]:
    """The registers that have named values and a name such as `state`, or else one of the two."""
    named = [word for word in registers if word.values]
    return [word for word in named or registers if _USUAL_NAME.search(word.name)] or named


def main_register(registers: Sequence[Word]) -> Word:
    """Choose the least nested register, then the one with most named values, then the widest."""
    return max(registers, key=lambda w: (-w.name.count("."), len(w.values), len(w.bits)))


class Behaviour(NamedTuple):
    """What a machine does in one state."""

    targets: dict[str, Bdd]
    """The condition on which it goes to each next state."""
    outputs: Mapping[str, Bdd]
    """The value of each output bit."""
    possible: Bdd
    """The values that the variables can have together."""


class Controller:
    """A state is a string with a digit for each of the `held` bits."""

    def __init__(self, circuit: Circuit, held: Sequence[Signal]) -> None:
        netlist = self._netlist = circuit.netlist
        self._work = bdd.Work("Finding the conditions", _WORK_SHARE)
        self.start = "".join("01"[signal in circuit.ones] for signal in held)
        self._held = [netlist.node_of[signal] for signal in held]
        following = dict(zip(circuit.stored, netlist.results[len(circuit.outputs) :], strict=True))
        self._following = [following[signal] for signal in held]
        from_held = netlist.readers_of(self._held)
        self.outputs = _decided_outputs(circuit, held, from_held)
        results = dict(zip(circuit.outputs, netlist.results, strict=False))
        self._outputs = {bit: results[bit] for word in self.outputs for bit in word.bits}

        roots = [*self._following, *self._outputs.values()]
        texts = circuit.design.conditions if circuit.design else {}
        named = {netlist.node_of[Signal(name)]: text for name, text in texts.items()}
        atoms = {node for node in named if node >= netlist.first_gate} - from_held
        cone = netlist.cone(roots, stops=atoms)
        self._gates = netlist.gates_of(cone - atoms)
        read_atoms = [node for node in named if node in atoms and node in cone]
        free = _free_bits(circuit, netlist.cone(roots).difference(self._held))
        by_state = sorted((named.keys() & from_held & cone).difference(roots, self._held))
        nodes = *free, *read_atoms, *by_state
        self.variables = [(named.get(node) or free[node]) for node in nodes]
        """The text of each BDD variable. Variable number `i` is `bdd.tap(i)`."""
        self._leaves = {0: bdd.constant(False), 1: bdd.constant(True)}
        self._leaves |= {node: bdd.tap(delay) for delay, node in enumerate([*free, *read_atoms])}
        self._meanings = dict(enumerate(map(self._meaning, read_atoms), len(free)))
        self._by_state = {node: at for at, node in enumerate(by_state, len(nodes) - len(by_state))}

    def _meaning(self, atom: int) -> Bdd:
        """The values of the variables on which an atom agrees with its gates."""
        values = dict(self._leaves)
        for node, gate, left, right in self._netlist.gates_of(self._netlist.cone([atom])):
            values[node] = OPERATORS[gate](values[left], values[right])
            if values[node].node_count() > _LARGEST_ATOM:
                return bdd.constant(True)
        return self._leaves[atom].equiv(values[atom])

    @bdd.limited()
    def search(self, most: int) -> dict[str, Behaviour]:
        """Find the behaviour of each state that the start reaches, or refuse more than `most`."""
        found, queue = {}, [self.start]
        for state in queue:
            found[state] = self._behaviour(state, most)
            queue += [target for target in found[state].targets if target not in queue]
            if len(queue) > most:
                raise LimitError(f"It has more than {most} states.")
        return found

    def _behaviour(self, state: str, most: int) -> Behaviour:
        values, meanings = dict(self._leaves), dict(self._meanings)
        values |= {node: values[int(bit)] for node, bit in zip(self._held, state, strict=True)}
        for node, gate, left, right in self._gates:
            values[node] = value = self._work.made(OPERATORS[gate](values[left], values[right]))
            if node in self._by_state and value.node_count() > _LARGEST_SPELLED_OUT:
                values[node] = bdd.tap(self._by_state[node])
                if value.node_count() <= _LARGEST_ATOM:
                    meanings[self._by_state[node]] = values[node].equiv(value)
        following = [values[node] for node in self._following]
        outputs = {bit: values[node] for bit, node in self._outputs.items()}
        possible = self._possible({*following, *outputs.values()}, meanings)
        return Behaviour(regions(following, possible, self._work, most), outputs, possible)

    def _possible(self, functions: Iterable[Bdd], meanings: Mapping[int, Bdd]) -> Bdd:
        """The values that the variables of some functions can have together."""
        read = set().union(*(bdd.node_table(function).delays for function in functions))
        involved = set(read)
        for delay in sorted(meanings, reverse=True):  # An atom's gates read only lower variables.
            if delay in involved:
                involved |= bdd.node_table(meanings[delay]).delays
        needed = [meanings[delay] for delay in sorted(involved & meanings.keys())]
        hidden = bdd.combine("and", map(bdd.tap, involved - read), self._work)
        return bdd.combine("and", needed, self._work).exists(hidden)


def regions(
    functions: Iterable[Bdd], whole: Bdd, work: bdd.Work, most: float = float("inf")
) -> dict[str, Bdd]:
    """Split a set by the values of some functions. A part's key is those values, such as `01`."""
    parts = {"": whole}
    for function in functions:
        work.spend(bdd.STEP * len(parts) // 4 + function.node_count())
        parts = {
            values + digit: half
            for values, part in parts.items()
            for digit, half in (("0", bdd.without(part, function)), ("1", part & function))
            if half.satisfiable()
        }
        if len(parts) > most:
            raise LimitError(f"It has more than {most} states.")
    return parts


def _decided_outputs(circuit: Circuit, held: Sequence[Signal], from_held: set[int]) -> list[Word]:
    """All the outputs or, where registers are left free, those that read only the held ones."""
    netlist, design = circuit.netlist, circuit.design
    words = (design.words if design else words_of)(circuit.outputs)
    from_others = netlist.readers_of(netlist.node_of[s] for s in set(circuit.stored) - set(held))
    results = dict(zip(circuit.outputs, netlist.results, strict=False))

    def is_decided(word: Word) -> bool:
        nodes = {results[bit] for bit in word.bits}
        return bool(nodes & from_held) and not nodes & from_others

    return list(filter(is_decided, words)) if from_others else words


def _free_bits(circuit: Circuit, read: set[int]) -> dict[int, str]:
    """The node and the name of each input or stored bit that is read, the most significant first.

    Bits of equal weight stand together, which keeps the BDDs of sums and comparisons small.
    """
    signals = *map(Signal, circuit.inputs), *circuit.stored
    names = {circuit.netlist.node_of[signal]: str(signal) for signal in signals}
    weight = {bit: at for w in words_of(names.values()) for at, bit in enumerate(reversed(w.bits))}
    nodes = sorted((node for node in names if node in read), key=lambda n: -weight[names[n]])
    return {node: names[node] for node in nodes}
