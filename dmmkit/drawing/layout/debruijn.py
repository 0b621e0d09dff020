"""Places for the states of a de Bruijn graph, from their windows.

The graph has two symmetries. Reversing every window reverses the edges, and is drawn as a mirror
image from top to bottom; complementing every window keeps them, and is drawn as a half turn. So
one window of each orbit fixes the whole drawing.
"""

import numpy as np

from dmmkit.automata.automaton import Automaton
from dmmkit.data.symbol_sets import Cube, has_sets

# From depth 4 on, these came from a search for short edges that seldom cross and clear the states.
_ORBITS: dict[str, complex] = {
    "": 0,
    "0": -0.55,
    "00": -1.15, "01": -0.65j,
    "000": -2.15, "001": -1.2 - 0.9j, "010": -0.52,
    "0000": -3.4, "0001": -2.35 - 1.55j, "0010": -1.7 - 0.75j, "0011": -1.55j, "0101": -0.5j,
    "0110": 0.95,
    "00000": -5.5, "00001": -4.75 - 1.1j, "00010": -3.1 - 1.1j, "00011": -3.1 - 2.75j,
    "00100": -2.9, "00101": -0.55 + 1.1j, "00110": 1.25 - 1.85j, "01001": -2.05 - 1.1j,
    "01010": -0.55, "01110": 4,
}  # fmt: skip
SYMMETRIC_DEPTH = max(map(len, _ORBITS))
_DEEPEST = 13  # `least_windows` lists every window of a depth, so it looks no deeper.


def symmetric_place(window: str) -> complex:
    """The textbook place of a window, with neighbours at least 1 apart."""
    complement = window.translate(str.maketrans("01", "10"))
    for image, sign in ((window, 1), (complement, -1)):
        if image in _ORBITS:
            return sign * complex(_ORBITS[image])
        if image[::-1] in _ORBITS:
            return sign * complex(_ORBITS[image[::-1]]).conjugate()
    raise ValueError(window)


def least_windows(machine: Automaton) -> tuple[int, list[int]] | None:
    """A depth whose windows fix the state, and each state's first window, if there is one.

    That holds for the minimal machine of a function, whatever its numbering. A depth at which most
    windows would be left empty is no use for drawing.
    """
    if len(machine.symbols) != 2 or has_sets(machine.symbols, Cube) or machine.added_dead:
        return None
    after = np.array([machine.start])
    for depth in range(min(_DEEPEST, machine.n_states.bit_length() + 1) + 1):
        longer = machine.transitions[after].ravel()
        if (longer.reshape(2, -1) == after).all():
            firsts = {state: window for window, state in [*enumerate(after.tolist())][::-1]}
            if len(firsts) < machine.n_states:
                return None
            return depth, [firsts[state] for state in range(machine.n_states)]
        after = longer
    return None
