"""The sentence that says how a file was read, which a loaded value carries as `read_as`.

Commands print it as their first line, so that a user sees at once if a column or a row was given
another role than they meant.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

from dmmkit.automata.machine import Machine
from dmmkit.formats.values import as_states
from dmmkit.support import phrases

if TYPE_CHECKING:
    from dmmkit.data.sample import Sample

T = TypeVar("T")
M = TypeVar("M", bound=Machine)
# More names than this would push the sentence past a line or two of a terminal.
_MOST_NAMES = 8


def stated(value: T, description: str) -> T:
    """Give a value that was just read its `read_as`: "Read as", and then the description."""
    vars(value)["read_as"] = f"Read as {description}."  # The value is frozen, hence `vars`.
    return value


def stated_machine(machine: M, layout: str, *remarks: str) -> M:
    """State the reading of a machine with listed states, naming its start and accepting ones."""
    listed, nfa = as_states(machine), machine.as_nfa()
    starts = nfa.starts if nfa else [machine.listed().start]
    parts = [named("start state", [listed.names[s] for s in starts] if machine.has_start else [])]
    if machine.is_acceptor:
        answers = nfa.accepting if nfa else machine.listed().state_outputs
        accepting = (answers == 1).nonzero()[0]
        names = [listed.names[state] for state in accepting[:_MOST_NAMES]]
        parts.append(named("accepting state", names, len(accepting)))
    return stated(machine, f"{layout}: {'; '.join([described(machine), *parts, *remarks])}")


def named(noun: str, names: Sequence[str], count: int | None = None) -> str:
    """Return the noun with the names, as in "inputs a, b". Of `count` in all, a few are shown."""
    if not names:
        return f"no {noun}s"
    count = count or len(names)
    listed = ", ".join(phrases.visible(phrases.abridged(name)) for name in names[:_MOST_NAMES])
    if count == 1:
        return f"{noun} {listed}"
    if count > _MOST_NAMES:
        return f"{phrases.counted(count, noun)} {listed}, …"
    return f"{noun}s {listed}"


def described(value: "Machine | Sample") -> str:
    """Return a value's kind, with its states, inputs and outputs, or its strings and labels."""
    if not isinstance(value, Machine):
        noun = "trace" if value.per_step else "string"
        labels = named("output" if value.per_step else "label", value.classes)
        labels = labels if value.has_labels else "no labels"
        return f"{phrases.counted(len(value), noun)}; {named('symbol', value.alphabet)}; {labels}"
    if value.is_symbolic:  # A circuit, or a function of the last few bits of one input.
        inputs = value.input_names
        return named("input", inputs) if inputs else "a function of a window"
    names = as_states(value).names[: min(value.written_states, _MOST_NAMES)]
    parts = [named("state", names, count=value.written_states)]
    if value.input_names:
        parts.append(named("input signal", value.input_names))
    else:
        parts.append(named("event" if value.is_event_machine else "input", value.symbols))
    if value.has_outputs:
        parts.append(named("output", value.output_alphabet))
    if value.has_dont_cares:
        parts.append("some don't-cares")
    article = "an" if value.kind in ("nfa", "events") else "a"
    return f"{article} {value.title} with {'; '.join(parts)}"


def unused(titles: Sequence[str]) -> list[str]:
    """Return the part of a reading that names the columns which were passed over, if any were."""
    return [named("unused column", [title or "(no heading)" for title in titles])] if titles else []
