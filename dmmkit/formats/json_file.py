"""dmmkit's own file: one JSON object, with a version. Equal machines give equal bytes.

Version 1 holds a transition table with one start and plain symbols, an NFA, or a Boolean function.
Version 2 lists edges, or holds a circuit, and is written only for a machine that needs it.
Version 3 adds kinds: an event machine lists its edges as in version 2, and has no outputs. A
function with no formula is stored as a binary decision diagram (BDD). Reading checks every field's
type and range, because compiled kernels trust the arrays. JSON that is not ours goes to
`five_parts`.
"""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import SILENT
from dmmkit.automata.machine import KIND_TITLES, MISSING, Kind, Machine
from dmmkit.automata.probabilistic import ProbabilisticAutomaton
from dmmkit.automata.recode import canonical_symbols
from dmmkit.automata.sparse import SparseAutomaton
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.ranges import LAST_CHARACTER
from dmmkit.data.symbol_sets import CharacterClass, Cube
from dmmkit.errors import MachineError
from dmmkit.formats import json_netlist
from dmmkit.formats.functions.formula import equations_text
from dmmkit.formats.source import Source, Target, Unfit, shown
from dmmkit.formats.states import five_parts
from dmmkit.formats.states.diagram import (
    Builder,
    Diagram,
    Listed,
    diagram_of,
    edges_of,
    open_outputs,
)
from dmmkit.formats.text.codes import Codes, coded, spelled
from dmmkit.formats.values import as_states
from dmmkit.logic import bdd
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.combinational import Combinational
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.syntax.parser import parse

FORMAT, VERSIONS = "dmmkit-machine", (1, 2, 3)
_KINDS = (*KIND_TITLES, "function", "circuit", "netlist", "combinational", "probabilistic")
_TYPE_NAMES = {int: "whole number", str: "string", list: "list", dict: "object"}
Fields = dict[str, Any]
T = TypeVar("T")


def write(machine: Machine, target: Target) -> str:
    if isinstance(machine, MappingFunction):
        fields = {"version": 1, "kind": "function", **_function_fields(machine)}
    elif isinstance(machine, Combinational):
        outputs = {name: _function_fields(each) for name, each in machine.functions.items()}
        fields = {
            "version": 2,
            "kind": "combinational",
            "inputs": machine.inputs,
            "outputs": outputs,
        }
    elif isinstance(machine, Circuit):
        fields = _circuit_fields(machine)
    elif isinstance(machine, ProbabilisticAutomaton):
        fields = _probabilistic_fields(machine)
    else:
        fields = _listed_fields(as_states(machine))
    return _text({"format": FORMAT, **fields}) + "\n"


def _circuit_fields(circuit: Circuit) -> Fields:
    if circuit.design is None:
        with suppress(Unfit):
            return {"version": 2, "kind": "circuit", "equations": equations_text(circuit, "; ")}
    return {"version": 3, "kind": "netlist", **json_netlist.fields_of(circuit)}


def _text(value: object, indent: str = "") -> str:
    """JSON with a line for each key, however long its list."""
    if not (isinstance(value, dict) and value):
        plain = value.tolist() if isinstance(value, np.ndarray) else value
        return json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
    lines = [f"{indent}  {_text(key)}: {_text(each, indent + '  ')}" for key, each in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def _listed_fields(machine: Listed) -> Fields:
    if isinstance(machine, Automaton) and _fits_a_table(machine):
        return _table_fields(canonical_symbols(machine))
    diagram = diagram_of(machine)
    edges, n_states = diagram.edges, len(diagram.names)
    alphabet = list(map(_label, edges.symbols))
    fields: Fields = {"version": 2, "kind": diagram.kind, "alphabet": alphabet, "states": n_states}
    if not isinstance(machine, Automaton) or machine.given_names is not None:
        fields["names"] = list(diagram.names)
    if (
        diagram.kind == "nfa"
        and len(diagram.starts) == 1
        and not symbol_sets.has_sets(edges.symbols)
    ):
        fields |= {"version": 1, "start": diagram.starts[0]}
        moves = list(diagram.moves(edges.symbols, ""))
        return fields | {"edges": moves, "accepting": np.flatnonzero(diagram.outputs)}
    fields["starts"] = list(diagram.starts)
    fields["edges"] = {"from": edges.sources, "symbol": edges.labels, "to": edges.targets}
    if machine.is_event_machine:
        return fields | {"version": 3}
    fields["output_alphabet"] = list(map(_label, machine.output_alphabet))
    return fields | {"outputs": diagram.outputs}


def _fits_a_table(machine: Automaton) -> bool:
    """Whether version 1, whose only don't-cares are a Mealy machine's, can hold the machine."""
    labels, texts = (*machine.symbols, *machine.output_alphabet), list(machine.output_alphabet)
    if (
        isinstance(machine, SparseAutomaton)
        or symbol_sets.has_sets(labels)
        or not machine.has_start
        or machine.is_event_machine
    ):
        return False
    unspecified = machine.outputs[: machine.written_states] == MISSING
    if machine.kind != "mealy":
        return not unspecified.any()
    gaps = machine.written_transitions == MISSING
    return bool((unspecified == gaps).all()) and _opened(texts, machine.alphabet) == texts


def _opened(outputs: list[str], alphabet: alphabets.Alphabet) -> list[str | None]:
    """In version 1, a Mealy machine with bits in and out has its don't-cares as dashes."""
    return open_outputs(outputs, "" if "".join(alphabet).strip("01") else "-")


def _label(label: str) -> object:
    """A symbol as it is, or a set of symbols as an object that says what kind of set it is."""
    if isinstance(label, CharacterClass):
        return {"characters": label.ranges}
    return {"cube": label} if isinstance(label, Cube) else label


def _table_fields(machine: Automaton) -> Fields:
    """Version 1's fields: a column of next states for each symbol, and the outputs."""
    n_states, alphabet = machine.written_states, machine.alphabet
    fields: Fields = {"version": 1, "kind": machine.kind, "alphabet": alphabet, "states": n_states}
    if machine.given_names is not None:
        fields["names"] = machine.names[:n_states]
    columns, outputs = machine.written_transitions.T, machine.outputs[:n_states]
    fields |= {"start": machine.start, "transitions": dict(zip(alphabet, columns, strict=True))}
    if machine.kind == "dfa":
        return fields | {"accepting": np.flatnonzero(outputs)}
    texts = [spelled(column, [*machine.output_alphabet, None]) for column in outputs.T]
    if machine.kind == "moore":
        return fields | {"outputs": texts[0]}
    return fields | {"outputs": dict(zip(alphabet, texts, strict=True))}


def _probabilistic_fields(machine: ProbabilisticAutomaton) -> Fields:
    """A row for each state, with a column for each symbol and then, except in `next`, the stop."""
    fields: Fields = {"version": 3, "kind": "probabilistic", "alphabet": machine.alphabet}
    if machine.given_names is not None:
        fields["names"] = machine.names[: machine.written_states]
    fields |= {"start": machine.start, "next": machine.targets}
    fields |= {"probabilities": machine.probabilities, "seen": machine.seen.astype(int)}
    return fields | {"held_out": sorted(machine.held_out.items())}


def _probabilistic(fields: Fields) -> ProbabilisticAutomaton:
    return ProbabilisticAutomaton(
        _list(fields, "next", list),
        _list(fields, "probabilities", list),
        _field(fields, "start", int),
        _list(fields, "alphabet", str),
        names=_list(fields, "names", str) if "names" in fields else None,
        seen=fields.get("seen"),
        held_out=fields.get("held_out", ()),
    )


def _function_fields(function: MappingFunction) -> Fields:
    fields: Fields = {"depth": function.depth, "start": function.start}
    if function.columns:
        fields["columns"] = function.columns
    if function.written:
        fields["formula"] = str(function.written)
    tables = {"function": None if function.written else function.root}
    for key, root in (tables | {"dont_care": function.dont_care}).items():
        if root is not None:
            table = bdd.node_table(root)
            fields[key] = {"nodes": table.rows[2:], "root": table.root}
    return fields


def read(source: Source) -> Machine:
    try:
        fields = json.loads(source.text)
    except json.JSONDecodeError as error:
        raise source.error(f"this is not JSON: {error.msg.lower()}.", error.lineno) from None
    except (RecursionError, ValueError):
        raise source.error("the JSON nests too deeply, or a number is too long.") from None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        return five_parts.machine(fields, source)
    if (version := _field(fields, "version", int)) not in VERSIONS:
        raise source.error(
            f"the file has version {shown(version)}, and this dmmkit reads up to {VERSIONS[-1]}. "
            "A newer dmmkit may read it."
        )
    match kind := _field(fields, "kind", str):
        case "function":
            return _function(fields)
        case "circuit":
            # A saved register has an equation of its own, so any other name is an input.
            return parse(_field(fields, "equations", str), infer_flip_flops=False)
        case "netlist":
            return json_netlist.circuit_of(fields)
        case "probabilistic":
            return _probabilistic(fields)
        case "combinational":
            outputs = _field(fields, "outputs", dict)
            functions = {name: _function(_field(outputs, name, dict)) for name in outputs}
            return Combinational(_list(fields, "inputs", str), functions)
        case "dfa" | "nfa" | "moore" | "mealy" | "events":
            return _listed(fields, kind, source)
    raise MachineError(f'"kind" must be one of {", ".join(_KINDS)}, not {shown(kind)}.')


def _listed(fields: Fields, kind: Kind, source: Source) -> Listed:
    """A machine with listed states, from a file of any version."""
    n_states = _field(fields, "states", int)
    # A machine with no symbols has no list that a false count would contradict, so bound it here.
    if not 0 < n_states <= max(len(source.text), 2**20):
        raise MachineError(f'The file and its {shown(n_states)} "states" do not fit.')
    names = None
    if "names" in fields or kind == "nfa":
        names = _list(fields, "names", str, n_states)
        if len(set(names)) < n_states:
            raise MachineError('"names" repeats a name.')
    if kind == "events":  # It is held as the acceptor of all that it allows.
        fields = fields | {"output_alphabet": ["0", "1"], "outputs": [1] * n_states}
    if fields["version"] > 1 or kind == "events":
        diagram = _diagram(fields, kind, names or [""] * n_states)
    else:
        alphabet = alphabets.sorted_alphabet(alphabets.as_alphabet(_list(fields, "alphabet", str)))
        if not 0 <= (start := _field(fields, "start", int)) < n_states:
            raise MachineError(f'"start" {shown(start)} and "states" {n_states} do not fit.')
        accepting = np.zeros(n_states, bool)
        if kind in ("dfa", "nfa"):
            accepting[_states(fields, "accepting", 0, n_states)] = True
        if kind == "nfa":
            return _nfa(fields, Builder(kind, source.error, symbols=list(alphabet)), accepting)
        columns = _columns(fields, "transitions", alphabet)
        rows = [_states(columns, symbol, MISSING, n_states, n_states) for symbol in alphabet]
        table = np.array(rows, np.int32).reshape(len(alphabet), n_states).T
        if kind == "dfa":
            return Automaton(table, accepting, start, alphabet, names=names, partial=True)
        sources, labels = np.nonzero(table != MISSING)
        edges = edges_of(alphabet, sources, labels, table[sources, labels])
        outputs = _table_outputs(fields, kind, table, alphabet)
        diagram = Diagram(kind, names or [""] * n_states, [start], edges, *outputs)
    machine = diagram.machine(source.error)
    return machine.named(None) if names is None and isinstance(machine, Automaton) else machine


def _table_outputs(
    fields: Fields, kind: Kind, table: Codes, alphabet: alphabets.Alphabet
) -> tuple[Codes, list[str | None]]:
    """Version 1's outputs of the states or of the transitions, as codes and their texts."""
    if kind == "moore":
        codes, texts = coded(_list(fields, "outputs", str, len(table)))
        return codes, list(texts)
    columns = _columns(fields, "outputs", alphabet)
    flat = [text for s in alphabet for text in _list(columns, s, str, len(table), type(None))]
    codes, given = coded(flat, [None])
    codes = codes.reshape(table.T.shape).T - 1
    if ((codes == MISSING) != (table == MISSING)).any():
        raise MachineError("An output must be null just where its transition is -1.")
    return codes[table != MISSING], _opened(list(map(str, given[1:])), alphabet)


def _nfa(fields: Fields, built: Builder, accepting: Codes) -> Listed:
    for state, name in enumerate(fields["names"]):
        built.state(state, name, accepting[state], state == fields["start"])
    states, symbols = range(len(accepting)), {"", *built.symbols}
    for edge in _list(fields, "edges", list):
        match edge:
            case [int(a), str(symbol), int(b)] if a in states and b in states and symbol in symbols:
                built.edge(a, symbol, b)
            case _:
                raise MachineError("Each edge must be [state, symbol of the alphabet, state].")
    return built.machine()


def _diagram(fields: Fields, kind: Kind, names: list[str]) -> Diagram:
    """Version 2's states and edges."""
    symbols, texts = (
        list(map(_set_or_symbol, _field(fields, key, list)))
        for key in ("alphabet", "output_alphabet")
    )
    bits = all(len(s) == len(symbols[0]) and not s.strip("01-") for s in symbols)
    if "" in symbols or (symbol_sets.has_sets(symbols, Cube) and not bits):
        raise MachineError('"alphabet" has an empty symbol, or cubes of several widths.')
    if kind in ("dfa", "nfa") and texts != ["0", "1"]:
        raise MachineError('An acceptor\'s "output_alphabet" is ["0", "1"].')
    lists, mealy = _field(fields, "edges", dict), kind == "mealy"
    sources = _states(lists, "from", 0, len(names))
    labels = _states(lists, "symbol", SILENT, len(symbols), len(sources))
    targets = _states(lists, "to", MISSING * mealy, len(names), len(sources))
    outputs = _states(fields, "outputs", MISSING, len(texts), len(sources if mealy else names))
    starts = _states(fields, "starts", 0, len(names)).tolist()
    return Diagram(kind, names, starts, edges_of(symbols, sources, labels, targets), outputs, texts)


def _set_or_symbol(label: object) -> str:
    match label:
        case str(symbol):
            return symbol
        case {"cube": str(text)} if text and not text.strip("01-"):
            return symbol_sets.cube(text)
        case {"characters": [_, *_] as ranges} if all(map(_is_range, ranges)):
            return symbol_sets.characters(map(tuple, ranges))
    raise MachineError(f'Expected a symbol, a "cube" or "characters", not {shown(label)}.')


def _is_range(pair: object) -> bool:
    match pair:
        case [int(low), int(high)]:
            return 0 <= low <= high <= LAST_CHARACTER
    return False


def _function(fields: Fields) -> MappingFunction:
    depth, start = _field(fields, "depth", int), _field(fields, "start", str)
    if "formula" not in fields:
        function = MappingFunction(_bdd(fields, "function", depth), depth, start)
    elif isinstance(parsed := parse(_field(fields, "formula", str), depth, start), MappingFunction):
        function = parsed
    else:
        raise MachineError('"formula" must be a function of one input.')
    if "columns" in fields:
        function = replace(function, columns=tuple(_list(fields, "columns", str, depth + 1)))
    if "dont_care" in fields:  # A formula may be 1 on these windows, and they are still open.
        free = _bdd(fields, "dont_care", depth)
        return replace(function, built=function.root & ~free, dont_care=free)
    return function


@bdd.limited()
def _bdd(fields: Fields, key: str, depth: int) -> bdd.Bdd:
    """The BDD under a key. Nodes 0 and 1 are the constants, and the listed ones count from 2."""
    table = _field(fields, key, dict)
    rows = [(bdd.TERMINAL, 0, 0), (bdd.TERMINAL, 1, 1)]
    for node in _list(table, "nodes", list):
        match node:
            case [int(delay), int(low), int(high)] if (
                0 <= min(low, high) <= max(low, high) < len(rows)
                and max(rows[low][0], rows[high][0]) < delay < depth
            ):
                rows.append((delay, low, high))
            case _:
                raise MachineError(
                    f'Node {len(rows)} of "{key}" must be [delay, low, high], with a delay '
                    "below the depth and with earlier nodes, of newer taps, for children."
                )
    if not 0 <= _field(table, "root", int) < len(rows):
        raise MachineError(f'The "root" of "{key}" is not one of its nodes.')
    return bdd.from_node_table(bdd.NodeTable(rows, table["root"]))


def _field(fields: Fields, key: str, kind: type[T]) -> T:
    """The value under a key, which must be of exactly this type."""
    if type(fields.get(key)) is not kind:
        raise MachineError(f"The key {shown(key)} must hold a JSON {_TYPE_NAMES[kind]}.")
    return fields[key]


def _list(
    fields: Fields, key: str, kind: type[T], length: int | None = None, *also: type
) -> list[T]:
    """The list under a key, whose entries are of the type `kind` or of one in `also`."""
    values = _field(fields, key, list)
    if not set(map(type, values)) <= {kind, *also}:
        raise MachineError(f"Each entry of {shown(key)} must be a {_TYPE_NAMES[kind]}.")
    if length is not None and len(values) != length:
        raise MachineError(f"{shown(key)} has {len(values):,} entries where {length:,} belong.")
    return values


def _states(fields: Fields, key: str, least: int, end: int, length: int | None = None) -> Codes:
    """The list of positions under a key, each from `least` up to but not including `end`."""
    states = np.array(_list(fields, key, int, length))
    if states.size and not least <= states.min() <= states.max() < end:
        raise MachineError(f"{shown(key)} names one that is not between 0 and {end - 1}.")
    return states.astype(np.int32)


def _columns(fields: Fields, key: str, alphabet: alphabets.Alphabet) -> Fields:
    """The object under a key, which must have an entry for each symbol."""
    columns = _field(fields, key, dict)
    if columns.keys() != set(alphabet):
        raise MachineError(
            f'"{key}" must have a list for each symbol of the alphabet, and no more.'
        )
    return columns
