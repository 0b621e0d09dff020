"""A proof that a recurrent model and a machine agree on every string.

Keep boxes of hidden states, each marked with a state of the machine, and grow them until:

1. the model's start state lies in a box that is marked with the machine's start state;
2. the image of each box under each symbol lies in a box that is marked with the next state;
3. on each box, the model's score has the sign of the marked state's verdict.

By induction, every string then leads the model into a box that is marked with the state that the
machine reaches, and there they agree. The model's bounds allow for its rounding. Which box takes
in an image bears on whether the proof succeeds, never on whether it is sound: here it is the box of
the grid cell that holds the image's centre, so a finer grid gives more and tighter boxes.
"""

import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Word
from dmmkit.extraction.hidden import successors
from dmmkit.extraction.propose.quantize import Grid
from dmmkit.models.stateful import BoundedStatefulModel, States

_SPARE_ROUNDS = 2048
_SLACK = 2.0**-13
"""The share of the grid's range by which a box overshoots, so that growth comes to an end."""
_IMAGE_NUMBERS = 2**19
_PATHS = 4


class Attempt(NamedTuple):
    boxes: int
    """How many boxes make up the proof, or 0 if there is none."""
    suspects: list[Word]
    """The paths along which boxes grew until they failed. They may be disagreements."""


def prove(
    model: BoundedStatefulModel, machine: Automaton, grid: Grid, levels: tuple[int, ...], end: float
) -> Attempt:
    """Try finer and finer grids until `time.monotonic()` is `end`. The alphabets must be equal."""
    suspects: list[Word] = []
    for count in levels:
        cover = _Cover(model, machine, grid._replace(levels=count))
        if cover.close(end):
            return Attempt(len(cover.number), [])
        suspects += cover.suspects()
        if cover.full or time.monotonic() > end:
            break
    return Attempt(0, suspects)


class _Cover:
    def __init__(self, model: BoundedStatefulModel, machine: Automaton, grid: Grid) -> None:
        self.model, self.machine, self.grid = model, machine, grid
        self.start = np.asarray(model.start(), float)[None]
        capacity = max(1, limits.BOX_NUMBERS.value // max(1, self.start.size))
        self.low, self.high = np.empty((2, capacity, self.start.size))
        self.mark, self.last_event = np.empty((2, capacity), np.int64)
        self.number: dict[int, int] = {}
        # An event is a box's growth: the event in the box that it came from, and the symbol.
        self.events: list[list[int]] = []
        self.failed = np.empty(0, np.int64)
        self.full = False

    def close(self, end: float) -> bool:
        """Grow the boxes until the three conditions hold, or it is clear that they will not."""
        n_symbols = len(self.machine.alphabet)
        size = max(1, _IMAGE_NUMBERS // max(1, n_symbols * self.start.size))
        marks, causes = np.array([self.machine.start]), np.array([[-1, -1]])
        waiting = self._take_in(self.start, self.start, marks, causes)
        for _ in range(_SPARE_ROUNDS + self.machine.n_states):
            if self.full or self.failed.size or time.monotonic() > end:
                return False
            if not waiting.size:
                return True
            rows, symbols = successors(len(waiting[:size]), n_symbols)
            boxes = waiting[rows]
            low, high = self.model.step_bounds(self.low[boxes], self.high[boxes], symbols)
            marks = self.machine.transitions[self.mark[boxes], symbols]
            causes = np.column_stack([self.last_event[boxes], symbols])
            grown = self._take_in(np.asarray(low), np.asarray(high), marks, causes)
            waiting = np.append(waiting[size:], np.setdiff1d(grown, waiting[size:], True))
        self.failed = waiting
        return False

    def _take_in(
        self, low: States, high: States, marks: NDArray[np.integer], causes: NDArray[np.int64]
    ) -> NDArray[np.int64]:
        """Grow boxes to hold these images, check their scores, and return those that grew."""
        known, number = len(self.number), self.number
        keys = self.grid.cells((low + high) / 2) * self.machine.n_states + marks
        boxes = np.array([number.setdefault(key, len(number)) for key in keys.tolist()])
        if len(number) > len(self.mark) or not np.isfinite(high - low).all():
            self.full = True
            return boxes
        self.low[known : len(number)], self.high[known : len(number)] = np.inf, -np.inf
        self.mark[boxes] = marks
        excess = np.maximum(self.low[boxes] - low, high - self.high[boxes]).max(axis=1)
        outside = np.flatnonzero(excess > 0)
        if not outside.size:
            return outside
        outside = outside[np.lexsort((-excess[outside], boxes[outside]))]
        grown, firsts = np.unique(boxes[outside], return_index=True)
        least = np.minimum.reduceat(low[outside], firsts)
        most = np.maximum.reduceat(high[outside], firsts)
        # A new box gets none, so a model whose states recur exactly needs no room to contract.
        slack = _SLACK * (self.grid.high - self.grid.low) * (grown < known)[:, None]
        self.low[grown] = np.where(least < self.low[grown], least - slack, self.low[grown])
        self.high[grown] = np.where(most > self.high[grown], most + slack, self.high[grown])
        self.last_event[grown] = len(self.events) + np.arange(len(grown))
        self.events += causes[outside[firsts]].tolist()
        lowest, highest = self.model.output_bounds(self.low[grown], self.high[grown])
        agrees = np.where(self.machine.accepting[self.mark[grown]], lowest > 0, highest <= 0)
        self.failed = grown[~agrees]
        return grown

    def suspects(self) -> list[Word]:
        """The failing paths, and the same pumped: boxes fail sooner than the states in them."""
        found = []
        for box in self.failed[:_PATHS]:
            path: list[int] = []
            event, symbol = self.events[self.last_event[box]]
            while event >= 0:
                path.append(symbol)
                event, symbol = self.events[event]
            path.reverse()
            found.append(path)
            for period in range(1, min(len(path), 6) + 1):
                found += [path + path[-period:] * (n * len(path) // period) for n in (1, 4)]
        return [alphabets.decode(path, self.machine.alphabet) for path in found]
