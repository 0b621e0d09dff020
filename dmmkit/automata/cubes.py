"""Cubes of bits, as they label the edges and the outputs of hardware machines.

A *cube* such as `1-0` is the set of the bit vectors that match it, where a dash is either bit. Here
it is held as `Bits`: an integer of its ones, and a mask of the bits that it cares about. Two cubes
*meet* if they share a vector. An output with dashes is a cube too, whose dashes are don't-cares.
An edge's *label* is a position in a list of symbols or cubes, and its output is a position in a
list of `texts`, or `MISSING` if it is left open.

Cutting overlapping cubes into disjoint ones can take exponential time, so a limit bounds it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.automata.edges import Edges, Table
from dmmkit.automata.machine import MISSING, Move
from dmmkit.data import symbol_sets
from dmmkit.data.alphabets import Alphabet

Bits = tuple[int, int]
"""A cube's `ones` and `cares`. For `1-0` they are 0b100 and 0b101."""
Row = tuple[int, Bits, int, str | None]
"""A source, a cube, a target and an output."""
Value = TypeVar("Value")

EVERY_VECTOR: Bits = 0, 0  # The cube of all dashes, which cares about no bit.
_WORD = 64  # numpy compares so many bits of two cubes at once.
_ALL_BITS = -1  # The mask of a plain symbol, which has no dashes.
_COMPARISONS_PER_STEP = 8  # Asking whether two cubes meet is that much quicker than cutting one.


def width_of(symbols: Sequence[str]) -> int:
    """The width of some labels' cubes, or 0 if they have none."""
    return len(symbols[0]) if symbol_sets.has_sets(symbols, symbol_sets.Cube) else 0


def label_bits(symbols: Sequence[str]) -> list[Bits]:
    """The cube of each label. A plain symbol gets the bits of its position, and meets no other."""
    if width_of(symbols):
        return list(map(symbol_sets.bits_of, symbols))
    return [(position, _ALL_BITS) for position in range(len(symbols))]


def meets(first: Bits, second: Bits) -> bool:
    """Whether two cubes agree on every bit that both care about."""
    (ones, cares), (other_ones, other_cares) = first, second
    return not (ones ^ other_ones) & cares & other_cares


def meet(first: Bits, second: Bits) -> Bits:
    """The common part of two cubes that meet."""
    (ones, cares), (other_ones, other_cares) = first, second
    return ones | other_ones, cares | other_cares


def outside(whole: Bits, part: Bits) -> Iterator[Bits]:
    """Disjoint cubes that make up what `whole` has and `part` lacks."""
    if not meets(whole, part):
        yield whole
        return
    (ones, cares), (part_ones, part_cares) = whole, part
    # Fix the bits that only `part` cares about, one by one. The other value of each is outside it.
    while undecided := part_cares & ~cares:
        bit = 1 << (undecided.bit_length() - 1)
        cares |= bit
        yield ones | (bit & ~part_ones), cares
        ones |= bit & part_ones


def joined(cubes: Sequence[Bits]) -> list[Bits]:
    """Make disjoint cubes fewer, by joining two that differ in one bit for as long as any do."""
    kept: dict[Bits, None] = {}  # A set that keeps its order.
    for ones, cares in cubes:
        untried = cares
        while untried:
            bit = untried & -untried  # The lowest bit.
            untried ^= bit
            if (ones ^ bit, cares) in kept:
                del kept[ones ^ bit, cares]
                ones, cares = ones & ~bit, cares ^ bit
                untried = cares
        kept[ones, cares] = None
    return list(kept)


def meeting(first: Sequence[str], second: Sequence[str]) -> NDArray[np.bool_]:
    """For cubes or plain vectors of one width, a matrix of which share a vector with which."""
    table = np.ones((len(first), len(second)), bool)
    width = len(first[0]) if table.size else 0
    for begin in range(0, width, _WORD):
        (ones, cares), (other_ones, other_cares) = _words(first, begin), _words(second, begin)
        table &= ((ones[:, None] ^ other_ones) & cares[:, None] & other_cares) == 0
    return table


def _words(labels: Sequence[str], begin: int) -> NDArray[np.uint64]:
    """A row of the `ones` and a row of the `cares` of some cubes, for 64 of their bits."""
    bits = [symbol_sets.bits_of(label[begin : begin + _WORD]) for label in labels]
    return np.array(bits, np.uint64).T


def common_output(first: str, second: str) -> str | None:
    """The output that satisfies two others, or None if they conflict. `1-` and `-0` give `10`."""
    if first == second:
        return first
    if not symbol_sets.has_sets((first, second)) or len(first) != len(second):
        return None
    if (first + second).strip("01-"):  # One of them is not made of bits.
        return None
    ours, theirs = symbol_sets.bits_of(first), symbol_sets.bits_of(second)
    return symbol_sets.cube_of(*meet(ours, theirs), len(first)) if meets(ours, theirs) else None


def conflict(first: str | None, second: str | None) -> bool:
    """Whether two outputs differ where both are specified."""
    return first is not None and second is not None and common_output(first, second) is None


def both_outputs(first: str | None, second: str | None) -> str | None:
    """The output that satisfies two which do not conflict. None is a don't-care."""
    if first is None:
        return second
    return first if second is None else common_output(first, second)


def conflicts(texts: Alphabet) -> Callable[[Table, Table], NDArray[np.bool_]]:
    """`conflict` for arrays of positions in `texts`, or of `MISSING`."""
    if not symbol_sets.has_sets(texts):
        return lambda ours, theirs: (ours != theirs) & (ours != MISSING) & (theirs != MISSING)
    limits.PAIRS.check(len(texts) ** 2, "Its outputs make {} pairs")
    # Different texts conflict. `MISSING` is -1, so it indexes the padding, which never does.
    table = np.pad(~np.eye(len(texts), dtype=bool), (0, 1))
    for width in set(map(len, texts)):  # But cubes of one width conflict only if they do not meet.
        alike = [n for n, text in enumerate(texts) if len(text) == width and not text.strip("01-")]
        vectors = [texts[n] for n in alike]
        table[np.ix_(alike, alike)] = ~meeting(vectors, vectors)
    return lambda ours, theirs: table[ours, theirs]


class Overlay:
    """Lays cubes over one another. All that one overlay does counts against one limit."""

    def __init__(self) -> None:
        self._steps_left = limits.CUBE_STEPS.value

    def pieces(
        self, layers: Iterable[tuple[Bits, Value]], both: Callable[[Value, Value, Bits], Value]
    ) -> dict[Bits, Value]:
        """Cut cubes with values into disjoint ones. An overlap gets `both(old, new, its cube)`."""
        pieces: dict[Bits, Value] = {}
        for new, value in layers:
            ones, cares = new
            if new in pieces or cares == _ALL_BITS:  # Nothing needs to be cut.
                pieces[new] = both(pieces[new], value, new) if new in pieces else value
                continue
            rest = [new]  # The parts of the new cube that no old piece covers.
            self._spend(len(pieces) // _COMPARISONS_PER_STEP)
            # This is `meets`, written out to save a call in the innermost loop.
            for old in [each for each in pieces if not (each[0] ^ ones) & each[1] & cares]:
                shared, kept = meet(old, new), pieces[old]
                if (merged := both(kept, value, shared)) != kept:
                    del pieces[old]
                    pieces |= dict.fromkeys(outside(old, new), kept) | {shared: merged}
                rest = [piece for each in rest for piece in outside(each, old)]
                self._spend(1 + len(rest))
            pieces |= dict.fromkeys(rest, value)
        return pieces

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise limits.CUBE_STEPS.error("Parting its overlapping cubes takes too many steps")


def edges_of(
    rows: Iterable[Row], symbols: Sequence[str], texts: Alphabet, mealy: bool
) -> tuple[Edges, Alphabet]:
    """Sorted edges from rows whose cubes are as `label_bits(symbols)` gives them.

    The second result is the outputs that the edges refer to: `texts`, and then any new ones.
    """
    width = width_of(symbols)
    # The cube of all vectors is always there, to say what the alphabet is.
    known = [EVERY_VECTOR] if width else label_bits(symbols)
    label = {bits: n for n, bits in enumerate(known)}
    code: dict[str | None, int] = {None: MISSING} | {text: n for n, text in enumerate(texts)}
    coded = [  # A cube or an output that is new gets the next number.
        (source, label.setdefault(bits, len(label)), target, code.setdefault(text, len(code) - 1))
        for source, bits, target, text in rows
    ]
    sources, labels, targets, outputs = np.array(coded, np.int32).reshape(-1, 4).T
    symbols = [symbol_sets.cube_of(*bits, width) for bits in label] if width else symbols
    edges = Edges(symbols, sources, labels, targets, outputs if mealy else None)
    return edges.canonical()[0], tuple(text for text in code if text is not None)


def rows_by_state(edges: Edges, texts: Alphabet, n_states: int) -> list[list[Row]]:
    """Each state's edges as rows. This is the inverse of `edges_of`."""
    bits, rows = label_bits(edges.symbols), [list[Row]() for _ in range(n_states)]
    for source, label, target, output in edges.rows(texts):
        rows[source].append((source, bits[label], target, output))
    return rows


def completed(edges: Edges, texts: Alphabet, n_states: int) -> Edges:
    """Complete edges on cubes, by leading each input that they lack to the last state."""
    rows, overlay, last = list[Row](), Overlay(), n_states - 1
    for state, own in enumerate(rows_by_state(edges, texts, n_states)):
        # `MISSING` is -1, so `%` turns such a target into the last state.
        rows += [(state, cube, target % n_states, output) for _, cube, target, output in own]
        # Lay the cube of all vectors under a state's own. Where it shows through, there is a gap.
        layers = [*((cube, False) for _, cube, _, _ in own), (EVERY_VECTOR, True)]
        pieces = overlay.pieces(layers, lambda old, *_: old)
        gaps = joined([piece for piece, is_gap in pieces.items() if is_gap])
        rows += [(state, gap, last, None) for gap in gaps]
    return edges_of(rows, edges.symbols, texts, mealy=edges.outputs is not None)[0]


def common_moves(first: Sequence[Move], second: Sequence[Move]) -> Iterator[tuple[str, Move, Move]]:
    """For each pair of moves that share an input: one such input, and the two moves."""
    ours, theirs = [move.symbol for move in first], [move.symbol for move in second]
    if symbol_sets.has_sets(ours + theirs, symbol_sets.Cube):
        for one, other in np.argwhere(meeting(ours, theirs)).tolist():
            shared = common_output(ours[one], theirs[other]) or ""
            yield symbol_sets.example_of(shared), first[one], second[other]
    else:
        by_symbol = dict(zip(theirs, second, strict=True))
        for move in first:
            if move.symbol in by_symbol:
                yield symbol_sets.example_of(move.symbol), move, by_symbol[move.symbol]
