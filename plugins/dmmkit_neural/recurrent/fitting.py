"""From settings and a sample to a trained recurrent network: its design, first weights and recipe.

The `paper` recipe is Rallabandi and Patidar's, on logistic units. The default recipe uses tanh
units and Adam. The hybrid `hmm-rnn` is an Elman network whose feedback is scaled by an emission
term, which is a number for each symbol and unit. A prior is a DFA that is programmed into the first
weights. Under the default recipe it is first corrected to fit the sample, if a few changes suffice.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from dmmkit import LearnerError, Sample
from dmmkit_neural import checks
from dmmkit_neural.recurrent import paper, prior
from dmmkit_neural.recurrent.attempts import Trained, best_attempt
from dmmkit_neural.recurrent.emissions import emission_table
from dmmkit_neural.recurrent.layout import Activation, Design, Matrix
from dmmkit_neural.recurrent.network import Network, tree_for
from dmmkit_neural.recurrent.repair import repaired
from dmmkit_neural.recurrent.settings import Settings, Wiring
from dmmkit_neural.recurrent.trainer import RecurrentTrainer, Untrained

_HIDDEN = 32  # These fill two SIMD vectors, and leave units to spare for a DFA of ten states.
_OUTPUT_SCALE = 6  # A tanh output unit times this is a logit, so its probability can reach 0.998.


def fit(
    settings: Settings, sample: Sample, seed: int, wiring: Wiring, earlier: object, *,
    emission: str | None = None, components: int = 0, known: object = None,
) -> Network:  # fmt: skip
    """Train a network of the architecture `wiring`, or train on from an `earlier` one.

    `emission` and `components` are the hybrid's settings, and `known` is a prior machine.
    """
    rng, sample = checks.generator(seed), checks.whole_strings(sample)
    strings = sample.strings
    learner = "hmm-rnn" if emission else "rnn"
    if earlier is not None:
        if not isinstance(earlier, Network) or earlier.learner != learner:
            raise LearnerError(f"{learner} trains on from its own models, not from {earlier!r}.")
        if earlier.design.activation != _activation(settings):
            raise LearnerError("A network trains on by the recipe that made it.")
        strings = strings.over(earlier.alphabet)
    alphabet = strings.alphabet
    machine = None if known is None else prior.prior_machine(known, alphabet)
    hidden = prior.units_for(machine) if machine else None
    design = earlier.design if earlier else designed(settings, wiring, len(alphabet), hidden)
    tree, mask = tree_for(design, strings), trainable(design, settings, emission == "learned")
    repair_history = None
    if machine and not (earlier or settings.paper or settings.epochs == 0):
        machine, repair_history = repaired(machine, sample, tree, settings, rng)

    def fresh() -> Untrained:
        weights = initial_weights(design, settings, rng)
        table = design.layout.blocks(weights)["emission"]
        if emission == "learned":
            table[:] = rng.uniform(0, 2, table.shape)
        elif emission:
            table[:] = emission_table(emission, strings, design.hidden, components, rng)
            if not settings.paper:
                table /= table.mean()  # Else the feedback would start too weak to carry memory.
        if machine:
            prior.program(machine, alphabet, design.layout, weights)
        return Untrained(design, weights, mask, tree)

    first = Untrained(design, earlier.matrix, mask, tree) if earlier else None
    trained = by_recipe(fresh, sample.labels, settings, rng, first, has_prior=machine is not None)
    history = repair_history or trained.history
    return Network(design, trained.weights.copy(), alphabet, learner, history)


def by_recipe(
    fresh: Callable[[], Untrained], labels: NDArray[np.bool_], settings: Settings,
    rng: np.random.Generator, first: Untrained | None = None, has_prior: bool = False,
) -> Trained:  # fmt: skip
    """Train `first`, if it is given, or else a network that `fresh()` makes."""
    if not settings.paper:
        return best_attempt(fresh, labels, settings, rng, first, has_prior)
    trainer = RecurrentTrainer(first or fresh(), labels, settings.gradient == "rtrl", rng)
    return Trained(trainer.design, trainer.weights, paper.train(trainer, settings, rng))


def designed(settings: Settings, wiring: Wiring, symbols: int, hidden: int | None = None) -> Design:
    """Choose the size and the gain. `hidden` is the units that a prior needs, if there is one."""
    usual = paper.HIDDEN if settings.paper else _HIDDEN
    gain = settings.gain or (paper.GAIN if settings.paper else 1)
    design = Design(
        wiring, settings.hidden or hidden or usual, symbols, _activation(settings), gain
    )
    if not (settings.hidden or settings.paper) and design.layout.output_is_a_unit:
        design = design._replace(hidden=usual - 1)  # With the output, they fill whole vectors.
    return design.checked()


def _activation(settings: Settings) -> Activation:
    return "sigmoid" if settings.paper else "tanh"


def initial_weights(design: Design, settings: Settings, rng: np.random.Generator) -> Matrix:
    """Draw uniform weights. By default their range gives a unit's net input a modest variance."""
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


def trainable(design: Design, settings: Settings, learned_emission: bool) -> Matrix:
    """Return a mask with 1 for each weight that training may change."""
    mask = design.connections()
    blocks = design.layout.blocks(mask)
    blocks["emission"][:] = learned_emission
    blocks["start"][:] = not settings.paper
    return mask
