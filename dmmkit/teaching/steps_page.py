"""A minimization's steps as a LaTeX document: the machine, each step, and the minimal machine."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dmmkit.automata.machine import Machine
from dmmkit.drawing.backends.tex import tex
from dmmkit.drawing.backends.tikz import PREAMBLE, tikz_text
from dmmkit.drawing.pictures.states import state_picture
from dmmkit.drawing.shapes import without_captions
from dmmkit.drawing.views import Options, state_diagram
from dmmkit.support.phrases import counted
from dmmkit.teaching.sections import CROSS, TICK, Rows, Section, state_table

if TYPE_CHECKING:
    from dmmkit.teaching.steps import Steps

_PREAMBLE = rf"""\documentclass{{article}}
\usepackage[margin=1.8cm]{{geometry}}
\usepackage{{adjustbox, amssymb, array, booktabs, tikz}}
{PREAMBLE}
\setlength{{\parindent}}{{0pt}}
\newenvironment{{fitted}}{{\par\nopagebreak\medskip
  \begin{{adjustbox}}{{max width=\linewidth, max totalheight=0.85\textheight, center}}}}
  {{\end{{adjustbox}}\par}}
\begin{{document}}"""
_MOST_DRAWN = 24  # States. More cannot be read on a page.
_CHARACTER_EM = 0.62  # The width allowed for a character in a chart, most of which are capitals.
_LINE_EM = 1.15  # The height of a line there.
_LEAST_WIDTH, _LEAST_HEIGHT = 3.2, 2.4  # In ems. A cell of this size holds one pair, such as A–B.


def steps_page(steps: "Steps") -> str:
    # Only an NFA has `sets`. It is drawn, since its DFA's table comes with the subset construction.
    given = _picture(steps.given) if steps.sets else _tabular(state_table(steps.machine))
    lines = [_PREAMBLE, r"\subsection*{The machine}", *_fitted(given)]
    for section in steps.sections():
        lines += _section(section)
    minimal = steps.minimal
    which = "The minimal machine" if steps.exact else "The smallest machine found"
    lines += _section(Section(f"{which} has {counted(minimal.written_states, 'state')}"))
    lines += _fitted(_tabular(state_table(minimal, steps.order)), _picture(minimal))
    return "\n".join([*lines, r"\end{document}", ""])


def _section(section: Section) -> Iterator[str]:
    yield ""
    yield rf"\subsection*{{{_text(section.title)}}}"
    yield _text(section.note).replace(" Pk ", " $P_k$ ").replace(" k symbols", " $k$ symbols")
    if section.form == "lines":
        yield from _lines(section.rows)
    elif section.rows:
        body = _chart(section.rows) if section.form == "chart" else _tabular(section.rows)
        yield from _fitted(body)


def _text(words: str) -> str:
    return tex(words).replace(TICK, r"\checkmark{}")


def _fitted(*bodies: str) -> list[str]:
    """Set some pieces of LaTeX side by side, and shrink them if the page needs it."""
    boxes = (f"\\adjustbox{{valign=c}}{{%\n{body.strip()}}}" for body in bodies if body)
    return [r"\begin{fitted}", "\\qquad\n".join(boxes), r"\end{fitted}"]


def _picture(machine: Machine) -> str:
    if machine.written_states > _MOST_DRAWN:
        return ""
    picture = without_captions(state_picture(state_diagram(machine, Options())))
    return tikz_text(picture, standalone=False)


def _tabular(rows: Rows) -> str:
    marked = ([re.sub("^->", "→", name.strip()), *cells] for name, *cells in rows)
    heading, *body = (" & ".join(map(_text, row)) + r" \\" for row in marked)
    opening = rf"\begin{{tabular}}{{r{'c' * (len(rows[0]) - 1)}}}"
    parts = [opening, r"\toprule", heading, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(parts)


def _lines(rows: Rows) -> Iterator[str]:
    """Partitions such as `P1 = (A B) (C)`, each followed by its reason."""
    yield r"\par\medskip"
    for line, reason in rows:
        name, blocks = line.split(" = ", 1)
        yield (
            rf"{{\raggedright\hangindent=3em ${name[0]}_{{{name[1:]}}} =$ {_text(blocks)}"
            rf"\quad{{\small\itshape {_text(reason)}}}\par}}"
        )


def _chart(rows: Rows) -> str:
    """The triangle of an implication chart. Its last row names the columns.

    Each other row is a state's name and its cells. A cell has a line for each pair of states that
    it implies, after a line such as `×2` if it is crossed out.
    """
    *body, foot = rows
    entries = [
        [line for line in cell.split("\n") if line[0] != CROSS] for row in body for cell in row[1:]
    ]
    longest = max(map(len, [*foot, *(line for entry in entries for line in entry)]))
    width = max(_LEAST_WIDTH, _CHARACTER_EM * longest + _LEAST_WIDTH / 2)
    height = max(_LEAST_HEIGHT, _LINE_EM * max(map(len, entries)) + _LEAST_HEIGHT / 2)
    lines = [rf"\begin{{tikzpicture}}[x={width:.2f}em, y=-{height:.2f}em, align=center]"]
    for y, (name, *cells) in enumerate(body):
        lines.append(rf"  \node[left] at (0, {y}.5) {{{_text(name)}}};")
        for x, cell in enumerate(cells):
            lines.append(rf"  \draw ({x}, {y}) rectangle +(1, 1);")
            words = cell.split("\n")
            if words[0].startswith(CROSS):  # The number of the pass follows the cross.
                corner = rf"node[below, inner sep=1pt, font=\tiny, red] at ({x}.5, {y})"
                crossing = f"({x}, {y}) -- +(1, 1) ({x + 1}, {y}) -- +(-1, 1)"
                lines.append(rf"  \draw[red!45] {crossing} {corner} {{{words.pop(0)[1:]}}};")
            if words:
                stacked = r"\\".join(map(_text, words))
                lines.append(rf"  \node[font=\small] at ({x}.5, {y}.5) {{{stacked}}};")
    for x, name in enumerate(foot[1:]):
        lines.append(rf"  \node[below] at ({x}.5, {len(body)}) {{{_text(name)}}};")
    return "\n".join([*lines, r"\end{tikzpicture}"])
