"""The tables under a state diagram: the transitions that are not drawn, and the short names."""

import math
from collections import defaultdict

from dmmkit.data.alphabets import sorted_alphabet
from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.pictures.diagram import StateDiagram
from dmmkit.drawing.pictures.edge_labels import LINE_HEIGHT, OTHERWISE, Labels, ShortNames
from dmmkit.drawing.shapes import GAP, LEFT, NORMAL, RIGHT, Group, Line, Shape, Text

_LONGEST_MEANING = 120  # In characters: about the width of a page.
_LINE_EMS = 34  # In sizes of type: a line of transitions, of which a page holds two columns.
_FOOTNOTE_EMS = 64  # A line of a long condition is about as wide as a page.
_LEAST_ROWS = 8  # A table is not broken into columns that are shorter than this.
_MOST_ROWS = 40  # A table that would be longer takes up to three columns, however wide that is.


def transitions_table(diagram: StateDiagram, labels: Labels, width: float) -> Group:
    """List the edges in `labels`, which has each one's lines of text, by the state they leave."""
    leaving = defaultdict[str, list[str]](list)
    graph = diagram.graph  # Each line of a Mealy label is a move; other labels are merely wrapped.
    lines_are_moves = graph.machine.outputs_on_transitions and not graph.has_conditions
    for (source, target), lines in labels.items():
        goal = "stays" if source == target else f"→ {diagram.states[target].name}"
        moves = lines if lines_are_moves else [" ".join(lines)]
        leaving[diagram.states[source].name] += [f"{move} {goal}" for move in moves]
    entries = []
    for name in sorted_alphabet(leaving):
        items = sorted(leaving[name], key=lambda item: OTHERWISE in item)
        first, *rest = text.wrapped(items, "; ", _LINE_EMS)
        entries += [(name, first), *(("", line) for line in rest)]
    title = "The transitions that are not drawn, by the state that they leave"
    return _table(title, entries, width)


def short_name_tables(names: ShortNames, width: float) -> list[Group]:
    """Rows of tables that give each short name's meaning, within about the given width."""
    tables = []
    for title, part in (("Inputs", names.inputs), ("Outputs", names.outputs)):
        entries = [(short, text.shortened(full, _LONGEST_MEANING)) for full, short in part.items()]
        if entries:
            tables.append(_table(title, entries, width))
    footnotes = []
    for full, mark in names.footnotes.items():
        first, *rest = text.wrapped(full.split(" "), " ", _FOOTNOTE_EMS)
        footnotes += [(mark, first), *(("", line) for line in rest)]
    if footnotes:
        tables.append(_table("The labels that are too long for their edges", footnotes, width))
    return shapes.in_rows(tables, width=width)


def _table(title: str, entries: list[tuple[str, str]], width: float) -> Group:
    """Terms in bold, each with its meaning, in as many columns as the width allows."""
    indent = max(text.width(term, NORMAL, bold=True) for term, _ in entries)
    widest = max(text.width(meaning, NORMAL) for _, meaning in entries)
    pitch = indent + (1 + shapes.FONT_SLACK) * widest + GAP
    n_columns = max(int(width // pitch), min(len(entries) // _MOST_ROWS + 1, 3))
    n_columns = max(1, min(n_columns, len(entries) // _LEAST_ROWS))
    top_left = complex(-indent - GAP / 2, -LINE_HEIGHT - GAP / 4)
    heading = Text(top_left, title, side=RIGHT, colour=palette.MUTED)
    full_width = Line([0j, n_columns * pitch - indent - GAP], shapes.BLANK)  # It takes up room.
    drawn: list[Shape] = [heading, full_width]
    for position, (term, meaning) in enumerate(entries):
        column, row = divmod(position, math.ceil(len(entries) / n_columns))
        at = complex(column * pitch, row * LINE_HEIGHT)
        drawn += [Text(at, term, side=LEFT, bold=True), Text(at, meaning, side=RIGHT)]
    return Group(drawn, role="legend")
