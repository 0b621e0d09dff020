"""A picture as TikZ.

States and transitions are written as the nodes and edges of TikZ's `automata` library, so that they
can be edited by hand. Every other shape becomes a plain path. Our points are complex numbers x + yj
in which y points down, whereas TikZ's y points up. A group of shapes that draws a state or a
transition has that as its `meaning`, and has the outline or the line as its first shape.
"""

import cmath
import math

from dmmkit.drawing import palette
from dmmkit.drawing.backends.tex import tex
from dmmkit.drawing.layout.graph import START_ARROW
from dmmkit.drawing.pictures.states import PlacedState, PlacedTransition
from dmmkit.drawing.shapes import LEFT, RIGHT, Box, Group, Line, Pen, Shape, Text

PREAMBLE = r"""\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usetikzlibrary{arrows.meta, automata, shapes.misc}"""
_SCALE = 0.77  # Labels are set in the document's own type. This suits 10 points of Computer Modern.
_TYPE_SCALE = 0.85  # That font is wider than the Times in which text is measured, so it is smaller.
_LONGEST_SIDE = 12_000  # In points. TeX has no length past 16,383.
_POINTS_A_CM = 28.45  # TeX has 72.27 points to an inch.
_ROUND_ENDS = 12  # TikZ makes a `rounded rectangle` about so much narrower than it is asked to.
_ANCHORS: dict[complex, str] = {RIGHT: "base west", LEFT: "base east"}
_COLOUR_NAMES = {
    palette.INK: "Ink", palette.MUTED: "Muted", palette.STATE: "State", palette.BLUE: "Path",
    palette.ACCEPTING: "Accepting", palette.RED: "Wrong",
}  # fmt: skip


def tikz_text(picture: Group, standalone: bool) -> str:
    """A `tikzpicture` to `\\input`, or a whole document."""
    writer = _Writer(min(_SCALE, _LONGEST_SIDE / max(picture.size.real, picture.size.imag)))
    body = "".join(f"  {line}\n" for line in writer.lines(picture.at(0j), 0j))
    colours = "".join(
        f"\\definecolor{{{name}}}{{HTML}}{{{colour[1:].upper()}}}\n"
        for colour, name in writer.colours.items()
    )
    styles = ",\n    ".join(f"{key}={{{value}}}" for key, value in writer.styles.items())
    figure = f"{colours}\\begin{{tikzpicture}}[{styles}]\n{body}\\end{{tikzpicture}}\n"
    if not standalone:
        return f"% Needs tikz, and: {' '.join(PREAMBLE.splitlines())}\n{figure}"
    opening = f"\\documentclass[tikz, border=4pt]{{standalone}}\n{PREAMBLE}\n"
    return f"{opening}\\begin{{document}}\n{figure}\\end{{document}}\n"


class _Writer:
    """Writes shapes, and gathers the colours and the styles that must be declared before them."""

    def __init__(self, scale: float) -> None:
        self.scale = scale
        self.colours: dict[str, str] = {}
        self.styles = {">": "Stealth[length=5.5pt, width=4pt]", "auto": "left", "inner sep": "2pt"}

    def lines(self, shape: Shape, offset: complex) -> list[str]:
        match shape:
            case Group([Box() as outline, *_], meaning=PlacedState() as state):
                return self._state(state, outline, offset)
            case Group([Line(_, pen), *_], meaning=PlacedTransition() as transition):
                return self._transition(transition, pen, offset)
            case Group(parts, moved):
                ordered = sorted(parts, key=_is_transition)  # An edge must follow its states.
                return [line for part in ordered for line in self.lines(part, offset + moved)]
            case Line(points, pen, curved, closed):
                places = [self._point(point + offset) for point in points]
                path = _curve(places) if curved else " -- ".join(places)
                return [rf"\path[{self._pen(pen)}] {path}{' -- cycle' if closed else ''};"]
            case Box(centre, size, pen, rounding) if shape.is_circle:
                circle = f"{self._point(centre + offset)} circle ({self._length(rounding)})"
                return [rf"\path[{self._pen(pen)}] {circle};"]
            case Box(centre, size, pen, rounding):
                corners = (self._point(centre + offset + side * size / 2) for side in (-1, 1))
                rounded = f", rounded corners={self._length(rounding)}" if rounding else ""
                return [rf"\path[{self._pen(pen)}{rounded}] {' rectangle '.join(corners)};"]
            case Text(_, words, side, size, colour, bold, angle):
                options = f"anchor={_ANCHORS.get(side, 'base')}, inner sep=0pt, rotate={-angle:zg}"
                font = rf"\fontsize{{{self._length(_TYPE_SCALE * size)}}}{{0pt}}\selectfont"
                font += r"\bfseries" if bold else ""
                node = rf"\node[{options}, text={self._colour(colour)}, font={font}]"
                return [rf"{node} at {self._point(shape.base + offset)} {{{tex(words)}}};"]

    def _state(self, placed: PlacedState, outline: Box, offset: complex) -> list[str]:
        state, number, start_arrow = placed  # The last is the direction of any arrow into it.
        size = f"minimum size={self._length(outline.size.imag)}"
        if not outline.is_circle:
            width = self._length(outline.size.real + _ROUND_ENDS)
            size = f"rounded rectangle, {size}, minimum width={width}"
        self.styles["every state/.style"] = f"{size}, inner sep=1pt, align=center"
        self.styles["accepting/.style"] = "double, double distance=1.4pt, outer sep=1.2pt"
        self.styles |= {"initial text": "", "initial distance": self._length(START_ARROW)}
        name, extras = f"s{number}", []
        options = ["state", "accepting"] if state.accepting else ["state"]
        if state.is_marked or state.is_cut:  # A cut state has transitions that are not drawn.
            # TikZ's own outlines are half as thick as ours.
            options.append(self._pen(outline.pen._replace(width=outline.pen.width / 2)))
        else:  # The usual fill is a style, so that it can be changed in one place.
            style = "accepting" if state.accepting else "state"
            self.styles[f"{style}/.append style"] = f"fill={self._colour(outline.pen.fill)}"
        if start_arrow == LEFT:
            options.append("initial")
        elif start_arrow is not None:
            angle, length = _degrees(start_arrow), self._length(START_ARROW)
            extras.append(rf"\draw[<-] ({name}.{angle}) -- ++({angle}:{length});")
        if state.badge:  # This is a small text at its corner.
            options.append(rf"label={{[font=\scriptsize]45:{{{tex(state.badge)}}}}}")
        content, *output = map(tex, state.lines)  # Its name, and the rows of a Moore output.
        if output:
            content = rf"\strut {content}\\[2pt]\strut " + r"\\".join(output)
        if len(output) == 1:  # The rule goes through the middle, which more rows would cross.
            extras.append(rf"\draw[very thin] ({name}.west) -- ({name}.east);")
        centre = self._point(outline.centre + offset)
        return [rf"\node{_options(options)} ({name}) at {centre} {{{content}}};", *extras]

    def _transition(self, placed: PlacedTransition, pen: Pen, offset: complex) -> list[str]:
        transition, (source, target), lines, route = placed
        style, label = "->", r"\\".join(map(tex, lines))
        if transition.pen != Pen():  # TikZ's own lines are thinner than ours, and so are these.
            style += f", {self._pen(pen._replace(width=0.8 * pen.width))}"
        if transition.steps:  # These are the steps at which a marked word takes this edge.
            steps = tex(transition.step_numbers)
            label += rf"\,\textcolor{{{self._colour(pen.stroke)}}}{{\scriptsize({steps})}}"
        placing = ["align=center"] if len(lines) > 1 else []
        if route.side == 0:  # The label stands on its edge.
            placing.append("anchor=center, fill=white")
        if route.bend is None:  # This is one of Graphviz's curves, which no `edge` can follow.
            curve = _curve([self._point(point + offset) for point in route.points])
            centre = self._point(route.label_centre + offset)
            node = rf"\node{_options(placing)} at {centre} {{{label}}};"
            return [rf"\draw[{style}] {curve};", node]
        form = []
        if source == target:
            begin, leaving, arriving, end = route.points
            form.append(f"loop, out={_degrees(leaving - begin)}, in={_degrees(arriving - end)}")
            form.append(f"distance={self._length(abs(leaving - begin))}")
        elif route.bend:
            form.append(f"bend {'left' if route.bend > 0 else 'right'}={abs(route.bend):g}")
        if route.along != 0.5:  # The label is not halfway along.
            placing.append(f"pos={route.along:.2f}")
        if route.side < 0:  # It is to the right of the edge.
            placing.append("swap")
        edge = f"edge{_options(form)} node{_options(placing)} {{{label}}}"
        return [rf"\path[{style}] (s{source}) {edge} (s{target});"]

    def _pen(self, pen: Pen) -> str:
        options = [f"fill={self._colour(pen.fill)}"] if pen.fill else []
        if pen.stroke:
            options.append(f"draw={self._colour(pen.stroke)}, line width={self._length(pen.width)}")
        if pen.dashed:
            options.append("dashed")
        if pen.opacity < 1:
            options.append(f"opacity={pen.opacity:.2f}")
        return ", ".join(options)

    def _colour(self, colour: str | None) -> str:
        colour = colour or palette.INK
        name = _COLOUR_NAMES.get(colour, colour[1:].upper())
        return self.colours.setdefault(colour, f"dmm{name}")

    def _length(self, points: float) -> str:
        return f"{round(points * self.scale, 2):g}pt"

    def _point(self, point: complex) -> str:
        cm = point * self.scale / _POINTS_A_CM
        return f"({round(cm.real, 3):zg}, {round(-cm.imag, 3):zg})"


def _is_transition(shape: Shape) -> bool:
    return isinstance(shape, Group) and isinstance(shape.meaning, PlacedTransition)


def _options(options: list[str]) -> str:
    return f"[{', '.join(options)}]" if options else ""


def _degrees(direction: complex) -> int:
    return round(-math.degrees(cmath.phase(direction)))


def _curve(places: list[str]) -> str:
    pieces = zip(places[1::3], places[2::3], places[3::3], strict=True)
    return places[0] + "".join(f" .. controls {b} and {c} .. {d}" for b, c, d in pieces)
