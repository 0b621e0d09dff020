"""Linear algebra over GF(2), the field of 0 and 1, in which adding is xor.

A vector is a Python integer with a bit for each coordinate, so adding two is one operation. The
*span* of some vectors is the set of their sums, and is held as a basis by Gaussian elimination.
"""

from collections.abc import Iterable


class Span:
    """A basis in echelon form, in which no two vectors have the same highest bit.

    Each vector has a tag of `tag_bits` low bits, which is added along with it but never reduced. So
    when a vector turns out to be a sum of earlier ones, its tag says of which.
    """

    def __init__(self, tag_bits: int = 0) -> None:
        self.tag_bits = tag_bits
        self.basis: dict[int, int] = {}
        """The tagged vectors, by their lengths in bits."""

    def add(self, vector: int, tag: int = 0) -> int | None:
        """Add a vector and return None, unless it is a sum of earlier ones.

        In that case add nothing, and return the sum of its tag and theirs.
        """
        vector = vector << self.tag_bits | tag
        while (top := vector.bit_length()) > self.tag_bits:
            if top not in self.basis:
                self.basis[top] = vector
                return None
            vector ^= self.basis[top]
        return vector

    @classmethod
    def of(cls, vectors: Iterable[int]) -> "Span":
        span = cls()
        for vector in vectors:
            span.add(vector)
        return span

    def holds(self, other: "Span") -> bool:
        """Whether it holds all of another span. Neither has tags."""
        if not other.basis.keys() <= self.basis.keys():
            return False
        for vector in reversed(other.basis.values()):
            while (top := vector.bit_length()) in self.basis:
                vector ^= self.basis[top]
            if vector:
                return False
        return True

    def meet(self, other: "Span") -> "Span":
        """Return the vectors that two spans share, by Zassenhaus's method. Neither has tags.

        Ours are tagged with themselves, so one of theirs that is not new gives back a shared one.
        Our basis must not be empty.
        """
        both = Span(tag_bits=max(self.basis))
        for vector in self.basis.values():
            both.add(vector, tag=vector)
        return Span.of(filter(None, map(both.add, other.basis.values())))


def multiply(rows: Iterable[tuple[int, int]], vector: int) -> int:
    """Multiply a vector by some rows of a matrix, each given with its position."""
    return sum(((row & vector).bit_count() & 1) << place for place, row in rows)
