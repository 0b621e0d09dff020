"""`Network`: a trained recurrent network, with its predictions, its states and its description.

One step, on a symbol `s` from the row of unit values `h`, is

    h' = activation(gain * (emission[s] * (h @ feedback[s // sharing]) + drive[s] + bias))

where `drive` is the input's weights, `emission` scales each unit's feedback, and `sharing` symbols
share one feedback matrix. Each output's score is `h @ readout + threshold`. Strings are scored as a
prefix tree, so a shared prefix is computed once, for about units² multiplications a node. A "path"
runs from its root to an end. A `Design` is all of a network but the `matrix` of its weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import dmmkit
from dmmkit import Architecture, History, Layer, LearnerError, Program, Strings, WeightMap
from dmmkit_neural.checks import Arrays, Data
from dmmkit_neural.outputs import BINARY, TrainedNetwork, count_outputs, stored_classes
from dmmkit_neural.recurrent import kernels
from dmmkit_neural.recurrent.design import Design, file_form, from_file_form
from dmmkit_neural.recurrent.kernels import EMPTY, Batch, Nodes, Tree
from dmmkit_neural.simd import Matrix, aligned_zeros

Floats = NDArray[np.floating]

_EPSILON = float(np.finfo(np.float32).eps)
_PATHS = 32  # Strings are scored so many at a time, which keeps their states in the cache.
_CALL_WORK = 2**28  # So many multiplications take hundredths of a second, so Ctrl-C works.
_TREE_SYMBOLS = 2**20  # More symbols than this are scored in several trees, to bound the memory.


def pieces(ends: Nodes, paths: int, work_per_path: int) -> Iterator[Nodes]:
    """Cut `ends` into pieces for short kernel calls. Each is a copy, in batches of `paths`."""
    size = paths * max(1, _CALL_WORK // (paths * work_per_path))
    return (ends[begin : begin + size].copy() for begin in range(0, len(ends), size))


def tree_scores(design: Design, weights: Matrix, tree: Tree, states: Matrix = EMPTY) -> Matrix:
    """Score each output for each of the tree's strings. `states` gets the state at each node."""
    scores = np.empty((len(tree.parent), design.outputs), np.float32)
    batch = Batch.sized(design, tree, _PATHS)
    for ends in pieces(tree.leaves(), _PATHS, design.shape[1] ** 2 * (int(tree.depth.max()) + 1)):
        kernels.evaluate(weights, design.layout, tree, ends, _PATHS, batch, scores, states)
    return scores[tree.ends]


@dataclass(frozen=True, eq=False, repr=False)
class Network(TrainedNetwork):
    """What `RNN.fit` and `HMMRNN.fit` return. It is a `StatefulModel` and a `DescribedModel`.

    `weights` names the blocks of its `matrix`, and `history` is the record of its training.
    It answers with one of its `classes`. If it is `mealy`, the empty string has no output.

    Examples
    --------
    >>> dmmkit.make_learner("rnn", hidden=4).fit(dmmkit.sample("u0")).weights["bias"].shape
    (4,)
    """

    design: Design
    matrix: Matrix
    alphabet: tuple[str, ...]
    learner: str
    classes: tuple[str, ...] = BINARY
    mealy: bool = False
    history: History | None = None

    @property
    def chosen(self) -> dict[str, object]:
        design = self.design
        return {"architecture": design.wiring, "hidden": design.hidden, "gain": design.gain}

    @property
    def weights(self) -> dict[str, Matrix]:
        """Views of the weights by name, such as "feedback", "drive", "bias" and "readout"."""
        return self.design.blocks(self.matrix)

    def to_arrays(self) -> tuple[Data, Arrays]:
        data, arrays = file_form(self.design, self.matrix)
        return data | self._stored_names(), arrays

    def raw_scores(self, strings: Strings) -> Matrix:
        # The strings are cut into parts wherever their symbols pass a multiple of the limit.
        cuts = np.flatnonzero(np.diff(strings.offsets[:-1] // _TREE_SYMBOLS)) + 1
        rows = np.split(np.arange(len(strings)), cuts)
        parts = map(strings.take, rows) if cuts.size else [strings]
        trees = (Tree.of(part, self.design) for part in parts)
        return np.concatenate([tree_scores(self.design, self.matrix, tree) for tree in trees])

    def start(self) -> Floats:
        states, root = aligned_zeros(1, self.design.shape[1]), Strings.of([""], self.alphabet)
        tree_scores(self.design, self.matrix, Tree.of(root, self.design), states)
        return states[0, : self.design.layout.units]

    def step(self, states: Floats, symbols: NDArray[np.integer]) -> Floats:
        layout, codes, count = self.design.layout, np.asarray(symbols), len(self.alphabet)
        if codes.ndim != 1 or np.shape(states) != (len(codes), layout.units):
            raise LearnerError(f"Give a row of {layout.units} numbers for each symbol.")
        if codes.size and (codes.dtype.kind not in "iu" or codes.min() < 0 or codes.max() >= count):
            raise LearnerError(f"Symbols must be positions from 0 to {count - 1}.")
        for steps in self._steps(codes.astype(np.int32)):
            after = aligned_zeros(len(codes), self.matrix.shape[1])
            kernels.step(self.matrix, layout, np.array(states, np.float32, order="C"), steps, after)
            states = after[:, : layout.units]
        return states

    def _steps(self, symbols: Nodes) -> list[Nodes]:
        """List each step's symbols. A Jordan network computes its outputs in a second step."""
        extra = np.full_like(symbols, len(self.alphabet))
        return [symbols, extra] if self.design.wiring == "jordan" else [symbols]

    def output(self, states: Floats) -> Floats:
        weights = self.weights
        return self.as_output(states @ np.atleast_2d(weights["readout"]).T + weights["threshold"])

    def computation(self) -> dmmkit.Computation:
        # The gain and the emission term are multiplied into the weights. That changes only the
        # rounding, and by far less than proofs allow for.
        design, sharing, gain = self.design, self.design.layout.sharing, self.design.gain
        weights = {name: block.astype(float) for name, block in self.weights.items()}

        def activated(program: Program, net: int) -> int:
            if design.activation == "linear":
                return net
            return program.add(design.activation, net, error=kernels.ACTIVATION_ERROR)

        start, first = Program(), gain * weights["start"][None]
        rounding = 2 * _EPSILON * np.abs(first).max()
        start.giving(activated(start, start.add("lookup", arrays=[first], error=rounding)))
        step, state = Program(1), 0  # A program's vectors are numbered, and its one input is 0.
        for symbols in self._steps(np.arange(design.symbols, dtype=np.int32)):
            has_matrix_each = (weights["emission"][symbols] != 1).any() or sharing == 1
            rows = symbols if has_matrix_each else symbols[:1]
            matrix = weights["feedback"][rows // sharing] * weights["emission"][rows, None]
            biases = np.stack(np.broadcast_arrays(weights["drive"][symbols], weights["bias"]), 1)
            arrays = gain * (matrix if has_matrix_each else matrix[0]), gain * biases
            state = activated(step, step.add("affine", state, arrays=arrays))
        output, readout = Program(1), np.atleast_2d(weights["readout"]).T
        output.giving(output.add("affine", 0, arrays=(readout, weights["threshold"][None])))
        return dmmkit.Computation(
            self.alphabet, output, start, step.giving(state), self.classes, mealy=self.mealy,
            title=f"a recurrent network of {design.hidden} units",
        )  # fmt: skip

    @property
    def _title(self) -> str:
        wiring = self.design.wiring
        name = "Second-order" if wiring == "second-order" else wiring.title().replace("-", "–")
        return "HMM-RNN" if self.learner == "hmm-rnn" else f"{name} RNN"

    def architecture(self) -> Architecture:
        design, weights = self.design, self.weights
        if second_order := design.wiring == "second-order":
            pairs = zip(self.alphabet[:4], weights["feedback"], strict=False)  # A report fits four.
            maps = [WeightMap(f"Feedback on {symbol}", matrix.T) for symbol, matrix in pairs]
        else:
            maps = [WeightMap("Feedback", weights["feedback"].sum(axis=0).T)]
            maps.append(WeightMap("Input weights", weights["drive"][: design.symbols].T))
        if self.learner == "hmm-rnn":
            maps.append(WeightMap("Emission term b", weights["emission"].T))
        hidden = Layer(design.hidden, design.activation, feedback=True, second_order=second_order)
        squash = design.activation if design.layout.outputs_are_units else "sigmoid"
        layers = Layer(design.symbols), hidden, Layer(design.outputs, squash)
        return Architecture(self._title, layers, tuple(maps))

    def __repr__(self) -> str:
        return f"<{self._title}: {self.design.hidden} hidden units>"


def restored(data: Data, arrays: Arrays, learner: str) -> Network:
    """Rebuild a network from what its `to_arrays` gave. Anything malformed is a LearnerError."""
    classes, mealy = stored_classes(data)
    design, matrix = from_file_form(data, arrays)
    alphabet = Strings([], offsets=[0], alphabet=data.get("alphabet", ())).alphabet
    sizes = design.symbols, design.outputs, design.dimensions
    if sizes != (len(alphabet), count_outputs(classes), 0):  # Only vector inputs have dimensions.
        raise LearnerError("The model's alphabet or classes do not suit its weights.")
    return Network(design, matrix, alphabet, learner, classes, mealy)
