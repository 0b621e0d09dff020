"""From settings and a sample to a trained network, by either recipe."""

from collections.abc import Callable
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from dmmkit import LearnerError, Sample, SampleError
from dmmkit_neural import checks
from dmmkit_neural.recurrent import paper, prior
from dmmkit_neural.recurrent.emissions import emission_table
from dmmkit_neural.recurrent.layout import Activation, Blueprint, Matrix
from dmmkit_neural.recurrent.network import Network, tree_for
from dmmkit_neural.recurrent.repair import repaired
from dmmkit_neural.recurrent.search import Trained, search
from dmmkit_neural.recurrent.settings import Settings, Wiring
from dmmkit_neural.recurrent.trainer import RecurrentTrainer, Start

_HIDDEN = 32
_OUTPUT_SCALE = 6
"""An output unit's tanh times this is the logit of the default recipe's cross-entropy."""


def fit(
    settings: Settings,
    sample: Sample,
    seed: int,
    wiring: Wiring,
    *,
    emission: str | None = None,
    components: int = 0,
    known: object = None,
    earlier: Network | None = None,
) -> Network:
    """`known` is a prior machine, and `earlier` a network to train on from."""
    rng, sample = generator(seed), checks.verdicts(sample)
    strings = sample.strings
    learner = "hmm-rnn" if emission else "rnn"
    if earlier is not None:
        if not isinstance(earlier, Network) or earlier.learner != learner:
            raise LearnerError(f"{learner} trains on from its own models, not from {earlier!r}.")
        if earlier.design.activation != _activation(settings):
            raise LearnerError("A network trains on by the recipe that made it.")
        strings = strings.over(earlier.alphabet)
    alphabet = strings.alphabet
    if not (len(sample) and alphabet):
        raise SampleError("There are no strings to train on.")
    machine = None if known is None else prior.prior_machine(known, alphabet)
    hidden = prior.units_for(machine) if machine else None
    design = earlier.design if earlier else designed(settings, wiring, len(alphabet), hidden)
    tree = tree_for(design, strings)
    repairs = None
    if machine and not (earlier or settings.paper or settings.epochs == 0):
        machine, repairs = repaired(machine, sample, tree, settings, rng)
    learned = emission == "learned"

    def fresh(wide: bool) -> Start:
        chosen = widened(design, settings, wide and not (machine or earlier))
        weights = initial_weights(chosen, settings, rng)
        table = chosen.layout.blocks(weights)["emission"]
        if learned:
            table[:] = rng.uniform(0, 2, table.shape)
        elif emission:
            table[:] = emission_table(emission, strings, chosen.hidden, components, rng)
            if not settings.paper:
                table /= table.mean()  # Else the feedback would start too weak to carry memory.
        if machine:
            prior.program(machine, alphabet, chosen.layout, weights)
        return Start(chosen, weights, trainable(chosen, settings, learned), tree)

    first = None
    if earlier:
        first = Start(design, earlier.matrix, trainable(design, settings, learned), tree)
    trained = by_recipe(fresh, sample.labels, settings, rng, first, machine is None)
    history = repairs or trained.history
    return Network(trained.design, trained.weights.copy(), alphabet, learner, history)


def by_recipe(
    fresh: Callable[[bool], Start],
    labels: NDArray[np.bool_],
    settings: Settings,
    rng: np.random.Generator,
    first: Start | None = None,
    forget: bool = True,
) -> Trained:
    if not settings.paper:
        return search(fresh, labels, settings, rng, first, forget)
    trainer = RecurrentTrainer(first or fresh(False), labels, settings.gradient == "rtrl", rng)
    return Trained(trainer.design, trainer.weights, paper.train(trainer, settings, rng))


def generator(seed: int) -> np.random.Generator:
    if not isinstance(seed, Integral) or seed < 0:
        raise LearnerError(f"The seed must be a whole number of 0 or more, not {seed!r}.")
    return np.random.default_rng(seed)


def designed(
    settings: Settings, wiring: Wiring, symbols: int, hidden: int | None = None
) -> Blueprint:
    usual = paper.HIDDEN if settings.paper else _HIDDEN
    gain = settings.gain or (paper.GAIN if settings.paper else 1)
    design = Blueprint(
        wiring, settings.hidden or hidden or usual, symbols, _activation(settings), gain
    )
    if not (settings.hidden or settings.paper) and design.layout.output_is_a_unit:
        design = design._replace(hidden=usual - 1)  # With the output, they fill whole vectors.
    return design.checked()


def widened(design: Blueprint, settings: Settings, wide: bool) -> Blueprint:
    if settings.hidden or not wide:
        return design
    return design._replace(hidden=design.hidden + _HIDDEN).checked()


def _activation(settings: Settings) -> Activation:
    return "sigmoid" if settings.paper else "tanh"


def initial_weights(design: Blueprint, settings: Settings, rng: np.random.Generator) -> Matrix:
    layout, reach = design.layout, settings.weight_range
    if reach is None:
        reach = paper.WEIGHT_RANGE if settings.paper else layout.units**-0.5 / design.gain
    weights = rng.uniform(-reach, reach, layout.shape).astype(np.float32) * design.connections()
    blocks = layout.blocks(weights)
    blocks["emission"][:] = 1
    if layout.output_is_a_unit:
        blocks["readout"][0] = 1 if settings.paper else _OUTPUT_SCALE
        blocks["threshold"][0] = -layout.middle
    return weights


def trainable(design: Blueprint, settings: Settings, learned_emission: bool) -> Matrix:
    mask = design.connections()
    blocks = design.layout.blocks(mask)
    blocks["emission"][:] = learned_emission
    blocks["start"][:] = not settings.paper
    return mask
