"""A trained recurrent network: its predictions, its hidden states, and bounds on both."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmmkit import Architecture, History, Layer, LearnerError, Strings, WeightMap
from dmmkit_neural.lanes import aligned_zeros
from dmmkit_neural.recurrent import kernels
from dmmkit_neural.recurrent.layout import Blueprint, Matrix, WeightLayout, stored, unstored
from dmmkit_neural.recurrent.workspace import EMPTY, Batch, Nodes, Tree

Floats = NDArray[np.floating[Any]]

_EPSILON = float(np.finfo(np.float32).eps)
_LARGEST_STATE = 16
"""Past this, which only linear units reach, float32 might overflow and no bound is claimed."""
_PATHS = 32
_CALL_PRODUCTS = 2**28
"""Multiplications in one call of a kernel: some hundredths of a second, so that Ctrl-C works."""
_TREE_SYMBOLS = 2**20
_TITLES = {
    "second-order": "Second-order RNN",
    "elman": "Elman RNN",
    "jordan": "Jordan RNN",
    "robinson-fallside": "Robinson–Fallside RNN",
    "williams-zipser": "Williams–Zipser RNN",
}


def pieces(ends: Nodes, paths: int, products_a_path: int) -> Iterator[Nodes]:
    """Copies of runs of `ends`, each whole batches and a short call of a kernel."""
    size = paths * max(1, _CALL_PRODUCTS // (paths * products_a_path))
    return (ends[begin : begin + size].copy() for begin in range(0, len(ends), size))


def tree_scores(
    weights: Matrix, layout: WeightLayout, tree: Tree, states: Matrix = EMPTY
) -> NDArray[np.float32]:
    """The score of each of the tree's strings. `states`, if given, gets a row for each node."""
    scores = np.empty(len(tree.parent), np.float32)
    batch = Batch.sized(layout, tree, _PATHS)
    products = layout.shape[1] ** 2 * (int(tree.depth.max()) + 1)
    for ends in pieces(tree.leaves(), _PATHS, products):
        kernels.evaluate(weights, layout, tree, ends, _PATHS, batch, scores, states)
    return scores[tree.ends]


def tree_for(design: Blueprint, strings: Strings) -> Tree:
    if design.wiring != "jordan":
        return Tree.of(strings)
    steps = np.column_stack([strings.symbols, np.full_like(strings.symbols, design.symbols)])
    return Tree.of(Strings(steps.ravel(), 2 * strings.offsets, range(design.symbols + 1)))


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    design: Blueprint
    matrix: Matrix
    """All the weights, as `design.layout` places them."""
    alphabet: tuple[str, ...]
    learner: str
    history: History | None = None

    @cached_property
    def layout(self) -> WeightLayout:
        return self.design.layout

    @property
    def weights(self) -> dict[str, Matrix]:
        return self.layout.blocks(self.matrix)

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        data, arrays = stored(self.design, self.matrix)
        return data | {"alphabet": list(self.alphabet)}, arrays

    @classmethod
    def restored(cls, data: Mapping[str, Any], arrays: Mapping[str, Any], name: str) -> "Network":
        design, matrix = unstored(data, arrays)
        alphabet = Strings([], [0], data.get("alphabet", ())).alphabet
        if len(alphabet) != design.symbols or design.dimensions:
            raise LearnerError("The model's alphabet does not suit its weights.")
        return cls(design, matrix, alphabet, name)

    def scores(self, strings: Iterable[Any]) -> NDArray[np.float32]:
        """A number for each word, positive to accept."""
        packed = Strings.of(strings, self.alphabet)
        cuts = np.flatnonzero(np.diff(packed.offsets[:-1] // _TREE_SYMBOLS)) + 1
        parts = map(packed.take, np.split(np.arange(len(packed)), cuts)) if cuts.size else [packed]
        trees = (tree_for(self.design, part) for part in parts)
        return np.concatenate([tree_scores(self.matrix, self.layout, tree) for tree in trees])

    def predict(self, strings: Iterable[Any]) -> NDArray[np.bool_]:
        return self.scores(strings) > 0

    def start(self) -> Floats:
        tree = Tree.of(Strings([], [0, 0], self.alphabet))
        states = aligned_zeros(1, self.matrix.shape[1])
        tree_scores(self.matrix, self.layout, tree, states)
        return states[0, : self.layout.units]

    def step(self, states: Floats, symbols: NDArray[Any]) -> Floats:
        for codes in self._steps(states, symbols):
            after = aligned_zeros(len(codes), self.matrix.shape[1])
            kernels.step(self.matrix, self.layout, np.array(states, "f", order="C"), codes, after)
            states = after[:, : self.layout.units]
        return states

    def output(self, states: Floats) -> Floats:
        return states @ self.weights["readout"] + self.weights["threshold"]

    def step_bounds(
        self, low: Floats, high: Floats, symbols: NDArray[Any]
    ) -> tuple[Floats, Floats]:
        layout, weights = self.layout, self._wide_weights
        for codes in self._steps(low, symbols):
            least, most = np.empty((2, *np.shape(low)))
            for symbol in np.unique(codes):
                rows = codes == symbol
                matrix = weights["feedback"][symbol // layout.sharing] * weights["emission"][symbol]
                terms = weights["drive"][symbol], weights["bias"]
                least[rows], most[rows] = _affine_bounds(low[rows], high[rows], matrix, *terms)
            low = self._activation(least) - kernels.ACTIVATION_ERROR
            high = self._activation(most) + kernels.ACTIVATION_ERROR
        return low, high

    def output_bounds(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        weights = self._wide_weights
        return _affine_bounds(low, high, weights["readout"], weights["threshold"])

    @cached_property
    def _wide_weights(self) -> dict[str, Floats]:
        return {name: block.astype(float) for name, block in self.weights.items()}

    def _activation(self, net: Floats) -> Floats:
        layout = self.layout
        net = layout.slope * net
        return net if layout.linear else layout.middle + layout.half * np.tanh(net)

    def _steps(self, states: Floats, symbols: NDArray[Any]) -> list[Nodes]:
        """The checked symbols of each step that the network takes for one input symbol."""
        codes, count = np.asarray(symbols), len(self.alphabet)
        if codes.ndim != 1 or np.shape(states) != (len(codes), self.layout.units):
            raise LearnerError(f"Give a row of {self.layout.units} numbers for each symbol.")
        if codes.size and (codes.dtype.kind not in "iu" or codes.min() < 0 or codes.max() >= count):
            raise LearnerError(f"Symbols must be positions from 0 to {count - 1}.")
        steps = [codes.astype(np.int32)]
        return [*steps, np.full_like(steps[0], count)] if self.design.wiring == "jordan" else steps

    @property
    def title(self) -> str:
        return "HMM-RNN" if self.learner == "hmm-rnn" else _TITLES[self.design.wiring]

    def architecture(self) -> Architecture:
        design, weights = self.design, self.weights
        second_order = design.wiring == "second-order"
        if second_order:
            pairs = zip(self.alphabet[:4], weights["feedback"], strict=False)
            maps = [WeightMap(f"Feedback on {symbol}", matrix.T) for symbol, matrix in pairs]
        else:
            maps = [
                WeightMap("Feedback", weights["feedback"].sum(axis=0).T),
                WeightMap("Input weights", weights["drive"][: design.symbols].T),
            ]
        if self.learner == "hmm-rnn":
            maps.append(WeightMap("Emission term b", weights["emission"].T))
        hidden = Layer(design.hidden, design.activation, feedback=True, second_order=second_order)
        output = Layer(1, design.activation if self.layout.output_is_a_unit else "sigmoid")
        return Architecture(self.title, (Layer(design.symbols), hidden, output), tuple(maps))

    def __repr__(self) -> str:
        return f"<{self.title}: {self.design.hidden} hidden units>"


def _affine_bounds(
    low: Floats, high: Floats, matrix: Floats, *terms: Floats
) -> tuple[Floats, Floats]:
    """Bounds on `h @ matrix + sum(terms)` over boxes, whether exact or computed in float32.

    A sum of n rounded products, in any order, is off by less than n half-epsilons of the sum of
    their sizes. Whole epsilons and a few more also cover the scaling and this float64 arithmetic.
    """
    low, high = np.asarray(low, float), np.asarray(high, float)
    centre, radius, sizes = (low + high) / 2, (high - low) / 2, np.abs(matrix)
    rounding = (len(matrix) + 8) * _EPSILON
    reach = (radius + rounding * (np.abs(centre) + radius)) @ sizes
    reach += rounding * sum(map(np.abs, terms)) + 1e-30
    reach[np.maximum(-low, high).max(axis=1) > _LARGEST_STATE] = np.inf
    middle = centre @ matrix + sum(terms)
    return middle - reach, middle + reach
