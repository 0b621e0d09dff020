"""How a model describes its layers and weights, so that `draw` and reports can picture it."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

from numpy.typing import ArrayLike


class Layer(NamedTuple):
    """A row of units, each of which reads all of the layer before.

    Parameters
    ----------
    units : int
        How many units it has. For the input layer, how many numbers encode one symbol.
    activation : str
        A short name to print, such as `tanh`, `sigmoid` or `LSTM`.
    taps : int
        How many time steps of this layer the next one reads. More than 1 is drawn as a delay line.
    feedback : bool
        Whether the layer also reads its own values of one step before.
    second_order : bool
        Whether the input symbol selects the feedback weights, instead of being added to their sum.

    Examples
    --------
    >>> dmmkit.Layer(8, "tanh", feedback=True).taps
    1
    """

    units: int
    activation: str = ""
    taps: int = 1
    feedback: bool = False
    second_order: bool = False


class WeightMap(NamedTuple):
    """A matrix of weights, to be shown as a heat map.

    Parameters
    ----------
    title : str
        The caption.
    values : array_like
        A row for each unit that the weights lead to.
    by_tap : bool
        Whether column `i` stands for the input of `i` steps ago. Otherwise the columns are units.

    Examples
    --------
    >>> dmmkit.WeightMap("Input weights", [[0.5, -2.0, 0.0]], by_tap=True).title
    'Input weights'
    """

    title: str
    values: ArrayLike
    by_tap: bool = False


@dataclass(frozen=True)
class Architecture:
    """A description of a network for drawing.

    Parameters
    ----------
    title : str
        The name of the network's family, such as `IDNN`.
    layers : tuple of Layer
        The layers, from the input to the output.
    weights : tuple of WeightMap
        The few matrices that are worth looking at, with those of a delay line first.

    Examples
    --------
    >>> layers = dmmkit.Layer(2), dmmkit.Layer(8, "tanh", feedback=True), dmmkit.Layer(1)
    >>> len(dmmkit.Architecture("Elman network", layers).layers)
    3
    """

    title: str
    layers: tuple[Layer, ...]
    weights: tuple[WeightMap, ...] = ()


@runtime_checkable
class DrawableModel(Protocol):
    """A model that `draw` and reports can picture.

    Examples
    --------
    >>> class Perceptron:
    ...     def architecture(self):
    ...         return dmmkit.Architecture("Perceptron", (dmmkit.Layer(1, taps=4), dmmkit.Layer(1)))
    >>> isinstance(Perceptron(), dmmkit.DrawableModel)
    True
    """

    def architecture(self) -> Architecture:
        """Describe the model's layers and weights.

        Returns
        -------
        Architecture

        Examples
        --------
        >>> sample = dmmkit.Sample.from_strings(["0", "1"], [False, True])
        >>> dmmkit.make_learner("idnn").fit(sample, 0).architecture().title
        'IDNN'
        """
