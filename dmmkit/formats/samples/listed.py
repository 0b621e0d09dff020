"""Samples that are typed as lists, with no column of labels.

In StaMinA's format `+` or `-` stands before each string, and a sign alone is the empty string.
Other lists stand under titles such as "Accepted:" and "Rejected:", parted by commas or line ends.
"""

import re

from dmmkit.data.sample import Sample
from dmmkit.formats.samples.symbols import strings_of
from dmmkit.formats.source import Source

_TITLE = "(?i:(?:should (?:be )?)?(?:{}(?:ed|ing|s)?)(?: (?:strings|words|examples|samples))?)"
ACCEPTED = _TITLE.format("positive|pos|valid|members|accept")
REJECTED = _TITLE.format("negative|neg|invalid|non-?members|reject")
_TITLED = re.compile(rf"[# ]*(?:(?P<accepted>{ACCEPTED})|{REJECTED})(?: *[:=](?P<rest>.*)| *)")
_SIGNED = re.compile(r" *(?:(?P<accepted>\+)|-)(?: (?P<rest>[^\t]*))?")


def is_named(head: str) -> bool:
    """Say whether a file's first lines all have a sign, or have titles and one is "Rejected"."""
    lines = [line for line in head.split("\n") if line.strip()]
    if all(map(_SIGNED.fullmatch, lines)):
        return True
    titles = [found for line in lines if (found := _TITLED.fullmatch(line))]
    has_rejected = any(title["accepted"] is None for title in titles)
    return bool(_TITLED.fullmatch(lines[0])) and has_rejected and "\t" not in lines[0]


def read(source: Source) -> Sample:
    is_accepted, is_signed = True, source.text.lstrip()[0] in "+-"
    texts, labels = [], []
    for number, line in enumerate(source.text.split("\n"), 1):
        if found := (_SIGNED if is_signed else _TITLED).fullmatch(line):
            is_accepted, line = bool(found["accepted"]), found["rest"] or ""
        elif is_signed and line.strip():
            raise source.error("expected + or -, and then a string.", number)
        if is_signed:
            listed = [line.strip()] if found else []
        else:
            listed = [text.strip() for text in line.strip("{}[] ").split(",") if text.strip()]
        texts += listed
        labels += [is_accepted] * len(listed)
    return Sample(strings_of(texts), labels)
