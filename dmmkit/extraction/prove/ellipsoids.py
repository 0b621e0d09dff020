"""Search for ellipsoids of hidden states that prove a recurrent network to compute a machine.

Each ellipsoid lies within a box, and is marked with a state of the machine. They are a proof if
every symbol takes each of them into one with the right mark, and with the machine's output. They
suit networks whose units move together: a box around such states is mostly corners, and every step
stretches it further, whereas a step takes an ellipsoid to nearly an ellipsoid.

An *image* is where one symbol takes one ellipsoid. Each round joins the images that fall in one
region, which is a ball of nearby states. After some rounds the joins are fixed, and the rounds go
on until nothing grows: the ellipsoids are then *closed*. If the bounds leave an output in doubt
first, the regions that led to the largest ellipsoids are made smaller, and all starts again. Each
image costs the cube of the number of units. A *free* unit is one that only the box bounds.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.checker.claims import MooreTable
from dmmkit.checker.recurrent import Boxes
from dmmkit.checker.zonotopes import Zonotopes
from dmmkit.extraction.hidden import successors
from dmmkit.extraction.prove.boxes import MOST_NUMBERS, Finding, raised
from dmmkit.extraction.prove.regions import Indices, Regions
from dmmkit.extraction.prove.stepper import Stepper
from dmmkit.models.operations import Numbers
from dmmkit.support.budget import Budget

_FIRST_RADIUS = 0.4
"""The first radius of a region, as a Euclidean distance. Less makes more and tighter ellipsoids."""
_BLAMED_SHARE = 1 / 32
"""A doubt is blamed on the regions that led to this share of the ellipsoids, the largest."""
_BLAMED_SHRINK, _SHRINK = 0.5, 0.93
"""A blamed region's radius is then multiplied by the first. In case the blame was misplaced, all
others are multiplied by the second."""
_PATIENCE = 4
"""If so many shrinkings in a row make no more ellipsoids, joining was not to blame, and we stop."""

_LOOSE_ROUNDS = 20
"""Rounds in which the joins may change, besides one for each state of the machine to be reached."""
_FIXED_ROUNDS = 256
"""Ellipsoids that still grow after so many more rounds are given up."""
_ROUNDS_PER_CHECK = 8
"""The checker costs several rounds, so it is asked at most once in so many."""
_FEWEST_ROUNDS = 64
"""Closing takes about so many rounds, so the search stops if the budget cannot pay for them."""

_ROOM = 0.004
"""The share by which an ellipsoid exceeds its images. It compounds in units that forget slowly."""
_THICKNESS, _LEAST_THICKNESS = 0.003, 1e-4
"""What it gains in every direction, as a share of its size and outright, to absorb rounding."""
_FREEING = 1.2
"""A unit becomes free once it adds this many times more to the ellipsoid than to a box."""
_FREEING_SLACK = 1e-3
"""In that test a box's radius counts as this much more, so that a constant unit is not freed."""

_BATCH_NUMBERS = 2**17
"""About how many numbers the matrices of one batch hold, which keeps them in the CPU's cache."""
_ROUND_WORK = 500_000
"""The work that is counted for the calls of one round, however few its ellipsoids."""
_JOIN_WORK = 30
"""The further work for each entry of each image's matrix."""


class _Round(NamedTuple):
    """For each ellipsoid: its region, the ellipsoid that gave its largest image, and that size."""

    regions: Indices
    sources: Indices
    sizes: Numbers


class _Doubt(Exception):
    """The bounds cannot show that an output is the machine's."""


class _TooMany(Exception):
    """So many ellipsoids could not be closed within the work or the memory allowed."""


def ellipsoid_covers(model: Stepper, machine: MooreTable, budget: Budget) -> Iterator[Finding]:
    """Search, and pause after each round, with the ellipsoids if they seem closed."""
    if machine.transitions.shape[1] * model.units**2 > MOST_NUMBERS:
        return
    search, counts = _Search(model, machine, budget), list[int]()
    with suppress(_TooMany):
        while len(counts) <= _PATIENCE or max(counts[-_PATIENCE:]) > counts[-1 - _PATIENCE]:
            with suppress(_Doubt):
                yield from search.close()
            counts.append(search.refine())


class _Search:
    """The first image is always the start. The first ellipsoid holds just that, in region -1."""

    def __init__(self, model: Stepper, machine: MooreTable, budget: Budget) -> None:
        self.model, self.machine, self.budget = model, machine, budget
        self.regions = Regions(model.units, model.scale, _FIRST_RADIUS / np.sqrt(model.units))
        self.rounds: list[_Round] = []

    def close(self) -> Iterator[Finding]:
        """Run the rounds in which the joins may change, then fix the joins and run the rest."""
        regions, images, states = self.regions, [self.model.start], np.zeros(1, np.intp)
        for _ in range(_LOOSE_ROUNDS + len(self.machine.outputs)):
            places = regions.places(*_corners(images))
            self.budget.spend(regions.work(len(places)))
            near = np.append(-1, regions.assign(places[1:], states[1:])[0])
            used, firsts, targets = np.unique(near, return_index=True, return_inverse=True)
            regions.anchors[used[1:]] = np.mean(_enclosing(places, places, targets), axis=0)[1:]
            sets = self._joined(images, targets, states[firsts], used, True)
            images, states = self._images(sets)
            yield Finding()
        # From now on each image goes to its nearest ellipsoid. Those that none reaches are dropped.
        in_use = Regions(self.model.units, self.model.scale)
        in_use.anchors, in_use.marks = regions.anchors[used[1:]], sets.marks[1:]
        near, _ = in_use.nearest(in_use.places(*_corners(images))[1:], states[1:])
        tree, reached = 1 + near.reshape(len(used), -1), np.arange(len(used)) == 0
        while not reached[tree[reached]].all():
            reached[tree[reached]] = True
        self.rounds[-1] = _Round._make(each[reached] for each in self.rounds[-1])
        sets = Boxes._make(np.asarray(each)[reached] for each in sets)
        yield from self._grow(sets, (reached.cumsum() - 1)[tree[reached]])

    def refine(self) -> int:
        """Make the regions smaller, and return how many ellipsoids there were."""
        sizes, regions = self.rounds[-1].sizes, self.regions
        blamed = np.argsort(-sizes)[: 1 + int(_BLAMED_SHARE * len(sizes))]
        shrink = np.full(len(regions) + 1, _SHRINK)
        while self.rounds:
            last = self.rounds.pop()
            shrink[last.regions[blamed]] = _BLAMED_SHRINK
            blamed = np.setdiff1d(last.sources[blamed], -1)
        regions.radii *= shrink[:-1]
        regions.first_radius *= _SHRINK
        return len(sizes)

    def _grow(self, sets: Boxes, tree: Indices) -> Iterator[Finding]:
        """Run rounds in which `tree[ellipsoid, symbol]` is the ellipsoid that takes in the image.

        Boxes only grow and free units stay free, or else the rounds would never come to rest.
        """
        growths, regions = np.zeros(len(tree)), self.rounds[-1].regions
        for count in range(1, _FIXED_ROUNDS):
            old, (images, _) = sets, self._images(sets)
            sets = self._joined(images, np.append(0, tree), old.marks, regions, old.scales != 0)
            low, high = np.minimum(sets.low, old.low), np.maximum(sets.high, old.high)
            grown = ((low < old.low) | (high > old.high)).any(axis=1)
            growths += grown
            sizes = high - low, growths, self.model
            low, high = -raised(-old.low, -low, *sizes), raised(old.high, high, *sizes)
            sets = sets._replace(low=low, high=high)
            before, after = np.linalg.norm(np.array([old.shapes, sets.shapes]), axis=(2, 3))
            if count % _ROUNDS_PER_CHECK or grown.any() or (after > (1 + _ROOM) * before).any():
                yield Finding()
            else:
                yield Finding(sets._replace(tree=-1 - tree))

    def _images(self, sets: Boxes) -> tuple[list[Zonotopes], Indices]:
        """In batches, the start and where each symbol takes each ellipsoid; and their states."""
        rows, symbols = successors(len(sets.marks), self.machine.transitions.shape[1])
        states = self.machine.transitions[sets.marks[rows], symbols]
        entries, images = len(rows) * self.model.units**2, [self.model.start]
        if entries > MOST_NUMBERS:
            raise _TooMany
        sources, wanted = sets.as_zonotopes(), self.machine.outputs[states]
        for batch in np.array_split(np.arange(len(rows)), 1 + entries // _BATCH_NUMBERS):
            before = sources.take(rows[batch])
            image, doubts = self.model.step(before, symbols[batch], wanted[batch])
            images.append(image)
            self.budget.spend(self.model.work(image))
            if doubts.any():
                raise _Doubt
        self.budget.spend(joining := _ROUND_WORK + _JOIN_WORK * entries)
        if _FEWEST_ROUNDS * (joining + sum(map(self.model.work, images))) > self.budget.work:
            raise _TooMany
        return images, np.append(0, states)

    def _joined(
        self, images: list[Zonotopes], targets: Indices, marks: Indices, regions: Indices,
        not_free: NDArray[np.bool_] | bool,
    ) -> Boxes:  # fmt: skip
        """Join the images that have the same number in `targets` into one ellipsoid.

        Only units that are marked in `not_free` take part in it, and more may become free here.
        """
        least, most = _corners(images)
        low, high = _enclosing(least, most, targets)
        middles = np.vstack([each.centre for each in images])
        radii, scale = (most - least) / 2, self.model.scale
        centres = np.mean(_enclosing(middles - radii, middles + radii, targets), axis=0)
        # An LSTM's cell counts for less the deeper it is saturated, and for nothing if it is wide.
        # Its weight is 1 up to half the scale, and then falls exponentially up to twice the scale.
        scales = np.exp(2 - 4 * abs(np.clip(0, low, high) / scale).clip(0.5, 2))
        scales *= not_free & (high - low < 4 * scale)
        centres[scales == 0] = 0
        ends = np.cumsum([len(each.low) for each in images])
        batches = zip(images, np.split(targets, ends), strict=False)
        outer = np.vstack([each.enclosing(centres[own], scales[own]) for each, own in batches])
        outer = outer.astype(np.float32)  # That is exact enough, and faster.
        traces = outer.trace(axis1=1, axis2=2)
        order = np.lexsort((-traces, targets))
        largest = order[np.unique(targets[order], return_index=True)[1]]
        sources = (largest - 1) // self.machine.transitions.shape[1]
        self.rounds.append(_Round(regions, sources, traces[largest]))
        if not np.isfinite(traces).all():
            raise _Doubt
        matrices = _covering(outer, targets)
        spans = matrices.diagonal(axis1=1, axis2=2)
        sizes = np.sqrt(spans.sum(axis=1, keepdims=True))
        kept = spans <= sizes * scales * (_FREEING * (high - low) / 2 + _FREEING_SLACK)
        kept &= scales > 0
        matrices = (1 + _ROOM) ** 2 * matrices * (kept[:, None] & kept[:, :, None])
        thickness = (_THICKNESS * sizes + _LEAST_THICKNESS)[:, None] ** 2 * np.eye(low.shape[1])
        shapes = np.linalg.cholesky(matrices + thickness).mT.astype(float)
        no_tree = np.empty((len(marks), 0), np.int64)
        return Boxes(low, high, marks, no_tree, centres, scales * kept, shapes)


def _corners(images: list[Zonotopes]) -> tuple[Numbers, Numbers]:
    return np.vstack([each.low for each in images]), np.vstack([each.high for each in images])


def _covering(matrices: Numbers, targets: Indices) -> Numbers:
    """For each target, the matrix of an ellipsoid that holds all those with that target.

    They are taken in one by one, each time by adding the positive part of the difference.
    """
    order = np.argsort(targets, kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(targets[order], targets[order])
    covering = matrices[order[ranks == 0]]
    for rank in range(1, ranks.max() + 1):
        which = order[ranks == rank]
        excess, axes = np.linalg.eigh(matrices[which] - covering[targets[which]])
        covering[targets[which]] += (axes * excess.clip(0)[:, None]) @ axes.mT
    return covering


def _enclosing(low: Numbers, high: Numbers, targets: Indices) -> tuple[Numbers, Numbers]:
    """For each target, the box around all the rows that have it."""
    order = np.argsort(targets, kind="stable")
    firsts = np.unique(targets[order], return_index=True)[1]
    return np.minimum.reduceat(low[order], firsts), np.maximum.reduceat(high[order], firsts)
