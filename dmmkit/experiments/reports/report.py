"""`report`: write a result as one self-contained page, by the template that suits its type."""

from typing import Unpack

from dmmkit.analysis import pairing
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.drawing.display import machine_picture
from dmmkit.errors import UsageError
from dmmkit.experiments.reports.network_report import network_report
from dmmkit.experiments.reports.page import page
from dmmkit.experiments.reports.run_report import run_report, runs_report
from dmmkit.experiments.reports.sweep_report import sweep_plots, sweep_report
from dmmkit.experiments.runs.log_run import LogRun
from dmmkit.experiments.runs.run import Run, Runs
from dmmkit.experiments.sweeps.results import Sweep
from dmmkit.extraction.language import LanguageExtraction
from dmmkit.extraction.result import GIVEN, Extraction
from dmmkit.support import files
from dmmkit.support.files import PathLike


@takes_reading
def report(
    result: Extraction | LanguageExtraction | Run | Runs | LogRun | Sweep,
    path: PathLike,
    *,
    target: MachineLike | None = None,
    title: str = "A network",
    **reading: Unpack[Reading],
) -> None:
    """Write a result as one HTML page, which needs no other file and fetches nothing.

    Parameters
    ----------
    result : Extraction, LanguageExtraction, Run, Runs, LogRun or Sweep
        What `prove`, `extract`, `learn` or `sweep` returned.
    path : path
        The file to write.
    target : machine, optional
        For an `Extraction` from `extract`, a machine to compare the extracted one with.
    title : str, default "A network"
        What the page calls the network of `prove` or `extract`.
    **reading
        How `target` is read, as in `dmmkit.machine`.

    Raises
    ------
    UsageError
        If the result has no page, or takes no target and is given one.
    FileError
        If the file cannot be written, or is the target's own.

    Examples
    --------
    >>> dmmkit.report(dmmkit.learn("tomita-4", "rpni"), "run.html")
    """
    files.refuse_overwriting(target, path)
    # `prove` returns an `Extraction` too, whose machine was given, and a `Run` is one as well.
    is_extracted = isinstance(result, Extraction) and result.method != GIVEN
    if target is not None and (isinstance(result, Run) or not is_extracted):
        raise UsageError("Only a machine that extract found from labels takes a target.")
    match result:
        case Run():
            text = run_report(result)
        case Extraction():
            against = None
            if target is not None:
                _, against = pairing.pair(result.learned, target, **reading)
            text = network_report(result, against, title)
        case LanguageExtraction():
            picture = machine_picture(result.learned)
            text = page("language.html.j2", result=result, picture=picture, title=title)
        case LogRun():
            text = page("log.html.j2", run=result)
        case Runs():
            text = runs_report(result)
        case Sweep():
            text = sweep_report(result, sweep_plots(result))
        case _:
            raise UsageError(
                f"A {type(result).__name__} has no page. "
                "Give what prove, extract, learn or sweep returned."
            )
    files.write(path, text)
