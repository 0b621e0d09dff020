"""Espresso's PLA files. The input columns are the window, oldest on the left."""

from pathlib import Path

import numpy as np

from dmmkit import limits
from dmmkit.errors import UsageError
from dmmkit.formats.functions.cubes import (
    EITHER,
    ONE,
    ZERO,
    Cubes,
    cover,
    lines_of,
    matching,
    union,
)
from dmmkit.formats.functions.formula import chosen_output, noted_start, start_note
from dmmkit.formats.source import Source, shown
from dmmkit.formats.text.keywords import Keywords
from dmmkit.logic import bdd
from dmmkit.logic.function import MappingFunction

_TYPES = ("f", "fd", "fr", "fdr", "r", "dr")
_SYNONYMS = str.maketrans("2xX", "---", " \t|\xa0")


@bdd.limited()
def read(source: Source) -> MappingFunction:
    keywords = Keywords(source)
    for word in ("mv", "kiss", "symbolic", "symbolic-output"):
        if word in keywords.values:
            raise source.error("multiple-valued PLAs are not read.", keywords.lines[word])
    if source.taps:
        raise UsageError("A PLA's columns are its taps, oldest on the left; --taps does not apply.")
    depth, n_outputs = keywords.number("i", "inputs"), keywords.number("o", "outputs", 1)
    limits.DEPTH.check(depth, "The PLA has {} inputs")
    if n_outputs > len(source.text):
        raise source.error(f"the file is too short for {n_outputs:,} outputs.", keywords.lines["o"])
    taps, names = [f"u{delay}" for delay in range(depth)], keywords.values.get("ilb", "").split()
    if sorted(names) == sorted(taps) and names != taps[::-1]:
        cause = f"a PLA's oldest input is on the left, but .ilb does not run from {taps[-1]} to u0."
        raise source.error(cause, keywords.lines["ilb"])
    sets = keywords.values.get("type", "fd").lower()
    if sets not in _TYPES:
        raise source.error(f".type is one of {', '.join(_TYPES)}.", keywords.lines["type"])
    rows, lines = _rows(keywords, depth, n_outputs)
    keywords.check_count("p", "cubes", len(rows))
    output = chosen_output(source, keywords.values.get("ob", "").split(), n_outputs)
    cubes, values = rows[:, :depth], rows[:, depth + output]
    # Espresso's reader takes 4 for 1 and 3 for 0.
    marks = {"f": (ONE, ord("4")), "d": (EITHER,), "r": (ZERO, ord("3"))}
    chosen = {name: np.isin(values, signs) & (name in sets) for name, signs in marks.items()}
    on, free, off = (union(cubes[mask], range(depth)[::-1]) for mask in chosen.values())
    if (on & off).satisfiable():
        window = bdd.least_window(on & off, depth)
        first, second = sorted(lines[(matching(cubes, window) & chosen[s]).argmax()] for s in "fr")
        raise source.error(f"the point {window} has the opposite value on line {first}.", second)
    if "f" not in sets:
        on = ~(off | free)
    elif "r" in sets:
        free = ~off
    free &= ~on
    open_windows = free if free.satisfiable() else None
    return MappingFunction.from_bdd(on, depth, noted_start(source), dont_care=open_windows)


def _rows(keywords: Keywords, depth: int, n_outputs: int) -> tuple[Cubes, list[int]]:
    """Each cube with its outputs, and the line on which it begins. A long one may run on."""
    source, width = keywords.source, depth + n_outputs
    texts = "\n".join(keywords.rows).translate(_SYNONYMS).split("\n") if keywords.rows else []
    lines, length = [], 0
    for text, line, written in zip(texts, keywords.row_lines, keywords.rows, strict=True):
        if text and not length:
            lines.append(line)
        length = (length + len(text)) % width if length + len(text) <= width else -1
        # A line that goes on is all inputs, or has the full number of them.
        if length < 0 or (0 < length == len(text) <= depth and len(written.split()) == 2):
            length = -1
            break
    if length:
        cause = f"this cube does not have the {depth} inputs and {n_outputs} outputs of .i and .o."
        raise source.error(cause, lines[-1])
    data = "".join(texts).encode("ascii", "replace")
    rows = np.frombuffer(data, np.uint8).reshape(len(lines), width)
    for part, signs, wanted in (
        (rows[:, :depth], b"01-", "an input is 0, 1 or -"),
        (rows[:, depth:], b"01-~34", "an output is 0, 1, - or ~"),
    ):
        known = np.isin(np.arange(256), list(signs))[part]
        if not known.all():
            row, column = np.argwhere(~known)[0]
            raise source.error(f"{wanted}, not {shown(chr(part[row, column]))}.", lines[row])
    return rows, lines


def write(function: MappingFunction, path: Path) -> str:
    depth, ones = function.depth, cover(function.root, function.depth)
    free = ones[:0] if function.dont_care is None else cover(function.dont_care, depth)
    names = "".join(f" u{delay}" for delay in reversed(range(depth)))
    header = f".i {depth}\n.o 1\n.ilb{names}\n.ob y\n.p {len(ones) + len(free)}\n"
    return f"{start_note(function)}{header}{lines_of(ones, ' 1')}{lines_of(free, ' -')}.e\n"
