"""`Computation`: a network as plain data, made of a few kinds of operation on vectors.

Proofs are about a computation, and never about the code of the plugin that trained the network. So
a certificate can hold the whole network, and anyone can check it without that plugin.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit.checker.operations import RULES
from dmmkit.data.alphabets import BINARY, Alphabet
from dmmkit.models.operations import Operation

Arrays = Mapping[str, NDArray[np.generic]]
Vector = TypeVar("Vector")

ACTIVATION_ERROR = 2.0**-20
"""What a library's tanh or sigmoid may be off by: 16 units in float32's last place below 1."""
_ARRAY_NAMES = ("weights", "biases")


class Program:
    """A list of operations, each of which computes a vector from earlier vectors.

    Parameters
    ----------
    inputs : int, default 0
        How many vectors the program is given. They are numbered from 0, and the result of each
        operation takes the next number.

    Examples
    --------
    >>> layer = dmmkit.Program(inputs=1)
    >>> total = layer.add("affine", 0, arrays=[[[2.0]], [[-1.0]]])
    >>> layer.giving(layer.add("tanh", total)).results
    (2,)
    """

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
        """Append an operation.

        Parameters
        ----------
        operator : str
            ``lookup`` gives `arrays[0][symbol]`. ``affine`` puts its sources side by side,
            multiplies them by the matrix `arrays[0]`, and adds all the rows of `arrays[1]`; either
            array may have a first axis for the symbol. ``pick`` puts its sources side by side, and
            takes the units that `arrays[0]` numbers. ``sum``, ``product``, ``maximum``, ``tanh``,
            ``sigmoid``, ``relu``, ``gelu``, ``silu``, ``softplus``, ``exp``, ``square``, ``sqrt``
            and ``reciprocal`` work unit by unit, and ``softmax`` on the whole vector. ``blend``
            gives `gate * first + (1 - gate) * second`, for a gate between 0 and 1.

            ``delay`` is for window networks. It gives its source as it was each of `arrays[0]`
            steps ago, side by side. `arrays[1]`, if given, holds the source's values before the
            string began, newest first, with its last row standing for all that is older.
        *sources : int
            The numbers of the vectors that it reads.
        arrays : iterable of array_like, optional
            Its weights, which are copied.
        error : float, optional
            How far your model's result may be off, beyond the rounding of sums and products. For
            tanh, sigmoid and softmax, proofs allow at least 2^-20 (in float64, 2^-46). For exp,
            square, sqrt and reciprocal that is a share of the result, and for gelu, silu and
            softplus, of 1 plus the size of the input.

        Returns
        -------
        int
            The number of the new vector.

        Raises
        ------
        ValueError
            If the operator is unknown, or a source is not an earlier vector.

        Examples
        --------
        >>> dmmkit.Program(inputs=2).add("product", 0, 1)
        2
        """
        number = self.inputs + len(self.operations)
        if operator not in RULES:
            raise ValueError(f"the operator {operator!r:.40} is none of {', '.join(RULES)}")
        if not self._has(sources):
            raise ValueError(f"operation {number} may read only earlier vectors")
        if error is None:
            error = ACTIVATION_ERROR if RULES[operator].from_library else 0
        copies = tuple(np.array(array, float, order="C") for array in arrays)
        self.operations.append(Operation(operator, tuple(map(int, sources)), copies, float(error)))
        return number

    def giving(self, *results: int) -> "Program":
        """Set the program's results.

        Parameters
        ----------
        *results : int
            The numbers of the vectors that it gives.

        Returns
        -------
        Program
            This program.

        Raises
        ------
        ValueError
            If the program has no such vector.

        Examples
        --------
        >>> dmmkit.Program(inputs=2).giving(1, 0).results
        (1, 0)
        """
        if not self._has(results):
            raise ValueError("a program gives a vector that it lacks")
        self.results = tuple(map(int, results))
        return self

    def _has(self, vectors: Iterable[object]) -> bool:
        # `in range(count)` is slow for numpy's integers, and a file may give a huge count.
        count = self.inputs + len(self.operations)
        return all(isinstance(each, Integral) and 0 <= int(each) < count for each in vectors)


def interpret(
    program: Program, inputs: Sequence[Vector], apply: Callable[[Operation, list[Vector]], Vector]
) -> list[Vector]:
    """Run a program on numbers, intervals or other sets, with `apply` doing each operation."""
    vectors = list(inputs)
    for operation in program.operations:
        vectors.append(apply(operation, [vectors[each] for each in operation.sources]))
    return [vectors[each] for each in program.results]


@dataclass(frozen=True, eq=False)
class Computation:
    """A network as plain data: a recurrent one, or one that reads a window of the last symbols.

    Two computations are equal if all but their titles are, whatever the order in which they list
    their operations, or the two sources of a sum or a product.

    Parameters
    ----------
    alphabet : tuple of str
        The symbols that it reads.
    output : Program
        It turns the vectors of the hidden state into one vector of scores. In a window network it
        is the whole network: a lookup, and then operations that each read the one before.
    start, step : Program, optional
        A recurrent network has both. `start` gives the vectors of the first hidden state, and
        `step` gives the next ones from the last ones and a symbol.
    classes : tuple of str, default ("0", "1")
        The names of its outputs. The largest score wins, but a single score gives the second class
        if it is positive, and else the first.
    signs : ndarray of bool, optional
        Another way to read the scores: class c is given when exactly the scores that are marked in
        row c are positive. The rows must differ.
    mealy : bool, default False
        Whether the empty string has no output.
    padding : tuple of int, optional
        The symbols that a window holds before the string, newest first. Older places hold symbol 0.
    double : bool, default False
        Whether it runs in float64. The proof of a window network then covers no other precision.
    title : str, default "a network"
        What it is, for people to read.

    Examples
    --------
    A window network that accepts the strings that end in 1:

    >>> scores = dmmkit.Program()
    >>> scores = scores.giving(scores.add("lookup", arrays=[[[-1.0], [1.0]]]))
    >>> network = dmmkit.Computation(("0", "1"), scores)
    >>> dmmkit.computed_model(network).predict(["01", "10"]).tolist()
    [True, False]
    """

    alphabet: Alphabet
    output: Program
    start: Program | None = None
    step: Program | None = None
    classes: tuple[str, ...] = BINARY
    signs: NDArray[np.bool_] | None = None
    mealy: bool = False
    padding: tuple[int, ...] = ()
    double: bool = False
    title: str = "a network"

    @property
    def depth(self) -> int:
        """The number of symbols that a window network reads."""
        taps = (each.arrays[0] for each in self.output.operations if each.operator == "delay")
        return 1 + sum(int(each.max(initial=0)) for each in taps)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Computation):
            return NotImplemented
        numbers: dict[Hashable, int] = {}
        return self._meaning(numbers) == other._meaning(numbers)

    def _meaning(self, numbers: dict[Hashable, int]) -> tuple[object, ...]:
        """All but the title. Vectors that are computed alike get the same one of the `numbers`."""

        def number(operation: Operation, sources: list[int]) -> int:
            if operation.operator in ("sum", "product"):
                sources = sorted(sources)
            # Adding 0 makes -0.0 into 0.0.
            arrays = tuple((each.shape, (each + 0.0).tobytes()) for each in operation.arrays)
            key = operation.operator, tuple(sources), arrays, operation.error
            return numbers.setdefault(key, -1 - len(numbers))  # The inputs' numbers are from 0 up.

        programs = [
            each and (each.inputs, interpret(each, range(each.inputs), number))
            for each in (self.start, self.step, self.output)
        ]
        signs = None if self.signs is None else self.signs.tolist()
        return self.alphabet, self.classes, self.mealy, self.padding, self.double, signs, programs


def stored(network: Computation) -> tuple[dict[str, object], dict[str, NDArray[np.generic]]]:
    """A computation as JSON data and named arrays."""
    arrays: dict[str, NDArray[np.generic]] = {}
    if network.signs is not None:
        arrays["signs"] = network.signs
    programs = {}
    for name in ("start", "step", "output"):
        if (program := getattr(network, name)) is None:
            continue
        rows = []
        for place, (operator, sources, own, error) in enumerate(program.operations):
            rows.append((operator, sources, len(own), error))
            arrays |= {f"{name}.{place}.{_ARRAY_NAMES[at]}": each for at, each in enumerate(own)}
        programs[name] = {"inputs": program.inputs, "operations": rows, "results": program.results}
    fields = "alphabet", "classes", "mealy", "double", "padding", "title"
    return {name: getattr(network, name) for name in fields} | {"programs": programs}, arrays


def restored(data: Mapping[str, Any], arrays: Arrays) -> Computation:
    """The inverse of `stored`. Malformed contents raise ValueError, TypeError or LookupError."""
    programs = {}
    for name, held in data["programs"].items():
        program = Program(int(held["inputs"]))
        for place, (operator, sources, count, error) in enumerate(held["operations"]):
            own = [arrays[f"{name}.{place}.{role}"] for role in _ARRAY_NAMES[:count]]
            program.add(operator, *sources, arrays=own, error=error)
        programs[name] = program.giving(*held["results"])
    return Computation(
        alphabet=tuple(map(str, data["alphabet"])),
        output=programs["output"],
        start=programs.get("start"),
        step=programs.get("step"),
        classes=tuple(map(str, data["classes"])),
        signs=np.asarray(arrays["signs"], bool) if "signs" in arrays else None,
        mealy=bool(data["mealy"]),
        padding=tuple(map(int, data["padding"])),
        double=bool(data["double"]),
        title=str(data["title"]),
    )


@runtime_checkable
class DescribedModel(Protocol):
    """A model that says what it computes, so that it can be proved on its weights.

    Examples
    --------
    >>> sample = dmmkit.Sample.from_strings(["0", "1"], [False, True])
    >>> isinstance(dmmkit.make_learner("idnn").fit(sample, 0), dmmkit.DescribedModel)
    True
    """

    def computation(self) -> Computation:
        """Describe the network, with its weights as they are now.

        Returns
        -------
        Computation

        Raises
        ------
        LearnerError
            If the model does something that no operation describes. The message says what.

        Examples
        --------
        >>> sample = dmmkit.Sample.from_strings(["0", "1"], [False, True])
        >>> dmmkit.make_learner("idnn", depth=1).fit(sample, 0).computation().depth
        1
        """
