"""The two recipes that train a delay network: that of Clouse et al.'s paper, and the default one.

A "tap" is one place on a delay line, and the norm of its weights is its strength. A set of taps is
"consistent" if strings that agree there have the same label, and "confirmed" if that cannot be
chance. An attempt of the default recipe has three stages:

1. Search: Adam trains with a penalty on each tap's strength (the group lasso), which ranks them.
2. Prune: the fewest strongest taps that are confirmed are kept. The weights of the others become
   exactly zero, which lets a deep network generalize, and its machine be proved.
3. Refit: training goes on under a lighter penalty, which then fades until every string fits.

Training goes in rounds of a fixed number of updates, so the time hardly grows with the sample. A
network's `live_delays` are the delays of the input that still reach its output after pruning.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from typing import TYPE_CHECKING

import numpy as np

from dmmkit_neural.delay.examples import Examples
from dmmkit_neural.delay.kernels import UPDATES, WRONG, UpdateRule
from dmmkit_neural.delay.network import DelayNetwork, Delays, Floats, logistic
from dmmkit_neural.delay.trainer import DelayTrainer, history_of
from dmmkit_neural.outputs import targets_of

if TYPE_CHECKING:
    from dmmkit_neural.delay.learners import DelayLearner

_PAPER_RATE, _PAPER_EPOCHS, _DECAY = 0.25, 7000, 1e-4  # These are from the paper's section 5.

_PENALTY_FACTORS = (1, 0.4, 1.5, 0.1)  # No one penalty suits all functions, so attempts vary it.
_ROUND_UPDATES = 600  # Looking at the taps after a round then costs little beside the round.
_SEARCH_ROUNDS = 12  # A search that needs more does better to start again from other weights.
_WEAK = 0.12  # A tap below this share of the strongest is idle, as the penalty drives those to 0.
_REFIT_PENALTY = 2e-3  # This is half of the search's default, since the idle taps are gone.
# The refit first keeps its full penalty for these rounds, even if the strings fit, so that needless
# weights shrink. Without them, fewer networks were exact on held-out problems.
_SETTLING_ROUNDS = 5
_FADING_ROUNDS = 19  # The penalty halves in each, so the last ones have practically none.
# Adam moves every weight about equally far, so a unit with many inputs needs smaller steps. The
# default rate is 5 over the largest fan-in, within this range.
_LEAST_RATE, _MOST_RATE = 0.004, 0.02
_BATCHES_PER_EPOCH = 256  # Batches grow with the sample to keep to this, within the next two sizes.
_SMALLEST_BATCH, _LARGEST_BATCH = 32, 256
_SMALLEST_ERROR = 2e-4  # Adam skips a string with a smaller error, as it hardly moves the weights.


class Training:
    """The training of networks on some examples, by a learner's settings.

    With `learn_start`, the first contents of the delay lines are trained too. `anchor` holds the
    weights of a "prior": a formula that was programmed into the network. The default recipe keeps
    its taps, and penalizes changes to it. The paper's recipe only starts from it.
    """

    def __init__(
        self, settings: "DelayLearner", examples: Examples, rng: np.random.Generator,
        learn_start: bool, anchor: DelayNetwork | None = None,
    ) -> None:  # fmt: skip
        self.settings, self.examples, self.has_prior = settings, examples, anchor is not None
        self.decay = _DECAY if settings.decay is None else settings.decay
        self.prior_taps = np.zeros(0, np.int64) if anchor is None else anchor.live_delays
        self._trainer = partial(DelayTrainer, rng=rng, learn_start=learn_start, anchor=anchor)

    def run(self, first: DelayNetwork, fresh: Callable[[], DelayNetwork]) -> DelayNetwork:
        """Train `first`. Each further attempt starts from `fresh()`, or again from a prior."""
        if self.settings.recipe == "paper":
            return self._by_papers_rule(first)
        tried: list[DelayNetwork] = []
        for factor in islice(cycle(_PENALTY_FACTORS), self.settings.attempts):
            start = fresh() if tried and not self.has_prior else first
            network = self._attempt(start, factor * self.settings.tap_penalty)
            prior_fits = self.has_prior and network.history.converged
            if not network.history.epochs or prior_fits or self.is_explained_by(network):
                return network
            tried.append(network)
            taps = [tuple(each.live_delays) for each in tried if each.history.converged]
            if len(set(taps)) < len(taps):  # Two attempts agree, so a third would add little.
                break
        return min(tried, key=_rank)

    def is_explained_by(self, network: DelayNetwork) -> bool:
        """Say whether a network fits the labels with too few taps for that to be chance."""
        return network.history.converged and self.examples.confirms(network.live_delays)

    def _by_papers_rule(self, network: DelayNetwork) -> DelayNetwork:
        settings = self.settings
        trainer = self._trainer(network, self.examples)
        rate = _PAPER_RATE if settings.rate is None else settings.rate
        epochs = _PAPER_EPOCHS if settings.epochs is None else settings.epochs
        rule = UpdateRule(rate, self.decay, settings.tolerance, settings.momentum)
        records = trainer.train(epochs, rule)
        converged = bool(epochs) and not records[-1, UPDATES]
        return replace(trainer.network(), history=history_of(records, converged))

    def _attempt(self, network: DelayNetwork, penalty: float) -> DelayNetwork:
        self.records = np.zeros((0, 3))  # Each epoch's loss, share of errors and share of updates.
        if not self.has_prior or not self.examples.consistent(self.prior_taps):
            network = self._searched(network, penalty)
        network = self._pruned(network)
        if not self.has_prior or not self._fits(network, self.examples):
            network = self._refitted(network)
        history = history_of(self.records, self._fits(network, self.examples))
        return replace(network, history=history)

    def _searched(self, network: DelayNetwork, penalty: float) -> DelayNetwork:
        """Train until two rounds in a row end with the same taps, or for long enough."""
        trainer = self._trainer(network, self.examples)
        rule = UpdateRule(self._rate(network), decay=0, tolerance=_SMALLEST_ERROR, penalty=penalty)
        earlier_taps = None
        for _ in range(_SEARCH_ROUNDS):
            # Under a cap on the epochs, the refit gets half of them.
            if not self._round(trainer, rule, most_epochs=self._epochs_left(share=1 / 2)):
                break
            network = trainer.network()
            taps = self._confirmed_taps(network)
            if taps is None and not self.records[-1, WRONG]:
                taps = self._pruned(network).live_delays
            if taps is not None and earlier_taps is not None and set(taps) == set(earlier_taps):
                break
            earlier_taps = taps
        return network

    def _confirmed_taps(self, network: DelayNetwork) -> Delays | None:
        """Find the fewest strongest input taps that are confirmed, a prior's taps first."""
        if network.learner != "idnn":  # Its hidden delay lines make a tap stand for many symbols.
            return None
        strengths, n_prior = _strengths(network)[0], len(self.prior_taps)
        strengths[self.prior_taps] = np.inf
        ranked = np.argsort(-strengths, kind="stable")
        taps = ranked[: max(n_prior, len(self.examples.consistent_prefix(ranked)))]
        return taps if len(taps) == n_prior or self.examples.confirms(taps) else None

    def _pruned(self, network: DelayNetwork) -> DelayNetwork:
        """Keep the confirmed taps, or else drop the weak ones if the rest are consistent."""
        if (taps := self._confirmed_taps(network)) is not None:
            return _keeping(network, [taps, *map(np.arange, network.taps[1:])])
        strengths = _strengths(network)
        strengths[0][self.prior_taps] = strengths[0].max()
        strong = [np.flatnonzero(norms >= _WEAK * norms.max()) for norms in strengths]
        pruned = _keeping(network, strong)
        return pruned if self.examples.consistent(pruned.live_delays) else network

    def _refitted(self, network: DelayNetwork) -> DelayNetwork:
        """Train under the full penalties for some rounds, then let them fade until all fits."""
        # With each window once, a rare one weighs as much as a common one.
        examples = self.examples.without_repeats(network.live_delays)
        trainer = self._trainer(network, examples)
        full_rate = self._rate(network)
        fading = [0.5**n for n in range(1, _FADING_ROUNDS + 1)]
        for share in [1.0] * _SETTLING_ROUNDS + fading:
            if share < 1 and self._fits(network, examples):
                break
            rate = full_rate if share == 1 else full_rate / 2
            decay, penalty = share * self.decay, share * _REFIT_PENALTY
            rule = UpdateRule(rate, decay, tolerance=_SMALLEST_ERROR, penalty=penalty)
            # Under a cap on the epochs a round takes an eighth, or the penalties would never fade.
            if self._round(trainer, rule, most_epochs=np.ceil(self._epochs_left(share=1) / 8)):
                network = trainer.network()
        return network

    def _epochs_left(self, share: float) -> float:
        cap = self.settings.epochs
        return math.inf if cap is None else math.ceil(share * cap) - len(self.records)

    def _rate(self, network: DelayNetwork) -> float:
        if self.settings.rate is not None:
            return self.settings.rate
        fan_in = max(1, *(weights.any(axis=0).sum() for weights in network.weights))
        return float(np.clip(5 / fan_in, _LEAST_RATE, _MOST_RATE))

    def _round(self, trainer: DelayTrainer, rule: UpdateRule, most_epochs: float) -> bool:
        """Train for a round. Return False if there were no epochs to use."""
        count = len(trainer.data.order)
        multiple = max(1, count // (_BATCHES_PER_EPOCH * _SMALLEST_BATCH))
        batch = min(multiple * _SMALLEST_BATCH, _LARGEST_BATCH)
        updates_per_epoch = math.ceil(count / batch)
        epochs = int(min(math.ceil(_ROUND_UPDATES / updates_per_epoch), most_epochs))
        self.records = np.vstack([self.records, trainer.train(epochs, rule, batch)])
        return epochs > 0

    def _fits(self, network: DelayNetwork, examples: Examples) -> bool:
        errors = logistic(network.raw_scores(examples.sample.strings)) - targets_of(examples.sample)
        return bool(np.abs(errors).max() < self.settings.tolerance)


def _rank(network: DelayNetwork) -> tuple[float, ...]:
    error = -1 if network.history.converged else network.history.error[-1]
    return error, len(network.live_delays), sum(np.abs(each).sum() for each in network.weights)


def _strengths(network: DelayNetwork) -> list[Floats]:
    """Measure each tap of each layer, whose weights are `weights[unit, tap, unit below]`."""
    return [np.linalg.norm(weights, axis=(0, 2)) for weights in network.weights]


def _keeping(network: DelayNetwork, taps: list[Delays]) -> DelayNetwork:
    """Copy a network with only these taps in each layer."""
    pruned = tuple(np.zeros_like(weights) for weights in network.weights)
    for new, old, kept in zip(pruned, network.weights, taps, strict=True):
        new[:, kept] = old[:, kept]
    return replace(network, weights=pruned)
