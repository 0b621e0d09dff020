"""Programming a DFA into a second-order network (after Omlin and Giles 1996), and correcting it.

Unit `i` is high while the machine is in state `i`, and low otherwise. A transition is one large
weight, from the unit of its source to that of its target, against a bias that holds units low.
Units beyond the machine's are free, and at first have no say. A transition that a partial machine
leaves out turns no unit on, so that the sample decides where it goes.

Training all the weights would also disturb what the sample does not show. So the default recipe
first tries to correct the DFA itself, one transition or accepting state at a time.

A machine's `written_states` and `written_transitions` leave out the dead state that completes a
partial one. A unit's value is `middle + half * tanh(slope * net input)`, by the network's `layout`.
Its net input is the sum of `feedback[symbol, source, unit]` times each source's value, plus
`drive[symbol, unit]` and its `bias`. The network's score is `values @ readout + threshold`.
"""

import math
from collections.abc import Iterator

import numpy as np

import dmmkit
from dmmkit import Automaton, History, LearnerError, Sample
from dmmkit_neural.recurrent.design import Design
from dmmkit_neural.simd import Matrix, padded

_FREE_UNITS = 8  # There are at least so many, in which to learn states that the prior lacks.
# Only so many of the most blamed transitions are changed, since trying each new target for one
# means running the whole sample.
_SUSPECTS = 12
_MOST_SYMBOLS = 2e9  # No correction is begun after running so many symbols, which takes seconds.


def prior_machine(prior: object, alphabet: tuple[str, ...]) -> Automaton:
    """Read the `prior` setting as a DFA over the alphabet. A table of states is not minimized."""
    given = dmmkit.machine(prior)
    is_listed = given.is_deterministic and not given.is_symbolic
    machine = given.listed() if is_listed else given.minimal()
    machine.require_acceptor("can be a prior")
    if foreign := [symbol for symbol in machine.alphabet if symbol not in alphabet]:
        raise LearnerError(f"The prior reads the symbol {foreign[0]!r}, and the sample does not.")
    table = np.full((machine.written_states, len(alphabet)), -1)
    table[:, list(map(alphabet.index, machine.alphabet))] = machine.written_transitions
    return Automaton(table, machine.accepting[: len(table)], machine.start, alphabet, partial=True)


def units_for(machine: Automaton) -> int:
    return padded(machine.written_states + _FREE_UNITS)


def _high_input(machine: Automaton) -> float:
    """Return tanh's argument at a high unit: so large that all the low ones cannot flip it."""
    # At an argument of -x, tanh misses -1 by about 2 exp(-2x). With x at least 1.5 + log(n) / 2,
    # the misses of n units add up to at most a tenth. The floor of 2.5 keeps tanh above 0.98.
    return max(2.5, 1.5 + math.log(machine.written_states) / 2)


def program(machine: Automaton, design: Design, weights: Matrix) -> None:
    """Overwrite the weights into the machine's units and into the readout."""
    count, layout, blocks = machine.written_states, design.layout, design.blocks(weights)
    if count > layout.units or design.wiring != "second-order":
        raise LearnerError(f"The prior has {count:,} states, and each needs a second-order unit.")
    strength, low = _high_input(machine) / layout.slope, layout.middle - layout.half
    # A net input is -strength while every source is low, and +strength once one is high.
    feedback, table = blocks["feedback"][:, :, :count], machine.written_transitions
    feedback[:] = blocks["readout"][:] = blocks["bias"][:count] = 0
    sources, symbols = np.nonzero(table >= 0)
    feedback[symbols, sources, table[sources, symbols]] = strength / layout.half
    blocks["drive"][:, :count] = -strength - low * feedback.sum(axis=1)
    blocks["start"][:count] = np.where(np.arange(count) == machine.start, strength, -strength)
    blocks["readout"][:count] = machine.accepting[:count] * strength / layout.half
    blocks["threshold"][:] = -strength - low * blocks["readout"].sum()


def repaired(
    machine: Automaton, sample: Sample, epochs: int | None
) -> tuple[Automaton, History | None]:
    """Make the best single change until the machine fits, or else return it as it was given.

    In the history, each change is an epoch, and the loss is that of the programmed network.
    """

    def error(candidate: Automaton) -> float:
        return (candidate.predict(sample.strings) != sample.labels).mean()

    work = _SUSPECTS * machine.n_states * (1 + sample.strings.symbols.size)
    current, errors = machine, [error(machine)]
    while errors[-1]:
        if len(errors) > min(epochs or math.inf, 1 + _MOST_SYMBOLS / work):
            return machine, None
        current = min(_changes(current, sample), key=error)
        errors.append(error(current))
        if errors[-1] >= errors[-2]:
            return machine, None
    losses = np.logaddexp(0, -_high_input(machine)) + np.array(errors) * _high_input(machine)
    return current, History(np.arange(len(errors)), losses, np.array(errors), converged=True)


def _changes(machine: Automaton, sample: Sample) -> Iterator[Automaton]:
    """Yield the machines that differ in one accepting state, or in one suspect transition.

    A transition's blame is the number of wrong strings that take it, times their share of all the
    strings that take it.
    """
    table, strings = machine.written_transitions, sample.strings
    accepting, wrong = machine.accepting[: len(table)], machine.predict(strings) != sample.labels
    for state in range(len(table)):
        flipped = accepting ^ (np.arange(len(table)) == state)
        yield Automaton(table, flipped, machine.start, machine.alphabet, partial=True)
    # Run all the strings together, and list each pair of a string and a transition that it takes.
    states, running = np.full(len(strings), machine.start), np.arange(len(strings))
    size, uses = machine.transitions.size, [np.zeros(0, np.int64)]
    for position in range(strings.lengths.max()):
        running = running[strings.lengths[running] > position]
        symbols = strings.symbols[strings.offsets[running] + position]
        taken = states[running] * table.shape[1] + symbols
        uses.append(running * size + taken)  # As one number, so that sorting drops the repeats.
        states[running] = machine.transitions.flat[taken]
    users, used = np.divmod(np.unique(np.concatenate(uses)), size)
    wrong_users = np.bincount(used, weights=wrong[users], minlength=size)
    blame = wrong_users**2 / np.bincount(used, minlength=size).clip(1)
    for transition in np.argsort(-blame[: table.size], kind="stable")[:_SUSPECTS]:
        for target in range(len(table)):
            changed = table.copy()
            changed.flat[transition] = target
            yield Automaton(changed, accepting, machine.start, machine.alphabet, partial=True)
