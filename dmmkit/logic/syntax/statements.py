"""Splitting a text into statements, before any formula is parsed.

A statement is an equation, such as `c[k+1] = a b`, or a declaration, such as `inputs a, b` or
`outputs y`. An equation's *head* is its left side with the equals sign; a lone formula may have
none. Text pasted from a paper may be wrapped in LaTeX delimiters and carry an equation number,
which are skipped. The cost is linear in the length of the text.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from dmmkit.errors import FormulaError
from dmmkit.logic.syntax.names import (
    BRACKETED,
    LETTER,
    MINUS,
    NAME,
    is_time_letter,
    time_letters_of,
)

# All the white space at a place. The lookahead stops backtracking, which would be quadratic.
_SPACE = r"\s*(?!\s)"
_LATEX_OPENING = r"\$\$?|\\\[|\\\(|\\begin\{(?:equation|align|aligned|gather)\*?\}"
_OPENING = rf"{_SPACE}(?:(?:{_LATEX_OPENING}){_SPACE})?"
_ASSIGN = r"(?:assign\s+(?=\w))?"  # Verilog's keyword may come before a head.
_NAMES = rf"{NAME}(?:\s*,\s*{NAME})*"
_NEXT = r"[+⁺*]|\^[+*]|\^\{[+*]\}|\s*\(next\)"  # The marks of a next value, as in Q+ or Q(next).
_SHORTEST_NAME = NAME + "?"  # NAME ends in a repeat, which this makes lazy, to leave an index over.
_HEAD = re.compile(
    rf"{_OPENING}{_ASSIGN}(?:"
    rf"(?P<name>{_SHORTEST_NAME})"  # Either a name, perhaps with one of three things after it:
    rf"(?:(?P<next>{_NEXT})"  # Q+,
    rf"|(?P<index>{BRACKETED})"  # c[k+1],
    r"|\s*\((?P<arguments>[^()=]*)\))?"  # or F(a, b),
    r"\s*[:&]?=(?![=>])"  # and then =, := or LaTeX's &=, but not == or =>.
    rf"|(?P<role>input|output)s?:?[ \t]+(?P<names>{_NAMES})"  # Or a declaration: `inputs a, b`,
    r"(?=[ \t]*[;\n]|(?<!\s)[ \t]*\Z))"  # with nothing more in its statement.
)
# A semicolon, a comma or a line's end. LaTeX's `\\` is one too, but its spaces `\;` and `\,` are
# not.
_SEPARATOR = re.compile(r"(?:(?<!\\)[;,]|\n|\\\\)\s*")
# What may follow a formula, with punctuation before and after it.
_TAIL = re.compile(
    r"[.,;]?\s*"
    r"(?:\\q?quad\s*\([0-9]+\)|\\tag\{[^{}]*\}"  # An equation's number in LaTeX,
    r"|(?<=\s)\((?:[2-9]|[0-9]{2,})\))?\s*"  # or a bare one, but not (0) or (1), the constants.
    r"(?:\$\$?|\\\]|\\\)|\\end\{[a-z]+\*?\})?"  # LaTeX's closing delimiter.
    r"[.,;]?\s*\Z"
)
_TAIL_LENGTH = 60  # A number and a delimiter fit in this. Searching further back is quadratic.
# The time after a prime, as in `A'(t)` or `x'[k-1]`. The letters k, t, n and i usually mean time.
_PRIMED_TIME = rf"(?:_\{{|[\[(])\s*(?:[ktni]|{LETTER}\s*[-−–]\s*[0-9]+)\s*[\])}}]"
# The mathematical fonts of PDFs, and letters that have their bar built in.
_COMPOSED = re.compile("[\U0001d400-\U0001d7ffĀāĒēḠḡĪīŌōŪūȲȳ]")
# `normalized` respells each of these, and gives an example of it.
_BRACED_NUMBER = re.compile(r"_\{\s*([0-9]+)\s*\}(?![0-9])")
_BRACED_PIN = re.compile(r"\b([DTJKSR])_\{\s*([A-Z])_?([0-9]*)\s*\}")
_DECLARED_BUS = re.compile(rf"({NAME})\[([0-9]{{1,3}}) ?(?:\.\.|:) ?([0-9]{{1,3}})\]")
_OVERBAR = re.compile(rf"(?<={LETTER})[\u0304\u0305]([0-9]+|\[[0-9]+\]|\([0-9]+\)|)")
_PRIME_BEFORE_INDEX = re.compile(
    rf"(?<=\w)(['’′]+)(_[0-9]+|_[ktni](?![a-z]{{2}})|{_PRIMED_TIME}|[₀-₉]+|[ₖₜₙ](?:₋[₀-₉]+)?)"
)
_SUBSCRIPT_DIGITS = re.compile("(?<![₋₊₀-₉])[₀-₉]+(?![₀-₉0-9])")


class Statement(NamedTuple):
    """An equation or a declaration. `head`, `begin` and `end` are positions in the text."""

    head: int
    begin: int
    """The formula is `text[begin:end]`."""
    end: int
    name: str = ""
    """The name that an equation defines, if it has a head."""
    subscript: str = ""
    """What follows that name, such as `[k+1]`. Every mark of a next value, as in `Q*`, is `+`."""
    inputs: tuple[str, ...] = ()
    """The inputs that it lists, as `inputs a, b` and `F(a,b) = …` do."""
    outputs: tuple[str, ...] = ()

    @property
    def time(self) -> int:
        """The step that it defines: 0 is the present, 1 the next, and -1 the one before."""
        # Nine digits are past every limit already, and more could be too many to convert.
        digits = re.sub(r"[^0-9]", "", unicodedata.normalize("NFKC", self.subscript))[:9]
        if any(sign in self.subscript for sign in MINUS):
            return -int(digits)
        # The bare + of `Q+` is one step.
        return int(digits or 1) if re.search("[+₊]", self.subscript) else 0

    @property
    def is_at_fixed_time(self) -> bool:
        """Whether its subscript is 0 or below, as in the start values `y[-1]` and `c[0]`."""
        return re.fullmatch(r"_?[\[({]\s*(?:[-−–]\s*[0-9]+|0)\s*[\])}]", self.subscript) is not None


def normalized(text: str) -> str:
    """Respell the text, so that the later stages meet fewer spellings of each thing."""

    def decomposed(found: re.Match[str]) -> str:
        return unicodedata.normalize("NFKD", found[0])

    text = _COMPOSED.sub(decomposed, text)
    text = _BRACED_NUMBER.sub(r"_\1", text)  # x_{1} becomes x_1.
    text = _BRACED_PIN.sub(r"\1_\2\3", text)  # J_{A}, an input of the flip-flop A, becomes J_A.
    for name in {bus[1] for bus in _DECLARED_BUS.finditer(text)}:  # Then S[1] is S1, and no delay.
        text = re.sub(rf"(?<!\w){name}\[([0-9]+)\]", rf"{name}\1", text)
    text = _DECLARED_BUS.sub(lambda bus: ", ".join(bus_bits(bus[0])), text)  # S[1:0] is S1, S0.
    text = _OVERBAR.sub(r"\1'", text)  # x̄1 becomes x1'.
    text = _PRIME_BEFORE_INDEX.sub(r"\2\1", text)  # A'(t) becomes A(t)'.
    return _SUBSCRIPT_DIGITS.sub(decomposed, text)  # x₁ becomes x1.


def bus_bits(text: str) -> list[str]:
    """Name the bits of a bus: `S[1..0]` and `S[1:0]` are S1 and S0. Any other text has none."""
    if (bus := _DECLARED_BUS.fullmatch(text)) is None:
        return []
    first, last = int(bus[2]), int(bus[3])
    step = 1 if first < last else -1
    return [f"{bus[1]}{bit}" for bit in range(first, last + step, step)]


def statements(text: str) -> Iterator[Statement]:
    """Split the text. A comma or a line's end separates two statements only if a head follows."""
    head, time_letters = _HEAD.match(text), time_letters_of(text)
    begin = head.end() if head else re.match(_OPENING, text).end()  # type: ignore[union-attr]
    for separator in _SEPARATOR.finditer(text):
        if separator.start() >= begin and (following := _HEAD.match(text, separator.end())):
            yield _statement(text, time_letters, head, begin, separator.start())
            head, begin = following, following.end()
    yield _statement(text, time_letters, head, begin, len(text))


def _statement(
    text: str, time_letters: set[str], head: re.Match[str] | None, begin: int, end: int
) -> Statement:
    """Make the statement that has this head, if any, and the formula `text[begin:end]`."""
    last = begin + len(text[begin:end].rstrip())
    end = _TAIL.search(text, max(begin, last - _TAIL_LENGTH), end).start()  # type: ignore[union-attr]
    if head is None:
        return Statement(head=begin, begin=begin, end=end)
    name, listed = head["name"] or "", head["arguments"] or head["names"] or ""
    subscript = "+" if head["next"] else head["index"] or ""
    argument = re.fullmatch(rf"\(\s*({LETTER})\s*\)", subscript)
    suffixed = re.fullmatch(rf"(.+)_({LETTER})", name)
    if argument and not is_time_letter(argument[1], time_letters):
        subscript, listed = "", argument[1]  # F(x) is a function of x, whereas y(t) is y at time t.
    elif suffixed and is_time_letter(suffixed[2], time_letters, subscript_of=suffixed[1]):
        name = suffixed[1]  # y_k is y at time k.
    names = tuple(re.split(r"\s*,\s*", listed.strip()))
    # In `f(u0, u1) = u0 u1` the arguments are delays of one input, and declare nothing.
    are_taps = re.fullmatch(r"(?:u_?[0-9]+[\s,]*)+", listed) and "u" in text[begin:end] and name
    if are_taps or not all(re.fullmatch(NAME, each) for each in names):
        names = ()
    elif len(set(names)) < len(names):
        raise error_at(text, head.start(), f"an {head['role'] or 'input'} is listed twice.")
    if head["role"] and text[begin:end].strip(" \t\r\n;"):
        raise error_at(text, begin + 1, "after a declaration, an equation needs a name: y = ….")
    position = head.start("name" if name else "names")
    if head["role"] == "output":
        return Statement(position, begin, end, outputs=names)
    return Statement(position, begin, end, name, subscript, inputs=names)


def error_at(text: str, position: int, message: str) -> FormulaError:
    """Make an error that shows the line around `position`, with a caret under it."""
    line_start = text.rfind("\n", 0, position) + 1
    line, column = text[line_start:].split("\n", 1)[0].replace("\t", " "), position - line_start
    first, last = max(0, column - 50), column + 25  # The excerpt fits in 80 columns.
    before = ("…" if first else "") + line[first:column]
    after = line[column:last] + ("…" if len(line) > last else "")
    place = f"column {column + 1}"
    if "\n" in text.strip():
        line_number = text.count("\n", 0, position) + 1
        place = f"line {line_number}, {place}"
    return FormulaError(f"Formula, {place}: {message}\n  {before}{after}\n  {' ' * len(before)}^")
