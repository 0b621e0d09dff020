"""Test strings that depend on no hypothesis: random ones, pumped ones, and cuts of a given one.

To *pump* a word is to repeat pieces of it many times. Every string is a *code*: a `str` whose
characters are positions in the alphabet. A *scale* multiplies the number of strings. The counts
below are for scale 1. They trade the time of a test against the rarity of the errors that it finds,
so there are fewer long strings than short ones.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dmmkit.data.strings import offsets_of
from dmmkit.extraction.queries import unpack

Lengths = NDArray[np.int64]

_SHORT_RANDOM_STRINGS = 1536
_SHORT_PUMPED_STRINGS = 256
_LONG_PUMPED_STRINGS = 64
LONG = 64
"""Strings past this length are costly enough to be drawn separately, in small numbers."""
_EVERY_LENGTH = range(48, 320)
"""Each of these lengths gets one random string, which finds an error at one exact length."""
_PUMPED_PIECES = {0: 0.2, 2: 0.45, 1: 0.35}
"""The probability of each number of pumped pieces in a word. 0 stands for pumping every symbol."""
_CUT_SYMBOLS = 2**15
"""About how many symbols all the cuts of a string hold. A long one is cut in fewer places."""
_MOST_PLACES = 16
"""The most places at which a piece of each size is cut out, however short the string is."""


def scaled(count: int, scale: float) -> int:
    return max(2, int(count * scale))


def spread_lengths(rng: Generator, count: int, least: int, most: int) -> Lengths:
    """Draw lengths evenly on a logarithmic scale, so that each doubling gets the same share."""
    return np.exp(rng.uniform(np.log(least), np.log(most + 1), count)).astype(np.int64)


def long_lengths(rng: Generator, count: int, longest: int) -> Lengths:
    """Draw lengths from `LONG` up to `longest`, which is always among them."""
    return np.append(spread_lengths(rng, count - 1, LONG, longest), longest)


def random_lengths(rng: Generator, scale: float) -> Lengths:
    count = scaled(_SHORT_RANDOM_STRINGS, scale)
    short = spread_lengths(rng, count, least=2, most=_EVERY_LENGTH.start)
    longer = np.resize(rng.permutation(_EVERY_LENGTH), scaled(len(_EVERY_LENGTH), scale))
    return np.append(short, longer)


def pumped_lengths(rng: Generator, scale: float, longest: int) -> Lengths:
    short = spread_lengths(rng, scaled(_SHORT_PUMPED_STRINGS, scale), least=4, most=LONG)
    return np.append(short, long_lengths(rng, scaled(_LONG_PUMPED_STRINGS, scale), longest))


def random_symbols(rng: Generator, n_symbols: int, lengths: Lengths) -> NDArray[np.int32]:
    """Draw the symbols of strings of these lengths, in one flat array.

    Half of the strings are uniform. Each of the others favours one symbol by a random amount,
    because uniform strings seldom hold the long runs on which networks fail.
    """
    bias = np.maximum(0, rng.uniform(-1, 1, len(lengths))).astype(np.float32).repeat(lengths)
    favourite = rng.integers(n_symbols, size=len(lengths), dtype=np.int32).repeat(lengths)
    uniform = rng.integers(n_symbols, size=len(bias), dtype=np.int32)
    return np.where(rng.random(len(bias), np.float32) < bias, favourite, uniform)


def random_strings(rng: Generator, n_symbols: int, lengths: Lengths) -> list[str]:
    return unpack(random_symbols(rng, n_symbols, lengths), offsets_of(lengths))


def picks(rng: Generator, items: Sequence[str], count: int) -> list[str]:
    return [items[index] for index in rng.integers(len(items), size=count).tolist()]


def pumped(rng: Generator, words: Sequence[str], lengths: Lengths) -> list[str]:
    """Draw a word for each length, and stretch it to about that by repeating some of its pieces.

    One repeated piece runs round a loop of the model. Two keep a count or a nesting in balance, as
    in aⁿbⁿ. Repeating every symbol does that for more counts, as in aⁿbⁿcⁿ. No word may be empty.
    """
    found = []
    counts = rng.choice(list(_PUMPED_PIECES), len(lengths), p=list(_PUMPED_PIECES.values()))
    chosen = picks(rng, words, len(lengths))
    for word, length, n_pieces in zip(chosen, lengths.tolist(), counts.tolist(), strict=True):
        if n_pieces == 0:
            found.append("".join(symbol * (1 + length // len(word)) for symbol in word))
            continue
        starts = sorted({int(rng.random() * len(word)) for _ in range(n_pieces)})
        parts = [word[begin:end] for begin, end in pairwise([*starts, len(word)])]
        # Each piece is the head of its part. Squaring makes short pieces the likelier.
        pieces = [part[: 1 + int(rng.random() ** 2 * len(part))] for part in parts]
        repeats = max(1, length // sum(map(len, pieces)))
        stretched = (piece * repeats + part for piece, part in zip(pieces, parts, strict=True))
        found.append(word[: starts[0]] + "".join(stretched))
    return found


def cuts(code: str) -> list[str]:
    """Return versions of a string with pieces of many sizes cut out, shortest first."""
    n_sizes, middle = len(code).bit_length(), len(code) // 2
    places = max(2, min(_MOST_PLACES, _CUT_SYMBOLS // (len(code) * n_sizes + 1)))
    sizes = {len(code) >> halvings for halvings in range(n_sizes)} | {1, 2, 3}
    found = []
    for size in sorted(size for size in sizes if size <= len(code)):
        starts = {(len(code) - size) * place // (places - 1) for place in range(places)}
        found += [code[:start] + code[start + size :] for start in sorted(starts)]
        found += [code[:size], code[-size:]]
        # Two equal cuts keep a count in balance, as a string of the form aⁿbⁿ needs.
        found += [code[size:-size], code[size:middle] + code[middle + size :]]
    return sorted((cut for cut in dict.fromkeys(found) if cut != code), key=len)
