"""A picture as SVG. Text stays text, so that it can be searched, copied and edited.

A point or a size is a complex number x + yj, in typographic points. An em is the size of the type.
A text's `side` is the side of its point on which it stands, and its `base` is on its baseline.
"""

from html import escape

from dmmkit.drawing import palette, text
from dmmkit.drawing.shapes import LEFT, MARGIN, RIGHT, Box, Group, Line, Pen, Shape, Text, filled
from dmmkit.support.phrases import visible

FONTS = (  # Times, the fonts that have its widths, and two that come near.
    "'Times New Roman',Times,'Liberation Serif','Nimbus Roman',Tinos,'TeX Gyre Termes',FreeSerif,"
    "'STIX Two Text','Latin Modern Roman',serif"
)
_ANCHORS: dict[complex, str] = {RIGHT: "start", LEFT: "end"}
_DROP = {-1: 0.2, 0: 0.0, 1: -0.38}  # In ems below the baseline: subscript, text and superscript.


def svg_text(picture: Group) -> str:
    """An `<svg>` element, which is both a whole file and fit to stand in a page."""
    corner, size = picture.bounds[0] - MARGIN, picture.size + 2 * MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_number(size.real)}pt" '
        f'height="{_number(size.imag)}pt" viewBox="{_point(corner)} {_point(size)}" '
        f'font-family="{FONTS}" stroke-linejoin="round" role="img" xml:space="preserve">\n'
        f"{_element(Box(corner + size / 2, size, filled(palette.PAPER)))}\n"
        f"{_element(picture)}\n</svg>\n"
    )


def _element(shape: Shape) -> str:
    match shape:
        case Group(shapes, offset, role, title):
            moved = f' transform="translate({_point(offset)})"' if offset else ""
            named = f' class="{role}"' if role else ""
            tooltip = f"<title>{escape(visible(title), quote=False)}</title>" if title else ""
            return f"<g{named}{moved}>{tooltip}{''.join(map(_element, shapes))}</g>\n"
        case Line(points, pen, curved, closed):
            rest = " ".join(map(_point, points[1:]))
            path = f"M{_point(points[0])}{'C' if curved else 'L'}{rest}{'Z' if closed else ''}"
            return f'<path d="{path}"{_paint(pen)}/>'
        case Box(centre, size, pen, radius) if shape.is_circle:
            return f'<circle {_pair("cx", "cy", centre)} r="{_number(radius)}"{_paint(pen)}/>'
        case Box(centre, size, pen, radius):
            place = f"{_pair('x', 'y', centre - size / 2)} {_pair('width', 'height', size)}"
            rounded = f' rx="{_number(radius)}"' if radius else ""
            return f"<rect {place}{rounded}{_paint(pen)}/>"
        case Text():
            return _text(shape)


def _text(shape: Text) -> str:
    runs, content, last_drop = text.spans(shape.words), "", 0.0
    for run in runs:
        drop = _DROP[run.level] * shape.size
        style = ' font-style="italic"' if run.italic else ""
        if run.level:
            style += f' font-size="{_number(shape.size * text.INDEX_SCALE)}"'
        if drop != last_drop:
            style += f' dy="{_number(drop - last_drop)}"'
        plain, last_drop = escape(run.text, quote=False), drop
        content += f"<tspan{style}>{plain}</tspan>" if style else plain
    style = ' font-weight="bold"' if shape.bold else ""
    if sum(len(run.text) for run in runs) > 1:  # A browser fits any font to the width laid out.
        length = _number(text.width(shape.words, shape.size, shape.bold))
        style += f' textLength="{length}" lengthAdjust="spacingAndGlyphs"'
    if "--" in content:  # Some fonts would join the dashes of `1--0` into one.
        style += ' letter-spacing="0.3"'
    if shape.angle:
        style += f' transform="rotate({_number(shape.angle)} {_point(shape.base)})"'
    return (
        f'<text {_pair("x", "y", shape.base)} font-size="{_number(shape.size)}" '
        f'text-anchor="{_ANCHORS.get(shape.side, "middle")}" fill="{shape.colour}"'
        f"{style}>{content}</text>"
    )


def _paint(pen: Pen) -> str:
    paint = f' fill="{pen.fill or "none"}"'
    if pen.stroke:
        paint += f' stroke="{pen.stroke}" stroke-width="{_number(pen.width)}"'
    if pen.dashed:
        paint += ' stroke-dasharray="4 3"'
    if pen.opacity < 1:
        paint += f' stroke-opacity="{_number(pen.opacity)}"'
    return paint


def _number(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")


def _point(point: complex) -> str:
    return f"{_number(point.real)} {_number(point.imag)}"


def _pair(across: str, down: str, point: complex) -> str:
    """Two attributes that hold the parts of a point or a size."""
    return f'{across}="{_number(point.real)}" {down}="{_number(point.imag)}"'
