"""What a proposer is given, and what it gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from dmmkit.automata.automaton import Automaton
from dmmkit.data.strings import Strings
from dmmkit.extraction.queries import Queries


@dataclass
class Inquiry:
    """One search for a model's machine."""

    queries: Queries
    training: Strings | None
    seed: int
    max_states: int
    counterexamples: dict[Automaton, str] = field(default_factory=dict)
    """Each machine that was refuted, with the code that did it."""


class Stopped(Exception):
    """A proposer cannot go on. The argument is a sentence that says why."""


Proposer = Callable[[Inquiry], Iterator[Automaton]]
"""Minimal machines, from the coarsest on. It goes on only if the last was refuted or too large."""
