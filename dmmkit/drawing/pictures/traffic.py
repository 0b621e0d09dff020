"""The diagram of a probabilistic automaton: common paths are heavy, and rare ones are left out.

A transition's *traffic* is the number of times that a string is expected to take it. The picture
grows from the start, always by the transition with the most traffic, so it stays connected. A
machine's `probabilities` and `seen` have a row for each state, a column for each symbol, and a last
column for stopping. Only the steps that `seen` marks as allowed are drawn. A code is a column.
"""

import heapq
from typing import cast

from dmmkit.automata.machine import Machine
from dmmkit.automata.probabilistic import Floats, ProbabilisticAutomaton
from dmmkit.automata.visits import visits
from dmmkit.drawing.machine_graph import Arrow, machine_graph
from dmmkit.drawing.pictures.diagram import State, StateDiagram, Transition
from dmmkit.drawing.shapes import Pen
from dmmkit.support.phrases import counted, percent_text

_MOST_TRANSITIONS = 40  # With a probability on each, more would not be readable on a page.
_RARE = 0.005  # A transition with less traffic than this is rare,
_ALL_SHOWN = 16  # but a machine with no more transitions than this is drawn whole.
_ENDLESS_LENGTH = 20  # Strings that never stop count as this long, so that their start still shows.
_LEAST_TAGGED = 0.01  # Tags for rarer stops would crowd the states, and say little.
_THINNEST, _THICKEST = 0.5, 3.2  # In points: still visible, and no wider than an arrowhead.


def _traffic(machine: ProbabilisticAutomaton) -> Floats:
    rows = machine.probabilities.copy()
    if not machine.stops:
        rows[:, -1] = 1 / _ENDLESS_LENGTH  # `visits` scales each row to sum to 1 again.
    return visits(machine.targets, rows, machine.start)[:, None] * rows[:, :-1]


def common_paths(given: Machine) -> StateDiagram:
    """The busiest transitions of a machine that `has_probabilities`."""
    machine = cast(ProbabilisticAutomaton, given)
    traffic, seen = _traffic(machine), machine.seen[:, :-1]
    diagram = StateDiagram(machine_graph(machine))
    waiting: list[tuple[float, int, int]] = []  # A heap of transitions, the busiest first.
    left_out, least = seen.copy(), _RARE if seen.sum() > _ALL_SHOWN else 0

    def show(state: int) -> None:
        diagram.states[state] = State(machine.name(state), accepting=bool(machine.seen[state, -1]))
        for code in seen[state].nonzero()[0].tolist():
            if traffic[state, code] >= least:
                heapq.heappush(waiting, (-traffic[state, code], state, code))

    show(machine.start)
    for _ in range(_MOST_TRANSITIONS):
        if not waiting:
            break
        _, state, code = heapq.heappop(waiting)
        target = machine.targets.item(state, code)
        left_out[state, code] = False
        edge = diagram.transitions.setdefault((state, target), Transition())
        edge.moves.append(Arrow(state, machine.alphabet[code], target))
        if target not in diagram.states:
            show(target)
    if left_out.any():
        rare = counted(int(left_out.sum()), "rare transition")
        if n_hidden := machine.written_states - len(diagram.states):
            rare += f" and {counted(n_hidden, 'state')}"
        share = percent_text(traffic[left_out].sum() / traffic.sum())
        diagram.notes.append(f"The picture leaves out {rare}, which carry {share} of the events.")
    return diagram


def add_probabilities(diagram: StateDiagram) -> None:
    """Label a diagram's edges and stops with their probabilities, and widen the busy edges."""
    machine = cast(ProbabilisticAutomaton, diagram.graph.machine)
    traffic, rows, loads = _traffic(machine), machine.probabilities, {}
    for (state, target), edge in diagram.transitions.items():
        codes = [machine.alphabet.index(move.symbol) for move in edge.moves]
        edge.chances = [_text(chance) for chance in rows[state, codes]]
        loads[state, target] = traffic[state, codes].sum()
    for ends, load in loads.items():
        share = load / (max(loads.values()) or 1)
        diagram.transitions[ends].pen = Pen(width=_THINNEST + (_THICKEST - _THINNEST) * share)
    for number, shown in diagram.states.items():
        is_tagged = machine.seen[number, -1] and rows[number, -1] >= _LEAST_TAGGED
        shown.tag = _text(rows[number, -1]) if is_tagged else ""
    diagram.notes.append(
        "An edge gives an event and its probability. Heavier edges are taken more."
    )
    if machine.stops:
        diagram.notes.append(
            "A double ring may stop. Its tag is the probability of that, if 1% or more."
        )


def _text(chance: float) -> str:
    if chance >= 0.01:
        return f"{chance:.0%}"
    return f"{chance:.1%}" if chance >= 0.001 else "<0.1%"
