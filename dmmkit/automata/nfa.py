"""automata-lib's NFAs: the subset construction under a limit."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from dmmkit import limits
from dmmkit.automata.automaton import MISSING, Automaton
from dmmkit.data import alphabets

if TYPE_CHECKING:
    from automata.fa.nfa import NFA


def determinize(nfa: "NFA") -> Automaton:
    """The reachable sets of states, as a DFA. automata-lib's own construction has no limit."""
    symbols = {str(symbol): symbol for symbol in nfa.input_symbols}
    alphabet = alphabets.sorted_alphabet(symbols)
    column_of = {symbols[symbol]: column for column, symbol in enumerate(alphabet)}
    number = {state: position for position, state in enumerate(nfa.states)}
    finals = {number[state] for state in nfa.final_states}
    silent: list[list[int]] = [[] for _ in number]
    moves: list[list[tuple[int, list[int]]]] = [[] for _ in number]
    for state, edges in nfa.transitions.items():
        for symbol, ends in edges.items():
            numbered = [number[end] for end in ends]
            if symbol == "":
                silent[number[state]] = numbered
            elif numbered:
                moves[number[state]].append((column_of[symbol], numbered))

    important = finals | {state for state, each in enumerate(moves) if each}

    def closure(states: Iterable[int]) -> tuple[int, ...]:
        """What silent moves reach, less the states that neither accept nor read a symbol."""
        reached = set(states)
        stack = [state for state in reached if silent[state]]
        while stack:
            fresh = [target for target in silent[stack.pop()] if target not in reached]
            reached.update(fresh)
            stack += fresh
        return tuple(sorted(reached & important))

    if len(number) <= 256:  # Closing each move once is quicker, but quadratic in a large NFA.
        moves = [[(column, list(closure(ends))) for column, ends in each] for each in moves]
    subsets = [closure([number[nfa.initial_state]])]
    found, rows, most = {subsets[0]: 0}, [], limits.SUBSETS.value
    deadline = limits.Deadline(limits.SYMBOLIC_SECONDS, "Determinizing")
    for subset in subsets:
        deadline.check()
        reached: dict[int, list[int]] = {}
        for state in subset:
            for column, targets in moves[state]:
                reached.setdefault(column, []).extend(targets)
        row = [MISSING] * len(alphabet)
        for column in sorted(reached):
            if target := closure(reached[column]):
                row[column] = found.setdefault(target, len(subsets))
                if row[column] == len(subsets):
                    subsets.append(target)
        rows.append(row)
        if len(subsets) > most:
            raise limits.SUBSETS.error("Determinizing reaches too many states")
    accepting = [not finals.isdisjoint(subset) for subset in subsets]
    return Automaton(np.array(rows, np.int32), accepting, 0, alphabet, partial=True)


def unreachable_states(nfa: "NFA") -> list[str]:
    reached, stack = {nfa.initial_state}, [nfa.initial_state]
    while stack:
        fresh = set().union(*nfa.transitions.get(stack.pop(), {}).values()) - reached
        reached |= fresh
        stack += fresh
    return sorted(map(str, nfa.states - reached))
