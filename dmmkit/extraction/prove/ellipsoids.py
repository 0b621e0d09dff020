"""The search for boxes that each hold an ellipsoid, for networks whose units move together.

A box around such states is mostly corners, and every step stretches it further. A step takes an
ellipsoid to nearly an ellipsoid, so what is lost is mainly in joining several. Each round steps all
ellipsoids, and joins the images that lie near each other. After some rounds the joins are fixed,
and the rounds go on until nothing grows. If an output comes into doubt first, the regions that led
to the largest ellipsoids are made smaller, and all starts again.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit.extraction.hidden import successors
from dmmkit.extraction.prove.boxes import MOST_TERMS, Finding, raised
from dmmkit.extraction.prove.checker.claims import FREE, MooreTable
from dmmkit.extraction.prove.checker.recurrent import Boxes
from dmmkit.extraction.prove.regions import Indices, Regions
from dmmkit.extraction.prove.zonotopes import DescribedStepper, Terms, Zonotopes
from dmmkit.models.computation import Computation, Numbers
from dmmkit.support.budget import Budget

_FIRST_RADIUS = 0.4
_BLAMED_SHARE, _BLAMED_SHRINK, _SHRINK = 1 / 32, 0.5, 0.93
"""Regions on the way to this share of the ellipsoids shrink fast, and all others slowly."""
_PATIENCE = 4
"""If so many shrinkings in a row make no more ellipsoids, joining was not to blame."""
_LOOSE_ROUNDS, _FIXED_ROUNDS = 20, 256
_ROUNDS_A_TRY, _FEWEST_ROUNDS = 8, 64
"""How often the checker is asked, and the least that closing takes."""
_ROOM = 0.004
"""The share by which an ellipsoid exceeds its images. It compounds in all that forgets slowly."""
_THICKNESS, _LEAST_THICKNESS = 0.003, 1e-4
"""What it gains in every direction, as a share of its size and outright, to absorb rounding."""
_FREEING = 1.2
"""A unit is left to its box once it adds this many times more to the ellipsoid than to a box."""
_CHUNK_TERMS = 2**17
_ROUND_WORK, _JOIN_WORK = 500_000, 30
"""As measured: for a round's calls, and for each entry of each image's matrix."""


class _Ellipsoids(NamedTuple):
    """As `Boxes` describes them."""

    low: Numbers
    high: Numbers
    centres: Numbers
    scales: Numbers
    shapes: Terms

    def sets(self, rows: Indices) -> Zonotopes:
        box, scales = Zonotopes.of_boxes(self.low[rows], self.high[rows]), self.scales[rows]
        terms = self.shapes[rows] / np.where(scales, scales, np.inf).astype(np.float32)[:, None]
        centre = np.where(scales, self.centres[rows], box.centre)
        return Zonotopes(box.low, box.high, centre, np.where(scales, 0, box.error), terms)


class _Round(NamedTuple):
    """For each ellipsoid: its region, the ellipsoid that gave its largest image, and that size."""

    regions: Indices
    sources: Indices
    sizes: Terms


class _Doubt(Exception):
    """An output may differ."""


class _TooMany(Exception):
    """So many ellipsoids could not be closed within the work or the memory allowed."""


def ellipsoid_covers(
    network: Computation, machine: MooreTable, budget: Budget
) -> Iterator[Finding]:
    model = DescribedStepper(network, round_=True)
    if len(network.alphabet) * model.units**2 > MOST_TERMS:
        return
    search, counts = _Search(model, machine, budget), list[int]()
    with suppress(_TooMany):
        while len(counts) <= _PATIENCE or max(counts[-_PATIENCE:]) > counts[-1 - _PATIENCE]:
            with suppress(_Doubt):
                yield from search.close()
            counts.append(search.refine())


class _Search:
    """The first image is always the start. The first ellipsoid holds just that, in region -1."""

    def __init__(self, model: DescribedStepper, machine: MooreTable, budget: Budget) -> None:
        self.model, self.machine, self.budget = model, machine, budget
        self.start = model.start._replace(terms=np.zeros((1, model.units, model.units), np.float32))
        self.regions = Regions(model.units, model.scale, _FIRST_RADIUS / np.sqrt(model.units))
        self.rounds: list[_Round] = []

    def close(self) -> Iterator[Finding]:
        regions, images, states = self.regions, self.start, np.zeros(1, np.intp)
        for _ in range(_LOOSE_ROUNDS + len(self.machine.outputs)):
            places = regions.places(images.low, images.high)
            self.budget.spend(regions.work(len(places)))
            near = np.append(-1, regions.assign(places[1:], states[1:])[0])
            used, firsts, targets = np.unique(near, return_index=True, return_inverse=True)
            regions.anchors[used[1:]] = np.mean(_ends(places, places, targets), axis=0)[1:]
            marks, sets = states[firsts], self._joined(images, targets, used, True)
            images, states = self._images(sets, marks)
            yield Finding()
        left = Regions(self.model.units, self.model.scale)
        left.anchors, left.marks = regions.anchors[used[1:]], marks[1:]
        near, _ = left.nearest(left.places(images.low, images.high)[1:], states[1:])
        tree, reached = 1 + near.reshape(len(marks), -1), np.arange(len(marks)) == 0
        while not reached[tree[reached]].all():
            reached[tree[reached]] = True
        self.rounds[-1] = _Round._make(each[reached] for each in self.rounds[-1])
        sets = _Ellipsoids._make(each[reached] for each in sets)
        yield from self._grow(sets, marks[reached], (reached.cumsum() - 1)[tree[reached]])

    def refine(self) -> int:
        """Make the regions smaller, and return how many ellipsoids there were."""
        sizes, regions = self.rounds[-1].sizes, self.regions
        trails = np.argsort(-sizes)[: 1 + int(_BLAMED_SHARE * len(sizes))]
        shrink = np.full(len(regions) + 1, _SHRINK)
        while self.rounds:
            last = self.rounds.pop()
            shrink[last.regions[trails]] = _BLAMED_SHRINK
            trails = np.setdiff1d(last.sources[trails], -1)
        regions.radii *= shrink[:-1]
        regions.first_radius *= _SHRINK
        return len(sizes)

    def _grow(self, sets: _Ellipsoids, marks: Indices, tree: Indices) -> Iterator[Finding]:
        """Boxes only grow and free units stay free, or else the rounds would never come to rest."""
        growths, regions = np.zeros(len(marks)), self.rounds[-1].regions
        for count in range(1, _FIXED_ROUNDS):
            images, _ = self._images(sets, marks)
            old, sets = sets, self._joined(images, np.append(0, tree), regions, sets.scales > 0)
            low, high = np.minimum(sets.low, old.low), np.maximum(sets.high, old.high)
            grown = ((low < old.low) | (high > old.high)).any(axis=1)
            growths += grown
            sizes = high - low, growths, self.model
            sets = sets._replace(
                low=-raised(-old.low, -low, *sizes), high=raised(old.high, high, *sizes)
            )
            before, after = (np.linalg.norm(each.shapes, axis=(1, 2)) for each in (old, sets))
            if count % _ROUNDS_A_TRY or grown.any() or (after > (1 + _ROOM) * before).any():
                yield Finding()
            else:
                low, high, centres, scales, shapes = (each.astype(float) for each in sets)
                yield Finding(Boxes(low, high, marks, -1 - tree, centres, scales, shapes))

    def _images(self, sets: _Ellipsoids, marks: Indices) -> tuple[Zonotopes, Indices]:
        """The start, and then where each symbol takes each ellipsoid, with the machine's states."""
        rows, symbols = successors(len(marks), self.machine.transitions.shape[1])
        states = self.machine.transitions[marks[rows], symbols]
        entries, parts = len(rows) * self.model.units**2, [self.start]
        if entries > MOST_TERMS:
            raise _TooMany
        for piece in np.array_split(np.arange(len(rows)), 1 + entries // _CHUNK_TERMS):
            parts.append(self.model.step(sets.sets(rows[piece]), symbols[piece]))
            self.budget.spend(self.model.work(parts[-1]))
            wanted = self.machine.outputs[states[piece]]
            if ((self.model.verdicts(parts[-1]) != wanted) & (wanted != FREE)).any():
                raise _Doubt
        self.budget.spend(joining := _ROUND_WORK + _JOIN_WORK * entries)
        if _FEWEST_ROUNDS * (joining + sum(map(self.model.work, parts))) > self.budget.work:
            raise _TooMany
        *plain, terms = zip(*parts, strict=True)
        most = max(each.shape[1] for each in terms)
        padded = [np.pad(each, [(0, 0), (0, most - each.shape[1]), (0, 0)]) for each in terms]
        return Zonotopes._make(map(np.concatenate, (*plain, padded))), np.append(0, states)

    def _joined(
        self, images: Zonotopes, targets: Indices, regions: Indices, bound: NDArray[np.bool_] | bool
    ) -> _Ellipsoids:
        """For each target, an ellipsoid that holds its images, in some of the `bound` units."""
        low, high = _ends(images.low, images.high, targets)
        radii, scale = (images.high - images.low) / 2, self.model.scale
        centres = np.mean(_ends(images.centre - radii, images.centre + radii, targets), axis=0)
        # An LSTM's cell counts for less the deeper it is saturated, and for nothing if it is wide.
        scales = np.exp(2 - 4 * abs(np.clip(0, low, high) / scale).clip(0.5, 2))
        scales *= bound & (high - low < 4 * scale)
        centres[scales == 0] = 0
        hulls = _hulls(images, centres[targets], scales[targets])
        traces = hulls.trace(axis1=1, axis2=2)
        order = np.lexsort((-traces, targets))
        largest = order[np.unique(targets[order], return_index=True)[1]]
        sources = (largest - 1) // self.machine.transitions.shape[1]
        self.rounds.append(_Round(regions, sources, traces[largest]))
        if not np.isfinite(traces).all():
            raise _Doubt
        matrices = _covering(hulls, targets)
        spans = matrices.diagonal(axis1=1, axis2=2)
        sizes = np.sqrt(spans.sum(axis=1, keepdims=True))
        kept = (spans <= sizes * scales * (_FREEING * (high - low) / 2 + 1e-3)) & (scales > 0)
        matrices = (1 + _ROOM) ** 2 * matrices * (kept[:, None] & kept[:, :, None])
        thickness = (_THICKNESS * sizes + _LEAST_THICKNESS)[:, None] ** 2 * np.eye(low.shape[1])
        shapes = np.linalg.cholesky(matrices + thickness).mT.astype(np.float32)
        return _Ellipsoids(low, high, centres, scales * kept, shapes)


def _hulls(images: Zonotopes, centres: Numbers, scales: Numbers) -> Terms:
    """For each image, the matrix of an ellipsoid about the centre, weighted as the checker's is."""
    assert images.terms is not None
    units = scales.shape[1]
    errors = np.where(scales, images.error * scales, 0).astype(np.float32)
    offsets = (images.centre - centres).astype(np.float32)
    terms = np.hstack([images.terms, offsets[:, None]]) * scales.astype(np.float32)[:, None]
    squares = np.einsum("rtu,rtu->rt", terms, terms)
    squares[:, :units] = squares[:, :units].sum(axis=1, keepdims=True)
    weights = np.sqrt(squares) + np.finfo(np.float32).tiny
    hulls = terms.mT @ (terms / weights[:, :, None])
    hulls[:, np.arange(units), np.arange(units)] += errors
    return hulls * (weights[:, units - 1 :].sum(axis=1) + errors.sum(axis=1))[:, None, None]


def _covering(matrices: Terms, targets: Indices) -> Terms:
    """For each target a matrix above all of its own. Of two, it is the one of least trace."""
    order = np.argsort(targets, kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(targets[order], targets[order])
    covering = matrices[order[ranks == 0]]
    for rank in range(1, ranks.max() + 1):
        which = order[ranks == rank]
        excess, axes = np.linalg.eigh(matrices[which] - covering[targets[which]])
        covering[targets[which]] += (axes * excess.clip(0)[:, None]) @ axes.mT
    return covering


def _ends(low: Numbers, high: Numbers, targets: Indices) -> tuple[Numbers, Numbers]:
    """For each target, the box around its rows."""
    order = np.argsort(targets, kind="stable")
    firsts = np.unique(targets[order], return_index=True)[1]
    return np.minimum.reduceat(low[order], firsts), np.maximum.reduceat(high[order], firsts)
