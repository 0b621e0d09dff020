"""The implication chart, as a student fills it in. The partitions and compatibles follow from it.

This is the work that is shown. The minimal machine itself comes from faster algorithms.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice

import networkx

from dmmkit.automata import cubes
from dmmkit.automata.automaton import Automaton

Pair = tuple[int, int]
Block = tuple[int, ...]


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
        everyone = range(machine.n_states if machine.kind == "dfa" else machine.written_states)
        self.moves = {state: machine.all_moves(state) for state in everyone}
        self.states = sorted(self._reachable()) if machine.has_start else list(everyone)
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
        if machine.kind != "mealy" and cubes.conflict(
            machine.output(first), machine.output(second)
        ):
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
        """Pass after pass, so that the pairs crossed in each have words one symbol longer."""
        crossed = {pair: cell.word for pair, cell in self.cells.items() if cell.word is not None}
        while crossed:
            crossed = {
                pair: (symbol, *crossed[implied])
                for pair, cell in self.cells.items()
                if cell.word is None
                for implied, symbol in reversed(cell.implied.items())
                if implied in crossed
            }
            for pair, word in crossed.items():
                self.cells[pair].word = word

    @cached_property
    def partitions(self) -> list[list[Block]]:
        """P0, P1, … until one repeats. In Pk, no input of k symbols parts the states of a block."""
        found: list[list[Block]] = []
        while len(found) < 2 or found[-1] != found[-2]:
            blocks: list[Block] = []
            for state in self.states:
                together = (
                    n
                    for n, block in enumerate(blocks)
                    if not self._parted(block[0], state, len(found))
                )
                if (place := next(together, None)) is None:
                    blocks.append((state,))
                else:
                    blocks[place] += (state,)
            found.append(blocks)
        return found

    def _parted(self, first: int, second: int, length: int) -> bool:
        word = self.cells[first, second].word
        return word is not None and len(word) <= length

    def compatibles(self, most: int) -> list[Block] | None:
        """The largest sets of states that are compatible in pairs, or None past the `most`."""
        graph = networkx.Graph(pair for pair, cell in self.cells.items() if cell.word is None)
        graph.add_nodes_from(self.states)
        found = [tuple(sorted(each)) for each in islice(networkx.find_cliques(graph), most + 1)]
        return sorted(found) if len(found) <= most else None

    def implied_by(self, block: Block) -> list[Block]:
        """The largest sets, of two or more, to which one input takes the block's states."""
        graph = networkx.Graph()
        for first, second in combinations(block, 2):
            graph.add_edges_from(
                each[1:] for each in cubes.common_moves(self.moves[first], self.moves[second])
            )
        # Cubes that meet in pairs have an input in common.
        targets = {
            frozenset(move.target for move in clique if move.target is not None)
            for clique in networkx.find_cliques(graph)
        }
        largest = (each for each in targets if not any(each < other for other in targets))
        return sorted(tuple(sorted(each)) for each in largest if len(each) > 1)
