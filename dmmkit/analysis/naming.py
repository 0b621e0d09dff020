"""Names for new states, made from those of the old states that they stand for."""

import re
from collections import Counter
from collections.abc import Sequence

MOST_NAMED = 4096
"""Past so many old states, they are listed for their names only if the user asks."""
_LONGEST = 20  # Characters. A longer name gives its first member, and counts the rest.
_SELF_DELIMITING = re.compile(r"[^\W\d_][0-9]*")


def merged_names(members: Sequence[Sequence[str]]) -> list[str]:
    """`AC` for A and C, `q0q2` for q0 and q2, `idle_wait` for idle and wait. All differ."""
    names, uses = [""] * len(members), Counter[str]()
    # States that merge with no other choose first, so that they keep their names.
    for state in sorted(range(len(members)), key=lambda state: len(members[state]) != 1):
        held = members[state]
        joint = "" if all(map(_SELF_DELIMITING.fullmatch, held[:_LONGEST])) else "_"
        wanted = joint.join(held[: _LONGEST + 1]) or "dead"
        if len(held) > 2 and len(wanted) > _LONGEST:
            wanted = f"{held[0]}+{len(held) - 1}"
        name = wanted
        while uses[name]:
            uses[wanted] += 1
            name = f"{wanted}_{uses[wanted]}"
        names[state], uses[name] = name, 1
    return names
