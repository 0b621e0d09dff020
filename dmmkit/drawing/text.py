"""Text in pictures: runs of upright and italic type, subscripts, and their width.

Pictures are set in Times. Its widths are listed here, so that a layout is the same everywhere and
no font is opened. Widths are in ems, which are multiples of the size of the type.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from dmmkit.support.phrases import visible

DONT_CARE = "–"
INDEX_SCALE = 0.72  # The size of a subscript or a superscript, beside that of its line.
_WIDTHS = {  # From the metrics of Times, in thousandths. Any other ASCII character is half an em.
    character: width / 1000
    for characters, width in (
        ("|", 200), (" ,.·′", 250), ("/:;\\ijlt", 278), ("!'()-I[]`fr‘’", 333), ("Js", 389),
        ('"', 408), ("?acez", 444), ("^", 469), ("{}", 480), ("–ū", 500), ("~", 541), ("FPS", 556),
        ("+<=>−×¬", 564), ("ELTZ", 611), ("BCR", 667), ("ADGHKNOQUVXYw", 722), ("&m⊕", 778),
        ("%", 833), ("M", 889), ("@", 921), ("W", 944), ("…→↔", 1000),
    )
    for character in characters
}  # fmt: skip
_BOLD = 1.06  # About how much wider bold type is.
_REMEMBERED = 1024  # Texts. A diagram has few different labels, and measures each many times.
_SIGNS = {"<->": "↔", "->": "→", "^": "⊕", "~": "¬"}
_NUMBERED = r"[A-Za-z][0-9]+"  # A name such as q12, whose number is set as a subscript.
_TOKEN = r"""(?x)
      (~?) ([^\W\d]\w*)           # A signal's name, which may be negated,
      (?:\[ (k(?:[-+]\d+)?) \])?  # and may have a time, such as [k-1];
    | (<->|->|.)                  # or else one sign.
"""


class Span(NamedTuple):
    """A run of text in one style."""

    text: str
    italic: bool = False
    level: int = 0  # -1 for a subscript, and 1 for a superscript.


Words = str | tuple[Span, ...]


@lru_cache(maxsize=_REMEMBERED)
def spans(words: Words) -> tuple[Span, ...]:
    """The runs of some words, with each character that no format can hold spelled out."""
    runs = (Span(words),) if isinstance(words, str) else words
    return tuple(run._replace(text=visible(run.text)) for run in runs)


@lru_cache(maxsize=_REMEMBERED)
def width(words: Words, size: float = 1, bold: bool = False) -> float:
    ems = sum(
        (INDEX_SCALE if run.level else 1) * sum(map(_character_width, run.text))
        for run in spans(words)
    )
    return ems * size * (_BOLD if bold else 1)


def _character_width(character: str) -> float:
    if character.isascii() or character in _WIDTHS:
        return _WIDTHS.get(character, 0.5)
    # Chinese characters and their like are square. Others are guessed to be as wide as a letter.
    return 1.0 if unicodedata.east_asian_width(character) in "WF" else 0.54


def wrapped(items: list[str], separator: str, ems: float) -> list[str]:
    """Join items into lines that are about `ems` wide."""
    lines = items[:1]
    for item in items[1:]:
        if width(lines[-1] + separator + item) <= ems:
            lines[-1] += separator + item
        else:
            lines[-1] += separator.rstrip()
            lines.append(item)
    return lines


def shortened(text: str, most: int) -> str:
    """Text without its middle, if it is long. Most of the end stays, which has the newest bits."""
    head = most // 4
    return text if len(text) <= most else f"{text[:head]}…{text[head + 1 - most :]}"


def state_name(name: str) -> Words:
    """`q12` as mathematics sets it; any other name as it is."""
    return signal(name) if re.fullmatch(_NUMBERED, name) else name


def formula(text: str) -> tuple[Span, ...]:
    """A formula, as `str` writes it, in mathematical type."""
    runs: list[Span] = []
    for negation, name, time, other in re.findall(_TOKEN, text):
        if name:
            runs += negated(signal(name, time)) if negation else signal(name, time)
        else:
            runs.append(Span(_SIGNS.get(other, other)))
    return tuple(runs)


def signal(name: str, time: str = "") -> tuple[Span, ...]:
    """A signal's name, with its number and its `time`, such as `k-1`, as a subscript."""
    name, number = (name[0], name[1:]) if re.fullmatch(_NUMBERED, name) else (name, "")
    subscript = ", ".join(filter(None, [number, time.replace("-", "−")]))
    index = [Span(subscript, level=-1)] if subscript else []
    return Span(name, italic=re.fullmatch(r"[A-Za-z]+", name) is not None), *index


def negated(name: tuple[Span, ...]) -> tuple[Span, ...]:
    """A signal's complement: a bar on a delayed input such as u₂, or a prime after any other."""
    if name[0] == Span("u", italic=True) and name[1:]:
        return name[0]._replace(text="ū"), *name[1:]
    return *name, Span("′")


def joined(parts: Iterable[tuple[Span, ...]], separator: str) -> tuple[Span, ...]:
    """Like `str.join`. Every part gets a separator before it, and the first of those is dropped."""
    return tuple(run for part in parts for run in (Span(separator), *part))[1:]
