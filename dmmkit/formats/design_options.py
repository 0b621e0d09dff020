"""The options that say how a hardware file (a *design*) is read. `dmmkit.load` explains each."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypedDict

from dmmkit.errors import FileError, UsageError, unknown
from dmmkit.support.files import PathLike

Settings = Mapping[str, int | str] | Iterable[str] | str
"""Values by name: a mapping, or one or more texts such as `WIDTH=8`."""


class DesignReading(TypedDict, total=False):
    """The options as users give them. None is the same as leaving one out."""

    top: str | None  # The top module.
    source: PathLike | Iterable[PathLike] | None  # The design's other files.
    include: PathLike | Iterable[PathLike] | None  # Folders of included files.
    param: Settings | None  # Values for the top module's parameters.
    clock: str | None
    reset: str | Iterable[str] | None
    tie: Settings | None  # Inputs to hold at constant values.
    state: str | Iterable[str] | None  # Registers to read alone, with the others as inputs.


class NotInDesign(UsageError):
    """An `option` names something that a design lacks. Of two designs, the other may have it."""

    def __init__(self, option: str, name: str, noun: str = "", known: Iterable[str] = ()) -> None:
        super().__init__(unknown(noun, name, known) if noun else f"--{option} is for Verilog.")
        self.option, self.name = option, name


class TooMuchToModel(FileError):
    """A whole design cannot be modelled, though perhaps its state register can be alone."""

    state: list[str]
    """That register, and then any that are copied into it."""


class DesignOptions(NamedTuple):
    """The options of `DesignReading`, with every value as text, and absent ones empty."""

    top: str | None = None
    sources: tuple[str, ...] = ()
    includes: tuple[str, ...] = ()
    parameters: Mapping[str, str] = {}
    clock: str | None = None
    resets: tuple[str, ...] = ()
    ties: Mapping[str, str] = {}
    state: tuple[str, ...] = ()

    @classmethod
    def of(cls, given: DesignReading) -> "DesignOptions":
        if strangers := given.keys() - DesignReading.__annotations__.keys():
            raise UsageError(unknown("option", min(strangers), DesignReading.__annotations__))
        return cls(
            top=given.get("top"),
            sources=texts(given.get("source")),
            includes=texts(given.get("include")),
            parameters=_settings("param", given.get("param")),
            clock=given.get("clock"),
            resets=texts(given.get("reset")),
            ties=_settings("tie", given.get("tie")),
            state=tuple(" ".join(texts(given.get("state"))).replace(",", " ").split()),
        )


def texts(value: object) -> tuple[str, ...]:
    """An option's values, of which there may be none, one or several."""
    if isinstance(value, Mapping):
        return tuple(f"{name}={int(v) if isinstance(v, bool) else v}" for name, v in value.items())
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(map(str, value))
    return () if value is None else (str(value),)


def _settings(option: str, value: Settings | None) -> dict[str, str]:
    parts = [text.partition("=") for text in texts(value)]
    if not all(name and text for name, _, text in parts):
        raise UsageError(f"--{option} takes a name and a value, as in --{option} NAME=1.")
    return {name.strip(): text.strip() for name, _, text in parts}
