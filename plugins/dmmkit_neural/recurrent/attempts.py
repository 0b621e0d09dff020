"""The default recipe's outer loop: train networks until two agree, and keep the simplest that fits.

Many networks fit a sample, and they differ on longer strings. So each is judged by the machine that
a fine grid over its hidden states gives. A network that has memorized the sample, or whose state
drifts, has a large one. Two networks agree if their machines are equal.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import Automaton, History, grid_machine
from dmmkit_neural.recurrent.layout import Design, Matrix
from dmmkit_neural.recurrent.network import Network
from dmmkit_neural.recurrent.schedule import Schedule
from dmmkit_neural.recurrent.settings import Settings
from dmmkit_neural.recurrent.trainer import RecurrentTrainer, Untrained

_ATTEMPTS = 8  # This bounds the attempts on a small sample, and the next two on a large one.
_ENOUGH_PRODUCTS = 2.5e10  # With a fit in hand, none begins after these multiplications (2 s),
_MOST_PRODUCTS = 7e10  # and without a fit, none begins after these (6 s).
_GRID_LEVELS = 33  # So many for each unit keep apart any states that a hardened network has.
_GRID_CELLS = 2048  # A network that visits more cells is no small machine, so the search stops.


class Trained(NamedTuple):
    design: Design
    weights: Matrix
    history: History


def best_attempt(
    fresh: Callable[[], Untrained], labels: NDArray[np.bool_], settings: Settings,
    rng: np.random.Generator, first: Untrained | None, has_prior: bool,
) -> Trained:  # fmt: skip
    """Train networks that `fresh()` makes. `first` is tried before them, and is kept if it fits."""
    failed: list[Trained] = []
    fitted: dict[Automaton, Trained] = {}
    products = 0.0
    for attempt in range(settings.attempts or _ATTEMPTS):
        start = first if first and not attempt else fresh()
        trainer = RecurrentTrainer(start, labels, settings.gradient == "rtrl", rng)
        schedule = Schedule(trainer, settings, has_prior, rng)
        # Neither order of training suits every sample, so by default the attempts alternate.
        working_sets = attempt % 2 == 1 if settings.working_sets is None else settings.working_sets
        trained = Trained(start.design, trainer.weights, schedule.train(working_sets))
        if not trained.history.converged:
            failed.append(trained)
        elif start is first or has_prior or start.design.dimensions or not settings.harden:
            return trained  # Only a hardened network on symbols has a machine worth comparing.
        else:
            machine = _grid_machine(trained)
            if machine in fitted and machine.n_states == min(each.n_states for each in fitted):
                break
            fitted.setdefault(machine, trained)
        products += schedule.products
        if not settings.attempts and products > (_ENOUGH_PRODUCTS if fitted else _MOST_PRODUCTS):
            break
    if fitted:
        return fitted[min(fitted, key=lambda machine: machine.n_states)]
    return min(failed, key=lambda trained: trained.history.error[-1])


def _grid_machine(trained: Trained) -> Automaton:
    alphabet = tuple(map(str, range(trained.design.symbols)))
    network = Network(trained.design, trained.weights, alphabet, "")
    return grid_machine(network, _GRID_LEVELS, _GRID_CELLS)
