"""How a network's output units stand for a sample's labels, which are called classes.

Each output unit learns to be on for one class and off for the others, and the unit with the highest
score gives the answer. Two classes need only the second one's unit, which wins if its score is
above 0. Accepting and rejecting are such a pair, named "1" and "0".
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmmkit import LearnerError, NetworkBase, Sample, SampleError, Strings
from dmmkit_neural.checks import Data
from dmmkit_neural.limits import NETWORK_CLASSES

BINARY = ("0", "1")
Words = Iterable[Iterable[object]]


def count_outputs(classes: tuple[str, ...]) -> int:
    return 1 if len(classes) == 2 else len(classes)


def targets_of(sample: Sample) -> NDArray[np.bool_]:
    """Say, for each string and each output unit, whether the unit should be on."""
    classes = np.arange(len(sample.classes))
    return sample.codes[:, None] == (classes[1:] if len(classes) == 2 else classes)


def whole_strings(sample: Sample, has_prior: bool = False) -> Sample:
    """Check that a network can learn a sample, and return it with one label for each string.

    A trace, which has a label after every symbol, becomes its prefixes. A string that occurs with
    different labels gets the commonest. A prior is a machine that is programmed into the network.
    """
    if not (isinstance(sample, Sample) and len(sample) and sample.alphabet):
        raise SampleError("A network needs a Sample of at least one string.")
    if len(sample.classes) < 2:
        raise SampleError("A network needs at least two classes to tell apart.")
    if has_prior and sample.classes != BINARY:
        raise LearnerError("A prior only accepts and rejects, but the sample has other labels.")
    NETWORK_CLASSES.check(len(sample.classes), "The sample has {} classes")
    whole = sample.whole()
    return whole.majority() if whole.conflict() else whole


def gives_traces(sample: Sample) -> bool:
    """Say whether a network of this sample is a Mealy machine. With 0 and 1 it is an acceptor."""
    return sample.per_step and sample.classes != BINARY


def stored_classes(data: Data) -> tuple[tuple[str, ...], bool]:
    """Read from a model file a network's classes, and whether it is a Mealy machine."""
    if "networks" in data:
        raise LearnerError(
            "The model holds a separate network for each class, which dmmkit cannot read. "
            "Train it again."
        )
    classes = tuple(map(str, data.get("classes", BINARY)))
    if not len(set(classes)) == len(classes) > 1:
        raise LearnerError("The model's classes must be two or more different names.")
    return classes, data.get("mealy") is True


class TrainedNetwork(NetworkBase):
    """What delay networks and recurrent ones share: turning their `raw_scores` into labels."""

    def scores(self, strings: Words) -> NDArray[np.floating]:
        """Score each word. Unlike the base class, an acceptor gives just one number for each.

        Parameters
        ----------
        strings : Strings or iterable of words
            The words to classify.

        Returns
        -------
        ndarray of shape (words,) or (words, classes)
            An acceptor's score accepts above 0. With other labels than accept and reject, there is
            a column for each class, and the highest score of a row wins.

        Examples
        --------
        >>> network = dmmkit.make_learner("idnn", prior="u0 ^ u2").fit(dmmkit.sample("u0 ^ u2"))
        >>> (network.scores(["100", "101"]) > 0).tolist()
        [True, False]
        """
        return self.as_output(self.raw_scores(Strings.of(strings, self.alphabet)))

    def predict(self, strings: Words) -> NDArray[Any]:
        scores = self.scores(strings)
        return scores > 0 if scores.ndim == 1 else np.array(self.classes)[scores.argmax(axis=1)]

    def _stored_names(self) -> dict[str, object]:
        return {"alphabet": list(self.alphabet), "classes": list(self.classes), "mealy": self.mealy}
