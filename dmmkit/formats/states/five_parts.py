"""A machine as courses write it in JSON: states, alphabet, transitions, start and accepting states.

`json_parts` knows how those *parts* are spelled, and gives each *move*: a state, a label, a list of
next states (`ends`) and perhaps an output. This file decides what kind of machine they make, and
checks that they agree. In place of accepting states there may be outputs: one for each state
(Moore), or one for each transition (Mealy). With neither, it is an event machine.
"""

import re
from itertools import chain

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


def machine(fields: object, source: Source) -> Listed:
    """The machine in a JSON value that is not in dmmkit's own format."""
    parts = _with_state_flags(plain_parts(_unwrapped(fields), source))
    alphabet = parts.get("alphabet", [])
    written = alphabet if isinstance(alphabet, str) else names_in(alphabet)
    symbols = [symbol for symbol in written if symbol and not is_empty_word(symbol)]
    starts, finals = names_in(parts.get("start")), names_in(parts.get("accepting"))
    declared = [] if isinstance(parts.get("states"), int) else names_in(parts.get("states"))
    reader = TransitionReader(symbols, declared, starts, source)
    moves = list(reader.read(parts.get("transitions", [])))
    kind, moves, outputs = _with_outputs(parts, moves, reader)
    if kind == "dfa" and "accepting" not in parts:
        kind = "events"
    needs_start = kind != "events" and source.start is None
    needed = ["transitions", "start"] if needs_start else ["transitions"]
    if lacking := [f'"{part}"' for part in needed if part not in parts]:
        raise source.error(f"this JSON is not a machine: it lacks {', '.join(lacking)}.")
    if kind != "dfa" and finals:
        raise source.error("this machine has both outputs and accepting states. Keep one kind.")

    names = declared or [*(move.state for move in moves), *starts, *finals, *outputs]
    known = set(names)
    moves = [move._replace(ends=_targets(move.ends, known)) for move in moves]
    used = [name for move in moves for name in (move.state, *move.ends)] + starts + finals
    built = Builder(kind, source.error, symbols=list(symbols))
    start_set, final_set = set(starts), set(finals)
    for name in dict.fromkeys(declared or names + used):
        if kind == "moore" and name not in outputs:
            raise source.error(f"the state {shown(name)} has no output.")
        built.state(name, name, outputs.get(name, name in final_set), is_start=name in start_set)
    if strangers := [name for name in used if name not in built.positions]:
        raise source.error(f"{shown(strangers[0])} is not among the states.")
    if not built.names or (needs_start and not starts):
        raise source.error("no state is marked as the start. Name one with --start.")
    _add_edges(built, moves, set(symbols))
    found = built.machine(
        built.diagram(marks=OPEN_MARKS + " ")
    )  # An x or no output is a don't-care.
    return stated_machine(found, "JSON") if found.is_event_machine else found


def _add_edges(built: Builder, moves: list[Transition], alphabet: set[str]) -> None:
    silent = ({"", *_SILENT_MARKS} - alphabet) if alphabet else {""}
    for state, label, ends, output in moves:
        for end in ends:
            text = "ε" if label in silent else label
            built.edge(built.positions[state], text, built.positions[end], output or "")
    built.read_labels(alphabet, advice='If it is one symbol, list it under "alphabet".')
    if alphabet and (strangers := set(built.symbols) - alphabet):
        raise built.fail(f"the symbol {shown(min(strangers))} is not in the alphabet.", None)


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


def _with_outputs(
    parts: _Parts, moves: list[Transition], reader: TransitionReader
) -> tuple[Kind, list[Transition], dict[str, str]]:
    """The kind of machine, its moves with a Mealy machine's outputs, and a Moore machine's."""
    if any(move.output is not None for move in moves):
        return "mealy", _next_state_first(moves), {}
    given = parts.get("output")
    if (
        isinstance(given, dict)
        and given.keys() & {move.state for move in moves}
        and not any(isinstance(value, list | dict) for value in given.values())
    ):
        return "moore", moves, {name: "".join(names_in(each)) for name, each in given.items()}
    # A plain list is only the outputs' alphabet. Anything nested is laid out like the transitions.
    has_rows = isinstance(given, list) and any(isinstance(row, list | dict) for row in given)
    if given and moves and (has_rows or isinstance(given, dict)):
        return "mealy", _with_output_table(moves, given, reader), {}
    if paired := _with_paired_outputs(parts, moves):
        return "mealy", _next_state_first(paired), {}
    return "dfa", moves, {}


def _with_output_table(
    moves: list[Transition], table: object, reader: TransitionReader
) -> list[Transition]:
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
    """The moves, if no state accepts and each leads to a pair: `"q/1"` or `["q", "1"]`."""
    moves, states = [move for move in moves if move.ends], {move.state for move in moves}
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


def _targets(ends: list[str], states: set[str]) -> list[str]:
    """A text that names no state may be a dash for none, or list several."""
    if len(ends) != 1 or ends[0] in states:
        return ends
    if ends[0] in NOWHERE:
        return []
    return re.findall(r"[^\s,{}]+", ends[0]) if "," in ends[0] or "{" in ends[0] else ends
