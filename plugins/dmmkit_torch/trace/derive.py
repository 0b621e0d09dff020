"""From a function on tokens to a `dmmkit.Computation` that has been tested against it."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dmmkit import Computation, LearnerError, NetworkBase, Strings, computed_model
from dmmkit_torch.agreement import check_scores
from dmmkit_torch.layers import unsquashed
from dmmkit_torch.trace.graph import Graph
from dmmkit_torch.trace.programs import recurrent_programs
from dmmkit_torch.trace.recorder import Recorder
from dmmkit_torch.trace.recurrence import Recurrence, find_recurrence
from dmmkit_torch.trace.windows import window_program

ASSUMPTION = (
    "The proof assumes that the steps seen in the trace of forward go on alike, at every length "
    "and in every call."
)
_FAR = 10_000
"""One more length on which a recurrence is tested, for a limit that no comparison gave away. A
longer one would catch more, at the price of a step in Python for each further symbol."""
_TRACED = 7
"""The longest string that is traced, if there are no convolutions. It leaves room on each side of
the cut for a module that looks two symbols back by slicing."""


class Traceable(NamedTuple):
    """A model, and the code that gives its scores.

    `forward` takes tokens in the shape (strings, length), and gives a row of scores for each
    string. The model's `raw_scores` are those less the `threshold`. With `each_prefix`, it gives a
    row for each position instead, so that one trace serves for all lengths.
    """

    model: NetworkBase
    forward: Callable[[Tensor], Tensor]
    threshold: float | None
    device: torch.device | None
    longest: int | None = None
    each_prefix: bool = False
    is_whole: bool = False
    """Whether it is a whole module, whose code may do anything, and not stock parts."""


def derive(source: Traceable, tested: Computation | None = None) -> Computation:
    """The network that the code computes, or a `LearnerError` that says why none was found.

    If it is the network that was `tested` before, the tests are not repeated.
    """
    try:
        network, ending = _traced(source)
        if network != tested:
            far = _FAR if source.is_whole else None
            check_scores(source.model, network, ending, source.threshold, source.longest, far)
    except LearnerError as error:
        raise LearnerError(f"dmmkit cannot follow the network, since {error}") from error
    except Exception as error:  # The user's code may meet something that it does not expect.
        raise LearnerError(f"Tracing the network raised {error!r:.200}.") from error
    return network


@torch.no_grad()
def _traced(source: Traceable) -> tuple[Computation, str]:
    """The network, and the name of the last function, if it was left off the scores."""
    model, graph, rng = source.model, Graph(), np.random.default_rng(0)
    n_symbols, recorders = len(model.alphabet), {}
    results: dict[int, list[int]] = {}

    def trace(length: int) -> None:
        tokens = torch.tensor(rng.integers(n_symbols, size=(1, length)), device=source.device)
        recorders[length] = Recorder(graph, n_symbols)
        rows = recorders[length].scores(source.forward, tokens)[0].tolist()
        if source.each_prefix and len(rows) != length:
            raise LearnerError("its steps out are not its steps in.")
        for prefix, row in enumerate(rows, 1) if source.each_prefix else [(length, rows)]:
            if results.setdefault(prefix, row) != row:
                raise LearnerError("its result at one position depends on later ones.")

    trace(1)  # This shows how far back any convolutions reach, which each side of the cut needs.
    longest = source.longest or math.inf
    last = int(min(_TRACED + 2 * recorders[1].reach, longest))
    for length in range(last, 1, -1):
        if not source.each_prefix or length <= _TRACED or length >= last - 1:
            trace(length)
    if not (model.mealy or source.each_prefix):
        trace(0)
    if place := recorders[last - 1].watch.turning_place(recorders[last].watch, longest - last):
        raise LearnerError(f"{place} depends on the length of the string, or on a position in it.")

    scores, (_, ending) = {}, _as_scores(graph, results[last], source.threshold)
    for length, row in results.items():
        # A maximum of sigmoids ends in a sigmoid if there is only one, which must then stay on.
        scores[length], _ = _as_scores(graph, row, source.threshold, keeps_last=not ending)
    empty = model.raw_scores(Strings.of([""], model.alphabet))[0].tolist()
    recurrence = find_recurrence(graph, scores, list(map(graph.constant, empty)))
    is_double = all(each.double for each in recorders.values())
    return _written(model, graph, recurrence, is_double), ending


def _written(model: NetworkBase, graph: Graph, recurrence: Recurrence, double: bool) -> Computation:
    """The recurrence as a window network if it is one, and otherwise as a recurrent network."""
    network = partial(
        Computation, model.alphabet, classes=model.classes, signs=model.signs, mealy=model.mealy,
        double=double,
    )  # fmt: skip
    if chain := window_program(graph, recurrence, len(model.alphabet)):
        # A window network has its own rule for the empty string, which may not be the module's.
        window = network(chain, title="a chain of causal convolutions")
        if model.mealy or computed_model(window).predict([""]) == model.predict([""]):
            return window
    title = f"a recurrence whose state has the size {len(recurrence.step):,}"
    return network(*recurrent_programs(graph, recurrence, len(model.alphabet)), title=title)


def _as_scores(
    graph: Graph, nodes: Sequence[int], threshold: float | None, keeps_last: bool = False
) -> tuple[list[int], str]:
    """`score` nodes for these results, and the name of any last function that they leave off."""
    # The last function counts only if it makes every score, and a softmax only if it is whole.
    last, sources, *_ = graph[nodes[0]]
    inputs = [graph[each].sources[0] for each in nodes if graph[each].operator == last and sources]
    if last.endswith("softmax"):
        inputs = list(graph[sources[0]].sources)
        if nodes != graph.softmax(last, inputs):
            last = ""
    if keeps_last or len(inputs) != len(nodes):
        last = ""
    is_left_off, threshold, error = unsquashed(last, threshold)
    if not is_left_off:
        inputs, last = list(nodes), ""
    return [graph.add("score", each, data=(threshold, error)) for each in inputs], last
