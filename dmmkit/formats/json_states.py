"""A machine with listed states, as the fields of dmmkit's JSON file.

Version 1 holds a transition table with one start and plain symbols, or an NFA. Version 2 lists
edges, and is written only for a machine that needs it. An event machine needs version 3: it lists
its edges as version 2 does, and has no outputs. A symbol may be a set: a class of characters, or a
*cube* of bits such as `1-0`. `MISSING` and `SILENT` (an edge that reads nothing) are both -1.

An *event machine* has neither outputs nor accepting states. A machine's `written_states` leave out
the dead state that is added for missing transitions, and its `input_bits` are its cubes' width.
"""

from itertools import chain

import numpy as np

from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import SILENT, Edges
from dmmkit.automata.machine import MISSING, Kind
from dmmkit.automata.recode import canonical_symbols
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.ranges import LAST_CHARACTER
from dmmkit.data.symbol_sets import CharacterClass, Cube
from dmmkit.errors import MachineError
from dmmkit.formats.json_fields import Fields, field, list_in, positions_in
from dmmkit.formats.source import Source, shown
from dmmkit.formats.states.diagram import Diagram, Listed, diagram_of, edges_of, open_outputs
from dmmkit.formats.text.codes import Codes, coded, spelled


def fields_of(machine: Listed) -> Fields:
    if machine.is_deterministic and _fits_a_table(machine.listed()):
        return _table_fields(canonical_symbols(machine.listed()))
    diagram = diagram_of(machine)
    edges, n_states = diagram.edges, len(diagram.names)
    alphabet = list(map(_label, edges.symbols))
    fields: Fields = {"version": 2, "kind": diagram.kind, "alphabet": alphabet, "states": n_states}
    if not machine.is_deterministic or machine.listed().given_names is not None:
        fields["names"] = list(diagram.names)
    is_plain = len(diagram.starts) == 1 and not symbol_sets.has_sets(edges.symbols)
    if diagram.kind == "nfa" and is_plain:
        fields |= {"version": 1, "start": diagram.starts[0]}
        return fields | {"edges": [*diagram.moves()], "accepting": np.flatnonzero(diagram.outputs)}
    fields["starts"] = list(diagram.starts)
    fields["edges"] = {"from": edges.sources, "symbol": edges.labels, "to": edges.targets}
    if machine.is_event_machine:
        return fields | {"version": 3}
    fields["output_alphabet"] = list(map(_label, machine.output_alphabet))
    return fields | {"outputs": diagram.outputs}


def _fits_a_table(machine: Automaton) -> bool:
    """Whether version 1, whose only don't-cares are a Mealy machine's, can hold the machine."""
    texts = list(machine.output_alphabet)
    has_sets = machine.input_bits or symbol_sets.has_sets([*machine.symbols, *texts])
    if has_sets or machine.is_sparse or machine.is_event_machine or not machine.has_start:
        return False
    unspecified = machine.outputs[: machine.written_states] == MISSING
    if machine.kind != "mealy":
        return not unspecified.any()
    gaps = machine.written_transitions == MISSING
    return bool((unspecified == gaps).all()) and _opened(texts, machine.alphabet) == texts


def _opened(outputs: list[str], alphabet: alphabets.Alphabet) -> list[str | None]:
    """In version 1, a Mealy machine with bits in and out has its don't-cares as dashes."""
    return open_outputs(outputs, marks="" if "".join(alphabet).strip("01") else "-")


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


def machine_of(fields: Fields, kind: Kind, source: Source) -> Listed:
    """A machine with listed states, from a file of any version."""
    n_states = field(fields, "states", int)
    # A machine with no symbols has no list that a false count would contradict, so bound it here.
    if not 0 < n_states <= max(len(source.text), 2**20):
        raise MachineError(f'The file and its {shown(n_states)} "states" do not fit.')
    names = None
    if "names" in fields or kind == "nfa":
        names = list_in(fields, "names", str, n_states)
        if len(set(names)) < n_states:
            raise MachineError('"names" repeats a name.')
    if kind == "events":  # It is held as the acceptor of all that it allows.
        fields = fields | {"output_alphabet": ["0", "1"], "outputs": [1] * n_states}
    if fields["version"] > 1 or kind == "events":
        diagram = _version_2(fields, kind, names or [""] * n_states)
    elif kind == "dfa":  # The table needs no list of edges, which would be slower.
        alphabet, start = _alphabet_and_start(fields)
        table = _table(fields, alphabet)
        return Automaton(table, _accepting(fields), start, alphabet, names=names, partial=True)
    else:
        diagram = _version_1(fields, kind, names or [""] * n_states)
    machine = diagram.machine(source.error)
    return machine.listed().named(None) if names is None and machine.is_deterministic else machine


def _version_1(fields: Fields, kind: Kind, names: list[str]) -> Diagram:
    """The states and edges of an NFA, a Moore machine or a Mealy machine."""
    alphabet, start = _alphabet_and_start(fields)
    if kind == "nfa":
        return Diagram(kind, names, [start], _nfa_edges(fields, alphabet), _accepting(fields))
    table = _table(fields, alphabet)
    sources, labels = np.nonzero(table != MISSING)
    edges = edges_of(alphabet, sources, labels, table[sources, labels])
    if kind == "moore":
        codes, texts = coded(list_in(fields, "outputs", str, len(names)))
        return Diagram(kind, names, [start], edges, outputs=codes, output_texts=texts)
    columns = _columns(fields, "outputs", alphabet)
    by_symbol = (list_in(columns, symbol, str, len(names), nulls=True) for symbol in alphabet)
    codes, given = coded(list(chain.from_iterable(by_symbol)), first=[None])
    codes = codes.reshape(table.T.shape).T - 1  # So null, whose code was 0, becomes `MISSING`.
    if ((codes == MISSING) != (table == MISSING)).any():
        raise MachineError("An output must be null just where its transition is -1.")
    outputs = _opened(list(map(str, given[1:])), alphabet)
    return Diagram(kind, names, [start], edges, codes[table != MISSING], outputs)


def _alphabet_and_start(fields: Fields) -> tuple[alphabets.Alphabet, int]:
    symbols = alphabets.as_alphabet(list_in(fields, "alphabet", str))
    if not 0 <= (start := field(fields, "start", int)) < fields["states"]:
        raise MachineError(f'"start" {shown(start)} and "states" {fields["states"]} do not fit.')
    return alphabets.sorted_alphabet(symbols), start


def _accepting(fields: Fields) -> Codes:
    accepting = np.zeros(fields["states"], np.int8)
    accepting[positions_in(fields, "accepting", range(len(accepting)))] = 1
    return accepting


def _table(fields: Fields, alphabet: alphabets.Alphabet) -> Codes:
    """The next states, with a row for each state and a column for each symbol."""
    lists, n_states = _columns(fields, "transitions", alphabet), fields["states"]
    columns = [positions_in(lists, each, range(MISSING, n_states), n_states) for each in alphabet]
    return np.array(columns, np.int32).reshape(len(alphabet), n_states).T


def _columns(fields: Fields, key: str, alphabet: alphabets.Alphabet) -> Fields:
    columns = field(fields, key, dict)
    if columns.keys() != set(alphabet):
        raise MachineError(
            f'"{key}" must have a list for each symbol of the alphabet, and no more.'
        )
    return columns


def _nfa_edges(fields: Fields, alphabet: alphabets.Alphabet) -> Edges:
    states, codes = range(fields["states"]), {**alphabets.symbol_codes(alphabet), "": SILENT}
    rows = []
    for edge in list_in(fields, "edges", list):
        match edge:
            case [int(a), str(symbol), int(b)] if a in states and b in states and symbol in codes:
                rows.append((a, codes[symbol], b))
            case _:
                raise MachineError("Each edge must be [state, symbol of the alphabet, state].")
    return edges_of(alphabet, *np.reshape(rows, (-1, 3)).T)


def _version_2(fields: Fields, kind: Kind, names: list[str]) -> Diagram:
    symbols, texts = (
        list(map(_set_or_symbol, field(fields, key, list)))
        for key in ("alphabet", "output_alphabet")
    )
    bits = all(len(s) == len(symbols[0]) and not s.strip("01-") for s in symbols)
    if "" in symbols or (symbol_sets.has_sets(symbols, Cube) and not bits):
        raise MachineError('"alphabet" has an empty symbol, or cubes of several widths.')
    if kind in ("dfa", "nfa") and texts != ["0", "1"]:
        raise MachineError('An acceptor\'s "output_alphabet" is ["0", "1"].')
    lists, states = field(fields, "edges", dict), range(len(names))
    sources = positions_in(lists, "from", states)
    labels = positions_in(lists, "symbol", range(SILENT, len(symbols)), len(sources))
    # A Mealy machine has an output for each edge, and may leave the edge's next state open.
    is_mealy = kind == "mealy"
    next_states = range(MISSING, len(names)) if is_mealy else states
    targets = positions_in(lists, "to", next_states, len(sources))
    n_outputs = len(sources) if is_mealy else len(names)
    outputs = positions_in(fields, "outputs", range(MISSING, len(texts)), n_outputs)
    starts = positions_in(fields, "starts", states).tolist()
    return Diagram(kind, names, starts, edges_of(symbols, sources, labels, targets), outputs, texts)


def _set_or_symbol(label: object) -> str:
    match label:
        case str(symbol):
            return symbol
        case {"cube": str(text)} if text and not text.strip("01-"):
            return symbol_sets.cube(text)
        case {"characters": [_, *_] as ranges} if all(map(_is_range, ranges)):  # At least one.
            return symbol_sets.characters(map(tuple, ranges))
    raise MachineError(f'Expected a symbol, a "cube" or "characters", not {shown(label)}.')


def _is_range(pair: object) -> bool:
    match pair:
        case [int(low), int(high)]:
            return 0 <= low <= high <= LAST_CHARACTER
    return False
