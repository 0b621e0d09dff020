"""Build the machine of a closed cover, with a state for each set of old states that act as one.

A *cover* is a list of sets of states, which may overlap. It is *closed* when, on each input, the
successors of any set's members lie together in some set.

The members' edges may read overlapping *cubes* of input bits, such as `1-0`, where a dash is either
bit. They are laid over one another and cut into disjoint pieces, so the 2^n input vectors are never
listed. A cube is held as `Bits`: an integer of its ones, and a mask of the bits that are no dashes.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import chain
from typing import NamedTuple

import numpy as np

from dmmkit.automata import cubes, sparse
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.cubes import Bits
from dmmkit.automata.edges import Table


class UnclosedError(Exception):
    """The cover is not closed on the input `vector`."""

    def __init__(self, vector: str) -> None:
        self.vector = vector


class _Demand(NamedTuple):
    """What some members of a set require of the new transition on a cube."""

    targets: list[int] | None
    """The sets that hold every successor, or None if any will do."""
    output: str | None


def machine_of(
    machine: Automaton, classes: Table, cover: Sequence[Sequence[int]]
) -> tuple[Automaton, list[int]]:
    """The machine, numbered breadth first, and the position in the cover of each of its states.

    `classes[state]` is the same for old states that are specified alike. A set's members are old
    states, and each stands for its whole class. Nothing is specified from a class that no set
    holds. An output that all members leave open stays open. A plain symbol is a cube of its own.
    """
    edges, width, class_of = machine.completed().edges, machine.input_bits, classes.tolist()
    holders: dict[int, list[int]] = {}  # For each class, the sets that hold it.
    for position, members in enumerate(cover):
        for state in members:
            holders.setdefault(class_of[state], []).append(position)
    layers = [  # Each old state's edges, as their cubes and what they demand.
        [(cube, _Demand(holders.get(class_of[target]), output)) for _, cube, target, output in own]
        for own in cubes.rows_by_state(edges, machine.output_alphabet, machine.n_states)
    ]

    def both(old: _Demand, new: _Demand, shared: Bits) -> _Demand:
        """The demand on the cube that two edges share."""
        common = old.targets or new.targets
        if old.targets and new.targets:
            common = [each for each in old.targets if each in new.targets]
            if not common:
                ones, _ = shared
                raise UnclosedError(f"{ones:0{width}b}")
        return _Demand(common, cubes.both_outputs(old.output, new.output))

    # `order` lists the sets as they become states, and `number` is its inverse.
    if machine.has_start:  # If nothing is specified from the start, any set will do for it.
        order = holders.get(class_of[machine.start], [0])[:1]
    else:
        order = sorted(range(len(cover)), key=lambda position: min(cover[position]))
    number, overlay = {position: state for state, position in enumerate(order)}, cubes.Overlay()
    rows: list[cubes.Row] = []  # The new edges: a source, a cube, a target and an output.
    for state, own_set in enumerate(order):  # The list grows as the search finds sets.
        demands = overlay.pieces(chain(*(layers[member] for member in cover[own_set])), both)
        alike: dict[tuple[int, str | None], list[Bits]] = {}  # The pieces, by target and output.
        # Pieces sort by their least vectors, so states are numbered as they would be in a table.
        for piece in sorted(demands, key=lambda cube: cube[0]):
            choices, output = demands[piece]
            target = choices[0] if choices else own_set  # Where any will do, a loop adds no state.
            if number.setdefault(target, len(order)) == len(order):
                order.append(target)
            alike.setdefault((number[target], output), []).append(piece)
        for (target, output), pieces in alike.items():
            fewest = cubes.joined(pieces) if width else pieces
            rows += [(state, piece, target, output) for piece in fewest]

    mealy = machine.outputs_on_transitions
    new_edges, edge_texts = cubes.edges_of(rows, edges.symbols, machine.output_alphabet, mealy)
    codes, texts = None, list[str | None](edge_texts)
    if not mealy:
        outputs = [reduce(cubes.both_outputs, map(machine.output, cover[each])) for each in order]
        # State i gives `texts[i]`. The old texts follow, so that an acceptor keeps both 0 and 1.
        codes, texts = np.arange(len(order)), [*outputs, *machine.output_alphabet]
    start = 0 if machine.has_start else None
    return sparse.from_edges(machine.kind, len(order), new_edges, codes, texts, start), order
