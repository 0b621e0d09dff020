"""Delay networks on several signals, with their own outputs fed back (NARX).

A machine of finite memory gives outputs that follow from its last inputs and outputs. Traces show
both, so each output bit is an ordinary function of a window, and is trained as one. Only when the
model runs is the loop closed.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import product
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from dmmkit import History, LearnerError, Sample, Strings, Wire, limits
from dmmkit_neural.checks import Arrays, Data, checked_array
from dmmkit_neural.delay.examples import Examples
from dmmkit_neural.delay.network import DelayNetwork, no_history
from dmmkit_neural.limits import TRAINING_INPUTS

Bits = NDArray[np.uint8]
Words = Iterable[Iterable[object]]
_MOST_BITS = 16
"""Of a symbol or an output: every string of that many is listed."""
_ORDERS = (0, 1, 2, 3, 4, 6, 8, 12, 16)
"""Past these, a sample's windows all differ, and so fit whatever the outputs follow from."""
_MOST_WINDOWS = 20_000
_LEAST_FORETOLD = 1 / 4
"""Of the windows, the share whose outputs a short wiring must foretell to be trusted."""


@dataclass(frozen=True, eq=False)
class WiredNetwork:
    n_inputs: int
    wires: tuple[Wire, ...]
    networks: tuple[DelayNetwork, ...]
    history: History = field(default_factory=no_history)
    """That of the output that was hardest to learn."""
    kind: ClassVar[str] = "mealy"

    @property
    def alphabet(self) -> tuple[str, ...]:
        return _bit_strings(self.n_inputs)

    @property
    def classes(self) -> tuple[str, ...]:
        return _bit_strings(len(self.networks))

    @property
    def learner(self) -> str:
        return max(network.learner for network in self.networks)

    def step_scores(self, strings: Words) -> NDArray[np.bool_]:
        return self._outputs(Strings.of(strings, self.alphabet))[:, None] == np.arange(
            len(self.classes)
        )

    def scores(self, strings: Words) -> NDArray[np.bool_]:
        packed = Strings.of(strings, self.alphabet)
        last = np.append(0, self._outputs(packed))[packed.offsets[1:] * (packed.lengths > 0)]
        return last[:, None] == np.arange(len(self.classes))

    def predict(self, strings: Words) -> NDArray[np.bool_ | np.str_]:
        last = self.scores(strings).argmax(axis=1)
        return last == 1 if len(self.networks) == 1 else np.array(self.classes)[last]

    def _outputs(self, strings: Strings) -> NDArray[np.int64]:
        """The output at each symbol, with the loop closed."""
        n_outputs = len(self.networks)
        signals = _signals(
            strings.symbols, self.n_inputs, np.zeros_like(strings.symbols), n_outputs
        )
        starts, lengths = strings.offsets[:-1], strings.lengths
        for time in range(lengths.max(initial=0)):
            starts, lengths = starts[lengths > time], lengths[lengths > time]
            windows = Strings.from_rows(_windows(signals, self.wires, starts + time, time), "01")
            for column, network in enumerate(self.networks, self.n_inputs):
                signals[starts + time, column] = network.predict(windows)
        return signals[:, self.n_inputs : -1] @ (1 << np.arange(n_outputs)[::-1])

    def to_arrays(self) -> tuple[Data, Arrays]:
        parts = [network.to_arrays() for network in self.networks]
        arrays = {f"{n}/{key}": a for n, (_, own) in enumerate(parts) for key, a in own.items()}
        data = {"inputs": self.n_inputs, "networks": [data for data, _ in parts]}
        return data, arrays | {"wires": np.array(self.wires)}

    @classmethod
    def from_arrays(cls, data: Data, arrays: Arrays) -> "WiredNetwork":
        n_inputs, parts = data["inputs"], data["networks"]
        if not (isinstance(parts, list) and isinstance(n_inputs, int)):
            raise LearnerError("The model lacks its inputs or its networks.")
        networks = []
        for number, part in enumerate(parts):
            own = {k.partition("/")[2]: a for k, a in arrays.items() if k.startswith(f"{number}/")}
            networks.append(DelayNetwork.from_arrays(part, own))
        signals, delays = checked_array(arrays, "wires", (None, 2)).astype(int).T
        if not (
            0 < min(n_inputs, len(parts)) <= max(n_inputs, len(parts)) <= _MOST_BITS
            and ((signals >= 0) & (signals <= n_inputs + len(parts))).all()
            and ((delays >= (signals >= n_inputs)) & (delays <= limits.DEPTH.value)).all()
            and all((n.alphabet, n.depth) == (("0", "1"), len(delays)) for n in networks)
        ):
            raise LearnerError("The model's wires do not fit its networks.")
        return cls(n_inputs, tuple(map(Wire, signals.tolist(), delays.tolist())), tuple(networks))


def has_signals(sample: Sample) -> bool:
    """Whether it holds traces whose symbols and outputs are vectors of bits."""
    return (
        sample.per_step
        and len(sample.codes) > 0
        and all(
            len(set(map(len, names))) == 1
            and len(names[0]) <= _MOST_BITS
            and not "".join(names).strip("01")
            for names in (sample.alphabet, sample.classes)
        )
    )


def fit_wired(
    sample: Sample,
    depth: int | None,
    output_depth: int | None,
    fit_bit: Callable[[Sample, int], DelayNetwork],
) -> WiredNetwork:
    """`fit_bit` trains a network of a given depth. A depth of None is found from the traces."""
    traces = _Traces(sample)
    wires = traces.likely_wiring(None if depth is None else max(depth, 1), output_depth)
    examples = traces.examples(wires)
    strings = Strings.from_rows(examples[0].windows[:, ::-1], "01")
    networks = tuple(fit_bit(Sample(strings, each.labels), len(wires)) for each in examples)
    history = max((each.history for each in networks), key=lambda h: (not h.converged, h.epochs))
    return WiredNetwork(traces.n_inputs, wires, networks, history)


class _Traces:
    def __init__(self, sample: Sample) -> None:
        self.n_inputs, self.n_outputs = len(sample.alphabet[0]), len(sample.classes[0])
        inputs, outputs = (
            np.array([int(name, 2) for name in names])[codes]
            for names, codes in (
                (sample.alphabet, sample.strings.symbols),
                (sample.classes, sample.codes),
            )
        )
        self.signals = _signals(inputs, self.n_inputs, outputs, self.n_outputs)
        starts = sample.strings.offsets[:-1].repeat(sample.strings.lengths)
        times = np.arange(len(starts)) - starts
        self.places = np.sort(np.random.default_rng(0).permutation(len(times))[:_MOST_WINDOWS])
        self.times = times[self.places]

    def likely_wiring(self, depth: int | None, output_depth: int | None) -> tuple[Wire, ...]:
        """The least at which no window has two outputs, or else one as deep as the traces."""
        if depth is not None and output_depth is None and self._fits(self._wiring(depth, 0)):
            output_depth = 0
        longest = min(int(self.times.max()), limits.DEPTH.value // self.signals.shape[1] - 1)

        def wiring(order: int, marked: bool) -> tuple[Wire, ...]:
            fed_back = order if output_depth is None else output_depth
            return self._wiring(depth or order + 1, fed_back, marked)

        choices = (wiring(order, marked) for order in _ORDERS for marked in (False, True))
        least, most = next(filter(self._fits, dict.fromkeys(choices)), None), wiring(longest, False)
        if least is None or len(least) >= len(most):
            return least or most
        # Windows that differ only further back, and agree in their outputs, are the evidence.
        foretold = len(self.examples(most)[0].labels) - len(self.examples(least)[0].labels)
        return least if foretold > len(self.places) * _LEAST_FORETOLD else most

    def _wiring(self, depth: int, output_depth: int, marked: bool = False) -> tuple[Wire, ...]:
        """Oldest first. `marked` shows where the string began, for when zeros would mislead."""
        reach = max(depth - 1, output_depth, 1)
        delays = [range(depth)] * self.n_inputs + [range(1, output_depth + 1)] * self.n_outputs
        delays.append(range(1, reach * marked + 1))
        wires = [Wire(signal, delay) for signal, each in enumerate(delays) for delay in each]
        limits.DEPTH.check(len(wires), "The network would have {} taps")
        return tuple(sorted(wires, key=lambda wire: -wire.delay))

    def examples(self, wires: tuple[Wire, ...]) -> list[Examples]:
        """For each output bit."""
        TRAINING_INPUTS.check(len(self.places) * len(wires), "Training needs {} inputs")
        windows = _windows(self.signals, wires, self.places, self.times[:, None])
        rows = np.unique(
            np.hstack([windows, self.signals[self.places, self.n_inputs : -1]]), axis=0
        )
        newest_first, lengths = rows[:, len(wires) - 1 :: -1], np.full(len(rows), len(wires))
        return [Examples(newest_first, lengths, bit == 1, True) for bit in rows[:, len(wires) :].T]

    def _fits(self, wires: tuple[Wire, ...]) -> bool:
        return all(each.consistent(each.delays) for each in self.examples(wires))


def _signals(
    inputs: NDArray[np.integer], n_inputs: int, outputs: NDArray[np.integer], n_outputs: int
) -> Bits:
    """A row for each step, and a column for each signal."""
    columns = [
        (values >> place & 1).astype(np.uint8)
        for values, width in ((inputs, n_inputs), (outputs, n_outputs))
        for place in reversed(range(width))
    ]
    return np.column_stack([*columns, np.ones(len(inputs), np.uint8)])


def _windows(
    signals: Bits,
    wires: tuple[Wire, ...],
    places: NDArray[np.int64],
    times: int | NDArray[np.int64],
) -> Bits:
    columns, delays = np.transpose(wires)
    return signals[(places[:, None] - delays).clip(0), columns] * (delays <= times)


def _bit_strings(width: int) -> tuple[str, ...]:
    return tuple(map("".join, product("01", repeat=width)))
