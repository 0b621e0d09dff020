"""The tree of a regular expression, which is the same whichever syntax spelled it.

A set of characters is held as `Ranges`: sorted pairs of a first and a last code point. The inner
nodes compare by identity, so hashing one never walks its subtree.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from dmmkit.data import ranges
from dmmkit.data.ranges import Ranges


class BadPattern(Exception):
    """Why a pattern is refused, as the end of a sentence."""


@dataclass(frozen=True)
class OneOf:
    """One character of a set."""

    members: Ranges
    named: Ranges = ()
    """The characters spelled out, which imply an alphabet. Both `[ab]` and `[^ab]` name a and b."""
    wildcard: bool = False
    """Whether it also stands for characters that it does not name."""


@dataclass(frozen=True, eq=False)
class Concatenation:
    """A word of each part, one after another."""

    parts: tuple["Tree", ...]


@dataclass(frozen=True, eq=False)
class Alternation:
    """A word of any one part."""

    parts: tuple["Tree", ...]


@dataclass(frozen=True, eq=False)
class Repetition:
    """From `least` to `most` words of the body. If `most` is None, there is no bound."""

    body: "Tree"
    least: int = 0
    most: int | None = None


@dataclass(frozen=True, eq=False)
class Restriction:
    """The words of the first part that the second matches too or, if `negated`, does not."""

    parts: tuple["Tree", "Tree"]
    negated: bool = False


Tree = OneOf | Concatenation | Alternation | Repetition | Restriction

EMPTY_WORD = Concatenation(())
NO_WORD = Alternation(())


def literal(character: str) -> OneOf:
    return OneOf(members=ranges.of(character), named=ranges.of(character))


def leaves(tree: Tree) -> Iterator[OneOf]:
    """Yield each of a tree's sets of characters. A subtree that is shared is visited once."""
    seen, stack = {tree}, [tree]
    while stack:
        node = stack.pop()
        if isinstance(node, OneOf):
            yield node
        else:
            parts = [node.body] if isinstance(node, Repetition) else node.parts
            fresh = [part for part in dict.fromkeys(parts) if part not in seen]
            seen.update(fresh)
            stack += fresh
