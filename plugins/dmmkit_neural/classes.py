"""Learn any labels with networks that only accept or reject, by training one for each class.

Each network learns to tell its class from all the others, by the learner's usual recipe, and the
class whose network scores highest is the answer. Two classes need only one network. Training and
running therefore cost as much as for accepting and rejecting, times the number of classes.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from dmmkit import Architecture, History, LearnerError, NetworkBase, Sample, SampleError, Strings
from dmmkit_neural.checks import Arrays, Data, whole_strings
from dmmkit_neural.limits import CLASS_NETWORKS

N = TypeVar("N", bound=Any)
"""The type of the networks: a delay network or a recurrent one."""


def has_classes(sample: object) -> bool:
    """Say whether this is a sample with other labels than accept and reject."""
    return isinstance(sample, Sample) and sample.classes != ("0", "1")


@dataclass(frozen=True, eq=False, repr=False)
class ClassNetworks(NetworkBase, Generic[N]):
    """A model made of one network for each class, or of one for the second of two classes.

    Attributes
    ----------
    networks : tuple
        The networks, in the order of the classes. Each accepts the strings of its class.
    classes : tuple of str
        The labels that the model gives.
    mealy : bool
        Whether it was trained on traces, and so gives no label to the empty string.
    history : History or None
        The training curve of the class that was hardest to learn.
    """

    networks: tuple[N, ...]
    classes: tuple[str, ...]
    mealy: bool = False
    history: History | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "alphabet", self.networks[0].alphabet)

    @classmethod
    def trained(
        cls, learner: Any, fit: Callable[[Sample, int], Any], sample: Sample, seed: int,
        earlier: object = None,
    ) -> Self:  # fmt: skip
        """Train each network by `fit`, or resume those of an `earlier` model of these classes."""
        if getattr(learner, "prior", None) is not None:
            raise LearnerError("A prior only accepts and rejects, but the sample has other labels.")
        classes, whole = sample.classes, whole_strings(sample)
        if len(classes) < 2:
            raise SampleError("A network needs at least two classes to tell apart.")
        CLASS_NETWORKS.check(len(classes), "The sample has {} classes, and each needs a network")
        parts = [Sample(whole.strings, whole.codes == code) for code in _scored(classes)]
        if isinstance(earlier, cls) and earlier.classes == classes:
            pairs = zip(earlier.networks, parts, strict=True)
            networks = tuple(learner.resume(network, part, seed) for network, part in pairs)
        else:
            networks = tuple(fit(part, seed) for part in parts)
        return cls(networks, classes, sample.per_step, hardest_history(networks))

    @property
    def learner(self) -> str:
        """The name of the learner that can restore this model from a file."""
        return self.networks[0].learner

    @property
    def chosen(self) -> dict[str, object]:
        """The learner's settings that came out the same for every class."""
        first, *others = (network.chosen for network in self.networks)
        return {key: first[key] for key in first if all(each[key] == first[key] for each in others)}

    def raw_scores(self, strings: Strings) -> NDArray[np.floating]:
        return np.column_stack([network.scores(strings) for network in self.networks])

    def architecture(self) -> Architecture:
        """Describe the first network's layers, and the first weights of each, for drawing."""
        parts = [network.architecture() for network in self.networks]
        maps = [
            part.weights[0]._replace(title=f"{part.weights[0].title}, for {self.classes[code]}")
            for code, part in zip(_scored(self.classes), parts, strict=True)
        ]
        title = parts[0].title if len(parts) == 1 else f"{parts[0].title}, one for each class"
        return replace(parts[0], title=title, weights=tuple(maps))

    def to_arrays(self) -> tuple[Data, Arrays]:
        """Return the JSON data and the named arrays that a model file holds."""
        parts, arrays = stored_together(self.networks)
        return {"classes": list(self.classes), "mealy": self.mealy, "networks": parts}, arrays

    @classmethod
    def from_arrays(cls, data: Data, arrays: Arrays, restore: Callable[[Data, Arrays], N]) -> Self:
        """Rebuild a model from what `to_arrays` gave. `restore` rebuilds one of its networks."""
        networks = tuple(restore(*part) for part in stored_apart(data["networks"], arrays))
        classes = tuple(map(str, data["classes"]))
        if not (
            len(set(classes)) == len(classes) > 1
            and len(networks) == len(_scored(classes))
            and len({network.alphabet for network in networks}) == 1
        ):
            raise LearnerError("The model's networks do not fit its classes.")
        return cls(networks, classes, data["mealy"] is True)

    def __repr__(self) -> str:
        return f"<{self.architecture().title}: {len(self.classes)} classes>"


def _scored(classes: Sequence[str]) -> range:
    """The positions of the classes that have a network."""
    return range(1, 2) if len(classes) == 2 else range(len(classes))


def hardest_history(networks: Sequence[Any]) -> History:
    """Of several networks' training curves, the longest that failed, or else the longest."""
    return max((each.history for each in networks), key=lambda h: (not h.converged, h.epochs))


def stored_together(networks: Sequence[Any]) -> tuple[list[Data], dict[str, NDArray[np.generic]]]:
    """List the networks' JSON data, and name each array after its network, as in `2/codes`."""
    parts = [network.to_arrays() for network in networks]
    arrays = {f"{n}/{key}": a for n, (_, own) in enumerate(parts) for key, a in own.items()}
    return [data for data, _ in parts], arrays


def stored_apart(parts: Sequence[Data], arrays: Arrays) -> Iterator[tuple[Data, Arrays]]:
    """The inverse of `stored_together`: yield each network's JSON data and arrays."""
    for n, data in enumerate(parts):
        yield data, {k.partition("/")[2]: a for k, a in arrays.items() if k.startswith(f"{n}/")}
