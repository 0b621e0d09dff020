"""A picture as PNG or PDF, painted by matplotlib with the fonts that it brings along."""

import cmath
import io
import math
import warnings
from functools import cache, lru_cache
from typing import Any, cast

from matplotlib import font_manager, rc_context
from matplotlib.artist import Artist
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from dmmkit.drawing import palette, text
from dmmkit.drawing.shapes import ANCHORS, BASELINE, MARGIN, Box, Group, Line, Pen, Text

_DPI = 192
_MOST_PIXELS = 24e6
_LONGEST_SIDE = 30_000
_SAVING: dict[str, Any] = {
    "pdf": {"metadata": {"CreationDate": None}},  # The same picture gives the same file.
    "png": {"pil_kwargs": {"compress_level": 3}},
}
_FONTS = ("STIXGeneral", "DejaVu Sans")
_QUARTER_CIRCLE = 0.5523
"""Where the control points of a quarter circle's Bézier curve lie."""


def painted(picture: Group, format: str, dpi: float = _DPI) -> bytes:
    inches = (picture.size + 2 * MARGIN * (1 + 1j)) / 72
    dpi = min(
        dpi,
        math.sqrt(_MOST_PIXELS / (inches.real * inches.imag)),
        _LONGEST_SIDE / max(inches.real, inches.imag),
    )
    file = io.BytesIO()
    settings: Any = {"pdf.fonttype": 42, "text.hinting": "no_hinting", "savefig.bbox": None}
    with rc_context(settings), warnings.catch_warnings():
        # A character that no installed font has is shown as a box, which says it well enough.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((inches.real, inches.imag))
        figure.add_artist(_Painter(picture.at(MARGIN * (1 + 1j)), 72 * inches.imag))
        figure.savefig(file, format=format, dpi=dpi, facecolor=palette.PAPER, **_SAVING[format])
    return file.getvalue()


class _Painter(Artist):
    """One artist for all shapes: thousands of patches would take seconds to set up."""

    def __init__(self, picture: Group, height: float) -> None:
        super().__init__()
        self.picture, self.height = picture, height

    def draw(self, renderer: RendererBase) -> None:
        scale = cast(float, renderer.points_to_pixels(1.0))
        to_device = Affine2D().translate(0, -self.height).scale(scale, -scale).frozen()
        for shape, offset in self.picture.flat():
            if isinstance(shape, Text):
                self._write(renderer, shape, offset, scale)
                continue
            line = _outline(shape) if isinstance(shape, Box) else shape
            pen = line.pen
            fill = pen.fill and to_rgba(pen.fill, pen.opacity)
            renderer.draw_path(_context(renderer, pen), _path(line, offset), to_device, fill)

    def _write(self, renderer: RendererBase, shape: Text, offset: complex, scale: float) -> None:
        runs = text.spans(shape.words)
        fonts = [_font(run, shape) for run in runs]
        widths = [_advance(run.text, font) for run, font in zip(runs, fonts, strict=True)]
        x, turn = -ANCHORS[shape.anchor] * sum(widths), cmath.rect(1, math.radians(shape.angle))
        for run, font, width in zip(runs, fonts, widths, strict=True):
            drop = (BASELINE + text.INDEX_DROP[run.level]) * shape.size
            at = shape.at + offset + complex(x, drop) * turn
            y = at.imag if renderer.flipy() else self.height - at.imag
            if run.text.strip():
                context = _context(renderer, Pen(shape.colour))
                renderer.draw_text(
                    context, at.real * scale, y * scale, run.text, font, -shape.angle
                )
            x += width


def _context(renderer: RendererBase, pen: Pen) -> GraphicsContextBase:
    context = renderer.new_gc()
    context.set_foreground(to_rgba(pen.stroke or palette.PAPER, pen.opacity))
    context.set_linewidth(pen.width if pen.stroke else 0)
    context.set_joinstyle("round")
    context.set_snap(False)
    if pen.dashed:
        context.set_dashes(0, (4, 3))
    return context


def _outline(box: Box) -> Line:
    half, points = box.size / 2, []
    for side, corner in ((1, half), (1j, -half.conjugate()), (-1, -half), (-1j, half.conjugate())):
        out, along = side * box.rounding, side * 1j * box.rounding
        middle = box.centre + corner - out - along
        arc = (out, out + _QUARTER_CIRCLE * along, along + _QUARTER_CIRCLE * out, along)
        points += [middle + point for point in (arc[0], *arc, arc[-1])]
    return Line(points[1:-1], box.pen, curved=True, closed=True)


def _path(line: Line, offset: complex) -> Path:
    points = [point + offset for point in (*line.points, *line.points[: line.closed])]
    codes = [Path.MOVETO] + [Path.CURVE4 if line.curved else Path.LINETO] * (len(line.points) - 1)
    return Path([(p.real, p.imag) for p in points], codes + [Path.CLOSEPOLY] * line.closed)


def _font(run: text.Span, shape: Text) -> font_manager.FontProperties:
    rare = {_family_with(character) for character in run.text if not character.isascii()}
    return font_manager.FontProperties(
        family=[*_FONTS, *sorted(rare.difference(_FONTS))],
        style="italic" if run.italic else "normal",
        weight="bold" if shape.bold else "normal",
        size=shape.size * (text.INDEX_SCALE if run.level else 1),
    )


@cache
def _family_with(character: str) -> str:
    """A font that has the character, such as one of the system's for Chinese."""
    for entry in sorted(font_manager.fontManager.ttflist, key=lambda e: e.name not in _FONTS):
        usable = entry.weight == 400 and not entry.name.startswith("Last Resort")
        if usable and font_manager.get_font(entry.fname).get_char_index(ord(character)):
            return entry.name
    return _FONTS[0]


def _advance(string: str, font: font_manager.FontProperties) -> float:
    return sum(_character_advance(character, font) for character in string)


@lru_cache(maxsize=4096)
def _character_advance(character: str, font: font_manager.FontProperties) -> float:
    """How far a character moves the pen. matplotlib measures ink, so it is put between bars."""
    measure = text_to_path.get_text_width_height_descent
    return measure(f"|{character}|", font, False)[0] - measure("||", font, False)[0]
