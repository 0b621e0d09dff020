"""Whether the digits in a text are delays, as in `a0 ^ b1`, or parts of names, as in `S1 I0`.

A *numbered* word is a *stem* of letters and then a number, and a *plain* word has no number. One
reading holds for the whole text. `numbered_names` ends with the rules that choose it, and the
page on formulas gives them to users.
"""

import re
from collections.abc import Collection

from dmmkit.logic.syntax.names import LETTER, without_underscore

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


def numbered_names(
    formulas: list[str], given: Collection[str], keywords: Collection[str], has_registers: bool
) -> set[str]:
    """Return the inputs whose names end in digits, or none if the digits are delays.

    `given` are the names that the text defines or declares, and `keywords` the operators' words.
    """
    text = _LATEX_COMMAND.sub(" ", _LATEX_BAR.sub(r" \1\2 ", " ; ".join(formulas)))
    plain = set(_PLAIN_WORD.findall(_NUMBERED.sub(" ", _V_AS_OR.sub(" ", text))))
    found = set(_NUMBERED.findall(text))  # The letters and the number of each numbered word.
    named = set(map(without_underscore, given))  # Q_1 and Q1 are one name.
    words = {*plain, *given, *(word for word, _ in found)}
    new: set[tuple[str, str]] = set()  # The stem and number of each word that is not given.
    reads_numbered_name = False
    for word, number in found:
        if named & {without_underscore(word + number), without_underscore(word[-1] + number)}:
            reads_numbered_name = True  # It is a given name such as q1, or ends in one.
        elif word[-1] in words or words.issuperset(word[:-1]):  # A product, as SI1 is of S and I1.
            new.add((word[-1], number))
            plain.add(word[:-1])
        else:
            new.add((word, number))
    plain = {word for word in plain if word.lower() not in (*keywords, *_NO_SIGNALS)}
    stems = {stem for stem, _ in new}

    has_one_signal = len(formulas) == 1 and len({word.lower() for word in stems | plain}) == 1
    if has_one_signal and not reads_numbered_name:  # As in `x1 + x2`.
        return set()
    # A stem that is also a name is a signal, as `y` is in `y = x ^ y3`. So is the papers' input, u.
    if WRITTEN_TIME.search(text) or stems & {"u", "U", *plain, *given}:
        return set()
    counts_from_zero = any(number.lstrip("_") == "0" for _, number in new)
    are_names = (
        has_registers
        or reads_numbered_name
        or any(len(stem) > 1 or stem.isupper() for stem in stems)
        # An author who writes `s` for a present value would not write `i0` for another.
        or (bool(plain.difference(given)) and (counts_from_zero or len(new) > 1))
        # Several equations would hardly read every input only after a delay.
        or (len(formulas) > 1 and not counts_from_zero)
    )
    return {stem + number for stem, number in new} if are_names else set()
