"""Whether two circuits give the same outputs and, if not, a shortest word on which they differ.

The question is put to their *miter*: one circuit that runs both, and whose outputs are 1 where
theirs differ. These methods are tried in turn, the cheapest first:

1. linear algebra, if the miter has only xors and nots;
2. induction by a SAT solver, if the outputs and the registers of the same name agree in any state;
3. a search of the reachable states on binary decision diagrams (BDDs);
4. tables of every state, if both circuits are small enough;
5. bounded model checking, which can find a difference but cannot prove that there is none.
"""

from contextlib import suppress
from functools import reduce
from operator import or_

from dmmkit import automata, limits, logic
from dmmkit.data.alphabets import Word
from dmmkit.errors import LimitError
from dmmkit.logic import bdd, satisfy
from dmmkit.logic.circuit import TICK, Circuit
from dmmkit.logic.sequential.affine import Affine
from dmmkit.logic.sequential.miter import miter
from dmmkit.logic.sequential.spaces import TRIAL_SHARE, can_list
from dmmkit.logic.sequential.symbolic import Symbolic

# Bounded model checking stops at this many gates, whose clauses take a few seconds to write.
_UNROLLED_GATES = 2**19


def counterexample(first: Circuit, second: Circuit) -> Word | None:
    """Find a shortest word that tells two circuits apart. Their ports are paired by position."""
    symbols = _shortest(first, second)
    if symbols is None:
        return None
    if len(first.inputs) > 1:
        return tuple(symbols)
    return "".join(symbol or TICK for symbol in symbols)


def _shortest(first: Circuit, second: Circuit) -> list[str] | None:
    both = miter(first, second, share_outputs=True)
    if affine := Affine.of(both):
        return affine.first_one()
    if _is_never_one(miter(first, second, share_outputs=True, share_registers=True)):
        return None
    listable = all(each.stored and can_list(each) for each in (first, second))
    try:
        with bdd.limited(limits.PAIR_NODES):
            return Symbolic(both, TRIAL_SHARE if listable else 1).first_one()
    except LimitError as error:
        refusal = error
    if listable:
        word = automata.separate.counterexample(*map(logic.listing.every_state, (first, second)))
        return None if word is None else list(word)
    if (symbols := _unrolled(both)) is None:
        raise LimitError(
            f"No short word tells the circuits apart, but nothing is proved. {refusal}"
        )
    return symbols


def _is_never_one(circuit: Circuit) -> bool:
    """Whether the solver soon proves that every output is 0 in every state, reachable or not."""
    with suppress(LimitError), satisfy.clauses(TRIAL_SHARE) as clauses:
        inputs = [clauses.variable() for _ in circuit.inputs]
        state = [clauses.variable() for _ in circuit.stored]
        outputs, _ = circuit.advance(state, inputs, clauses.zero, clauses.one)
        return clauses.solution(reduce(or_, outputs)) is None
    return False


def _unrolled(circuit: Circuit) -> list[str] | None:
    """Ask the solver for a word of length 1, 2, … on which some output is 1, up to a limit."""
    with satisfy.clauses() as clauses:
        state = [clauses.one if bit in circuit.ones else clauses.zero for bit in circuit.stored]
        word: list[list[satisfy.SatWire]] = []
        step_cost = 1 + len(state) // 16  # Shifting the stored bits takes time but adds no gate.
        while clauses.n_variables + len(word) * step_cost < _UNROLLED_GATES:
            word.append([clauses.variable() for _ in circuit.inputs])
            outputs, state = circuit.advance(state, word[-1], clauses.zero, clauses.one)
            if holds := clauses.solution(reduce(or_, outputs)):
                return ["".join("01"[holds(bit)] for bit in symbol) for symbol in word]
            if not state or len(word) > limits.DEPTH.value:
                break
    return None
