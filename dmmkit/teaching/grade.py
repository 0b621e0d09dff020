"""`grade`: each of a class's files against a model answer."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from dmmkit import automata, teaching
from dmmkit.analysis import resolve
from dmmkit.analysis.check import check
from dmmkit.analysis.compare import compare
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Word
from dmmkit.data.symbol_sets import Cube, has_sets
from dmmkit.errors import DmmkitError, FileError, MachineError
from dmmkit.formats.text.cells import cell_text
from dmmkit.support import files, phrases
from dmmkit.support.files import PathLike

COLUMNS = ("file", "equivalent", "counterexample", "deterministic", "complete", "minimal", "error")
_SUFFIXES = (".csv", ".tsv", ".html", ".htm")
_SYMBOLS_SHOWN = 40


@dataclass
class Grade:
    """What could not be found out is None, and `error` then says why."""

    file: str
    equivalent: bool | None = None
    counterexample: Word | None = None
    deterministic: bool | None = None
    complete: bool | None = None
    minimal: bool | None = None
    error: str | None = None
    machines: tuple[Machine, Machine] | None = field(default=None, repr=False, compare=False)
    """A wrong answer, and the model."""

    def to_json(self) -> dict[str, object]:
        word = None if self.counterexample is None else list(self.counterexample)
        return {key: getattr(self, key) for key in COLUMNS} | {"counterexample": word}

    def cells(self, word: str) -> list[str]:
        """The row as text, with the counterexample as it is given."""
        equivalent, *shape = (
            {True: "yes", False: "no", None: ""}[each]
            for each in (self.equivalent, self.deterministic, self.complete, self.minimal)
        )
        word = "" if self.counterexample is None else word if self.counterexample else "ε"
        return [self.file, equivalent, word, *shape, " ".join((self.error or "").split())]

    def brief_cells(self) -> list[str]:
        return self.cells(phrases.word_text(self.counterexample or "", _SYMBOLS_SHOWN))


class Grades(list[Grade]):
    def to_json(self) -> list[dict[str, object]]:
        return [grade.to_json() for grade in self]

    @property
    def summary(self) -> str:
        right, wrong, unread = map([each.equivalent for each in self].count, (True, False, None))
        counts = f"{right:,} right, {wrong:,} wrong" + f", {unread:,} not understood" * bool(unread)
        return f"{phrases.counted(len(self), 'file')}: {counts}."

    def to_csv(self, separator: str = ",") -> str:
        rows = [list(COLUMNS)]
        for grade in self:
            word = grade.counterexample or ""
            plain = word if isinstance(word, str) else " ".join(word)
            # A cell keeps no blanks at its ends, so such a word is quoted.
            cells = grade.cells(plain if plain == plain.strip() else phrases.word_text(word))
            rows.append([cell_text(phrases.visible(cell).strip()) for cell in cells])
        return "".join(separator.join(row) + "\n" for row in rows)

    def __str__(self) -> str:
        rows = [grade.brief_cells() for grade in self]
        errors = [
            row[-1] if row[0] in row[-1] else f"{row[0]}: {row[-1]}" for row in rows if row[-1]
        ]
        table = phrases.table([COLUMNS[:-1], *([cell or "-" for cell in row[:-1]] for row in rows)])
        return "\n".join([table, *map(phrases.visible, errors), self.summary])


@takes_reading
def grade(
    model: MachineLike,
    *answers: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Grades:
    """A row for each file, and for each one in a folder. `out` is a .csv, .tsv or .html file.

    The reading options are the model's. An answer must be specified wherever the model is.
    """
    suffix = ".csv" if out is None or files.is_standard_output(out) else Path(out).suffix.lower()
    if suffix not in _SUFFIXES:
        raise FileError(f"Cannot write {out}: grades go to a .csv, .tsv or .html file.")
    paths = list(dict.fromkeys(_files(answers)))
    files.refuse_overwriting([model, *paths], out, force)
    if out is not None and Path(out).exists():
        paths = [path for path in paths if not (path.exists() and path.samefile(out))]
    if not paths:
        raise FileError("There is no file to grade.")
    marker = _Marker(model, reading)
    grades = Grades(map(marker.grade, paths))
    if out is not None and suffix.startswith(".htm"):
        files.write(out, teaching.grade_page.grade_page(grades, phrases.title(model, "the model")))
    elif out is not None:
        files.write(out, grades.to_csv("\t" if suffix == ".tsv" else ","))
    return grades


def _files(answers: Iterable[PathLike | Iterable[PathLike]]) -> Iterator[Path]:
    for each in answers:
        if not isinstance(each, str | os.PathLike):
            yield from _files(each)
        elif (folder := Path(each)).is_dir():
            for name in alphabets.sorted_alphabet(map(str, folder.rglob("*"))):
                parts = Path(name).relative_to(folder).parts
                if Path(name).is_file() and not any(part.startswith(".") for part in parts):
                    yield Path(name)
        else:
            yield Path(each)


class _Marker:
    def __init__(self, model: MachineLike, reading: Reading) -> None:
        self.spec, self.reading = model, reading
        self.model = resolve.deterministic(model, **reading)
        self.model.require_start()
        self.beside: dict[alphabets.Alphabet, Machine] = {}

    def grade(self, path: Path) -> Grade:
        grade = Grade(str(path))
        try:
            self._fill_in(grade, resolve.machine(path))
        except DmmkitError as error:
            grade.error = str(error)
        except Exception as error:  # Not even a fault of ours may cost the other files their rows.
            grade.error = f"dmmkit failed on this file: {error!r}"
        return grade

    def _fill_in(self, grade: Grade, answer: Machine) -> None:
        model = self._model_for(answer)
        grade.deterministic = answer.kind != "nfa"
        grade.complete = _is_complete(answer, model)
        # Whatever stands in an answer's gaps, it must be right.
        fillings = [answer.filled(0), answer.filled(1)] if answer.has_dont_cares else [answer]
        try:
            answer.require_start()
            found = [compare(filling, model).counterexample for filling in fillings]
        except MachineError as error:  # It has other symbols, or no start.
            grade.equivalent, grade.error = False, str(error)
        else:
            grade.counterexample = min((w for w in found if w is not None), key=len, default=None)
            grade.equivalent = grade.counterexample is None
            grade.machines = None if grade.equivalent else (answer, model)
        grade.minimal = check(answer).minimal if grade.deterministic else None

    def _model_for(self, answer: Machine) -> Machine:
        """A pattern's wildcards range over the answer's symbols too."""
        if not resolve.is_pattern(self.spec):
            return self.model
        if answer.symbols not in self.beside:
            self.beside[answer.symbols] = resolve.pair(self.spec, answer, **self.reading)[0]
        return self.beside[answer.symbols]


def _is_complete(answer: Machine, model: Machine) -> bool:
    """Whether every state has a transition, and an output, for every symbol of both machines."""
    has_cubes = any(has_sets(each.symbols, Cube) for each in (answer, model))
    lacks_symbols = not has_cubes and -1 in alphabets.positions(model.symbols, answer.symbols)
    if lacks_symbols or answer.has_dont_cares:
        return False
    if isinstance(answer, automata.NFA):
        labels = set(range(len(answer.alphabet)))
        return all(labels <= moves.keys() for moves in answer.choices[: answer.written_states])
    return answer.written_states == answer.n_states
