"""`learn`: train a model, extract its machine, compare both with the target, and save the run.

This file checks the arguments and turns them into a `RunSpec`, the settled description of a run.
It then draws the strings once, chooses a learner if none was named, and runs each learner on them.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar, cast

from dmmkit.analysis.reading import MachineLike, Reading
from dmmkit.data.log import Log
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.errors import UsageError
from dmmkit.experiments.runs import choosing, training
from dmmkit.experiments.runs.log_fit import LogLearner, fit_log
from dmmkit.experiments.runs.log_run import LogRun
from dmmkit.experiments.runs.refining import refined
from dmmkit.experiments.runs.run import Run, Runs
from dmmkit.experiments.runs.run_folder import RunFolder
from dmmkit.experiments.runs.sources import RunSource, with_priors
from dmmkit.experiments.runs.spec import RunSpec
from dmmkit.experiments.runs.training import LearnerLike, Settings
from dmmkit.experiments.sampling.draw import Distribution
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.extraction.extract import known_method
from dmmkit.formats.design_options import DesignReading
from dmmkit.formats.registry import load
from dmmkit.formats.source import log_columns
from dmmkit.support import folders, numbers
from dmmkit.support.files import PathLike

SampleLike = Sample | PathLike
T = TypeVar("T")


def learn(
    target: MachineLike | Sample | Strings | Sequence[Iterable[object]],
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
    start: str | int | None = None,
    case: str | int | None = None,
    event: str | int | None = None,
    time: str | int | None = None,
    window: Mapping[str, int | str | None] | None = None,
    design: DesignReading | None = None,
    settings: Settings | None = None,
    **more_settings: object,
) -> Run | Runs | LogRun:
    """Train a learner, extract its model's machine, and compare both with the target.

    Strings with no labels are a log, and give a probabilistic machine. They count as accepted
    strings only if you name a learner that fits no logs, or give an option for labelled strings.

    Parameters
    ----------
    target : machine, Sample, list of words or path
        A machine that labels the strings, labelled strings, or a log. A learner sees only strings.
    learner : str, Learner or a list of them, optional
        A learner's name, class or instance. Several get the same strings. By default one is chosen.
    seed : int, default 0
        Fixes the strings, the training and the extraction.
    max_length, min_length : int, optional
        The range of the training strings' lengths. By default it suits the target.
    train_fraction : float, optional
        The share of the strings in that range to train on, rounded up.
    train_size : int, optional
        The number of strings to train on. With neither this nor a fraction, a sample is trained on
        whole, and a machine gives as many strings as suit it.
    distribution : {"uniform", "balanced", "covering", "adversarial"}, optional
        How strings are drawn from a machine, as in `sample`.
    test_length : int, optional
        The greatest length of the test strings that are drawn from a machine.
    test : Sample, path or a list of them, optional
        Further labelled strings to score on. They are never trained on.
    refine : bool, default False
        Add counterexamples and train again, until the machine is the target or a limit is reached.
    method : str, default "auto"
        How the machine is extracted, as in `extract`.
    out : path, optional
        A folder for the machine, the model, the certificate, the report and the summary.
    force : bool, default False
        Replace another run in `out`.
    taps, format, output, alphabet, fill, start : optional
        How `target` is read, as in `machine`. A learner's own `start` goes in `settings`.
    case, event, time : str or int, optional
        The columns of a log with an event in each row, as in `load`.
    window : mapping, optional
        The `depth` and `start` of `machine`. As a keyword here, `depth` is the learner's.
    design : mapping, optional
        The options of `load` for a hardware design, such as `top`, `source` and `param`.
    settings : mapping, optional
        Settings for every learner that has them. A key such as "idnn.hidden" is for one learner.
    **more_settings
        Further settings, such as `recipe`, `depth`, `hidden` and `prior`.

    Returns
    -------
    Run, Runs or LogRun
        A `LogRun` for a log. Otherwise `Runs` if `learner` is a list or a tuple, or else a `Run`.

    Raises
    ------
    UsageError
        If an option is out of range, or needs a machine where the target is a sample.
    LearnerError
        If a learner or a setting is unknown, or the learner refuses the strings or fails.
    FileError
        If a file cannot be read, or `out` holds another run and `force` is false.

    Examples
    --------
    >>> run = dmmkit.learn("tomita-4", "rpni", train_size=200)
    >>> run.evidence, run.equivalent, run.learned_states
    ('proved', True, 4)
    """
    seed, method = numbers.whole(seed, "The seed"), known_method(method)
    selection = Selection(
        max_length=max_length,
        min_length=min_length,
        fraction=train_fraction,
        size=train_size,
        test_length=test_length,
        distribution=distribution,
    )
    if not isinstance(settings or {}, Mapping):
        raise UsageError(f"settings must map names to values, not be {settings!r}.")
    if not isinstance(window or {}, Mapping) or set(window or ()) - {"depth", "start"}:
        raise UsageError(f"window must map depth or start to a value, not be {window!r}.")
    reading = Reading(taps=taps, format=format, output=output, alphabet=alphabet, fill=fill)
    reading |= cast("Reading", {**(design or {}), **(window or {})})
    if start is not None:
        reading["start"] = start
    if isinstance(target, list | tuple | Strings):
        target = Log(Strings.of(target))
    if log_columns(case, event, time):
        log = load(cast("PathLike", target), format=format, case=case, event=event, time=time)
        source = RunSource(content=cast("Log", log), given=target, reading=reading)
    else:
        source = RunSource.read(target, reading)
    if refine and source.machine is None:
        raise UsageError("Refining asks for more labels, so it needs a machine, not a sample.")
    given = {**(settings or {}), **more_settings}
    given = {name: value for name, value in given.items() if value is not None}
    # The source may supply a `depth`. A prior, the machine that a learner starts from, is read now.
    settings = source.settings | with_priors(given, reading)
    named = cast("list[LearnerLike]", _listed(learner))
    # A trainer is a learner with its settings. If none is named, every one that takes them is made.
    trainers = training.trainers(named, settings, source)
    tests = tuple(map(RunSource.read_sample, _listed(test)))
    out = None if out is None else folders.usable(out)
    spec = RunSpec(source, trainers, selection, seed, method, refine, tests, given, out)

    # A log gets a probabilistic machine, unless an option or a learner calls for labelled strings.
    wants_table = isinstance(learner, list | tuple)
    wants_labels = tests or method != "auto" or selection != Selection() or wants_table
    if isinstance(source.content, Log) and not wants_labels:
        fitters = tuple(each for each in trainers if isinstance(each.learner, LogLearner))
        if fitters or not (named or settings):  # A fitter adds hidden Markov models to the machine.
            spec = replace(spec, trainers=fitters[:1])
            folder = RunFolder([spec], force)
            fitter = cast("LogLearner", fitters[0].learner) if fitters else None
            return folder.write(spec, fit_log(source.content, fitter, seed, spec.target_name))

    # The folder is checked first, so that one that holds another run is refused before training.
    if named:
        folder = RunFolder([spec], force)
        split = spec.strings.split(seed)
    else:  # Any of the trainers may be chosen, so the folder may hold a run of any of them.
        folder = RunFolder([replace(spec, trainers=(each,)) for each in trainers], force)
        spec, split = choosing.with_chosen_learner(spec)
    runs = Runs(spec.extracted(spec.fit(each, split, seed)) for each in spec.trainers)
    if refine:
        runs = Runs(refined(spec, run) for run in runs)
    return folder.write(spec, runs) if wants_table else folder.write(spec, runs[0])


def _listed(given: T | Sequence[T] | None) -> list[T]:
    if isinstance(given, list | tuple):
        return list(given)
    return [] if given is None else [cast("T", given)]
