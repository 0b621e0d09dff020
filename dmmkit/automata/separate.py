"""A shortest string on which two states, or two machines, give different outputs.

This is Hopcroft and Karp's test. Pairs of states are visited breadth first and assumed equivalent
in a union-find forest; a pair that earlier assumptions already join is skipped. At most n pairs
are visited, and the first conflict is at the least depth: if a skipped pair had a shorter one, so
would one of the earlier pairs that join it. The cost is nearly O(kn) for k symbols and n states.
"""

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata import input_vectors
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Table
from dmmkit.automata.pairs import PairSearch
from dmmkit.automata.recode import aligned
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Word
from dmmkit.support.kernels import kernel

_BATCH = 256  # About so many transitions are fetched at once, so that the cache misses overlap.


def counterexample(first: Automaton, second: Automaton) -> Word | None:
    """A shortest word on which the machines give outputs that conflict, or None."""
    if first.input_bits and first.input_bits == second.input_bits:  # Both read vectors of bits.
        first, second = input_vectors.tables(first, second)  # A few vectors stand for all.
    left, right = aligned(first, second)  # They now have the same columns and output codes.
    # Agreeing where both are specified is not transitive, so with don't-cares no pair may be
    # skipped. A sparse machine has no table for the quicker test to read.
    if any(each.has_dont_cares or each.is_sparse for each in (left, right)):
        return PairSearch(left, right).counterexample()
    column, pair, came_by = _first_conflict(
        left.transitions, left.outputs, left.start, right.transitions, right.outputs, right.start
    )
    if column < 0:
        return None
    backwards = [column] if left.outputs_on_transitions else []  # A Mealy column is a symbol.
    while pair:
        pair, symbol = divmod(came_by.item(pair), len(left.alphabet))
        backwards.append(symbol)
    return alphabets.decode(reversed(backwards), left.alphabet)


def separating_word(machine: Automaton, first: str | int, second: str | int) -> Word | None:
    """A shortest word that tells two states apart, or None if none does."""
    return counterexample(machine.starting_at(first), machine.starting_at(second))


@kernel(interpret_small=True)
def _first_conflict(
    left: Table, left_outputs: Table, left_start: int,
    right: Table, right_outputs: Table, right_start: int,
) -> tuple[int, int, NDArray[np.int64]]:  # fmt: skip
    """Find the first pair of states whose outputs differ.

    The results are the column of outputs that differs, or -1 if none does; the pair's position in
    the queue; and `came_by`, which leads from each pair back to the start.

    `lefts` and `rights` are the queue of pairs. In the forest, the right machine's states are
    numbered after the left's. A pair is *open* while its states may be in different trees.
    """
    n_left, n_symbols = left.shape
    n_states = n_left + len(right)
    forest = np.full(n_states, -1, np.int32)  # A parent, or at a root minus the tree's size.
    lefts, rights = np.empty(n_states, np.int32), np.empty(n_states, np.int32)
    came_by = np.empty(n_states, np.int64)  # The earlier pair × n_symbols + the symbol.
    batch = max(1, _BATCH // max(1, n_symbols))
    fetched = np.empty((batch * n_symbols, 2), np.int32)
    open_pairs = np.empty(len(fetched), np.int32)
    lefts[0], rights[0] = left_start, right_start
    forest[left_start], forest[n_left + right_start] = -2, left_start  # The starts are one tree.
    done, found = 0, 1
    while done < found:
        batch_end, n_fetched = min(found, done + batch), 0
        for pair in range(done, batch_end):
            for column in range(left_outputs.shape[1]):
                if left_outputs[lefts[pair], column] != right_outputs[rights[pair], column]:
                    return column, pair, came_by
            for symbol in range(n_symbols):
                fetched[n_fetched, 0] = left[lefts[pair], symbol]
                fetched[n_fetched, 1] = right[rights[pair], symbol]
                n_fetched += 1
        n_open = 0
        for each in range(n_fetched):
            # One step up each tree, with no branch, settles most pairs that are joined already.
            one, other = fetched[each, 0], n_left + fetched[each, 1]
            open_pairs[n_open] = each  # The next one overwrites it, unless it is counted.
            n_open += int(forest[other] != one) & int(forest[one] != other)
        for each in open_pairs[:n_open]:
            kept, joined = fetched[each, 0], n_left + fetched[each, 1]
            while forest[joined] >= 0:
                joined = forest[joined]
            while kept != joined and forest[kept] >= 0:
                kept = forest[kept]
            if kept != joined:  # Hang the smaller tree under the larger, and queue the pair.
                if forest[kept] > forest[joined]:
                    kept, joined = joined, kept
                forest[kept] += forest[joined]
                forest[joined] = kept
                lefts[found], rights[found] = fetched[each, 0], fetched[each, 1]
                came_by[found] = done * n_symbols + each
                found += 1
        done = batch_end
    return -1, 0, came_by
