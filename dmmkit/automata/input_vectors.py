"""A few input vectors that stand for all 2^n, in every question about pairs of states.

A hardware machine's edges read *cubes* such as `1-0`, where a dash is either bit. Whether two
states differ, can merge or ever meet depends only on which of their edges can be taken together. So
a table over a few vectors serves as well as the whole one, if any two cubes that share a vector
share one of those. Choosing them is quadratic in the number of different cubes.
"""

import random

import numpy as np

from dmmkit import limits
from dmmkit.automata import cubes, sparse
from dmmkit.automata.automaton import Automaton
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Alphabet

_LISTED_BITS = 6  # With no more input bits, choosing among the vectors would save little.


def tables(*machines: Automaton) -> list[Automaton]:
    """Tabulate machines of one input width over the same vectors, if their edges read cubes."""
    width = machines[0].input_bits
    if not width:
        return list(machines)
    if width > _LISTED_BITS:
        # A label is a cube. `completed` adds those on which a state has no edge.
        labels = list({label for each in machines for label in each.completed().symbols})
        # If the cubes make too many pairs, listing every vector may still be possible.
        if len(labels) ** 2 <= limits.PAIRS.value or 2**width > limits.ALPHABET.value:
            limits.PAIRS.check(len(labels) ** 2, "Its input cubes make {} pairs")
            vectors = _vectors(sorted(labels), width)
            return [over_vectors(each, vectors) for each in machines]
    return [each.changed() for each in machines]  # Such a copy is a table, over every vector.


def over_vectors(machine: Automaton, vectors: Alphabet) -> Automaton:
    """The table of a machine on cubes, with a column for each of some vectors."""
    holds = cubes.meeting(machine.symbols, vectors)  # A row for each cube.
    return sparse.tabulated(machine, vectors, [np.flatnonzero(row).tolist() for row in holds])


def _vectors(labels: list[str], width: int) -> Alphabet:
    """Choose vectors greedily: each lies in one cube and in as many of its partners as it can.

    A pair of cubes is `unserved` while they meet and no chosen vector lies in both. A vector is
    held as its `ones` and a mask of the bits that it `cares` about. Random values for the other
    bits make it serve further pairs by chance. The `labels` must be of the `str` subclass `Cube`,
    since `label_bits` takes a plain `str` for a symbol with no bits.
    """
    bits, unserved = cubes.label_bits(labels), cubes.meeting(labels, labels)
    rng, vectors = random.Random(0), []
    for label, partners in enumerate(unserved):
        while partners.any():  # This row is a view of `unserved`, so it empties as that does.
            ones, cares = bits[label]
            for partner in np.flatnonzero(partners).tolist():
                if cubes.meets((ones, cares), bits[partner]):
                    ones, cares = cubes.meet((ones, cares), bits[partner])
            ones |= rng.getrandbits(width) & ~cares
            holders = [n for n, (needed, mask) in enumerate(bits) if ones & mask == needed]
            unserved[np.ix_(holders, holders)] = False
            vectors.append(f"{ones:0{width}b}")
            limits.PAIRS.check(len(vectors) * len(bits), "Its cubes meet in too many ways")
    return alphabets.sorted_alphabet(vectors)
