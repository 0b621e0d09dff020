"""`compare` and `separating_word`: do two machines, or two states, behave the same?

This file reads the two arguments, matches their signals by name, and deals with tables that mark no
start state. `differences.py` then searches for a shortest word that tells them apart.

An *event machine* has no accepting state and no output, and allows the sequences of events for
which it has transitions. A *symbolic* machine is one that formulas define, such as a circuit.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack, overload

from dmmkit import analysis, automata
from dmmkit.analysis import pairing, resolve
from dmmkit.analysis.comparison import Comparison, check_length
from dmmkit.analysis.differences import difference
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import Word
from dmmkit.errors import MachineError, SampleError
from dmmkit.support import phrases

if TYPE_CHECKING:
    from dmmkit.analysis.scores import Score
    from dmmkit.data.sample import Sample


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
    """Decide whether two machines give the same outputs on every string, where both are specified.

    Signals are matched by name, and by position only if no name is shared. If one machine's outputs
    are among the other's, those are compared. Two event machines are compared by the sequences of
    events that they allow, and two counters with no input by their sequences of states.

    Parameters
    ----------
    first, second : machine, str or path
        Anything that `machine` takes. One of them may be a sample of labelled strings, or its file.
    max_length : int, optional
        Also count the differing strings of each length up to this one. With a sample, score only
        the strings up to this length.
    **reading
        The options of `machine`. Each is a pair of values, one for each machine, or else one value
        for whichever machines it fits.

    Returns
    -------
    Comparison or Score
        The verdict, with a shortest counterexample. With a sample, the machine's `Score` on it.
        For two probabilistic automata it also has `kl_divergence` and `reverse_kl_divergence`.

    Raises
    ------
    MachineError
        If the machines' symbols or signals cannot be matched, or only one is an event machine.
    LimitError
        If every exact method meets a limit.

    Examples
    --------
    >>> dmmkit.compare("s = a ^ b; c = a b", "c = a b; s = a ^ b").equivalent
    True
    >>> dmmkit.compare("u0 ^ u2", "u0 ^ u1").counterexample
    '10'
    """
    if max_length is not None:
        check_length(max_length)
    try:
        one, other = pairing.pair(first, second, **reading)
    except resolve.HoldsSample as held:
        machine = pairing.beside(second if held.spec is first else first, held.sample, reading)
        return _on_sample(machine, held.sample, max_length)
    titles = phrases.titles(first, second)
    titled = zip(titles, (one, other), strict=True)
    read_as = "\n".join(f"{title}: {each.read_as}" for title, each in titled if each.read_as)
    if one.is_event_machine or other.is_event_machine:
        result = _of_event_machines(one, other, titles)
    elif not (one.has_start and other.has_start):
        result = _without_a_start(one, other, titles)
    elif one.is_symbolic or other.is_symbolic or (one.input_names and other.input_names):
        one, other, note, caveats = analysis.circuit_pairs.side_by_side(one, other)
        result = replace(
            _compared(one, other, note),
            omitted_outputs=caveats.omitted,
            matched_by_position=caveats.by_position,
        )
    else:
        result = _compared(one, other)
    return replace(result, max_length=max_length, titles=titles, read_as=read_as)


@takes_reading
def separating_word(
    machine: MachineLike, first: str | int, second: str | int, **reading: Unpack[Reading]
) -> Word | None:
    """Find a shortest word on which two states of one machine give different outputs.

    Parameters
    ----------
    machine : machine, str or path
        Anything that `machine` takes.
    first, second : str or int
        The states, by name or position. A function's states are windows, and a circuit's are bits.
    **reading
        The options of `machine`.

    Returns
    -------
    str, tuple of str or None
        The word, or None if the states are equivalent.

    Raises
    ------
    MachineError
        If the machine has no such state.

    Examples
    --------
    >>> dmmkit.separating_word("u2", "000", "001")
    '00'
    """
    found = resolve.machine(machine, **reading)
    for name in (first, second):
        found.state(name)  # This raises if there is no such state.
    one, other = (resolve.deterministic(found.starting_at(name)) for name in (first, second))
    return difference(one, other).counterexample


def _compared(first: Machine, second: Machine, note: str = "") -> Comparison:
    counterexample, differing_counts = difference(first, second)
    has_distance = first.has_probabilities and second.has_probabilities
    result_class: type = analysis.divergence.Divergence if has_distance else Comparison
    return result_class(counterexample, differing_counts, first, second, note=note)


def _on_sample(machine: Machine, sample: "Sample", max_length: int | None) -> "Score":
    machine.require_start()
    if max_length is not None:
        sample = sample.take(sample.strings.lengths <= max_length)
    if not sample.codes.size:
        raise SampleError("There is no labelled string to compare the machine with.")
    return analysis.scores.machine_score(machine, sample)


def _of_event_machines(first: Machine, second: Machine, titles: tuple[str, str]) -> Comparison:
    if first.is_event_machine != second.is_event_machine:
        culprit, other = titles if first.is_event_machine else titles[::-1]
        raise MachineError(
            f"An event machine is compared only with another: {culprit} marks no accepting state "
            f"and has no outputs, unlike {other}."
        )
    events = automata.events
    if events.is_counter(first) and events.is_counter(second):  # Each allows every sequence.
        note = "Neither has an input, so their sequences of states are compared, by name."
        return _compared(events.counting(first), events.counting(second), note)
    as_acceptors = _compared(events.allowed(first), events.allowed(second))
    return replace(as_acceptors, first=first, second=second)


def _without_a_start(first: Machine, second: Machine, titles: tuple[str, str]) -> Comparison:
    """Compare state by state: each state of either must be equivalent to one of the other's."""
    startless = second if first.has_start else first
    if first.is_symbolic or second.is_symbolic:  # Its states may be too many, so ask for a start.
        startless.require_start()
    both = first.listed(), second.listed()
    unmatched = automata.startless.unmatched_state(*both)
    started = [each.starting_at(each.start) for each in both]
    note = "With no start marked, all states count: each must act like one of the other machine's."
    # If only one has a start, the other's mark may have been forgotten, so any doubt asks for it.
    if first.has_start != second.has_start and (
        unmatched or difference(*started).counterexample is not None
    ):
        startless.require_start()
    if unmatched is None:
        return Comparison(None, differing_counts=None, first=first, second=second, note=note)
    # For a counterexample, set the unmatched state beside the other machine's state of the same
    # name, or else beside its first. `side` is 0 for the first machine and 1 for the second.
    side, rival = unmatched.side, both[1 - unmatched.side]
    name = both[side].name(unmatched.state)
    rival_name = name if name in rival.names[: rival.written_states] else rival.name(0)
    started[side], started[1 - side] = both[side].starting_at(name), rival.starting_at(rival_name)
    note += (
        f"\nState {name} of {titles[side]} acts like none. "
        f"Below, it is compared with state {rival_name} of {titles[1 - side]}."
    )
    return _compared(started[0], started[1], note)
