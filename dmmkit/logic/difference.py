"""Comparing functions of a window, one length of string at a time, on decision diagrams.

Such a function reads its last few inputs, its *window*. Its *start window* stands for the inputs
before the first, and `start` has them oldest first. Its `order` is how many last inputs matter.

The strings of length n that a machine accepts are a Boolean function of n variables, held as a
binary decision diagram (BDD) whose variable 0 is the newest symbol. A machine is given here as the
sequence of those functions for n = 0, 1, 2, …. Equal functions are the same BDD, so comparing two
machines at one length takes constant time.
"""

from collections.abc import Iterator
from itertools import repeat

from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.function import MappingFunction


def accepted_by_length(function: MappingFunction) -> Iterator[Bdd]:
    """Yield the accepted strings of each length. The start window fills the older places."""
    rows, root = function.node_table  # A row is a node's delay, and the rows of its children.
    nodes = bdd.all_nodes(function.node_table)  # The BDD of each row.
    for length in range(function.order):  # From this length on, the start no longer matters.
        row = root
        while rows[row][0] >= length:
            delay, low, high = rows[row]
            row = high if function.start[length - 1 - delay] == "1" else low
        yield nodes[row]
    yield from repeat(function.root)


@bdd.limited()
def first_difference(
    first: Iterator[Bdd], second: Iterator[Bdd], longest: int | None
) -> str | None:
    """Find the first string that only one machine accepts, of at most the `longest` length."""
    work = bdd.Work("Finding the shortest counterexample")
    for length, (ours, theirs) in enumerate(zip(first, second, strict=True)):
        if ours != theirs:
            return bdd.first_disagreement(ours, theirs, length)
        if length == longest:
            break
        work.made(theirs)  # This raises `LimitError` once the diagrams have cost too much.
    return None


def differing_counts(
    first: Iterator[Bdd], second: Iterator[Bdd], share: float = 1
) -> Iterator[int]:
    """Count the strings of each length that only one accepts, within a `share` of the limit."""
    work = bdd.Work("Counting the strings", share)
    for length, (ours, theirs) in enumerate(zip(first, second, strict=True)):
        with bdd.limited():
            differing = bdd.count(work.made(ours ^ theirs), length)
        yield differing
