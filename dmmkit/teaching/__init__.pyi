from . import (
    grade_page as grade_page,
    minimization as minimization,
    steps as steps,
    steps_page as steps_page,
)
