"""Colours, from Okabe and Ito's set for colour-blind readers.

No picture relies on hue alone: a colour always comes with a letter, a marker, a dash or a weight.
"""

BLACK = "#000000"
INK = "#1b1f24"
MUTED = "#66707b"
FAINT = "#b9c0c8"
RULE = "#e4e7eb"
PAPER = "#ffffff"
STATE = "#f4f6f8"
ACCEPTING = "#dcebf7"
BLUE = "#0072b2"
SKY = "#56b4e9"
GREEN = "#009e73"
PINK = "#cc79a7"
ORANGE = "#e69f00"
RED = "#d55e00"  # For what is wrong.
PALE_RED = "#edbb94"

SERIES = (BLUE, RED, GREEN, PINK, ORANGE, SKY, INK, "#999933")


def mix(first: str, second: str, share: float) -> str:
    """The colour that lies `share` of the way from one to another."""
    pairs = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex()


def grey(colour: str) -> str:
    """The grey that is as light, or black for what is dark enough to be a line's colour."""
    red, green, blue = bytes.fromhex(colour[1:])
    level = round(0.3 * red + 0.59 * green + 0.11 * blue)  # The eye's weights for brightness.
    return "#" + bytes([level] * 3).hex() if level >= 128 else BLACK


def black_or_white(colour: str) -> str:
    """What a colour becomes in a picture with no greys: black if it is dark, and else white."""
    return BLACK if grey(colour) == BLACK else PAPER


def series(index: int) -> str:
    """The colour for one of several lines or loops."""
    return SERIES[index % len(SERIES)]


def tint(index: int) -> str:
    """A fill for a set of states, light enough to write on."""
    hues = (ORANGE, GREEN, PINK, "#f0e442", SKY, RED, BLUE, "#999999")
    return mix(hues[index % len(hues)], PAPER, 0.5)


def diverging(value: float) -> str:
    """Blue at -1, white at 0 and red at 1."""
    return mix(PAPER, "#b84a00" if value > 0 else "#00598c", min(1, abs(value)))
