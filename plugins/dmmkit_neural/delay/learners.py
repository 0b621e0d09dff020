"""The two learners and their settings. A setting of None is chosen by the recipe."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal, TypeVar, get_args

import numpy as np

from dmmkit import Hints, LearnerError, Sample, SampleError, Strings, Tags, limits
from dmmkit_neural import delay
from dmmkit_neural.checks import Arrays, Data, check_choice, check_number, check_whole, verdicts
from dmmkit_neural.delay.examples import Examples, after_window, least_depth, likely_depths
from dmmkit_neural.delay.network import DelayNetwork
from dmmkit_neural.delay.prior import Prior
from dmmkit_neural.delay.shapes import (
    SECTION_7,
    Shape,
    Start,
    random_network,
    revived,
    trimmed,
    with_start_window,
)
from dmmkit_neural.delay.wired import WiredNetwork, fit_wired, has_signals

T = TypeVar("T")
Recipe = Literal["default", "paper"]
Named = Literal["systematic", "wide"]
_PENALTY_SHARES = (1, 0.4, 1.5, 0.1)
"""Of `tap_penalty`, for each attempt in turn."""
_MOST_WIDENING = 4
_SHALLOW = 16
"""The greatest depth at which a default NNFIR has a long first delay line."""


@dataclass(frozen=True)
class _DelayLearner:
    recipe: Recipe = "default"
    depth: int | None = None
    output_depth: int | None = None
    """For traces of bit vectors: how many of the network's own last outputs it reads."""
    hidden: tuple[int, ...] | None = None
    architecture: Named | None = None
    """One of section 7's. It fixes the depth and the hidden layers."""
    start: Start | None = None
    start_window: str | None = None
    """Symbols, oldest first, that are taken to precede every string."""
    epochs: int | None = None
    rate: float | None = None
    decay: float | None = None
    weight_range: float | None = None
    """Initial weights are uniform between minus this and plus this."""
    tolerance: float = 0.2
    """The error under which a training string counts as learned."""
    momentum: float = 0.25
    """For the paper's recipe."""
    tap_penalty: float = 0.004
    """For the default recipe, as is `attempts`."""
    attempts: int = 4

    cost: ClassVar[int | None] = None

    def __post_init__(self) -> None:
        check_choice("recipe", self.recipe, get_args(Recipe))
        check_choice("architecture", self.architecture, get_args(Named))
        check_choice("start", self.start, get_args(Start))
        if self.start_window is not None and self.start not in (None, "padding"):
            raise LearnerError(f"A start_window does not go with start={self.start}.")
        check_whole("depth", self.depth, 0)
        check_whole("output_depth", self.output_depth, 0)
        limits.DEPTH.check(self.depth or 0, "The network would have depth {}")
        self._check_sizes("hidden", 1)
        check_whole("epochs", self.epochs, 0)
        check_whole("attempts", self.attempts, 1)
        check_number("rate", self.rate, 0, 1000)
        check_number("weight_range", self.weight_range, 1e-9, 1000)
        check_number("tolerance", self.tolerance, 0, 0.5)
        for name in ("decay", "momentum", "tap_penalty"):
            check_number(name, getattr(self, name), 0, 1)

    def _check_sizes(self, name: str, least: int) -> None:
        if (sizes := getattr(self, name)) is not None:
            if self.architecture:
                raise LearnerError(f"An architecture fixes the setting {name}: give only one.")
            object.__setattr__(self, name, tuple(np.ravel(np.array(sizes, object)).tolist()))
            for size in getattr(self, name):
                check_whole(name, size, least)

    @property
    def tags(self) -> Tags:
        return Tags(
            classes=True, per_step=True, windows=True, feedback=True, long_strings=True,
            uniform=self._is_paper, cost=self.cost,
        )  # fmt: skip

    def hinted(self, hints: Hints) -> "_DelayLearner":
        hinted = self
        if self.output_depth is None:
            hinted = replace(hinted, output_depth=hints.output_depth or None)
        if self.depth is None and not self.architecture and hints.depth is not None:
            hinted = replace(hinted, depth=max(hints.depth, 1))
        if hints.start_window and self.start_window is None and self.start is None:
            depth = hinted.depth or len(hints.start_window)
            hinted = replace(hinted, start_window=hints.start_window.zfill(depth)[-depth:])
        return hinted

    def fit(self, sample: Sample, seed: int = 0) -> DelayNetwork | WiredNetwork:
        if not (isinstance(sample, Sample) and has_signals(sample)):
            if self.output_depth:
                raise SampleError("Only traces whose inputs and outputs are bits can be fed back.")
            return self._fit_window(sample, seed)
        if self._named_shape or self._prior or self.start_window or getattr(self, "delays", None):
            raise LearnerError("On traces of signals, only depth and output_depth set the taps.")

        def fit_bit(windows: Sample, depth: int) -> DelayNetwork:
            return replace(self, depth=depth, start="padding")._fit_window(windows, seed)

        return fit_wired(sample, self.depth, self.output_depth, fit_bit)

    def _fit_window(self, sample: Sample, seed: int) -> DelayNetwork:
        rng = _generator(sample, seed)
        sample = verdicts(sample)
        if self._prior:
            sample = sample.over(self._prior.function.alphabet)
        window = self._window(sample.alphabet)
        sample = after_window(sample, window)
        start: Start = "padding" if any(window) else self._start(sample)
        depths = [self._set_depth or 1]
        if self._set_depth is None:
            depths = likely_depths(sample, start == "padding")
            depths = [max(d, self._prior.function.order if self._prior else 0) for d in depths]
        tried = []
        for depth in depths[-1:] if self._is_paper else depths:
            examples = Examples.of(sample, depth, start == "padding")

            def fresh(widening: int, depth: int = depth) -> DelayNetwork:
                return self._untrained(sample.alphabet, depth, widening, start, rng)

            tried.append(self._trained(fresh(1), fresh, examples, start, rng))
            if len(depths) == 1 or _explains(tried[-1], examples):
                break
        best = _best(tried)
        best = trimmed(best) if self._set_depth is None else best
        return with_start_window(best, window) if any(window) else best

    def resume(
        self, model: DelayNetwork | WiredNetwork, sample: Sample, seed: int = 0
    ) -> DelayNetwork | WiredNetwork:
        """Train on from a model. A wired one is replaced, as is one whose shape cannot fit."""
        if isinstance(model, WiredNetwork):
            return self.fit(sample, seed)
        if not isinstance(model, DelayNetwork):
            raise LearnerError(
                f"Only a delay network can be resumed, not a {type(model).__name__}."
            )
        rng = _generator(sample, seed)
        sample, window = verdicts(sample).over(model.alphabet), model.start_window
        start: Start = "padding"
        if window is None or self.start == "learned":
            start, window = self.start or ("zero" if self._is_paper else "learned"), ()
        else:
            model = with_start_window(model, ())
        examples = Examples.of(after_window(sample, window), model.depth, start == "padding")
        could_change = self._set_depth is None or not (self._is_paper or self.start or any(window))
        if could_change and not examples.consistent(examples.delays):
            return self.fit(sample, seed)
        shape = Shape(model.hidden, tuple(taps - 1 for taps in model.taps))

        def fresh(_: int) -> DelayNetwork:
            return random_network(shape, model.alphabet, False, start, self.weight_range, rng)

        network = self._trained(revived(model, rng), fresh, examples, start, rng)
        return with_start_window(network, window) if any(window) else network

    @staticmethod
    def restore(data: Data, arrays: Arrays) -> DelayNetwork | WiredNetwork:
        return (WiredNetwork if "wires" in arrays else DelayNetwork).from_arrays(data, arrays)

    def _untrained(
        self, alphabet: tuple[str, ...], depth: int, widening: int, start: Start,
        rng: np.random.Generator,
    ) -> DelayNetwork:  # fmt: skip
        shape = self._named_shape or self._shape(depth, widening)
        reach = self.weight_range or (0.5 if self._is_paper else None)
        network = random_network(shape, alphabet, self._is_paper, start, reach, rng)
        return self._prior.programmed(network) if self._prior else network

    def _trained(
        self, first: DelayNetwork, fresh: Callable[[int], DelayNetwork], examples: Examples,
        start: Start, rng: np.random.Generator,
    ) -> DelayNetwork:  # fmt: skip
        if self._is_paper:
            steps = _or(self.rate, 0.25), self.momentum, _or(self.decay, 1e-4), self.tolerance
            epochs = _or(self.epochs, 7000)
            return delay.trainer.train_as_in_paper(
                first, examples, rng, start == "learned", epochs, *steps
            )
        rule = (self.rate, _or(self.decay, 1e-4), self.tolerance, _or(self.epochs, math.inf))
        anchor = self._prior.anchor(first) if self._prior else None
        tried: list[DelayNetwork] = []
        for number in range(self.attempts):
            fitted = any(network.history.converged for network in tried)
            widening = 1 if fitted else min(max(number, 1), _MOST_WIDENING)
            penalty = self.tap_penalty * _PENALTY_SHARES[number % len(_PENALTY_SHARES)]
            attempt = delay.pruning.Pruning(
                examples, rng, penalty, *rule, start == "learned", anchor
            )
            tried.append(attempt.run(fresh(widening) if tried and not self._prior else first))
            if self.epochs == 0 or _explains(tried[-1], examples, self._prior is not None):
                return tried[-1]
            taps = [tuple(network.live_delays) for network in tried if network.history.converged]
            if len(set(taps)) < len(taps):  # Two attempts fit on the same taps.
                break
        return _best(tried)

    def _window(self, alphabet: tuple[str, ...]) -> list[int]:
        window = self.start_window
        if window is None and self._prior and self.start in (None, "padding"):
            window = self._prior.function.start
        try:
            return Strings.of([window], alphabet).symbols.tolist() if window else []
        except SampleError as error:
            raise LearnerError(f"The start_window does not suit the sample. {error}") from None

    def _start(self, sample: Sample) -> Start:
        """By default padding, unless the sample tells a string from itself after padding."""
        if self.start or self._is_paper:
            # In the paper's IDNN, zeros are padding.
            return self.start or ("zero" if isinstance(self, NNFIR) else "padding")
        if self._set_depth is None:
            suits = least_depth(sample, True), least_depth(sample, False)
            return "learned" if suits[0] is None and suits[1] is not None else "padding"
        padded = Examples.of(sample, self._set_depth or 1)
        if padded.consistent(padded.delays):
            return "padding"
        return "learned" if replace(padded, padded=False).consistent(padded.delays) else "padding"

    @property
    def _is_paper(self) -> bool:
        return self.recipe == "paper"

    @property
    def _named_shape(self) -> Shape | None:
        family = "NNFIR" if isinstance(self, NNFIR) else "IDNN"
        return SECTION_7[family, self.architecture] if self.architecture else None

    @property
    def _set_depth(self) -> int | None:
        return self._named_shape.depth if self._named_shape else self.depth

    @property
    def _prior(self) -> Prior | None:
        return None

    def _shape(self, depth: int, widening: int) -> Shape:
        raise NotImplementedError


@dataclass(frozen=True)
class IDNN(_DelayLearner):
    """An input delay neural network: a delay line into a multilayer perceptron."""

    prior: object = None
    """A formula or a definite machine, to program into the network before training."""

    cost: ClassVar[int | None] = 22

    @cached_property
    def _prior(self) -> Prior | None:
        return None if self.prior is None else Prior(self.prior)

    @property
    def _set_depth(self) -> int | None:
        if self.architecture or self.depth is None or self._prior is None:
            return super()._set_depth
        return max(self.depth, self._prior.function.order)

    def _shape(self, depth: int, widening: int) -> Shape:
        units = (7 if self._is_paper else 32 * widening) + len(
            self._prior.terms if self._prior else ()
        )
        return Shape(_or(self.hidden, (units,)), (depth - 1,))


@dataclass(frozen=True)
class NNFIR(_DelayLearner):
    """A time-delay neural network, with delay lines after its hidden layers too."""

    delays: tuple[int, ...] | None = None
    """After the input and after each hidden layer in turn. They fix the depth."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_sizes("delays", 0)
        if self.hidden is not None and len(self.delays or ()) > len(self.hidden) + 1:
            raise LearnerError(
                f"There are {len(self.delays or ())} delay lines, but the input and the hidden "
                f"layers can feed only {len(self.hidden) + 1}."
            )

    @property
    def _set_depth(self) -> int | None:
        return super()._set_depth if self.delays is None else sum(self.delays) + 1

    def _shape(self, depth: int, widening: int) -> Shape:
        if self.hidden == ():
            return Shape((), _or(self.delays, (depth - 1,)))
        first, hidden = min(depth // 2, 5), (3, 3) if self._is_paper else (8 * widening,) * 2
        if depth > _SHALLOW and not self._is_paper:
            # On a long line, overlapping features blur which delay matters, and the search fails.
            first, hidden = 1, (4, 32 * widening)
        delays = _or(self.delays, (first, depth - 1 - first))
        return Shape(_or(self.hidden, hidden + hidden[-1:] * (len(delays) - 3)), delays)


def _or(setting: T | None, default: T) -> T:
    return default if setting is None else setting


def _generator(sample: Sample, seed: int) -> np.random.Generator:
    if not isinstance(sample, Sample) or not len(sample) or not sample.alphabet:
        raise SampleError("A delay network needs a Sample of at least one string.")
    check_whole("seed", seed, 0)
    return np.random.default_rng(seed)


def _explains(network: DelayNetwork, examples: Examples, trusted: bool = False) -> bool:
    """Whether another attempt is unlikely to do better."""
    return network.history.converged and (trusted or examples.confirms(network.live_delays))


def _best(networks: list[DelayNetwork]) -> DelayNetwork:
    return min(networks, key=_shortcomings) if networks[1:] else networks[0]


def _shortcomings(network: DelayNetwork) -> tuple[float, ...]:
    """Among networks that fit, the simplest is taken: fewest taps, then smallest weights."""
    history = network.history
    error = 0 if history.converged or not history.epochs else history.error[-1]
    size = sum(np.abs(weights).sum() for weights in network.weights)
    return not history.converged, error, len(network.live_delays), size
