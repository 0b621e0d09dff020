"""Check that a network is well formed, so that it gives at most one class to each string.

A network is a few programs. A program numbers its input vectors and then the results of its
operations, each of which reads earlier vectors. A recurrent network has the programs `start`,
`step` and `output`, whose inputs and results are the vectors of its hidden state. A window network
has only `output`, whose `delay` operations read earlier steps, and `padding`: the symbols that
stand before the string. This check follows the widths of the vectors through each program, once.
"""

from typing import TYPE_CHECKING

import numpy as np

from .claims import require
from .operations import RULES

if TYPE_CHECKING:
    from dmmkit.models.computation import Computation, Program


def check_network(network: "Computation") -> None:
    n_symbols, n_classes = len(network.alphabet), len(network.classes)
    start, step, output = network.start, network.step, network.output
    require((start is None) == (step is None), "the network has only one of a start and a step")
    if start is None or step is None:
        score_widths = _result_widths(output, [], n_symbols)
        _check_chain(output)
    else:
        operators = {each.operator for part in (start, step, output) for each in part.operations}
        require("delay" not in operators, "a recurrent network has a delay")
        # Only the step reads a symbol. The start and the output are run with symbol 0.
        state = _result_widths(start, [], n_symbols=1)
        require(_result_widths(step, state, n_symbols) == state, "a step changes the state's shape")
        score_widths = _result_widths(output, state, n_symbols=1)
    require(len(score_widths) == 1, "the network does not give one vector of scores")
    padding = np.array(network.padding)
    require((padding >= 0) & (padding < n_symbols), "the network's padding is no string of symbols")
    if (signs := network.signs) is None:
        # There is a score for each class, or one whose sign chooses between two.
        fits = score_widths[0] == n_classes or (score_widths[0], n_classes) == (1, 2)
        require(fits, "the number of scores does not fit the classes")
    else:
        # Row c of the signs marks the scores that are positive when class c is given.
        fits = signs.dtype == bool and signs.shape[1:] == (score_widths[0],)
        fits = fits and 0 < len(signs) <= n_classes
        require(fits, "the signs do not fit the scores and the classes")
        require(len(np.unique(signs, axis=0)) == len(signs), "two classes have the same signs")


def _result_widths(program: "Program", inputs: list[int], n_symbols: int) -> list[int]:
    """Check each operation. `Program` has made sure that they read only earlier vectors."""
    require(program.inputs == len(inputs), "a program has the wrong number of inputs")
    widths = list(inputs)
    for operator, sources, arrays, error in program.operations:
        require(operator in RULES, "an operation is unknown to the checker")
        require(all(np.isfinite(array).all() for array in arrays), "a weight is not finite")
        require(0 <= error < np.inf, "an operation's error is negative or not finite")
        widths.append(RULES[operator].width([widths[each] for each in sources], arrays, n_symbols))
        require(widths[-1] > 0, "an operation's inputs and arrays do not fit together")
    return [widths[each] for each in program.results]


def _check_chain(program: "Program") -> None:
    """In a window network each operation reads the one before, and only the first sees symbols."""
    operations = program.operations
    # There are no inputs, so vector i is operation i's result. The program gives the last of them.
    sources = [each.sources for each in operations[1:]] + [program.results[-1:]]
    require(sources == [(at,) for at in range(len(operations))], "a window network is no chain")
    arrays = [array for each in operations for array in each.arrays]
    require(all(each.ndim < 3 for each in arrays), "a window network has weights for each symbol")
