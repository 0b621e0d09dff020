"""Truth tables: a column for each input, or one for the whole window, and one for each output."""

import re
from contextlib import suppress
from itertools import pairwise
from string import ascii_lowercase

import numpy as np

from dmmkit import limits
from dmmkit.errors import FormulaError
from dmmkit.formats.functions.columns import Function, as_columns, chosen_outputs, function_of
from dmmkit.formats.functions.cubes import EITHER, ONE, ZERO, Cubes, lines_of, matching, union
from dmmkit.formats.functions.formula import start_note
from dmmkit.formats.source import Source, Target, Unfit, shown
from dmmkit.formats.text.cells import cell_text
from dmmkit.formats.text.codes import coded
from dmmkit.formats.text.labels import bit_of, bits_of, has_values, heading, roles
from dmmkit.formats.text.sheet import Column, Sheet, Titled, is_index
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.syntax.parser import parse

TAP = re.compile(r"(?i)([a-z])_?(?:([0-9₀-₉]+)|[\[({]?[ktn](?: ?[-−] ?[0-9]+)?[\])}]|_[ktn])")
_SHIFTED = re.compile(r"(?i)([a-z]+)_?[\[({][a-z] ?([-−+]) ?[1-9][0-9]*[\])}]")
_GROUP = re.compile(r"(?i)^(?:in|out)puts? (?=\D)")


@bdd.limited()
def read(source: Source) -> Function:
    sheet = Sheet(source)
    columns = sheet.take_header(has_values)
    if not sheet.lines:
        raise source.error("the truth table has no rows.")
    columns = bit_columns(columns)
    if len(columns) < 2 and [title for title, _ in columns] != ["y"]:
        raise sheet.error("a truth table has columns for its inputs and its output.", 0)
    names = [_GROUP.sub("", title) for title, _ in columns]
    first = columns[0].cells
    if "window" in roles(names[0]) or all(re.fullmatch("[01xX-]{2,}", cell) for cell in first[:9]):
        cubes, inputs = _windows(sheet, first), {0: 0}
        delays, input_names = list(range(cubes.shape[1]))[::-1], [""] * cubes.shape[1]
    else:
        taps = _taps(sheet, names)
        inputs = taps or _by_place(columns)
        order = sorted(inputs, key=inputs.__getitem__, reverse=True)
        delays, cubes = (
            [inputs[at] for at in order],
            cubes_of(sheet, [columns[at][1] for at in order]),
        )
        depth = max(delays, default=-1) + 1
        limits.DEPTH.check(depth, "The table has {} inputs")
        input_names = [names[at] for at in order] if depth == len(order) else [""] * depth
    outputs = [column for at, column in enumerate(columns) if at not in inputs]
    if not outputs:
        raise source.error("every column is a tap. Head the output column 'y'.")
    output_names = [name for at, name in enumerate(names) if at not in inputs]
    found = {}
    for at in chosen_outputs(
        source, output_names, bool(source.taps) or len(delays) < len(input_names)
    ):
        ones, free, absent = values_of(sheet, cubes, delays, outputs[at].cells)
        if absent.satisfiable():
            raise sheet.error(
                f"the truth table has no row for the window {_example(absent, delays)}. "
                "If its value does not matter, give it the value -."
            )
        found[at] = ones, free
    return function_of(source, input_names, output_names, found)


def bit_columns(columns: list[Titled]) -> list[Titled]:
    """Without an index or remarks, and with a column such as `A B` over `01` as one for each."""
    found = []
    for at, (title, cells) in enumerate(columns):
        numbers = at == 0 and len(columns) > 2 and is_index(title, cells)
        numbers |= heading(title) in ("decimal", "dec", "minterm") and len(columns) > 2
        if numbers or ("note" in roles(title) and not all(map(bits_of, cells))):
            continue
        names = _bit_names(title)
        if len(names) > 1 and len(bits_of(cells[-1]) or "") == len(names):
            rows = [(bits_of(cell) or cell).rjust(len(names), "0") for cell in cells]
            if set(map(len, rows)) == {len(names)}:
                found += [Titled(n, [row[bit] for row in rows]) for bit, n in enumerate(names)]
                continue
        found.append(Titled(title, cells))
    return found


def _bit_names(title: str) -> list[str]:
    """The signals that a heading such as `Q1 Q0`, `ABC` or `Next state A B` lists, if it does."""
    rest = re.sub(r"(?i)^(?:(?:present|current|next) state|(?:in|out)puts?) ", "", title[:100])
    names = re.findall(r"[^\s,]+" if re.search("[ ,]", rest) else r"[A-Za-z]_?\d*[+*']?|.", rest)
    signals = all(re.fullmatch(r"[A-Za-z]{1,3}_?\d*(?:[+*']|[(\[].*)?", name) for name in names)
    # Letters that are run together are a word, unless they follow the alphabet.
    is_word = rest.isalpha() and rest.lower() not in ascii_lowercase
    listed = signals and not is_word and len(set(names)) == len(names) and not roles(rest)
    return [title.removesuffix(rest) + name for name in names] if listed else []


def _taps(sheet: Sheet, names: list[str]) -> dict[int, int]:
    """Each input column's delay, if the headings are taps of one input."""
    given = sheet.source.taps
    spelled = {at: found for at, name in enumerate(names) if (found := TAP.fullmatch(name))}
    # The input has one name, so y0 beside u1 and u0 is an output.
    stems = [found[1].lower() for found in spelled.values()]
    stem = next((stem for stem in stems if stem != "y"), "y" * (0 in spelled))
    taps = {}
    for at, name in enumerate(names):
        if given or (at in spelled and spelled[at][1].lower() == stem):
            with suppress(FormulaError):
                tap = parse(name, taps=given)
                if isinstance(tap, MappingFunction) and tap.expression.operator == "tap":
                    taps[at] = tap.expression.value
        shift = None if given or at in taps else _SHIFTED.fullmatch(name)
        if shift and (shift[2] != "+" or shift[1].lower() == stem):
            cause = "is in the future" if shift[2] == "+" else "feeds an output back"
            raise sheet.source.error(
                f"the column {shown(name)} {cause}. A truth table's inputs are past inputs alone; "
                "give any other machine as equations, or as a table with columns Q and Q+."
            )
    if given and not taps:
        parse(names[0], taps=given)  # Says what is wrong with them.
    # x1, x2, x3 count the columns. Only u is known to be the name of an input in time.
    numbered = not given and stem != "u" and all(spelled[at][2] for at in taps)
    if numbered and sorted(taps.values()) == list(range(1, len(taps) + 1)):
        return {}
    if not (given or len(sheet.lines) <= 1 << len(taps) or len(taps) == len(names) - 1):
        return {}
    if len(set(taps.values())) < len(taps):
        raise sheet.source.error("two columns are headed by the same tap.")
    return taps


def _by_place(columns: list[Titled]) -> dict[int, int]:
    """The inputs, oldest on the left: those not headed as outputs, or those that part the rows."""
    titles = [title.lower() for title, _ in columns]
    inputs = [at for at, title in enumerate(titles) if "output" not in roles(title)]
    if titles[0] in ("f", "y") and titles[-1] not in ("f", "y", "z") and len(inputs) == len(titles):
        del inputs[0]
    del inputs[_key_width([columns[at].cells for at in inputs]) :]
    if len(inputs) == len(titles):
        del inputs[-1]
    return {at: delay for delay, at in enumerate(reversed(inputs))}


def _key_width(columns: list[Column]) -> int:
    """How many columns, from the left, it takes to give each row windows of its own."""
    n_rows = len(columns[0]) if columns else 0
    shares = np.ones(n_rows)  # Of all windows, for each row.
    for width, (column, following) in enumerate(pairwise(columns), 1):
        positions, texts = coded(column)
        shares *= np.array([1 if bit_of(text) == "-" else 0.5 for text in texts])[positions]
        is_open = all(bit_of(cell) == "-" for cell in set(following))  # Then it is an input too.
        if shares.sum() > 1 or (shares.max(initial=0) > 2.0**-width and is_open):
            continue
        if len(set(zip(*columns[:width], strict=True))) == n_rows:
            return width
    return len(columns)


def cubes_of(sheet: Sheet, columns: list[Column]) -> Cubes:
    bits = np.array([_bits(sheet, column) for column in columns], np.uint8)
    return bits.reshape(len(columns), len(sheet.lines)).T


def _bits(sheet: Sheet, column: Column) -> Cubes:
    positions, texts = coded(column)
    for text in texts:
        if not bit_of(text):
            raise sheet.error(f"expected 0, 1 or -, but found {shown(text)}.", column.index(text))
    return np.array([ord(bit_of(text) or "") for text in texts], np.uint8)[positions]


def _windows(sheet: Sheet, column: Column) -> Cubes:
    if bad := re.search("(?m)^$|[^01\n-]", joined := "\n".join(column).lower().replace("x", "-")):
        row = min(joined.count("\n", 0, bad.start()), len(column) - 1)
        raise sheet.error(f"a window is binary digits, not {shown(column[row])}.", row)
    depth = max(map(len, column))
    limits.DEPTH.check(depth, "The windows have {} digits")
    limits.LISTED_ROWS.check(depth * len(column) // 32, "The table has too many digits")
    # A spreadsheet takes a window for a number, and drops its leading zeros.
    data = "".join([window.rjust(depth, "0") for window in joined.split("\n")]).encode()
    return np.frombuffer(data, np.uint8).reshape(-1, depth)


def values_of(
    sheet: Sheet, cubes: Cubes, delays: list[int], column: Column
) -> tuple[Bdd, Bdd, Bdd]:
    """Where an output is 1, where it is a don't-care, and where no row gives it."""
    values = _bits(sheet, column)
    masks = [values == ONE, values == ZERO, values == EITHER]
    on, off, free = (union(cubes[mask], delays) for mask in masks)
    if (on & off).satisfiable():
        window = _example(on & off, delays)
        first, second = sorted((matching(cubes, window) & mask).argmax() for mask in masks[:2])
        cause = f"the window {window} has the opposite value on line {sheet.lines[first]}."
        raise sheet.error(cause, int(second))
    return on, free & ~(on | off), ~(on | off | free)


def _example(windows: Bdd, delays: list[int]) -> str:
    window = bdd.least_window(windows, max(delays, default=-1) + 1)
    return "".join(window[-1 - delay] for delay in delays)


def write(function: Function, target: Target) -> str:
    inputs, functions = as_columns(function)
    depth, names = len(inputs), [*inputs, *functions]
    limits.LISTED_ROWS.check(1 << depth, "The truth table would have {} rows")
    limits.LISTED_ROWS.check(len(names) << depth >> 5, "The truth table has too many cells")
    delays = [int(tap[2]) for name in inputs if (tap := TAP.fullmatch(name)) and tap[2]]
    if 0 in delays and len(delays) == depth and delays != sorted(delays, reverse=True):
        raise Unfit(f"would take {', '.join(inputs[:3])} for taps in another order. Use .pla.")
    cells = np.full((1 << depth, 2 * len(names) - 1), ord(target.separator), np.uint8)
    windows = np.arange(1 << depth, dtype=">u4").view(np.uint8).reshape(-1, 4)
    cells[:, : 2 * depth : 2] = np.unpackbits(windows, axis=1)[:, 32 - depth :] + ZERO
    for values, each in zip(cells.T[2 * depth :: 2], functions.values(), strict=True):
        for sign, root in ((ZERO, bdd.constant(True)), (ONE, each.root), (EITHER, each.dont_care)):
            if root is not None:
                values[MappingFunction.from_bdd(root, depth).truth_table()] = sign
    header = target.separator.join(map(cell_text, names))
    return f"{start_note(function)}{header}\n{lines_of(cells)}"
