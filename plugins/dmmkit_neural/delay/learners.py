"""`IDNN` and `NNFIR`: the learners for the delay networks of Clouse, Giles, Horne and Cottrell.

Such a network reads only a string's window, which is its last `depth` symbols, through the taps of
a delay line. This module turns settings and a sample into a depth, a shape and a start for the
lines, and then trains by one of two recipes:

- `paper`: gradient descent, a string at a time, on the strings whose error is large;
- `default`: Adam, with pruning of idle taps. It makes attempts from new weights until a network
  explains the labels, which means that it fits them with too few taps for that to be chance.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import cycle, islice
from typing import ClassVar, Literal, TypeVar, get_args

import numpy as np

from dmmkit import Hints, LearnerError, Sample, SampleError, Strings, Tags, limits
from dmmkit_neural import delay
from dmmkit_neural.checks import (
    Arrays,
    Data,
    check_choice,
    check_number,
    check_whole,
    generator,
    whole_strings,
)
from dmmkit_neural.classes import has_classes
from dmmkit_neural.delay.classes import DelayClassifier
from dmmkit_neural.delay.examples import (
    Examples,
    after_window,
    greatest_depth,
    least_depth,
    likely_depths,
)
from dmmkit_neural.delay.network import DelayNetwork
from dmmkit_neural.delay.prior import Prior
from dmmkit_neural.delay.shapes import (
    PAPER_SHAPES,
    Shape,
    Start,
    random_network,
    trimmed,
    unpruned,
    with_start_window,
)
from dmmkit_neural.delay.wired import WiredNetwork, fit_wired, has_signals

T = TypeVar("T")
DelayModel = DelayNetwork | DelayClassifier | WiredNetwork
Recipe = Literal["default", "paper"]
PaperShape = Literal["systematic", "wide"]

# The paper's recipe, from its section 5.
_PAPER_RATE = 0.25
_PAPER_EPOCHS = 7000
_PAPER_WEIGHT_RANGE = 0.5
_PAPER_IDNN_UNITS = 7
_PAPER_NNFIR_UNITS = (3, 3)
_DECAY = 1e-4  # The default recipe uses the paper's value too.

# The default recipe.
_PENALTY_FACTORS = (1, 0.4, 1.5, 0.1)  # No one penalty suits all functions, so attempts vary it.
_IDNN_UNITS = 32  # Spare units cost little in SIMD vectors, and make a local minimum unlikely.
_NNFIR_UNITS = (8, 8)  # These are computed at every delay, so there are fewer.
_NNFIR_FIRST_DELAYS = 5  # The first layer then sees terms that span up to six symbols.
# On a deeper line, wide overlapping features blur which delay matters, and the search is slower.
# There the first layer is small and sees only two symbols, and the second does the work.
_SHALLOW_DEPTH = 16
_DEEP_NNFIR_UNITS = (4, 32)
_HELD_OUT_SHARE = 0.2  # More would rank depths more surely, but by networks less like the last.


@dataclass(frozen=True)
class _DelayLearner:
    """What both learners share. `IDNN` documents the settings, and None lets the recipe choose."""

    recipe: Recipe = "default"
    depth: int | None = None
    output_depth: int | None = None
    hidden: tuple[int, ...] | None = None
    architecture: PaperShape | None = None
    start: Start | None = None
    start_window: str | None = None
    epochs: int | None = None
    rate: float | None = None
    decay: float | None = None
    weight_range: float | None = None
    tolerance: float = 0.2
    momentum: float = 0.25
    tap_penalty: float = 0.004
    attempts: int = 4

    cost: ClassVar[int | None] = None

    def __post_init__(self) -> None:
        check_choice("recipe", self.recipe, get_args(Recipe))
        check_choice("architecture", self.architecture, get_args(PaperShape))
        check_choice("start", self.start, get_args(Start))
        if self.start_window is not None and self.start not in (None, "padding"):
            raise LearnerError(f"A start_window does not go with start={self.start}.")
        check_whole("depth", self.depth, 0)
        check_whole("output_depth", self.output_depth, 0)
        limits.DEPTH.check(self.depth or 0, "The network would have depth {}")
        self._check_sizes("hidden", 1)
        check_whole("epochs", self.epochs, 0)
        check_whole("attempts", self.attempts, 1, required=True)
        check_number("rate", self.rate, 0, 1000)
        check_number("weight_range", self.weight_range, 1e-9, 1000)
        check_number("tolerance", self.tolerance, 0, 0.5, required=True)
        check_number("decay", self.decay, 0, 1)
        check_number("momentum", self.momentum, 0, 1, required=True)
        check_number("tap_penalty", self.tap_penalty, 0, 1, required=True)

    def _check_sizes(self, name: str, least: int) -> None:
        """Check a setting that is one number or several, and store it as a tuple."""
        if (sizes := getattr(self, name)) is not None:
            if self.architecture:
                raise LearnerError(f"An architecture fixes the setting {name}: give only one.")
            object.__setattr__(self, name, tuple(np.ravel(np.array(sizes, object)).tolist()))
            for size in getattr(self, name):
                check_whole(name, size, least)

    @property
    def tags(self) -> Tags:
        """What the learner can take, which `dmmkit.learn` consults when it chooses one."""
        return Tags(
            classes=True, per_step=True, windows=True, feedback=True, long_strings=True,
            uniform=self._is_paper, cost=self.cost,
        )  # fmt: skip

    def hinted(self, hints: Hints) -> "_DelayLearner":
        """Return a copy whose unset depths and start window come from the `hints`."""
        hinted = self
        if self.output_depth is None:
            hinted = replace(hinted, output_depth=hints.output_depth or None)
        if self.depth is None and not self.architecture and hints.depth is not None:
            hinted = replace(hinted, depth=max(hints.depth, 1))
        if hints.start_window and self.start_window is None and self.start is None:
            depth = hinted.depth or len(hints.start_window)
            hinted = replace(hinted, start_window=hints.start_window.zfill(depth)[-depth:])
        return hinted

    def fit(self, sample: Sample, seed: int = 0) -> DelayModel:
        """Train a network from random weights, or from the `prior`.

        Parameters
        ----------
        sample : Sample
            Labelled strings, or traces.
        seed : int, default 0
            The seed of the first weights and of the order of the strings.

        Returns
        -------
        DelayNetwork, DelayClassifier or WiredNetwork
            The second is for other labels than accept and reject, and the third for traces of bit
            vectors. `history.converged` says whether every string was learned.

        Raises
        ------
        SampleError
            If the sample is empty.
        LearnerError
            If the settings do not suit the sample.

        Examples
        --------
        >>> IDNN(epochs=0).fit(dmmkit.sample("u0 ^ u3"), seed=1).depth
        4
        """
        if not (isinstance(sample, Sample) and has_signals(sample)):
            if self.output_depth:
                raise SampleError("Only traces whose inputs and outputs are bits can be fed back.")
            if has_classes(sample):
                return DelayClassifier.trained(self, self._fit_class, sample, seed)
            return self._fit_window(sample, seed)
        if self._named_shape or self._prior or self.start_window or getattr(self, "delays", None):
            raise LearnerError("On traces of signals, only depth and output_depth set the taps.")

        def fit_bit(windows: Sample, depth: int) -> DelayNetwork:
            return replace(self, depth=depth, start="padding")._fit_window(windows, seed)

        return fit_wired(sample, self.depth, self.output_depth, fit_bit)

    def _fit_window(self, sample: Sample, seed: int) -> DelayNetwork:
        """Train a network without feedback, at each likely depth until one explains the labels."""
        rng, sample = generator(seed), whole_strings(sample)
        if self._prior:
            sample = sample.over(self._prior.function.alphabet)
        # A start window is put before the strings for training, and into the network afterwards.
        window = self._window(sample.alphabet)
        sample = after_window(sample, window)
        start: Start = "padding" if any(window) else self._start(sample)
        depths, tried = self._depths(sample, start), []
        for depth in depths:
            examples = Examples.of(sample, depth, start == "padding")
            fresh = partial(self._untrained, sample.alphabet, depth, start, rng)
            tried.append(self._trained(fresh(), fresh, examples, start, rng))
            if len(depths) == 1 or _explains(tried[-1], examples):
                break
        best = _best(tried)
        if self._given_depth is None:
            best = trimmed(best)
        return with_start_window(best, window) if any(window) else best

    def _fit_class(self, sample: Sample, seed: int) -> DelayNetwork:
        """Train one class's network, at the least depth that held-out strings bear out.

        Classes mostly label real data, in which near copies of a string share their label, and so
        seem to confirm a depth that is too small.
        """
        depths = sorted({*self._depths(sample, self._start(sample)), greatest_depth(sample)})
        held = generator(seed).random(len(sample)) < _HELD_OUT_SHARE
        if self._is_paper or self._given_depth is not None or len(depths) == 1 or held.all():
            return self._fit_window(sample, seed)
        chosen, fewest = depths[0], len(sample) + 1
        for depth in depths:
            network = replace(self, depth=depth)._fit_window(sample.take(~held), seed)
            errors = np.sum(network.predict(sample.strings.take(held)) != sample.labels[held])
            if errors < fewest:
                # A deeper network must save more than twice the count's standard deviation.
                chosen, fewest = depth, errors - 2 * math.sqrt(errors)
            if fewest <= 0:
                break
        return trimmed(replace(self, depth=chosen)._fit_window(sample, seed))

    def _depths(self, sample: Sample, start: Start) -> list[int]:
        if self._given_depth is not None:
            return [max(self._given_depth, 1)]
        least = self._prior.function.order if self._prior else 0
        depths = [max(depth, least) for depth in likely_depths(sample, start == "padding")]
        # The paper's recipe prunes nothing, so it could not show that a smaller depth is right.
        return depths[-1:] if self._is_paper else depths

    def resume(self, model: DelayModel, sample: Sample, seed: int = 0) -> DelayModel:
        """Train on from a copy of a model. Its pruned taps may be taken up again.

        Parameters
        ----------
        model : DelayNetwork, DelayClassifier or WiredNetwork
            Training starts anew if it has feedback, or if its depth or start cannot fit the
            sample and the settings allow another.
        sample : Sample
            All the strings to fit, the earlier ones included.
        seed : int, default 0
            The seed of every random choice.

        Returns
        -------
        DelayNetwork, DelayClassifier or WiredNetwork

        Raises
        ------
        LearnerError
            If `model` is not a delay network.

        Examples
        --------
        >>> learner, sample = IDNN(epochs=0), dmmkit.sample("u0 ^ u3")
        >>> learner.resume(learner.fit(sample), sample).depth
        4
        """
        if isinstance(model, WiredNetwork):
            return self.fit(sample, seed)
        if has_classes(sample):
            return DelayClassifier.trained(self, self._fit_class, sample, seed, model)
        if not isinstance(model, DelayNetwork):
            raise LearnerError(
                f"Only a delay network can be resumed, not a {type(model).__name__}."
            )
        rng, sample = generator(seed), whole_strings(sample).over(model.alphabet)
        window = model.start_window
        start: Start = "padding"
        if window is None or self.start == "learned":
            start, window = self.start or ("zero" if self._is_paper else "learned"), ()
        else:
            model = with_start_window(model, ())
        examples = Examples.of(after_window(sample, window), model.depth, start == "padding")
        start_is_fixed = self._is_paper or self.start or any(window)
        could_change = self._given_depth is None or not start_is_fixed
        if could_change and not examples.consistent(examples.delays):
            return self.fit(sample, seed)
        shape = Shape(model.hidden, tuple(taps - 1 for taps in model.taps))
        fresh = partial(random_network, shape, model.alphabet, False, start, self.weight_range, rng)
        network = self._trained(unpruned(model, rng), fresh, examples, start, rng)
        return with_start_window(network, window) if any(window) else network

    @staticmethod
    def restore(data: Data, arrays: Arrays) -> DelayModel:
        """Rebuild a model from what its `to_arrays` gave. `dmmkit.load_model` calls this."""
        if "classes" in data:
            return DelayClassifier.from_arrays(data, arrays, DelayNetwork.from_arrays)
        return (WiredNetwork if "wires" in arrays else DelayNetwork).from_arrays(data, arrays)

    def _untrained(
        self, alphabet: tuple[str, ...], depth: int, start: Start, rng: np.random.Generator
    ) -> DelayNetwork:
        shape = self._named_shape or self._shape(depth)
        reach = self.weight_range or (_PAPER_WEIGHT_RANGE if self._is_paper else None)
        network = random_network(shape, alphabet, self._is_paper, start, reach, rng)
        return self._prior.programmed(network) if self._prior else network

    def _trained(
        self, first: DelayNetwork, fresh: Callable[[], DelayNetwork], examples: Examples,
        start: Start, rng: np.random.Generator,
    ) -> DelayNetwork:  # fmt: skip
        """Train `first` by the recipe. Any further attempt starts from `fresh()`, or the prior."""
        learn_start, decay = start == "learned", _or(self.decay, _DECAY)
        if self._is_paper:
            trainer = delay.trainer.DelayTrainer(first, examples, rng, learn_start)
            epochs, rate = _or(self.epochs, _PAPER_EPOCHS), _or(self.rate, _PAPER_RATE)
            return trainer.by_papers_rule(epochs, rate, self.momentum, decay, self.tolerance)
        anchor = self._prior.anchor(first) if self._prior else None
        tried: list[DelayNetwork] = []
        for factor in islice(cycle(_PENALTY_FACTORS), self.attempts):
            attempt = delay.pruning.Pruning(
                examples, rng, factor * self.tap_penalty, self.rate, decay, self.tolerance,
                _or(self.epochs, math.inf), learn_start, anchor,
            )  # fmt: skip
            network = attempt.run(fresh() if tried and not self._prior else first)
            prior_fits = self._prior is not None and network.history.converged
            if self.epochs == 0 or prior_fits or _explains(network, examples):
                return network
            tried.append(network)
            taps = [tuple(each.live_delays) for each in tried if each.history.converged]
            if len(set(taps)) < len(taps):  # Two attempts agree, so a third would add little.
                break
        return _best(tried)

    def _window(self, alphabet: tuple[str, ...]) -> list[int]:
        """Return the symbol numbers that precede every string, from the settings or the prior."""
        window = self.start_window
        if window is None and self._prior and self.start in (None, "padding"):
            window = self._prior.function.start
        try:
            return Strings.of([window], alphabet).symbols.tolist() if window else []
        except SampleError as error:
            raise LearnerError(f"The start_window does not suit the sample. {error}") from None

    def _start(self, sample: Sample) -> Start:
        """Choose padding, unless the labels tell a short string from the same one padded."""
        if self.start:
            return self.start
        if (
            self._is_paper
        ):  # The paper starts from zeros, which in its IDNN are the same as padding.
            return "zero" if isinstance(self, NNFIR) else "padding"

        def fits(padded: bool) -> bool:
            if self._given_depth is None:
                return least_depth(sample, padded) is not None
            examples = Examples.of(sample, max(self._given_depth, 1), padded)
            return examples.consistent(examples.delays)

        return "learned" if not fits(padded=True) and fits(padded=False) else "padding"

    @property
    def _is_paper(self) -> bool:
        return self.recipe == "paper"

    @property
    def _named_shape(self) -> Shape | None:
        family = "NNFIR" if isinstance(self, NNFIR) else "IDNN"
        return PAPER_SHAPES[family, self.architecture] if self.architecture else None

    @property
    def _given_depth(self) -> int | None:
        return self._named_shape.depth if self._named_shape else self.depth

    @property
    def _prior(self) -> Prior | None:
        return None

    def _shape(self, depth: int) -> Shape:
        raise NotImplementedError


@dataclass(frozen=True)
class IDNN(_DelayLearner):
    """An input delay neural network: a delay line into a multilayer perceptron.

    It suits any function of a few of the last `depth` symbols. Settings left as None are chosen by
    the recipe.

    Parameters
    ----------
    recipe : {"default", "paper"}, default "default"
        Adam with pruning of idle taps, or the online gradient descent of Clouse et al. (1994).
    depth : int, optional
        How many of the last symbols the network reads. By default it is found from the sample.
    output_depth : int, optional
        On traces of bit vectors, how many of its own last outputs it reads.
    hidden : int or tuple of int, optional
        The units of each hidden layer.
    architecture : {"systematic", "wide"}, optional
        A shape from the paper's section 7. It fixes the depth and the hidden layers.
    start : {"padding", "zero", "learned"}, optional
        What the delay lines hold before a string. Padding is as if the first symbol of the
        alphabet had always been read. Learning the start needs short strings.
    start_window : str, optional
        Symbols, oldest first, that are taken to precede every string.
    epochs : int, optional
        The most epochs of one attempt.
    rate, decay : float, optional
        The learning rate and the weight decay.
    weight_range : float, optional
        The first weights are uniform between minus this and plus this.
    tolerance : float, default 0.2
        The error under which a training string counts as learned.
    momentum : float, default 0.25
        The momentum of the paper's recipe.
    tap_penalty : float, default 0.004
        The default recipe's penalty on the norm of each tap's weights.
    attempts : int, default 4
        The most times that the default recipe starts from new weights.
    prior : machine, optional
        A formula or a definite binary machine, to program into the network before training.

    Raises
    ------
    LearnerError
        If a setting is out of range, or two settings conflict.

    Examples
    --------
    >>> network = IDNN(prior="u0 & u2", epochs=0).fit(dmmkit.sample("u0 & u2"))
    >>> network.predict(["101", "011"]).tolist()
    [True, False]
    """

    prior: object = None

    cost: ClassVar[int | None] = 22

    @cached_property
    def _prior(self) -> Prior | None:
        return None if self.prior is None else Prior(self.prior)

    @property
    def _given_depth(self) -> int | None:
        if self.architecture or self.depth is None or self._prior is None:
            return super()._given_depth
        return max(self.depth, self._prior.function.order)

    def _shape(self, depth: int) -> Shape:
        units = _PAPER_IDNN_UNITS if self._is_paper else _IDNN_UNITS
        if self._prior:
            units += len(self._prior.terms)
        return Shape(_or(self.hidden, (units,)), (depth - 1,))


@dataclass(frozen=True)
class NNFIR(_DelayLearner):
    """A time-delay neural network, with delay lines after its hidden layers too.

    It suits a function in which one term repeats at several delays. Settings left as None are
    chosen by the recipe.

    Parameters
    ----------
    recipe, depth, output_depth, hidden, architecture, start, start_window
        As for `IDNN`: the way of training, the window, the layers, and the start of the lines.
    epochs, rate, decay, weight_range, tolerance, momentum, tap_penalty, attempts
        As for `IDNN`: the length of training, and its step sizes and penalties.
    delays : int or tuple of int, optional
        The length of the line after the input and after each hidden layer. They fix the depth.

    Raises
    ------
    LearnerError
        If a setting is out of range, or there are more lines than layers to feed them.

    Examples
    --------
    >>> NNFIR(hidden=(3, 3), delays=(4, 3), epochs=0).fit(dmmkit.sample("clouse-5")).taps
    (5, 4, 1)
    """

    delays: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_sizes("delays", 0)
        if self.hidden is not None and len(self.delays or ()) > len(self.hidden) + 1:
            raise LearnerError(
                f"There are {len(self.delays or ())} delay lines, but the input and the hidden "
                f"layers can feed only {len(self.hidden) + 1}."
            )

    @property
    def _given_depth(self) -> int | None:
        return super()._given_depth if self.delays is None else sum(self.delays) + 1

    def _shape(self, depth: int) -> Shape:
        if self.hidden == ():
            return Shape((), _or(self.delays, (depth - 1,)))
        first, hidden = min(depth // 2, _NNFIR_FIRST_DELAYS), _NNFIR_UNITS
        if self._is_paper:
            hidden = _PAPER_NNFIR_UNITS
        elif depth > _SHALLOW_DEPTH:
            first, hidden = 1, _DEEP_NNFIR_UNITS
        delays = _or(self.delays, (first, depth - 1 - first))
        more_layers = hidden[-1:] * (len(delays) - 3)  # Two hidden layers feed only three lines.
        return Shape(_or(self.hidden, hidden + more_layers), delays)


def _or(setting: T | None, default: T) -> T:
    return default if setting is None else setting


def _explains(network: DelayNetwork, examples: Examples) -> bool:
    return network.history.converged and examples.confirms(network.live_delays)


def _best(networks: list[DelayNetwork]) -> DelayNetwork:
    """Choose the network with the least error, then the fewest taps, then the smallest weights."""

    def rank(network: DelayNetwork) -> tuple[float, ...]:
        history = network.history
        error = 0 if history.converged or not history.epochs else history.error[-1]
        size = sum(np.abs(weights).sum() for weights in network.weights)
        return not history.converged, error, len(network.live_delays), size

    return min(networks, key=rank) if len(networks) > 1 else networks[0]
