"""Parse `textbook:` patterns, in which `+` is union.

From the tightest to the loosest, the operators are `*` and other powers, `~` (complement),
concatenation, `&` and union. One pass gathers what stands in each pair of brackets, and applies the
powers. When a bracket closes, its parts are split at each other operator in turn, loosest first.
In the tree, a `Restriction` keeps the words of one part that the other matches, or does not match.
"""

import re
from functools import reduce

from dmmkit.automata.patterns.tree import (
    EMPTY_WORD,
    NO_WORD,
    Alternation,
    BadPattern,
    Concatenation,
    OneOf,
    Repetition,
    Restriction,
    Tree,
    literal,
)
from dmmkit.data.ranges import EVERY_CHARACTER

Parts = list[Tree | str]
"""What stands in one pair of brackets: operands, and the operators between them."""

ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_ANY_SYMBOL = OneOf(EVERY_CHARACTER, wildcard=True)
_CONSTANTS: dict[str, Tree] = {
    **dict.fromkeys("εϵɛλΛ", EMPTY_WORD), **dict.fromkeys("∅Øøφϕ", NO_WORD), "Σ": _ANY_SYMBOL,
    "∑": _ANY_SYMBOL,
}  # fmt: skip
_OPERATORS = {
    **dict.fromkeys("+|∪", "+"), **dict.fromkeys("&∩", "&"), **dict.fromkeys("∘◦·⋅", "∘"),
    **dict.fromkeys("~¬", "~"),
}  # fmt: skip
_REPEATS = {"*": (0, None), "∗": (0, None), "+": (1, None), "?": (0, 1)}
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺"
# This turns `²`, `^2` and `^{2}` alike into `2`.
_LOWERED = str.maketrans(_RAISED, "0123456789+", "^{}")
# A count has at most nine digits, which is past every limit already.
_POWER = re.compile(
    r"[*∗?⁺]"
    r"|[⁰¹²³⁴⁵⁶⁷⁸⁹]{1,9}"
    r"|\^(?:[*+]|[0-9]+|\{(?:[*+]|[0-9]{1,9})\})"  # ^*, ^+ or ^3, and each of those with braces.
)
_TOKEN = re.compile(rf"\\.|{_POWER.pattern}|\S", re.DOTALL)  # An escape, a power or a character.
# A U with blanks around it and an operand on each side, which is how ∪ is often typed.
_TYPED_UNION = re.compile(r"[^\s+|∪&∩∘(\\]\s+U\s+[^\s+|∪&∩∘)*]")
_FOREIGN = "[]{}.^$\\"  # These are signs of Python's syntax, so a bare one is probably a mistake.
SIGNS = frozenset([*_CONSTANTS, *_OPERATORS, *_REPEATS, *_RAISED, *_FOREIGN, *"() "])
"""The characters that need a backslash to be symbols."""


def parse(pattern: str) -> Tree:
    if _TYPED_UNION.search(pattern):
        raise BadPattern("a lone U is ambiguous. Write + for union, (U) for the symbol.")
    open_brackets: list[Parts] = [[]]
    for token in _TOKEN.findall(pattern):
        parts = open_brackets[-1]
        if token == "(":
            open_brackets.append([])
        elif token == ")":
            if len(open_brackets) == 1:
                raise BadPattern("a ) closes nothing.")
            open_brackets[-2].append(_union(open_brackets.pop()))
        elif _POWER.fullmatch(token):
            if not parts or isinstance(parts[-1], str):
                raise BadPattern(f"{token} has nothing to repeat.")
            parts[-1] = Repetition(parts[-1], *_bounds(token))
        else:
            parts.append(_OPERATORS.get(token) or _CONSTANTS.get(token) or _symbol(token))
    if len(open_brackets) > 1:
        raise BadPattern("a ( is never closed.")
    return _union(open_brackets[0])


def _bounds(token: str) -> tuple[int, int | None]:
    """The least and the most repeats that a power allows."""
    if re.fullmatch(r"\^[0-9]{2,}", token):
        raise BadPattern(f"{token} is ambiguous. Put the power in braces: ^{{{token[1:]}}}.")
    power = token.translate(_LOWERED)
    return _REPEATS.get(power) or (int(power), int(power))


def _symbol(token: str) -> OneOf:
    """The tree of one character, which may have a backslash before it."""
    if token in _FOREIGN:
        raise BadPattern(
            f"{token} means nothing in a textbook pattern. Write \\{token} for the symbol, Σ for "
            "any symbol and ∘ or nothing for concatenation; for Python's syntax, write regex:."
        )
    if len(token) == 2 and token[1].isascii() and token[1].isalnum():
        if token[1] not in ESCAPES:
            raise BadPattern(f"{token} means nothing here; for Python's syntax, write regex:.")
        return literal(ESCAPES[token[1]])
    return literal(token[-1])


def _union(parts: Parts) -> Tree:
    options = [_intersection(each) for each in _split(parts, "+")] if parts else [EMPTY_WORD]
    return options[0] if len(options) == 1 else Alternation(tuple(options))


def _intersection(parts: Parts) -> Tree:
    operands = map(_concatenation, _split(parts, "&"))
    return reduce(lambda first, second: Restriction((first, second)), operands)


def _concatenation(parts: Parts) -> Tree:
    factors: list[Tree] = []
    for run in _split(parts, "∘"):
        negated = False
        for part in run:
            if isinstance(part, str):  # Only `~` is left by now.
                negated = not negated
            else:
                complement = Restriction((Repetition(_ANY_SYMBOL), part), negated=True)
                factors.append(complement if negated else part)
                negated = False
        if run[-1] == "~":
            raise BadPattern("~ lacks its operand.")
    return factors[0] if len(factors) == 1 else Concatenation(tuple(factors))


def _split(parts: Parts, operator: str) -> list[Parts]:
    """The runs of parts between the uses of an operator. None may be empty."""
    runs: list[Parts] = [[]]
    for part in parts:
        if part == operator:
            runs.append([])
        else:
            runs[-1].append(part)
    if not all(runs):
        hint = ' Here it is union; "one or more" is a^+ or aa*.' if operator == "+" else ""
        raise BadPattern(f"{operator} lacks an operand.{hint}")
    return runs
