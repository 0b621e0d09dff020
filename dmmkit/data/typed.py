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
        symbols = (
            "".join(pieces) if alphabets.is_characters(alphabet) else tuple(filter(None, pieces))
        )
    alphabets.encode(symbols, alphabet)
    return "".join(symbols) if alphabets.is_characters(alphabet) else symbols
