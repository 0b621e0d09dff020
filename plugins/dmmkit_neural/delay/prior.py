"""Programming a formula into an IDNN: a hidden unit for each product term, and their sum."""

from dataclasses import replace

import numpy as np

import dmmkit
from dmmkit import DmmkitError, LearnerError, MappingFunction
from dmmkit_neural.delay.network import DelayNetwork
from dmmkit_neural.limits import PRIOR_TERMS

Term = dict[int, int]
"""The symbol that each of some delays must hold."""
_OUTPUT_GAIN = 8
_SPARE_REACH = 0.25
"""The most that the units left for learning can add to a sum that is programmed to be 3 or more."""


class Prior:
    def __init__(self, machine: object) -> None:
        try:
            found = dmmkit.machine(machine)
            function = (
                found if isinstance(found, MappingFunction) else dmmkit.formula(found).function
            )
        except DmmkitError as error:
            raise LearnerError(f"The prior cannot be programmed into an IDNN. {error}") from error
        if not isinstance(function, MappingFunction):
            raise LearnerError("The prior of an IDNN must be a function of one input's window.")
        self.function = function
        rows, root = function.node_table
        paths = [(1, 0), (0, 1)]
        for _, low, high in rows[2:]:
            paths.append((paths[low][0] + paths[high][0], paths[low][1] + paths[high][1]))
        self.value = int(paths[root][1] <= paths[root][0])
        """The function's value where a term holds. Whichever has fewer terms is programmed."""
        PRIOR_TERMS.check(paths[root][self.value], "The prior has {} product terms")
        self.terms: list[Term] = []
        stack: list[tuple[int, Term]] = [(root, {})]
        while stack:
            node, term = stack.pop()
            if node > 1:
                delay, low, high = rows[node]
                stack += [(low, term | {delay: 0}), (high, term | {delay: 1})]
            elif node == self.value:
                self.terms.append(term)

    def anchor(self, network: DelayNetwork) -> DelayNetwork:
        """The programmed weights alone, with zeros for the spare units."""
        return self.programmed(replace(network, weights=tuple(0 * w for w in network.weights)))

    def programmed(self, network: DelayNetwork) -> DelayNetwork:
        """An untrained network, made to compute the function. Its spare units are free to learn."""
        if not network.hidden or network.hidden[0] < len(self.terms):
            raise LearnerError(
                f"The prior needs a first hidden layer of at least {max(1, len(self.terms))} units."
            )
        if network.depth < self.function.order:
            raise LearnerError(f"The prior needs a depth of at least {self.function.order}.")
        weights, biases = [w.copy() for w in network.weights], [b.copy() for b in network.biases]
        # Sums are worked out for logistic units, and tanh(x / 2) is 2·logistic(x) - 1.
        scale, off = (0.5, -1.0) if network.activation == "tanh" else (1.0, 0.0)
        gain = scale * 2 * np.log(8 * len(self.terms) + 8)  # Idle terms then add up to under 1/8.
        codes, count = network.codes[:, 0], len(self.terms)
        weights[0][:count], biases[0][:count] = 0, gain / 2
        for unit, term in enumerate(self.terms):
            for delay, symbol in term.items():
                weights[0][unit, delay] = weight = gain / (codes[symbol] - codes[1 - symbol])
                biases[0][unit] -= weight * codes[symbol]
        for layer in range(1, len(weights)):
            is_last = layer == len(weights) - 1
            gain = (2 * self.value - 1 if is_last else scale) * _OUTPUT_GAIN
            row = weights[layer][0, 0]
            row *= scale * _SPARE_REACH / (np.abs(row).sum() or 1)
            row[:count] = gain / (1 - off)
            biases[layer][0] = -gain / 2 - off * row[:count].sum()
            count = 1
        return replace(network, weights=tuple(weights), biases=tuple(biases))
