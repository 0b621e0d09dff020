"""Reading and writing PLA files, the two-level format of the minimizer Espresso.

`.i 3` and `.o 2` count the inputs and outputs, `.ilb` and `.ob` name them, and `.p` counts rows.
Each row is a *cube* of inputs, such as `1-0` with a dash for either value, and a sign for each
output. `.type` says which sets the signs list: `f` the ones, `d` the don't-cares and `r` the zeros.
A file with one output is a function of past inputs (its *taps*), with the oldest on the left.
With several outputs it is a combinational function. The sign `~` lists a cube in no set.
"""

import re

import numpy as np

from dmmkit import limits
from dmmkit.errors import UsageError
from dmmkit.formats.functions import cubes as cube_lists
from dmmkit.formats.functions.columns import Function, as_columns, chosen_outputs, function_of
from dmmkit.formats.functions.cubes import EITHER, ONE, ZERO, Cubes, matching, union
from dmmkit.formats.functions.formula import start_note
from dmmkit.formats.source import Source, Target, shown
from dmmkit.formats.text.keywords import Keywords
from dmmkit.logic import bdd

_TYPES = ("f", "fd", "fr", "fdr", "r", "dr")
# These letters are other spellings of a dash, and spaces and bars within a row mean nothing.
_SYNONYMS = str.maketrans("2xXd", "----", " \t|\xa0")
# The signs of the ones, the don't-cares and the zeros. Espresso's reader takes 4 for 1 and 3 for 0.
_SIGNS = {"f": (ONE, ord("4")), "d": (EITHER,), "r": (ZERO, ord("3"))}


@bdd.limited()
def read(source: Source) -> Function:
    keywords = Keywords(source)
    for word in ("mv", "kiss", "symbolic", "symbolic-output"):
        if word in keywords.values:
            raise source.error("multiple-valued PLAs are not read.", keywords.lines[word])
    if source.taps:
        raise UsageError("A PLA's columns are its taps, oldest on the left; --taps does not apply.")
    depth, n_outputs = keywords.number("i", "inputs"), keywords.number("o", "outputs", least=1)
    limits.DEPTH.check(depth, "The PLA has {} inputs")
    if n_outputs > len(source.text):
        raise source.error(f"the file is too short for {n_outputs:,} outputs.", keywords.lines["o"])
    inputs, outputs = _names(keywords, "ilb", depth), _names(keywords, "ob", n_outputs)
    taps = [f"u{delay}" for delay in range(depth)]
    if sorted(inputs) == sorted(taps) and inputs != taps[::-1]:
        cause = f"a PLA's oldest input is on the left, but .ilb does not run from {taps[-1]} to u0."
        raise source.error(cause, keywords.lines["ilb"])
    sets = keywords.values.get("type", "fd").lower()
    if sets not in _TYPES:
        raise source.error(f".type is one of {', '.join(_TYPES)}.", keywords.lines["type"])
    rows, lines = _rows(keywords, depth, n_outputs)
    keywords.check_count("p", "cubes", len(rows))
    # Asked by `.phase` to cover an output's zeros, Espresso says so in a comment of its result.
    noted = re.search(r"(?m)^#\.phase[ \t]+([01]+)", source.text)
    phases = noted[1] if noted else "1" * n_outputs
    if len(phases) != n_outputs:
        raise source.error(f"#.phase must have a digit for each of the {n_outputs} outputs.")
    cubes, found = rows[:, :depth], {}  # Each output gets BDDs of its ones and its don't-cares.
    for output in chosen_outputs(source, outputs):
        marked = {s: np.isin(rows[:, depth + output], _SIGNS[s]) & (s in sets) for s in "fdr"}
        on, free, off = (union(cubes[mask], delays=range(depth)[::-1]) for mask in marked.values())
        if (on & off).satisfiable():
            point = bdd.least_window(on & off, depth)
            line, last = sorted(lines[(matching(cubes, point) & marked[s]).argmax()] for s in "fr")
            raise source.error(f"the point {point} has the opposite value on line {line}.", last)
        if "f" not in sets:
            on = ~off
        elif "r" in sets:  # With both the ones and the zeros listed, the rest are don't-cares.
            free |= ~(on | off)
        found[output] = (on if phases[output] == "1" else ~on) & ~free, free
    return function_of(source, "a PLA", inputs, outputs, found)


def _names(keywords: Keywords, word: str, count: int) -> list[str]:
    """Return the names after a keyword, or blanks if there is not one for each column."""
    names = keywords.values.get(word, "").split()
    return names if len(names) == count else [""] * count


def _rows(keywords: Keywords, depth: int, n_outputs: int) -> tuple[Cubes, list[int]]:
    """Return each cube with its outputs, as bytes, and the line on which it begins.

    A long cube may run on over several lines.
    """
    source, width = keywords.source, depth + n_outputs
    texts = "\n".join(keywords.rows).translate(_SYNONYMS).split("\n") if keywords.rows else []
    lines, length = [], 0  # `length` counts the signs of the cube that is being read.
    for text, line, written in zip(texts, keywords.row_lines, keywords.rows, strict=True):
        if text and not length:
            lines.append(line)
        length += len(text)
        if length == width:
            length = 0
        # A first line of two fields that ends before the outputs is short, and does not run on.
        elif length > width or (length == len(text) <= depth and len(written.split()) == 2):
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


def write(function: Function, target: Target) -> str:
    inputs, functions = as_columns(function)
    rows, n_rows = [], 0
    for at, each in enumerate(functions.values()):
        for sign, root in (("1", each.root), ("-", each.dont_care)):
            if root is not None:
                cubes = cube_lists.cover(root, len(inputs))
                n_rows += len(cubes)
                # A row with many outputs is longer, and counts as several.
                limits.LISTED_ROWS.check(n_rows * (1 + len(functions) // 16), "The PLA is too long")
                signs = ("0" * at + sign).ljust(len(functions), "0")
                rows.append(cube_lists.lines_of(cubes, f" {signs}"))
    ilb = "".join(" " + re.sub(r"[\s#]", "_", name) for name in inputs)
    ob = "".join(" " + re.sub(r"[\s#]", "_", name) for name in functions)
    header = f".i {len(inputs)}\n.o {len(functions)}\n.ilb{ilb}\n.ob{ob}\n.p {n_rows}\n"
    return "".join([start_note(function), header, *rows, ".e\n"])
