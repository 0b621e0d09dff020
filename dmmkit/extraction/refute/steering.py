"""Steer a recurrent model's hidden state toward a string on which it differs from a machine.

A network that is right on every drawn string may still drift, so that some rare, long string tips
it over. Both searches here run the model and the machine in lockstep (a `Product`), and so test
every prefix of what they read:

- A beam search keeps, for each state of the machine, the hidden states with the least *margin*:
  the model's score for the machine's output, less its best score for any other.
- Pumping goes round each short cycle of the machine for as long as the hidden state keeps moving.

Each costs a step of the network for each string kept, until the budget is spent. Neither uses the
user's seed. What they find is only a suspect until the model's `predict` confirms it. Strings are
*codes*: `str`s whose characters are positions in the alphabet.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from dmmkit.extraction import hidden
from dmmkit.extraction.queries import pack
from dmmkit.extraction.refute.guided import AutomatonTests
from dmmkit.extraction.refute.product import Pairs, Product, Rows
from dmmkit.models.stateful import States, Symbols
from dmmkit.support.budget import Budget, OutOfBudget

_BEAM_SHARE = 1 / 2
"""The beam runs first, since its failures are the shorter, with this share of the budget."""
_LEAST_MARGINS = 20
"""For each state of the machine, the beam keeps this many hidden states with the least margin."""
_DIRECTIONS = 24
"""It also keeps the extremes along this many directions, since the margin shows drift only late."""
_CANDIDATES = 2048
"""The most successors that the beam scores in a step. Row numbers must fit in an int16."""
_PATIENCE = 64
"""After this many steps without a new extreme, the beam draws new directions."""
_DIRECTION_DRAWS = 3
"""The beam ends once this many sets of directions have stalled."""
_SELECTION_WORK = 400
"""The work, in about nanoseconds, of ranking one successor in a beam of the usual width."""
_SUSPECTS = 4
"""A beam returns several failures, in case `predict` rounds the closest call the other way."""

_LOOPS = 96
"""The most cycles that are pumped, all in one batch."""
_LONGEST_LOOP = 6
"""The longest word that is repeated. The number of words grows exponentially with this."""
_LONGEST_PUMP = 100_000
"""The longest pumped string. A GRU can be right for 10,000 symbols and then tip over."""
_CHECK_INTERVAL = 60
"""Steps between checks of the pumped states. Every length up to `_LONGEST_LOOP` divides it."""
_SETTLED = 1e-6
"""A hidden state that moves less between checks gets nowhere within `_LONGEST_PUMP` symbols."""


class _BeamStep(NamedTuple):
    """The beam after a step: for each row, its row in the step before and the symbol it read."""

    parents: Rows
    symbols: Symbols
    pairs: Pairs


@np.errstate(over="ignore", invalid="ignore")  # Hidden states may grow to infinity.
def search(product: Product, budget: Budget, width: int = 1) -> list[str]:
    """Return strings on which the two seem to differ, using beams `width` times the usual size."""
    steps = _beam(product, np.random.default_rng(width), budget.part(_BEAM_SHARE), width)
    with suppress(OutOfBudget):
        if found := _first_failures(islice(steps, product.max_steps)):
            return found
    return _pump(product, budget)


def _beam(
    product: Product, rng: np.random.Generator, budget: Budget, width: int
) -> Iterator[_BeamStep]:
    """Extend every string of the beam by every symbol, keep the most promising, and repeat."""
    pairs, units, count = product.start, product.start.hidden.shape[1], width * _DIRECTIONS
    for _ in range(_DIRECTION_DRAWS):
        # Half of the directions follow single units, so that a unit which counts is not drowned by
        # the others. They keep just enough noise to break ties.
        directions = rng.normal(size=(units, count))
        directions[:, ::2] *= 1e-6
        directions[:, ::2] += np.eye(units)[:, np.resize(rng.permutation(units), count // 2)]
        records = np.full((product.machine.n_states, 1 + 2 * count), -np.inf)
        stalled_steps = 0
        while stalled_steps < _PATIENCE:
            rows, symbols = hidden.successors(len(pairs.wrong), product.n_symbols)
            if len(rows) > _CANDIDATES:
                chosen = rng.choice(len(rows), _CANDIDATES, replace=False)
                rows, symbols = rows[chosen], symbols[chosen]
            budget.spend(2 * hidden.CALL_WORK + len(rows) * width * _SELECTION_WORK)
            after = product.step(pairs, rows, symbols, budget)
            kept, new_record = _most_promising(after, directions, records, width * _LEAST_MARGINS)
            stalled_steps = 0 if new_record else stalled_steps + 1
            pairs = Pairs._make(each[kept] for each in after)
            yield _BeamStep(rows[kept], symbols[kept], pairs)


def _most_promising(
    pairs: Pairs, directions: States, records: States, n_least_margins: int
) -> tuple[Rows, bool]:
    """Return the rows to keep in the beam, and whether any of them set a new record.

    `records` is updated in place. For each state of the machine it holds the best scores so far:
    the negated margin, and the distance along and against each direction.
    """
    along = np.nan_to_num(pairs.hidden @ directions)
    # Rows that have converged would fill the beam with copies. One random projection finds them.
    fingerprints = along[:, 1]
    order = np.lexsort((fingerprints, pairs.margins, pairs.machine_states))
    differs = (np.diff(fingerprints[order]) != 0) | (np.diff(pairs.machine_states[order]) != 0)
    order = order[np.append(True, differs)]
    # The rows are now grouped by the machine's state, with the least margins first in each group.
    states, firsts, counts = np.unique(
        pairs.machine_states[order], return_index=True, return_counts=True
    )
    scores = np.column_stack([-pairs.margins, along, -along])[order]
    best = np.maximum.reduceat(scores, firsts)
    is_extreme = (scores[:, 1:] == best[:, 1:].repeat(counts, axis=0)).any(axis=1)
    has_least_margin = np.arange(len(order)) - firsts.repeat(counts) < n_least_margins
    new_record = bool((best > records[states] + _SETTLED).any())
    records[states] = np.maximum(records[states], best)
    failures = np.flatnonzero(pairs.wrong)[:_LEAST_MARGINS]
    return np.union1d(order[has_least_margin | is_extreme], failures), new_record


def _first_failures(steps: Iterator[_BeamStep]) -> list[str]:
    """Follow a beam until some rows go wrong, and spell their strings by walking back."""
    trail: list[tuple[Rows, Symbols]] = []
    for parents, symbols, pairs in steps:
        trail.append((parents.astype(np.int16), symbols.astype(np.int32)))
        if pairs.wrong.any():
            rows = np.flatnonzero(pairs.wrong)
            rows = rows[pairs.margins[rows].argsort()[:_SUSPECTS]]
            backwards = []
            for earlier_rows, read in reversed(trail):
                backwards.append(read[rows])
                rows = earlier_rows[rows]
            return ["".join(map(chr, word)) for word in np.transpose(backwards[::-1]).tolist()]
    return []


def _pump(product: Product, budget: Budget) -> list[str]:
    """Go round each of the machine's short cycles, and drop it once the hidden state has settled.

    A unit that barely forgets may creep for thousands of steps before it tips the others over.
    """
    model, machine = product.model, product.machine
    loops = AutomatonTests(machine, np.random.default_rng(0)).loops(_LOOPS, _LONGEST_LOOP)
    length = int(min(product.max_length, _LONGEST_PUMP, 2 * budget.left / hidden.CALL_WORK))
    codes = [(access + loop * (length // len(loop) + 1))[:length] for access, loop in loops]
    by_time = pack(codes, model.alphabet).symbols.reshape(len(codes), length).T
    rows = np.arange(len(codes))  # The loops that are still moving.
    states = product.start.hidden.repeat(len(codes), axis=0)
    machine_states = product.start.machine_states.repeat(len(codes))
    with suppress(OutOfBudget):
        for time in range(0, length, _CHECK_INTERVAL):
            if not rows.size:
                break
            stretch = by_time[time : time + _CHECK_INTERVAL, rows]
            # A step costs half of the usual work here, since the whole stretch is scored at once.
            budget.spend(len(stretch) * (hidden.CALL_WORK + len(rows) * product.row_work) / 2)
            path, machine_path = [states], [machine_states]
            for symbols in stretch:
                path.append(np.asarray(model.step(path[-1], symbols)))
                machine_path.append(machine.transitions[machine_path[-1], symbols])
            # This takes the hidden states after each symbol, and the machine's states before it.
            visited = product.step_machine(
                np.vstack(path[1:]), np.concatenate(machine_path[:-1]), stretch.ravel()
            )
            if visited.wrong.any():
                step, row = divmod(int(visited.wrong.argmax()), len(rows))
                return [codes[rows[row]][: time + step + 1]]
            drift = abs(path[-1].astype(float) - states)
            moving = (drift > _SETTLED).any(axis=1) | (machine_path[-1] != machine_states)
            rows, states, machine_states = rows[moving], path[-1][moving], machine_path[-1][moving]
    return []
