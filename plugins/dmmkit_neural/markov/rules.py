"""Decision lists of patterns: how they are stored, their size, random changes, and their machine.

A pattern is a row of symbols. Before each symbol, and after the last, there may be a gap, which
matches any symbols. So `*ab*` is a factor, `*a*b*` a subsequence, `ab*` a prefix and `*ab` a
suffix. A pattern may be negated, or be required several times. Symbols that are not `visible` are
skipped wherever they stand, as in the tier-based languages.

A rule is some patterns that must all hold, and a string is labelled by the first rule that holds.
A few such rules are short to state, though their machine is a product and may have many states.
The functions that simulated annealing calls are numba kernels, so a pattern is a row of integers.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import Automaton, minimize
from dmmkit_neural.limits import RULE_TRANSITIONS
from dmmkit_neural.markov.annealing import one_in, random_below
from dmmkit_neural.markov.description import LogTables
from dmmkit_neural.markov.forward_backward import Codes
from dmmkit_neural.simd import subroutine

# These bound the arrays, which a kernel cannot grow.
MOST_PATTERNS = 16
MOST_SYMBOLS = 14
MOST_TIMES = 8

# The fields of a pattern's row:
LENGTH = 0  # The number of its symbols.
TIMES = 1  # The number of positions at which a match must end.
NEGATED = 2
JOINED = 3  # This is 1 if the next pattern belongs to the same rule.
CACHED = 4  # The row under which the search has stored its matches, or -1 once it has changed.
SYMBOLS = 5  # Its symbols start here.
GAPS = SYMBOLS + MOST_SYMBOLS + 1  # From here, flag i is 1 if a gap precedes symbol i, or the end.
FIELDS = GAPS + MOST_SYMBOLS + 1

# What the rules cost to describe, in nats. A feature that we expect once in n costs about ln(n).
_PATTERN_COST = 2.5  # For each pattern: its flags, and that the list goes on.
_SYMBOL_COST = 0.4  # For each symbol, besides naming it: that the pattern goes on.
_TIMES_COST = 2  # For a pattern that is required more than once.
_ANCHOR_COST = 2  # For each end of a pattern that has no gap.
_MIXED_COST = 1.5  # For each switch between adjacent symbols and gapped ones.
_HIDING_COST = 3  # For having both visible and invisible symbols.


class Rules(NamedTuple):
    patterns: Codes
    """A row of `FIELDS` integers for each pattern, rule after rule."""
    visible: NDArray[np.bool_]
    """A flag for each symbol of the alphabet."""


class RuleMachine(NamedTuple):
    transitions: Codes
    outputs: Codes


@subroutine
def size_in_nats(
    patterns: Codes, visible: NDArray[np.bool_], logs: LogTables, used: Codes
) -> float:
    """Count the nats that describe the rules. `used` is scratch space, one entry a symbol."""
    used[:] = n_used = n_visible = total_length = 0
    size = 0.0
    for pattern in patterns:
        length = pattern[LENGTH]
        total_length += length
        size += _PATTERN_COST + _ANCHOR_COST * (2 - pattern[GAPS] - pattern[GAPS + length])
        if pattern[TIMES] > 1:
            size += _TIMES_COST
        for place in range(length):
            used[pattern[SYMBOLS + place]] = 1
            if place > 1 and pattern[GAPS + place] != pattern[GAPS + place - 1]:
                size += _MIXED_COST
    for symbol in range(len(visible)):
        n_used, n_visible = n_used + used[symbol], n_visible + visible[symbol]
    for chosen in (n_used, n_visible):  # Naming a subset costs the log of a binomial coefficient.
        size += logs.factorial[len(visible)] - logs.factorial[len(visible) - chosen]
        size -= logs.factorial[chosen]
    if 0 < n_visible < len(visible):
        size += _HIDING_COST
    return size + total_length * (math.log(max(n_used, 1)) + _SYMBOL_COST)


@subroutine
def mutate(patterns: Codes, count: int, text: Codes) -> int:
    """Make one random change to the first `count` patterns, and return their new number.

    `text` holds all the symbols of the sample. Changes that more often help are tried more often.
    """
    row, percent = random_below(count), random_below(100)
    if percent < 30 or not count:
        if count < MOST_PATTERNS:
            _add(patterns, count, text)
            count += 1
    elif percent < 35:  # Delete a pattern, by moving it past the end.
        if row and not patterns[row, JOINED]:
            patterns[row - 1, JOINED] = 0
        count -= 1
        _move(patterns, row, count)
    elif percent < 41:
        patterns[row, NEGATED if percent < 38 else JOINED] ^= 1
    elif percent < 46:
        _move(patterns, row, random_below(count))
    else:
        _edit(patterns[row], _likely_symbol(patterns, count, text))
    if count:
        patterns[count - 1, JOINED] = 0
    return count


@subroutine
def _likely_symbol(patterns: Codes, count: int, text: Codes) -> int:
    """Draw a symbol: two times in three from the patterns, and otherwise from the sample."""
    if count and not one_in(3):
        row = random_below(count)
        return patterns[row, SYMBOLS + random_below(patterns[row, LENGTH])]
    return text[random_below(len(text))]


@subroutine
def _add(patterns: Codes, count: int, text: Codes) -> None:
    """Insert a changed copy of a pattern, or a short new factor or subsequence."""
    new = patterns[count]
    if count and random_below(2):
        row = random_below(count)
        for field in range(FIELDS):
            new[field] = patterns[row, field]
        for _ in range(random_below(4)):
            _edit(new, _likely_symbol(patterns, count, text))
    else:
        length, gap = 1 + random_below(4), random_below(2)
        new[LENGTH], new[TIMES], new[CACHED] = length, 1, -1
        for place in range(length):
            new[SYMBOLS + place] = _likely_symbol(patterns, count, text)
            new[GAPS + place] = gap
        new[GAPS] = new[GAPS + length] = 1
        new[GAPS + length * random_below(2)] = not one_in(6)  # It may be a prefix or a suffix.
    new[NEGATED], new[JOINED] = random_below(2), random_below(2)
    _move(patterns, count, random_below(count + 1))


@subroutine
def _move(patterns: Codes, source: int, target: int) -> None:
    """Move a pattern to another row, shifting those in between."""
    step = 1 if target > source else -1
    for row in range(source, target, step):
        here, there = patterns[row], patterns[row + step]
        for field in range(FIELDS):
            here[field], there[field] = there[field], here[field]


@subroutine
def _edit(pattern: Codes, symbol: int) -> None:
    """Make one random change within a pattern, using `symbol` if a new one is needed."""
    length, choice = pattern[LENGTH], random_below(16)
    pattern[CACHED] = -1
    place = random_below(length + 1 if choice < 6 else length)
    if choice < 6:  # Insert the symbol. Its gap is usually like one that is there.
        if length < MOST_SYMBOLS:
            if length > 1 and not one_in(4):
                gap = pattern[GAPS + 1 + random_below(length - 1)]
            else:
                gap = random_below(2)
            slot = min(max(place + random_below(2), 1), length)
            for moved in range(length, place, -1):
                pattern[SYMBOLS + moved] = pattern[SYMBOLS + moved - 1]
            for moved in range(length + 1, slot, -1):
                pattern[GAPS + moved] = pattern[GAPS + moved - 1]
            pattern[SYMBOLS + place], pattern[GAPS + slot] = symbol, gap
            pattern[LENGTH] = length + 1
    elif choice < 9:  # Delete a symbol, and a gap beside it.
        if length > 1:
            for moved in range(place, length - 1):
                pattern[SYMBOLS + moved] = pattern[SYMBOLS + moved + 1]
            for moved in range(min(max(place + random_below(2), 1), length - 1), length):
                pattern[GAPS + moved] = pattern[GAPS + moved + 1]
            pattern[LENGTH] = length - 1
    elif choice < 12:
        pattern[SYMBOLS + place] = symbol
    elif choice < 14:  # Open or close one gap.
        pattern[GAPS + random_below(length + 1)] ^= 1
    elif choice < 15:  # Require one match more or fewer.
        pattern[TIMES] = min(max(pattern[TIMES] + 2 * random_below(2) - 1, 1), MOST_TIMES)
    else:  # Make it a plain factor or a plain subsequence.
        pattern[GAPS + 1 : GAPS + length] = random_below(2)


def machine_of(rules: Rules, labels: Codes) -> RuleMachine:
    """Build the minimal machine of the rules. `labels` has one for each, then one for no rule."""
    # Symbols that no pattern names fall into two groups, the visible and the invisible. The
    # products are built over one symbol of each group.
    keys = np.where(rules.visible, -1, -2)
    for pattern in rules.patterns:
        named = pattern[SYMBOLS : SYMBOLS + pattern[LENGTH]]
        keys[named] = named
    _, symbols, group_of = np.unique(keys, return_index=True, return_inverse=True)
    # Start from one state with the label for no rule, and lay the rules over it, the last first.
    loops, left = np.zeros((1, len(symbols)), np.int32), list(labels)
    machine = RuleMachine(loops, np.array([left.pop()]))
    starts = np.flatnonzero(rules.patterns[:, JOINED] == 0)[:-1] + 1
    for rule in np.split(rules.patterns, starts)[::-1] if left else ():
        holds, label = RuleMachine(loops, np.ones(1, np.int32)), left.pop()
        for pattern in rule:
            holds = _product(holds, _matcher(pattern, symbols, rules.visible), np.minimum)
        machine = _product(holds, machine, partial(_overruled, label))
    RULE_TRANSITIONS.check(len(machine.outputs) * len(group_of), "The rules need {} transitions")
    return RuleMachine(machine.transitions[:, group_of], machine.outputs)


def _overruled(label: int, holds: Codes, otherwise: Codes) -> Codes:
    return np.where(holds, label, otherwise)


def _matcher(pattern: Codes, symbols: NDArray[np.intp], visible: NDArray[np.bool_]) -> RuleMachine:
    """Build the acceptor of one pattern, by the subset construction.

    A state is a set of bits, in which bit i says that i symbols are matched, and a count of the
    whole matches so far. Each symbol has a mask of the bits that it advances, and a mask
    of those that it keeps.
    """
    length, times = int(pattern[LENGTH]), int(pattern[TIMES])
    wanted, gaps = pattern[SYMBOLS:][:length], pattern[GAPS:][: length + 1]
    bits = 1 << np.arange(length + 1)
    masks = [(int(bits[1:] @ (wanted == s)), int(bits @ (gaps | ~visible[s]))) for s in symbols]
    states, numbers, targets = [(1, 0)], {(1, 0): 0}, []
    for under_way, whole in states:  # The list grows as new states are found.
        for advancing, staying in masks:
            advanced = (under_way << 1) & advancing
            state = advanced | (under_way & staying), min(whole + (advanced >> length), times)
            if numbers.setdefault(state, len(states)) == len(states):
                states.append(state)
            targets.append(numbers[state])
    holds = np.array([under_way >> length and whole == times for under_way, whole in states], bool)
    return RuleMachine(np.reshape(targets, (len(states), -1)), holds ^ pattern[NEGATED])


def _product(one: RuleMachine, other: RuleMachine, combine: Callable[..., Codes]) -> RuleMachine:
    """Run two machines side by side, `combine` their outputs, and minimize the result."""
    RULE_TRANSITIONS.check(
        one.transitions.size * len(other.outputs), "The rules need {} transitions"
    )
    pairs = one.transitions[:, None] * len(other.outputs) + other.transitions
    outputs = combine(one.outputs[:, None], other.outputs).ravel()
    machine = minimize(Automaton.moore(pairs.reshape(len(outputs), -1), outputs))
    names = np.array(machine.output_alphabet, int)
    return RuleMachine(machine.transitions, names[machine.state_outputs])
