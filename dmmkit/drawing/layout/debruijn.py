"""The textbook places for the states of a de Bruijn graph.

Each state of that graph is a window: the last few input bits, oldest first. The graph has two
symmetries. Reversing every window reverses the edges, and is drawn as a mirror image from top to
bottom. Complementing every window keeps the edges, and is drawn as a half turn. So the table below
needs only one window of each set that those two carry into one another.
"""

# From 4 bits on, these came from a search for short edges that seldom cross and clear the states.
_PLACES: dict[str, complex] = {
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
SYMMETRIC_DEPTH = max(map(len, _PLACES))  # The longest windows that have places.


def symmetric_place(window: str) -> complex:
    """The place of a window, as a complex number. Neighbours are at least 1 apart."""
    complement = window.translate(str.maketrans("01", "10"))
    for image, sign in ((window, 1), (complement, -1)):
        if image in _PLACES:
            return sign * complex(_PLACES[image])
        if image[::-1] in _PLACES:
            return sign * complex(_PLACES[image[::-1]]).conjugate()
    raise ValueError(window)
