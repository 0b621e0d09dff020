"""`DelayNetwork`: a trained IDNN or NNFIR, with its outputs, their bounds and its file form.

An IDNN is an NNFIR whose later layers have one tap each. Either is evaluated by unrolling it in
time, at only those delays that a nonzero weight reaches, so pruned taps cost nothing.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import (
    UNKNOWN,
    Architecture,
    History,
    Layer,
    LearnerError,
    SampleError,
    Strings,
    WeightMap,
    WindowBounds,
    limits,
)
from dmmkit_neural.checks import checked_array
from dmmkit_neural.limits import CONNECTIONS

Floats = NDArray[np.float64]
_CHUNK_VALUES = 2**17
_ROUNDING = 2.0**-52
_TANH_ERROR = 1e-14  # Libraries promise a few units in the last place, about 1e-15.


def no_history() -> History:
    return History(np.zeros(0, np.int64), np.zeros(0), np.zeros(0), converged=False)


class _Stage(NamedTuple):
    """One layer, unrolled."""

    delays: NDArray[np.int64]
    """The delays at which the layer below is needed."""
    reads: NDArray[np.int64]
    """For each delay of this layer and each of its live taps, a position in `delays`."""
    matrix: Floats
    biases: Floats
    line: Floats | None
    empty_steps: int
    """The steps that the empty string drives: above the inputs, delay 0 is always computed."""

    def started(self, values: Floats, lengths: NDArray[np.int64], scale: float = 1) -> Floats:
        """Put the delay line's first contents in the places that a string has not reached."""
        if self.line is not None:
            ages = self.delays - np.maximum(lengths, self.empty_steps)[:, None]
            values[ages >= 0] = scale * self.line[np.minimum(ages[ages >= 0], len(self.line) - 1)]
        return values

    def sums(self, values: Floats, matrix: Floats) -> Floats:
        if len(self.reads) > 1:
            values = values.take(self.reads, axis=1)
        rows = len(values) * len(self.reads)
        product = values.reshape(rows, len(matrix)) @ matrix
        return product.reshape(len(values), len(self.reads), len(self.biases))


@dataclass(frozen=True, eq=False, repr=False)
class DelayNetwork:
    alphabet: tuple[str, ...]
    codes: Floats
    """The input vector of each symbol, of -1, 0 and 1."""
    activation: Literal["logistic", "tanh"]
    """Of the hidden units. The output unit is logistic, and its net input is the score."""
    weights: tuple[Floats, ...]
    """For each layer, `weights[unit, delay, unit below]`."""
    biases: tuple[Floats, ...]
    lines: tuple[Floats | None, ...]
    """For each layer, what the delay line that feeds it holds at the start: `line[age, unit]`, the
    last row serving for all greater ages. None is what it would hold after endless padding."""
    history: History = field(default_factory=no_history)

    @property
    def taps(self) -> tuple[int, ...]:
        return tuple(weights.shape[1] for weights in self.weights)

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(len(weights) for weights in self.weights[:-1])

    @property
    def depth(self) -> int:
        return sum(self.taps) - len(self.taps) + 1

    @property
    def name(self) -> str:
        return "NNFIR" if self.depth > self.taps[0] else "IDNN"

    @property
    def learner(self) -> str:
        return self.name.lower()

    def count_weights(self, biases: bool = False) -> int:
        """The paper's counts leave the biases out."""
        return sum(array.size for array in self.weights + (self.biases if biases else ()))

    @cached_property
    def start_window(self) -> tuple[int, ...] | None:
        line, *inner = self.lines
        if any(other is not None for other in inner):
            return None
        if line is None:
            return (0,) * self.depth
        matches = (line[:, None] == self.codes).all(axis=2)
        if not matches.any(axis=1).all():
            return None
        return tuple(matches.argmax(axis=1).take(range(self.depth), mode="clip")[::-1].tolist())

    @property
    def live_delays(self) -> NDArray[np.int64]:
        """The delays of the inputs that some path of nonzero weights joins to the output."""
        return self._stages[0].delays

    def predict(self, strings: Iterable[Any]) -> NDArray[np.bool_]:
        return self.scores(strings) > 0

    def outputs(self, strings: Iterable[Any]) -> Floats:
        """The output unit's value for each string, between 0 and 1."""
        return _logistic(self.scores(strings))

    def scores(self, strings: Iterable[Any]) -> Floats:
        packed = Strings.of(strings, self.alphabet)
        return self._scores(lambda rows: symbols_at(packed, self.live_delays, rows), packed.lengths)

    def window_outputs(self, windows: NDArray[Any], lengths: NDArray[np.int64]) -> Floats:
        """`outputs` from each string's symbols by delay, with 0 before its start."""
        return _logistic(self._scores(lambda rows: windows[rows, self.live_delays], lengths))

    def _scores(self, symbols: Callable[[slice], Any], lengths: NDArray[np.int64]) -> Floats:
        scores = np.empty(len(lengths))
        for rows in self._chunks(len(lengths)):
            values = self.codes.take(symbols(rows), axis=0)
            for stage in self._stages:
                sums = stage.sums(stage.started(values, lengths[rows]), stage.matrix) + stage.biases
                values = self._squashed(sums)
            scores[rows] = sums[:, 0, 0]
        return scores

    def window_bounds(self, windows: NDArray[np.int32]) -> WindowBounds:
        windows = np.asarray(windows)
        if (
            windows.ndim != 2
            or windows.dtype.kind not in "iu"
            or not ((windows >= UNKNOWN) & (windows < len(self.alphabet))).all()
        ):
            raise SampleError("Windows must be a matrix of positions in the alphabet, or UNKNOWN.")
        low, high = np.empty((2, len(windows)))
        loosest = np.zeros(len(windows), np.int64)
        for rows in self._chunks(len(windows)):
            low[rows], high[rows], loosest[rows] = self._bounds(windows[rows])
        return WindowBounds(low, high, loosest)

    def _bounds(self, windows: NDArray[np.int32]) -> tuple[Floats, Floats, Any]:
        """Interval arithmetic on centres and radii, each radius widened by what rounding can do."""
        count, length = windows.shape
        lengths, delays = np.full(count, length), self._stages[0].delays
        symbols = np.zeros((count, len(delays)), np.int32)
        symbols[:, delays < length] = windows[:, length - 1 - delays[delays < length]]
        least, most = self.codes.min(axis=0), self.codes.max(axis=0)
        # UNKNOWN is -1, and so picks the added row.
        centre = np.vstack([self.codes, (most + least) / 2])[symbols]
        radius = np.vstack([0 * self.codes, (most - least) / 2])[symbols]
        radii = []
        for stage, margin in zip(self._stages, self._margins, strict=True):
            centre = stage.sums(stage.started(centre, lengths), stage.matrix) + stage.biases
            reach = stage.sums(stage.started(radius, lengths, 0), np.abs(stage.matrix)) + margin
            radii.append((radius, reach))
            low, high = centre - reach, centre + reach
            least, most = self._squashed(low), self._squashed(high)
            centre, radius = (most + least) / 2, np.abs(most - least) / 2 + _TANH_ERROR
        loosest: Any = 0
        if (symbols == UNKNOWN).any():
            loosest = length - 1 - delays[self._blame(radii).argmax(axis=1)]
        return low[:, 0, 0], high[:, 0, 0], loosest

    def _blame(self, radii: list[tuple[Floats, Floats]]) -> Floats:
        """Share out the width of the score's range, layer by layer, down to the taps."""
        blame = np.ones_like(radii[-1][1])
        for stage, (radius, reach) in zip(self._stages[::-1], radii[::-1], strict=True):
            shares = (blame / np.maximum(reach, 1e-200)) @ np.abs(stage.matrix).T
            shares = shares.reshape(len(radius), *stage.reads.shape, radius.shape[2])
            blame = np.zeros_like(radius)
            if len(stage.reads) == 1:
                blame += shares[:, 0]
            else:
                for tap, reads in enumerate(stage.reads.T):
                    blame[:, reads] += shares[:, :, tap]
            blame *= radius
        return blame.sum(axis=2)

    @cached_property
    def _margins(self) -> list[Floats]:
        """For each unit, a bound on the rounding errors of its sum in `scores` and `_bounds`.

        A sum of n terms, taken in any order, is off by less than n roundings of the sum of their
        sizes. Three such sums are involved: the score, the centre and the radius.
        """
        margins = []
        for stage in self._stages:
            largest = 1 if stage.line is None else max(1, np.abs(stage.line).max())
            size = largest * np.abs(stage.matrix).sum(axis=0) + np.abs(stage.biases)
            underflow = np.finfo(float).tiny * (size > 0)
            margins.append(4 * (len(stage.matrix) + 4) * (_ROUNDING * size + underflow))
        return margins

    @cached_property
    def _stages(self) -> list[_Stage]:
        stages, needed = [], np.zeros(1, np.int64)
        for layer in reversed(range(len(self.weights))):
            weights = self.weights[layer]
            live = np.flatnonzero(weights.any(axis=(0, 2)))
            wanted = needed[:, None] + live
            needed = np.unique(wanted)
            matrix = weights[:, live].reshape(len(weights), len(live) * weights.shape[2]).T.copy()
            reads = np.searchsorted(needed, wanted)
            stages.append(
                _Stage(needed, reads, matrix, self.biases[layer], self.lines[layer], min(layer, 1))
            )
        return stages[::-1]

    def _chunks(self, count: int) -> Iterator[slice]:
        widest = max(len(stage.reads) * max(stage.matrix.shape) for stage in self._stages)
        size = max(1, _CHUNK_VALUES // widest)
        return (slice(begin, begin + size) for begin in range(0, count, size))

    def _squashed(self, sums: Floats) -> Floats:
        return np.tanh(sums) if self.activation == "tanh" else _logistic(sums)

    def to_idnn(self) -> "DelayNetwork":
        """The paper's section 3: copy each hidden layer down the input line, once for each delay.

        The IDNN agrees with this network on strings that fill the window, and on shorter ones too
        if this network has a `start_window`.
        """
        weights: list[Floats] = []
        biases, below = [], self.depth
        for tied, bias in zip(self.weights, self.biases, strict=True):
            units, taps, width = tied.shape
            copies = below - taps + 1
            CONNECTIONS.check(copies * units * below * width, "The IDNN would have {} connections")
            unrolled = np.zeros((copies, units, below, width))
            for delay in range(copies):
                unrolled[delay, :, delay : delay + taps] = tied
            weights.append(unrolled.reshape(copies * units, 1 if weights else below, -1))
            biases.append(np.tile(bias, copies))
            below = copies
        lines = (self.lines[0], *[None] * len(self.hidden))
        return replace(self, weights=tuple(weights), biases=tuple(biases), lines=lines)

    def architecture(self) -> Architecture:
        units = [self.codes.shape[1], *self.hidden, 1]
        hidden = "tanh" if self.activation == "tanh" else "sigmoid"
        activations = ["", *[hidden] * len(self.hidden), "sigmoid"]
        maps = []
        for layer, weights in enumerate(self.weights):
            title = f"Taps of hidden layer {layer}" if layer else "Tap weights"
            if layer and weights.shape[1] == 1:
                title = "Output" if layer == len(self.hidden) else f"Hidden layer {layer + 1}"
                maps.append(WeightMap(f"{title} weights", weights[:, 0]))
            elif weights.shape[2] == 1:
                maps.append(WeightMap(title, weights[:, :, 0], by_tap=True))
            else:
                norms = np.linalg.norm(weights, axis=2)
                maps.append(WeightMap(f"{title} (norms)", norms, by_tap=True))
        layers = tuple(map(Layer, units, activations, (*self.taps, 1)))
        return Architecture(self.name, layers, tuple(maps))

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        arrays = {"codes": self.codes}
        for name in ("weights", "biases", "lines"):
            for layer, array in enumerate(getattr(self, name)):
                if array is not None:
                    arrays[f"{name}.{layer}"] = np.ascontiguousarray(array)
        data = {"alphabet": list(self.alphabet), "activation": self.activation}
        return data | {"layers": len(self.weights)}, arrays

    @classmethod
    def from_arrays(
        cls, data: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> "DelayNetwork":
        symbols, activation, n_layers = map(data.get, ("alphabet", "activation", "layers"))
        if not (symbols and isinstance(symbols, list) and activation in ("logistic", "tanh")):
            raise LearnerError("The model lacks a valid alphabet or activation.")
        if not isinstance(n_layers, int) or n_layers < 1:
            raise LearnerError("The model lacks a valid number of layers.")
        alphabet = Strings([], [0], symbols).alphabet
        codes = checked_array(arrays, "codes", (len(alphabet), None))
        weights: list[Any] = []
        biases, lines, width = [], [], codes.shape[1]
        for layer in range(n_layers):
            units = 1 if layer == n_layers - 1 else None
            weights.append(checked_array(arrays, f"weights.{layer}", (units, None, width)))
            width, name = len(weights[-1]), f"lines.{layer}"
            biases.append(checked_array(arrays, f"biases.{layer}", (width,)))
            shape = (None, weights[-1].shape[2])
            lines.append(checked_array(arrays, name, shape) if name in arrays else None)
        if not (np.isin(codes, (-1, 0, 1)).all() and all(np.size(a) for a in weights + lines)):
            raise LearnerError("The model has an empty layer, or input codes past -1, 0 and 1.")
        check_size([array.shape for array in weights])
        parts = tuple(weights), tuple(biases), tuple(lines)
        return cls(alphabet, codes, activation, *parts)

    def __repr__(self) -> str:
        sizes = "-".join(map(str, (self.taps[0] * self.codes.shape[1], *self.hidden, 1)))
        return f"<{self.name} {sizes} of depth {self.depth}, {self.count_weights():,} weights>"


def symbols_at(strings: Strings, delays: NDArray[Any], rows: slice = slice(None)) -> NDArray[Any]:
    """For each string, the symbol at each delay. Before the string's start that is symbol 0."""
    places = strings.offsets[1:][rows, None] - 1 - delays
    inside = places >= strings.offsets[:-1][rows, None]
    if not strings.symbols.size:
        return np.zeros(places.shape, np.int32)
    return strings.symbols.take(places, mode="clip") * inside


def check_size(shapes: Sequence[tuple[int, ...]]) -> None:
    """Refuse layers, each `(units, taps, units below)`, that unroll to too much."""
    copies, unrolled = 1, 0
    for units, taps, width in reversed(shapes):
        unrolled += copies * units * taps * width
        copies += taps - 1
    limits.DEPTH.check(copies, "The network has depth {}")
    widest = max(max(units, taps * width) for units, taps, width in shapes)
    padded = widest * sum(units for units, _, _ in shapes)
    CONNECTIONS.check(max(unrolled, padded), "The network has {} connections")


def _logistic(sums: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * sums)
