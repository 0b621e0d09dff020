"""`RunSpec`: the settled description of a run, and the three steps that carry it out.

`split` draws the training and test strings, `fit` trains one learner on them, and `extracted` finds
the trained model's machine. `learn`, its choice of a learner and each trial of a sweep all take
these steps, so one seed gives the same result in all three.
"""

import hashlib
import json
import time
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from dmmkit import __version__
from dmmkit.experiments.runs.command import repeat_command
from dmmkit.experiments.runs.fit import Fit
from dmmkit.experiments.runs.held_out import HeldOut
from dmmkit.experiments.runs.run import Run
from dmmkit.experiments.runs.sources import RunSource, is_prior, shared_name
from dmmkit.experiments.runs.training import LearnerLike, Settings, Trainer, plain
from dmmkit.experiments.sampling.draw import Draw, Holdout, Split
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.extraction.extract import extract
from dmmkit.extraction.result import Extraction
from dmmkit.models.protocols import Model, SignalNames
from dmmkit.support import progress

COVERED = (
    "The training strings were chosen from the target so as to determine it, and so the scores do "
    "not measure generalization. For that, name a size and the distribution balanced or uniform."
)
_OPEN_BITS = "Output bits that the target leaves open were taught as 0, and either value is right."


@dataclass(frozen=True)
class RunSpec:
    source: RunSource
    """The target machine or the sample."""
    trainers: tuple[Trainer, ...]
    """The learners, with their settings. All get the same strings."""
    selection: Selection
    """The strings that the user asked for."""
    strings: Draw | Holdout
    """The same, with every default settled."""
    seed: int = 0
    method: str = "auto"
    extract_seconds: float | None = None
    refine: bool = False
    tests: tuple[RunSource, ...] = ()
    """The user's own test sets."""
    notes: tuple[str, ...] = ()
    validation: HeldOut | None = None
    """The held-out score by which the learner was chosen, if it was chosen by one."""
    learners: tuple[LearnerLike, ...] = ()
    settings: Settings = field(default_factory=dict)
    """`learners` and `settings` are as the user gave them, before they became `trainers`."""
    out: Path | None = None

    def split(self) -> Split:
        return self.strings.split(self.seed)

    def fit(self, trainer: Trainer, split: Split, earlier: Model | None = None) -> Fit:
        """Train a learner from scratch, or onward from an `earlier` model."""
        began = time.perf_counter()
        with progress.task(f"Training {trainer.name}"):
            model = trainer.fit(split.training, self.seed, earlier)
        if (target := self.source.target) is not None:
            names = SignalNames(tuple(target.input_names), tuple(target.output_names))
            if len(names.inputs) > 1 or len(names.outputs) > 1:  # Their order could be mistaken.
                names.attach_to(model)
        notes = [*self.notes, *trainer.notes, split.note]
        if split.training.has_open_bits:
            notes.append(_OPEN_BITS)
        if self.strings.is_complete:
            notes.append(COVERED)
        return Fit(
            learner=trainer.name,
            settings={key: self.shared(value) for key, value in trainer.settings(model).items()},
            seed=self.seed,
            target_name=self._name(self.source),
            target=self.source.target,
            training=split.training,
            testing=split.testing,
            covered=self.strings.is_complete,
            given_tests=tuple((self._name(test), test.sample) for test in self.tests),
            validation=self.validation,
            model=model,
            train_seconds=time.perf_counter() - began,
            notes=tuple(notes),
            doubts=(*trainer.doubts, *self.strings.doubts),
        )

    def extracted(self, fit: Fit, max_states: int | None = None) -> Run:
        """Extract the machine of a trained model."""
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
        assert isinstance(extraction, Extraction)  # No learner's model is a language model.
        return Run(
            **{each.name: getattr(fit, each.name) for each in fields(Fit)},
            extraction=replace(extraction, learned=self.source.with_own_names(extraction.learned)),
            extract_seconds=time.perf_counter() - began,
            command=repeat_command(self),
        )

    def identity(self, settings: Settings | None = None) -> str:
        """Hash all that the outcome depends on. Until a learner is chosen, give `settings`."""
        own = [(trainer.name, trainer.settings()) for trainer in self.trainers]
        learners = own if settings is None else settings
        tests = [test.hash for test in self.tests]
        asked = vars(self.selection), self.seed, self.method, self.refine, tests
        described = plain([__version__, self.source.hash, learners, asked])
        return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()

    @property
    def inputs(self) -> list[object]:
        """Every argument that may name a file which the run reads."""
        priors = [value for key, value in self.settings.items() if is_prior(key)]
        return [self.source.given, *(test.given for test in self.tests), *priors]

    def shared(self, given: object) -> object:
        """Return an argument as the run's page and summary may show it: with no absolute path."""
        return shared_name(given, self.inputs)

    def _name(self, source: RunSource) -> str:
        name = self.shared(source.given)
        return name if isinstance(name, str) else source.description
