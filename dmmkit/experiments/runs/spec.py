"""`RunSpec`: the settled description of a run, and the steps that carry it out.

`strings.split` draws the training and test strings, `fit` trains one learner on them, and
`extracted` finds the trained model's machine. `learn`, its choice of a learner and each trial of a
sweep all take these steps, so one seed gives the same result in all three. The target is
the machine that labels the strings, unless the run begins from a sample that is labelled already.
"""

import hashlib
import json
import time
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import cast

from dmmkit import __version__, logic
from dmmkit.automata.machine import Machine
from dmmkit.automata.names import unused_name
from dmmkit.data.sample import Sample
from dmmkit.experiments.runs.command import repeat_command
from dmmkit.experiments.runs.fit import Fit
from dmmkit.experiments.runs.run import Run
from dmmkit.experiments.runs.sources import RunSource, is_prior
from dmmkit.experiments.runs.training import Settings, Trainer, plain
from dmmkit.experiments.sampling.draw import Draw, Holdout, Split
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.extraction.extract import extract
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
    trainers: tuple[Trainer, ...]
    """The learners, with their settings. All get the same strings."""
    selection: Selection
    """The user's options on which strings to take, and how many."""
    seed: int = 0
    method: str = "auto"
    """How the model's machine is extracted."""
    refine: bool = False
    """Whether to add counterexamples to the training strings, and train again."""
    tests: tuple[RunSource, ...] = ()
    """The user's own test samples, on which the model is scored too."""
    settings: Settings = field(default_factory=dict)
    """The settings as the user gave them, before they went to the learners."""
    out: Path | None = None
    extract_seconds: float | None = None
    """The most time that one extraction may take. Only sweeps set it."""

    command = cached_property(repeat_command)  # The command line that repeats the run, or None.

    @property
    def follows_paper(self) -> bool:
        """Whether a learner wants its paper's uniform strings, which all the others then get."""
        return any(trainer.tags.uniform for trainer in self.trainers)

    @cached_property
    def strings(self) -> Draw | Holdout:
        """The plan to draw strings from the target, or to divide the sample."""
        if isinstance(content := self.source.content, Sample):
            return self.selection.holdout(content)
        return self.selection.draw(content, self.follows_paper)

    @property
    def identity(self) -> str:
        """A hash of the inputs and options, by which a folder is known to hold this same run."""
        learners = [(trainer.name, trainer.settings()) for trainer in self.trainers]
        tests = [test.hash for test in self.tests]
        asked = vars(self.selection), self.seed, self.method, self.refine, tests
        described = plain([__version__, self.source.hash, learners, asked])
        return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()

    @property
    def inputs(self) -> list[object]:
        """Every argument that may name an input file. A prior is a network's initial machine."""
        priors = [value for key, value in self.settings.items() if is_prior(key)]
        return [self.source.given, *(test.given for test in self.tests), *priors]

    @cached_property
    def target_name(self) -> str:
        return self.source.name(self.inputs)

    def fit(self, trainer: Trainer, split: Split, seed: int, earlier: Model | None = None) -> Fit:
        """Train a learner from scratch, or onward from an `earlier` model."""
        began = time.perf_counter()
        with progress.task(f"Training {trainer.name}"):
            model = trainer.fit(split.training, seed, earlier)
        if (target := self.source.machine) is not None:
            names = SignalNames(tuple(target.input_names), tuple(target.output_names))
            if len(names.inputs) > 1 or len(names.outputs) > 1:  # Their order could be mistaken.
                names.attach_to(model)
        notes = [*trainer.notes, split.note]
        if split.training.has_open_bits:
            notes.append(_OPEN_BITS)
        if self.strings.is_complete:  # They take every transition, and tell all states apart.
            notes.append(COVERED)
        return Fit(
            trainer=trainer,
            seed=seed,
            target_name=self.target_name,
            target=target,
            training=split.training,
            testing=split.testing,
            given_tests=[(t.name(self.inputs), cast(Sample, t.content)) for t in self.tests],
            covered=self.strings.is_complete,
            model=model,
            train_seconds=time.perf_counter() - began,
            notes=tuple(notes),
            doubts=(*trainer.doubts, *self.strings.doubts),
        )

    def extracted(self, fit: Fit) -> Run:
        began = time.perf_counter()
        with progress.task("Extracting its machine"):
            found = extract(
                fit.model,
                training=fit.training,
                seed=fit.seed,
                method=self.method,
                seconds=self.extract_seconds,
            )
        # A run has every field of the extraction and of the fit.
        values = {f.name: getattr(part, f.name) for part in (found, fit) for f in fields(part)}
        values["learned"] = _with_signal_names(found.learned, fit.target)
        return Run(**values, extract_seconds=time.perf_counter() - began, command=self.command)


def _with_signal_names(learned: Machine, target: Machine | None) -> Machine:
    """Give a learned circuit the target's signal names. A learner knows only their order."""
    circuit = learned.as_circuit()
    if circuit is None or target is None or not target.output_names:
        return learned
    # A target with no inputs is still fed one, which needs a name of its own.
    inputs = target.input_names or [unused_name(circuit.inputs[0], list(target.output_names))]
    given = [*inputs, *target.output_names]
    names = dict(zip([*circuit.inputs, *circuit.outputs], given, strict=True))
    names |= {register: unused_name(register, given) for register in circuit.registers}
    return logic.circuit.renamed(circuit, names, inputs)
