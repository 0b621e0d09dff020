"""A Verilog module's ports, and the bits that stand for each of a machine's symbols on them.

A module has a clock, a reset, and a `Port` each for the machine's inputs and for its outputs. Bits
are strings of `0`, `1` and `-`, highest first, where a dash is a don't-care.
"""

import re
from collections.abc import Iterator, Sequence

from dmmkit.automata.design import Reset
from dmmkit.data import alphabets, symbol_sets
from dmmkit.formats.source import Unfit
from dmmkit.formats.verilog.names import Scope

_NUMERAL = re.compile("0|[1-9][0-9]{0,8}")


class Port:
    """What carries the inputs, or the outputs: one vector, or a circuit's signals side by side."""

    def __init__(self, names: Sequence[str], width: int | None = None) -> None:
        given = names or ["1'b0"]  # The one symbol of a circuit with no inputs.
        self.names, self.width = names, width or len(given)
        self.text = given[0] if len(given) == 1 else "{" + ", ".join(given) + "}"
        """The Verilog that stands for all its bits together."""
        self.wires = bit_names(given[0], self.width) if len(given) == 1 else given
        self.codes: dict[str, str] = {}
        """The bits of each symbol, unless the symbols are bits."""
        self.constants: dict[str, str] = {}
        """The name of the `localparam` for each of those codes."""

    @classmethod
    def of_symbols(cls, name: str, symbols: Sequence[str], scope: Scope, prefix: str) -> "Port":
        """Encode bits as themselves, numbers by their values, and others in sorted order."""
        if symbol_sets.has_sets(symbols, symbol_sets.CharacterClass):
            raise Unfit("needs a list of input symbols. Give the pattern an --alphabet.")
        examples = alphabets.examples(tuple(symbols)) or ("0",)
        if len(set(map(len, examples))) == 1 and not "".join(examples).strip("01"):
            return cls([name], len(examples[0]))
        ordered = alphabets.sorted_alphabet(symbols)
        are_numbers = all(map(_NUMERAL.fullmatch, ordered))
        values = list(map(int, ordered)) if are_numbers else range(len(ordered))
        port = cls([name], max(values[-1].bit_length(), 1))
        for symbol, value in zip(ordered, values, strict=True):
            port.codes[symbol] = f"{value:0{port.width}b}"
            port.constants[symbol] = scope.new(prefix + symbol)  # A legal, unused identifier.
        return port

    def bits(self, symbol: str | None) -> str:
        """Return a symbol's bits. None, an unspecified output, is all dashes."""
        return "-" * self.width if symbol is None else self.codes.get(symbol, str(symbol))

    def value(self, symbol: str | None, open_bit: str = "x") -> str:
        """Write a symbol as its constant's name or as a number, with `open_bit` for each dash."""
        return self.constants.get(symbol or "") or number(self.bits(symbol), open_bit)

    def declarations(self, kind: str) -> list[str]:
        size = span(self.width) if len(self.names) == 1 else ""
        return [f"{kind} {size}{name}" for name in self.names]

    def definitions(self) -> list[str]:
        return [
            constant(name, self.width, number(self.codes[symbol]), symbol)
            for symbol, name in self.constants.items()
        ]


class Interface:
    """All that a module shows to the outside.

    Here the clock and the reset always have the same form. The subclass `DesignInterface` copies
    them from a hardware file, and it alone sets `has_idle_clock` or reads the argument `bench`.
    """

    has_idle_clock = False
    """Whether the module has no registers, and so no port for a clock."""

    def __init__(self, module: str, inputs: Port, outputs: Port, scope: Scope) -> None:
        self.module, self.inputs, self.outputs, self.scope = module, inputs, outputs, scope
        self.clock, self.reset = scope.new("clk"), scope.new("rst")
        self.on_rising_edge = True
        self.resets: Sequence[Reset] = [Reset(self.reset, level=1, is_asynchronous=False)]

    def reset_notes(self) -> list[str]:
        return [f"// The reset is {each}." for each in self.resets]

    def clocked(self, updates: Sequence[tuple[str, str, str]]) -> Iterator[str]:
        """The `always` block. Each update is a register, its value on reset, and its next value."""
        edges = [(self.on_rising_edge, self.clock)]
        edges += [(bool(each.level), each.name) for each in self.resets if each.is_asynchronous]
        events = " or ".join(f"{'pos' if rises else 'neg'}edge {name}" for rises, name in edges)
        yield f"  always @({events})"
        # Synthesis expects the asynchronous resets first, each in a branch of its own.
        resets = sorted(self.resets, key=lambda each: not each.is_asynchronous)
        tests = [f"if ({'' if each.level else '!'}{each.name}) " for each in resets]
        for branch, test in enumerate([*tests, ""]):  # The last branch is the one with no reset.
            head = f"    {'else ' if branch else ''}{test}"
            lines = [f"{name} <= {start if test else value};" for name, start, value in updates]
            if len(lines) == 1:
                yield head + lines[0]
            else:
                yield from (f"{head}begin", *(f"      {line}" for line in lines), "    end")

    def instance(self, bench: "Interface") -> tuple[str, list[str]]:
        """The module's name, and its ports' connections to a testbench's signals."""
        ports = [self.clock, self.reset, *self.inputs.names, *self.outputs.names]
        return self.module, [f".{port}({port})" for port in ports]

    def heading(self, output_kind: str) -> list[str]:
        ports = [f"input wire {self.clock}", f"input wire {self.reset}"]
        ports += self.inputs.declarations("input wire")
        ports += self.outputs.declarations(f"output {output_kind}")
        return [f"module {self.module} (", ",\n".join(f"  {port}" for port in ports), ");"]


def constant(name: str, width: int, value: str, given: str) -> str:
    """Declare a constant. A comment keeps the user's `given` name, if the identifier hides it."""
    note = "" if name.endswith(given) else f" // {given!a}"
    return f"  localparam {span(width)}{name} = {value};{note}"


def bit_names(name: str, width: int) -> Sequence[str]:
    """Name each bit of a vector, from the highest."""
    return [f"{name}[{bit}]" for bit in reversed(range(width))] if width > 1 else [name]


def span(width: int) -> str:
    return f"[{width - 1}:0] " if width > 1 else ""


def number(bits: str, open_bit: str = "x") -> str:
    return f"{len(bits)}'b{bits.replace('-', open_bit)}"
