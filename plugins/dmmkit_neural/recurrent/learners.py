"""`RNN` and `HMMRNN`: the learners for recurrent networks, and their settings.

Both train one kind of network, in which a symbol selects or scales the feedback between the hidden
units. The code that trains is imported on first use, since it needs numba, which is slow to load.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

from numpy.typing import ArrayLike

from dmmkit import LearnerError, Sample, Tags
from dmmkit_neural import checks, recurrent
from dmmkit_neural.classes import has_classes
from dmmkit_neural.recurrent.settings import Emission, Settings, Wiring

if TYPE_CHECKING:
    from dmmkit_neural.recurrent.classes import RecurrentClassifier
    from dmmkit_neural.recurrent.network import Network
    from dmmkit_neural.recurrent.vectors import VectorNetwork

    RecurrentModel = Network | RecurrentClassifier


class _RecurrentLearner(Settings):
    def fit(self, sample: Sample, seed: int = 0) -> "RecurrentModel":
        """Train a network from random weights, or from the `prior`.

        Parameters
        ----------
        sample : Sample
            Labelled strings. One with conflicting labels gets its commonest.
        seed : int, default 0
            The seed of every random choice.

        Returns
        -------
        Network or RecurrentClassifier
            The second is for other labels than accept and reject. `history.converged` says whether
            the model fits the whole sample.

        Raises
        ------
        SampleError
            If the sample is empty.
        LearnerError
            If the settings do not suit the sample.

        Examples
        --------
        >>> RNN(hidden=4, epochs=0).fit(dmmkit.sample("tomita-4", size=20), seed=1)
        <Second-order RNN: 4 hidden units>
        """
        if has_classes(sample):
            return recurrent.classes.RecurrentClassifier.trained(self, self.fit, sample, seed)
        return self._trained(None, sample, seed)

    def resume(self, model: "RecurrentModel", sample: Sample, seed: int = 0) -> "RecurrentModel":
        """Train on from a copy of a network.

        Parameters
        ----------
        model : Network or RecurrentClassifier
            A network that this learner made, by the same recipe.
        sample : Sample
            All the strings to fit, the earlier ones included.
        seed : int, default 0
            The seed of every random choice.

        Returns
        -------
        Network or RecurrentClassifier

        Raises
        ------
        LearnerError
            If another learner or recipe made the model.

        Examples
        --------
        >>> learner, sample = RNN(hidden=4, epochs=0), dmmkit.sample("tomita-4", size=20)
        >>> learner.resume(learner.fit(sample), sample)
        <Second-order RNN: 4 hidden units>
        """
        if has_classes(sample):
            return recurrent.classes.RecurrentClassifier.trained(
                self, self.fit, sample, seed, model
            )
        return self._trained(model, sample, seed)

    def _trained(self, model: "RecurrentModel | None", sample: Sample, seed: int) -> "Network":
        raise NotImplementedError


@dataclass(frozen=True)
class RNN(_RecurrentLearner):
    """A recurrent network: second-order, Elman, Jordan, Robinson–Fallside or Williams–Zipser.

    It learns small DFAs over any alphabet. Settings left as None are chosen by the recipe.

    Parameters
    ----------
    recipe : {"default", "paper"}, default "default"
        Adam on tanh units, or Rallabandi and Patidar's online gradient descent on logistic ones.
    hidden : int, optional
        The number of hidden units.
    epochs : int, optional
        The most epochs of one attempt.
    rate : float, optional
        The learning rate.
    momentum : float, default 0.9
        The momentum, or Adam's β₁.
    gain : float, optional
        The factor on the argument of the squashing function.
    weight_range : float, optional
        The first weights are uniform between minus this and plus this.
    gradient : {"bptt", "rtrl"}, default "bptt"
        Backpropagation through time, or real-time recurrent learning, which gives the same
        gradient. Its cost is greater by a factor of about the square of `hidden`.
    working_sets : bool, optional
        Whether to train on strings of growing length.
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

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.check_choice("architecture", self.architecture, get_args(Wiring))
        if self.prior is not None and self.architecture not in (None, "second-order"):
            raise LearnerError(
                f"A prior needs the second-order architecture, not {self.architecture}."
            )

    @property
    def tags(self) -> Tags:
        """What the learner can take, which `dmmkit.learn` consults when it chooses one."""
        return Tags(classes=True, uniform=self.paper, cost=60)

    def _trained(self, model: "RecurrentModel | None", sample: Sample, seed: int) -> "Network":
        usual: Wiring = "elman" if self.paper and self.prior is None else "second-order"
        return recurrent.fitting.fit(
            self, sample, seed, self.architecture or usual, model, known=self.prior
        )

    @staticmethod
    def restore(data: checks.Data, arrays: checks.Arrays) -> "RecurrentModel":
        """Rebuild a model from what its `to_arrays` gave. `dmmkit.load_model` calls this."""
        return recurrent.classes.restored(data, arrays, "rnn")


@dataclass(frozen=True)
class HMMRNN(_RecurrentLearner):
    """A recurrent network whose feedback is scaled by an HMM's emission term.

    This is Rallabandi and Patidar's hybrid, `h′ = f(b(x) · W h + U x)`. Settings left as None are
    chosen by the recipe.

    Parameters
    ----------
    recipe, hidden, epochs, rate, momentum, gain, weight_range
        As for `RNN`: the way of training, the size, and the step sizes.
    gradient, working_sets, attempts, harden
        As for `RNN`: how the gradient is found, and how long training goes on.
    emission : {"learned", "frequency", "gaussian", "hmm", "mixture"}, optional
        The term `b`: trained with the weights, the symbol's frequency, a normal density of its
        position, the emissions of a fitted HMM, or for `fit_vectors` a mixture of Gaussians. The
        default recipe takes "learned", and the paper's "gaussian".
    components : int, default 3
        The states of that HMM, or the Gaussians in the mixture.

    Raises
    ------
    LearnerError
        If a setting is out of range.

    Examples
    --------
    >>> HMMRNN(hidden=4, emission="frequency", epochs=0).fit(dmmkit.sample("tomita-4", size=20))
    <HMM-RNN: 4 hidden units>
    """

    emission: Emission | None = None
    components: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.check_choice("emission", self.emission, get_args(Emission))
        checks.check_whole("components", self.components, 1, 256, required=True)

    @property
    def tags(self) -> Tags:
        """What the learner can take, which `dmmkit.learn` consults when it chooses one."""
        return Tags(classes=True, uniform=self.paper)

    def _trained(self, model: "RecurrentModel | None", sample: Sample, seed: int) -> "Network":
        if self.emission == "mixture":
            raise LearnerError(
                "A mixture is for sequences of real vectors: see HMMRNN.fit_vectors. "
                "For strings, emission is learned, frequency, gaussian or hmm."
            )
        emission = self.emission or ("gaussian" if self.paper else "learned")
        return recurrent.fitting.fit(
            self, sample, seed, "elman", model, emission=emission, components=self.components
        )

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
            It predicts and can be saved, but has no automaton.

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
        if self.emission not in (None, "mixture", "gaussian"):
            raise LearnerError(
                f"For vectors, emission is mixture or gaussian, not {self.emission}."
            )
        components = 1 if self.emission == "gaussian" else self.components
        return recurrent.vectors.fit_vectors(self, components, sequences, labels, seed)

    @staticmethod
    def restore(data: checks.Data, arrays: checks.Arrays) -> "RecurrentModel | VectorNetwork":
        """Rebuild a model from what its `to_arrays` gave. `dmmkit.load_model` calls this."""
        if "means" in arrays:
            return recurrent.vectors.VectorNetwork.restored(data, arrays)
        return recurrent.classes.restored(data, arrays, "hmm-rnn")
