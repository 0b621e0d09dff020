"""What a run starts from: an acceptor or a function that labels strings, or a sample."""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np

from dmmkit.analysis import resolve
from dmmkit.automata.automaton import KIND_TITLES, Automaton
from dmmkit.automata.recode import as_moore
from dmmkit.data import alphabets
from dmmkit.data.sample import Sample
from dmmkit.errors import MachineError, UsageError
from dmmkit.experiments.runs.measures import Target
from dmmkit.logic.function import MappingFunction
from dmmkit.support import phrases


def source_of(spec: Any, home: Path | None = None, **options: Any) -> Target | Sample:
    """`options` are those of `dmmkit.machine`. A file's path is taken from `home`, if given."""
    spec = located(spec, home)
    if resolve.is_file(spec):
        from dmmkit.formats.registry import load

        reading = {key: options.pop(key, None) for key in ("format", "output", "taps")}
        spec = load(spec, **reading)
    if not isinstance(spec, Sample):
        return target_of(spec, **options)
    if any(value is not None for value in options.values()):
        raise UsageError(f"A sample takes no {' or '.join(k for k in options if options[k])}.")
    return spec


def target_of(spec: Any, **options: Any) -> Target:
    found = resolve.deterministic(spec, **options)
    if isinstance(found, MappingFunction) or found.kind == "dfa":
        return found
    if not set(found.output_alphabet) <= set(alphabets.BINARY):
        raise MachineError(
            f"Strings are labelled accepted or rejected, so a {KIND_TITLES[found.kind]}'s outputs "
            f"must be 1 or 0, not {phrases.alphabet_text(found.output_alphabet)}."
        )
    found.require_specified()
    moore = as_moore(found)
    accepting = (np.array(moore.output_alphabet) == "1")[moore.outputs[:, 0]]
    return Automaton(moore.transitions, accepting, moore.start, moore.alphabet)


def located(spec: Any, home: Path | None) -> Any:
    if home is None or not isinstance(spec, str) or resolve.is_pattern(spec):
        return spec
    # Unlike Path.is_file, this takes a formula that is too long to be a file's name.
    beside = os.path.isfile(home / spec)  # noqa: PTH113
    is_file = (beside or resolve.is_file(spec)) and not resolve.is_builtin_name(spec)
    return home / spec if is_file else spec


def name_of(spec: Any, source: Target | Sample) -> str:
    if isinstance(spec, str | os.PathLike):
        return os.fspath(spec)
    return (isinstance(source, MappingFunction) and source.brief()) or repr(source).strip("<>")


def content_hash(source: Target | Sample) -> str:
    """The same for equal values, in any process."""
    parts: tuple[Any, ...]
    if isinstance(source, MappingFunction):
        parts = source.node_table, source.depth, source.start
    elif isinstance(source, Automaton):
        parts = source.alphabet, source.start, source.transitions, source.outputs
    else:
        parts = source.alphabet, source.strings.symbols, source.strings.offsets, source.labels
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.hexdigest()
