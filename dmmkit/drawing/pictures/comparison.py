"""Two machines side by side, with matching states in matching places."""

from collections.abc import Iterable
from itertools import product

from dmmkit import analysis
from dmmkit.analysis import resolve
from dmmkit.analysis.minimize import is_circuit
from dmmkit.automata.cubes import conflict
from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import Word
from dmmkit.data.symbol_sets import example_of, holds
from dmmkit.drawing import shapes
from dmmkit.drawing.machine_graph import Arrow, MachineGraph, machine_graph
from dmmkit.drawing.pictures import diagram as diagrams
from dmmkit.drawing.pictures.diagram import StateDiagram
from dmmkit.drawing.pictures.overview import overview
from dmmkit.drawing.pictures.states import on_one_layout, state_picture
from dmmkit.drawing.shapes import Box, Group
from dmmkit.support import phrases

_WHOLE_STATES = 32
_WHOLE_EDGES = 64
_WHOLE_TRANSITIONS = 1024
_LIKENESS_ROUNDS = 6

Pair = tuple[int, int]


def side_by_side(
    machines: tuple[Machine, Machine],
    titles: tuple[str, str],
    word: Word | None,
    hide_dead: bool = False,
    layout: str | None = None,
) -> Group:
    """Two deterministic machines, and the `word` on which they differ if there is one."""
    panels, legend, notes = compared(machines, titles, word, hide_dead, layout)
    titled = [
        shapes.stacked([shapes.heading(t), p], 6) for t, p in zip(titles, panels, strict=True)
    ]
    wide = panels[0].size.real > 1.9 * panels[0].size.imag and panels[0].size.real > 450
    pair = shapes.stacked(titled, 20) if wide else shapes.beside(titled, 30, 0)
    return shapes.captioned(shapes.stacked([pair, *legend], 16), notes)


def compared(
    machines: tuple[Machine, Machine],
    titles: tuple[str, str],
    word: Word | None,
    hide_dead: bool = False,
    layout: str | None = None,
) -> tuple[list[Group], list[Group], list[str]]:
    """A picture of each machine or of a large one's path, their legend, and some sentences."""
    one, other = machines
    if resolve.is_function(one) and resolve.is_function(other):
        depth = max(one.depth, other.depth)
        machines = one.with_window(depth), other.with_window(depth)
    elif is_circuit(one) or is_circuit(other):  # The word is in the signals of both.
        machines = analysis.circuit_pairs.side_by_side(one, other)[:2]
    agreement = "They agree on every string."
    if one.has_dont_cares or other.has_dont_cares:
        agreement = "They agree wherever both are specified."
    graphs = [machine_graph(machine) for machine in machines]
    paths = [each.walk(word or ()) for each in graphs]
    if all(map(is_small, graphs)):
        first, second = (diagrams.whole(each, hide_dead) for each in graphs)
        partners = _partners(first, second, _likely_pairs(*graphs))
    elif word is not None:
        first, second = (diagrams.along(w, path, 0) for w, path in zip(graphs, paths, strict=True))
        partners = _partners(first, second, _visited(graphs, paths))
    else:
        return [overview(each) for each in graphs], [], [agreement]
    notes = [agreement]
    if word is not None:
        notes = _mark_difference((first, second), titles, word, paths, partners)
    first.layout = layout
    return *_aligned(first, second, partners), [*notes, *dict.fromkeys(first.notes + second.notes)]


def is_small(machine: MachineGraph) -> bool:
    """Whether it can be read whole on half a page."""
    if machine.size > _WHOLE_STATES or machine.n_moves > _WHOLE_TRANSITIONS:
        return False
    moves = (move for state in range(machine.size) for move in machine.moves(state))
    return len({(move.source, move.target) for move in moves}) <= _WHOLE_EDGES


def _visited(graphs: list[MachineGraph], paths: list[list[Arrow]]) -> list[Pair]:
    steps = [(left.target, right.target) for left, right in zip(*paths, strict=False)]
    return [(graphs[0].start, graphs[1].start), *steps]


def _likely_pairs(first: MachineGraph, second: MachineGraph) -> list[Pair]:
    """Pairs that one string reaches: first those that act alike and that short strings reach."""
    if resolve.is_function(first.machine) and resolve.is_function(second.machine):
        return [(window, window) for window in range(first.size)]
    queue, onward = [(first.start, second.start)], dict[Pair, list[Pair]]()
    lefts, rights = ([*map(each.moves, range(each.size))] for each in (first, second))
    depth, agreement = {queue[0]: 0}, {}
    for pair in queue:
        moves = [
            (left, right)
            for left, right in product(lefts[pair[0]], rights[pair[1]])
            if holds(right.symbol, example_of(left.symbol))
        ]
        answers = [(first.answer(pair[0]), second.answer(pair[1]))]
        answers += [(left.output, right.output) for left, right in moves]
        agreement[pair] = float(not any(conflict(*both) for both in answers))
        onward[pair] = [(left.target, right.target) for left, right in moves]
        for reached in onward[pair]:
            if reached not in depth:
                depth[reached] = depth[pair] + 1
                queue.append(reached)
    likeness = agreement
    for _ in range(_LIKENESS_ROUNDS):
        later = {
            p: sum(map(likeness.__getitem__, onward[p])) / (len(onward[p]) or 1) for p in queue
        }
        likeness = {pair: 0.3 * agreement[pair] + 0.7 * later[pair] for pair in queue}
    return queue[:1] + sorted(queue[1:], key=lambda pair: 0.06 * depth[pair] - likeness[pair])


def _partners(first: StateDiagram, second: StateDiagram, pairs: Iterable[Pair]) -> dict[int, int]:
    partners: dict[int, int] = {}
    for left, right in pairs:
        shown = left in first.states and right in second.states
        if shown and left not in partners and right not in partners.values():
            partners[left] = right
    return partners


def _mark_difference(
    both: tuple[StateDiagram, StateDiagram],
    titles: tuple[str, str],
    word: Word,
    paths: list[list[Arrow]],
    partners: dict[int, int],
) -> list[str]:
    first, second = both
    outcomes = []
    for each, title, path in zip(both, titles, paths, strict=True):
        diagrams.mark_path(each, path)
        outcomes.append(f"{title} {diagrams.outcome(each.graph, word, path)}")
    notes = [f"The path of {phrases.word_text(word, 60)}: {'; '.join(outcomes)}."]
    for step, (left, right) in enumerate(zip(*paths, strict=False), 1):
        shown = [
            each.transitions.get((move.source, move.target))
            for each, move in ((first, left), (second, right))
        ]
        outputs_differ = conflict(left.output, right.output)
        parting = partners.get(left.target) != right.target or outputs_differ
        if parting and partners.get(left.source) == right.source and all(shown):
            for transition in filter(None, shown):
                transition.tone = "wrong"
            notes.append(f"The heavy transition, at step {step}, is the first on which they part.")
            break
    if "mealy" not in (first.graph.kind, second.graph.kind):
        pairs = [*partners.items(), _visited([first.graph, second.graph], paths)[-1]]
        wrong = [p for p in pairs if conflict(first.graph.answer(p[0]), second.graph.answer(p[1]))]
        for pair in wrong:
            for each, state in zip(both, pair, strict=True):
                if state in each.states:
                    each.states[state].tone = "wrong"
        notes += ["The states marked ≠ give different answers."] * bool(wrong)
    return notes


def _aligned(
    first: StateDiagram, second: StateDiagram, partners: dict[int, int]
) -> tuple[list[Group], list[Group]]:
    places = {state: place for place, state in enumerate(first.states)}
    shared = {right: places[left] for left, right in partners.items()}
    own = [state for state in second.states if state not in shared]
    shared |= {state: place for place, state in enumerate(own, len(places))}
    found = on_one_layout([(first, places), (second, shared)])
    if found is None:
        return [state_picture(first), state_picture(second)], []
    pictures, legend = found
    both = Group(pictures)
    # An unseen frame gives both pictures the same bounds.
    frame = Box(sum(both.bounds) / 2, both.size, shapes.Pen(None))
    return [Group([frame, picture]) for picture in pictures], legend
