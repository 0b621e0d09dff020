"""Evaluating a circuit's gates in one state, as functions of the signals that an engineer names.

Some stored bits are *held* at a state's values. The inputs and the other stored bits are *free*,
and each is a variable of a binary decision diagram (BDD). Variable number `i` is `bdd.tap(i)`.
Signals and gates are known by the numbers of their *nodes* in the circuit's netlist. Nodes 0 and 1
are the constants, and each gate is an and, an or or an xor.

A wire that the source names or writes as a test, such as `count == limit`, is an *atom*: it is one
more variable, in place of its gates. Its *meaning* is the set of values on which that variable
agrees with those gates. Meanings rule out values such as `count == 0` with `count == 9`. One that
is too costly is dropped, which may keep an impossible value, but never loses a possible one.

A wire that reads the held bits is an atom only in the states in which its own function is long.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from dmmkit.automata.design import words_of
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.netlist import OPERATORS, Gate
from dmmkit.logic.signals import Signal

# In BDD nodes. This holds a comparison of two words of 64 bits, or of a few sums, but no product.
_LARGEST_MEANING = 2000
_LARGEST_SPELLED_OUT = 12  # A BDD with more nodes makes a condition of over a line.

_Gates = Sequence[tuple[int, Gate, int, int]]
"""Each gate's node, its operator and its two inputs, in an order fit for evaluation."""


def named_nodes(circuit: Circuit) -> dict[int, str]:
    """The text of each wire that the source names or writes as a test, by its node."""
    texts = circuit.design.conditions if circuit.design else {}
    return {circuit.netlist.node_of[Signal(name)]: text for name, text in texts.items()}


class Evaluator:
    """Evaluates the nodes `results` in the states of the nodes `held`."""

    def __init__(
        self, circuit: Circuit, held: Sequence[int], results: Sequence[int], work: bdd.Work
    ) -> None:
        netlist, named = circuit.netlist, named_nodes(circuit)
        self._held, self._results, self._work = held, results, work
        self._variables_of = cache(lambda function: bdd.node_table(function).delays)
        reading_held = netlist.readers_of(held)
        stops = {node for node in named if node >= netlist.first_gate} - reading_held
        cone = netlist.cone(results, stops=stops)
        self._gates = netlist.gates_of(cone - stops)

        free = _free_bits(circuit, netlist.cone(results).difference(held))
        atoms = [node for node in named if node in stops and node in cone]
        may_be_atoms = sorted((named.keys() & reading_held & cone).difference(results, held))
        nodes = *free, *atoms, *may_be_atoms
        self.texts = [named.get(node) or free[node] for node in nodes]
        """The text of each variable."""
        self.variable_of = {node: number for number, node in enumerate(nodes)}
        self._may_be_atoms = set(may_be_atoms)
        self._outside_atoms = netlist.cone(results, stops=stops | self._may_be_atoms)

        self._constants = {0: bdd.constant(False), 1: bdd.constant(True)}
        self._leaves = self._constants | {node: self._variable(node) for node in (*free, *atoms)}
        values = dict(self._leaves)  # An atom that is too large stays a variable, and means "true".
        for node, gate, left, right in netlist.gates_of(netlist.cone(atoms)):
            if (value := _if_small(gate, values.get(left), values.get(right))) is not None:
                values[node] = value
        self._meanings = {
            self.variable_of[atom]: self._variable(atom).equiv(values[atom]) for atom in atoms
        }

    def _variable(self, node: int) -> Bdd:
        return bdd.tap(self.variable_of[node])

    def evaluate(self, state: str) -> tuple[list[Bdd], dict[int, Bdd]]:
        """Return the functions of the results in a state, and the meaning of each atom there."""
        constants, gates = self._simplified(state)
        values = self._leaves | {node: self._constants[bit] for node, bit in constants.items()}
        meanings = dict(self._meanings)
        for node, gate, left, right in gates:
            if node in self._outside_atoms and node not in self._may_be_atoms:
                values[node] = self._work.made(OPERATORS[gate](values[left], values[right]))
                continue
            self._work.spend()
            value = _if_small(gate, values.get(left), values.get(right))
            is_long = value is None or value.node_count() > _LARGEST_SPELLED_OUT
            if node in self._may_be_atoms and is_long:
                values[node] = self._variable(node)
                if value is not None:
                    meanings[self.variable_of[node]] = values[node].equiv(value)
            elif value is not None:
                values[node] = value
        return [values[node] for node in self._results], meanings

    def _simplified(self, state: str) -> tuple[dict[int, int], _Gates]:
        """Find the nodes that a state makes constant, and the gates that the results still need."""
        self._work.spend(len(self._gates))
        constants = {0: 0, 1: 1} | dict(zip(self._held, map(int, state), strict=True))
        for node, gate, left, right in self._gates:
            operands = constants.get(left), constants.get(right)
            deciding = int(gate == "or")  # One such operand decides an and or an or.
            if gate != "xor" and deciding in operands:
                constants[node] = deciding
            elif None not in operands:
                constants[node] = OPERATORS[gate](*operands)
        needed, gates = set(self._results), []
        for node, gate, left, right in reversed(self._gates):
            if node in needed and node not in constants:
                needed |= {left, right}
                gates.append((node, gate, left, right))
        return constants, gates[::-1]

    def possible(self, functions: Iterable[Bdd], meanings: Mapping[int, Bdd]) -> Bdd:
        """The values that the variables of some functions can have together."""
        read = set[int]().union(*map(self._variables_of, functions))
        involved, groups = set(read), list[tuple[set[int], Bdd]]()
        for atom in sorted(meanings, reverse=True):  # An atom's gates read only lower variables.
            if atom not in involved:
                continue
            # Meanings that share variables are joined in one group, unless that grows too large.
            variables, joined = self._variables_of(meanings[atom]), meanings[atom]
            sharing = [group for group in groups if not variables.isdisjoint(group[0])]
            for their_variables, their_meaning in sharing:
                variables, joined = variables | their_variables, joined & their_meaning
                if self._work.made(joined).node_count() > _LARGEST_MEANING:
                    break
            else:
                groups = [group for group in groups if group not in sharing]
                groups.append((variables, joined))
                involved |= variables
        hidden = bdd.combine("and", map(bdd.tap, involved - read), self._work)
        return bdd.combine("and", (joined.exists(hidden) for _, joined in groups), self._work)


def _if_small(gate: Gate, left: Bdd | None, right: Bdd | None) -> Bdd | None:
    """A gate's function, or None if that or an operand's is too large to be part of a meaning."""
    if left is None or right is None:
        return None
    value = OPERATORS[gate](left, right)
    return value if value.node_count() <= _LARGEST_MEANING else None


def _free_bits(circuit: Circuit, read: set[int]) -> dict[int, str]:
    """The node and the name of each input or stored bit that is read, the most significant first.

    Bits of equal weight stand together, which keeps the BDDs of sums and comparisons small.
    """
    signals = *map(Signal, circuit.inputs), *circuit.stored
    names = {circuit.netlist.node_of[signal]: str(signal) for signal in signals}
    weight = {
        bit: place
        for word in words_of(names.values())
        for place, bit in enumerate(reversed(word.bits))
    }
    nodes = sorted((node for node in names if node in read), key=lambda node: -weight[names[node]])
    return {node: names[node] for node in nodes}
