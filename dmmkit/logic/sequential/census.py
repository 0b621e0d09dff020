"""`Census`: the facts about a circuit's states that each method of analysis reports.

A circuit's *stored bits* are its registers and the past values that it reads, such as `u[k-2]`. A
state is named by a string of their values. Two states are *equivalent*, and can merge, if no input
sequence makes their outputs differ.
"""

from collections.abc import Sequence
from typing import NamedTuple

from dmmkit.logic.signals import Signal

GROUPS_NAMED = 8
"""A census names at most this many groups of equivalent states, and this many members of each."""


class Census(NamedTuple):
    reachable: int | None = None
    """The number of states that can be reached. A count is None if it could not be found."""
    minimal: int | None = None
    """The number of states of the minimal machine."""
    groups: tuple[tuple[str, ...], ...] = ()
    """Some groups of reachable states that are equivalent, each perhaps only in part."""
    unreached: str | None = None
    """A state that cannot be reached."""
    spare: frozenset[Signal] = frozenset()
    """Bits that can all go together: in every reachable state, the others fix all later outputs."""
    definite_order: int | None = None
    """The number of recent inputs that fix the minimal machine's state, if some number does."""
    reason: str | None = None
    """Why a count is None."""
    at_least: int | None = None
    """If the states could not be counted, a number that the minimal machine is proved to need."""
    unreached_names: tuple[tuple[str, str], ...] = ()
    """Pairs of a hardware file's register and a named value, such as IDLE, that it never takes."""


def by_preference(stored: Sequence[Signal]) -> list[Signal]:
    """Sort stored bits in the order in which one would keep them: by signal, then newest first."""
    rank = {name: rank for rank, name in enumerate(dict.fromkeys(name for name, _ in stored))}
    return sorted(stored, key=lambda signal: (rank[signal.name], signal.delay))
