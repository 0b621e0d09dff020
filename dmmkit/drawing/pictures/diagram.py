"""What a state diagram shows: which states and transitions, and what is marked on them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Literal

import numpy as np

from dmmkit import automata, limits
from dmmkit.analysis import resolve
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.cubes import conflict
from dmmkit.automata.machine import MISSING
from dmmkit.drawing import text
from dmmkit.drawing.layout.debruijn import least_windows
from dmmkit.drawing.machine_graph import Arrow, MachineGraph
from dmmkit.errors import LimitError, UsageError
from dmmkit.support import phrases
from dmmkit.support.phrases import counted

_PATH_STATES = 48
_NEARBY_STATES = 60
_SET_LETTERS = "αβγδζηθμξπστφψω"
"""Greek, since states have Latin names and steps have numbers. None looks Latin or empty."""

DONT_CARE = "–"

Link = tuple[int, int]
Tone = Literal["plain", "path", "wrong"]


@dataclass
class State:
    name: str
    accepting: bool | None
    """None where an acceptor leaves that open."""
    output: str | None
    """As it is written in a Moore machine's state."""
    cut: bool
    """Whether some of its transitions are left out."""
    tone: Tone = "plain"
    group: int | None = None
    """Which of the marked sets of states it belongs to."""


@dataclass
class Transition:
    moves: list[Arrow] = field(default_factory=list)
    tone: Tone = "plain"
    steps: list[int] = field(default_factory=list)
    """The positions in the marked string, from 1, at which it is taken."""


@dataclass
class StateDiagram:
    graph: MachineGraph
    states: dict[int, State]
    transitions: dict[Link, Transition]
    trail: list[int] = field(default_factory=list)
    """The distinct states on a string's path, if the diagram is cut down to their surroundings."""
    notes: list[str] = field(default_factory=list)
    layout: str | None = None
    """The one that was asked for."""

    def badge(self, state: State) -> str:
        """What a marked state wears. A set's letter is no state's name."""
        signs = "?" * (state.accepting is None) + "≠" * (state.tone == "wrong")
        if state.group is None:
            return signs
        rounds, letter = divmod(state.group, len(self._letters))
        return self._letters[letter] + (str(rounds) if rounds else "") + signs

    @cached_property
    def _letters(self) -> list[str]:
        taken = {state.name[:1] for state in self.states.values()}
        return [letter for letter in _SET_LETTERS if letter not in taken] or ["#"]

    def windows(self) -> tuple[int, Sequence[int]] | None:
        """A depth, and for each state a window that leads to it, if recent inputs fix the state."""
        machine = self.graph.machine
        if len(self.states) < self.graph.size or self.trail:
            return None
        if resolve.is_function(machine):
            return machine.depth, range(machine.n_states)
        return least_windows(machine) if isinstance(machine, Automaton) else None


def whole(graph: MachineGraph, hide_dead: bool = False) -> StateDiagram:
    size, edges = graph.size, graph.n_moves
    for limit, count, noun in (
        (limits.DRAWN_STATES, size, "state"),
        (limits.DRAWN_TRANSITIONS, edges, "transition"),
    ):
        if count > limit.value:
            refusal = limit.error(f"The machine has {counted(count, noun)}, too many to draw")
            raise LimitError(f"{refusal} {_other_views(graph)}")
    return _diagram(graph, range(size), _hidden(graph, hide_dead))


def _other_views(graph: MachineGraph) -> str:
    views = [
        "--around start (a state's neighbourhood)",
        "--path STRING (the states that a string visits)",
    ]
    if graph.circuit or resolve.is_function(graph.machine):
        views.append("--view circuit (the delay line and logic)")
    if resolve.is_function(graph.machine):
        views.append("--view karnaugh (a truth map)")
    views.append("--minimal (if few states are left then)")
    return "These views would work:" + "".join(f"\n  {view}" for view in views)


def around(graph: MachineGraph, centre: int, radius: int, hide_dead: bool = False) -> StateDiagram:
    """The states from which, or to which, at most `radius` transitions lead."""
    hidden = _hidden(graph, hide_dead) - {centre}
    onward = _within([centre], radius, _successors(graph), hidden, _NEARBY_STATES)
    back = _within([centre], radius, graph.predecessors, hidden, _NEARBY_STATES // 2)
    diagram = _diagram(graph, dict.fromkeys(onward + back), hidden)
    diagram.states[centre].tone = "path"
    full = len(onward) == _NEARBY_STATES or len(back) == _NEARBY_STATES // 2
    diagram.notes.append(
        f"{'Some of the states' if full else 'The states'} within {counted(radius, 'step')} of the "
        f"marked one: {len(diagram.states):,} of {limits.count_text(graph.size)}."
    )
    return diagram


def along(
    graph: MachineGraph, moves: list[Arrow], radius: int, hide_dead: bool = False
) -> StateDiagram:
    """The states on a path, or on the end of a long one, and those `radius` transitions on."""
    visited = _visited(graph, moves)
    last = set(islice(dict.fromkeys(reversed(visited)), _PATH_STATES))
    begin = max((step + 1 for step, state in enumerate(visited) if state not in last), default=0)
    trail = list(dict.fromkeys(visited[begin:]))
    hidden = _hidden(graph, hide_dead) - last
    kept = _within(trail, radius, _successors(graph), hidden, 3 * _PATH_STATES)
    diagram = _diagram(graph, kept, hidden)
    diagram.trail = trail
    if radius == 0:
        taken = {(move.source, move.target) for move in moves}
        diagram.transitions = {e: t for e, t in diagram.transitions.items() if e in taken}
        for state in diagram.states.values():
            state.cut = False
        diagram.notes.append("Nothing but the path is shown.")
    if begin:
        diagram.notes.append(f"Only the last {counted(len(moves) - begin, 'step')} are shown.")
    return diagram


def _visited(graph: MachineGraph, moves: list[Arrow]) -> list[int]:
    """An NFA may have several starts, and its run says which it took."""
    if moves:
        return [moves[0].source, *(move.target for move in moves)]
    return [max(graph.starts, key=lambda start: graph.answer(start) == "1")]


def _successors(graph: MachineGraph) -> Callable[[int], Iterable[int]]:
    return lambda state: (move.target for move in graph.moves(state))


def _within(
    first: list[int], radius: int, step: Callable[[int], Iterable[int]], hidden: set[int], most: int
) -> list[int]:
    distance, queue = dict.fromkeys(first, 0), list(first)
    for state in queue:
        for other in step(state) if distance[state] < radius else ():
            if len(queue) == most:
                return queue
            if other not in distance and other not in hidden:
                distance[other] = distance[state] + 1
                queue.append(other)
    return queue


def _hidden(graph: MachineGraph, hide_dead: bool) -> set[int]:
    return graph.dead() - {*graph.starts} if hide_dead else set()


def _diagram(graph: MachineGraph, kept: Iterable[int], hidden: set[int]) -> StateDiagram:
    diagram = StateDiagram(graph, {}, {})
    shown = dict.fromkeys(state for state in kept if state not in hidden)
    for state in shown:
        moves = [move for move in graph.moves(state) if move.target not in hidden]
        cut = any(move.target not in shown for move in moves)
        answer = graph.answer(state)
        accepting = graph.kind in ("dfa", "nfa") and (None if answer is None else answer == "1")
        output = (DONT_CARE if answer is None else answer) if graph.kind == "moore" else None
        diagram.states[state] = State(graph.name(state), accepting, output, cut)
        for move in moves:
            if move.target in shown:
                diagram.transitions.setdefault((state, move.target), Transition()).moves.append(
                    move
                )
    diagram.notes += [*_signals(graph), *_open_parts(diagram)]
    return diagram


def _signals(graph: MachineGraph) -> Iterator[str]:
    """What a circuit's bits stand for."""
    if (circuit := graph.circuit) is None:
        return
    stored, inputs, outputs = (
        text.shortened(" ".join(map(str, names)), 80)
        for names in (circuit.stored, circuit.inputs, circuit.outputs)
    )
    names = f"A state is named by {stored}. " * bool(stored)
    yield f"{names}An edge gives {inputs or 'the clock'} / {outputs}."
    if unreached := circuit.n_states - graph.size:
        yield f"Left out: {counted(unreached, 'state')} that the start does not reach."


def _open_parts(diagram: StateDiagram) -> Iterator[str]:
    """What the machine leaves unspecified."""
    graph, machine = diagram.graph, diagram.graph.machine
    if not graph.starts:
        yield "The machine marks no start state."
    if any(state.accepting is None for state in diagram.states.values()):
        yield "A state marked ? is a don't-care: it may accept or reject."
    if not isinstance(machine, Automaton) or graph.kind == "dfa":
        return
    if machine.has_dont_cares:
        yield "A dash in an output is a don't-care, and so is any transition that is missing."
    endless = [
        f"{graph.name(state)} on {move.symbol} / {move.output or DONT_CARE}"
        for state in (diagram.states if (machine.edges.targets == MISSING).any() else ())
        for move in machine.moves(state)
        if move.target is None
    ]
    if endless:
        yield f"These have no next state, and so no arrow: {phrases.alphabet_text(endless)}."


def mark_path(diagram: StateDiagram, moves: list[Arrow]) -> None:
    for state in _visited(diagram.graph, moves):
        if state in diagram.states:
            diagram.states[state].tone = "path"
    step = 0
    for move in moves:
        step += bool(move.symbol)
        if transition := diagram.transitions.get((move.source, move.target)):
            transition.tone = "path"
            transition.steps += [step] * bool(move.symbol)


def outcome(graph: MachineGraph, word: Sequence[str], moves: list[Arrow]) -> str:
    """What a machine does with a word, to follow its name in a sentence."""
    answer = graph.answer(_visited(graph, moves)[-1])
    read = sum(bool(move.symbol) for move in moves)
    if read < len(word):
        stuck = f"has no transition for symbol {read + 1}"
        return f"rejects it, as it {stuck}" if graph.kind in ("dfa", "nfa") else stuck
    if graph.kind == "mealy" and not moves:
        return "gives no output"
    if (answer := moves[-1].output if graph.kind == "mealy" else answer) is None:
        return "ends in a don't-care"
    if graph.kind in ("dfa", "nfa"):
        return "accepts it" if answer == "1" else "rejects it"
    return f"ends with the output {answer}"


def mark_groups(diagram: StateDiagram) -> None:
    """Mark each 1-group whose two states agree in their output, and so can merge."""
    graph = diagram.graph
    if not resolve.is_function(graph.machine):
        raise UsageError("Only a function has 1-groups. For a state machine, use --mark merges.")
    half = graph.size // 2
    failing = [
        s for s in diagram.states if half and not conflict(graph.answer(s), graph.answer(s ^ half))
    ]
    _mark_sets(diagram, {state: state % half for state in failing})
    diagram.notes.append(
        "States marked alike are a failing 1-group: they differ in the oldest input alone and "
        "have the same output, so they can merge."
        if failing
        else "No 1-group here fails: each has one accepting and one rejecting state."
    )


def mark_merges(diagram: StateDiagram) -> None:
    if diagram.graph.kind == "nfa":
        raise UsageError("Only the states of a deterministic machine are marked as merging.")
    if diagram.graph.machine.has_dont_cares:
        raise UsageError(
            "With don't-cares a state may merge into several. `minimize --steps` lists them; "
            "--minimal draws the result, and --fill 0 settles them."
        )
    if diagram.graph.circuit and not isinstance(diagram.graph.machine, Automaton):
        raise UsageError("The circuit has too many states to mark those that merge.")
    minimal, classes = automata.minimize.minimize_with_classes(diagram.graph.machine.listed())
    kept = classes != automata.minimize.UNREACHABLE
    shared = np.bincount(classes[kept]) > 1
    sets = {s: classes.item(s) for s in diagram.states if kept[s] and shared[classes[s]]}
    _mark_sets(diagram, sets)
    merging = "States marked alike merge" if sets else "No states here merge"
    diagram.notes.append(
        f"{merging}; the minimal machine has {counted(minimal.n_states, 'state')}."
    )
    if lost := tuple(state.name for number, state in diagram.states.items() if not kept[number]):
        diagram.notes.append(f"No string reaches {phrases.alphabet_text(lost)}.")


def _mark_sets(diagram: StateDiagram, sets: dict[int, int]) -> None:
    numbers: dict[int, int] = {}
    for state, which in sets.items():
        diagram.states[state].group = numbers.setdefault(which, len(numbers))
