"""Test what a model says about its own workings against what its `predict` does.

A model may expose an automaton, a window, hidden states, bounds, or its weights as a `Computation`.
Proofs rely on these, so `check_learner` runs one `check_` function for each. Every one takes the
model and some test strings, and raises `Broken` if the claim fails. The tests are random: passing
them does not prove that a bound is sound. A model's single score accepts if it is above 0.
"""

import numpy as np
from numpy.typing import ArrayLike

from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets
from dmmkit.data.strings import Strings
from dmmkit.models.computation import DescribedModel
from dmmkit.models.computed import computed_model
from dmmkit.models.protocols import Model, SymbolicModel
from dmmkit.models.stateful import BoundedStatefulModel, StatefulModel, States
from dmmkit.models.windowed import UNKNOWN, WindowedModel
from dmmkit.support import phrases

_ROWS = 512
"""Random windows in each test. More would catch rarer faults, and slow `check_learner` down."""
_CLOSE_CALL = 1e-5
"""A score this near 0 is not compared: its sign can change with the rounding of another batch."""
_CLOSE_COMPUTATION = 1e-2
"""The same margin for a `Computation`. It is wider, since the model may approximate its curves."""


class Broken(Exception):
    """A learner or a model breaks a rule of its protocol. The message says which."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)


def require_agreement(model: Model, strings: Strings, verdicts: ArrayLike, source: str) -> None:
    """Require that `predict` gives these verdicts. `source` says where they came from."""
    differing = np.flatnonzero(np.asarray(model.predict(strings)) != np.asarray(verdicts))
    if differing.size:
        word = strings[differing[strings.lengths[differing].argmin()]]
        raise Broken(f"predict disagrees with {source} on {phrases.word_text(word)}")


def check_automaton(model: SymbolicModel, strings: Strings) -> None:
    """The model's automaton must give the same answers as `predict`."""
    assert isinstance(model, Model)
    require(isinstance(model.automaton, Machine), "automaton must be a dmmkit.Automaton")
    require_agreement(model, strings, model.automaton.final_outputs(strings) == 1, "its automaton")


def check_windows(model: WindowedModel, strings: Strings) -> None:
    """Only the last `depth` symbols may matter, and the start window must explain short strings."""
    rng, depth = np.random.default_rng(0), model.depth
    for extra in (1, 2, 7, 64):  # Symbols before the window, to catch both near and far leaks.
        rows = rng.integers(len(model.alphabet), size=(_ROWS, extra + depth))
        windows = model.predict(Strings.from_rows(rows[:, extra:], model.alphabet))
        whole = Strings.from_rows(rows, model.alphabet)
        require_agreement(model, whole, windows, f"the last {depth} symbols alone")
    if model.start_window is not None:
        require(len(model.start_window) == depth, f"start_window must have {depth} symbols")
        start = alphabets.decode(model.start_window, tuple(model.alphabet))
        padded = Strings.of([(*start, *word) for word in strings], model.alphabet)
        require_agreement(model, strings, model.predict(padded), "the word after start_window")


def check_window_bounds(model: WindowedModel, _: Strings) -> None:
    """Bounds must agree with `predict`, both on whole windows and with some symbols hidden."""
    rng, depth = np.random.default_rng(0), model.depth
    for length in sorted({*range(min(depth, 8)), depth // 2, depth}):
        rows = rng.integers(len(model.alphabet), size=(_ROWS, length), dtype=np.int32)
        strings = Strings.from_rows(rows, model.alphabet)
        verdicts = np.asarray(model.predict(strings))
        # Each row hides its own share of symbols, usually a small one.
        hidden = rng.random(rows.shape) < rng.random((_ROWS, 1)) ** 2
        ranges = []
        for windows in (rows, np.where(hidden, np.int32(UNKNOWN), rows)):
            low, high = (np.asarray(bound) for bound in model.window_bounds(windows.copy())[:2])
            require(low.shape == high.shape == (_ROWS,), "there must be two bounds for each window")
            require((low <= high).all(), "a low bound is above its high bound, or not a number")
            # Where the bounds leave the sign open, any verdict is allowed.
            allowed = (low > 0) | (verdicts & (high > 0))
            require_agreement(model, strings, allowed, "the sign of window_bounds")
            ranges.append((low, high))
        (low, high), (wide_low, wide_high) = ranges
        require(
            ((wide_low <= high) & (low <= wide_high)).all(),
            "the bounds of a partly known window miss the score of a window that fits it",
        )


def check_states(model: StatefulModel, strings: Strings) -> None:
    """Running `start`, `step` and `output` must give the same answers as `predict`."""
    scores = np.asarray(model.output(_final_states(model, strings)))
    require(scores.shape == (len(strings),), "output must give one score for each state")
    require(not np.isnan(scores).any(), "output is not a number")
    clear = np.abs(scores) > _CLOSE_CALL
    require_agreement(model, strings.take(clear), scores[clear] > 0, "start, step and output")


def check_computation(model: DescribedModel, strings: Strings) -> None:
    """Running the model's `Computation` must give the same answers as `predict`."""
    assert isinstance(model, Model)
    computed = computed_model(model.computation())
    scores = np.sort(computed.scores(strings), axis=1)
    clear = strings.take(scores[:, -1] - scores[:, -2] > _CLOSE_COMPUTATION)
    require_agreement(model, clear, computed.predict(clear), "its computation")


def check_state_bounds(model: StatefulModel, strings: Strings) -> None:
    """The bounds on a box of hidden states must hold at its corners and at a point inside it.

    If the model has a `Computation`, the bounds are taken from that, as they are in a proof.
    """
    bounded = computed_model(model.computation()) if isinstance(model, DescribedModel) else model
    assert isinstance(bounded, BoundedStatefulModel)
    rng, reached = np.random.default_rng(0), _final_states(model, strings)
    # Each box stretches from one reached state this share of the way to another.
    for share in (0, 1e-3, 0.1, 1):
        others = reached + share * (rng.permutation(reached) - reached)
        low, high = np.minimum(reached, others), np.maximum(reached, others)
        symbols = rng.integers(len(model.alphabet), size=len(low), dtype=np.int32)
        after = bounded.step_bounds(low.copy(), high.copy(), symbols)
        scores = bounded.output_bounds(low.copy(), high.copy())
        inside = np.clip(low + rng.random(low.shape) * (high - low), low, high).astype(low.dtype)
        corners = [np.where(rng.random(low.shape) < 0.5, low, high) for _ in range(8)]
        for states in (low, high, inside, *corners):
            require(_contains(after, model.step(states, symbols)), "step leaves step_bounds")
            output = np.asarray(model.output(states))
            # A computation may bound two classes' scores where `output` gives their difference.
            if bounded is model or np.shape(scores[0]) == output.shape:
                require(_contains(scores, output), "output leaves output_bounds")


def _contains(bounds: tuple[States, States], values: States) -> bool:
    return bool(((bounds[0] <= values) & (values <= bounds[1])).all())


def _final_states(model: StatefulModel, strings: Strings) -> States:
    """Return the hidden state after each string, checking `start` and `step` along the way."""
    start = np.asarray(model.start())
    require(start.ndim == 1, "start must give a flat vector")
    states, lengths = np.tile(start, (len(strings), 1)), strings.lengths
    for time in range(lengths.max()):
        running = np.flatnonzero(lengths > time)
        given = states[running]
        after = np.asarray(model.step(given, strings.symbols[strings.offsets[running] + time]))
        require(after.shape == given.shape, "step must give states of the shape that it is given")
        require(np.array_equal(given, states[running]), "step changed the states that it was given")
        states[running] = after
    return states
