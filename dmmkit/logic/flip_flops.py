"""D, T, JK and SR flip-flops: what each does, what it needs, and how equations name one.

A flip-flop's *pins* are its inputs. The pins of the JK flip-flop A are called JA and KA, or J_A and
K_A, and those of Q1 may also be called J1 and K1. A circuit holds a flip-flop as an internal
signal, or *wire*, for each pin, and a register whose next value is the *characteristic equation*,
such as `JA ~A + ~KA A`. A `leaf` is the expression that reads one signal.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from dmmkit.logic.bdd import Bdd, combine
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression, joined, leaf

if TYPE_CHECKING:
    from dmmkit.logic.circuit import Circuit

# The excitation tables. The four words give the pins' values that take the flip-flop from 0 to 0,
# from 0 to 1, from 1 to 0, and from 1 to 1. A dash means that either value will do.
EXCITATION = {"D": "0 1 0 1", "T": "0 1 1 0", "JK": "0- 1- -1 -0", "SR": "0- 10 01 -0"}
# The name of a first pin: its letter, and then the flip-flop's name if any, as in JA, D_Q1 or T2.
_PIN = re.compile(r"([DTJS])(_?(?:[A-Za-z][0-9]*|[0-9]+)|)")


class FlipFlop(NamedTuple):
    kind: str
    """`D`, `T`, `JK` or `SR`: a letter for each pin."""
    name: str
    pins: tuple[str, ...]

    def next_value(self) -> Expression:
        """Return the right side of its characteristic equation."""
        held, not_held = leaf(Signal(self.name)), leaf(Signal(self.name), positive=False)
        first, not_last = leaf(Signal(self.pins[0])), leaf(Signal(self.pins[-1]), positive=False)
        if self.kind == "D":
            return first
        if self.kind == "T":
            return joined("xor", [first, held])
        becomes_one = joined("and", [first, not_held]) if self.kind == "JK" else first
        return joined("or", [becomes_one, joined("and", [not_last, held])])

    def needs(self, now: Bdd, to_zero: Bdd, to_one: Bdd) -> dict[str, tuple[Bdd, Bdd]]:
        """Find the rows of a truth table in which each pin must be 0, and those in which 1.

        The arguments are sets of rows: where the flip-flop is 1, where it must become 0, and 1.
        """
        changes = [~now & to_zero, ~now & to_one, now & to_zero, now & to_one]
        table = list(zip(changes, EXCITATION[self.kind].split(), strict=True))
        return dict(zip(self.pins, columns_of(table, len(self.pins)), strict=True))


def columns_of(table: Sequence[tuple[Bdd, str]], width: int) -> list[tuple[Bdd, Bdd]]:
    """From sets of rows, each with `width` bits, find where each bit is 0 and where it is 1."""

    def where(place: int, bit: str) -> Bdd:
        return combine("or", (rows for rows, bits in table if bits[place] == bit))

    return [(where(place, "0"), where(place, "1")) for place in range(width)]


def named_by(defined: Collection[str]) -> list[FlipFlop]:
    """List the flip-flops whose pins are all among these names. Of namesakes, keep the first."""
    found: dict[str, FlipFlop] = {}
    for match in filter(None, map(_PIN.fullmatch, defined)):
        kind, suffix = next(each for each in EXCITATION if each[0] == match[1]), match[2]
        name, pins = suffix.lstrip("_"), tuple(letter + suffix for letter in kind)
        # A lone D or T is too common as the name of an output to stand for a pin of Q.
        if all(pin in defined for pin in pins) and (name or len(pins) > 1):
            name = name if name[:1].isalpha() else f"Q{name}"
            found.setdefault(name, FlipFlop(kind, name, pins))
    return list(found.values())


def of_circuit(circuit: "Circuit") -> dict[str, FlipFlop]:
    """Find the registers that are flip-flops driven by wires, each under the register's name."""
    found = {}
    longest_delay = circuit.depths
    never_delayed = [wire for wire in circuit.wires if longest_delay[wire] == 0]
    for each in named_by(never_delayed):
        for register in (each.name, f"{each.name}_reg"):  # It is A_reg if an output is called A.
            if str(circuit.registers.get(register)) == str(each.next_value()):
                found[register] = each
    return found


def shown_as_outputs(names: Iterable[str]) -> dict[str, Expression]:
    """Make the outputs of a counter, which has none but its flip-flops."""
    return {f"{name}_out": leaf(Signal(name)) for name in names}
