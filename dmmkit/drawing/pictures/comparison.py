"""Two machines side by side, with the path of a word on which they differ.

States that one string reaches in both machines are partners, and stand in matching places. That is
only a help to the eye, so no mark rests on it: a machine can go wrong in many ways, and a single
word does not say which transition is to blame. Only outputs that do differ are marked as wrong.
"""

from collections.abc import Iterator
from itertools import product

from dmmkit.automata.cubes import conflict
from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import Word
from dmmkit.data.symbol_sets import example_of, holds
from dmmkit.drawing import formulas, shapes
from dmmkit.drawing.layout.graph import distances
from dmmkit.drawing.machine_graph import MachineGraph, machine_graph
from dmmkit.drawing.pictures import diagram as diagrams, marks
from dmmkit.drawing.pictures.diagram import WRONG, State, StateDiagram, Transition
from dmmkit.drawing.pictures.states import on_one_layout, overview, state_picture
from dmmkit.drawing.shapes import GAP, Box, Group

_WHOLE_STATES = 32  # A machine with more states cannot be read on half a page.
_WHOLE_EDGES = 64  # Nor can one with more edges.
_WHOLE_TRANSITIONS = 1024  # Nor can one whose edges carry more symbols.
_HALF_PAGE = 450  # In points, of a report's page. Wider pictures stand one above the other,
_FLAT = 1.9  # if they are so many times wider than high, which makes the pair about square.

Pair = tuple[int, int]
Compared = tuple[list[Group], list[Group], list[str]]
"""The two pictures, the tables that explain any short names on their edges, and the caption."""


def side_by_side(comparison: Compared, titles: tuple[str, str]) -> Group:
    panels, tables, notes = comparison  # A panel's `size` is the complex number width + height·j.
    titled = map(shapes.titled, panels, titles)
    is_wide = panels[0].size.real > max(_HALF_PAGE, _FLAT * panels[0].size.imag)
    pair = shapes.stacked(titled) if is_wide else shapes.beside(titled, gap=2 * GAP, align="top")
    return shapes.captioned(shapes.stacked([pair, *tables]), notes)


def compared(
    machines: tuple[Machine, Machine],
    titles: tuple[str, str],
    word: Word | None,  # A word on which the machines differ, or None if they agree.
    hide_dead: bool = False,
    layout: str | None = None,
) -> Compared:
    """Draw both machines whole or, if one is large, only the path of `word` in each."""
    graphs = [machine_graph(machine) for machine in formulas.on_same_inputs(*machines)]
    notes = ["They agree on every string."]
    if any(machine.has_dont_cares for machine in machines):
        notes = ["They agree wherever both are specified."]
    if all(map(is_small, graphs)):
        first, second = (diagrams.whole(graph, hide_dead) for graph in graphs)
        pairs = _reached_together(*graphs)
    elif word is not None:
        first, second = (diagrams.along(graph, word, radius=0) for graph in graphs)
        pairs = list(zip(first.path, second.path, strict=False))
    else:
        return [overview(graph) for graph in graphs], [], notes
    if word is not None:
        outcomes = [marks.mark_path(diagram, word) for diagram in (first, second)]
        notes = [marks.path_note(word, [*map(" ".join, zip(titles, outcomes, strict=True))])]
        notes += _mark_difference(first, second, word)
    first.layout = layout
    panels, tables = _aligned(first, second, pairs)
    return panels, tables, [*notes, *dict.fromkeys(first.notes + second.notes)]


def is_small(graph: MachineGraph) -> bool:
    if graph.size > _WHOLE_STATES or graph.n_moves > _WHOLE_TRANSITIONS:
        return False
    return sum(len(set(graph.successors(state))) for state in range(graph.size)) <= _WHOLE_EDGES


def _reached_together(first: MachineGraph, second: MachineGraph) -> list[Pair]:
    """The pairs of states that one string reaches, with the best partners first."""
    if first.is_function and second.is_function:  # A state is then a window of the last inputs.
        return [(window, window) for window in range(first.size)]
    lefts, rights = ([*map(graph.moves, range(graph.size))] for graph in (first, second))

    def successors(pair: Pair) -> Iterator[Pair]:
        for left, right in product(lefts[pair[0]], rights[pair[1]]):
            if holds(right.symbol, example_of(left.symbol)):  # A label may be a set of symbols.
                yield left.target, right.target

    start, *others = distances([(first.start, second.start)], successors)
    # The pairs are nearest first. This stable sort moves those with differing outputs to the end.
    others.sort(key=lambda pair: conflict(first.answer(pair[0]), second.answer(pair[1])))
    return [start, *others]


def _mark_difference(first: StateDiagram, second: StateDiagram, word: Word) -> list[str]:
    """Mark where the outputs for a word differ, and return the sentence that says so."""
    both, paths = (first, second), [first.graph.walk(word), second.graph.walk(word)]
    machines = [diagram.graph.machine for diagram in both]
    # An NFA's path is one run of many, and a path that stops short ends in no output.
    if not all(each.is_deterministic for each in machines) or min(map(len, paths)) < len(word):
        return []
    outputs, parts = [], list[Transition | State | None]()  # Each output, and what gives it.
    for diagram, path in zip(both, paths, strict=True):
        if path and diagram.graph.machine.outputs_on_transitions:
            outputs.append(path[-1].output)
            parts.append(diagram.transitions.get((path[-1].source, path[-1].target)))
        else:
            end = diagram.graph.visited(path)[-1]
            outputs.append(diagram.graph.answer(end))
            parts.append(diagram.states.get(end))
    if not conflict(*outputs):
        return []
    for part in filter(None, parts):  # A part may be hidden, as a dead state is.
        part.pen = WRONG
    if any(each.outputs_on_transitions for each in machines):
        return [f"The outputs differ at step {len(word):,}, where the line is heavy."]
    if first.graph.is_function and second.graph.is_function:  # Equal numbers are equal windows.
        for window in first.states.keys() & second.states.keys():
            if conflict(first.graph.answer(window), second.graph.answer(window)):
                first.states[window].pen = second.states[window].pen = WRONG
    return ["The states marked ≠ give different answers to the same string."]


def _aligned(
    first: StateDiagram, second: StateDiagram, pairs: list[Pair]
) -> tuple[list[Group], list[Group]]:
    """The two pictures and their tables. Each state shares a place with its first free partner."""
    places = {state: place for place, state in enumerate(first.states)}
    shared: dict[int, int] = {}
    for left, right in pairs:
        if left in places and right in second.states and places[left] not in shared.values():
            shared.setdefault(right, places[left])
    alone = [state for state in second.states if state not in shared]
    shared |= {state: place for place, state in enumerate(alone, len(places))}
    found = on_one_layout([(first, places), (second, shared)])
    if found is None:
        return [state_picture(first), state_picture(second)], []
    pictures, tables = found
    both = Group(pictures)
    frame = Box(sum(both.bounds) / 2, both.size, shapes.BLANK)  # It gives both the same bounds.
    return [Group([frame, picture]) for picture in pictures], tables
