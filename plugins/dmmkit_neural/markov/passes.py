"""The forward and backward passes of a hidden Markov model, which every way to fit one needs.

The model is a linear recurrent network. Its state is a row of probabilities, at first all on
state 0, and each symbol multiplies it by a matrix. A readout row turns it into one probability.
The number of states is a whole number of vectors.
"""

from functools import cached_property

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from dmmkit import Strings, kernel
from dmmkit_neural.lanes import WIDTH, add_to, aligned_zeros, load, spread, store, total
from dmmkit_neural.limits import HMM_WEIGHTS

Matrix = NDArray[np.float32]
Codes = NDArray[np.int32]
Numbers = NDArray[np.int64]

_NEGLIGIBLE = 1e-6
"""A state that is less likely is skipped. After a little training, most are."""
_TINY = 1e-30

inlined = kernel(forceinline=True, _nrt=False)


class Passes:
    """A model of `size` states to fill in, and room for its derivatives on some strings."""

    def __init__(self, strings: Strings, size: int, readouts: int = 1) -> None:
        n_symbols, longest = len(strings.alphabet), int(strings.lengths.max())
        HMM_WEIGHTS.check(
            size * (n_symbols * size + readouts + longest // 8),
            "The hidden Markov model would need {} weights",
        )
        self.strings = strings
        self.matrices, self.by_matrices = aligned_zeros(2, n_symbols, size, size)
        self.readout, self.by_readout = aligned_zeros(2, readouts, size)
        self._room = [aligned_zeros(*s) for s in ((longest + 1, size), (longest,), (2, size))]

    def run(
        self, batch: Numbers, rows: Codes, weights: Matrix, floor: float = 0, per_step: bool = False
    ) -> float:
        """The weighted log likelihood of some strings. Its derivatives are left in `by_…`.

        `rows` names each string's readout row, or with `per_step` one for the state before each
        symbol. `floor` is added to what a readout gives, so that a wrong label has a bounded pull.
        """
        self.by_matrices[:] = self.by_readout[:] = 0
        return _add_slopes(
            _stacked(self.matrices), self.readout, self.strings.symbols, self.strings.offsets,
            np.asarray(rows, np.int32), per_step, batch, weights, float(floor),
            _stacked(self.by_matrices), self.by_readout, *self._room,
        )  # fmt: skip

    def futures(self, begins: Numbers, ends: Numbers, longest: int) -> Matrix:
        """For runs of the symbols: how likely each state is to give each, up to a factor.

        Only the first `longest` symbols count. The model must not change after the first call.
        """
        futures = np.where((ends - begins > longest)[:, None], 1, self.readout[0])
        ends = np.minimum(ends, begins + longest)
        _carry_back(self._transposed, self.strings.symbols, begins, ends, futures, self._room[2])
        return futures / futures.max(axis=1, keepdims=True)

    @cached_property
    def _transposed(self) -> Matrix:
        return _stacked(self.matrices.transpose(0, 2, 1).copy())


def _stacked(matrices: Matrix) -> Matrix:
    return matrices.reshape(-1, matrices.shape[-1])


@inlined
def _dot(left: Matrix, row: int, right: Matrix, other: int) -> float:
    sums = spread(0)
    for column in range(0, left.shape[1], WIDTH):
        sums = sums + load(left, row, column) * load(right, other, column)
    return total(sums)


@inlined
def _add(target: Matrix, row: int, factor: float, source: Matrix, other: int) -> None:
    for column in range(0, target.shape[1], WIDTH):
        add_to(target, row, column, factor * load(source, other, column))


@inlined
def _normalize(rows: Matrix, row: int) -> float:
    """Scale a row to a sum of 1, and return the factor."""
    sums = spread(0)
    for column in range(0, rows.shape[1], WIDTH):
        sums = sums + load(rows, row, column)
    factor = float32(1) / (total(sums) + float32(_TINY))
    for column in range(0, rows.shape[1], WIDTH):
        store(rows, row, column, factor * load(rows, row, column))
    return factor


@kernel(_nrt=False)
def _add_slopes(
    matrices: Matrix, readout: Matrix, symbols: Codes, offsets: Numbers, rows: Codes,
    per_step: bool, batch: Numbers, weights: Matrix, floor: float,
    by_matrices: Matrix, by_readout: Matrix, states: Matrix, scales: Matrix, pulls: Matrix,
) -> float:  # fmt: skip
    size, likelihood = matrices.shape[1], 0.0
    for string in batch:
        begin, length = offsets[string], offsets[string + 1] - offsets[string]
        states[: length + 1] = pulls[:] = 0
        states[0, 0], weight = 1, weights[string]
        for step in range(length):
            first = symbols[begin + step] * size
            for state in range(size):
                if states[step, state] > _NEGLIGIBLE:
                    _add(states, step + 1, states[step, state], matrices, first + state)
            scales[step] = _normalize(states, step + 1)
            likelihood -= weight * np.log(scales[step])
        for step in range(length, -1, -1):
            here, after = step & 1, ~step & 1
            if step < length:
                first, scale = symbols[begin + step] * size, scales[step]
                for state in range(size):
                    pulls[here, state] = 0
                    if states[step, state] > _NEGLIGIBLE:
                        _add(by_matrices, first + state, scale * states[step, state], pulls, after)
                        pulls[here, state] = scale * _dot(matrices, first + state, pulls, after)
            if per_step == (step < length):
                row = rows[begin + step if per_step else string]
                chance = _dot(states, step, readout, row) + float32(floor + _TINY)
                _add(by_readout, row, weight / chance, states, step)
                _add(pulls, here, weight / chance, readout, row)
                likelihood += weight * np.log(chance)
    return likelihood


@kernel(_nrt=False)
def _carry_back(
    transposed: Matrix, symbols: Codes, begins: Numbers, ends: Numbers, futures: Matrix,
    spare: Matrix,
) -> None:  # fmt: skip
    size = transposed.shape[1]
    for run in range(len(begins)):
        for position in range(ends[run] - 1, begins[run] - 1, -1):
            for state in range(size):
                spare[0, state], futures[run, state] = futures[run, state], 0
            first = symbols[position] * size
            for state in range(size):
                if spare[0, state] > _NEGLIGIBLE:
                    _add(futures, run, spare[0, state], transposed, first + state)
            _normalize(futures, run)
