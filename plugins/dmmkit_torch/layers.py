"""Write PyTorch's stock layers as the operations of a `dmmkit.Program`, from their weights alone.

This is for state dicts, which hold no code to trace, and PyTorch itself is not imported. A function
that adds operations to a program takes the numbers of the vectors that it reads, and returns the
number of its result. `lookup` takes the present symbol's row, `affine` multiplies by a matrix and
adds every row of biases, and `blend(gate, a, b)` is `gate * a + (1 - gate) * b`.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import LearnerError, Program

Weights = NDArray[np.float64]
Cell = Literal["GRU", "LSTM", "RNN_TANH", "RNN_RELU"]

_SQUASHING_ERROR = 2.0**-18
"""More than a last sigmoid, softmax or their logarithm is off by, as a probability."""


class Stage(NamedTuple):
    """One operation of a head or a convolution: an operator of a `Program`, or its logarithm."""

    operator: str
    arrays: Sequence[Any] = ()
    error: float | None = None
    """How far a proof must allow its result to be off. Only a traced network's stages set it."""


def linear(weight: Weights, *biases: Weights | None) -> Stage:
    """An `nn.Linear`, from its weight as PyTorch keeps it, with a row for each output."""
    rows = [bias for bias in biases if bias is not None] or [np.zeros(len(weight))]
    return Stage("affine", (weight.T, np.array(rows)))


def leaky_relu(slope: float, width: int) -> list[Stage]:
    """A leaky ReLU, written as relu(x) - slope * relu(-x)."""
    same = np.eye(width)
    sides, joined = np.vstack([same, -same]), np.hstack([same, -slope * same])
    return [linear(sides), Stage("relu"), linear(joined)]


def batch_norm(
    eps: float, running_mean: Weights, running_var: Weights,
    weight: Weights | None = None, bias: Weights | None = None,
) -> Stage:  # fmt: skip
    """An `nn.BatchNorm1d` in evaluation mode, where it is linear."""
    scale = (1 if weight is None else weight) / np.sqrt(running_var + eps)
    return linear(np.diag(scale), -running_mean * scale, bias)


def convolution(dilation: int, weight: Weights, bias: Weights | None = None) -> list[Stage]:
    """A causal `nn.Conv1d`, which reads zeros before the string."""
    past = np.zeros((1, weight.shape[1]))
    newest_first = weight[:, :, ::-1].transpose(0, 2, 1).reshape(len(weight), -1)
    delays = np.arange(float(weight.shape[2])) * dilation
    # A `delay` puts its input of each of `delays` steps ago side by side, padded with `past`.
    return [Stage("delay", (delays, past)), linear(newest_first, bias)]


class Gates(NamedTuple):
    """One recurrent layer's weights, by PyTorch's names."""

    weight_ih: Weights
    weight_hh: Weights
    bias_ih: Weights | None = None
    bias_hh: Weights | None = None
    weight_hr: Weights | None = None


def recurrence(
    cell: Cell, layers: Sequence[Gates], inputs: Weights, initial: Sequence[Weights]
) -> tuple[Program, Program]:
    """Write the programs for the start and the step. `inputs` has a row for each symbol.

    The state is each layer's h, and then for an LSTM each layer's c. These are the step's inputs,
    so vector n of the step is the h of layer n.
    """
    start = Program()
    start.giving(*(start.add("lookup", arrays=[part[None]]) for part in initial))
    step, hidden, cells = Program(len(initial)), [], []
    below = step.add("lookup", arrays=[inputs])
    for number, layer in enumerate(layers):
        if cell == "GRU":
            below = _gru(step, layer, below, number)
        elif cell == "LSTM":
            below, kept = _lstm(step, layer, below, number, len(layers) + number)
            cells.append(kept)
        else:
            activation = "tanh" if cell == "RNN_TANH" else "relu"
            below = step.add(activation, _net(step, layer, below, number))
        hidden.append(below)
    return start, step.giving(*hidden, *cells)


def _split(layer: Gates, n_gates: int) -> list[Gates]:
    """Take apart the weights of the gates, which PyTorch stacks in each array but `weight_hr`."""
    stacked = layer.weight_ih, layer.weight_hh, layer.bias_ih, layer.bias_hh
    parts = [[None] * n_gates if each is None else np.split(each, n_gates) for each in stacked]
    return list(map(Gates, *parts))


def _net(step: Program, gate: Gates, below: int, hidden: int) -> int:
    """A gate's weighted input. It is one sum, since libraries add its terms in any order."""
    weight = np.hstack([gate.weight_ih, gate.weight_hh])
    arrays = linear(weight, gate.bias_ih, gate.bias_hh).arrays
    return step.add("affine", below, hidden, arrays=arrays)


def _gru(step: Program, layer: Gates, below: int, hidden: int) -> int:
    *gates, new = _split(layer, n_gates=3)
    reset, update = (step.add("sigmoid", _net(step, gate, below, hidden)) for gate in gates)
    read = step.add("affine", below, arrays=linear(new.weight_ih, new.bias_ih).arrays)
    recalled = step.add("affine", hidden, arrays=linear(new.weight_hh, new.bias_hh).arrays)
    candidate = step.add("tanh", step.add("sum", read, step.add("product", reset, recalled)))
    return step.add("blend", update, hidden, candidate)


def _lstm(step: Program, layer: Gates, below: int, hidden: int, cell: int) -> tuple[int, int]:
    gates = zip(("sigmoid", "sigmoid", "tanh", "sigmoid"), _split(layer, n_gates=4), strict=True)
    input_gate, forget_gate, new, output_gate = (
        step.add(squash, _net(step, gate, below, hidden)) for squash, gate in gates
    )
    kept, added = step.add("product", forget_gate, cell), step.add("product", input_gate, new)
    cell = step.add("sum", kept, added)
    hidden = step.add("product", output_gate, step.add("tanh", cell))
    if layer.weight_hr is not None:
        hidden = step.add("affine", hidden, arrays=linear(layer.weight_hr).arrays)
    return hidden, cell


def title(cell: Cell, layers: Sequence[Gates]) -> str:
    """A name such as "a GRU of 2 × 8 units"."""
    units = [len(each.weight_ih) // {"GRU": 3, "LSTM": 4}.get(cell, 1) for each in layers]
    size = " + ".join(map(str, units))
    if len(units) > 1 and len(set(units)) == 1:
        size = f"{len(units)} × {units[0]}"
    name = {"GRU": "a GRU", "LSTM": "an LSTM", "RNN_TANH": "a tanh RNN"}.get(cell, "a ReLU RNN")
    return f"{name} of 1 unit" if units == [1] else f"{name} of {size} units"


def unsquashed(last: str, threshold: float | None) -> tuple[bool, float | None, float]:
    """Whether a last function is left off the scores, and then their threshold and their error.

    A last sigmoid or softmax is left off where the scores before it give the same verdicts, so a
    head is one computation with it and without. Its error is then charged to those scores: divided
    by a sigmoid's slope at the threshold, which is 1/4 at a probability of one half. A head with no
    such function is charged alike. The `threshold` is None where the highest score gives the class.
    """
    if threshold is None or last not in ("sigmoid", "log_sigmoid"):
        is_left_off = threshold is None and last.endswith("softmax")
        return is_left_off, threshold, 4 * _SQUASHING_ERROR
    chance = threshold if last == "sigmoid" else math.exp(min(threshold, 0))
    if not 0 < chance < 1:
        raise LearnerError("the threshold lies outside what the head's last layer can give.")
    logit = round(math.log(chance / (1 - chance)), 12)
    return True, logit, _SQUASHING_ERROR / (chance * (1 - chance))


def scored(
    program: Program, source: int, stages: Sequence[Stage], width: int, threshold: float | None
) -> Program:
    """End a program with stages that turn `source` into `width` scores, less any `threshold`."""
    is_left_off, threshold, error = unsquashed(stages[-1].operator if stages else "", threshold)
    stages = list(stages[:-1] if is_left_off else stages)
    if not stages or stages[-1].operator != "affine":
        stages.append(linear(np.eye(width)))
    weights, biases = stages.pop().arrays
    for operator, arrays, _ in stages:
        if operator.startswith("log_"):
            raise LearnerError(f"there are no bounds for {operator} inside a head.")
        source = program.add(operator, source, arrays=arrays)
    if threshold:
        biases = np.vstack([biases, np.full(width, -threshold)])
    return program.giving(program.add("affine", source, arrays=[weights, biases], error=error))
