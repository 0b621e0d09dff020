"""From a wrapped module to a `dmmkit.Computation` that has been tested against it.

A *trace* records each number that a run computes as a *node*, an expression in the symbols. The
module is traced on one string of each short length. Cutting the longest in the middle shows the
state that passes from symbol to symbol, and so the recurrence. If any of the user's own code ran,
it is also traced on batches of two and three, in which a string must be computed just as it was
alone. No run may depend on an earlier one. An *ending* is a last sigmoid or softmax, which is left
off the network, since the scores before it give the same verdicts. A *window network* reads only
the last few symbols.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from dmmkit import Computation, LearnerError, NetworkBase, Strings, computed_model
from dmmkit_torch.agreement import first_differing_length
from dmmkit_torch.layers import unsquashed
from dmmkit_torch.trace.graph import Graph
from dmmkit_torch.trace.programs import recurrent_programs
from dmmkit_torch.trace.recorder import Recorder
from dmmkit_torch.trace.recurrence import Recurrence, find_recurrence
from dmmkit_torch.trace.windows import window_program

if TYPE_CHECKING:
    from dmmkit_torch.wrapped import WrappedModule

_FAR = 10_000
"""One more length on which the user's own code is tested, for a limit that its trace hid. A longer
one would catch more, at the price of a step in Python for each further symbol."""
_TRACED = 7
"""The longest string that is traced, if there are no convolutions. It leaves room on each side of
the cut for a module that looks two symbols back by slicing."""
_SQUASHES: dict[str, Callable[[Tensor], Tensor]] = {
    "sigmoid": torch.sigmoid,
    "log_sigmoid": torch.nn.functional.logsigmoid,
    "softmax": lambda scores: scores.softmax(1),
    "log_softmax": lambda scores: scores.log_softmax(1),
}


def derive(model: "WrappedModule", tested: Computation | None) -> Computation:
    """The network that the module computes, or a `LearnerError` that says why none was found.

    If it is the network that was `tested` before, the tests are not repeated.
    """
    try:
        traces = _Traces(model)
        network, ending = traces.network()
        if network != tested:
            _check_scores(model, network, ending, _FAR if traces.ran_users_code else None)
    except LearnerError as error:
        raise LearnerError(f"dmmkit cannot follow the network, since {error}") from error
    except Exception as error:  # The user's code may meet something that it does not expect.
        raise LearnerError(f"Tracing the network raised {error!r:.200}.") from error
    return network


class _Traces:
    """The runs of one module, and the nodes of its scores on a string of each length."""

    def __init__(self, model: "WrappedModule") -> None:
        self.model, self.graph, self._rng = model, Graph(), np.random.default_rng(0)
        self._runs: list[Recorder] = []
        self._tensors_written: dict[int, Tensor] = {}
        self._results: dict[int, list[int]] = {}  # The nodes of the scores, by the string's length.
        # The first run shows how far back any convolutions reach. Each side of the cut needs that.
        reach = self._run(n_strings=1, length=1).reach
        self._longest = int(min(_TRACED + 2 * reach, model.max_length or math.inf))
        for length in range(2, self._longest - 1):
            # A model's `at_each_position`, if it has one, scores every prefix in a single run.
            if length <= _TRACED or not model.at_each_position:
                self._run(n_strings=1, length=length)
        self._check_longest(n_strings=1)
        if not (model.mealy or model.at_each_position):  # Neither scores the empty string.
            self._run(n_strings=1, length=0)
        # A run's `surroundings` are all that the user's own code was passed or read.
        self.ran_users_code = any(run.follower.surroundings.arguments for run in self._runs)

    def _run(self, n_strings: int, length: int) -> Recorder:
        """Trace a batch. Its first or its last string must get the nodes that it got before."""
        model = self.model
        recorder = Recorder(self.graph, len(model.alphabet), self._tensors_written)
        tokens = model.tokens(self._rng.integers(len(model.alphabet), size=(n_strings, length)))
        function = model.at_each_position or model.run
        rows = recorder.scores(function, tokens, row=0 if n_strings % 2 else n_strings - 1).tolist()
        if self._runs and self._runs[-1].follower.surroundings.has_changed():
            raise LearnerError("it changes something that it reads, from call to call.")
        self._runs.append(recorder)
        self._tensors_written |= recorder.shadows.written
        if model.at_each_position and len(rows) != length:
            raise LearnerError("its steps out are not its steps in.")
        for prefix, row in enumerate(rows, 1) if model.at_each_position else [(length, rows)]:
            if not self.graph.are_alike(self._results.setdefault(prefix, row), row):
                others = "later ones" if n_strings == 1 else "the batch"
                raise LearnerError(f"its result at one position depends on {others}.")
        return recorder

    def _check_longest(self, n_strings: int) -> Recorder:
        """Trace the two greatest lengths, and refuse code that would branch otherwise beyond."""
        shorter, longer = (self._run(n_strings, self._longest - less) for less in (1, 0))
        room = (self.model.max_length or math.inf) - self._longest
        # A `watch` notes how the user's code uses sizes. Given the watch of a run one size larger,
        # `turning_place` names any place in the code that would act differently at a greater size.
        if place := shorter.watch.turning_place(longer.watch, room):
            raise LearnerError(
                f"{place} depends on the length of the string, or on a position in it."
            )
        return longer

    def _check_batches(self) -> None:
        self.graph.requests = 0  # The limit on nodes starts anew, since most are known already.
        two = self._check_longest(n_strings=2)
        self.graph.requests = 0
        if place := two.watch.turning_place(self._run(3, self._longest).watch):
            raise LearnerError(f"{place} depends on the size of the batch.")

    def network(self) -> tuple[Computation, str]:
        """The network, and the name of the last function, if it was left off the scores."""
        model, graph, scores = self.model, self.graph, {}
        _, ending = _as_scores(graph, self._results[self._longest], model.threshold)
        for length, row in self._results.items():
            # A maximum of sigmoids ends in a sigmoid if there is only one, which must then stay on.
            scores[length], _ = _as_scores(graph, row, model.threshold, keeps_last=not ending)
        empty = model.raw_scores(Strings.of([""], model.alphabet))[0].tolist()
        recurrence = find_recurrence(graph, scores, empty=list(map(graph.constant, empty)))
        network = _as_computation(model, graph, recurrence, all(run.double for run in self._runs))
        if self.ran_users_code and model.takes_batches:
            self._check_batches()
        return network, ending


def _check_scores(
    model: "WrappedModule", network: Computation, ending: str, far: int | None
) -> None:
    """Refuse a network that, followed by its `ending`, does not give the module's scores."""
    _, threshold, _ = unsquashed(ending, model.threshold)  # It is the threshold before the ending.

    def as_own(scores: np.ndarray) -> np.ndarray:
        return _SQUASHES.get(ending, torch.clone)(torch.tensor(scores + (threshold or 0))).numpy()

    rounding = float(np.finfo(np.float64 if network.double else np.float32).eps)
    if length := first_differing_length(model, computed_model(network), as_own, rounding, far):
        raise LearnerError(
            f"on strings of length {length:,} its scores are not those that its trace implies."
        )


def _as_computation(
    model: NetworkBase, graph: Graph, recurrence: Recurrence, double: bool
) -> Computation:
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
    """`score` nodes for these results, and the name of any last function that they leave off.

    Such a node subtracts the threshold, and carries the rounding `error` of that last function.
    """
    # The last function counts only if it makes every score, and a softmax only if it is whole.
    last, sources = graph[nodes[0]].operator, graph[nodes[0]].sources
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
