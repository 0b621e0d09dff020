"""Finding a shortest word on which two machines differ, by the method that suits their types.

Signals are paired by position here; `compare` matches their names first. Listed automata are
searched as pairs of states. A *function* of a window of past inputs and a *circuit* may have far
too many states to list, so they are compared on binary decision diagrams (BDDs) or as gates. A
place where either machine has a don't-care, an output that it leaves open, is never a difference.
A function's BDD is its `root`, and `built` is None if that would be too large. Its `depth` is the
window's length, and its `order` is the length that it really needs, so no older input matters.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, count, islice
from typing import TYPE_CHECKING, NamedTuple

import dmmkit
from dmmkit import analysis, automata, logic
from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import BINARY, Word
from dmmkit.errors import LimitError

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton
    from dmmkit.logic.bdd import Bdd
    from dmmkit.logic.circuit import Circuit
    from dmmkit.logic.function import MappingFunction

# A function's machine is always built if it has no more states than this, which takes moments.
_QUICKLY_BUILT = 2**16
Counts = Callable[[float], Iterator[int]]


class Unshortened(tuple[str, ...]):
    """A word that shows a difference, where a limit ended the search for a shorter one."""

    __slots__ = ()


class Difference(NamedTuple):
    counterexample: Word | None
    counts: Counts
    """Counts the strings of length 0, 1, … whose last outputs differ, within a share of the limit
    on work. That share is 1 if the user asked for the counts, and less if they are only an extra.
    It is a `partial` and never a closure, so that the result can be pickled."""


def difference(first: Machine, second: Machine) -> Difference:
    """Compare two machines of any types."""
    left, right = first.as_circuit(), second.as_circuit()
    if left and right:
        return _of_circuits(left, right)
    if circuit := left or right:
        return _beside_a_circuit(circuit, second if left else first)
    one, other = first.as_function(), second.as_function()
    if one and other:
        return _of_functions(one, other)
    if function := one or other:
        return _beside_a_function(function, (second if one else first).listed())
    return _of_automata(first.listed(), second.listed())


def differing_windows(first: Machine, second: Machine) -> "MappingFunction | None":
    """For two functions that have BDDs, return the function that is 1 where they differ."""
    one, other = first.as_function(), second.as_function()
    if one is None or other is None or one.built is None or other.built is None:
        return None
    one, other = (each.with_window(start="0" * each.depth) for each in (one, other))
    # `filled(0)` sets the don't-cares to 0, and `open_windows` is 1 on them.
    return (one.filled(0) ^ other.filled(0)) & ~(one.open_windows | other.open_windows)


def _of_automata(first: "Automaton", second: "Automaton") -> Difference:
    counts = partial(automata.pairs.differing_counts, first, second)
    return Difference(automata.separate.counterexample(first, second), counts)


def _beside_a_circuit(circuit: "Circuit", other: Machine) -> Difference:
    """List the circuit's states or, if they are too many, turn the other machine into gates."""
    try:
        listed = circuit.listed() if circuit.has_dont_cares else circuit.minimal()
    except LimitError:
        if (gates := logic.sequential.equations.encoded_like(circuit, other)) is None:
            raise
        return _of_circuits(circuit, gates)
    return difference(listed, other)


def _of_circuits(first: "Circuit", second: "Circuit") -> Difference:
    # Only a circuit that is held as a truth table has `functions`, one for each output.
    tables = [*first.functions.values()], [*second.functions.values()]
    have_bdds = all(tables) and all(function.built is not None for function in chain(*tables))
    if not (have_bdds and first.inputs):
        return Difference(_word_of_gates(first, second), partial(_circuit_counts, first, second))
    # Two truth tables with BDDs need no gates, and may have no short equations.
    with logic.bdd.limited():
        each_output = filter(None, map(differing_windows, *tables))
        rows = logic.bdd.combine("or", (each.root for each in each_output))
    width = len(first.inputs)
    counts = partial(_table_counts, logic.bdd.count(rows, width), width)
    if not rows.satisfiable():
        return Difference(None, counts)
    row = logic.bdd.least_window(rows, width)
    return Difference((row,) if width > 1 else row, counts)  # A word of single bits is a string.


def _word_of_gates(first: "Circuit", second: "Circuit") -> Word | None:
    """Find a counterexample on the circuits' gates, with a model checker's help if there is one."""
    checker = analysis.model_checker
    symbols, is_shortest = logic.sequential.equivalence.counterexample(
        first, second, checker.compare if checker.can_compare(first, second) else None
    )
    if symbols is None:
        return None
    # A circuit with no inputs has just one symbol, so only the word's length matters.
    word = tuple(symbols) if first.inputs else first.alphabet * len(symbols)
    if not is_shortest:
        return Unshortened(word)
    return word if len(first.inputs) > 1 else "".join(word)


def _table_counts(differing_rows: int, width: int, share: float) -> Iterator[int]:
    """Without memory every length is alike, so with a small share only length 1 is counted."""
    earlier_symbols = count() if share == 1 else [0]
    return chain([0], (differing_rows << (width * n) for n in earlier_symbols))


def _circuit_counts(first: "Circuit", second: "Circuit", share: float) -> Iterator[int]:
    if share < 1 and (first.design or second.design):
        return iter(())  # For circuits from hardware files it could take longer than the verdict.
    # A miter is one circuit that gives 1 whenever the two give different outputs.
    both = logic.sequential.miter.miter(first, second, share_outputs=False)
    counts = logic.sequential.symbolic.counts_of_ones(both, share)
    return counts if share == 1 or both.stored else islice(counts, 2)  # As for two tables.


def _of_functions(first: "MappingFunction", second: "MappingFunction") -> Difference:
    if first.built is None or second.built is None:  # A BDD would be too large, so use the gates.
        first.require_specified()
        second.require_specified()
        found = _of_circuits(*map(dmmkit.Circuit.from_function, (first, second)))
        if first.answer("") == second.answer(""):  # A circuit has no output for the empty string.
            return found
        return Difference("", partial(_with_empty_string, found.counts))
    counts = partial(_symbolic_counts, first, second)
    if first.root == second.root and first.shares_start(second):
        return Difference(None, counts)
    longest = max(each.depth if each.has_dont_cares else each.order for each in (first, second))
    return Difference(logic.difference.first_difference(*_accepted(first, second), longest), counts)


def _with_empty_string(counts: Counts, share: float) -> Iterator[int]:
    return chain([1], islice(counts(share), 1, None))


def _beside_a_function(function: "MappingFunction", other: "Automaton") -> Difference:
    """Compare a function with an automaton, by building the function's minimal machine.

    If that would have more states than the automaton can match, the two must differ, and BDDs find
    a word that shows it.
    """
    other.require_start()
    if function.has_dont_cares:
        return _of_automata(function.specification(), other)
    is_binary = set(other.alphabet) == set(BINARY) and set(other.output_alphabet) <= set(BINARY)
    if other.has_dont_cares or not is_binary:
        return _of_automata(function.minimal(), other)
    most = max(2 * other.n_states, _QUICKLY_BUILT)  # A Mealy machine may need only half the states.
    if built := logic.build.minimal_within(function, most, max_steps=most * function.order):
        return _of_automata(built, other)
    word = logic.difference.first_difference(*_accepted(function, other), longest=None)
    return Difference(word, partial(_symbolic_counts, function, other))


def _symbolic_counts(first: "MappingFunction", second: Machine, share: float) -> Iterator[int]:
    return logic.difference.differing_counts(*_accepted(first, second), share)


def _accepted(first: "MappingFunction", second: Machine) -> tuple[Iterator["Bdd"], Iterator["Bdd"]]:
    """For each machine, yield a BDD of each length's strings that give 1 and that both specify."""
    by_length = logic.difference.accepted_by_length
    ours = by_length(first)
    if (other := second.as_function()) is None:
        listed, from_automaton = second.listed(), logic.from_automaton
        if listed.outputs_on_transitions:  # It has no output for the empty string.
            ours = chain([logic.bdd.constant(False)], islice(ours, 1, None))
        return ours, from_automaton.strings_by_length(listed, from_automaton.ones_of(listed))

    def where_specified(ones: Iterator["Bdd"], function: "MappingFunction") -> Iterator["Bdd"]:
        if not function.has_dont_cares:
            return ones
        return map(logic.bdd.Bdd.__and__, ones, by_length(~function.open_windows))

    return where_specified(ours, other), where_specified(by_length(other), first)
