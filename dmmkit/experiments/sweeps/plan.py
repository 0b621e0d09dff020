"""Reads a sweep file into a plan. Whatever can be refused is refused here, before any trial.

A sweep runs every learner on every target at every training size, and each combination is a cell.
The plan has a `Job` for each cell, which a worker can run, and a `Design`, the plain data that is
saved. Two hashes matter. A cell's identity fixes the seeds of its trials, and so must never change
between releases. The design's fingerprint covers all that the results depend on, dmmkit's
version included, and a folder is resumed only while it stays the same.
"""

import hashlib
import itertools
import json
import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

from dmmkit import __version__, limits
from dmmkit.errors import DmmkitError, FileError, LearnerError, UsageError, unknown
from dmmkit.experiments.runs.sources import RunSource, located, with_priors
from dmmkit.experiments.runs.spec import COVERED, RunSpec
from dmmkit.experiments.runs.training import Trainer, plain
from dmmkit.experiments.sampling.draw import Distribution
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.experiments.sweeps.claims import parsed_claims
from dmmkit.experiments.sweeps.design import Cell, Design
from dmmkit.experiments.sweeps.keys import Keys, listed
from dmmkit.experiments.sweeps.trials import Job
from dmmkit.models.discovery import learner_class, learner_names, make_learner, setting_names
from dmmkit.support import files, numbers
from dmmkit.support.files import PathLike

_RECIPES = ("default", "paper")
_KEYS = (
    "title description targets learners recipe train_fractions train_sizes max_length test_length "
    "min_length distribution paired trials seed extract extract_seconds claims"
)


class Plan(NamedTuple):
    design: Design
    jobs: tuple[Job, ...]
    inputs: list[object]
    """Every value that may name a file which the trials read."""


class _Entry(NamedTuple):
    """One learner of the sweep: its label in the results, its installed name and its settings."""

    label: str
    name: str
    settings: dict[str, object]


class _Options(NamedTuple):
    """What the sweep file says for all its cells alike."""

    seed: int
    extract: bool  # Whether each trained model's machine is extracted,
    extract_seconds: float | None  # and for how long at most.
    paired: bool  # Whether all learners get the same strings.


def read_plan(file: PathLike | Mapping[str, object], trials: int | None = None) -> Plan:
    """Read a TOML file, or a dictionary of the same keys. `trials` replaces the file's own."""
    if isinstance(file, Mapping):
        return _plan(file, text="", home=Path(), title="Sweep", trials=trials)
    if not isinstance(file, str | os.PathLike):
        raise UsageError(f"A sweep is a TOML file's path or a dictionary, not {file!r}.")
    path, text = Path(file), files.read_text(file)
    try:
        return _plan(tomllib.loads(text), text, home=path.parent, title=path.stem, trials=trials)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FileError(f"{path} is not valid TOML: {error}.") from None
    except DmmkitError as error:
        error.args = (f"{path}: {error}",)
        raise


def _plan(
    table: Mapping[str, object], text: str, home: Path, title: str, trials: int | None
) -> Plan:
    """Make the plan. `text` is the sweep file's text, and `home` is its folder."""
    keys = Keys(table, valid=_KEYS.split())
    trials = keys.get("trials", int, default=1) if trials is None else trials
    trials = numbers.whole(trials, "trials", least=1)
    options = _options(keys)
    notes: list[str] = []
    entries = list(_entries(keys, notes))
    keys.each("targets", needed=True)  # This refuses an empty list.
    targets, selections = keys.texts("targets"), _selections(keys)
    if not entries:  # Every learner was optional, and the notes say why each is left out.
        raise UsageError(" ".join(notes))
    _refuse_repeats("target", targets)
    _refuse_repeats("learner", [entry.label for entry in entries], " Give each its own label.")
    n_cells = len(targets) * len(entries) * len(selections)
    limits.CELLS.check(n_cells, "The sweep has {} cells")
    limits.TRIALS.check(n_cells * trials, "The sweep has {} trials")

    cells, jobs, fingerprint = _cells(targets, entries, selections, options, home)
    design = Design(
        title=keys.get("title", str, default=title),
        description=keys.get("description", str, default="").strip(),
        trials=trials,
        cells=tuple(cells),
        claims=tuple(keys.each("claims")),
        notes=(*notes, *_notes_on_covered(cells, jobs)),
        source=text,
        fingerprint=fingerprint,
        paired=options.paired,
    )
    parsed_claims(design)  # This refuses a malformed one.
    # A prior is a machine from which a learner starts. `located` looks for a file beside ours.
    named = [*targets, *(entry.settings.get("prior") for entry in entries)]
    return Plan(design, tuple(jobs), inputs=[located(each, home) for each in named])


def _options(keys: Keys) -> _Options:
    seed = numbers.whole(keys.get("seed", int, default=0), "seed")
    extract, seconds = keys.get("extract", bool, default=True), keys.get("extract_seconds", float)
    if seconds is not None and not 0 < seconds < float("inf"):
        raise UsageError("extract_seconds must be a positive number.")
    return _Options(seed, extract, seconds, paired=keys.get("paired", bool, default=False))


def _cells(
    targets: list[str], entries: list[_Entry], selections: list[Selection], options: _Options,
    home: Path,
) -> tuple[list[Cell], list[Job], str]:  # fmt: skip
    """Return every cell, a job for each, and the fingerprint of them all."""
    seed, extract, seconds, paired = options
    cells, jobs = [], []
    fingerprint = hashlib.sha256(repr((__version__, extract, seconds)).encode())
    for target in targets:
        source = RunSource.read(located(target, home), reading={})
        trainers = [Trainer.of(e.name, with_priors(e.settings, home=home), source) for e in entries]
        fingerprint.update(source.hash.encode())
        for (label, name, settings), trainer in zip(entries, trainers, strict=True):
            fingerprint.update(json.dumps([label, trainer.settings()]).encode())
            # In a paired sweep the strings must suit every learner, and the seeds depend on none.
            sharing = tuple(trainers) if paired else (trainer,)
            learner = [] if paired else [name, plain(settings)]  # `plain` makes them fit for JSON.
            shown = {key: plain(value) for key, value in settings.items()}
            for selection in selections:
                spec = RunSpec(source, sharing, selection, extract_seconds=seconds)
                identity = json.dumps([seed, target, *learner, _asked(selection)], sort_keys=True)
                fingerprint.update(identity.encode())
                size = spec.strings.count
                cells.append(Cell(target, label, selection.fraction, size, settings=shown))
                jobs.append(Job(identity, spec, trainer, extract))
    return cells, jobs, fingerprint.hexdigest()


def _notes_on_covered(cells: list[Cell], jobs: list[Job]) -> Iterator[str]:
    """Warn of strings that were chosen to determine a target, and so show no generalization."""
    covered = [cell for cell, job in zip(cells, jobs, strict=True) if job.spec.strings.is_complete]
    if covered:
        which = ", ".join(dict.fromkeys(cell.target for cell in covered))
        fewest = min(cell.train_size for cell in covered)
        yield f"On {which}, at sizes from {fewest:,}: {COVERED}"


def _asked(selection: Selection) -> dict[str, object]:
    """Return the selection's part of a cell's identity. Two options count only when given.

    Published results were seeded without those two, and must keep their seeds.
    """
    return {
        name: value
        for name, value in vars(selection).items()
        if value is not None or name not in ("min_length", "distribution")
    }


def _selections(keys: Keys) -> list[Selection]:
    """Return the strings that the file asks for, at each of its training sizes."""
    fractions = [numbers.fraction(f, "A train fraction") for f in keys.each("train_fractions")]
    sizes = [numbers.whole(size, "A train size", least=1) for size in keys.each("train_sizes")]
    if fractions and sizes:
        raise UsageError("Give train_fractions or train_sizes, not both.")
    _refuse_repeats("training size", [*fractions, *sizes])
    common = Selection(
        max_length=keys.get("max_length", int),
        test_length=keys.get("test_length", int),
        min_length=keys.get("min_length", int),
        distribution=cast("Distribution | None", keys.get("distribution", str)),
    )
    if fractions:
        return [replace(common, fraction=fraction) for fraction in fractions]
    return [replace(common, size=size) for size in sizes] or [common]


def _entries(keys: Keys, notes: list[str]) -> Iterator[_Entry]:
    """Yield each learner, once for each combination of its varied settings.

    An optional learner whose library is missing is left out, and a sentence added to `notes`.
    """
    for given in keys.each("learners", needed=True):
        table = {"name": given} if isinstance(given, str) else given
        valid = ["name", "label", "settings", "vary", "optional"]
        entry = Keys(table, place="[[learners]]", valid=valid)
        name = entry.need("name", str).lower()
        try:
            fields = setting_names(learner_class(name))
            if entry.get("optional", bool):
                make_learner(name)  # It may refuse only now, for want of a library.
        except LearnerError as error:
            if not (entry.get("optional", bool) and name in learner_names()):
                raise
            notes.append(f"Left out {name}. {error}")
            continue
        recipe = keys.get("recipe", str)
        if recipe not in (None, *_RECIPES) and "recipe" not in fields:
            raise UsageError(unknown("recipe", recipe, _RECIPES))
        settings: dict[str, object] = {"recipe": recipe} if recipe and "recipe" in fields else {}
        settings |= entry.get("settings", dict, default={})
        varied = {key: listed(values) for key, values in entry.get("vary", dict, {}).items()}
        if not all(varied.values()):
            raise UsageError("Each setting under vary must list at least one value.")
        for count, values in enumerate(itertools.product(*varied.values())):
            limits.CELLS.check(count, "The varied settings make over {} learners")
            chosen = dict(zip(varied, values, strict=True))
            label = [entry.get("label", str, name), *(f"{k}={v}" for k, v in chosen.items())]
            yield _Entry(" ".join(label), name, settings | chosen)


def _refuse_repeats(what: str, values: Sequence[object], hint: str = "") -> None:
    seen = set()
    for value in values:
        # A row of the results is one line, in which runs of white space are one space.
        if (key := " ".join(str(value).split())) in seen:
            raise UsageError(f"The {what} {value!r} is listed twice.{hint}")
        seen.add(key)
