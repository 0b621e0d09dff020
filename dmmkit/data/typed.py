"""Words as people type them on the command line: `abba`, `open, close`, `00 01` or `ε`."""

import re
from collections.abc import Iterable

from dmmkit.data import alphabets
from dmmkit.data.alphabets import Alphabet, Word

EMPTY_WORD = ("ε", "λ")


def typed_word(word: Iterable[object], alphabet: Alphabet) -> Word:
    """The word that a text spells over an alphabet. A symbol that is not in it is refused.

    Blanks and commas part symbols, and ε is the empty word, unless the alphabet uses those signs.
    """
    symbols = alphabets.symbols_of(word)
    if isinstance(symbols, str):
        pieces = _pieces(symbols, alphabet)
        symbols = tuple(symbol for piece in pieces for symbol in _cut(piece, alphabet))
    alphabets.encode(symbols, alphabet)  # This is called only to refuse a foreign symbol.
    return "".join(symbols) if alphabets.is_characters(alphabet) else symbols


def _pieces(text: str, alphabet: Alphabet) -> list[str]:
    """The text, cut at its separators."""
    examples = alphabets.examples(alphabet)  # A set such as `[a-z]` is replaced by one member.

    def is_unused(sign: str) -> bool:
        is_symbol = alphabets.positions([sign], alphabet) != [-1]
        return not is_symbol and not any(sign in symbol for symbol in examples)

    if text in EMPTY_WORD and is_unused(text):
        return []
    separators = "".join(filter(is_unused, " ,"))
    if not separators:
        return [text]
    # Blanks after a separator are dropped, unless a symbol may begin with one.
    padding = "" if any(symbol.startswith(" ") for symbol in examples) else " *"
    return re.split(f"[{separators}]+{padding}", text)


def _cut(piece: str, alphabet: Alphabet) -> list[str]:
    """Symbols that are all of one length need nothing between them."""
    if piece not in alphabet and " " in piece and set(piece.split(" ")) <= set(alphabet):
        return piece.split(" ")  # Some other symbol holds a blank, but these are parted by one.
    widths = set(map(len, alphabets.examples(alphabet))) or {1}
    if len(widths) > 1 or len(piece) % (width := min(widths)):
        return [piece] if piece else []
    return [piece[at : at + width] for at in range(0, len(piece), width)]
