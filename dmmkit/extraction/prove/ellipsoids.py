"""Search for ellipsoids of hidden states that prove a recurrent network to compute a machine.

Each ellipsoid lies within a box, and is marked with a state of the machine. They are a proof if
every symbol takes each of them into one with the right mark, and with the machine's output. They
suit networks whose units move together: a box around such states is mostly corners, and every step
stretches it further, whereas a step takes an ellipsoid to nearly an ellipsoid.

An *image* is where one symbol takes one ellipsoid. Each round joins the images that fall in one
region, which is a ball of nearby states. After some rounds the joins are fixed, and the rounds go
on until nothing grows: the ellipsoids are then *closed*. If the bounds leave an output in doubt
first, the regions that led to the largest ellipsoids are made smaller, and all starts again. Each
image costs the cube of the number of units.

The ellipsoids are held as `Boxes`. Each is taken about its centre, with every unit multiplied by a
*weight* (`Boxes.scales`). A unit of weight 0 is *free*: only the box bounds it. An ellipsoid's
*matrix* M says that it extends sqrt(dᵀMd) in each direction d, and its *size* is sqrt(trace M).

A region's centre is its *anchor*. An image is placed by its *midpoint*, which is squashed by tanh
so that saturated units count as alike. `Regions.assign` founds a region for one that lies in none.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from dmmkit.checker.claims import Flags, MooreTable
from dmmkit.checker.recurrent import Boxes
from dmmkit.checker.zonotopes import Zonotopes
from dmmkit.extraction.hidden import successors
from dmmkit.extraction.prove.boxes import MOST_NUMBERS, Finding, widened
from dmmkit.extraction.prove.regions import Indices, Regions, boxes_around, largest_rows
from dmmkit.extraction.prove.stepper import Stepper
from dmmkit.models.operations import Numbers
from dmmkit.support.budget import Budget

_FIRST_RADIUS = 0.4
"""The first radius of a region, as a Euclidean distance. Less makes more and tighter ellipsoids."""
_BLAMED_SHARE = 1 / 32
"""Only this share of the ellipsoids, the largest, is blamed, since shrinking a region adds more."""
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
"""A unit is freed once it adds this many times more to the ellipsoid than to a box. The test has a
margin because a free unit stays free once the joins are fixed."""
_FREEING_SLACK = 1e-3
"""In that test a box's radius counts as this much more, so that a constant unit is not freed."""

_BATCH_NUMBERS = 2**17
"""About how many numbers the matrices of one batch hold, which keeps them in the CPU's cache."""
_ROUND_WORK = 500_000
"""The work that is counted for the calls of one round, however few its ellipsoids."""
_JOIN_WORK = 30
"""The further work for each entry of each image's matrix."""


class _Round(NamedTuple):
    """For each ellipsoid: its region, the ellipsoid that gave its largest image, and its trace."""

    regions: Indices
    sources: Indices
    traces: Numbers


class _Doubt(Exception):
    """The bounds cannot show that an output is the machine's."""


class _TooMany(Exception):
    """So many ellipsoids could not be closed within the work or the memory allowed."""


def ellipsoid_covers(model: Stepper, machine: MooreTable, budget: Budget) -> Iterator[Finding]:
    """Search, and pause after each round, with the ellipsoids if they seem closed."""
    if machine.transitions.shape[1] * model.units**2 > MOST_NUMBERS:
        return
    search, counts = _Search(model, machine, budget), list[int]()
    with suppress(_TooMany):  # `counts` has the number of ellipsoids in each try so far.
        while len(counts) <= _PATIENCE or max(counts[-_PATIENCE:]) > counts[-1 - _PATIENCE]:
            with suppress(_Doubt):
                yield from search.close()
            counts.append(search.refine())


class _Search:
    """Image 0 is the start state. Ellipsoid 0 holds just that, with the mark 0 and region -1."""

    def __init__(self, model: Stepper, machine: MooreTable, budget: Budget) -> None:
        self.model, self.machine, self.budget = model, machine, budget
        self.regions = Regions(model.units, model.scale, _FIRST_RADIUS / np.sqrt(model.units))
        self.rounds: list[_Round] = []

    def close(self) -> Iterator[Finding]:
        """Run the rounds in which the joins may change, then fix the joins and run the rest."""
        regions, images, states = self.regions, [self.model.start], np.zeros(1, np.intp)
        for _ in range(_LOOSE_ROUNDS + len(self.machine.outputs)):
            midpoints = regions.midpoints(*_corners(images))
            self.budget.spend(regions.work(len(midpoints)))
            near, _ = regions.assign(midpoints[1:], states[1:])
            # Each region that is used gets an ellipsoid, and moves to the middle of its images.
            used, firsts, targets = np.unique([-1, *near], return_index=True, return_inverse=True)
            middles = np.mean(boxes_around(midpoints, midpoints, targets), axis=0)
            regions.anchors[used[1:]] = middles[1:]
            sets = self._joined(images, targets, marks=states[firsts], regions=used, was_free=False)
            images, states = self._images(sets)
            yield Finding()
        # From now on each image goes to its nearest ellipsoid. Those that none reaches are dropped.
        in_use = Regions(self.model.units, self.model.scale)
        in_use.anchors, in_use.marks = regions.anchors[used[1:]], sets.marks[1:]
        near, _ = in_use.nearest(in_use.midpoints(*_corners(images))[1:], states[1:])
        joins, reached = 1 + near.reshape(len(used), -1), np.arange(len(used)) == 0
        while not reached[joins[reached]].all():
            reached[joins[reached]] = True
        self.rounds[-1] = _Round._make(each[reached] for each in self.rounds[-1])
        sets = Boxes._make(np.asarray(each)[reached] for each in sets)
        new_numbers = reached.cumsum() - 1
        yield from self._grow(sets, new_numbers[joins[reached]])

    def refine(self) -> int:
        """Make the regions smaller, and return how many ellipsoids there were."""
        traces, regions = self.rounds[-1].traces, self.regions
        blamed = np.argsort(-traces)[: 1 + int(_BLAMED_SHARE * len(traces))]
        shrink = np.full(len(regions) + 1, _SHRINK)  # The last entry is for the region -1.
        while self.rounds:  # The blame passes back, round by round, along the largest images.
            last = self.rounds.pop()
            shrink[last.regions[blamed]] = _BLAMED_SHRINK
            blamed = np.setdiff1d(last.sources[blamed], -1)
        regions.radii *= shrink[:-1]
        regions.first_radius *= _SHRINK
        return len(traces)

    def _grow(self, sets: Boxes, joins: Indices) -> Iterator[Finding]:
        """Run rounds in which `joins[ellipsoid, symbol]` is the ellipsoid that takes in the image.

        Boxes only grow and free units stay free, or else the rounds would never come to rest.
        """
        growths, regions = np.zeros(len(joins)), self.rounds[-1].regions
        for count in range(1, _FIXED_ROUNDS):
            old, (images, _) = sets, self._images(sets)
            sets = self._joined(images, np.append(0, joins), old.marks, regions, old.scales == 0)
            grown = ((sets.low < old.low) | (sets.high > old.high)).any(axis=1)
            growths += grown
            low, high = widened((old.low, old.high), (sets.low, sets.high), growths, self.model)
            sets = sets._replace(low=low, high=high)
            before, after = np.linalg.norm(np.array([old.shapes, sets.shapes]), axis=(2, 3))
            if count % _ROUNDS_PER_CHECK or grown.any() or (after > (1 + _ROOM) * before).any():
                yield Finding()
            else:  # The checker's `tree` has -1 - b for a symbol that leads into ellipsoid b.
                yield Finding(sets._replace(tree=-1 - joins))

    def _images(self, sets: Boxes) -> tuple[list[Zonotopes], Indices]:
        """Give the start and then each ellipsoid's images, in batches, and their machine states."""
        rows, symbols = successors(len(sets.marks), self.machine.transitions.shape[1])
        states = self.machine.transitions[sets.marks[rows], symbols]
        entries, images = len(rows) * self.model.units**2, [self.model.start]
        if entries > MOST_NUMBERS:
            raise _TooMany
        sources, wanted = sets.as_zonotopes(), self.machine.outputs[states]
        for batch in np.array_split(np.arange(len(rows)), 1 + entries // _BATCH_NUMBERS):
            before = sources.take(rows[batch])
            image, output_in_doubt = self.model.step(before, symbols[batch], wanted[batch])
            images.append(image)
            self.budget.spend(self.model.work(image))
            if output_in_doubt.any():
                raise _Doubt
        self.budget.spend(joining := _ROUND_WORK + _JOIN_WORK * entries)
        if _FEWEST_ROUNDS * (joining + sum(map(self.model.work, images))) > self.budget.work:
            raise _TooMany
        return images, np.append(0, states)

    def _joined(
        self, images: list[Zonotopes], targets: Indices, marks: Indices, regions: Indices,
        was_free: Flags | bool,
    ) -> Boxes:  # fmt: skip
        """Join the images that have the same number in `targets` into one ellipsoid and its box."""
        image_low, image_high = _corners(images)
        low, high = boxes_around(image_low, image_high, targets)
        # An image's centre need not be the middle of its box, and the ellipsoid follows the former.
        middles, radii = np.vstack([each.centre for each in images]), (image_high - image_low) / 2
        centres = np.mean(boxes_around(middles - radii, middles + radii, targets), axis=0)
        weights = np.where(was_free, 0, _weights(low, high, self.model.scale))
        centres[weights == 0] = 0
        # Each image is first enclosed in an ellipsoid of its own, about its target's centre.
        ends = np.cumsum([len(batch.low) for batch in images])
        batches = zip(images, np.split(targets, ends), strict=False)
        own = [batch.enclosing(centres[target], weights[target]) for batch, target in batches]
        matrices = np.vstack(own).astype(np.float32)  # That is exact enough, and faster.
        traces = matrices.trace(axis1=1, axis2=2)
        largest = largest_rows(traces, targets)
        sources = (largest - 1) // self.machine.transitions.shape[1]  # The start's source is -1.
        self.rounds.append(_Round(regions, sources, traces[largest]))
        if not np.isfinite(traces).all():
            raise _Doubt
        weights, shapes = _finished(_covering(matrices, targets), weights, (high - low) / 2)
        no_tree = np.empty((len(marks), 0), np.int64)
        return Boxes(low, high, marks, no_tree, centres=centres, scales=weights, shapes=shapes)


def _weights(low: Numbers, high: Numbers, scale: float) -> Numbers:
    """Weigh each unit of each box. `scale` is the size of the model's usual hidden values.

    An LSTM's cell counts for less the deeper it is saturated, and for nothing if it is wide. Its
    weight is 1 up to half the scale from 0, and then falls exponentially up to twice the scale.
    """
    from_zero = abs(np.clip(0, low, high) / scale)
    return np.where(high - low < 4 * scale, np.exp(2 - 4 * from_zero.clip(0.5, 2)), 0)


def _finished(matrices: Numbers, weights: Numbers, radii: Numbers) -> tuple[Numbers, Numbers]:
    """Free the units that an interval of these `radii` holds better, and add room and thickness.

    Return the new weights, and the checker's `shapes`, which are the matrices' Cholesky factors.
    """
    diagonals = matrices.diagonal(axis1=1, axis2=2)
    sizes = np.sqrt(diagonals.sum(axis=1, keepdims=True))
    # A unit adds `diagonals / sizes` to the size. As an interval, it would add its weighted radius.
    kept = (weights > 0) & (diagonals <= sizes * weights * (_FREEING * radii + _FREEING_SLACK))
    matrices = (1 + _ROOM) ** 2 * matrices * (kept[:, None] & kept[:, :, None])
    thickness = (_THICKNESS * sizes + _LEAST_THICKNESS)[:, None] ** 2 * np.eye(radii.shape[1])
    return weights * kept, np.linalg.cholesky(matrices + thickness).mT.astype(float)


def _corners(images: list[Zonotopes]) -> tuple[Numbers, Numbers]:
    return np.vstack([each.low for each in images]), np.vstack([each.high for each in images])


def _covering(matrices: np.ndarray, targets: Indices) -> Numbers:
    """For each target, the matrix of an ellipsoid that holds all those with that target.

    They are taken in one by one, each time by adding the positive part of the difference.
    """
    order = np.argsort(targets, kind="stable")
    # A matrix's turn is its position among those with its target.
    turns = np.arange(len(order)) - np.searchsorted(targets[order], targets[order])
    covering = matrices[order[turns == 0]]
    for turn in range(1, turns.max() + 1):
        which = order[turns == turn]
        excess, axes = np.linalg.eigh(matrices[which] - covering[targets[which]])
        covering[targets[which]] += (axes * excess.clip(0)[:, None]) @ axes.mT
    return covering
