"""The default recipe: train networks until two agree, and keep the simplest that fits.

Many networks fit a sample, and they differ on longer strings. Each is judged by the machine that a
fine grid over its hidden states gives. A network that has memorized, or whose state drifts, has a
large one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import Automaton, History, grid_machine
from dmmkit_neural.recurrent.annealing import Annealing
from dmmkit_neural.recurrent.layout import Blueprint, Matrix
from dmmkit_neural.recurrent.network import Network
from dmmkit_neural.recurrent.settings import Settings
from dmmkit_neural.recurrent.trainer import RecurrentTrainer, Start

_ATTEMPTS = 8
# Multiplications after which no attempt is begun: about 2 s with a fit in hand, and 6 s without.
_ENOUGH_PRODUCTS, _MOST_PRODUCTS = 2.5e10, 7e10
_SPARSE = 0.2
"""With labels on fewer of the prefixes than this, training begins gently."""
_LEVELS, _CELLS = 33, 2048


class Trained(NamedTuple):
    design: Blueprint
    weights: Matrix
    history: History


def search(
    fresh: Callable[[bool], Start],
    labels: NDArray[np.bool_],
    settings: Settings,
    rng: np.random.Generator,
    first: Start | None,
    forget: bool,
) -> Trained:
    """`fresh(wide)` makes a network to train. `first` is tried before any, and kept if it fits."""
    failed: list[Trained] = []
    fitted: dict[Automaton, Trained] = {}
    products = 0.0
    for attempt in range(settings.attempts or _ATTEMPTS):
        start = first if first and not attempt else fresh(len(failed) >= 3 and not fitted)
        trainer = RecurrentTrainer(start, labels, settings.gradient == "rtrl", rng)
        sparse = len(labels) < _SPARSE * len(start.tree.parent)
        annealing = Annealing(trainer, settings, sparse != (len(failed) % 3 == 2), rng)
        growing = attempt % 2 == 1 if settings.working_sets is None else settings.working_sets
        trained = Trained(start.design, trainer.weights, annealing.train(growing, forget))
        if not trained.history.converged:
            failed.append(trained)
        elif start is first or start.design.dimensions or not (settings.harden and forget):
            return trained
        else:
            machine = _machine(trained)
            if machine in fitted and machine.n_states == min(each.n_states for each in fitted):
                break
            fitted.setdefault(machine, trained)
        products += annealing.products
        if not settings.attempts and products > (_ENOUGH_PRODUCTS if fitted else _MOST_PRODUCTS):
            break
    if fitted:
        return fitted[min(fitted, key=lambda machine: machine.n_states)]
    return min(failed, key=lambda trained: trained.history.error[-1])


def _machine(trained: Trained) -> Automaton:
    alphabet = tuple(map(str, range(trained.design.symbols)))
    return grid_machine(Network(trained.design, trained.weights, alphabet, ""), _LEVELS, _CELLS)
