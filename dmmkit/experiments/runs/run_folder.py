"""A run's folder: its machine, model, certificate and report, and the summary that lists them.

The summary holds the run's identity, a hash of all that the user asked for. A folder with the same
identity only gets the files that it lacks, and one with another is refused unless it is forced.
Files are written to a staging folder and then moved in, so a failure leaves the folder as it was.
The user's own files in the folder are never touched.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TypeVar

from dmmkit import __version__
from dmmkit.errors import FileError
from dmmkit.experiments import reports
from dmmkit.experiments.runs.log_run import LogRun
from dmmkit.experiments.runs.run import Run, Runs
from dmmkit.experiments.runs.spec import RunSpec
from dmmkit.formats.registry import save
from dmmkit.models.discovery import learner_names
from dmmkit.models.model_file import SUFFIX, is_savable, save_model
from dmmkit.support import files, folders, progress

FORMAT, VERSION = "dmmkit-run", 1
SUMMARY, REPORT, MACHINE, MODEL = "summary.json", "report.html", "machine.json", f"model{SUFFIX}"
CERTIFICATE = f"certificate{SUFFIX}"
_RUN_FILES = (MACHINE, MODEL, CERTIFICATE, REPORT, SUMMARY)
Summary = dict[str, object]
Result = TypeVar("Result", Run, Runs, LogRun)


class RunFolder:
    """Where a run is saved. Make it before training, so that a folder in the way is refused."""

    def __init__(self, specs: Sequence[RunSpec], force: bool) -> None:
        """Check the folder `out` that the specs name, if they name one.

        A spec describes a run. If the learner is still to be chosen, there is a spec for each
        candidate, and the folder may hold the run of any of them.
        """
        self._force = force
        if specs and (folder := specs[0].out) is not None:
            earlier = self._checked_summary(folder, specs)
            replaced = [*_possible_files(specs[0]), *_listed_files(earlier)] if force else []
            folders.refuse_replacing(specs[0].inputs, [folder / name for name in replaced])

    def _checked_summary(self, folder: Path, specs: Sequence[RunSpec]) -> Summary:
        """Return the folder's summary, if it has one. Refuse a folder that must not be written."""
        summary = _read_summary(folder / SUMMARY)
        taken = folders.present(folder, _possible_files(specs[0]))
        for name in taken:
            if (folder / name).is_dir():
                raise FileError(f"Cannot write {folder / name}: it is a folder.")
        if taken and not self._force and summary.get("identity") not in [s.identity for s in specs]:
            held = "another run" if summary else f"a {taken[0]} that is not this run's"
            raise FileError(
                f"{folder} holds {held}. Name another folder, or replace it with --force "
                "(force=True in Python)."
            )
        return summary

    def write(self, spec: RunSpec, result: Result) -> Result:
        """Save the result if the spec names a folder, and say what was done in `result.saved`."""
        if spec.out is not None:
            with progress.task("Writing the run"), folders.staging(spec.out) as staged:
                results = _stage(result, staged)
                names: list[str] = folders.present(staged, _possible_files(spec))
                header = {"format": FORMAT, "version": VERSION, "dmmkit": __version__}
                summary = header | {"identity": spec.identity, "files": names} | results
                files.write(staged / SUMMARY, json.dumps(summary, indent=1) + "\n")
                saved = self._publish(spec.out, spec, staged, [*names, SUMMARY])
                object.__setattr__(result, "saved", saved)  # A result is otherwise frozen.
        return result

    def _publish(self, folder: Path, spec: RunSpec, staged: Path, names: list[str]) -> str:
        """Move the staged files into the folder, and return a sentence that says so."""
        earlier = self._checked_summary(folder, [spec])  # Another run may have ended meanwhile.
        if earlier and not self._force:  # It is this same run, and the user may have edited it.
            if _outcomes(earlier) != _outcomes(_read_summary(staged / SUMMARY)):
                raise FileError(
                    f"{folder} holds this same run with another outcome, so a learner has changed "
                    "or a time limit was met. It is left as it is; --force replaces it."
                )
            missing = [name for name in names if not folders.present(folder, [name])]
            folders.publish(staged, folder, missing, replaced=[])
            done = f"wrote the missing {', '.join(missing)}" if missing else "it is left as it is"
            return f"{folder} already holds this run; {done}."
        old_and_new = dict.fromkeys([SUMMARY, *_listed_files(earlier), *names])
        replaced = folders.present(folder, old_and_new)
        folders.publish(staged, folder, names, replaced)
        for subfolder in {(folder / name).parent for name in replaced} - {folder}:
            with suppress(OSError):  # An earlier learner's subfolder goes if it is now empty.
                subfolder.rmdir()
        top_level = dict.fromkeys(Path(name).parts[0] for name in names)
        shown = f"{folder}: {', '.join(top_level)}"
        return f"Replaced the run in {shown}." if replaced else files.wrote(shown)


def _possible_files(spec: RunSpec) -> list[str]:
    """Name every file that a run might write. Each of several learners has a subfolder."""
    places = [f"{each.name}/" for each in spec.trainers] if len(spec.trainers) > 1 else []
    return [place + name for place in ("", *places) for name in _RUN_FILES]


def _stage(result: Run | Runs | LogRun, folder: Path, up: str | None = None) -> Summary:
    """Write a result's files, and return its JSON. Its page may link `up` to another."""
    match result:
        case Runs() if len(result) == 1:
            return _stage(result[0], folder)
        case Runs():
            pages = [f"{run.learner}/{REPORT}" for run in result]
            files.write(folder / REPORT, reports.run_report.runs_report(result, pages))
            return {"runs": [_stage(run, folder / run.learner, f"../{REPORT}") for run in result]}
        case LogRun():
            save(result.model, folder / MODEL)
            files.write(folder / REPORT, reports.page.page("log.html.j2", run=result))
        case Run(model=model, learner=learner):
            if learner in learner_names() and is_savable(model, learner):
                save_model(model, folder / MODEL, learner=learner, training=result.training)
            if result.certificate is not None:
                save(result.certificate, folder / CERTIFICATE)
            files.write(folder / REPORT, reports.run_report.run_report(result, up))
    save(result.learned, folder / MACHINE)
    return result.to_json()


def _read_summary(path: Path) -> Summary:
    """Return the summary at `path`, or an empty one if that is not a run's summary."""
    try:
        summary = json.loads(files.read_text(path)) if path.is_file() else {}
    except (FileError, ValueError, RecursionError):
        return {}
    return summary if isinstance(summary, dict) and summary.get("format") == FORMAT else {}


def _listed_files(summary: Summary) -> list[str]:
    """Return the files that a summary names, but only those that a run could have written."""
    names = summary.get("files")
    paths = [PurePosixPath(str(name)) for name in names] if isinstance(names, list) else []
    return [
        str(path)
        for path in paths
        if path.name in _RUN_FILES and len(path.parts) <= 2 and path.parts[0] not in ("/", "..")
    ]


def _outcomes(summary: Summary) -> list[list[object]]:
    """Return the figures that must be the same whenever the same run is repeated."""
    keys = ("train_accuracy", "test_accuracy", "learned_states", "evidence", "counterexample")
    runs = summary.get("runs")
    if not isinstance(runs, list):  # The summary is that of a single learner.
        runs = [summary]
    return [[run.get(key) for key in keys] for run in runs if isinstance(run, dict)]
