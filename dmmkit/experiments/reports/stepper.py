"""A machine as plain data, for the report's script to step through."""

from collections.abc import Sequence
from typing import Any

from dmmkit.analysis import resolve
from dmmkit.drawing.walkers import Walker

_MOST_NODES = 30_000
_MOST_TRANSITIONS = 12_000


def stepper_data(machine: Walker, word: Sequence[str]) -> dict[str, Any]:
    """A function's decision diagram, or a table of states.

    A large table keeps only the states nearest to the start and those that the `word` visits.
    States are named by decimal strings, since a window's number may be too large for JavaScript.
    """
    source = machine.machine
    if resolve.is_function(source) and len(source.node_table.rows) <= _MOST_NODES:
        return {"start": source.start, **source.node_table._asdict()}
    queue, seen = [machine.start], {machine.start}
    for state in queue:
        if len(queue) * len(machine.alphabet) >= _MOST_TRANSITIONS:
            break
        fresh = dict.fromkeys(m.target for m in machine.moves(state) if m.target not in seen)
        seen.update(fresh)
        queue += fresh
    queue += [move.target for move in machine.walk(word)]
    states = {}
    for state in queue:
        targets = {move.symbol: str(move.target) for move in machine.moves(state)}
        row = [targets.get(symbol) for symbol in machine.alphabet]
        states[str(state)] = machine.name(state), machine.accepting(state), row
    return {"start": str(machine.start), "alphabet": machine.alphabet, "states": states}
