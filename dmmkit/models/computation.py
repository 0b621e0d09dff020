"""`Computation`: a network as plain data, a few operations on vectors. Proofs are about these."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple, Protocol, TypedDict, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit.data.alphabets import BINARY, Alphabet

Numbers = NDArray[np.float64]
Arrays = Mapping[str, NDArray[np.generic]]

_CURVES = "tanh", "sigmoid", "softmax"
OPERATORS = "lookup", "affine", "delay", "sum", "product", "blend", "relu", *_CURVES
ACTIVATION_ERROR = 2.0**-20
"""What a library's tanh or sigmoid may be off by: 16 units in float32's last place below 1."""
_ROLES = ("weights", "biases")
"""The names under which an operation's arrays are stored."""


class Operation(NamedTuple):
    """One vector from earlier ones, `x` standing for the first of its `sources`.

    lookup:  `arrays[0][symbol]`.
    affine:  the sources side by side, times the matrix `arrays[0]`, plus the rows of `arrays[1]`,
             summed in any order. Either array may have a first axis for the symbol.
    delay:   `x` as it was each of `arrays[0]` steps ago, side by side. `arrays[1]`, if given, holds
             `x` before the string began, newest first, with its last row for all that is older.
    blend:   `x * second + (1 - x) * third`, for a gate `x` between 0 and 1.
    The rest are what their names say; all but softmax work unit by unit.
    """

    operator: str
    sources: tuple[int, ...]
    arrays: tuple[Numbers, ...]
    error: float
    """How far the model's own result may be off, beyond the rounding of sums and products."""


class Program:
    """Operations in order. Vectors are numbered as they arise, the `inputs` first."""

    def __init__(self, inputs: int = 0) -> None:
        self.inputs = inputs
        self.operations: list[Operation] = []
        self.results: tuple[int, ...] = ()

    def add(
        self,
        operator: str,
        *sources: int,
        arrays: Iterable[ArrayLike] = (),
        error: float | None = None,
    ) -> int:
        """The number of a new vector. The arrays are copied."""
        number = self.inputs + len(self.operations)
        if operator not in OPERATORS or not self._has(sources):
            raise ValueError(f"operation {number} is not a known operator on earlier vectors")
        if error is None:
            error = ACTIVATION_ERROR * (operator in _CURVES)
        copies = tuple(np.array(array, float, order="C") for array in arrays)
        self.operations.append(Operation(operator, tuple(map(int, sources)), copies, float(error)))
        return number

    def giving(self, *results: int) -> "Program":
        if not self._has(results):
            raise ValueError("a program gives a vector that it lacks")
        self.results = tuple(map(int, results))
        return self

    def _has(self, vectors: Iterable[object]) -> bool:
        # A file may give any count, and `in range` goes through it all for what is not an int.
        count = self.inputs + len(self.operations)
        return all(isinstance(each, Integral) and 0 <= int(each) < count for each in vectors)


class _StoredProgram(TypedDict):
    inputs: int
    operations: list[tuple[str, list[int], int, float]]
    results: list[int]


class StoredComputation(TypedDict):
    alphabet: list[str]
    classes: list[str]
    mealy: bool
    double: bool
    padding: list[int]
    title: str
    programs: dict[str, _StoredProgram]


@dataclass(frozen=True, eq=False)
class Computation:
    """A recurrent network, or without `start` and `step` one that reads a window.

    A hidden state is a few vectors. `start` gives them from nothing, `step` from the last ones and
    a symbol, and `output` turns them into scores. In a window network `output` is a chain that
    begins with a lookup, each operation reading the one before.
    """

    alphabet: Alphabet
    output: Program
    start: Program | None = None
    step: Program | None = None
    classes: tuple[str, ...] = BINARY
    """One score gives the second class if it is positive. Of several, the largest wins."""
    signs: NDArray[np.bool_] | None = None
    """Or else a row for each class, which holds when just these scores are positive."""
    mealy: bool = False
    """The empty string has no output."""
    padding: tuple[int, ...] = ()
    """What a window holds before the string, newest first. Past its end it holds symbol 0."""
    double: bool = False
    """A window network runs in float64. Every other is allowed the rounding of float32."""
    title: str = "a network"
    """What it is, for people. It is no part of what is computed, or compared."""

    @property
    def depth(self) -> int:
        """How many symbols a window network reads."""
        taps = (each.arrays[0] for each in self.output.operations if each.operator == "delay")
        return 1 + sum(int(each.max(initial=0)) for each in taps)

    def stored(self) -> tuple[StoredComputation, dict[str, NDArray[np.generic]]]:
        """JSON data and named arrays."""
        arrays: dict[str, NDArray[np.generic]] = {} if self.signs is None else {"signs": self.signs}
        programs: dict[str, _StoredProgram] = {}
        for name, program in (("start", self.start), ("step", self.step), ("output", self.output)):
            if program is None:
                continue
            rows = []
            for place, (operator, sources, own, error) in enumerate(program.operations):
                rows.append((operator, list(sources), len(own), error))
                arrays |= {f"{name}.{place}.{_ROLES[at]}": array for at, array in enumerate(own)}
            results = list(program.results)
            programs[name] = {"inputs": program.inputs, "operations": rows, "results": results}
        data = StoredComputation(
            alphabet=list(self.alphabet), classes=list(self.classes), mealy=self.mealy,
            double=self.double, padding=list(self.padding), title=self.title, programs=programs,
        )  # fmt: skip
        return data, arrays

    @classmethod
    def restored(cls, data: StoredComputation, arrays: Arrays) -> "Computation":
        """Malformed contents raise `ValueError`, `TypeError` or `LookupError`."""
        programs = {}
        for name, stored in data["programs"].items():
            program = Program(stored["inputs"])
            for place, (operator, sources, count, error) in enumerate(stored["operations"]):
                own = [arrays[f"{name}.{place}.{role}"] for role in _ROLES[:count]]
                program.add(operator, *sources, arrays=own, error=error)
            programs[name] = program.giving(*stored["results"])
        return cls(
            tuple(map(str, data["alphabet"])),
            programs["output"],
            programs.get("start"),
            programs.get("step"),
            tuple(map(str, data["classes"])),
            np.asarray(arrays["signs"], bool) if "signs" in arrays else None,
            data["mealy"] is True,
            tuple(map(int, data["padding"])),
            data["double"] is True,
            str(data["title"]),
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Computation):
            return NotImplemented
        (data, arrays), (other_data, others) = self.stored(), other.stored()
        other_data["title"] = self.title
        return (data, arrays.keys()) == (other_data, others.keys()) and all(
            np.array_equal(array, others[name]) for name, array in arrays.items()
        )


@runtime_checkable
class DescribedModel(Protocol):
    """A network that says what it computes, so that a certificate can hold all of it."""

    def computation(self) -> Computation:
        """From the weights as they are now. A `LearnerError` says why there is none."""
