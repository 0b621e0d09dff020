"""The implication chart, as a student fills it in, and what follows from it.

The chart has a cell for each pair of states. A cell lists the pairs that it implies: those to which
one input takes its two states. It is crossed out if their outputs differ, or if it implies a pair
that is crossed out. The pairs that are left can merge; with don't-cares they are called compatible.
This is the work that is shown, and it is at least quadratic. The minimal machine itself comes from
faster algorithms.

An acceptor's missing transitions lead to an added rejecting state, which is charted too. That is
why `all_moves` and `counted_states` are used. An input may be a pattern of bits, such as `1-0`.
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

MOST_COMPATIBLES = 200  # There may be exponentially many, and each one is printed.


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
        self.states = self._reachable() if machine.has_start else list(self.moves)
        self.unreachable = sorted(set(range(machine.written_states)).difference(self.states))
        self.cells = {pair: self._cell(*pair) for pair in combinations(self.states, 2)}
        self._cross_out()

    def _reachable(self) -> list[int]:
        reached = [self.machine.start]
        for state in reached:  # The list grows as the search finds states.
            targets = {move.target for move in self.moves[state]}.difference(reached)
            reached += [each for each in self.moves if each in targets]
        return sorted(reached)

    def _cell(self, first: int, second: int) -> ChartCell:
        machine, implied = self.machine, dict[Pair, str]()
        outputs = map(machine.output, (first, second))
        if not machine.outputs_on_transitions and cubes.conflict(*outputs):
            return ChartCell({}, word=(), outputs_differ=True)
        for symbol, ours, theirs in cubes.common_moves(self.moves[first], self.moves[second]):
            if cubes.conflict(ours.output, theirs.output):
                return ChartCell({}, word=(symbol,), outputs_differ=True)
            if isinstance(ours.target, int) and isinstance(theirs.target, int):  # Neither is open.
                low, high = sorted((ours.target, theirs.target))
                if low != high and (low, high) != (first, second):
                    implied.setdefault((low, high), symbol)
        return ChartCell(dict(sorted(implied.items())), word=None, outputs_differ=False)

    def _cross_out(self) -> None:
        """Cross out in passes. A pair crossed in pass n+1 implies one crossed in pass n."""
        crossed = {pair: cell.word for pair, cell in self.cells.items() if cell.word is not None}
        while crossed:
            last_pass, crossed = crossed, {}
            for pair, cell in self.cells.items():
                for implied, symbol in cell.implied.items():
                    if cell.word is None and implied in last_pass:
                        cell.word = crossed[pair] = (symbol, *last_pass[implied])

    @cached_property
    def partitions(self) -> list[list[Block]]:
        """P0, P1, … until one repeats. A block of Pk agrees on all inputs of up to k symbols."""
        found: list[list[Block]] = []  # These make sense only if there are no don't-cares.
        while len(found) < 2 or found[-1] != found[-2]:
            length, blocks = len(found), list[Block]()
            for state in self.states:  # It joins the first block from which no such input parts it.
                for place, block in enumerate(blocks):
                    word = self.cells[block[0], state].word
                    if word is None or len(word) > length:
                        blocks[place] += (state,)
                        break
                else:
                    blocks.append((state,))
            found.append(blocks)
        return found

    @cached_property
    def compatibles(self) -> list[Block] | None:
        """The largest sets of states that are compatible in pairs, or None if they are too many."""
        graph = networkx.Graph(pair for pair, cell in self.cells.items() if cell.word is None)
        graph.add_nodes_from(self.states)
        found = list(islice(networkx.find_cliques(graph), MOST_COMPATIBLES + 1))
        return None if len(found) > MOST_COMPATIBLES else sorted(map(tuple, map(sorted, found)))

    def implied_by(self, block: Block) -> list[Block]:
        """The largest sets, of two or more, to which one input takes the block's states."""
        # Two moves are joined if some input fits both. Patterns of bits that overlap in pairs all
        # have an input in common, so a clique is the moves that one input takes.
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
