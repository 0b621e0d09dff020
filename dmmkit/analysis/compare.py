"""`compare`: do two machines behave the same, and if not, where and how far apart are they."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, repeat
from typing import TYPE_CHECKING, Unpack, overload

import dmmkit
from dmmkit import analysis, automata, logic
from dmmkit.analysis import resolve
from dmmkit.analysis.comparison import Comparison, Difference, check_length
from dmmkit.analysis.minimize import is_circuit, open_windows, smallest, specification
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import BINARY, Word
from dmmkit.support import phrases

if TYPE_CHECKING:
    from dmmkit.analysis.scores import Score
    from dmmkit.automata.automaton import Automaton
    from dmmkit.data.sample import Sample
    from dmmkit.logic.bdd import Bdd
    from dmmkit.logic.function import MappingFunction

_QUICKLY_BUILT = 2**16  # States of a function's machine.


@overload
def compare(
    first: MachineLike,
    second: Machine,
    *,
    max_length: int | None = None,
    **reading: Unpack[Reading],
) -> Comparison: ...
@overload
def compare(
    first: MachineLike,
    second: "MachineLike | Sample",
    *,
    max_length: int | None = None,
    **reading: Unpack[Reading],
) -> "Comparison | Score": ...
@takes_reading
def compare(
    first: MachineLike,
    second: "MachineLike | Sample",
    *,
    max_length: int | None = None,
    **reading: Unpack[Reading],
) -> "Comparison | Score":
    """Whether two machines give the same outputs on every string, where both are specified.

    An option is a pair of values, one for each machine, or one value for those that it fits.
    If one of the two is a sample or its file, the result is the machine's `Score` on it.
    """
    if max_length is not None:
        check_length(max_length)
    try:
        one, other = resolve.pair(first, second, **reading)
    except resolve.HoldsSample as held:
        machine = resolve.beside(second if held.spec is first else first, held.sample, reading)
        return dmmkit.Score.of(machine, held.sample, max_length)
    note, titles = "", phrases.titles(first, second)
    if not (one.has_start and other.has_start):
        return _without_a_start(one, other, max_length, titles)
    if is_circuit(one) or is_circuit(other):
        one, other, note = analysis.circuit_pairs.side_by_side(one, other)
    return Comparison(*_difference(one, other), one, other, max_length, note, titles)


@takes_reading
def separating_word(
    machine: MachineLike, first: str | int, second: str | int, **reading: Unpack[Reading]
) -> Word | None:
    """A shortest word that tells two states apart, or None. A function's states are windows."""
    found = resolve.machine(machine, **reading)
    for name in (first, second):
        found.state(name)
    one, other = (resolve.deterministic(found.starting_at(name)) for name in (first, second))  # type: ignore[arg-type]
    return _difference(one, other).counterexample


def _without_a_start(
    first: Machine, second: Machine, max_length: int | None, titles: tuple[str, str]
) -> Comparison:
    """State by state. Where they differ, from a state that the other machine cannot match."""
    if not (first.is_listed and second.is_listed):
        first.require_start()
        second.require_start()
    both = first.listed(), second.listed()
    loner = automata.counterparts.loner(*both)
    started = [each.starting_at(each.start) for each in both]
    note = "With no start marked, all states count: each must act like one of the other machine's."
    # Beside a machine with a start, the mark may have been forgotten: any doubt asks for it.
    if first.has_start != second.has_start and (
        loner or _of_automata(*started).counterexample is not None
    ):
        first.require_start()
        second.require_start()
    if loner is None:
        return Comparison(None, lambda _: repeat(0), first, second, max_length, note, titles)
    name, rival = both[loner.side].name(loner.state), both[1 - loner.side]
    its = name if name in rival.names[: rival.written_states] else rival.name(0)
    started[loner.side] = both[loner.side].starting_at(name)
    started[1 - loner.side] = rival.starting_at(its)
    note += (
        f"\nState {name} of {titles[loner.side]} acts like none. "
        f"Below, it is compared with state {its} of {titles[1 - loner.side]}."
    )
    one, other = started
    return Comparison(*_of_automata(one, other), one, other, max_length, note, titles)


def _difference(first: Machine, second: Machine) -> Difference:
    if is_circuit(first) or is_circuit(second):
        first, second = analysis.circuit_pairs.comparable(first, second)
    if is_circuit(first) and is_circuit(second):
        return analysis.circuit_pairs.difference(first, second)
    if resolve.is_function(first):
        if resolve.is_function(second):
            return _of_functions(first, second)
        return _beside_a_function(first, second.listed())
    if resolve.is_function(second):
        return _beside_a_function(second, first.listed())
    return _of_automata(first.listed(), second.listed())


def _of_automata(first: "Automaton", second: "Automaton") -> Difference:
    counts = partial(automata.pairs.differing_counts, first, second)
    return Difference(automata.separate.counterexample(first, second), counts)


def _of_functions(first: "MappingFunction", second: "MappingFunction") -> Difference:
    if first.built is None or second.built is None:
        return analysis.circuit_pairs.of_formulas(first, second)
    counts = partial(_symbolic_counts, first, second)
    if first.root == second.root and first.shares_start(second):
        return Difference(None, counts)
    longest = max(f.depth if f.has_dont_cares else f.order for f in (first, second))
    return Difference(logic.difference.first_difference(*_ones(first, second), longest), counts)


def _beside_a_function(function: "MappingFunction", other: "Automaton") -> Difference:
    """The function is built, unless it is the larger: then they differ, and it need not be."""
    other.require_start()
    if function.has_dont_cares:
        return _of_automata(specification(function), other)
    is_binary = set(other.alphabet) == set(BINARY) >= set(other.output_alphabet)
    if other.has_dont_cares or not is_binary:
        return _of_automata(smallest(function)[0], other)
    most = max(2 * other.n_states, _QUICKLY_BUILT)  # A Mealy machine may need only half the states.
    if built := logic.build.minimal_within(function, most, most * function.order):
        return _of_automata(built, other)
    word = logic.difference.first_difference(*_ones(function, other), None)
    return Difference(word, partial(_symbolic_counts, function, other))


def _symbolic_counts(first: "MappingFunction", second: Machine, share: float) -> Iterator[int]:
    return logic.difference.differing_counts(*_ones(first, second), share)


def _ones(first: "MappingFunction", second: Machine) -> tuple[Iterator["Bdd"], Iterator["Bdd"]]:
    """For each machine, the strings of each length that end in a 1 where both are specified."""
    by_length = logic.difference.accepted_by_length
    ours = by_length(first)
    if not resolve.is_function(second):
        listed, reading = second.listed(), logic.from_automaton
        if listed.kind == "mealy":  # Which has no output for the empty string.
            ours = chain([logic.bdd.constant(False)], islice(ours, 1, None))
        return ours, reading.strings_by_length(listed, reading.ones_of(listed))

    def where_specified(ones: Iterator["Bdd"], other: "MappingFunction") -> Iterator["Bdd"]:
        if not other.has_dont_cares:
            return ones
        return map(logic.bdd.Bdd.__and__, ones, by_length(~open_windows(other)))

    return where_specified(ours, second), where_specified(by_length(second), first)
