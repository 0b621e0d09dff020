"""A class's grades as one HTML page, with each wrong answer drawn beside the model."""

from typing import TYPE_CHECKING

from dmmkit.drawing.pictures.comparison import side_by_side
from dmmkit.drawing.shapes import Group
from dmmkit.errors import DmmkitError
from dmmkit.experiments.reports.page import page

if TYPE_CHECKING:
    from dmmkit.teaching.grade import Grade, Grades


def grade_page(grades: "Grades", model: str) -> str:
    rows = [(grade, grade.brief_cells(), _picture(grade)) for grade in grades]
    return page("grades.html.j2", model=model, summary=grades.summary, rows=rows)


def _picture(grade: "Grade") -> Group | str | None:
    """The picture, or why there is none."""
    if grade.machines is None:
        return None
    try:
        return side_by_side(grade.machines, ("the answer", "the model"), grade.counterexample)
    except DmmkitError as error:
        return str(error)
