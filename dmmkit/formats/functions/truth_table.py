"""Truth tables in CSV and TSV: a column for each tap, or one for the whole window."""

import re
from pathlib import Path

import numpy as np

from dmmkit import limits
from dmmkit.errors import FormulaError
from dmmkit.formats.functions.cubes import ONE, ZERO, Cubes, lines_of, matching, union
from dmmkit.formats.functions.formula import chosen_output, noted_start, start_note
from dmmkit.formats.recognize import has_index
from dmmkit.formats.source import Source, shown
from dmmkit.formats.states.diagram import coded
from dmmkit.formats.text.labels import bit_of, heading, is_window
from dmmkit.formats.text.sheet import Column, Sheet
from dmmkit.logic import bdd
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.syntax.parser import parse_expression


@bdd.limited()
def read(source: Source) -> MappingFunction:
    sheet = source.sheet
    if has_index(sheet):
        del sheet.columns[0]
    if len(sheet.columns) < 2 and heading(sheet.row(0)[0]) != "y":
        raise sheet.error("a truth table has columns for its inputs and its output.", 0)
    headed = _is_header(sheet.row(0))
    names = sheet.drop_first_row() if headed else [""] * len(sheet.columns)
    if sheet.lines and not all(names) and headed and _is_header(sheet.row(0)):
        names = sheet.drop_first_row()  # The first row only grouped the columns.
    if not sheet.lines:
        raise source.error("the truth table has no rows.")
    first = sheet.columns[0]
    if is_window(names[0]) or all(re.fullmatch("[01-]{2,}", c) for c in first[:9]):
        cubes, outputs = _windows(sheet), list(range(1, len(names)))
        delays = list(range(cubes.shape[1]))[::-1]
    else:
        delay_of = _delays(sheet, names)
        inputs = sorted(delay_of, key=delay_of.__getitem__, reverse=True)
        delays = [delay_of[column] for column in inputs]
        bits = np.array([_bits(sheet, sheet.columns[column]) for column in inputs], np.uint8)
        cubes = bits.reshape(len(inputs), len(first)).T
        outputs = [column for column in range(len(names)) if column not in delay_of]
    if not outputs:
        raise source.error("every column is a tap. Head the output column 'y'.")
    output = chosen_output(source, [names[c] for c in outputs if headed], len(outputs))
    return _function(sheet, cubes, delays, _bits(sheet, sheet.columns[outputs[output]]))


def _is_header(cells: list[str]) -> bool:
    """A row with a mistyped bit is not one, and so is not dropped."""
    return not any(cell.isdigit() for cell in cells) and not all(map(bit_of, cells))


def _delays(sheet: Sheet, names: list[str]) -> dict[int, int]:
    """Each input column's delay: by its name, or else by its place, oldest on the left."""
    taps = {}
    for column, name in enumerate(names):
        try:
            tap = parse_expression(name, sheet.source.taps)
        except FormulaError:
            continue
        if tap.operator == "tap":
            taps[column] = tap.value
    if sheet.source.taps and not taps:
        parse_expression(names[0], sheet.source.taps)  # Says what is wrong with them.
    if not sheet.source.taps:
        # The input has one name, so y0 beside u1 and u0 is an output.
        stems = {column: re.sub(r"[\W\d_].*", "", names[column].lower()) for column in taps}
        stem = next((stem for stem in stems.values() if stem != "y"), "y" * (0 in stems))
        taps = {column: taps[column] for column in taps if stems[column] == stem}
        for column, name in enumerate(names):
            shift = re.fullmatch(r"([a-z]+)_?[\[({][a-z] ?([-−+]) ?[1-9][0-9]*[\])}]", name.lower())
            if shift and column not in taps and (shift[2] != "+" or shift[1] == stem):
                cause = "is in the future" if shift[2] == "+" else "feeds an output back"
                raise sheet.source.error(
                    f"the column {shown(name)} {cause}. A mapping function depends on past inputs "
                    "alone; give any other machine as a transition table."
                )
    n_rows = len(sheet.lines)
    if taps and (sheet.source.taps or n_rows <= 1 << len(taps) or len(taps) == len(names) - 1):
        if len(set(taps.values())) < len(taps):
            raise sheet.source.error("two columns are headed by the same tap.")
        return taps
    n_inputs = len(names) - 1
    depth = n_rows.bit_length() - 1
    if n_rows == 1 << depth and 0 < depth < n_inputs:
        windows = set(zip(*sheet.columns[:depth], strict=True))
        if len(windows) == n_rows and all(bit_of(cell) != "-" for cell in set().union(*windows)):
            n_inputs = depth  # The first columns list every window, so the rest are outputs.
    limits.DEPTH.check(n_inputs, "The table has {} inputs")
    return {column: n_inputs - 1 - column for column in range(n_inputs)}


def _bits(sheet: Sheet, column: Column) -> Cubes:
    positions, texts = coded(column)
    for text in texts:
        if not bit_of(text):
            raise sheet.error(f"expected 0, 1 or -, but found {shown(text)}.", column.index(text))
    return np.array([ord(bit_of(text) or "") for text in texts], np.uint8)[positions]


def _windows(sheet: Sheet) -> Cubes:
    column = sheet.columns[0]
    if bad := re.search("(?m)^$|[^01\n-]", joined := "\n".join(column).lower().replace("x", "-")):
        row = min(joined.count("\n", 0, bad.start()), len(column) - 1)
        raise sheet.error(f"a window is binary digits, not {shown(column[row])}.", row)
    depth = max(map(len, column))
    limits.DEPTH.check(depth, "The windows have {} digits")
    limits.LISTED_ROWS.check(depth * len(column) // 32, "The table has too many digits")
    # A spreadsheet takes a window for a number, and drops its leading zeros.
    data = "".join([window.rjust(depth, "0") for window in joined.split("\n")]).encode()
    return np.frombuffer(data, np.uint8).reshape(-1, depth)


def _function(sheet: Sheet, cubes: Cubes, delays: list[int], values: Cubes) -> MappingFunction:
    depth = max(delays, default=-1) + 1
    masks = [values == ONE, values == ZERO, (values != ONE) & (values != ZERO)]
    on, off, free = (union(cubes[mask], delays) for mask in masks)

    def example(windows: bdd.Bdd) -> str:
        window = bdd.least_window(windows, depth)
        return "".join(window[-1 - delay] for delay in delays)

    if (on & off).satisfiable():
        window = example(on & off)
        first, second = sorted((matching(cubes, window) & mask).argmax() for mask in masks[:2])
        cause = f"the window {window} has the opposite value on line {sheet.lines[first]}."
        raise sheet.error(cause, second)
    if not (listed := on | off | free).valid():
        raise sheet.error(
            f"the truth table has no row for the window {example(~listed)}. "
            "If its value does not matter, give it the value -."
        )
    free &= ~(on | off)
    open_windows = free if free.satisfiable() else None
    return MappingFunction.from_bdd(on, depth, noted_start(sheet.source), dont_care=open_windows)


def write(function: MappingFunction, path: Path, separator: str) -> str:
    depth = function.depth
    limits.LISTED_ROWS.check(1 << depth, "The truth table would have {} rows")
    values = function.truth_table().view(np.uint8) + ZERO
    if function.dont_care is not None:
        values[MappingFunction.from_bdd(function.dont_care, depth).truth_table()] = ord("-")
    windows = np.arange(1 << depth, dtype=">u4").view(np.uint8).reshape(-1, 4)
    cells = np.full((1 << depth, 2 * depth + 1), ord(separator), np.uint8)
    cells[:, :-1:2], cells[:, -1] = np.unpackbits(windows, axis=1)[:, 32 - depth :] + ZERO, values
    header = separator.join([*(f"u{delay}" for delay in reversed(range(depth))), "y"])
    return f"{start_note(function)}{header}\n{lines_of(cells)}"
