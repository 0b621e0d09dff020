"""The machine of a closed cover: a state for each set of old states that can act as one.

A cover is closed when, on each input, the successors of any set's members lie together in some set.
"""

from collections.abc import Sequence
from functools import reduce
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
    targets: tuple[int, ...] | None
    """The sets that hold every successor, or None if any will do."""
    output: str | None


def machine_of(
    machine: Automaton, classes: Table, cover: Sequence[Sequence[int]]
) -> tuple[Automaton, list[int]]:
    """The machine, numbered breadth first, and the position in the cover of each of its states.

    A member stands for all the old states of its class. A class that no set holds is free: nothing
    is specified from there on. An output that all members leave open stays open.
    """
    edges, width = machine.completed_edges, machine.input_bits
    bounds, bits = edges.bounds(machine.n_states).tolist(), cubes.label_bits(edges.symbols)
    texts, class_of = [*machine.output_alphabet, None], classes.tolist()
    holders: dict[int, list[int]] = {}
    for position, members in enumerate(cover):
        for state in members:
            holders.setdefault(class_of[state], []).append(position)
    codes = [-1] * edges.size if edges.outputs is None else edges.outputs.tolist()
    labels, targets = edges.labels.tolist(), classes[edges.targets].tolist()
    sets_holding = {each: tuple(positions) for each, positions in holders.items()}
    layers = [
        (bits[label], _Demand(sets_holding.get(target), texts[code]))
        for label, target, code in zip(labels, targets, codes, strict=True)
    ]

    def both(old: _Demand, new: _Demand, shared: Bits) -> _Demand:
        common = old.targets or new.targets
        if old.targets and new.targets:
            common = tuple(each for each in old.targets if each in new.targets)
            if not common:
                raise UnclosedError(f"{shared[0]:0{width}b}")
        return _Demand(common, cubes.both_outputs(old.output, new.output))

    start = holders.get(class_of[machine.start], [0])[0]
    order = [start] if machine.has_start else sorted(range(len(cover)), key=lambda n: min(cover[n]))
    number, overlay = {each: state for state, each in enumerate(order)}, cubes.Overlay()
    rows: list[cubes.Row] = []
    for state, each in enumerate(order):
        own = (layer for s in cover[each] for layer in layers[bounds[s] : bounds[s + 1]])
        alike: dict[tuple[int, str | None], list[Bits]] = {}
        for piece, (choices, output) in sorted(overlay.pieces(own, both).items(), key=_least):
            target = choices[0] if choices else each
            if number.setdefault(target, len(order)) == len(order):
                order.append(target)
            alike.setdefault((number[target], output), []).append(piece)
        for (target, output), pieces in alike.items():
            rows += [
                (state, p, target, output) for p in (cubes.joined(pieces) if width else pieces)
            ]

    mealy = machine.kind == "mealy"
    new_edges, edge_texts = cubes.edges_of(rows, edges.symbols, machine.output_alphabet, mealy)
    first = 0 if machine.has_start else None
    if mealy:
        return sparse.from_edges("mealy", len(order), new_edges, None, edge_texts, first), order
    given = [texts[code] for code in machine.state_outputs.tolist()]
    outputs = [reduce(cubes.both_outputs, (given[s] for s in cover[each])) for each in order]
    positions, outputs = np.arange(len(order)), [*outputs, *machine.output_alphabet]
    return sparse.from_edges(machine.kind, len(order), new_edges, positions, outputs, first), order


def _least(item: tuple[Bits, _Demand]) -> int:
    """A cube's least vector, by which a table's search would meet its target."""
    return item[0][0]
