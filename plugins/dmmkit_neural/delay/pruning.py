"""The default way to train a delay network: find the taps that matter, prune the rest, and refit.

A "tap" is one place on a delay line, and the norm of its weights is its strength.

1. Search: Adam trains with a penalty on each tap's strength (the group lasso), which ranks them.
2. Prune: the fewest strongest taps from which the sample's labels follow are kept. The weights of
   the others become exactly zero, which lets a deep network generalize, and its machine be proved.
3. Refit: training goes on under a lighter penalty, which then fades until every string fits.

Training goes in rounds of a fixed number of updates, so the time hardly grows with the sample.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from dmmkit_neural.delay.examples import Delays, Examples
from dmmkit_neural.delay.kernels import WRONG
from dmmkit_neural.delay.network import DelayNetwork
from dmmkit_neural.delay.trainer import DelayTrainer, Epochs, history_of

_ROUND_UPDATES = 600  # Looking at the taps after a round then costs little beside the round.
_SEARCH_ROUNDS = 12  # A search that needs more does better to start again from other weights.
_WEAK = 0.12  # Idle taps are driven near zero, so this share of the strongest tells them apart.
_REFIT_PENALTY = 2e-3  # This is half of the search's default, since the idle taps are gone.
# The refit first keeps its full penalty for these rounds, even if the strings fit, so that needless
# weights shrink. Without them, fewer networks were exact on held-out problems.
_SETTLING_ROUNDS = 5
_FADING_ROUNDS = 19  # The penalty halves in each, so the last ones have practically none.
# Adam moves every weight about equally far, so a unit with many inputs needs smaller steps. The
# default rate is 5 over the largest fan-in, within this range.
_LEAST_RATE, _MOST_RATE = 0.004, 0.02
_SMALLEST_BATCH, _LARGEST_BATCH = 32, 256  # Between these, an epoch has about 256 batches.


@dataclass
class Pruning:
    """One attempt, from one set of first weights."""

    examples: Examples
    rng: np.random.Generator
    penalty: float
    """The search's penalty on the strength of each tap."""
    rate: float | None
    decay: float
    tolerance: float
    """A string fits if the network's output is this close to its label."""
    epochs_left: float
    learn_start: bool
    """Whether the first contents of the delay lines are trained too."""
    anchor: DelayNetwork | None
    """The weights of a prior. Its taps are kept, and the penalties are on changes to it."""
    runs: list[Epochs] = field(default_factory=list)

    def run(self, network: DelayNetwork) -> DelayNetwork:
        pruned = self._pruned(self._searched(network))
        prior_is_right = self.anchor is not None and self._fits(pruned)
        fitted = self._refitted(pruned, 0 if prior_is_right else _SETTLING_ROUNDS)
        learned_start = self.learn_start and fitted.lines[0] is not None
        if learned_start and fitted.name == "IDNN" and self._fits(fitted):
            self.learn_start, n_runs = False, len(self.runs)
            rounded = self._refitted(_with_symbols_for_start(fitted), 0)
            if self._fits(rounded):
                fitted = rounded
            else:
                del self.runs[n_runs:]
        return replace(fitted, history=history_of(self.runs, self._fits(fitted)))

    @property
    def _prior_taps(self) -> Delays:
        return np.zeros(0, np.int64) if self.anchor is None else self.anchor.live_delays

    def _searched(self, network: DelayNetwork) -> DelayNetwork:
        """Train until two rounds in a row end with the same taps, or for long enough."""
        if self.anchor is not None and self.examples.consistent(self._prior_taps):
            return network
        trainer = DelayTrainer(network, self.examples, self.rng, self.learn_start, self.anchor)
        rate, earlier_taps = self._rate(network), None
        reserve = self._share_of_epochs(1 / 2)  # Under a cap on the epochs, the refit gets half.
        for _ in range(_SEARCH_ROUNDS):
            if not self._round(trainer, network.taps, rate, self.penalty, 0, reserve):
                break
            network = trainer.network()
            taps = self._explaining_taps(network)
            if taps is None and not self.runs[-1].records[-1, WRONG]:
                taps = self._pruned(network).live_delays
            if taps is not None and earlier_taps is not None and set(taps) == set(earlier_taps):
                break
            earlier_taps = taps
        return network

    def _explaining_taps(self, network: DelayNetwork) -> Delays | None:
        """Find the fewest strongest taps from which the labels follow too often to be chance.

        This needs an IDNN, whose only delay line is the input's, so that a tap is one symbol.
        """
        if network.name != "IDNN":
            return None
        strengths, n_prior = _strengths(network)[0], len(self._prior_taps)
        strengths[self._prior_taps] = np.inf
        ranked = np.argsort(-strengths, kind="stable")
        taps = ranked[: max(n_prior, len(self.examples.consistent_prefix(ranked)))]
        return taps if len(taps) == n_prior or self.examples.confirms(taps) else None

    def _pruned(self, network: DelayNetwork) -> DelayNetwork:
        """Keep the taps that explain the labels, or else drop the weak ones if the labels allow."""
        if (taps := self._explaining_taps(network)) is not None:
            return _keeping(network, [taps, *map(np.arange, network.taps[1:])])
        strengths = _strengths(network)
        strengths[0][self._prior_taps] = strengths[0].max()
        strong = [np.flatnonzero(norms >= _WEAK * norms.max()) for norms in strengths]
        pruned = _keeping(network, strong)
        return pruned if self.examples.consistent(pruned.live_delays) else network

    def _refitted(self, network: DelayNetwork, settling_rounds: int) -> DelayNetwork:
        """Train under the full penalties for some rounds, then let them fade until all fits."""
        # With each window once, a rare one weighs as much as a common one.
        examples = self.examples.without_repeats(network.live_delays)
        trainer = DelayTrainer(network, examples, self.rng, self.learn_start, self.anchor)
        full_rate = self._rate(network)
        for share in [1.0] * settling_rounds + [0.5**n for n in range(1, _FADING_ROUNDS + 1)]:
            if share < 1 and _largest_error(network, examples) < self.tolerance:
                break
            rate = full_rate if share == 1 else full_rate / 2
            penalty, decay = share * _REFIT_PENALTY, share * self.decay
            # Under a cap on the epochs a round takes an eighth, or the penalties would never fade.
            reserve = self._share_of_epochs(7 / 8)
            if not self._round(trainer, network.taps, rate, penalty, decay, reserve):
                break
            network = trainer.network()
        return network

    def _share_of_epochs(self, share: float) -> int:
        return 0 if self.epochs_left == math.inf else int(self.epochs_left * share)

    def _rate(self, network: DelayNetwork) -> float:
        if self.rate is not None:
            return self.rate
        fan_in = max(1, *(weights.any(axis=0).sum() for weights in network.weights))
        return float(np.clip(5 / fan_in, _LEAST_RATE, _MOST_RATE))

    def _round(
        self, trainer: DelayTrainer, taps: tuple[int, ...], rate: float, penalty: float,
        decay: float, reserve: int,
    ) -> bool:  # fmt: skip
        """Train for a round, leaving `reserve` epochs. Return False if there were none to use."""
        multiple = trainer.count // (256 * _SMALLEST_BATCH)
        batch = int(np.clip(multiple * _SMALLEST_BATCH, _SMALLEST_BATCH, _LARGEST_BATCH))
        wanted = math.ceil(_ROUND_UPDATES / math.ceil(trainer.count / batch))
        epochs = int(min(wanted, self.epochs_left - reserve))
        if epochs <= 0:
            return False
        self.epochs_left -= epochs
        # A layer with a single tap has nothing to choose from, so it goes unpenalized.
        penalties = [penalty if count > 1 else 0 for count in taps]
        self.runs.append(trainer.batches(epochs, batch, rate, decay, penalties))
        return True

    def _fits(self, network: DelayNetwork) -> bool:
        return _largest_error(network, self.examples) < self.tolerance


def _largest_error(network: DelayNetwork, examples: Examples) -> float:
    outputs = network.window_outputs(examples.windows, examples.lengths)
    return float(np.abs(outputs - examples.labels).max())


def _strengths(network: DelayNetwork) -> list[NDArray[np.float64]]:
    return [np.linalg.norm(weights, axis=(0, 2)) for weights in network.weights]


def _keeping(network: DelayNetwork, taps: list[Delays]) -> DelayNetwork:
    """Copy a network with only these taps in each layer."""
    pruned = tuple(np.zeros_like(weights) for weights in network.weights)
    for new, old, kept in zip(pruned, network.weights, taps, strict=True):
        new[:, kept] = old[:, kept]
    return replace(network, weights=pruned)


def _with_symbols_for_start(network: DelayNetwork) -> DelayNetwork:
    """Round a learned start to the nearest symbols, so that it is an ordinary window."""
    line = np.asarray(network.lines[0])
    nearest = np.linalg.norm(line[:, None] - network.codes, axis=2).argmin(axis=1)
    return replace(network, lines=(network.codes[nearest], *network.lines[1:]))
