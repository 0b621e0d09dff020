"""Samples that are typed as lists, with no column of labels."""

import re

from dmmkit.formats.source import Source

ACCEPTED = r"(?:positive|pos|accept(?:ed|ing|s)?)(?: (?:strings|words|examples|samples))?"
REJECTED = r"(?:negative|neg|reject(?:ed|ing|s)?)(?: (?:strings|words|examples|samples))?"
_TITLE = rf"(?i:[# ]*(?:({ACCEPTED})|{REJECTED})(?: *[:=](.*)| *$))"
_SIGNED = r"\A\s*+(?:[+-](?: [^\t\n]*)?(?:\n\s*|\Z))+\Z"
SIGNATURE = rf"{_SIGNED}|\A\s*+(?=(?s:.*?)^[# ]*(?i:{REJECTED}) *(?:[:=]|$))(?!.*\t){_TITLE}"
"""StaMinA's `+` or `-` before each string, or lists under titles such as `Accepted:`."""


def read(source: Source) -> tuple[list[str], list[bool]]:
    """The strings as they are typed, and whether each is accepted."""
    texts, labels, accepted = [], [], True
    signed = re.match(_SIGNED, source.head().text)
    form = re.compile(r"[ \t]*([+-])(?: (.*))?" if signed else _TITLE)
    for number, line in enumerate(source.text.split("\n"), 1):
        found = form.fullmatch(line)
        if signed and found:
            accepted, listed = found[1] == "+", [(found[2] or "").strip()]
        elif signed and line.strip():
            raise source.error("expected + or -, and then a string.", number)
        else:
            accepted, rest = (bool(found[1]), found[2] or "") if found else (accepted, line)
            listed = [text.strip() for text in rest.strip("{}[] ").split(",") if text.strip()]
        texts += listed
        labels += [accepted] * len(listed)
    return texts, labels
