"""`RunSource`: what a run starts from, read once: a target that labels strings, or a sample."""

import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from dmmkit.analysis import resolve
from dmmkit.analysis.memory import definiteness, finite_memory_order
from dmmkit.analysis.reading import MachineLike, Reading
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Machine
from dmmkit.data.sample import Sample
from dmmkit.errors import LimitError, UsageError
from dmmkit.experiments.sampling.oracle import Oracle
from dmmkit.formats.values import is_a
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.function import MappingFunction
from dmmkit.models.protocols import Hints


@dataclass(frozen=True, eq=False)
class RunSource:
    content: Oracle | Sample
    given: MachineLike | Sample
    """As the user named it."""
    reading: Reading = field(default_factory=Reading)

    @classmethod
    def read(cls, given: MachineLike | Sample, reading: Reading) -> "RunSource":
        """Only a function has a depth. Elsewhere that option is left for the learner."""
        window = Reading(depth=reading.get("depth"), start=reading.get("start"))
        found = machine_or_sample(given, reading | {"depth": None, "start": None})
        if isinstance(found, Sample):
            for key in ("start", "alphabet", "fill", "taps", "output"):
                if reading.get(key) is not None:
                    raise UsageError(f"--{key} is for a machine, and the target is a sample.")
            return cls(found, given, reading)
        if not isinstance(found, MappingFunction):
            window["depth"] = None
        return cls(Oracle.of(resolve.deterministic(found, **window)), given, reading)

    @classmethod
    def read_sample(cls, given: MachineLike | Sample) -> "RunSource":
        if not isinstance(found := machine_or_sample(given, {}), Sample):
            raise UsageError(f"--test takes a file of labelled strings, and {given} is a machine.")
        return cls(found, given)

    @property
    def sample(self) -> Sample:
        assert isinstance(self.content, Sample)
        return self.content

    @property
    def target(self) -> Machine | None:
        return None if isinstance(self.content, Sample) else self.content.machine

    @property
    def name(self) -> str:
        if isinstance(self.given, str | os.PathLike):
            return os.fspath(self.given)
        formula = isinstance(self.target, MappingFunction) and self.target.brief()
        return formula or repr(self.target or self.content).strip("<>")

    @cached_property
    def hash(self) -> str:
        return content_hash(self.target or self.sample)

    @cached_property
    def hints(self) -> Hints:
        """What a formula says of its own delay line, or an automaton's order if it is definite."""
        match target := self.target:
            case MappingFunction(depth=depth, start=start):
                return Hints(max(depth, 1), start if "1" in start else None)
            case Circuit() if not target.registers:
                return Hints(None if target.has_feedback else max(target.depths.values()) + 1)
        order = self._order(lambda machine: definiteness(machine).order)
        is_mealy = target is not None and target.kind == "mealy"
        return Hints(None if order is None else max(order + is_mealy, 1))

    @cached_property
    def feedback_hints(self) -> Hints:
        """The same, for a learner that also reads its own last outputs."""
        if self.hints.depth is not None:
            return replace(self.hints, output_depth=0)
        if isinstance(target := self.target, Circuit) and not target.registers:
            inputs = max((target.depths[name] for name in target.inputs), default=0)
            return Hints(inputs + 1, None, max(target.depths[name] for name in target.outputs))
        order = self._order(finite_memory_order)
        return Hints() if order is None else Hints(order + 1, None, order)

    def _order(self, find: Callable[[Machine], int | None]) -> int | None:
        """None also where finding it would be slow."""
        oracle = self.content
        if isinstance(oracle, Sample) or oracle.machine.has_dont_cares:
            return None
        with suppress(LimitError):
            if oracle.machine.is_listed or oracle.is_small:
                return find(oracle.machine.listed())
        return None


def machine_or_sample(given: MachineLike | Sample, reading: Reading) -> Machine | Sample:
    try:
        return resolve.machine(given, **reading)
    except resolve.HoldsSample as found:
        return found.sample


def with_priors(
    settings: Mapping[str, object], reading: Reading, home: Path | None = None
) -> dict[str, object]:
    """The settings with each prior as a machine, so that a run is known by its content."""

    def machine(given: MachineLike) -> Machine:
        given = located(given, home)
        has_free_names = resolve.is_formula(given) or is_a(given, "sympy", "Basic")
        taps = reading.get("taps") if has_free_names else None
        return Oracle.of(resolve.deterministic(given, taps=taps)).machine

    return {key: machine(value) if is_prior(key) else value for key, value in settings.items()}


def is_prior(setting: str) -> bool:
    return setting.rpartition(".")[2] == "prior"


def located(spec: MachineLike, home: Path | None) -> MachineLike:
    """A file's path is taken from `home`, if that is given."""
    if home is None or not isinstance(spec, str) or resolve.is_pattern(spec):
        return spec
    # Unlike Path.is_file, this takes a formula that is too long to be a file's name.
    beside = os.path.isfile(home / spec)  # noqa: PTH113
    is_file = (beside or resolve.is_file(spec)) and not resolve.is_builtin_name(spec)
    return home / spec if is_file else spec


def content_hash(value: Machine | Sample) -> str:
    """The same for equal values, in any process."""
    parts: tuple[object, ...]
    match value:
        case MappingFunction() if value.has_dont_cares:
            parts = content_hash(value.filled(0)), content_hash(value.filled(1))
        case MappingFunction():
            parts = value.node_table, value.depth, value.start
        case Automaton():
            parts = value.kind, value.alphabet, value.output_alphabet, value.start
            parts += value.transitions, value.outputs
        case Sample(strings=strings):
            parts = value.alphabet, value.classes, value.per_step
            parts += strings.symbols, strings.offsets, value.codes, value.counts
        case _:
            parts = str(value.filled(0)), str(value.filled(1))
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.hexdigest()
