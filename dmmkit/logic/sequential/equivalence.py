"""Do two circuits give the same outputs, and if not, on which shortest word."""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import or_

from dmmkit import automata, limits, logic
from dmmkit.data.alphabets import Word
from dmmkit.errors import LimitError
from dmmkit.logic import bdd, satisfy
from dmmkit.logic.circuit import TICK
from dmmkit.logic.sequential.affine import Affine
from dmmkit.logic.sequential.pair import CircuitPair
from dmmkit.logic.sequential.spaces import TRIAL_SHARE, can_list
from dmmkit.logic.sequential.symbolic import Symbolic, counts_of_ones
from dmmkit.logic.sequential.system import System

_UNROLLED_GATES = 2**19  # A few seconds of writing clauses.


def counterexample(pair: CircuitPair) -> Word | None:
    symbols = _shortest(pair)
    if symbols is None:
        return None
    return (
        "".join(each or TICK for each in symbols) if len(pair.first.inputs) < 2 else tuple(symbols)
    )


def differing_counts(pair: CircuitPair, share: float = 1) -> Iterator[int]:
    """For the lengths 0, 1, 2, …, the words whose last outputs differ."""
    return counts_of_ones(pair.miter(outputs=False), share)


def _shortest(pair: CircuitPair) -> list[str] | None:
    both = pair.miter(outputs=True)
    if affine := Affine.of(both):
        return affine.first_one()
    # Mostly the outputs agree in every state, and registers of one name hold one value.
    if _never_one(pair.miter(outputs=True, registers=True)):
        return None
    listable = all(each.stored and can_list(each) for each in pair)
    try:
        with bdd.limited(limits.PAIR_NODES):
            return Symbolic(both, TRIAL_SHARE if listable else 1).first_one()
    except LimitError as error:
        refusal = error
    if listable:
        word = automata.separate.counterexample(*map(logic.listing.every_state, pair))
        return None if word is None else list(word)
    if (symbols := _unrolled(both)) is None:
        raise LimitError(
            f"No short word tells the circuits apart, but nothing is proved. {refusal}"
        )
    return symbols


def _never_one(system: System) -> bool:
    """Whether the outputs are 0 in every state, reachable or not, as far as SAT can tell."""
    with suppress(LimitError), satisfy.clauses(TRIAL_SHARE) as clauses:
        values = {signal: clauses.variable() for signal in (*system.inputs, *system.stored)}
        outputs, _ = system.advance(values, clauses.zero, clauses.one)
        return clauses.solution(reduce(or_, outputs)) is None
    return False


def _unrolled(system: System) -> list[str] | None:
    """A shortest word on which some output is 1, if SAT finds one among the short words."""
    with satisfy.clauses() as clauses:
        state = [clauses.one if signal in system.ones else clauses.zero for signal in system.stored]
        word: list[list[satisfy.SatWire]] = []
        while clauses.n_variables + len(word) * (1 + len(state) // 16) < _UNROLLED_GATES:
            word.append([clauses.variable() for _ in system.inputs])
            values = dict(zip((*system.stored, *system.inputs), (*state, *word[-1]), strict=True))
            outputs, state = system.advance(values, clauses.zero, clauses.one)
            if holds := clauses.solution(reduce(or_, outputs)):
                return ["".join("01"[holds(bit)] for bit in symbol) for symbol in word]
            if not state or len(word) > limits.DEPTH.value:
                break
    return None
