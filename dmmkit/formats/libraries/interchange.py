"""To and from the objects of automata-lib, networkx and AALpy. State names survive."""

from typing import Any

import numpy as np

from dmmkit.automata.automaton import KIND_TITLES, MISSING, Automaton
from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets
from dmmkit.errors import MachineError, UsageError
from dmmkit.formats.states.diagram import (
    Builder,
    Diagram,
    LaterNames,
    diagram_of,
    distinct,
    from_table,
    name_text,
    spelled,
)
from dmmkit.formats.values import as_content, content_of, is_a, native


def _diagram(machine: Any) -> Diagram:
    machine = native(machine)
    if content_of(machine) == "sample":
        raise UsageError("Expected a machine, not a sample.")
    return diagram_of(as_content(machine, ("states",)))


def _fail(cause: str, line: int | None = None) -> MachineError:
    return MachineError(cause[0].upper() + cause[1:])


def to_automata_lib(machine: Any) -> Any:
    """An automata-lib `DFA`, partial if the machine was, or its `NFA`."""
    from automata.fa.dfa import DFA
    from automata.fa.nfa import NFA

    diagram = _diagram(machine)
    if diagram.kind == "nfa":
        choices: dict[str, dict[str, set[str]]] = {name: {} for name in diagram.names}
        for source, symbol, target in diagram.edges():
            choices[diagram.names[source]].setdefault(symbol, set()).add(diagram.names[target])
        return NFA(
            states=set(choices),
            input_symbols=set(diagram.alphabet),
            transitions=choices,
            initial_state=diagram.names[diagram.starts[0]],
            final_states=set(spelled(diagram.outputs.nonzero()[0], diagram.names)),
        )
    if diagram.kind != "dfa":
        raise MachineError(f"automata-lib has acceptors, but no {KIND_TITLES[diagram.kind]}s.")
    names = list(diagram.names)
    moves: dict[str, dict[str, str]] = {name: {} for name in names}
    for source, symbol, target in diagram.edges():
        moves[names[source]][symbol] = names[target]
    return DFA(
        states=set(names),
        input_symbols=set(diagram.symbols),
        transitions=moves,
        initial_state=names[diagram.starts[0]],
        final_states=set(spelled(diagram.outputs.nonzero()[0], names)),
        allow_partial=len(diagram.sources) < len(names) * len(diagram.symbols),
    )


def from_automata_lib(machine: Any) -> Any:
    """The `Automaton` of an automata-lib `DFA`, or of an `NFA` once it is determinized."""
    if is_a(machine, "automata.fa.nfa", "NFA"):
        return nfa_of(machine).listed()
    if not is_a(machine, "automata.fa.dfa", "DFA"):
        raise UsageError(f"Expected an automata-lib DFA or NFA, not {type(machine).__name__}.")
    # The table's order is the one that its author chose; the set of states has none.
    rows = {state: row for state, row in machine.transitions.items() if state in machine.states}
    number = {state: position for position, state in enumerate(rows)}
    symbol_of = {str(symbol): symbol for symbol in machine.input_symbols}
    alphabet = alphabets.sorted_alphabet(symbol_of)
    symbols = [symbol_of[text] for text in alphabet]
    cells = [number[row[s]] if s in row else MISSING for row in rows.values() for s in symbols]
    table = np.array(cells, np.int32).reshape(len(rows), len(symbols))
    accepting = np.array([state in machine.final_states for state in rows], np.int32)
    names = LaterNames(len(rows), lambda: distinct([name_text(state) for state in rows]))
    start = number[machine.initial_state]
    if MISSING in cells:
        return from_table("dfa", table, accepting, alphabets.BINARY, start, alphabet, names)
    return Automaton.unchecked(table, accepting.reshape(-1, 1), start, alphabet, names=names)


def nfa_of(nfa: Any) -> Any:
    """Our own form of an automata-lib `NFA`."""
    built = Builder("nfa", _fail)
    name_of = {state: name_text(state) for state in nfa.states}
    rank = alphabets.symbol_codes(alphabets.sorted_alphabet(name_of.values()))
    for state in sorted(name_of, key=lambda s: (rank[name_of[s]], type(s).__name__)):
        built.state(state, name_of[state], state in nfa.final_states, state == nfa.initial_state)
    for symbol in nfa.input_symbols:
        built.symbol(str(symbol))
    for state, source in built.positions.items():
        for symbol, ends in nfa.transitions.get(state, {}).items():
            for target in sorted(built.positions[end] for end in ends):
                built.edge(source, str(symbol), target)
    return built.machine()


def to_networkx(machine: Any) -> Any:
    """A `MultiDiGraph` on the states' names, with an edge for each transition.

    The graph has `kind`, `start` and `alphabet`; a node has `accepting` or, in a Moore machine,
    `output`; an edge has `symbol` and, in a Mealy machine, `output`.
    """
    import networkx

    diagram = _diagram(machine)
    kind, names = diagram.kind, list(diagram.names)
    graph = networkx.MultiDiGraph(
        kind=kind, start=names[diagram.starts[0]], alphabet=diagram.alphabet
    )
    key = "output" if kind in ("moore", "mealy") else "accepting"
    texts = diagram.output_texts if key == "output" else (False, True)
    outputs = [{key: output} for output in spelled(diagram.outputs, texts)]
    graph.add_nodes_from(names if kind == "mealy" else zip(names, outputs, strict=True))
    for edge, (source, symbol, target) in enumerate(diagram.edges()):
        output = outputs[edge] if kind == "mealy" else {}
        graph.add_edge(names[source], names[target], symbol=symbol, **output)
    return graph


def from_networkx(graph: Any, start: Any = None) -> Any:
    """The machine of a directed graph with the attributes of `to_networkx`.

    `label` may stand for an edge's `symbol`, and `start` for the graph's own.
    """
    if not is_a(graph, "networkx", "DiGraph"):
        raise UsageError(
            f"Expected a networkx DiGraph or MultiDiGraph, not {type(graph).__name__}."
        )
    start = graph.graph.get("start") if start is None else start
    if start not in graph:
        raise MachineError("The start must be a node, given as start= or graph.graph['start'].")
    kind = graph.graph.get("kind")
    if kind not in ("dfa", "nfa", "moore", "mealy"):
        if any("output" in data for _, _, data in graph.edges(data=True)):
            kind = "mealy"
        else:
            kind = "moore" if any("output" in data for data in graph.nodes.values()) else "dfa"
    if kind == "dfa" and not any("accepting" in data for data in graph.nodes.values()):
        raise MachineError("No node has the attribute 'accepting' or 'output'.")
    built = Builder(kind, _fail)
    for symbol in graph.graph.get("alphabet", ()):
        built.symbol(str(symbol))
    try:
        for place, data in graph.nodes.items():
            output = data["output"] if kind == "moore" else data.get("accepting")
            built.state(place, name_text(place), output, place == start)
        for *place, data in graph.edges(data=True):
            source, target = (built.positions[end] for end in place)
            symbol = data["label"] if "label" in data and "symbol" not in data else data["symbol"]
            built.edge(source, str(symbol), target, data["output"] if kind == "mealy" else "")
    except KeyError as error:
        raise MachineError(f"The graph's {place!r} lacks the attribute {error}.") from None
    return built.machine()


def to_aalpy(machine: Any) -> Any:
    """An AALpy `Dfa`, `MooreMachine` or `MealyMachine`, whose symbols and outputs are strings.

    AALpy's acceptors are complete, so an NFA is determinized and an added dead state is kept.
    """
    from aalpy import automata

    machine = native(machine)
    machine = machine.listed() if isinstance(machine, Machine) else machine
    if getattr(machine, "kind", None) == "dfa":
        machine = machine.changed(added_dead=False)
    diagram = _diagram(machine)
    texts = (False, True) if diagram.kind == "dfa" else diagram.output_texts
    outputs = spelled(diagram.outputs, texts)
    if diagram.kind == "mealy":
        states = [automata.MealyState(name) for name in diagram.names]
    else:
        state_class = automata.DfaState if diagram.kind == "dfa" else automata.MooreState
        states = list(map(state_class, diagram.names, outputs))
    for edge, (source, symbol, target) in enumerate(diagram.edges()):
        states[source].transitions[symbol] = states[target]
        if diagram.kind == "mealy":
            states[source].output_fun[symbol] = outputs[edge]
    classes = {"dfa": automata.Dfa, "moore": automata.MooreMachine, "mealy": automata.MealyMachine}
    return classes[diagram.kind](states[diagram.starts[0]], states)


def from_aalpy(machine: Any) -> Any:
    """The `Automaton` of an AALpy `Dfa`, `MooreMachine` or `MealyMachine`."""
    classes = {"Dfa": "dfa", "MooreMachine": "moore", "MealyMachine": "mealy"}
    kind = next((k for name, k in classes.items() if is_a(machine, "aalpy.automata", name)), None)
    if kind is None:
        raise UsageError(
            f"Expected AALpy's Dfa, MooreMachine or MealyMachine, not {type(machine).__name__}."
        )
    built = Builder(kind, _fail)
    for state in machine.states:
        output = None if kind == "mealy" else state.output
        built.state(id(state), name_text(state.state_id), output, state is machine.initial_state)
    for source, state in enumerate(machine.states):
        for symbol, target in state.transitions.items():
            if id(target) not in built.positions:
                raise MachineError(
                    f"State {state.state_id!r} leads to one that is not in `states`."
                )
            output = state.output_fun[symbol] if kind == "mealy" else ""
            built.edge(source, str(symbol), built.positions[id(target)], output)
    return built.machine()
