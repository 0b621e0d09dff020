"""The default recipe: find the taps that matter, prune the rest, and fit what is left.

Adam with a penalty on the norm of each tap's weights ranks the taps. Pruned taps have weights of
exactly zero, which is what lets a deep network generalize, and its machine be proved.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from dmmkit_neural.delay.examples import Delays, Examples
from dmmkit_neural.delay.kernels import WRONG
from dmmkit_neural.delay.network import DelayNetwork
from dmmkit_neural.delay.trainer import DelayTrainer, Stretch, history_of

_ROUND_STEPS = 600
_SEARCHING = (0.25, 0.5, 0.75) + (1,) * 9
"""Shares of the penalty, by round. In full from the start, it can silence every tap."""
_WEAK = (0.12, 0.06, 0.03, 0.015, 0)
"""Shares of a layer's strongest tap under which a tap is taken for idle, if the labels allow."""
_FIT_PENALTY = 2e-3
_SETTLING = ((1, 1), (1, 1), (1, 1), (1, 1), (1, 0.25))
_EASING = ((0.3, 0.5),) * 2 + ((0.1, 0.5),) * 3 + ((0.01, 0.5),) * 6 + ((0, 0.25),) * 8
"""The rounds of the last fit: in each, the shares of the penalty and of the rate."""


@dataclass
class Pruning:
    """One run of the recipe from one set of first weights."""

    examples: Examples
    rng: np.random.Generator
    penalty: float
    rate: float | None
    decay: float
    tolerance: float
    epochs_left: float
    learn_start: bool
    anchor: DelayNetwork | None
    """A prior's weights. Its taps are kept, and the penalties are on changes to it."""
    stretches: list[Stretch] = field(default_factory=list)

    @property
    def prior_taps(self) -> Delays | None:
        return None if self.anchor is None else self.anchor.live_delays

    def run(self, network: DelayNetwork) -> DelayNetwork:
        searched = self._searched(network)
        pruned = _keeping(searched, self._chosen_taps(searched))
        fitted = self._fitted(pruned, settle=self.anchor is None or not self._fits(pruned))
        learned_start = self.learn_start and fitted.lines[0] is not None
        if learned_start and fitted.name == "IDNN" and self._fits(fitted):
            self.learn_start, length = False, len(self.stretches)
            snapped = self._fitted(_with_symbols_for_start(fitted), settle=False)
            if self._fits(snapped):
                fitted = snapped
            else:
                del self.stretches[length:]
        return replace(fitted, history=history_of(self.stretches, self._fits(fitted)))

    def _searched(self, network: DelayNetwork) -> DelayNetwork:
        """Train until the same taps account for the labels twice running, or for long enough."""
        if self.prior_taps is not None and self.examples.consistent(self.prior_taps):
            return network
        penalties = [self.penalty * (taps > 1) for taps in network.taps]
        trainer = DelayTrainer(network, self.examples, self.rng, self.learn_start, self.anchor)
        reserve, before = self.epochs_left // 2 if self.epochs_left < np.inf else 0, None
        rate = self._rate(network)
        for share in _SEARCHING:
            if not self._round(trainer, rate, [share * p for p in penalties], 0, reserve):
                break
            network = trainer.network()
            taps = self._explaining_taps(network)
            if taps is None and share == 1 and not self.stretches[-1].records[-1, WRONG]:
                taps = _keeping(network, self._chosen_taps(network)).live_delays
            if taps is not None and before is not None and set(taps) == set(before):
                break
            before = taps
        return network

    def _explaining_taps(self, network: DelayNetwork) -> Delays | None:
        """The fewest of an IDNN's strongest taps from which the labels clearly follow."""
        if network.name != "IDNN":
            return None
        strengths, kept = _strengths(network)[0], 0
        if self.prior_taps is not None:
            strengths[self.prior_taps], kept = np.inf, len(self.prior_taps)
        ranked = np.argsort(-strengths, kind="stable")
        taps = ranked[: max(kept, len(self.examples.fewest(ranked)))]
        for tap in taps[kept:-1][::-1]:
            if self.examples.consistent(taps[taps != tap]):
                taps = taps[taps != tap]
        return taps if len(taps) == kept or self.examples.confirms(taps) else None

    def _chosen_taps(self, network: DelayNetwork) -> list[NDArray[np.int64]]:
        """For each layer: the taps that explain the labels, or else all but the weakest."""
        strengths = _strengths(network)
        if (explaining := self._explaining_taps(network)) is not None:
            return [explaining, *(np.arange(taps) for taps in network.taps[1:])]
        if self.prior_taps is not None:
            strengths[0][self.prior_taps] = strengths[0].max()
        for weak in _WEAK:
            chosen = [np.flatnonzero(norms >= weak * norms.max()) for norms in strengths]
            if self.examples.consistent(_keeping(network, chosen).live_delays):
                break
        return chosen

    def _fitted(self, network: DelayNetwork, settle: bool) -> DelayNetwork:
        """Let small weights settle under light penalties, then ease those until all fits."""
        examples = self.examples.without_repeats(network.live_delays)
        trainer = DelayTrainer(network, examples, self.rng, self.learn_start, self.anchor)
        rate = self._rate(network)
        settling = _SETTLING if settle else ()
        for index, (share, speed) in enumerate(settling + _EASING):
            if index >= len(settling) and _largest_error(network, examples) < self.tolerance:
                break
            penalties = [share * _FIT_PENALTY * (taps > 1) for taps in network.taps]
            # A short run must get past the settling rounds, or it would never fit.
            reserve = self.epochs_left * 7 // 8 if self.epochs_left < np.inf else 0
            decay = share * self.decay
            if not self._round(trainer, speed * rate, penalties, decay, reserve):
                break
            network = trainer.network()
        return network

    def _rate(self, network: DelayNetwork) -> float:
        """Adam moves each weight about as far, so a unit of many inputs needs smaller steps."""
        fan_in = max(weights.any(axis=0).sum() for weights in network.weights)
        return 5 / np.clip(fan_in, 250, 1250) if self.rate is None else self.rate

    def _round(
        self,
        trainer: DelayTrainer,
        rate: float,
        penalties: Sequence[float],
        decay: float,
        reserve: float,
    ) -> bool:
        """Make about `_ROUND_STEPS` updates, unless only `reserve` epochs are left."""
        count = trainer.count
        batch = 32 * min(max(1, count // 8192), 8)
        epochs = int(min(-(-_ROUND_STEPS // -(-count // batch)), self.epochs_left - reserve))
        if epochs > 0:
            self.epochs_left -= epochs
            stretch = trainer.batches(epochs, batch, rate, decay, penalties)
            self.stretches.append(stretch)
        return epochs > 0

    def _fits(self, network: DelayNetwork) -> bool:
        return _largest_error(network, self.examples) < self.tolerance


def _largest_error(network: DelayNetwork, examples: Examples) -> float:
    outputs = network.window_outputs(examples.windows, examples.lengths)
    return float(np.abs(outputs - examples.labels).max())


def _strengths(network: DelayNetwork) -> list[NDArray[np.float64]]:
    return [np.linalg.norm(weights, axis=(0, 2)) for weights in network.weights]


def _keeping(network: DelayNetwork, taps: list[NDArray[np.int64]]) -> DelayNetwork:
    pruned = tuple(np.zeros_like(weights) for weights in network.weights)
    for new, old, kept in zip(pruned, network.weights, taps, strict=True):
        new[:, kept] = old[:, kept]
    return replace(network, weights=pruned)


def _with_symbols_for_start(network: DelayNetwork) -> DelayNetwork:
    """Round a learned start to the nearest window, so that the machine is a mapping function."""
    line = np.asarray(network.lines[0])
    nearest = np.linalg.norm(line[:, None] - network.codes, axis=2).argmin(axis=1)
    return replace(network, lines=(network.codes[nearest], *network.lines[1:]))
