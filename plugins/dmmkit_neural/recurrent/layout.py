"""Where each weight of a recurrent network lies in its one matrix.

Every architecture is a case of one step, for a symbol `s` and a row vector `h`:

    h' = f(emission[s] * (h @ feedback[s // sharing]) + drive[s] + bias)

A second-order network has a feedback matrix for each symbol; the others share one. The emission
term is 1 except in the hybrid. An output that is itself a unit is unit 0. A Jordan network takes a
second step after each symbol, on one extra symbol, from its hidden units to that output unit.
"""

import math
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from dmmkit import LearnerError
from dmmkit_neural import checks
from dmmkit_neural.lanes import aligned_zeros, padded
from dmmkit_neural.limits import RECURRENT_WEIGHTS
from dmmkit_neural.recurrent.settings import GAINS, Wiring

Activation = Literal["tanh", "sigmoid", "linear"]
Matrix = NDArray[np.float32]

OUTPUT_IS_A_UNIT = ("jordan", "robinson-fallside", "williams-zipser")


class WeightLayout(NamedTuple):
    """Sizes, the first row of each block of weights, and `f(x) = middle + half·tanh(slope·x)`."""

    units: int
    sharing: int
    drive: int
    emission: int
    inputs: int
    """Rows of weights from the components of a real vector, if the input is one."""
    bias: int
    start: int
    """The start state is `f` of this row."""
    readout: int
    threshold: int
    """The score is `h @ readout` plus the first number in this row."""
    middle: float
    half: float
    slope: float
    linear: bool
    output_is_a_unit: bool

    @property
    def shape(self) -> tuple[int, int]:
        """Rows are padded with zeros to whole vectors."""
        return self.threshold + 1, padded(self.units)

    def blocks(self, matrix: Matrix) -> dict[str, Matrix]:
        """Views of the weights by name. A feedback matrix has a row for each source unit."""
        rows = matrix[:, : self.units]
        return {
            "feedback": rows[: self.drive].reshape(-1, self.units, self.units),
            "drive": rows[self.drive : self.emission],
            "emission": rows[self.emission : self.inputs],
            "inputs": rows[self.inputs : self.bias],
            "bias": rows[self.bias],
            "start": rows[self.start],
            "readout": rows[self.readout],
            "threshold": rows[self.threshold, :1],
        }


class Blueprint(NamedTuple):
    """All of a network but its weights."""

    wiring: Wiring
    hidden: int
    symbols: int
    activation: Activation
    gain: float
    dimensions: int = 0
    """The size of an input vector. A network for vectors has one symbol."""

    @property
    def layout(self) -> WeightLayout:
        units = self.hidden + (self.wiring in OUTPUT_IS_A_UNIT)
        symbols = self.symbols + (self.wiring == "jordan")
        sharing = 1 if self.wiring == "second-order" else self.symbols
        drive = -(-symbols // sharing) * units
        inputs = drive + 2 * symbols
        bias = inputs + self.dimensions
        rows = drive, drive + symbols, inputs, bias, bias + 1, bias + 2, bias + 3
        curve = (0.5, 0.5, self.gain / 2) if self.activation == "sigmoid" else (0.0, 1.0, self.gain)
        flags = self.activation == "linear", self.wiring in OUTPUT_IS_A_UNIT
        return WeightLayout(units, sharing, *rows, *curve, *flags)

    def checked(self) -> "Blueprint":
        """Refuse what a kernel must not see. A design may come from a file."""
        checks.check_choice("architecture", self.wiring or "", get_args(Wiring))
        checks.check_choice("activation", self.activation or "", get_args(Activation))
        for name, least in (("hidden", 1), ("symbols", 1), ("dimensions", 0)):
            checks.check_whole(name, getattr(self, name) or 0, least)
        checks.check_number("gain", self.gain or 0, *GAINS)
        design = self._replace(hidden=int(self.hidden), gain=float(self.gain))
        RECURRENT_WEIGHTS.check(math.prod(design.layout.shape), "The network would have {} weights")
        return design

    def connections(self) -> Matrix:
        """1 for each weight that this architecture has, and 0 elsewhere."""
        layout = self.layout
        mask = np.zeros(layout.shape, np.float32)
        blocks = layout.blocks(mask)
        for name in ("feedback", "inputs", "bias"):
            blocks[name][:] = 1
        blocks["drive"][: self.symbols] = not self.dimensions
        blocks["readout"][:] = blocks["threshold"][:] = not layout.output_is_a_unit
        if self.wiring == "robinson-fallside":
            blocks["feedback"][0, 0] = 0
        if self.wiring == "jordan":
            blocks["feedback"][:] = blocks["drive"][:, 0] = 0
            blocks["feedback"][0, 0, 1:] = blocks["feedback"][1, 1:, 0] = 1
        return mask


def stored(design: Blueprint, matrix: Matrix) -> tuple[dict[str, object], dict[str, Matrix]]:
    """A network as a model file holds it: each block by name, with no padding."""
    blocks = design.layout.blocks(matrix)
    return {"design": design._asdict()}, {name: block.copy() for name, block in blocks.items()}


def unstored(data: checks.Data, arrays: checks.Arrays) -> tuple[Blueprint, Matrix]:
    try:
        design = Blueprint(**data["design"]).checked()
    except (KeyError, TypeError):
        raise LearnerError("The model lacks a recurrent network's design.") from None
    matrix = aligned_zeros(*design.layout.shape)
    for name, block in design.layout.blocks(matrix).items():
        block[:] = checks.checked_array(arrays, name, block.shape)
    return design, matrix
