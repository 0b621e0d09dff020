"""The parts of a worked solution, which are set as text or as LaTeX, and its state tables."""

import textwrap
from collections.abc import Sequence
from typing import Literal, NamedTuple

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Move
from dmmkit.data import symbol_sets
from dmmkit.support import phrases

Rows = Sequence[Sequence[str]]

CROSS, TICK = "×", "✓"
_TEXT_WIDTH = 96  # Notes are wrapped to fit a terminal of 100 columns.


class Section(NamedTuple):
    title: str
    note: str = ""
    rows: Rows = ()
    form: Literal["table", "lines", "chart"] = "table"
    """A table's first row is its heading. A chart is an implication chart: each cell has a line for
    its cross, if it has one, and a line for each pair of states that it implies. With "lines", each
    row is a statement and its reason, and there is no heading."""

    def __str__(self) -> str:
        rows = (
            [f"  {row[0]}", *(cell.replace("\n", " ") for cell in row[1:])] for row in self.rows
        )
        opening = textwrap.fill(f"{self.title}. {self.note}", _TEXT_WIDTH, break_on_hyphens=False)
        return "\n".join(filter(None, [opening, phrases.table(rows)]))


def state_table(machine: Automaton, order: Sequence[int] | None = None) -> list[list[str]]:
    """A heading, and a row for each state in the given `order`. `->` marks the start.

    `*` marks an accepting state. If the inputs are patterns of bits, each transition has a row.
    """
    states = range(machine.written_states) if order is None else order
    has_stars = machine.is_acceptor and not machine.has_dont_cares  # A star cannot show "open".
    marks = dict.fromkeys(states, "")
    for state in states:
        if machine.has_start and state == machine.start:
            marks[state] += "->"
        if has_stars and machine.output(state) == "1":
            marks[state] += "*"
    indent = max(map(len, marks.values()))

    def marked(mark: str, name: str) -> str:
        return f"{mark:>{indent}} {name}" if indent else name

    def cell(move: Move | None) -> str:
        target = machine.names[move.target] if move and isinstance(move.target, int) else "-"
        if move and machine.outputs_on_transitions:
            return f"{target}/{move.output or '-'}"
        return target

    has_patterns = symbol_sets.has_sets(machine.symbols, symbol_sets.Cube)
    has_output_column = not has_stars and not machine.outputs_on_transitions
    heading = [marked("", "state"), *(["input", "next"] if has_patterns else machine.symbols)]
    rows = [[*heading, "output"] if has_output_column else heading]
    for state in states:
        name = marked(marks[state], machine.names[state])
        output = [machine.output(state) or "-"] if has_output_column else []
        if has_patterns:
            rows += [[name, move.symbol, cell(move), *output] for move in machine.moves(state)]
        else:
            moves = {move.symbol: move for move in machine.moves(state)}
            rows.append([name, *(cell(moves.get(symbol)) for symbol in machine.symbols), *output])
    return rows


def row_order(classes: Sequence[Sequence[int]]) -> list[int]:
    """Sort merged states by `classes`, which lists each one's old states. An empty one is last."""
    return sorted(range(len(classes)), key=lambda state: (not classes[state], classes[state]))
