"""Joining the rows of a header into one title for each column.

A *group* is a heading that stands over several columns, as "Next state" does here:

    Present state   Next state      Output
                    x=0     x=1

These columns get the titles "Present state", "Next state x=0", "Next state x=1" and "Output". A row
is a list of its cells, and its first is the *corner*. `roles` gives all that a heading may mean.
"""

import re
from collections.abc import Iterator

from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.labels import roles

_OUTPUT_SIGNAL = re.compile(r"(?i)[yzgωλ]\d?(?: ?\(.+\))?")  # As in Z, Z1, g and z(t).


def titles_of(header: list[Cells], width: int) -> Cells:
    """Return the titles of `width` columns. With no rows in the header, each title is empty."""
    titles = [""] * width
    for row in reversed(header):
        is_short = len(row) != width
        groups = _spread_evenly(row, titles) if is_short else _unmerged(row, titles, header[0])
        titles = _joined(groups, titles)
    return titles


def is_group(cell: str) -> bool:
    """Say whether a heading is known to stand over others, as "Next state" and "x=0" do."""
    has_role = cell not in ("x", "X") and roles(cell) & {"state", "next", "input", "output"}
    return "=" in cell or bool(has_role)


def _unmerged(row: Cells, titles: Cells, top: Cells) -> Cells:
    """Repeat each merged cell in the empty cells to its right, while the rows below have `titles`.

    No cell reaches past the start of a new group in `top`, which is the header's first row.
    """
    cells = list(row)
    for at in range(1, len(row)):
        is_new_group = len(top) == len(row) and top[at] not in ("", top[at - 1])
        if not (row[at] or is_new_group) and titles[at] and titles[at - 1]:
            cells[at] = cells[at - 1]
    return cells


def _spread_evenly(row: Cells, titles: Cells) -> Cells:
    """Return a cell for each column from a typed row, in which a group is written only once.

    `titles` are those that the rows below give. They are all empty if this row is the lowest.
    """
    row, width = [cell for cell in row if cell], len(titles)
    has_corner = "state" in roles(row[0]) and row.count(row[0]) == 1
    if not any(titles):  # The lowest row has a cell for each column, but perhaps no corner.
        corner = [] if has_corner else [""]
        return [*corner, *row, *[""] * width][:width]
    # At each side, some columns may have no title yet, and each takes one cell of this row if it
    # has any for them. The remaining cells share the columns in between evenly.
    under = [at for at, title in enumerate(titles) if title and (at or "state" not in roles(title))]
    n_left, n_right = (under[0], width - under[-1] - 1) if under else (0, 0)
    if len(row) <= n_left + n_right or not (has_corner or n_right):
        row = [""] * n_left + row + [""] * n_right
    groups, right = row[n_left : len(row) - n_right], row[len(row) - n_right :]
    share, remainder = divmod(width - n_left - n_right, len(groups))
    middle = [cell for cell in groups for _ in range(share)]
    return [""] * width if remainder else row[:n_left] + middle + right


def _joined(upper: Cells, lower: Cells) -> Cells:
    """Put each upper heading before the one under it, unless it adds nothing.

    It adds nothing if it is repeated below, as a merged cell is. Nor does an unknown word over
    distinct headings, such as "Lamps" over `R` and `G`.
    """
    titles = []
    for top, title in _in_usual_words(upper, lower):
        is_repeated = f"{title} ".startswith(f"{top} ")
        is_unknown_word = not is_group(top) and re.search("[A-Za-z]{3}", top)
        is_distinct = title and upper.count(top) > lower.count(title) == 1
        is_needless = is_repeated or (is_unknown_word and is_distinct)
        titles.append(title if is_needless else f"{top} {title}".strip())
    return titles


def _in_usual_words(upper: Cells, lower: Cells) -> Iterator[tuple[str, str]]:
    """Pair each group with its heading, reworded so that a symbol can be told from its group.

    A symbol may be any word, such as `y` or `next`. So `NS` over the symbols becomes "Next state",
    and `Z` over the same symbols becomes "Output". Where the symbol stands over `Next` and `Out`,
    the two change places.
    """
    lower = _with_signals_named(upper, lower)
    under = {top: [title for at, title in enumerate(lower) if upper[at] == top] for top in upper}
    symbols = next((under[top] for top in under if "next" in roles(top)), [])
    are_bare = len(set(symbols)) > 1 and not any("=" in symbol for symbol in symbols)
    over_pairs = [
        top
        for top, titles in under.items()
        if [roles(title) & {"next", "output"} for title in titles] == [{"next"}, {"output"}]
    ]
    for top, title in zip(upper, lower, strict=True):
        is_over_symbols = are_bare and under[top] == symbols
        if is_over_symbols and "next" in roles(top):
            yield "Next state", title
        elif is_over_symbols and ("output" in roles(top) or _OUTPUT_SIGNAL.fullmatch(top)):
            yield "Output", title
        elif not symbols and top in over_pairs and len(over_pairs) > 1:
            yield "Next state" if "next" in roles(title) else "Output", top
        else:
            yield top, title


def _with_signals_named(upper: Cells, lower: Cells) -> Cells:
    """Complete the headings that a book shortens: within a group, `X=0` and `1` give `X=1`."""
    named = list(lower)
    for at in range(1, len(lower)):
        signals, equals, bits = named[at - 1].rpartition("=")
        is_like_bits = lower[at].isdigit() and len(lower[at]) == len(bits.strip())
        if equals and is_like_bits and upper[at] == upper[at - 1]:
            named[at] = f"{signals}={lower[at]}"
    return named
