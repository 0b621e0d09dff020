"""Parse `regex:` patterns, which mean what they mean to `re.fullmatch`, or are refused.

`re`'s own parser reads them, and `re`'s own matcher says which characters `\\w` or a letter of
either case stands for, so neither can drift. Those two modules are private, but have kept their
shape since Python 2; the property tests would show a change.

A lookahead or a `$` reads nothing, but restricts all that follows it. So each becomes an
intersection with the rest of the pattern, and the tree is built from right to left.

The tree's `OneOf` is one character among its `members`. It also keeps the characters that the
pattern spells out (`named`), and whether it matches others too (`wildcard`): `[^ab]` names a and b,
and is a wildcard. Those two decide the machine's alphabet, and not what is matched. Some messages
point to `textbook:`, the prefix of the other syntax, in which + is a union.
"""

import re
import warnings
from collections.abc import Sequence
from functools import lru_cache
from re import _compiler, _constants as sre, _parser  # type: ignore[attr-defined]
from typing import Any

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
)
from dmmkit.data import ranges
from dmmkit.data.ranges import EVERY_CHARACTER, Ranges

Item = tuple[Any, Any]
"""A node of `re`'s parse tree: an operation and its arguments."""

# These tokens are just enough to tell a bare sign from one inside an escape, a class or a name.
_TOKEN = "|".join([
    r"\\N\{[^}]*\}",  # A character given by its name: \N{DIGIT ONE}.
    r"\\.",  # Any other escape.
    r"\[\^?\]?(?:\\.|[^\]\\])*\]",  # A class, in which a leading ] is a member.
    r"\(\?#(?:\\.|[^)\\])*\)",  # A comment: (?#…).
    r"\(\?P<\w*>",  # The opening of a named group.
    r"~\(",
    r".",
])  # fmt: skip
_CONSTANTS = {"ε": "(?:)", "λ": "(?:)", "∅": "(?:(?!))"}
_AMBIGUOUS = {
    "&": "for intersection", "Σ": "for any symbol", "∪": "for union", "∘": "for concatenation",
    "~(": "for a complement",
}  # fmt: skip
SIGNS = frozenset([*_CONSTANTS, *_AMBIGUOUS, *" ~\\.^$*+?{}[]|()"])
"""The characters that need a backslash to be symbols."""
_UNSUPPORTED = {
    sre.GROUPREF: "a back-reference needs more memory than a finite automaton has.",
    sre.GROUPREF_EXISTS: "a condition on a group is not supported.",
    sre.ATOMIC_GROUP: "an atomic group is not supported.",
    sre.POSSESSIVE_REPEAT: "to Python a + after a repeat makes it possessive, which is not "
    "supported. Where + means union, write textbook: for regex:.",
    sre.AT: "^ and \\A must begin the pattern, $ and \\Z cannot be repeated, and \\b and \\B are "
    "not supported. Write a power as {2}, and the signs themselves as \\^ and \\$.",
    sre.ASSERT: "a lookbehind, or a lookahead that is repeated, is not supported.",
}
_UNSUPPORTED[sre.ASSERT_NOT] = _UNSUPPORTED[sre.ASSERT]
_ANYTHING = Repetition(OneOf(EVERY_CHARACTER))
_NEWLINE = ranges.of("\n")


def parse(pattern: str) -> Tree:
    """The tree of a pattern. Errors come from the text as it was typed, before ε is replaced."""
    items = _parsed(pattern)
    spelled = _without_signs(pattern, verbose=bool(items.state.flags & re.VERBOSE))
    if spelled != pattern:
        items = _parsed(spelled)
    return _sequence(items, items.state.flags, first=True, rest=EMPTY_WORD)


def _parsed(pattern: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # It warns that `[[` may change its meaning.
            return _parser.parse(pattern)
    except (re.error, OverflowError, ValueError) as error:
        raise BadPattern(f"{error}.") from None


def _without_signs(pattern: str, verbose: bool) -> str:
    """Put Python's spellings for ε and ∅, and refuse what a textbook would read another way."""
    line_comment = r"#[^\n]*|" if verbose else ""
    tokens = re.findall(line_comment + _TOKEN, pattern, re.DOTALL)
    for token in tokens:
        if token.isspace() and not verbose:
            raise BadPattern(
                "a bare blank is ambiguous. Write [ ] for the symbol; to skip it, leave it out or "
                "write textbook: for regex:."
            )
        if token in _AMBIGUOUS:
            raise BadPattern(
                f"a bare {token} is ambiguous. Write \\{token} for the symbol; "
                f"{_AMBIGUOUS[token]}, write textbook: for regex:."
            )
    return "".join(_CONSTANTS.get(token, token) for token in tokens)


def _sequence(items: Sequence[Item], flags: int, first: bool, rest: Tree | None) -> Tree:
    """The items and then the `rest` of the whole pattern, which a lookahead or a `$` restricts.

    In a repeat, what follows varies and `rest` is None. `first` says that nothing came before.
    """
    # Assertions read nothing, so the item after those that lead is still at the start.
    leading = next((at for at, item in enumerate(items) if not _is_assertion(item)), len(items))
    backwards = [] if rest is None else [rest]
    for at in reversed(range(len(items))):
        is_first = first and at <= leading
        if rest is not None and _looks_ahead(items[at]):
            following = Concatenation(tuple(reversed(backwards)))
            backwards = [_item(items[at], flags, is_first, rest=following)]
        else:
            backwards.append(_item(items[at], flags, is_first, rest=None))
    return Concatenation(tuple(reversed(backwards)))


def _is_assertion(item: Item) -> bool:
    return item[0] in (sre.AT, sre.ASSERT, sre.ASSERT_NOT)


def _looks_ahead(item: Item) -> bool:
    """Whether an item is or holds an assertion about the text that follows it."""
    operation, value = item
    if operation is sre.SUBPATTERN:
        *_, inner = value
        return any(map(_looks_ahead, inner))
    if operation is sre.BRANCH:
        _, branches = value
        return any(_looks_ahead(inner) for branch in branches for inner in branch)
    return _is_assertion(item) and value not in (sre.AT_BEGINNING, sre.AT_BEGINNING_STRING)


def _item(item: Item, flags: int, first: bool, rest: Tree | None) -> Tree:
    """The tree of one item. Only an item that looks ahead is given the `rest`, and includes it."""
    operation, value = item
    match operation:
        case sre.LITERAL | sre.NOT_LITERAL | sre.ANY:
            return _one_of(item, flags)
        case sre.IN:
            return _one_of((operation, tuple(value)), flags)  # Its cache needs a hashable item.
        case sre.SUBPATTERN:
            _, added, removed, inner = value
            return _sequence(inner, _compiler._combine_flags(flags, added, removed), first, rest)
        case sre.BRANCH:
            _, branches = value
            return Alternation(tuple(_sequence(each, flags, first, rest) for each in branches))
        case sre.MAX_REPEAT | sre.MIN_REPEAT:
            least, most, inner = value
            body = _sequence(inner, flags, first=first and most <= 1, rest=None)
            return Repetition(body, least, None if most is sre.MAXREPEAT else most)
        case sre.FAILURE:
            return NO_WORD
        # An assertion's value is its direction, which is 1 for a lookahead, and its pattern.
        case sre.ASSERT_NOT if not value[1]:  # This is how Python 3.11 parses `(?!)`.
            return NO_WORD
        case sre.ASSERT | sre.ASSERT_NOT if rest is not None and value[0] > 0:
            ahead = _sequence(value[1], flags, first, rest=_ANYTHING)
            return Restriction((rest, ahead), negated=operation is sre.ASSERT_NOT)
        case sre.AT if first and value in (sre.AT_BEGINNING, sre.AT_BEGINNING_STRING):
            return EMPTY_WORD
        case sre.AT if rest is not None and value is sre.AT_END_STRING:
            return Restriction((rest, EMPTY_WORD))
        case sre.AT if rest is not None and value is sre.AT_END:  # A newline may follow `$`.
            after_newline = _ANYTHING if flags & re.MULTILINE else EMPTY_WORD
            line_end = Concatenation((OneOf(_NEWLINE), after_newline))
            return Restriction((rest, Repetition(line_end, least=0, most=1)))
    raise BadPattern(_UNSUPPORTED.get(operation, f"{str(operation).lower()} is not supported."))


@lru_cache(maxsize=4096)
def _one_of(item: Item, flags: int) -> OneOf:
    """The set of characters that a literal, a class or `.` matches."""
    operation, value = item
    if operation is sre.ANY:
        members = EVERY_CHARACTER if flags & re.DOTALL else ranges.others(_NEWLINE)
        return OneOf(members, wildcard=True)
    # A class has entries, each a kind and a value: a literal, a range, or a category such as \d.
    entries = value if operation is sre.IN else [(sre.LITERAL, value)]
    negated = operation is sre.NOT_LITERAL or entries[0][0] is sre.NEGATE
    named = ranges.joined(
        each if kind is sre.RANGE else (each, each)
        for kind, each in entries
        if kind in (sre.LITERAL, sre.RANGE)
    )
    categories = [(sre.IN, (entry,)) for entry in entries if entry[0] is sre.CATEGORY]
    may_have_case = operation is sre.IN or chr(value).lower() != chr(value).upper()
    if flags & re.IGNORECASE and may_have_case:
        members = _matched(item, flags)
        if not categories:  # A letter names both of its cases.
            named = ranges.others(members) if negated else members
    else:
        members = ranges.joined(named + sum((_matched(each, flags) for each in categories), ()))
        members = ranges.others(members) if negated else members
    return OneOf(members, named, wildcard=negated or bool(categories))


@lru_cache(maxsize=256)
def _matched(item: Item, flags: int) -> Ranges:
    """The characters that `re` matches with one item."""
    state = _parser.State()
    state.flags = flags
    # Repeating the item lets one match cover a whole range of characters.
    run = (sre.MAX_REPEAT, (1, sre.MAXREPEAT, _parser.SubPattern(state, [item])))
    return ranges.matched_by(_compiler.compile(_parser.SubPattern(state, [run])))
