"""A class's grades as one HTML page, with each wrong answer drawn beside the model."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from dmmkit.drawing.pictures.comparison import side_by_side
from dmmkit.drawing.shapes import Group
from dmmkit.experiments.reports.page import page

if TYPE_CHECKING:
    from dmmkit.teaching.grade import Grade, Grades


def grade_page(grades: "Grades", model: str) -> str:
    pictures: dict[Hashable, Group | str | None] = {}  # A class makes the same mistakes.
    rows = []
    for grade in grades:
        key = grade.machines and (*grade.machines, *getattr(grade.machines[0], "names", ()))
        if key not in pictures:
            pictures[key] = _picture(grade)
        rows.append((grade, grade.brief_cells(), pictures[key]))
    return page("grades.html.j2", model=model, summary=grades.summary, rows=rows)


def _picture(grade: "Grade") -> Group | str | None:
    """The picture, or why there is none."""
    if grade.machines is None:
        return None
    try:
        return side_by_side(grade.machines, ("the answer", "the model"), grade.counterexample)
    except Exception as error:  # One picture must not cost the class its page.
        return f"It could not be drawn: {error}"
