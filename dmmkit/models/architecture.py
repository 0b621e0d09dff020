"""How a model describes itself for drawing: layers, delay lines, feedback and weights."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

from numpy.typing import ArrayLike


class Layer(NamedTuple):
    """A row of units, each of which reads all of the layer before."""

    units: int
    """For the input layer, the numbers that code one symbol."""
    activation: str = ""
    """A short name, such as `tanh`, `sigmoid` or `LSTM`."""
    taps: int = 1
    """The time steps of this layer that the next one reads. Past 1, it feeds a delay line."""
    feedback: bool = False
    """Whether the layer also reads its own values of one step before."""
    second_order: bool = False
    """Whether the input symbol chooses the feedback weights, and is not added to their sum."""


class WeightMap(NamedTuple):
    """A matrix to show as a heat map, with a row for each unit that the weights lead to."""

    title: str
    values: ArrayLike
    by_tap: bool = False
    """Whether column `i` is the tap of delay `i`. Otherwise the columns are units."""


@dataclass(frozen=True)
class Architecture:
    title: str
    """The family's name, such as `IDNN`."""
    layers: tuple[Layer, ...]
    """From the input layer to the output layer."""
    weights: tuple[WeightMap, ...] = ()
    """The few matrices worth looking at, the tap weights first."""


@runtime_checkable
class DrawableModel(Protocol):
    def architecture(self) -> Architecture: ...
