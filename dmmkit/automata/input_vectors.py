"""A small table that stands for a machine on cubes, in every question about pairs of states.

Whether two states differ, can merge or ever meet depends only on which of their edges can be taken
together. So a few input vectors serve as well as all 2^n, if any two cubes that share a vector
share one of those. Random bits where both are open make one vector serve many pairs.
"""

import random

import numpy as np

from dmmkit import limits
from dmmkit.automata import cubes
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import MISSING
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Alphabet

_LISTED_BITS = 6  # With no more input bits, choosing among the vectors would save little.


def tables(*machines: Automaton) -> list[Automaton]:
    """Machines on cubes of one width, over their witnesses alone. Others stay as they are."""
    width = machines[0].input_bits
    if not width:
        return list(machines)
    if width > _LISTED_BITS:
        labels = list({label for each in machines for label in each.completed_edges.symbols})
        if len(labels) ** 2 <= limits.PAIRS.value or 2**width > limits.ALPHABET.value:
            limits.PAIRS.check(len(labels) ** 2, "Its input cubes make {} pairs")
            vectors = _vectors(sorted(labels), width)
            return [over_vectors(each, vectors) for each in machines]
    return [each.changed() for each in machines]


def over_vectors(machine: Automaton, vectors: Alphabet) -> Automaton:
    """The table of a machine on cubes, with a column for each of some vectors."""
    shape = machine.n_states, len(vectors)
    limits.TRANSITIONS.check(shape[0] * shape[1], "Its inputs must be parted into {} transitions")
    edges = machine.edges
    held = [np.flatnonzero(row).tolist() for row in cubes.meeting(edges.symbols, vectors)]
    edges, _ = edges.relabelled(vectors, held)
    table = np.full(shape, machine.n_states - 1, np.int32)
    table[edges.sources, edges.labels] = edges.targets % machine.n_states
    if edges.outputs is None:
        outputs = machine.outputs
    else:
        outputs = np.full(shape, MISSING, np.int32)
        outputs[edges.sources, edges.labels] = edges.outputs
    rest = machine.kind, machine.output_alphabet, machine.given_names, machine.added_dead
    return Automaton.unchecked(table, outputs, machine.given_start, vectors, *rest)


def _vectors(labels: list[str], width: int) -> Alphabet:
    bits, unserved = cubes.label_bits(labels), cubes.meeting(labels, labels)
    rng, vectors = random.Random(0), []
    for label, partners in enumerate(unserved):
        while partners.any():
            ones, cares = bits[label]
            for partner in np.flatnonzero(partners).tolist():
                if cubes.meets((ones, cares), bits[partner]):
                    ones, cares = cubes.meet((ones, cares), bits[partner])
            ones |= rng.getrandbits(width) & ~cares
            holders = [n for n, each in enumerate(bits) if ones & each[1] == each[0]]
            unserved[np.ix_(holders, holders)] = False
            vectors.append(f"{ones:0{width}b}")
            limits.PAIRS.check(len(vectors) * len(bits), "Its cubes meet in too many ways")
    return alphabets.sorted_alphabet(vectors)
