"""A machine as courses write it in JSON: states, alphabet, transitions, start, and its answers."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from dmmkit.automata.machine import Kind
from dmmkit.formats.source import Source, shown
from dmmkit.formats.states.diagram import EPSILON, OPEN_MARKS, Builder, Listed
from dmmkit.formats.states.table_names import NOWHERE
from dmmkit.formats.text.labels import is_empty_word

# Keys, in lower case and with only their letters and digits.
_PARTS = {
    "states": r"states|(?-i:Q)|stateset|nodes",
    "alphabet": r"(?:input)?(?:alphabet|symbols)|inputs|letters|sigma|σ",
    "transitions": r"(?:transition|delta)(?:s|function|func|table|matrix)?|δ|edges|moves|tfunc",
    "start": r"(?:is)?(?:start|starting|initial|init)(?:states?)?|[qs]0",
    "accepting": r"(?:is)?(?:accept|accepting|accepted|final|end)(?:s|states?)?|f",
    "from": r"(?:from|source|current|present|start|origin)(?:state)?|src|state",
    "symbol": r"input(?:symbol)?|symbols?|label|on|read|char|letter|with|event|trigger|value",
    "to": r"(?:to|target|next|end|dest(?:ination)?)(?:states?)?|dst",
    "output": r"(?:state)?out(?:puts?)?(?:function|func|table|map|symbol)?|lambda|λ",
    "storage": r"stack\w*|tape\w*|push|pop|write",
}
_SILENT = ("$", "e", "E", "&", "#", "_")  # For the empty word, where the alphabet lacks them.
_STORAGE = "this machine has a stack or a tape. Only finite automata are read."


class _Transition(NamedTuple):
    state: str
    label: str
    ends: list[str]
    output: str | None = None


def machine(fields: object, source: Source) -> Listed:
    parts = _with_flags(_parts(_unwrapped(fields)))
    if "storage" in parts:
        raise source.error(_STORAGE)
    alphabet = parts.get("alphabet", [])
    symbols = list(filter(_symbol, alphabet if isinstance(alphabet, str) else _names(alphabet)))
    starts, finals = _names(parts.get("start", [])), _names(parts.get("accepting", []))
    declared = [] if isinstance(parts.get("states"), int) else _names(parts.get("states"))
    listing = _Listing(symbols, declared, starts, source)
    moves = list(listing.moves(parts.get("transitions", [])))
    kind, moves, outputs = _with_outputs(parts, moves, listing)
    needed = ["transitions"] + ["accepting"] * (kind == "dfa") + ["start"] * (source.start is None)
    if lacking := [f'"{part}"' for part in needed if part not in parts]:
        raise source.error(f"this JSON is not a machine: it lacks {', '.join(lacking)}.")
    if kind != "dfa" and finals:
        raise source.error("this machine has both outputs and accepting states. Keep one kind.")

    names = declared or [*(move.state for move in moves), *starts, *finals, *outputs]
    known = set(names)
    moves = [move._replace(ends=_targets(move.ends, known)) for move in moves]
    used = [name for move in moves for name in (move.state, *move.ends)] + starts + finals
    built = Builder(kind, source.error, symbols=symbols)
    start_set, final_set = set(starts), set(finals)
    for name in dict.fromkeys(declared or names + used):
        if kind == "moore" and name not in outputs:
            raise source.error(f"the state {shown(name)} has no output.")
        built.state(name, name, outputs.get(name, name in final_set), name in start_set)
    for name in (name for name in used if name not in built.positions):
        raise source.error(f"{shown(name)} is not among the states.")
    if not built.names or not (starts or source.start is not None):
        raise source.error("no state is marked as the start. Name one with --start.")
    _add_edges(built, moves, set(symbols))
    return built.machine(built.diagram(OPEN_MARKS + " "))


def _add_edges(built: Builder, moves: list[_Transition], alphabet: set[str]) -> None:
    for state, label, ends, output in moves:
        listed = label.split(",") if label not in alphabet and len(label) > 2 else [label]
        listed = [EPSILON] if label in _SILENT and alphabet and label not in alphabet else listed
        for symbol in (_symbol(each.strip() or each) for each in listed):
            if symbol and alphabet and symbol not in alphabet:
                raise built.fail(f"the symbol {shown(symbol)} is not in the alphabet.", None)
            for end in ends:
                built.edge(built.positions[state], symbol, built.positions[end], output or "")


def _unwrapped(fields: object) -> object:
    """The machine in `{"dfa": {…}}`, beside which an editor may keep its drawing."""
    inner = fields.values() if isinstance(fields, dict) and "start" not in _parts(fields) else ()
    machines = [each for each in inner if {"transitions", "start"} <= _parts(each).keys()]
    return machines[0] if len(machines) == 1 else fields


def _parts(fields: object) -> dict[str, object]:
    items = fields.items() if isinstance(fields, dict) else ()
    return {part: value for key, value in items for part in _parts_named(key)}


@lru_cache(1000)
def _parts_named(key: str) -> list[str]:
    letters = re.sub(r"[\W_]", "", key)
    return [part for part, pattern in _PARTS.items() if re.fullmatch(pattern, letters, re.I)]


def _with_flags(parts: dict[str, object]) -> dict[str, object]:
    """Where each state is an object such as `{"name": "p", "final": true}`, the lists of them."""
    states = parts.get("states")
    if isinstance(states, list) and all(isinstance(state, dict) for state in states):
        states = {str(state.get("id", state.get("name"))): state for state in states}
    if not isinstance(states, dict):
        return parts
    named = {name: _parts(state) for name, state in states.items()}
    roles = {role: [n for n in named if named[n].get(role)] for role in ("start", "accepting")}
    outputs = {name: state["output"] for name, state in named.items() if "output" in state}
    parts = {role: names for role, names in roles.items() if names} | parts | {"states": [*named]}
    return parts | {"output": outputs} if outputs else parts


def _with_outputs(
    parts: dict[str, object], moves: list[_Transition], listing: "_Listing"
) -> tuple[Kind, list[_Transition], dict[str, str]]:
    """The kind of machine, its moves with a Mealy machine's outputs, and a Moore machine's."""
    given = parts.get("output")
    if any(move.output is not None for move in moves):
        return "mealy", _in_order(moves), {}
    if isinstance(given, dict) and given.keys() & {move.state for move in moves}:
        if not any(isinstance(value, list | dict) for value in given.values()):
            return "moore", moves, {name: "".join(_names(value)) for name, value in given.items()}
    elif not isinstance(given, list) or not any(isinstance(row, list | dict) for row in given):
        given = given if isinstance(given, dict) else None  # A plain list is the outputs' alphabet.
    if given and moves:  # Laid out as the transitions are.
        outputs = {
            move[:2]: move.output or "".join(move.ends) for move in listing.moves(given, False)
        }
        for state, symbol in outputs.keys() - {move[:2] for move in moves}:
            cause = f"{shown(state)} has an output on {shown(symbol)}, but no transition."
            raise listing.source.error(cause)
        return "mealy", [move._replace(output=outputs.get(move[:2])) for move in moves], {}
    # Where no state accepts, "q/1" is a next state and its output. ["q", "1"] may be an NFA's.
    filled, states = [move for move in moves if move.ends], {move.state for move in moves}
    pairs = [move.ends[0].split("/", 1) if len(move.ends) == 1 else move.ends for move in filled]
    if pairs and not parts.get("accepting") and all(len(pair) == 2 for pair in pairs):
        may_be_sets = "accepting" in parts or states.issuperset(chain(*pairs))
        if "output" in parts or not may_be_sets or all(len(move.ends) == 1 for move in filled):
            moves = [_Transition(*m[:2], [p[0]], p[1]) for m, p in zip(filled, pairs, strict=True)]
            return "mealy", _in_order(moves), {}
    return "dfa", moves, {}


def _in_order(moves: list[_Transition]) -> list[_Transition]:
    """Some put the output before the next state, which shows in which of them names states."""
    states = {move.state for move in moves}
    if all(move.output in states and states.isdisjoint(move.ends) for move in moves):
        return [_Transition(*move[:2], [str(move.output)], "".join(move.ends)) for move in moves]
    return moves


def _targets(ends: list[str], states: set[str]) -> list[str]:
    """A text that names no state may be a dash for none, or list several."""
    if len(ends) != 1 or ends[0] in states:
        return ends
    listed = re.findall(r"[^\s,{}]+", ends[0])
    return [] if ends[0] in NOWHERE else listed if "," in ends[0] or "{" in ends[0] else ends


def _names(value: object) -> list[str]:
    """One state or symbol, or a list of them."""
    listed = value if isinstance(value, list | dict) else [value]
    return [str(each) for each in listed if each is not None]


def _symbol(text: str) -> str:
    return EPSILON if is_empty_word(text) else text


class _Listing(NamedTuple):
    """What tells the ways of listing transitions apart."""

    alphabet: list[str]
    states: list[str]
    starts: list[str]
    source: Source

    def moves(self, transitions: object, of_states: bool = True) -> Iterator[_Transition]:
        """From `{"p": {"a": "q"}}`, `{"p,a": "q"}`, `[["p", "a", "q"]]`, objects, or rows."""
        for entry in self._entries(transitions, of_states):
            match _parts(entry) or entry:
                case {"storage": _}:
                    raise self.source.error(_STORAGE)
                case {"from": state, "symbol": symbols, **rest} if rest.keys() & {"to", "output"}:
                    yield from (_move(state, s, entry) for s in _names(symbols) or [EPSILON])
                case [state, symbols, ends]:
                    yield from (_move(state, s, ends) for s in _names(symbols) or [EPSILON])
                case [state, symbol, end, output]:
                    yield _Transition(str(state), str(symbol), _names(end), "".join(_names(output)))
                case [str(state), dict(row)] if not (_pair(state) and "to" in _parts(row)):
                    yield from (_move(state, symbol, ends) for symbol, ends in row.items())
                case [str(state), list(row)] if len(row) == len(self.alphabet) and "," not in state:
                    yield from (_move(state, *at) for at in zip(self.alphabet, row, strict=True))
                case [str(key), ends] if pair := _pair(key):
                    yield _move(pair[1].strip("'"), pair[2].strip("'"), ends)
                case _:
                    cause = f"expected [state, symbol, next state], not {shown(entry)}."
                    raise self.source.error(cause)

    def _entries(self, transitions: object, of_states: bool) -> list[object]:
        if isinstance(transitions, dict):
            rows = {key: row for key, row in transitions.items() if isinstance(row, dict)}
            inner = {key for row in rows.values() for key in row}
            if rows.keys().isdisjoint(self.starts) and inner & set(self.starts):  # Symbols first.
                return [[s, key, ends] for key, row in rows.items() for s, ends in row.items()]
            return [[key, value] for key, value in transitions.items()]
        entries = transitions if isinstance(transitions, list) else [transitions]
        lists = [entry for entry in entries if isinstance(entry, list)]
        if len(lists) < len(entries):
            return entries
        symbols, states = set(self.alphabet), set(self.states)
        if all(len(entry) in (3, 4) and str(entry[1]) in symbols for entry in lists):
            return entries
        if all([type(each) for each in row] == [int] * len(self.alphabet) for row in lists):
            return self._numbered(lists, of_states)
        if all(len(e) == 3 and str(e[1]) in states and str(e[2]) not in states for e in lists):
            return [[state, symbol, end] for state, end, symbol in lists]
        return entries

    def _numbered(self, rows: list[list[int]], of_states: bool) -> list[object]:
        """A row for each state, whose numbers are the states' names or else their positions."""
        names = dict(enumerate(self.states or map(str, range(len(rows)))))
        named = {str(n) for row in rows for n in row} <= {*self.states, "-1"}
        ends = {-1: None} | ({} if named else names) if of_states else {}
        return [[names.get(s, str(s)), [ends.get(n, n) for n in row]] for s, row in enumerate(rows)]


def _pair(key: str) -> re.Match[str] | None:
    return re.fullmatch(r"\(?(.+?) ?[,|:] ?(.*?)\)?", key)


def _move(state: object, symbol: str, ends: object) -> _Transition:
    """`ends` names states, or is an object with the next state and an output."""
    parts = _parts(ends)
    if not parts:
        return _Transition(str(state), symbol, _names(ends))
    output = "".join(_names(parts["output"])) if "output" in parts else None
    return _Transition(str(state), symbol, _names(parts.get("to", parts.get("from"))), output)
