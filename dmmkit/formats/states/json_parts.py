"""The keys and the transitions of a machine in JSON, in the spellings that courses and tools use.

A key is known by its letters alone, so `start_state`, `startState` and `q0` all name the part
"start". The transitions may be nested by state, keyed by "state,symbol", or listed as triples,
objects or rows of numbers. Each way is told from the others by its shape, and by where the names
of states stand in it.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from dmmkit.formats.source import Source, shown
from dmmkit.formats.states.edge_labels import EPSILON

# The keys that name each part, with only their letters and digits, and in any case.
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
HAS_STORAGE = "this machine has a stack or a tape. Only finite automata are read."


class Transition(NamedTuple):
    state: str
    label: str
    ends: list[str]
    """The next states, of which an NFA may have several."""
    output: str | None = None


def parts_of(fields: object) -> dict[str, object]:
    """An object's values under the names of the parts that its keys may mean."""
    items = fields.items() if isinstance(fields, dict) else ()
    return {part: value for key, value in items for part in _parts_named(key)}


@lru_cache(1000)  # Each transition's object repeats the same few keys.
def _parts_named(key: str) -> list[str]:
    letters = re.sub(r"[\W_]", "", key)
    return [part for part, pattern in _PARTS.items() if re.fullmatch(pattern, letters, re.I)]


def names_in(value: object) -> list[str]:
    """The texts of one state or symbol, or of a list of them."""
    values = value if isinstance(value, list | dict) else [value]
    return [str(each) for each in values if each is not None]


class TransitionReader(NamedTuple):
    """Reads transitions, given what the file declares. Any of the three lists may be empty."""

    alphabet: list[str]
    states: list[str]
    starts: list[str]
    source: Source

    def read(self, transitions: object, of_states: bool = True) -> Iterator[Transition]:
        """Each transition. A table of outputs is read alike, with `of_states` false."""
        for entry in self._entries(transitions, of_states):
            match parts_of(entry) or entry:
                case {"storage": _}:
                    raise self.source.error(HAS_STORAGE)
                case {"from": state, "symbol": symbols, **rest} if rest.keys() & {"to", "output"}:
                    yield from (_move(state, s, entry) for s in names_in(symbols) or [EPSILON])
                case [state, symbols, ends]:
                    yield from (_move(state, s, ends) for s in names_in(symbols) or [EPSILON])
                case [state, symbol, end, output]:
                    text = "".join(names_in(output))
                    yield Transition(str(state), str(symbol), names_in(end), text)
                # The rest are a key with its value: {"p": {"a": "q"}}, {"p": ["q", "r"]} with an
                # entry for each symbol, or {"p,a": "q"}.
                case [str(state), dict(row)] if not (_pair(state) and "to" in parts_of(row)):
                    yield from (_move(state, symbol, ends) for symbol, ends in row.items())
                case [str(state), list(row)] if len(row) == len(self.alphabet) and "," not in state:
                    yield from (_move(state, *at) for at in zip(self.alphabet, row, strict=True))
                case [str(key), ends] if pair := _pair(key):
                    yield _move(pair[1].strip("'"), pair[2].strip("'"), ends)
                case _:
                    cause = f"expected [state, symbol, next state], not {shown(entry)}."
                    raise self.source.error(cause)

    def _entries(self, transitions: object, of_states: bool) -> list[object]:
        """The transitions as a list, in which a state comes before its symbol."""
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
        if all(list(map(type, row)) == [int] * len(self.alphabet) for row in lists):
            return self._numbered(lists, of_states)
        if all(len(e) == 3 and str(e[1]) in states and str(e[2]) not in states for e in lists):
            return [[state, symbol, end] for state, end, symbol in lists]
        return entries

    def _numbered(self, rows: list[list[int]], of_states: bool) -> list[object]:
        """A row for each state, whose numbers are the states' names or else their positions."""
        names = dict(enumerate(self.states or map(str, range(len(rows)))))
        meanings: dict[int, str | None] = {-1: None} if of_states else {}  # -1 leads nowhere.
        are_names = {str(number) for row in rows for number in row} <= {*self.states, "-1"}
        if of_states and not are_names:
            meanings |= names
        return [
            [names.get(state, str(state)), [meanings.get(number, number) for number in row]]
            for state, row in enumerate(rows)
        ]


def _pair(key: str) -> re.Match[str] | None:
    """The state and the symbol in a key such as `p,a` or `(p, a)`."""
    return re.fullmatch(r"\(?(.+?) ?[,|:] ?(.*?)\)?", key)


def _move(state: object, symbol: str, ends: object) -> Transition:
    """`ends` names states, or is an object with the next state and an output."""
    parts = parts_of(ends)
    if not parts:
        return Transition(str(state), symbol, names_in(ends))
    output = "".join(names_in(parts["output"])) if "output" in parts else None
    return Transition(str(state), symbol, names_in(parts.get("to", parts.get("from"))), output)
