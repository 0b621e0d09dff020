"""Samples in tables: a string on each row, with its label or with an output for each step.

Headings such as `string` and `label` pick the columns. Two columns need no header, and then the
first row is a string like any other unless it is unlike the rows below it. Labels that all say yes
or no accept and reject, and any others name classes. Two rarer forms are a column of accepted
strings beside one of rejected strings, and a single trace with a step on each row.
"""

import re
from difflib import get_close_matches

import numpy as np

from dmmkit.data.log import Log
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.formats.reading import CLAIM_ROWS, Claim, Document
from dmmkit.formats.samples.listed import ACCEPTED, REJECTED
from dmmkit.formats.samples.packing import labelled, split_symbols
from dmmkit.formats.samples.symbols import cells_of, declares_separator, strings_of
from dmmkit.formats.source import Target, shown
from dmmkit.formats.stating import described, stated, unused
from dmmkit.formats.text.cells import BLANKS, cell_text, csv_text
from dmmkit.formats.text.codes import Codes, coded, spelled
from dmmkit.formats.text.grid import Cells, Grid
from dmmkit.formats.text.header import Column, Table, is_index, table_of
from dmmkit.formats.text.labels import (
    CHECK_MARKS,
    are_labels_alike,
    bit_of,
    heading,
    is_label,
    label_of,
    roles,
)

_AS_NAMED = "class (as named)"
_TIMES = ("t", "time", "step", "cycle", "clock")
_ABSENT = {"", "?", "na", "n/a", "#n/a", "nan", "null"}
# Among fewer rows, a string with symbols and a class of its own is no surprise.
_TELLING_ROWS = 20


def claim(document: Document) -> Claim | None:
    grid, columns = document.grid, document.grid.columns
    if grid.short_rows or document.source.taps:
        return None
    if _is_two_lists(grid) or _is_one_trace(grid):
        return Claim.NAMED
    if len(columns) == 2 and any(are_labels_alike(set(cells)) for cells in columns):
        is_symbol = "state" in roles(columns[0][0]) and set(columns[1][1:]) <= set(columns[0][1:])
        return None if is_symbol else Claim.NAMED
    if depth := _named_depth(grid):
        titles = grid.row(depth - 1)
        if len(columns) < 3 or "string" in titles:
            return Claim.HINTED
        # State tables and truth tables have columns headed x and y, or input and output, too.
        is_bits = all(bit_of(cell) for cells in columns for cell in cells[depth:])
        return None if is_bits or roles(*titles) & {"state", "window"} else Claim.POSSIBLE
    if len(columns) == 2 and (grid.separator != BLANKS or all(map(is_label, columns[1][1:]))):
        return Claim.ANY_TEXT
    return None


def read(document: Document) -> Sample:
    grid, layout, passed_over = document.grid, "a table of strings", list[str]()
    if _is_two_lists(grid):
        rows = [(cell, title) for title, *cells in grid.columns for cell in cells if cell]
        labels = [bool(re.fullmatch(ACCEPTED, title)) for _, title in rows]
        sample = Sample(strings_of(Column("", [cell for cell, _ in rows])), labels)
    elif _is_one_trace(grid):
        inputs, outputs = (split_symbols(["\0".join(c[1:])], "\0") for c in grid.columns[1:])
        sample = labelled(inputs, outputs.symbols, outputs.alphabet, as_named=True, per_step=True)
    else:
        depth = _named_depth(grid) or int(_has_header(grid))
        sample = _from_rows(table_of(grid, depth), passed_over)
        layout = layout if depth else f"{layout} with no header"
    return stated(sample, f"{layout}: {'; '.join([described(sample), *unused(passed_over)])}")


def _is_two_lists(grid: Grid) -> bool:
    titles = "\n".join(grid.row(0))
    return bool(re.fullmatch(f"{ACCEPTED}\n{REJECTED}|{REJECTED}\n{ACCEPTED}", titles))


def _is_one_trace(grid: Grid) -> bool:
    titles, times = grid.row(0), grid.columns[0]
    if len(titles) != 3 or heading(titles[0]) not in _TIMES or len(set(times)) < len(times):
        return False
    return "input" in roles(titles[1]) and "label" in roles(titles[2])


def _named_depth(grid: Grid) -> int:
    """Return the number of rows down to the one that names the strings, or 0 if none does."""
    for index, row in enumerate(map(grid.row, range(min(2, len(grid.lines))))):
        below = [set(column[index + 1 : CLAIM_ROWS]) for column in grid.columns]
        found = roles(*row)
        if len(row) == 1:
            is_unlike = len(row[0]) > 1 or _is_unlike(row[0], below[0])
            return int("string" in found and is_unlike)
        # Above yes and no spelled as y and n, a y is one more label.
        if row[-1].lower() == "y" and below[-1] and are_labels_alike({"y", *below[-1]}):
            return 0
        if "string" in found and found & {"label", "count"}:
            is_data = index and any(map(set.__contains__, below, grid.row(0)))
            return 0 if is_data else index + 1
        if any(map(is_label, row)):
            break
    return 0


def _is_unlike(cell: str, others: set[str]) -> bool:
    """Say whether a cell has a symbol that none of the others has."""
    text = " ".join(others)
    if any(" " in other for other in others):
        return not set(cell.split()) <= set(text.split())
    return not set(cell) <= set(text)


def _has_header(grid: Grid) -> bool:
    """Tell a header from a first string, which may have a mistyped label or a class of its own."""
    row, below = grid.row(0), [set(column[1:CLAIM_ROWS]) for column in grid.columns]
    pairs = list(zip(row, below, strict=True))
    if len(row) != 2:
        return len(row) > 2
    recurs = any(cell in others or are_labels_alike({cell, *others}) for cell, others in pairs)
    if recurs or any(map(str.isdigit, row)):
        return False
    is_unlike = [_is_unlike(cell, others) for cell, others in pairs]
    is_named = [bool(roles(cell) & {"string", "label"}) for cell in row]
    if any(map(min, is_named, is_unlike)):
        return True
    is_word = any(named and len(cell) > 1 for named, cell in zip(is_named, row, strict=True))
    is_value = not all(is_unlike) or len(row[1]) == 1
    if is_value and not is_word:
        return False
    if len(grid.lines) > _TELLING_ROWS or all(map(is_label, below[-1])):
        return True
    raise grid.source.error(
        "is this row a header or a string? Put the header 'string,label' above the strings.",
        grid.lines[0],
    )


def _from_rows(table: Table, passed_over: list[str]) -> Sample:
    columns, counts = list(table.columns), None
    if len(columns) > 2 and is_index(columns[0]) and "string" not in roles(columns[0].title):
        del columns[0]
    if counted := _headed(columns, "count"):
        columns.remove(counted)
        counts = _counts(table, counted.cells)
    if len(columns) == 1:
        return Log(strings_of(columns[0], table), counts=counts)
    texts, answers = _strings_and_answers(table, columns)
    passed_over += [each.title for each in columns if each is not texts and each is not answers]
    table.refuse_total(texts.cells)
    strings = strings_of(texts, table)
    if (outputs := _step_outputs(table, strings, answers)) is not None:
        steps = outputs.symbols, outputs.alphabet
        return labelled(strings, *steps, as_named=True, per_step=True, counts=counts)
    positions, labels = coded(answers.cells)
    as_named = heading(answers.title) == _AS_NAMED
    if not as_named and set(labels) - {""} <= set(CHECK_MARKS.split()) != set(labels) - {""}:
        labels = [label or ("no" if any(labels) else "") for label in labels]
    for label in labels:
        if not label:
            raise table.error("a label is missing.", answers.cells.index(label))
        if not as_named and (cause := _mistake(label, labels[:_TELLING_ROWS])):
            advice = f"If it names a class, head the column '{_AS_NAMED}'."
            raise table.error(f"{cause} {advice}", answers.cells.index(label))
    return labelled(strings, positions, labels, as_named=as_named, counts=counts)


def _headed(columns: list[Column], role: str) -> Column | None:
    found = [column for column in columns if role in roles(column.title)]
    return found[0] if len(found) == 1 else None


def _strings_and_answers(table: Table, columns: list[Column]) -> tuple[Column, Column]:
    strings, answers = _headed(columns, "string"), _headed(columns, "label")
    if strings and answers:
        return strings, answers
    if len(columns) != 2:
        raise table.error(
            f"of these {len(columns)} columns, which are the strings and the labels? "
            "Head them 'string' and 'label'."
        )
    orders = [(columns[0], columns[1]), (columns[1], columns[0])]
    for first, second in orders:
        if first is strings or second is answers:
            return first, second
    misfits = [sum(not is_label(c) for c in each.cells[:CLAIM_ROWS]) for each in columns]
    if misfits[0] == 0 < misfits[1]:  # The first column says yes and no.
        return orders[1]
    if 2 * misfits[1] < len(table.lines[:CLAIM_ROWS]):
        return orders[0]
    # Most strings have one class. In a log, each case and each event meets several of the other.
    for first, second in orders:
        rows = set(zip(first.cells[:CLAIM_ROWS], second.cells, strict=False))
        if 2 * len({text for text, _ in rows}) > len(rows):
            return first, second
    raise table.error(
        "neither column gives the other its labels. Head them 'string' and 'label' or, if this is "
        "a log, name them with --case and --event."
    )


def _mistake(label: str, labels: list[str]) -> str:
    """Say why a label cannot be taken as it stands, or return ""."""
    words = [other.lower() for other in labels if is_label(other) and len(other) > 2]
    is_mistyped = not is_label(label) and get_close_matches(label.lower(), words, cutoff=0.7)
    is_number = re.fullmatch("[-+]?[0-9]+", label)
    is_stray = not (is_label(label) or is_number) and any(
        pair <= set(labels) for pair in ({"0", "1"}, {"+", "-"})
    )
    if is_mistyped or is_stray or label.lower() in _ABSENT:
        return f"a label is 1 or 0, true or false, or + or -; not {shown(label)}."
    for other in labels:
        is_second_no = label[0] == "-" and label_of(label) is label_of(other) is False
        is_respelled = len(label) > 2 and label != other and label.lower() == other.lower()
        if (is_second_no and other[0].isalnum()) or (is_respelled and not is_label(label)):
            return f"the label {shown(label)} is ambiguous beside {shown(other)}."
    return ""


def _counts(table: Table, cells: Cells) -> Codes:
    for row, cell in enumerate(cells):
        if not re.fullmatch("[1-9][0-9]{0,11}", cell):
            raise table.error(f"a count is a whole number from 1 up, not {shown(cell)}.", row)
    return np.array(cells, np.int64)


def _step_outputs(table: Table, strings: Strings, answers: Column) -> Strings | None:
    """Return the answers as an output for each step, if they are as long as their strings."""
    title, head = heading(answers.title), answers.cells[:CLAIM_ROWS]
    if not declares_separator(title):
        if title == _AS_NAMED or all(map(is_label, head)):
            return None
        lengths, is_named = strings.lengths[: len(head)], title.startswith("output")
        extra = (
            strings_of(answers._replace(cells=head), table if is_named else None).lengths - lengths
        )
        is_varied = len(set(lengths.tolist())) > 1
        if is_varied and (extra == 1).all() and len(set(head)) > 2:
            raise table.error(
                "each row has one output more than it has symbols. Drop the first.", 0
            )
        is_mostly_equal = 2 * np.count_nonzero(extra[lengths > 1] == 0) > np.count_nonzero(
            lengths > 1
        )
        is_suggested = is_named or (is_varied and not extra.any())
        if not (is_mostly_equal and is_suggested):
            return None
    outputs = strings_of(answers, table)
    for row in np.flatnonzero(outputs.lengths != strings.lengths)[:1]:
        cause = f"this row has {strings.lengths[row]} symbols, but {outputs.lengths[row]} outputs."
        raise table.error(cause, row)
    return outputs


def write(sample: Sample, target: Target) -> str:
    """Write CSV with a header and 1 or 0, or MLRegTest's TSV with no header and TRUE or FALSE."""
    has_tabs = target.separator == "\t"
    ending, texts = cells_of(sample.strings)
    columns = {f"symbols {ending}" if ending else "string": texts}
    if sample.per_step:
        outputs = Strings(sample.codes, sample.strings.offsets, sample.classes)
        ending, output_texts = cells_of(outputs, always_parted=True)
        columns[f"outputs {ending}"] = output_texts
    elif isinstance(sample, Log):
        pass  # It has no labels.
    elif sample.kind == "dfa":
        columns["label"] = spelled(sample.codes, ["FALSE", "TRUE"] if has_tabs else ["0", "1"])
    else:
        columns[_AS_NAMED] = spelled(sample.codes, list(map(cell_text, sample.classes)))
    # Without its count, the row of an empty trace or session would be blank.
    if (sample.counts != 1).any() or ((sample.per_step or isinstance(sample, Log)) and "" in texts):
        columns["count"] = list(map(str, sample.counts.tolist()))
    is_plain = list(columns) == ["string", "label"] and "".join(sample.alphabet).isalnum()
    header = [] if has_tabs and is_plain and texts else [columns]
    rows = zip(*columns.values(), strict=True)
    return csv_text(header, target.separator) + csv_text(rows, target.separator)
