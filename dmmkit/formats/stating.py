"""The sentence that says how a file was read, which a loaded value carries as `read_as`.

Commands print it as their first line, so that a user sees at once if a column or a row was given
another role than they meant.
"""

from collections.abc import Sequence
from typing import TypeVar

from dmmkit.support import phrases

T = TypeVar("T")
# More names than this would push the sentence past a line or two of a terminal.
_MOST_NAMES = 8


def stated(value: T, description: str) -> T:
    """Give a value that was just read its `read_as`: "Read as", and then the description."""
    vars(value)["read_as"] = f"Read as {description}."
    return value


def named(noun: str, names: Sequence[str]) -> str:
    """Return the noun with the names, as in "inputs a, b". A long list is counted and cut."""
    listed = ", ".join(phrases.visible(phrases.abridged(name)) for name in names[:_MOST_NAMES])
    if not names:
        return f"no {noun}s"
    if len(names) == 1:
        return f"{noun} {listed}"
    if len(names) > _MOST_NAMES:
        return f"{phrases.counted(len(names), noun)} {listed}, …"
    return f"{noun}s {listed}"
