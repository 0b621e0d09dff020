"""A hidden Markov model, with the forward and backward passes that every way of fitting it needs.

The model is held as a linear recurrent network. Its state is a row of probabilities, at first all
on state 0, and each symbol multiplies that row by the symbol's matrix. The dot product with a
readout row then gives one probability: that of stopping, say, or of a label.

The forward pass computes the rows, and scales each to sum to 1 so that it cannot underflow. The
backward pass gives the derivatives of the log likelihood. Both cost up to states² multiplications
for each symbol, in SIMD vectors of `WIDTH` numbers, so the states must be a multiple of `WIDTH`.
`add_scaled(a, i, x, b, j)` is `a[i] += x * b[j]`, and `dot(a, i, b, j)` is `a[i] @ b[j]`.
"""

from functools import cached_property

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from dmmkit import Strings, kernel
from dmmkit_neural.limits import HMM_WEIGHTS
from dmmkit_neural.simd import (
    WIDTH,
    Matrix,
    add_scaled,
    aligned_zeros,
    broadcast,
    dot,
    inlined,
    load,
    store,
    total,
)

Codes = NDArray[np.int32]
Numbers = NDArray[np.int64]

_NEGLIGIBLE = 1e-6  # Less likely states are skipped for speed. After a little training, most are.
_TINY = 1e-30  # This is added to divisors, since the model may find a string impossible.


class HiddenMarkovModel:
    """A model of `size` states, tied to the strings on which it is trained.

    The caller fills in `matrices[symbol, state, next]` and `readout[row, state]`.
    """

    def __init__(self, strings: Strings, size: int, readouts: int = 1) -> None:
        n_symbols, longest = len(strings.alphabet), int(strings.lengths.max())
        HMM_WEIGHTS.check(  # A weight is reckoned at 32 bytes, and a number of `_forward` takes 4.
            size * (n_symbols * size + readouts + longest // 8),
            "The hidden Markov model would need {} weights",
        )
        self.strings = strings
        self.matrices, self.matrices_gradient = aligned_zeros(2, n_symbols, size, size)
        self.readout, self.readout_gradient = aligned_zeros(2, readouts, size)
        self._forward, self._scales = aligned_zeros(longest + 1, size), aligned_zeros(longest)
        self._two_rows = aligned_zeros(2, size)

    def differentiate(
        self, batch: Numbers, rows: Codes, weights: Matrix, floor: float = 0, per_step: bool = False
    ) -> float:
        """Return the weighted log likelihood of the strings in `batch`, and set the two gradients.

        `batch` holds string numbers, which index `weights` and `rows`, the strings' readout rows.
        With `per_step`, `rows` has one for the state before each symbol, and each row of a matrix
        must sum to 1. `floor` is added to each readout, which bounds the loss from a wrong label.
        """
        self.matrices_gradient[:] = self.readout_gradient[:] = 0
        return _add_gradients(
            _stacked(self.matrices), self.readout, self.strings.symbols, self.strings.offsets,
            np.asarray(rows, np.int32), per_step, batch, weights, float(floor),
            _stacked(self.matrices_gradient), self.readout_gradient,
            self._forward, self._scales, self._two_rows,
        )  # fmt: skip

    def suffix_likelihoods(self, begins: Numbers, ends: Numbers, longest: int) -> Matrix:
        """For each suffix `symbols[begin:end]`, say how likely each state is to produce it.

        Each row is scaled to a maximum of 1. Only the first `longest` symbols of a suffix count.
        The matrices must not change after the first call, since their transposes are cached.
        """
        is_cut = ends - begins > longest  # Only a whole suffix ends by stopping, by readout row 0.
        likelihoods = np.where(is_cut[:, None], 1, self.readout[0])
        ends = np.minimum(ends, begins + longest)
        _multiply_backwards(
            self._transposed, self.strings.symbols, begins, ends, likelihoods, self._two_rows
        )
        return likelihoods / likelihoods.max(axis=1, keepdims=True)

    @cached_property
    def _transposed(self) -> Matrix:
        return _stacked(self.matrices.transpose(0, 2, 1).copy())


def _stacked(matrices: Matrix) -> Matrix:
    """View the matrices as one, in which `symbol * size + state` is a row number."""
    return matrices.reshape(-1, matrices.shape[-1])


@inlined
def _normalize(rows: Matrix, row: int) -> float:
    """Scale a row to a sum of 1, and return the factor."""
    sums = broadcast(0)
    for column in range(0, rows.shape[1], WIDTH):
        sums = sums + load(rows, row, column)
    factor = float32(1) / (total(sums) + float32(_TINY))
    for column in range(0, rows.shape[1], WIDTH):
        store(rows, row, column, factor * load(rows, row, column))
    return factor


@kernel(_nrt=False)
def _add_gradients(
    matrices: Matrix, readout: Matrix, symbols: Codes, offsets: Numbers, rows: Codes,
    per_step: bool, batch: Numbers, weights: Matrix, floor: float,
    matrices_gradient: Matrix, readout_gradient: Matrix,
    forward: Matrix, scales: Matrix, backward: Matrix,
) -> float:  # fmt: skip
    """Run both passes on each string of the batch, and return the log likelihood.

    `forward[step]` is the state after that many symbols. `backward` holds the log likelihood's
    derivative by the state at this step and at the next, in two rows that swap roles. The true
    probabilities are the scaled ones divided by all the scales so far. So the scales' logarithms
    come off the likelihood, and the derivatives can treat the scales as constants.
    """
    size, likelihood = matrices.shape[1], 0.0
    for string in batch:
        begin, length = offsets[string], offsets[string + 1] - offsets[string]
        forward[: length + 1] = backward[:] = 0
        forward[0, 0], weight = 1, weights[string]
        for step in range(length):
            scales[step] = _step_forward(matrices, symbols[begin + step] * size, forward, step)
            likelihood -= weight * np.log(scales[step])
        for step in range(length, -1, -1):
            if step < length:
                first, scale = symbols[begin + step] * size, scales[step]
                _step_back(matrices, first, forward, step, scale, backward, matrices_gradient)
            is_read_out = step < length if per_step else step == length
            if is_read_out:
                # The term is log(state @ readout). Its derivative by each is the other / chance.
                row = rows[begin + step if per_step else string]
                chance = dot(forward, step, readout, row) + float32(floor + _TINY)
                add_scaled(readout_gradient, row, weight / chance, forward, step)
                add_scaled(backward, step % 2, weight / chance, readout, row)
                likelihood += weight * np.log(chance)
    return likelihood


@inlined
def _step_forward(matrices: Matrix, first: int, forward: Matrix, step: int) -> float:
    """Compute the next row of `forward`, by the matrix from row `first` on. Return its scale."""
    for state in range(matrices.shape[1]):
        if forward[step, state] > _NEGLIGIBLE:
            add_scaled(forward, step + 1, forward[step, state], matrices, first + state)
    return _normalize(forward, step + 1)


@inlined
def _step_back(
    matrices: Matrix, first: int, forward: Matrix, step: int, scale: float, backward: Matrix,
    matrices_gradient: Matrix,
) -> None:  # fmt: skip
    """Differentiate `next = scale * state @ matrix`, given the derivative `d` by `next`.

    The matrix's gradient gains `scale * outer(state, d)`, and the state's is `scale * matrix @ d`.
    """
    here, after = step % 2, (step + 1) % 2
    for state in range(matrices.shape[1]):
        backward[here, state] = 0
        if forward[step, state] > _NEGLIGIBLE:
            row, share = first + state, scale * forward[step, state]
            add_scaled(matrices_gradient, row, share, backward, after)
            backward[here, state] = scale * dot(matrices, row, backward, after)


@kernel(_nrt=False)
def _multiply_backwards(
    transposed: Matrix, symbols: Codes, begins: Numbers, ends: Numbers, likelihoods: Matrix,
    spare: Matrix,
) -> None:  # fmt: skip
    """Multiply each row of `likelihoods` by the matrices of its suffix, last symbol first."""
    size = transposed.shape[1]
    for suffix in range(len(begins)):
        for position in range(ends[suffix] - 1, begins[suffix] - 1, -1):
            for state in range(size):
                spare[0, state], likelihoods[suffix, state] = likelihoods[suffix, state], 0
            first = symbols[position] * size
            for state in range(size):
                if spare[0, state] > _NEGLIGIBLE:
                    add_scaled(likelihoods, suffix, spare[0, state], transposed, first + state)
            _normalize(likelihoods, suffix)
