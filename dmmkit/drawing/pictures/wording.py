"""What stands on the edges of a state diagram, and the legend if that had to be shortened."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, groupby, product
from string import ascii_lowercase
from typing import NamedTuple

from dmmkit.automata import cubes
from dmmkit.data import ranges, symbol_sets
from dmmkit.data.alphabets import sorted_alphabet
from dmmkit.data.symbol_sets import CharacterClass, Cube
from dmmkit.drawing import palette, shapes, text
from dmmkit.drawing.machine_graph import Arrow
from dmmkit.drawing.pictures.diagram import DONT_CARE, Link, StateDiagram
from dmmkit.drawing.shapes import Group, Text

LABEL_FONT, LINE = 13, 14.5
OTHERWISE, EVERY = "otherwise", "Σ"
_LONGEST_SYMBOL, _LONGEST_IN_LEGEND = 48, 120
_LONGEST_ALPHABET = 240
_MOST_LINES = 10
_LEAST_RUN = 5
"""Fewer letters or numbers in a row are clearer listed than given by their ends."""
_PAGE_OF_LABELS = 3000
"""In points: the length of all the lines of text that a diagram can hold and still fit a page."""
_SHORT_ENOUGH = 3.5
"""In ems. Symbols that are no wider in the mean gain too little from a legend."""
_MOST_IN_LEGEND = 120
_FOLLOWED_EDGES, _FOLLOWED_DEGREE = 72, 2.5
"""With more edges than this, and more for each state, the eye loses one among the others."""
_SLACK = 0.18
"""Beside a column, for a viewer that sets it in a wider font than Times."""
_LISTED_EMS = 34
_LEAST_ROWS, _MOST_ROWS = 8, 40
"""Of a table in several columns. One that would be longer grows wider than its diagram."""

Lines = dict[Link, list[str]]


class ShortNames(NamedTuple):
    inputs: Mapping[str, str] = {}
    outputs: Mapping[str, str] = {}


def worded(diagrams: Sequence[StateDiagram]) -> tuple[list[Lines], ShortNames]:
    """Each diagram's labels, with one set of short names if the full ones would not fit."""
    full = [_labels(diagram, ShortNames()) for diagram in diagrams]
    moves = [move for d in diagrams for each in d.transitions.values() for move in each.moves]
    united = any(
        d.graph.circuit or symbol_sets.has_sets(d.graph.alphabet, CharacterClass) for d in diagrams
    )
    inputs = {move.symbol for move in moves if move.symbol and not united}
    outputs = {move.output for move in moves if move.output}
    widths = [
        len(lines) * max(text.width(line, LABEL_FONT) for line in lines)
        for labels in full
        for lines in labels.values()
    ]
    cut = any(len(symbol) > _LONGEST_SYMBOL for symbol in inputs | outputs)
    if sum(widths) <= _PAGE_OF_LABELS * len(diagrams) and not cut:
        return full, ShortNames()
    letters = ("".join(word) for n in count(1) for word in product(ascii_lowercase, repeat=n))
    names = ShortNames(_renamed(inputs, letters), _renamed(outputs, map(str, count(1))))
    return [_labels(diagram, names) for diagram in diagrams], names


def _renamed(symbols: set[str], names: Iterable[str]) -> dict[str, str]:
    long = sum(text.width(symbol, 1) for symbol in symbols) > _SHORT_ENOUGH * len(symbols)
    if not long or len(symbols) > _MOST_IN_LEGEND:
        return {}
    return dict(zip(sorted_alphabet(symbols), names, strict=False))


def _labels(diagram: StateDiagram, names: ShortNames) -> Lines:
    leaving: dict[object, list[Arrow]] = {}
    for (source, _), transition in diagram.transitions.items():
        leaving.setdefault(source, []).extend(transition.moves)
    mealy, labels = diagram.graph.kind == "mealy", Lines()
    # Cubes stand one to a line, as in their file. Other inputs share their outputs' lines.
    room = 0 if symbol_sets.has_sets(diagram.graph.alphabet, Cube) else 5
    rests = {state: _rest(diagram, moves, names) for state, moves in leaving.items()}
    for (source, target), transition in diagram.transitions.items():
        by_output: dict[str | None, list[str]] = {}
        for move in transition.moves:
            by_output.setdefault(move.output, []).append(move.symbol)
        lines: list[str] = []
        rest = rests[source]
        for output in sorted(by_output, key=lambda output: (target, output) in rest):
            items = rest.get((target, output)) or _listed(diagram, by_output[output], names)
            if not mealy:
                lines += text.wrapped(items, ", ", 6 if len(items) < 20 else 9)
                continue
            shown = DONT_CARE if output is None else names.outputs.get(output) or _symbol(output)
            rows = text.wrapped(items, ", ", room)
            lines += [f"{row.removesuffix(',')} / {shown}" for row in rows]
        if len(lines) > (most := _MOST_LINES if mealy else _MOST_LINES // 2):
            lines[most - 1 :] = [f"… ({len(transition.moves):,} in all)"]
        labels[source, target] = lines
    return labels


def _rest(
    diagram: StateDiagram, moves: list[Arrow], names: ShortNames
) -> dict[tuple[object, str | None], list[str]]:
    """A word for a state's commonest move, if it has one on each symbol and that is shorter."""
    if not diagram.graph.covers(moves):
        return {}
    [(common, times)] = Counter((move.target, move.output) for move in moves).most_common(1)
    if times == len(moves):
        return {common: [EVERY]} if times > _LEAST_RUN or _is_any(m.symbol for m in moves) else {}
    listed = _listed(diagram, [m.symbol for m in moves if (m.target, m.output) == common], names)
    shorter = text.width(", ".join(listed), 1) > text.width(OTHERWISE, 1)
    return {common: [OTHERWISE]} if shorter and 2 * times > max(len(moves), 6) else {}


def _is_any(symbols: Iterable[str]) -> bool:
    return sum(map(symbol_sets.size_of, symbols)) > ranges.LAST_CHARACTER


def alphabet_note(diagram: StateDiagram, labels: Lines, names: ShortNames) -> list[str]:
    """What `Σ` and `otherwise` range over, where a reader might take them for more."""
    inputs = {line.partition(" / ")[0] for lines in labels.values() for line in lines}
    graph = diagram.graph
    is_plain = names.inputs or graph.circuit or symbol_sets.has_sets(graph.alphabet, Cube)
    if is_plain or not inputs & {EVERY, OTHERWISE} or _is_any(graph.alphabet):
        return []
    listed = ", ".join(_listed(diagram, [*graph.alphabet], names))
    return [f"The alphabet is {EVERY} = {{{text.shortened(listed, _LONGEST_ALPHABET)}}}."]


def _listed(diagram: StateDiagram, symbols: list[str], names: ShortNames) -> list[str]:
    """Symbols as they are shown. A run of letters or numbers is given by its ends."""
    if names.inputs:
        symbols = sorted((names.inputs.get(s, s) for s in symbols), key=lambda s: (len(s), s))
    else:
        symbols = _united(diagram, symbols)
    items: list[str] = []
    for _, run in groupby(enumerate(symbols), lambda pair: _run_key(*pair)):
        members = [_symbol(symbol) for _, symbol in run]
        items += [f"{members[0]}–{members[-1]}"] if len(members) >= _LEAST_RUN else members
    return items


def _united(diagram: StateDiagram, symbols: list[str]) -> list[str]:
    """The parts of a class of characters as one again, and a circuit's many inputs as cubes."""
    if diagram.graph.circuit and len(symbols) > 2:
        joined = cubes.joined([*map(symbol_sets.bits_of, symbols)])
        return [symbol_sets.cube_of(*bits, len(symbols[0])) for bits in joined]
    if not symbol_sets.has_sets(symbols, CharacterClass):
        return symbols
    runs = [run for each in symbols if isinstance(each, CharacterClass) for run in each.ranges]
    plain = [each for each in symbols if not isinstance(each, CharacterClass)]
    runs += ranges.of(each for each in plain if len(each) == 1)
    return [*(each for each in plain if len(each) != 1), symbol_sets.characters(runs)]


def _run_key(position: int, symbol: str) -> object:
    """The same along a run of consecutive letters, or of consecutive numbers."""
    if symbol.isdecimal() and len(symbol) < 10 and str(int(symbol)) == symbol:
        return "number", int(symbol) - position
    return ord(symbol) - position if len(symbol) == 1 and symbol.isalpha() else (position,)


def _symbol(symbol: str) -> str:
    if not symbol:
        return "ε"
    if isinstance(symbol, symbol_sets.SymbolSet):
        return text.shortened(str(symbol), _LONGEST_SYMBOL)
    reserved = symbol in ("ε", EVERY, OTHERWISE, ".")
    unclear = reserved or symbol != symbol.strip() or "," in (symbol[0], symbol[-1])
    shown = text.shortened(symbol, _LONGEST_SYMBOL)
    return f"‘{shown}’" if unclear or ", " in symbol else shown


def is_tangled(diagram: StateDiagram) -> bool:
    links = sum(source != target for source, target in diagram.transitions)
    return links > max(_FOLLOWED_EDGES, _FOLLOWED_DEGREE * len(diagram.states))


def backbone(diagram: StateDiagram) -> set[Link]:
    """The transitions that first reach each state from the start, and those that are marked."""
    onward: dict[int, list[int]] = {}
    for source, target in diagram.transitions:
        onward.setdefault(source, []).append(target)
    queue = [s for s in diagram.graph.starts if s in diagram.states] or [*diagram.states][:1]
    kept = {link for link, each in diagram.transitions.items() if each.tone != "plain"}
    for source in queue:
        fresh = [target for target in onward.get(source, ()) if target not in queue]
        kept.update((source, target) for target in fresh)
        queue += fresh
    return kept


def listing(diagram: StateDiagram, labels: Lines, width: float) -> Group:
    """Transitions as text, with an entry for each state that they leave."""
    items: dict[str, list[str]] = {}
    for (source, target), lines in labels.items():
        name, onward = (diagram.states[state].name for state in (source, target))
        goal = "stays" if source == target else f"→ {onward}"
        moves = lines if diagram.graph.kind == "mealy" else [" ".join(lines)]
        items.setdefault(name, []).extend(f"{move} {goal}" for move in moves)
    entries = [
        (name * (row == 0), line)
        for name in sorted_alphabet(items)
        for row, line in enumerate(
            text.wrapped(sorted(items[name], key=lambda item: OTHERWISE in item), "; ", _LISTED_EMS)
        )
    ]
    return _table(
        "The transitions that are not drawn, by the state that they leave", entries, width
    )


def legend(names: ShortNames, width: float) -> list[Group]:
    """Rows of tables that give each short name's meaning, within about the given width."""
    tables = [
        _table(title, [(s, text.shortened(f, _LONGEST_IN_LEGEND)) for f, s in part.items()], width)
        for title, part in zip(("Inputs", "Outputs"), names, strict=True)
        if part
    ]
    return shapes.flowed(tables, 28, width, align=0)


def _table(title: str, entries: list[tuple[str, str]], width: float) -> Group:
    indent, widest = (max(text.width(e[i], LABEL_FONT, i == 0) for e in entries) for i in (0, 1))
    pitch = indent + (1 + _SLACK) * widest + 16
    fitting = max(int(width // pitch), min(len(entries) // _MOST_ROWS + 1, 3))
    rows = -(-len(entries) // max(1, min(fitting, len(entries) // _LEAST_ROWS)))
    drawn = [Text(-indent - 1.2j * LINE, title, LABEL_FONT, "start", palette.MUTED)]
    for position, (term, meaning) in enumerate(entries):
        at = complex(position // rows * pitch, position % rows * LINE)
        drawn += [Text(at, term, LABEL_FONT, "end", bold=True)]
        drawn += [Text(at + 8, meaning, LABEL_FONT, "start")]
    return shapes.with_slack(Group(drawn, role="legend"), 0, _SLACK * widest)
