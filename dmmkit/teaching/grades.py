"""The marks that `grade` gives, and how they are written as text, as CSV and as JSON.

Here, the *model* is the teacher's own solution, with which each student's answer is compared.
"""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import Word
from dmmkit.formats.text.cells import cell_text
from dmmkit.support import phrases
from dmmkit.support.shared_paths import shared_path

_MARKS = ("file", "equivalent", "counterexample", "deterministic", "complete", "minimal")
_REMARKS = ("error", "warning", "read_as")
_SYMBOLS_SHOWN = 40  # A longer counterexample would push the other columns out of sight.
_YES_NO = {True: "yes", False: "no", None: ""}


@dataclass
class Grade:
    """The marks of one file. What could not be found out is None, and `error` then says why."""

    file: str
    equivalent: bool | None = None
    counterexample: Word | None = None
    deterministic: bool | None = None
    complete: bool | None = None
    minimal: bool | None = None
    error: str | None = None
    warning: str | None = None
    """An assumption that was made in reading the file, which its author may not have meant."""
    read_as: str | None = None
    """How the file was read, if it is a table or a text."""
    machines: tuple[Machine, Machine] | None = field(default=None, repr=False, compare=False)
    """A wrong answer, and the model."""

    def to_json(self) -> dict[str, object]:
        word = None if self.counterexample is None else list(self.counterexample)
        return {key: getattr(self, key) for key in _MARKS + _REMARKS} | {"counterexample": word}

    def marks(self, whole_word: bool = False) -> list[str]:
        """The text of each of `_MARKS`. A long counterexample is cut, except with `whole_word`."""
        word = self.counterexample
        if not word:
            shown = "" if word is None else "ε"
        elif whole_word:
            shown = word if isinstance(word, str) else " ".join(word)
            if shown != shown.strip():  # A cell keeps no blanks at its ends, so this is quoted.
                shown = phrases.word_text(word)
        else:
            shown = phrases.word_text(word, most=_SYMBOLS_SHOWN)
        shape = (_YES_NO[each] for each in (self.deterministic, self.complete, self.minimal))
        return [self.file, _YES_NO[self.equivalent], shown, *shape]

    def remarks(self) -> list[str]:
        """Notes for the teacher. How the file was read is told only if the answer is not right."""
        remarks = [None if self.equivalent else self.read_as, self.warning, self.error]
        return [" ".join(each.split()) for each in remarks if each]


class Grades(list[Grade]):
    r"""The marks of a class: a list with a `Grade` for each file, which prints as a table.

    Attributes
    ----------
    read_as : str or None
        How the model was read, if it is a table or a text.

    Examples
    --------
    >>> _ = Path("kim.csv").write_text("state,a,b\n->p,q,p\n*q,q,p\n")
    >>> dmmkit.grade("textbook:(a+b)*a", "kim.csv").summary
    '1 file: 1 right, 0 wrong.'
    """

    read_as: str | None = None

    def to_json(self) -> list[dict[str, object]]:
        """Give the rows as plain data, as the command prints them with `--json`."""
        return [grade.to_json() | {"model_read_as": self.read_as} for grade in self]

    @property
    def summary(self) -> str:
        verdicts = [grade.equivalent for grade in self]
        counts = f"{verdicts.count(True):,} right, {verdicts.count(False):,} wrong"
        if None in verdicts:
            counts += f", {verdicts.count(None):,} not understood"
        return f"{phrases.counted(len(self), 'file')}: {counts}."

    @property
    def model_lines(self) -> list[str]:
        return [f"The model: {self.read_as}"] if self.read_as else []

    def without_absolute_paths(self) -> "Grades":
        """Internal: the same marks with no absolute path to give away the teacher's folders."""
        shared, paths = Grades(), [grade.file for grade in self]
        shared.read_as = self.read_as
        for grade in self:
            name, folder = shared_path(grade.file, others=paths), Path(grade.file).absolute().parent
            error, warning = (
                text and text.replace(grade.file, name).replace(f"{folder}{os.sep}", "")
                for text in (grade.error, grade.warning)
            )
            shared.append(replace(grade, file=name, error=error, warning=warning))
        return shared

    def to_csv(self, separator: str = ",") -> str:
        """Internal: the table that `grade` writes to a .csv file or, with a tab, to a .tsv file."""
        rows = [[*_MARKS, *_REMARKS]]
        for grade in self:
            remarks = (" ".join((getattr(grade, key) or "").split()) for key in _REMARKS)
            cells = [*grade.marks(whole_word=True), *remarks]
            rows.append([cell_text(phrases.visible(cell).strip()) for cell in cells])
        return "".join(separator.join(row) + "\n" for row in rows)

    def __str__(self) -> str:
        named = list(zip(phrases.short_names([grade.file for grade in self]), self, strict=True))
        rows = ([name, *(cell or "-" for cell in grade.marks()[1:])] for name, grade in named)
        lines = [*self.model_lines, phrases.table([_MARKS, *rows])]
        for name, grade in named:
            for text in grade.remarks():  # Each remark names its file once, by the short name.
                own_name = rf"(?<![\w./]){re.escape(grade.file)}(?!\w)"
                before, *after = re.split(own_name, text)
                line = name.join([before, *after]) if after else f"{name}: {text}"
                lines.append(phrases.visible(line))
        return "\n".join([*lines, self.summary])
