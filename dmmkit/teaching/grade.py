"""`grade`: marks each of a class's files against a model answer.

The *model* is the teacher's own solution, and an *answer* is a student's file. An answer is right
if `compare` finds it equivalent to the model, so signals are matched by name. No file, however
broken, costs the others their marks.
"""

import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Unpack

from dmmkit import formats, teaching
from dmmkit.analysis import pairing, resolve
from dmmkit.analysis.check import check
from dmmkit.analysis.compare import compare
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets
from dmmkit.data.symbol_sets import Cube, has_sets
from dmmkit.drawing.machine_graph import machine_graph
from dmmkit.errors import (
    DmmkitError,
    FileError,
    FormulaError,
    MachineError,
    ReadingWarning,
    UsageError,
)
from dmmkit.formats import registry
from dmmkit.formats.source import BareStrings
from dmmkit.support import files, phrases
from dmmkit.support.files import PathLike
from dmmkit.support.shared_paths import shared_path
from dmmkit.teaching.grades import Grade, Grades

_SUFFIXES = (".csv", ".tsv", ".html", ".htm")
_OWN_OUTPUT = re.compile(
    rb"^\W*file\W+equivalent\W+counterexample\W"
    rb"|^<title>(?:Grades against|Feedback on) "
    rb'|\A\[\{"file": .*"equivalent"',
    re.MULTILINE,
)
"""The heading of marks that we wrote: a table, even as a spreadsheet saves it, a page, or JSON."""
_HEADING_BYTES = 4096  # In each of those, the heading comes well before this.
_NOT_A_MACHINE = "This file is not a machine that dmmkit can read."
_PROSE = re.compile(r"(?=.*[a-z]{3})[\w\s,.;:!?'’-]+", re.DOTALL)
"""Words and punctuation. Any such line is also a formula, in which the words are signals."""
_ADVICE = re.compile(r"(?<=[.?]) [^.?]*\s--[a-z].*", re.DOTALL)
"""The sentences of a message that recommend options, which `grade` cannot apply to answers."""


@takes_reading
def grade(
    model: MachineLike,
    *answers: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    force: bool = False,
    **reading: Unpack[Reading],
) -> Grades:
    r"""Mark files against a model answer.

    Signals are matched by name. An answer must give every output that the model specifies.

    Parameters
    ----------
    model : Machine, str or path
        The right answer: a machine, or a formula, a file, a pattern or a built-in name.
    *answers : str, path or iterable of those
        Files and folders. Hidden files in a folder, and marks that `grade` wrote, are passed over.
    out : str or path, optional
        A .csv or .tsv file for the marks, or an .html page that also draws each wrong answer.
        A folder, such as `feedback/`, gets a page for each file alone, and `grades.csv`.
    force : bool, default False
        Let `out` replace the model or one of the answers.
    **reading
        How the model is read, as in `machine`. The answers are read with no options.

    Returns
    -------
    Grades
        A list with a row for each file. A row has `file`, `equivalent`, `counterexample`,
        `deterministic`, `complete`, `minimal`, `error`, `warning` and `read_as`. A file that cannot
        be read has None for `equivalent`, and its `error` says why.

    Raises
    ------
    FileError
        If there is no file to grade, or `out` has another extension.
    UsageError
        If an answer is not a path.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("kim.csv").write_text("state,a,b\n->p,q,p\n*q,q,q\n")
    >>> [row] = dmmkit.grade("textbook:(a+b)*a", "kim.csv")
    >>> row.equivalent, row.counterexample
    (False, 'ab')
    """
    suffix = ".csv" if out is None or files.is_standard_output(out) else Path(out).suffix.lower()
    is_folder = out is not None and (not suffix or str(out)[-1] in "/\\" or Path(out).is_dir())
    if suffix not in _SUFFIXES and not is_folder:
        raise FileError(f"Cannot write {out}: grades go to a .csv, .tsv or .html file, or FOLDER/.")
    paths = [path for path in dict.fromkeys(_files(answers)) if not _is_own_output(path)]
    files.refuse_overwriting([model, *paths], None if is_folder else out, force)
    if out is not None and Path(out).is_file():
        paths = [path for path in paths if not (path.exists() and path.samefile(out))]
    if not paths:
        raise FileError("There is no file to grade.")
    grader = _Grader(model, reading)
    grades = Grades(map(grader.mark, paths))
    grades.read_as = grader.model.read_as
    if out is None:
        return grades
    if is_folder:
        shared = grades.without_absolute_paths()
        texts = teaching.grade_page.feedback_pages(shared) | {"grades.csv": shared.to_csv()}
        _write_folder(Path(out), texts, inputs=[model, *paths], force=force)
    elif suffix.startswith(".htm"):
        name = shared_path(str(model)) if resolve.is_file(model) else model  # Never absolute.
        title = phrases.title(name, otherwise="the model")
        files.write(out, teaching.grade_page.grade_page(grades.without_absolute_paths(), title))
    else:
        files.write(out, grades.to_csv("\t" if suffix == ".tsv" else ","))
    return grades


def _write_folder(folder: Path, texts: dict[str, str], inputs: list[object], force: bool) -> None:
    for name in texts:
        if (folder / name).exists() and not _is_own_output(folder / name):
            files.refuse_overwriting(inputs, folder / name, force)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    for name, text in texts.items():
        files.write(folder / name, text)


def _files(answers: Iterable[PathLike | Iterable[PathLike]]) -> Iterator[Path]:
    for each in answers:
        if not isinstance(each, str | os.PathLike | Iterable):
            raise UsageError("The answers must be files. Use `compare` on a machine, or `save` it.")
        if not isinstance(each, str | os.PathLike):
            yield from _files(each)
        elif (folder := Path(each)).is_dir():
            for name in alphabets.sorted_alphabet(map(str, folder.rglob("*"))):
                parts = Path(name).relative_to(folder).parts
                if Path(name).is_file() and not any(part.startswith(".") for part in parts):
                    yield Path(name)
        else:
            yield Path(each)


def _is_own_output(path: Path) -> bool:
    if path.is_file():  # A pipe could not be read a second time.
        with suppress(OSError), path.open("rb") as file:
            return _OWN_OUTPUT.search(file.read(_HEADING_BYTES)) is not None
    return False


def _is_prose(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and bool(_PROSE.fullmatch(path.read_text("utf-8-sig", "replace")))
    return False


def _why_unread(path: Path, error: DmmkitError) -> str:
    """What is wrong with a file, in words that are meant for whoever handed it in."""
    if not path.exists():  # The usual message would suggest a classmate's file.
        return "There is no such file."
    is_stray = (
        path.suffix.lower() not in (*registry.EXTENSIONS, ".xlsx", ".xlsm", ".md", ".tex")
        or isinstance(error, formats.layouts.NoLayout | BareStrings | resolve.HoldsSample)
        or (isinstance(error, FormulaError) and _is_prose(path))
    )
    return _NOT_A_MACHINE if is_stray else _ADVICE.sub("", str(error))


class _Grader:
    def __init__(self, model: MachineLike, reading: Reading) -> None:
        self.model_as_given, self.reading = model, reading
        self.model = resolve.machine(model, **reading)
        self.model.require_start()
        self.pattern_over: dict[alphabets.Alphabet, Machine] = {}  # The cache of `_model_for`.

    def mark(self, path: Path) -> Grade:
        grade, answer = Grade(str(path)), None
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", ReadingWarning)
                answer = resolve.machine(path)
            # Prose reads as a formula, but one that shares no signal with the model.
            is_unrelated = set(answer.input_names).isdisjoint(self.model.input_names)
            if answer.is_symbolic and answer.input_names and is_unrelated and _is_prose(path):
                return Grade(str(path), error=_NOT_A_MACHINE)
            remarks = [str(each.message) for each in caught if each.category is ReadingWarning]
            grade.read_as, grade.warning = answer.read_as, " ".join(remarks) or None
            self._fill_in(grade, answer)
        except DmmkitError as error:
            grade.error = _why_unread(path, error) if answer is None else str(error)
        except Exception as error:  # Not even a fault of ours may cost the other files their rows.
            grade.error = f"dmmkit failed on this file: {error!r}"
        return grade

    def _fill_in(self, grade: Grade, answer: Machine) -> None:
        model = self._model_for(answer)
        grade.deterministic = answer.is_deterministic
        grade.complete = _is_complete(answer, model)
        if answer.is_event_machine != model.is_event_machine:
            which, other = ("answer", "model") if answer.is_event_machine else ("model", "answer")
            grade.equivalent = False
            grade.error = (
                f"The {which} marks no accepting state and has no outputs, unlike the {other}."
            )
            return
        # An answer's don't-cares are filled with 0 and with 1, and it must be right both ways.
        fillings = [answer.filled(0), answer.filled(1)] if answer.has_dont_cares else [answer]
        try:
            answer.require_start()
            comparisons = [compare(filling, model) for filling in fillings]
        except MachineError as error:  # It has other symbols, or no start.
            grade.equivalent, grade.error = False, _ADVICE.sub("", str(error))
        else:
            words = [each.counterexample for each in comparisons if not each.equivalent]
            grade.counterexample = min(words, key=lambda word: len(word or ()), default=None)
            grade.machines = (answer, model) if words else None
            comparison = comparisons[0]  # The signals are matched alike for each filling.
            _only_in_answer, lacking = comparison.omitted_outputs
            grade.equivalent = not words and not lacking
            if lacking:
                grade.error = f"The answer lacks outputs that the model has: {', '.join(lacking)}."
            if comparison.matched_by_position:  # The student may have misnamed the signals.
                grade.warning = " ".join(filter(None, [grade.warning, comparison.note]))
        with suppress(UsageError):  # A truth table of several outputs has no one verdict.
            grade.minimal = check(answer).minimal if answer.is_deterministic else None

    def _model_for(self, answer: Machine) -> Machine:
        """The model as a deterministic machine. A pattern also ranges over the answer's symbols."""
        if not resolve.is_pattern(self.model_as_given):  # A pattern is a regular expression.
            return self.model if self.model.is_deterministic else self.model.listed()
        if answer.symbols not in self.pattern_over:
            model, _ = pairing.pair(self.model_as_given, answer, **self.reading)
            self.pattern_over[answer.symbols] = model
        return self.pattern_over[answer.symbols]


def _is_complete(answer: Machine, model: Machine) -> bool:
    """Whether every state has a transition, and an output, for every symbol of both machines."""
    has_cubes = any(has_sets(each.symbols, Cube) for each in (answer, model))
    # Cubes are patterns of bits, such as `1-0`. A symbol that the answer lacks has position -1.
    lacks_symbols = not has_cubes and -1 in alphabets.positions(model.symbols, answer.symbols)
    if lacks_symbols or answer.has_dont_cares:
        return False
    if answer.is_deterministic:
        return not answer.is_partial
    graph, symbols = machine_graph(answer), set(answer.alphabet)  # The NFA's own states and edges.
    leaving = map(graph.moves, range(answer.written_states))
    return all(symbols <= {move.symbol for move in moves} for moves in leaving)
