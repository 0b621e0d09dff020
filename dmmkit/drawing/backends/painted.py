"""A picture as PNG or PDF. Typst paints our SVG, in a font that it brings along."""

import math
import re

import typst

from dmmkit.drawing.backends.svg import FONTS, svg_text
from dmmkit.drawing.shapes import MARGIN, POINTS_AN_INCH, Group

_DPI = 192  # Twice a browser's, so that a picture is sharp on a fine screen.
_MOST_PIXELS = 24e6  # A larger picture is painted more coarsely, to stay within about 100 MB.
_LONGEST_SIDE = 30_000  # In pixels. Many viewers open nothing longer than 32,767.
_FONT = "Libertinus Serif"  # Its widths are close to those of Times, in which text is measured.
# The SVG is passed as data, so users' text is never read as Typst. With no date, the same picture
# always gives the same file.
_DOCUMENT = b"""#set document(date: none)
#set page(width: auto, height: auto, margin: 0pt)
#image(bytes(sys.inputs.svg), format: "svg")"""


def painted(picture: Group, format: str) -> bytes:
    inches = (picture.size + 2 * MARGIN) / POINTS_AN_INCH  # A complex number: width + height·j.
    dpi = min(
        _DPI,
        math.sqrt(_MOST_PIXELS / (inches.real * inches.imag)),
        _LONGEST_SIDE / max(inches.real, inches.imag),
    )
    # Typst would stretch each run of a formula to the length that is given for the whole.
    svg = re.sub(r'(<text [^>]*) textLength="[^"]*"', r"\1", svg_text(picture))
    # This font's italic J is a swash, in which nobody would recognize a JK flip-flop's input.
    svg = svg.replace('"italic">J<', '"italic" font-family="New Computer Modern">J<')
    inputs = {"svg": svg.replace(FONTS, _FONT, 1)}
    if format == "pdf":
        return typst.compile(_DOCUMENT, format="pdf", sys_inputs=inputs)
    return typst.compile(_DOCUMENT, format="png", ppi=dpi, sys_inputs=inputs)
