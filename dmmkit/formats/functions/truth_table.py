"""Truth tables: a column of bits for each input, or one for them all, and one for each output.

The inputs are the columns before a bar, or those headed as inputs or as taps. (A tap is the one
input signal at some delay, such as `u2` or `u[k-2]`.) Failing all that, they are the columns from
the left that run through every combination. A row may be a cube, with `-` or `x` for either value.
A table with one output is a function of a window of the input, with its oldest bit on the left.
Each output becomes binary decision diagrams (BDDs), in which a variable's number is its delay.
`Cubes` are rows as an array of the bytes `0`, `1` and `-`, with a column for each input.
"""

import re
from contextlib import suppress
from itertools import repeat, takewhile
from string import ascii_lowercase

import numpy as np

from dmmkit import limits
from dmmkit.errors import FormulaError
from dmmkit.formats.functions.columns import Function, as_columns, chosen_outputs, function_of
from dmmkit.formats.functions.cubes import EITHER, ONE, ZERO, Cubes, lines_of, matching, union
from dmmkit.formats.functions.formula import start_note
from dmmkit.formats.source import Target, Unfit, shown
from dmmkit.formats.stating import unused
from dmmkit.formats.text.cells import cell_text
from dmmkit.formats.text.codes import coded
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.header import Column, Table
from dmmkit.formats.text.labels import LONGEST_HEADING, bit_of, bits_of, heading, roles
from dmmkit.limits import count_text
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.syntax.parser import parse
from dmmkit.logic.syntax.statements import bus_bits
from dmmkit.support.phrases import counted

_TAP = re.compile(
    r"""(?ix) ([a-z]) _?                              # The input's letter, and then its delay:
    (?: ([0-9₀-₉]+)                                   # as in u2,
      | [\[({]? [ktn] (?:\ ?[-−]\ ?[0-9]+)? [\])}]    # as in u[k-2],
      | _[ktn] )                                      # or as in u_k."""
)
# Any signal at another time, as in y[k-1]; and the word "Input" or "Output" before a name.
_SHIFTED = re.compile(r"(?i)([a-z]+)_?[\[({][a-z] ?([-−+]) ?[1-9][0-9]*[\])}]")
_GROUP = re.compile(r"(?i)^(in|out)puts? (?=\D)")
# The limit on rows is for rows of this many cells. Wider rows count for more.
_CELLS_PER_ROW = 32


def is_named(table: Table) -> bool:
    """Say whether the headings are those of a window or of taps, or name three or more bits."""
    if not (any(table.titles) and _has_outline(table)):
        return False
    columns, _ = bit_columns(table.first_rows)
    titles = [column.title for column in columns]
    # `roles` gives all that a heading may mean, such as "window", "state" or "output".
    if table.grid.source.taps or "window" in roles(titles[0]) or _TAP.fullmatch(titles[0]):
        return True
    # A first column with repeats in it cannot be a column of states.
    return titles == ["y"] or (all(titles) and len(titles) > 2 and columns[0].has_repeats)


def _has_outline(table: Table) -> bool:
    """Say whether the table has columns of bits or of windows, under names or with no header."""
    columns, _ = bit_columns(table.first_rows)
    titles, top = [column.title for column in columns], table.first_row
    # D, X and F may be names above 0 and 1, so a first row is values only if it is like the others.
    below = {cell for column in table.columns for cell in column.first_cells[1:]}
    is_header = len(top) < len(table.columns) or not (any(map(str.isdigit, top)) or below >= {*top})
    if is_header != any(table.titles) or not (columns and table.lines):
        return False
    if roles(*titles) & {"state", "next"} or (any(titles) and not titles[0]):
        return False
    return is_mostly_bits(columns[1:] if _are_windows(table, columns[0]) else columns)


def _are_windows(table: Table, column: Column) -> bool:
    """Say whether a column holds all the inputs. Unless that is said, its cells are strings."""
    are_cubes = all(re.fullmatch("[01xX-]{2,}", cell) for cell in column.first_cells)
    is_chosen = table.grid.source.layout == "truth-table"
    return "window" in roles(column.title) or (are_cubes and is_chosen)


def is_mostly_bits(columns: list[Column]) -> bool:
    """Say whether the columns are meant as bits, so that another cell in them is a mistake."""
    are_bits = ([not cell or bool(bit_of(cell)) for cell in each.first_cells] for each in columns)
    return all(answers.count(True) > answers.count(False) for answers in are_bits)


def read(table: Table) -> Function:
    outline = "a truth table has columns of bits for its inputs and its output."
    table.require(_has_outline(table), outline)
    source, (columns, passed_over) = table.grid.source, bit_columns(table)
    names = [_GROUP.sub("", column.title) for column in columns]
    # Two columns with d or x in them are more often strings and their classes.
    is_plain = all(bit_of(cell) != "-" for column in columns for cell in column.first_cells)
    is_meant = source.layout == "truth-table" or is_named(table)
    table.require(len(columns) > 2 or (len(columns) == 2 and is_plain) or is_meant, outline)
    inputs, input_names, delays, cubes = _inputs(table, columns, names)
    outputs = [at for at in range(len(columns)) if at not in inputs]
    if not outputs or (len(columns) > 1 and not inputs):
        raise source.error("a truth table needs inputs and an output. Head the output 'y'.")
    output_names, found, remarks = [names[at] for at in outputs], {}, unused(passed_over)
    n_skipped_taps = len(input_names) - len(delays)
    for at in chosen_outputs(source, output_names, only_one=bool(source.taps or n_skipped_taps)):
        ones, free, absent = values_of(table, cubes, delays, columns[outputs[at]].cells)
        found[at] = (ones | absent if source.fill else ones), free
    if absent.satisfiable():  # The rows that are left out are the same for every output.
        missing = counted(bdd.count(absent, len(input_names)) >> n_skipped_taps, "row")
        if source.fill not in (0, 1):
            raise table.error(
                f"the truth table leaves out {missing} of {count_text(1 << len(delays))}; the "
                f"first is {_example(absent, delays)}. To make all that are left out 0, add "
                "--fill 0. To make them don't-cares, add a last row with - in every column."
            )
        remarks.append(f"{missing} left out, and taken as {int(source.fill)}")
    return function_of(source, "a truth table", input_names, output_names, found, remarks)


def _inputs(
    table: Table, columns: list[Column], names: Cells
) -> tuple[list[int], Cells, list[int], Cubes]:
    """Return the input columns' positions, a name for each tap, the taps in use, and their rows."""
    if _are_windows(table, columns[0]):
        cubes = _windows(table, columns[0].cells)
        return [0], [""] * cubes.shape[1], list(reversed(range(cubes.shape[1]))), cubes
    delay_of = _taps(table, names)
    if not delay_of and len(columns) > 1:
        positions = _inputs_by_header(columns) or _inputs_by_values(table, columns)
        delay_of = {at: delay for delay, at in enumerate(reversed(positions))}
    oldest_first = sorted(delay_of, key=delay_of.__getitem__, reverse=True)
    delays = [delay_of[at] for at in oldest_first]
    depth = max(delays, default=-1) + 1
    limits.DEPTH.check(depth, "The table has {} inputs")
    # Where the headings skip some taps, as u3 and u0 do, the inputs go unnamed.
    input_names = [names[at] for at in oldest_first] if depth == len(delays) else [""] * depth
    cubes = cubes_of(table, [columns[at].cells for at in oldest_first])
    return oldest_first, input_names, delays, cubes


def bit_columns(table: Table) -> tuple[list[Column], list[str]]:
    """Return a column for each signal, and the titles of an index and of any remarks.

    A column such as `A B` over `01` holds two signals. So does the bus `S[1..0]`, whose values are
    decimal numbers if any has a digit above 1.
    """
    found, passed_over = list[Column](), list[str]()
    for at, column in enumerate(table.columns):
        title, cells, section = column
        is_index = at == 0 and (len(cells) > 2 or "index" in roles(title)) and column.is_index
        names_rows = at == 0 and _names_rows(column)
        is_number = is_index or names_rows or heading(title) in ("decimal", "dec", "minterm")
        is_remark = "note" in roles(title) and not all(map(bits_of, cells))
        if is_remark or (is_number and len(table.columns) > 2):
            passed_over.append(title)
            continue
        names, rows = _signal_names(title), []
        if bus_bits(title) and re.search("(?m)^[0-9]*[2-9][0-9]*$", "\n".join(cells)):
            numbers = {cell for cell in cells if re.fullmatch("[0-9]{1,20}", cell)}
            cells = [f"{int(cell):0{len(names)}b}" if cell in numbers else cell for cell in cells]
        if len(names) > 1 and any(len(bits_of(cell) or "") == len(names) for cell in cells):
            # A spreadsheet takes the bits for a number, and drops its leading zeros.
            rows = [(bits_of(cell) or cell).rjust(len(names), "0") for cell in cells]
        if set(map(len, rows)) == {len(names)}:
            found += map(Column, names, map(list, zip(*rows, strict=True)), repeat(section))
        else:
            found.append(column)
    return found, passed_over


def _names_rows(column: Column) -> bool:
    """Say whether a headed column has a different number on each row, such as 10ns or 0x1."""
    is_signal = bus_bits(column.title) or roles(column.title) & {"state", "string"}
    if is_signal or not column.title or len(column.cells) < 3 or column.has_repeats:
        return False
    if not all(cell[:1].isalnum() and cell[-1:].isalnum() for cell in column.first_cells):
        return False  # A sign at one end marks a state.
    return bool(re.search("[0-9]", column.cells[0])) and not all(map(bits_of, column.first_cells))


def _signal_names(title: str) -> list[str]:
    """Return the signals that a heading such as `Q1 Q0`, `ABC`, `S[1..0]` or `Input A B` lists."""
    group = r"(?i)^(?:(?:present|current|next) state|(?:in|out)puts?) "
    title = re.sub(r"(?<= )\(([^()]+)\)$", r"\1", title[:LONGEST_HEADING])  # As in "Inputs (ABC)".
    rest = re.sub(group, "", title)
    next_mark = "+" if "+" in rest else ""  # As in Q+[1..0] and Q[1..0]+.
    if bits := bus_bits(rest.replace("+", "", 1)):
        return [title.removesuffix(rest) + name + next_mark for name in bits]
    names = re.findall(r"[^\s,]+" if re.search("[ ,]", rest) else r"[A-Za-z]_?\d*[+*']?|.", rest)
    are_signals = all(re.fullmatch(r"[A-Za-z]{1,4}_?\d*(?:[+*']|[(\[].*)?", n) for n in names)
    # Letters that are run together are a word, unless they follow the alphabet.
    is_word = rest.isalpha() and rest.lower() not in ascii_lowercase
    is_word |= rest.startswith("on ")  # This heads a symbol's column.
    if not are_signals or is_word or len(set(names)) < len(names) or roles(rest):
        return []
    return [title.removesuffix(rest) + name for name in names]


def _taps(table: Table, names: list[str]) -> dict[int, int]:
    """Return each input column's delay, if the headings are taps of one input."""
    given = table.grid.source.taps
    spelled = {at: found for at, name in enumerate(names) if (found := _TAP.fullmatch(name))}
    # The input has one letter, its stem, so y0 beside u1 and u0 is an output.
    stems = [found[1].lower() for found in spelled.values()]
    stem = next((stem for stem in stems if stem != "y"), "y" if 0 in spelled else "")
    taps = {}
    for at, name in enumerate(names):
        if given or (at in spelled and spelled[at][1].lower() == stem):
            with suppress(FormulaError):
                tap = parse(name, taps=given).as_function()
                if tap is not None and tap.expression.operator == "tap":
                    taps[at] = tap.expression.value
        shift = None if given or at in taps else _SHIFTED.fullmatch(name)
        if shift and (shift[2] != "+" or shift[1].lower() == stem):
            cause = "is in the future" if shift[2] == "+" else "feeds an output back"
            raise table.error(
                f"the column {shown(name)} {cause}. A truth table's inputs are past inputs alone; "
                "give any other machine as equations, or as a table with columns Q and Q+."
            )
    if given and not taps:
        parse(names[0], taps=given)  # This says what is wrong with the given taps.
    # Only u is known as an input in time. Other numbered names, such as x1 or S0, are taps only if
    # they are the leading columns, count from 0, and are the table's only inputs.
    is_numbered = not given and stem != "u" and all(spelled[at][2] for at in taps)
    are_all_inputs = len(table.lines) == 1 << len(taps) or len(taps) == len(names) - 1
    if is_numbered and not (are_all_inputs and sorted(taps) == sorted(taps.values())):
        return {}
    if len(set(taps.values())) < len(taps):
        raise table.error("two columns are headed by the same tap.")
    return taps


def _inputs_by_header(columns: list[Column]) -> list[int]:
    """Return the positions of the inputs, if a lone bar or the headings show them."""
    is_output = [re.match(r"(?i)outputs? \D", column.title) for column in columns]
    if any(is_output):
        return [at for at in range(len(columns)) if not is_output[at]]
    sections = [column.section for column in columns]  # Each bar begins a new one.
    n_left = sections.count(sections[0]) if len(set(sections)) == 2 else 0
    # One input makes two rows, so a lone column beside more of them is the output.
    is_output_first = n_left == 1 and len(columns[0].cells) > 2
    return list(range(1, len(columns)) if is_output_first else range(n_left))


def _inputs_by_values(table: Table, columns: list[Column]) -> list[int]:
    """Return the inputs' positions: the leading columns that run through every combination."""
    rows = cubes_of(table, [column.cells for column in columns])
    if (is_given := (rows != EITHER).any(axis=1)).any():
        rows = rows[is_given]  # A row of dashes only leaves open what the others leave out.
    count = len(rows).bit_length() - 1  # So many inputs would make this many rows.
    if 0 < count < len(columns) and _counts_up(rows[:, :count]) and set(rows[:, count]) != {EITHER}:
        return list(range(count))
    if heading(columns[0].title) in ("f", "y", "z") and _counts_up(rows[:, 1:]):
        return list(range(1, len(columns)))  # The output stands first.
    inputs = [at for at, column in enumerate(columns) if "output" not in roles(column.title)]
    most, rows = min(len(inputs), len(columns) - 1), rows[:, inputs]
    # A row that fixes k bits covers a share of 2**-k of all combinations. Summed over the rows, for
    # each number of leading columns, the shares reach 1 as long as those columns can be the inputs.
    shares = (0.5 ** np.cumsum(rows[:, :most] != EITHER, axis=1, dtype=np.int32)).sum(axis=0)
    count = max(1, int((shares >= 1).sum()))
    # If rows are missing, it takes more columns than that to tell the others apart.
    n_distinct = len(np.unique(_as_texts(rows)))
    while count < most and len(np.unique(_as_texts(rows[:, :count]))) < n_distinct:
        count += 1
    stems = [re.sub(r"(?<=\D)\d+\]?$", "#", columns[at].title) for at in inputs]
    n_alike = len(list(takewhile(stems[0].__eq__, stems)))
    if stems[0].endswith("#") and count < n_alike < len(stems):
        count = n_alike  # The leading numbered signals, such as an encoder's D3 to D0, are inputs.
    if count < most and (rows[:, -1] == ONE).all():
        count = most  # Only the rows with the value 1 are listed.
    return inputs[:count]


def _as_texts(rows: Cubes) -> np.ndarray:
    """Return each row as one string of bytes, so that numpy can compare and sort whole rows."""
    return np.ascontiguousarray(rows).view(f"S{rows.shape[1]}").ravel()


def _counts_up(rows: Cubes) -> bool:
    """Say whether the rows are all the combinations, in rising or in falling order."""
    texts = _as_texts(rows)
    is_sorted = (texts[1:] > texts[:-1]).all() or (texts[1:] < texts[:-1]).all()
    return bool(is_sorted) and len(rows) == 1 << rows.shape[1] and EITHER not in rows


def cubes_of(table: Table, columns: list[Cells]) -> Cubes:
    bits = np.array([_bits(table, column) for column in columns], np.uint8)
    return bits.reshape(len(columns), len(table.lines)).T


def _bits(table: Table, column: Cells) -> Cubes:
    joined = "".join(column)
    if len(joined) == len(column) == joined.count("0") + joined.count("1") and all(column):
        return np.frombuffer(joined.encode(), np.uint8)  # Plain digits need no looking up.
    positions, texts = coded(column)
    for text in texts:
        if not bit_of(text):
            raise table.error(f"expected 0, 1 or -, but found {shown(text)}.", column.index(text))
    return np.array([ord(bit_of(text) or "") for text in texts], np.uint8)[positions]


def _windows(table: Table, column: Cells) -> Cubes:
    joined = "\n".join(column).lower().replace("x", "-")
    if bad := re.search("(?m)^$|[^01\n-]", joined):
        row = min(joined.count("\n", 0, bad.start()), len(column) - 1)
        raise table.error(f"a window is binary digits, not {shown(column[row])}.", row)
    depth = max(map(len, column))
    limits.DEPTH.check(depth, "The windows have {} digits")
    limits.LISTED_ROWS.check(depth * len(column) // _CELLS_PER_ROW, "The table has too many digits")
    # A spreadsheet takes a window for a number, and drops its leading zeros.
    data = "".join([window.rjust(depth, "0") for window in joined.split("\n")]).encode()
    return np.frombuffer(data, np.uint8).reshape(-1, depth)


@bdd.limited()
def values_of(table: Table, cubes: Cubes, delays: list[int], column: Cells) -> tuple[Bdd, Bdd, Bdd]:
    """Return where an output is 1, where it is a don't-care, and where no row gives it."""
    values = _bits(table, column)
    masks = [values == ONE, values == ZERO, values == EITHER]
    on, off, free = (union(cubes[mask], delays) for mask in masks)
    if (on & off).satisfiable():
        window = _example(on & off, delays)
        first, second = sorted((matching(cubes, window) & mask).argmax() for mask in masks[:2])
        cause = f"the window {window} has the opposite value on line {table.lines[first]}."
        raise table.error(cause, int(second))
    return on, free & ~(on | off), ~(on | off | free)


def _example(windows: Bdd, delays: list[int]) -> str:
    window = bdd.least_window(windows, max(delays, default=-1) + 1)
    return "".join(window[-1 - delay] for delay in delays)


def write(function: Function, target: Target) -> str:
    inputs, functions = as_columns(function)
    depth, names = len(inputs), [*inputs, *functions]
    limits.LISTED_ROWS.check(1 << depth, "The truth table would have {} rows")
    n_cells = len(names) << depth
    limits.LISTED_ROWS.check(n_cells // _CELLS_PER_ROW, "The truth table has too many cells")
    delays = [int(tap[2]) for name in inputs if (tap := _TAP.fullmatch(name)) and tap[2]]
    if 0 in delays and len(delays) == depth and delays != sorted(delays, reverse=True):
        raise Unfit(f"would take {', '.join(inputs[:3])} for taps in another order. Use .pla.")
    # The file is made as one array of bytes, with the separators in its odd columns.
    cells = np.full((1 << depth, 2 * len(names) - 1), ord(target.separator), np.uint8)
    numbers = np.arange(1 << depth, dtype=">u4").view(np.uint8).reshape(-1, 4)  # High byte first.
    cells[:, : 2 * depth : 2] = np.unpackbits(numbers, axis=1)[:, 32 - depth :] + ZERO
    for values, each in zip(cells.T[2 * depth :: 2], functions.values(), strict=True):
        values[:] = ZERO
        for sign, root in ((ONE, each.root), (EITHER, each.dont_care)):
            if root is not None:
                values[MappingFunction.from_bdd(root, depth).truth_table()] = sign
    header = target.separator.join(map(cell_text, names))
    return f"{start_note(function)}{header}\n{lines_of(cells)}"
