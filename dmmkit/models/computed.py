"""Models that run a `Computation` on numpy alone: saved PyTorch networks, and state dicts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.machine import Kind
from dmmkit.data.alphabets import BINARY
from dmmkit.data.strings import Strings
from dmmkit.errors import LearnerError
from dmmkit.models.bounds import Range, Unrolled, bias_of, product, program_bounds, squashed
from dmmkit.models.computation import Computation, Numbers, Operation, Program
from dmmkit.models.protocols import Words
from dmmkit.models.stateful import States, Symbols
from dmmkit.models.windowed import WindowBounds

_BLOCK_VALUES = 2**15
"""Hidden values that one step computes. More would fall out of the CPU's cache."""


class NetworkBase:
    """A base for a model that has `raw_scores`, and reads them as a `Computation` does."""

    alphabet: tuple[str, ...]
    classes: tuple[str, ...] = BINARY
    mealy = False
    signs: NDArray[np.bool_] | None = None

    @property
    def kind(self) -> Kind:
        return "mealy" if self.mealy else "dfa" if self.classes == BINARY else "moore"

    def raw_scores(self, strings: Strings) -> States:
        """A row for each string, as a computation's `output` gives it."""
        raise NotImplementedError

    def _by_class(self, raw: States) -> States:
        """A column for each class. A set's score is the least margin by which it is the set."""
        if self.signs is None:
            return raw if raw.shape[1] > 1 else np.hstack([np.zeros_like(raw), raw])
        margins = [np.where(row, raw, -raw).min(axis=1) for row in self.signs]
        others = [np.zeros(len(raw))] * (len(self.classes) - len(margins))
        return np.column_stack(margins + others)

    def as_output(self, raw: States) -> States:
        """As `StatefulModel.output` gives them."""
        scores = self._by_class(raw)
        return scores[:, 1] - scores[:, 0] if self.classes == BINARY else scores

    def scores(self, strings: Words) -> States:
        return self._by_class(self.raw_scores(Strings.of(strings, self.alphabet)))

    def predict(self, strings: Words) -> NDArray[np.bool_]:
        best = self.scores(strings).argmax(axis=1)
        return best == 1 if self.classes == BINARY else np.array(self.classes)[best]


class _ComputedModel(NetworkBase):
    def __init__(self, network: Computation) -> None:
        self.network, self.alphabet = network, network.alphabet
        self.classes, self.signs = network.classes, network.signs
        self.mealy = network.mealy

    def computation(self) -> Computation:
        return self.network

    def __repr__(self) -> str:
        return f"<{self.network.title}>"


class ComputedRecurrence(_ComputedModel):
    def __init__(self, network: Computation) -> None:
        super().__init__(network)
        assert network.start is not None and network.step is not None
        self._start, self._step = network.start, network.step
        self._widths = [part.shape[1] for part in _run(self._start, [], np.zeros(1, np.intp))]

    def start(self) -> States:
        return np.hstack(_run(self._start, [], np.zeros(1, np.intp)))[0]

    def step(self, states: States, symbols: Symbols) -> States:
        return np.hstack(_run(self._step, self.parts(states), np.asarray(symbols)))

    def output(self, states: States) -> States:
        return self.as_output(self._read(self.parts(states)))

    def parts(self, states: States) -> list[Numbers]:
        """The vectors of which each row is made. It may have more axes between."""
        return np.split(states, np.cumsum(self._widths)[:-1], axis=-1)

    def step_bounds(self, low: States, high: States, symbols: Symbols) -> Range:
        return program_bounds(self._step, self._ranges(low, high), symbols)

    def output_bounds(self, low: States, high: States) -> Range:
        symbols = np.zeros(len(low), np.intp)
        least, most = program_bounds(self.network.output, self._ranges(low, high), symbols)
        return (least[:, 0], most[:, 0]) if least.shape[1] == 1 else (least, most)

    def _ranges(self, low: States, high: States) -> list[Range]:
        return list(zip(*(self.parts(each.astype(float)) for each in (low, high)), strict=True))

    def _read(self, parts: list[Numbers]) -> Numbers:
        return _run(self.network.output, parts, np.zeros(len(parts[0]), np.intp))[0]

    def raw_scores(self, strings: Strings) -> States:
        order, size = np.argsort(-strings.lengths, kind="stable"), _BLOCK_VALUES // self._widths[0]
        blocks = [
            self._longest_first(strings, each)
            for each in np.split(order, range(size + 1, len(order), size + 1))
        ]
        return np.concatenate(blocks)[np.argsort(order)]

    def _longest_first(self, strings: Strings, which: NDArray[np.intp]) -> Numbers:
        lengths, starts = strings.lengths[which], strings.offsets[which]
        parts = self.parts(np.tile(self.start(), (len(which), 1)))
        for time, count in enumerate(np.searchsorted(-lengths, -np.arange(lengths.max(initial=0)))):
            symbols = strings.symbols[starts[:count] + time]
            after = _run(self._step, [part[:count].copy() for part in parts], symbols)
            for part, new in zip(parts, after, strict=True):
                part[:count] = new
        return self._read(parts)


class ComputedWindow(_ComputedModel):
    def __init__(self, network: Computation) -> None:
        super().__init__(network)
        self.unrolled, self.depth = Unrolled(network), network.depth

    @property
    def start_window(self) -> tuple[int, ...] | None:
        operations, padding = self.network.output.operations, self.network.padding
        if any(each.operator == "delay" and each.arrays[1:] for each in operations):
            return None
        return (*padding, *[0] * self.depth)[self.depth - 1 :: -1]

    def window_bounds(self, windows: NDArray[np.int32]) -> WindowBounds:
        return self.unrolled.bounds(windows)

    def raw_scores(self, strings: Strings) -> States:
        """The middle of each string's bounds."""
        lengths, blocks = np.minimum(strings.lengths, self.depth), []
        for length in np.unique(np.append(lengths, 0)):
            places = strings.offsets[1:][lengths == length, None] + np.arange(-length, 0)
            low, high, _ = self.window_bounds(strings.symbols[places])
            blocks.append((low + high) / 2 if low.ndim == 2 else (low + high)[:, None] / 2)
        return np.concatenate(blocks)[np.argsort(np.argsort(lengths, kind="stable"))]


def computed_model(network: Computation) -> ComputedRecurrence | ComputedWindow:
    """The model that a computation describes, once it has been seen to run."""
    try:
        model = ComputedWindow(network) if network.step is None else ComputedRecurrence(network)
        if not all(np.isfinite(array).all() for array in network.stored()[1].values()):
            raise ValueError("some weights are not finite")
        shape = model.scores([network.alphabet[-1:] * 2]).shape
        if shape != (1, len(network.classes)):
            raise ValueError(f"it gives {shape[1]} scores for {len(network.classes)} classes")
    except (ValueError, TypeError, LookupError, AssertionError) as error:
        raise LearnerError(f"The network's parts do not fit together: {error}.") from error
    return model


@np.errstate(over="ignore", invalid="ignore")  # As in PyTorch, a state may overflow in silence.
def _run(program: Program, inputs: Sequence[Numbers], symbols: Symbols) -> list[Numbers]:
    values = list(inputs)
    for operation in program.operations:
        values.append(_value(operation, [values[each] for each in operation.sources], symbols))
    return [values[each] for each in program.results]


def _value(operation: Operation, inputs: list[Numbers], symbols: Symbols) -> Numbers:
    match operation.operator, inputs:
        case "lookup", []:
            return operation.arrays[0][symbols]
        case "affine", [first, *others]:
            weights, biases = operation.arrays
            joined = np.concatenate(inputs, axis=1) if others else first
            return product(joined, weights, symbols) + bias_of(biases, symbols)
        case "tanh" | "sigmoid" | "relu", [values]:
            return squashed(operation.operator, values)
        case "softmax", [values]:
            powers = np.exp(values - values.max(axis=1, keepdims=True))
            return powers / powers.sum(axis=1, keepdims=True)
        case "sum", [one, other]:
            return one + other
        case "product", [one, other]:
            return one * other
        case "blend", [gate, one, other]:
            return other + gate * (one - other)
    raise ValueError(f"the operation {operation.operator} is out of place")
