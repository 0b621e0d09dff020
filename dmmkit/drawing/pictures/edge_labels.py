"""The text on the edges of a state diagram.

A label lists an edge's symbols, in a Mealy machine as `inputs / output`. To keep it short, `a–z`
stands for a run of symbols, `Σ` for all and `otherwise` for the rest. If the labels would still not
fit a page, inputs get letters and outputs get numbers as short names, which a legend explains.
A graph that `has_conditions` has finished labels such as `go & ~ack`, which are only wrapped.
An em is the size of the type. A cube is a pattern of bits such as `1-0`, in which a dash is either.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, groupby, product
from string import ascii_lowercase
from typing import NamedTuple

from dmmkit.automata import cubes
from dmmkit.data import ranges, symbol_sets
from dmmkit.data.alphabets import sorted_alphabet
from dmmkit.data.symbol_sets import CharacterClass, Cube
from dmmkit.drawing import text
from dmmkit.drawing.layout.graph import Edge
from dmmkit.drawing.machine_graph import LONGEST_ON_EDGE, Arrow, MachineGraph
from dmmkit.drawing.pictures.diagram import StateDiagram
from dmmkit.drawing.shapes import NORMAL
from dmmkit.drawing.text import DONT_CARE

LINE_HEIGHT = 14.5  # In points. A label's lines stand close, so that they are seen as one label.
OTHERWISE, EVERY = "otherwise", "Σ"
_LONGEST_SYMBOL = 48  # In characters. A longer one would stretch its edge across half a page.
_LONGEST_ALPHABET = 240  # In characters: about three lines of a caption.
_MOST_LINES = 10  # A taller label would dwarf the states. An acceptor's gets half as many.
_LEAST_RUN = 5  # Fewer letters or numbers in a row are clearer listed than given by their ends.
_PAGE_OF_LABELS = 3000  # In points: the length of all the text that a diagram can hold on a page.
_SHORT_ENOUGH = 3.5  # In ems. Symbols that are no wider on average gain too little from a legend.
_CONDITION_EMS = 11  # A condition has lines of about this width, which holds two or three names.
_MEALY_EMS, _LIST_EMS = 5, 6  # A line of symbols, with or without an output, is two states wide.
_LONG_LIST, _LONG_LIST_EMS = 20, 9  # So many symbols get wider lines, to keep a label about square.
_MOST_IN_LEGEND = 120  # Nobody would look symbols up in a longer one.

Labels = dict[Edge, list[str]]
"""The lines of text on each edge."""


class ShortNames(NamedTuple):
    """The short name of each input and each output that has one."""

    inputs: Mapping[str, str] = {}
    outputs: Mapping[str, str] = {}
    footnotes: Mapping[str, str] = {}
    """For each long condition or list of outputs in a design's diagram, its mark, such as `[1]`."""


def edge_labels(diagrams: Sequence[StateDiagram]) -> tuple[list[Labels], ShortNames]:
    """Each diagram's labels, with one set of short names if the full ones would not fit."""
    if diagrams[0].graph.has_conditions:
        moves = [edge.moves[0] for diagram in diagrams for edge in diagram.transitions.values()]
        texts = dict.fromkeys(each for move in moves for each in (move.symbol, move.output or ""))
        long = [each for each in texts if len(each) > LONGEST_ON_EDGE]
        marks = {each: f"[{number}]" for number, each in enumerate(long, start=1)}
        return [_condition_labels(each, marks) for each in diagrams], ShortNames(footnotes=marks)
    full = [_labels(diagram, ShortNames()) for diagram in diagrams]
    edges = [edge for diagram in diagrams for edge in diagram.transitions.values()]
    inputs = {move.symbol for edge in edges for move in edge.moves if move.symbol}
    outputs = {move.output for edge in edges for move in edge.moves if move.output}
    for graph in (diagram.graph for diagram in diagrams):
        has_classes = symbol_sets.has_sets(graph.alphabet, CharacterClass)
        if has_classes or graph.machine.input_names or graph.circuit:  # A circuit reads bits.
            inputs = set()  # Such symbols are joined into larger sets, and cannot be renamed.
    length = sum(
        len(lines) * max(text.width(line, NORMAL) for line in lines)
        for labels in full
        for lines in labels.values()
    )
    are_short = all(len(symbol) <= _LONGEST_SYMBOL for symbol in inputs | outputs)
    if are_short and length <= _PAGE_OF_LABELS * len(diagrams):
        return full, ShortNames()
    letters = ("".join(word) for n in count(1) for word in product(ascii_lowercase, repeat=n))
    names = ShortNames(_renamed(inputs, letters), _renamed(outputs, map(str, count(1))))
    return [_labels(diagram, names) for diagram in diagrams], names


def _condition_labels(diagram: StateDiagram, marks: Mapping[str, str]) -> Labels:
    """Each condition, broken after its operators, and then the outputs after a slash."""
    labels = Labels()
    for edge, transition in diagram.transitions.items():
        [move] = transition.moves
        condition, outputs = (marks.get(each, each) for each in (move.symbol, move.output or ""))
        terms = text.wrapped(condition.split(" | "), " | ", _CONDITION_EMS)
        lines = [
            row for term in terms for row in text.wrapped(term.split(" & "), " & ", _CONDITION_EMS)
        ]
        if outputs:
            first, *rest = text.wrapped(f"/ {outputs}".split(", "), ", ", _CONDITION_EMS)
            lines[-1:] = [*text.wrapped([lines[-1], first], " ", _CONDITION_EMS), *rest]
        labels[edge] = lines
    return labels


def _renamed(symbols: set[str], names: Iterable[str]) -> dict[str, str]:
    are_long = sum(text.width(symbol) for symbol in symbols) > _SHORT_ENOUGH * len(symbols)
    if not are_long or len(symbols) > _MOST_IN_LEGEND:
        return {}
    return dict(zip(sorted_alphabet(symbols), names, strict=False))


def _labels(diagram: StateDiagram, names: ShortNames) -> Labels:
    graph, is_mealy = diagram.graph, diagram.graph.machine.outputs_on_transitions
    leaving = defaultdict[int, list[Arrow]](list)
    for (source, _), transition in diagram.transitions.items():
        leaving[source] += transition.moves  # An edge has a *move* for each symbol that takes it.
    defaults = {state: _default_move(graph, moves, names) for state, moves in leaving.items()}
    # Cubes stand one to a line, as in their file, while other inputs share lines.
    mealy_width = 0 if symbol_sets.has_sets(graph.alphabet, Cube) else _MEALY_EMS
    most_lines = _MOST_LINES if is_mealy else _MOST_LINES // 2
    labels = Labels()
    for (source, target), transition in diagram.transitions.items():
        by_output = defaultdict[str | None, list[str]](list)
        for move in transition.moves:
            by_output[move.output].append(move.symbol)
        lines, default = list[str](), defaults[source]
        # The line that says `otherwise` goes last.
        for output in sorted(by_output, key=lambda output: (target, output) in default):
            items = default.get((target, output)) or _listed(graph, by_output[output], names)
            if is_mealy:
                shown = DONT_CARE if output is None else names.outputs.get(output, _shown(output))
                rows = text.wrapped(items, ", ", mealy_width)
                lines += [f"{row.removesuffix(',')} / {shown}" for row in rows]
            else:
                width = _LIST_EMS if len(items) < _LONG_LIST else _LONG_LIST_EMS
                lines += text.wrapped(items, ", ", width)
        if transition.chances:
            pairs = zip((move.symbol for move in transition.moves), transition.chances, strict=True)
            lines = [f"{names.inputs.get(s, _shown(s))} ({chance})" for s, chance in pairs]
        if len(lines) > most_lines:
            lines[most_lines - 1 :] = [f"… ({len(transition.moves):,} in all)"]
        labels[source, target] = lines
    return labels


def _default_move(
    graph: MachineGraph, moves: list[Arrow], names: ShortNames
) -> dict[tuple[int, str | None], list[str]]:
    """`Σ` or `otherwise` for a state's commonest target and output, if that is true and shorter."""
    symbols = {move.symbol for move in moves} - {""}
    if symbol_sets.has_sets(graph.alphabet, Cube):
        is_complete = sum(map(symbol_sets.size_of, symbols)) == 1 << len(graph.alphabet[0])
    else:
        is_complete = len(moves) == len(symbols) == len(graph.alphabet)
    if not is_complete:
        return {}
    [(common, times)] = Counter((move.target, move.output) for move in moves).most_common(1)
    if times == len(moves):
        return {common: [EVERY]} if times > _LEAST_RUN or _is_every_character(symbols) else {}
    listed = _listed(graph, [m.symbol for m in moves if (m.target, m.output) == common], names)
    is_shorter = text.width(OTHERWISE) < text.width(", ".join(listed))
    is_most = times > max(len(moves) / 2, 3)  # Up to three symbols are clearer named.
    return {common: [OTHERWISE]} if is_shorter and is_most else {}


def _is_every_character(symbols: Iterable[str]) -> bool:
    return sum(map(symbol_sets.size_of, symbols)) > ranges.LAST_CHARACTER


def alphabet_note(graph: MachineGraph, labels: Labels, names: ShortNames) -> list[str]:
    """What `Σ` and `otherwise` range over, where a reader might take them for more."""
    inputs = {line.partition(" / ")[0] for lines in labels.values() for line in lines}
    is_evident = names.inputs or graph.circuit or symbol_sets.has_sets(graph.alphabet, Cube)
    if is_evident or not inputs & {EVERY, OTHERWISE} or _is_every_character(graph.alphabet):
        return []
    listed = ", ".join(_listed(graph, [*graph.alphabet], names))
    return [f"The alphabet is {EVERY} = {{{text.shortened(listed, _LONGEST_ALPHABET)}}}."]


def _listed(graph: MachineGraph, symbols: list[str], names: ShortNames) -> list[str]:
    """Symbols as they are shown. A run of letters or numbers is given by its ends."""
    if not graph.circuit and graph.machine.input_names:
        from dmmkit.drawing.condition_text import cubes_text  # It loads the BDD library.

        return [cubes_text(symbols, graph.machine.input_names)]
    if names.inputs:
        symbols = sorted((names.inputs.get(s, s) for s in symbols), key=lambda s: (len(s), s))
    elif graph.circuit and len(symbols) > 2:  # Many strings of bits become a few cubes, as `1-0`.
        joined = cubes.joined([*map(symbol_sets.bits_of, symbols)])
        symbols = [symbol_sets.cube_of(ones, cares, len(symbols[0])) for ones, cares in joined]
    elif symbol_sets.has_sets(symbols, CharacterClass):  # A class's parts become one class again.
        runs = [run for each in symbols if isinstance(each, CharacterClass) for run in each.ranges]
        plain = [each for each in symbols if not isinstance(each, CharacterClass)]
        runs += ranges.of(each for each in plain if len(each) == 1)
        symbols = [*(each for each in plain if len(each) != 1), symbol_sets.characters(runs)]
    items: list[str] = []
    for _, run in groupby(enumerate(symbols), lambda pair: _run_key(*pair)):
        members = [_shown(symbol) for _, symbol in run]
        items += [f"{members[0]}–{members[-1]}"] if len(members) >= _LEAST_RUN else members
    return items


def _run_key(position: int, symbol: str) -> tuple[str, int]:
    """A value that stays the same along consecutive numbers, or along consecutive letters."""
    if re.fullmatch("0|[1-9][0-9]{0,8}", symbol):  # A longer number is a code, and not a count.
        return "number", int(symbol) - position
    if len(symbol) == 1 and symbol.isalpha():
        return "letter", ord(symbol) - position
    return "other", position


def _shown(symbol: str) -> str:
    """One symbol, in quotes if it could be taken for our own notation or lost among commas."""
    if not symbol:
        return "ε"
    shown = text.shortened(str(symbol), _LONGEST_SYMBOL)
    is_reserved = symbol in ("ε", EVERY, OTHERWISE, ".")
    is_unclear = symbol != symbol.strip().strip(",") or ", " in symbol
    needs_quotes = (is_reserved or is_unclear) and not isinstance(symbol, symbol_sets.SymbolSet)
    return f"‘{shown}’" if needs_quotes else shown
