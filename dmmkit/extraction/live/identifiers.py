"""Words that identify each state of a minimal Mealy machine, for testing a system against it.

The states are split into groups by their answers to one word, which grows a piece at a time, and
differently for each group. Where the word has led a whole group to one state, a new word begins.
So for any two states, a word of one and a word of the other share a prefix that the two answer
differently. Such words are called *harmonized state identifiers*. Words are *codes*: `str`s of
positions in the alphabet.
"""

from collections import Counter, defaultdict, deque
from random import Random

Table = list[list[int]]
"""A row for each state, and a column for each symbol."""
End = tuple[tuple[int, ...], int]
"""The answers to a word, and the state that it leads to."""

_PAIRS_TRIED = 4
"""The next piece is a symbol, or a word that separates one of this many random pairs of states.
More pairs give fewer words, and take longer."""


def identifiers(targets: Table, outputs: Table, rng: Random) -> list[list[str]]:
    """Return the words of each state."""
    words: list[list[str]] = [[] for _ in targets]
    # A group maps each of its states to the state that the group's word has led it to.
    groups = [("", {state: state for state in range(len(targets))})]
    while groups:
        word, group = groups.pop()
        present = sorted(set(group.values()))
        if len(present) == 1:
            for state in group:
                words[state].append(word)
            if len(group) > 1:
                groups.append(("", {state: state for state in group}))
            continue
        pairs = (rng.sample(present, 2) for _ in range(_PAIRS_TRIED))
        pieces = [_separating(targets, outputs, *pair) for pair in pairs]
        ends = {
            piece: {state: run(targets, outputs, at, piece) for state, at in group.items()}
            for piece in dict.fromkeys([*map(chr, range(len(targets[0]))), *pieces])
        }
        piece, best_ends = min(ends.items(), key=lambda item: _cost(list(item[1].values())))
        parts: defaultdict[tuple[int, ...], dict[int, int]] = defaultdict(dict)
        for state, (trace, at) in best_ends.items():
            parts[trace][state] = at
        groups += [(word + piece, part) for part in parts.values()]
    return words


def _cost(ends: list[End]) -> tuple[bool, int, int]:
    """Rank a piece by where it leads each state of a group.

    It must split the group. The best leaves the fewest pairs that answer alike and meet in one
    state, since those need a new word, and then the fewest pairs that answer alike.
    """
    alike, met = Counter(trace for trace, _ in ends).values(), Counter(ends).values()
    splits_nothing = len(alike) == 1  # A squared count grows as the number of pairs does.
    return splits_nothing, sum(count**2 for count in met), sum(count**2 for count in alike)


def run(targets: Table, outputs: Table, state: int, word: str) -> End:
    trace = []
    for symbol in map(ord, word):
        trace.append(outputs[state][symbol])
        state = targets[state][symbol]
    return tuple(trace), state


def _separating(targets: Table, outputs: Table, first: int, second: int) -> str:
    """Return a shortest word that two states answer differently, by breadth-first search."""
    queue, seen = deque([(first, second, "")]), set()
    while True:
        first, second, word = queue.popleft()
        for symbol, pair in enumerate(zip(targets[first], targets[second], strict=True)):
            if outputs[first][symbol] != outputs[second][symbol]:
                return word + chr(symbol)
            if pair not in seen:
                seen.add(pair)
                queue.append((*pair, word + chr(symbol)))
