"""Sets of characters, as sorted ranges of code points.

A class such as `\\w` has over 100,000 characters but only some hundreds of ranges. So the set
operations cost in proportion to the ranges. `label` writes a set as a class of Python's `re`.
"""

import re
import sys
from array import array
from bisect import bisect_right
from collections.abc import Container, Iterable
from functools import cache, lru_cache

from dmmkit.support.phrases import visible

Ranges = tuple[tuple[int, int], ...]
"""Code points, from the first of each pair to the second inclusive: sorted, and not touching."""

LAST_CHARACTER = sys.maxunicode
EVERY_CHARACTER: Ranges = ((0, LAST_CHARACTER),)
_CATEGORIES = (r"\S", r"\W", r"\D", r"\w", r"\d", r"\s")
_FEWEST_RANGES = 8  # A set with fewer is short as it is, and finding the categories takes 0.1 s.


def joined(runs: Iterable[tuple[int, int]]) -> Ranges:
    """The union of some ranges, which may overlap and come in any order."""
    merged: list[tuple[int, int]] = []
    for first, last in sorted(runs):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(last, merged[-1][1])
        else:
            merged.append((first, last))
    return tuple(merged)


def of(characters: Iterable[str]) -> Ranges:
    """The set of the given characters."""
    return joined((code, code) for code in map(ord, characters))


def size(ranges: Ranges) -> int:
    return sum(last - first + 1 for first, last in ranges)


def others(ranges: Ranges) -> Ranges:
    """The complement: every character that is not in the set."""
    firsts = [0, *(last + 1 for _, last in ranges)]
    lasts = [*(first - 1 for first, _ in ranges), LAST_CHARACTER]
    return tuple((first, last) for first, last in zip(firsts, lasts, strict=True) if first <= last)


def without(ranges: Ranges, removed: Ranges) -> Ranges:
    return others(joined(others(ranges) + removed))


def within(inner: Ranges, outer: Ranges) -> bool:
    """Whether `inner` is a subset: each range must end in the last outer one that began by then."""
    places = ((bisect_right(outer, (first, LAST_CHARACTER)), last) for first, last in inner)
    return all(place and last <= outer[place - 1][1] for place, last in places)


@lru_cache(maxsize=256)
def matched_by(runs: re.Pattern[str]) -> Ranges:
    """The set that a compiled pattern such as `[a-z]+` matches runs of."""
    return tuple((match.start(), match.end() - 1) for match in runs.finditer(_all_characters()))


@cache
def _all_characters() -> str:
    """One string with every code point in order, so that a character's position is its code."""
    codes = array("I", range(LAST_CHARACTER + 1))
    return codes.tobytes().decode(f"utf-32-{sys.byteorder[0]}e", "surrogatepass")


@lru_cache(maxsize=256)
def label(ranges: Ranges) -> str:
    """A short class of Python's `re` for a set that is not empty."""
    if ranges == EVERY_CHARACTER:
        return r"[\s\S]"
    inside, outside = _class_body(ranges), _class_body(others(ranges))
    if inside in _CATEGORIES:
        return inside
    return f"[{inside}]" if len(inside) <= len(outside) + 1 else f"[^{outside}]"


def _class_body(ranges: Ranges) -> str:
    """What stands between a class's brackets: categories where they save room, then ranges."""
    text, left = "", ranges
    if len(ranges) >= _FEWEST_RANGES:
        for category in _CATEGORIES:
            held = matched_by(re.compile(f"{category}+"))
            if within(held, ranges) and len(rest := without(left, held)) < len(left):
                text, left = text + category, rest
    for first, last in left:
        ends = [escaped(chr(code), "\\]^-[&~|") for code in dict.fromkeys((first, last))]
        text += "-".join(ends) if last > first + 1 else "".join(ends)
    return text


def escaped(character: str, signs: Container[str]) -> str:
    """A character as a pattern shows it, with a backslash before it if it is one of the `signs`."""
    return "\\" + visible(character) if character in signs else visible(character)
