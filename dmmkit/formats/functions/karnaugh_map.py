r"""Karnaugh maps: a function's values in a grid, whose rows and columns are headed by input bits.

The corner names the inputs of the rows and then those of the columns, as `AB\CD` does. The headings
may name them instead, as `CD=01` and `C'D` do. Each cell is placed by its headings, so they may
stand in any order. A blank cell is 0, as in a map that is drawn by hand. The result is the function
that the list of its minterms would give.
"""

import re
from dataclasses import replace
from itertools import product
from string import ascii_uppercase
from typing import NamedTuple

from dmmkit.automata.machine import Machine
from dmmkit.automata.names import unused_name
from dmmkit.formats.source import shown
from dmmkit.formats.stating import named, stated
from dmmkit.formats.text.header import Table
from dmmkit.formats.text.labels import LONGEST_HEADING, bit_of, roles
from dmmkit.logic.syntax.parser import parse
from dmmkit.logic.syntax.statements import bus_bits

_MOST_INPUTS = 10  # Down the side. No map is so tall, and a large table is not searched.
_NAME = r"[A-Za-z](?:_?[0-9]+)?"
_BITS = re.compile("[01]+")
# A heading is bits, as in `01`, `CD=01` and a spreadsheet's `1.0`, or literals, as in `C'D`.
_CODE = re.compile(r"(?:(.*\S) ?[ =] ?)??([01]+)(?:\.0+)?")
_LITERAL = re.compile(rf" ?([~!¬]?)({_NAME})(['’′]?)")


class _Side(NamedTuple):
    """The rows or the columns: the names of their inputs, and the bits that head each."""

    names: list[str]
    codes: list[str]


def is_named(table: Table) -> bool:
    """Say whether the headings show the table to be a map."""
    table = _with_corner(table)
    are_bits = [bool(bit_of(c)) for each in table.columns[1:] for c in each.first_cells if c]
    if are_bits.count(False) > are_bits.count(True) or (sides := _sides(table)) is None:
        return False
    rows, columns = sides
    if not (rows.names and columns.names):
        # Only a map has this shape. Reading it will ask for the names of its inputs.
        is_map = all(len(codes) > 2 and len(codes) == 2 ** len(codes[0]) for _, codes in sides)
        return is_map and not roles(table.titles[0])
    # With two rows, the cells could be the next states of the states 0 and 1, as under `q\x`.
    is_state = rows.names[0].lower() in ("q", "s") and len(columns.codes) == 2
    are_signals = all(
        re.fullmatch(f"{_NAME}|[A-Z][a-z][a-z]?", name) for name in rows.names + columns.names
    )
    return len(rows.codes) > 2 or (are_signals and not is_state)


def _with_corner(table: Table) -> Table:
    """Move the names of the rows' inputs to the corner, if they have a column to themselves."""
    side, *others = table.columns
    if len(others) < 3 or len(names := set(side.first_cells) - {""}) != 1 or others[0].title:
        return table
    return replace(table, columns=[others[0]._replace(title=min(names)), *others[1:]])


def _sides(table: Table) -> tuple[_Side, _Side] | None:
    corner = re.split(r" ?[\\/]+ ?", table.titles[0][:LONGEST_HEADING], maxsplit=1)
    # The columns' inputs may stand alone on the line above, where a word would be a title.
    notes = (note.text for note in table.notes if note.line == table.grid.lines[0] - 1)
    above = [text for text in notes if not re.search("[a-z]{3}", text)]
    columns = _side(table.titles[1:], "".join(corner[1:] or above))
    rows = columns and _side(table.columns[0].cells[: 1 << _MOST_INPUTS], corner[0])
    return (rows, columns) if rows and columns else None


def _side(headings: list[str], title: str) -> _Side | None:
    """Read headings of bits. The side has no names if neither they nor the `title` give them."""
    titles, codes, mistyped = set(), [], []
    for heading in (each[:LONGEST_HEADING] for each in headings):
        if coded := _CODE.fullmatch(heading):
            titles.add(coded[1] or title)
            codes.append(coded[2])
        elif heading and not _LITERAL.sub("", heading):
            literals = _LITERAL.findall(heading)
            titles.add(" ".join(name for _, name, _ in literals))
            codes.append("".join("0" if before or after else "1" for before, _, after in literals))
        else:
            mistyped.append(heading)  # It is kept so that `read` can show it in an error.
    if len(titles) != 1 or len(codes) < 2 + len(mistyped):
        return None
    title, width = titles.pop(), max(map(len, codes))
    names = bus_bits(title) or re.findall(r"[A-Za-z]\w*", title)
    # The title AB names two inputs, unless it is a usual heading, for which `roles` has a meaning.
    for name in (_NAME, "[A-Z][a-z]*"):  # The second is for titles such as BCin.
        if len(names) != width and re.fullmatch(f"(?:{name})+", title) and not roles(title):
            names = re.findall(name, title)
    # A title such as `state` or `input` is a state table's, and names no signal.
    if len(title) > 1 and roles(title) & {"state", "input"}:
        names = []
    # A spreadsheet takes the bits for a number, and drops its leading zeros.
    codes = [code.zfill(width) for code in codes] + mistyped
    return _Side(names if len(names) == width else [], codes)


def read(table: Table) -> Machine:
    table = _with_corner(table)
    rows, columns = _sides(table) or (_Side([], []), _Side([], []))
    inputs = [*rows.names, *columns.names]
    if not (rows.names and columns.names) or len(set(inputs)) < len(inputs):
        raise table.error(
            "a Karnaugh map has bits at the head of each row and column, and a corner such as "
            "AB\\CD that names the inputs of the rows and then those of the columns."
        )
    for noun, (names, codes) in (("row", rows), ("column", columns)):
        if not len(codes) == len({*filter(_BITS.fullmatch, codes)}) == 1 << len(names):
            raise table.error(
                f"the map needs one {noun} for each value of {' '.join(names)}, but it has "
                f"{shown(', '.join(codes))}."
            )
    # Under CD\AB or x3x4\x1x2, the columns' inputs are the higher bits of a minterm's number.
    turned = "".join(columns.names + rows.names).upper()
    counted_from_1 = "".join(f"{turned[0]}{number}" for number in range(1, len(inputs) + 1))
    is_turned = turned in ascii_uppercase or turned == counted_from_1
    places: dict[str, list[str]] = {"0": [], "1": [], "-": []}
    for (at, row), (across, column) in product(enumerate(rows.codes), enumerate(columns.codes, 1)):
        cell = table.columns[across].cells[at]
        if (bit := bit_of(cell) if cell else "0") is None:
            raise table.error(f"expected 0, 1 or -, but found {shown(cell)}.", row=at)
        places[bit].append(column + row if is_turned else row + column)
    inputs = [*columns.names, *rows.names] if is_turned else inputs
    output = unused_name("F", inputs)
    ones, free = (",".join(str(int(bits, 2)) for bits in places[bit]) for bit in "1-")
    parts = [f"{named('input', rows.names)} down the side", f"{', '.join(columns.names)} across"]
    if not all(all(column.cells) for column in table.columns):
        parts.append("blank cells as 0")
    function = parse(f"{output}({','.join(inputs)}) = m({ones}) + d({free})")
    return stated(function, f"a Karnaugh map: {'; '.join(parts)}")
