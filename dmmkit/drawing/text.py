"""Text in pictures: runs of upright and italic type with indices, and their width.

Pictures are set in Times. Its widths are listed here, so that a layout is the same everywhere and
no font is opened. An SVG states each text's width, to which a browser fits any other font.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from dmmkit.support.phrases import visible

INDEX_SCALE = 0.72  # The size of a subscript or a superscript, beside that of its line.
INDEX_DROP = {-1: 0.2, 0: 0.0, 1: -0.38}
"""How far below the baseline a subscript, plain text and a superscript stand, in ems."""

_WIDTHS = {  # In ems. Any other ASCII character is half an em wide.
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
_TOKEN = r"(~?)([^\W\d]\w*)(?:\[(k(?:[-+]\d+)?)\])?|(<->|->|.)"
"""A signal such as `~y[k-1]`, as its negation, its name and its time; or else one sign."""


class Span(NamedTuple):
    """A run of text in one style."""

    text: str
    italic: bool = False
    level: int = 0
    """-1 for a subscript, 1 for a superscript."""


Words = str | tuple[Span, ...]


@lru_cache(maxsize=_REMEMBERED)
def spans(words: Words) -> tuple[Span, ...]:
    """The runs of some words, with each character that no format can hold spelled out."""
    runs = (Span(words),) if isinstance(words, str) else words
    return tuple(run._replace(text=visible(run.text)) for run in runs)


@lru_cache(maxsize=_REMEMBERED)
def width(words: Words, size: float, bold: bool = False) -> float:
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


def wrapped(items: list[str], separator: str, most: float) -> list[str]:
    """Join items into lines that are about `most` ems wide."""
    lines = items[:1]
    for item in items[1:]:
        if width(lines[-1] + separator + item, 1) <= most:
            lines[-1] += separator + item
        else:
            lines[-1] += separator.rstrip()
            lines.append(item)
    return lines


def shortened(text: str, most: int) -> str:
    """Text without its middle, if it is long. Most of the end stays, which has the newest bits."""
    head = most // 4
    return text if len(text) <= most else f"{text[:head]}…{text[head + 1 - most :]}"


def indexed(letter: str, index: object, level: int = -1) -> tuple[Span, ...]:
    """An italic letter with a subscript, or at level 1 with a superscript."""
    return Span(letter, italic=True), Span(str(index), level=level)


def state_name(name: str) -> Words:
    """`q12` as mathematics sets it; any other name as it is."""
    return indexed(name[0], name[1:]) if re.fullmatch(r"[A-Za-z][0-9]+", name) else name


def formula(text: str) -> tuple[Span, ...]:
    """A formula, as `str` writes it, in mathematical type."""
    runs: list[Span] = []
    for bar, name, time, other in re.findall(_TOKEN, text):
        if name:
            runs += negated(signal(name, time)) if bar else signal(name, time)
        else:
            runs.append(Span(_SIGNS.get(other, other)))
    return tuple(runs)


def signal(name: str, time: str = "") -> tuple[Span, ...]:
    """A signal's name, with its number and its `time`, such as `k-1`, as a subscript."""
    time = time.replace("-", "−")
    if re.fullmatch(r"[A-Za-z][0-9]+", name):
        return indexed(name[0], f"{name[1:]}, {time}" if time else name[1:])
    index = [Span(time, level=-1)] if time else []
    return Span(name, italic=re.fullmatch(r"[A-Za-z]+", name) is not None), *index


def negated(name: tuple[Span, ...]) -> tuple[Span, ...]:
    """A signal's complement: a bar on a delayed input such as u₂, or a prime after any other."""
    if name[0] == Span("u", italic=True) and name[1:]:
        return name[0]._replace(text="ū"), *name[1:]
    return *name, Span("′")


def joined(parts: Iterable[tuple[Span, ...]], separator: str) -> tuple[Span, ...]:
    return tuple(run for part in parts for run in (Span(separator), *part))[1:]
