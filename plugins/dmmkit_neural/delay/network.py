"""`DelayNetwork`: a trained feed-forward network with delay lines, and its form in a model file.

Each layer reads a delay line that holds the last outputs of the layer below; a place on a line is a
"tap". An input-delay network (IDNN) has a line only after its input, and a finite-impulse-response
network (NNFIR) has lines after hidden layers too. Either is evaluated by unrolling it in time, at
only those delays that a nonzero weight reaches. So pruned taps cost nothing, and neither do the
symbols before a string's last `depth`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

import dmmkit
from dmmkit import Architecture, History, Layer, LearnerError, Strings, WeightMap, limits
from dmmkit_neural.checks import Arrays, Data, checked_array
from dmmkit_neural.limits import CONNECTIONS
from dmmkit_neural.outputs import BINARY, TrainedNetwork, Words, count_outputs, stored_classes

Floats = NDArray[np.float64]
Delays = NDArray[np.int64]
_CHUNK_VALUES = 2**17  # Strings are scored in chunks whose values fit the processor's cache.
_TANH_ERROR = 1e-14  # Proofs allow for this error in tanh. Libraries promise about 1e-15.


def no_history() -> History:
    return History(np.zeros(0, np.int64), loss=np.zeros(0), error=np.zeros(0), converged=False)


class _UnrolledLayer(NamedTuple):
    taps: Delays  # The taps that have a weight other than zero.
    matrix: Floats  # Their weights, with a column for each unit.
    delays: Delays  # The delays at which the layer below is needed.
    reads: Delays  # For each delay of this layer and each of its `taps`, a position in `delays`.


@dataclass(frozen=True, eq=False, repr=False)
class DelayNetwork(TrainedNetwork):
    """A trained delay network, as `IDNN.fit` and `NNFIR.fit` return it.

    Attributes
    ----------
    alphabet, classes : tuple of str
        The symbols that it reads, and the labels that it gives.
    codes : ndarray
        The input vector of each symbol, made of -1, 0 and 1.
    activation : {"logistic", "tanh"}
        The function of the hidden units. Output units are always logistic.
    weights, biases : tuple of ndarray
        For each layer, `weights[unit, delay, unit below]` and `biases[unit]`. Delay 0 is newest.
    lines : tuple of ndarray or None
        For each layer, what its delay line holds at the start, as `line[age, unit below]`. The
        last row serves for all greater ages. None is what endless padding would leave there,
        padding being the alphabet's first symbol.
    mealy : bool
        Whether it was trained on traces, and so has no output for the empty string.
    history : History
        The training curve. Its loss is half the mean squared error.

    Examples
    --------
    >>> network = dmmkit.make_learner("idnn", epochs=0).fit(dmmkit.sample("u0 ^ u2"))
    >>> network.depth, network.taps, network.hidden
    (3, (3, 1), (32,))
    """

    alphabet: tuple[str, ...]
    codes: Floats
    activation: Literal["logistic", "tanh"]
    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]
    lines: tuple[Floats | None, ...]
    classes: tuple[str, ...] = BINARY
    mealy: bool = False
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
    def live_delays(self) -> Delays:
        """The delays of the inputs that some path of nonzero weights joins to the output."""
        return self._unrolled()[0].delays

    @property
    def learner(self) -> str:
        """It is "nnfir" if a hidden layer has a delay line, and otherwise "idnn"."""
        return "nnfir" if self.depth > self.taps[0] else "idnn"

    @property
    def chosen(self) -> dict[str, object]:
        """The learner's settings that give this network's shape."""
        start = "padding"
        if self.start_window is None:
            is_learned = any(line is not None and line.any() for line in self.lines)
            start = "learned" if is_learned else "zero"
        delays = tuple(taps - 1 for taps in self.taps)
        return {"depth": self.depth, "hidden": self.hidden, "delays": delays, "start": start}

    @property
    def start_window(self) -> tuple[int, ...] | None:
        """The symbol numbers, oldest first, that would leave the lines as they start, if any do."""
        line, *inner = self.lines
        held = self.codes[:1] if line is None else line
        is_symbol = (held[:, None] == self.codes).all(axis=2)  # For each age and symbol.
        if any(other is not None for other in inner) or not is_symbol.any(axis=1).all():
            return None
        newest_first = is_symbol.argmax(axis=1).take(range(self.depth), mode="clip")
        return tuple(newest_first[::-1].tolist())

    def count_weights(self, biases: bool = False) -> int:
        """Count the weights, pruned ones included.

        Parameters
        ----------
        biases : bool, default False
            Count the biases too. Clouse et al. leave them out.

        Returns
        -------
        int

        Examples
        --------
        >>> network = dmmkit.make_learner("idnn", hidden=4, epochs=0).fit(dmmkit.sample("u0 ^ u2"))
        >>> network.count_weights(), network.count_weights(biases=True)
        (16, 21)
        """
        return sum(array.size for array in self.weights + (self.biases if biases else ()))

    def outputs(self, strings: Words) -> Floats:
        """Compute the logistic function of `scores`, which is each output unit's value.

        Parameters
        ----------
        strings : Strings or iterable of words
            Strings over the network's alphabet.

        Returns
        -------
        ndarray
            For each string, a number that accepts above 0.5, or else a number for each class.

        Examples
        --------
        >>> network = dmmkit.make_learner("idnn", prior="u0 ^ u2").fit(dmmkit.sample("u0 ^ u2"))
        >>> network.outputs(["100", "101"]).round().tolist()
        [1.0, 0.0]
        """
        return logistic(self.scores(strings))

    def raw_scores(self, strings: Strings) -> Floats:
        scores, layers = np.empty((len(strings), len(self.biases[-1]))), self._unrolled()
        widest = max(len(layer.reads) * max(layer.matrix.shape) for layer in layers)
        squash = np.tanh if self.activation == "tanh" else logistic
        chunk = 1 + _CHUNK_VALUES // widest
        for begin in range(0, len(strings), chunk):
            rows = slice(begin, begin + chunk)
            # `values[string, delay, unit]` is the layer below, at the delays that are needed.
            values = self.codes.take(symbols_at(strings, layers[0].delays, rows), axis=0)
            lengths = strings.lengths[rows, None]
            for layer, biases, line in zip(layers, self.biases, self.lines, strict=True):
                if line is not None:  # It fills the places that a string has not reached.
                    ages = layer.delays - lengths
                    values[ages >= 0] = line.take(ages[ages >= 0], axis=0, mode="clip")
                inputs = values.take(layer.reads, axis=1) if len(layer.reads) > 1 else values
                sums = inputs.reshape(-1, len(layer.matrix)) @ layer.matrix + biases
                values = squash(sums).reshape(len(values), len(layer.reads), -1)
                lengths = lengths.clip(1)  # Hidden layers run once, even on the empty string.
            scores[rows] = sums
        return scores

    def _unrolled(self) -> list[_UnrolledLayer]:
        """Unroll from the output down. The result is not cached, since users may edit weights."""
        layers, needed = [], np.zeros(1, np.int64)
        for weights in reversed(self.weights):
            taps = live_taps(weights)
            wanted = needed[:, None] + taps
            needed = np.unique(wanted)
            matrix = weights[:, taps].reshape(len(weights), -1).T.copy()
            layers.append(_UnrolledLayer(taps, matrix, needed, np.searchsorted(needed, wanted)))
        return layers[::-1]

    def window_bounds(self, windows: NDArray[np.int32]) -> dmmkit.WindowBounds:
        """See `dmmkit.WindowedModel.window_bounds`."""
        model = dmmkit.computed_model(self.computation())
        assert isinstance(model, dmmkit.WindowedModel)
        return model.window_bounds(windows)

    def computation(self) -> dmmkit.Computation:
        """See `dmmkit.DescribedModel.computation`."""
        program, start = dmmkit.Program(), self.start_window
        squash = "tanh" if self.activation == "tanh" else "sigmoid"
        values = program.add("lookup", arrays=[self.codes])
        for index, layer in enumerate(self._unrolled()):
            if index:
                values = program.add(squash, values, error=_TANH_ERROR)
            line = self.lines[index]
            if line is not None and not start:  # A start window is given as the padding instead.
                values = program.add("delay", values, arrays=[layer.taps, line])
            elif index == 0 or layer.taps.any():  # A hidden layer needs no delay for tap 0 alone.
                values = program.add("delay", values, arrays=[layer.taps])
            values = program.add("affine", values, arrays=[layer.matrix, self.biases[index][None]])
        return dmmkit.Computation(
            self.alphabet, program.giving(values), classes=self.classes, mealy=self.mealy,
            padding=(start or ())[::-1], double=True,
            title=f"an {self.learner.upper()} of depth {self.depth}",
        )  # fmt: skip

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
        biases, copies_below = [], self.depth
        for shared, bias in zip(self.weights, self.biases, strict=True):
            units, taps, width = shared.shape
            copies = copies_below - taps + 1
            shape = copies, units, copies_below, width
            CONNECTIONS.check(math.prod(shape), "The IDNN would have {} connections")
            unrolled = np.zeros(shape)
            for delay in range(copies):
                unrolled[delay, :, delay : delay + taps] = shared
            # Only the first layer keeps its taps. A later one reads all the copies at one tap.
            weights.append(unrolled.reshape(copies * units, 1 if weights else copies_below, -1))
            biases.append(np.tile(bias, copies))
            copies_below = copies
        lines = (self.lines[0], *[None] * len(self.hidden))
        return replace(self, weights=tuple(weights), biases=tuple(biases), lines=lines)

    def architecture(self) -> Architecture:
        """See `dmmkit.DrawableModel.architecture`."""
        units = [self.codes.shape[1], *map(len, self.weights)]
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
        return Architecture(self.learner.upper(), layers, tuple(maps))

    def to_arrays(self) -> tuple[Data, dict[str, Floats]]:
        """Internal: the JSON data and the named arrays that `dmmkit.save_model` writes."""
        arrays = {"codes": self.codes}
        for name in ("weights", "biases", "lines"):
            for layer, array in enumerate(getattr(self, name)):
                if array is not None:
                    arrays[f"{name}.{layer}"] = np.ascontiguousarray(array)
        data = {"activation": self.activation, "layers": len(self.weights)}
        return self._stored_names() | data, arrays

    def __repr__(self) -> str:
        sizes = "-".join(map(str, (self.weights[0][0].size, *map(len, self.weights))))
        name = self.learner.upper()
        return f"<{name} {sizes} of depth {self.depth}, {self.count_weights():,} weights>"


def restored_network(data: Data, arrays: Arrays) -> DelayNetwork:
    """Rebuild a network from what its `to_arrays` gave. Anything malformed is a LearnerError."""
    classes, mealy = stored_classes(data)
    symbols, activation, n_layers = map(data.get, ("alphabet", "activation", "layers"))
    if not (symbols and isinstance(symbols, list) and activation in ("logistic", "tanh")):
        raise LearnerError("The model lacks a valid alphabet or activation.")
    if not isinstance(n_layers, int) or n_layers < 1:
        raise LearnerError("The model lacks a valid number of layers.")
    alphabet = Strings([], offsets=[0], alphabet=symbols).alphabet  # This checks the names.
    codes = checked_array(arrays, "codes", (len(alphabet), None))
    weights, biases, lines, below = [], [], [], codes.shape[1]
    for layer in range(n_layers):
        units = count_outputs(classes) if layer == n_layers - 1 else None
        line = f"lines.{layer}"
        weights.append(checked_array(arrays, f"weights.{layer}", (units, None, below)))
        lines.append(checked_array(arrays, line, (None, below)) if line in arrays else None)
        below = len(weights[-1])
        biases.append(checked_array(arrays, f"biases.{layer}", (below,)))
    if not np.isin(codes, (-1, 0, 1)).all():
        raise LearnerError("The model's input codes must be -1, 0 or 1.")
    if any(array is not None and not array.size for array in weights + lines):
        raise LearnerError("The model has an empty layer or delay line.")
    check_size([array.shape for array in weights])
    parameters = tuple(weights), tuple(biases), tuple(lines)
    return DelayNetwork(alphabet, codes, activation, *parameters, classes, mealy)


def live_taps(weights: Floats) -> Delays:
    """List a layer's taps that have a weight other than zero. If none has, list the first."""
    taps = np.flatnonzero(weights.any(axis=(0, 2)))
    return taps if taps.size else np.zeros(1, np.int64)


def symbols_at(strings: Strings, delays: Delays, rows: slice) -> NDArray[np.int32]:
    """Fetch some strings' symbols at each delay. Before a string's start, that is symbol 0."""
    places = strings.offsets[1:][rows, None] - 1 - delays
    if not strings.symbols.size:
        return np.zeros(places.shape, np.int32)
    return strings.symbols.take(places, mode="clip") * (places >= strings.offsets[:-1][rows, None])


def check_size(shapes: Sequence[tuple[int, ...]]) -> None:
    """Refuse layers, each given as `(units, taps, units below)`, that unroll to too much."""
    copies, unrolled = 1, 0
    for units, taps, width in reversed(shapes):
        unrolled += copies * units * taps * width
        copies += taps - 1
    limits.DEPTH.check(copies, "The network has depth {}")
    widest = max(max(units, taps * width) for units, taps, width in shapes)
    padded = widest * sum(units for units, _, _ in shapes)  # Training gives each unit such a row.
    CONNECTIONS.check(max(unrolled, padded), "The network has {} connections")


def logistic(sums: NDArray[np.floating]) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * sums)
