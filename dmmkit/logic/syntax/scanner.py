"""Turning one formula into tokens for the grammar, in one pass.

Every spelling of an operator, in ASCII, Unicode, words or LaTeX, is settled here. A signal or a
constant becomes a `LEAF` token. A *tap* is a signal with a delay, such as `u3` or `y[k-3]`; the
`Vocabulary` of the text says where each name ends, and what its *index* is: the delay as written.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import partial

from lark import Token

from dmmkit import limits
from dmmkit.logic.signals import Signal
from dmmkit.logic.syntax.expression import Expression, constant, leaf
from dmmkit.logic.syntax.names import INDEX, Reference, Vocabulary
from dmmkit.logic.syntax.statements import error_at

_SPELLINGS = {
    "_IFF": r"<-> <=> == ↔ ⟷ ⇔ ⟺ ≡ ⊙ iff xnor \leftrightarrow \Leftrightarrow \longleftrightarrow "
    r"\Longleftrightarrow \iff \equiv \odot",
    "_IMPLIES": r"-> => → ⟶ ⇒ ⟹ implies \to \rightarrow \Rightarrow \longrightarrow \implies",
    "_OR": r"+ | || ∨ \/ or \lor \vee",
    "_XOR": r"^ != ⊕ ⊻ xor \oplus \veebar",
    "_AND": r"& && * . · ⋅ • × ∧ /\ and \land \wedge \cdot \times \&",
    "_NAND": r"nand ⊼ ↑ \uparrow \barwedge",
    "_NOR": r"nor ⊽ ↓ \downarrow",
    "_NOT": r"~ ! ¬ not \neg \lnot \sim \bar \overline",
    "_PRIME": r"' ’ ′ ^\prime ^{\prime}",
    "_COMMA": ",",
    "_OPEN": "( [ {",
    "_CLOSE": ") ] }",
    "space": r"\left \right \big \Big \bigl \bigr \Bigl \Bigr \quad \qquad \, \; \: \!",
}
KINDS = {spelling: kind for kind, row in _SPELLINGS.items() for spelling in row.split()}
"""The kind of token for each spelling. Kinds that begin with `_` are the grammar's terminals."""
_CONSTANTS = {"0": False, "1": True, "false": False, "true": True}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
# The spellings that are not words, longest first, so that `<->` is not read as `<` and `->`.
_SIGNS = sorted((s for s in KINDS if s[0] == "^" or not s[-1].isalpha()), key=len, reverse=True)
_SIGN = re.compile("|".join(map(re.escape, _SIGNS)) + r"|\\[A-Za-z]+")
# White space, its invisible forms in pasted text, and LaTeX's `\ ` and `\label{…}`.
_SPACE = re.compile(r"(?:[\s\u200b\ufeff]|\\\s|\\label\{[^{}]*\})*")
# A word in LaTeX's upright type, such as \text{and}.
_TEXT_WORD = re.compile(r"\\(?:text|textrm|mathrm|operatorname)\s*\{\s*([A-Za-z]+)\s*\}")
_WORD = re.compile(r"[^\W\d]\w*|[0-9]+")
_MAJORITY = re.compile(r"(?i:maj(?:ority)?)\s*(?=\((?!\s*[ktn]\s*[-−–)]))")  # But not maj(t-1).
_GLUED_WORD = re.compile(rf"(?i:not|and|or|xor)(?=(\w)(?:{INDEX}))")  # As in notu0.
_OPERAND = re.compile(rf"(?!{INDEX})\s*[\w(\[{{~!¬\\]")  # An operand's start, and no index.
# A line this long may have been wrapped in the middle of a product. A shorter one was ended on
# purpose, and multiplying it by the next line would misread two formulas as one.
_WRAPPED_LINE = 60
STRAY_EQUALS = "expected an operator but found '='. For 'if and only if' write == or <->."


class Scanner:
    """Reads the formulas of one text. `taps` maps the user's names for past inputs to delays."""

    def __init__(self, names: Vocabulary, taps: Mapping[str, int]) -> None:
        self.text, self.names, self.taps = names.text, names, taps
        self._error = partial(error_at, self.text)  # It takes a position and a message.
        self.stems = {re.sub("[_0-9]+$", "", name).lower() for name in taps}
        """The names in `taps` without their numbers. No further delay may be put on one."""
        self.max_depth = limits.DEPTH.value
        self.places: dict[Signal, int] = {}
        """The position at which each signal is first read."""
        self.timed = False
        """Whether a signal has been read with a time or a delay."""

    def tokens(self, begin: int, end: int) -> Iterator[Token]:
        """The tokens of the formula `text[begin:end]`. A `LEAF`'s value is an `Expression`."""
        position, operand_end = begin, None  # Where the last token ended, if it ended an operand.
        unclosed: list[int] = []  # The positions of the brackets that are still open.
        wraps_anywhere = "\\" in self.text or "\n" not in self.text  # LaTeX ignores line ends.
        while (position := _SPACE.match(self.text, position).end()) < end:  # type: ignore[union-attr]
            kind, value, after = self._token(position, end, operand_end is not None)
            # Two operands side by side are a product, but not across the end of a short line.
            begins_operand = kind in ("LEAF", "_OPEN", "_NOT")
            needs_check = begins_operand and not (wraps_anywhere or unclosed)
            if needs_check and operand_end and self._short_line_ends_between(operand_end, position):
                message = "expected an operator between the lines of one formula."
                raise self._error(position, message)
            if kind in ("_OPEN", "_CLOSE"):
                self._match_bracket(position, unclosed)
            if kind != "space":
                operand_end = after if kind in ("LEAF", "_CLOSE", "_PRIME") else None
                token = Token(kind, self.text[position:after], position)
                token.value = value
                yield token
            position = after
        if unclosed:
            opener = self.text[unclosed[-1]]
            message = f"this {opener!r} is never closed; expected {_CLOSERS[opener]!r} after it."
            raise self._error(unclosed[-1], message)

    def _short_line_ends_between(self, begin: int, end: int) -> bool:
        length = begin - self.text.rfind("\n", 0, begin)
        return "\n" in self.text[begin:end] and length < _WRAPPED_LINE

    def _token(
        self, position: int, end: int, after_operand: bool
    ) -> tuple[str, Expression | None, int]:
        """Read one token, and return its kind, its value if it is a leaf, and where it ends."""
        word = _WORD.match(self.text, position, end)
        if word and word[0] not in self.names.given:  # A name that the text defines is no keyword.
            spelling = word[0].lower()
            if spelling in _CONSTANTS:
                return "LEAF", constant(_CONSTANTS[spelling]), word.end()
            if spelling in KINDS:
                return KINDS[spelling], None, word.end()
            if majority := _MAJORITY.match(self.text, position, end):
                return "_MAJORITY", None, majority.end()
            glued = _GLUED_WORD.match(self.text, position, end)
            if glued and glued[1] in ("u", "U", *(name for name, _ in self.places)):
                return KINDS[glued[0].lower()], None, glued.end()
            if spelling[0].isdigit():
                raise self._error(position, _stray(word[0]))
            may_be_or = spelling == "v" and after_operand and (self.taps or self.names.v_is_or)
            if may_be_or and _OPERAND.match(self.text, word.end(), end):
                self.names.guessed = True  # The answer will then say how the text was read.
                return "_OR", None, word.end()
        if reference := self.names.at(position, end):
            signal = self._signal(reference, position)
            self.places.setdefault(signal, position)
            return "LEAF", leaf(signal, positive=not reference.negated), reference.end
        if (text := _TEXT_WORD.match(self.text, position)) and text[1].lower() in KINDS:
            return KINDS[text[1].lower()], None, text.end()
        if sign := _SIGN.match(self.text, position, end):
            if sign[0] not in KINDS:
                raise self._error(position, f"{sign[0]} is not a logical operator.")
            return KINDS[sign[0]], None, sign.end()
        raise self._error(position, _stray(self.text[position]))

    def _signal(self, reference: Reference, position: int) -> Signal:
        """Work out a reference's delay, or say what is wrong with the way that it is written."""
        name, index, end = reference.name, reference.written_index, reference.end
        self.timed |= bool(index or self.taps)
        # The vocabulary also reads `a_1` as the name `a1`, but a tap must be spelled as given.
        if name in self.taps and not index and name in self.text[position:end]:
            return Signal("u", self.taps[name])
        written = self.text[position:end][:40]
        if self.taps and (not index or name.lower() in self.stems):
            names = ", ".join(self.taps)
            raise self._error(position, f"{written} is not among the names given delays: {names}.")
        # This is a delay that is mistyped, as in `u[k-]` or `u{k-1}`.
        if not index and re.match(r"\[\s*\w\s*[-−–]|\{", self.text[end : end + 20]):
            message = f"expected a delay after {name.rstrip('_')}, as in u[k-3] or u_{{k-3}}."
            raise self._error(position, message)
        if index[1:].isalpha() and re.match("[-+][0-9]", self.text[end : end + 2]):  # As in u_k-1.
            message = "a subscript with a sign in it needs braces, as in u_{k-1}."
            raise self._error(position, message)
        index = unicodedata.normalize("NFKC", index)  # Small type becomes ordinary type.
        digits = re.sub("[^0-9]", "", index).lstrip("0") or "0"
        if "+" in index and digits != "0":
            raise self._error(
                position,
                f"{written} is in the future. A machine sees only the current input and "
                f"earlier ones, such as {name}[k-1].",
            )
        if len(digits) > 9 or int(digits) >= self.max_depth:  # A huge number is not converted.
            raise limits.DEPTH.error(f"The tap {written} needs too deep a window")
        for alias, delay in self.taps.items():
            if delay == int(digits):
                raise self._error(position, f"{written} and {alias} would be one signal.")
        return Signal(name, int(digits))

    def _match_bracket(self, position: int, unclosed: list[int]) -> None:
        bracket = self.text[position]
        if bracket in _CLOSERS:
            unclosed.append(position)
            limits.NESTING.check(len(unclosed), "The formula's brackets nest too deeply")
        elif not unclosed:
            raise self._error(position, f"this {bracket!r} closes nothing.")
        elif (expected := _CLOSERS[self.text[unclosed.pop()]]) != bracket:
            raise self._error(position, f"expected {expected!r} but found {bracket!r}.")


def _stray(found: str) -> str:
    """The message for a character or a number that has no place in a formula."""
    if found == "=":
        return STRAY_EQUALS
    if found[0].isdigit():
        return f"expected a tap such as u3, or the constant 0 or 1, but found {found[:20]}."
    return f"expected a tap, an operator or a bracket, but found {found!r}."
