"""`RNN` and `HMMRNN`: the learners for recurrent networks, and their settings.

Both train one kind of network, in which a symbol selects or scales the feedback between the hidden
units. There are two recipes. `paper` is Rallabandi and Patidar's online gradient descent. `default`
is Adam, followed by "hardening": training on until the units saturate, so that a proof can succeed.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from numpy.typing import ArrayLike

from dmmkit import Learner, LearnerError, Sample, Tags
from dmmkit_neural.checks import Arrays, Checked, Data, Range, generator

if TYPE_CHECKING:
    from dmmkit_neural.recurrent.network import Network
    from dmmkit_neural.recurrent.vectors import VectorNetwork

Wiring = Literal["second-order", "elman", "jordan", "robinson-fallside", "williams-zipser"]
GAINS = Range(0.001, 1000)  # Far on either side of the useful ones, and safe from float32's limits.


@dataclass(frozen=True)
class RecurrentLearner(Checked, Learner):
    """What both learners share. `RNN` documents the settings, and None lets the recipe choose."""

    recipe: Literal["default", "paper"] = "default"
    hidden: Annotated[int | None, Range(1)] = None
    epochs: Annotated[int | None, Range(0)] = None
    rate: Annotated[float | None, Range(0, 1000)] = None
    momentum: Annotated[float, Range(0, 0.999)] = 0.9
    gain: Annotated[float | None, GAINS] = None
    weight_range: Annotated[float | None, Range(0, 1000)] = None
    gradient: Literal["bptt", "rtrl"] = "bptt"
    working_sets: bool | None = None
    attempts: Annotated[int | None, Range(1)] = None
    harden: bool = True

    name: ClassVar[str]
    _cost: ClassVar[int | None] = None  # The lowest is chosen first, and None is never chosen.

    @property
    def is_paper(self) -> bool:
        """Internal: whether the recipe is the paper's."""
        return self.recipe == "paper"

    @property
    def tags(self) -> Tags:
        """The learner takes any classes as labels. The paper's recipe wants a uniform sample."""
        return Tags(classes=True, uniform=self.is_paper, cost=self._cost)

    def fit(self, sample: Sample, seed: int = 0) -> "Network":
        return self.resume(None, sample, seed)

    def resume(self, model: "Network | None", sample: Sample, seed: int = 0) -> "Network":
        """Train a copy of a network further.

        Parameters
        ----------
        model : Model or None
            What `fit` returned, which stays unchanged. With None, a new network is trained.
        sample, seed
            As for `fit`.

        Returns
        -------
        Model

        Raises
        ------
        LearnerError
            If another learner or another recipe made the model.

        Examples
        --------
        >>> learner, sample = dmmkit.make_learner("rnn", epochs=0), dmmkit.sample("u0")
        >>> learner.resume(learner.fit(sample), sample).alphabet
        ('0', '1')
        """
        from dmmkit_neural.recurrent.fitting import fit

        return fit(self, sample, generator(seed), model)

    @classmethod
    def restore(cls, data: Data, arrays: Arrays) -> "Network | VectorNetwork":
        """Internal: rebuild a model from what its `to_arrays` gave, for `dmmkit.load_model`."""
        from dmmkit_neural.recurrent import network, vectors

        if "means" in arrays:  # Only a network on vectors has a Gaussian mixture.
            return vectors.restored(data, arrays)
        return network.restored(data, arrays, cls.name)


@dataclass(frozen=True)
class RNN(RecurrentLearner):
    """A recurrent network: second-order, Elman, Jordan, Robinson–Fallside or Williams–Zipser.

    It learns small machines over any alphabet. Settings left as None are chosen by the recipe.

    Parameters
    ----------
    recipe : {"default", "paper"}, default "default"
        Adam on tanh units, or Rallabandi and Patidar's online gradient descent on logistic ones.
    hidden : int, optional
        The number of hidden units.
    epochs : int, optional
        The most epochs of one attempt.
    rate, momentum : float
        The learning rate; and the momentum, or Adam's β₁, which is 0.9 by default.
    gain : float, optional
        The factor on the argument of the squashing function.
    weight_range : float, optional
        The first weights are uniform between minus this and plus this.
    gradient : {"bptt", "rtrl"}, default "bptt"
        Backpropagation through time, or real-time recurrent learning, which gives the same
        gradient. Its cost is greater by a factor of about the square of `hidden`.
    working_sets : bool, optional
        Whether to train on the shortest strings first, and add longer ones in steps.
    attempts : int, optional
        The most networks that the default recipe trains. It keeps the simplest that fits.
    harden : bool, default True
        Whether the default recipe goes on after the sample fits, to simplify the network and
        saturate its units. That makes a proof far more likely to succeed.
    architecture : str, optional
        "second-order", "elman", "jordan", "robinson-fallside" or "williams-zipser". The default
        recipe takes the first, and the paper's the second.
    prior : machine, optional
        A whole or partial DFA, to program into a second-order network before training.

    Raises
    ------
    LearnerError
        If a setting is out of range, or two settings conflict.

    Examples
    --------
    >>> network = RNN(prior="tomita-1", epochs=0).fit(dmmkit.sample("tomita-1", size=20))
    >>> network.predict(["111", "101"]).tolist()
    [True, False]
    """

    architecture: Wiring | None = None
    prior: object = None

    name, _cost = "rnn", 60  # Over 50, so it is chosen only if the user gives one of its settings.

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prior is not None and (wiring := self.architecture) not in (None, "second-order"):
            raise LearnerError(f"A prior needs the second-order architecture, not {wiring}.")


@dataclass(frozen=True)
class HMMRNN(RecurrentLearner):
    """A recurrent network whose feedback is scaled by an HMM's emission term.

    This is Rallabandi and Patidar's hybrid, `h′ = f(b(x) · W h + U x)`.

    Parameters
    ----------
    emission : {"learned", "frequency", "gaussian", "hmm", "mixture"}, optional
        The term `b`: trained with the weights, the symbol's frequency, a normal density of its
        position, the emissions of a fitted HMM, or for `fit_vectors` a mixture of Gaussians. The
        default recipe takes "learned", and the paper's "gaussian".
    components : int, default 3
        The states of that HMM, or the Gaussians in the mixture.
    **settings
        Those of `RNN`, except `architecture` and `prior`.

    Raises
    ------
    LearnerError
        If a setting is out of range.

    Examples
    --------
    >>> HMMRNN(hidden=4, emission="frequency", epochs=0).fit(dmmkit.sample("tomita-4", size=20))
    <HMM-RNN: 4 hidden units>
    """

    emission: Literal["learned", "frequency", "gaussian", "mixture", "hmm"] | None = None
    components: Annotated[int, Range(1, 256)] = 3

    name = "hmm-rnn"

    def fit_vectors(
        self, sequences: Iterable[ArrayLike], labels: ArrayLike, seed: int = 0
    ) -> "VectorNetwork":
        """Train on sequences of real vectors, with a Gaussian mixture's density for `b`.

        Parameters
        ----------
        sequences : iterable of array_like
            Each has a row of numbers for each step.
        labels : array_like of bool
            One for each sequence.
        seed : int, default 0
            The seed of every random choice.

        Returns
        -------
        VectorNetwork
            Its `predict` takes such sequences. It can be saved, but has no automaton.

        Raises
        ------
        SampleError
            If the sequences are malformed or too few, or the labels do not match them.
        LearnerError
            If `emission` is one for strings.

        Examples
        --------
        >>> sequences = np.random.default_rng(0).normal(size=(10, 5, 2))
        >>> HMMRNN(hidden=4, epochs=0).fit_vectors(sequences, sequences[:, -1, 0] > 0)
        <HMM-RNN: 4 hidden units, on vectors of size 2>
        """
        from dmmkit_neural.recurrent import vectors

        return vectors.fit(self, sequences, labels, generator(seed))
