"""A trained recurrent network: its predictions, its hidden states, and what it computes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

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
)
from dmmkit_neural.checks import Arrays, Data
from dmmkit_neural.lanes import aligned_zeros
from dmmkit_neural.recurrent import kernels
from dmmkit_neural.recurrent.layout import Blueprint, Matrix, WeightLayout, stored, unstored
from dmmkit_neural.recurrent.workspace import EMPTY, Batch, Nodes, Tree

Floats = NDArray[np.floating]

_EPSILON = float(np.finfo(np.float32).eps)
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
    def chosen(self) -> dict[str, object]:
        design = self.design
        return {"architecture": design.wiring, "hidden": design.hidden, "gain": design.gain}

    @property
    def weights(self) -> dict[str, Matrix]:
        return self.layout.blocks(self.matrix)

    def to_arrays(self) -> tuple[Data, Arrays]:
        data, arrays = stored(self.design, self.matrix)
        return data | {"alphabet": list(self.alphabet)}, arrays

    @classmethod
    def restored(cls, data: Data, arrays: Arrays, name: str) -> "Network":
        design, matrix = unstored(data, arrays)
        alphabet = Strings([], [0], data.get("alphabet", ())).alphabet
        if len(alphabet) != design.symbols or design.dimensions:
            raise LearnerError("The model's alphabet does not suit its weights.")
        return cls(design, matrix, alphabet, name)

    def scores(self, strings: Iterable[Iterable[object]]) -> NDArray[np.float32]:
        """A number for each word, positive to accept."""
        packed = Strings.of(strings, self.alphabet)
        cuts = np.flatnonzero(np.diff(packed.offsets[:-1] // _TREE_SYMBOLS)) + 1
        parts = map(packed.take, np.split(np.arange(len(packed)), cuts)) if cuts.size else [packed]
        trees = (tree_for(self.design, part) for part in parts)
        return np.concatenate([tree_scores(self.matrix, self.layout, tree) for tree in trees])

    def predict(self, strings: Iterable[Iterable[object]]) -> NDArray[np.bool_]:
        return self.scores(strings) > 0

    def start(self) -> Floats:
        tree = Tree.of(Strings([], [0, 0], self.alphabet))
        states = aligned_zeros(1, self.matrix.shape[1])
        tree_scores(self.matrix, self.layout, tree, states)
        return states[0, : self.layout.units]

    def step(self, states: Floats, symbols: NDArray[np.integer]) -> Floats:
        for codes in self._steps(states, symbols):
            after = aligned_zeros(len(codes), self.matrix.shape[1])
            kernels.step(self.matrix, self.layout, np.array(states, "f", order="C"), codes, after)
            states = after[:, : self.layout.units]
        return states

    def output(self, states: Floats) -> Floats:
        return states @ self.weights["readout"] + self.weights["threshold"]

    def computation(self) -> Computation:
        """The gain and the emission term are folded into the weights, far within their margins."""
        design, layout, count = self.design, self.layout, len(self.alphabet)
        weights = {name: block.astype(float) for name, block in self.weights.items()}
        gain = layout.slope * (2 if design.activation == "sigmoid" else 1)

        def activated(program: Program, net: int) -> int:
            if design.activation == "linear":
                return net
            return program.add(design.activation, net, error=kernels.ACTIVATION_ERROR)

        start, first = Program(), gain * weights["start"][None]
        rounding = 2 * _EPSILON * np.abs(first).max()
        start.giving(activated(start, start.add("lookup", arrays=[first], error=rounding)))
        step, state = Program(1), 0
        for symbols in self._steps(np.zeros((count, layout.units)), np.arange(count)):
            own = (weights["emission"][symbols] != 1).any() or layout.sharing == 1
            rows = symbols if own else symbols[:1]
            matrix = weights["feedback"][rows // layout.sharing] * weights["emission"][rows, None]
            biases = np.stack(np.broadcast_arrays(weights["drive"][symbols], weights["bias"]), 1)
            arrays = gain * (matrix if own else matrix[0]), gain * biases
            state = activated(step, step.add("affine", state, arrays=arrays))
        output, readout = Program(1), (weights["readout"][:, None], weights["threshold"][None])
        output.giving(output.add("affine", 0, arrays=readout))
        title = f"a recurrent network of {design.hidden} units"
        return Computation(self.alphabet, output, start, step.giving(state), title=title)

    def _steps(self, states: Floats, symbols: NDArray[np.integer]) -> list[Nodes]:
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
