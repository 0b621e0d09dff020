"""Whether the digits in a text are delays, as in `a0 ^ b1`, or parts of names, as in `S1 I0`.

A *numbered* word is a *stem* of letters and then a number, and a *plain* word has no number. One
reading holds for the whole text. `_are_names` has the rules that choose it, and the page on
formulas gives them to users. A name is *given* if the text defines or declares it.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from dmmkit.logic.syntax.names import LETTER, without_underscore

# The letters and the number of a word such as I0 or Q_1.
_NUMBERED = re.compile(rf"(?<!{LETTER})({LETTER}+)(_?[0-9]+)(?![0-9_])")
WRITTEN_TIME = re.compile(
    rf"[\[({{]\s*(?:{LETTER}\s*[-−–]|[ktn]\s*[\])}}])"  # As in u[k-1] and u(t).
    rf"|{LETTER}[\[(][-0-9]+[\])]"  # As in u[3].
    r"|_[ktn]\b|_k|[ₖₜₙ]"  # As in u_k and uₖ.
)
# A barred name with its number, as in \bar{u}_3. The name and the number are kept.
_LATEX_BAR = re.compile(r"\\(?:bar|overline)\s*\{\s*(\w+)\s*\}(_?[0-9]+|)")
_LATEX_COMMAND = re.compile(r"\\label\{[^{}]*\}|\\[A-Za-z]+")
# Between two operands the letter v is "or". Anywhere else it is a signal like any other.
_V_AS_OR = re.compile(r"(?<=[\w)\]}'’′])\s*\b[vV]\b(?=\s*[\w(\[{~!¬])")
_PLAIN_WORD = re.compile(rf"\b{LETTER}+\b")
_NO_SIGNALS = ("", "true", "false", "maj", "majority")


class _Words(NamedTuple):
    """The words that a text's formulas read."""

    plain: set[str]
    numbered: set[tuple[str, str]]
    """The stem and the number of each numbered word that is not given."""
    has_given_numbered: bool
    """Whether one of the numbered words is a given name, such as `q1`, or ends in one."""


def numbered_names(
    formulas: list[str], given: Collection[str], keywords: Collection[str], has_registers: bool
) -> set[str]:
    """Return the inputs whose names end in digits, or none if the digits are delays.

    `formulas` are the equations' right sides, and `keywords` the operators' words, such as `or`.
    """
    text = _LATEX_COMMAND.sub(" ", _LATEX_BAR.sub(r" \1\2 ", " ; ".join(formulas)))
    if WRITTEN_TIME.search(text):  # An author who writes `u[k-1]` means a delay by `u3` too.
        return set()
    words = _words(text, given, keywords)
    if not _are_names(words, given, n_formulas=len(formulas), has_registers=has_registers):
        return set()
    return {stem + number for stem, number in words.numbered}


def _words(text: str, given: Collection[str], keywords: Collection[str]) -> _Words:
    """Sort the words. A product such as `SI1` counts as the plain S and the numbered I1."""
    plain = set(_PLAIN_WORD.findall(_NUMBERED.sub(" ", _V_AS_OR.sub(" ", text))))
    found = set(_NUMBERED.findall(text))
    given_spellings = set(map(without_underscore, given))  # Q_1 and Q1 are one name.
    seen = {*plain, *given, *(letters for letters, _ in found)}
    numbered, has_given_numbered = set[tuple[str, str]](), False
    for letters, number in found:
        front, last = letters[:-1], letters[-1]
        if any(without_underscore(stem + number) in given_spellings for stem in (letters, last)):
            has_given_numbered = True
        # It is a product if its last letter also occurs alone, or if each of the others does.
        elif last in seen or all(letter in seen for letter in front):
            numbered.add((last, number))
            plain.add(front)
        else:
            numbered.add((letters, number))
    plain = {word for word in plain if word.lower() not in (*keywords, *_NO_SIGNALS)}
    return _Words(plain, numbered, has_given_numbered)


def _are_names(words: _Words, given: Collection[str], n_formulas: int, has_registers: bool) -> bool:
    """Whether the numbered words are names. The first rule that applies decides."""
    stems = {stem for stem, _ in words.numbered}
    n_signals = len({word.lower() for word in stems | words.plain})
    if n_formulas == 1 and n_signals == 1 and not words.has_given_numbered:  # As in `x1 + x2`.
        return False
    # A stem that is also a name is a signal, as `y` is in `y = x ^ y3`. So is the papers' input, u.
    if stems & {"u", "U", *words.plain, *given}:
        return False
    if has_registers or words.has_given_numbered:  # As in `q1+ = q1 ^ x1`.
        return True
    if any(len(stem) > 1 or stem.isupper() for stem in stems):  # As in `in0 in1 + A1`.
        return True
    counts_from_zero = any(number.lstrip("_") == "0" for _, number in words.numbered)
    # An author who writes `s` for one input's present value would not write `i0` for another's.
    has_plain_input = bool(words.plain.difference(given))
    if has_plain_input and (counts_from_zero or len(words.numbered) > 1):
        return True
    # Several equations would hardly read every input only after a delay.
    return n_formulas > 1 and not counts_from_zero
