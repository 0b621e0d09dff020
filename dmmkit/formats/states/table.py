"""Transition tables in CSV and TSV: a row for each state, or a row for each transition."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dmmkit.automata.automaton import MISSING, Automaton
from dmmkit.formats.source import Source, shown
from dmmkit.formats.states import table_headings as headings
from dmmkit.formats.states.diagram import (
    EPSILON,
    Builder,
    Codes,
    Diagram,
    coded,
    diagram_of,
    distinct,
    spelled,
)
from dmmkit.formats.states.dot_text import EMPTY_WORD
from dmmkit.formats.text.labels import listed_characters
from dmmkit.formats.text.sheet import Column, Sheet, cell_text, sheet_text
from dmmkit.formats.values import Unfit

_NOWHERE = {"", "-", "--", "–", "—", "∅", "φ", "ϕ", "Φ", "Ø", "ø", "{}", "-/-"}
_MARKED = re.compile(r"((?:(?:-+>|=>|[→⇒⟶>*∗])\s*)*)(.*?)(\s*[*∗])?", re.DOTALL)


def read(source: Source) -> Any:
    sheet = source.sheet
    layout = headings.Layout(sheet)
    if not sheet.lines:
        raise source.error("the table has a header but no states.")
    return _read_edges(sheet, layout) if layout.targets else _read_rows(sheet, layout)


def _unmarked(cells: Column, layout: headings.Layout) -> tuple[Column, list[bool], list[bool]]:
    """The names, and which have an arrow and which a star. Columns that say so take their place."""
    if layout.start and (layout.accepting or layout.output or layout.outputs):
        return cells, [False] * len(cells), [False] * len(cells)
    parts: list[Any] = [_MARKED.fullmatch(cell) for cell in cells]
    marks = [part[1] + (part[3] or "") for part in parts]
    arrows = [bool(mark.strip("*∗ ")) for mark in marks]
    return [part[2] for part in parts], arrows, ["*" in m or "∗" in m for m in marks]


def _states(sheet: Sheet, layout: headings.Layout) -> tuple[Column, Codes, Codes]:
    """Each row's state, and whether it is marked as the start and as accepting."""
    names, arrows, stars = _unmarked(layout.states, layout)
    if "" in names:
        raise sheet.error("this row names no state.", names.index(""))
    starts = np.array(arrows) | headings.flags(sheet, layout.start)
    return names, starts, np.array(stars) | headings.flags(sheet, layout.accepting)


def _no_accepting_states(sheet: Sheet) -> Exception:
    return sheet.error(
        "the table does not say which states accept, and it has no outputs. Put a * before each "
        "accepting state, or add a column headed 'accepting' or 'output'."
    )


def _read_rows(sheet: Sheet, layout: headings.Layout) -> Any:
    names, starts, accepting = _states(sheet, layout)
    position = dict(zip(names, range(len(names)), strict=True))
    for row in (r for r, name in enumerate(names) if position[name] != r):
        cause = f"the state {shown(names[row])} has a row on line {sheet.lines[row]} too."
        raise sheet.error(cause, position[names[row]])
    acceptor = bool(layout.accepting or accepting.any())
    kind = "moore" if layout.output else "dfa" if acceptor and not layout.outputs else "mealy"
    cells = [cell for row in zip(*layout.moves.values(), strict=True) for cell in row]
    symbols = [EPSILON if s in EMPTY_WORD and layout.bare and acceptor else s for s in layout.moves]

    def target(name: str, cell: int) -> int:
        state = position.get(name, position.get(_unmarked([name], layout)[0][0], MISSING))
        if state == MISSING and name not in _NOWHERE:
            raise sheet.error(f"{shown(name)} is not a state: it has no row.", cell // len(symbols))
        return state

    outputs = []
    if layout.outputs:
        columns = [layout.outputs[symbol] for symbol in layout.moves]
        outputs = [cell for row in zip(*columns, strict=True) for cell in row]
    elif kind == "mealy":
        if not any("/" in cell or "," in cell for cell in cells) or position.keys() >= set(cells):
            raise _no_accepting_states(sheet)
        for at, cell in enumerate(cells):
            name, slash, output = cell.partition("/" if "/" in cell else ",")
            if not slash and cell not in _NOWHERE:
                cause = f"expected next state/output, but found {shown(cell)}."
                raise sheet.error(cause, at // len(symbols))
            cells[at] = name.strip()
            outputs.append(output.strip())
    targets = np.array([position.get(cell, MISSING) for cell in cells], np.intp)
    # What is left is gaps, an NFA's sets of states, and mistakes.
    more = [
        (at, state)
        for at in np.flatnonzero(targets == MISSING).tolist()
        if cells[at] not in _NOWHERE
        for name in _members(cells[at], position)
        if (state := target(name, at)) != MISSING
    ]
    extra_at, extra = np.array(more, np.intp).reshape(-1, 2).T
    places = np.append(np.flatnonzero(targets != MISSING), extra_at)
    sources, labels = np.divmod(places, max(len(symbols), 1))
    recode, symbols = coded(symbols)
    edges = sources, recode[labels], np.append(targets[targets != MISSING], extra)
    diagram = Diagram(
        kind, names, np.flatnonzero(starts).tolist() or [0], symbols, *edges, accepting
    )
    if kind != "dfa":
        codes, diagram.output_texts = coded(layout.output or outputs)
        diagram.outputs = codes if kind == "moore" else codes[places]
    return diagram.machine(sheet.source.error, lambda edge: sheet.lines[sources[edge]])


def _members(cell: str, position: dict[str, int]) -> list[str]:
    parts = [part.strip() for part in re.split("[,;|]", cell.strip("{}[]"))]
    return parts if all(part in position for part in parts) else " ".join(parts).split()


def _read_edges(sheet: Sheet, layout: headings.Layout) -> Any:
    names, starts, accepting = _states(sheet, layout)
    targets, _, stars = _unmarked(layout.targets, layout)
    finals = {*spelled(accepting.nonzero()[0], names), *spelled(np.flatnonzero(stars), targets)}
    if not (layout.output or layout.accepting or finals):
        raise _no_accepting_states(sheet)
    built = Builder("mealy" if layout.output else "dfa", sheet.source.error)
    for row, cell in enumerate(layout.accepting):
        if cell and not accepting[row] and names[row] in finals:
            raise sheet.error(f"the state {shown(names[row])} accepts on another row.", row)
    bits = layout.output and {"-"} < set(layout.symbols) <= {"0", "1", "-"}  # `-` is either bit.
    initial = set(spelled(starts.nonzero()[0], names)) or {names[0]}
    for name in dict.fromkeys(names + [name for name in targets if name not in _NOWHERE]):
        built.state(name, name, name in finals, name in initial)
    for row, (name, symbol, target) in enumerate(zip(names, layout.symbols, targets, strict=True)):
        if target in built.positions:
            for each in (
                ("0", "1") if symbol == "-" and bits else listed_characters(symbol) or [symbol]
            ):
                each = EPSILON if each in EMPTY_WORD and not layout.output else each
                ends = built.positions[name], each, built.positions[target]
                built.edge(*ends, layout.output[row] if layout.output else "", sheet.lines[row])
        elif layout.output and layout.output[row] not in _NOWHERE and not target:
            raise sheet.error("this row has an output but no next state.", row)
        elif symbol and symbol not in EMPTY_WORD:
            built.symbol(symbol)
    return built.machine()


def write(machine: Any, path: Path, separator: str) -> str:
    diagram = diagram_of(machine)
    names = distinct([name.strip() or "_" for name in diagram.names])
    names = [cell_text(name) for name in names]
    starts = ["0"] * len(names)
    starts[diagram.starts[0]] = "1"
    outputs = spelled(diagram.outputs, [cell_text(text) for text in diagram.output_texts])
    if diagram.kind == "nfa":
        return sheet_text(_edge_rows(diagram, names, starts, outputs), separator)
    if diagram.kind == "mealy" and not diagram.symbols:
        raise Unfit("cannot hold a Mealy machine with no symbols.")
    titles = headings.symbol_headings(diagram.symbols, always_marked=diagram.kind == "mealy")
    columns = [["state", *names], *_grid(diagram, titles, spelled(diagram.targets, names))]
    if diagram.kind == "mealy":
        columns += _grid(diagram, [f"output {title}" for title in titles], outputs)
    else:
        columns.append(["accepting" if diagram.kind == "dfa" else "output", *outputs])
    return sheet_text(zip(*columns, ["start", *starts], strict=True), separator)


def _grid(
    diagram: Diagram,
    titles: Sequence[str],
    cells: list[str],
    gap: str = "",
    title_text: Callable[[str], str] = cell_text,
) -> list[Column]:
    """A column for each symbol, with each edge's cell in the row of its source."""
    grid = np.full((len(titles), len(diagram.names)), gap, object)
    grid[diagram.labels, diagram.sources] = np.fromiter(cells, object, len(cells))
    return [[title_text(title), *column] for title, column in zip(titles, grid, strict=True)]


def _edge_rows(diagram: Diagram, names: Column, starts: Column, finals: Column) -> list[Column]:
    for symbol in EMPTY_WORD.intersection(diagram.symbols):
        raise Unfit(f"would take the symbol {shown(symbol)} for the empty word.")
    for symbol in filter(listed_characters, diagram.symbols):
        raise Unfit(f"would take the symbol {shown(symbol)} for a list.")
    symbols = [cell_text(symbol) or "ε" for symbol in diagram.symbols]
    rows = [(source, symbol, names[target]) for source, symbol, target in diagram.edges(symbols)]
    # States with no edge out, and symbols on no edge, get rows that lead nowhere.
    rows += [(state, "", "") for state in np.setdiff1d(range(len(names)), diagram.sources).tolist()]
    rows += [
        (0, symbols[s], "") for s in np.setdiff1d(range(len(symbols)), diagram.labels).tolist()
    ]
    rows.sort(key=lambda row: row[0])
    header = ["from", "symbol", "to", "start", "accepting"]
    return [header, *([names[s], symbol, to, starts[s], finals[s]] for s, symbol, to in rows)]


def table_text(machine: Automaton) -> str:
    """A small machine's table for the terminal: `->` marks the start, and `*` accepting states."""
    diagram = diagram_of(machine)
    names, outputs = list(diagram.names), spelled(diagram.outputs, diagram.output_texts)
    cells = spelled(diagram.targets, names)
    if machine.kind == "mealy":
        cells = [f"{name}/{output}" for name, output in zip(cells, outputs, strict=True)]
    marks = [
        "->" * (state == machine.start) + "*" * (machine.kind == "dfa" and outputs[state] == "1")
        for state in range(len(names))
    ]
    indent = max(map(len, marks))
    states = [
        f"{m:>{indent}} {name}" for m, name in zip(["", *marks], ["state", *names], strict=True)
    ]
    columns = [states, *_grid(diagram, diagram.symbols, cells, "-", str)]
    if machine.kind == "moore":
        columns.append(["output", *outputs])
    widths = [max(map(len, column)) for column in columns]
    rows = zip(*columns, strict=True)
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
