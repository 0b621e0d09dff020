"""`Trainer`: a named learner, set up for a target and guarded, since it may be anyone's."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dmmkit.analysis.memory import definiteness
from dmmkit.automata.automaton import Automaton
from dmmkit.data.sample import Sample
from dmmkit.errors import DmmkitError, LearnerError
from dmmkit.experiments.runs.measures import Target
from dmmkit.experiments.runs.sources import content_hash, located, target_of
from dmmkit.logic.function import MappingFunction
from dmmkit.models.discovery import learner_class, points_beside, settings_of, typed_settings
from dmmkit.models.protocols import Model, ResumableLearner


@dataclass(frozen=True)
class Trainer:
    name: str
    learner: Any
    notes: tuple[str, ...] = ()
    """What was set from the target."""

    @classmethod
    def of(
        cls,
        given: Any,
        settings: Mapping[str, Any],
        source: Target | Sample,
        home: Path | None = None,
    ) -> "Trainer":
        """`given` is a learner's name, or a learner whose settings are the starting point."""
        name, kind = identified(given)
        settings = dict(settings)
        if settings.get("prior") is not None:
            settings["prior"] = target_of(located(settings["prior"], home))
        make = kind if isinstance(given, str | type) else partial(replace, given)
        learner = _guarded(name, lambda: make(**typed_settings(kind, name, settings)))
        if isinstance(source, Sample):
            return cls(name, learner)
        own, notes = settings_of(learner), []
        if own.get("depth", 0) is None and not own.get("architecture"):
            depth = (
                source.depth if isinstance(source, MappingFunction) else definiteness(source).order
            )
            if depth is None:
                notes.append("The target is not definite, so no delay line is deep enough for it.")
            else:
                learner = replace(learner, depth=max(depth, 1))
                notes.append(f"Set the depth to {learner.depth}, from the target.")
        start = source.start if isinstance(source, MappingFunction) else ""
        if "1" in start and own.get("start_window", "") is None and own.get("start") is None:
            depth = getattr(learner, "depth", None) or len(start)
            learner = replace(learner, start_window=start.zfill(depth)[-depth:])
            notes.append(f"Set the start window to {learner.start_window}, from the target.")
        return cls(name, learner, tuple(notes))

    @property
    def is_paper(self) -> bool:
        return getattr(self.learner, "recipe", None) == "paper"

    @property
    def settings(self) -> dict[str, Any]:
        return plain(settings_of(self.learner))

    def fit(self, sample: Sample, seed: int, earlier: Model | None = None) -> Model:
        """Train afresh or, if the learner can, on from an earlier model."""
        if earlier is not None and isinstance(self.learner, ResumableLearner):
            model = _guarded(self.name, lambda: self.learner.resume(earlier, sample, seed))
        else:
            model = _guarded(self.name, lambda: self.learner.fit(sample, seed))
        if not (hasattr(model, "predict") and hasattr(model, "alphabet")):
            raise LearnerError(
                f"The learner {self.name!r} gave a {type(model).__name__}, not a model with "
                "predict and alphabet."
            )
        return model


def identified(learner: Any) -> tuple[str, Any]:
    """The name and the class of a learner that is given by name, by class or as an object."""
    if isinstance(learner, str):
        return learner.lower(), learner_class(learner)
    kind = learner if isinstance(learner, type) else type(learner)
    if not (is_dataclass(kind) and hasattr(kind, "fit")):
        raise LearnerError(
            f"A learner is a name, or a dataclass with a fit method, not {learner!r}."
        )
    for point in points_beside(kind):
        if point.attr == kind.__name__:
            return point.name, kind
    return kind.__name__, kind


def _guarded(name: str, call: Callable[[], Any]) -> Any:
    try:
        return call()
    except (DmmkitError, MemoryError):
        raise
    except Exception as error:
        raise LearnerError(
            f"The learner {name!r} failed: {type(error).__name__}: {error}"
        ) from error


def plain(value: Any) -> Any:
    """A setting as JSON data. A machine is named by its size and a hash of its content."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    if isinstance(value, Automaton | MappingFunction):
        return f"{repr(value).strip('<>')} ({content_hash(value)[:12]})"
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    return os.fspath(value) if isinstance(value, os.PathLike) else repr(value)
