"""List the states of a machine that is given only by its `start`, `step` and `output`.

This is what makes a user's subclass of `Machine` work with dmmkit's algorithms, which need a table.
A breadth-first search from the start calls `step` once for each state and symbol. Where that gives
None, the transition is `MISSING`, and `partial=True` leads it to an added dead state.
"""

from collections import Counter
from collections.abc import Hashable
from typing import TypeVar

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import MISSING, Machine, output_text
from dmmkit.data import alphabets
from dmmkit.errors import MachineError

State = TypeVar("State", bound=Hashable)


def explore(machine: Machine[State]) -> tuple[Automaton, list[State]]:
    """The reachable part of a machine as an `Automaton`, and the state behind each of its rows."""
    title = type(machine).__name__
    if getattr(machine, "kind", None) not in ("dfa", "moore", "mealy"):
        raise MachineError(f'{title} must set `kind` to "dfa", "moore" or "mealy".')
    for attribute in ("alphabet", "start"):
        if not hasattr(machine, attribute):
            raise MachineError(f"{title} must have the attribute `{attribute}`.")
    alphabet = alphabets.as_alphabet(machine.alphabet)
    symbols = alphabets.examples(alphabet)  # One member stands for a set, such as `[a-z]`.
    states, row_of, table = [machine.start], {machine.start: 0}, []
    for state in states:  # The list grows as the search finds states.
        targets = [machine.step(state, symbol) for symbol in symbols]
        for target in targets:
            if target is not None and target not in row_of:
                row_of[target] = len(states)
                states.append(target)
        table.append([MISSING if target is None else row_of[target] for target in targets])
        if len(states) * len(symbols) > limits.EXPLORED.value:
            raise limits.EXPLORED.error(f"{title} reaches too many states to list")
    names = [machine.name(state) for state in states]
    commonest, uses = Counter(names).most_common(1)[0]
    if uses > 1:
        raise MachineError(f"{title}.name gives the name {commonest!r} to {uses} states.")
    if machine.outputs_on_transitions:
        rows = [[output_text(machine.output(each, on)) for on in symbols] for each in states]
        return Automaton.mealy(table, rows, alphabet=alphabet, names=names, partial=True), states
    outputs = [output_text(machine.output(state)) for state in states]
    if not machine.is_acceptor:
        return Automaton.moore(table, outputs, alphabet=alphabet, names=names, partial=True), states
    if not set(outputs) <= {"0", "1", None}:
        raise MachineError(f"{title} is a DFA, so its `output` must be True, False or None.")
    accepting = [None if output is None else output == "1" for output in outputs]
    return Automaton(table, accepting, alphabet=alphabet, names=names, partial=True), states
