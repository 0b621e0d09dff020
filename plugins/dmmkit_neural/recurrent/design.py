"""The design of a recurrent network, and where each of its weights lies in one float32 matrix.

Every architecture is a case of one step, for a symbol `s` and a row vector `h` of unit values:

    h' = f(emission[s] * (h @ feedback[s // sharing]) + drive[s] + bias)

So one set of kernels runs them all, and a mask says which weights an architecture has. `drive` is
the input's weights. A second-order network has a feedback matrix for each symbol, and the others
share one. The emission term is 1, except in the hybrid with a hidden Markov model. Where the
outputs are themselves recurrent units, they are the first units. A Jordan network takes a second
step after each symbol, on one extra symbol, from its hidden units to those output units.
"""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import accumulate
from typing import Annotated, Literal, NamedTuple

import numpy as np

from dmmkit import LearnerError
from dmmkit_neural.checks import Arrays, Checked, Data, Range, checked_array
from dmmkit_neural.limits import RECURRENT_WEIGHTS
from dmmkit_neural.recurrent.learners import GAINS, Wiring
from dmmkit_neural.simd import Matrix, aligned_zeros, padded

OUTPUTS_ARE_UNITS = ("jordan", "robinson-fallside", "williams-zipser")


class WeightLayout(NamedTuple):
    """Plain numbers for the kernels. From `drive` to `threshold`, each is a block's first row.

    The feedback matrices come first, at row 0. The squashing function, tanh or logistic, is
    `f(x) = middle + half * tanh(slope * x)`, or `slope * x` if the network is `linear`.
    """

    units: int
    outputs: int
    sharing: int  # The number of symbols that share one feedback matrix.
    drive: int
    emission: int
    inputs: int  # If the input is a real vector, this block has a row for each of its components.
    bias: int
    start: int  # The start state is `f` of this row.
    readout: int
    threshold: int  # An output's score is `h @ readout`, plus the first number in its row here.
    middle: float
    half: float
    slope: float
    linear: bool
    outputs_are_units: bool


@dataclass(frozen=True)
class Design(Checked):
    """All of a network but its weights. Model files store these fields by name."""

    wiring: Wiring  # The architecture: which units feed which.
    hidden: Annotated[int, Range(1)]
    symbols: Annotated[int, Range(1)]
    activation: Literal["tanh", "sigmoid", "linear"]
    gain: Annotated[float, GAINS]
    dimensions: Annotated[int, Range(0)] = 0  # Above 0, inputs are real vectors of this size.
    outputs: Annotated[int, Range(1)] = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        RECURRENT_WEIGHTS.check(math.prod(self.shape), "The network would have {} weights")

    @cached_property
    def layout(self) -> WeightLayout:
        outputs_are_units = self.wiring in OUTPUTS_ARE_UNITS
        units = self.hidden + self.outputs if outputs_are_units else self.hidden
        symbols = self.symbols + 1 if self.wiring == "jordan" else self.symbols
        sharing = 1 if self.wiring == "second-order" else self.symbols
        feedback_rows = math.ceil(symbols / sharing) * units
        heights = feedback_rows, symbols, symbols, self.dimensions, 1, 1, self.outputs
        drive, emission, inputs, bias, start, readout, threshold = accumulate(heights)
        middle, half, slope = 0.0, 1.0, float(self.gain)
        if self.activation == "sigmoid":
            middle, half, slope = 0.5, 0.5, slope / 2
        return WeightLayout(
            units, self.outputs, sharing, drive, emission, inputs, bias, start, readout, threshold,
            middle, half, slope, self.activation == "linear", outputs_are_units,
        )  # fmt: skip

    @property
    def shape(self) -> tuple[int, int]:
        """The matrix's shape. Rows are padded with zeros to whole SIMD vectors."""
        return self.layout.threshold + self.outputs, padded(self.layout.units)

    def blocks(self, matrix: Matrix) -> dict[str, Matrix]:
        """Return views of the weights by name. A feedback matrix has a row for each source unit."""
        at, rows = self.layout, matrix[:, : self.layout.units]
        return {
            "feedback": rows[: at.drive].reshape(-1, at.units, at.units),
            "drive": rows[at.drive : at.emission],
            "emission": rows[at.emission : at.inputs],
            "inputs": rows[at.inputs : at.bias],
            "bias": rows[at.bias],
            "start": rows[at.start],
            "readout": rows[at.readout : at.threshold] if at.outputs > 1 else rows[at.readout],
            "threshold": rows[at.threshold :, 0],
        }

    def connections(self) -> Matrix:
        """Return a mask of this architecture's weights. It leaves `emission` and `start` at 0."""
        mask = np.zeros(self.shape, np.float32)
        blocks, outputs, hidden = self.blocks(mask), slice(self.outputs), slice(self.outputs, None)
        blocks["feedback"][:] = blocks["inputs"][:] = blocks["bias"][:] = 1
        blocks["drive"][: self.symbols] = 0 if self.dimensions else 1
        blocks["readout"][:] = blocks["threshold"][:] = 0 if self.layout.outputs_are_units else 1
        if self.wiring == "robinson-fallside":  # Its outputs are not fed back.
            blocks["feedback"][0, outputs] = 0
        if self.wiring == "jordan":  # Its only feedback is from outputs to hidden units, and back.
            blocks["feedback"][:] = blocks["drive"][:, outputs] = 0
            blocks["feedback"][0, outputs, hidden] = blocks["feedback"][1, hidden, outputs] = 1
        return mask


def file_form(design: Design, matrix: Matrix) -> tuple[dict[str, object], dict[str, Matrix]]:
    """Return the JSON data and the arrays for a model file: each block by name, unpadded."""
    arrays = {name: block.copy() for name, block in design.blocks(matrix).items()}
    return {"design": asdict(design)}, arrays


def from_file_form(data: Data, arrays: Arrays) -> tuple[Design, Matrix]:
    """Rebuild the design and the matrix from what `file_form` gave, checking every part."""
    try:
        design = Design(**data["design"])
    except (KeyError, TypeError):
        raise LearnerError("The model lacks a recurrent network's design.") from None
    matrix = aligned_zeros(*design.shape)
    for name, block in design.blocks(matrix).items():
        block[:] = checked_array(arrays, name, block.shape)
    return design, matrix
