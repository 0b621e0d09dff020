"""Labelled strings in CSV and TSV, MLRegTest's among them."""

import re
from pathlib import Path

import numpy as np

from dmmkit.data import alphabets
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings, check_size, offsets_of
from dmmkit.formats.source import Source, shown
from dmmkit.formats.states.diagram import coded, spelled
from dmmkit.formats.text.labels import (
    LABEL_HEADINGS,
    SPACED,
    STRING_HEADINGS,
    heading,
    is_label,
    label_of,
)
from dmmkit.formats.text.sheet import Column, Sheet, cell_text, sheet_text
from dmmkit.formats.values import Unfit

_ITEMS = r"""(?:(?:[\w.+-]+|'[^\s,'()[\]]+')(?:, ?(?=.)|(?![\w'])))*+"""
_LIST = re.compile(rf"{_ITEMS}|\[{_ITEMS}\]|\({_ITEMS}\)")  # As in a,b or ['a', 'b'].
_OPPOSITES = {"y": "n", "t": "f", "f": "t", "accept": "reject", "accepted": "rejected"}
_SIGNED_LINE = re.compile(r"^[ \t]*([+-])(?:[ \t](.*))?$", re.MULTILINE)


def read(source: Source) -> Sample:
    if is_signed(source.text):
        return _read_signed(source)
    sheet = source.sheet
    if len(sheet.columns) < 2:
        raise sheet.error("expected a string and its label on each row.", 0)
    strings, marks = _string_and_label_columns(sheet)
    spaced = False
    if _is_heading(strings, marks):
        spaced = heading(strings[0]) == SPACED
        sheet.drop_first_row()
    positions, texts = coded(marks)
    for text in texts:
        if not is_label(text):
            cause = f"a label is 1 or 0, true or false, or + or -; not {shown(text)}."
            raise sheet.error(cause, marks.index(text))
    negatives = [text for text in texts if not label_of(text)]
    for dashed in (text for text in negatives if text[0] == "-"):
        if other := next((text for text in negatives if text[0].isalnum()), None):
            cause = f"the label {shown(dashed)} is ambiguous beside {shown(other)}: is it missing?"
            raise sheet.error(cause, marks.index(dashed))
    labels = np.array([label_of(text) for text in texts], bool)[positions]
    packed = _spaced(strings) if spaced else _strings(sheet, strings)
    return Sample(packed, labels)


def is_signed(text: str) -> bool:
    """StaMinA's form: `+` or `-`, then the symbols, with blanks between them."""
    head = [line for line in text[:2000].split("\n") if line.strip()]
    return all(map(_SIGNED_LINE.match, head)) and not any("\t" in line for line in head)


def _read_signed(source: Source) -> Sample:
    texts, labels = [], []
    for number, line in enumerate(source.text.split("\n"), 1):
        if found := _SIGNED_LINE.match(line):
            texts.append((found[2] or "").strip())
            labels.append(found[1] == "+")
        elif line.strip():
            raise source.error("expected + or -, and then a string.", number)
    strings = _spaced(texts) if any(" " in text for text in texts) else Strings.of(texts)
    return Sample(strings, labels)


def _string_and_label_columns(sheet: Sheet) -> tuple[Column, Column]:
    columns, headings = sheet.columns, [heading(cell) for cell in sheet.row(0)]
    named = [
        [column for column, name in zip(columns, headings, strict=True) if name in known]
        for known in (STRING_HEADINGS, LABEL_HEADINGS)
    ]
    if len(named[0]) == len(named[1]) == 1:
        return named[0][0], named[1][0]
    if len(columns) == 3 and not headings[0] and all(map(str.isdigit, columns[0][1:])):
        columns = columns[1:]  # A data frame's index.
    if len(columns) != 2:
        raise sheet.error(
            f"of these {len(columns)} columns, which are the strings and the labels? "
            "Head them 'string' and 'label'.",
            0,
        )
    # The labels are in the column that looks more like them; in a tie, the last.
    misfits = [sum(not is_label(cell) for cell in c[1:1000] or c) for c in columns]
    return (columns[1], columns[0]) if misfits[0] < misfits[1] else (columns[0], columns[1])


def _is_heading(strings: Column, marks: Column) -> bool:
    """Tell a header from a first row with a mistyped label, which must not be dropped."""
    if is_label(marks[0]):  # It heads its column only if the rest spell their labels otherwise.
        first, rest = marks[0].lower(), {mark.lower() for mark in marks[1:1000]}
        if first not in _OPPOSITES or rest & {first, _OPPOSITES[first]}:
            return False
    if heading(strings[0]) in STRING_HEADINGS or heading(marks[0]) in LABEL_HEADINGS:
        return True
    return bool(marks[0]) and not set(strings[0]) <= set("".join(strings[1:1000]))


def _strings(sheet: Sheet, texts: Column) -> Strings:
    """The cells' symbols: those between commas or spaces if there are any, or else characters."""
    joined = "\n".join(texts)
    if "+" in joined and (rounded := re.search(r"(?m)^[0-9](?:[.,][0-9]+)?[Ee]\+[0-9]+$", joined)):
        raise sheet.error(
            f"a spreadsheet has rounded this string to the number {rounded[0]}. "
            "Format the column as text, and enter the strings again.",
            joined.count("\n", 0, rounded.start()),
        )
    for name in ("ε", "λ", "<eps>", "<empty>"):
        # A name for the empty string, unless it is also a part of other strings.
        if name in joined and joined.count(name) == texts.count(name):
            texts = ["" if text == name else text for text in texts]
    if "," in joined and all(map(_LIST.fullmatch, texts)):
        return _spaced([re.sub(r"""[][(),'"]""", " ", text) for text in texts])
    if " " not in joined:
        return Strings.of(texts)
    spaced = [text for text in texts if " " in text]
    whole = {text for text in texts if len(text) > 1 and " " not in text}
    if len(whole) > 3 * len(spaced):
        raise sheet.error(
            "this string has a space in it, and most have none. If spaces part its symbols, "
            f"head the column '{SPACED}'.",
            texts.index(spaced[0]),
        )
    return _spaced(texts)


def _spaced(texts: Column) -> Strings:
    lengths = np.fromiter(map(len, map(str.split, texts)), np.int64, len(texts))
    check_size(len(texts), int(lengths.sum()))
    used: list[str] = []
    parts = [np.zeros(0, np.int32)]
    for first in range(0, len(texts), 2**16):
        codes, used = coded(" ".join(texts[first : first + 2**16]).split(), used)
        parts.append(codes)
    alphabet = (
        alphabets.BINARY if set(used) <= set(alphabets.BINARY) else alphabets.sorted_alphabet(used)
    )
    return Strings(np.concatenate(parts), offsets_of(lengths), used).over(alphabet)


def write(sample: Sample, path: Path, separator: str) -> str:
    """CSV with a header and 1 or 0; TSV as MLRegTest has it, with no header and TRUE or FALSE."""
    for symbol in sample.alphabet:
        if symbol.split() != [symbol]:
            raise Unfit(f"cannot hold the symbol {shown(symbol)}, which has a blank in it.")
    letters = "".join(sample.alphabet)
    # Unless spaced out, these could spell a list, a name of the empty string or a rounded number.
    unclear = re.search("[ελ<,]", letters) or ("+" in letters and "e" in letters.lower())
    spaced = bool(unclear) or not alphabets.is_characters(sample.alphabet)
    texts = list(map(" ".join, sample.strings) if spaced else map(str, sample.strings))
    if not letters.isalnum():
        texts = list(map(cell_text, texts))
    labels = spelled(sample.labels.view(np.int8), ["FALSE", "TRUE"] if separator == "\t" else "01")
    bare = separator == "\t" and not spaced and letters.isalnum() and texts
    header = [] if bare else [(SPACED if spaced else "string", "label")]
    return sheet_text(header, separator) + sheet_text(zip(texts, labels, strict=True), separator)
