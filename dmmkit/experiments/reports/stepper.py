"""Machines as JSON data, for the script on a page that steps through a typed string.

A Boolean function is sent as its decision diagram, which is small even where its states are too
many to list. Any other machine is sent as a table of states. Both are capped in size, so that a
page stays quick to open. Each transition's label becomes a pattern for typed symbols to match.
A label is one symbol, a `CharacterClass` such as `[a-z]`, or a `Cube` of bits such as `1-0`.
"""

from collections.abc import Sequence

from dmmkit.data import alphabets
from dmmkit.data.symbol_sets import CharacterClass, Cube
from dmmkit.drawing.machine_graph import MachineGraph
from dmmkit.support import phrases

_MOST_NODES = 30_000
"""A decision diagram of this size adds about half a megabyte to the page."""
_MOST_TRANSITIONS = 12_000
"""A table of this size adds about as much."""


def stepper_data(
    machines: Sequence[MachineGraph], titles: Sequence[str], word: Sequence[str]
) -> dict[str, object]:
    """Return the machines, the `word` to open with, and what is needed to read a typed one."""
    symbols = alphabets.sorted_alphabet(symbol for each in machines for symbol in each.alphabet)
    # The longest labels come first, so that a typed symbol is the longest that fits.
    labels = {symbol: i for i, symbol in enumerate(sorted(symbols, key=len, reverse=True))}
    return {
        "titles": titles,
        "machines": [_machine(machine, labels, word) for machine in machines],
        "patterns": [*map(_pattern, labels)],
        "alphabet": phrases.alphabet_text(symbols),
        "characters": alphabets.is_characters(symbols),  # Whether each symbol is one character.
        "separator": ", " if any(" " in symbol for symbol in symbols) else " ",
        "open_bits": any(each.machine.has_dont_cares for each in machines),  # Then - matches a bit.
        "word": [*word],
    }


def _pattern(label: str) -> str:
    """Return a JavaScript pattern for the symbols that a label stands for."""
    if isinstance(label, CharacterClass):
        ranges = "".join(f"{_escaped(low)}-{_escaped(high)}" for low, high in label.ranges)
        return f"[{ranges}]"
    if isinstance(label, Cube):
        return label.replace("-", "[01]")
    return "".join(map(_escaped, map(ord, label)))


def _escaped(code: int) -> str:
    """Write a character so that it has no special meaning in a pattern."""
    return chr(code) if code < 128 and chr(code).isalnum() else f"\\u{{{code:x}}}"


def _machine(graph: MachineGraph, labels: dict[str, int], word: Sequence[str]) -> dict[str, object]:
    """Return a function's decision diagram, or a table of states.

    A large table keeps only the states nearest to the start and those that the `word` visits.
    States are named by decimal strings, since a window's number may be too large for JavaScript.
    """
    function = graph.machine.as_function()
    if function is not None and not function.has_dont_cares:
        table = function.node_table
        if len(table.rows) <= _MOST_NODES:
            return {"start": function.start, **table._asdict()}
    queue, seen, n_transitions = [graph.start], {graph.start}, 0
    for state in queue:  # A breadth-first search, which adds to the queue as it goes.
        moves = graph.moves(state)
        n_transitions += len(moves)
        if n_transitions > _MOST_TRANSITIONS:
            break
        fresh = dict.fromkeys(move.target for move in moves if move.target not in seen)
        seen.update(fresh)
        queue += fresh
    searched = queue[: queue.index(state) + 1]  # `state` is where the search stopped.
    kept = searched + [move.target for move in graph.walk(word)]
    states = {
        str(state): {
            "name": graph.name(state),
            "answer": graph.answer(state),
            "moves": [(labels[m.symbol], str(m.target), m.output) for m in graph.moves(state)],
        }
        for state in kept
    }
    return {"kind": graph.kind, "start": str(graph.start), "states": states}
