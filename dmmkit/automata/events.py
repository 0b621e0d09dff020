"""Event machines, which have states and events, but no accepting state and no output.

An event machine *allows* a sequence of events if it has a transition for each in turn. It is stored
as the acceptor of those sequences is: the user's own (*written*) states accept, and a dead state,
added last for the missing transitions, rejects. Only its `kind` differs, so that no picture or file
shows that acceptance. A *counter* is an event machine whose one event is the tick of a clock.
"""

import numpy as np

from dmmkit.automata import paths
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.automata.nfa import NFA
from dmmkit.automata.sparse import EdgeList

CLOCK = "clock"


def is_counter(machine: Machine) -> bool:
    return machine.is_event_machine and machine.is_deterministic and machine.symbols == (CLOCK,)


def allowed(machine: Machine) -> Automaton:
    """The acceptor of the sequences that an event machine allows."""
    return EdgeList.of(machine.listed())._replace(kind="dfa").machine()


def counting(counter: Machine) -> Automaton:
    """The Moore machine that gives the name of each state of a counter, or `none` if it stops."""
    listed = counter.listed()
    names = listed.names[: listed.written_states]
    outputs = [*names, "none"] if listed.is_partial else names
    return Automaton.moore(
        listed.transitions, outputs, start=listed.given_start, alphabet=[CLOCK], names=listed.names
    )


def unreachable_and_stuck(machine: Machine) -> tuple[list[str], list[str]]:
    """Name the states that no sequence reaches, and those that lead to no other state."""
    graph = machine.as_nfa() or machine.listed()  # An NFA is not determinized.
    edges, names = graph.edges, graph.names[: graph.written_states]
    starts = graph.starts if isinstance(graph, NFA) else [graph.start]
    unreachable = paths.unreached(edges, len(names), starts) if graph.has_start else []
    stuck = np.setdiff1d(np.arange(len(names)), edges.sources[edges.sources != edges.targets])
    return [names[state] for state in unreachable], [names[state] for state in stuck.tolist()]
