"""The protocol of a model that is built like a sequential circuit.

Such a model reads several input bits and gives several output bits at each step. One network
computes each output bit from *wires*, which carry present and past inputs and past outputs.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from dmmkit.models.protocols import Model
from dmmkit.models.windowed import WindowedModel


class Wire(NamedTuple):
    """The value that a signal had some steps ago, or 0 if that was before the string began.

    Parameters
    ----------
    signal : int
        The input bits are numbered first, then the output bits, and last a signal that is always 1.
        Delayed, that one tells whether so many steps have passed.
    delay : int
        How many steps ago. It must be at least 1 unless the signal is an input.

    Examples
    --------
    In a model with one input bit, the previous value of the first output bit is:

    >>> dmmkit.Wire(signal=1, delay=1)
    Wire(signal=1, delay=1)
    """

    signal: int
    delay: int


@runtime_checkable
class WiredModel(Model, Protocol):
    """A Mealy model with a network for each output bit. `extract` turns it into a `Circuit`.

    Its alphabet is all the strings of so many input bits, in counting order, and its classes are
    likewise all the strings of output bits. At each step every network reads the values of the
    wires as a string of 0 and 1, and its verdict is its output bit.

    Examples
    --------
    >>> traces = dmmkit.Sample.from_strings(["0110", "1011"], ["0100", "1101"], per_step=True)
    >>> model = dmmkit.make_learner("idnn", depth=1, output_depth=1).fit(traces, seed=0)
    >>> isinstance(model, dmmkit.WiredModel), len(model.networks)
    (True, 1)
    """

    @property
    def wires(self) -> Sequence[Wire]:
        """The wires, in the order in which the networks read them."""

    @property
    def networks(self) -> Sequence[WindowedModel]:
        """One network for each output bit. Each has a window with a position for every wire."""
