"""Whether digits are delays, as in `a0 ^ b1`, or parts of names, as in `S1 I2 + S0 I1`."""

import re
from collections.abc import Collection

from dmmkit.logic.syntax.names import LETTER, unlowered

_NUMBERED = re.compile(rf"(?<!{LETTER})({LETTER}++)(_?[0-9]+)(?![0-9_])")
_TIME = re.compile(
    rf"[\[({{]\s*(?:{LETTER}\s*[-−–]|[ktn]\s*[\])}}])|{LETTER}[\[(][-0-9]+[\])]|_[ktn]\b|_k|[ₖₜₙ]"
)
_BAR = re.compile(r"\\(?:bar|overline)\s*\{\s*(\w+)\s*\}(_?[0-9]+|)")
_COMMAND = re.compile(r"\\label\{[^{}]*\}|\\[A-Za-z]+")
_BARE = re.compile(rf"\b{LETTER}+\b")
_NO_SIGNALS = ("v", "true", "false", "maj", "majority")


def numbered_names(
    formulas: list[str], given: Collection[str], keywords: Collection[str], has_registers: bool
) -> set[str]:
    """The numbered inputs of a text's formulas, or none if its digits are delays."""
    text = _COMMAND.sub(" ", _BAR.sub(r" \1\2 ", " ".join(formulas)))
    bare = set(_BARE.findall(_NUMBERED.sub(" ", text)))
    found, named = set(_NUMBERED.findall(text)), set(map(unlowered, given))
    letters = {*bare, *given, *(word for word, _ in found)}
    new, reads_numbered_name = set(), False
    for word, number in found:
        if named & {unlowered(word + number), unlowered(word[-1] + number)}:
            reads_numbered_name = True
        elif word[-1] in letters or letters.issuperset(word[:-1]):  # A product, as SI1 is.
            new.add((word[-1], number))
            bare.add(word[:-1])
        else:
            new.add((word, number))
    bare = {word for word in bare if word and word.lower() not in (*keywords, *_NO_SIGNALS)}
    stems = {stem for stem, _ in new}
    is_window = len(formulas) == 1 and len({word.lower() for word in stems | bare}) == 1
    if (
        (is_window and not reads_numbered_name)
        or _TIME.search(text)
        or stems & {"u", "U", *bare, *given}
    ):
        return set()
    from_zero = any(number.lstrip("_") == "0" for _, number in new)
    are_names = (
        has_registers
        or reads_numbered_name
        or any(len(stem) > 1 or stem.isupper() for stem in stems)
        # Who writes `s` for the present would not write `i0`, and an input is seldom only delayed.
        or (bool(bare.difference(given)) and (from_zero or len(new) > 1))
        or (len(formulas) > 1 and not from_zero)
    )
    return {stem + number for stem, number in new} if are_names else set()
