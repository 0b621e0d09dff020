"""The states of a transition table: their names, and which of them start and accept.

A table can say that in three ways: by marks on a name (`->p`, `*q`, `z1±`, `q (final)`), by a
column, or by a note such as "Accepting: q1, q2". Where it uses several of them, they must agree.
"""

import re
from collections.abc import Iterable
from itertools import compress, filterfalse

from dmmkit.formats.source import shown
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.header import Table
from dmmkit.formats.text.labels import LONGEST_HEADING, NOWHERE, label_of

# In a column of acceptance a dash is a no, so this sign is the don't-care.
UNDECIDED = "?"
_SIGN = r"(?:-{1,3}>|=>|[→⇒⟶➔➜>*∗✱⋆★←↔±])"
_WORDS = r"(?:(?:start|initial|reset|final|accept(?:ing)?)(?: state)?(?:[,/&+ ]|and ){0,3}){1,3}"
_MARKED = re.compile(
    rf"(?is)((?:{_SIGN}\s*|\({_WORDS}\)\s*)*)(.*?)((?:\s*[*∗✱⋆★±]|\s*\({_WORDS}\))*)"
)
_SIGNED = re.compile(r"(?s)([-−+]{0,2})\s*(.*?)\s*([-−+]{0,2})")
_MARKS_ALONE = re.compile(
    rf"(?i)(?:{_SIGN}\s*)*|{_WORDS}|[-–—+]|normal|reject(?:ing)?|non-?(?:final|accepting)"
)
_MEANINGS = {
    "start": re.compile(r"(?i)[>→⇒⟶➔➜↔±]|[-−](?![->\w])|start|init|reset"),
    "accepting": re.compile(r"(?i)^(?!non).*(?:[*∗✱⋆★←↔+±]|final|accept)"),
}
# A gloss explains a name, as in "S0 (idle)" or "S0 = 00".
_GLOSS = re.compile(r"(?<=\S)(?: \([^()]*\)| ?= ?[01]+)$")
_STATED = {
    "start": r"start(?:ing)?|initial|reset|q_?0(?= ?=)",
    "accepting": r"final|accept(?:ing)?|(?-i:F)(?= ?=)",
}
# In a machine with outputs, these leave the next state open.
OPEN_STATE = re.compile("[xX×]+|d{2,}|-+")
_NO_STATE = ("none", "null", "nil", "n/a", "#n/a")


def split_marks(cell: str) -> tuple[str, str]:
    """Return the name in a cell, and the arrows, stars and words that mark it."""
    if (cell[:1] + cell[-1:]).isalnum() or len(cell) > 10 * LONGEST_HEADING:
        return cell, ""
    parts = _MARKED.fullmatch(cell)
    return (parts[2], parts[1] + parts[3]) if parts else (cell, "")


def are_marks(cells: Iterable[str]) -> bool:
    """Say whether a column holds marks and nothing else."""
    distinct = set(cells)
    return not distinct <= NOWHERE and all(map(_MARKS_ALONE.fullmatch, distinct))


class States:
    """The state of each row, and `marked[role]`, the states that are the start or are accepting.

    A role is missing from `marked` if the table says nothing about it. `mentions` are the cells
    that may name next states. With `are_listed`, those can name only states that have a row.
    """

    def __init__(
        self, table: Table, cells: Cells, mentions: set[str] | None, are_listed: bool = True
    ) -> None:
        self.table, self.mentions, self.are_listed = table, mentions or set(), are_listed
        self.marked: dict[str, set[str]] = {}
        self.undecided: set[str] = set()
        self.of_rows, self.names = cells, set(cells)
        self._drops_glosses = self._reads_signs = False
        if "" in self.names:
            raise table.error("this row names no state.", cells.index(""))
        if mentions is None:  # The names are exactly as they stand.
            return
        unusual = set(filterfalse(str.isalnum, self.names))
        plain = {split_marks(cell)[0] for cell in unusual} | (self.names - unusual)
        # A name such as `-1` or `3+` keeps its sign if the next states have that sign too.
        signed = {name for name in plain if name[:1] in "-−+" or name[-1:] in "-−+"}
        self._reads_signs = bool(signed) and signed.isdisjoint(mentions)
        if unusual:
            self._drops_glosses = len({_GLOSS.sub("", name) for name in plain}) == len(plain)
            self.of_rows = [self._parsed(cell)[0] for cell in cells]
            self.names = set(self.of_rows)
        if "" in self.names:
            raise table.error("this row names no state.", self.of_rows.index(""))
        marked = (cell for cell in mentions if not (cell[:1] + cell[-1:]).isalnum())
        for name, marks in map(self._parsed, unusual.union(marked)):
            if marks and name and (name in self.names or not are_listed):
                self._mark(name, marks)
        self._read_notes()

    def refuse_repeats(self) -> None:
        """Refuse a table in which a state has two rows."""
        names, lines = self.of_rows, self.table.lines
        if len(self.names) < len(names):
            first_rows: dict[str, int] = {}
            row = next(at for at, name in enumerate(names) if first_rows.setdefault(name, at) != at)
            line = lines[first_rows[names[row]]]
            where = f"has a row on line {line} too" if line else "comes twice"
            raise self.table.error(f"the state {shown(names[row])} {where}.", row)

    def _parsed(self, cell: str) -> tuple[str, str]:
        name, marks = split_marks(cell)
        if self._reads_signs and (parts := _SIGNED.fullmatch(name)):
            name, marks = parts[2], f"{marks} {parts[1]} {parts[3]}".strip()
        return (_GLOSS.sub("", name) if self._drops_glosses else name), marks

    def _mark(self, name: str, marks: str) -> None:
        for role, pattern in _MEANINGS.items():
            if pattern.search(marks):
                self.marked.setdefault(role, set()).add(name)

    def read_marks(self, cells: Cells) -> None:
        """Take in a column of marks."""
        uses_minus = "+" in cells
        for name, marks in zip(self.of_rows, cells, strict=True):
            if marks not in NOWHERE or uses_minus:
                self._mark(name, marks)

    def _read_notes(self) -> None:
        """Take in the notes that list the start or the accepting states."""
        for line, cells, _ in self.table.grid.notes:
            text = " ".join(filter(None, cells))[: 10 * LONGEST_HEADING]
            for role, words in _STATED.items():
                link = r"(?: states?)?(?: ?\(\w+\))?(?: ?[:=]| is | are |(?<=state) |(?<=states) )"
                other = (
                    r"(?=[;.,]? (?:and )?(?:the )?(?:start|initial|final|accept)\w* ?(?:state|:))"
                )
                found = re.search(rf"(?i)\b(?:{words}){link}(.*?)(?:{other}|\.?$)", text)
                before = re.search(rf"(?i)(\S+) is (?:the|an?) (?:{words}) state", text)
                if found := before or found:
                    self._declare(role, self._names_in(found[1].strip(), line), line)

    def _names_in(self, text: str, line: int) -> set[str]:
        known = self.names if self.are_listed else self.names | self.mentions
        if text in known or text in NOWHERE or text.lower() in _NO_STATE:
            return {text} & known
        names = set(re.findall(r"[^\s,;{}()*]+", text)) - ({"and"} - known)
        if not names or not names <= known:
            cause = f"this note should list states of the table, but it has {shown(text)}."
            raise self.table.grid.source.error(cause, line)
        return names

    def read_flags(self, role: str, cells: Cells) -> None:
        """Take in a column that says, for each row, whether its state starts or accepts."""
        flags = flags_of(role, cells)
        for text in set(cells) - flags.keys():
            raise self.table.error(f"expected 1 or 0, not {shown(text)}.", cells.index(text))
        chosen = set(compress(self.of_rows, map(flags.__getitem__, cells)))
        if UNDECIDED in flags:
            self.undecided = set(compress(self.of_rows, map(UNDECIDED.__eq__, cells)))
        if role == "accepting" and len(self.names) < len(cells):
            for row, (name, cell) in enumerate(zip(self.of_rows, cells, strict=True)):
                if cell and not flags[cell] and name in chosen:
                    raise self.table.error(f"the state {shown(name)} accepts on another row.", row)
        self._declare(role, chosen, None)

    def _declare(self, role: str, names: set[str], line: int | None) -> None:
        for name in sorted(names ^ self.marked.setdefault(role, names)):
            cause = f"the table says both that {shown(name)} is {role} and that it is not."
            raise self.table.grid.source.error(cause.replace("is start", "is the start"), line)

    def is_target(self, cell: str) -> bool:
        return (
            cell in self.names or self.targets(cell) is not None or bool(OPEN_STATE.fullmatch(cell))
        )

    def targets(self, cell: str) -> list[str] | None:
        """Return the states that a cell names: one, none, or an NFA's set. None is a misfit."""
        if cell in self.names:
            return [cell]
        if cell in NOWHERE or cell.lower() in _NO_STATE:
            return []
        name = self._parsed(cell)[0]
        if name in self.names:
            return [name]
        inner = re.sub(r"^[{[(](.*)[]})]$", r"\1", cell)
        for separator in ("[,;|]", r"[,;|\s]+"):
            names = [self._parsed(part.strip("'\" "))[0] for part in re.split(separator, inner)]
            if self.names.issuperset(names):
                return names
        if self.are_listed or not all(names):
            return None
        if cell[0] in "{[":
            return names
        return None if re.search("[,;|]", cell) else [name]


def flags_of(role: str, cells: Cells) -> dict[str, bool]:
    """Return the meaning of each cell that is a yes or a no in a column with this role."""
    distinct, flags = set(cells), {}
    for text in distinct:
        if label_of(text) is not None or text in NOWHERE or text == UNDECIDED:
            flags[text] = bool(label_of(text))
        elif _MARKS_ALONE.fullmatch(text):
            flags[text] = text == "*" or bool(_MEANINGS[role].search(text))
    # A cross ticks a box if the other boxes are empty, and is a no beside check marks.
    given = {text for text in flags if text not in NOWHERE}
    if all(flags[text] and not text.isdigit() for text in given):
        flags |= dict.fromkeys(distinct & {"x", "X", "×"}, not given)
    return flags
