from . import (
    page as page,
    run_report as run_report,
    sweep_report as sweep_report,
)
