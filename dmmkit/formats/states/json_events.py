"""JSON as state-machine libraries write it, rewritten as the plain parts that `five_parts` reads.

pytransitions and javascript-state-machine list transitions with a source, a trigger and a
destination. XState puts them in each state, under `on`. A guard becomes a part of its event's name,
as in `go [is_ready]`. Actions and callbacks change no state, and are passed over. `parts_of` gives
an object's values under standard keys, such as "from" and "to", and `names_in` a list of texts.
"""

from typing import Any

from dmmkit.formats.source import Source, shown
from dmmkit.formats.states.json_parts import HAS_STORAGE, names_in, parts_of

# The keys of guards, each with the word that goes before such a guard in the event's name.
_GUARDS = {"conditions": "", "condition": "", "guard": "", "cond": "", "unless": "not "}
# Under these keys a state holds states or transitions that would otherwise be lost.
_UNREAD = ("states", "children", "parallel", "transitions", "after", "always", "invoke")


def plain_parts(fields: object, source: Source) -> dict[str, object]:
    """The parts of a machine, with a plain entry for each transition that a library's implies."""
    parts = parts_of({"transitions": fields} if isinstance(fields, list) else fields)
    if "storage" in parts:  # It has a stack or a tape.
        raise source.error(HAS_STORAGE)
    states, entries = parts.get("states"), parts.get("transitions")
    if isinstance(states, list) and any(isinstance(state, dict) for state in states):
        listed = [state if isinstance(state, dict) else {"name": state} for state in states]
        states = parts["states"] = {str(each.get("id", each.get("name"))): each for each in listed}
    details = states.items() if isinstance(states, dict) else ()
    described = {name: state for name, state in details if isinstance(state, dict)}
    for name, state in described.items():
        if key := next(filter(state.get, _UNREAD), None):
            raise source.error(f'the state {shown(name)} has "{key}", which dmmkit does not read.')
    if entries is None and isinstance(fields, dict) and any("on" in s for s in described.values()):
        entries = [e for name, s in described.items() for e in _under_on(name, s, fields)]
    if isinstance(entries, list):
        known = {*names_in(states), *names_in(parts.get("start"))}
        parts["transitions"] = _expanded(_trigger_first(entries, known), names_in(states))
    return parts


def _under_on(name: str, state: dict[str, Any], machine: dict[str, Any]) -> list[object]:
    """XState's transitions from one state: its own, and the whole machine's for other events."""
    events: dict[str, Any] = {}
    for owner in (machine, state):
        events |= owner["on"] if isinstance(owner.get("on"), dict) else {}
    entries: list[object] = []
    for event, given in events.items():
        for choice in given if isinstance(given, list) else [given]:
            fields = choice if isinstance(choice, dict) else {"target": choice}
            target = str(fields.get("target") or name).removeprefix(".")
            entries.append(fields | {"source": name, "trigger": event, "target": target})
    return entries


def _trigger_first(entries: list[Any], known: set[str]) -> list[Any]:
    """pytransitions also takes lists of a trigger, a source and a destination, in that order."""
    triples = [entry for entry in entries if isinstance(entry, list) and len(entry) == 3]
    known = known | {str(last) for _, _, last in triples}
    state_is_first = any(str(first) in known for first, _, _ in triples)
    state_is_second = any(name in known for _, second, _ in triples for name in names_in(second))
    if state_is_first or not state_is_second:
        return entries
    keys = ("trigger", "source", "dest")
    return [
        dict(zip(keys, each, strict=True)) if isinstance(each, list) and len(each) == 3 else each
        for each in entries
    ]


def _expanded(entries: list[Any], declared: list[str]) -> list[object]:
    """Give each of several sources an entry. `*` is every state, and `=` or null stays put."""
    found = [parts_of(entry) for entry in entries]
    ends = (name for each in found for key in ("from", "to") for name in names_in(each.get(key)))
    states = dict.fromkeys(declared or (name for name in ends if name not in ("*", "=")))
    expanded: list[object] = []
    for entry, parts in zip(entries, found, strict=True):
        if "from" not in parts or not ("symbol" in parts or "name" in entry):
            expanded.append(entry)
            continue
        guards = [f"{word}{g}" for key, word in _GUARDS.items() for g in names_in(entry.get(key))]
        events = names_in(entry.get("trigger", parts.get("symbol", entry.get("name"))))
        if guards:
            events = [f"{event} [{' and '.join(guards)}]" for event in events]
        stays = parts.get("to") == "=" or ("trigger" in entry and parts.get("to") is None)
        is_any = parts["from"] == "*" and "*" not in states
        for state in states if is_any else names_in(parts["from"]):
            loop = {"to": state} if stays else {}
            expanded.append(parts | {"from": state, "symbol": events} | loop)
    return expanded
