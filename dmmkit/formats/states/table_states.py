"""The states of a transition table: their names, and which of them start and accept.

A table can say that in three ways: by marks on a name (`->p`, `*q`, `z1±`, `q (final)`), by a
column, or by a note such as "Accepting: q1, q2". Where it uses several of them, they must agree.
The cells of such a column are *flags*. A *gloss* explains a name, as in "S0 (idle)" or "S0 = 00".
`NOWHERE` has the cells that mean "nothing", such as a blank, a dash and ∅. `label_of` reads a cell
as a yes (True) or a no (False), and gives None for any other text.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import compress, count, filterfalse, product

from dmmkit.formats.source import shown
from dmmkit.formats.text.cells import BLANKS, HEAD_ROWS, Row
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.header import Column, Table
from dmmkit.formats.text.labels import NOWHERE, label_of, roles

UNDECIDED = "?"  # In a column of acceptance a dash is a no, so this sign is the don't-care.
OPEN_STATE = re.compile("[xX×]+|d{2,}|-+")  # A don't-care in the place of a next state.
_LONGEST_CELL = 1000  # Only so many characters are searched for marks, which bounds the time.
_SIGN = r"(?:-{1,3}>|=>|[→⇒⟶➔➜>*∗✱⋆★←↔±])"
_WORDS = r"(?:(?:start|initial|reset|final|accept(?:ing)?)(?: state)?(?:[,/&+ ]|and ){0,3}){1,3}"
_MARKED = re.compile(  # The marks before a name, the name, and the marks after it.
    rf"(?is)((?:{_SIGN}\s*|\({_WORDS}\)\s*)*)(.*?)((?:\s*[*∗✱⋆★±]|\s*\({_WORDS}\))*)"
)
_SIGNED = re.compile(r"(?s)([-−+]{0,2})\s*(.*?)\s*([-−+]{0,2})")  # - marks a start, + accepts.
_F_SUFFIX = re.compile("(?<=[0-9])F$")  # 2F is the state 2, which accepts.
_GLOSS = re.compile(r"(?<=\S)(?: \([^()]*\)| ?= ?[01]+)$")
_MARKS_ALONE = re.compile(
    rf"(?i)(?:{_SIGN}\s*)*|{_WORDS}|[-–—+]|normal|reject(?:ing)?|non-?(?:final|accepting)"
)
_MEANINGS = {
    "start": re.compile(r"(?i)[>→⇒⟶➔➜↔±]|[-−](?![->\w])|start|init|reset"),
    "accepting": re.compile(r"(?i)^(?!non).*(?:[*∗✱⋆★←↔+±]|final|accept)"),
}
_NOTE = r"""(?ix) \b(?<!state\ )((?:(?!state)\S+(?:,|\ and)\ ){{0,99}}\S+)  # One name or a list,
      \ (?:is|are)\ (?:the\ |an?\ )?(?:only\ )?(?:{0})\ state   # as in "p is the start state".
    | \b(?:{0}) (?:\ states?)? (?:\ ?\(\w+\))? (?:\ ?[:=]|\ is\ |\ are\ |(?<=state)\ |(?<=states)\ )
      (.*?)                                              # The names, up to the next statement.
      (?: \.?$ | [;.,]?\ (?:and\ )?(?:the\ )?(?:set\ of\ )?
                 (?: (?:start|initial|final|accept)\w*\ ?(?:state|:) | F\ ?= ) )"""
_NOTES = {  # A role's words fill the `{0}` of `_NOTE`. One of its two groups holds the names.
    "start": re.compile(_NOTE.format(r"start(?:ing)?|initial|reset|q_?0(?=\ ?=)")),
    "accepting": re.compile(_NOTE.format(r"final|accept(?:ing)?|(?-i:F)(?=\ ?=)")),
}
_MENTIONS = {
    "start": re.compile(r"(?i)\b(?:start|initial|reset) state|\bresets to [^\s,]+\W*$"),
    "accepting": re.compile(r"(?i)\b(?:accept(?:ing)?|final)(?: states?\b|\)| ?[:=])"),
}
_UNREAD = {
    "start": "{} may name the start. Put -> before that state, or write a note such as 'Start: p'.",
    "accepting": "{} speaks of acceptance, but no state is marked. Put * before each accepting "
    "state, or write a note such as 'Accepting: q, r'. For an event machine, delete those words.",
}


def _split_marks(cell: str) -> tuple[str, str]:
    """Return the name in a cell, and the arrows, stars and words that mark it."""
    parts = None if cell.isalnum() or len(cell) > _LONGEST_CELL else _MARKED.fullmatch(cell)
    return (parts[2], parts[1] + parts[3]) if parts else (cell, "")


def unmarked(cell: str) -> str:
    return _split_marks(cell)[0]


def has_marks(cells: Iterable[str]) -> bool:
    """Say whether some cell is a name with a mark."""
    return any(all(_split_marks(cell)) for cell in cells)


def are_marks(cells: Cells) -> bool:
    """Say whether a column holds marks and nothing else."""
    return all(map(_MARKS_ALONE.fullmatch, cells)) and not NOWHERE.issuperset(cells)


def flags_of(role: str, cells: Cells) -> dict[str, bool]:
    """Return the meaning of each cell that is a yes or a no in a column with this role."""
    distinct, flags = set(cells), {}
    for text in distinct:
        if label_of(text) is not None or text in NOWHERE or text == UNDECIDED:
            flags[text] = bool(label_of(text))
        elif _MARKS_ALONE.fullmatch(text):
            flags[text] = text == "*" or bool(_MEANINGS[role].search(text))
    # A cross ticks a box if the other boxes are empty, and is a no beside check marks.
    given = flags.keys() - NOWHERE
    if all(flags[text] and not text.isdigit() for text in given):
        flags |= dict.fromkeys(distinct & {"x", "X", "×"}, not given)
    return flags


class States:
    """The state of each row, and `marked[role]`, the states that are the start or are accepting.

    A role is missing from `marked` if the table says nothing about it. `cells` hold the rows'
    states, and `next_cells` may hold next states. Without the latter, each name is taken exactly as
    it stands. With `need_rows`, a next state must be the state of some row. `positions` numbers the
    states in the order of their first rows, and `undecided` has those whose flag is a don't-care.
    """

    def __init__(
        self, table: Table, cells: Cells, next_cells: set[str] | None, need_rows: bool = True
    ) -> None:
        self.table, self.next_cells, self.need_rows = table, next_cells or set(), need_rows
        self.of_rows, self.marked, self.undecided = cells, dict[str, set[str]](), set[str]()
        self._has_signs = self._has_glosses = False
        self._legends = dict[str, Row]()  # For each role, a statement on it that names no state.
        if next_cells is not None:
            self._read_marked_names()
        self.positions = dict(zip(self.of_rows, count()))
        if len(self.positions) < len(self.of_rows):  # Some states have several rows.
            self.positions = dict(zip(self.positions, count()))
        if "" in self.positions:
            raise table.error("this row names no state.", self.of_rows.index(""))
        for note, role in product(table.notes, _NOTES):
            self._read_note(note, role)

    def refuse_repeats(self) -> None:
        if len(self.positions) < len(self.of_rows):  # Some state has two rows.
            row = next(at for at, name in enumerate(self.of_rows) if self.positions[name] < at)
            line = self.table.lines[self.of_rows.index(self.of_rows[row])]
            where = f"has a row on line {line} too" if line else "comes twice"
            raise self.table.error(f"the state {shown(self.of_rows[row])} {where}.", row)

    def _read_marked_names(self) -> None:
        """Take the marks off the rows' states, and note them and those on next states."""
        has_suffix = any(map(_F_SUFFIX.search, self.of_rows[:HEAD_ROWS]))
        if has_suffix and not any(cell.endswith("F") for cell in self.next_cells):
            self.of_rows = [_F_SUFFIX.sub("*", cell) for cell in self.of_rows]
        parts = {cell: _split_marks(cell) for cell in filterfalse(str.isalnum, self.of_rows)}
        if unusual := {name for name, _ in parts.values() if not name.isalnum()}:
            # A name such as `-1` or `3+` keeps its sign if the next states have that sign too.
            signed = {name for name in unusual if name.strip("-−+") != name}
            self._has_signs = bool(signed) and signed.isdisjoint(self.next_cells)
            names = set(map(unmarked, self.of_rows))  # A gloss stays if it tells two states apart.
            self._has_glosses = len({_GLOSS.sub("", name) for name in names}) == len(names)
            parts = {cell: self._parsed(cell) for cell in parts}
        if parts:
            self.of_rows = [parts[cell][0] if cell in parts else cell for cell in self.of_rows]
        # Only a cell with a sign at one end can have a mark, so few are parsed.
        cells = filterfalse(str.isalnum, self.next_cells)
        parsed = (self._parsed(cell) for cell in cells if not (cell[:1] + cell[-1:]).isalnum())
        marked = [(name, marks) for name, marks in parsed if name and marks]
        if marked and self.need_rows:  # A pair such as `*q/1` is not the name of a state.
            names = set(self.of_rows)
            marked = [(name, marks) for name, marks in marked if name in names]
        if len(marked) > 1 and all(cell.startswith(("->", "→")) for cell in self.next_cells):
            marked = []  # An arrow before every next state only points to it.
        self._mark([*parts.values(), *marked])

    def _parsed(self, cell: str) -> tuple[str, str]:
        """Return a cell's name and marks, allowing for the signs and glosses of this table."""
        name, marks = _split_marks(cell)
        if self._has_signs and (parts := _SIGNED.fullmatch(name)):
            name, marks = parts[2], f"{marks} {parts[1]} {parts[3]}".strip()
        return (_GLOSS.sub("", name) if self._has_glosses else name), marks

    def _mark(self, marked_names: Iterable[tuple[str, str]]) -> None:
        by_marks = defaultdict(list)  # A large table has few different marks to search.
        for name, marks in marked_names:
            by_marks[marks].append(name)
        for role, pattern in _MEANINGS.items():
            for marks in filter(pattern.search, by_marks):
                self.marked.setdefault(role, set()).update(by_marks[marks])

    def read_marks(self, cells: Cells) -> None:
        """Take in a column of marks. A dash there is no mark, unless a plus is in use too."""
        blanks = () if "+" in cells else NOWHERE
        self._mark(pair for pair in zip(self.of_rows, cells, strict=True) if pair[1] not in blanks)

    def _read_note(self, note: Row, role: str) -> None:
        """Take in what a note such as "Start: p" says about the states that have this role."""
        first, *rest = filter(None, note.cells)
        is_field = rest and role in roles(first) and self.table.grid.separator != BLANKS
        text = f"{first.rstrip(':')}: {' '.join(rest)}" if is_field else note.text
        if not (found := _NOTES[role].search(text[:_LONGEST_CELL])):
            return
        known = {*self.positions}.union(*(self.targets(cell) or () for cell in self.next_cells))
        listed = (found[1] or found[2]).strip()
        names = {name.strip("'") for name in re.findall(r"[^\s,;{}()[\]*]+", listed)} - {"and"}
        if (targets := self.targets(listed)) is not None and known.issuperset(targets):
            if targets or found[2]:  # In "- is the start state", the dash is a mark.
                self._declare(role, set(targets), note.line)
        elif names and names <= known:
            self._declare(role, names, note.line)
        elif names & known or (re.search(r"\w", listed) and not re.search(r"\w \S", listed)):
            # Only a sign alone, or a phrase with no state in it, may explain the marks instead.
            cause = f"this note should list states of the table, but it has {shown(listed)}."
            raise self.table.grid.source.error(cause, note.line)
        else:
            self._legends[role] = note

    def refuse_unread(self, role: str, remarks: list[Column]) -> None:
        """Refuse a note or a remark that speaks of a role which nothing else has given.

        The first row's state is the start by default, so a text may say that freely.
        """
        if role in self.marked:
            return
        mention, error = _MENTIONS[role], self.table.grid.source.error
        if legend := self._legends.get(role):
            raise error(_UNREAD[role].format(shown(legend.text)), legend.line)
        texts = [(note.line, note.text) for note in self.table.notes if mention.search(note.text)]
        # "Back to the start state" is not about its own row's state, as "Start state" is.
        is_about_row = mention.match if role == "start" else mention.search
        for column in remarks:
            rows = zip(self.table.lines, self.of_rows, column.cells, strict=True)
            texts += [(line, f"{name}: {cell}") for line, name, cell in rows if is_about_row(cell)]
        for line, text in texts:
            names = self.positions.keys() & re.findall(r"\w+", text)
            if role == "accepting" or (names and self.of_rows[0] not in names):
                raise error(_UNREAD[role].format(shown(text)), line)

    def read_flags(self, role: str, cells: Cells) -> None:
        """Take in a column that says, for each row, whether its state starts or accepts."""
        flags = flags_of(role, cells)
        if (text := next(filterfalse(flags.__contains__, cells), None)) is not None:
            raise self.table.error(f"expected 1 or 0, not {shown(text)}.", cells.index(text))
        chosen = set(compress(self.of_rows, map(flags.__getitem__, cells)))
        if UNDECIDED in flags:
            self.undecided = set(compress(self.of_rows, map(UNDECIDED.__eq__, cells)))
        if role == "accepting" and len(self.positions) < len(cells):
            for row, (name, cell) in enumerate(zip(self.of_rows, cells, strict=True)):
                if cell and not flags[cell] and name in chosen:
                    raise self.table.error(f"the state {shown(name)} accepts on another row.", row)
        self._declare(role, chosen, None)

    def _declare(self, role: str, names: set[str], line: int | None) -> None:
        """Note which states have a role, unless the table has named others for it already."""
        if (known := self.marked.setdefault(role, names)) is not names and known != names:
            name, what = shown(min(known ^ names)), role.replace("start", "the start")
            cause = f"the table says both that {name} is {what} and that it is not."
            raise self.table.grid.source.error(cause, line)

    def targets(self, cell: str) -> list[str] | None:
        """Return the states that a cell names: one, none, or an NFA's set; or else None."""
        if cell in self.positions:
            return [cell]
        if cell in NOWHERE or cell.lower() in ("none", "null", "nil"):
            return []
        inner = re.sub(r"^[{[(](.*)[]})]$", r"\1", cell)
        whole, by_commas, by_blanks = (
            [self._parsed(part.strip("'\" "))[0] for part in parts]
            for parts in ([cell], re.split("[,;|]", inner), re.split(r"[,;|\s]+", inner))
        )
        for names in (whole, by_commas, by_blanks):
            if all(name in self.positions for name in names):
                return names
        # Some of these states have no row, so only brackets can show that they are a set.
        names = by_blanks if cell[0] in "{[" else whole
        return None if self.need_rows or not all(names) or re.search("[,;|]", names[0]) else names
