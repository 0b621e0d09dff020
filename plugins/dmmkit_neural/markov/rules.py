"""Decision lists of patterns: how they are stored, their size, random changes, and their machine.

A pattern is a list of symbols. Before each symbol, and after the last, there may be a gap, which
matches any symbols. So `*ab*` is a factor, `*a*b*` a subsequence, `ab*` a prefix and `*ab` a
suffix. A pattern may be negated, or be required several times. Symbols that are not `visible` may
be skipped anywhere, as in the tier-based languages, but a pattern can still name and match them.

A rule is some patterns that must all hold, and a string is labelled by the first rule that holds.
A few such rules are short to state, though their machine is a product and may have many states.
The functions that simulated annealing calls are numba kernels, so a pattern is a numpy record.
"""

import math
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

PATTERN = np.dtype([
    ("length", np.int32),  # The number of its symbols.
    ("symbols", np.int32, MOST_SYMBOLS),
    ("gaps", np.int32, MOST_SYMBOLS + 1),  # 1 if there is a gap before symbol i, or at the end.
    ("times", np.int32),  # The number of positions at which a match must end.
    ("negated", np.int32),
    ("joined", np.int32),  # 1 if the next pattern belongs to the same rule.
    ("cached", np.int32),  # Where the search has stored its matches, or -1 once it has changed.
])  # fmt: skip
Patterns = NDArray[np.void]

# What the rules cost to describe, in nats. A feature that we expect once in n costs about ln(n).
_PATTERN_COST = 2.5  # For each pattern: its flags, and that the list goes on.
_SYMBOL_COST = 0.4  # For each symbol, besides naming it: that the pattern goes on.
_TIMES_COST = 2  # For a pattern that is required more than once.
_ANCHOR_COST = 2  # For each end of a pattern that has no gap.
_MIXED_COST = 1.5  # For each switch between adjacent symbols and gapped ones.
_HIDING_COST = 3  # For having both visible and invisible symbols.


class Rules(NamedTuple):
    patterns: Patterns  # Those of the first rule, then those of the second, and so on.
    visible: NDArray[np.bool_]  # A flag for each symbol of the alphabet.


class RuleMachine(NamedTuple):
    transitions: Codes  # By state and symbol. State 0 is the start.
    outputs: Codes  # A label for each state.


@subroutine
def size_in_nats(
    patterns: Patterns, visible: NDArray[np.bool_], logs: LogTables, used: Codes
) -> float:
    """Count the nats that describe the rules. `used` is scratch space, one entry a symbol."""
    used[:] = n_used = n_visible = total_length = 0
    size = 0.0
    for pattern in patterns:
        total_length += pattern.length
        size += _PATTERN_COST + _ANCHOR_COST * (2 - pattern.gaps[0] - pattern.gaps[pattern.length])
        if pattern.times > 1:
            size += _TIMES_COST
        for place in range(pattern.length):
            used[pattern.symbols[place]] = 1
            if place > 1 and pattern.gaps[place] != pattern.gaps[place - 1]:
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
def mutate(patterns: Patterns, count: int, text: Codes) -> int:
    """Make one random change to the first `count` patterns, and return their new number.

    Past `MOST_PATTERNS`, the array has a last record that is scratch space. `text` holds all the
    symbols of the sample. Changes that more often help are tried more often.
    """
    row, percent = random_below(count), random_below(100)
    if percent < 30 or not count:  # Add a pattern.
        if count < MOST_PATTERNS:
            _draw_spare(patterns, count, text)
            _insert(patterns, count, random_below(count + 1), patterns[-1])
            count += 1
    elif percent < 35:  # Delete one. If it ended a rule, the one before it now does.
        if row and not patterns[row].joined:
            patterns[row - 1].joined = 0
        _remove(patterns, count, row)
        count -= 1
    elif percent < 38:
        patterns[row].negated ^= 1
    elif percent < 41:
        patterns[row].joined ^= 1
    elif percent < 46:  # Move one.
        patterns[-1] = patterns[row]
        _remove(patterns, count, row)
        _insert(patterns, count - 1, random_below(count), patterns[-1])
    else:
        _edit(patterns[row], _likely_symbol(patterns, count, text))
    if count:
        patterns[count - 1].joined = 0
    return count


@subroutine
def _likely_symbol(patterns: Patterns, count: int, text: Codes) -> int:
    """Draw a symbol: two times in three from the patterns, and otherwise from the sample."""
    if count and not one_in(3):
        pattern = patterns[random_below(count)]
        return pattern.symbols[random_below(pattern.length)]
    return text[random_below(len(text))]


@subroutine
def _draw_spare(patterns: Patterns, count: int, text: Codes) -> None:
    """Make the last record a changed copy of a pattern, or a short new factor or subsequence."""
    new = patterns[-1]
    if count and random_below(2):
        patterns[-1] = patterns[random_below(count)]
        for _ in range(random_below(4)):
            _edit(new, _likely_symbol(patterns, count, text))
    else:
        new.length, new.times, new.cached = 1 + random_below(4), 1, -1
        new.gaps[:] = random_below(2)
        for place in range(new.length):
            new.symbols[place] = _likely_symbol(patterns, count, text)
        new.gaps[0] = new.gaps[new.length] = 1
        is_anchored = one_in(6)  # It then loses the gap at one end, and is a prefix or a suffix.
        new.gaps[new.length if random_below(2) else 0] = not is_anchored
    new.negated, new.joined = random_below(2), random_below(2)


@subroutine
def _edit(pattern: np.record, symbol: int) -> None:
    """Make one random change within a pattern, using `symbol` if a new one is needed."""
    length, sixteenth = pattern.length, random_below(16)
    pattern.cached = -1
    if sixteenth < 6:
        _insert_symbol(pattern, random_below(length + 1), symbol)
        return
    place = random_below(length)
    if sixteenth < 9:  # Delete a symbol, and an inner gap flag beside it.
        if length > 1:
            _remove(pattern.symbols, length, place)
            _remove(pattern.gaps, length + 1, _inner_gap_beside(place, length))
            pattern.length -= 1
    elif sixteenth < 12:
        pattern.symbols[place] = symbol
    elif sixteenth < 14:  # Open or close one gap.
        pattern.gaps[random_below(length + 1)] ^= 1
    elif sixteenth < 15:  # Require one match more or fewer.
        times = pattern.times + (1 if random_below(2) else -1)
        pattern.times = min(max(times, 1), MOST_TIMES)
    else:  # Make it a plain factor or a plain subsequence.
        pattern.gaps[1:length] = random_below(2)


@subroutine
def _insert_symbol(pattern: np.record, place: int, symbol: int) -> None:
    """Insert a symbol if there is room, and a gap flag that is usually like another inner one."""
    length = pattern.length
    if length < MOST_SYMBOLS:
        copies_gap = length > 1 and not one_in(4)
        gap = pattern.gaps[1 + random_below(length - 1)] if copies_gap else random_below(2)
        _insert(pattern.symbols, length, place, symbol)
        _insert(pattern.gaps, length + 1, _inner_gap_beside(place, length + 1), gap)
        pattern.length += 1


@subroutine
def _inner_gap_beside(place: int, length: int) -> int:
    """Pick the gap flag before or after a symbol, but not one at an end, so a prefix stays one."""
    return min(max(place + random_below(2), 1), length - 1)


@subroutine
def _insert(items: np.ndarray, count: int, place: int, item: object) -> None:
    """Do as `list.insert` does, in an array whose first `count` items are in use."""
    for moved in range(count, place, -1):
        items[moved] = items[moved - 1]
    items[place] = item


@subroutine
def _remove(items: np.ndarray, count: int, place: int) -> None:
    for moved in range(place, count - 1):
        items[moved] = items[moved + 1]


def machine_of(rules: Rules, labels: Codes) -> RuleMachine:
    """Build the minimal machine of the rules. `labels` has one for each, then one for no rule."""
    # Symbols that no pattern names fall into two groups, the visible and the invisible. The
    # products are built over one symbol of each group.
    keys = np.where(rules.visible, -1, -2)
    for pattern in rules.patterns:
        named = pattern["symbols"][: pattern["length"]]
        keys[named] = named
    _, symbols, group_of = np.unique(keys, return_index=True, return_inverse=True)
    # Start from one state with the label for no rule, and lay the rules over it, the last first.
    loops = np.zeros((1, len(symbols)), np.int32)
    machine = RuleMachine(loops, outputs=labels[-1:])
    rule_ends = np.flatnonzero(rules.patterns["joined"] == 0) + 1
    for number, rule in reversed(list(enumerate(np.split(rules.patterns, rule_ends)[:-1]))):
        holds = RuleMachine(loops, outputs=np.ones(1, np.int32))
        for pattern in rule:
            holds = _overruled(holds, where=_failures(pattern, symbols, rules.visible), output=0)
        machine = _overruled(machine, where=holds, output=labels[number])
    RULE_TRANSITIONS.check(len(machine.outputs) * len(group_of), "The rules need {} transitions")
    return RuleMachine(machine.transitions[:, group_of], machine.outputs)


def _failures(pattern: np.void, symbols: np.ndarray, visible: NDArray[np.bool_]) -> RuleMachine:
    """Build the acceptor of the strings for which a pattern does not hold.

    This is the subset construction. A state is a set of bits, in which bit i says that i symbols
    are matched, and a count of the whole matches so far. A symbol moves a bit up if the pattern
    wants that symbol next. It also keeps a bit that is at a gap, or every bit if it is invisible.
    """
    length, times = int(pattern["length"]), int(pattern["times"])
    wanted, gaps = pattern["symbols"][:length], pattern["gaps"][: length + 1]
    bits = 1 << np.arange(length + 1)
    advancing = [int(bits[1:] @ (wanted == symbol)) for symbol in symbols]
    keeping = [int(bits @ (gaps | ~visible[symbol])) for symbol in symbols]
    states, numbers, targets = [(1, 0)], {(1, 0): 0}, []
    for under_way, whole in states:  # The list grows as new states are found.
        for advances, keeps in zip(advancing, keeping, strict=True):
            advanced = (under_way << 1) & advances
            state = advanced | (under_way & keeps), min(whole + (advanced >> length), times)
            if numbers.setdefault(state, len(states)) == len(states):
                states.append(state)
            targets.append(numbers[state])
    matches = np.array([under_way >> length and whole == times for under_way, whole in states])
    return RuleMachine(np.reshape(targets, (len(states), -1)), matches == pattern["negated"])


def _overruled(machine: RuleMachine, where: RuleMachine, output: int) -> RuleMachine:
    """Change a machine to give `output` on the strings that `where` accepts, and minimize it."""
    n_states = len(machine.outputs)
    RULE_TRANSITIONS.check(where.transitions.size * n_states, "The rules need {} transitions")
    pairs = where.transitions[:, None] * n_states + machine.transitions
    outputs = np.where(where.outputs[:, None], output, machine.outputs).ravel()
    product = minimize(Automaton.moore(pairs.reshape(len(outputs), -1), outputs))
    names = np.array(product.output_alphabet, int)
    return RuleMachine(product.transitions, names[product.state_outputs])
