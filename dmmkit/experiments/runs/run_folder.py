"""A run's folder: its machine, model, certificate and report, and the summary that lists them.

The summary holds the run's identity, a hash of all that the user asked for. A folder with the same
identity only gets the files that it lacks, and one with another is refused unless it is forced.
Files are written to a staging folder and then moved in, so a failure leaves the folder as it was.
The user's own files in the folder are never touched.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from dmmkit import __version__
from dmmkit.errors import FileError
from dmmkit.experiments import reports
from dmmkit.experiments.runs.run import Run
from dmmkit.formats.registry import save
from dmmkit.models.discovery import learner_names
from dmmkit.models.model_file import SUFFIX, is_savable, save_model
from dmmkit.support import files, folders

FORMAT, VERSION = "dmmkit-run", 1
SUMMARY, REPORT, MACHINE, MODEL = "summary.json", "report.html", "machine.json", f"model{SUFFIX}"
CERTIFICATE = f"certificate{SUFFIX}"
_RUN_FILES = (MACHINE, MODEL, CERTIFICATE, REPORT, SUMMARY)
Summary = dict[str, object]


@dataclass(frozen=True)
class RunFolder:
    """It is made before any training, so that a folder in the way is refused at once."""

    path: Path
    identity: str
    inputs: Sequence[object]
    force: bool
    places: Sequence[str] = ("",)
    """The prefix of each learner's files: a subfolder, unless there is only one learner."""
    asked: str | None = None
    """If the user named no learner, the identity before one was chosen."""

    def __post_init__(self) -> None:
        earlier = self._checked_summary()
        if self.force:
            replaced = [self.path / name for name in (*self._names(), *_listed(earlier))]
            folders.refuse_replacing(self.inputs, replaced)

    def _is_this_run(self, summary: Summary) -> bool:
        if self.asked is not None:
            return summary.get("asked") == self.asked
        return summary.get("identity") == self.identity

    def _checked_summary(self) -> Summary:
        """Return the folder's summary, if it has one. Refuse a folder that must not be written."""
        summary = _read_summary(self.path / SUMMARY)
        taken = folders.present(self.path, self._names())
        for name in taken:
            if (self.path / name).is_dir():
                raise FileError(f"Cannot write {self.path / name}: it is a folder.")
        if taken and not self.force and not self._is_this_run(summary):
            held = "another run" if summary else f"a {taken[0]} that is not this run's"
            raise FileError(
                f"{self.path} holds {held}. Name another folder, or replace it with --force "
                "(force=True in Python)."
            )
        return summary

    def _names(self) -> list[str]:
        """Return the name of every file that this run might write."""
        return list(
            dict.fromkeys(place + name for place in ("", *self.places) for name in _RUN_FILES)
        )

    def write(self, stage: Callable[[Path], tuple[list[str], Summary]]) -> str:
        """Write the run, and return a sentence that says what was done.

        `stage` writes its files into a folder, and returns their names and the run's results.
        """
        with folders.staging(self.path) as staged:
            names, results = stage(staged)
            header = {"format": FORMAT, "version": VERSION, "dmmkit": __version__}
            summary = header | {"identity": self.identity, "asked": self.asked, "files": names}
            files.write(staged / SUMMARY, json.dumps(summary | results, indent=1) + "\n")
            names = [*names, SUMMARY]
            earlier = self._checked_summary()  # Another run may have finished meanwhile.
            if earlier and not self.force:
                return self._complete(staged, names, earlier)
            replaced = [SUMMARY, *_listed(earlier), *(names if self.force else ())]
            replaced = folders.present(self.path, dict.fromkeys(replaced))
            folders.publish(staged, self.path, names, replaced)
        for name in replaced:
            if "/" in name:
                with suppress(OSError):  # An earlier learner's subfolder goes if it is now empty.
                    (self.path / name).parent.rmdir()
        shown = names if len(self.places) == 1 else [*self.places, REPORT, SUMMARY]
        return f"{'Replaced the run in' if replaced else 'Wrote'} {self.path}: {', '.join(shown)}."

    def stage_runs(self, runs: list[Run], staged: Path) -> tuple[list[str], Summary]:
        """Write each learner's files, and a page that compares them if there are several."""
        names = []
        for place, run in zip(self.places, runs, strict=True):
            overview = f"../{REPORT}" if place else None
            names += [place + name for name in _write_files(run, staged / place, overview)]
        if len(runs) == 1:
            return names, runs[0].to_json()
        pages = [place + REPORT for place in self.places]
        files.write(staged / REPORT, reports.run_report.runs_report(runs, pages))
        return [*names, REPORT], {"runs": [run.to_json() for run in runs]}

    def _complete(self, staged: Path, names: list[str], earlier: Summary) -> str:
        """Add what the same run's folder lacks, and overwrite nothing: the user may have edits."""
        if _outcomes(earlier) != _outcomes(_read_summary(staged / SUMMARY)):
            raise FileError(
                f"{self.path} holds this same run with another outcome, so a learner has changed "
                "or a time limit was met. It is left as it is; --force replaces it."
            )
        missing = [name for name in names if name not in folders.present(self.path, names)]
        folders.publish(staged, self.path, missing, [])
        done = f"wrote the missing {', '.join(missing)}" if missing else "it is left as it is"
        return f"{self.path} already holds this run; {done}."


def _write_files(run: Run, folder: Path, overview: str | None) -> list[str]:
    """Write one learner's files. Its report links to the `overview` of all, if there is one."""
    save(run.learned, folder / MACHINE)
    names = [MACHINE]
    if run.learner in learner_names() and is_savable(run.model, run.learner):
        save_model(run.model, folder / MODEL, learner=run.learner, training=run.training)
        names.append(MODEL)
    if run.certificate is not None:
        save(run.certificate, folder / CERTIFICATE)
        names.append(CERTIFICATE)
    files.write(folder / REPORT, reports.run_report.run_report(run, overview))
    return [*names, REPORT]


def _read_summary(path: Path) -> Summary:
    """Return the summary at `path`, or an empty one if that is not a run's summary."""
    try:
        summary = json.loads(files.read_text(path)) if path.is_file() else {}
    except (FileError, ValueError, RecursionError):
        return {}
    return summary if isinstance(summary, dict) and summary.get("format") == FORMAT else {}


def _listed(summary: Summary) -> list[str]:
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
    runs = several if isinstance(several := summary.get("runs"), list) else [summary]
    return [[run.get(key) for key in keys] for run in runs if isinstance(run, dict)]
