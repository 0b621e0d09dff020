"""The built-in machines: the papers' targets, Tomita's languages and random DFAs."""

import re
from typing import TYPE_CHECKING

import dmmkit
from dmmkit import automata, limits
from dmmkit.automata.machine import Machine
from dmmkit.errors import MachineError, unknown

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton

# Clouse, Giles, Horne and Cottrell (1994), by equation. `u3` is the input of three steps ago.
_FORMULAS = {
    "clouse-3": "u10 <-> ~u0 ~u1 ~u2 + ~u2 u3 + u1 u2",
    "clouse-4": "u11 <-> ~u0 ~u1 ~u2 + ~u2 u3 + u1 u2",
    "clouse-5": "u7 <-> u0 u2 ~u3 + u1 u3 ~u4 + u2 u4 ~u5 + u3 u5 ~u6",
    "clouse-6": "u7 <-> u0 u2 ~u3 + u1 ~u4 ~u6 + ~u3 u4 ~u6",
    "clouse-7": "u6 <-> u0 u2 ~u3 + u1 u3 ~u4 + u2 u4 ~u5",
}
# The first text has two digits for each state: its successors on 0 and on 1. The second text has a
# digit for each accepting state. State 0 is the start.
_TABLES = {
    "tomita-1": ("10 11", "0"),  # 1*
    "tomita-2": ("21 02 22", "0"),  # (10)*
    "tomita-3": ("01 20 34 23 44", "013"),  # no odd run of 0s anywhere after an odd run of 1s
    "tomita-4": ("10 20 30 33", "012"),  # no 000
    "tomita-5": ("12 03 30 21", "0"),  # an even number of 0s and of 1s
    "tomita-6": ("12 20 01", "0"),  # as many 0s as 1s, modulo 3
    "tomita-7": ("01 21 23 43 44", "0123"),  # 0*1*0*1*
    # Stands in for Rallabandi and Patidar's lost Fig. 5. Its states are named from 1.
    "ten-state": ("68 10 31 89 28 22 71 01 94 59", "01467"),
}
NAMES = (*_FORMULAS, *_TABLES, "random-dfa:STATES:SEED")
# Whatever begins as a built-in name does, or has the shape of one, as `tomito-4` has.
_LOOKS_BUILT_IN = re.compile(r"(?i)(?:clouse|tomita|ten.?state|random.?dfa)\S*|[a-z]{3,}-[\w:]+")


def is_builtin_name(text: str) -> bool:
    """Whether the text is meant as a built-in name, rightly spelled or not."""
    return _LOOKS_BUILT_IN.fullmatch(text) is not None


def builtin(name: str) -> Machine:
    """The machine of a built-in name, in any letter case."""
    key = name.lower()
    if key in _FORMULAS:
        return dmmkit.parse(_FORMULAS[key])
    if key in _TABLES:
        rows, accepting = _TABLES[key]
        table = [[int(target) for target in row] for row in rows.split()]
        mask = [str(state) in accepting for state in range(len(table))]
        return automata.Automaton(table, mask, names=range(1, 11) if key == "ten-state" else None)
    if numbers := re.fullmatch("random-dfa:([0-9]{1,30}):([0-9]{1,30})", key):
        return random_dfa(int(numbers[1]), int(numbers[2]))
    raise MachineError(unknown("built-in machine", name, NAMES))


def random_dfa(n_states: int, seed: int) -> "Automaton":
    """A minimal binary DFA of exactly `n_states` states, the same for a seed in every release."""
    import numpy as np  # Here, so that a built-in formula does not wait for it.

    if n_states < 1 or seed >= 2**32:
        raise MachineError("random-dfa needs at least one state, and a seed below 2^32.")
    limits.TRANSITIONS.check(2 * n_states, "The machine would have {} transitions")
    random = np.random.RandomState(seed)  # The one stream that numpy promises never to change.
    later = np.arange(1, n_states)
    while True:  # Draw machines until one is minimal.
        targets = random.randint(n_states, size=2 * n_states, dtype=np.int32)
        # Each state is entered from an earlier one, so that all are reachable. The transitions of
        # the states before `s` are at the positions up to 2s - 1.
        entries = np.sort(random.permutation(2 * n_states)[: n_states - 1])
        targets[np.minimum(entries, 2 * later - 1)] = later
        drawn = automata.Automaton(targets.reshape(-1, 2), random.random_sample(n_states) < 0.5)
        machine = drawn.minimal()
        if machine.n_states == n_states:
            return machine
