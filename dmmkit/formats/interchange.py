"""To and from the objects of automata-lib, networkx and AALpy. State names survive."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import KIND_TITLES, MISSING, Kind, Machine
from dmmkit.automata.nfa import NFA
from dmmkit.data import alphabets
from dmmkit.errors import MachineError, UsageError
from dmmkit.formats.source import Unfit
from dmmkit.formats.states.diagram import EPSILON, Builder, Diagram, Listed, distinct, plain_diagram
from dmmkit.formats.text.codes import spelled
from dmmkit.formats.values import as_states, is_a, native

if TYPE_CHECKING:
    import networkx


def _listed(machine: object) -> Listed:
    if not isinstance(own := native(machine), Machine):
        raise UsageError(f"Expected a machine, not {type(machine).__name__}.")
    return as_states(own)


def _diagram(machine: Listed) -> Diagram:
    """Other libraries have one start, plain symbols and, but for gaps, no don't-cares."""
    machine.require_start()
    try:
        diagram = plain_diagram(machine).with_one_start()
    except Unfit as error:
        raise MachineError(f"The other library {error}") from None
    texts = set(map(type, machine.output_alphabet))
    if MISSING in diagram.outputs or MISSING in diagram.edges.targets or texts - {str}:
        machine.require_specified()
    return diagram


def _moves(diagram: Diagram) -> list[tuple[int, str, int]]:
    return list(diagram.moves(diagram.edges.symbols, EPSILON))


def _fail(cause: str, line: int | None = None) -> MachineError:
    return MachineError(cause[0].upper() + cause[1:])


def _name(state: object) -> str:
    """A name for another library's state, the same in every run."""
    if isinstance(state, set | frozenset):
        return "{" + ",".join(alphabets.sorted_alphabet(map(_name, state))) + "}"
    return "(" + ",".join(map(_name, state)) + ")" if isinstance(state, tuple) else str(state)


def to_automata_lib(machine: object) -> Any:
    """An automata-lib `NFA`, or `DFA`, which is partial if the machine was."""
    from automata.fa import dfa, nfa

    diagram = _diagram(_listed(machine))
    if diagram.kind not in ("dfa", "nfa"):
        raise MachineError(f"automata-lib has acceptors, but no {KIND_TITLES[diagram.kind]}s.")
    names, symbols = list(diagram.names), diagram.edges.symbols
    moves: dict[str, dict[str, Any]] = {name: {} for name in names}
    for source, symbol, target in _moves(diagram):
        if diagram.kind == "dfa":
            moves[names[source]][symbol] = names[target]
        else:
            moves[names[source]].setdefault(symbol, set()).add(names[target])
    parts: dict[str, Any] = {
        "states": set(names),
        "input_symbols": set(symbols),
        "transitions": moves,
        "initial_state": names[diagram.starts[0]],
        "final_states": set(spelled(diagram.outputs.nonzero()[0], names)),
    }
    if diagram.kind == "nfa":
        return nfa.NFA(**parts)
    return dfa.DFA(**parts, allow_partial=diagram.edges.size < len(names) * len(symbols))


def from_automata_lib(machine: Any) -> Automaton:
    """The `Automaton` of an automata-lib `DFA`, or of an `NFA` once it is determinized."""
    if isinstance(machine, NFA) or is_a(machine, "automata.fa.nfa", "NFA"):
        return _listed(machine).listed()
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
    plain = set(map(type, rows)) in ({str}, {int})
    names = list(map(str, rows)) if plain else distinct(map(_name, rows))
    start = number[machine.initial_state]
    if MISSING in cells:
        return Automaton(table, accepting, start, alphabet, names=names, partial=True)
    return Automaton.unchecked(table, accepting.reshape(-1, 1), start, alphabet, names=names)


def own_nfa(nfa: Any) -> Listed:
    """dmmkit's `NFA` for automata-lib's."""
    built = Builder("nfa", _fail, symbols=list(map(str, nfa.input_symbols)))
    name_of = {state: _name(state) for state in nfa.states}
    rank = alphabets.symbol_codes(alphabets.sorted_alphabet(name_of.values()))
    for state in sorted(name_of, key=lambda s: (rank[name_of[s]], type(s).__name__)):
        built.state(state, name_of[state], state in nfa.final_states, state == nfa.initial_state)
    for state, source in built.positions.items():
        for symbol, ends in nfa.transitions.get(state, {}).items():
            for target in sorted(built.positions[end] for end in ends):
                built.edge(source, str(symbol), target)
    return built.machine()


def to_networkx(machine: object) -> "networkx.MultiDiGraph":
    """A `MultiDiGraph` on the states' names, with an edge for each transition.

    The graph has `kind`, `start` and `alphabet`; a node has `accepting` or, in a Moore machine,
    `output`; an edge has `symbol` and, in a Mealy machine, `output`.
    """
    import networkx

    diagram = _diagram(_listed(machine))
    kind, names = diagram.kind, list(diagram.names)
    graph = networkx.MultiDiGraph(
        kind=kind, start=names[diagram.starts[0]], alphabet=tuple(diagram.edges.symbols)
    )
    key = "output" if kind in ("moore", "mealy") else "accepting"
    texts: Sequence[object] = diagram.output_texts if key == "output" else (False, True)
    outputs = [{key: output} for output in spelled(diagram.outputs, texts)]
    graph.add_nodes_from(names if kind == "mealy" else zip(names, outputs, strict=True))
    for edge, (source, symbol, target) in enumerate(_moves(diagram)):
        output = outputs[edge] if kind == "mealy" else {}
        graph.add_edge(names[source], names[target], symbol=symbol, **output)
    return graph


def from_networkx(graph: "networkx.DiGraph", start: object = None) -> Listed:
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
    built = Builder(kind, _fail, symbols=list(map(str, graph.graph.get("alphabet", ()))))
    try:
        for place, data in graph.nodes.items():
            output = data["output"] if kind == "moore" else data.get("accepting")
            built.state(place, _name(place), output, place == start)
        for *place, data in graph.edges(data=True):
            source, target = (built.positions[end] for end in place)
            symbol = data["label"] if "label" in data and "symbol" not in data else data["symbol"]
            built.edge(source, str(symbol), target, str(data["output"]) if kind == "mealy" else "")
    except KeyError as error:
        raise MachineError(f"The graph's {place!r} lacks the attribute {error}.") from None
    return built.machine()


def to_aalpy(machine: object) -> Any:
    """An AALpy `Dfa`, `MooreMachine` or `MealyMachine`, whose symbols and outputs are strings.

    AALpy's acceptors are complete, so an NFA is determinized and an added dead state is kept.
    """
    try:
        from aalpy import automata
    except ImportError:
        raise UsageError("to_aalpy needs AALpy, which is optional: pip install aalpy") from None

    listed = _listed(machine).listed()
    diagram = _diagram(listed.changed(added_dead=False) if listed.kind == "dfa" else listed)
    texts: Sequence[object] = (False, True) if diagram.kind == "dfa" else diagram.output_texts
    outputs = spelled(diagram.outputs, texts)
    if diagram.kind == "mealy":
        states = [automata.MealyState(name) for name in diagram.names]
    else:
        state_class = automata.DfaState if diagram.kind == "dfa" else automata.MooreState
        states = list(map(state_class, diagram.names, outputs))
    for edge, (source, symbol, target) in enumerate(_moves(diagram)):
        states[source].transitions[symbol] = states[target]
        if diagram.kind == "mealy":
            states[source].output_fun[symbol] = outputs[edge]
    classes = {"dfa": automata.Dfa, "moore": automata.MooreMachine, "mealy": automata.MealyMachine}
    return classes[diagram.kind](states[diagram.starts[0]], states)


def from_aalpy(machine: Any) -> Automaton:
    """The `Automaton` of an AALpy `Dfa`, `MooreMachine` or `MealyMachine`."""
    classes: dict[str, Kind] = {"Dfa": "dfa", "MooreMachine": "moore", "MealyMachine": "mealy"}
    kind = next((k for name, k in classes.items() if is_a(machine, "aalpy.automata", name)), None)
    if kind is None:
        raise UsageError(
            f"Expected AALpy's Dfa, MooreMachine or MealyMachine, not {type(machine).__name__}."
        )
    built = Builder(kind, _fail)
    for state in machine.states:
        output = None if kind == "mealy" else state.output
        built.state(id(state), _name(state.state_id), output, state is machine.initial_state)
    for source, state in enumerate(machine.states):
        for symbol, target in state.transitions.items():
            if id(target) not in built.positions:
                raise MachineError(
                    f"State {state.state_id!r} leads to one that is not in `states`."
                )
            output = str(state.output_fun[symbol]) if kind == "mealy" else ""
            built.edge(source, str(symbol), built.positions[id(target)], output)
    return built.machine().listed()
