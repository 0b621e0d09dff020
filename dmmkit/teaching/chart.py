"""The implication chart, as a student fills it in, and what follows from it.

The chart has a cell for each pair of states. A cell lists the pairs that it implies: those to which
one input takes its two states. It is crossed out if their outputs differ, or if it implies a pair
that is crossed out. The pairs that are left can merge; with don't-cares they are called compatible.
This is the work that is shown, and it is at least quadratic. The minimal machine itself comes from
faster algorithms.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice

import networkx

from dmmkit.automata import cubes
from dmmkit.automata.automaton import Automaton

Pair = tuple[int, int]
Block = tuple[int, ...]
"""A set of states, in order."""


@dataclass
class ChartCell:
    implied: dict[Pair, str]
    """The other pairs that must merge if this one does, each with an input that leads there."""
    word: tuple[str, ...] | None
    """A shortest input that tells the two apart, once the cell is crossed out."""
    outputs_differ: bool


class Chart:
    def __init__(self, machine: Automaton) -> None:
        self.machine = machine
        self.moves = {state: machine.all_moves(state) for state in range(machine.counted_states)}
        self.states = sorted(self._reachable() if machine.has_start else self.moves)
        self.unreachable = [s for s in range(machine.written_states) if s not in self.states]
        self.cells = {pair: self._cell(*pair) for pair in combinations(self.states, 2)}
        self._cross_out()

    def _reachable(self) -> list[int]:
        reached = [self.machine.start]
        for state in reached:
            targets = {move.target for move in self.moves[state]}.difference(reached)
            reached += [each for each in self.moves if each in targets]
        return reached

    def _cell(self, first: int, second: int) -> ChartCell:
        machine, implied = self.machine, dict[Pair, str]()
        outputs = map(machine.output, (first, second))
        if not machine.outputs_on_transitions and cubes.conflict(*outputs):
            return ChartCell({}, (), True)
        for symbol, ours, theirs in cubes.common_moves(self.moves[first], self.moves[second]):
            if cubes.conflict(ours.output, theirs.output):
                return ChartCell({}, (symbol,), True)
            if isinstance(ours.target, int) and isinstance(theirs.target, int):
                low, high = sorted((ours.target, theirs.target))
                if low != high and (low, high) != (first, second):
                    implied.setdefault((low, high), symbol)
        return ChartCell(dict(sorted(implied.items())), None, False)

    def _cross_out(self) -> None:
        """Cross out in passes. A pair crossed in pass n+1 implies one crossed in pass n."""
        crossed = {pair: cell.word for pair, cell in self.cells.items() if cell.word is not None}
        while crossed:
            crossed = {
                pair: (symbol, *crossed[implied])
                for pair, cell in self.cells.items()
                if cell.word is None
                for implied, symbol in reversed(cell.implied.items())  # So that the first one wins.
                if implied in crossed
            }
            for pair, word in crossed.items():
                self.cells[pair].word = word

    @cached_property
    def partitions(self) -> list[list[Block]]:
        """P0, P1, … until one repeats. A block of Pk agrees on all inputs of up to k symbols."""
        found: list[list[Block]] = []
        while len(found) < 2 or found[-1] != found[-2]:
            blocks: list[Block] = []
            for state in self.states:
                for place, block in enumerate(blocks):
                    word = self.cells[block[0], state].word
                    if word is None or len(word) > len(found):
                        blocks[place] += (state,)
                        break
                else:
                    blocks.append((state,))
            found.append(blocks)
        return found

    def compatibles(self, most: int) -> list[Block] | None:
        """The largest sets of states that are compatible in pairs, or None past the `most`."""
        graph = networkx.Graph(pair for pair, cell in self.cells.items() if cell.word is None)
        graph.add_nodes_from(self.states)
        found = [tuple(sorted(each)) for each in islice(networkx.find_cliques(graph), most + 1)]
        return sorted(found) if len(found) <= most else None

    def implied_by(self, block: Block) -> list[Block]:
        """The largest sets, of two or more, to which one input takes the block's states."""
        # Two moves are joined if some input fits both. An input may be a pattern of bits such as
        # `1-0`, and patterns that overlap in pairs all have an input in common.
        graph = networkx.Graph(
            (ours, theirs)
            for first, second in combinations(block, 2)
            for _, ours, theirs in cubes.common_moves(self.moves[first], self.moves[second])
        )
        targets = {
            frozenset(move.target for move in clique if move.target is not None)
            for clique in networkx.find_cliques(graph)
        }
        largest = (each for each in targets if not any(each < other for other in targets))
        return sorted(tuple(sorted(each)) for each in largest if len(each) > 1)
