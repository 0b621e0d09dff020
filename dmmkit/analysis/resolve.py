"""Anything that names a machine → a machine."""

import os
import re
from typing import TYPE_CHECKING, Any, Unpack

from dmmkit.analysis.builtin import builtin, is_builtin_name
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.errors import DmmkitError, FileError, MachineError, UsageError
from dmmkit.formats import values
from dmmkit.formats.values import content_of, is_a, native

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton
    from dmmkit.logic.function import MappingFunction
    from dmmkit.logic.syntax.parser import Taps

# No formula has a slash without a backslash, or ends in a full stop and a word.
_LOOKS_LIKE_FILE = re.compile(r"[^/()&|+^\\]*/[^()&|+^\\]*|.*\.(?:[A-Za-z]{2,}[0-9]?|v)")


@takes_reading
def machine(spec: MachineLike, **reading: Unpack[Reading]) -> Any:
    """A formula, a file, `regex:PATTERN`, a built-in name or another library's object."""
    depth, start, fill = reading.get("depth"), reading.get("start"), reading.get("fill")
    found = spec
    if not _is_own(spec):
        found = _found(spec, reading.get("taps"), reading.get("format"), reading.get("output"))
    if is_function(found):
        found = found.with_window(depth, start)
    elif depth is not None:
        raise UsageError("Depths belong to a function, not to a state machine.")
    elif start is not None:
        found = found.starting_at(start)
    return found if fill is None else found.filled(fill)


def is_nfa(value: object) -> bool:
    return values.is_nfa(value) or getattr(value, "kind", None) == "nfa"


def deterministic(spec: Any, **options: Any) -> "MappingFunction | Automaton":
    """`machine`, with an NFA determinized."""
    found: Any = machine(spec, **options) if options or not _is_own(spec) else spec
    if not is_nfa(found):
        return found
    from dmmkit.automata.nfa import determinize

    return determinize(found)


def listed(spec: Any, **options: Any) -> "Automaton":
    """`deterministic`, with a function's de Bruijn automaton in its place."""
    found: Any = deterministic(spec, **options)
    if not is_function(found):
        return found
    from dmmkit.logic.debruijn import de_bruijn

    return de_bruijn(found)


def pair(first: Any, second: Any, **options: Any) -> list[Any]:
    """Two `deterministic` machines. Each is let off the options that only the other can take."""
    if not options:
        return [deterministic(first), deterministic(second)]
    if any(isinstance(value, tuple | list) and len(value) != 2 for value in options.values()):
        raise UsageError("Give an option one value, or a pair with a value for each machine.")
    machines, refusals = [], []
    for side, spec in enumerate((first, second)):
        own = {k: v[side] if isinstance(v, tuple | list) else v for k, v in options.items()}
        if not is_file(spec) and is_file((second, first)[side]):
            own["output"] = None
        try:
            machines.append(deterministic(spec, **own))
        except (FileError, MachineError, UsageError) as refusal:
            refusals.append(refusal)
            try:
                machines.append(deterministic(spec))
            except DmmkitError:
                raise refusal from None
            if is_function(machines[-1]) or len(refusals) == 2:
                raise
    return machines


def is_file(spec: Any) -> bool:
    """Whether `spec` is meant as a file's name. The file may be missing."""
    if not isinstance(spec, str):
        return isinstance(spec, os.PathLike)
    if spec.startswith("regex:"):
        return False
    looks_like_one = len(spec) < 4096 and _LOOKS_LIKE_FILE.fullmatch(spec) is not None
    return looks_like_one or (os.path.isfile(spec) and not is_builtin_name(spec))  # noqa: PTH113


def is_function(value: Any) -> bool:
    return is_a(value, "dmmkit.logic.function", "MappingFunction")


def written_states(found: Any) -> int:
    """The size of any machine as its author wrote it."""
    if is_nfa(found) and not isinstance(found, Machine):
        from dmmkit.formats.states import diagram

        return diagram.written_states(found)
    return found.n_states if is_function(found) else found.written_states


def _is_own(value: Any) -> bool:
    return isinstance(value, Machine) or is_function(value)


def _found(spec: Any, taps: "Taps | None", format: str | None, output: int | None) -> Any:
    if is_file(spec) or (format and isinstance(spec, str) and os.path.isfile(spec)):  # noqa: PTH113
        from dmmkit.formats.registry import load

        loaded = load(spec, format=format, output=output, taps=taps)
        if content_of(loaded) == "sample":
            raise MachineError(
                f"{spec} holds labelled strings, not a machine: `learn` takes those. "
                "If it is a truth table, add --format truth-table."
            )
        return loaded
    if output:
        raise UsageError("--output picks a column of a PLA or a truth table, and this is no file.")
    if isinstance(spec, str):
        return _from_text(spec, taps)
    if is_a(spec, "sympy", "Basic"):
        from dmmkit.logic.syntax.sympy_form import from_sympy

        return from_sympy(spec, taps=taps)
    if is_a(spec, "networkx", "Graph"):
        from dmmkit.formats.libraries.interchange import from_networkx

        return from_networkx(spec)
    if is_nfa(converted := native(spec)) or _is_own(converted):
        return converted
    raise MachineError(
        "Expected a formula, a file, a built-in name, a MappingFunction, an Automaton or an "
        f"automata-lib DFA or NFA, not a {type(spec).__name__}."
    )


def _from_text(text: str, taps: "Taps | None") -> "MappingFunction | Automaton":
    if text.startswith("regex:"):
        from dmmkit.automata.regex import regex_automaton

        return regex_automaton(text.removeprefix("regex:"))
    if is_builtin_name(text.strip()):
        return builtin(text.strip())
    if re.fullmatch(r"[A-Za-z_]{3,}[0-9]*", text) and not taps:
        # `machine2` is also a tap, but beside machine2.dot it is far likelier a file's name.
        from pathlib import Path

        from dmmkit.support.files import missing_file

        if any(Path().glob(f"{text}.*")):
            raise missing_file(Path(text))
    from dmmkit.logic.syntax.parser import parse

    return parse(text, taps=taps)
