"""The strings of each length that a function accepts, as BDDs: what comparing functions needs."""

from collections.abc import Iterator
from itertools import repeat

from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.function import MappingFunction


def accepted_by_length(function: MappingFunction) -> Iterator[Bdd]:
    """For the lengths 0, 1, 2, …: a string fills the newest taps, and the start the others."""
    rows, root = function.node_table
    nodes = bdd.all_nodes(function.node_table)
    start = [
        1 + int(digit) for digit in reversed(function.start)
    ]  # Columns of `rows`, newest first.
    for length in range(function.order):
        row = root
        while (delay := rows[row][0]) >= length:
            row = rows[row][start[delay - length]]
        yield nodes[row]
    yield from repeat(function.root)


@bdd.limited()
def first_difference(
    first: Iterator[Bdd], second: Iterator[Bdd], longest: int | None
) -> str | None:
    """The first string in one of two such sequences and not the other, up to a length."""
    work = bdd.Work("Finding the shortest counterexample")
    for length, (ours, theirs) in enumerate(zip(first, second, strict=True)):
        if ours != theirs:
            return bdd.first_disagreement(ours, theirs, length)
        if length == longest:
            break
        work.made(theirs)
    return None


def differing_counts(
    first: Iterator[Bdd], second: Iterator[Bdd], share: float = 1
) -> Iterator[int]:
    work = bdd.Work("Counting the strings", share)
    for length, (ours, theirs) in enumerate(zip(first, second, strict=True)):
        with bdd.limited():
            differing = bdd.count(work.made(ours ^ theirs), length)
        yield differing
