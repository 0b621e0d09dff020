"""Build the minimal DFA of a pattern's tree: make an NFA, determinize it, and minimize that.

The NFA is built from right to left, each part leading on to the state that follows it. An
intersection or a complement is made as a DFA of its own, and copied in. Symbols that no set of the
pattern tells apart share a column of the table until the very end, so `[a-z]` costs what `a` does.

A leaf of the tree is a *set* of characters, held as `Ranges` of code points. A `Restriction` is an
intersection with a pattern or with its complement. A `SILENT` edge reads no symbol.
"""

import numpy as np

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import SILENT, Edges
from dmmkit.automata.minimize import minimize
from dmmkit.automata.nfa import NFA
from dmmkit.automata.pairs import product
from dmmkit.automata.patterns.tree import (
    Alternation,
    Concatenation,
    OneOf,
    Repetition,
    Restriction,
    Tree,
    leaves,
)
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import Alphabet
from dmmkit.data.ranges import EVERY_CHARACTER, LAST_CHARACTER, Ranges


def minimal_dfa(tree: Tree, alphabet: Alphabet) -> Automaton:
    """Build the DFA over a sorted alphabet.

    A symbol may be a class of characters, if it lies wholly inside or outside each of the sets.
    """
    sets = [EVERY_CHARACTER, *{leaf.members for leaf in leaves(tree) if leaf.members}]
    # A group is characters that all the sets treat alike, and each set is a union of groups.
    groups, groups_of = symbol_sets.refined_characters(list(map(symbol_sets.characters, sets)))
    # A class is stood for by a member, and a symbol such as `ab` by a character no pattern names.
    characters = (
        each if len(each) == 1 else chr(LAST_CHARACTER) for each in alphabets.examples(alphabet)
    )
    group_of = alphabets.positions(characters, tuple(groups))
    # Columns keep the order of their first symbols, so the states' canonical order is kept too.
    column = {group: position for position, group in enumerate(dict.fromkeys(group_of))}
    columns_of = {
        members: [column[group] for group in held if group in column]
        for members, held in zip(sets, groups_of, strict=True)
    }
    columns_of[()] = []  # The empty set.
    narrow = _Builder(columns_of, len(column)).dfa(tree)
    limits.TRANSITIONS.check(narrow.n_states * len(alphabet), "The pattern has {} transitions")
    table = narrow.transitions.take([column[group] for group in group_of], axis=1)
    return narrow.changed(transitions=table, alphabet=alphabet, is_partial=False)


class _Builder:
    """Collects the edges of an NFA. `columns_of` has the columns of each set of characters."""

    def __init__(self, columns_of: dict[Ranges, list[int]], n_columns: int) -> None:
        self.columns_of, self.columns = columns_of, tuple(map(str, range(n_columns)))
        self.room = limits.REGEX_SIZE.value
        self.n_states = 1  # State 0 accepts.
        self.edges: list[tuple[int, int, int]] = []  # A source, a column or `SILENT`, a target.
        self.restrictions: dict[Restriction, Automaton] = {}

    def dfa(self, tree: Tree) -> Automaton:
        """The minimal DFA of a tree. An NFA that is under way is set aside meanwhile."""
        outer = self.n_states, self.edges
        self.n_states, self.edges = 1, []
        start = self._entry(tree, after=0)
        sources, labels, targets = np.array(self.edges, np.int32).reshape(-1, 3).T
        edges = Edges(self.columns, sources, labels, targets)
        nfa = NFA(edges, accepting=np.arange(self.n_states) == 0, starts=[start])
        self.n_states, self.edges = outer
        return nfa.minimal()

    def _entry(self, tree: Tree, after: int) -> int:
        """A state from which the tree's words lead to the state `after`."""
        self._spend(1)
        match tree:
            case OneOf():
                return self._state(self.columns_of[tree.members], [after])
            case Concatenation():
                for part in reversed(tree.parts):
                    after = self._entry(part, after)
                return after
            case Alternation():
                return self._state([SILENT], [self._entry(part, after) for part in tree.parts])
            case Repetition():
                return self._repeated(tree.body, tree.least, tree.most, after)
            case Restriction():
                return self._copied(self._restricted(tree), after)

    def _repeated(self, body: Tree, least: int, most: int | None, after: int) -> int:
        """As `_entry`, for `least` to `most` repeats. If `most` is None, there is no bound."""
        entry = after
        if most is None:
            loop = self._state([SILENT], [after])
            again = self._entry(body, loop)
            self.edges.append((loop, SILENT, again))
            if least:  # The loop's own copy of the body serves as one of those that are required.
                entry, least = again, least - 1
            else:
                entry = loop
        else:
            # As x(x(x)?)? and not x?x?x?, so that each set of states stays small.
            for _ in range(most - least):
                entry = self._state([SILENT], [self._entry(body, entry), after])
        for _ in range(least):
            entry = self._entry(body, entry)
        return entry

    def _restricted(self, tree: Restriction) -> Automaton:
        if tree not in self.restrictions:
            first, second = map(self.dfa, tree.parts)
            wanted = 0 if tree.negated else 1  # The second's output, where 1 accepts.
            both = product(first, second, accept=lambda ours, theirs: ours & (theirs == wanted))
            self.restrictions[tree] = minimize(both)
        return self.restrictions[tree]

    def _copied(self, machine: Automaton, after: int) -> int:
        """Copy a DFA's live part into the NFA, leading on to `after`, and give its start."""
        first = self.n_states
        self._spend(machine.transitions.size)
        self.n_states += machine.n_states
        sources, columns = np.nonzero(~np.isin(machine.transitions, machine.dead_states))
        targets = machine.transitions[sources, columns]
        self.edges += map(tuple, np.stack([first + sources, columns, first + targets], 1).tolist())
        finals = np.flatnonzero(machine.accepting).tolist()
        self.edges += [(first + state, SILENT, after) for state in finals]
        return first + machine.start

    def _state(self, labels: list[int], targets: list[int]) -> int:
        """Add a state that has an edge on each of the labels to each of the targets."""
        self._spend(len(labels) * len(targets))
        state, self.n_states = self.n_states, self.n_states + 1
        self.edges += [(state, label, target) for label in labels for target in targets]
        return state

    def _spend(self, size: int) -> None:
        """Count the NFA's growth against the limit, since nested repeats multiply."""
        self.room -= size
        if self.room < 0:
            raise limits.REGEX_SIZE.error("With its repeats written out, the pattern is too large")
