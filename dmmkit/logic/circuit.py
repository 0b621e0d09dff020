"""`Circuit`: equations over named signals, and the Mealy machine that they define."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import TYPE_CHECKING

from dmmkit import limits, logic
from dmmkit.automata.machine import Machine, Words
from dmmkit.automata.names import unused_name
from dmmkit.data.alphabets import Alphabet
from dmmkit.data.symbol_sets import Cube
from dmmkit.errors import FormulaError, MachineError, SampleError
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.netlist import Netlist, Value
from dmmkit.logic.shorten import short_expression
from dmmkit.logic.signals import Signal, Signature, alphabetical
from dmmkit.logic.syntax.expression import Expression, leaf
from dmmkit.support.phrases import counted

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from dmmkit.automata.automaton import Automaton

FIELD = 16
"""The most outputs that a table of every state holds in one number."""
TICK = "0"
"""The one symbol of a circuit with no inputs."""


class Circuit(Machine[str]):
    """Make one with `dmmkit.parse`. Symbols, outputs and states are strings of bits.

    `outputs` gives each output's value now, and `registers` each register's at the next step.
    Either may read any signal at any delay. The `stored` bits that are among `ones` start at 1.
    """

    kind = "mealy"
    is_symbolic = True
    was_ambiguous = False
    """Whether the text that it came from could have meant other signals."""

    def __init__(
        self,
        outputs: Mapping[str, Expression],
        registers: Mapping[str, Expression] | None = None,
        inputs: Sequence[str] | None = None,
        ones: Iterable[Signal] = (),
    ) -> None:
        self.outputs, self.registers = dict(outputs), dict(registers or {})
        defined = [*self.registers, *self.outputs]
        self.depths: dict[str, int] = {}
        """The length of each signal's delay line."""
        for expression in (*self.registers.values(), *self.outputs.values()):
            for name, delay in expression.signals:
                self.depths[name] = max(delay, self.depths.get(name, 0))
        undefined = alphabetical(self.depths.keys() - defined)
        self.inputs = undefined if inputs is None else tuple(inputs)
        names = [*self.inputs, *defined]
        _check_names(names, undefined)
        self.depths = {name: self.depths.get(name, 0) for name in names}
        size = len(self.registers) + sum(self.depths.values())
        limits.REGISTERS.check(size, "The circuit stores {} bits")
        self.stored = tuple(
            Signal(name, delay)
            for name, depth in self.depths.items()
            for delay in range(depth, -(name in self.registers), -1)
        )
        """The bits of a state, in order: the registers, and each delay line from its oldest."""
        self.ones = frozenset(ones).intersection(self.stored)
        self._output_order = _evaluation_order(self.outputs)

    @classmethod
    def from_bdds(
        cls,
        signature: Signature,
        outputs: Mapping[str, Bdd],
        registers: Mapping[str, Bdd] | None = None,
        inputs: Sequence[str] | None = None,
        ones: Iterable[Signal] = (),
        dont_care: Mapping[str, Bdd] | None = None,
    ) -> "Circuit":
        """With short equations, which take either value where a name's `dont_care` holds."""

        def equations(roots: Mapping[str, Bdd]) -> dict[str, Expression]:
            return {
                name: signature.named(short_expression(root, dont_care=(dont_care or {}).get(name)))
                for name, root in roots.items()
            }

        return Circuit(equations(outputs), equations(registers or {}), inputs, ones)

    @classmethod
    def from_function(
        cls, function: MappingFunction, input: str = "u", output: str = "y"
    ) -> "Circuit":
        """The function's delay line and gates. It gives no output for the empty string."""
        expression = function.expression.renamed(lambda tap: Signal(input, tap.delay))
        bits = enumerate(reversed(function.start), start=1)
        ones = [Signal(input, delay) for delay, bit in bits if bit == "1"]
        return Circuit({output: expression}, inputs=[input], ones=ones)

    @cached_property
    def alphabet(self) -> Alphabet:
        return bit_strings(len(self.inputs), "inputs") if self.inputs else (TICK,)

    @property
    def symbols(self) -> Alphabet:
        return (Cube("-" * len(self.inputs)),) if self.inputs else (TICK,)

    @cached_property
    def output_alphabet(self) -> Alphabet:
        return bit_strings(len(self.outputs), "outputs")

    @property
    def start(self) -> str:
        return "".join("01"[signal in self.ones] for signal in self.stored)

    @property
    def n_states(self) -> int:
        return 1 << len(self.stored)

    @property
    def has_feedback(self) -> bool:
        return bool(self.registers) or any(self.depths[name] for name in self.outputs)

    @cached_property
    def netlist(self) -> Netlist:
        outputs = [(Signal(name), self.outputs[name]) for name in self._output_order]
        return Netlist([*outputs, *((None, each) for each in self.registers.values())])

    def advance(
        self, value_of: Callable[[Signal], Value], zero: Value, one: Value
    ) -> tuple[list[Value], list[Value]]:
        """From the values of the inputs and the `stored` bits, the outputs and the next state."""
        now, following = self.evaluate(value_of, zero, one)

        def next_value(name: str, delay: int) -> Value:
            if delay == 0:
                return following[name]
            return now[name] if delay == 1 and name in now else value_of(Signal(name, delay - 1))

        return list(now.values()), [next_value(*signal) for signal in self.stored]

    def evaluate(
        self, value_of: Callable[[Signal], Value], zero: Value, one: Value
    ) -> tuple[dict[str, Value], dict[str, Value]]:
        """The value of each output, and the next value of each register."""
        names = (*self._output_order, *self.registers)
        values = dict(zip(names, self.netlist.evaluate(value_of, zero, one), strict=True))
        return {n: values[n] for n in self.outputs}, {n: values[n] for n in self.registers}

    def step(self, state: str, symbol: str) -> str:
        return self._move(state, symbol)[1]

    def output(self, state: str, symbol: str | None = None) -> str | None:
        return None if symbol is None else self._move(state, symbol)[0]

    def bits_of(self, symbol: str) -> str:
        bits = symbol if self.inputs or symbol != TICK else ""
        if not isinstance(bits, str) or bits.strip("01") or len(bits) != len(self.inputs):
            wanted = f"a bit for each of {', '.join(self.inputs)}" if self.inputs else repr(TICK)
            raise SampleError(f"{symbol!r} is no symbol of this circuit, which reads {wanted}.")
        return bits

    def _move(self, state: str, symbol: str) -> tuple[str, str]:
        signals = (*map(Signal, self.inputs), *self.stored)
        values = dict(zip(signals, map(int, self.bits_of(symbol) + state), strict=True))
        outputs, following = self.advance(values.__getitem__, 0, 1)
        return "".join(map(str, outputs)), "".join(map(str, following))

    def name(self, state: str) -> str:
        return state or "start"

    def state(self, name: str | int) -> str:
        if not self.stored and name == self.name(""):
            return ""
        if not isinstance(name, str) or name.strip("01") or len(name) != len(self.stored):
            raise MachineError(
                f"There is no state {name!r}: the circuit's states have "
                f"{counted(len(self.stored), 'binary digit')}."
            )
        return name

    def starting_at(self, name: str) -> "Circuit":
        bits = zip(self.stored, self.state(name), strict=True)
        ones = [signal for signal, bit in bits if bit == "1"]
        return Circuit(self.outputs, self.registers, self.inputs, ones)

    def over(self, inputs: Sequence[str]) -> "Circuit":
        """The same circuit with its inputs in another order, or with more that it ignores."""
        if tuple(inputs) == self.inputs:
            return self
        return self.renamed(self._names_beside(inputs), inputs)

    def renamed(self, new: Mapping[str, str], inputs: Sequence[str]) -> "Circuit":
        """`new` names each output and register, and any of the inputs."""

        def moved(signal: Signal) -> Signal:
            return signal._replace(name=new.get(signal.name, signal.name))

        outputs, registers = (
            {new[name]: each.renamed(moved) for name, each in equations.items()}
            for equations in (self.outputs, self.registers)
        )
        return Circuit(outputs, registers, inputs, map(moved, self.ones))

    def _names_beside(self, inputs: Sequence[str]) -> dict[str, str]:
        """For each output and register, its name, or another if one of these inputs has that."""
        taken = [*inputs, *self.depths]
        defined = (name for name in self.depths if name not in self.inputs)
        return {name: unused_name(name, taken) if name in inputs else name for name in defined}

    def final_outputs(self, strings: Words) -> "NDArray[np.int32]":
        return logic.listing.final_outputs(self, strings)

    def step_outputs(self, strings: Words) -> "NDArray[np.int32]":
        """The position in `output_alphabet` of the output at each symbol, string after string."""
        return logic.listing.step_outputs(self, strings)

    def listed(self) -> "Automaton":
        """The states that can be reached, breadth first, each named by its bits."""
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
        """One line on what the names were taken for."""
        roles = {"input": self.inputs, "output": self.outputs, "register": self.registers}
        parts = [names_text(role, list(names)) for role, names in roles.items() if names]
        parts += [
            f"{name} delayed by up to {counted(depth, 'step')}"
            for name, depth in self.depths.items()
            if depth
        ]
        return f"Read as a circuit: {'; '.join(parts)}."

    def equations(self, latex: bool = False) -> Iterator[str]:
        """The equations, and then the start of each bit that is not 0."""
        timed = any(self.depths.values())
        write = Expression.to_latex if latex else Expression.text

        def at(name: str, time: str) -> str:
            return write(leaf(Signal(name)), False) + (f"_{{{time}}}" if latex else f"[{time}]")

        for name, expression in (*self.outputs.items(), *self.registers.items()):
            head = at(name, "k+1") if name in self.registers else write(leaf(Signal(name)), timed)
            yield f"{head} = {write(expression, timed)}"
        for signal in self.stored:
            if signal in self.ones:
                yield f"{at(signal.name, str(-signal.delay))} = 1"

    def to_latex(self) -> str:
        return r" \\ ".join(self.equations(latex=True))

    def __str__(self) -> str:
        """Text that `dmmkit.parse` reads back as this circuit."""
        declaration = [f"inputs {', '.join(self.inputs)}"] * self._needs_declaration()
        return "; ".join([*declaration, *self.equations()])

    def _needs_declaration(self) -> bool:
        """Whether the equations alone would be read with other inputs, or as a function."""
        read = {name for e in (self.outputs | self.registers).values() for name, _ in e.signals}
        if alphabetical(read.intersection(self.inputs)) != self.inputs:
            return True
        if any(self.depths.values()):
            return len(self.inputs) == len(self.outputs) == 1 and not self.has_feedback
        return any(len(name) > 1 or name in "vV" for name in self.inputs)

    def __repr__(self) -> str:
        text = str(self)
        return f"<circuit: {text if len(text) <= 200 else text[:200] + '…'}>"

    def __eq__(self, other: object) -> bool:
        """The same equations and start. `compare` is about behaviour."""
        return isinstance(other, Circuit) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[object, ...]:
        return Circuit, (self.outputs, self.registers, self.inputs, self.ones)


def names_text(noun: str, names: Sequence[object], most: int = 12) -> str:
    """As in `inputs a, b`."""
    more = f", … ({len(names):,} in all)" if len(names) > most else ""
    return f"{noun}{'s' * (len(names) != 1)} {', '.join(map(str, names[:most]))}{more}"


def _check_names(names: list[str], undefined: Sequence[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise FormulaError(f"{name} can be only one of an input, an output and a register.")
        seen.add(name)
    for name in undefined:
        if name not in seen:
            raise FormulaError(f"{name} is not among the inputs, and no equation defines it.")


def _evaluation_order(outputs: Mapping[str, Expression]) -> tuple[str, ...]:
    """The outputs, each after those whose present values it reads."""
    if not outputs:
        raise FormulaError(
            "The circuit has no output: q[k+1] and q+ are a register's next value. Add one at the "
            "present, as in `; y = q`, for each register that can be seen from outside."
        )
    reads = {
        output: [name for name, delay in expression.signals if name in outputs and not delay]
        for output, expression in outputs.items()
    }
    try:
        return tuple(TopologicalSorter(reads).static_order())
    except CycleError as error:
        name = error.args[1][0]
        raise FormulaError(
            f"{name} depends on its own present value ({' → '.join(error.args[1])}). Feedback "
            f"needs a delay, as in {name}[k-1], or a register, as in {name}[k+1] = …."
        ) from None


def bit_strings(width: int, what: str) -> Alphabet:
    limits.ALPHABET.check(1 << width, f"The circuit's {width:,} {what} make {{}} symbols")
    return tuple(map("".join, product("01", repeat=width)))
