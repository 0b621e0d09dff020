"""`RunSource`: what a run starts from, read once: a target machine, or a sample of strings.

A run is one training of a learner, and a sweep is a file that lists many runs. A learner never sees
the target, but one that reads a window of recent inputs may be given `Hints` on how deep that must
be. A symbolic machine is one that formulas define, with its states unlisted. Its delay lines hold
past values such as `x[k-2]`, and `depths` gives their lengths; its wires are internal signals.
This file also names, locates and hashes the other machines and files that a run reads.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from dmmkit.analysis import resolve
from dmmkit.analysis.memory import definiteness, finite_memory_order
from dmmkit.analysis.reading import MachineLike, Reading
from dmmkit.automata.machine import Machine
from dmmkit.data.log import Log
from dmmkit.data.sample import Sample
from dmmkit.errors import LimitError, UsageError
from dmmkit.experiments.sampling.target import Target
from dmmkit.formats.source import BareStrings
from dmmkit.formats.values import is_a
from dmmkit.models.protocols import Hints
from dmmkit.support.shared_paths import shared_path

_ONLY_FOR_MACHINES = ("start", "alphabet", "fill", "taps", "output")
"""The options of reading that a sample would ignore, and that are therefore refused."""


@dataclass(frozen=True, eq=False)
class RunSource:
    content: Target | Sample
    """A machine that is ready to label strings, or strings: labelled ones, or a `Log`."""
    given: MachineLike | Sample
    """The source as the user named it."""
    reading: Reading

    @classmethod
    def read(cls, given: MachineLike | Sample, reading: Reading) -> "RunSource":
        """Read a target or a sample. Only a Boolean function takes the option `depth`."""
        # For anything but a function, `depth` is the learner's. So it and `start`, which may be a
        # window of that depth, are applied only once it is known what was given.
        found = _machine_or_sample(given, reading | {"depth": None, "start": None})
        if isinstance(found, Sample):
            for key in _ONLY_FOR_MACHINES:
                if reading.get(key) is not None:
                    raise UsageError(f"--{key} is for a machine, and the target is a sample.")
            return cls(found, given, reading)
        depth = None if found.as_function() is None else reading.get("depth")
        machine = resolve.deterministic(found, depth=depth, start=reading.get("start"))
        return cls(Target.of(machine), given, reading)

    @classmethod
    def read_sample(cls, given: MachineLike | Sample) -> "RunSource":
        """Read one of the user's own test sets."""
        if not isinstance(found := _machine_or_sample(given, {}), Sample):
            raise UsageError(f"--test takes a file of labelled strings, and {given} is a machine.")
        return cls(found, given, reading={})

    @property
    def machine(self) -> Machine | None:
        return None if isinstance(self.content, Sample) else self.content.machine

    @property
    def settings(self) -> dict[str, object]:
        """The option `depth`, which is the learner's setting unless the target is a function."""
        is_function = self.machine is not None and self.machine.as_function() is not None
        depth = self.reading.get("depth")
        return {} if depth is None or is_function else {"depth": depth}

    def name(self, others: Iterable[object]) -> str:
        """Name the source for a page. A file's name is kept distinct from those of `others`."""
        if isinstance(name := shared_name(self.given, others), str):
            return name
        if isinstance(self.content, Log):
            return "a log"
        function = None if self.machine is None else self.machine.as_function()
        if function is not None and (formula := function.brief()):
            return formula
        return repr(self.machine or self.content).strip("<>")

    @cached_property
    def hash(self) -> str:
        return content_hash(self.content)

    @cached_property
    def hints(self) -> Hints:
        """How many of the last inputs determine the target's output, if some number does."""
        if isinstance(self.content, Sample):
            return Hints()
        machine = self.content.machine
        if machine.has_only_delay_lines:  # Its `window` is None if it feeds outputs back.
            # A constant function reads no input, but a network needs at least one.
            depth = 1 if machine.window == 0 else machine.window
            return Hints(depth=depth, start_window=machine.start_window)
        order = _order(self.content, lambda listed: definiteness(listed).order)
        if order is None:
            return Hints()
        # The last `order` inputs determine the state, and a Mealy machine reads one input more.
        return Hints(depth=order + 1 if machine.outputs_on_transitions else max(order, 1))

    @cached_property
    def feedback_hints(self) -> Hints:
        """How many of the last inputs and outputs do so, for a learner that reads both."""
        if isinstance(self.content, Sample) or self.hints.depth is not None:
            return replace(self.hints, output_depth=0)  # No past output is known to be needed.
        circuit = self.content.machine.as_circuit()
        if circuit is not None and not (circuit.registers or circuit.wires):
            # It stores only past inputs and outputs, so its equations give both depths.
            input_delay = max((circuit.depths[name] for name in circuit.inputs), default=0)
            output_delay = max(circuit.depths[name] for name in circuit.outputs)
            return Hints(depth=input_delay + 1, output_depth=output_delay)
        # So many past inputs and outputs fix the state. The present input is read too.
        order = _order(self.content, finite_memory_order)
        return Hints() if order is None else Hints(depth=order + 1, output_depth=order)


def _order(target: Target, find: Callable[[Machine], int | None]) -> int | None:
    """Find how far back the target's memory goes. Return None if that would be slow."""
    machine = target.machine
    with suppress(LimitError):
        if not machine.has_dont_cares and (not machine.is_symbolic or target.is_small):
            return find(machine.listed())
    return None


def _machine_or_sample(given: MachineLike | Sample, reading: Reading) -> Machine | Sample:
    try:
        return resolve.machine(given, **reading)
    except resolve.HoldsSample as found:
        return found.sample
    except BareStrings:  # The file has strings with no labels.
        return resolve.load(given, reading, bare_strings=True)


def with_priors(
    settings: Mapping[str, object], reading: Reading | None = None, home: Path | None = None
) -> dict[str, object]:
    """Read each prior, the machine from which a learner starts, so that its content is hashed.

    `home` is the folder of the sweep file that names the priors, if there is one.
    """

    def machine(given: MachineLike) -> Machine:
        given = located(given, home)
        # The option `taps` says which delay each variable is, so it applies only to a formula.
        is_formula = resolve.is_formula(given) or is_a(given, "sympy", "Basic")
        taps = reading.get("taps") if reading and is_formula else None
        return Target.of(resolve.deterministic(given, taps=taps)).machine

    return {key: machine(value) if is_prior(key) else value for key, value in settings.items()}


def is_prior(setting: str) -> bool:
    """Whether a setting is `prior`, for all learners or for one, as in `idnn.prior`."""
    return setting.rpartition(".")[2] == "prior"


def located(spec: MachineLike, home: Path | None) -> MachineLike:
    """Take a file's path as relative to the folder `home`, if that is given."""
    if home is None or not isinstance(spec, str) or resolve.is_pattern(spec):
        return spec
    # Unlike Path.is_file, this does not raise on a formula too long to be a file's name.
    beside = os.path.isfile(home / spec)  # noqa: PTH113
    is_file = (beside or resolve.is_file(spec)) and not resolve.is_builtin_name(spec)
    return home / spec if is_file else spec


def shared_name(given: object, others: Iterable[object] = ()) -> object:
    """Shorten a path for files that the user may pass on: not absolute, yet unlike `others`."""
    if not isinstance(given, str | os.PathLike) or not _is_path(given):
        return given
    return shared_path(given, [str(other) for other in others if _is_path(other)])


def _is_path(given: object) -> bool:
    """Whether something names a file or a folder, and not a formula or a built-in machine."""
    return resolve.is_file(given) or (isinstance(given, str) and os.path.lexists(given))


def content_hash(value: Machine | Target | Sample) -> str:
    """Return a hash that is the same for equal values, in any process."""
    parts: tuple[object, ...]
    value = value.machine if isinstance(value, Target) else value
    if isinstance(value, Sample):
        parts = value.alphabet, value.classes, value.per_step
        parts += value.strings.symbols, value.strings.offsets, value.codes, value.counts
    elif not value.is_symbolic:
        listed = value.listed()
        parts = listed.kind, listed.alphabet, listed.output_alphabet, listed.start
        parts += listed.transitions, listed.outputs
    elif (function := value.as_function()) is None:
        parts = str(value.filled(0)), str(value.filled(1))  # The two differ at the don't-cares.
    elif function.has_dont_cares:
        parts = content_hash(function.filled(0)), content_hash(function.filled(1))
    else:
        parts = function.node_table, function.depth, function.start  # The first lists its BDD.
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.hexdigest()
