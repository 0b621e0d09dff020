"""How words, alphabets, counts and shares stand in a sentence."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dmmkit.limits import count_text

if TYPE_CHECKING:
    from fractions import Fraction


def alphabet_text(alphabet: Sequence[str]) -> str:
    return "{" + visible(", ".join(alphabet[:12])) + (", …}" if len(alphabet) > 12 else "}")


def visible(text: str) -> str:
    """With escapes for line ends and whatever else does not print."""
    return text if text.isprintable() else "".join(map(_visible, text))


def _visible(character: str) -> str:
    return character if character.isprintable() else ascii(character)[1:-1]


def counted(count: int, noun: str) -> str:
    return f"{count_text(count)} {noun}{'s' * (count != 1)}"


def percent_text(share: "float | Fraction") -> str:
    """A share that reads as 0% or 100% only when it is."""
    if share in (0, 1):
        return f"{int(share):.0%}"
    if share > 0.9999:
        return ">99.99%"
    return f"{float(share):.2%}" if share >= 0.0001 else "<0.01%"


def word_text(word: Sequence[str], most: int | None = None) -> str:
    """A word as it stands in a sentence, cut after `most` symbols."""
    if not word:
        return "the empty string"
    if most is not None and len(word) > most:
        return f'{word_text(word[:most])[:-1]}…" ({len(word):,} symbols)'
    return '"' + visible(word if isinstance(word, str) else " ".join(word)) + '"'
