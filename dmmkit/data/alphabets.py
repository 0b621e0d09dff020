"""Symbols, alphabets and single words.

A symbol is a string, and an alphabet is a tuple of them. An entry of an alphabet may also be a set
of symbols, such as the character class `[a-z]` or the bit pattern `1-0`, so that a huge alphabet
stays short. Arrays hold a symbol as its code: the position of its entry in the alphabet.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from dmmkit.data.symbol_sets import Cube, SymbolSet, example_of, has_sets, refined_characters
from dmmkit.errors import MachineError, SampleError
from dmmkit.support.phrases import alphabet_text

Alphabet = tuple[str, ...]
"""Its entries are symbols, or disjoint sets of them."""
Word = str | tuple[str, ...]
"""A `str` when every symbol of the alphabet is one character, else a tuple of symbols."""

BINARY: Alphabet = ("0", "1")
_RANGE = "[a-z]-[a-z]|[A-Z]-[A-Z]|[0-9]-[0-9]"


def as_alphabet(symbols: Iterable[object]) -> Alphabet:
    """The symbols as strings, in the given order. An empty or a repeated one is refused."""
    try:
        alphabet = tuple(each if isinstance(each, SymbolSet) else str(each) for each in symbols)
    except TypeError:
        raise MachineError(f"An alphabet is a list of symbols, not {symbols!r}.") from None
    if "" in alphabet:
        raise MachineError("The empty string cannot be a symbol.")
    if len(set(alphabet)) < len(alphabet):
        raise MachineError(f"The alphabet {alphabet_text(alphabet)} repeats a symbol.")
    return alphabet


def listed(given: str | Iterable[object]) -> Alphabet:
    """An alphabet as an option gives it: a list, `a,b,c`, `{a, b, c}`, `a b c`, `abc` or `a-c`."""
    if not isinstance(given, str):
        return as_alphabet(given)
    if "," in given:
        inner = given[1:-1] if re.fullmatch(r"\{[^,].*[^,]\}", given) else given
        pieces = [symbol.strip() or symbol for symbol in inner.split(",")]
    elif " " in given.strip():
        pieces = given.split()
    else:
        pieces = re.findall(f"{_RANGE}|.", given, re.DOTALL)
    return as_alphabet(symbol for piece in pieces for symbol in _spelled_out(piece))


def _spelled_out(piece: str) -> Iterable[str]:
    if re.fullmatch(_RANGE, piece) and piece[0] < piece[2]:
        return map(chr, range(ord(piece[0]), ord(piece[2]) + 1))
    return [piece]


def sorted_alphabet(symbols: Iterable[str]) -> Alphabet:
    """The distinct symbols in their canonical order: `2` before `10`, and sets last."""
    return _sorted(tuple(symbols))


@lru_cache(maxsize=64)
def _sorted(symbols: tuple[str, ...]) -> Alphabet:
    def natural(symbol: str) -> tuple[bool, str, str]:
        padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), symbol)
        return isinstance(symbol, SymbolSet), padded, symbol

    return tuple(sorted(set(symbols), key=natural))


def inferred(symbols: Collection[str]) -> Alphabet:
    """The alphabet of the symbols that occur. If they are all bits, it has both 0 and 1."""
    return BINARY if set(symbols) <= set(BINARY) else sorted_alphabet(symbols)


def union(first: Alphabet, second: Alphabet) -> Alphabet:
    """The symbols of both, with classes of characters split until none overlap. Cubes stay."""
    both = first + second
    return sorted_alphabet(refined_characters(both)[0] if has_sets(both) else both)


class _Codes(dict[str, int]):
    """A symbol that is no entry of the alphabet gets the code of the set that holds it."""

    def __init__(self, alphabet: Alphabet) -> None:
        super().__init__(zip(alphabet, range(len(alphabet)), strict=True))
        self._sets = [each for each in alphabet if isinstance(each, SymbolSet)]

    def __missing__(self, symbol: str) -> int:
        for each in self._sets:
            if each.has(symbol):
                return self[each]
        raise KeyError(symbol)


@lru_cache(maxsize=64)
def symbol_codes(alphabet: Alphabet) -> Mapping[str, int]:
    """The position of each entry. Indexing also finds the set that holds a symbol."""
    return _Codes(alphabet)


def positions(labels: Iterable[str], alphabet: Alphabet) -> list[int]:
    """The code of each label, or -1. A label that is a set must lie inside one entry."""
    codes, found = symbol_codes(alphabet), []
    for label in labels:
        try:
            found.append(codes[example_of(label)])
        except KeyError:
            found.append(-1)
    return found


@lru_cache(maxsize=64)
def examples(alphabet: Alphabet) -> Alphabet:
    """The alphabet with a member of each set in its place."""
    return tuple(map(example_of, alphabet))


@lru_cache(maxsize=64)
def is_characters(alphabet: Alphabet) -> bool:
    """Whether every symbol is one character, so that a word can be a plain string."""
    return all(len(symbol) == 1 for symbol in examples(alphabet))


def symbols_of(word: Iterable[object]) -> Word:
    """A word as a string, or as a tuple of strings."""
    try:
        return word if isinstance(word, str) else tuple(map(str, word))
    except TypeError:
        raise SampleError(f"A word is a string or a sequence of symbols, not {word!r}.") from None


def encode(word: Iterable[object], alphabet: Alphabet) -> list[int]:
    """The position in the alphabet of each symbol of a word."""
    codes = symbol_codes(alphabet)
    try:
        return list(map(codes.__getitem__, symbols_of(word)))
    except KeyError as error:
        raise foreign_symbol(error.args[0], alphabet) from None


def decode(codes: Iterable[int], alphabet: Alphabet) -> Word:
    """The word that some codes spell. A set of symbols is represented by one of its members."""
    symbols = list(map(examples(alphabet).__getitem__, codes))
    return "".join(symbols) if is_characters(alphabet) else tuple(symbols)


def foreign_symbol(symbol: str, alphabet: Alphabet) -> SampleError:
    """The error for a symbol that is not in the alphabet."""
    if has_sets(alphabet, Cube):  # A cube is a bit pattern such as `1-0`.
        return SampleError(f"{symbol!r} is not an input: each is {len(alphabet[0])} bits.")
    hint = "" if is_characters(alphabet) else " Give each word as a list of symbols."
    return SampleError(f"{symbol!r} is not in the alphabet {alphabet_text(alphabet)}.{hint}")
