"""A run's folder: its machine, model, certificate and report, and the summary that lists them."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from dmmkit import __version__
from dmmkit.errors import FileError
from dmmkit.experiments import reports
from dmmkit.experiments.runs.run import Run
from dmmkit.experiments.runs.spec import RunSpec
from dmmkit.formats.registry import save
from dmmkit.models.discovery import learner_names
from dmmkit.models.model_file import SUFFIX, is_savable, save_model
from dmmkit.support import files, folders

FORMAT, VERSION = "dmmkit-run", 1
SUMMARY, REPORT, MACHINE, MODEL = "summary.json", "report.html", "machine.json", f"model{SUFFIX}"
CERTIFICATE = f"certificate{SUFFIX}"
_OWN = (MACHINE, MODEL, CERTIFICATE, REPORT, SUMMARY)
Summary = dict[str, object]


@dataclass(frozen=True)
class RunFolder:
    """Made before any work, so that a folder which must not be written is refused at once."""

    path: Path
    spec: RunSpec
    asked: str | None
    """If the user named no learner, the spec's identity before one was chosen."""
    force: bool

    def __post_init__(self) -> None:
        earlier = self._checked_summary()
        if self.force:
            doomed = [self.path / name for name in (*self._names(), *_listed(earlier))]
            folders.refuse_replacing(self.spec.inputs, doomed)

    @property
    def _places(self) -> list[str]:
        several = len(self.spec.learners) > 1
        return [f"{trainer.name}/" for trainer in self.spec.trainers] if several else [""]

    def _is_own(self, summary: Summary) -> bool:
        if not self.spec.learners:
            return summary.get("asked") == self.asked
        return summary.get("identity") == self.spec.identity()

    def _checked_summary(self) -> Summary:
        """The summary that is there, if any."""
        summary = _read_summary(self.path / SUMMARY)
        taken = folders.present(self.path, self._names())
        for name in taken:
            if (self.path / name).is_dir():
                raise FileError(f"Cannot write {self.path / name}: it is a folder.")
        if taken and not self.force and not self._is_own(summary):
            held = "another run" if summary else f"a {taken[0]} that is not this run's"
            raise FileError(
                f"{self.path} holds {held}. Name another folder, or replace it with --force "
                "(force=True in Python)."
            )
        return summary

    def _names(self) -> list[str]:
        return list(dict.fromkeys(place + name for place in ("", *self._places) for name in _OWN))

    def write(self, runs: list[Run]) -> str:
        """Returns a sentence that says what was done."""
        with folders.staging(self.path) as staged:
            names = []
            for place, run in zip(self._places, runs, strict=True):
                up = f"../{REPORT}" if place else None
                names += [place + name for name in _write_files(run, staged / place, up)]
            if len(runs) > 1:
                pages = [place + REPORT for place in self._places]
                files.write(staged / REPORT, reports.run_report.runs_report(runs, pages))
                names.append(REPORT)
            results = runs[0].to_json() if len(runs) == 1 else {"runs": [r.to_json() for r in runs]}
            header = {"format": FORMAT, "version": VERSION, "dmmkit": __version__}
            identities = {"identity": self.spec.identity(), "asked": self.asked}
            summary = header | identities | {"files": names} | results
            files.write(staged / SUMMARY, json.dumps(summary, indent=1) + "\n")
            names.append(SUMMARY)
            earlier = self._checked_summary()  # Another run may have finished meanwhile.
            if earlier and not self.force:
                return self._complete(staged, names, earlier)
            replaced = [SUMMARY, *_listed(earlier), *(names if self.force else ())]
            replaced = folders.present(self.path, dict.fromkeys(replaced))
            folders.publish(staged, self.path, names, replaced)
        for name in replaced:
            with suppress(OSError):  # An earlier learner's subfolder, if nothing else is in it.
                if "/" in name:
                    (self.path / name).parent.rmdir()
        shown = names if len(runs) == 1 else [*self._places, REPORT, SUMMARY]
        return f"{'Replaced the run in' if replaced else 'Wrote'} {self.path}: {', '.join(shown)}."

    def _complete(self, staged: Path, names: list[str], earlier: Summary) -> str:
        """The same command again overwrites nothing, not even a file that the user has edited."""
        if _outcomes(earlier) != _outcomes(_read_summary(staged / SUMMARY)):
            raise FileError(
                f"{self.path} holds this same run with another outcome, so a learner has changed "
                "or a time limit was met. It is left as it is; --force replaces it."
            )
        missing = [name for name in names if name not in folders.present(self.path, names)]
        folders.publish(staged, self.path, missing, [])
        done = f"wrote the missing {', '.join(missing)}" if missing else "it is left as it is"
        return f"{self.path} already holds this run; {done}."


def _write_files(run: Run, folder: Path, up: str | None) -> list[str]:
    save(run.learned, folder / MACHINE)
    if savable := run.learner in learner_names() and is_savable(run.model, run.learner):
        save_model(run.model, folder / MODEL, learner=run.learner, training=run.training)
    if run.certificate is not None:
        save(run.certificate, folder / CERTIFICATE)
    files.write(folder / REPORT, reports.run_report.run_report(run, up))
    return [MACHINE, *[MODEL] * savable, *[CERTIFICATE] * (run.certificate is not None), REPORT]


def _read_summary(path: Path) -> Summary:
    try:
        summary = json.loads(files.read_text(path)) if path.is_file() else {}
    except (FileError, ValueError, RecursionError):
        return {}
    return summary if isinstance(summary, dict) and summary.get("format") == FORMAT else {}


def _listed(summary: Summary) -> list[str]:
    """The files that a summary names, kept to those that a run could have written."""
    names = summary.get("files")
    paths = [PurePosixPath(str(name)) for name in names] if isinstance(names, list) else []
    return [
        str(path)
        for path in paths
        if path.name in _OWN and len(path.parts) <= 2 and path.parts[0] not in ("/", "..")
    ]


def _outcomes(summary: Summary) -> list[list[object]]:
    keys = ("train_accuracy", "test_accuracy", "learned_states", "evidence", "counterexample")
    runs = several if isinstance(several := summary.get("runs"), list) else [summary]
    return [[run.get(key) for key in keys] for run in runs if isinstance(run, dict)]
