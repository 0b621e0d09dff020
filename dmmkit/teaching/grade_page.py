"""Grades as HTML: one page for the class, or a page for each file with nothing about the others.

Feedback is ordinary text, with the picture of a wrong answer above that of the model, so that it
can be read on a phone. The *model* is the teacher's solution. The templates read `_Feedback`.
"""

import os
from collections import Counter
from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple

from joblib import Parallel, cpu_count, delayed

from dmmkit.drawing.backends.svg import svg_text
from dmmkit.drawing.pictures.comparison import compared
from dmmkit.experiments.reports.page import page
from dmmkit.formats.states.diagram import distinct
from dmmkit.teaching.grades import Grade, Grades

_PICTURES_PER_WORKER = 50  # Starting a process costs as much as drawing half of these.
_LONGEST_PAGE_NAME = 60  # At four bytes a character, this still fits a file system's 255.


class _Picture(NamedTuple):
    title: str
    svg: str
    width: float  # The real part of a drawing's `size`, which is a complex number.


class _Feedback(NamedTuple):
    file: str
    equivalent: bool | None
    marks: list[str]
    sentences: list[str]
    pictures: list[_Picture]


def grade_page(grades: Grades, model: str) -> str:
    """The page for the whole class. `model` is the name that its title gives the model."""
    notes = [*grades.model_lines, grades.summary]
    return page("grades.html.j2", model=model, notes=notes, rows=_feedback(grades))


def feedback_pages(grades: Grades) -> dict[str, str]:
    """Each file's page, under its name. No page names the model, as it may be a classmate's."""
    pages = (page("feedback.html.j2", row=row) for row in _feedback(grades))
    return dict(zip(_page_names([grade.file for grade in grades]), pages, strict=True))


def _page_names(files: list[str]) -> list[str]:
    """Name each page for its file or, if another has that name, for its path among the class's."""
    paths = [Path(file).absolute() for file in files]
    folder = os.path.commonpath([path.parent for path in paths])
    counts = Counter(path.stem.lower() for path in paths)  # Some file systems ignore case.
    names = [
        path.stem if counts[path.stem.lower()] == 1 else "_".join(path.relative_to(folder).parts)
        for path in paths
    ]
    half = _LONGEST_PAGE_NAME // 2  # A longer name loses its middle.
    for at, name in enumerate(names):
        if len(name) > _LONGEST_PAGE_NAME:
            names[at] = f"{name[:half]}_{name[1 - half :]}"
    # Repeats get `_2`, `_3` and so on. Only that ending is taken, so a name keeps its case.
    numbered = distinct(name.lower() for name in names)
    return [f"{name}{new[len(name) :]}.html" for name, new in zip(names, numbered, strict=True)]


def _feedback(grades: Grades) -> list[_Feedback]:
    # Only a wrong answer has `machines`, which are itself and the model.
    wrong = {_mistake(grade): grade for grade in grades if grade.machines}
    workers = max(1, min(cpu_count(), len(wrong) // _PICTURES_PER_WORKER))
    drawn = dict(zip(wrong, Parallel(workers)(map(delayed(_drawn), wrong.values())), strict=True))
    rows = []
    for grade in grades:
        notes, pictures = drawn.get(_mistake(grade), ([], []))
        file, _verdict, *marks = grade.marks()
        rows.append(_Feedback(file, grade.equivalent, marks, notes + grade.remarks(), pictures))
    return rows


def _mistake(grade: Grade) -> Hashable:
    """A key that is equal for answers with the same picture, so that each is drawn only once."""
    if grade.machines is None:
        return None
    answer, model = grade.machines  # Equal machines may still name their states differently.
    return answer, model, *getattr(answer, "names", ())


def _drawn(grade: Grade) -> tuple[list[str], list[_Picture]]:
    """The sentences on where a wrong answer and the model differ, and their pictures."""
    assert grade.machines is not None
    titles = "the answer", "the model"
    try:
        panels, tables, notes = compared(grade.machines, titles, grade.counterexample)
    except Exception as error:  # One picture must not cost the class its page.
        return [f"It could not be drawn: {error}"], []
    titled = zip([*titles, *[""] * len(tables)], [*panels, *tables], strict=True)
    return notes, [_Picture(title, svg_text(each), each.size.real) for title, each in titled]
