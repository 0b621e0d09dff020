"""The transition tables that dmmkit writes, and reads back with every name exactly as it stands.

A dense machine has a row for each state, under `state`, the symbols, the answers and `start`. The
symbols are headed as in `on a` unless they are plain letters. An NFA or a sparse machine has a row
for each transition, under `from`, `symbol`, `to`, `start` and the answers. So has an event
machine, under `from`, `event`, `to` and `start`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from dmmkit.automata.machine import MISSING
from dmmkit.automata.sparse import SparseAutomaton
from dmmkit.formats.reading import CLAIM_ROWS, Claim, Document
from dmmkit.formats.source import Target, Unfit, shown
from dmmkit.formats.states.diagram import Diagram, Listed, distinct, plain_diagram
from dmmkit.formats.states.edge_labels import OPEN_MARKS, input_cubes, is_empty_word
from dmmkit.formats.states.table_machine import StateTable, Transitions
from dmmkit.formats.states.table_states import UNDECIDED, States
from dmmkit.formats.states.table_transitions import LAYOUT
from dmmkit.formats.text.cells import cell_text, csv_text
from dmmkit.formats.text.codes import spelled
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.header import table_of

_EDGE_TITLES = ["from", "symbol", "to", "start"]
_EVENT_TITLES = ["from", "event", "to", "start"]
_ANSWER_TITLES = {
    "dfa": "accepting",
    "nfa": "accepting",
    "moore": "state output",
    "mealy": "output",
}
# In Mealy tables with a row for each state, only a dash or an empty cell is a don't-care.
_DASH_OR_EMPTY = "- "


def claim(document: Document) -> Claim | None:
    grid = document.grid
    titles = grid.row(0)
    has_answers = titles[:-1] == _EDGE_TITLES and titles[-1] in _ANSWER_TITLES.values()
    if has_answers or titles == _EVENT_TITLES:
        targets = set(grid.columns[2][1:])
    elif (symbols := _symbols_in(titles)) is not None:
        targets = set().union(*(column[1:] for column in grid.columns[1 : 1 + len(symbols)]))
        if grid.columns[-1].count("1") > 1:
            return None
    else:
        return None
    has_flags = set(grid.columns[titles.index("start")][1:]) <= {"0", "1"}
    has_rows = len(grid.lines) == CLAIM_ROWS or targets <= {"", *grid.columns[0][1:]}
    return Claim.SIGNED if has_flags and has_rows else None


def _symbols_in(titles: list[str]) -> list[str] | None:
    """Return the symbols of a header that dmmkit would write above a row for each state."""
    if titles[0] != "state" or titles[-1] != "start" or len(titles) < 3:
        return None
    if titles[-2] in ("accepting", "output"):
        moves = titles[1:-2]
        if all(map(_is_plain, moves)):
            return moves
    else:
        moves = titles[1 : len(titles) // 2]
        if titles[len(titles) // 2 : -1] != [f"output {title}" for title in moves]:
            return None
    is_marked = all(title.startswith("on ") for title in moves)
    return [title.removeprefix("on ") for title in moves] if is_marked else None


def read(document: Document) -> Listed:
    table = table_of(document.grid, 1)
    if not table.lines:
        raise table.error("the table has a header but no states.")
    titles, columns = table.titles, [column.cells for column in table.columns]
    cells = dict(zip(titles, columns, strict=True))
    parts = StateTable(LAYOUT, States(table, columns[0], None))
    parts.states.read_flags("start", cells["start"])
    if "accepting" in cells:
        parts.states.read_flags("accepting", cells["accepting"])
    symbols = _symbols_in(titles)
    if symbols is None:
        parts.transitions = [Transitions(columns[1], cells["to"], cells.get("output", []))]
        parts.state_outputs = cells.get("state output", [])
        parts.declared = _literal(columns[1], titles[-1])
        return parts.machine()
    if len(parts.states.names) < len(table.lines) or len(cells) < len(titles):
        raise table.error("each state needs one row, and each symbol one column.")
    parts.layout, parts.declared = "a table with a row for each state", frozenset(symbols)
    parts.state_outputs = cells.get("output", [])
    if titles[1].startswith("on "):
        parts.open_marks = _DASH_OR_EMPTY
    for symbol, targets in zip(symbols, columns[1:], strict=False):
        outputs = cells.get(f"output on {symbol}", [])
        parts.transitions.append(Transitions([symbol] * len(targets), targets, outputs))
    return parts.machine()


def _literal(inputs: Iterable[str], answers: str) -> frozenset[str]:
    """Return the inputs that are one symbol: all but cubes, the empty word and lists of letters."""
    texts = set(inputs) - {""}
    if answers == "output" and input_cubes(texts):
        return frozenset()
    if "output" not in answers:
        texts = {text for text in texts if not is_empty_word(text)}
    letters = re.compile(r"\{?\w(?:(?: ?[,;|] ?| or | )\w)+\}?")
    return frozenset(text for text in texts if not letters.fullmatch(text))


def _is_plain(symbol: str) -> bool:
    return len(symbol) == 1 and symbol.isalnum() and not is_empty_word(symbol)


def write(machine: Listed, target: Target) -> str:
    diagram = plain_diagram(machine, cubes=True)
    names = list(map(cell_text, distinct(name.strip() or "_" for name in diagram.names)))
    starts = ["0"] * len(names)
    for start in diagram.starts:
        starts[start] = "1"
    is_sparse = isinstance(machine, SparseAutomaton)
    by_edges = is_sparse or machine.is_event_machine or not machine.is_deterministic
    is_mealy, symbols = machine.outputs_on_transitions, diagram.edges.symbols
    texts = ["0", "1", UNDECIDED]
    if machine.has_outputs:
        marks = _DASH_OR_EMPTY if is_mealy and not by_edges else OPEN_MARKS + " "
        texts = [cell_text(text) for text in diagram.spelled_outputs(marks)]
    answers = spelled(diagram.outputs, texts)
    if by_edges:
        return csv_text(_edge_rows(diagram, names, starts, answers), target.separator)
    if is_mealy and not symbols:
        raise Unfit("cannot hold a Mealy machine with no symbols.")
    titles = list(symbols)
    if is_mealy or not all(map(_is_plain, symbols)):
        titles = [f"on {symbol}" for symbol in symbols]
    ends = spelled(diagram.edges.targets, [*names, ""])
    columns = [["state", *names], *_by_symbol(diagram, titles, ends)]
    if is_mealy:
        columns += _by_symbol(diagram, [f"output {title}" for title in titles], answers)
    else:
        columns.append(["output" if machine.has_outputs else "accepting", *answers])
    return csv_text(zip(*columns, ["start", *starts], strict=True), target.separator)


def _by_symbol(diagram: Diagram, titles: Sequence[str], cells: Cells) -> list[Cells]:
    """Return a column for each symbol, with each transition's cell in the row of its source."""
    grid = np.full((len(titles), len(diagram.names)), "", object)
    grid[diagram.edges.labels, diagram.edges.sources] = np.fromiter(cells, object, len(cells))
    return [[cell_text(title), *column] for title, column in zip(titles, grid, strict=True)]


def _edge_rows(diagram: Diagram, names: Cells, starts: Cells, answers: Cells) -> Iterator[Cells]:
    symbols, titles = diagram.edges.symbols, _EVENT_TITLES
    if diagram.kind != "events":
        titles = [*_EDGE_TITLES, _ANSWER_TITLES[diagram.kind]]
    literal = _literal(map(str, symbols), titles[-1])
    cubes = input_cubes(list(map(str, symbols))) if titles[-1] == "output" else {}
    for symbol in symbols:
        if symbol not in literal and cubes.get(str(symbol)) != symbol:
            raise Unfit(f"would take the symbol {shown(symbol)} for something else. Use .json.")
    texts, ends = list(map(cell_text, symbols)), [*names, ""]
    moves = enumerate(diagram.moves(texts, "ε"))
    rows = [(source, text, ends[target], edge) for edge, (source, text, target) in moves]
    # States with no transition out, and symbols on no transition, get rows that lead nowhere.
    sinks = np.setdiff1d(range(len(names)), diagram.edges.sources).tolist()
    rows += [(state, "", "", MISSING) for state in sinks]
    rows += [(0, texts[label], "", MISSING) for label in diagram.unused_symbols()]
    rows.sort(key=lambda row: row[0])
    yield titles
    answers = [*answers, ""]
    for state, symbol, end, edge in rows:
        answer = answers[edge if diagram.kind == "mealy" else state]
        yield [names[state], symbol, end, starts[state], answer][: len(titles)]
