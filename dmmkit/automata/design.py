"""`Design`: what a hardware file says about a machine besides its behaviour.

A machine's signals are single bits, such as `count[3]`. A design groups them into *words*, such as
`count`, names the values of its state registers, and remembers the ports that are not signals: the
clock, the resets and the inputs that are held at a constant.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

_INDEXED = re.compile(r"(.+)\[-?[0-9]+\]")  # One bit of a word, such as count[3].


class Word(NamedTuple):
    """A port or a register, with the names of its bits from the most significant."""

    name: str
    bits: tuple[str, ...]
    values: Mapping[int, str] = {}
    """The names that parameters or an enum give to a state register's values."""

    def text(self, digits: str) -> str:
        """Return the name of the value with these binary digits, or else its number."""
        return self.values.get(int(digits, 2)) or str(int(digits, 2))


class Reset(NamedTuple):
    """A port that puts the design in its start state."""

    name: str
    level: int
    """The value at which it is active."""
    is_asynchronous: bool

    def __str__(self) -> str:
        timing = "asynchronous" if self.is_asynchronous else "synchronous"
        return f"{self.name} ({timing}, active {'high' if self.level else 'low'})"


class Design(NamedTuple):
    """The ports and the registers of one hardware module."""

    module: str
    ports: tuple[Word, ...]
    """All the module's ports, in their order. There are none if only a part of it was read."""
    registers: tuple[Word, ...]
    """Their bits, one word after another, are the bits of a state."""
    clock: str | None = None
    on_rising_edge: bool = True
    resets: tuple[Reset, ...] = ()
    conditions: Mapping[str, str] = {}
    """For each wire that the source names or writes as a comparison, its text: `count == 9`."""
    ties: Mapping[str, int] = {}
    """The value of each input bit that is held."""
    parameters: Mapping[str, str] = {}
    """The value of each of the module's parameters, as a Verilog number."""
    reset_cycles: int = 1
    """For how many cycles a testbench must hold reset, to bring the design to its start."""
    set_parameters: tuple[str, ...] = ()
    """The parameters that the user set, which a testbench must set too."""

    def words(self, bits: Iterable[str]) -> list[Word]:
        """Group some signals into words, with a port's bits in the port's own order."""
        ports = {frozenset(word.bits): word for word in self.ports}
        return [ports.get(frozenset(word.bits), word) for word in words_of(bits)]

    def state_name(self, state: str) -> str:
        """Name a string of stored bits by its registers' values, as in `IDLE count=3`.

        The states of a netlist, whose registers are unrelated bits, are best named by their bits.
        """
        if all(len(word.bits) == 1 and not word.values for word in self.registers):
            return state
        names = [name for word in self.registers for name in word.values.values()]
        parts, at = [], 0
        for word in self.registers:
            digits, at = state[at : at + len(word.bits)], at + len(word.bits)
            is_bare = names.count(word.text(digits)) == 1  # No other register has this name.
            parts.append(word.text(digits) if is_bare else f"{word.name}={word.text(digits)}")
        return " ".join(parts)

    def state_bits(self, name: str, start: str) -> str | None:
        """The bits for a name such as `IDLE count=3`, or None for any other, such as plain bits.

        Registers that the name leaves out keep the bits that they have in `start`.
        """
        for part in name.replace(",", " ").split() or [""]:
            register, _, value = part.rpartition("=")
            at = 0
            for word in self.registers:
                numbers = {text: number for number, text in word.values.items()}
                if register == word.name and value.isdecimal():
                    numbers[value] = int(value)
                width = len(word.bits)
                fits = value in numbers and 0 <= numbers[value] < 2**width
                if fits and register in ("", word.name):
                    start = f"{start[:at]}{numbers[value]:0{width}b}{start[at + width :]}"
                    break
                at += width
            else:
                return None
        return start


def words_of(bits: Iterable[str]) -> list[Word]:
    """Group names such as `a[1]` and `a[0]` into words, and keep the order of each word's bits."""
    groups: dict[str, list[str]] = {}
    for bit in bits:
        indexed = _INDEXED.fullmatch(bit)
        groups.setdefault(indexed[1] if indexed else bit, []).append(bit)
    return [Word(name, tuple(members)) for name, members in groups.items()]


def word_names(bits: Sequence[str]) -> list[str]:
    """List signals for a reader, with each run of a word's bits as one name: `data[7:0]`."""
    names: list[str] = []
    for word in words_of(bits):
        if len(word.bits) == 1 or word.name in word.bits:
            names += word.bits
            continue
        indices = [int(bit[len(word.name) + 1 : -1]) for bit in word.bits]
        step = 1 if indices[0] < indices[-1] else -1
        # Along a run of neighbouring indices, the index less `step` times its position is constant.
        for _, run in groupby(enumerate(indices), key=lambda each: each[1] - step * each[0]):
            first, *rest = (index for _, index in run)
            names.append(f"{word.name}[{first}:{rest[-1]}]" if rest else f"{word.name}[{first}]")
    return names


def outside_brackets(text: str) -> str:
    """Put an underscore for each character inside brackets, so that `a[i] + b` gives `a[_] + b`."""
    depth, shown = 0, []
    for character in text:
        depth -= character in ")]}"
        shown.append("_" if depth else character)
        depth += character in "([{"
    return "".join(shown)
