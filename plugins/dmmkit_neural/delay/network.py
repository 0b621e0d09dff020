"""`DelayNetwork`: a trained feed-forward network with delay lines, and its form in a model file.

Each layer reads a delay line that holds the last outputs of the layer below; a place on a line is a
"tap". An IDNN has a line only after its input, and an NNFIR has lines after hidden layers too.
Either is evaluated by unrolling it in time, at only those delays that a nonzero weight reaches. So
pruned taps cost nothing, and neither do the symbols before a string's last `depth`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import (
    Architecture,
    Computation,
    History,
    Layer,
    LearnerError,
    Program,
    Strings,
    WeightMap,
    WindowBounds,
    WindowedModel,
    computed_model,
    limits,
)
from dmmkit_neural.checks import checked_array
from dmmkit_neural.limits import CONNECTIONS

Floats = NDArray[np.float64]
Delays = NDArray[np.int64]
Words = Iterable[Iterable[object]]
_CHUNK_VALUES = 2**17  # Strings are scored in chunks whose values fit the processor's cache.
_TANH_ERROR = 1e-14  # Libraries promise a few units in the last place, about 1e-15.


def no_history() -> History:
    return History(np.zeros(0, np.int64), np.zeros(0), np.zeros(0), converged=False)


class _UnrolledLayer(NamedTuple):
    """One layer, with the delays at which it and the layer below must be computed."""

    taps: Delays
    """The taps that have a weight other than zero."""
    delays: Delays
    """The delays at which the layer below is needed."""
    reads: NDArray[np.int64]
    """For each delay of this layer and each of its `taps`, a position in `delays`."""
    matrix: Floats
    biases: Floats
    line: Floats | None
    empty_steps: int
    """The places of the line that the empty string fills: 1, unless it is the input's line."""

    def with_line_start(self, values: Floats, lengths: NDArray[np.int64]) -> Floats:
        """Put the delay line's first contents in the places that a string has not reached."""
        if self.line is not None:
            ages = self.delays - np.maximum(lengths, self.empty_steps)[:, None]
            values[ages >= 0] = self.line[np.minimum(ages[ages >= 0], len(self.line) - 1)]
        return values

    def sums(self, values: Floats) -> Floats:
        """Turn `values[string, delay, unit below]` into this layer's net inputs, indexed alike."""
        if len(self.reads) > 1:
            values = values.take(self.reads, axis=1)
        rows = len(values) * len(self.reads)
        product = values.reshape(rows, len(self.matrix)) @ self.matrix + self.biases
        return product.reshape(len(values), len(self.reads), len(self.biases))


@dataclass(frozen=True, eq=False, repr=False)
class DelayNetwork:
    """A trained delay network, as `IDNN.fit` and `NNFIR.fit` return it.

    Attributes
    ----------
    alphabet : tuple of str
        The symbols that it reads.
    codes : ndarray
        The input vector of each symbol, made of -1, 0 and 1.
    activation : {"logistic", "tanh"}
        The function of the hidden units. The output unit is always logistic.
    weights, biases : tuple of ndarray
        For each layer, `weights[unit, delay, unit below]` and `biases[unit]`.
    lines : tuple of ndarray or None
        For each layer, what its delay line holds at the start, as `line[age, unit below]`. The
        last row serves for all greater ages. None is what endless padding would leave there,
        padding being the alphabet's first symbol.
    history : History
        The training curve.

    Examples
    --------
    >>> from dmmkit_neural.delay import IDNN
    >>> network = IDNN(depth=3, prior="u0 ^ u2", epochs=0).fit(dmmkit.sample("u0 ^ u2"))
    >>> network.depth, network.taps, network.name
    (3, (3, 1), 'IDNN')
    """

    alphabet: tuple[str, ...]
    codes: Floats
    activation: Literal["logistic", "tanh"]
    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]
    lines: tuple[Floats | None, ...]
    history: History = field(default_factory=no_history)

    @property
    def taps(self) -> tuple[int, ...]:
        """The number of taps on each layer's delay line."""
        return tuple(weights.shape[1] for weights in self.weights)

    @property
    def hidden(self) -> tuple[int, ...]:
        """The number of units in each hidden layer."""
        return tuple(len(weights) for weights in self.weights[:-1])

    @property
    def depth(self) -> int:
        """How many of the last symbols the network reads."""
        return sum(self.taps) - len(self.taps) + 1

    @property
    def name(self) -> str:
        """It is an NNFIR if a hidden layer has a delay line, and otherwise an IDNN."""
        return "NNFIR" if self.depth > self.taps[0] else "IDNN"

    @property
    def learner(self) -> str:
        """The name of the learner that can restore this network from a file."""
        return self.name.lower()

    @property
    def chosen(self) -> dict[str, object]:
        """The learner's settings that give this network's shape."""
        if self.start_window is not None:
            start = "padding"
        elif any(line is not None and line.any() for line in self.lines):
            start = "learned"
        else:
            start = "zero"
        delays = tuple(taps - 1 for taps in self.taps)
        return {"depth": self.depth, "hidden": self.hidden, "delays": delays, "start": start}

    def count_weights(self, biases: bool = False) -> int:
        """Count the weights, pruned ones included.

        Parameters
        ----------
        biases : bool, default False
            Count the biases too. Clouse et al. leave them out.

        Returns
        -------
        int
        """
        return sum(array.size for array in self.weights + (self.biases if biases else ()))

    @property
    def start_window(self) -> tuple[int, ...] | None:
        """The symbol numbers, oldest first, that the network seems to have read at the start.

        It is None if the first contents of the lines are not those that some symbols would leave.
        """
        line, *inner = self.lines
        if any(other is not None for other in inner):
            return None
        if line is None:
            return (0,) * self.depth
        matches = (line[:, None] == self.codes).all(axis=2)
        if not matches.any(axis=1).all():
            return None
        return tuple(matches.argmax(axis=1).take(range(self.depth), mode="clip")[::-1].tolist())

    def line_contents(self, layer: int) -> Floats:
        """Return `lines[layer]`, or if that is None, the one row that endless padding leaves."""
        if (line := self.lines[layer]) is not None:
            return line
        values = self.codes[0]
        for weights, biases in zip(self.weights[:layer], self.biases, strict=False):
            values = self._squashed(weights.sum(axis=1) @ values + biases)
        return values[None]

    @property
    def live_delays(self) -> NDArray[np.int64]:
        """The delays of the inputs that some path of nonzero weights joins to the output."""
        return self._unrolled()[0].delays

    def predict(self, strings: Words) -> NDArray[np.bool_]:
        """Say whether the network accepts each string.

        Parameters
        ----------
        strings : iterable of strings
            Each is text, or a sequence of symbols.

        Returns
        -------
        ndarray of bool

        Examples
        --------
        >>> from dmmkit_neural.delay import IDNN
        >>> network = IDNN(prior="u0 ^ u2", epochs=0).fit(dmmkit.sample("u0 ^ u2"))
        >>> network.predict(["100", "101"]).tolist()
        [True, False]
        """
        return self.scores(strings) > 0

    def outputs(self, strings: Words) -> Floats:
        """Return the output unit's value, from 0 to 1, for each string given as to `predict`."""
        return _logistic(self.scores(strings))

    def scores(self, strings: Words) -> Floats:
        """Return the output unit's net input for each string. The network accepts above 0."""
        packed = Strings.of(strings, self.alphabet)
        return self._scores(lambda rows, at: symbols_at(packed, at, rows), packed.lengths)

    def window_outputs(self, windows: NDArray[np.integer], lengths: NDArray[np.int64]) -> Floats:
        """Return `outputs` for strings given as `windows[string, delay]`, with 0 before a start."""
        return _logistic(self._scores(lambda rows, at: windows[rows, at], lengths))

    def _scores(
        self, symbols: Callable[[slice, Delays], NDArray[np.integer]], lengths: NDArray[np.int64]
    ) -> Floats:
        """Score in chunks. `symbols(rows, delays)` fetches those strings' symbols at the delays."""
        scores, layers = np.empty(len(lengths)), self._unrolled()
        widest = max(len(unrolled.reads) * max(unrolled.matrix.shape) for unrolled in layers)
        size = max(1, _CHUNK_VALUES // widest)
        for rows in (slice(begin, begin + size) for begin in range(0, len(lengths), size)):
            values = self.codes.take(symbols(rows, layers[0].delays), axis=0)
            for unrolled in layers:
                sums = unrolled.sums(unrolled.with_line_start(values, lengths[rows]))
                values = self._squashed(sums)
            scores[rows] = sums[:, 0, 0]
        return scores

    def window_bounds(self, windows: NDArray[np.int32]) -> WindowBounds:
        """Bound the score over windows in which some symbols are unknown, for extraction."""
        model = computed_model(self.computation())
        assert isinstance(model, WindowedModel)
        return model.window_bounds(windows)

    def computation(self) -> Computation:
        """Describe the network as plain data, which is what proofs are about."""
        program, start = Program(), self.start_window
        squash = "tanh" if self.activation == "tanh" else "sigmoid"
        values = program.add("lookup", arrays=[self.codes])
        for layer, unrolled in enumerate(self._unrolled()):
            if layer:
                values = program.add(squash, values, error=_TANH_ERROR)
            line = [] if start or unrolled.line is None else [unrolled.line]
            if line or not layer or unrolled.taps.any():
                values = program.add("delay", values, arrays=[unrolled.taps, *line])
            values = program.add("affine", values, arrays=[unrolled.matrix, unrolled.biases[None]])
        return Computation(
            self.alphabet, program.giving(values), padding=(start or ())[::-1], double=True,
            title=f"an {self.name} of depth {self.depth}",
        )  # fmt: skip

    def _unrolled(self) -> list[_UnrolledLayer]:
        """Unroll from the output down. The result is not cached, since users may edit weights."""
        layers, needed = [], np.zeros(1, np.int64)
        for layer in reversed(range(len(self.weights))):
            weights = self.weights[layer]
            live = np.flatnonzero(weights.any(axis=(0, 2)))
            live = live if live.size else np.zeros(1, np.int64)
            wanted = needed[:, None] + live
            needed = np.unique(wanted)
            matrix = weights[:, live].reshape(len(weights), len(live) * weights.shape[2]).T.copy()
            reads, rest = np.searchsorted(needed, wanted), (self.biases[layer], self.lines[layer])
            layers.append(_UnrolledLayer(live, needed, reads, matrix, *rest, min(layer, 1)))
        return layers[::-1]

    def _squashed(self, sums: Floats) -> Floats:
        return np.tanh(sums) if self.activation == "tanh" else _logistic(sums)

    def to_idnn(self) -> "DelayNetwork":
        """Copy each hidden layer down the input line, once for each delay, as Clouse et al. do.

        Returns
        -------
        DelayNetwork
            An IDNN that agrees with this network on strings that fill the window. It agrees on
            shorter ones too if this network has a `start_window`.

        Raises
        ------
        LimitError
            If the IDNN would have too many connections.

        Examples
        --------
        >>> from dmmkit_neural.delay import NNFIR
        >>> NNFIR(delays=(2, 2), epochs=0).fit(dmmkit.sample("u0 ^ u4")).to_idnn().taps
        (5, 1, 1)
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
        """Describe the layers and their weights, for drawing."""
        units = [self.codes.shape[1], *self.hidden, 1]
        hidden = "tanh" if self.activation == "tanh" else "sigmoid"
        activations = ["", *[hidden] * len(self.hidden), "sigmoid"]
        maps = []
        for layer, weights in enumerate(self.weights):
            if layer and weights.shape[1] == 1:
                title = "Output" if layer == len(self.hidden) else f"Hidden layer {layer + 1}"
                maps.append(WeightMap(f"{title} weights", weights[:, 0]))
                continue
            title = f"Taps of hidden layer {layer}" if layer else "Tap weights"
            if weights.shape[2] == 1:
                maps.append(WeightMap(title, weights[:, :, 0], by_tap=True))
            else:
                norms = np.linalg.norm(weights, axis=2)
                maps.append(WeightMap(f"{title} (norms)", norms, by_tap=True))
        layers = tuple(map(Layer, units, activations, (*self.taps, 1)))
        return Architecture(self.name, layers, tuple(maps))

    def to_arrays(self) -> tuple[dict[str, object], dict[str, Floats]]:
        """Return the JSON data and the named arrays that a model file holds."""
        arrays = {"codes": self.codes}
        for name in ("weights", "biases", "lines"):
            for layer, array in enumerate(getattr(self, name)):
                if array is not None:
                    arrays[f"{name}.{layer}"] = np.ascontiguousarray(array)
        data = {"alphabet": list(self.alphabet), "activation": self.activation}
        return data | {"layers": len(self.weights)}, arrays

    @classmethod
    def from_arrays(
        cls, data: Mapping[str, object], arrays: Mapping[str, NDArray[np.generic]]
    ) -> "DelayNetwork":
        """Rebuild a network from what `to_arrays` gave. Anything malformed is a LearnerError."""
        symbols, activation, n_layers = map(data.get, ("alphabet", "activation", "layers"))
        if not (symbols and isinstance(symbols, list) and activation in ("logistic", "tanh")):
            raise LearnerError("The model lacks a valid alphabet or activation.")
        if not isinstance(n_layers, int) or n_layers < 1:
            raise LearnerError("The model lacks a valid number of layers.")
        alphabet = Strings([], [0], symbols).alphabet
        codes = checked_array(arrays, "codes", (len(alphabet), None))
        weights: list[Floats] = []
        biases, lines, width = [], [], codes.shape[1]
        for layer in range(n_layers):
            units = 1 if layer == n_layers - 1 else None
            weights.append(checked_array(arrays, f"weights.{layer}", (units, None, width)))
            width, name = len(weights[-1]), f"lines.{layer}"
            biases.append(checked_array(arrays, f"biases.{layer}", (width,)))
            shape = (None, weights[-1].shape[2])
            lines.append(checked_array(arrays, name, shape) if name in arrays else None)
        if not np.isin(codes, (-1, 0, 1)).all():
            raise LearnerError("The model's input codes must be -1, 0 or 1.")
        if any(array is not None and not array.size for array in weights + lines):
            raise LearnerError("The model has an empty layer or delay line.")
        check_size([array.shape for array in weights])
        return cls(alphabet, codes, activation, tuple(weights), tuple(biases), tuple(lines))

    def __repr__(self) -> str:
        sizes = "-".join(map(str, (self.taps[0] * self.codes.shape[1], *self.hidden, 1)))
        return f"<{self.name} {sizes} of depth {self.depth}, {self.count_weights():,} weights>"


def symbols_at(strings: Strings, delays: Delays, rows: slice = slice(None)) -> NDArray[np.int32]:
    """Fetch each string's symbol at each delay. Before the string's start, that is symbol 0."""
    places = strings.offsets[1:][rows, None] - 1 - delays
    inside = places >= strings.offsets[:-1][rows, None]
    if not strings.symbols.size:
        return np.zeros(places.shape, np.int32)
    return strings.symbols.take(places, mode="clip") * inside


def check_size(shapes: Sequence[tuple[int, ...]]) -> None:
    """Refuse layers, each given as `(units, taps, units below)`, that unroll to too much."""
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
