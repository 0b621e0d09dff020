"""`IDNN` and `NNFIR`: the learners for the delay networks of Clouse, Giles, Horne and Cottrell.

Such a network reads only a string's window, which is its last `depth` symbols, through the taps of
a delay line. From the settings and a sample, this module chooses the depth, the layers, and what
the lines hold before a string begins. A "recipe", which is a way of training, then fits the
weights. If no depth is given, growing ones are tried until a network explains the labels, which
means that it fits them with too few taps for that to be chance. A depth is "consistent" if strings
with the same window have the same label. `IDNN` explains the settings `start` and `prior`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, ClassVar, Literal

import numpy as np

from dmmkit import Hints, Learner, LearnerError, Sample, SampleError, Strings, Tags, limits
from dmmkit_neural.checks import Arrays, Checked, Data, Range, generator
from dmmkit_neural.delay.examples import Examples, likely_depths
from dmmkit_neural.delay.network import DelayNetwork, restored_network
from dmmkit_neural.delay.prior import Prior
from dmmkit_neural.delay.shapes import Shape, Start, random_network, trimmed, unpruned
from dmmkit_neural.delay.wired import WiredNetwork, fit_wired, has_signals, restored_wired
from dmmkit_neural.outputs import gives_traces, whole_strings

DelayModel = DelayNetwork | WiredNetwork

_PAPER_WEIGHT_RANGE, _PAPER_IDNN_UNITS, _PAPER_NNFIR_UNITS = 0.5, 7, (3, 3)  # From its section 5.
_IDNN_UNITS = 32  # Spare units cost little in SIMD vectors, and make a local minimum unlikely.
_NNFIR_UNITS = (8, 8)  # These are computed at every delay, so there are fewer.
_NNFIR_FIRST_DELAYS = 5  # The first layer then sees terms that span up to six symbols.
# On a deeper line, wide overlapping features blur which delay matters, and the search is slower.
# There the first layer is small and sees only two symbols, and the second does the work.
_SHALLOW_DEPTH, _DEEP_NNFIR_UNITS = 16, (4, 32)


@dataclass(frozen=True)
class DelayLearner(Checked, Learner):
    """What both learners share. `IDNN` documents the settings, and None lets the recipe choose."""

    recipe: Literal["default", "paper"] = "default"
    depth: Annotated[int | None, Range(0)] = None
    output_depth: Annotated[int | None, Range(0)] = None
    hidden: Annotated[tuple[int, ...] | None, Range(1)] = None
    architecture: Literal["systematic", "wide"] | None = None
    start: Start | None = None
    start_window: str | None = None
    epochs: Annotated[int | None, Range(0)] = None
    rate: Annotated[float | None, Range(0, 1000)] = None
    decay: Annotated[float | None, Range(0, 1)] = None
    weight_range: Annotated[float | None, Range(1e-9, 1000)] = None
    tolerance: Annotated[float, Range(0, 0.5)] = 0.2
    momentum: Annotated[float, Range(0, 1)] = 0.25
    tap_penalty: Annotated[float, Range(0, 1)] = 0.004
    attempts: Annotated[int, Range(1)] = 4

    _cost: ClassVar[int | None] = None  # If the user names no learner, the lowest is tried first.
    # The networks that Clouse et al. compare in their section 7, with about equally many weights.
    # A `Shape` is the units of each hidden layer, and then the length of each delay line.
    _architectures: ClassVar[dict[str, Shape]]

    def __post_init__(self) -> None:
        super().__post_init__()
        limits.DEPTH.check(self.depth or 0, "The network would have depth {}")
        if self.start_window is not None and self.start not in (None, "padding"):
            raise LearnerError(f"A start_window does not go with start={self.start}.")
        for name in ("hidden", "delays"):
            if self.architecture and getattr(self, name, None) is not None:
                raise LearnerError(f"An architecture fixes the setting {name}: give only one.")

    @property
    def tags(self) -> Tags:
        """Which samples the learner accepts, and which it suits."""
        return Tags(
            classes=True, per_step=True, windows=True, feedback=True, long_strings=True,
            uniform=self._is_paper, cost=self._cost,
        )  # fmt: skip

    def hinted(self, hints: Hints) -> "DelayLearner":
        """Internal: fill in the open settings from what `learn` knows of the target."""
        depth, output_depth, window = self.depth, self.output_depth, self.start_window
        if output_depth is None:
            output_depth = hints.output_depth or None
        if depth is None and not self.architecture and hints.depth is not None:
            depth = max(hints.depth, 1)
        if hints.start_window and window is None and self.start is None:
            length = depth or len(hints.start_window)
            window = hints.start_window.zfill(length)[-length:]
        return replace(self, depth=depth, output_depth=output_depth, start_window=window)

    def fit(self, sample: Sample, seed: int = 0) -> DelayModel:
        if not (isinstance(sample, Sample) and has_signals(sample)):
            if self.output_depth:
                raise SampleError("Only traces whose inputs and outputs are bits can be fed back.")
            return self._fit_window(sample, seed)
        # These are traces of bit vectors. Each output bit gets a network of its own.
        if self._delays or self._prior or self.start_window:
            raise LearnerError("On traces of signals, only depth and output_depth set the taps.")

        def fit_bit(windows: Sample, depth: int) -> DelayNetwork:
            return replace(self, depth=depth, start="padding")._fit_window(windows, seed)

        return fit_wired(sample, self.depth, self.output_depth, fit_bit)

    def _fit_window(self, given: Sample, seed: int) -> DelayNetwork:
        from dmmkit_neural.delay.recipes import Training

        rng, prior = generator(seed), self._prior
        sample = whole_strings(given, has_prior=prior is not None)
        if prior:
            sample = sample.over(prior.function.alphabet)
        # A start window is put before the strings for training, and into the network afterwards.
        prefix = self._start_symbols(sample.alphabet)
        sample = _prefixed(sample, prefix)
        start = "padding" if any(prefix) else self._start(sample)
        for depth in self._depths(sample, padded=start == "padding"):
            fresh = partial(self._untrained, self._shape(depth), sample, start, rng)
            network = prior.programmed(fresh()) if prior else fresh()
            examples = Examples(sample, depth, padded=start == "padding")
            anchor = prior.anchor(network) if prior else None
            training = Training(self, examples, rng, learn_start=start == "learned", anchor=anchor)
            network = training.run(network, fresh)
            if self._given_depth is None and training.is_explained_by(network):
                break
        if self._given_depth is None:
            network = trimmed(network)
        return replace(_with_start_window(network, prefix), mealy=gives_traces(given))

    def resume(self, model: DelayModel, sample: Sample, seed: int = 0) -> DelayModel:
        """Train a copy of a network further.

        Pruned taps may be taken up again. Training starts anew if the model has feedback or other
        classes, or if its depth or start cannot fit the sample and the settings allow another.

        Parameters
        ----------
        model : DelayNetwork or WiredNetwork
            What `fit` returned. It stays unchanged.
        sample, seed
            As for `fit`.

        Returns
        -------
        DelayNetwork or WiredNetwork

        Raises
        ------
        LearnerError
            If the model is no delay network.

        Examples
        --------
        >>> learner, sample = dmmkit.make_learner("idnn"), dmmkit.sample("u0 ^ u2")
        >>> learner.resume(learner.fit(sample), sample).depth
        3
        """
        from dmmkit_neural.delay.recipes import Training

        if not isinstance(model, DelayModel):
            raise LearnerError(f"Only a delay network can be resumed, not {model!r:.60}.")
        if isinstance(model, WiredNetwork) or model.classes != sample.classes:
            return self.fit(sample, seed)
        rng, whole = generator(seed), whole_strings(sample).over(model.alphabet)
        prefix = model.start_window
        start: Start = "padding"
        if prefix is None or self.start == "learned":
            start, prefix = self.start or ("zero" if self._is_paper else "learned"), ()
        else:  # The prefix goes before the strings, so the input line starts from padding again.
            model = replace(model, lines=(None, *model.lines[1:]))
        examples = Examples(_prefixed(whole, prefix), model.depth, padded=start == "padding")
        start_is_fixed = self._is_paper or self.start or any(prefix)
        if (self._given_depth is None or not start_is_fixed) and not examples.consistent():
            return self.fit(sample, seed)
        shape = Shape(model.hidden, delays=tuple(taps - 1 for taps in model.taps))
        fresh = partial(self._untrained, shape, whole, start, rng)
        training = Training(self, examples, rng, learn_start=start == "learned")
        network = training.run(unpruned(model, rng), fresh)
        return replace(_with_start_window(network, prefix), mealy=model.mealy)

    @staticmethod
    def restore(data: Data, arrays: Arrays) -> DelayModel:
        """Internal: rebuild a model from what its `to_arrays` gave, for `dmmkit.load_model`."""
        if "wires" in arrays:
            return restored_wired(data, arrays)
        return restored_network(data, arrays)

    def _untrained(
        self, shape: Shape, sample: Sample, start: Start, rng: np.random.Generator
    ) -> DelayNetwork:
        paper = self._is_paper
        bound = self.weight_range or (_PAPER_WEIGHT_RANGE if paper else None)
        return random_network(shape, sample.alphabet, paper, start, bound, rng, sample.classes)

    def _depths(self, sample: Sample, padded: bool) -> list[int]:
        """List the depths to try. A prior's own depth is the least."""
        given = self._given_depth
        depths = likely_depths(sample, padded) if given is None else [given or 1]
        if self._prior and not self.architecture:
            depths = [max(depth, self._prior.function.order) for depth in depths]
        # The paper's recipe prunes nothing, so it could not show that a smaller depth is right.
        return depths[-1:] if self._is_paper else depths

    def _start_symbols(self, alphabet: tuple[str, ...]) -> list[int]:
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
        if self.start or self._is_paper:
            return self.start or "zero"

        def fits(padded: bool) -> bool:
            return Examples(sample, self._depths(sample, padded)[0], padded).consistent()

        return "learned" if not fits(padded=True) and fits(padded=False) else "padding"

    @property
    def _is_paper(self) -> bool:
        return self.recipe == "paper"

    @property
    def _delays(self) -> tuple[int, ...] | None:
        """The lengths of the delay lines, if the settings fix them. Only `NNFIR` has `delays`."""
        if self.architecture:
            return self._architectures[self.architecture].delays
        return getattr(self, "delays", None)

    @property
    def _given_depth(self) -> int | None:
        return self.depth if self._delays is None else sum(self._delays) + 1

    @cached_property
    def _prior(self) -> Prior | None:
        machine = getattr(self, "prior", None)  # Only `IDNN` has this setting.
        return None if machine is None else Prior(machine)

    def _shape(self, depth: int) -> Shape:
        if self.architecture:
            return self._architectures[self.architecture]
        hidden, delays = self._usual_shape(depth)
        return Shape(hidden if self.hidden is None else self.hidden, self._delays or delays)

    def _usual_shape(self, depth: int) -> Shape:
        raise NotImplementedError


@dataclass(frozen=True)
class IDNN(DelayLearner):
    """An input delay neural network: a delay line into a multilayer perceptron.

    It suits any function of a few of the last `depth` symbols. `fit` returns a `DelayNetwork`, or
    for traces of bit vectors a `WiredNetwork`. Settings left as None are chosen by the recipe.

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
    epochs, attempts : int
        The most epochs of one attempt, and the most times that the default recipe starts anew.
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

    _cost = 22  # It is tried after the state-merging learners, whose costs are 10 and 20.
    _architectures: ClassVar = {"systematic": Shape((4, 4), (7,)), "wide": Shape((5, 4), (6,))}

    def _usual_shape(self, depth: int) -> Shape:
        units = _PAPER_IDNN_UNITS if self._is_paper else _IDNN_UNITS
        if self._prior:  # Each product term of its formula takes a unit.
            units += len(self._prior.terms)
        return Shape(hidden=(units,), delays=(depth - 1,))


@dataclass(frozen=True)
class NNFIR(DelayLearner):
    """A time-delay neural network, with delay lines after its hidden layers too.

    It suits a function in which one term repeats at several delays.

    Parameters
    ----------
    delays : int or tuple of int, optional
        The length of the line after the input and after each hidden layer. They fix the depth.
    **settings
        Those of `IDNN`, except `prior`.

    Raises
    ------
    LearnerError
        If a setting is out of range, or there are more lines than layers to feed them.

    Examples
    --------
    >>> NNFIR(hidden=(3, 3), delays=(4, 3), epochs=0).fit(dmmkit.sample("clouse-5")).taps
    (5, 4, 1)
    """

    delays: Annotated[tuple[int, ...] | None, Range(0)] = None

    _architectures: ClassVar = {"systematic": Shape((3, 3), (4, 3)), "wide": Shape((3, 3), (2, 4))}

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hidden is not None and self.delays and len(self.delays) > len(self.hidden) + 1:
            raise LearnerError(
                f"There are {len(self.delays)} delay lines, but the input and the hidden "
                f"layers can feed only {len(self.hidden) + 1}."
            )

    def _usual_shape(self, depth: int) -> Shape:
        if self.hidden == ():
            return Shape((), (depth - 1,))
        first, hidden = min(depth // 2, _NNFIR_FIRST_DELAYS), _NNFIR_UNITS
        if self._is_paper:
            hidden = _PAPER_NNFIR_UNITS
        elif depth > _SHALLOW_DEPTH:
            first, hidden = 1, _DEEP_NNFIR_UNITS
        more_layers = hidden[-1:] * (len(self.delays or ()) - 3)  # Two layers feed three lines.
        return Shape(hidden + more_layers, (first, depth - 1 - first))


def _prefixed(sample: Sample, prefix: Sequence[int]) -> Sample:
    """Put the same symbols before each string of a sample."""
    if not any(prefix):  # Symbol 0 is the padding, which precedes every string anyway.
        return sample
    strings, count = sample.strings, len(sample)
    limits.SYMBOLS.check(count * len(prefix), "The start windows would hold {} symbols")
    places = strings.offsets[:-1].repeat(len(prefix))
    symbols = np.insert(strings.symbols, places, np.tile(prefix, count))
    longer = Strings(symbols, strings.offsets + len(prefix) * np.arange(count + 1), sample.alphabet)
    return Sample.from_codes(longer, sample.codes, sample.classes)


def _with_start_window(network: DelayNetwork, prefix: Sequence[int]) -> DelayNetwork:
    """Make a network start as though it had read padding and then `prefix`, oldest first."""
    if not any(prefix):
        return network
    input_line = network.codes[[*reversed(prefix), 0]]  # The symbols' input vectors, newest first.
    return replace(network, lines=(input_line, *network.lines[1:]))
