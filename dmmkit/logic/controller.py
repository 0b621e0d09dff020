"""The machine of some of a circuit's registers, with a condition on each transition.

The chosen registers are searched from the start. The inputs and the other registers are free, and
are never listed: in each state the gates are evaluated on binary decision diagrams (BDDs), which
gives one condition for each next state.

A wire that the source names or writes as a comparison, such as `count == limit`, is an *atom*: it
stands in conditions as one variable, in place of its gates. Values that the atoms cannot have
together, such as `count == 0` and `count == 9`, are found from their gates and left out.
"""

import operator
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from dmmkit.automata.design import Word, words_of
from dmmkit.errors import LimitError
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.signals import Signal

# An atom whose gates need a larger BDD, as a product's do, is taken to be free of the others.
_LARGEST_ATOM = 5000
_WORK_SHARE = 1 / 16  # Of the work allowed on BDDs. A diagram should not take more than seconds.
_APPLY = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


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
        netlist, design = circuit.netlist, circuit.design
        self._gates = {node: gate for gate, node in netlist.gates.items()}
        self._held = [netlist.node_of[signal] for signal in held]
        following = dict(zip(circuit.stored, netlist.results[len(circuit.outputs) :], strict=True))
        self._following = [following[signal] for signal in held]
        self.start = "".join("01"[signal in circuit.ones] for signal in held)
        names = {
            netlist.node_of[s]: str(s) for s in (*map(Signal, circuit.inputs), *circuit.stored)
        }
        # Each node's support is an integer with a bit for each input or stored bit that it reads.
        support = {0: 0, 1: 0} | {node: 1 << node for node in names}
        for node, (_, left, right) in self._gates.items():
            support[node] = support[left] | support[right]
        own = sum(support[node] for node in self._held)
        others = sum(support[netlist.node_of[signal]] for signal in circuit.stored) & ~own
        # Where registers are left free, only the outputs that the held ones decide are of interest.
        results = dict(zip(circuit.outputs, netlist.results, strict=False))
        self.outputs: list[Word] = []
        for word in (design.words if design else words_of)(circuit.outputs):
            read = _union(support[results[bit]] for bit in word.bits)
            if not others or (read & own and not read & others):
                self.outputs.append(word)
        self._outputs = {bit: results[bit] for word in self.outputs for bit in word.bits}
        place = {b: at for w in words_of(names.values()) for at, b in enumerate(reversed(w.bits))}
        atoms = {}
        for wire, text in design.conditions.items() if design else ():
            node = netlist.node_of[Signal(wire)]
            if node in self._gates and not support[node] & own:
                atoms[node] = text
        roots = [*self._following, *self._outputs.values()]
        self._cone = self._gates_under(roots, atoms)
        read_nodes = {*roots, *(node for each in self._cone for node in self._gates[each][1:])}
        atoms = {node: text for node, text in atoms.items() if node in read_nodes}
        read = _union(support[node] for node in roots) & ~own
        # Bits of equal weight stand together, which keeps sums and comparisons small.
        free = sorted((node for node in names if read >> node & 1), key=lambda n: -place[names[n]])
        self.variables = [*map(names.__getitem__, free), *atoms.values()]
        """The text of each BDD variable, by its delay in `bdd.tap`."""
        self._taps = {node: bdd.tap(delay) for delay, node in enumerate([*free, *atoms])}
        self._work = bdd.Work("Finding the conditions", _WORK_SHARE)
        sources = {node: self._taps[node] for node in free}
        self._meanings = {
            delay: self._meaning(node, sources) for delay, node in enumerate(atoms, len(free))
        }

    def _gates_under(self, roots: Iterable[int], stops: Iterable[int] = ()) -> list[int]:
        """The gates that some nodes read, in order, without passing through the `stops`."""
        needed, stops = set(roots), set(stops)
        for node, (_, left, right) in reversed(self._gates.items()):
            if node in needed and node not in stops:
                needed |= {left, right}
        return sorted(needed.intersection(self._gates) - stops)

    def _meaning(self, atom: int, sources: Mapping[int, Bdd]) -> Bdd:
        """The values of the variables on which an atom agrees with its gates."""
        values = {0: bdd.constant(False), 1: bdd.constant(True), **sources}
        for node in self._gates_under([atom]):
            gate, left, right = self._gates[node]
            values[node] = _APPLY[gate](values[left], values[right])
            if values[node].node_count() > _LARGEST_ATOM:
                return bdd.constant(True)
        return ~(self._taps[atom] ^ values[atom])

    @bdd.limited()
    def search(self, most: int) -> dict[str, Behaviour]:
        """Find the behaviour of each state that the start reaches, or refuse more than `most`."""
        found, queue, seen = {}, [self.start], {self.start}
        for state in queue:
            found[state] = self._behaviour(state, most)
            queue += [target for target in found[state].targets if target not in seen]
            seen.update(found[state].targets)
            if len(queue) > most:
                raise LimitError(f"It has more than {most} states.")
        return found

    def _behaviour(self, state: str, most: int) -> Behaviour:
        values = {0: bdd.constant(False), 1: bdd.constant(True), **self._taps}
        values |= {node: values[int(bit)] for node, bit in zip(self._held, state, strict=True)}
        for node in self._cone:
            gate, left, right = self._gates[node]
            values[node] = self._work.made(_APPLY[gate](values[left], values[right]))
        following = [values[node] for node in self._following]
        outputs = {bit: values[node] for bit, node in self._outputs.items()}
        possible = self._possible({*following, *outputs.values()})
        targets = {"": possible}
        for bit in following:
            halves = (
                (prefix + digit, self._work.made(condition & value))
                for prefix, condition in targets.items()
                for digit, value in (("0", ~bit), ("1", bit))
            )
            targets = {prefix: condition for prefix, condition in halves if condition.satisfiable()}
            if len(targets) > most:
                raise LimitError(f"It has more than {most} states.")
        return Behaviour(targets, outputs, possible)

    def _possible(self, functions: Iterable[Bdd]) -> Bdd:
        """The values that the variables of some functions can have together."""
        read = set().union(*(bdd.node_table(function).delays for function in functions))
        meanings = [self._meanings[delay] for delay in sorted(read & self._meanings.keys())]
        agreement = bdd.combine("and", meanings, self._work)
        hidden = bdd.node_table(agreement).delays - read
        return agreement.exists(bdd.combine("and", map(bdd.tap, hidden), self._work))


def _union(masks: Iterable[int]) -> int:
    return reduce(operator.or_, masks, 0)
