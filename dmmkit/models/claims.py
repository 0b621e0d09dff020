"""What a model says of its own insides, held against what it does. Proofs rest on these claims."""

import numpy as np
from numpy.typing import ArrayLike

from dmmkit.automata.automaton import Automaton
from dmmkit.data import alphabets
from dmmkit.data.strings import Strings
from dmmkit.models.computation import DescribedModel
from dmmkit.models.computed import computed_model
from dmmkit.models.protocols import Model, SymbolicModel
from dmmkit.models.stateful import BoundedStatefulModel, StatefulModel, States
from dmmkit.models.windowed import UNKNOWN, WindowedModel
from dmmkit.support import phrases

_ROWS = 512
_CLOSE_CALL = 1e-5
"""Rounding may put a score this near 0 on either side, as batches differ."""
_CLOSE_COMPUTATION = 1e-2
"""The same for a computation, which runs in float64 with exact curves."""


class Broken(Exception):
    """A promise of the protocols is not kept. The argument says which."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)


def require_agreement(model: Model, strings: Strings, verdicts: ArrayLike, source: str) -> None:
    differing = np.flatnonzero(np.asarray(model.predict(strings)) != np.asarray(verdicts))
    if differing.size:
        word = strings[differing[strings.lengths[differing].argmin()]]
        raise Broken(f"predict disagrees with {source} on {phrases.word_text(word)}")


def check_automaton(model: SymbolicModel, strings: Strings) -> None:
    assert isinstance(model, Model)
    require(isinstance(model.automaton, Automaton), "automaton must be a dmmkit.Automaton")
    require_agreement(model, strings, model.automaton.predict(strings), "its automaton")


def check_windows(model: WindowedModel, strings: Strings) -> None:
    rng, depth = np.random.default_rng(0), model.depth
    for extra in (1, 2, 7, 64):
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
    rng, depth = np.random.default_rng(0), model.depth
    for length in sorted({*range(min(depth, 8)), depth // 2, depth}):
        rows = rng.integers(len(model.alphabet), size=(_ROWS, length), dtype=np.int32)
        strings = Strings.from_rows(rows, model.alphabet)
        verdicts = np.asarray(model.predict(strings))
        hidden = rng.random(rows.shape) < rng.random((_ROWS, 1)) ** 2
        ranges = []
        for windows in (rows, np.where(hidden, np.int32(UNKNOWN), rows)):
            low, high = (np.asarray(bound) for bound in model.window_bounds(windows.copy())[:2])
            require(low.shape == high.shape == (_ROWS,), "there must be two bounds for each window")
            require((low <= high).all(), "a low bound is above its high bound, or not a number")
            allowed = np.where(low > 0, True, np.where(high <= 0, False, verdicts))
            require_agreement(model, strings, allowed, "the sign of window_bounds")
            ranges.append((low, high))
        (low, high), (wide_low, wide_high) = ranges
        require(
            ((wide_low <= high) & (low <= wide_high)).all(),
            "the bounds of a partly known window miss the score of a window that fits it",
        )


def check_states(model: StatefulModel, strings: Strings) -> None:
    scores = np.asarray(model.output(_final_states(model, strings)))
    require(scores.shape == (len(strings),), "output must give one score for each state")
    require(not np.isnan(scores).any(), "output is not a number")
    clear = np.abs(scores) > _CLOSE_CALL
    require_agreement(model, strings.take(clear), scores[clear] > 0, "start, step and output")


def check_computation(model: DescribedModel, strings: Strings) -> None:
    assert isinstance(model, Model)
    scores = np.sort((computed := computed_model(model.computation())).scores(strings), axis=1)
    clear = strings.take(scores[:, -1] - scores[:, -2] > _CLOSE_COMPUTATION)
    require_agreement(model, clear, computed.predict(clear), "its computation")


def check_state_bounds(model: StatefulModel, strings: Strings) -> None:
    """Boxes from single states to wide ones, against their corners and points inside.

    The bounds are those of the model's computation if it has one, as a proof's are.
    """
    bounded = computed_model(model.computation()) if isinstance(model, DescribedModel) else model
    assert isinstance(bounded, BoundedStatefulModel)
    rng, reached = np.random.default_rng(0), _final_states(model, strings)
    for reach in (0, 1e-3, 0.1, 1):
        others = reached + reach * (rng.permutation(reached) - reached)
        low, high = np.minimum(reached, others), np.maximum(reached, others)
        symbols = rng.integers(len(model.alphabet), size=len(low), dtype=np.int32)
        after = bounded.step_bounds(low.copy(), high.copy(), symbols)
        scores = bounded.output_bounds(low.copy(), high.copy())
        inside = np.clip(low + rng.random(low.shape) * (high - low), low, high).astype(low.dtype)
        corners = [np.where(rng.random(low.shape) < 0.5, low, high) for _ in range(8)]
        for states in (low, high, inside, *corners):
            require(_holds(after, model.step(states, symbols)), "step leaves step_bounds")
            output = np.asarray(model.output(states))
            if bounded is model or np.shape(scores[0]) == output.shape:
                require(_holds(scores, output), "output leaves output_bounds")


def _holds(bounds: tuple[States, States], values: States) -> bool:
    return bool(((bounds[0] <= values) & (values <= bounds[1])).all())


def _final_states(model: StatefulModel, strings: Strings) -> States:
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
