"""The three things that a file can hold, and the ways from one to another."""

import sys
from typing import Any, Literal

from dmmkit.automata.machine import Machine
from dmmkit.errors import FileError, MachineError, UsageError

Content = Literal["states", "function", "sample"]


class Unfit(FileError):
    """A format cannot hold a value. The message goes on from the format's title: "holds only…"."""


def is_a(value: object, module: str, name: str) -> bool:
    """`isinstance` that imports nothing: a class that is not loaded has no instances."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_nfa(value: object) -> bool:
    return isinstance(value, Machine) and value.kind == "nfa"


def content_of(value: object) -> Content:
    if is_a(value, "dmmkit.logic.function", "MappingFunction"):
        return "function"
    if is_a(value, "dmmkit.data.sample", "Sample"):
        return "sample"
    if is_a(value, "dmmkit.automata.automaton", "Automaton") or is_nfa(value):
        return "states"
    raise UsageError(f"Expected a machine or a sample, not {type(value).__name__}.")


def native(value: Any) -> Any:
    """Another library's machine as our own; anything else as it is."""
    if is_a(value, "automata.fa.dfa", "DFA"):
        from dmmkit.formats.libraries.interchange import from_automata_lib

        return from_automata_lib(value)
    if is_a(value, "automata.fa.nfa", "NFA"):
        from dmmkit.formats.libraries.interchange import nfa_of

        return nfa_of(value)
    if is_a(value, "aalpy.base", "Automaton"):
        from dmmkit.formats.libraries.interchange import from_aalpy

        return from_aalpy(value)
    return value


def as_content(value: Any, wanted: tuple[Content, ...]) -> Any:
    """The value in one of the wanted forms, with the same behaviour."""
    content = content_of(value)
    if content in wanted:
        return value
    if content == "sample":
        raise Unfit("holds a machine, not labelled strings. Use .csv, .tsv or .txt.")
    if "sample" in wanted:
        raise Unfit("holds labelled strings, not a machine. `dmmkit sample` makes them from one.")
    if content == "function":
        from dmmkit.logic.debruijn import de_bruijn

        return de_bruijn(value)
    from dmmkit.automata.nfa import determinize
    from dmmkit.logic.from_automaton import function_of

    try:
        return function_of(determinize(value) if is_nfa(value) else value)
    except MachineError as error:
        raise Unfit(
            f"holds only a mapping function. {error} Use .json, .dot or .csv for this machine."
        ) from None
