"""Search for boxes of hidden states that prove a recurrent model to compute a machine.

A box is an interval for each hidden unit, and is marked with a state of the machine. The boxes are
closed if a tree of words leads out of each, along which the model gives the machine's outputs, and
every word ends inside a box with the right mark. The checker takes such boxes as a proof.

Each box collects the sets of states that fall in one region, which is a ball of nearby states. From
the start state, we follow a tree of words out of each box, and grow the box of the region in which
each word ends, until nothing grows. An output is in doubt if the bounds cannot show it to be the
machine's. If that comes first, we shrink the regions that merged the most on the way there, and
grow the boxes again from nothing. The budget of *work*, an estimate of time, ends these tries.

Along a word, a set of states is a *zonotope*, a box under a linear map. Where it ends, the box
around it is the word's *image*. The model's *scale* is the size of its usual hidden values.
A model `has_generators` if its weights are known, so that zonotopes can follow it. Any other model
computes its own bounds, and its sets are plain boxes.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dmmkit import limits
from dmmkit.checker.claims import Bounds, Flags, MooreTable
from dmmkit.checker.recurrent import Boxes
from dmmkit.checker.zonotopes import Zonotopes
from dmmkit.extraction.hidden import successors
from dmmkit.extraction.prove.regions import Indices, Regions, boxes_around, largest_rows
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


def widened(old: Bounds, new: Bounds, growths: Numbers, model: Stepper) -> Bounds:
    """Return the low and high corners of boxes that hold both the `old` and the `new` boxes.

    A bound that must move overshoots to a multiple of a power of two, which lets growing end. All
    boxes share the multiples, since a fixed overshoot would compound around each loop of boxes in a
    unit that barely forgets. `growths` counts how often each box has grown. A new box gets no
    overshoot, so that exact states need no room.
    """
    low, high = np.minimum(new[0], old[0]), np.maximum(new[1], old[1])
    scale, growths = model.scale, growths[:, None]
    share = _OVERSHOOT * (1 + growths / _GROWTHS_TO_DOUBLE)

    def raised(before: Numbers, after: Numbers) -> Numbers:
        overshoot = share * np.minimum(high - low, np.maximum(scale / 2, abs(after)))
        step = 2 ** np.floor(np.log2(overshoot + _LEAST_OVERSHOOT * scale))
        rounded = np.fmax(np.ceil(after / step) * step, after)
        if model.has_generators:  # A model that computes its own bounds is not given infinity.
            rounded[(rounded > _UNBOUNDED * scale) & (growths > 2)] = np.inf
        return np.where((after > before) & (growths > 0), rounded, after)

    return -raised(-old[0], -low), raised(old[1], high)


class _Images(NamedTuple):
    """For each word: its image, the machine's state, the box that it left, and its last branch."""

    low: Numbers
    high: Numbers
    states: Indices
    sources: Indices
    branches: Indices


class _Forest:
    """Every tree of words that has been followed. Branch `node * n_symbols + symbol` is an edge."""

    def __init__(self, n_symbols: int) -> None:
        self.n_symbols = n_symbols
        self.parent_branches: list[int] = []
        """For each node, the branch that leads to it, or -1 for a root."""
        self.ends = np.empty(0, np.intp)
        """For each branch, the node that it leads to, or `-1 - b` if it ends in box b."""

    def add_nodes(self, branches: Indices) -> Indices:
        """Add a node at the end of each of these branches, or a root for -1, and return them."""
        nodes = len(self.parent_branches) + np.arange(len(branches))
        self.parent_branches += branches.tolist()
        if len(self.ends) < (size := len(self.parent_branches) * self.n_symbols):
            self.ends = np.resize(self.ends, 2 * size)
        self.ends[branches[branches >= 0]] = nodes[branches >= 0]
        return nodes

    def symbols_to(self, branch: int) -> Iterator[int]:
        """The symbols from the root to the end of this branch, last first."""
        while branch >= 0:
            yield branch % self.n_symbols
            branch = self.parent_branches[branch // self.n_symbols]

    def under(self, roots: Indices, box_numbers: Indices) -> Indices:
        """Copy the trees under these roots, with their nodes numbered level by level.

        The result is like `ends`, with a row for each node, and box b becomes `box_numbers[b]`.
        """
        levels, nodes, count = [], roots, len(roots)
        while nodes.size:
            ends = self.ends[nodes[:, None] * self.n_symbols + np.arange(self.n_symbols)]
            level, nodes = -1 - box_numbers[(-1 - ends).clip(0)], ends[ends >= 0]
            level[ends >= 0] = count + np.arange(len(nodes))
            levels.append(level)
            count += len(nodes)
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
        """For each box: how far from its region's centre an image lay, and how often it grew."""
        self.last_cause, self.roots = np.empty((2, 0), np.intp)
        """For each box, its last growth as a position in `causes`, and the root of its tree."""
        self.forest = _Forest(self.n_symbols)
        self.causes: list[list[int]] = []
        """For each growth, the word that caused it: the `last_cause` of the box that the word left,
        that box, and the word's last branch. The start state has -1 for its box and branch."""
        self.doubts: dict[int, int] = {}
        """The boxes from which an output is in doubt, each with a branch on which it is."""

    def close(self, budget: Budget) -> bool:
        """Grow the boxes until none grows, and return whether they are closed with no doubt."""
        if self._numbers(depth=1) > MOST_NUMBERS:
            return False
        start, none = self.model.start, np.array([-1])
        waiting = self._take_in(_Images(start.low, start.high, np.array([0]), none, none))
        size = 1 + _BATCH_NUMBERS // (self.reach * self._numbers(depth=self.reach.bit_length()))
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

        The arrays have a row for each branch of the present level, in all the trees together. A
        row has the box that its word left (`sources`), and the `sets` of hidden states and the
        machine's `states` after that word. Each branch has one of four fates:

        - its output is in doubt, and then all of its tree is given up;
        - it has *landed* wholly inside a box, so nothing need grow, and it is not yielded;
        - it goes on to the next level, in the hope of landing there;
        - it ends, and its image is yielded, for some box to take in.
        """
        sets = Zonotopes.of_boxes(self.low[boxes], self.high[boxes])
        sources, states = boxes, self.regions.marks[boxes]
        nodes = self.roots[boxes] = self.forest.add_nodes(np.full(len(boxes), -1))
        for depth in range(1, 2 * self.reach):
            # Each row becomes a row for each symbol. `parents` holds the rows that they came from.
            parents, symbols = successors(len(nodes), self.n_symbols)
            sources, before = sources[parents], states[parents]
            branches = nodes[parents] * self.n_symbols + symbols
            states = self.machine.transitions[before, symbols]
            wanted = self.machine.outputs[states]
            sets, doubtful = self.model.step(sets.take(parents), symbols, wanted)
            budget.spend(self.model.work(sets) + self.regions.work(len(branches)))
            self.doubts |= zip(sources[doubtful].tolist(), branches[doubtful].tolist(), strict=True)

            landed, going_on = np.zeros((2, len(branches)), bool)
            if self.reach > 1:  # With a reach of 1, every word ends after one symbol.
                landed = self._land(sets, states, branches)
                is_open = ~landed & ~self._enters_other_loop(before, states)
                going_on = self._with_room(is_open, sources, depth)
            undoubted = ~np.isin(sources, sources[doubtful])
            going_on, ending = going_on & undoubted, ~landed & ~going_on & undoubted
            low, high = sets.low[ending], sets.high[ending]
            yield _Images(low, high, states[ending], sources[ending], branches[ending])
            if not going_on.any():
                return
            sets, states, sources = sets.take(going_on), states[going_on], sources[going_on]
            nodes = self.forest.add_nodes(branches[going_on])

    def _land(self, sets: Zonotopes, states: Indices, branches: Indices) -> Flags:
        """End each branch whose set lies inside the nearest box of its state, and say which did."""
        nearest, _ = self.regions.nearest(self.regions.midpoints(sets.low, sets.high), states)
        inside = (self.low[nearest] <= sets.low) & (sets.high <= self.high[nearest])
        landed = (self.regions.marks[nearest] == states) & inside.all(axis=1)
        self.forest.ends[branches[landed]] = -1 - nearest[landed]
        return landed

    def _enters_other_loop(self, before: Indices, after: Indices) -> Flags:
        """Which of the machine's steps lead into a component with loops, from outside it."""
        component = self._components[after]
        return (component >= 0) & (component != self._components[before])

    def _with_room(self, is_open: Flags, boxes: Indices, depth: int) -> Flags:
        """Of the open branches, mark those for which their box's tree and the memory have room."""
        n_open = np.bincount(boxes, weights=is_open)[boxes]
        fits = is_open & (2 * n_open <= self.reach) & (n_open * depth < 2 * self.reach - 1)
        return fits & (depth < _DEEPEST and fits.sum() * self._numbers(depth + 1) <= MOST_NUMBERS)

    def _numbers(self, depth: int) -> int:
        """How many numbers the zonotopes of one node's branches hold, at this depth in a tree."""
        units = self.low.shape[1]
        return self.n_symbols * units * (units * depth if self.model.has_generators else 1)

    @cached_property
    def _components(self) -> Indices:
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
        boxes, distances = self.regions.assign(self.regions.midpoints(low, high), states)
        self._make_room()
        np.maximum.at(self.spread, boxes, distances)
        self.forest.ends[branches[sources >= 0]] = -1 - boxes[sources >= 0]
        outside = np.flatnonzero(((low < self.low[boxes]) | (high > self.high[boxes])).any(axis=1))
        if not outside.size:
            return outside
        low, high, boxes = low[outside], high[outside], boxes[outside]
        # Each growth is put down to the image that reaches farthest out of the box.
        squashed = self.regions.squashed  # This is a tanh, so that infinite bounds compare too.
        excess = (squashed(self.low[boxes]) - squashed(low)).clip(0)
        excess += (squashed(high) - squashed(self.high[boxes])).clip(0)
        worst = largest_rows(excess.sum(axis=1), groups=boxes)
        grown, sources, branches = boxes[worst], sources[outside[worst]], branches[outside[worst]]
        causes = np.column_stack([self.last_cause[sources], sources, branches])
        self.last_cause[grown] = len(self.causes) + np.arange(len(grown))
        self.causes += causes.tolist()
        old, new = (self.low[grown], self.high[grown]), boxes_around(low, high, groups=boxes)
        self.low[grown], self.high[grown] = widened(old, new, self.growths[grown], self.model)
        self.growths[grown] += 1
        return grown

    def _make_room(self) -> None:
        """Add an empty box for each new region."""

        def extended(array: np.ndarray, blank: float) -> np.ndarray:
            shape = len(self.regions) - len(array), *array.shape[1:]
            return np.concatenate([array, np.full(shape, blank, array.dtype)])

        self.low, self.high = extended(self.low, np.inf), extended(self.high, -np.inf)
        self.spread, self.growths = extended(self.spread, 0), extended(self.growths, 0)
        self.last_cause, self.roots = extended(self.last_cause, -1), extended(self.roots, -1)

    def _trail(self, box: int) -> Iterator[tuple[int, int]]:
        """The boxes and branches by which a doubt arose, last first."""
        cause, branch = self.last_cause[box], self.doubts[box]
        while box >= 0:
            yield box, branch
            cause, box, branch = self.causes[cause]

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
            backwards = (self.forest.symbols_to(branch) for _, branch in self._trail(box))
            words.append([symbol for piece in backwards for symbol in piece][::-1])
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
        is_closed = cover.close(budget)
        yield Finding(cover.boxes()) if is_closed else Finding(suspects=cover.suspects())
        if not cover.refine():
            return
