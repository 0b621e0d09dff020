"""Delay networks on traces of bit vectors, with their own outputs fed back (NARX networks).

A machine of finite memory gives outputs that follow from its last inputs and outputs. Traces show
both, so each output bit is an ordinary function of a window, and one network is trained for each.
Only when the model runs are its own outputs fed back.

The signals are numbered: the input bits, then the output bits, then a marker that is 1 at every
step. A "wire" is one signal at one delay, and reads 0 before the trace began, so the marker's wires
show where that was. A "wiring" is the wires that make up the window.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from numpy.typing import NDArray

from dmmkit import History, LearnerError, NetworkBase, Sample, Strings, Wire, limits
from dmmkit_neural.checks import Arrays, Data, checked_array
from dmmkit_neural.delay.examples import Examples
from dmmkit_neural.delay.network import DelayNetwork, Floats, no_history, restored_network
from dmmkit_neural.limits import TRAINING_INPUTS
from dmmkit_neural.outputs import BINARY, Words

Bits = NDArray[np.uint8]
Numbers = NDArray[np.integer]
Wiring = tuple[Wire, ...]
_MOST_BITS = 16  # A symbol or an output has no more bits, since all their combinations are listed.
# A wiring's order is how many past steps it reads. Past the last of these, hardly any window
# comes twice, so that a wiring would fit any outputs and its fit would show nothing.
_ORDERS = (0, 1, 2, 3, 4, 6, 8, 12, 16)
_MOST_WINDOWS = 20_000  # Only so many steps of the traces are used, which bounds the training time.
# A short wiring is trusted if it predicts this share of the windows from others. One that fits by
# chance predicts almost none.
_LEAST_PREDICTED = 1 / 4


@dataclass(eq=False)
class WiredNetwork(NetworkBase):
    """A trained network for traces of bit vectors, which reads its own last outputs.

    Attributes
    ----------
    n_inputs : int
        The number of bits in an input symbol.
    wires : tuple of Wire
        The signal and the delay at each place of the networks' window, oldest first.
    networks : tuple of DelayNetwork
        One network for each output bit.
    history : History
        The training curve of the output that was hardest to learn.

    Examples
    --------
    >>> from dmmkit_neural.delay import IDNN
    >>> traces = dmmkit.Sample.from_strings(["0110"], ["0100"], per_step=True)
    >>> IDNN(depth=1, output_depth=1, epochs=0).fit(traces).wires
    (Wire(signal=1, delay=1), Wire(signal=0, delay=0))
    """

    n_inputs: int
    wires: Wiring
    networks: tuple[DelayNetwork, ...]
    history: History = field(default_factory=no_history)

    def __post_init__(self) -> None:
        self.alphabet, self.classes = _bit_strings(self.n_inputs), _bit_strings(len(self.networks))
        self.mealy, self.learner = True, self.networks[0].learner

    def raw_scores(self, strings: Strings) -> Floats:
        # Each string's last output is scored as a one-hot row. The empty string gives class 0.
        last, has_steps = np.zeros(len(strings), int), strings.lengths > 0
        last[has_steps] = self._outputs(strings)[strings.offsets[1:][has_steps] - 1]
        return last[:, None] == np.arange(len(self.classes))

    def step_scores(self, strings: Words) -> NDArray[np.bool_]:
        """Internal: a one-hot row of `classes` for the output at each step of each string."""
        outputs = self._outputs(Strings.of(strings, self.alphabet))
        return outputs[:, None] == np.arange(len(self.classes))

    def _outputs(self, strings: Strings) -> Numbers:
        """Run all the strings step by step, feeding back the outputs. Return them as numbers."""
        n_outputs = len(self.networks)
        blank_outputs = np.zeros_like(strings.symbols)
        signals = _signals(strings.symbols, self.n_inputs, blank_outputs, n_outputs)
        starts, lengths = strings.offsets[:-1], strings.lengths
        for time in range(lengths.max(initial=0)):
            starts, lengths = starts[lengths > time], lengths[lengths > time]
            windows = Strings.from_rows(_windows(signals, self.wires, starts + time, time), BINARY)
            for column, network in enumerate(self.networks, self.n_inputs):
                signals[starts + time, column] = network.predict(windows)
        return signals[:, self.n_inputs : -1] @ 2 ** np.arange(n_outputs)[::-1]  # High bit first.

    def to_arrays(self) -> tuple[Data, Arrays]:
        """Internal: the JSON data and the named arrays that `dmmkit.save_model` writes."""
        parts, arrays = [], {"wires": np.array(self.wires)}
        for number, network in enumerate(self.networks):
            data, own = network.to_arrays()
            parts.append(data)
            arrays |= {f"{number}/{name}": array for name, array in own.items()}
        return {"inputs": self.n_inputs, "networks": parts}, arrays


def restored_wired(data: Data, arrays: Arrays) -> WiredNetwork:
    """Rebuild a model from what its `to_arrays` gave. Anything malformed is a LearnerError."""
    if not (isinstance(data["networks"], list) and data["networks"]):
        raise LearnerError("The model lacks its networks.")
    n_inputs, networks = data["inputs"], []
    for number, part in enumerate(data["networks"]):
        prefix = f"{number}/"
        own = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
        networks.append(restored_network(part, own))
    if not isinstance(n_inputs, int):
        raise LearnerError("The model lacks its inputs.")
    signals, delays = checked_array(arrays, "wires", (None, 2)).astype(int).T
    least_delays = np.where(signals < n_inputs, 0, 1)  # An output cannot read its own step.
    if not (
        all(0 < bits <= _MOST_BITS for bits in (n_inputs, len(networks)))
        and ((signals >= 0) & (signals <= n_inputs + len(networks))).all()
        and ((delays >= least_delays) & (delays <= limits.DEPTH.value)).all()
        and all(n.alphabet == n.classes == BINARY and n.depth == len(delays) for n in networks)
    ):
        raise LearnerError("The model's wires do not fit its networks.")
    wires = tuple(map(Wire, signals.tolist(), delays.tolist()))
    return WiredNetwork(n_inputs, wires, tuple(networks))


def has_signals(sample: Sample) -> bool:
    """Say whether a sample holds traces whose symbols and outputs are vectors of bits."""

    def are_bit_vectors(names: tuple[str, ...]) -> bool:
        widths = {len(name) for name in names}
        return len(widths) == 1 and max(widths) <= _MOST_BITS and set("".join(names)) <= {"0", "1"}

    has_steps = sample.per_step and len(sample.codes) > 0
    return has_steps and are_bit_vectors(sample.alphabet) and are_bit_vectors(sample.classes)


def fit_wired(
    sample: Sample, depth: int | None, output_depth: int | None,
    fit_bit: Callable[[Sample, int], DelayNetwork],
) -> WiredNetwork:  # fmt: skip
    """Choose a wiring, and train a network for each output bit with `fit_bit(sample, depth)`.

    `depth` and `output_depth` count the inputs and the past outputs that the window holds. One that
    is None is found from the traces.
    """
    traces = _Traces(sample)
    wires = traces.likely_wiring(None if depth is None else max(depth, 1), output_depth)
    networks = tuple(fit_bit(windows, len(wires)) for windows in traces.samples(wires))
    histories = [network.history for network in networks]
    hardest = max(histories, key=lambda history: (not history.converged, history.epochs))
    return WiredNetwork(traces.n_inputs, wires, networks, hardest)


class _Traces:
    """The signals at every step. Training uses the rows `places`, `times` steps into a trace."""

    def __init__(self, sample: Sample) -> None:
        self.n_inputs, self.n_outputs = len(sample.alphabet[0]), len(sample.classes[0])
        inputs = np.array([int(name, 2) for name in sample.alphabet])[sample.strings.symbols]
        outputs = np.array([int(name, 2) for name in sample.classes])[sample.codes]
        self.signals = _signals(inputs, self.n_inputs, outputs, self.n_outputs)
        starts = sample.strings.offsets[:-1].repeat(sample.strings.lengths)
        self.places = np.sort(np.random.default_rng(0).permutation(len(starts))[:_MOST_WINDOWS])
        self.times = self.places - starts[self.places]

    def likely_wiring(self, depth: int | None, output_depth: int | None) -> Wiring:
        """Find the shortest wiring under which no window has two outputs, or else the deepest."""
        if depth is not None and output_depth is None and self._fits(self._wiring(depth, 0)):
            output_depth = 0
        longest_order = min(int(self.times.max()), limits.DEPTH.value // self.signals.shape[1] - 1)

        def wiring(order: int, with_marker: bool) -> Wiring:
            fed_back = order if output_depth is None else output_depth
            return self._wiring(depth or order + 1, fed_back, with_marker)

        choices = (wiring(order, with_marker) for order in _ORDERS for with_marker in (False, True))
        shortest = next(filter(self._fits, dict.fromkeys(choices)), None)
        deepest = wiring(longest_order, with_marker=False)
        if shortest is None or len(shortest) >= len(deepest):
            return shortest or deepest
        # Each deep window that repeats another's short window, and so its output, was predicted.
        predicted = len(self.samples(deepest)[0]) - len(self.samples(shortest)[0])
        return shortest if predicted > len(self.places) * _LEAST_PREDICTED else deepest

    def _wiring(self, depth: int, output_depth: int, with_marker: bool = False) -> Wiring:
        """List the wires, oldest first. The marker is for a machine that does not start at 0."""
        delays = [range(depth)] * self.n_inputs + [range(1, output_depth + 1)] * self.n_outputs
        if with_marker:
            delays.append(range(1, max(depth - 1, output_depth, 1) + 1))
        wires = [Wire(signal, delay) for signal, each in enumerate(delays) for delay in each]
        limits.DEPTH.check(len(wires), "The network would have {} taps")
        return tuple(sorted(wires, key=lambda wire: -wire.delay))

    def samples(self, wires: Wiring) -> list[Sample]:
        """Cut the distinct windows, and label them once for each output bit."""
        TRAINING_INPUTS.check(len(self.places) * len(wires), "Training needs {} inputs")
        windows = _windows(self.signals, wires, self.places, self.times[:, None])
        outputs = self.signals[self.places, self.n_inputs : -1]
        rows = np.unique(np.hstack([windows, outputs]), axis=0)
        strings = Strings.from_rows(rows[:, : len(wires)], BINARY)
        return [Sample(strings, bit == 1) for bit in rows[:, len(wires) :].T]

    def _fits(self, wires: Wiring) -> bool:
        return all(Examples(each, len(wires)).consistent() for each in self.samples(wires))


def _signals(inputs: Numbers, n_inputs: int, outputs: Numbers, n_outputs: int) -> Bits:
    """Unpack the numbers into bits, with a row for each step and a column for each signal."""
    columns = [
        (values >> place & 1).astype(np.uint8)
        for values, width in ((inputs, n_inputs), (outputs, n_outputs))
        for place in reversed(range(width))
    ]
    return np.column_stack([*columns, np.ones(len(inputs), np.uint8)])


def _windows(signals: Bits, wires: Wiring, places: Numbers, times: int | Numbers) -> Bits:
    """Read the wires at the rows `places`, which lie `times` steps into their traces."""
    columns, delays = np.transpose(wires)
    return np.where(delays <= times, signals[(places[:, None] - delays).clip(0), columns], 0)


def _bit_strings(width: int) -> tuple[str, ...]:
    return tuple(map("".join, product("01", repeat=width)))
