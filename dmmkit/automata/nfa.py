"""`NFA`, and the subset construction that turns one into a DFA.

The construction visits each set of states that some word reaches. There may be exponentially many,
so limits bound both their number and the work of forming them. A *silent* move (an ε-transition)
reads no symbol, and the *closure* of some states adds all that silent moves reach from them.
"""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit import limits
from dmmkit.automata import paths
from dmmkit.automata.automaton import Automaton, Places
from dmmkit.automata.edges import SILENT, Edges
from dmmkit.automata.machine import Kind, Machine
from dmmkit.automata.names import Names, position_of
from dmmkit.automata.sparse import EdgeList
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import BINARY, Alphabet
from dmmkit.data.strings import frozen
from dmmkit.errors import MachineError
from dmmkit.support import phrases

Subset = tuple[int, ...]

# Up to so many states, the silent moves after each move are followed once, in advance. That is
# quicker than following them for each set, but its memory is quadratic in the states.
_CLOSED_IN_ADVANCE = 256


class NFA(Machine[frozenset[int]]):
    """A nondeterministic acceptor, with choices, silent moves and any number of starts.

    `dmmkit.load` makes one from a file. Its own states are numbered from 0, and as a `Machine` it
    is in a set of them at once.

    Parameters
    ----------
    edges : Edges
        As in `Automaton`. The label -1 marks a silent move, which reads no symbol.
    accepting : sequence of bool
        Whether each state accepts.
    starts : iterable of int
    names : sequence of str, optional
        By default they are `q0`, `q1` and so on.
    written_states : int, optional
        How many of the first states a file listed. The others were added to spell out the edges
        that read several symbols in a row.
    positions : 2-D array of float, optional
        Where the file drew each written state.
    kind : {"nfa", "events"}
        An event machine has no outputs, and only allows some words. All its states must accept.

    Attributes
    ----------
    edges, accepting, starts, names
        As given, but with the edges sorted.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("ends.csv").write_text('state,a,b\\n->p,"{p,q}",p\\n*q,,\\n')
    >>> nfa = dmmkit.load("ends.csv")
    >>> [nfa.name(states) for states in nfa.path("ab")]
    ['{p}', '{p,q}', '{p}']
    """

    kind: Kind = "nfa"
    output_alphabet = BINARY
    has_dont_cares = False
    alphabet: Alphabet = ()
    n_states: int = 0
    written_states: int = 0

    def __init__(
        self,
        edges: Edges,
        accepting: ArrayLike,
        starts: Iterable[int],
        names: Sequence[str] | None = None,
        written_states: int | None = None,
        positions: Places | None = None,
        kind: Kind = "nfa",
    ) -> None:
        self.kind = kind
        self.accepting: NDArray[np.bool_] = frozen(np.array(accepting, bool))
        self.edges, _ = edges.canonical()  # They are sorted, and overlapping classes are split.
        if symbol_sets.has_sets(edges.symbols, symbol_sets.Cube):  # Patterns of bits, as `1-0`.
            self.edges = self.edges.spelled_out()
        self.alphabet, self.n_states = tuple(self.edges.symbols), len(self.accepting)
        self.starts = tuple(sorted(set(map(int, starts))))
        self.names = names or Names(self.n_states)
        self.positions, self.written_states = positions, written_states or self.n_states
        ends = np.concatenate([self.edges.sources, self.edges.targets, self.starts])
        if ends.size and not 0 <= ends.min() <= ends.max() < self.n_states:
            raise MachineError(f"The NFA's states are 0 to {self.n_states - 1}.")

    @property
    def start(self) -> frozenset[int]:
        return frozenset(self._closure(self.starts))

    @cached_property
    def choices(self) -> list[dict[int, list[int]]]:
        """For each state, a mapping from the position of a symbol, or -1 for none, to targets."""
        choices: list[dict[int, list[int]]] = [{} for _ in range(self.n_states)]
        for source, label, target, _ in self.edges.rows():
            choices[source].setdefault(label, []).append(target)
        return choices

    def _closure(self, states: Iterable[int]) -> set[int]:
        """The states, and all that silent moves reach from them."""
        reached, choices = set(states), self.choices
        stack = list(reached)
        while stack:
            for target in choices[stack.pop()].get(SILENT, ()):
                if target not in reached:
                    reached.add(target)
                    stack.append(target)
        return reached

    def step(self, state: frozenset[int], symbol: str) -> frozenset[int]:
        (label,) = alphabets.encode([symbol], self.alphabet)
        targets = (target for each in state for target in self.choices[each].get(label, ()))
        return frozenset(self._closure(targets))

    def output(self, state: frozenset[int], symbol: str | None = None) -> str:
        return "1" if any(map(self.accepting.item, state)) else "0"

    def name(self, state: Iterable[int]) -> str:
        members = ",".join(self.names[each] for each in sorted(state))
        return f"{{{members}}}" if state else "∅"

    def state(self, name: str | int) -> frozenset[int]:
        return frozenset(self._closure([position_of(name, self.names)]))

    def starting_at(self, name: str | int) -> "NFA":
        moved = copy(self)
        vars(moved).pop("_listed", None)  # The cached DFA is that of the old start.
        moved.starts = (position_of(name, self.names),)
        return moved

    def listed(self) -> Automaton:
        return self._listed

    @cached_property
    def _listed(self) -> Automaton:
        """The reachable sets of states, as a DFA. The empty set is its added dead state."""
        reading = self.edges.sources[self.edges.labels != SILENT].tolist()
        # States that neither accept nor read a symbol only tell apart sets that behave alike.
        machine, _ = _construct(self, kept={*reading, *np.flatnonzero(self.accepting).tolist()})
        return machine

    def listed_with_origins(self) -> tuple[Automaton, Callable[[Sequence[int]], list[str]]]:
        listed, sets = subsets(self)

        def origins(rows: Sequence[int]) -> list[str]:
            states = sorted({state for row in rows for state in sets[row]})
            return [self.names[state] for state in states if state < self.written_states]

        return listed, origins

    def as_nfa(self) -> "NFA":
        return self

    @property
    def unreachable_states(self) -> list[int]:
        """The states that no path from a start reaches."""
        return paths.unreached(self.edges, self.n_states, self.starts)

    def __eq__(self, other: object) -> bool:
        """The same edges, starts and accepting states, whatever the names."""
        return isinstance(other, NFA) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[object, ...]:
        edges = np.unique(np.stack([self.edges.cells(), self.edges.targets]), axis=1)
        return self.kind, self.alphabet, self.starts, self.accepting.tobytes(), edges.tobytes()

    def __repr__(self) -> str:
        states = phrases.counted(self.written_states, "state")
        return f"<{self.title}: {states} over {phrases.alphabet_text(self.alphabet)}>"


def subsets(nfa: NFA) -> tuple[Automaton, list[Subset]]:
    """The DFA as textbooks construct it, with no state left out of a set; and each state's set."""
    machine, sets = _construct(nfa, kept=set(range(nfa.n_states)))
    return machine, ([*sets, ()] if machine.is_partial else sets)  # The dead state's set is empty.


def _construct(nfa: NFA, kept: set[int]) -> tuple[Automaton, list[Subset]]:
    """The subset construction, breadth first. Only the `kept` states are members of its sets."""
    moves = [
        [(label, targets) for label, targets in each.items() if label != SILENT]
        for each in nfa.choices
    ]
    # Whether the targets in `moves` already include all that silent moves reach from them.
    closed = not (nfa.edges.labels == SILENT).any() or nfa.n_states <= _CLOSED_IN_ADVANCE
    if closed:
        moves = [[(label, list(nfa._closure(to) & kept)) for label, to in each] for each in moves]
    found = [tuple(sorted(nfa._closure(nfa.starts) & kept))]
    # The edges of the DFA's state `i` are those from `bounds[i]` to `bounds[i + 1]`.
    number, labels, targets, bounds = {found[0]: 0}, [], [], [0]
    most_states, most_steps, steps = limits.SUBSETS.value, limits.SUBSET_STEPS.value, 0
    for subset in found:  # The list grows as the search finds sets.
        reached: dict[int, list[int]] = {}
        for state in subset:
            for label, ends in moves[state]:
                reached.setdefault(label, []).extend(ends)
        for label in sorted(reached):
            whole = set(reached[label]) if closed else nfa._closure(reached[label])
            steps += len(whole) + len(reached[label])
            if target := tuple(sorted(whole if closed else whole & kept)):
                labels.append(label)
                targets.append(number.setdefault(target, len(found)))
                if targets[-1] == len(found):
                    found.append(target)
        bounds.append(len(labels))
        if len(found) > most_states:
            raise limits.SUBSETS.error("Determinizing reaches too many states")
        if steps > most_steps:
            raise limits.SUBSET_STEPS.error("Determinizing takes too many steps")
    finals = set(np.flatnonzero(nfa.accepting).tolist())
    accepting = np.array([not finals.isdisjoint(subset) for subset in found], np.int32)
    sources = np.repeat(np.arange(len(found), dtype=np.int32), np.diff(bounds))
    edges = Edges(nfa.alphabet, sources, np.array(labels, np.int32), np.array(targets, np.int32))
    kind: Kind = "events" if nfa.is_event_machine else "dfa"
    return EdgeList(kind, len(found), edges, state_outputs=accepting).machine(), found
