"""A class's grades as one HTML page, with each wrong answer drawn beside the model."""

from collections.abc import Hashable

from joblib import Parallel, cpu_count, delayed
from markupsafe import Markup

from dmmkit.drawing.backends.svg import svg_text
from dmmkit.drawing.pictures.comparison import side_by_side
from dmmkit.experiments.reports.page import page
from dmmkit.support.shared_paths import shared_path
from dmmkit.teaching.grades import Grade, Grades

_PICTURES_PER_WORKER = 50  # Starting a process costs as much as drawing half of these.


def grade_page(grades: Grades, model: str) -> str:
    wrong = {_mistake(grade): grade for grade in grades if grade.machines}
    workers = max(1, min(cpu_count(), len(wrong) // _PICTURES_PER_WORKER))
    drawn = Parallel(workers)(map(delayed(_figure), wrong.values()))
    figures = dict(zip(wrong, drawn, strict=True))
    rows, paths = [], [grade.file for grade in grades]
    for grade in grades:  # The page may be handed on, so it shows no absolute path.
        name = shared_path(grade.file, paths)
        remarks = [remark.replace(grade.file, name) for remark in grade.remarks()]
        figure = figures.get(_mistake(grade))
        rows.append((name, grade.equivalent, grade.marks()[2:], remarks, figure))
    notes = [*grades.model_lines, grades.summary]
    return page("grades.html.j2", model=model, notes=notes, rows=rows)


def _mistake(grade: Grade) -> Hashable:
    """A key that is equal for answers with the same picture, so that each is drawn only once."""
    return grade.machines and (*grade.machines, *getattr(grade.machines[0], "names", ()))


def _figure(grade: Grade) -> Markup:
    assert grade.machines is not None
    try:
        picture = side_by_side(grade.machines, ("the answer", "the model"), grade.counterexample)
    except Exception as error:  # One picture must not cost the class its page.
        return Markup('<p class="note">It could not be drawn: {}</p>').format(error)
    return Markup("<figure>{}</figure>").format(Markup(svg_text(picture)))
