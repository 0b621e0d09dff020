"""`learn`: train on a target or a sample, extract the model's machine, compare, and save."""

import hashlib
import json
import os
import shlex
from collections.abc import Mapping
from typing import Any

from dmmkit import __version__
from dmmkit.analysis import resolve
from dmmkit.data.sample import Sample
from dmmkit.errors import UsageError, unknown
from dmmkit.experiments.runs import rounds
from dmmkit.experiments.runs.choosing import choose_learner, share_settings
from dmmkit.experiments.runs.run import Runs
from dmmkit.experiments.runs.sources import content_hash, name_of, source_of, target_of
from dmmkit.experiments.runs.training import Trainer, plain
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.extraction.extract import METHODS
from dmmkit.logic.function import MappingFunction
from dmmkit.support import numbers, progress
from dmmkit.support.files import PathLike


def learn(
    target: Any,
    learner: Any = None,
    *,
    seed: int = 0,
    max_length: int | None = None,
    train_fraction: float | None = None,
    train_size: int | None = None,
    test_length: int | None = None,
    refine: bool = False,
    method: str = "auto",
    out: PathLike | None = None,
    force: bool = False,
    taps: Any = None,
    format: str | None = None,
    output: int | None = None,
    window: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    **more_settings: Any,
) -> Any:
    """Train a learner, extract its machine, and compare the model, the machine and the target.

    `target` is a machine, a `Sample` or a sample's file. One learner, by name or as an object,
    gives a `Run`, and a list of several gives `Runs`; with none, one is chosen. Further keywords,
    such as `recipe`, `depth` and `prior`, are the learner's settings. `taps`, `format` and `output`
    are those of `dmmkit.machine`, and `window` holds its `depth` and `start`.
    """
    seed = numbers.whole(seed, "The seed")
    selection = Selection(max_length, train_fraction, train_size, test_length)
    if not isinstance(settings or {}, Mapping):
        raise UsageError(f"settings must map names to values, not be {settings!r}.")
    if not isinstance(window or {}, Mapping) or set(window or ()) - {"depth", "start"}:
        raise UsageError(f"window must map depth or start to a value, not be {window!r}.")
    given = {k: v for k, v in {**(settings or {}), **more_settings}.items() if v is not None}
    reading = {"taps": taps, "format": format, "output": output, **(window or {})}
    reading = {key: value for key, value in reading.items() if value is not None}
    if str(method).lower() not in METHODS:
        raise UsageError(unknown("method", method, METHODS))
    source, wanted = _source(target, reading, given)
    priors = {key: _prior(value, taps) for key, value in wanted.items() if key.endswith("prior")}
    wanted = wanted | priors
    if refine and isinstance(source, Sample):
        raise UsageError(
            "Refining asks the target for labels, so it needs a machine, not a sample."
        )
    learners = _listed(learner)

    def trainers_of(learners: list[Any]) -> list[Trainer]:
        shares = zip(learners, share_settings(learners, wanted), strict=True)
        return [Trainer.of(each, share, source) for each, share in shares]

    trainers, chosen, folder = trainers_of(learners) if learners else [], [], None
    options = {"seed": seed, "max_length": max_length, "train_fraction": train_fraction}
    options |= {"train_size": train_size, "test_length": test_length, "refine": refine}
    extraction = {"method": None if method == "auto" else method}
    if out is not None:
        from dmmkit.experiments.runs.run_folder import RunFolder

        asked = [(t.name, t.settings) for t in trainers] or wanted
        contents = [content_hash(each) for each in (source, *priors.values())]
        described = plain([__version__, contents, asked, options, method])
        identity = hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()
        folder = RunFolder(out, identity, [t.name for t in trainers], force)
    if not trainers:
        with progress.task("Choosing a learner"):
            seen = selection.split(source, seed).training if isinstance(source, Sample) else source
            name, reason = choose_learner(seen, wanted, seed)
        learners, trainers, chosen = [name], trainers_of([name]), [reason]

    # All the learners get the same strings, and so the paper's if any of them follows a paper.
    split = selection.split(source, seed, any(trainer.is_paper for trainer in trainers))
    runs = []
    for trainer in trainers:
        run = rounds.train(
            trainer,
            split,
            None if isinstance(source, Sample) else source,
            seed,
            method,
            target_name=name_of(target, source),
            notes=(*chosen, *trainer.notes, split.note),
            command=_command(target, learners, options | extraction | reading, given),
        )
        runs.append(rounds.refine(run, trainer, method) if refine else run)
    saved = ""
    if folder is not None:
        with progress.task("Writing the run"):
            saved = folder.write(runs)
    return Runs(tuple(runs), saved) if len(runs) > 1 else runs[0].saved_as(saved)


def _prior(spec: Any, taps: Any) -> Any:
    """Read once, so that the run is known by the prior's content and not by its file's name."""
    return target_of(spec, taps=None if resolve.is_file(spec) else taps)


def _listed(learner: Any) -> list[Any]:
    if isinstance(learner, list | tuple):
        return [each for given in learner for each in _listed(given)]
    if isinstance(learner, str):
        return [name.strip() for name in learner.split(",")]
    return [] if learner is None else [learner]


def _source(
    target: Any, reading: dict[str, Any], settings: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """The target, and the settings. Only a function has a depth: elsewhere it is the learner's."""
    window = {key: reading[key] for key in ("depth", "start") if key in reading}
    source = source_of(target, **{key: reading[key] for key in reading.keys() - window})
    if isinstance(source, MappingFunction):
        return source.with_window(**window) if window else source, settings
    if "start" in window:
        raise UsageError("A start window belongs to a function, and the target is not one.")
    return source, window | settings


def _command(
    target: Any, learners: list[Any], options: dict[str, Any], settings: dict[str, Any]
) -> str | None:
    """None if something was given as an object, which no command line can name."""

    def text(value: Any) -> str:
        if isinstance(value, list | tuple):
            return ",".join(map(text, value))
        if isinstance(value, MappingFunction) and value.written:
            if value.start != "0" * value.written.depth:
                raise TypeError(value)
            return str(value)
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, str | int | float) or hasattr(value, "dtype"):
            return str(value)
        raise TypeError(value)

    try:
        words = [word for learner in learners for word in ("--learner", text(learner))]
        for key, value in options.items():
            if value is not None and value is not False:
                words += [f"--{key.replace('_', '-')}", *([] if value is True else [text(value)])]
        for key, value in settings.items():
            own_option = key in ("recipe", "prior")
            words += [f"--{key}", text(value)] if own_option else ["--set", f"{key}={text(value)}"]
        name = text(target)
    except TypeError:
        return None
    words = [*words, "--", name] if name.startswith("-") else [name, *words]
    return shlex.join(["dmmkit", "learn", *words])
