"""Conversions to and from the objects of automata-lib, networkx and AALpy.

The names of states survive in both directions. Those libraries have one start state, plain symbols
and no don't-cares, so a machine that has more is adapted where that keeps its behaviour, and is
otherwise refused. Each conversion takes linear time, unless it must determinize an NFA.

A machine goes out as a `Diagram`, its list of states and edges, and comes in through a `Builder`.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import KIND_TITLES, MISSING, Kind, Machine
from dmmkit.data import alphabets, symbol_sets
from dmmkit.errors import MachineError, UsageError
from dmmkit.formats.source import Unfit
from dmmkit.formats.states.diagram import Builder, Diagram, Listed, distinct, plain_diagram
from dmmkit.formats.text.codes import spelled
from dmmkit.formats.values import as_states, is_a, native

if TYPE_CHECKING:
    import networkx


def _listed(machine: object) -> Listed:
    """A machine of ours or of another library, with its states listed."""
    if not isinstance(own := native(machine), Machine):
        raise UsageError(f"Expected a machine, not {type(machine).__name__}.")
    return as_states(own)


def _diagram(machine: Listed) -> Diagram:
    """The machine's states and edges, with one start state and an edge for each plain symbol."""
    machine.require_start()
    try:
        diagram = plain_diagram(machine).with_one_start()
    except Unfit as error:
        raise MachineError(f"The other library {error}") from None
    # An absent transition can be converted, but a don't-care output or next state cannot.
    has_open_bits = symbol_sets.has_sets(machine.output_alphabet)
    if has_open_bits or MISSING in diagram.outputs or MISSING in diagram.edges.targets:
        machine.require_specified()
    return diagram


def _outputs(diagram: Diagram) -> list[Any]:
    """Each state's output, or each edge's in a Mealy machine. An acceptor's are True and False."""
    return spelled(diagram.outputs, diagram.output_texts if diagram.has_outputs else (False, True))


def _fail(cause: str, line: int | None = None) -> MachineError:
    """The error for a `Builder`'s cause, which begins in lower case to follow a file's name."""
    return MachineError(cause[0].upper() + cause[1:])


def _name(state: object) -> str:
    """A name for another library's state, the same in every run."""
    if isinstance(state, set | frozenset):
        return "{" + ",".join(alphabets.sorted_alphabet(map(_name, state))) + "}"
    return "(" + ",".join(map(_name, state)) + ")" if isinstance(state, tuple) else str(state)


def to_automata_lib(machine: object) -> Any:
    """Convert an acceptor to an object of automata-lib.

    Parameters
    ----------
    machine : Machine
        A DFA, an NFA or a Boolean function, whose states are then listed.

    Returns
    -------
    automata.fa.dfa.DFA or automata.fa.nfa.NFA
        An NFA stays an NFA, and a DFA with missing transitions stays partial.

    Raises
    ------
    MachineError
        If the machine has outputs or don't-cares, or marks no start state.

    Examples
    --------
    >>> dmmkit.to_automata_lib(dmmkit.machine("regex:a*b")).accepts_input("aab")
    True
    """
    from automata.fa import dfa, nfa

    diagram = _diagram(listed := _listed(machine))
    listed.require_answers()  # This refuses an event machine, which has only transitions.
    if not listed.is_acceptor:
        raise MachineError(f"automata-lib has acceptors, but no {listed.title}s.")
    names, symbols = list(diagram.names), diagram.edges.symbols
    moves: dict[str, dict[str, Any]] = {name: {} for name in names}
    for source, symbol, target in diagram.moves():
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
    """Convert a DFA or an NFA of automata-lib to an `Automaton`.

    Parameters
    ----------
    machine : automata.fa.dfa.DFA or automata.fa.nfa.NFA
        An NFA is determinized. Symbols and the names of states become strings.

    Returns
    -------
    Automaton

    Raises
    ------
    UsageError
        If `machine` is of another type.

    Examples
    --------
    >>> from automata.fa.nfa import NFA
    >>> dmmkit.from_automata_lib(NFA.from_regex("a*b")).accepts("aab")
    True
    """
    if is_a(machine, "automata.fa.nfa", "NFA"):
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
    have_distinct_texts = set(map(type, rows)) in ({str}, {int})  # This saves time on large DFAs.
    names = list(map(str, rows)) if have_distinct_texts else distinct(map(_name, rows))
    start = number[machine.initial_state]
    if MISSING in cells:
        return Automaton(table, accepting, start, alphabet, names=names, partial=True)
    return Automaton.unchecked(table, accepting.reshape(-1, 1), start, alphabet, names=names)


def own_nfa(nfa: Any) -> Listed:
    """An automata-lib `NFA` as one of ours, with its states in the natural order of their names."""
    built = Builder("nfa", _fail, symbols=list(map(str, nfa.input_symbols)))
    name_of = {state: _name(state) for state in nfa.states}
    rank = alphabets.symbol_codes(alphabets.sorted_alphabet(name_of.values()))
    for state in sorted(name_of, key=lambda each: (rank[name_of[each]], type(each).__name__)):
        accepts = state in nfa.final_states
        built.state(state, name_of[state], accepts, is_start=state == nfa.initial_state)
    for state, source in built.positions.items():
        for symbol, ends in nfa.transitions.get(state, {}).items():
            for target in sorted(built.positions[end] for end in ends):
                built.edge(source, str(symbol), target)
    return built.machine()


def to_networkx(machine: object) -> "networkx.MultiDiGraph":
    """Convert a machine to a networkx graph, with a node for each state's name.

    Parameters
    ----------
    machine : Machine
        The states of a function or a circuit are listed.

    Returns
    -------
    networkx.MultiDiGraph
        The graph has the attributes `kind`, `start` and `alphabet`. A node has `accepting` or, in a
        Moore machine, `output`. Each transition is an edge with a `symbol` and, in a Mealy machine,
        an `output`.

    Raises
    ------
    MachineError
        If the machine has don't-cares, or marks no start state.

    Examples
    --------
    >>> graph = dmmkit.to_networkx(dmmkit.machine("u1 & u0"))
    >>> graph.number_of_nodes(), graph.number_of_edges()
    (4, 8)
    """
    import networkx

    diagram = _diagram(_listed(machine))
    kind, names = diagram.kind, list(diagram.names)
    graph = networkx.MultiDiGraph(
        kind=kind, start=names[diagram.starts[0]], alphabet=tuple(diagram.edges.symbols)
    )
    key = "output" if diagram.has_outputs else "accepting"
    outputs = [{key: output} for output in _outputs(diagram)]
    graph.add_nodes_from(names if kind in ("mealy", "events") else zip(names, outputs, strict=True))
    for edge, (source, symbol, target) in enumerate(diagram.moves()):
        output = outputs[edge] if kind == "mealy" else {}
        graph.add_edge(names[source], names[target], symbol=symbol, **output)
    return graph


def from_networkx(graph: "networkx.DiGraph", start: object = None) -> Listed:
    """Convert a directed networkx graph to a machine.

    Parameters
    ----------
    graph : networkx.DiGraph or networkx.MultiDiGraph
        It has the attributes that `to_networkx` writes. An edge's `label` may stand for `symbol`.
    start : node, optional
        The start state, if the graph has no attribute `start` or another is wanted.

    Returns
    -------
    Automaton or NFA
        An acceptor whose edges are nondeterministic gives an `NFA`.

    Raises
    ------
    MachineError
        If there is no start state, or a node or an edge lacks an attribute that it needs.

    Examples
    --------
    >>> import networkx
    >>> graph = networkx.DiGraph()
    >>> graph.add_node("done", accepting=True)
    >>> graph.add_edge("idle", "done", symbol="a")
    >>> dmmkit.from_networkx(graph, start="idle").accepts("a")
    True
    """
    if not is_a(graph, "networkx", "DiGraph"):
        raise UsageError(
            f"Expected a networkx DiGraph or MultiDiGraph, not {type(graph).__name__}."
        )
    start = graph.graph.get("start") if start is None else start
    if start not in graph:
        raise MachineError("The start must be a node, given as start= or graph.graph['start'].")
    kind = graph.graph.get("kind")
    if kind not in KIND_TITLES:
        if any("output" in data for _, _, data in graph.edges(data=True)):
            kind = "mealy"
        else:
            kind = "moore" if any("output" in data for data in graph.nodes.values()) else "dfa"
    if kind == "dfa" and not any("accepting" in data for data in graph.nodes.values()):
        raise MachineError("No node has the attribute 'accepting' or 'output'.")
    built = Builder(kind, _fail, symbols=list(map(str, graph.graph.get("alphabet", ()))))
    try:  # `place` is a node, or the two ends of an edge. The error below names it.
        for place, data in graph.nodes.items():
            output = data["output"] if kind == "moore" else data.get("accepting")
            built.state(place, _name(place), output, is_start=place == start)
        for *place, data in graph.edges(data=True):
            source, target = (built.positions[end] for end in place)
            symbol = data["label"] if "label" in data and "symbol" not in data else data["symbol"]
            built.edge(source, str(symbol), target, str(data["output"]) if kind == "mealy" else "")
    except KeyError as error:
        raise MachineError(f"The graph's {place!r} lacks the attribute {error}.") from None
    return built.machine()


def to_aalpy(machine: object) -> Any:
    """Convert a machine to an object of AALpy, which must be installed.

    Parameters
    ----------
    machine : Machine
        AALpy's acceptors are complete DFAs. So an NFA is determinized, and missing transitions lead
        to a dead state.

    Returns
    -------
    aalpy.automata.Dfa, MooreMachine or MealyMachine
        Its symbols and outputs are strings.

    Raises
    ------
    MachineError
        If the machine has don't-cares, or marks no start state.

    Examples
    --------
    >>> dfa = dmmkit.to_aalpy(dmmkit.machine("regex:a*b"))
    >>> dfa.execute_sequence(dfa.initial_state, "ab")
    [False, True]
    """
    try:
        from aalpy import automata
    except ImportError:
        raise UsageError("to_aalpy needs AALpy, which is optional: pip install aalpy") from None

    listed = _listed(machine).listed()
    listed.require_answers()
    diagram = _diagram(listed.completed() if listed.is_acceptor else listed)
    outputs = _outputs(diagram)
    if diagram.kind == "mealy":
        states = [automata.MealyState(name) for name in diagram.names]
    else:
        state_class = automata.DfaState if diagram.kind == "dfa" else automata.MooreState
        states = list(map(state_class, diagram.names, outputs))
    for edge, (source, symbol, target) in enumerate(diagram.moves()):
        states[source].transitions[symbol] = states[target]
        if diagram.kind == "mealy":
            states[source].output_fun[symbol] = outputs[edge]
    classes = {"dfa": automata.Dfa, "moore": automata.MooreMachine, "mealy": automata.MealyMachine}
    return classes[diagram.kind](states[diagram.starts[0]], states)


def from_aalpy(machine: Any) -> Automaton:
    """Convert a deterministic machine of AALpy to an `Automaton`.

    Parameters
    ----------
    machine : aalpy.automata.Dfa, MooreMachine or MealyMachine
        Its symbols, outputs and the names of its states become strings.

    Returns
    -------
    Automaton

    Raises
    ------
    UsageError
        If `machine` is of another type, such as a probabilistic one.

    Examples
    --------
    >>> from aalpy.automata import MealyMachine
    >>> toggle = {"off": {"press": ("lit", "on")}, "on": {"press": ("dark", "off")}}
    >>> dmmkit.from_aalpy(MealyMachine.from_state_setup(toggle)).run(["press", "press"])
    ['lit', 'dark']
    """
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
                raise MachineError(f"State {state.state_id!r} leads to a state outside `states`.")
            output = str(state.output_fun[symbol]) if kind == "mealy" else ""
            built.edge(source, str(symbol), built.positions[id(target)], output)
    return built.machine().listed()
