"""Recurrent networks for several classes. The hidden state is all of their states side by side."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from dmmkit import Computation, Program
from dmmkit_neural.checks import Arrays, Data
from dmmkit_neural.classes import ClassNetworks
from dmmkit_neural.recurrent.network import Floats, Network


class RecurrentClassifier(ClassNetworks[Network]):
    """What `RNN.fit` and `HMMRNN.fit` return for other labels than accept and reject."""

    def start(self) -> Floats:
        """Return the hidden state before the first symbol."""
        return np.concatenate([network.start() for network in self.networks])

    def step(self, states: Floats, symbols: NDArray[np.integer]) -> Floats:
        """Advance each row of hidden states by one symbol, as `Network.step` does."""
        return np.hstack([network.step(own, symbols) for network, own in self._split(states)])

    def output(self, states: Floats) -> Floats:
        """Score each class for each row of hidden states."""
        scores = [network.output(own) for network, own in self._split(states)]
        return self.as_output(np.column_stack(scores))

    def _split(self, states: Floats) -> list[tuple[Network, Floats]]:
        cuts = np.cumsum([network.layout.units for network in self.networks[:-1]], dtype=int)
        return list(zip(self.networks, np.split(states, cuts, axis=1), strict=True))

    def computation(self) -> Computation:
        """Describe the networks as plain data, which is what proofs are about."""
        parts, count = [network.computation() for network in self.networks], len(self.networks)
        start, step, output = (
            _side_by_side([getattr(part, name) for part in parts])
            for name in ("start", "step", "output")
        )
        in_one_vector = np.eye(count), np.zeros((1, count))
        output.giving(output.add("affine", *output.results, arrays=in_one_vector))
        title = parts[0].title if count == 1 else f"{parts[0].title} for each class"
        return Computation(
            self.alphabet, output, start, step, self.classes, mealy=self.mealy, title=title
        )


def restored(data: Data, arrays: Arrays, learner: str) -> Network | RecurrentClassifier:
    """Rebuild one network, or one for each class, from the contents of a model file."""
    restore = partial(Network.restored, name=learner)
    if "classes" in data:
        return RecurrentClassifier.from_arrays(data, arrays, restore)
    return restore(data, arrays)


def _side_by_side(programs: list[Program]) -> Program:
    """Make one program that takes the inputs of all these in turn, and gives all their results."""
    joined, results, taken = Program(sum(each.inputs for each in programs)), [], 0
    for program in programs:
        numbers = list(range(taken, taken + program.inputs))  # Its vectors' numbers in `joined`.
        for operator, sources, arrays, error in program.operations:
            moved = [numbers[source] for source in sources]
            numbers.append(joined.add(operator, *moved, arrays=arrays, error=error))
        results += [numbers[result] for result in program.results]
        taken += program.inputs
    return joined.giving(*results)
