"""The work behind a shortest two-level form: the prime implicants, and their chart.

A *prime implicant* is a term that covers only rows which may be 1, and from which no literal can be
dropped. The chart marks the rows that each covers. A prime is *essential* if it alone covers some
row. That gives a sum of products (`sop`). A product of sums covers the rows that are 0 likewise.
"""

from collections import Counter
from typing import NamedTuple

from dmmkit.errors import UsageError
from dmmkit.logic import bdd
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.signals import Signature
from dmmkit.logic.two_level import BASIC_FORMS, TwoLevel, prime_cubes
from dmmkit.support import phrases

_MOST_INPUTS = 10  # The steps list rows one by one, and nobody follows more than a thousand.
_MOST_COLUMNS = 32  # A wider chart would not fit a terminal, so each prime's rows are listed.


class Prime(NamedTuple):
    term: str
    cube: str
    """The value that it needs of each input, or a dash for either, as in `1-0`."""
    rows: list[int]
    """The rows of the truth table that it covers, without the don't-cares."""
    essential: bool
    chosen: bool


class PrimeChart(NamedTuple):
    """The chart of one equation. `rows` and `dont_cares` are numbers of its truth table's rows."""

    name: str
    inputs: list[str]
    value: int
    """The value of the function on the rows to be covered."""
    rows: list[int]
    dont_cares: list[int]
    primes: list[Prime]

    def to_json(self) -> dict[str, object]:
        return self._asdict() | {"primes": [each._asdict() for each in self.primes]}

    def __str__(self) -> str:
        if not self.rows:
            return f"{self.name} need never be {self.value}, so there is nothing to cover."
        noun, letter = ("prime implicant", "m") if self.value else ("prime implicate", "M")
        equation = f"{self.name}({', '.join(self.inputs)}) = {letter}({_joined(self.rows)})"
        if self.dont_cares:
            equation += f" + d({_joined(self.dont_cares)})"
        primes = phrases.counted(len(self.primes), noun)
        count = f"It has {primes}. One that alone covers a row is essential."
        covered = {row for each in self.primes if each.essential for row in each.rows}
        if left := ", ".join(str(row) for row in self.rows if row not in covered):
            summary = f"The chosen primes cover the rows that no essential one does: {left}."
        else:
            summary = "The essential primes cover every row."
        return "\n".join([equation, count, self._table(), summary])

    def _table(self) -> str:
        is_charted = len(self.rows) <= _MOST_COLUMNS
        table = [["  prime", "cube", "", *(map(str, self.rows) if is_charted else ["rows"])]]
        for each in self.primes:
            role = "chosen" if each.chosen else ""
            cells = [f"  {each.term}", each.cube, "essential" if each.essential else role]
            if is_charted:
                table.append(cells + ["×" if row in each.rows else "·" for row in self.rows])
            else:
                table.append([*cells, _joined(each.rows)])
        return phrases.table(table)


def _joined(rows: list[int]) -> str:
    return ",".join(map(str, rows))


def prime_chart(
    name: str, function: MappingFunction, signature: Signature, cover: TwoLevel
) -> PrimeChart:
    """Chart a function, and mark its `cover`'s primes. `signature` names its last input first."""
    width = function.depth  # This is its number of inputs.
    form = BASIC_FORMS[cover.form]  # A NAND form has the terms of `sop`, and a NOR those of `pos`.
    if width > _MOST_INPUTS:
        raise UsageError(f"--steps charts up to {_MOST_INPUTS} inputs, and {name} has {width}.")

    def rows_of(root: bdd.Bdd) -> list[int]:
        return MappingFunction.from_bdd(root, width).truth_table().nonzero()[0].tolist()

    free = function.dont_care or bdd.constant(False)
    wanted = (function.root if form == "sop" else ~function.root) & ~free
    covers = {cube: rows_of(wanted & bdd.cube(cube)) for cube in prime_cubes(wanted | free, width)}
    times = Counter(row for each in covers.values() for row in each)
    primes = [
        Prime(
            term=str(signature.named(cover._replace(cubes=(cube,), form=form).expression())),
            cube=cube,
            rows=covered,
            essential=any(times[row] == 1 for row in covered),
            chosen=cube in cover.cubes,
        )
        for cube, covered in covers.items()
    ]
    inputs = [str(each) if each.name else f"u{each.delay}" for each in reversed(signature.signals)]
    value = 1 if form == "sop" else 0
    return PrimeChart(name, inputs, value, rows_of(wanted), rows_of(free), primes)
