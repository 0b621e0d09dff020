"""Delay networks for several classes, which extraction and proofs see as one wide network."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dmmkit import Computation, WindowBounds
from dmmkit_neural.classes import ClassNetworks
from dmmkit_neural.delay.network import DelayNetwork, Floats


class DelayClassifier(ClassNetworks[DelayNetwork]):
    """What `IDNN.fit` and `NNFIR.fit` return for other labels than accept and reject."""

    @property
    def depth(self) -> int:
        """How many of the last symbols the networks read."""
        return self._joined().depth

    @property
    def start_window(self) -> tuple[int, ...] | None:
        """The symbol numbers that all the networks seem to have read at the start, if any fit."""
        return self._joined().start_window

    def window_bounds(self, windows: NDArray[np.int32]) -> WindowBounds:
        """Bound the scores over windows in which some symbols are unknown, for extraction."""
        return self._joined().window_bounds(windows)

    def computation(self) -> Computation:
        """Describe the networks as plain data, which is what proofs are about."""
        return replace(self._joined().computation(), classes=self.classes, mealy=self.mealy)

    def _joined(self) -> DelayNetwork:
        """Put the networks' layers side by side, with weights of zero between different ones."""
        networks, weights, biases = self.networks, [], []
        lines: list[Floats | None] = []
        for layer in range(len(networks[0].weights)):
            weights.append(_block_diagonal([each.weights[layer] for each in networks]))
            biases.append(np.concatenate([each.biases[layer] for each in networks]))
            if all(each.lines[layer] is None for each in networks):
                lines.append(None)
                continue
            own = [each.line_contents(layer) for each in networks]
            ages = np.arange(max(map(len, own)))
            lines.append(np.hstack([line.take(ages, axis=0, mode="clip") for line in own]))
        codes = np.hstack([each.codes for each in networks])
        return replace(
            networks[0], codes=codes, weights=(*weights,), biases=(*biases,), lines=(*lines,)
        )


def _block_diagonal(blocks: list[Floats]) -> Floats:
    """Join arrays of `weights[unit, delay, unit below]`, so that each keeps to its own units."""
    units, taps, below = np.transpose([block.shape for block in blocks])
    joined = np.zeros((units.sum(), taps.max(), below.sum()))
    for block, row, column in zip(blocks, units.cumsum(), below.cumsum(), strict=True):
        joined[row - len(block) : row, : block.shape[1], column - block.shape[2] : column] = block
    return joined
