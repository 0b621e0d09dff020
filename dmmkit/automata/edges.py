"""`Edges`: transitions listed one by one, as files have them and as sparse machines hold them.

An edge's *label* is the position of its symbol in a list. A symbol may stand for a *set* of inputs:
a class of characters such as `[a-z]`, or a cube of bits such as `1-0`.

Edges are *canonical* when their symbols are sorted, no two classes of characters overlap, and the
edges are sorted by source and then by symbol. The algorithms on edges need that form.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.symbol_sets import CharacterClass

Table = NDArray[np.int32]
"""An array of states, or of positions among symbols or outputs."""
Positions = NDArray[np.integer]

SILENT = -1
"""The label of an NFA's edge that reads nothing."""


class Edges(NamedTuple):
    """Edge `i` leads from `sources[i]` to `targets[i]` on `symbols[labels[i]]`.

    A symbol may be a set. Only a Mealy machine has `outputs`, and only there may a target be
    -1: the output is given, and the next state left open. An output of -1 is a don't-care.
    """

    symbols: Sequence[str]
    sources: Table
    labels: Table
    targets: Table
    outputs: Table | None = None

    def take(self, which: Positions | NDArray[np.bool_] | slice) -> "Edges":
        """The edges at some positions, or where a mask is true."""
        if isinstance(which, np.ndarray) and which.dtype == bool:
            which = np.flatnonzero(which)  # Positions are much the quicker index.
        ends = self.sources[which], self.labels[which], self.targets[which]
        return Edges(self.symbols, *ends, None if self.outputs is None else self.outputs[which])

    def rows(self, texts: Sequence[str | None] = ()) -> Iterator[tuple[int, int, int, str | None]]:
        """Each edge's source, label and target, and its output among the `texts` or else None."""
        codes = [-1] * self.size if self.outputs is None else self.outputs.tolist()
        outputs = (None if code < 0 else texts[code] for code in codes)
        ends = self.sources.tolist(), self.labels.tolist(), self.targets.tolist()
        return zip(*ends, outputs, strict=True)

    def bounds(self, n_states: int) -> Table:
        """Find where each state's edges begin, given that they are sorted by source.

        Those of state `s` are from `bounds[s]` up to `bounds[s + 1]`.
        """
        bounds = np.zeros(n_states + 1, np.int32)
        np.cumsum(np.bincount(self.sources, minlength=n_states), out=bounds[1:])
        return bounds

    def relabelled(
        self, symbols: Sequence[str], parts: Sequence[Sequence[int]]
    ) -> tuple["Edges", Positions]:
        """Move to new `symbols`, where old label `i` stands for the new labels `parts[i]`.

        An edge is copied once for each part. The second result is the old edge behind each new one.
        """
        # `SILENT` is -1, so as an index it takes these arrays' last entries, and stays as it is.
        sizes = np.array([*map(len, parts), 1])
        flat = np.array([part for each in parts for part in each] + [SILENT], np.int32)
        if (sizes == 1).all():
            return self._replace(symbols=symbols, labels=flat[self.labels]), np.arange(self.size)
        copies = sizes[self.labels]
        limits.LISTED_ROWS.check(int(copies.sum()), "Its sets of symbols stand for {} edges")
        first_part = sizes.cumsum() - sizes  # Where each old label's parts begin in `flat`.
        origins, places = spread(first_part[self.labels], copies)
        return self.take(origins)._replace(symbols=symbols, labels=flat[places]), origins

    def canonical(self) -> tuple["Edges", Positions]:
        """The same edges in canonical form, and the position of the old edge behind each."""
        # Old label `i` is made of the `pieces` at the positions `parts[i]`.
        pieces, parts = self.symbols, [[label] for label in range(len(self.symbols))]
        if symbol_sets.has_sets(pieces, CharacterClass):
            pieces, parts = symbol_sets.refined_characters(pieces)
        symbols = alphabets.sorted_alphabet(pieces)
        label_of = alphabets.symbol_codes(symbols)
        new_labels = [[label_of[pieces[part]] for part in each] for each in parts]
        given = self.sources, self.labels, self.targets, self.outputs
        arrays = (np.asarray(each, np.int32) for each in given if each is not None)
        edges, origins = Edges(self.symbols, *arrays).relabelled(symbols, new_labels)
        order = np.argsort(edges.cells(), kind="stable")
        return edges.take(order), origins[order]

    def spelled_out(self) -> "Edges":
        """The same edges in canonical form, with each set listed symbol by symbol."""
        sizes = np.array([*map(symbol_sets.size_of, self.symbols)], object)
        limits.LISTED_ROWS.check(sizes.sum(), "Its sets stand for {} symbols")
        members = [symbol for label in self.symbols for symbol in symbol_sets.members_of(label)]
        parts = [range(end - size, end) for size, end in zip(sizes, sizes.cumsum(), strict=True)]
        edges, _ = self.relabelled(members, parts)
        return edges.canonical()[0]

    def cells(self) -> NDArray[np.int64]:
        """A key for each edge, by which edges sort first by source and then by label."""
        return self.sources.astype(np.int64) * (len(self.symbols) + 1) + self.labels

    @property
    def size(self) -> int:
        return len(self.sources)


def spread(begins: NDArray[np.integer], counts: NDArray[np.integer]) -> tuple[Table, Positions]:
    """Join ranges of numbers, of which range `i` has `counts[i]` numbers from `begins[i]` on.

    The results are the range that each number came from, and the numbers. So the begins 10 and 20
    with the counts 2 and 1 give [0, 0, 1] and [10, 11, 20].
    """
    owners = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    return owners, np.arange(len(owners)) + np.repeat(begins - counts.cumsum() + counts, counts)
