"""`Network`: a trained recurrent network, with its predictions, its states and its description.

One step, on a symbol `s` from the row of unit values `h`, is

    h' = f(emission[s] * (h @ feedback[s // sharing]) + drive[s] + bias)

and a string is accepted if `h @ readout + threshold` ends above 0. Strings are scored as a prefix
tree, so a prefix that many share is computed once, for about units² multiplications a node.
"""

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
from dmmkit_neural.recurrent import kernels
from dmmkit_neural.recurrent.layout import Design, Matrix, WeightLayout, file_form, from_file_form
from dmmkit_neural.recurrent.workspace import EMPTY, Batch, Nodes, Tree
from dmmkit_neural.simd import aligned_zeros

Floats = NDArray[np.floating]

_EPSILON = float(np.finfo(np.float32).eps)
_PATHS = 32  # Strings are scored so many at a time, which keeps their states in the cache.
_CALL_PRODUCTS = 2**28  # A kernel call then takes hundredths of a second, so that Ctrl-C works.
_TREE_SYMBOLS = 2**20  # More symbols than this are scored in several trees, to bound the memory.
_TITLES = {
    "second-order": "Second-order RNN",
    "elman": "Elman RNN",
    "jordan": "Jordan RNN",
    "robinson-fallside": "Robinson–Fallside RNN",
    "williams-zipser": "Williams–Zipser RNN",
}


def pieces(ends: Nodes, paths: int, products_a_path: int) -> Iterator[Nodes]:
    """Cut the nodes `ends` into copies, each of whole batches of `paths` and one short call."""
    size = paths * max(1, _CALL_PRODUCTS // (paths * products_a_path))
    return (ends[begin : begin + size].copy() for begin in range(0, len(ends), size))


def tree_scores(
    weights: Matrix, layout: WeightLayout, tree: Tree, states: Matrix = EMPTY
) -> NDArray[np.float32]:
    """Score each of the tree's strings. `states`, if given, gets the state at each node."""
    scores = np.empty(len(tree.parent), np.float32)
    batch = Batch.sized(layout, tree, _PATHS)
    products = layout.shape[1] ** 2 * (int(tree.depth.max()) + 1)
    for ends in pieces(tree.leaves(), _PATHS, products):
        kernels.evaluate(weights, layout, tree, ends, _PATHS, batch, scores, states)
    return scores[tree.ends]


def tree_for(design: Design, strings: Strings) -> Tree:
    """Build the prefix tree. A Jordan network gets an extra symbol after each, for its output."""
    if design.wiring != "jordan":
        return Tree.of(strings)
    steps = np.column_stack([strings.symbols, np.full_like(strings.symbols, design.symbols)])
    return Tree.of(Strings(steps.ravel(), 2 * strings.offsets, range(design.symbols + 1)))


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """A trained recurrent network, as `RNN.fit` and `HMMRNN.fit` return it.

    Attributes
    ----------
    design : Design
        Its architecture, sizes, squashing function and gain.
    matrix : ndarray
        All its weights. `weights` gives them by name.
    alphabet : tuple of str
        The symbols that it reads.
    learner : {"rnn", "hmm-rnn"}
        The learner that made it.
    history : History or None
        The training curve.

    Examples
    --------
    >>> from dmmkit_neural.recurrent import RNN
    >>> network = RNN(prior="tomita-1", epochs=0).fit(dmmkit.sample("tomita-1", size=20))
    >>> network.design.wiring, network.design.hidden
    ('second-order', 16)
    """

    design: Design
    matrix: Matrix
    alphabet: tuple[str, ...]
    learner: str
    history: History | None = None

    @cached_property
    def layout(self) -> WeightLayout:
        """Where each block of weights lies in `matrix`."""
        return self.design.layout

    @property
    def chosen(self) -> dict[str, object]:
        """The learner's settings that give this network's shape."""
        design = self.design
        return {"architecture": design.wiring, "hidden": design.hidden, "gain": design.gain}

    @property
    def weights(self) -> dict[str, Matrix]:
        """Views of the weights by name, such as "feedback", "drive", "bias" and "readout"."""
        return self.layout.blocks(self.matrix)

    def to_arrays(self) -> tuple[Data, Arrays]:
        """Return the JSON data and the named arrays that a model file holds."""
        data, arrays = file_form(self.design, self.matrix)
        return data | {"alphabet": list(self.alphabet)}, arrays

    @classmethod
    def restored(cls, data: Data, arrays: Arrays, name: str) -> "Network":
        """Rebuild a network from what `to_arrays` gave. Anything malformed is a LearnerError."""
        design, matrix = from_file_form(data, arrays)
        alphabet = Strings([], [0], data.get("alphabet", ())).alphabet
        if len(alphabet) != design.symbols or design.dimensions:
            raise LearnerError("The model's alphabet does not suit its weights.")
        return cls(design, matrix, alphabet, name)

    def scores(self, strings: Iterable[Iterable[object]]) -> NDArray[np.float32]:
        """Score each string, given as to `predict`. The network accepts above 0."""
        packed = Strings.of(strings, self.alphabet)
        cuts = np.flatnonzero(np.diff(packed.offsets[:-1] // _TREE_SYMBOLS)) + 1
        parts = map(packed.take, np.split(np.arange(len(packed)), cuts)) if cuts.size else [packed]
        trees = (tree_for(self.design, part) for part in parts)
        return np.concatenate([tree_scores(self.matrix, self.layout, tree) for tree in trees])

    def predict(self, strings: Iterable[Iterable[object]]) -> NDArray[np.bool_]:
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
        >>> from dmmkit_neural.recurrent import RNN
        >>> network = RNN(prior="tomita-1", epochs=0).fit(dmmkit.sample("tomita-1", size=20))
        >>> network.predict(["111", "101"]).tolist()
        [True, False]
        """
        return self.scores(strings) > 0

    def start(self) -> Floats:
        """Return the hidden state before the first symbol."""
        tree = Tree.of(Strings([], [0, 0], self.alphabet))
        states = aligned_zeros(1, self.matrix.shape[1])
        tree_scores(self.matrix, self.layout, tree, states)
        return states[0, : self.layout.units]

    def step(self, states: Floats, symbols: NDArray[np.integer]) -> Floats:
        """Advance several hidden states by one symbol each.

        Parameters
        ----------
        states : ndarray
            A row of unit values for each state.
        symbols : ndarray of int
            For each row, a position in `alphabet`.

        Returns
        -------
        ndarray
            The next states.

        Raises
        ------
        LearnerError
            If a shape is wrong, or a symbol is out of range.

        Examples
        --------
        >>> from dmmkit_neural.recurrent import RNN
        >>> network = RNN(prior="tomita-1", epochs=0).fit(dmmkit.sample("tomita-1", size=20))
        >>> after = network.step(np.stack([network.start()] * 2), np.array([0, 1]))
        >>> (network.output(after) > 0).tolist()
        [False, True]
        """
        for codes in self._steps(states, symbols):
            after = aligned_zeros(len(codes), self.matrix.shape[1])
            kernels.step(self.matrix, self.layout, np.array(states, "f", order="C"), codes, after)
            states = after[:, : self.layout.units]
        return states

    def output(self, states: Floats) -> Floats:
        """Score each row of hidden states. The network accepts above 0."""
        return states @ self.weights["readout"] + self.weights["threshold"]

    def computation(self) -> Computation:
        """Describe the network as plain data, which is what proofs are about.

        The gain and the emission term are multiplied into the weights. That changes only the
        rounding, and by far less than proofs allow for.
        """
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
            per_symbol = (weights["emission"][symbols] != 1).any() or layout.sharing == 1
            rows = symbols if per_symbol else symbols[:1]
            matrix = weights["feedback"][rows // layout.sharing] * weights["emission"][rows, None]
            biases = np.stack(np.broadcast_arrays(weights["drive"][symbols], weights["bias"]), 1)
            arrays = gain * (matrix if per_symbol else matrix[0]), gain * biases
            state = activated(step, step.add("affine", state, arrays=arrays))
        output, readout = Program(1), (weights["readout"][:, None], weights["threshold"][None])
        output.giving(output.add("affine", 0, arrays=readout))
        title = f"a recurrent network of {design.hidden} units"
        return Computation(self.alphabet, output, start, step.giving(state), title=title)

    def _steps(self, states: Floats, symbols: NDArray[np.integer]) -> list[Nodes]:
        """Check the arguments of `step`, and list the symbols of its one step, or Jordan's two."""
        codes, count = np.asarray(symbols), len(self.alphabet)
        if codes.ndim != 1 or np.shape(states) != (len(codes), self.layout.units):
            raise LearnerError(f"Give a row of {self.layout.units} numbers for each symbol.")
        if codes.size and (codes.dtype.kind not in "iu" or codes.min() < 0 or codes.max() >= count):
            raise LearnerError(f"Symbols must be positions from 0 to {count - 1}.")
        steps = [codes.astype(np.int32)]
        return [*steps, np.full_like(steps[0], count)] if self.design.wiring == "jordan" else steps

    @property
    def title(self) -> str:
        """The architecture's name, as reports show it."""
        return "HMM-RNN" if self.learner == "hmm-rnn" else _TITLES[self.design.wiring]

    def architecture(self) -> Architecture:
        """Describe the layers and their weights, for drawing."""
        design, weights = self.design, self.weights
        second_order = design.wiring == "second-order"
        if second_order:
            # A report has room for four matrices.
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
