"""The machine of some of a circuit's registers, with a condition on each transition.

The chosen registers, whose bits are *held*, are searched from the start. The inputs and the other
registers are *free*, and are never listed: in each state the gates are evaluated on binary decision
diagrams (BDDs), which gives one condition for each next state. The variables of a condition are the
free bits, and the wires that the source names or writes as tests, such as `count == limit`.

A register that is copied into a held one, such as a state to return to, is *followed*. If it were
free, it would lead to every code. So the search also notes which values it can have in each state,
and a condition tests it by a variable for each of them, such as `next == IDLE`.

A `Word` is a register or a port: its `name`, the names of its `bits`, and names for its `values`.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from dmmkit.automata.design import Word, words_of
from dmmkit.errors import LimitError
from dmmkit.logic import bdd
from dmmkit.logic.atoms import Evaluator, named_nodes
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.signals import Signal

_WORK_SHARE = 1 / 2  # Of the work allowed on BDDs: two million gates, or a few seconds.
# Such as state, rx_state, stato, u0.fsm, and cs or ps for the current or present state.
_USUAL_NAME = re.compile(r"(?i)(?:^|[._])(?:\w*(?:stat[eo]|fsm)\w*|[cp]s)$")


def state_registers(registers: Sequence[Word]) -> list[Word]:
    """Find those with named values and a name like `state`, else the values, else the name."""
    named = [word for word in registers if word.values]
    return [word for word in named or registers if _USUAL_NAME.search(word.name)] or named


def main_register(registers: Sequence[Word]) -> Word:
    """Choose the least nested, then the one with most named values, then `state`, or the widest."""

    def rank(word: Word) -> tuple[int, ...]:
        return -word.name.count("."), len(word.values), word.name == "state", len(word.bits)

    return max(registers, key=rank)


def copied_registers(
    receivers: Sequence[Word], registers: Sequence[Word], bits_read_by: Callable[[str], set[str]]
) -> list[Word]:
    """Find the other registers that are copied into one of the `receivers`, perhaps in steps.

    A register counts as copied if each bit of the receiver reads just its bit at the same position.
    `bits_read_by` gives the stored bits that a bit's next value reads, except through a test such
    as `next == IDLE`. Each result gets its receiver's names for its values.
    """
    found, others = list(receivers), [word for word in registers if word not in receivers]
    for receiver in found:  # The list grows.
        alike = [word for word in others if len(word.bits) == len(receiver.bits) > 1]
        read = list(map(bits_read_by, receiver.bits)) if alike else []
        for word in alike:
            if [bits.intersection(word.bits) for bits in read] == [{bit} for bit in word.bits]:
                others.remove(word)
                found.append(word._replace(values=receiver.values or word.values))
    return found[len(receivers) :]


class Behaviour(NamedTuple):
    """What a machine does in one state."""

    targets: dict[str, Bdd]
    """The condition on which it goes to each next state."""
    outputs: Mapping[str, Bdd]
    """The value of each output bit."""
    possible: Bdd
    """The values that the variables can have together."""


class _Step(NamedTuple):
    """The circuit's functions in one state, whatever values the followed registers have."""

    next_held: list[Bdd]
    next_followed: list[Bdd]
    outputs: list[Bdd]
    possible: Bdd


class Controller:
    """A state is a string with a digit for each of the `held` bits."""

    def __init__(self, circuit: Circuit, held: Sequence[Signal]) -> None:
        self._circuit, self._held = circuit, held
        self._work = bdd.Work("Finding the conditions", _WORK_SHARE)
        netlist = circuit.netlist
        output_nodes = dict(zip(circuit.outputs, netlist.results, strict=False))
        next_nodes = _next_nodes(circuit)
        self.outputs = _decided_outputs(circuit, held)
        self._output_bits = [bit for word in self.outputs for bit in word.bits]
        self.followed = followed_registers(circuit, held)
        self._followed_bits = [Signal(bit) for word in self.followed for bit in word.bits]
        results = [
            *(next_nodes[signal] for signal in (*held, *self._followed_bits)),
            *(output_nodes[bit] for bit in self._output_bits),
        ]
        held_nodes = [netlist.node_of[signal] for signal in held]
        self._evaluator = Evaluator(circuit, held_nodes, results, self._work)
        self.variables = list(self._evaluator.texts)
        """The text of each variable of the conditions. Variable number `i` is `bdd.tap(i)`."""

    @bdd.limited()
    def search(self, most: int) -> dict[str, Behaviour]:
        """Find the behaviour of each state that the start reaches, or refuse more than `most`."""
        step_in, n_held = cache(self._step), len(self._held)
        stored = (*self._held, *self._followed_bits)
        start = "".join("1" if bit in self._circuit.ones else "0" for bit in stored)
        # For each state, the set of values that the followed registers can have in it.
        reached = {start[:n_held]: self._have_digits(self._followed_bits, start[n_held:])}
        waiting = list(reached)
        while waiting:
            step = step_in(state := waiting.pop(0))
            next_bits, here = step.next_held + step.next_followed, step.possible & reached[state]
            for digits in regions(next_bits, here, self._work, most * (1 + len(self.followed))):
                target, values = digits[:n_held], digits[n_held:]
                before = reached.get(target, bdd.constant(False))
                reached[target] = before | self._have_digits(self._followed_bits, values)
                if reached[target] != before and target not in waiting:
                    waiting.append(target)
            if len(reached) > most:
                raise LimitError(f"It has more than {most} states.")
        return {state: self._behaviour(step_in(state), reached[state]) for state in reached}

    def _variable(self, bit: Signal) -> Bdd:
        return bdd.tap(self._evaluator.variable_of[self._circuit.netlist.node_of[bit]])

    def _have_digits(self, bits: Iterable[Signal], digits: str) -> Bdd:
        """The condition that some free bits have these values."""
        pairs = zip(map(self._variable, bits), digits, strict=True)
        return bdd.combine("and", (bit if digit == "1" else ~bit for bit, digit in pairs))

    def _step(self, state: str) -> _Step:
        # `meanings` has what the variable of each wire or test stands for in this state.
        functions, meanings = self._evaluator.evaluate(state)
        followed = map(self._variable, self._followed_bits)
        possible = self._evaluator.possible({*functions, *followed}, meanings)
        first, second = len(self._held), len(self._held) + len(self._followed_bits)
        return _Step(functions[:first], functions[first:second], functions[second:], possible)

    def _behaviour(self, step: _Step, followed_values: Bdd) -> Behaviour:
        """Trade the bits of each followed register for a variable for each value that it has."""
        possible, bits = step.possible & followed_values, bdd.constant(True)
        for word in self.followed:
            signals = list(map(Signal, word.bits))
            variables = list(map(self._variable, signals))
            for digits in regions(variables, followed_values, self._work):
                if (text := f"{word.name} == {word.text(digits)}") not in self.variables:
                    self.variables.append(text)
                has_value = bdd.tap(self.variables.index(text))
                possible &= has_value.equiv(self._have_digits(signals, digits))
            bits &= bdd.combine("and", variables)  # `exists` takes its variables as a product.
        targets = regions(step.next_held, possible, self._work)
        outputs = [
            (each & possible).exists(bits) if self.followed else each for each in step.outputs
        ]
        return Behaviour(
            {target: condition.exists(bits) for target, condition in targets.items()},
            dict(zip(self._output_bits, outputs, strict=True)),
            possible.exists(bits),
        )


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


def _decided_outputs(circuit: Circuit, held: Sequence[Signal]) -> list[Word]:
    """All the outputs or, where registers are left free, those that read held bits alone."""
    netlist, design = circuit.netlist, circuit.design
    words = (design.words if design else words_of)(circuit.outputs)
    from_held = netlist.readers_of(netlist.node_of[signal] for signal in held)
    from_others = netlist.readers_of(netlist.node_of[s] for s in set(circuit.stored) - set(held))
    results = dict(zip(circuit.outputs, netlist.results, strict=False))

    def is_decided(word: Word) -> bool:
        nodes = {results[bit] for bit in word.bits}
        return bool(nodes & from_held) and not nodes & from_others

    return list(filter(is_decided, words)) if from_others else words


def _next_nodes(circuit: Circuit) -> dict[Signal, int]:
    """The netlist's node for each stored bit's next value. Those follow the outputs' nodes."""
    return dict(zip(circuit.stored, circuit.netlist.results[len(circuit.outputs) :], strict=True))


def followed_registers(circuit: Circuit, held: Sequence[Signal]) -> list[Word]:
    """Find the design's registers that are copied into a held one."""
    netlist, tests, next_nodes = circuit.netlist, named_nodes(circuit), _next_nodes(circuit)
    bit_of = {netlist.node_of[signal]: str(signal) for signal in circuit.stored}

    def bits_read_by(bit: str) -> set[str]:
        cone = netlist.cone([next_nodes[Signal(bit)]], stops=tests)
        return {bit_of[node] for node in cone if node in bit_of}

    registers = circuit.design.registers if circuit.design else ()
    held_words = [word for word in registers if Signal(word.bits[0]) in held]
    return copied_registers(held_words, registers, bits_read_by)
