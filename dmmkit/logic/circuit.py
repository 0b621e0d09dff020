"""`Circuit`: a netlist of gates and registers, and the Mealy machine that it defines.

Every signal has a name, and is one of four kinds. An *input* comes from outside. An *output* and a
*wire* each have an equation for their present value, and only outputs are seen from outside. A
*register* has an equation for its value at the next step. An equation may read any signal, now or
some steps ago, as `y = u ^ y[k-3]` does. `Signal("y", 3)` stands for that past value. A signal that
is read so gets a *delay line*, a shift register that holds its past values: here y[k-1] to y[k-3].

Equations refer to each other by name and are never substituted into one another. They compile to
one shared graph of gates, so building a circuit and taking a step are linear in its size.
Methods with no docstring are those of `Machine`, which documents them.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import chain, product
from types import MappingProxyType
from typing import TYPE_CHECKING

from dmmkit import limits, logic
from dmmkit.automata.design import Design
from dmmkit.automata.machine import Machine, Words
from dmmkit.automata.names import unused_name
from dmmkit.data.alphabets import Alphabet
from dmmkit.data.symbol_sets import Cube
from dmmkit.errors import FormulaError, MachineError, SampleError
from dmmkit.logic import circuit_text
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.netlist import Netlist, Value
from dmmkit.logic.shorten import short_expression
from dmmkit.logic.signals import Signal, Signature, alphabetical
from dmmkit.logic.syntax.expression import Expression
from dmmkit.support.phrases import counted

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from dmmkit.automata.automaton import Automaton

_NAMES_SHOWN = 12  # More names would not fit on a line.
TICK = "0"
"""The one symbol of a circuit with no inputs."""


class Circuit(Machine[str]):
    """A synchronous circuit: named inputs, outputs, wires and registers, joined by gates.

    It is a Mealy machine whose symbols, outputs and states are strings of bits. A symbol has a bit
    for each input, and an output a bit for each output. `parse` makes a circuit from its equations.

    Parameters
    ----------
    outputs : mapping from str to Expression
        The present value of each output.
    registers : mapping from str to Expression, optional
        The value of each register at the next step.
    inputs : sequence of str, optional
        The inputs, in order. By default they are the undefined names, in alphabetical order.
    ones : iterable of Signal, optional
        The stored bits that start at 1. The others start at 0.
    wires : mapping from str to Expression, optional
        The present value of each internal signal.
    design : Design, optional
        What a hardware file said of the module's ports and of the names of its states.

    Attributes
    ----------
    inputs : tuple of str
    outputs, wires, registers : dict from str to Expression
    stored : tuple of Signal
        The bits of a state, in order: the registers and delay lines, each from its oldest value.
    depths : dict from str to int
        For every signal, the longest delay with which it is read: the length of its delay line.

    Raises
    ------
    FormulaError
        If there is no output, a name has two roles or none, or gates form a loop with no delay.

    Examples
    --------
    >>> adder = dmmkit.parse("outputs s; p = a ^ b; s = p ^ c; c+ = a b + p c")
    >>> adder.inputs, list(adder.outputs), list(adder.wires), list(adder.registers)
    (('a', 'b'), ['s'], ['p'], ['c'])
    >>> adder.run(["11", "10", "00"])
    ['0', '0', '1']
    """

    kind = "mealy"
    is_symbolic = True
    functions: "Mapping[str, MappingFunction]" = MappingProxyType({})
    """Each output as a function of the inputs, if it is held so: see `Combinational`."""

    def __init__(
        self,
        outputs: Mapping[str, Expression],
        registers: Mapping[str, Expression] | None = None,
        inputs: Sequence[str] | None = None,
        ones: Iterable[Signal] = (),
        wires: Mapping[str, Expression] | None = None,
        design: Design | None = None,
    ) -> None:
        self.outputs, self.registers = dict(outputs), dict(registers or {})
        self.wires, self.design = dict(wires or {}), design
        if not self.outputs:
            raise FormulaError(
                "The circuit has no output: q[k+1] and q+ are a register's next value. List the "
                "registers that can be seen from outside, as in `; outputs q`, or define an "
                "output at the present, as in `; y = q`."
            )
        reads = {name: expression.signals for name, expression in self.definitions.items()}
        depths: dict[str, int] = {}
        for name, delay in chain.from_iterable(reads.values()):
            depths[name] = max(delay, depths.get(name, 0))
        undefined = alphabetical(depths.keys() - reads.keys())
        self.inputs = undefined if inputs is None else tuple(inputs)
        names = [*self.inputs, *self.registers, *self.outputs, *self.wires]
        _check_names(Counter(names), undefined)
        self.depths = {name: depths.get(name, 0) for name in names}
        size = len(self.registers) + sum(self.depths.values())
        limits.REGISTERS.check(size, "The circuit stores {} bits")
        self.stored = tuple(
            Signal(name, delay)
            for name, depth in self.depths.items()
            for delay in range(depth, -1, -1)
            if delay or name in self.registers
        )
        self.ones = frozenset(ones).intersection(self.stored)
        self._order = _evaluation_order({name: reads[name] for name in self.outputs | self.wires})

    @classmethod
    def from_function(cls, function: MappingFunction) -> "Circuit":
        """Internal: the delay line and gates of a function, which agree with it on nonempty words.

        The function's start window becomes the first contents of the delay line.
        """
        input, output = function.ports
        expression = function.expression.renamed(lambda tap: Signal(input, tap.delay))
        bits = enumerate(reversed(function.start), start=1)
        ones = [Signal(input, delay) for delay, bit in bits if bit == "1"]
        return Circuit({output: expression}, inputs=[input], ones=ones)

    @property
    def definitions(self) -> dict[str, Expression]:
        """The right side of every equation: the wires', the outputs' and then the registers'."""
        return self.wires | self.outputs | self.registers

    @cached_property
    def alphabet(self) -> Alphabet:
        return bit_strings(len(self.inputs), "inputs") if self.inputs else (TICK,)

    @property
    def symbols(self) -> Alphabet:
        """One symbol of all dashes, which stands for every vector of inputs."""
        return (Cube("-" * len(self.inputs)),) if self.inputs else (TICK,)

    @cached_property
    def output_alphabet(self) -> Alphabet:
        return bit_strings(len(self.outputs), "outputs")

    @property
    def start(self) -> str:
        return "".join("1" if signal in self.ones else "0" for signal in self.stored)

    @property
    def n_states(self) -> int:
        return 1 << len(self.stored)

    @property
    def has_feedback(self) -> bool:
        """Whether it stores anything but past inputs."""
        return len(self.stored) > sum(self.depths[name] for name in self.inputs)

    @property
    def outputs_read_inputs(self) -> bool:
        """Whether a chain of gates leads from an input to an output within one step."""
        read = self.netlist.cone(self.netlist.results[: len(self.outputs)])
        return any(self.netlist.node_of[Signal(name)] in read for name in self.inputs)

    @cached_property
    def netlist(self) -> Netlist:
        """The gates. Its `results` are the nodes of the outputs, and then of the next state."""
        netlist, definitions = Netlist([*self.stored, *map(Signal, self.inputs)]), self.definitions
        node_of = netlist.node_of
        for name in self._order:
            node_of[Signal(name)] = netlist.add(definitions[name])
        netlist.results = [node_of[Signal(name)] for name in self.outputs]
        for name, delay in self.stored:  # A delay line shifts, and a register obeys its equation.
            node = node_of[Signal(name, delay - 1)] if delay else netlist.add(definitions[name])
            netlist.results.append(node)
        return netlist

    @cached_property
    def read_order(self) -> tuple[Signal, ...]:
        """The inputs and stored bits as a depth-first walk from the results meets them.

        Signals that feed one gate are then neighbours, which keeps decision diagrams small.
        """
        netlist, sources = self.netlist, (*self.stored, *map(Signal, self.inputs))
        reads = {node: (right, left) for (_, left, right), node in netlist.gates.items()}
        met: dict[int, int] = {}  # Sources lie at the bottom of the stack, in case some are unread.
        waiting = [*sorted(map(netlist.node_of.__getitem__, sources)), *netlist.results[::-1]]
        while waiting:
            if (node := waiting.pop()) not in met:
                met[node] = len(met)
                waiting += reads.get(node, ())
        return tuple(sorted(sources, key=lambda signal: met[netlist.node_of[signal]]))

    def advance(
        self, state: Iterable[Value], inputs: Iterable[Value], zero: Value, one: Value
    ) -> tuple[list[Value], list[Value]]:
        """Internal: take one step, and return the outputs and the next state.

        A state has a value for each of the `stored` bits. Values may be of any type that has `&`,
        `|` and `^`, and `zero` and `one` are that type's constants. With integers, each bit is a
        separate case.
        """
        values = self.netlist.evaluate(chain(state, inputs), zero, one)
        return values[: len(self.outputs)], values[len(self.outputs) :]

    def step(self, state: str, symbol: str) -> str:
        _, next_state = self._output_and_step(state, symbol)
        return next_state

    def output(self, state: str, symbol: str | None = None) -> str | None:
        return None if symbol is None else self._output_and_step(state, symbol)[0]

    def _bits_of(self, symbol: str) -> str:
        """Check a symbol, and return its bit for each input."""
        bits = symbol if self.inputs or symbol != TICK else ""
        if not isinstance(bits, str) or bits.strip("01") or len(bits) != len(self.inputs):
            wanted = f"a bit for each of {', '.join(self.inputs)}" if self.inputs else repr(TICK)
            raise SampleError(f"{symbol!r} is no symbol of this circuit, which reads {wanted}.")
        return bits

    def _output_and_step(self, state: str, symbol: str) -> tuple[str, str]:
        if len(state) != len(self.stored):
            self.state(state)  # This raises the error that explains it.
        inputs = map(int, self._bits_of(symbol))
        outputs, next_state = self.advance(map(int, state), inputs, zero=0, one=1)
        return "".join(map(str, outputs)), "".join(map(str, next_state))

    def name(self, state: str) -> str:
        name = self.design.state_name(state) if self.design else state
        return name or "start"  # The one state of a circuit that stores nothing has no bits.

    def state(self, name: str | int) -> str:
        if not self.stored and name == self.name(""):
            return ""
        if self.design and (bits := self.design.state_bits(str(name), self.start)):
            return bits
        if not isinstance(name, str) or name.strip("01") or len(name) != len(self.stored):
            raise MachineError(
                f"There is no state {name!r}: the circuit's states have "
                f"{counted(len(self.stored), 'binary digit')}"
                + (f", and the start is called {self.name(self.start)}." if self.design else ".")
            )
        return name

    def starting_at(self, name: str | int) -> "Circuit":
        bits = zip(self.stored, self.state(name), strict=True)
        ones = [signal for signal, bit in bits if bit == "1"]
        return Circuit(self.outputs, self.registers, self.inputs, ones, self.wires, self.design)

    def with_ports(self, inputs: Sequence[str], outputs: Sequence[str]) -> "Circuit":
        """Internal: the same circuit with its ports in another order.

        `inputs` may hold more than its own, which it ignores. Outputs left out become wires.
        """
        if (tuple(inputs), tuple(outputs)) == (self.inputs, self.output_names):
            return self
        kept = {name: self.outputs[name] for name in outputs}
        wires = self.wires | {name: each for name, each in self.outputs.items() if name not in kept}
        narrowed = Circuit(kept, self.registers, self.inputs, self.ones, wires, self.design)
        return renamed(narrowed, self._names_beside(inputs), inputs)

    def _names_beside(self, inputs: Sequence[str]) -> dict[str, str]:
        """Find new names for the defined signals whose names these inputs would take."""
        clashing = (self.depths.keys() - self.inputs).intersection(inputs)
        return {name: unused_name(name, [*inputs, *self.depths]) for name in clashing}

    def final_outputs(self, strings: Words) -> "NDArray[np.int32]":
        return logic.simulation.final_outputs(self, strings)

    def step_outputs(self, strings: Words) -> "NDArray[np.int32]":
        return logic.simulation.step_outputs(self, strings)

    def listed(self) -> "Automaton":
        return logic.listing.listed(self)

    def minimal(self) -> "Automaton":
        if self.has_dont_cares:
            return super().minimal()
        return logic.sequential.spaces.minimal_automaton(self)

    @property
    def window(self) -> int | None:
        return None if self.has_feedback else max(self.depths.values()) + 1

    @property
    def input_names(self) -> tuple[str, ...]:
        return self.inputs

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(self.outputs)

    def formula_text(self) -> str:
        return str(self)

    def as_circuit(self) -> "Circuit":
        return self

    @property
    def reading(self) -> str:
        """The sentence that says which role each name was given."""
        if self.read_as:
            return self.read_as
        roles = {
            "input": self.inputs,
            "output": self.outputs,
            "wire": self.wires,
            "register": self.registers,
        }
        parts = [names_text(role, list(names)) for role, names in roles.items() if names]
        parts += [
            f"{name} delayed by up to {counted(depth, 'step')}"
            for name, depth in self.depths.items()
            if depth
        ]
        return f"Read as a circuit: {'; '.join(parts)}."

    def to_latex(self) -> str:
        r"""Write the equations as LaTeX, parted by line breaks.

        Returns
        -------
        str

        Examples
        --------
        >>> print(dmmkit.parse("y = q; q+ = ~q").to_latex())
        y = q \\ q_{k+1} = \bar{q}
        """
        return r" \\ ".join(circuit_text.equations(self, latex=True))

    def __str__(self) -> str:
        return circuit_text.text(self)

    def __repr__(self) -> str:
        text = str(self)  # It is cut after a few lines of a terminal.
        return f"<circuit: {text[:200]}…>" if len(text) > 200 else f"<circuit: {text}>"

    def __eq__(self, other: object) -> bool:
        """Whether the equations and the start are the same. `compare` judges behaviour."""
        return isinstance(other, Circuit) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[object, ...]:
        parts = self.outputs, self.registers, self.inputs, self.ones, self.wires, self.design
        return Circuit, parts


def circuit_of_bdds(
    signature: Signature,
    outputs: Mapping[str, Bdd],
    registers: Mapping[str, Bdd],
    inputs: Sequence[str],
    ones: Iterable[Signal] = (),
    dont_care: Mapping[str, Bdd] = MappingProxyType({}),
) -> Circuit:
    """Find short equations for decision diagrams, whose variables the `signature` names.

    An equation may take either value wherever its name's `dont_care` diagram is 1.
    """

    def equations(roots: Mapping[str, Bdd]) -> dict[str, Expression]:
        return {
            name: signature.named(short_expression(root, dont_care=dont_care.get(name)))
            for name, root in roots.items()
        }

    return Circuit(equations(outputs), equations(registers), inputs, ones)


def renamed(circuit: Circuit, new: Mapping[str, str], inputs: Sequence[str]) -> Circuit:
    """Return the circuit with the `new` names for some signals, and then with these inputs."""

    def moved(signal: Signal) -> Signal:
        return Signal(new.get(signal.name, signal.name), signal.delay)

    outputs, registers, wires = (
        {new.get(name, name): each.renamed(moved) if new else each for name, each in part.items()}
        for part in (circuit.outputs, circuit.registers, circuit.wires)
    )
    return Circuit(outputs, registers, inputs, map(moved, circuit.ones), wires, circuit.design)


def names_text(noun: str, names: Sequence[object]) -> str:
    """List names after their noun, as in `inputs a, b`."""
    if len(names) == 1:
        return f"{noun} {names[0]}"
    more = f", … ({len(names):,} in all)" if len(names) > _NAMES_SHOWN else ""
    return f"{noun}s {', '.join(map(str, names[:_NAMES_SHOWN]))}{more}"


def _check_names(n_roles: Counter[str], undefined: Sequence[str]) -> None:
    if name := next((name for name, count in n_roles.items() if count > 1), None):
        raise FormulaError(f"{name} can be only one of an input, an output, a wire and a register.")
    for name in undefined:
        if name not in n_roles:
            raise FormulaError(f"{name} is not among the inputs, and no equation defines it.")


def _evaluation_order(reads: Mapping[str, Sequence[Signal]]) -> tuple[str, ...]:
    """Order the outputs and wires so that each follows those whose present values it reads."""
    needs = {
        defined: [name for name, delay in signals if name in reads and not delay]
        for defined, signals in reads.items()
    }
    try:
        return tuple(TopologicalSorter(needs).static_order())
    except CycleError as error:
        loop = error.args[1]
        raise FormulaError(
            f"{loop[0]} depends on its own present value ({' → '.join(loop)}). Feedback needs a "
            f"delay, as in {loop[0]}[k-1], or a register, as in {loop[0]}[k+1] = …."
        ) from None


def bit_strings(width: int, what: str) -> Alphabet:
    """List every string of `width` bits in binary order. `what` names the bits in a refusal."""
    limits.ALPHABET.check(1 << width, f"The circuit's {width:,} {what} make {{}} symbols")
    return tuple(map("".join, product("01", repeat=width)))
