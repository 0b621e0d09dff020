"""Samples in tables and lists: a string on each row, with its label, its outputs or nothing."""

import re
from difflib import get_close_matches

import numpy as np

from dmmkit.data import alphabets
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.formats.samples import listed
from dmmkit.formats.samples.packing import labelled, parted
from dmmkit.formats.source import Source, Target, Unfit, shown
from dmmkit.formats.text.cells import WHOLE, cell_text, sheet_text
from dmmkit.formats.text.codes import Codes, coded, spelled
from dmmkit.formats.text.labels import heading, is_label, label_of, roles
from dmmkit.formats.text.sheet import Column, Sheet, Titled, is_index

# Headings that leave nothing to be worked out.
_SEPARATORS = {"(space-separated)": None, "(comma-separated)": ","}
_AS_NAMED = "class (as named)"
_IF_CLASSES = f"If it names a class, head the column '{_AS_NAMED}'."
_ITEM = r"""(?:[^\s,'"()[\]](?:[^,'"()[\]]*[^\s,'"()[\]])?|'[^,']+'|"[^,"]+")"""
_ITEMS = rf"(?:{_ITEM}(?:, ?{_ITEM})*+)?"
_LIST = re.compile(rf"{_ITEMS}|\[{_ITEMS}\]|\({_ITEMS},?\)")  # As in a,b or ['a', 'b'].
_OPPOSITES = {"y": "n", "t": "f", "f": "t", "accept": "reject", "accepted": "rejected"}
_EMPTY_NAMES = ("ε", "λ", "<eps>", "<empty>", "(empty)", "epsilon", "eps", "lambda")
_TIMES = ("t", "time", "step", "cycle", "clock")
_ABSENT = {"", "?", "na", "n/a", "#n/a", "nan", "null"}
_SAMPLED_ROWS, _TELLING_ROWS, _COMPARED = 1000, 10, 20


def read(source: Source) -> Sample:
    if re.match(listed.SIGNATURE, source.head().text, re.MULTILINE):
        texts, labels = listed.read(source)
        texts = _unquoted(texts)
        return Sample(parted(texts) if any(" " in t for t in texts) else Strings.of(texts), labels)
    sheet = Sheet(source)
    if sample := _side_by_side(sheet):
        return sample
    first = iter([not _has_header(sheet)])
    columns = sheet.take_header(lambda _: next(first, True))
    if len(columns) == 3 and heading(columns[0].title) in _TIMES:  # One trace, a step to a row.
        inputs, answers = (parted([",".join(cells)], ",") for _, cells in columns[1:])
        return labelled(inputs, answers.symbols, answers.alphabet, as_named=True, per_step=True)
    if len(columns) > 2 and is_index(*columns[0]):
        del columns[0]
    strings, marks, counts = _named(columns, "string"), _named(columns, "label"), None
    if counted := _named(columns, "count"):
        columns.remove(counted)
        counts = _counts(sheet, counted.cells)
    if len(columns) == 1:
        return Sample(
            _unlabelled(sheet, columns[0]), np.ones(len(sheet.lines), bool), counts=counts
        )
    if not (strings and marks and strings is not marks):
        strings, marks = _by_content(sheet, columns)
    if strings.cells[-1:] in (["Total"], ["Sum"]) and marks.cells[-1].isdigit():
        raise sheet.error("this row is a total, not a string. Delete it.", -1)
    packed = _strings(sheet, strings)
    if outputs := _outputs(sheet, packed, marks):
        steps = outputs.symbols, outputs.alphabet
        return labelled(packed, *steps, as_named=True, per_step=True, counts=counts)
    positions, texts = coded(marks.cells)
    as_named = heading(marks.title) == _AS_NAMED
    for text in texts:
        if (
            cause := "a label is missing." * (not text)
            if as_named
            else _mistake(text, texts[:_COMPARED])
        ):
            raise sheet.error(cause, marks.cells.index(text))
    return labelled(packed, positions, texts, as_named=as_named, counts=counts)


def _side_by_side(sheet: Sheet) -> Sample | None:
    """A column of accepted strings and one of rejected ones, if they are headed so."""
    titles = sorted(sheet.row(0), key=lambda title: not re.fullmatch(listed.ACCEPTED, title, re.I))
    if not re.fullmatch(f"{listed.ACCEPTED}\n{listed.REJECTED}", "\n".join(titles), re.I):
        return None
    rows = [(cell, top == titles[0]) for top, *cells in sheet.columns for cell in cells if cell]
    return Sample(_parted(Titled("", _unquoted([r[0] for r in rows]))), [r[1] for r in rows])


def _has_header(sheet: Sheet) -> bool:
    """Tell a header from a first row with a mistyped label, which must not be dropped."""
    row, rest = sheet.row(0), [set(column[1:_SAMPLED_ROWS]) for column in sheet.columns]
    for cell, below in zip(map(str.lower, row), rest, strict=True):
        # A word such as y heads its column only if the rest spell their labels otherwise.
        spellings = {cell, _OPPOSITES.get(cell, cell)} & set(map(str.lower, below))
        if is_label(cell) and all(map(is_label, below)) and (cell not in _OPPOSITES or spellings):
            return False
    strange = [not set(cell) <= set("".join(below)) for cell, below in zip(row, rest, strict=True)]
    named = [bool(cell and roles(cell) & {"string", "label", "index"}) for cell in row]
    if len(row) == 1:
        return named[0] and (strange[0] or len(row[0]) > 1)
    # A few rows show that a first one is strange only if they are labelled yes and no.
    telling = len(sheet.lines) > _TELLING_ROWS or any(
        each and all(map(is_label, each)) for each in rest
    )
    return any(map(min, named, strange)) or all(named) or (all(strange[-2:]) and telling)


def _named(columns: list[Titled], role: str) -> Titled | None:
    found = [column for column in columns if role in roles(column.title)]
    return found[0] if len(found) == 1 else None


def _by_content(sheet: Sheet, columns: list[Titled]) -> tuple[Titled, Titled]:
    """Of two columns, the labels are in the one that looks more like them; in a tie, the last."""
    if len(columns) != 2:
        raise sheet.source.error(
            f"of these {len(columns)} columns, which are the strings and the labels? "
            "Head them 'string' and 'label'."
        )
    heads = [cells[:_SAMPLED_ROWS] for _, cells in columns]
    misfits = [sum(not is_label(cell) for cell in head) for head in heads]
    fewer = len(set(heads[0])) ** 2 < len(set(heads[1])) and misfits[1]
    first = fewer or (misfits[0] < misfits[1] and 2 * misfits[0] < len(heads[0]))
    return (columns[1], columns[0]) if first else (columns[0], columns[1])


def _mistake(text: str, texts: list[str]) -> str:
    """Why a label is not to be taken as it stands. Other words than yes and no name classes."""
    words = [other.lower() for other in texts if is_label(other) and len(other) > 2]
    mistyped = words and not is_label(text) and get_close_matches(text.lower(), words, cutoff=0.7)
    stray = (
        {"0", "1"} <= set(texts) and not re.fullmatch("[-+]?[0-9]+", text) and not is_label(text)
    )
    if mistyped or stray or text.lower() in _ABSENT:
        return f"a label is 1 or 0, true or false, or + or -; not {shown(text)}. {_IF_CLASSES}"
    others = (other for other in texts if label_of(other) is False and other[0].isalnum())
    if label_of(text) is False and text[0] == "-" and (other := next(others, None)):
        return f"the label {shown(text)} is ambiguous beside {shown(other)}. {_IF_CLASSES}"
    return ""


def _counts(sheet: Sheet, cells: Column) -> Codes:
    for row, cell in enumerate(cells):
        if not re.fullmatch("[1-9][0-9]{0,11}", cell):
            raise sheet.error(f"a count is a whole number from 1 up, not {shown(cell)}.", row)
    return np.array(cells, np.int64)


def _unlabelled(sheet: Sheet, column: Titled) -> Strings:
    """Accepted strings alone."""
    ends = {cell.rpartition(" ")[2] for cell in column.cells}
    inner = {word for cell in column.cells[:_SAMPLED_ROWS] for word in cell.split()[:-1]}
    if inner and all(map(is_label, ends)) and not ends & inner and sheet.separator == WHOLE:
        raise sheet.error(
            "is the last word of each line its label? Put a tab or a comma before it."
        )
    return _strings(sheet, column)


def _outputs(sheet: Sheet, strings: Strings, marks: Titled) -> Strings | None:
    """The column as an output for each step, if it is that and not a label for each string."""
    title, head = heading(marks.title), marks.cells[:_SAMPLED_ROWS]
    declared = title.endswith(tuple(_SEPARATORS))
    if not declared and (title == _AS_NAMED or all(map(is_label, head))):
        return None
    _refuse_rounded(sheet, "" if declared else "\n".join(head))
    lengths = strings.lengths[: len(head)]
    outputs = _parted(Titled(marks.title, head))
    extra, varied = outputs.lengths - lengths, len(set(lengths.tolist())) > 1
    if varied and (extra == 1).all() and len(set(head)) > 2:
        raise sheet.error("each row has one output more than it has symbols. Drop the first.", 0)
    fits = 2 * np.count_nonzero(extra[lengths > 1] == 0) > np.count_nonzero(lengths > 1)
    if not (declared or (fits and (title.startswith("output") or (varied and not extra.any())))):
        return None
    outputs = _parted(marks)
    for row in np.flatnonzero(outputs.lengths != strings.lengths)[:1]:
        cause = f"this row has {strings.lengths[row]} symbols, but {outputs.lengths[row]} outputs."
        raise sheet.error(cause, row)
    return outputs


def _strings(sheet: Sheet, column: Titled) -> Strings:
    texts, joined = column.cells, "\n".join(column.cells)
    if heading(column.title).endswith(tuple(_SEPARATORS)):
        return _parted(column)
    _refuse_rounded(sheet, joined)
    texts = _unquoted(texts)
    spaced = [text for text in texts if " " in text] if " " in joined and "," not in joined else []
    if spaced and len({text for text in texts if len(text) > 1 and " " not in text}) > 3 * len(
        spaced
    ):
        raise sheet.error(
            "this string has a space in it, and most have none. If spaces part its symbols, "
            "head the column 'symbols (space-separated)'.",
            texts.index(spaced[0]),
        )
    return _parted(Titled("", texts))


def _unquoted(texts: Column) -> Column:
    """The strings without quotation marks round each, and without a name for the empty one."""
    joined = "\n".join(texts)
    if re.fullmatch(r"""(?:(?:'[^'\n]*'|"[^"\n]*")?(?:\n|\Z))++""", joined):
        texts = [text[1:-1] for text in texts]
    for name in (name for name in _EMPTY_NAMES if name in joined):
        # It is no name if other strings hold it or, where it is a plain word, any of its letters.
        is_word = name.isascii() and name.isalpha()
        is_string = is_word and not set(joined.replace(name, "")).isdisjoint(name + " ")
        if joined.count(name) == texts.count(name) and not is_string:
            texts = ["" if text == name else text for text in texts]
    return texts


def _refuse_rounded(sheet: Sheet, joined: str) -> None:
    rounded = "+" in joined and re.search(r"(?m)^[0-9](?:[.,][0-9]+)?[Ee]\+[0-9]+$", joined)
    if not rounded and re.fullmatch(r"(?:[01]+\.0\n+){2,}+[01]+\.0", joined):
        rounded = re.match(".*", joined)
    if rounded:
        raise sheet.error(
            f"a spreadsheet has rounded this string to the number {rounded[0]}. "
            "Format the column as text, and enter the strings again.",
            joined.count("\n", 0, rounded.start()),
        )


def _parted(column: Titled) -> Strings:
    """The cells' symbols: those between commas or spaces if there are any, or else characters."""
    texts, joined = column.cells, "".join(column.cells)
    for ending, separator in _SEPARATORS.items():
        if heading(column.title).endswith(ending):
            return parted(texts, separator)
    if "," in joined and all(map(_LIST.fullmatch, texts)):
        return parted([re.sub(r"""[][()'"]|,(?=\)$)""", "", text) for text in texts], ",")
    return parted(texts) if " " in joined else Strings.of(texts)


def write(sample: Sample, target: Target) -> str:
    """CSV with a header and 1 or 0; TSV as MLRegTest has it, with no header and TRUE or FALSE."""
    tabs = target.separator == "\t"
    ending, texts = _cells(sample.strings)
    columns = {f"symbols {ending}" if ending else "string": texts}
    if sample.per_step:
        ending, texts = _cells(Strings(sample.codes, sample.strings.offsets, sample.classes), True)
        columns[f"outputs {ending}"] = texts
    elif sample.kind == "dfa":
        columns["label"] = spelled(sample.codes, ["FALSE", "TRUE"] if tabs else ["0", "1"])
    else:
        columns[_AS_NAMED] = spelled(sample.codes, list(map(cell_text, sample.classes)))
    if (sample.counts != 1).any():
        columns["count"] = list(map(str, sample.counts.tolist()))
    bare = tabs and list(columns) == ["string", "label"] and "".join(sample.alphabet).isalnum()
    header = sheet_text([] if bare and texts else [columns], target.separator)
    return header + sheet_text(zip(*columns.values(), strict=True), target.separator)


def _cells(strings: Strings, apart: bool = False) -> tuple[str, Column]:
    """What a heading must say of how the symbols are parted, and the strings' cells."""
    letters = "".join(strings.alphabet)
    # Unless spaced out, these could spell a list, a name of the empty string or a rounded number.
    unclear = re.search("[ελ<,(.'\"]", letters) or ("+" in letters and "e" in letters.lower())
    if not unclear and any(set(name) <= set(letters) for name in _EMPTY_NAMES):
        unclear = not set(_EMPTY_NAMES).isdisjoint(map("".join, strings))
    ending, joint = "", ""
    if letters.split() != [letters] and letters:
        ending, joint = "(comma-separated)", ","
        for symbol in (s for s in strings.alphabet if "," in s or s != s.strip()):
            raise Unfit(f"cannot hold {shown(symbol)}: symbols are parted by blanks or by commas.")
    elif apart or unclear or not alphabets.is_characters(strings.alphabet):
        ending, joint = "(space-separated)", " "
    texts = list(map(joint.join, strings) if joint else map(str, strings))
    return ending, texts if letters.isalnum() else list(map(cell_text, texts))
