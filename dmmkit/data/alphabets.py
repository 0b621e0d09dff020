"""Symbols, alphabets and single words."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from dmmkit.errors import MachineError, SampleError
from dmmkit.support.phrases import alphabet_text

Alphabet = tuple[str, ...]
Word = str | tuple[str, ...]
"""A `str` when every symbol of the alphabet is one character, else a tuple of symbols."""

BINARY: Alphabet = ("0", "1")


def as_alphabet(symbols: Iterable[object]) -> Alphabet:
    try:
        alphabet = tuple(map(str, symbols))
    except TypeError:
        raise MachineError(f"An alphabet is a list of symbols, not {symbols!r}.") from None
    if "" in alphabet:
        raise MachineError("The empty string cannot be a symbol.")
    if len(set(alphabet)) < len(alphabet):
        raise MachineError(f"The alphabet {alphabet_text(alphabet)} repeats a symbol.")
    return alphabet


def sorted_alphabet(symbols: Iterable[str]) -> Alphabet:
    """The distinct symbols in their canonical order, in which `2` comes before `10`."""
    return _sorted(tuple(symbols))


@lru_cache(maxsize=64)
def _sorted(symbols: tuple[str, ...]) -> Alphabet:
    def natural(symbol: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), symbol), symbol

    return tuple(sorted(set(symbols), key=natural))


@lru_cache(maxsize=64)
def symbol_codes(alphabet: Alphabet) -> Mapping[str, int]:
    return {symbol: code for code, symbol in enumerate(alphabet)}


@lru_cache(maxsize=64)
def is_characters(alphabet: Alphabet) -> bool:
    return all(len(symbol) == 1 for symbol in alphabet)


def encode(word: Iterable[object], alphabet: Alphabet) -> list[int]:
    """The position in the alphabet of each symbol of a word."""
    codes = symbol_codes(alphabet)
    try:
        return list(map(codes.__getitem__, word if isinstance(word, str) else map(str, word)))
    except KeyError as error:
        raise foreign_symbol(error.args[0], alphabet) from None
    except TypeError:
        raise SampleError(f"A word is a string or a sequence of symbols, not {word!r}.") from None


def decode(codes: Iterable[int], alphabet: Alphabet) -> Word:
    symbols = [alphabet[code] for code in codes]
    return "".join(symbols) if is_characters(alphabet) else tuple(symbols)


def foreign_symbol(symbol: str, alphabet: Alphabet) -> SampleError:
    hint = "" if is_characters(alphabet) else " Give each word as a list of symbols."
    return SampleError(f"{symbol!r} is not in the alphabet {alphabet_text(alphabet)}.{hint}")
