"""Search for boxes of hidden states that prove a recurrent model to compute a machine.

A box is an interval for each hidden unit, and is marked with a state of the machine. The boxes are
closed if a tree of words leads out of each, along which the model gives the machine's outputs, and
every word ends inside a box with the right mark. The checker takes such boxes as a proof.

Each box collects the sets of states that fall in one region, which is a ball of nearby states. From
the start state, we follow a tree of words out of each box, and grow the box of the region in which
each word ends, until nothing grows. An output is in doubt if the bounds cannot show it to be the
machine's. If that comes first, we shrink the regions that merged the most on the way there, and
grow the boxes again from nothing. Only the budget of *work*, an estimate of time, ends the rounds.

Along a word, a set of states is a *zonotope*, a box under a linear map. Where it ends, the box
around it is the word's *image*. The model's *scale* is the size of its usual hidden values.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dmmkit import limits
from dmmkit.checker.claims import MooreTable
from dmmkit.checker.recurrent import Boxes
from dmmkit.checker.zonotopes import Zonotopes
from dmmkit.extraction.hidden import successors
from dmmkit.extraction.prove.regions import Indices, Regions
from dmmkit.extraction.prove.stepper import Stepper
from dmmkit.models.operations import Numbers
from dmmkit.support.budget import Budget

MOST_NUMBERS = 2**23
"""The most numbers in one vector's zonotopes. That keeps all the vectors of a step within 2 GB."""
_BATCH_NUMBERS = 2**18
"""About how many numbers the zonotopes of one batch hold, which keeps them in the CPU's cache."""
_ROUND_WORK = 300_000
"""The work that is counted for the calls of one round of growing, however few its boxes."""
_BOUND_WORK = 100
"""The further work for each bound that the round merges into a box."""

_OVERSHOOT = 1 / 16
"""A bound that moves goes this share of its box's width further. More is faster and looser."""
_LEAST_OVERSHOOT = 2.0**-18
"""It also goes at least this share of the model's scale, which is well above float32's rounding."""
_GROWTHS_TO_DOUBLE = 8
"""After so many growths a box overshoots twice as far, so that a slow drift comes to an end."""
_UNBOUNDED = 32
"""A bound that keeps moving past so many times the scale is dropped: an LSTM's cell may count.
Below it, a cell may still come to rest, and a gate then has something finite to clear."""

_BLAMED_BOXES = 6
"""Only so many of the last boxes before a doubt may be blamed, so that regions stay few."""
_BLAMED_SHARE = 0.4
"""Of those, a box is blamed if it merged states at least this share as far apart as any did."""
_SHRINK = 0.5
"""A blamed region's new radius, as a share of the farthest that it merged. Less adds boxes."""
_DOUBTFUL_SHARE = 1 / 16
"""A try goes on until this share of the boxes is in doubt, so that it blames more regions."""
_SUSPECTS = 8
"""How many of the words that led to a doubt are handed on, to be tried on the model itself."""
_DEEPEST = 20
"""The longest word in a tree. A word costs the square of its length, here and in the checker."""


class Finding(NamedTuple):
    """What a search reports each time that it pauses."""

    boxes: Boxes | None = None
    """Boxes that seem closed, for the checker to confirm."""
    suspects: Sequence[list[int]] = ()
    """Words along which an output came into doubt."""


def raised(
    old: Numbers, new: Numbers, widths: Numbers, growths: Numbers, model: Stepper
) -> Numbers:
    """Raise each upper bound that moved from `old` to `new` on to a multiple of a power of two.

    This overshoot lets growing end. All boxes share the multiples, since a fixed overshoot would
    compound around each loop of boxes in a unit that barely forgets. `growths` counts how often
    each box has grown. A new box gets no overshoot, so that exact states need no room.
    """
    scale, growths = model.scale, growths[:, None]
    share = _OVERSHOOT * (1 + growths / _GROWTHS_TO_DOUBLE)
    wanted = share * np.minimum(widths, np.maximum(scale / 2, abs(new)))
    step = 2 ** np.floor(np.log2(wanted + _LEAST_OVERSHOOT * scale))
    rounded = np.fmax(np.ceil(new / step) * step, new)
    if model.has_generators:
        rounded[(rounded > _UNBOUNDED * scale) & (growths > 2)] = np.inf
    return np.where((new > old) & (growths > 0), rounded, new)


class _Images(NamedTuple):
    """For some words: the bounds and the state reached, the box left, and the last branch."""

    low: Numbers
    high: Numbers
    states: Indices
    sources: Indices
    branches: Indices


class _Forest:
    """Every tree of words that has been followed. Branch `node * n_symbols + symbol` is an edge."""

    def __init__(self, n_symbols: int) -> None:
        self.n_symbols, self.stems = n_symbols, list[int]()
        """For each node, the branch that leads to it, or -1 for a root."""
        self.ends = np.empty(0, np.intp)
        """For each branch, the node that it leads to, or `-1 - b` if it ends in box b."""

    def grow(self, stems: Indices) -> Indices:
        """Add a node at the end of each of these branches, or a root for -1, and return them."""
        nodes = len(self.stems) + np.arange(len(stems))
        self.stems += stems.tolist()
        if len(self.ends) < (size := len(self.stems) * self.n_symbols):
            self.ends = np.resize(self.ends, 2 * size)
        self.ends[stems[stems >= 0]] = nodes[stems >= 0]
        return nodes

    def symbols_to(self, branch: int) -> Iterator[int]:
        """The symbols from the root to the end of this branch, last first."""
        while branch >= 0:
            yield branch % self.n_symbols
            branch = self.stems[branch // self.n_symbols]

    def under(self, roots: Indices, box_numbers: Indices) -> Indices:
        """The trees under these roots, in the form of `Boxes.tree`, with the boxes renumbered."""
        levels, count = [], len(roots)
        while roots.size:
            ends = self.ends[roots[:, None] * self.n_symbols + np.arange(self.n_symbols)]
            level, roots = -1 - box_numbers[(-1 - ends).clip(0)], ends[ends >= 0]
            level[ends >= 0] = count + np.arange(len(roots))
            levels.append(level)
            count += len(roots)
        return np.vstack(levels)


class Cover:
    """One try at closing the boxes. Box i is region i's, and stays empty if nothing lands in it.

    Putting a box around a zonotope loses a little, so longer words between boxes are tighter, and
    dearer. A box's tree goes on while it has at most `reach / 2` open branches, and the fewer, the
    deeper. The loss compounds only around a loop of the machine, so a branch that has left one
    strongly connected component of the machine for another ends at once.
    """

    def __init__(self, model: Stepper, machine: MooreTable, regions: Regions, reach: int) -> None:
        self.model, self.machine, self.regions, self.reach = model, machine, regions, reach
        self.n_symbols, units = machine.transitions.shape[1], model.units
        self.low, self.high = np.empty((2, 0, units))
        self.spread, self.growths = np.empty((2, 0))
        """For each box, the farthest from its region's anchor that it took in, and its growths."""
        self.last_event, self.roots = np.empty((2, 0), np.intp)
        """For each box, its last growth as a position in `events`, and the root of its tree."""
        self.forest = _Forest(self.n_symbols)
        self.events: list[list[int]] = []
        """What caused each growth: an earlier growth, of which box, and the branch from there."""
        self.doubts: dict[int, int] = {}
        """The boxes from which an output is in doubt, each with a branch on which it is."""

    def close(self, budget: Budget) -> bool:
        """Grow the boxes until none grows, and return whether they are closed with no doubt."""
        if self._numbers(1) > MOST_NUMBERS:
            return False
        first = np.zeros(1, np.intp)
        waiting = self._take_in(_Images(*self.model.start[:2], first, first - 1, first - 1))
        size = 1 + _BATCH_NUMBERS // (self.reach * self._numbers(self.reach.bit_length()))
        while waiting.size and self.low.size <= limits.BOX_NUMBERS.value:
            found: list[_Images] = []
            for at in range(0, len(waiting), size):
                found += self._images(waiting[at : at + size], budget)
                if len(self.doubts) > _DOUBTFUL_SHARE * len(self.low):
                    return False
            images = _Images(*map(np.concatenate, zip(*found, strict=True)))
            merging = self.regions.work(len(images.low)) + _BOUND_WORK * images.low.size
            budget.spend(_ROUND_WORK + merging)
            waiting = self._take_in(images)
            waiting = waiting[~np.isin(waiting, list(self.doubts))]
        return not (waiting.size or self.doubts)

    def _images(self, boxes: Indices, budget: Budget) -> Iterator[_Images]:
        """Follow a new tree from each box, a level at a time, and yield where its words end.

        A word that lands wholly inside a box ends there, and is not yielded, as nothing need grow.
        """
        sets, forest = Zonotopes.of_boxes(self.low[boxes], self.high[boxes]), self.forest
        states, nodes = self.regions.marks[boxes], forest.grow(np.full(len(boxes), -1))
        self.roots[boxes] = nodes
        for depth in range(1, 2 * self.reach):
            rows, symbols = successors(len(boxes), self.n_symbols)
            boxes, left = boxes[rows], states[rows]
            branches = nodes[rows] * self.n_symbols + symbols
            states = self.machine.transitions[left, symbols]
            sets, doubtful = self.model.step(sets.take(rows), symbols, self.machine.outputs[states])
            budget.spend(self.model.work(sets) + self.regions.work(len(rows)))
            self.doubts |= zip(boxes[doubtful].tolist(), branches[doubtful].tolist(), strict=True)
            held, going = np.zeros((2, len(boxes)), bool)
            if self.reach > 1:
                near, _ = self.regions.nearest(self.regions.places(sets.low, sets.high), states)
                inside = (self.low[near] <= sets.low) & (sets.high <= self.high[near])
                held = (self.regions.marks[near] == states) & inside.all(axis=1)
                forest.ends[branches[held]] = -1 - near[held]
                # A branch goes on if it stays in its loop, and its tree and the memory have room.
                loops = self._loops[states]
                going = ~held & ((loops < 0) | (loops == self._loops[left]))
                n_open = np.bincount(boxes, going)[boxes]
                going &= (2 * n_open <= self.reach) & (n_open * depth < 2 * self.reach - 1)
                going &= depth < _DEEPEST and going.sum() * self._numbers(depth + 1) <= MOST_NUMBERS
            sound = ~np.isin(boxes, boxes[doubtful])
            going, ending = going & sound, np.flatnonzero(~held & ~going & sound)
            low, high = sets.low[ending], sets.high[ending]
            yield _Images(low, high, states[ending], boxes[ending], branches[ending])
            if not going.any():
                return
            sets, states, boxes = sets.take(np.flatnonzero(going)), states[going], boxes[going]
            nodes = forest.grow(branches[going])

    def _numbers(self, depth: int) -> int:
        """How many numbers the zonotopes of one node's branches hold, at this depth in a tree."""
        units = self.low.shape[1]
        return self.n_symbols * units * (units * depth if self.model.has_generators else 1)

    @cached_property
    def _loops(self) -> Indices:
        """For each state of the machine its component, or -1 if it lies on no loop."""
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
        # Each growth is put down to the image that reaches farthest out of the box.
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
        """Add an empty box for each new region."""

        def extended(array: np.ndarray, blank: float) -> np.ndarray:
            shape = len(self.regions) - len(array), *array.shape[1:]
            return np.concatenate([array, np.full(shape, blank, array.dtype)])

        self.low, self.high = extended(self.low, np.inf), extended(self.high, -np.inf)
        self.spread, self.growths = extended(self.spread, 0), extended(self.growths, 0)
        self.last_event, self.roots = extended(self.last_event, -1), extended(self.roots, -1)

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
        words = []
        for box in list(self.doubts)[:_SUSPECTS]:
            branches = (branch for _, branch in self._trail(box))
            words.append([each for b in branches for each in self.forest.symbols_to(b)][::-1])
        return words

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
    """Grow boxes again and again, and report each time, for as long as smaller regions may help."""
    regions = Regions(model.units, model.scale)
    while True:
        cover = Cover(model, machine, regions, reach)
        yield Finding(cover.boxes()) if cover.close(budget) else Finding(None, cover.suspects())
        if not cover.refine():
            return
