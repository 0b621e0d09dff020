"""What a state diagram shows: which states and transitions, and the sentences under them.

A diagram is of the `whole` machine, of the states `around` one, or of those `along` a word's path.
The last two take time only for the states that they show. A diagram has no geometry yet. A *dead*
state rejects, and has only loops. A state's `answer` is its output, or 1 if it accepts.
If a graph `has_conditions`, its labels are finished texts about a hardware design's signals.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from dmmkit import limits
from dmmkit.drawing import palette, text
from dmmkit.drawing.layout.graph import Edge, distances
from dmmkit.drawing.machine_graph import Arrow, MachineGraph
from dmmkit.drawing.shapes import Pen
from dmmkit.drawing.text import DONT_CARE
from dmmkit.errors import LimitError
from dmmkit.support import phrases
from dmmkit.support.phrases import counted

# A marked path is heavier than a plain edge, and a place where two machines differ is heaviest.
PLAIN, ON_PATH, WRONG = Pen(), Pen(palette.BLUE, width=2.0), Pen(palette.RED, width=2.8)
_PATH_STATES = 48  # So many states of a path, with twice as many neighbours, still fit a page.
_NEARBY_STATES = 60  # So do so many that follow one state, with half as many that lead to it.
_LONGEST_NAME = 24  # In characters. All states have one size, so one long name would swell all.
_OUTPUT_EMS = 10  # A list of outputs in a state has rows of about this width, in sizes of type.
_MOST_STEPS = 3  # The numbers of more steps would outgrow the label that they stand beside.
_LONGEST_SIGNALS = 80  # In characters: one line of a caption.


@dataclass
class State:
    name: str
    accepting: bool | None = False  # None where an acceptor leaves that open.
    output: str | None = None  # As it is written in a Moore machine's state.
    is_cut: bool = False  # Whether some of its transitions are left out.
    pen: Pen = PLAIN
    group: int | None = None  # Which of the marked sets of states it belongs to.
    tag: str = ""  # That set's letter, or the probability of stopping here.

    @property
    def is_marked(self) -> bool:
        return self.pen != PLAIN or self.group is not None

    @property
    def badge(self) -> str:
        """The small text at its corner: its tag, ? for a don't-care, and ≠ for a difference."""
        dont_care = "?" if self.accepting is None else ""
        difference = "≠" if self.pen == WRONG else ""
        return self.tag + dont_care + difference

    @property
    def fill(self) -> str:
        if self.group is not None:
            return palette.tint(self.group)
        if self.pen == WRONG:
            return palette.PALE_RED
        return palette.ACCEPTING if self.accepting else palette.STATE

    @property
    def lines(self) -> list[text.Words]:
        """Its name and, in a Moore machine, the rows of its output."""
        # A name with `=` in it lists the values of several registers, and so needs more room.
        longest = _LONGEST_NAME * (3 if "=" in self.name else 1)
        name = text.state_name(text.shortened(self.name or "ε", longest))
        if self.output is None:
            return [name]
        rows = text.wrapped(self.output.split(", "), ", ", _OUTPUT_EMS)
        return [name, *(text.shortened(row, 2 * _LONGEST_NAME) for row in rows)]


@dataclass
class Transition:
    """One edge of the picture, which stands for all the moves from one state to another."""

    moves: list[Arrow] = field(default_factory=list)
    pen: Pen = PLAIN
    steps: list[int] = field(default_factory=list)  # Where the marked word takes it, from 1.
    chances: Sequence[str] = ()  # In a probabilistic automaton, each move's probability.

    @property
    def is_marked(self) -> bool:
        return self.pen.stroke != PLAIN.stroke

    @property
    def step_numbers(self) -> str:
        shown = ", ".join(map(str, self.steps[:_MOST_STEPS]))
        return f"{shown}…" if len(self.steps) > _MOST_STEPS else shown


@dataclass
class StateDiagram:
    graph: MachineGraph
    states: dict[int, State] = field(default_factory=dict)
    transitions: dict[Edge, Transition] = field(default_factory=dict)
    path: Sequence[int] = ()  # The distinct states of a word, if only those near them are shown.
    notes: list[str] = field(default_factory=list)
    layout: str | None = None  # The layout that the user asked for.

    @property
    def starts(self) -> list[int]:
        return [start for start in self.graph.starts if start in self.states]

    def leave_out_dead_states(self) -> bool:
        """Remove the dead states that bear no mark, and say whether there were any."""
        unmarked = {number for number, state in self.states.items() if not state.is_marked}
        dead = sorted(_hidden(self.graph, hide_dead=True) & unmarked)
        if not dead or self.is_de_bruijn:
            return False
        in_braces = phrases.alphabet_text([self.states.pop(state).name for state in dead])
        self.transitions = {
            edge: each for edge, each in self.transitions.items() if edge[1] in self.states
        }
        self.windows = []  # The cached windows were those of the whole machine.
        names = in_braces[1:-1]
        which = f"state {names} is" if len(dead) == 1 else f"states {names} are"
        self.notes.append(f"The dead {which} left out: a transition that is missing rejects.")
        return True

    @cached_property
    def windows(self) -> list[str]:
        """Each state's window: the last few input bits, if those fix it and all are shown."""
        is_whole = len(self.states) == self.graph.size and not self.path
        return self.graph.windows() if is_whole else []

    @property
    def is_de_bruijn(self) -> bool:
        """Whether it has a state for each string of bits of some length."""
        return bool(self.windows) and len(self.windows) == 1 << len(self.windows[0])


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
    after = _nearest([centre], graph.successors, radius, _NEARBY_STATES, hidden)
    before = _nearest([centre], graph.predecessors, radius, _NEARBY_STATES // 2, hidden)
    diagram = _diagram(graph, after + before, hidden)
    diagram.states[centre].pen = ON_PATH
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
    # Steps are skipped from the beginning, until the rest visit at most _PATH_STATES states.
    last = set(islice(dict.fromkeys(reversed(visited)), _PATH_STATES))
    skipped = max((step + 1 for step, state in enumerate(visited) if state not in last), default=0)
    path = list(dict.fromkeys(visited[skipped:]))
    hidden = _hidden(graph, hide_dead) - last
    kept = _nearest(path, graph.successors, radius, 3 * _PATH_STATES, hidden)
    diagram = _diagram(graph, kept, hidden)
    diagram.path = path
    if radius == 0:
        for edge in diagram.transitions.keys() - {(move.source, move.target) for move in moves}:
            del diagram.transitions[edge]
        for state in diagram.states.values():
            state.is_cut = False
        diagram.notes.append("Nothing but the path is shown.")
    if skipped:
        diagram.notes.append(f"Only the last {counted(len(moves) - skipped, 'step')} are shown.")
    return diagram


def _nearest(
    first: list[int], step: Callable[[int], Iterable[int]], radius: int, most: int, hidden: set[int]
) -> list[int]:
    """Up to `most` states within `radius` steps of the `first`, by way of none that is `hidden`."""
    near = distances(first, lambda state: (s for s in step(state) if s not in hidden), radius, most)
    return list(near)


def _hidden(graph: MachineGraph, hide_dead: bool) -> set[int]:
    return set(map(int, graph.machine.dead_states)) - set(graph.starts) if hide_dead else set()


def _diagram(graph: MachineGraph, kept: Iterable[int], hidden: set[int]) -> StateDiagram:
    """The diagram of the `kept` states. Transitions into `hidden` ones go without a remark."""
    diagram, machine = StateDiagram(graph), graph.machine
    shown = dict.fromkeys(number for number in kept if number not in hidden)
    for number in shown:
        state = diagram.states[number] = State(graph.name(number))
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
    if (circuit := graph.circuit) is None:
        return
    stored, inputs, outputs = (
        text.shortened(" ".join(map(str, names)), _LONGEST_SIGNALS)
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
