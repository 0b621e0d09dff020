"""dmmkit's own file: one JSON object, with a version. Equal machines give equal bytes."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from dmmkit.automata.automaton import MISSING, Automaton
from dmmkit.automata.recode import canonical_symbols
from dmmkit.data import alphabets
from dmmkit.errors import MachineError
from dmmkit.formats.source import Source, shown
from dmmkit.formats.states.diagram import Builder, Codes, coded, diagram_of, from_table, spelled
from dmmkit.formats.values import content_of, is_nfa

FORMAT, VERSION = "dmmkit-machine", 1
_KINDS = ("dfa", "nfa", "moore", "mealy", "function")
_TYPE_NAMES = {int: "whole number", str: "string", list: "list", dict: "object"}
Fields = dict[str, Any]


def write(value: Any, path: Path) -> str:
    if content_of(value) == "function":
        fields = _function_fields(value)
    else:
        fields = _nfa_fields(value) if is_nfa(value) else _automaton_fields(value)
    return _text({"format": FORMAT, "version": VERSION, **fields}) + "\n"


def _text(value: Any, indent: str = "") -> str:
    """JSON with a line for each key, however long its list."""
    if not (isinstance(value, dict) and value):
        plain = value.tolist() if isinstance(value, np.ndarray) else value
        return json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
    lines = [f"{indent}  {_text(key)}: {_text(each, indent + '  ')}" for key, each in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def _automaton_fields(machine: Automaton) -> Fields:
    machine, n_states = canonical_symbols(machine), machine.written_states
    fields: Fields = {"kind": machine.kind, "alphabet": machine.alphabet, "states": n_states}
    if machine.given_names is not None:
        fields["names"] = machine.names[:n_states]
    table, outputs = machine.transitions[:n_states], machine.outputs[:n_states]
    columns = np.where(table < n_states, table, MISSING).T
    fields |= {"start": machine.start}
    fields["transitions"] = dict(zip(machine.alphabet, columns, strict=True))
    if machine.kind == "dfa":
        return fields | {"accepting": np.flatnonzero(outputs)}
    texts = [spelled(column, [*machine.output_alphabet, None]) for column in outputs.T]
    if machine.kind == "moore":
        return fields | {"outputs": texts[0]}
    return fields | {"outputs": dict(zip(machine.alphabet, texts, strict=True))}


def _nfa_fields(nfa: Any) -> Fields:
    diagram = diagram_of(nfa)
    return {
        "kind": "nfa",
        "alphabet": diagram.alphabet,
        "states": len(diagram.names),
        "names": diagram.names,
        "start": diagram.starts[0],
        "edges": list(diagram.edges()),
        "accepting": np.flatnonzero(diagram.outputs),
    }


def _function_fields(function: Any) -> Fields:
    from dmmkit.logic import bdd

    fields = {"kind": "function", "depth": function.depth, "start": function.start}
    if function.written:
        fields["formula"] = str(function.written)
    tables = {"function": None if function.written else function.root}
    for key, root in (tables | {"dont_care": function.dont_care}).items():
        if root is not None:
            table = bdd.node_table(root)
            fields[key] = {"nodes": table.rows[2:], "root": table.root}
    return fields


def read(source: Source) -> Any:
    try:
        fields = json.loads(source.text)
    except json.JSONDecodeError as error:
        raise source.error(f"this is not JSON: {error.msg.lower()}.", error.lineno) from None
    except (RecursionError, ValueError):
        raise source.error("the JSON nests too deeply, or a number is too long.") from None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise source.error(f'this JSON is not a machine: it lacks "format": "{FORMAT}".')
    if (version := _field(fields, "version", int)) != VERSION:
        raise source.error(
            f"the file has version {shown(version)}, and this dmmkit reads version {VERSION}. "
            "A newer dmmkit may read it."
        )
    kind = _field(fields, "kind", str)
    if kind not in _KINDS:
        raise MachineError(f'"kind" must be one of {", ".join(_KINDS)}, not {shown(kind)}.')
    return _function(fields) if kind == "function" else _machine(fields, kind, source)


def _machine(fields: Fields, kind: str, source: Source) -> Any:
    alphabet = alphabets.sorted_alphabet(alphabets.as_alphabet(_list(fields, "alphabet", str)))
    n_states, start = _field(fields, "states", int), _field(fields, "start", int)
    # With no symbols, no list would show up a false count.
    if not 0 <= start < n_states <= max(len(source.text), 2**20):
        raise MachineError(f'"start" {shown(start)} and "states" {shown(n_states)} do not fit.')
    names = None
    if "names" in fields or kind == "nfa":
        names = tuple(_list(fields, "names", str, n_states))
        if len(set(names)) < n_states:
            raise MachineError('"names" repeats a name.')
    texts: Any = alphabets.BINARY
    if kind in ("dfa", "nfa"):
        outputs = np.zeros(n_states, np.int32)
        outputs[_states(fields, "accepting", 0, n_states)] = 1
    if kind == "nfa":
        built = Builder(kind, source.error)
        for state, name in enumerate(names or ()):
            built.state(state, name, outputs[state], state == start)
        return _nfa(built, alphabet, _list(fields, "edges", list))
    columns = _columns(fields, "transitions", alphabet)
    rows = [_states(columns, symbol, MISSING, n_states, n_states) for symbol in alphabet]
    table = np.array(rows, np.int32).reshape(len(alphabet), n_states).T
    if kind == "moore":
        outputs, texts = coded(_list(fields, "outputs", str, n_states))
    elif kind == "mealy":
        columns = _columns(fields, "outputs", alphabet)
        flat = [text for s in alphabet for text in _list(columns, s, str, n_states, type(None))]
        outputs, texts = coded(flat, [None])
        outputs, texts = outputs.reshape(table.T.shape).T - 1, texts[1:]
        if ((outputs == MISSING) != (table == MISSING)).any():
            raise MachineError("An output must be null just where its transition is -1.")
    return from_table(kind, table, outputs, texts, start, alphabet, names)


def _nfa(built: Builder, alphabet: alphabets.Alphabet, edges: list[list[Any]]) -> Any:
    for symbol in alphabet:
        built.symbol(symbol)
    for edge in edges:
        match edge:
            case [int(source), str(symbol), int(target)] if (
                source in built.positions
                and target in built.positions
                and (not symbol or symbol in built.symbols)
            ):
                built.edge(source, symbol, target)
            case _:
                raise MachineError("Each edge must be [state, symbol of the alphabet, state].")
    return built.machine()


def _function(fields: Fields) -> Any:
    from dataclasses import replace

    from dmmkit.logic import bdd
    from dmmkit.logic.function import MappingFunction
    from dmmkit.logic.syntax.parser import parse

    depth, start = _field(fields, "depth", int), _field(fields, "start", str)

    @bdd.limited()
    def root(key: str) -> bdd.Bdd:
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

    if "formula" in fields:
        function = parse(_field(fields, "formula", str), depth, start)
    else:
        function = MappingFunction(root("function"), depth, start)
    if "dont_care" in fields:
        return replace(function, dont_care=root("dont_care") & ~function.root)
    return function


def _field(fields: Fields, key: str, kind: type) -> Any:
    if type(fields.get(key)) is not kind:
        raise MachineError(f"The key {shown(key)} must hold a JSON {_TYPE_NAMES[kind]}.")
    return fields[key]


def _list(fields: Fields, key: str, kind: type, length: int | None = None, *also: type) -> Any:
    values = _field(fields, key, list)
    if not set(map(type, values)) <= {kind, *also}:
        raise MachineError(f"Each entry of {shown(key)} must be a {_TYPE_NAMES[kind]}.")
    if length is not None and len(values) != length:
        raise MachineError(f"{shown(key)} has {len(values):,} entries for {length:,} states.")
    return values


def _states(fields: Fields, key: str, least: int, end: int, length: int | None = None) -> Codes:
    states = np.array(_list(fields, key, int, length))
    if states.size and not least <= states.min() <= states.max() < end:
        raise MachineError(f"{shown(key)} names a state that is not between 0 and {end - 1}.")
    return states.astype(np.int32)


def _columns(fields: Fields, key: str, alphabet: alphabets.Alphabet) -> Fields:
    columns = _field(fields, key, dict)
    if columns.keys() != set(alphabet):
        raise MachineError(
            f'"{key}" must have a list for each symbol of the alphabet, and no more.'
        )
    return columns
