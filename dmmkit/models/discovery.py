"""Find the installed learners, and build one with the user's settings.

A plugin registers a learner as an entry point in the group `dmmkit.learners`. A learner is a
dataclass, and its fields are its *settings*. Settings from the command line arrive as text, and are
converted according to the fields' type annotations. A plugin is imported only when it is needed.
"""

import dataclasses
import sys
import types
import typing
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal

from dmmkit.errors import LearnerError, unknown
from dmmkit.models.protocols import Hints, Learner, Tags

GROUP = "dmmkit.learners"
_BOOLEAN_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclasses.dataclass(frozen=True)
class LearnerInfo:
    """A learner's registered name, the first line of its docstring, and its default settings."""

    name: str
    summary: str = ""
    settings: Mapping[str, object] = dataclasses.field(default_factory=dict)
    error: str | None = None
    """Why the plugin cannot be loaded, if it cannot."""


def _installed() -> EntryPoints:
    """The learners' entry points. A scan takes 10 ms, so it is kept until a package is added."""
    folders = [Path(each).absolute() for each in sys.path]
    return _scan(tuple((each, each.stat().st_mtime_ns) for each in folders if each.exists()))


@lru_cache(maxsize=1)
def _scan(_folders_and_times: object) -> EntryPoints:
    return entry_points(group=GROUP)


def learner_names() -> list[str]:
    """Return the names of the installed learners, without importing any of them."""
    return sorted(_installed().names)


def points_beside(kind: type) -> list[EntryPoint]:
    """Return the entry points of the learners from the same top-level package as a class."""
    package = kind.__module__.partition(".")[0]
    points = sorted(_installed(), key=lambda point: point.name)
    return [point for point in points if point.module.partition(".")[0] == package]


def learner_class(name: str) -> type[Learner]:
    """Import and return the class that is registered under a name, in any letter case."""
    points = _installed()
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
    """List the installed learners.

    Returns
    -------
    list of LearnerInfo
        Each has a `name`, a one-line `summary` and its default `settings`. If a plugin cannot be
        loaded, its `error` says why, and the other learners are still listed.

    Examples
    --------
    >>> "rpni" in [learner.name for learner in dmmkit.learners()]
    True
    """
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
    """Return whether facts about the target's shape could change the learner's settings."""
    return hasattr(learner, "hinted") or bool(_open_to_hints(learner))


def hinted(learner: Learner, hints: Hints) -> Learner:
    """Apply the hints by the learner's own `hinted` method, or else fill its unset settings."""
    if hasattr(learner, "hinted"):
        return learner.hinted(hints)
    filled = {name: getattr(hints, name) for name in _open_to_hints(learner)}
    return dataclasses.replace(learner, **filled)  # type: ignore[type-var]


def _open_to_hints(learner: Learner) -> set[str]:
    unset = {name for name, value in settings_of(learner).items() if value is None}
    return unset & vars(Hints()).keys()


def make_learner(name: str, /, **settings: object) -> Learner:
    """Build an installed learner by its name.

    Parameters
    ----------
    name : str
        One of the names that `learners` lists.
    **settings
        Values for the learner's settings. Each may be given as text, as `--set` gives it.

    Returns
    -------
    Learner
        An object whose `fit(sample, seed)` trains a model.

    Raises
    ------
    LearnerError
        If the learner or a setting is unknown, or a value is not valid.

    Examples
    --------
    >>> dmmkit.make_learner("rnn", hidden="16").hidden
    16
    """
    found = learner_class(name)
    return found(**typed_settings(found, name, settings))


def typed_settings(learner: type, name: str, settings: Mapping[str, object]) -> dict[str, object]:
    """Check names and values against the learner's fields, and convert text to their types."""
    valid = setting_names(learner)
    annotations, typed = typing.get_type_hints(learner), {}
    for given, value in settings.items():
        key = given.replace("-", "_")
        if key not in valid:
            raise LearnerError(unknown(f"{name} setting", given, valid))
        try:
            typed[key] = _converted(value, annotations[key])
        except (ValueError, KeyError, TypeError):
            raise LearnerError(
                f"The {name} setting {key} must be {_described(annotations[key])}, not {value!r}."
            ) from None
    return typed


def _converted(value: Any, annotation: object) -> object:
    """Convert a value to the annotated type, or raise ValueError, KeyError or TypeError."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    is_text = isinstance(value, str)
    if origin in (types.UnionType, typing.Union):
        # None is tried first, so that the text "none" does not become a str.
        for option in sorted(arguments, key=lambda option: option is not types.NoneType):
            with suppress(ValueError, KeyError, TypeError):
                return _converted(value, option)
        raise ValueError(value)
    if origin is Literal:
        return {str(option).lower(): option for option in arguments}[str(value).lower()]
    if origin is tuple:
        if is_text:
            value = value.strip("()[] ").replace(",", " ").split()
        items = [value] if isinstance(value, Real) else value
        return tuple(_converted(item, arguments[0]) for item in items)
    if annotation is types.NoneType:
        return {"none": None}[str(value).lower()]
    if annotation is bool:
        return _BOOLEAN_WORDS[str(value).lower()]
    if annotation in (int, float):
        if not (is_text or isinstance(value, Integral if annotation is int else Real)):
            raise TypeError(value)
        return annotation(value)
    return value


def _described(annotation: object) -> str:
    """Say in words which values an annotated type allows, for an error message."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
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
    return plain.get(annotation, getattr(annotation, "__name__", str(annotation)))
