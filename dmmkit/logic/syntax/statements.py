"""A text's equations: what each defines, and where its formula lies."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from dmmkit.errors import FormulaError
from dmmkit.logic.syntax.names import BRACKETED, LETTER, MINUS, NAME, clocks_of, is_clock

_OPENING = r"\s*+(?:\$\$?|\\\[|\\\(|\\begin\{(?:equation|align|aligned|gather)\*?\})?\s*+"
_ASSIGN = r"(?:assign\s+(?=\w))?"
_LIST = rf"{NAME}(?:\s*,\s*{NAME})*"
_NEXT = r"[+⁺*]|\^[+*]|\^\{[+*]\}|\s*\(next\)"
_HEAD = re.compile(
    rf"{_OPENING}{_ASSIGN}(?:(?P<name>{NAME}?)(?:(?P<next>{_NEXT})|(?P<index>{BRACKETED})"
    rf"|\s*\((?P<arguments>[^()=]*)\))?\s*[:&]?=(?![=>])"
    rf"|inputs?:?[ \t]+(?P<inputs>{_LIST})(?=[ \t]*[;\n]))"
)
_SEPARATOR = re.compile(r"(?:(?<!\\)[;,]|\n|\\\\)\s*")
# Matched on the last few characters only: an equation's number, closing delimiter and full stop.
_TAIL = re.compile(
    r"[.,;]?\s*(?:\\q?quad\s*\([0-9]+\)|\\tag\{[^{}]*\}|(?<=\s)\((?:[2-9]|[0-9]{2,})\))?\s*"
    r"(?:\$\$?|\\\]|\\\)|\\end\{[a-z]+\*?\})?[.,;]?\s*\Z"
)
_TAIL_LENGTH = 60
_PRIMED_TIME = rf"(?:_\{{|[\[(])\s*(?:[ktni]|{LETTER}\s*[-−–]\s*[0-9]+)\s*[\])}}]"
_COMPOSED = re.compile("[\U0001d400-\U0001d7ffĀāĒēḠḡĪīŌōŪūȲȳ]")  # Fonts of PDFs; barred letters.
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"_\{\s*([0-9]+)\s*\}(?![0-9])", r"_\1"),
        (rf"(?<={LETTER})[\u0304\u0305]([0-9]+|\[[0-9]+\]|\([0-9]+\)|)", r"\1'"),
        (
            rf"(?<=\w)(['’′]+)(_[0-9]+|_[ktni](?![a-z]{{2}})|{_PRIMED_TIME}|[₀-₉]+|[ₖₜₙ](?:₋[₀-₉]+)?)",
            r"\2\1",
        ),
    )
]
_LOWERED = re.compile("(?<![₋₊₀-₉])[₀-₉]+(?![₀-₉0-9])")


class Statement(NamedTuple):
    """`name` and its `subscript` stand at `head`, and the formula from `begin` to `end`."""

    name: str
    subscript: str
    head: int
    begin: int
    end: int
    declared: tuple[str, ...] = ()
    """The inputs that it lists: `F(A,B) = …`, or with no formula `inputs a, b`."""

    @property
    def is_declaration(self) -> bool:
        return bool(self.declared) and not self.name

    @property
    def time(self) -> int:
        """1 for a register's next value, and less than 0 for a past one."""
        digits = re.sub(r"[^0-9]", "", unicodedata.normalize("NFKC", self.subscript))[:9]
        if any(sign in self.subscript for sign in MINUS):
            return -int(digits)
        return int(digits or 1) if re.search("[+₊]", self.subscript) else 0

    @property
    def is_at_fixed_time(self) -> bool:
        """As in `y[-1] = 1` and `c[0] = 1`."""
        return re.fullmatch(r"_?[\[({]\s*(?:[-−–]\s*[0-9]+|0)\s*[\])}]", self.subscript) is not None


def plain(text: str) -> str:
    """With fewer spellings: `x₁` as `x1`, `x_{1}` as `x_1`, `x̄1` as `x1'`, `A'(t)` as `A(t)'`."""

    def decomposed(found: re.Match[str]) -> str:
        return unicodedata.normalize("NFKD", found[0])

    text = _COMPOSED.sub(decomposed, text)
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    return _LOWERED.sub(decomposed, text)


def statements(text: str) -> Iterator[Statement]:
    """A separator parts two equations only where the second's head follows it."""
    head, clocks = _HEAD.match(text), clocks_of(text)
    begin = head.end() if head else re.match(_OPENING, text).end()  # type: ignore[union-attr]
    for separator in _SEPARATOR.finditer(text):
        if separator.start() >= begin and (following := _HEAD.match(text, separator.end())):
            yield _statement(text, clocks, head, begin, separator.start())
            head, begin = following, following.end()
    yield _statement(text, clocks, head, begin, len(text))


def _statement(
    text: str, clocks: set[str], head: re.Match[str] | None, begin: int, end: int
) -> Statement:
    last = begin + len(text[begin:end].rstrip())
    end = _TAIL.search(text, max(begin, last - _TAIL_LENGTH), end).start()  # type: ignore[union-attr]
    if head is None:
        return Statement("", "", begin, begin, end)
    index = "+" if head["next"] else head["index"] or ""
    listed = head["arguments"] or head["inputs"] or ""
    name = head["name"] or ""
    if (letter := re.fullmatch(rf"\(\s*({LETTER})\s*\)", index)) and not is_clock(
        letter[1], clocks
    ):
        index, listed = "", letter[1]  # F(x) is a function of x.
    elif (parts := re.fullmatch(rf"(.+)_({LETTER})", name)) and is_clock(
        parts[2], clocks, parts[1]
    ):
        name = parts[1]
    declared = tuple(re.split(r"\s*,\s*", listed.strip()))
    are_taps = re.fullmatch(r"(?:u_?[0-9]+[\s,]*)+", listed) and "u" in text[begin:end] and name
    if are_taps or not all(re.fullmatch(NAME, each) for each in declared):
        declared = ()
    elif len(set(declared)) < len(declared):
        raise error_at(text, head.start(), "an input is listed twice.")
    return Statement(name, index, head.start("name" if name else "inputs"), begin, end, declared)


def error_at(text: str, position: int, message: str) -> FormulaError:
    """An error that shows the line around `position`, with a caret under it."""
    line_start = text.rfind("\n", 0, position) + 1
    line, column = text[line_start:].split("\n", 1)[0].replace("\t", " "), position - line_start
    first = max(0, column - 50)
    before = ("…" if first else "") + line[first:column]
    after = line[column : column + 25] + ("…" if len(line) > column + 25 else "")
    place = f"column {column + 1}"
    if "\n" in text.strip():
        place = f"line {text.count(chr(10), 0, position) + 1}, {place}"
    return FormulaError(f"Formula, {place}: {message}\n  {before}{after}\n  {' ' * len(before)}^")
