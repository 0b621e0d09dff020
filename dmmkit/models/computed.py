"""Models that run a `Computation` with numpy alone, such as saved PyTorch networks.

A network with float32 weights runs in float32, as it did where it was trained. Rounding decides
the answers of many a recurrent network on long strings, so a counterexample that was found in
float64 might not be one for its owner.

A `Computation` is up to three programs. A recurrent network has a `start` and a `step` for its
hidden state, and an `output` that scores the state. A window network reads only the last few
symbols, and is all in its `output`. Its `padding` is the symbols before a string, newest first.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dmmkit.automata.machine import Kind
from dmmkit.checker.claims import Bounds, Refusal
from dmmkit.checker.networks import check_network
from dmmkit.checker.operations import SINGLE, prepared
from dmmkit.data.alphabets import BINARY
from dmmkit.data.strings import Strings
from dmmkit.errors import LearnerError
from dmmkit.models.bounds import SEARCH_MARGIN, Unrolled
from dmmkit.models.computation import Computation, Program, interpret
from dmmkit.models.operations import Numbers, Operation
from dmmkit.models.protocols import Words
from dmmkit.models.stateful import States, Symbols
from dmmkit.models.windowed import WindowBounds

_BATCH_NUMBERS = 2**15
"""How many values of a state's first vector a batch holds. More would not fit the CPU's cache."""


class NetworkBase:
    """A base class that gives a network `scores` and `predict` from its `raw_scores`.

    Attributes
    ----------
    alphabet, classes, mealy, signs
        A subclass sets `alphabet`, and may set the others. With `mealy`, the empty string has no
        output. With `signs`, class c is given when just the scores marked in row c are positive.

    Examples
    --------
    >>> class Long(dmmkit.NetworkBase):
    ...     alphabet = ("0", "1")
    ...     def raw_scores(self, strings):
    ...         return strings.lengths[:, None] - 2.5
    >>> Long().predict(["01", "011"]).tolist()
    [False, True]
    """

    alphabet: tuple[str, ...]
    classes: tuple[str, ...] = BINARY
    mealy = False
    signs: NDArray[np.bool_] | None = None

    @property
    def kind(self) -> Kind:
        """The kind of machine that the network computes: `dfa`, `moore` or `mealy`."""
        if self.mealy:
            return "mealy"
        return "dfa" if self.classes == BINARY else "moore"

    def raw_scores(self, strings: Strings) -> States:
        """Run the network. A subclass must define this.

        Parameters
        ----------
        strings : Strings
            The words, over the network's alphabet.

        Returns
        -------
        ndarray of shape (words, scores)
            The scores, as the `output` program of a `Computation` gives them.

        Examples
        --------
        >>> table = dmmkit.Program()
        >>> table = table.giving(table.add("lookup", arrays=[[[-1.0], [2.0]]]))
        >>> model = dmmkit.computed_model(dmmkit.Computation(("0", "1"), table))
        >>> model.raw_scores(dmmkit.Strings.of(["01"], "01")).tolist()
        [[2.0]]
        """
        raise NotImplementedError

    def scores(self, strings: Words) -> States:
        """Score each class for each word.

        Parameters
        ----------
        strings : Strings or iterable of words
            The words to classify.

        Returns
        -------
        ndarray of shape (words, classes)
            The highest score of a row gives that word's class. A subclass that only accepts and
            rejects may override this to give the shape (words,), with a score that accepts above
            0. `DelayNetwork` and the recurrent networks of `dmmkit_neural` do so.

        Examples
        --------
        >>> table = dmmkit.Program()
        >>> table = table.giving(table.add("lookup", arrays=[[[-1.0], [2.0]]]))
        >>> model = dmmkit.computed_model(dmmkit.Computation(("0", "1"), table))
        >>> model.scores(["01"]).tolist()
        [[0.0, 2.0]]
        """
        return self._by_class(self.raw_scores(Strings.of(strings, self.alphabet)))

    def predict(self, strings: Words) -> NDArray[np.bool_]:
        """Classify each word.

        Parameters
        ----------
        strings : Strings or iterable of words
            The words to classify.

        Returns
        -------
        ndarray
            Whether each is accepted or, with other classes, the name of its class.

        Examples
        --------
        >>> table = dmmkit.Program()
        >>> table = table.giving(table.add("lookup", arrays=[[[-1.0], [2.0]]]))
        >>> model = dmmkit.computed_model(dmmkit.Computation(("0", "1"), table))
        >>> model.predict(["01", "10"]).tolist()
        [True, False]
        """
        scores = self.scores(strings)
        if self.classes == BINARY:  # A score that is NaN rejects, whereas `argmax` would pick it.
            return scores[:, 1] > scores[:, 0]
        return np.array(self.classes)[scores.argmax(axis=1)]

    def as_output(self, raw: States) -> States:
        """Internal: rows of raw scores in the form that `StatefulModel.output` returns."""
        scores = self._by_class(raw)
        return scores[:, 1] - scores[:, 0] if self.classes == BINARY else scores

    def _by_class(self, raw: States) -> States:
        """With `signs`, a class scores the least margin by which the raw scores have its signs.

        A class with no row of signs scores 0, and so wins when no row fits.
        """
        if self.signs is None:
            return raw if raw.shape[1] > 1 else np.hstack([np.zeros_like(raw), raw])
        margins = [np.where(row, raw, -raw).min(axis=1) for row in self.signs]
        others = [np.zeros(len(raw))] * (len(self.classes) - len(margins))
        return np.column_stack(margins + others)


class _ComputedModel(NetworkBase):
    def __init__(self, network: Computation) -> None:
        self.network, self.alphabet = network, network.alphabet
        self.classes, self.signs, self.mealy = network.classes, network.signs, network.mealy
        self._precision = _precision_of(network)
        self._output = self._rounded(network.output)

    def computation(self) -> Computation:
        """See `dmmkit.DescribedModel.computation`."""
        return self.network

    def _rounded(self, program: Program) -> Program:
        """A copy whose arrays have the precision in which the network runs."""
        rounded = copy(program)
        rounded.operations = [
            each._replace(arrays=tuple(a.astype(self._precision, copy=False) for a in each.arrays))
            for each in program.operations
        ]
        return rounded

    def __repr__(self) -> str:
        return f"<{self.network.title}>"


@np.errstate(over="ignore")
def _precision_of(network: Computation) -> type[np.floating]:
    """float32, unless `double` is set, or float32 would round a lookup or a recurrent weight."""
    operations = [each for each in network.output.operations if each.operator == "lookup"]
    for program in filter(None, (network.start, network.step)):
        operations += program.operations
    exact = all((a.astype(np.float32) == a).all() for each in operations for a in each.arrays)
    return np.float32 if exact and not network.double else np.float64


class ComputedRecurrence(_ComputedModel):
    """A recurrent network as a `BoundedStatefulModel`. A state is its vectors side by side."""

    def __init__(self, network: Computation) -> None:
        super().__init__(network)
        assert network.start is not None and network.step is not None
        self._step = self._rounded(network.step)
        self._start = _run(self._rounded(network.start), [], symbols=np.zeros(1, np.intp))
        self._cuts = np.cumsum([part.shape[1] for part in self._start])[:-1]

    def start(self) -> States:
        """See `dmmkit.StatefulModel.start`."""
        return np.hstack(self._start)[0]

    def step(self, states: States, symbols: Symbols) -> States:
        """See `dmmkit.StatefulModel.step`."""
        parts = self._parts(np.asarray(states, self._precision))
        return np.hstack(_run(self._step, parts, np.asarray(symbols)))

    def output(self, states: States) -> States:
        """See `dmmkit.StatefulModel.output`."""
        return self.as_output(self.state_scores(states))

    def state_scores(self, states: States) -> States:
        """Internal: what the `output` program gives for each state."""
        parts = self._parts(np.asarray(states, self._precision))
        return _run(self._output, parts, symbols=np.zeros(len(states), np.intp))[0]

    def _parts(self, states: States) -> list[Numbers]:
        """Split states into their vectors, along the last axis."""
        return np.split(states, self._cuts, axis=-1)

    def step_bounds(self, low: States, high: States, symbols: Symbols) -> Bounds:
        """See `dmmkit.BoundedStatefulModel.step_bounds`."""
        return self._bounds(self._step, low, high, symbols)

    def output_bounds(self, low: States, high: States) -> Bounds:
        """See `dmmkit.BoundedStatefulModel.output_bounds`."""
        least, most = self._bounds(self._output, low, high, symbols=np.zeros(len(low), np.intp))
        return (least[:, 0], most[:, 0]) if least.shape[1] == 1 else (least, most)

    def _bounds(self, program: Program, low: States, high: States, symbols: Symbols) -> Bounds:
        boxes = zip(self._parts(low.astype(float)), self._parts(high.astype(float)), strict=True)
        return program_bounds(program, list(boxes), symbols)

    def raw_scores(self, strings: Strings) -> States:
        order = np.argsort(-strings.lengths, kind="stable")
        size = 1 + _BATCH_NUMBERS // self._start[0].size
        batches = np.split(order, range(size, len(order), size))
        scores = np.concatenate([self._longest_first(strings, batch) for batch in batches])
        return scores[np.argsort(order)]

    def _longest_first(self, strings: Strings, which: NDArray[np.intp]) -> States:
        """Run strings of falling length, so that those still being read are the first rows."""
        lengths, starts = strings.lengths[which], strings.offsets[which]
        parts = self._parts(np.tile(self.start(), (len(which), 1)))
        still_reading = np.searchsorted(-lengths, -np.arange(lengths.max(initial=0)))
        for time, count in enumerate(still_reading):
            symbols = strings.symbols[starts[:count] + time]
            after = _run(self._step, [part[:count].copy() for part in parts], symbols)
            for part, new in zip(parts, after, strict=True):
                part[:count] = new
        return self.state_scores(np.hstack(parts))


@np.errstate(over="ignore", invalid="ignore")  # As in PyTorch, a state may overflow in silence.
def _run(program: Program, inputs: Sequence[Numbers], symbols: Symbols) -> list[Numbers]:
    return interpret(program, inputs, lambda operation, given: operation.value(given, symbols))


@np.errstate(all="ignore")
def program_bounds(program: Program, inputs: Sequence[Bounds], symbols: Symbols) -> Bounds:
    """Bounds on a program's results, side by side. They are infinite if it might overflow."""
    rounding = SEARCH_MARGIN * SINGLE  # The checker's allowance for float32, with a margin.

    def interval(operation: Operation, sources: list[Bounds]) -> Bounds:
        rule, arguments = prepared(operation, sources, np.asarray(symbols), rounding)
        try:
            low, high, _margin = rule.interval(arguments)
            return low, high
        except Refusal:
            high = np.full_like(operation.value([low for low, _ in sources], symbols), np.inf)
            return -high, high

    lows, highs = zip(*interpret(program, inputs, interval), strict=True)
    return np.hstack(lows), np.hstack(highs)


class ComputedWindow(_ComputedModel):
    """A network that reads only the last `depth` symbols, as a `WindowedModel`."""

    def __init__(self, network: Computation) -> None:
        super().__init__(network)
        self.unrolled, self.depth = Unrolled(network), network.depth
        self._running = Unrolled(replace(network, output=self._output))

    @property
    def start_window(self) -> tuple[int, ...] | None:
        """The symbols that are taken to precede a short string, oldest first, if any are."""
        operations, padding = self.network.output.operations, self.network.padding
        if any(each.operator == "delay" and each.arrays[1:] for each in operations):
            return None  # Such a delay has start values of its own, which stand for no symbols.
        newest_first = (*padding, *[0] * self.depth)[: self.depth]
        return newest_first[::-1]

    def window_bounds(self, windows: NDArray[np.int32]) -> WindowBounds:
        """See `dmmkit.WindowedModel.window_bounds`."""
        return self.unrolled.bounds(windows)

    def raw_scores(self, strings: Strings) -> States:
        lengths, blocks = np.minimum(strings.lengths, self.depth), []
        for length in np.unique(np.append(lengths, 0)):  # With 0, no strings still give a block.
            places = strings.offsets[1:][lengths == length, None] + np.arange(-length, 0)
            blocks.append(self._running.scores(strings.symbols[places]))
        order = np.argsort(lengths, kind="stable")  # The blocks' rows are in this order.
        return np.concatenate(blocks)[np.argsort(order)]


def computed_model(network: Computation) -> ComputedRecurrence | ComputedWindow:
    """Return a model that runs a computation.

    Parameters
    ----------
    network : Computation
        The network. It runs in float32 if its lookup tables and recurrent weights are all float32
        numbers and `double` is not set, and otherwise in float64.

    Returns
    -------
    Model
        It also offers its hidden states or its window, bounds on them, and `computation()`.

    Raises
    ------
    LearnerError
        If the network's parts do not fit together, or a weight is not finite.

    Examples
    --------
    >>> scores = dmmkit.Program()
    >>> scores = scores.giving(scores.add("lookup", arrays=[[[-1.0], [1.0]]]))
    >>> model = dmmkit.computed_model(dmmkit.Computation(("0", "1"), scores))
    >>> dmmkit.prove(model, "regex:[01]*1").evidence
    'proved'
    """
    try:
        check_network(network)
        return ComputedWindow(network) if network.step is None else ComputedRecurrence(network)
    except Refusal as refusal:
        raise LearnerError(f"The network's parts do not fit together: {refusal}.") from None
