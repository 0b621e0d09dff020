"""Test what dmmkit derives from a module against the module itself, called as its user calls it.

dmmkit runs a network in its own way: a step at a time, or from a trace. A subclass, a hook or a
limit on the length can make that differ from the module's `forward`, and a verdict would then be
about a network that the user does not have. So both are run on random strings, long ones too.
"""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from dmmkit import Computation, LearnerError, NetworkBase, StatefulModel, Strings, computed_model
from dmmkit_torch.layers import unsquashed

TESTED_LENGTHS = (1, 2, 3, 9, 70, 1100)
"""The last is past the usual limits of 256, 512 and 1,024 symbols."""
_TESTED_STRINGS = 4
"""The strings of each length. Differences of structure show on almost any string."""
_RANDOM_END = 64
"""The random symbols beside a long run. More hold rarer patterns, but make the run shorter."""
_ROUNDINGS = 8
"""To see how much rounding matters, a network's values are disturbed by about so many roundings."""
_SLACK = 100
"""Scores may differ by this many times what that disturbance does, and a rounding besides."""
_SQUASHES: dict[str, Callable[[Tensor], Tensor]] = {
    "sigmoid": torch.sigmoid,
    "log_sigmoid": torch.nn.functional.logsigmoid,
    "softmax": lambda scores: scores.softmax(1),
    "log_softmax": lambda scores: scores.log_softmax(1),
}


@torch.no_grad()
def first_differing_length(
    forward: Callable[[Tensor], Tensor],
    derived: Callable[[np.ndarray], Tensor],
    inputs: Tensor,
) -> int | None:
    """The first tested length at which the two differ by more than rounding explains, or None.

    `inputs` has a row for each symbol. `derived` gets a row of symbols for each string, and
    `forward` their inputs, by string, time and channel. Each returns a vector for each string.
    """
    rng, rounding = np.random.default_rng(0), torch.finfo(inputs.dtype).eps
    for length in TESTED_LENGTHS:
        symbols = rng.integers(len(inputs), size=(_TESTED_STRINGS, length))
        fed = inputs[torch.as_tensor(symbols, device=inputs.device)]
        noise = torch.as_tensor(rng.standard_normal(fed.shape)).to(fed)
        disturbed = forward(fed * (1 + _ROUNDINGS * rounding * noise))
        wanted, given = forward(fed), derived(symbols)
        if wanted.shape != given.shape:
            return length
        # A chaotic network magnifies rounding, and then no difference proves anything.
        allowed = (disturbed - wanted).abs().max() + rounding * (1 + wanted.abs().max())
        if ((given - wanted).abs() > _SLACK * allowed).any():
            return length
    return None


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
        symbols[:, min(_RANDOM_END, length // 2) :] = repeated
        yield np.vstack([symbols, symbols[:, ::-1]])


def check_scores(
    model: NetworkBase, network: Computation, ending: str, threshold: float | None,
    longest: int | None, far: int | None,
) -> None:  # fmt: skip
    """Refuse a network whose scores differ from the model's by more than rounding explains.

    `ending` names the model's last function, if the network leaves that off. No string is longer
    than `longest`, and `far` is a further length to test.
    """
    derived, rng = computed_model(network), np.random.default_rng(0)
    rounding = np.finfo(np.float64 if network.double else np.float32).eps
    _, own_threshold, _ = unsquashed(ending, threshold)

    def as_the_model(scores: np.ndarray) -> np.ndarray:
        squashed = _SQUASHES.get(ending, torch.clone)(torch.tensor(scores + (own_threshold or 0)))
        return squashed.numpy() - (threshold or 0)

    for symbols in _test_strings(len(network.alphabet), longest, far):
        strings, length = Strings.from_rows(symbols, network.alphabet), symbols.shape[1]
        wanted, given = model.raw_scores(strings), as_the_model(derived.raw_scores(strings))
        sizes = np.abs(wanted[np.isfinite(wanted)])
        allowed = _SLACK * rounding * (1 + sizes.max(initial=0))
        if isinstance(derived, StatefulModel) and not np.allclose(given, wanted, 0, allowed):
            # A chaotic network magnifies rounding, and then no difference proves anything.
            states = np.tile(derived.start(), (len(symbols), 1))
            for column in symbols.T:
                noise = _ROUNDINGS * rounding * rng.standard_normal(states.shape)
                states = derived.step(states, column) * (1 + noise)
            disturbed = as_the_model(derived.state_scores(states))
            allowed += _SLACK * np.nan_to_num(np.abs(disturbed - given), nan=np.inf).max()
        if not np.allclose(given, wanted, 0, allowed, equal_nan=True):
            raise LearnerError(
                f"on strings of length {length:,} its scores are not those that its trace implies."
            )
