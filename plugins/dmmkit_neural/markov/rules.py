"""Lists of rules about patterns: what they are, their size, random changes, and their machine.

A pattern is a row of symbols. Before each, and after the last, may be a gap for any symbols. So it
can be a factor, a subsequence, a prefix, a suffix or a mixture. It may be negated, or have to
occur several times. Symbols that are not `visible` are passed over as if they were gaps.

A rule is some patterns that must all hold, and a string's cell is the first rule that holds for it.
A product of a few such conditions is short to state, though its machine may have many states.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import Automaton, minimize
from dmmkit_neural.limits import RULE_TRANSITIONS
from dmmkit_neural.markov.description import Logs, below, helper
from dmmkit_neural.markov.passes import Codes

MOST_PATTERNS, MOST_SYMBOLS, MOST_TIMES = 16, 14, 8
LENGTH, TIMES, NEGATED, JOINED, KEPT, SYMBOLS = range(6)
GAPS = SYMBOLS + MOST_SYMBOLS + 1
FIELDS = GAPS + MOST_SYMBOLS + 1
"""A pattern's fields. `JOINED` says that its rule goes on. `KEPT` is the row that holds its
matches from the last accepted step, or -1 if it has changed since."""

# In nats. Each is about the log of how rare that feature is expected to be.
_PATTERN_COST, _COUNT_COST, _ANCHOR_COST, _MIXED_COST, _HIDING_COST = 2.5, 2, 2, 1.5, 3
_SYMBOL_COST = 0.4


class Rules(NamedTuple):
    patterns: Codes
    visible: NDArray[np.bool_]


class RuleMachine(NamedTuple):
    transitions: Codes
    outputs: Codes


@helper
def size_of(patterns: Codes, visible: NDArray[np.bool_], logs: Logs, used: Codes) -> float:
    """The nats that name the visible symbols, the symbols that are used, and the patterns."""
    used[:] = n_used = n_visible = places = 0
    size = 0.0
    for pattern in patterns:
        length = pattern[LENGTH]
        anchors = 2 - pattern[GAPS] - pattern[GAPS + length]
        size += _PATTERN_COST + _COUNT_COST * (pattern[TIMES] > 1) + _ANCHOR_COST * anchors
        for place in range(length):
            used[pattern[SYMBOLS + place]], places = 1, places + 1
            size += _MIXED_COST * (place > 1 and pattern[GAPS + place] != pattern[GAPS + place - 1])
    for symbol in range(len(visible)):
        n_used, n_visible = n_used + used[symbol], n_visible + visible[symbol]
    for chosen in (n_used, n_visible):
        size += logs.factorial[len(visible)] - logs.factorial[len(visible) - chosen]
        size -= logs.factorial[chosen]
    size += _HIDING_COST * (0 < n_visible < len(visible))
    return size + places * (math.log(max(n_used, 1)) + _SYMBOL_COST)


@helper
def change(patterns: Codes, count: int, text: Codes) -> int:
    """Make one random change to the first `count` patterns, and return their new number."""
    row, percent = below(count), below(100)
    if percent < 30 or not count:
        if count < MOST_PATTERNS:
            _add(patterns, count, text)
            count += 1
    elif percent < 35:
        if row and not patterns[row, JOINED]:
            patterns[row - 1, JOINED] = 0
        count -= 1
        _move(patterns, row, count)
    elif percent < 41:
        patterns[row, NEGATED if percent < 38 else JOINED] ^= 1
    elif percent < 46:
        _move(patterns, row, below(count))
    else:
        _edit(patterns[row], _likely_symbol(patterns, count, text))
    if count:
        patterns[count - 1, JOINED] = 0
    return count


@helper
def _likely_symbol(patterns: Codes, count: int, text: Codes) -> int:
    """Mostly one that is in use already; else one of the sample's."""
    if count and below(3):
        row = below(count)
        return patterns[row, SYMBOLS + below(patterns[row, LENGTH])]
    return text[below(len(text))]


@helper
def _add(patterns: Codes, count: int, text: Codes) -> None:
    """Put in a changed copy of a pattern, or a short factor or subsequence."""
    new = patterns[count]
    if count and below(2):
        row = below(count)
        for field in range(FIELDS):
            new[field] = patterns[row, field]
        for _ in range(below(4)):
            _edit(new, _likely_symbol(patterns, count, text))
    else:
        length, gap = 1 + below(4), below(2)
        new[LENGTH], new[TIMES], new[KEPT] = length, 1, -1
        for place in range(length):
            new[SYMBOLS + place], new[GAPS + place] = _likely_symbol(patterns, count, text), gap
        new[GAPS] = new[GAPS + length] = 1
        new[GAPS + length * below(2)] = below(6) > 0
    new[NEGATED], new[JOINED] = below(2), below(2)
    _move(patterns, count, below(count + 1))


@helper
def _move(patterns: Codes, source: int, target: int) -> None:
    step = 1 if target > source else -1
    for row in range(source, target, step):
        here, there = patterns[row], patterns[row + step]
        for field in range(FIELDS):
            here[field], there[field] = there[field], here[field]


@helper
def _edit(pattern: Codes, symbol: int) -> None:
    length, choice = pattern[LENGTH], below(16)
    pattern[KEPT], place = -1, below(length + (choice < 6))
    if choice < 6:  # Insert the symbol, mostly with a gap if others have one.
        if length < MOST_SYMBOLS:
            gap = pattern[GAPS + 1 + below(length - 1)] if length > 1 and below(4) else below(2)
            slot = min(max(place + below(2), 1), length)
            for moved in range(length, place, -1):
                pattern[SYMBOLS + moved] = pattern[SYMBOLS + moved - 1]
            for moved in range(length + 1, slot, -1):
                pattern[GAPS + moved] = pattern[GAPS + moved - 1]
            pattern[SYMBOLS + place], pattern[GAPS + slot], pattern[LENGTH] = (
                symbol,
                gap,
                length + 1,
            )
    elif choice < 9:  # Delete a symbol, and a gap beside it.
        if length > 1:
            for moved in range(place, length - 1):
                pattern[SYMBOLS + moved] = pattern[SYMBOLS + moved + 1]
            for moved in range(min(max(place + below(2), 1), length - 1), length):
                pattern[GAPS + moved] = pattern[GAPS + moved + 1]
            pattern[LENGTH] = length - 1
    elif choice < 12:
        pattern[SYMBOLS + place] = symbol
    elif choice < 14:
        pattern[GAPS + below(length + 1)] ^= 1
    elif choice < 15:
        pattern[TIMES] = min(max(pattern[TIMES] + 2 * below(2) - 1, 1), MOST_TIMES)
    else:
        pattern[GAPS + 1 : GAPS + length] = below(2)


def machine_of(rules: Rules, labels: Codes) -> RuleMachine:
    """The minimal machine for rules with these labels, the last for no rule."""
    # Symbols that no pattern names behave alike if they are alike in being visible.
    keys = rules.visible - 2
    for pattern in rules.patterns:
        named = pattern[SYMBOLS : SYMBOLS + pattern[LENGTH]]
        keys[named] = named
    _, symbols, kinds = np.unique(keys, return_index=True, return_inverse=True)
    loops, left = np.zeros((1, len(symbols)), np.int32), list(labels)
    machine = RuleMachine(loops, np.array([left.pop()]))
    starts = np.flatnonzero(rules.patterns[:, JOINED] == 0)[:-1] + 1
    for rule in np.split(rules.patterns, starts)[::-1] if left else ():
        holds, label = RuleMachine(loops, np.ones(1, np.int32)), left.pop()
        for pattern in rule:
            holds = _product(holds, _matcher(pattern, symbols, rules.visible), np.minimum)
        machine = _product(holds, machine, partial(_overruled, label))
    RULE_TRANSITIONS.check(len(machine.outputs) * len(kinds), "The rules need {} transitions")
    return RuleMachine(machine.transitions[:, kinds], machine.outputs)


def _overruled(label: int, holds: Codes, otherwise: Codes) -> Codes:
    return np.where(holds, label, otherwise)


def _matcher(pattern: Codes, symbols: NDArray[np.intp], visible: NDArray[np.bool_]) -> RuleMachine:
    """A state is the lengths of the matches under way, as bits, and the number of whole ones."""
    length, times = int(pattern[LENGTH]), int(pattern[TIMES])
    wanted, gaps = pattern[SYMBOLS:][:length], pattern[GAPS:][: length + 1]
    bits = 1 << np.arange(length + 1)
    masks = [(int(bits[1:] @ (wanted == s)), int(bits @ (gaps | ~visible[s]))) for s in symbols]
    states, numbers, targets = [(1, 0)], {(1, 0): 0}, []
    for under_way, whole in states:
        for advancing, staying in masks:
            advanced = (under_way << 1) & advancing
            state = advanced | (under_way & staying), min(whole + (advanced >> length), times)
            if numbers.setdefault(state, len(states)) == len(states):
                states.append(state)
            targets.append(numbers[state])
    holds = np.array([under_way >> length and whole == times for under_way, whole in states], bool)
    return RuleMachine(np.reshape(targets, (len(states), -1)), holds ^ pattern[NEGATED])


def _product(one: RuleMachine, other: RuleMachine, combine: Callable[..., Codes]) -> RuleMachine:
    RULE_TRANSITIONS.check(
        one.transitions.size * len(other.outputs), "The rules need {} transitions"
    )
    pairs = one.transitions[:, None] * len(other.outputs) + other.transitions
    outputs = combine(one.outputs[:, None], other.outputs).ravel()
    machine = minimize(Automaton.moore(pairs.reshape(len(outputs), -1), outputs))
    names = np.array(machine.output_alphabet, int)
    return RuleMachine(machine.transitions, names[machine.state_outputs])
