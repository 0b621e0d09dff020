"""Turning a table of transitions, whose symbols and outputs are bits, back into a circuit.

`encoded` works for any such machine, with registers that hold the state's number. `with_feedback`
gives more readable equations with no registers, but needs *finite memory*: some number of recent
inputs and outputs, the machine's *order*, must fix its state. It holds sets of those histories as
binary decision diagrams (BDDs), at a few operations for each transition and each step of history.

A `Signature` says which signal each BDD variable stands for, lowest first. A *cube*, such as `1-0`,
is the set of the strings of bits that match it. `Signal("u", 2)` is the value of u two steps ago.
"""

from collections.abc import Iterator
from functools import cache, partial
from itertools import islice, product
from string import ascii_lowercase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.finite_memory import finite_memory_order
from dmmkit.automata.machine import Machine
from dmmkit.automata.minimize import minimize
from dmmkit.automata.recode import as_mealy
from dmmkit.errors import MachineError
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.circuit import Circuit, circuit_of_bdds, renamed
from dmmkit.logic.signals import Signal, Signature
from dmmkit.logic.tables import truth_table_bdd
from dmmkit.support.phrases import alphabet_text

# The equations need a history to start from, and this many made-up ones are tried at each depth.
# Each costs a whole search, and there are exponentially many.
_STARTS_TRIED = 64


def widths(machine: Automaton) -> tuple[int, int] | None:
    """Count the input and output bits, or return None unless it reads and gives bit vectors."""
    inputs, outputs = machine.alphabet, machine.output_alphabet
    if len(set(map(len, inputs))) != 1 or len(set(map(len, outputs))) != 1:
        return None
    are_bits = not "".join((*inputs, *outputs)).strip("01")
    has_every_vector = len(inputs) == 2 ** len(inputs[0])
    return (len(inputs[0]), len(outputs[0])) if are_bits and has_every_vector else None


def _ports(machine: Automaton) -> tuple[list[str], list[str]]:
    """Make up names for the machine's inputs and outputs."""
    if (found := widths(machine)) is None:
        raise MachineError(
            "Equations need the inputs and outputs 0 and 1, or strings of them, but this machine "
            f"reads {alphabet_text(machine.alphabet)} and gives "
            f"{alphabet_text(machine.output_alphabet)}."
        )
    n_inputs, n_outputs = found
    inputs = ["u"] if n_inputs == 1 else list(ascii_lowercase[:n_inputs])
    return inputs, ["y"] if n_outputs == 1 else [f"y{n + 1}" for n in range(n_outputs)]


def encoded(machine: Automaton, is_moore: bool = False) -> Circuit:
    """Build a circuit whose registers hold the number of the minimal machine's state.

    If it `is_moore`, its outputs are the present state's, as in its Verilog.
    """
    inputs, outputs = _ports(machine)
    minimal = minimize(machine if is_moore else as_mealy(machine))
    registers = [f"q{n}" for n in reversed(range((minimal.n_states - 1).bit_length()))]
    rows = np.arange(1 << len(registers)) % minimal.n_states  # Unused codes copy some state.
    columns = np.argsort([int(symbol, 2) for symbol in minimal.alphabet])
    values = np.array([int(output, 2) for output in minimal.output_alphabet], object)

    def functions(names: list[str], table: NDArray[np.integer]) -> dict[str, Bdd]:
        """Turn a number for each transition into a function for each of its binary digits."""
        numbers = table[rows][:, columns].ravel()  # A truth table over the registers and inputs.
        shifts = zip(names, reversed(range(len(names))), strict=True)
        return {name: truth_table_bdd((numbers >> n & 1).astype(bool)) for name, n in shifts}

    on_transitions = np.broadcast_to(values[minimal.outputs], minimal.transitions.shape)
    output_bdds = functions(outputs, on_transitions)
    register_bdds = functions(registers, minimal.transitions)
    signature = Signature.of_columns(registers + inputs)
    return circuit_of_bdds(signature, output_bdds, register_bdds, inputs)


def encoded_like(circuit: Circuit, machine: Machine, is_moore: bool = False) -> Circuit | None:
    """As `encoded`, with a circuit's ports. Return None for other widths, or with don't-cares."""
    ports = len(circuit.inputs), len(circuit.output_names)
    if circuit.has_dont_cares or machine.has_dont_cares or widths(machine.listed()) != ports:
        return None
    gates = encoded(machine.listed(), is_moore)
    names = {name: f"state {name}" for name in gates.registers}  # No port's name has a space.
    names |= zip(gates.inputs, circuit.inputs, strict=True)
    names |= zip(gates.outputs, circuit.outputs, strict=True)
    return renamed(gates, names, circuit.inputs)


@bdd.limited()
def with_feedback(machine: Automaton) -> Circuit:
    """Write each output as a function of the present inputs, and of recent inputs and outputs.

    Histories that no run has are don't-cares. The equations also need a history to start from, and
    if none works at the machine's order, longer histories are tried.
    """
    inputs, outputs = _ports(machine)
    # The machine's own names come first. An output that would share an input's name gets another.
    inputs, outputs = list(machine.input_names or inputs), list(machine.output_names or outputs)
    while not set(inputs).isdisjoint(outputs):
        outputs = [f"{name}_out" if name in inputs else name for name in outputs]
    mealy = minimize(as_mealy(machine))
    order = finite_memory_order(mealy)
    if order is None:
        raise MachineError(
            "The machine is not definite, nor of finite memory: no recent inputs and outputs fix "
            "its state. `convert` writes it as Verilog, with registers."
        )
    work = bdd.Work("Finding equations with feedback")
    for depth in range(order, 2 * order + 2):  # It gives up at about twice the order.
        histories = _Histories(mealy, inputs, outputs, depth, work)
        for start in histories.starts():
            if circuit := histories.circuit(start):
                return circuit
    raise MachineError(
        "The machine has finite memory, but no values were found for its past inputs and outputs "
        "that make equations start as it does."
    )


class _Histories:
    """Histories of `depth` steps, as bits: each step's outputs and inputs, oldest step first."""

    def __init__(
        self, mealy: Automaton, inputs: list[str], outputs: list[str], depth: int, work: bdd.Work
    ) -> None:
        self.mealy, self.inputs, self.outputs = mealy, inputs, outputs
        self.work, self.step_bits = work, len(inputs) + len(outputs)
        self.past = [Signal(n, d) for d in range(depth, 0, -1) for n in (*outputs, *inputs)]
        # A cube's last digit is the lowest variable, and its digits are the past, then the inputs.
        self.signature = Signature(reversed([*self.past, *map(Signal, inputs)]))
        self.moves: list[Any] = [move for at in range(mealy.n_states) for move in mealy.moves(at)]

    def _cube(self, bits: str, place: int) -> Bdd:
        """Return the histories that have these bits from this position on."""
        return bdd.cube(bits + "-" * (len(self.signature.signals) - place - len(bits)))

    def _ending_in(self, start: str | None) -> list[Bdd]:
        """For each state, find the histories that end in it.

        With a `start` history, that includes a run's first steps, whose histories begin with the
        end of `start`. After each round, `ending` is about the history's bits that have been read.
        """
        ending = [bdd.constant(True)] * self.mealy.n_states
        for place in range(0, len(self.past), self.step_bits):
            before, ending = ending, [bdd.constant(False)] * len(ending)
            cube = cache(partial(self._cube, place=place))
            for source, symbol, target, output in self.moves:
                joined = ending[target] | (before[source] & cube(output + symbol))
                ending[target] = self.work.made(joined)
            if start is not None:
                ending[self.mealy.start] |= self._cube(start[-(place + self.step_bits) :], place=0)
        return ending

    def starts(self) -> Iterator[str]:
        """Yield histories to start from: zeros, one that leads to the start state, then others."""
        size = len(self.past)
        yield "0" * size
        if (leading := self._ending_in(None)[self.mealy.start]).satisfiable():
            yield bdd.least_window(leading, len(self.signature.signals))[:size]
        yield from map("".join, islice(product("01", repeat=size), 1, _STARTS_TRIED))

    def circuit(self, start: str) -> Circuit | None:
        """Build the equations, or return None if with this start some history needs two outputs."""
        ending = self._ending_in(start)
        present = cache(partial(self._cube, place=len(self.past)))

        def where(place: int, bit: str) -> Bdd:
            """Find the histories and present inputs on which one output bit has this value."""
            moves = (move for move in self.moves if move.output[place] == bit)
            cases = (ending[move.source] & present(move.symbol) for move in moves)
            return bdd.combine("or", cases, self.work)

        roots, free = {}, {}
        for place, name in enumerate(self.outputs):
            roots[name], zeros = where(place, "1"), where(place, "0")
            if (roots[name] & zeros).satisfiable():
                return None
            free[name] = ~(roots[name] | zeros)
        ones = [signal for signal, bit in zip(self.past, start, strict=True) if bit == "1"]
        return circuit_of_bdds(
            self.signature, roots, registers={}, inputs=self.inputs, ones=ones, dont_care=free
        )
