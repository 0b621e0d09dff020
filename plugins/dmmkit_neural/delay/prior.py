"""Programming a Boolean formula into an input delay network (IDNN) before training.

The formula is written as a sum of products, with a product term for each path through its binary
decision diagram (BDD). Each term gets a hidden unit that is on only when the term holds, and the
next layer takes their OR. The remaining hidden units keep small random weights, and can learn what
the formula lacks. The cost is in proportion to the paths, whose number is checked first.

A variable of the formula is a delay: 0 is the newest symbol. A layer's weights are
`weights[unit, delay, unit below]`, and `codes` is the input for each of the two symbols.
"""

from dataclasses import replace

import numpy as np

import dmmkit
from dmmkit import DmmkitError, LearnerError
from dmmkit_neural.delay.network import DelayNetwork
from dmmkit_neural.limits import PRIOR_TERMS

Term = dict[int, int]  # The symbol that each of some delays must hold.
_OR_GAIN = 8  # The OR unit's net input is then about ±4, which gives an output within 0.02.
_SPARE_REACH = 0.25  # The spare units add at most this to that net input, so they cannot flip it.


class Prior:
    """A formula, or a machine whose last few inputs fix its output, as product terms."""

    def __init__(self, machine: object) -> None:
        try:
            found = dmmkit.machine(machine)
            # `as_function` converts nothing, so for any other machine a formula is derived first.
            function = found.as_function() or dmmkit.formula(found).function.as_function()
        except DmmkitError as error:
            raise LearnerError(f"The prior cannot be programmed into an IDNN. {error}") from error
        if function is None:
            raise LearnerError("The prior of an IDNN must be a function of one input's window.")
        self.function = function
        # Nodes 0 and 1 are the constants. Any other is a delay, and the nodes for its 0 and its 1.
        nodes, root = function.node_table
        to_zero, to_one = [1, 0], [0, 1]  # For each node, its number of paths to that constant.
        for _, low, high in nodes[2:]:
            to_zero.append(to_zero[low] + to_zero[high])
            to_one.append(to_one[low] + to_one[high])
        # The function's value where a term holds. Whichever value has fewer terms is chosen.
        self.value = 1 if to_one[root] <= to_zero[root] else 0
        PRIOR_TERMS.check(min(to_zero[root], to_one[root]), "The prior has {} product terms")
        self.terms: list[Term] = []
        stack: list[tuple[int, Term]] = [(root, {})]
        while stack:
            node, term = stack.pop()
            if node > 1:
                delay, low, high = nodes[node]
                stack += [(low, term | {delay: 0}), (high, term | {delay: 1})]
            elif node == self.value:
                self.terms.append(term)

    def anchor(self, network: DelayNetwork) -> DelayNetwork:
        """Return the programmed weights alone, toward which the default recipe's penalties pull."""
        return self.programmed(replace(network, weights=tuple(0 * w for w in network.weights)))

    def programmed(self, network: DelayNetwork) -> DelayNetwork:
        """Return a copy of an untrained network that computes the function."""
        if not network.hidden or network.hidden[0] < len(self.terms):
            raise LearnerError(
                f"The prior needs a first hidden layer of at least {max(1, len(self.terms))} units."
            )
        if network.depth < self.function.order:
            raise LearnerError(f"The prior needs a depth of at least {self.function.order}.")
        weights, biases = [w.copy() for w in network.weights], [b.copy() for b in network.biases]
        # Sums are worked out for logistic units, and tanh(x / 2) is 2·logistic(x) - 1. `off` is the
        # value of a unit that is off. A term's sum is gain / 2, less `gain` for each wrong symbol.
        scale, off = (0.5, -1.0) if network.activation == "tanh" else (1.0, 0.0)
        gain = scale * 2 * np.log(8 * len(self.terms) + 8)  # Idle terms then add up to under 1/8.
        codes, count = network.codes[:, 0], len(self.terms)
        weights[0][:count], biases[0][:count] = 0, gain / 2
        for unit, term in enumerate(self.terms):
            for delay, symbol in term.items():
                weights[0][unit, delay] = weight = gain / (codes[symbol] - codes[1 - symbol])
                biases[0][unit] -= weight * codes[symbol]
        # Unit 0 of the next layer is the OR of the terms, and unit 0 of any later one copies it.
        for layer in range(1, len(weights)):
            if layer < len(weights) - 1:
                gain = scale * _OR_GAIN
            else:  # The output unit is always logistic, so it takes no `scale`.
                gain = _OR_GAIN if self.value else -_OR_GAIN
            row = weights[layer][0, 0]  # Its first `count` weights read the programmed units.
            row *= scale * _SPARE_REACH / (np.abs(row).sum() or 1)
            row[:count] = gain / (1 - off)
            biases[layer][0] = -gain / 2 - off * row[:count].sum()
            count = 1
        return replace(network, weights=tuple(weights), biases=tuple(biases))
