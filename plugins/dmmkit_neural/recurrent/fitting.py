"""From settings and a sample to a trained recurrent network: its design, first weights and recipe.

The `paper` recipe is Rallabandi and Patidar's, on logistic units. The default recipe trains tanh
networks until two agree, and keeps the simplest that fits. Many networks fit a sample, and they
differ on longer strings. So each is turned into a machine, by rounding its hidden states to a fine
grid. A network that has memorized the sample, or whose state drifts, gives a large machine. This
works only if the network is "hardened": trained on until its units are near -1 or 1.

The hybrid `hmm-rnn` is an Elman network whose feedback is scaled by an emission term, which is a
number for each symbol and unit. A prior is a DFA that is programmed into the first weights. A
design is all of a network but its weights. Those are one matrix, whose parts `blocks` names.
A design has `dimensions` above 0 only if it reads real vectors in place of symbols.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dmmkit import Automaton, LearnerError, Sample, Strings, grid_machine
from dmmkit_neural.markov.baum_welch import fit_emitting
from dmmkit_neural.outputs import count_outputs, gives_traces, targets_of, whole_strings
from dmmkit_neural.recurrent import prior
from dmmkit_neural.recurrent.design import OUTPUTS_ARE_UNITS, Design
from dmmkit_neural.recurrent.kernels import Tree
from dmmkit_neural.recurrent.learners import HMMRNN, RecurrentLearner, Wiring
from dmmkit_neural.recurrent.network import Floats, Network
from dmmkit_neural.recurrent.trainer import RecurrentTrainer, ScheduledTrainer, Task
from dmmkit_neural.simd import Matrix

_PAPER_HIDDEN, _PAPER_GAIN, _PAPER_WEIGHT_RANGE = 10, 11.5, 1.0  # As docs/papers.md reads it.
_HIDDEN = 32  # These fill two SIMD vectors, and leave units to spare for a DFA of ten states.
_OUTPUT_SCALE = 6  # A tanh output unit times this is a logit, so its probability can reach 0.998.

_ATTEMPTS = 8  # The most networks that are trained. A large sample runs out of work sooner:
_ENOUGH_WORK = 2.5e10  # once a network fits, no other is begun after so many multiplications (2 s),
_MOST_WORK = 7e10  # and while none fits, after so many (6 s).
_GRID_LEVELS = 33  # Rounding each unit to so many values keeps a hardened network's states apart.
_GRID_CELLS = 2048  # A network that visits more cells is no small machine, so no more are added.

_LEAST_DEVIATION = 0.1  # A sample of one symbol would otherwise have an infinite density.
_HMM_SYMBOLS = 20_000  # These are plenty for an HMM of a few states, and bound the time.
_HMM_ROUNDS = 20  # The emissions only scale the feedback, so Baum–Welch need not converge fully.


def fit(
    settings: RecurrentLearner, given: Sample, rng: np.random.Generator, earlier: Network | None
) -> Network:
    """Train a new network, or train on from an `earlier` one if it has the sample's classes."""
    given_prior, machine, history = getattr(settings, "prior", None), None, None
    sample = whole_strings(given, has_prior=given_prior is not None)
    if earlier is not None:
        if not isinstance(earlier, Network) or earlier.learner != settings.name:
            raise LearnerError(f"{settings.name} trains on from its own models, not {earlier!r}.")
        if (earlier.design.activation == "sigmoid") != settings.is_paper:
            raise LearnerError("A network trains on by the recipe that made it.")
        sample = sample.over(earlier.alphabet)
    if given_prior is not None:
        machine = prior.prior_machine(given_prior, sample.alphabet)
        settings = replace(settings, hidden=settings.hidden or prior.units_for(machine))
        if not (earlier or settings.is_paper or settings.epochs == 0):
            machine, history = prior.repaired(machine, sample, settings.epochs)
    design, first = designed(settings, len(sample.alphabet), count_outputs(sample.classes)), None
    if earlier and earlier.classes == sample.classes:
        design, first = earlier.design, earlier.matrix
    emission = None
    if isinstance(settings, HMMRNN):
        emission = settings.emission or ("gaussian" if settings.is_paper else "learned")
    task = Task(settings, design, Tree.of(sample.strings, design), targets_of(sample), rng)
    task = task._replace(has_prior=machine is not None, learns_emission=emission == "learned")

    def fresh() -> Matrix:
        weights = initial_weights(task)
        if emission:
            design.blocks(weights)["emission"][:] = _emission_term(emission, sample.strings, task)
        if machine is not None:
            prior.program(machine, design, weights)
        return weights

    trainer = trained(task, fresh, first)
    return Network(
        design, trainer.weights.copy(), sample.alphabet, learner=settings.name,
        classes=sample.classes, mealy=gives_traces(given), history=history or trainer.history(),
    )  # fmt: skip


def designed(settings: RecurrentLearner, symbols: int, outputs: int = 1) -> Design:
    """Choose the architecture, the size and the gain, where the settings leave them open."""
    wiring: Wiring | None = getattr(settings, "architecture", "elman")  # The hybrid is Elman's.
    if settings.is_paper:
        wiring = wiring or ("elman" if getattr(settings, "prior", None) is None else "second-order")
        hidden, gain = int(settings.hidden or _PAPER_HIDDEN), float(settings.gain or _PAPER_GAIN)
        return Design(wiring, hidden, symbols, "sigmoid", gain, outputs=outputs)
    # Together with one output unit, the usual hidden units should still fill whole vectors.
    usual = _HIDDEN - 1 if wiring in OUTPUTS_ARE_UNITS else _HIDDEN
    hidden, gain = int(settings.hidden or usual), float(settings.gain or 1)
    return Design(wiring or "second-order", hidden, symbols, "tanh", gain, outputs=outputs)


def initial_weights(task: Task) -> Matrix:
    """Draw uniform weights. By default their range gives a unit's net input a modest variance."""
    design, layout, is_paper = task.design, task.design.layout, task.settings.is_paper
    if (bound := task.settings.weight_range) is None:
        bound = _PAPER_WEIGHT_RANGE if is_paper else layout.units**-0.5 / design.gain
    weights = task.rng.uniform(-bound, bound, design.shape).astype(np.float32)
    weights *= design.connections()
    blocks = design.blocks(weights)
    blocks["emission"][:] = 1
    if layout.outputs_are_units:  # A score is then its unit's value, less the middle of its range.
        np.fill_diagonal(np.atleast_2d(blocks["readout"]), 1 if is_paper else _OUTPUT_SCALE)
        blocks["threshold"][:] = -layout.middle
    return weights


def _emission_term(kind: str, strings: Strings, task: Task) -> Floats:
    """Return the hybrid's `b[symbol, unit]`, or one column for all the units."""
    assert isinstance(task.settings, HMMRNN)
    count, units, states = len(strings.alphabet), task.design.hidden, task.settings.components
    codes, rng = strings.symbols if strings.symbols.size else np.arange(count), task.rng
    if kind == "learned":
        return rng.uniform(0, 2, (count, units))
    if kind == "mixture":
        raise LearnerError("The emission mixture is for real vectors: see HMMRNN.fit_vectors.")
    if kind == "gaussian":
        deviation = max(float(codes.std()), _LEAST_DEVIATION)
        distances = (np.arange(count)[:, None] - codes.mean()) / deviation
        term = np.exp(-(distances**2) / 2) / (deviation * math.sqrt(2 * math.pi))
    elif kind == "hmm" and strings.symbols.size:
        some = strings.take(rng.permutation(np.flatnonzero(strings.lengths)))
        some = some.take(some.offsets[:-1] < _HMM_SYMBOLS)
        transitions = rng.dirichlet(np.ones(states), states + 1)
        emissions = rng.dirichlet(np.ones(count), states)
        _, emissions = fit_emitting(some, transitions, emissions, _HMM_ROUNDS)
        term = emissions.T[:, np.arange(units) % states]  # The units take the states in turn.
    else:
        term = np.bincount(codes, minlength=count)[:, None] / codes.size
    # The default recipe rescales it, or the feedback would start too weak to carry memory.
    return term if task.settings.is_paper else term / term.mean()


def trained(
    task: Task, fresh: Callable[[], Matrix], first: Matrix | None = None
) -> RecurrentTrainer:
    """Train networks that `fresh()` makes. `first` is tried before them, and is kept if it fits."""
    settings, design, multiplications = task.settings, task.design, 0.0
    if settings.is_paper:
        online = RecurrentTrainer(task, fresh() if first is None else first)
        online.by_papers_recipe()
        return online
    failed, fitted = [], dict[Automaton, ScheduledTrainer]()
    for attempt in range(settings.attempts or _ATTEMPTS):
        resumed = first if attempt == 0 else None
        trainer = ScheduledTrainer(task, fresh() if resumed is None else resumed)
        # With working sets, training begins on the shortest strings and adds longer ones in steps.
        # That suits only some samples, so by default every second attempt uses them.
        given = settings.working_sets
        trainer.by_default_recipe(working_sets=attempt % 2 == 1 if given is None else given)
        if not trainer.converged:
            failed.append(trainer)
        elif resumed is not None or task.has_prior or design.dimensions or not settings.harden:
            return trainer  # Only a hardened network on symbols has a machine worth comparing.
        else:
            machine = _grid_machine(design, trainer.weights)
            # Two attempts agree on this machine, and no attempt has found a smaller one.
            if machine in fitted and machine.n_states == min(each.n_states for each in fitted):
                break
            fitted.setdefault(machine, trainer)
        multiplications += trainer.multiplications
        if not settings.attempts and multiplications > (_ENOUGH_WORK if fitted else _MOST_WORK):
            break
    if fitted:
        return fitted[min(fitted, key=lambda machine: machine.n_states)]
    return min(failed, key=lambda trainer: trainer.history().error[-1])


def _grid_machine(design: Design, weights: Matrix) -> Automaton:
    symbols = tuple(map(str, range(design.symbols)))
    classes = tuple(map(str, range(max(design.outputs, 2))))  # One output unit serves two classes.
    network = Network(design, weights, alphabet=symbols, learner="", classes=classes)
    return grid_machine(network, _GRID_LEVELS, _GRID_CELLS)
