"""`Trainer`: a learner with its name and settings, ready to be trained on a sample.

A learner may come from anyone's plugin. Its `Tags` say what it takes, such as traces (a label at
each step), repeated strings or contradictory labels, and the sample is reshaped to suit them. Any
exception that it raises becomes a `LearnerError` that names it.

Some learners read only a window of the last inputs, through a delay line. They can learn a target
machine only if it is definite, which means that some such window determines its output. One that
also reads its own last outputs needs only finite memory: the last inputs and outputs determine it.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, is_dataclass, replace

import numpy as np

from dmmkit.automata.machine import Machine
from dmmkit.data.alphabets import BINARY
from dmmkit.data.sample import Sample
from dmmkit.data.strings import check_size
from dmmkit.errors import DmmkitError, LearnerError, UsageError, unknown
from dmmkit.experiments.runs.scores import HeldOut
from dmmkit.experiments.runs.sources import RunSource, content_hash
from dmmkit.models import discovery
from dmmkit.models.protocols import Learner, Model, ResumableLearner, Tags
from dmmkit.support import phrases

LearnerLike = str | Learner | type[Learner]
Settings = Mapping[str, object]


@dataclass(frozen=True)
class Trainer:
    name: str
    learner: Learner
    given: LearnerLike
    """The learner as the user named it."""
    notes: tuple[str, ...] = ()
    """Sentences on why it was chosen, and on the settings that were taken from the target."""
    doubts: tuple[str, ...] = ()
    """Sentences on why the learner cannot learn the target, if that is known."""
    validation: HeldOut | None = None
    """If it was chosen by trying learners on part of the strings, its score on the rest."""

    @classmethod
    def of(cls, given: LearnerLike, settings: Settings, source: RunSource) -> "Trainer":
        """Make a learner, and fill its unset window settings from what the target needs."""
        name, kind = _identified(given)
        with _blaming(name):
            typed = discovery.typed_settings(kind, name, settings)
            # A learner that is given as an object keeps the settings that are not given here.
            learner = kind(**typed) if isinstance(given, str | type) else replace(given, **typed)  # type: ignore[type-var]
        tags, target = discovery.tags_of(learner), source.machine
        if target is None or not (tags.windows or discovery.takes_hints(learner)):
            return cls(name, learner, given)
        feedback = tags.feedback and target.outputs_on_transitions
        hints = source.feedback_hints if feedback else source.hints
        doubts = []
        if hints.depth is None and tags.windows and not target.has_dont_cares:
            lack = "has no finite memory" if feedback else "is not definite"
            doubts.append(f"The target {lack}, so no delay line is deep enough for it.")
        before, hinted = discovery.settings_of(learner), discovery.hinted(learner, hints)
        notes = [
            f"Set the {setting.replace('_', ' ')} to {value}, from the target."
            for setting, value in discovery.settings_of(hinted).items()
            if before[setting] is None and value
        ]
        return cls(name, hinted, given, notes=tuple(notes), doubts=tuple(doubts))

    @property
    def tags(self) -> Tags:
        return discovery.tags_of(self.learner)

    def settings(self, model: Model | None = None) -> dict[str, object]:
        """Return the settings as JSON data. For one left as None, give what the model chose."""
        chosen, own = getattr(model, "chosen", None) or {}, discovery.settings_of(self.learner)
        return {key: plain(chosen.get(key) if own[key] is None else own[key]) for key in own}

    def takes(self, sample: Sample) -> bool:
        """Whether the learner can learn the sample's labels. Every learner takes 0 and 1."""
        return self.tags.classes or sample.classes == BINARY

    def fit(self, sample: Sample, seed: int, earlier: Model | None = None) -> Model:
        """Train from scratch or, if the learner can, onward from an earlier model."""
        if not self.takes(sample):
            source = RunSource(content=sample, given=sample, reading={})
            installed = trainers(named=[], settings={}, source=source)
            able = [each.name for each in installed if each.takes(sample)]
            raise LearnerError(
                f"The learner {self.name} learns only to accept or reject, and the labels here are "
                f"{phrases.alphabet_text(sample.classes)}. Choose from: {', '.join(able)}."
            )
        sample = self._reshaped(sample)
        with _blaming(self.name):
            if earlier is not None and isinstance(self.learner, ResumableLearner):
                model = self.learner.resume(earlier, sample, seed)
            else:
                model = self.learner.fit(sample, seed)
        if not (hasattr(model, "predict") and hasattr(model, "alphabet")):
            raise LearnerError(
                f"The learner {self.name!r} gave a {type(model).__name__}, not a model with "
                "predict and alphabet."
            )
        return model

    def _reshaped(self, sample: Sample) -> Sample:
        """Put the sample in the form that the learner's tags ask for."""
        sample = sample.filled()  # Output bits that are left open are taught as 0.
        if sample.per_step and not self.tags.per_step:
            prefixes = sample.whole()  # Each prefix, labelled with its last output.
            # How many traces pass through a prefix says nothing of how much it matters.
            sample = prefixes if self.tags.noise else _counted_once(prefixes.majority())
        if self.tags.noise:  # It takes counts and contradictory labels as they are.
            return sample
        if sample.conflict():
            sample = sample.majority()
        if sample.counts.max() > 1:  # This learner reads no counts, so it gets the repeats.
            check_size(int(sample.counts.sum()), int(sample.counts @ sample.strings.lengths))
            sample = _counted_once(sample.take(np.repeat(np.arange(len(sample)), sample.counts)))
        return sample


def _counted_once(sample: Sample) -> Sample:
    return Sample.from_codes(sample.strings, sample.codes, sample.classes, per_step=sample.per_step)


def trainers(
    named: Sequence[LearnerLike], settings: Settings, source: RunSource
) -> tuple[Trainer, ...]:
    """Make the named learners or, with none, every installed one that takes all the settings."""
    if named:
        shares = zip(named, _settings_by_learner(named, settings), strict=True)
        return tuple(Trainer.of(each, own, source) for each, own in shares)
    names = [row.name for row in discovery.learners() if row.error is None]
    _settings_by_learner(names, settings)  # This refuses a setting that no learner has.
    found, refusals = [], []
    for name in names:
        with suppress(DmmkitError):  # A learner that lacks a setting is passed over.
            (own,) = _settings_by_learner([name], settings)
            try:
                found.append(Trainer.of(name, own, source))
            except LearnerError as refusal:
                refusals.append(refusal)
    if refusals and not found:
        raise refusals[0]
    return tuple(found)


def _identified(learner: LearnerLike) -> tuple[str, type[Learner]]:
    """Return the name and class of a learner that is given by name, by class or as an object."""
    if isinstance(learner, str):
        return learner.lower(), discovery.learner_class(learner)
    kind = learner if isinstance(learner, type) else type(learner)
    if not (is_dataclass(kind) and hasattr(kind, "fit")):
        raise LearnerError(
            f"A learner is a name, or a dataclass with a fit method, not {learner!r}."
        )
    # A plugin's class goes by the name under which it is installed.
    for entry_point in discovery.points_beside(kind):  # Those of the same package.
        if entry_point.attr == kind.__name__:
            return entry_point.name, kind
    return kind.__name__, kind


def _settings_by_learner(learners: Sequence[LearnerLike], settings: Settings) -> list[Settings]:
    """Give each setting to every learner that has it, and `NAME.hidden` to that one alone."""
    fields = {name: discovery.setting_names(kind) for name, kind in map(_identified, learners)}
    names = list(fields)
    if len(names) < len(learners):
        raise UsageError("A learner is given twice. To compare its settings, use a sweep.")
    shares: dict[str, dict[str, object]] = {name: {} for name in names}
    # A setting for one learner comes last, so that it overrides one for all.
    for given in sorted(settings, key=lambda key: "." in key):
        owner, _, key = given.rpartition(".")
        key = key.replace("-", "_")
        asked = [name for name in names if owner.lower() in ("", name.lower())]
        if owner and not asked:
            raise UsageError(f"The setting {given} is for {owner}, which is not being trained.")
        takers = [name for name in asked if key in fields[name]]
        # Any learner may be asked for the default recipe, even if it has no such setting.
        if not takers and (key, settings[given]) != ("recipe", "default"):
            valid = dict.fromkeys(field for name in asked for field in fields[name])
            what = f"{asked[0]} setting" if len(asked) == 1 else "setting"
            raise LearnerError(unknown(what, key, valid))
        for name in takers:
            shares[name][key] = settings[given]
    return list(shares.values())


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Blame a learner by name for any exception that its own code raises."""
    try:
        yield
    except (DmmkitError, MemoryError):
        raise
    except Exception as error:
        message = f"The learner {name!r} failed: {type(error).__name__}: {error}"
        raise LearnerError(message) from error


def plain(value: object) -> object:
    """Turn a setting into JSON data. A machine is named by its size and a hash of its content."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    if isinstance(value, Machine):
        return f"{repr(value).strip('<>')} ({content_hash(value)[:12]})"
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    return os.fspath(value) if isinstance(value, os.PathLike) else repr(value)
