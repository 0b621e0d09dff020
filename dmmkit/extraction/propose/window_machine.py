"""Build one machine from the verdicts of a model that reads only its last `depth` symbols.

The input is a list of BDDs. `verdicts[n]` is true for the accepted strings of length n, and the
last entry serves all longer strings too. A symbol's *delay* is how many steps ago it was read. Each
symbol takes as many BDD variables (*taps*) as it has bits, numbered from the newest symbol. A
BDD tests its oldest tap first, and a window is written with its oldest symbol first.

A *start window* is a string that can be put before every short string so that the last BDD alone
gives all the verdicts. If there is none, the machine is built as an automaton, in time
O(states × symbols × depth).
"""

from collections.abc import Sequence
from typing import NamedTuple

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
"""Array entries that are handled at once: enough to keep numpy busy, in about a megabyte."""


def padded_verdicts(full: Bdd, start: Sequence[int], n_symbols: int) -> list[Bdd]:
    """Return the verdicts for each length, from those on full windows and a start window."""
    bits = symbol_bits(n_symbols)
    digits = "".join(f"{symbol:0{bits}b}" for symbol in start)
    # A string fills the lowest taps. `follow` fixes the older ones, here to the start's end.
    return [bdd.follow(full, digits[taps:], below=taps) for taps in range(0, len(digits) + 1, bits)]


def best_start(verdicts: list[Bdd]) -> tuple[str, str | None]:
    """Return a start window of 0 and 1, and a string that it gets wrong or else None.

    If no window gives all these verdicts, it is one that fits as many of the longest as possible.
    """
    full, depth = verdicts[-1], len(verdicts) - 1
    starts = bdd.constant(True)  # The start windows that fit all the lengths so far.
    for length in reversed(range(depth)):
        # The start windows for which some string of this length gets the wrong answer.
        wrong = (full ^ verdicts[length]).exists(bdd.cube("1" * length))
        # After `length` symbols, the start's tap t has moved on to delay t + length.
        moved = _shifted(wrong, length)
        if not (narrowed := starts & ~moved).satisfiable():
            start = bdd.least_window(starts, depth)
            padded = bdd.follow(full, start[length:], below=length)
            return start, bdd.first_disagreement(padded, verdicts[length], length)
        starts = narrowed
    return bdd.least_window(starts, depth), None


def _shifted(function: Bdd, steps: int) -> Bdd:
    return bdd.from_node_table(bdd.node_table(function), lambda delay: bdd.tap(delay - steps))


class _Diagram(NamedTuple):
    """BDDs as arrays that branch on whole symbols. Nodes 0 and 1 are false and true."""

    roots: NDArray[np.int32]  # The node of each BDD.
    delays: NDArray[np.int32]  # For each node, the delay of the oldest symbol that it reads, or -1.
    children: NDArray[np.int32]  # For each node, what it becomes for each value of that symbol.


def window_automaton(verdicts: list[Bdd], alphabet: Alphabet) -> Automaton:
    """Return the minimal automaton that gives these verdicts.

    A state is a list of `depth` functions. Entry n gives the verdict after n more symbols, as a
    function of those symbols, so entry 0 is a constant that says whether the state accepts. BDDs
    are canonical, so two strings reach one state exactly when no continuation parts them.

    Take "the last symbol but one is 1", of depth 2. It starts in [false, false]. Reading 1 gives
    [false, true], since any next symbol is then accepted. Reading 0 after that gives [true, false].
    """
    diagram, depth = _diagram(verdicts, len(alphabet)), max(len(verdicts) - 1, 1)
    # A state is held as the bytes of its int32 nodes, which can be hashed.
    as_bytes = np.dtype((np.void, 4 * depth))
    states = [diagram.roots[:depth].tobytes()]
    number, table, done = {states[0]: 0}, [], 0
    while done < len(states):  # This is a breadth-first search, a chunk of states at a time.
        chunk = states[done : done + max(1, _CHUNK_CELLS // (depth * len(alphabet)))]
        reached = _successors(np.frombuffer(b"".join(chunk), np.int32).reshape(-1, depth), diagram)
        targets = []
        for state in map(bytes, reached.view(as_bytes).ravel().tolist()):
            targets.append(number.setdefault(state, len(states)))
            if targets[-1] == len(states):
                states.append(state)
        table.append(np.array(targets, np.int32))
        done += len(chunk)
        # However shallow a state is, Python's own bookkeeping costs about what 16 numbers do.
        if len(states) * max(depth, 16) > limits.WINDOW_STATES.value:
            raise limits.WINDOW_STATES.error(
                "The model's machine is not a mapping function of 0 and 1, and as an automaton it "
                "has too many states for its depth"
            )
    first_entries = np.frombuffer(b"".join(state[:4] for state in states), np.int32)
    transitions = np.concatenate(table).reshape(len(states), -1)
    return minimize(Automaton(transitions, accepting=first_entries == 1, alphabet=alphabet))


def _successors(states: NDArray[np.int32], diagram: _Diagram) -> NDArray[np.int32]:
    """Step states, indexed [state, entry], on every symbol. The result is [state, symbol, entry].

    The new entry n is the old entry n + 1, with its symbol at delay n fixed to the one just read.
    Past the list's end stands the verdict on a full window, which is the same in every state.
    """
    n_states, depth = states.shape
    shifted = np.column_stack([states[:, 1:], np.full(n_states, diagram.roots[-1])])
    reads_symbol = diagram.delays[shifted] == np.arange(depth)  # Any other node stays as it is.
    stepped = np.where(reads_symbol[:, :, None], diagram.children[shifted], shifted[:, :, None])
    return np.ascontiguousarray(stepped.swapaxes(1, 2))


def _diagram(roots: list[Bdd], n_symbols: int) -> _Diagram:
    bits = symbol_bits(n_symbols)
    spellings = [f"{symbol:0{bits}b}" for symbol in range(n_symbols)]
    nodes = list(dict.fromkeys([bdd.constant(False), bdd.constant(True), *roots]))
    number = {node: position for position, node in enumerate(nodes)}
    delays, children = [], []
    for node in nodes:  # The list grows as children are met.
        delays.append(bdd.top_delay(node) // bits)
        for spelling in spellings:
            child = bdd.follow(node, spelling, below=max(delays[-1], 0) * bits)
            children.append(number.setdefault(child, len(nodes)))
            if children[-1] == len(nodes):
                nodes.append(child)
    root_numbers = np.array([number[root] for root in roots], np.int32)
    child_table = np.array(children, np.int32).reshape(-1, n_symbols)
    return _Diagram(root_numbers, np.array(delays, np.int32), child_table)
