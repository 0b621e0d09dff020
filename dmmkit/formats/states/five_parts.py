"""A machine as courses write it in JSON: states, alphabet, transitions, start and accepting states.

`json_parts` knows how those *parts* are spelled, and gives each *move*: a state, a label, a list of
next states (`ends`) and perhaps an output. This file decides what kind of machine they make, and
checks that they agree. In place of accepting states there may be outputs: one for each state
(Moore), or one for each transition (Mealy). With neither, it is an *event machine*, which only says
which sequences of symbols are allowed.

`parts_of` gives an object's values under the parts' standard names, and `names_in` gives a value as
a list of texts. A `Builder` collects states and edges, and makes the machine.
"""

import re
from collections.abc import Container, Iterable
from itertools import chain
from typing import NamedTuple

from dmmkit.automata.machine import Kind
from dmmkit.formats.source import Source, shown
from dmmkit.formats.states.diagram import Builder, Listed
from dmmkit.formats.states.edge_labels import OPEN_MARKS, is_empty_word
from dmmkit.formats.states.json_events import plain_parts
from dmmkit.formats.states.json_parts import Transition, TransitionReader, names_in, parts_of
from dmmkit.formats.stating import stated_machine
from dmmkit.formats.text.labels import NOWHERE

# Courses write these for the empty word. They are read so only if the alphabet lacks them.
_SILENT_MARKS = ("$", "e", "E", "&", "#", "_")
_Parts = dict[str, object]


class _Behaviour(NamedTuple):
    """What the transitions and the outputs say together."""

    kind: Kind
    """Any acceptor is a "dfa" here, even if it turns out to be nondeterministic."""
    moves: list[Transition]
    """In a Mealy machine they carry the outputs."""
    state_outputs: dict[str, str]
    """Only a Moore machine has any."""


def machine(fields: object, source: Source) -> Listed:
    """The machine in a JSON value that is not in dmmkit's own format."""
    # `plain_parts` also rewrites the JSON of state-machine libraries as these parts.
    parts = _with_state_flags(plain_parts(_unwrapped(fields), source))
    reader = _reader(parts, source)
    finals = names_in(parts.get("accepting"))
    kind, moves, state_outputs = _behaviour(parts, reader)
    needs_start = kind != "events" and source.start is None  # The user may name one with --start.
    needed = ["transitions", "start"] if needs_start else ["transitions"]
    if lacking := [f'"{part}"' for part in needed if part not in parts]:
        raise source.error(f"this JSON is not a machine: it lacks {', '.join(lacking)}.")
    if kind != "dfa" and finals:
        raise source.error("this machine has both outputs and accepting states. Keep one kind.")

    # With no list of states, they are those that the file names, and then any other next states.
    leaving = [move.state for move in moves]
    known = dict.fromkeys(reader.states or [*leaving, *reader.starts, *finals, *state_outputs])
    moves = [move._replace(ends=_targets(move.ends, known)) for move in moves]
    used = [name for move in moves for name in (move.state, *move.ends)] + reader.starts + finals
    names = known if reader.states else dict.fromkeys([*known, *used])
    built = Builder(kind, fail=source.error, symbols=list(reader.alphabet))
    outputs = dict.fromkeys(finals, "1") if kind == "dfa" else state_outputs
    _add_states(built, names, set(reader.starts), outputs)
    if undeclared := [name for name in used if name not in names]:
        raise source.error(f"{shown(undeclared[0])} is not among the states.")
    if not names or (needs_start and not reader.starts):
        raise source.error("no state is marked as the start. Name one with --start.")
    _add_edges(built, moves, set(reader.alphabet))
    diagram = built.diagram(marks=OPEN_MARKS + " ")  # An x or no output is a don't-care.
    found = built.machine(diagram)
    # An event machine may be an acceptor whose accepting states were forgotten, so say the reading.
    return stated_machine(found, "JSON") if found.is_event_machine else found


def _reader(parts: _Parts, source: Source) -> TransitionReader:
    """A reader of transitions that knows the symbols, states and starts that the file declares."""
    alphabet, states = parts.get("alphabet"), parts.get("states")
    symbols = list(alphabet) if isinstance(alphabet, str) else names_in(alphabet)  # "ab" is a, b.
    return TransitionReader(
        alphabet=[symbol for symbol in symbols if symbol and not is_empty_word(symbol)],
        states=[] if isinstance(states, int) else names_in(states),  # A number only counts them.
        starts=names_in(parts.get("start")),
        source=source,
    )


def _add_states(
    built: Builder, names: Iterable[str], starts: set[str], outputs: dict[str, str]
) -> None:
    for name in names:
        if built.kind == "moore" and name not in outputs:
            raise built.fail(f"the state {shown(name)} has no output.", None)
        built.state(key=name, name=name, output=outputs.get(name), is_start=name in starts)


def _add_edges(built: Builder, moves: list[Transition], alphabet: set[str]) -> None:
    silent = ({"", *_SILENT_MARKS} - alphabet) if alphabet else {""}
    for state, label, ends, output in moves:
        for end in ends:
            text = "ε" if label in silent else label
            built.edge(built.positions[state], text, built.positions[end], output or "")
    # This turns a label such as `a,b` into an edge for each symbol.
    built.read_labels(alphabet, advice='If it is one symbol, list it under "alphabet".')
    if alphabet and (undeclared := set(built.symbols) - alphabet):
        raise built.fail(f"the symbol {shown(min(undeclared))} is not in the alphabet.", None)


def _unwrapped(fields: object) -> object:
    """The machine in `{"dfa": {…}}`, beside which an editor may keep its drawing."""
    if not isinstance(fields, dict) or "start" in parts_of(fields):
        return fields
    inner = [each for each in fields.values() if {"transitions", "start"} <= parts_of(each).keys()]
    return inner[0] if len(inner) == 1 else fields


def _with_state_flags(parts: _Parts) -> _Parts:
    """The parts, with those that states such as `{"name": "p", "final": true}` give themselves."""
    states = parts.get("states")
    if not isinstance(states, dict):
        return parts
    flags = {name: parts_of(state) for name, state in states.items()}
    parts = parts | {"states": list(flags)}
    for role in ("start", "accepting"):
        if flagged := [name for name in flags if flags[name].get(role)]:
            parts.setdefault(role, flagged)
    if outputs := {name: each["output"] for name, each in flags.items() if "output" in each}:
        parts["output"] = outputs
    return parts


def _behaviour(parts: _Parts, reader: TransitionReader) -> _Behaviour:
    """Read the moves, and find the outputs in whichever of four places the file has them."""
    moves = list(reader.read(parts.get("transitions", [])))
    if any(move.output is not None for move in moves):  # "a": {"next": "q", "output": 1}
        return _Behaviour("mealy", _next_state_first(moves), state_outputs={})
    given = parts.get("output")
    values = list(given.values()) if isinstance(given, dict) else given
    is_nested = isinstance(values, list) and any(isinstance(each, list | dict) for each in values)
    if isinstance(given, dict) and not is_nested and any(move.state in given for move in moves):
        outputs = {name: "".join(names_in(each)) for name, each in given.items()}
        return _Behaviour("moore", moves, outputs)  # "outputs": {"p": 0, "q": 1}
    # "outputs": {"p": {"a": 1}}, laid out like transitions. A flat list is only their alphabet.
    if given and moves and (is_nested or isinstance(given, dict)):
        return _Behaviour("mealy", _with_output_table(moves, given, reader), state_outputs={})
    if paired := _with_paired_outputs(parts, moves):  # "a": "q/1"
        return _Behaviour("mealy", _next_state_first(paired), state_outputs={})
    return _Behaviour("dfa" if "accepting" in parts else "events", moves, state_outputs={})


def _with_output_table(
    moves: list[Transition], table: object, reader: TransitionReader
) -> list[Transition]:
    """The moves, each with the output that a separate table gives it."""
    outputs = {  # The table is read as transitions are, so its outputs come as next states.
        (entry.state, entry.label): entry.output or "".join(entry.ends)
        for entry in reader.read(table, of_states=False)
    }
    if extra := outputs.keys() - {(move.state, move.label) for move in moves}:
        state, symbol = min(extra)
        cause = f"{shown(state)} has an output on {shown(symbol)}, but no transition."
        raise reader.source.error(cause)
    return [move._replace(output=outputs.get((move.state, move.label))) for move in moves]


def _with_paired_outputs(parts: _Parts, moves: list[Transition]) -> list[Transition]:
    """Read each move's `ends` as a next state and an output: `"q/1"` or `["q", "1"]`.

    The result is empty if any of them is no such pair, or if the machine may be an acceptor.
    """
    states = {move.state for move in moves}
    moves = [move for move in moves if move.ends]
    pairs = [move.ends[0].split("/", 1) if len(move.ends) == 1 else move.ends for move in moves]
    if parts.get("accepting") or any(len(pair) != 2 for pair in pairs):
        return []
    # A list of two may also be the next states of an NFA.
    has_lists = any(len(move.ends) == 2 for move in moves)
    may_be_nfa = "accepting" in parts or states.issuperset(chain(*pairs))
    if has_lists and may_be_nfa and "output" not in parts:
        return []
    both = zip(moves, pairs, strict=True)
    return [move._replace(ends=[end], output=output) for move, (end, output) in both]


def _next_state_first(moves: list[Transition]) -> list[Transition]:
    """Swap the output and the next state if the outputs name states and the next states do not."""
    states = {move.state for move in moves}
    if all(move.output in states and states.isdisjoint(move.ends) for move in moves):
        return [move._replace(ends=[str(move.output)], output="".join(move.ends)) for move in moves]
    return moves


def _targets(ends: list[str], states: Container[str]) -> list[str]:
    """The next states. One text that names no state may be a dash for none, or a list: `{p, q}`."""
    if len(ends) != 1 or ends[0] in states:
        return ends
    [text] = ends
    if text in NOWHERE:
        return []
    is_list = "," in text or "{" in text
    return re.findall(r"[^\s,{}]+", text) if is_list else ends
