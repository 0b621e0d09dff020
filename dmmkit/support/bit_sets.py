"""Sets of small whole numbers, each held as the bits of one integer: {0, 3} is 0b1001."""

from collections.abc import Iterator


def set_bits(mask: int) -> Iterator[int]:
    """Yield the positions of the set bits, lowest first."""
    while mask:
        lowest = mask & -mask  # Negating flips every bit above the lowest set one.
        yield lowest.bit_length() - 1
        mask ^= lowest
