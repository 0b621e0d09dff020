"""Samples that are typed as lists, with no column of labels.

In StaMinA's format `+` or `-` stands before each string. Other lists stand under titles such as
"Accepted:" and "Rejected:". A bare list, with a string on each line, holds accepted strings alone.
"""

import re

import numpy as np

from dmmkit.data.sample import Sample
from dmmkit.formats.reading import Claim, Document
from dmmkit.formats.samples.symbols import strings_of
from dmmkit.formats.source import shown
from dmmkit.formats.stating import described, stated
from dmmkit.formats.text.cells import BLANKS, WHOLE_LINES, separator_of
from dmmkit.formats.text.grid import grid_of
from dmmkit.formats.text.header import Column, table_of
from dmmkit.formats.text.labels import is_label

ACCEPTED = r"(?i:(?:positive|pos|accept(?:ed|ing|s)?)(?: (?:strings|words|examples|samples))?)"
REJECTED = r"(?i:(?:negative|neg|reject(?:ed|ing|s)?)(?: (?:strings|words|examples|samples))?)"
_TITLED = re.compile(rf"[# ]*(?:({ACCEPTED})|{REJECTED})(?: *[:=](.*)| *)")
_SIGNED = re.compile(r" *(?:(\+)|-)(?: ([^\t]*))?")
# A heading, a code fence, a sentence or an arrow shows that a text is no list of strings.
_DOCUMENT = re.compile(r"(?m)^(?:[%#]+ \w|```|-+> ?\w|→ ?\w)|\w \w+[.:]$| -+> |^(?i:state) .* ")


def claim(document: Document) -> Claim | None:
    lines = [line for line in document.source.head.split("\n") if line.strip()]
    if all(map(_SIGNED.fullmatch, lines)):
        return Claim.SIGNED
    titles = [found for line in lines if (found := _TITLED.fullmatch(line))]
    is_titled = _TITLED.fullmatch(lines[0]) and not all(title[1] for title in titles)
    return Claim.SIGNED if is_titled and "\t" not in lines[0] else None


def read(document: Document) -> Sample:
    source, is_accepted = document.source, True
    is_signed = source.text.lstrip()[0] in "+-"
    texts, labels = [], []
    for number, line in enumerate(source.text.split("\n"), 1):
        if found := (_SIGNED if is_signed else _TITLED).fullmatch(line):
            is_accepted, line = bool(found[1]), found[2] or ""
        elif is_signed and line.strip():
            raise source.error("expected + or -, and then a string.", number)
        if is_signed:
            listed = [line.strip()] if found else []
        else:
            listed = [text.strip() for text in line.strip("{}[] ").split(",") if text.strip()]
        texts += listed
        labels += [is_accepted] * len(listed)
    sample = Sample(strings_of(Column("", texts)), labels)
    return stated(sample, f"lists of accepted and rejected strings: {described(sample)}")


def claim_bare(document: Document) -> Claim | None:
    is_cut = separator_of(document.source.head) not in (WHOLE_LINES, BLANKS)
    return None if is_cut or document.source.path.suffix in (".md", ".tex") else Claim.ANY_TEXT


def read_bare(document: Document) -> Sample:
    table = table_of(grid_of(document.source, WHOLE_LINES), 0)
    texts = table.columns[0].cells
    if found := _DOCUMENT.search(joined := "\n".join(texts)):
        row = joined.count("\n", 0, found.start())
        raise table.error(f"{shown(texts[row])} is neither a row of a table nor a string.", row)
    ends = {text.rpartition(" ")[2] for text in texts}
    others = (word for text in texts for word in text.split()[:-1])
    if " " in joined and all(map(is_label, ends)) and ends.isdisjoint(others):
        raise table.error("is the last word of each line its label? Put a comma before it.")
    sample = Sample(strings_of(table.columns[0], table), np.ones(len(texts), bool))
    return stated(sample, f"accepted strings, one on each line: {described(sample)}")
