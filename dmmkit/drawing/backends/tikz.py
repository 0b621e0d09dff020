"""A picture as TikZ.

States and transitions are written with the `automata` library's nodes and edges, so that they can
be edited by hand. Every other shape becomes a plain path. Our points are complex numbers whose
imaginary axis points down, where TikZ's y axis points up.
"""

import cmath
import math

from dmmkit.drawing import palette
from dmmkit.drawing.backends.tex import tex
from dmmkit.drawing.layout.arcs import LOOP_REACH
from dmmkit.drawing.layout.graph import START_ARROW
from dmmkit.drawing.pictures import states
from dmmkit.drawing.pictures.states import DrawnState, DrawnTransition
from dmmkit.drawing.shapes import Box, Group, Line, Pen, Shape, Text

LIBRARIES = r"\usetikzlibrary{arrows.meta, automata, shapes.misc}"
_PREAMBLE = rf"""\documentclass[tikz, border=4pt]{{standalone}}
\usepackage[T1]{{fontenc}}
\IfFileExists{{lmodern.sty}}{{\usepackage{{lmodern}}}}{{}}
{LIBRARIES}
\begin{{document}}"""
_SCALE = 0.77  # Labels are set in the document's own type. This suits 10 points of Computer Modern.
_LONGEST_SIDE = 12_000  # In points. TeX has no length past 16,383.
_POINTS_A_CM = 28.45
_ANCHORS = {"start": "west", "middle": "center", "end": "east"}
_INITIAL = {180: "initial", 0: "initial right", 90: "initial above", 270: "initial below"}
_COLOUR_NAMES = {
    palette.INK: "Ink", palette.MUTED: "Muted", palette.STATE: "State", palette.BLUE: "Path",
    palette.ACCEPTING: "Accepting", palette.RED: "Wrong",
}  # fmt: skip


def tikz_text(picture: Group, standalone: bool, plain: bool = False) -> str:
    """A `tikzpicture` to `\\input`, or a whole document."""
    writer = _Writer(min(_SCALE, _LONGEST_SIDE / max(picture.size.real, picture.size.imag)), plain)
    body = writer.lines(picture.at(0j), 0j)
    options = [">={Stealth[length=5.5pt, width=4pt]}", "auto", "inner sep=2pt", *writer.styles]
    lines = [
        rf"\definecolor{{{name}}}{{HTML}}{{{colour[1:].upper()}}}"
        for colour, name in writer.colours.items()
    ]
    lines.append(r"\begin{tikzpicture}[" + ",\n    ".join(options) + "]")
    lines += [*(f"  {line}" for line in body), r"\end{tikzpicture}"]
    if standalone:
        return "\n".join([_PREAMBLE, *lines, r"\end{document}", ""])
    return "\n".join([rf"% Needs \usepackage[T1]{{fontenc}}, tikz and {LIBRARIES}", *lines, ""])


class _Writer:
    """Writes shapes, and gathers the colours and the styles that must be declared before them."""

    def __init__(self, scale: float, plain: bool) -> None:
        self.scale, self.plain = scale, plain
        self.colours: dict[str, str] = {}
        self.styles: list[str] = []
        self.nodes: dict[int, str] = {}  # The name of each state's node.

    def lines(self, shape: Shape, offset: complex) -> list[str]:
        match shape:
            case Group(meaning=DrawnState() as state):
                return self._state(state, offset)
            case Group(meaning=DrawnTransition() as transition):
                return self._transition(transition, offset)
            case Group(parts, moved):
                ordered = sorted(parts, key=_is_transition)  # An edge names its states.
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
            case Text(at, words, size, anchor, colour, bold, angle):
                options = f"anchor={_ANCHORS[anchor]}, inner sep=0pt, text={self._colour(colour)}"
                # Computer Modern is wider than the Times that the text was measured in.
                options += rf", font=\fontsize{{{self._length(0.9 * size)}}}{{0pt}}\selectfont"
                if bold:
                    options += r"\bfseries"
                if angle:
                    options += f", rotate={-angle:.1f}"
                return [rf"\node[{options}] at {self._point(at + offset)} {{\strut {tex(words)}}};"]

    def _state_styles(self, size: complex) -> list[str]:
        outline = f"minimum size={self._length(size.imag)}"
        if size.real > size.imag:
            outline = f"rounded rectangle, {outline}, minimum width={self._length(size.real + 12)}"
        fill, tinted = self._mark(palette.STATE), self._mark(palette.ACCEPTING)
        return [
            f"every state/.style={{{outline}, inner sep=1pt, align=center, fill={fill}}}",
            f"accepting/.style={{double, double distance=1.4pt, outer sep=1.2pt, fill={tinted}}}",
            f"initial text=, initial distance={self._length(START_ARROW)}",
        ]

    def _state(self, drawn: DrawnState, offset: complex) -> list[str]:
        number, state, centre, size, start_arrow, badge = drawn
        self.styles = self._state_styles(size)
        name = self.nodes[number] = f"s{number}" if number < 10**6 else f"t{len(self.nodes)}"
        options, extras = ["state"], []
        if state.accepting:
            options.append("accepting")
        if state.is_cut:
            options.append("dashed")
        if start_arrow is not None:
            angle, length = round(_degrees(start_arrow)) % 360, self._length(START_ARROW)
            if angle in _INITIAL:
                options.append(_INITIAL[angle])
            else:
                extras.append(rf"\draw[<-] ({name}.{angle}) -- ++({angle}:{length});")
        if state.tone != "plain":
            options.append(f"thick, draw={self._mark(states.PENS[state.tone].stroke)}")
        if state.group is not None or state.tone == "wrong":
            options.append(f"fill={self._mark(states.state_fill(state))}")
        if badge:
            options.append(rf"label={{[font=\scriptsize]45:{{{tex(badge)}}}}}")
        content, *output = map(tex, states.state_lines(state))
        if output:  # A Moore machine's output stands under a rule.
            content = rf"\strut {content}\\[2pt]\strut " + r"\\".join(output)
            if len(output) == 1:  # The rule goes through the middle, which more rows would cross.
                extras.append(rf"\draw[very thin] ({name}.west) -- ({name}.east);")
        place = self._point(centre + offset)
        return [rf"\node{_options(options)} ({name}) at {place} {{{content}}};", *extras]

    def _transition(self, drawn: DrawnTransition, offset: complex) -> list[str]:
        (source, target), transition, lines, route = drawn
        style, label = "->", r"\\".join(map(tex, lines))
        if transition.tone != "plain":
            pen = states.PENS[transition.tone]
            style += f", draw={self._mark(pen.stroke)}, line width={self._length(0.8 * pen.width)}"
        if transition.width:
            style += f", line width={self._length(0.8 * transition.width)}"
        if transition.steps:
            steps = tex(states.step_numbers(transition))
            label += rf"\,\textcolor{{{self._mark(palette.BLUE)}}}{{\scriptsize({steps})}}"
        placing = ["align=center"] if len(lines) > 1 else []
        if route.side == 0:  # The label stands on its edge.
            placing.append("anchor=center, fill=white")
        if route.bend is None:  # One of Graphviz's curves, which no `edge` can follow.
            places = [self._point(point + offset) for point in route.points]
            return [
                rf"\draw[{style}] {_curve(places)};",
                rf"\node{_options(placing)} at {self._point(route.label + offset)} {{{label}}};",
            ]
        form = []
        if source == target:
            a, b, c, d = route.points
            form.append(f"loop, out={_degrees(b - a):z.0f}, in={_degrees(c - d):z.0f}")
            form.append(f"distance={self._length(LOOP_REACH)}")
        elif route.bend:
            form.append(f"bend {'left' if route.bend > 0 else 'right'}={abs(route.bend):g}")
        if route.along != 0.5:
            placing.append(f"pos={route.along:.2f}")
        if route.side < 0:
            placing.append("swap")
        edge = f"edge{_options(form)} node{_options(placing)} {{{label}}}"
        return [rf"\path[{style}] ({self.nodes[source]}) {edge} ({self.nodes[target]});"]

    def _pen(self, pen: Pen) -> str:
        options = [f"fill={self._colour(pen.fill)}"] if pen.fill else []
        if pen.stroke:
            options.append(f"draw={self._colour(pen.stroke)}, line width={self._length(pen.width)}")
        if pen.dashed:
            options.append("dashed")
        if pen.opacity < 1:
            options.append(f"opacity={pen.opacity:.2f}")
        return ", ".join(options)

    def _mark(self, colour: str | None) -> str:
        """The colour of a state or a transition. Other shapes have been made `plain` already."""
        return self._colour(palette.black_or_white(colour) if self.plain and colour else colour)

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
    return isinstance(shape, Group) and isinstance(shape.meaning, DrawnTransition)


def _options(options: list[str]) -> str:
    return f"[{', '.join(options)}]" if options else ""


def _degrees(direction: complex) -> float:
    return -math.degrees(cmath.phase(direction))


def _curve(places: list[str]) -> str:
    pieces = zip(places[1::3], places[2::3], places[3::3], strict=True)
    return places[0] + "".join(f" .. controls {b} and {c} .. {d}" for b, c, d in pieces)
