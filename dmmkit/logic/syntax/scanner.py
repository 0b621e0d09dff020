"""Formula text → tokens. Every spelling of an operator or a tap is settled here."""

import re
import unicodedata
from collections.abc import Iterator, Mapping

from lark import Token

from dmmkit import limits
from dmmkit.errors import FormulaError
from dmmkit.logic.syntax.expression import Expression, constant, literal

_SPELLINGS = {
    "_IFF": r"<-> <=> == ↔ ⟷ ⇔ ⟺ ≡ ⊙ iff xnor \leftrightarrow \Leftrightarrow \longleftrightarrow "
    r"\Longleftrightarrow \iff \equiv \odot",
    "_IMPLIES": r"-> => → ⟶ ⇒ ⟹ implies \to \rightarrow \Rightarrow \longrightarrow \implies",
    "_OR": r"+ | || ∨ \/ or \lor \vee",
    "_XOR": r"^ != ⊕ ⊻ xor \oplus \veebar",
    "_AND": r"& && * . · ⋅ • × ∧ /\ and \land \wedge \cdot \times \&",
    "_NOT": r"~ ! ¬ not \neg \lnot \sim \bar \overline",
    "_PRIME": r"' ’ ′ ^\prime ^{\prime}",
    "_OPEN": "( [ {",
    "_CLOSE": ") ] }",
    "space": r"\left \right \big \Big \bigl \bigr \Bigl \Bigr \quad \qquad \, \; \: \!",
}
_KINDS = {spelling: kind for kind, row in _SPELLINGS.items() for spelling in row.split()}
_CONSTANTS = {"0": False, "1": True, "false": False, "true": True}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_SIGNS = sorted((s for s in _KINDS if s[0] == "^" or not s[-1].isalpha()), key=len, reverse=True)
_SIGN = re.compile("|".join(map(re.escape, _SIGNS)) + r"|\\[A-Za-z]+")
_SPACE = re.compile(r"(?:[\s\u200b\ufeff]|\\\s|\\label\{[^{}]*\})*")
_TEXT_WORD = re.compile(r"\\(?:text|textrm|mathrm|operatorname)\s*\{\s*([A-Za-z]+)\s*\}")
# Letters and digits pasted from a PDF's mathematical fonts.
_MATH_FONT = re.compile("[\U0001d400-\U0001d7ff]")

_LETTER = r"[A-Za-zΑ-ω]"
_TIME = rf"\s*(?:{_LETTER}\s*(?:[-−–+]\s*[0-9]+\s*)?|[-−–]?\s*[0-9]+\s*)"
_INDEX = (
    rf"[0-9]+|_[0-9]+|_{_LETTER}|_\{{{_TIME}\}}|\[{_TIME}\]|\({_TIME}\)"
    r"|[₀-₉]+|[ₖₜₙ](?:[₋₊][₀-₉]+)?"
)
_TAP = re.compile(
    rf"(?:\\(?:bar|overline)\s*\{{\s*(?P<barred>{_LETTER}+)\s*\}}"
    rf"|(?P<name>{_LETTER}+)(?P<macron>[\u0304\u0305])?|(?P<ubar>ū))(?P<index>{_INDEX})"
)
_PLAIN_INDEX = str.maketrans("₀₁₂₃₄₅₆₇₈₉₊", "0123456789+")
_WORD = re.compile(r"[^\W\d]\w*|[0-9]+")
_HEAD = re.compile(
    r"\s*(?:\$\$?|\\\[|\\\(|\\begin\{equation\*?\})?\s*"
    rf"(?:(?P<name>{_LETTER}+)(?P<index>{_INDEX}|\([^()=]*,[^()=]*\))?\s*[:&]?=(?![=>]))?"
)
# Matched on the last few characters only: an equation's number, closing delimiter and full stop.
_TAIL = re.compile(
    r"[.,;]?\s*(?:\\q?quad\s*\([0-9]+\)|\\tag\{[^{}]*\}|(?<=\s)\((?:[2-9]|[0-9]{2,})\))?\s*"
    r"(?:\$\$?|\\\]|\\\)|\\end\{equation\*?\})?[.,;]?\s*\Z"
)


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


class Scanner:
    """One pass over one formula. Operands are `LEAF` tokens whose value is an `Expression`."""

    def __init__(self, text: str, taps: Mapping[str, int]) -> None:
        text = _MATH_FONT.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
        self.text, self.taps = text, taps
        self.stems = {re.sub("[_0-9]+$", "", name).lower() for name in taps}
        head, tail = _HEAD.match(text), _TAIL.search(text, max(0, len(text.rstrip()) - 60))
        assert head and tail  # Both patterns match the empty string.
        self.head, self.end = head, max(head.end(), tail.start())
        self.input_name: str | None = None
        self.input_position = 0
        self.max_depth = limits.DEPTH.value
        self.unclosed: list[int] = []

    def __iter__(self) -> Iterator[Token]:
        if re.search("[-−–+₋₊]", self.head["index"] or ""):
            raise self._error(self.head.start("index"), "write the output at the present, as y[k].")
        position, operand_end = self.head.end(), None
        wraps_anywhere = "\\" in self.text or "\n" not in self.text  # LaTeX ignores line ends.
        while (position := _SPACE.match(self.text, position).end()) < self.end:  # type: ignore[union-attr]
            kind, value, after = self._token(position)
            begins = kind in ("LEAF", "_OPEN", "_NOT") and not (wraps_anywhere or self.unclosed)
            if begins and operand_end and self._ends_short_line(operand_end, position):
                raise self._error(
                    position, "expected an operator between the lines of one formula."
                )
            operand_end = after if kind in ("LEAF", "_CLOSE", "_PRIME") else None
            if kind in ("_OPEN", "_CLOSE"):
                self._match_bracket(position)
            if kind != "space":
                token = Token(kind, self.text[position:after], position)
                token.value = value
                yield token
            position = after
        name, index = self.head["name"] or "", self.head["index"] or ""
        if name + index in self.taps or (name.lower() == "u" and self.input_name is None):
            raise self._error(self.head.end() - 1, self._stray("=", 0))
        if self.unclosed:
            opener = self.text[self.unclosed[-1]]
            message = f"this {opener!r} is never closed; expected {_CLOSERS[opener]!r} after it."
            raise self._error(self.unclosed[-1], message)

    def _ends_short_line(self, begin: int, end: int) -> bool:
        """A long line may be wrapped inside a product. A short one is a formula by itself."""
        return "\n" in self.text[begin:end] and begin - self.text.rfind("\n", 0, begin) < 60

    def _token(self, position: int) -> tuple[str, Expression | None, int]:
        word = _WORD.match(self.text, position, self.end)
        if word:
            if word[0] in self.taps:
                return "LEAF", literal(self.taps[word[0]]), word.end()
            if word[0].lower() in _CONSTANTS:
                return "LEAF", constant(_CONSTANTS[word[0].lower()]), word.end()
            if word[0].lower() in _KINDS:
                return _KINDS[word[0].lower()], None, word.end()
            if self.taps and (name := self._first_factor(word[0])):
                return "LEAF", literal(self.taps[name]), position + len(name)
        if tap := _TAP.match(self.text, position, self.end):
            name = (tap["name"] or "").lower()
            if name[:-1] in _KINDS and name[-1] == (self.input_name or "u"):  # As in notu0.
                return _KINDS[name[:-1]], None, position + len(name) - 1
            return "LEAF", self._tap(tap), tap.end()
        if word and word[0] in "vV":
            return "_OR", None, word.end()
        if (text := _TEXT_WORD.match(self.text, position)) and text[1].lower() in _KINDS:
            return _KINDS[text[1].lower()], None, text.end()
        if sign := _SIGN.match(self.text, position, self.end):
            if sign[0] not in _KINDS:
                raise self._error(position, f"{sign[0]} is not a logical operator.")
            return _KINDS[sign[0]], None, sign.end()
        raise self._error(position, self._stray(word[0] if word else self.text[position], position))

    def _first_factor(self, word: str) -> str | None:
        """The longest tap name with which `word` starts, if all of it is made of tap names."""
        factor_at: dict[int, str | None] = {len(word): None}
        names = sorted(self.taps, key=len)
        for at in reversed(range(len(word))):
            for name in names:
                if word.startswith(name, at) and at + len(name) in factor_at:
                    factor_at[at] = name
        return factor_at.get(0)

    def _tap(self, tap: re.Match[str]) -> Expression:
        name, position = (tap["barred"] or tap["name"] or "u").lower(), tap.start()
        if name in self.stems:
            names = ", ".join(self.taps)
            raise self._error(position, f"{tap[0]} is not among the names given delays: {names}.")
        if tap["index"][1:].isalpha() and re.match("[-+][0-9]", self.text[tap.end() :][:2]):
            raise self._error(
                position, "a subscript with a sign in it needs braces, as in u_{k-1}."
            )
        if self.input_name is None:
            self.input_name, self.input_position = name, position
        output = (self.head["name"] or "y").lower()
        mixed = name != self.input_name
        if output == name and (self.head["index"] or "").strip("_{}").isdigit():
            raise self._error(self.head.end() - 1, self._stray("=", 0))
        if output in (name, self.input_name) and (mixed or self.head["name"]):
            raise self._error(
                position if name == output else self.input_position,
                f"the output {output} is fed back here. A mapping function depends on past inputs "
                "alone; give a machine with feedback as a state table. (To say 'equals' inside "
                "a formula, write ==.)",
            )
        if mixed:
            raise self._error(
                position,
                f"expected the one input, {self.input_name}, but found a second, {name}. To use "
                "free names, give each its delay with --taps, as in --taps a=0,b=1.",
            )
        index = tap["index"].translate(_PLAIN_INDEX)
        digits = re.sub("[^0-9]", "", index).lstrip("0") or "0"
        if "+" in index and digits != "0":
            raise self._error(
                position,
                f"{tap[0]} is in the future. A machine sees only the current input and "
                f"earlier ones, such as {name}[k-1].",
            )
        if len(digits) > 9 or int(digits) >= self.max_depth:
            raise limits.DEPTH.error(f"The tap {tap[0][:40]} needs too deep a window")
        return literal(int(digits), not (tap["barred"] or tap["macron"] or tap["ubar"]))

    def _match_bracket(self, position: int) -> None:
        bracket = self.text[position]
        if bracket in _CLOSERS:
            self.unclosed.append(position)
            limits.NESTING.check(len(self.unclosed), "The formula's brackets nest too deeply")
        elif not self.unclosed:
            raise self._error(position, f"this {bracket!r} closes nothing.")
        elif (expected := _CLOSERS[self.text[self.unclosed.pop()]]) != bracket:
            raise self._error(position, f"expected {expected!r} but found {bracket!r}.")

    def _stray(self, found: str, position: int) -> str:
        if found == "=":
            return "expected an operator but found '='. For 'if and only if' write == or <->."
        if found.lower() in ("nand", "nor"):
            return f"a chain of {found} has no agreed grouping. Write ~(a {found[1:]} b)."
        if found[0].isdigit():
            return f"expected a tap such as u3, or the constant 0 or 1, but found {found[:20]}."
        if not found[0].isalpha():
            return f"expected a tap, an operator or a bracket, but found {found!r}."
        if self.text.startswith(("[", "{"), position + len(found)):
            return f"expected a delay after {found.rstrip('_')}, as in u[k-3] or u_{{k-3}}."
        known = f" The names given are {', '.join(self.taps)}." if self.taps else ""
        return (
            f"{found[:40]!r} has no delay. Write taps as u0, u1, …, or give each name its delay "
            f"with --taps, as in --taps a=0,b=1 (taps= in Python).{known}"
        )

    def _error(self, position: int, message: str) -> FormulaError:
        return error_at(self.text, position, message)
