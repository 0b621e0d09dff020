"""Names for new states, made from those of the old states that they stand for."""

import re
from collections import Counter
from collections.abc import Sequence
from string import ascii_uppercase
from typing import TYPE_CHECKING

from dmmkit import automata

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton
    from dmmkit.automata.nfa import NFA

MOST_NAMED = 4096
"""Past this size, minimizing keeps old names only if asked, since that must list every state."""
# A longer name would not fit in a drawn state. It becomes its first member and a count: `q0+12`.
_LONGEST = 20
# Names such as A and q12 can be run together and still be told apart.
_LETTER_AND_DIGITS = re.compile(r"[^\W\d_][0-9]*")


def merged_names(members: Sequence[Sequence[str]]) -> list[str]:
    """A different name for each list of names: `AC` for A and C, `idle_wait` for idle and wait.

    A state that stands for no old state can only be the dead one. A name that is taken gets a
    number, as in `AC_2`.
    """
    names, uses = [""] * len(members), Counter[str]()
    # States that merge with no other choose first, so that they keep their names.
    for state in sorted(range(len(members)), key=lambda state: len(members[state]) != 1):
        held = members[state]
        # Only the first members are looked at, since with more the name is too long anyway.
        joint = "" if all(map(_LETTER_AND_DIGITS.fullmatch, held[:_LONGEST])) else "_"
        wanted = joint.join(held[: _LONGEST + 1]) or "dead"
        if len(held) > 2 and len(wanted) > _LONGEST:
            wanted = f"{held[0]}+{len(held) - 1}"
        name = wanted
        while uses[name]:
            uses[wanted] += 1
            name = f"{wanted}_{uses[wanted]}"
        names[state], uses[name] = name, 1
    return names


def lettered_subsets(nfa: "NFA") -> tuple["Automaton", list[list[str]]]:
    """Determinize an NFA, and list the old states that make up each new one.

    The new states are named A, B and so on. If those are too few, or the NFA uses one of them, the
    names are D0, D1 and so on.
    """
    machine, sets = automata.nfa.subsets(nfa)
    names = list(ascii_uppercase[: len(sets)])
    if len(names) < len(sets) or not set(names).isdisjoint(nfa.names):
        names = [f"D{number}" for number in range(len(sets))]
    return machine.named(names), [[nfa.names[state] for state in each] for each in sets]
