"""The search for the boxes that the checker's induction needs.

From the start state, follow every word of a few symbols out of each box, and grow the box of the
region in which it ends, until nothing grows. If an output comes into doubt first, the regions that
did the most merging on the way there are made smaller, and the boxes are grown again from nothing.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dmmkit import limits
from dmmkit.extraction.hidden import successors
from dmmkit.extraction.prove.checker.claims import FREE, MooreTable
from dmmkit.extraction.prove.checker.recurrent import Boxes
from dmmkit.extraction.prove.regions import Indices, Regions
from dmmkit.extraction.prove.zonotopes import Stepper, Zonotopes
from dmmkit.models.computation import Numbers
from dmmkit.support.budget import Budget

_CHUNK_TERMS = 2**18
_ROUND_WORK = 300_000
_OVERSHOOT, _LEAST_OVERSHOOT = 1 / 32, 2.0**-18
"""A bound that moves goes on to a round number: by this share of its width, or of the scale."""
_PATIENCE = 8
"""After so many growths a box overshoots twice as far, so that a slow drift comes to an end."""
_UNBOUNDED = 6
"""A bound that keeps moving past so many times the scale is dropped: an LSTM's cell may count."""
_BLAMED_BOXES, _BLAMED_SHARE, _SHRINK = 6, 0.4, 0.5
"""Of the last boxes before a doubt, those that merged near the most get smaller regions."""
_ENOUGH_DOUBTS = 8
_GOES_ON, _UNVISITED = -1, -2


class _Images(NamedTuple):
    low: Numbers
    high: Numbers
    states: Indices
    sources: Indices
    nodes: Indices
    """In the source's tree, numbered as a heap."""


class Cover:
    """One growing of the boxes. Box i is region i's, and stays empty if nothing lands in it."""

    def __init__(self, model: Stepper, machine: MooreTable, regions: Regions, stride: int) -> None:
        self.model, self.machine, self.regions, self.stride = model, machine, regions, stride
        self.n_symbols, units = machine.transitions.shape[1], model.start.low.shape[1]
        self.low, self.high = np.empty((2, 0, units))
        self.spread, self.growths = np.empty((2, 0))
        self.last_event = np.empty(0, np.intp)
        self.ends = np.empty((0, sum(self.n_symbols**n for n in range(stride + 1))), np.intp)
        """For each node of each box's tree, the box in which it lands."""
        self.events: list[list[int]] = []
        """For each growth: the last growth of the box that it came from, that box, and the node."""
        self.doubts: dict[int, int] = {}
        """The boxes from which an output is in doubt, each with a node at which it is."""

    def close(self, budget: Budget) -> bool:
        first = np.zeros(1, np.intp)
        waiting = self._take_in(_Images(*self.model.start[:2], first, first - 1, first))
        leaves = self.n_symbols**self.stride * self.low.shape[1]
        size = 1 + _CHUNK_TERMS // (
            leaves * (self.low.shape[1] * self.stride * self.model.remembers + 1)
        )
        while waiting.size:
            found = []
            for at in range(0, len(waiting), size):
                found.append(self._images(waiting[at : at + size], budget))
                if len(self.doubts) >= _ENOUGH_DOUBTS:
                    break
            if self.doubts:
                return False
            images = _Images(*map(np.concatenate, zip(*found, strict=True)))
            budget.spend(_ROUND_WORK + self.regions.work(len(images.low)) + 100 * images.low.size)
            waiting = self._take_in(images)
            if self.low.size > limits.BOX_NUMBERS.value:
                return False
        return True

    def _images(self, boxes: Indices, budget: Budget) -> _Images:
        """Where the boxes' trees end, but for the branches that fall into a box on the way."""
        sets = Zonotopes.of_boxes(self.low[boxes], self.high[boxes])
        states, nodes = self.regions.marks[boxes], np.zeros(len(boxes), np.intp)
        self.ends[boxes], self.ends[boxes, 0] = _UNVISITED, _GOES_ON
        for steps in range(1, self.stride + 1):
            rows, symbols = successors(len(boxes), self.n_symbols)
            budget.spend(self.model.work(len(rows), steps) + self.regions.work(len(rows)))
            sets = self.model.step(sets.take(rows), symbols)
            boxes, nodes = boxes[rows], nodes[rows] * self.n_symbols + 1 + symbols
            states = self.machine.transitions[states[rows], symbols]
            wanted = self.machine.outputs[states]
            doubtful = (self.model.verdicts(sets) != wanted) & (wanted != FREE)
            doubtful |= ~(sets.low <= sets.high).all(axis=1)
            self.doubts |= zip(boxes[doubtful].tolist(), nodes[doubtful].tolist(), strict=True)
            if steps == self.stride:
                break
            near, _ = self.regions.nearest(self.regions.places(sets.low, sets.high), states)
            held = ((self.low[near] <= sets.low) & (sets.high <= self.high[near])).all(axis=1)
            held &= self.regions.marks[near] == states
            self.ends[boxes, nodes] = np.where(held, near, _GOES_ON)
            going = np.flatnonzero(~held & ~np.isin(boxes, boxes[doubtful]))
            sets, states, boxes, nodes = sets.take(going), states[going], boxes[going], nodes[going]
            if not going.size:
                break
        return _Images(sets.low, sets.high, states, boxes, nodes)

    def _take_in(self, images: _Images) -> Indices:
        """Grow boxes to hold the images, and return those that grew."""
        low, high, states, sources, nodes = images
        boxes, distances = self.regions.assign(self.regions.places(low, high), states)
        self._make_room()
        np.maximum.at(self.spread, boxes, distances)
        self.ends[sources[sources >= 0], nodes[sources >= 0]] = boxes[sources >= 0]
        outside = np.flatnonzero(((low < self.low[boxes]) | (high > self.high[boxes])).any(axis=1))
        if not outside.size:
            return outside
        low, high, boxes, squashed = (
            low[outside],
            high[outside],
            boxes[outside],
            self.regions.squashed,
        )
        excess = (squashed(self.low[boxes]) - squashed(low)).clip(0)
        excess += (squashed(high) - squashed(self.high[boxes])).clip(0)
        order = np.lexsort((-excess.sum(axis=1), boxes))
        grown, firsts = np.unique(boxes[order], return_index=True)
        worst = outside[order[firsts]]
        causes = np.column_stack([self.last_event[sources[worst]], sources[worst], nodes[worst]])
        self.last_event[grown] = len(self.events) + np.arange(len(grown))
        self.events += causes.tolist()
        least = np.minimum(np.minimum.reduceat(low[order], firsts), self.low[grown])
        most = np.maximum(np.maximum.reduceat(high[order], firsts), self.high[grown])
        self.low[grown] = -self._raised(-self.low[grown], -least, most - least, grown)
        self.high[grown] = self._raised(self.high[grown], most, most - least, grown)
        self.growths[grown] += 1
        return grown

    def _raised(self, old: Numbers, new: Numbers, widths: Numbers, boxes: Indices) -> Numbers:
        """Upper bounds that have moved, moved on to a multiple of a power of two.

        All boxes share those multiples. A fixed overshoot would compound around each loop of boxes
        in a unit that barely forgets. A new box gets none, so that exact states need no room.
        """
        scale, growths = self.model.scale, self.growths[boxes, None]
        share = _OVERSHOOT * (1 + growths / _PATIENCE)
        wanted = share * np.minimum(widths, np.maximum(scale / 2, abs(new)))
        step = 2 ** np.floor(np.log2(wanted + _LEAST_OVERSHOOT * scale))
        rounded = np.fmax(np.ceil(new / step) * step, new)
        if self.model.remembers:
            rounded[(rounded > _UNBOUNDED * scale) & (growths > 2)] = np.inf
        return np.where((new > old) & (growths > 0), rounded, new)

    def _make_room(self) -> None:
        if more := len(self.regions) - len(self.low):
            blanks = {"low": np.inf, "high": -np.inf, "last_event": -1, "ends": _UNVISITED}
            for name, blank in (blanks | {"spread": 0, "growths": 0}).items():
                array = getattr(self, name)
                added = np.full((more, *array.shape[1:]), blank, array.dtype)
                setattr(self, name, np.concatenate([array, added]))

    def _trail(self, box: int) -> Iterator[tuple[int, int]]:
        """The boxes and nodes by which a doubt arose, last first."""
        event, node = self.last_event[box], self.doubts[box]
        while box >= 0:
            yield box, node
            event, box, node = self.events[event]

    def refine(self) -> bool:
        """Shrink the regions to blame for the doubts. False if merging had no part in them."""
        blamed = []
        for box in self.doubts:
            trail = np.array(list(dict.fromkeys(each for each, _ in self._trail(box))))
            trail = trail[self.spread[trail] > _LEAST_OVERSHOOT][:_BLAMED_BOXES]
            spreads = self.spread[trail]
            blamed += trail[spreads >= _BLAMED_SHARE * spreads.max(initial=0)].tolist()
        self.regions.radii[blamed] = _SHRINK * self.spread[blamed]
        return bool(blamed)

    def suspects(self) -> list[list[int]]:
        """The words along which boxes grew until their outputs came into doubt."""
        words = []
        for box in list(self.doubts)[:_ENOUGH_DOUBTS]:
            word = []
            for _, node in self._trail(box):
                while node:
                    node, symbol = divmod(node - 1, self.n_symbols)
                    word.append(symbol)
            words.append(word[::-1])
        return words

    def boxes(self) -> Boxes:
        """The closed boxes and their trees, as the checker takes them."""
        used = np.flatnonzero(self.growths)
        ends, box_numbers = self.ends[used], np.cumsum(self.growths > 0) - 1
        nodes, boxes = np.nonzero(ends.T == _GOES_ON)
        entries = -1 - box_numbers[ends.clip(0)]
        entries[boxes, nodes] = np.arange(len(nodes))
        children = nodes[:, None] * self.n_symbols + 1 + np.arange(self.n_symbols)
        tree = entries[boxes[:, None], children]
        return Boxes(self.low[used], self.high[used], self.regions.marks[used], tree)


def covers(
    model: Stepper, machine: MooreTable, strides: list[int], budget: Budget
) -> Iterator[tuple[Cover, bool]]:
    """Each growing, and whether it closed. The stride that has had the least work goes next."""
    regions = {stride: Regions(model.start.low.shape[1], model.scale) for stride in strides}
    spent = dict.fromkeys(strides, 0.0)
    while spent:
        stride, before = min(spent, key=spent.__getitem__), budget.spent
        cover = Cover(model, machine, regions[stride], stride)
        with np.errstate(all="ignore"):
            closed = cover.close(budget)
        spent[stride] += budget.spent - before
        yield cover, closed
        if not cover.refine():
            del spent[stride]
