"""The transition tables that dmmkit writes, and reads back with every name exactly as it stands.

Most machines have a row for each state, under `state`, the symbols, the *answers* (acceptance or
outputs) and `start`. The symbols are headed as in `on a` unless they are plain letters. An NFA, or
a large machine with few transitions, or one that reads cubes of bits, has a row for each
transition, under `from`, `symbol`, `to`, `start` and the answers. So has an event machine, under
`from`, `event`, `to` and `start`. `Listed` means an `Automaton` or an `NFA`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from dmmkit.automata.machine import MISSING
from dmmkit.formats.source import Target, Unfit, shown
from dmmkit.formats.states.diagram import Diagram, Listed, distinct, plain_diagram
from dmmkit.formats.states.edge_labels import OPEN_MARKS, input_cubes, is_empty_word
from dmmkit.formats.states.state_rows import ROW_PER_STATE, transitions_of
from dmmkit.formats.states.table import Roles, machine_of
from dmmkit.formats.states.table_states import UNDECIDED, States
from dmmkit.formats.states.transition_rows import ROW_PER_TRANSITION
from dmmkit.formats.text.cells import cell_text, csv_text
from dmmkit.formats.text.codes import spelled
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.header import Table

_EDGE_TITLES = ["from", "symbol", "to", "start"]
_EVENT_TITLES = ["from", "event", "to", "start"]
_ANSWERS = {"dfa": "accepting", "nfa": "accepting", "moore": "state output", "mealy": "output"}
# Under headings such as `on a`, the only don't-cares are a dash and an empty cell (here a blank).
_DASH_OR_EMPTY = "- "


def is_named(table: Table) -> bool:
    """Say whether dmmkit writes this header, and the cells do not show that a person did."""
    titles, columns = table.titles, table.columns
    if titles == _EVENT_TITLES or (titles[:-1] == _EDGE_TITLES and titles[-1] in _ANSWERS.values()):
        moves = columns[2:3]
    elif (symbols := _symbols_in(titles)) is not None and columns[-1].cells.count("1") < 2:
        moves = columns[1 : 1 + len(symbols)]
    else:
        return False
    # We give every next state a row. Only the top cells are tested, to keep a large file quick.
    rowless = {cell for column in moves for cell in column.first_cells}.difference(
        [""], columns[0].cells
    )
    has_flags = set(columns[titles.index("start")].cells) <= {"0", "1"}
    return has_flags and not rowless


def _symbols_in(titles: list[str]) -> list[str] | None:
    """Return the symbols of a header that dmmkit would write above a row for each state."""
    if titles[0] != "state" or titles[-1] != "start" or len(set(titles)) < len(titles):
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


def read(table: Table) -> Listed:
    (names, *columns), by_role = table.columns, Roles(list)  # `Roles` is a defaultdict of columns.
    states, symbols = States(table, names.cells, next_cells=None), _symbols_in(table.titles)
    if symbols is None:
        inputs, targets = columns[0].cells, columns[1].cells
        by_role |= {column.title: [column] for column in columns[2:]}
        declared = _literal(inputs, table.titles[-1])  # These are never split or expanded.
        return machine_of(ROW_PER_TRANSITION, states, inputs, targets, by_role, declared=declared)
    states.refuse_repeats()
    for column in columns[len(symbols) :]:
        role = "state output" if column.title == "output" else column.title.split()[0]
        by_role[role].append(column)
    marks = _DASH_OR_EMPTY if columns[0].title.startswith("on ") else OPEN_MARKS + " "
    moves = transitions_of(symbols, columns[: len(symbols)])  # Their inputs and next states.
    return machine_of(ROW_PER_STATE, states, *moves, by_role, declared=symbols, open_marks=marks)


def _literal(inputs: Iterable[str], last_title: str) -> frozenset[str]:
    """Return the inputs that are one symbol: all but ε, `a,b` and a Mealy machine's cube `1-0`."""
    texts = set(inputs) - {""}
    if last_title == "output" and input_cubes(texts):
        return frozenset()
    if "output" not in last_title:
        texts = {text for text in texts if not is_empty_word(text)}
    letters = re.compile(r"\{?\w(?:(?: ?[,;|] ?| or | )\w)+\}?")
    return frozenset(text for text in texts if not letters.fullmatch(text))


def _is_plain(symbol: str) -> bool:
    return len(symbol) == 1 and symbol.isalnum() and not is_empty_word(symbol)


def write(machine: Listed, target: Target) -> str:
    diagram = plain_diagram(machine, cubes=True)
    names = list(map(cell_text, distinct(name.strip(" ") or "_" for name in diagram.names)))
    starts = ["0"] * len(names)
    for start in diagram.starts:
        starts[start] = "1"
    by_edges = machine.is_event_machine or not machine.is_deterministic
    by_edges = by_edges or machine.listed().is_sparse or machine.listed().input_bits > 0
    is_mealy, symbols = machine.outputs_on_transitions, diagram.edges.symbols
    texts = ["0", "1", UNDECIDED]  # A don't-care has the code -1, which picks the last text.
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
        titles = [*_EDGE_TITLES, _ANSWERS[diagram.kind]]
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
    answers = [*answers, ""]  # `MISSING` is -1, so it picks the empty text here and in `ends`.
    for state, symbol, end, edge in rows:
        answer = answers[edge if diagram.kind == "mealy" else state]
        yield [names[state], symbol, end, starts[state], answer][: len(titles)]
