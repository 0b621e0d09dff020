"""How words, alphabets, counts, shares and tables are written for people to read.

A *word* is a sequence of input symbols, and an *alphabet* is the symbols that a machine reads.
"""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile, zip_longest
from typing import TYPE_CHECKING

from dmmkit.limits import count_text

if TYPE_CHECKING:
    from fractions import Fraction

_REPEAT = re.compile(r"(.{1,12}?)\1{7,}", re.DOTALL)
"""A block of up to 12 symbols, 8 or more times in a row, for which a count is easier to read."""

_FOLD_WIDTH = 88  # With the rows' titles, this fits a terminal of 100 columns.
_TITLE_WIDTH = 48  # Two titles of this width fit on one line.
_SHOWN_SYMBOLS = 12  # A dozen show what an alphabet is like, and keep a sentence readable.


def alphabet_text(alphabet: Sequence[str]) -> str:
    """An alphabet in braces, such as `{a, b}`. A long one is cut short."""
    rest = ", …" if len(alphabet) > _SHOWN_SYMBOLS else ""
    return "{" + visible(", ".join(alphabet[:_SHOWN_SYMBOLS])) + rest + "}"


def visible(text: str) -> str:
    """The text with escapes for line ends and whatever else does not print."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each).strip("'") for each in text)


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as `1 state` or `2,048 states`."""
    return f"1 {noun}" if count == 1 else f"{count_text(count)} {noun}s"


def percent_text(share: "float | Fraction") -> str:
    """A share that reads as 0% or 100% only when it is."""
    if share in (0, 1):
        return f"{int(share):.0%}"
    if share > 0.9999:
        return ">99.99%"
    return f"{float(share):.2%}" if share >= 0.0001 else "<0.01%"


def word_text(word: Sequence[str], most: int | None = None) -> str:
    """A word in quotation marks, as it stands in a sentence.

    A word of more than `most` symbols is shortened. If a repeated block accounts for the excess,
    the repeats are counted, as in `"b" + "ab" × 500`. Otherwise the word's end is left out.
    """
    if not word:
        return "the empty string"
    if most is not None and len(word) > most:
        # With one character for each symbol, a regular expression can find the repeats.
        codes = {symbol: chr(code) for code, symbol in enumerate(set(word))}
        for run in _REPEAT.finditer("".join(map(codes.__getitem__, word))):
            if len(word) - len(run[0]) + len(run[1]) <= most:
                block, times = word[run.start() : run.end(1)], len(run[0]) // len(run[1])
                before, after = word[: run.start()], word[run.end() :]
                parts = [word_text(before)] if before else []
                parts.append(f"{word_text(block)} × {times:,}")
                parts += [word_text(after)] if after else []
                return f"{' + '.join(parts)} ({len(word):,} symbols)"
        return f'{word_text(word[:most])[:-1]}…" ({len(word):,} symbols)'
    return '"' + visible(word if isinstance(word, str) else _separated(word)) + '"'


def _separated(symbols: Sequence[str]) -> str:
    """Join symbols by the first separator that none of them holds, or else quote each one."""
    for separator in (" ", ", ", "; "):
        if not any(separator[0] in symbol for symbol in symbols):
            return separator.join(symbols)
    return '" "'.join(symbols)


def abridged(name: str) -> str:
    """A state's name, without its middle if it would fill a line.

    A function's state is named by its last inputs, of which there may be thousands. The newest come
    last and say the most, so more of the end is kept.
    """
    return name if len(name) <= 64 else f"{name[:12]}…{name[-24:]}"


def common_prefix(sequences: Iterable[Sequence[str]]) -> list[str]:
    """The characters, or the words, with which all the sequences begin."""
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False))
    return [column[0] for column in columns]


def short_names(names: Sequence[str]) -> list[str]:
    """Names for a table's column. Long paths lose their shared folder, and then their middle."""
    if max(map(len, names), default=0) > _TITLE_WIDTH:
        folder = "".join(common_prefix(names)).rfind(os.sep) + 1
        names = [name[folder:] for name in names]
    cut = [title(name, otherwise="") for name in names]
    return cut if len(set(cut)) == len(set(names)) else list(names)


def table(rows: Iterable[Sequence[str]]) -> str:
    """Cells in aligned columns. Rows may differ in length."""
    cells = [list(map(visible, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip_longest(*cells, fillvalue="")]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def folded_table(rows: Sequence[Sequence[str]]) -> str:
    """An indented table of long rows, folded to fit a terminal. Each row begins with its title."""
    width = 2 + max((len(cell) for row in rows for cell in row[1:]), default=0)
    step = max(1, _FOLD_WIDTH // width)  # The cells of a row in each fold, after its title.
    starts = range(1, max(2, *map(len, rows)), step)
    folds = (table([f"  {row[0]}", *row[at : at + step]] for row in rows) for at in starts)
    return "\n\n".join(folds)


def title(spec: object, otherwise: str) -> str:
    """What to call a machine: the text or path that named it, less its middle if it is too wide."""
    if not isinstance(spec, str | os.PathLike):
        return otherwise
    name = " ".join(str(spec).split())
    return visible(name if len(name) <= _TITLE_WIDTH else f"{name[:20]}…{name[-27:]}")


def titles(first: object, second: object) -> tuple[str, str]:
    """A `title` for each of two machines. The two differ, even for one file read in two ways."""
    names = title(first, "the first"), title(second, "the second")
    return names if names[0] != names[1] else ("the first", "the second")
