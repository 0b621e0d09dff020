"""From a model's verdicts on strings of each length up to its depth, to one machine.

`verdicts[n]` is a BDD on the symbols of a string of length n. The last serves all longer strings.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.minimize import minimize
from dmmkit.data.alphabets import Alphabet
from dmmkit.extraction.propose.window_search import symbol_bits
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd

_CHUNK_CELLS = 2**18


def padded_verdicts(full: Bdd, start: Sequence[int], n_symbols: int) -> list[Bdd]:
    """The verdicts of a model whose short strings act as though `start` preceded them."""
    bits = symbol_bits(n_symbols)
    digits = "".join(f"{symbol:0{bits}b}" for symbol in start)
    return [bdd.follow(full, digits[n * bits :], n * bits) for n in range(len(start) + 1)]


def best_start(verdicts: list[Bdd]) -> tuple[str, str | None]:
    """A binary start window that gives these verdicts, or else a string on which the best fails."""
    full, depth = verdicts[-1], len(verdicts) - 1
    starts = bdd.constant(True)
    for length in reversed(range(depth)):
        wrong = (full ^ verdicts[length]).exists(bdd.cube("1" * length))
        # After `length` symbols, the start's tap t has moved on to delay t + length.
        moved = bdd.from_node_table(bdd.node_table(wrong), partial(_earlier_tap, length))
        if not (narrowed := starts & ~moved).satisfiable():
            start = bdd.least_window(starts, depth)
            padded = bdd.follow(full, start[length:], length)
            return start, bdd.first_disagreement(padded, verdicts[length], length)
        starts = narrowed
    return bdd.least_window(starts, depth), None


def _earlier_tap(steps: int, delay: int) -> Bdd:
    return bdd.tap(delay - steps)


def window_automaton(verdicts: list[Bdd], alphabet: Alphabet) -> Automaton:
    """The minimal automaton.

    A state lists, for each n under the depth, the verdict after n more symbols as a function of
    them. Reading a symbol fixes the oldest symbol of each function and moves it down the list.
    BDDs are canonical, so two strings reach one state exactly when no continuation parts them.
    """
    roots, delays, children = _symbol_table(verdicts, len(alphabet))
    depth = max(len(verdicts) - 1, 1)
    row = np.dtype((np.void, 4 * depth))
    states = [roots[:depth].tobytes()]
    number, table, done = {states[0]: 0}, [], 0
    while done < len(states):
        chunk = states[done : done + max(1, _CHUNK_CELLS // (depth * len(alphabet)))]
        lists = np.frombuffer(b"".join(chunk), np.int32).reshape(-1, depth)
        later = np.c_[lists[:, 1:], np.full(len(lists), roots[-1])]
        stepped = np.where(
            (delays[later] == np.arange(depth))[:, :, None], children[later], later[:, :, None]
        )
        targets = []
        reached = np.ascontiguousarray(stepped.swapaxes(1, 2)).view(row)
        for state in map(bytes, reached.ravel().tolist()):
            targets.append(number.setdefault(state, len(states)))
            if targets[-1] == len(states):
                states.append(state)
        table.append(np.array(targets, np.int32))
        done += len(chunk)
        if len(states) * max(depth, 16) > limits.WINDOW_STATES.value:
            raise limits.WINDOW_STATES.error(
                "The model's machine is not a mapping function of 0 and 1, and as an automaton it "
                "has too many states for its depth"
            )
    accepting = np.frombuffer(b"".join(state[:4] for state in states), np.int32) == 1
    transitions = np.concatenate(table).reshape(len(states), -1)
    return minimize(Automaton(transitions, accepting, alphabet=alphabet))


def _symbol_table(roots: list[Bdd], n_symbols: int) -> tuple[NDArray[np.int32], ...]:
    """Number the nodes, constants first: the roots, each node's delay, its child by symbol."""
    bits = symbol_bits(n_symbols)
    spellings = [f"{symbol:0{bits}b}" for symbol in range(n_symbols)]
    nodes = list(dict.fromkeys([bdd.constant(False), bdd.constant(True), *roots]))
    number = {node: position for position, node in enumerate(nodes)}
    delays, children = [], []
    for node in nodes:  # The list grows as children are met.
        delays.append(bdd.top_delay(node) // bits)
        for spelling in spellings:
            child = bdd.follow(node, spelling, max(delays[-1], 0) * bits)
            children.append(number.setdefault(child, len(nodes)))
            if children[-1] == len(nodes):
                nodes.append(child)
    arrays = [np.array(values, np.int32) for values in ([number[r] for r in roots], delays)]
    return *arrays, np.array(children, np.int32).reshape(-1, n_symbols)
