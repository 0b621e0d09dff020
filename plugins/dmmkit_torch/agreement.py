"""Test what dmmkit derives from a module against the module itself, called as its user calls it.

dmmkit runs a network in its own way: a step at a time, or from a trace. A subclass, a hook or a
limit on the length can make that differ from the module's `forward`, and a verdict would then be
about a network that the user does not have. So both are run on random strings, long ones too.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dmmkit import StatefulModel, Strings
from dmmkit.models.by_length import Floats, NetworkByLength

TESTED_LENGTHS = (1, 2, 3, 9, 70, 1100)
"""The last is past the usual limits of 256, 512 and 1,024 symbols."""
_TESTED_STRINGS = 4
"""The strings of each length. Differences of structure show on almost any string."""
_RANDOM_END = 64
"""The random symbols beside a long run. More hold rarer patterns, but make the run shorter."""
_ROUNDINGS = 8
"""A step rounds many times, so the state is disturbed by so many roundings to see their effect."""
_SLACK = 100
"""Scores may differ by this many times that effect, which one random trial may underestimate."""


def first_differing_length(
    model: NetworkByLength, derived: Any, as_own: Callable[[Floats], Floats], rounding: float,
    far: int | None = None,
) -> int | None:  # fmt: skip
    """The first tested length at which the two differ by more than rounding explains, or None.

    `model.forward` calls the user's module, and `derived` is dmmkit's own way to run it. That has
    `raw_scores`, or else hidden states and their `state_scores`. `as_own` turns those scores into
    what `forward` should give. `rounding` is the machine epsilon, and `far` is one more length.
    """
    for symbols in _test_strings(len(model.alphabet), model.max_length, far):
        wanted = model.forward(symbols)
        allowed = rounding * (1 + np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
        if isinstance(derived, StatefulModel):
            given, disturbed = map(as_own, _stepped_scores(derived, symbols, rounding))
            # A chaotic network magnifies rounding, and then no difference proves anything.
            allowed += np.nan_to_num(np.abs(disturbed - given), nan=np.inf).max()
        else:
            given = as_own(derived.raw_scores(Strings.from_rows(symbols, model.alphabet)))
        with np.errstate(all="ignore"):
            is_close = (given == wanted) | (np.abs(given - wanted) / _SLACK <= allowed)
        if not (is_close | (np.isnan(given) & np.isnan(wanted))).all():
            return symbols.shape[1]
    return None


@np.errstate(all="ignore")
def _stepped_scores(model: Any, symbols: np.ndarray, rounding: float) -> list[Floats]:
    """The strings' scores, and their scores if the state is disturbed after every step."""
    rng, count = np.random.default_rng(0), len(symbols)
    states = np.tile(model.start(), (2 * count, 1))
    for column in np.vstack([symbols, symbols]).T:
        states = model.step(states, column)
        states[count:] *= 1 + _ROUNDINGS * rounding * rng.standard_normal(states[count:].shape)
    return np.split(model.state_scores(states), 2)


def _test_strings(n_symbols: int, longest: int | None, far: int | None) -> Iterator[np.ndarray]:
    """Batches of random strings, and one of the length `far` whose strings are mostly one symbol.

    Every part of a long random string holds every short pattern. So only a long run shows that a
    module which looks for a pattern leaves out the beginning or the end.
    """
    rng = np.random.default_rng(0)
    for length in sorted({min(each, longest or each) for each in TESTED_LENGTHS}):
        yield rng.integers(n_symbols, size=(_TESTED_STRINGS, length))
    if far:
        length = min(far, longest or far)
        symbols = rng.integers(n_symbols, size=(_TESTED_STRINGS // 2, length))
        repeated = np.resize(rng.permutation(n_symbols), (len(symbols), 1))
        symbols[:, min(_RANDOM_END, length // 2) :] = repeated  # Each row's run has one symbol.
        yield np.vstack([symbols, symbols[:, ::-1]])
