"""The search for the boxes that the checker's induction needs.

From the start state, follow a tree of words out of each box, and grow the box of the region in
which each word ends, until nothing grows. If an output comes into doubt first, the regions that did
the most merging on the way there are made smaller, and the boxes are grown again from nothing.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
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
MOST_TERMS = 2**23
"""In one step's zonotopes. Every vector of the step has as many, so this keeps within 2 GB."""
_ROUND_WORK = 300_000
_OVERSHOOT, _LEAST_OVERSHOOT = 1 / 16, 2.0**-18
"""A bound that moves goes on to a round number: by this share of its width, or of the scale."""
_PATIENCE = 8
"""After so many growths a box overshoots twice as far, so that a slow drift comes to an end."""
_UNBOUNDED = 32
"""A bound that keeps moving past so many times the scale is dropped: an LSTM's cell may count.
Below it, a cell may still come to rest, and a gate then has something finite to clear."""
_BLAMED_BOXES, _BLAMED_SHARE, _SHRINK = 6, 0.4, 0.5
"""Of the last boxes before a doubt, those that merged near the most get smaller regions."""
_DOUBTFUL_SHARE = 1 / 16
"""Growing goes on past a few doubts, so that one round of it teaches more."""
_SUSPECTS = 8
_DEEPEST = 20
"""Following a word costs the square of its length, and the checker pays that again."""


class Finding(NamedTuple):
    """What a search has to show when it pauses."""

    boxes: Boxes | None = None
    """They seem closed."""
    suspects: Sequence[list[int]] = ()
    """Words along which an output came into doubt."""


def raised(
    old: Numbers, new: Numbers, widths: Numbers, growths: Numbers, model: Stepper
) -> Numbers:
    """Upper bounds that have moved, moved on to a multiple of a power of two.

    All boxes share those multiples. A fixed overshoot would compound around each loop of boxes
    in a unit that barely forgets. A new box gets none, so that exact states need no room.
    """
    scale, growths = model.scale, growths[:, None]
    share = _OVERSHOOT * (1 + growths / _PATIENCE)
    wanted = share * np.minimum(widths, np.maximum(scale / 2, abs(new)))
    step = 2 ** np.floor(np.log2(wanted + _LEAST_OVERSHOOT * scale))
    rounded = np.fmax(np.ceil(new / step) * step, new)
    if model.remembers:
        rounded[(rounded > _UNBOUNDED * scale) & (growths > 2)] = np.inf
    return np.where((new > old) & (growths > 0), rounded, new)


class _Images(NamedTuple):
    low: Numbers
    high: Numbers
    states: Indices
    sources: Indices
    branches: Indices


class _Forest:
    """Every tree that has been followed. A branch is `node * n_symbols + symbol`."""

    def __init__(self, n_symbols: int) -> None:
        self.n_symbols, self.stems = n_symbols, list[int]()
        """For each node, the branch that leads to it, or -1 for a root."""
        self.ends = np.empty(0, np.intp)
        """For each branch, the node that it leads to, or `-1 - b` if it ends in box b."""

    def grow(self, stems: Indices) -> Indices:
        nodes = len(self.stems) + np.arange(len(stems))
        self.stems += stems.tolist()
        if len(self.ends) < (size := len(self.stems) * self.n_symbols):
            self.ends = np.resize(self.ends, 2 * size)
        self.ends[stems[stems >= 0]] = nodes[stems >= 0]
        return nodes

    def symbols_to(self, branch: int) -> Iterator[int]:
        """Last first."""
        while branch >= 0:
            yield branch % self.n_symbols
            branch = self.stems[branch // self.n_symbols]

    def under(self, roots: Indices, box_numbers: Indices) -> Indices:
        """These trees alone, level by level, as the checker takes them."""
        levels, count = [], len(roots)
        while roots.size:
            ends = self.ends[roots[:, None] * self.n_symbols + np.arange(self.n_symbols)]
            level, roots = -1 - box_numbers[(-1 - ends).clip(0)], ends[ends >= 0]
            level[ends >= 0] = count + np.arange(len(roots))
            levels.append(level)
            count += len(roots)
        return np.vstack(levels)


class Cover:
    """One growing of the boxes. Box i is region i's, and stays empty if nothing lands in it.

    A box's tree goes on while it has at most `reach / 2` open branches, and the fewer the deeper. A
    box around a zonotope loses a little, and only around a loop does that compound. So a branch
    that has left its loops of the machine for others ends at once.
    """

    def __init__(self, model: Stepper, machine: MooreTable, regions: Regions, reach: int) -> None:
        self.model, self.machine, self.regions, self.reach = model, machine, regions, reach
        self.n_symbols, units = machine.transitions.shape[1], model.start.low.shape[1]
        self.low, self.high = np.empty((2, 0, units))
        self.spread, self.growths = np.empty((2, 0))
        self.last_event, self.roots = np.empty((2, 0), np.intp)
        self.forest = _Forest(self.n_symbols)
        self.events: list[list[int]] = []
        """For each growth: the last growth of the box it came from, that box, and the branch."""
        self.doubts: dict[int, int] = {}
        """The boxes from which an output is in doubt, each with a branch on which it is."""

    def close(self, budget: Budget) -> bool:
        if self._numbers(1) > MOST_TERMS:
            return False
        first = np.zeros(1, np.intp)
        waiting = self._take_in(_Images(*self.model.start[:2], first, first - 1, first - 1))
        size = 1 + _CHUNK_TERMS // (self.reach * self._numbers(self.reach.bit_length()))
        while waiting.size and self.low.size <= limits.BOX_NUMBERS.value:
            found: list[_Images] = []
            for at in range(0, len(waiting), size):
                found += self._images(waiting[at : at + size], budget)
                if len(self.doubts) > _DOUBTFUL_SHARE * len(self.low):
                    return False
            images = _Images(*map(np.concatenate, zip(*found, strict=True)))
            budget.spend(_ROUND_WORK + self.regions.work(len(images.low)) + 100 * images.low.size)
            waiting = self._take_in(images)
            waiting = waiting[~np.isin(waiting, list(self.doubts))]
        return not (waiting.size or self.doubts)

    def _images(self, boxes: Indices, budget: Budget) -> Iterator[_Images]:
        """Where the boxes' trees end, but for the branches that fall into a box on the way."""
        sets, forest = Zonotopes.of_boxes(self.low[boxes], self.high[boxes]), self.forest
        states, nodes = self.regions.marks[boxes], forest.grow(np.full(len(boxes), -1))
        self.roots[boxes] = nodes
        for depth in range(1, 2 * self.reach):
            rows, symbols = successors(len(boxes), self.n_symbols)
            sets = self.model.step(sets.take(rows), symbols)
            budget.spend(self.model.work(sets) + self.regions.work(len(rows)))
            boxes, left = boxes[rows], states[rows]
            branches = nodes[rows] * self.n_symbols + symbols
            states = self.machine.transitions[left, symbols]
            wanted = self.machine.outputs[states]
            doubtful = (self.model.verdicts(sets) != wanted) & (wanted != FREE)
            doubtful |= ~(sets.low <= sets.high).all(axis=1)
            self.doubts |= zip(boxes[doubtful].tolist(), branches[doubtful].tolist(), strict=True)
            held, going = np.zeros((2, len(boxes)), bool)
            if self.reach > 1:
                near, _ = self.regions.nearest(self.regions.places(sets.low, sets.high), states)
                inside = (self.low[near] <= sets.low) & (sets.high <= self.high[near])
                held = (self.regions.marks[near] == states) & inside.all(axis=1)
                forest.ends[branches[held]] = -1 - near[held]
                loops = self._loops[states]
                going = ~held & ((loops < 0) | (loops == self._loops[left]))
                open_ = np.bincount(boxes, going)[boxes]
                going &= (2 * open_ <= self.reach) & (open_ * depth < 2 * self.reach - 1)
                going &= depth < _DEEPEST and going.sum() * self._numbers(depth + 1) <= MOST_TERMS
            sound = ~np.isin(boxes, boxes[doubtful])
            going, ending = going & sound, np.flatnonzero(~held & ~going & sound)
            low, high = sets.low[ending], sets.high[ending]
            yield _Images(low, high, states[ending], boxes[ending], branches[ending])
            if not going.any():
                return
            sets, states, boxes = sets.take(np.flatnonzero(going)), states[going], boxes[going]
            nodes = forest.grow(branches[going])

    def _numbers(self, depth: int) -> int:
        """In the zonotopes of one node's branches."""
        units = self.low.shape[1]
        return self.n_symbols * units * (units * depth if self.model.remembers else 1)

    @cached_property
    def _loops(self) -> Indices:
        """For each state of the machine its strong component, or -1 if it lies on no loop."""
        from scipy.sparse import coo_array, csgraph

        table = self.machine.transitions
        sources = np.arange(len(table)).repeat(self.n_symbols)
        graph = coo_array((np.ones(table.size), (sources, table.ravel())), (len(table),) * 2)
        parts = csgraph.connected_components(graph, connection="strong")[1]
        return np.where((parts[table] == parts[:, None]).any(axis=1), parts, -1)

    def _take_in(self, images: _Images) -> Indices:
        """Grow boxes to hold the images, and return those that grew."""
        low, high, states, sources, branches = images
        boxes, distances = self.regions.assign(self.regions.places(low, high), states)
        self._make_room()
        np.maximum.at(self.spread, boxes, distances)
        self.forest.ends[branches[sources >= 0]] = -1 - boxes[sources >= 0]
        outside = np.flatnonzero(((low < self.low[boxes]) | (high > self.high[boxes])).any(axis=1))
        if not outside.size:
            return outside
        low, high, boxes = low[outside], high[outside], boxes[outside]
        squashed = self.regions.squashed
        excess = (squashed(self.low[boxes]) - squashed(low)).clip(0)
        excess += (squashed(high) - squashed(self.high[boxes])).clip(0)
        order = np.lexsort((-excess.sum(axis=1), boxes))
        grown, firsts = np.unique(boxes[order], return_index=True)
        worst = outside[order[firsts]]
        causes = np.column_stack([self.last_event[sources[worst]], sources[worst], branches[worst]])
        self.last_event[grown] = len(self.events) + np.arange(len(grown))
        self.events += causes.tolist()
        least = np.minimum(np.minimum.reduceat(low[order], firsts), self.low[grown])
        most = np.maximum(np.maximum.reduceat(high[order], firsts), self.high[grown])
        sizes = most - least, self.growths[grown], self.model
        self.low[grown] = -raised(-self.low[grown], -least, *sizes)
        self.high[grown] = raised(self.high[grown], most, *sizes)
        self.growths[grown] += 1
        return grown

    def _make_room(self) -> None:
        if more := len(self.regions) - len(self.low):
            blanks = {"low": np.inf, "high": -np.inf, "last_event": -1, "roots": -1}
            for name, blank in (blanks | {"spread": 0, "growths": 0}).items():
                array = getattr(self, name)
                added = np.full((more, *array.shape[1:]), blank, array.dtype)
                setattr(self, name, np.concatenate([array, added]))

    def _trail(self, box: int) -> Iterator[tuple[int, int]]:
        """The boxes and branches by which a doubt arose, last first."""
        event, branch = self.last_event[box], self.doubts[box]
        while box >= 0:
            yield box, branch
            event, box, branch = self.events[event]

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
        trails = (self._trail(box) for box in list(self.doubts)[:_SUSPECTS])
        spelled = self.forest.symbols_to
        return [[each for _, branch in trail for each in spelled(branch)][::-1] for trail in trails]

    def boxes(self) -> Boxes:
        """The closed boxes and their trees, as the checker takes them."""
        used, fresh = np.zeros(len(self.low), bool), np.zeros(1, np.intp)
        while fresh.size:  # Some were outgrown by others, and nothing lands in them any more.
            used[fresh] = True
            ends = self.forest.under(self.roots[fresh], np.arange(len(used)))
            landed = np.unique(-1 - ends[ends < 0])
            fresh = landed[~used[landed]]
        tree = self.forest.under(self.roots[used], np.cumsum(used) - 1)
        return Boxes(self.low[used], self.high[used], self.regions.marks[used], tree)


def box_covers(
    model: Stepper, machine: MooreTable, reach: int, budget: Budget
) -> Iterator[Finding]:
    """What comes of each growing, for as long as smaller regions might help."""
    regions = Regions(model.start.low.shape[1], model.scale)
    while True:
        cover = Cover(model, machine, regions, reach)
        yield Finding(cover.boxes()) if cover.close(budget) else Finding(None, cover.suspects())
        if not cover.refine():
            return
