"""Find a short regular expression for a graph, by eliminating its states.

Edges are labelled with *terms*, which are regular expressions that know the `size` of their text
and the `factors` that they concatenate. A `Syntax` makes them with `then`, `either` and `star`.
Removing a state joins each edge into it with each edge out of it, through the star of its loop.
When only an added source and sink are left, the label between them is the answer, which may be
exponentially long.

Its length depends on the graph and on the order of elimination. So several graphs for the language
are tried, and in each the next state to go is the one that adds the least text (Delgado and
Morais's weight).
"""

import heapq
from collections.abc import Sequence

from dmmkit import limits
from dmmkit.automata.patterns.graphs import SymbolGraph
from dmmkit.automata.patterns.terms import Syntax, Term
from dmmkit.data import ranges
from dmmkit.data.ranges import Ranges

_SOURCE, _SINK = -1, -2  # An added start and an added end, numbered apart from the real states.
# Simplifying may yet shrink the text, so a graph is given up only when its labels are this many
# times the length of the best pattern so far.
_SLACK = 4


def shortest_term(graphs: Sequence[SymbolGraph], columns: Sequence[Ranges], syntax: Syntax) -> Term:
    """The shortest of the graphs' patterns. Edges read *columns*, which are sets of characters.

    Each graph must accept some word, and each state must lie on a path from a start to a final one.
    """
    best: Term | None = None
    for graph in sorted(graphs, key=lambda graph: len(graph.edges)):
        labels = {}
        for ends, read_columns in graph.edges.items():  # `ends` is a source and a target.
            characters = ranges.joined(run for column in read_columns for run in columns[column])
            labels[ends] = syntax.one_of(characters)
        labels |= {(_SOURCE, state): syntax.empty for state in graph.starts}  # The empty word.
        labels |= {(state, _SINK): syntax.empty for state in graph.finals}
        most = limits.PATTERN_LENGTH.value if best is None else _SLACK * (best.size + len(labels))
        found = _Elimination(labels, syntax).result(most)
        if found and (best is None or found.size < best.size):
            best = found
    if best is None:
        raise limits.PATTERN_LENGTH.error("The machine's pattern has too many characters")
    return best


class _Elimination:
    """A graph whose edges are labelled with terms. `size` is the length of all its labels."""

    def __init__(self, labels: dict[tuple[int, int], Term], syntax: Syntax) -> None:
        self.syntax, self.size = syntax, 0
        self.leaving: dict[int, dict[int, Term]] = {}
        self.entering: dict[int, dict[int, Term]] = {}
        for (source, target), label in labels.items():
            self._add(source, target, label)

    def result(self, most: int) -> Term | None:
        """The pattern, or None once the labels hold more than `most` characters."""
        ranks = {state: self._rank(state) for state in self.leaving if state != _SOURCE}
        queue = sorted((rank, state) for state, rank in ranks.items())
        while queue:
            rank, state = heapq.heappop(queue)
            if ranks.get(state) != rank:  # A later entry has replaced this one.
                continue
            del ranks[state]
            neighbours = self.leaving[state].keys() | self.entering[state].keys()
            if not self._eliminate(state, most):
                return None
            for other in neighbours & ranks.keys():
                ranks[other] = self._rank(other)
                heapq.heappush(queue, (ranks[other], other))
        return self.leaving[_SOURCE][_SINK]

    def _rank(self, state: int) -> tuple[int, int]:
        """The text that eliminating the state adds. Ties go to short labels, to keep work low."""
        ins = [label.size for other, label in self.entering[state].items() if other != state]
        outs = [label.size for other, label in self.leaving[state].items() if other != state]
        loop = self.leaving[state].get(state)
        # Each label in is copied for each edge out, and the reverse, and the originals go.
        added = sum(ins) * (len(outs) - 1) + sum(outs) * (len(ins) - 1)
        if loop:  # It is copied, with a star, into each new edge.
            added += (loop.size + 1) * (len(ins) * len(outs) - 1)
        labels = [*self.leaving[state].values(), *self.entering[state].values()]
        return added, sum(len(label.factors) for label in labels)

    def _eliminate(self, state: int, most: int) -> bool:
        """Remove a state. Return False as soon as the labels hold more than `most` characters."""
        syntax = self.syntax
        loop = syntax.star(self._take(state, state) or syntax.empty)
        ins = [(other, self._take(other, state)) for other in list(self.entering[state])]
        outs = [(other, self._take(state, other)) for other in list(self.leaving[state])]
        for source, before in ins:
            for target, after in outs:
                assert before and after
                self._add(source, target, syntax.then(before, loop, after))
            if self.size > most:
                return False
        return True

    def _add(self, source: int, target: int, label: Term) -> None:
        if old := self._take(source, target):
            label = self.syntax.either(old, label)
        self.leaving.setdefault(source, {})[target] = label
        self.entering.setdefault(target, {})[source] = label
        self.size += label.size

    def _take(self, source: int, target: int) -> Term | None:
        label = self.leaving.get(source, {}).pop(target, None)
        if label:
            del self.entering[target][source]
            self.size -= label.size
        return label
