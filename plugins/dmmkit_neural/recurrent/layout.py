"""The design of a recurrent network, and where each of its weights lies in one float32 matrix.

Every architecture is a case of one step, for a symbol `s` and a row vector `h` of unit values:

    h' = f(emission[s] * (h @ feedback[s // sharing]) + drive[s] + bias)

So one set of kernels runs them all, and a mask says which weights an architecture has. `drive` is
the input's weights. A second-order network has a feedback matrix for each symbol, and the others
share one. The emission term is 1, except in the hybrid with a hidden Markov model. Where the output
is itself a recurrent unit, it is unit 0. A Jordan network takes a second step after each symbol, on
one extra symbol, from its hidden units to that output unit.
"""

import math
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from dmmkit import LearnerError
from dmmkit_neural import checks
from dmmkit_neural.limits import RECURRENT_WEIGHTS
from dmmkit_neural.recurrent.settings import GAINS, Wiring
from dmmkit_neural.simd import aligned_zeros, padded

Activation = Literal["tanh", "sigmoid", "linear"]
Matrix = NDArray[np.float32]

OUTPUT_IS_A_UNIT = ("jordan", "robinson-fallside", "williams-zipser")


class WeightLayout(NamedTuple):
    """Plain numbers for the kernels. From `drive` to `threshold`, each is a block's first row.

    The feedback matrices come first, at row 0. The squashing function, tanh or logistic, is
    `f(x) = middle + half * tanh(slope * x)`, or `slope * x` if the network is `linear`.
    """

    units: int
    sharing: int
    """The number of symbols that share one feedback matrix."""
    drive: int
    emission: int
    inputs: int
    """If the input is a real vector, this block has a row for each of its components."""
    bias: int
    start: int
    """The start state is `f` of this row."""
    readout: int
    threshold: int
    """The score is `h @ readout`, plus the first number in this row. It accepts above 0."""
    middle: float
    half: float
    slope: float
    linear: bool
    output_is_a_unit: bool

    @property
    def shape(self) -> tuple[int, int]:
        """The matrix's shape. Rows are padded with zeros to whole SIMD vectors."""
        return self.threshold + 1, padded(self.units)

    def blocks(self, matrix: Matrix) -> dict[str, Matrix]:
        """Return views of the weights by name. A feedback matrix has a row for each source unit."""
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


class Design(NamedTuple):
    """All of a network but its weights. Model files store these fields by name."""

    wiring: Wiring
    """The architecture."""
    hidden: int
    symbols: int
    activation: Activation
    gain: float
    dimensions: int = 0
    """The size of an input vector. A network for vectors has one symbol."""

    @property
    def layout(self) -> WeightLayout:
        output_is_a_unit = self.wiring in OUTPUT_IS_A_UNIT
        units = self.hidden + 1 if output_is_a_unit else self.hidden
        symbols = self.symbols + 1 if self.wiring == "jordan" else self.symbols
        sharing = 1 if self.wiring == "second-order" else self.symbols
        drive = math.ceil(symbols / sharing) * units
        emission, inputs = drive + symbols, drive + 2 * symbols
        bias = inputs + self.dimensions
        start, readout, threshold = bias + 1, bias + 2, bias + 3
        middle, half, slope = 0.0, 1.0, self.gain
        if self.activation == "sigmoid":
            middle, half, slope = 0.5, 0.5, self.gain / 2
        return WeightLayout(
            units, sharing, drive, emission, inputs, bias, start, readout, threshold,
            middle, half, slope, self.activation == "linear", output_is_a_unit,
        )  # fmt: skip

    def checked(self) -> "Design":
        """Refuse what a kernel must not see. A design may come from a file."""
        checks.check_choice("architecture", self.wiring, get_args(Wiring), required=True)
        checks.check_choice("activation", self.activation, get_args(Activation), required=True)
        for name, least in (("hidden", 1), ("symbols", 1), ("dimensions", 0)):
            checks.check_whole(name, getattr(self, name), least, required=True)
        checks.check_number("gain", self.gain, *GAINS, required=True)
        design = self._replace(hidden=int(self.hidden), gain=float(self.gain))
        RECURRENT_WEIGHTS.check(math.prod(design.layout.shape), "The network would have {} weights")
        return design

    def connections(self) -> Matrix:
        """Return a mask with 1 for each weight that this architecture has, and 0 elsewhere."""
        layout = self.layout
        mask = np.zeros(layout.shape, np.float32)
        blocks = layout.blocks(mask)
        for name in ("feedback", "inputs", "bias"):
            blocks[name][:] = 1
        blocks["drive"][: self.symbols] = not self.dimensions
        blocks["readout"][:] = blocks["threshold"][:] = not layout.output_is_a_unit
        if self.wiring == "robinson-fallside":  # Its output is not fed back.
            blocks["feedback"][0, 0] = 0
        if self.wiring == "jordan":  # Its output feeds the hidden units, and only they feed it.
            blocks["feedback"][:] = blocks["drive"][:, 0] = 0
            blocks["feedback"][0, 0, 1:] = blocks["feedback"][1, 1:, 0] = 1
        return mask


def file_form(design: Design, matrix: Matrix) -> tuple[dict[str, object], dict[str, Matrix]]:
    """Return the JSON data and the arrays for a model file: each block by name, unpadded."""
    blocks = design.layout.blocks(matrix)
    return {"design": design._asdict()}, {name: block.copy() for name, block in blocks.items()}


def from_file_form(data: checks.Data, arrays: checks.Arrays) -> tuple[Design, Matrix]:
    """Rebuild the design and the matrix from what `file_form` gave, checking every part."""
    try:
        design = Design(**data["design"]).checked()
    except (KeyError, TypeError):
        raise LearnerError("The model lacks a recurrent network's design.") from None
    matrix = aligned_zeros(*design.layout.shape)
    for name, block in design.layout.blocks(matrix).items():
        block[:] = checks.checked_array(arrays, name, block.shape)
    return design, matrix
