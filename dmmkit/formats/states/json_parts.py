"""The keys and the transitions of a machine in JSON, in the spellings that courses and tools use.

A key is known by its letters alone, so `start_state`, `startState` and `q0` all name the part
"start". The transitions may be nested by state, keyed by "state,symbol", or listed as triples,
objects or rows of numbers. Each way is told from the others by its shape, and by where the names
of states stand in it.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from dmmkit.formats.source import Source, shown
from dmmkit.formats.states.edge_labels import EPSILON

# For each part, a pattern for the keys that name it, with only their letters and digits.
# Case is ignored, except in the Q of `(?-i:Q)`. A key may name two parts: `start` is the machine's
# "start", but a transition's "from". Each reader looks only for the parts that it expects.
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
_STATE_AND_SYMBOL = re.compile(r"\(?(?P<state>.+?) ?[,|:] ?(?P<symbol>.*?)\)?")  # p,a or (p, a)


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
        if isinstance(transitions, dict):
            entries = self._entries_of_object(transitions)
        else:
            listed = transitions if isinstance(transitions, list) else [transitions]
            entries = self._entries_of_list(listed, of_states)
        for entry in entries:
            yield from self._transitions(entry)

    def _transitions(self, entry: object) -> list[Transition]:
        """Read one entry: an object, or a list that has the state first and then the symbol."""
        match parts_of(entry) or entry:
            case {"storage": _}:
                raise self.source.error(HAS_STORAGE)
            # {"from": "p", "input": "a", "to": "q"}
            case {"from": state, "symbol": symbols, **rest} if rest.keys() & {"to", "output"}:
                return [_transition(state, each, entry) for each in names_in(symbols) or [EPSILON]]
            case [state, symbols, ends]:  # ["p", "a", "q"]
                return [_transition(state, each, ends) for each in names_in(symbols) or [EPSILON]]
            case [state, symbol, end, output]:  # ["p", "a", "q", 1]
                text = "".join(names_in(output))
                return [Transition(str(state), str(symbol), names_in(end), text)]
            case [str(key), value] if (found := self._under_key(key, value)) is not None:
                return found
        raise self.source.error(f"expected [state, symbol, next state], not {shown(entry)}.")

    def _under_key(self, key: str, value: object) -> list[Transition] | None:
        """Read a key, which is a state or a state with a symbol, and its value. None is no fit."""
        pair = _STATE_AND_SYMBOL.fullmatch(key)
        # "p": {"a": "q"}. But in "p,a": {"next": "q"}, the key `next` is no symbol.
        if isinstance(value, dict) and not (pair and "to" in parts_of(value)):
            return [_transition(key, symbol, ends) for symbol, ends in value.items()]
        # "p": ["q", "r"], with a next state for each symbol of the alphabet.
        if isinstance(value, list) and len(value) == len(self.alphabet) and "," not in key:
            cells = zip(self.alphabet, value, strict=True)
            return [_transition(key, symbol, ends) for symbol, ends in cells]
        if pair:  # "p,a": "q". The key may be a printed Python tuple: "('p', 'a')".
            return [_transition(pair["state"].strip("'"), pair["symbol"].strip("'"), value)]
        return None

    def _entries_of_object(self, transitions: dict[str, object]) -> list[object]:
        """Each key with its value, unless symbols are the outer keys, as in {"a": {"p": "q"}}."""
        rows = {key: row for key, row in transitions.items() if isinstance(row, dict)}
        start_is_outer_key = any(start in rows for start in self.starts)
        start_is_inner_key = any(start in row for row in rows.values() for start in self.starts)
        if start_is_inner_key and not start_is_outer_key:
            return [[state, symbol, row[state]] for symbol, row in rows.items() for state in row]
        return [[key, value] for key, value in transitions.items()]

    def _entries_of_list(self, entries: list[Any], of_states: bool) -> list[object]:
        """The entries, rewritten if they are rows of numbers or have the symbol last."""
        if not all(isinstance(entry, list) for entry in entries):
            return entries
        symbols, states = set(self.alphabet), set(self.states)

        def has_symbol_second(entry: list[object]) -> bool:  # ["p", "a", "q"]
            return len(entry) in (3, 4) and str(entry[1]) in symbols

        def is_row_of_numbers(entry: list[object]) -> bool:  # [1, 0], with one for each symbol.
            return len(entry) == len(self.alphabet) and all(type(each) is int for each in entry)

        def has_symbol_last(entry: list[object]) -> bool:  # ["p", "q", "a"]
            return len(entry) == 3 and str(entry[1]) in states and str(entry[2]) not in states

        if all(map(has_symbol_second, entries)):
            return entries
        if all(map(is_row_of_numbers, entries)):
            return self._entries_of_numbers(entries, of_states)
        if all(map(has_symbol_last, entries)):
            return [[state, symbol, end] for state, end, symbol in entries]
        return entries

    def _entries_of_numbers(self, rows: list[list[int]], of_states: bool) -> list[object]:
        """Pair each row with its state. Next states are names if all can be, or else positions."""
        name_at = dict(enumerate(self.states or map(str, range(len(rows)))))
        meanings: dict[int, str | None] = {}  # Any other number stands for itself.
        if of_states:
            meanings[-1] = None  # It leads nowhere.
            are_names = {str(number) for row in rows for number in row} <= {*self.states, "-1"}
            if not are_names:
                meanings |= name_at
        return [
            [name_at.get(state, str(state)), [meanings.get(number, number) for number in row]]
            for state, row in enumerate(rows)
        ]


def _transition(state: object, symbol: str, ends: object) -> Transition:
    """`ends` names the next states, or is an object such as {"next": "q", "output": 1}."""
    parts = parts_of(ends)
    if not parts:
        return Transition(str(state), symbol, names_in(ends))
    output = "".join(names_in(parts["output"])) if "output" in parts else None
    next_states = parts.get("to", parts.get("from"))  # The key of {"state": "q"} counts as "from".
    return Transition(str(state), symbol, names_in(next_states), output)
