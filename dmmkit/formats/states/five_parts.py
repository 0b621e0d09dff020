"""An acceptor as courses write it in JSON: states, alphabet, transitions, start and accepting."""

import re
from collections.abc import Iterator

from dmmkit.formats.source import Source, shown
from dmmkit.formats.states.diagram import EPSILON, Builder, Listed
from dmmkit.formats.text.labels import is_empty_word

# Keys, in lower case and with only their letters and digits.
_PARTS = {
    "states": r"states|(?-i:Q)|stateset|nodes",
    "alphabet": r"(?:input)?(?:alphabet|symbols)|inputs|letters|sigma|σ",
    "transitions": r"(?:transition|delta)(?:s|function|func|table|matrix)?|δ|edges|moves",
    "start": r"(?:is)?(?:start|starting|initial|init)(?:states?)?|[qs]0",
    "accepting": r"(?:is)?(?:accept|accepting|accepted|final|end)(?:s|states?)?|f",
    "from": r"(?:from|source|current|start|origin)(?:state)?|src|state",
    "symbol": r"input(?:symbol)?|symbols?|label|on|read|char|letter|with|event|value",
    "to": r"(?:to|target|next|end|dest(?:ination)?)(?:states?)?|dst",
    "output": r"outputs?(?:function|alphabet)?|stack\w*|tape\w*|push|pop|write",
}
_SILENT = ("$", "e", "E", "&", "#", "_")  # For the empty word, where the alphabet lacks them.


def machine(fields: object, source: Source) -> Listed:
    while isinstance(fields, dict) and len(fields) == 1 and not _parts(fields):
        (fields,) = fields.values()  # As in {"dfa": {…}}.
    parts = _with_flags(_parts(fields))
    alphabet = parts.get("alphabet", [])
    symbols = list(filter(_symbol, alphabet if isinstance(alphabet, str) else _names(alphabet)))
    moves = list(_moves(parts.get("transitions", []), symbols, source))
    if "output" in parts:
        raise source.error("this machine has outputs, a stack or a tape. Only acceptors are read.")
    needed = ["transitions", "accepting"] + ["start"] * (source.start is None)
    if lacking := [f'"{part}"' for part in needed if part not in parts]:
        raise source.error(f"this JSON is not a machine: it lacks {', '.join(lacking)}.")
    built = Builder("dfa", source.error, symbols=symbols)
    starts, finals = _names(parts.get("start", [])), _names(parts["accepting"])
    used = [name for state, _, ends in moves for name in (state, *ends)] + starts + finals
    start_set, final_set = set(starts), set(finals)
    states = parts.get("states", used)
    for name in dict.fromkeys(used if isinstance(states, int) else _names(states)):
        built.state(name, name, name in final_set, name in start_set)
    for name in (name for name in used if name not in built.positions):
        raise source.error(f"{shown(name)} is not among the states.")
    if not built.names or not (starts or source.start is not None):
        raise source.error("no state is marked as the start. Name one with --start.")
    known = set(symbols)
    for state, label, ends in moves:
        listed = label.split(",") if label not in known and len(label) > 2 else [label]
        listed = [EPSILON] if label in _SILENT and known and label not in known else listed
        for symbol in (_symbol(each.strip() or each) for each in listed):
            if symbol and known and symbol not in known:
                raise source.error(f"the symbol {shown(symbol)} is not in the alphabet.")
            for end in ends:
                built.edge(built.positions[state], symbol, built.positions[end])
    return built.machine()


def _parts(fields: object) -> dict[str, object]:
    items = fields.items() if isinstance(fields, dict) else ()
    return {
        part: value
        for key, value in items
        for part, pattern in _PARTS.items()
        if re.fullmatch(pattern, re.sub(r"[\W_]", "", key), re.IGNORECASE)
    }


def _with_flags(parts: dict[str, object]) -> dict[str, object]:
    """Where each state is an object such as `{"name": "p", "final": true}`, the lists of them."""
    states = parts.get("states")
    if not (isinstance(states, list) and states and all(isinstance(s, dict) for s in states)):
        return parts
    named = {str(state.get("id", state.get("name"))): _parts(state) for state in states}
    roles = {role: [n for n in named if named[n].get(role)] for role in ("start", "accepting")}
    return {role: names for role, names in roles.items() if names} | parts | {"states": [*named]}


def _names(value: object) -> list[str]:
    """One state or symbol, or a list of them."""
    listed = value if isinstance(value, list | dict) else [value]
    return [str(each) for each in listed if each is not None]


def _symbol(text: str) -> str:
    return EPSILON if is_empty_word(text) else text


def _moves(
    transitions: object, alphabet: list[str], source: Source
) -> Iterator[tuple[str, str, list[str]]]:
    """From `{"p": {"a": "q"}}`, `{"p,a": "q"}`, `[["p", "a", "q"]]`, objects, or a table's rows."""
    entries = transitions if isinstance(transitions, list) else [transitions]
    # Three numbers, of which the second is a symbol, are a transition and not a row.
    triples = all(isinstance(e, list) and len(e) == 3 and str(e[1]) in alphabet for e in entries)
    if isinstance(transitions, dict):
        entries = [[key, value] for key, value in transitions.items()]
    elif not triples and all(_is_row(entry, alphabet) for entry in entries):
        entries = [[str(state), row] for state, row in enumerate(entries)]
    for entry in entries:
        match _parts(entry) or entry:
            case {"output": _}:
                raise source.error("its transitions have outputs. Only acceptors are read.")
            case {"from": state, "symbol": symbols, "to": ends} | [state, symbols, ends]:
                for symbol in _names(symbols) or [EPSILON]:
                    yield str(state), symbol, _names(ends)
            case [str(state), dict(row)]:
                yield from ((state, symbol, _names(ends)) for symbol, ends in row.items())
            case [str(state), list(row)] if len(row) == len(alphabet) and "," not in state:
                yield from ((state, s, _names(ends)) for s, ends in zip(alphabet, row, strict=True))
            case [str(key), ends] if pair := re.fullmatch(r"\(?(.+?) ?[,|:] ?(.*?)\)?", key):
                yield pair[1].strip("'"), pair[2].strip("'"), _names(ends)
            case _:
                raise source.error(f"expected [state, symbol, next state], not {shown(entry)}.")


def _is_row(entry: object, alphabet: list[str]) -> bool:
    return isinstance(entry, list) and [type(each) for each in entry] == [int] * len(alphabet)
