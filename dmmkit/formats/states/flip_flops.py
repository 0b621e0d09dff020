"""State tables with a column for each flip-flop, before and after the clock: circuits."""

import re
from dataclasses import dataclass

from dmmkit.formats.functions import truth_table
from dmmkit.formats.text.labels import bit_of
from dmmkit.formats.text.sheet import Column, Sheet, Titled
from dmmkit.logic import bdd
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.signals import Signature, alphabetical

# "Present state A", "Q1(t)", "Q1(t+1)", "A+", "A_next" or "Input x".
_TITLE = re.compile(
    r"(?i)(?:(?P<group>(?:present|current|next)(?: state)?|[a-z -]*inputs?|outputs?)[ _])?"
    r"(?!state$)(?P<name>[a-z]\w*?)_?"
    r"(?:[(\[][tkn][)\]]|(?P<next>[+⁺*'′]|[(\[{]?[tkn] ?\+ ?1[)\]}]?|next))?"
)
_SAMPLED_ROWS = 50


@dataclass
class FlipFlopTable:
    sheet: Sheet
    present: dict[str, Column]
    inputs: dict[str, Column]
    following: dict[str, Column]
    outputs: dict[str, Column]

    @bdd.limited()
    def circuit(self) -> Circuit | None:
        """None if the table leaves anything open, which a circuit cannot."""
        given = self.present | self.inputs
        cubes = truth_table.cubes_of(self.sheet, list(given.values()))
        roots, delays = {}, list(range(len(given)))[::-1]
        for name, column in (self.following | self.outputs).items():
            roots[name], free, absent = truth_table.values_of(self.sheet, cubes, delays, column)
            if (free | absent).satisfiable():
                return None
        outputs, registers = (
            {n: roots[n] for n in each} for each in (self.outputs, self.following)
        )
        return Circuit.from_bdds(Signature.of_columns(given), outputs, registers, list(self.inputs))

    def as_transitions(self) -> list[Titled]:
        """The same table with one column for each of the four kinds of bits."""
        inputs = self.inputs or {"clock": ["0"] * len(self.sheet.lines)}
        groups = {"state": self.present, "input": inputs, "next": self.following}
        return [
            Titled(
                title,
                ["".join(bit_of(c) or c for c in row) for row in zip(*bits.values(), strict=True)],
            )
            for title, bits in (groups | {"output": self.outputs}).items()
        ]


def _respelled(title: str) -> str:
    """`NQ` as `Q+`, `S'1` as `S1'`, and `PS1` and `NS1` as `S1` and `S1+`."""
    title = re.sub(r"^N(Q\d*)$", r"\1+", title)
    title = re.sub(r"(?<=[A-Za-z])([+*'′])(_?\d+)$", r"\2\1", title[:100])
    return re.sub(r"\bN(S\d*)$", r"\1+", re.sub(r"\b[PC](S\d*)$", r"\1", title))


def flip_flop_table(sheet: Sheet, columns: list[Titled]) -> FlipFlopTable | None:
    """The table, if it is all bits and some heading comes again as a next value."""
    columns = truth_table.bit_columns(columns)
    titles = [found for title, _ in columns if (found := _TITLE.fullmatch(_respelled(title)))]
    bitwise = all(bit_of(cell) for _, cells in columns for cell in cells[:_SAMPLED_ROWS])
    if len(titles) < len(columns) or not bitwise:
        return None
    marked = {title["name"] for title in titles if title["next"]}
    if titles[-1]["name"] in marked and not titles[-1]["next"]:  # Written from right to left.
        titles, columns = titles[::-1], columns[::-1]
    before: dict[str, Column] = {}
    after: dict[str, Column] = {}
    following: dict[str, Column] = {}
    known: dict[str, str] = {}
    for title, (_, cells) in zip(titles, columns, strict=True):
        name, group = title["name"], (title["group"] or "").lower()
        if register := known.get(name if title["next"] or name in before else name.swapcase()):
            if title["next"] in ("'", "′") and not any(map(str.__eq__, cells, before[register])):
                return None  # A truth table's column for the complement.
            following[register] = cells
        elif title["next"] or group.startswith("next"):
            return None
        elif any(re.fullmatch(rf"[JKDTSR]_?({n}|{n.lstrip('Qqy')})", name) for n in following):
            continue  # What drives a flip-flop, such as JA, is a step in the design.
        elif group.startswith("output") or (following and not group.startswith("input")):
            after[name] = cells
        else:
            before[name], known[name] = cells, name
    if not following:
        return None
    present = {name: before.pop(name) for name in following}
    # A counter's table has no outputs but its flip-flops.
    outputs = after or {f"{name}_out": cells for name, cells in present.items()}
    inputs = {name: before[name] for name in alphabetical(before)}
    return FlipFlopTable(sheet, present, inputs, following, outputs)
