"""Samples in tables: a string on each row, with its label or with an output for each step.

Headings such as `string` and `label` pick the columns. Two columns need no header, and then the
first row is a string like any other unless it is unlike the rows below it. Labels that all say yes
or no accept and reject, and any others name classes. A rarer form is a column of accepted strings
beside one of rejected strings. A column's `title` is its heading, and `roles` are what a title may
mean. The caller offers a file once for each possible header. With none, every title is empty.
"""

import re
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from dmmkit.data.log import Log
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.formats.samples.listed import ACCEPTED, REJECTED
from dmmkit.formats.samples.packing import labelled
from dmmkit.formats.samples.symbols import cells_of, strings_of
from dmmkit.formats.source import Target, shown
from dmmkit.formats.stating import described, stated, unused
from dmmkit.formats.text.cells import BLANKS, cell_text, csv_text
from dmmkit.formats.text.codes import coded, spelled
from dmmkit.formats.text.header import Column, Table
from dmmkit.formats.text.labels import (
    CHECK_MARKS,
    are_labels_alike,
    bit_of,
    heading,
    is_label,
    label_of,
    roles,
)

_AS_NAMED = "class (as named)"  # Under this heading, even 1 and true are the names of classes.
_TWO_LISTS = re.compile(f"{ACCEPTED}\n{REJECTED}|{REJECTED}\n{ACCEPTED}")
_NEGATIVE_HEADING = re.compile(rf"(?:is )?(?:{REJECTED}|non-?member|not (?:accepted|valid|in .+))")
_ABSENT = {"", "?", "na", "n/a", "#n/a", "nan", "null"}
# Among fewer rows, a string with symbols and a class of its own is no surprise.
_TELLING_ROWS = 20
_SAMPLED_ROWS = 1000  # These show what a column holds, and take milliseconds to look at.


def is_named(table: Table) -> bool:
    """Say whether the headings are those of a sample, or a column with none says yes and no."""
    titles, columns = table.titles, table.columns
    if table.grid.source.taps or not _has_outline(table):  # Only a function takes `--taps`.
        return False
    if len(columns) > 2:  # Tables of other kinds have headings such as x and y too.
        return any(len(title) > 1 and roles(title) == {"string"} for title in titles)
    if not any(titles):
        return any(are_labels_alike(set(column.first_cells)) for column in columns)
    return len(columns) == 1 or has_headings(table) or _is_two_lists(table)


def has_headings(table: Table) -> bool:
    found = roles(*table.titles)
    return "string" in found and bool(found & {"label", "count"})


def _has_outline(table: Table) -> bool:
    """Say whether the columns can be those of a sample, under this header or this lack of one."""
    titles, columns, found = table.titles, table.columns, roles(*table.titles)
    if _is_two_lists(table) or ({"string", "label"} <= set(titles) and "state" not in titles):
        return True
    if "state" in found or "window" in found:
        return False
    if len(columns) == 1:
        return "string" in found and (len(titles[0]) > 1 or _has_a_new_symbol(columns[0]))
    if len(columns) > 2:
        are_bits = all(bit_of(cell) for column in columns for cell in column.first_cells)
        if not all(titles[1:]):
            return False
        if has_headings(table) and ("string" in titles or not are_bits):
            return True
        if len(columns) > 3 or not _numbers_rows(columns[0]):
            return False
        # A session's name and its events may stand beside something other than a label.
        is_sample = all(map(is_label, columns[-1].first_cells)) or columns[0].is_index
        return is_sample and _has_outline(replace(table, columns=columns[1:]))
    if any(titles):
        return _is_header(table)
    headed = [Column(cells[0], cells[1 : _SAMPLED_ROWS + 1]) for _, cells, _ in columns]
    return not _is_header(replace(table, columns=headed))


def _numbers_rows(column: Column) -> bool:
    """Say whether a column is an index, or names each row's test."""
    found = roles(column.title)
    names_tests = "case" in found and not column.has_repeats
    return "string" not in found and (column.is_index or names_tests)


def _is_header(table: Table) -> bool:
    """Say whether two titles are the usual headings, or neither could be a cell of its column."""
    are_unlike = []
    for column in table.columns:
        title, values = column.title, set(column.cells[:_SAMPLED_ROWS])
        if title.isdigit() or title in values or (values and are_labels_alike({title, *values})):
            return False  # Whatever else this title may mean, it is one more value.
        # An empty title is the empty string, unless it stands beside a heading such as "label".
        is_heading = are_labels_alike(values) if title else "label" in roles(*table.titles)
        are_unlike.append(is_heading or _has_a_new_symbol(column))
    return has_headings(table) or (all(are_unlike) and bool(table.columns[0].cells))


def _has_a_new_symbol(column: Column) -> bool:
    """Say whether a column's title has a symbol that none of its cells has."""
    cells = column.cells[:_SAMPLED_ROWS]
    if any(" " in cell for cell in cells):
        return not set(column.title.split()) <= set(" ".join(cells).split())
    return not set(column.title) <= set("".join(cells))


def _is_two_lists(table: Table) -> bool:
    return bool(_TWO_LISTS.fullmatch("\n".join(table.titles)))


def read(table: Table) -> Sample:
    columns, passed_over = table.columns, list[str]()
    table.require(_has_outline(table), "a sample has columns headed 'string' and 'label'.")
    if _is_two_lists(table):
        rows = [(cell, title) for title, cells, _ in columns for cell in cells if cell]
        labels = [bool(re.fullmatch(ACCEPTED, title)) for _, title in rows]
        sample = Sample(strings_of([cell for cell, _ in rows]), labels)
    else:
        sample = _from_rows(table, passed_over)
    layout = "a table of strings" if any(table.titles) else "a table of strings with no header"
    return stated(sample, f"{layout}: {'; '.join([described(sample), *unused(passed_over)])}")


def _refuse_doubtful(table: Table) -> None:
    """Refuse two columns that nothing shows to be strings and classes, or to have a header."""
    if has_headings(table):
        return
    advice = "the header 'string,label' above the strings."
    if yes_or_no := [column for column in table.columns if all(map(is_label, column.first_cells))]:
        # Under `0 1`, the cells `0` and `1` may be strings of one symbol, and not labels.
        is_doubtful = not set(yes_or_no[0].title.split()).isdisjoint(yes_or_no[0].first_cells)
    else:  # Two words parted by a blank, or a single row, may be any text.
        table.require(table.grid.separator != BLANKS and len(table.lines) > 1, f"put {advice}")
        is_unknown = any(table.titles) and not roles(*table.titles) & {"string", "label"}
        is_doubtful = is_unknown and len(table.lines) <= _TELLING_ROWS
    if is_doubtful:
        raise table.question(f"is line {table.grid.lines[0]} a header or a string? Put {advice}")


def _from_rows(table: Table, passed_over: list[str]) -> Sample:
    """Read a string from each row, and add the titles of unused columns to `passed_over`."""
    columns, counts = list(table.columns), None
    if len(columns) > 2 and _numbers_rows(columns[0]):
        numbers = columns.pop(0)
        passed_over += [] if numbers.is_index else [numbers.title]
    if counted := _headed(columns, "count"):
        columns.remove(counted)
        for row, cell in enumerate(counted.cells):
            if not re.fullmatch("[1-9][0-9]{0,11}", cell):
                raise table.error(f"a count is a whole number from 1 up, not {shown(cell)}.", row)
        counts = np.array(counted.cells, np.int64)
    if len(columns) == 1:
        return Log(strings_of(columns[0].cells, columns[0].title, table.error), counts=counts)
    _refuse_doubtful(replace(table, columns=columns))
    texts, answers = _strings_and_answers(table, columns)
    passed_over += [each.title for each in columns if each is not texts and each is not answers]
    strings = strings_of(texts.cells, texts.title, table.error)
    if (outputs := _step_outputs(table, strings, answers)) is not None:
        codes, names = outputs.symbols, outputs.alphabet
        return labelled(strings, codes, names, as_named=True, per_step=True, counts=counts)
    positions, labels = coded(answers.cells)
    as_named = heading(answers.title) == _AS_NAMED
    if not as_named and any(label in CHECK_MARKS.split() for label in labels):
        labels = ["no" if label in ("", "x", "X", "×") else label for label in labels]
    if _NEGATIVE_HEADING.fullmatch(heading(answers.title)) and all(map(is_label, labels)):
        raise table.question(
            f"does a yes under {shown(answers.title)} reject its string? Head the column "
            "'accepted', with 1 for each string that is."
        )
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
        cause = f"of these {len(columns)} columns, which are the strings and the labels?"
        raise table.error(f"{cause} Head them 'string' and 'label'.")
    orders = [(columns[0], columns[1]), (columns[1], columns[0])]
    headed = [(first, second) for first, second in orders if first is strings or second is answers]
    yes_or_no = [order for order in orders if all(map(is_label, order[1].cells[:_SAMPLED_ROWS]))]
    if headed or yes_or_no:
        return (headed or yes_or_no)[0]
    # Most strings have one class. In a log, each case and each event meets several of the other.
    for first, second in orders:
        rows = set(zip(first.cells[:_SAMPLED_ROWS], second.cells, strict=False))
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
    are_binary = {"0", "1"} <= set(labels) or {"+", "-"} <= set(labels)
    is_stray = are_binary and not (is_label(label) or re.fullmatch("[-+]?[0-9]+", label))
    if is_mistyped or is_stray or label.lower() in _ABSENT:
        return f"a label is 1 or 0, true or false, or + or -; not {shown(label)}."
    for other in labels:  # Beside 0, the label -1 may be a third class. So may ODD beside odd.
        is_second_no = label[0] == "-" and label_of(label) is label_of(other) is False
        is_respelled = len(label) > 2 and label != other and label.lower() == other.lower()
        if (is_second_no and other[0].isalnum()) or (is_respelled and not is_label(label)):
            return f"the label {shown(label)} is ambiguous beside {shown(other)}."
    return ""


def _step_outputs(table: Table, strings: Strings, answers: Column) -> Strings | None:
    """Return the answers as an output for each step, if they are as long as their strings."""
    title, head = heading(answers.title), answers.cells[:_SAMPLED_ROWS]
    if not title.endswith("-separated)"):  # dmmkit itself heads only outputs in that way.
        if title == _AS_NAMED or all(map(is_label, head)):
            return None
        lengths, is_named = strings.lengths[: len(head)], title.startswith("output")
        first_answers = strings_of(head)
        surplus, is_varied = first_answers.lengths - lengths, len(set(lengths.tolist())) > 1
        if is_varied and (surplus == 1).all() and len(set(head)) > 2:
            cause = "each row has one output more than it has symbols. Drop the first."
            raise table.error(cause, row=0)
        # Under "output", most of the longer rows must fit, and the others are mistakes. Under any
        # other heading all must, and at several lengths.
        fits = surplus[lengths > 1] == 0
        mostly_fits = 2 * fits.sum() > len(fits)
        if not (mostly_fits and (is_named or (is_varied and not surplus.any()))):
            return None
    outputs = strings_of(answers.cells, title, table.error)
    if (differs := outputs.lengths != strings.lengths).any():
        row = int(differs.argmax())
        cause = f"this row has {strings.lengths[row]} symbols, but {outputs.lengths[row]} outputs."
        raise table.error(cause, row)
    return outputs


def write(sample: Sample, target: Target) -> str:
    """Write CSV with a header and 1 or 0, or MLRegTest's TSV with no header and TRUE or FALSE."""
    has_tabs = target.separator == "\t"
    ending, texts = cells_of(sample.strings)  # The ending is as in "(space-separated)".
    columns = {f"symbols {ending}" if ending else "string": texts}
    if sample.per_step:
        outputs = Strings(sample.codes, sample.strings.offsets, sample.classes)
        ending, output_texts = cells_of(outputs, always_parted=True)
        columns[f"outputs {ending}"] = output_texts
    elif sample.has_labels and sample.kind == "dfa":
        columns["label"] = spelled(sample.codes, ["FALSE", "TRUE"] if has_tabs else ["0", "1"])
    elif sample.has_labels:
        columns[_AS_NAMED] = spelled(sample.codes, list(map(cell_text, sample.classes)))
    # Without its count, the row of an empty trace or session would be blank.
    if (sample.counts != 1).any() or ((sample.per_step or not sample.has_labels) and "" in texts):
        columns["count"] = list(map(str, sample.counts.tolist()))
    is_plain = list(columns) == ["string", "label"] and "".join(sample.alphabet).isalnum()
    header = [] if has_tabs and is_plain and texts else [columns]
    rows = zip(*columns.values(), strict=True)
    return csv_text(header, target.separator) + csv_text(rows, target.separator)
