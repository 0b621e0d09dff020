"""`learn`: train on a target or a sample, extract the model's machine, compare, and save."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar, cast, overload

from dmmkit.analysis.reading import MachineLike, Reading
from dmmkit.data.sample import Sample
from dmmkit.errors import UsageError, unknown
from dmmkit.experiments.runs import choosing
from dmmkit.experiments.runs.refining import refined
from dmmkit.experiments.runs.run import Run, Runs
from dmmkit.experiments.runs.run_folder import RunFolder
from dmmkit.experiments.runs.sources import RunSource, with_priors
from dmmkit.experiments.runs.spec import RunSpec
from dmmkit.experiments.runs.training import LearnerLike, Settings, Trainer, share_settings
from dmmkit.experiments.sampling.draw import Distribution, Split
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.extraction.extract import METHODS
from dmmkit.logic.function import MappingFunction
from dmmkit.support import folders, numbers, progress
from dmmkit.support.files import PathLike

SampleLike = Sample | PathLike
T = TypeVar("T")


@overload
def learn(  # type: ignore[overload-overlap]  # A name is a sequence too.
    target: MachineLike | Sample,
    learner: LearnerLike | None = None,
    *,
    seed: int = 0,
    max_length: int | None = None,
    min_length: int | None = None,
    train_fraction: float | None = None,
    train_size: int | None = None,
    distribution: Distribution | None = None,
    test_length: int | None = None,
    test: SampleLike | Sequence[SampleLike] | None = None,
    refine: bool = False,
    method: str = "auto",
    out: PathLike | None = None,
    force: bool = False,
    taps: str | Mapping[str, int] | None = None,
    format: str | None = None,
    output: int | None = None,
    alphabet: str | Iterable[str] | None = None,
    fill: int | None = None,
    window: Mapping[str, int | str | None] | None = None,
    settings: Settings | None = None,
    **more_settings: object,
) -> Run: ...
@overload
def learn(
    target: MachineLike | Sample,
    learner: Sequence[LearnerLike],
    *,
    seed: int = 0,
    max_length: int | None = None,
    min_length: int | None = None,
    train_fraction: float | None = None,
    train_size: int | None = None,
    distribution: Distribution | None = None,
    test_length: int | None = None,
    test: SampleLike | Sequence[SampleLike] | None = None,
    refine: bool = False,
    method: str = "auto",
    out: PathLike | None = None,
    force: bool = False,
    taps: str | Mapping[str, int] | None = None,
    format: str | None = None,
    output: int | None = None,
    alphabet: str | Iterable[str] | None = None,
    fill: int | None = None,
    window: Mapping[str, int | str | None] | None = None,
    settings: Settings | None = None,
    **more_settings: object,
) -> Runs: ...
def learn(
    target: MachineLike | Sample,
    learner: LearnerLike | Sequence[LearnerLike] | None = None,
    *,
    seed: int = 0,
    max_length: int | None = None,
    min_length: int | None = None,
    train_fraction: float | None = None,
    train_size: int | None = None,
    distribution: Distribution | None = None,
    test_length: int | None = None,
    test: SampleLike | Sequence[SampleLike] | None = None,
    refine: bool = False,
    method: str = "auto",
    out: PathLike | None = None,
    force: bool = False,
    taps: str | Mapping[str, int] | None = None,
    format: str | None = None,
    output: int | None = None,
    alphabet: str | Iterable[str] | None = None,
    fill: int | None = None,
    window: Mapping[str, int | str | None] | None = None,
    settings: Settings | None = None,
    **more_settings: object,
) -> Run | Runs:
    """Train a learner, extract its machine, and compare the model, the machine and the target.

    `target` is a machine, a `Sample` or a sample's file, and so is each `test`. One learner, by
    name or as an object, gives a `Run`, and a list gives `Runs`; with none, one is
    chosen. Further keywords, such as `recipe`, `depth` and `prior`, are the learner's settings.
    `taps` to `fill` are those of `dmmkit.machine`, and `window` holds its `depth` and `start`.
    """
    seed = numbers.whole(seed, "The seed")
    selection = Selection(
        max_length, train_fraction, train_size, test_length, min_length, distribution
    )
    if not isinstance(settings or {}, Mapping):
        raise UsageError(f"settings must map names to values, not be {settings!r}.")
    if not isinstance(window or {}, Mapping) or set(window or ()) - {"depth", "start"}:
        raise UsageError(f"window must map depth or start to a value, not be {window!r}.")
    if str(method).lower() not in METHODS:
        raise UsageError(unknown("method", method, METHODS))
    reading = Reading(taps=taps, format=format, output=output, alphabet=alphabet, fill=fill)
    source = RunSource.read(target, reading | cast("Reading", dict(window or {})))
    if refine and source.target is None:
        raise UsageError(
            "Refining asks the target for labels, so it needs a machine, not a sample."
        )
    given = {k: v for k, v in {**(settings or {}), **more_settings}.items() if v is not None}
    wanted = with_priors(given, reading)
    if source.reading.get("depth") is not None and not isinstance(source.target, MappingFunction):
        wanted = {"depth": source.reading["depth"]} | wanted
    learners = cast("list[LearnerLike]", _listed(learner))
    trainers = (
        _trainers(learners, wanted, source) if learners else choosing.candidates(source, wanted)
    )
    spec = RunSpec(
        source,
        tuple(trainers),
        selection,
        selection.of(source.content, (each.tags for each in trainers)),
        seed,
        method,
        refine=refine,
        tests=tuple(map(RunSource.read_sample, _listed(test))),
        learners=tuple(learners),
        settings=given,
        out=None if out is None else folders.usable(out),
    )
    runs = _executed(spec, wanted, force)
    return runs if isinstance(learner, list | tuple) else runs[0].saved_as(runs.saved)


def _executed(spec: RunSpec, settings: Settings, force: bool) -> Runs:
    asked = None if spec.learners else spec.identity(settings)
    folder = None if spec.out is None else RunFolder(spec.out, spec, asked, force)
    if not spec.learners:
        choosing.require_a_chance(spec)
    split = spec.split()
    if not spec.learners:
        spec, split = _with_a_learner(spec, settings, split)
    runs = []
    for trainer in spec.trainers:
        run = spec.extracted(spec.fit(trainer, split))
        runs.append(refined(spec, trainer, run) if spec.refine else run)
    saved = ""
    if folder is not None:
        with progress.task("Writing the run"):
            saved = replace(folder, spec=spec).write(runs)
    return Runs(tuple(runs), saved)


def _with_a_learner(spec: RunSpec, settings: Settings, split: Split) -> tuple[RunSpec, Split]:
    """The spec as it would be had the user named the learner that is chosen."""
    with progress.task("Choosing a learner"):
        trainer, reason = choosing.chosen(spec, settings, split.training)
    named = replace(spec, trainers=(trainer,), learners=(trainer.name,), notes=(reason,))
    strings = spec.selection.of(spec.source.content, [trainer.tags])
    if spec.source.target is None or strings == spec.strings:
        return named, split
    named = replace(named, strings=strings)
    return named, named.split()


def _trainers(learners: list[LearnerLike], settings: Settings, source: RunSource) -> list[Trainer]:
    shares = zip(learners, share_settings(learners, settings), strict=True)
    return [Trainer.of(learner, share, source) for learner, share in shares]


def _listed(given: T | Sequence[T] | None) -> list[T]:
    if isinstance(given, list | tuple):
        return list(given)
    return [] if given is None else [cast("T", given)]
