"""What a state diagram shows: which states and transitions, and the sentences under them.

A diagram is of the `whole` machine, of the states `around` one, or of those `along` a word's path.
It has no geometry yet. The last two take time for the states that they show, and no others.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Literal

from dmmkit import limits
from dmmkit.drawing import text
from dmmkit.drawing.machine_graph import Arrow, MachineGraph, Windows
from dmmkit.errors import LimitError
from dmmkit.support import phrases
from dmmkit.support.phrases import counted

_PATH_STATES = 48  # So many states of a path, with their neighbours, still fit a page.
_NEARBY_STATES = 60  # So do so many that follow one state, with half as many that lead to it.
_SET_LETTERS = "αβγδζηθμξπστφψω"
"""Greek, since states have Latin names and steps have numbers. None looks Latin or empty."""

DONT_CARE = "–"

Link = tuple[int, int]
"""The source and the target of an edge."""
Tone = Literal["plain", "path", "wrong"]
"""How a part stands out: not at all, as on a marked path, or as where two machines differ."""


@dataclass
class State:
    name: str
    accepting: bool | None
    """None where an acceptor leaves that open."""
    output: str | None
    """As it is written in a Moore machine's state."""
    is_cut: bool
    """Whether some of its transitions are left out."""
    tone: Tone = "plain"
    group: int | None = None
    """Which of the marked sets of states it belongs to."""
    stop: str = ""
    """In a probabilistic automaton, the probability of stopping here."""


@dataclass
class Transition:
    """One edge of the picture, which stands for all the moves from one state to another."""

    moves: list[Arrow] = field(default_factory=list)
    tone: Tone = "plain"
    steps: list[int] = field(default_factory=list)
    """The positions in the marked word, from 1, at which it is taken."""
    chances: dict[str, str] = field(default_factory=dict)
    """In a probabilistic automaton, each symbol's probability."""
    width: float | None = None
    """The width of its line, if that shows how often it is taken."""


@dataclass
class StateDiagram:
    graph: MachineGraph
    states: dict[int, State]
    transitions: dict[Link, Transition]
    path: list[int] = field(default_factory=list)
    """The distinct states on a word's path, if the diagram is cut down to their surroundings."""
    notes: list[str] = field(default_factory=list)
    layout: str | None = None
    """The layout that the user asked for."""

    def badge(self, state: State) -> str:
        """The small tag on a state: its set's letter, ? for a don't-care, ≠ for a difference."""
        badge = state.stop
        if state.group is not None:
            rounds, letter = divmod(state.group, len(self._letters))
            badge += f"{self._letters[letter]}{rounds or ''}"
        if state.accepting is None:
            badge += "?"
        if state.tone == "wrong":
            badge += "≠"
        return badge

    def leave_out_dead_states(self) -> bool:
        """Remove the dead states that bear no mark, and say whether there were any."""
        dead = [s for s in sorted(_hidden(self.graph, True)) if s in self.states]
        dead = [s for s in dead if self.states[s].tone == "plain" and self.states[s].group is None]
        if not dead or self.is_de_bruijn:
            return False
        names = phrases.alphabet_text([self.states.pop(state).name for state in dead])[1:-1]
        self.transitions = {
            link: each for link, each in self.transitions.items() if link[1] in self.states
        }
        vars(self).pop("windows", None)
        which = f"state {names} is" if len(dead) == 1 else f"states {names} are"
        self.notes.append(f"The dead {which} left out: a transition that is missing rejects.")
        return True

    @cached_property
    def _letters(self) -> list[str]:
        """The letters for sets, without those that could be taken for a state's name."""
        taken = {state.name[:1] for state in self.states.values()}
        return [letter for letter in _SET_LETTERS if letter not in taken] or ["#"]

    @cached_property
    def windows(self) -> Windows | None:
        """The recent inputs that lead to each state, if they fix it and every state is shown."""
        is_whole = len(self.states) == self.graph.size and not self.path
        return self.graph.windows() if is_whole else None

    @property
    def is_de_bruijn(self) -> bool:
        """Whether it has a state for each string of bits of some length."""
        return self.windows is not None and 1 << self.windows[0] == len(self.states)


def whole(graph: MachineGraph, hide_dead: bool = False) -> StateDiagram:
    for limit, count, noun in (
        (limits.DRAWN_STATES, graph.size, "state"),
        (limits.DRAWN_TRANSITIONS, graph.n_moves, "transition"),
    ):
        if count > limit.value:
            refusal = limit.error(f"The machine has {counted(count, noun)}, too many to draw")
            raise LimitError("\n  ".join([f"{refusal} These views would work:", *_views(graph)]))
    return _diagram(graph, range(graph.size), _hidden(graph, hide_dead))


def _views(graph: MachineGraph) -> Iterator[str]:
    if graph.machine.design:
        yield "--state REGISTER (one register alone)"
    yield "--around start (a state's neighbourhood)"
    yield "--path STRING (the states that a string visits)"
    if graph.circuit or graph.is_function:
        yield "--view circuit (the delay line and logic)"
    if graph.is_function:
        yield "--view karnaugh (a truth map)"
    yield "--minimal (if few states are left then)"


def around(graph: MachineGraph, centre: int, radius: int, hide_dead: bool = False) -> StateDiagram:
    """The states that are at most `radius` transitions before or after the `centre`."""
    hidden = _hidden(graph, hide_dead) - {centre}
    after = nearest([centre], graph.successors, radius, _NEARBY_STATES, hidden)
    before = nearest([centre], graph.predecessors, radius, _NEARBY_STATES // 2, hidden)
    diagram = _diagram(graph, after + before, hidden)
    diagram.states[centre].tone = "path"
    is_full = len(after) == _NEARBY_STATES or len(before) == _NEARBY_STATES // 2
    diagram.notes.append(
        f"{'Some of the states' if is_full else 'The states'} within {counted(radius, 'step')} of "
        f"the marked one: {len(diagram.states):,} of {limits.count_text(graph.size)}."
    )
    return diagram


def along(
    graph: MachineGraph, word: Sequence[str], radius: int, hide_dead: bool = False
) -> StateDiagram:
    """The states on a word's path, or on the end of a long one, and those `radius` steps on."""
    moves = graph.walk(word)
    visited = graph.visited(moves)
    last = set(islice(dict.fromkeys(reversed(visited)), _PATH_STATES))
    skipped = max((step + 1 for step, state in enumerate(visited) if state not in last), default=0)
    path = list(dict.fromkeys(visited[skipped:]))
    hidden = _hidden(graph, hide_dead) - last
    kept = nearest(path, graph.successors, radius, 3 * _PATH_STATES, hidden)
    diagram = _diagram(graph, kept, hidden)
    diagram.path = path
    if radius == 0:
        for link in diagram.transitions.keys() - {(move.source, move.target) for move in moves}:
            del diagram.transitions[link]
        for state in diagram.states.values():
            state.is_cut = False
        diagram.notes.append("Nothing but the path is shown.")
    if skipped:
        diagram.notes.append(f"Only the last {counted(len(moves) - skipped, 'step')} are shown.")
    return diagram


def nearest(
    first: list[int], step: Callable[[int], Iterable[int]], radius: int, most: int, hidden: set[int]
) -> list[int]:
    """Up to `most` states within `radius` steps of the `first`, in breadth-first order."""
    distance, queue = dict.fromkeys(first, 0), list(first)
    for state in queue:
        if distance[state] == radius or len(queue) >= most:
            break
        for other in step(state):
            if other not in distance and other not in hidden:
                distance[other] = distance[state] + 1
                queue.append(other)
    return queue[:most]


def _hidden(graph: MachineGraph, hide_dead: bool) -> set[int]:
    return set(map(int, graph.machine.dead_states)) - set(graph.starts) if hide_dead else set()


def _diagram(graph: MachineGraph, kept: Iterable[int], hidden: set[int]) -> StateDiagram:
    """The diagram of the `kept` states. Transitions into `hidden` ones go without a remark."""
    diagram, machine = StateDiagram(graph, {}, {}), graph.machine
    shown = dict.fromkeys(number for number in kept if number not in hidden)
    for number in shown:
        state = diagram.states[number] = State(graph.name(number), False, None, False)
        answer = graph.answer(number)
        if graph.has_conditions:
            state.output = answer
        elif machine.is_acceptor:
            state.accepting = None if answer is None else answer == "1"
        elif machine.has_outputs and not machine.outputs_on_transitions:
            state.output = DONT_CARE if answer is None else answer
        for move in graph.moves(number):
            if move.target in shown:
                edge = diagram.transitions.setdefault((number, move.target), Transition())
                edge.moves.append(move)
            elif move.target not in hidden:
                state.is_cut = True
    diagram.notes += [*graph.notes, *_signal_notes(graph), *_unspecified_notes(diagram)]
    return diagram


def _signal_notes(graph: MachineGraph) -> Iterator[str]:
    """What the bits of a circuit's states and symbols stand for."""
    if (circuit := graph.circuit) is None:
        return
    stored, inputs, outputs = (
        text.shortened(" ".join(map(str, names)), 80)
        for names in (circuit.stored, circuit.inputs, circuit.outputs)
    )
    edges = f"An edge gives {inputs or 'the clock'} / {outputs}."
    yield f"A state is named by {stored}. {edges}" if stored else edges
    if unreached := circuit.n_states - graph.size:
        yield f"The picture leaves out {counted(unreached, 'state')} that the start does not reach."


def _unspecified_notes(diagram: StateDiagram) -> Iterator[str]:
    graph, machine = diagram.graph, diagram.graph.machine
    if not graph.starts:
        yield "The machine marks no start state."
    if any(state.accepting is None for state in diagram.states.values()):
        yield "A state marked ? is a don't-care: it may accept or reject."
    if machine.has_outputs and machine.has_dont_cares:
        yield "A dash in an output is a don't-care, and so is any transition that is missing."
        without_target = [
            f"{graph.name(state)} on {move.symbol} / {move.output or DONT_CARE}"
            for state in diagram.states
            for move in machine.moves(graph.key(state))
            if move.target is None
        ]
        if without_target:
            listed = phrases.alphabet_text(without_target)
            yield f"These transitions have no next state, and so no arrow: {listed}."
