"""A picture as TikZ. A state diagram uses the `automata` library's words, to be edited by hand."""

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
_SCALE = 0.77
"""Names and labels are set in the document's own type. This suits 10 points of Computer Modern."""
_LONGEST_SIDE = 12_000
"""In points. TeX has no length past 16,383."""
_POINTS_A_CM = 28.45
_ANCHORS = {"start": "west", "middle": "center", "end": "east"}
_SIDES = {-1: "left", 1: "right", -1j: "above", 1j: "below"}
_NAMES = {
    palette.INK: "Ink", palette.MUTED: "Muted", palette.STATE: "State", palette.BLUE: "Path",
    palette.ACCEPTING: "Accepting", palette.RED: "Wrong",
}  # fmt: skip


def tikz_text(picture: Group, standalone: bool, plain: bool = False) -> str:
    """A `tikzpicture` to `\\input`, or a whole document."""
    writer = _Writer(min(_SCALE, _LONGEST_SIDE / max(picture.size.real, picture.size.imag)), plain)
    body = writer.lines(picture.at(0j), 0j)
    options = [">={Stealth[length=5.5pt, width=4pt]}", "auto", "inner sep=2pt", *writer.styles]
    lines = [
        *(
            rf"\definecolor{{{name}}}{{HTML}}{{{c[1:].upper()}}}"
            for c, name in writer.colours.items()
        ),
        r"\begin{tikzpicture}[" + ",\n    ".join(options) + "]",
        *(f"  {line}" for line in body),
        r"\end{tikzpicture}",
    ]
    if not standalone:
        return "\n".join([rf"% Needs \usepackage[T1]{{fontenc}}, tikz and {LIBRARIES}", *lines, ""])
    preamble = [r"\documentclass[tikz, border=4pt]{standalone}", r"\usepackage[T1]{fontenc}"]
    preamble += [
        r"\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}",
        LIBRARIES,
        r"\begin{document}",
    ]
    return "\n".join([*preamble, *lines, r"\end{document}", ""])


class _Writer:
    def __init__(self, scale: float, plain: bool) -> None:
        self.scale, self.plain = scale, plain
        self.colours: dict[str, str] = {}
        self.styles: dict[str, None] = {}
        self.nodes: dict[int, str] = {}

    def lines(self, shape: Shape, offset: complex) -> list[str]:
        match shape:
            case Group(meaning=DrawnState() as state):
                return self._state(state, offset)
            case Group(meaning=DrawnTransition() as transition):
                return self._transition(transition, offset)
            case Group(parts):
                # An edge names its states, so they come first.
                ordered = sorted(
                    parts, key=lambda p: not isinstance(getattr(p, "meaning", 0), DrawnState)
                )
                return [
                    line for part in ordered for line in self.lines(part, offset + shape.offset)
                ]
            case Line(points, pen, curved, closed):
                places = [self._point(point + offset) for point in points]
                path = _curve(places) if curved else " -- ".join(places)
                return [rf"\path[{self._pen(pen)}] {path}{' -- cycle' * closed};"]
            case Box(centre, size, pen, rounding) if size == 2 * rounding * (1 + 1j):
                circle = f"{self._point(centre + offset)} circle ({self._length(rounding)})"
                return [rf"\path[{self._pen(pen)}] {circle};"]
            case Box(centre, size, pen, rounding):
                corners = (self._point(centre + offset + side * size / 2) for side in (-1, 1))
                rounded = f", rounded corners={self._length(rounding)}" * bool(rounding)
                return [rf"\path[{self._pen(pen)}{rounded}] {' rectangle '.join(corners)};"]
            case Text(at, words, size, anchor, colour, bold, angle):
                font = (
                    rf"\fontsize{{{self._length(0.9 * size)}}}{{0pt}}\selectfont"
                    + r"\bfseries" * bold
                )
                options = f"anchor={_ANCHORS[anchor]}, inner sep=0pt, text={self._colour(colour)}"
                options += f", font={font}" + f", rotate={-angle:.1f}" * bool(angle)
                return [rf"\node[{options}] at {self._point(at + offset)} {{\strut {tex(words)}}};"]

    def _state(self, drawn: DrawnState, offset: complex) -> list[str]:
        number, state, centre, size, entry, badge = drawn
        outline = f"minimum size={self._length(size.imag)}"
        if size.real > size.imag:
            outline = f"rounded rectangle, {outline}, minimum width={self._length(size.real + 12)}"
        self.styles[
            f"every state/.style={{{outline}, inner sep=1pt, align=center, "
            f"fill={self._mark(palette.STATE)}}},\n    accepting/.style={{double, double "
            f"distance=1.4pt, outer sep=1.2pt, fill={self._mark(palette.ACCEPTING)}}},\n    "
            f"initial text=, initial distance={self._length(START_ARROW)}"
        ] = None
        lines = [tex(line) for line in states.state_lines(state)]
        options = ["state", *["accepting"] * bool(state.accepting), *["dashed"] * state.cut]
        side = entry and _SIDES.get(complex(round(entry.real, 3), round(entry.imag, 3)))
        options += ["initial" if side == "left" else f"initial {side}"] * bool(side)
        if state.tone != "plain":
            options.append(f"thick, draw={self._mark(states.PENS[state.tone].stroke)}")
        if state.group is not None or state.tone == "wrong":
            options.append(f"fill={self._mark(states.state_fill(state))}")
        if badge:
            options.append(rf"label={{[font=\scriptsize]45:{{{tex(badge)}}}}}")
        name = self.nodes[number] = f"s{number}" if number < 10**6 else f"t{len(self.nodes)}"
        content = r"\\[2pt]".join(rf"\strut {line}" for line in lines) if lines[1:] else lines[0]
        place = self._point(centre + offset)
        written = [rf"\node{_options(options)} ({name}) at {place} {{{content}}};"]
        if lines[1:]:
            written.append(rf"\draw[very thin] ({name}.west) -- ({name}.east);")
        if entry and not side:
            way = f"{_degrees(entry):.0f}"
            written.append(rf"\draw[<-] ({name}.{way}) -- ++({way}:{self._length(START_ARROW)});")
        return written

    def _transition(self, drawn: DrawnTransition, offset: complex) -> list[str]:
        (source, target), transition, lines, route = drawn
        begin, end = (f"({self.nodes[state]})" for state in (source, target))
        style, label = "->", r"\\".join(tex(line) for line in lines)
        if transition.tone != "plain":
            pen = states.PENS[transition.tone]
            style += f", draw={self._mark(pen.stroke)}, line width={self._length(0.8 * pen.width)}"
        if transition.steps:
            steps = tex(states.step_numbers(transition))
            label += rf"\,\textcolor{{{self._mark(palette.BLUE)}}}{{\scriptsize({steps})}}"
        placing = ["align=center"] * (len(lines) > 1) + ["anchor=center, fill=white"] * (
            not route.side
        )
        if route.bend is None:
            places = [self._point(point + offset) for point in route.points]
            return [
                rf"\draw[{style}] {_curve(places)};",
                rf"\node{_options(placing)} at {self._point(route.label + offset)} {{{label}}};",
            ]
        if source == target:
            a, b, c, d = route.points
            shape = f"loop, out={_degrees(b - a):.0f}, in={_degrees(c - d):.0f}"
            form = [f"{shape}, distance={self._length(LOOP_REACH)}"]
        else:
            side = "left" if route.bend > 0 else "right"
            form = [f"bend {side}={abs(route.bend):g}"] * bool(route.bend)
        placing += [f"pos={route.along:.2f}"] * (route.along != 0.5) + ["swap"] * (route.side < 0)
        node = f"node{_options(placing)} {{{label}}}"
        return [rf"\path[{style}] {begin} edge{_options(form)} {node} {end};"]

    def _pen(self, pen: Pen) -> str:
        options = [f"fill={self._colour(pen.fill)}"] if pen.fill else []
        if pen.stroke:
            options.append(f"draw={self._colour(pen.stroke)}, line width={self._length(pen.width)}")
        options += ["dashed"] * pen.dashed + [f"opacity={pen.opacity:.2f}"] * (pen.opacity < 1)
        return ", ".join(options)

    def _mark(self, colour: str | None) -> str:
        """A colour of a state or a transition, which are written from their meaning."""
        return self._colour(palette.black_or_white(colour) if self.plain and colour else colour)

    def _colour(self, colour: str | None) -> str:
        colour = colour or palette.INK
        return self.colours.setdefault(colour, "dmm" + _NAMES.get(colour, colour[1:].upper()))

    def _length(self, points: float) -> str:
        return f"{round(points * self.scale, 2):g}pt"

    def _point(self, point: complex) -> str:
        cm = point * self.scale / _POINTS_A_CM
        return f"({round(cm.real, 3) + 0:g}, {0 - round(cm.imag, 3):g})"


def _options(options: list[str]) -> str:
    return f"[{', '.join(options)}]" if options else ""


def _degrees(direction: complex) -> float:
    return -math.degrees(cmath.phase(direction)) + 0


def _curve(places: list[str]) -> str:
    pieces = zip(places[1::3], places[2::3], places[3::3], strict=True)
    return places[0] + "".join(f" .. controls {b} and {c} .. {d}" for b, c, d in pieces)
