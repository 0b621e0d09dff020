"""Models of several signals: a window model for each output bit, on delayed inputs and outputs."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from dmmkit.models.protocols import Model
from dmmkit.models.windowed import WindowedModel


class Wire(NamedTuple):
    """The value that a signal had `delay` steps ago, or 0 before the string began."""

    signal: int
    """The input bits come first, then the output bits, and last a signal that is always 1."""
    delay: int


@runtime_checkable
class WiredModel(Model, Protocol):
    """A Mealy model whose symbols and classes are all the strings of so many bits, in order.

    At each step, every network reads the wires' values as a string, and gives one output bit.
    """

    @property
    def wires(self) -> Sequence[Wire]:
        """One from an output, or from the signal that is always 1, has a delay of at least 1."""

    @property
    def networks(self) -> Sequence[WindowedModel]:
        """Over 0 and 1, each with a place for every wire."""
