"""The parts of a worked solution, which are set as text or as LaTeX."""

import textwrap
from collections.abc import Sequence
from typing import Literal, NamedTuple

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Move
from dmmkit.data import symbol_sets
from dmmkit.support import phrases

Rows = Sequence[Sequence[str]]

CROSS, TICK = "×", "✓"
_TEXT_WIDTH = 96


class Section(NamedTuple):
    title: str
    note: str = ""
    rows: Rows = ()
    form: Literal["table", "lines", "chart"] = "table"
    """A table has a heading. A chart's cells are words parted by line ends, a cross first."""

    def __str__(self) -> str:
        rows = (
            [f"  {row[0]}", *(cell.replace("\n", " ") for cell in row[1:])] for row in self.rows
        )
        opening = textwrap.fill(f"{self.title}. {self.note}", _TEXT_WIDTH, break_on_hyphens=False)
        return "\n".join(filter(None, [opening, phrases.table(rows)]))


def state_table(machine: Automaton, order: Sequence[int] | None = None) -> list[list[str]]:
    """A row for each state, or for each edge if the machine reads cubes. `*` marks acceptance."""
    states = range(machine.written_states) if order is None else order
    is_starred = machine.kind == "dfa" and not machine.has_dont_cares
    marks = {
        state: "->" * (machine.has_start and state == machine.start)
        + "*" * (is_starred and machine.output(state) == "1")
        for state in states
    }
    indent = max(map(len, marks.values()))
    has_outputs = machine.kind != "mealy" and not is_starred

    def row(state: int, cells: list[str]) -> list[str]:
        name = (
            f"{marks[state]:>{indent}} {machine.names[state]}" if indent else machine.names[state]
        )
        return [name, *cells, *([machine.output(state) or "-"] if has_outputs else [])]

    def cell(move: Move | None) -> str:
        target = machine.names[move.target] if move and isinstance(move.target, int) else "-"
        return f"{target}/{move.output or '-'}" if move and machine.kind == "mealy" else target

    rows = []
    if symbol_sets.has_sets(machine.symbols, symbol_sets.Cube):
        heading = ["input", "next"]
        rows = [row(s, [move.symbol, cell(move)]) for s in states for move in machine.moves(s)]
    else:
        heading = list(machine.symbols)
        for state in states:
            moves = {move.symbol: move for move in machine.moves(state)}
            rows.append(row(state, [cell(moves.get(symbol)) for symbol in machine.symbols]))
    return [[" " * (indent + bool(indent)) + "state", *heading, *["output"] * has_outputs], *rows]


def row_order(classes: Sequence[Sequence[int]]) -> list[int]:
    """New states in the order of the old ones that they hold. One that holds none is last."""
    return sorted(range(len(classes)), key=lambda state: (not classes[state], classes[state]))
