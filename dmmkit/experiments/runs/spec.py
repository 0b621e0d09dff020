"""`RunSpec`: what to run. `learn`, its choice of a learner and a sweep's trial all execute one."""

import hashlib
import json
import os
import shlex
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Number
from pathlib import Path

from dmmkit import __version__
from dmmkit.analysis import resolve
from dmmkit.automata.names import unused_name
from dmmkit.experiments.runs.fit import Fit
from dmmkit.experiments.runs.run import Run
from dmmkit.experiments.runs.sources import RunSource, is_prior
from dmmkit.experiments.runs.training import LearnerLike, Settings, Trainer, plain
from dmmkit.experiments.sampling.draw import Draw, Holdout, Split
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.extraction.extract import extract
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.function import MappingFunction
from dmmkit.models.protocols import Model
from dmmkit.support import progress

COVERED = (
    "The training strings were chosen from the target so as to fix it, and so the scores do not "
    "measure generalization. For that, name a size and the distribution balanced or uniform."
)
_OPEN_BITS = "Open bits of outputs were taught as 0, and are scored as free."
_OPTION_NAMES = {"fraction": "train_fraction", "size": "train_size"}


@dataclass(frozen=True)
class RunSpec:
    source: RunSource
    trainers: tuple[Trainer, ...]
    """All get the same strings."""
    selection: Selection
    strings: Draw | Holdout
    """The selection, with its defaults settled."""
    seed: int = 0
    method: str = "auto"
    extract_seconds: float | None = None
    refine: bool = False
    tests: tuple[RunSource, ...] = ()
    """The user's own test sets."""
    notes: tuple[str, ...] = ()
    learners: tuple[LearnerLike, ...] = ()
    settings: Settings = field(default_factory=dict)
    """These two are as the user gave them, before they became `trainers`."""
    out: Path | None = None

    def split(self) -> Split:
        return self.strings.split(self.seed)

    def fit(self, trainer: Trainer, split: Split, earlier: Model | None = None) -> Fit:
        began = time.perf_counter()
        with progress.task(f"Training {trainer.name}"):
            model = trainer.fit(split.training, self.seed, earlier)
        remarks = [_OPEN_BITS] * split.training.has_open_bits + [COVERED] * self.strings.is_complete
        return Fit(
            learner=trainer.name,
            settings=trainer.settings(model),
            seed=self.seed,
            target_name=self.source.name,
            target=self.source.target,
            training=split.training,
            testing=split.testing,
            covered=self.strings.is_complete,
            given_tests=tuple((test.name, test.sample) for test in self.tests),
            model=model,
            train_seconds=time.perf_counter() - began,
            notes=(*self.notes, *trainer.notes, split.note, *remarks),
            doubts=(*trainer.doubts, *self.strings.doubts),
        )

    def extracted(self, fit: Fit, max_states: int | None = None) -> Run:
        began = time.perf_counter()
        with progress.task("Extracting its machine"):
            extraction = extract(
                fit.model,
                training=fit.training,
                seed=self.seed,
                method=self.method,
                seconds=self.extract_seconds,
                max_states=max_states,
            )
        if isinstance(learned := extraction.learned, Circuit) and isinstance(fit.target, Circuit):
            extraction = replace(extraction, learned=_named_as(learned, fit.target))
        return Run(
            **{each.name: getattr(fit, each.name) for each in fields(Fit)},
            extraction=extraction,
            extract_seconds=time.perf_counter() - began,
            command=self.command,
        )

    def identity(self, settings: Settings | None = None) -> str:
        """A hash of all that the outcome depends on. Until a learner is chosen, give `settings`."""
        own = [(trainer.name, trainer.settings()) for trainer in self.trainers]
        learners = own if settings is None else settings
        tests = [test.hash for test in self.tests]
        asked = vars(self.selection), self.seed, self.method, self.refine, tests
        described = plain([__version__, self.source.hash, learners, asked])
        return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()

    @property
    def inputs(self) -> list[object]:
        """All that may name a file which the run reads."""
        priors = [value for key, value in self.settings.items() if is_prior(key)]
        return [self.source.given, *(test.given for test in self.tests), *priors]

    @property
    def command(self) -> str | None:
        """It works from any folder. None if something was an object, which no command can name."""
        try:
            target = _path_or_text(self.source.given)
            words = [word for option in self._options() for word in option]
        except TypeError:
            return None
        words = [*words, "--", target] if target.startswith("-") else [target, *words]
        return shlex.join(["dmmkit", "learn", *words]) if self.learners else None

    def _options(self) -> Iterator[tuple[str, ...]]:
        for learner in self.learners:
            yield "--learner", _text(learner)
        method = None if self.method == "auto" else self.method
        options = {"seed": self.seed, **vars(self.selection), "method": method}
        for key, value in (options | self.source.reading).items():
            if value is not None:
                yield f"--{_OPTION_NAMES.get(key, key).replace('_', '-')}", _text(value)
        if self.refine:
            yield ("--refine",)
        for key, value in self.settings.items():
            text = _path_or_text(value) if is_prior(key) else _text(value)
            yield (f"--{key}", text) if key in ("recipe", "prior") else ("--set", f"{key}={text}")
        for test in self.tests:
            yield "--test", _path_or_text(test.given)
        if self.out is not None:
            yield "-o", _path_or_text(self.out)


def _named_as(learned: Circuit, target: Circuit) -> Circuit:
    """A learner knows signals only by their places, and its names for them would mislead."""
    inputs = target.inputs or [unused_name(learned.inputs[0], list(target.outputs))]
    given = [*inputs, *target.outputs]
    names = dict(zip([*learned.inputs, *learned.outputs], given, strict=True))
    names |= {register: unused_name(register, given) for register in learned.registers}
    return learned.renamed(names, inputs)


def _path_or_text(value: object) -> str:
    text = _text(value)
    return str(Path(text).absolute()) if resolve.is_file(value) else text


def _text(value: object) -> str:
    """A value as the command line takes it, or a `TypeError`."""
    match value:
        case list() | tuple():
            return ",".join(map(_text, value))
        case Mapping():
            return ",".join(f"{key}={_text(item)}" for key, item in value.items())
        case MappingFunction() if value.written and value.start == "0" * value.written.depth:
            return str(value)
        case Circuit() if not value.has_dont_cares:
            return str(value)
        case os.PathLike():
            return os.fspath(value)
        case str() | Number():
            return str(value)
    raise TypeError(value)
