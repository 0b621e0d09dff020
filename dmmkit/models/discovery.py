"""Finding learners through entry points, and giving them their settings."""

import dataclasses
import types
import typing
from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from numbers import Integral, Real
from typing import Any, Literal

from dmmkit.errors import LearnerError, unknown
from dmmkit.models.protocols import HintedLearner, Hints, Learner, Tags

GROUP = "dmmkit.learners"
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclasses.dataclass(frozen=True)
class LearnerInfo:
    name: str
    summary: str = ""
    settings: Mapping[str, object] = dataclasses.field(default_factory=dict)
    error: str | None = None
    """Why the plugin cannot be loaded, if it cannot."""


def learner_names() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


def points_beside(kind: type) -> list[EntryPoint]:
    """The learners, by name, that come from the same top-level package as a class."""
    package = kind.__module__.partition(".")[0]
    points = sorted(entry_points(group=GROUP), key=lambda point: point.name)
    return [point for point in points if point.module.partition(".")[0] == package]


def learner_class(name: str) -> type[Learner]:
    """The class that is registered under a name. Only its own plugin is imported."""
    points = entry_points(group=GROUP)
    key = name if name in points.names else str(name).lower()
    if key not in points.names:
        raise LearnerError(unknown("learner", name, sorted(points.names)))
    try:
        found = points[key].load()
    except Exception as error:
        raise LearnerError(f"The learner {name!r} cannot be loaded: {error}") from error
    if not (dataclasses.is_dataclass(found) and hasattr(found, "fit")):
        raise LearnerError(f"The learner {name!r} is not a dataclass with a fit method.")
    return typing.cast("type[Learner]", found)


def learners() -> list[LearnerInfo]:
    """The installed learners with their default settings. A broken plugin spoils only its row."""
    rows = []
    for name in learner_names():
        try:
            learner = learner_class(name)()
            summary = (type(learner).__doc__ or "").strip().split("\n")[0]
            rows.append(LearnerInfo(name, summary, settings_of(learner)))
        except Exception as error:
            rows.append(LearnerInfo(name, error=str(error)))
    return rows


def setting_names(learner: Learner | type[Learner]) -> list[str]:
    return [field.name for field in dataclasses.fields(learner) if field.init]  # type: ignore[arg-type]


def settings_of(learner: Learner) -> dict[str, object]:
    return {name: getattr(learner, name) for name in setting_names(learner)}


def tags_of(learner: Learner) -> Tags:
    tags = getattr(learner, "tags", None)
    return tags if isinstance(tags, Tags) else Tags()


def takes_hints(learner: Learner) -> bool:
    unset = (name for name, value in settings_of(learner).items() if value is None)
    return isinstance(learner, HintedLearner) or not vars(Hints()).keys().isdisjoint(unset)


def hinted(learner: Learner, hints: Hints) -> Learner:
    """The learner after its own hook, or else with the hints in its unset settings."""
    if isinstance(learner, HintedLearner):
        return learner.hinted(hints)
    unset = {name for name, value in settings_of(learner).items() if value is None}
    filled = {name: value for name, value in vars(hints).items() if name in unset}
    return dataclasses.replace(learner, **filled)  # type: ignore[type-var]


def make_learner(name: str, /, **settings: object) -> Learner:
    """A learner by name. Settings may be text, as `--set` gives them."""
    found = learner_class(name)
    return found(**typed_settings(found, name, settings))


def typed_settings(learner: type, name: str, settings: Mapping[str, object]) -> dict[str, object]:
    """Check names and values against the learner's fields, and convert text to their types."""
    valid = setting_names(learner)
    hints, typed = typing.get_type_hints(learner), {}
    for given, value in settings.items():
        key = given.replace("-", "_")
        if key not in valid:
            raise LearnerError(unknown(f"{name} setting", given, valid))
        try:
            typed[key] = _converted(value, hints[key])
        except (ValueError, KeyError, TypeError):
            raise LearnerError(
                f"The {name} setting {key} must be {_described(hints[key])}, not {value!r}."
            ) from None
    return typed


def _converted(value: Any, hint: object) -> object:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    is_text = isinstance(value, str)
    if origin in (types.UnionType, typing.Union):
        for option in sorted(arguments, key=lambda option: option is not types.NoneType):
            try:
                return _converted(value, option)
            except (ValueError, KeyError, TypeError):
                continue
        raise ValueError(value)
    if origin is Literal:
        return {str(option).lower(): option for option in arguments}[str(value).lower()]
    if origin is tuple:
        if is_text:
            value = value.strip("()[] ").replace(",", " ").split()
        items = [value] if isinstance(value, Real) else value
        return tuple(_converted(item, arguments[0]) for item in items)
    if hint is types.NoneType:
        return {"none": None}[str(value).lower()]
    if hint is bool:
        return _TRUTHS[str(value).lower()]
    if hint in (int, float):
        if not (is_text or isinstance(value, Integral if hint is int else Real)):
            raise TypeError(value)
        return hint(value)
    return value


def _described(hint: object) -> str:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return " or ".join(map(_described, arguments))
    if origin is Literal:
        return "one of " + ", ".join(map(str, arguments))
    if origin is tuple:
        return f"a list with commas between, each {_described(arguments[0])}"
    plain: dict[object, str] = {
        int: "a whole number",
        float: "a number",
        bool: "true or false",
        types.NoneType: "none",
    }
    return plain.get(hint, getattr(hint, "__name__", str(hint)))
