"""Words as people type them."""

import re
from collections.abc import Iterable

from dmmkit.data import alphabets
from dmmkit.data.alphabets import Alphabet, Word

EMPTY_WORD = ("ε", "λ")


def typed_word(word: Iterable[object], alphabet: Alphabet) -> Word:
    """In text, blanks or commas part symbols and ε is the empty word, unless they are symbols."""
    symbols = alphabets.symbols_of(word)
    if isinstance(symbols, str):

        def is_free(sign: str) -> bool:
            is_member = alphabets.positions([sign], alphabet) != [-1]
            return not is_member and not any(sign in each for each in alphabets.examples(alphabet))

        separators = "".join(filter(is_free, " ,"))
        padding = " *" * (not any(each.startswith(" ") for each in alphabets.examples(alphabet)))
        pieces = re.split(f"[{separators}]+{padding}", symbols) if separators else [symbols]
        pieces = [] if symbols in EMPTY_WORD and is_free(symbols) else pieces
        symbols = tuple(symbol for piece in pieces for symbol in _cut(piece, alphabet))
    alphabets.encode(symbols, alphabet)
    return "".join(symbols) if alphabets.is_characters(alphabet) else symbols


def _cut(piece: str, alphabet: Alphabet) -> list[str]:
    """Symbols that are all of one length need nothing between them."""
    widths = set(map(len, alphabets.examples(alphabet))) or {1}
    width = widths.pop()
    if widths or len(piece) % width:
        return [piece] if piece else []
    return [piece[at : at + width] for at in range(0, len(piece), width)]
