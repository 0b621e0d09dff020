"""Whether two circuits give the same outputs and, if not, a shortest word on which they differ.

The question is put to their *miter*: one circuit that runs both, and whose outputs are 1 where
theirs differ. These methods are tried in turn, the cheapest first:

1. linear algebra, if the miter has only xors and nots;
2. induction by a SAT solver, if the outputs and the registers of the same name agree in any state;
3. a short search of the reachable states on binary decision diagrams (BDDs);
4. a short run of a model checker, if the caller has one. Circuits of many gates begin with this;
5. a short search that lists the reachable states;
6. a whole run of the model checker, a whole search on BDDs, and a whole listing;
7. bounded model checking, which can find a difference but cannot prove that there is none.

A short attempt gets the `TRIAL_SHARE` of its limits. Each `first_one` gives a shortest word on
which some output is 1, or None. A circuit's `ones` are those of its `stored` bits that start at 1.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from operator import or_
from typing import NamedTuple

from dmmkit import limits
from dmmkit.errors import LimitError
from dmmkit.logic import satisfy, sequential
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.sequential.affine import Affine
from dmmkit.logic.sequential.miter import miter
from dmmkit.logic.sequential.spaces import TRIAL_SHARE, first_answer
from dmmkit.logic.sequential.switched import seems_affine
from dmmkit.logic.sequential.symbolic import Symbolic

# Bounded model checking stops at this many gates, whose clauses take a few seconds to write.
_UNROLLED_GATES = 2**19
# On more gates than this, the first three methods tend to take longer than a model checker does.
_FEW_GATES = 200
# With more gates than this in both circuits, the short searches take seconds and seldom end. The
# model checker then gets all its time at once.
_MANY_GATES = 4000
_TRIAL_SECONDS = 1  # A model checker can take far longer on a few hundred states in other codes.


class Finding(NamedTuple):
    symbols: list[str] | None
    """Each step's input bits in a word that shows a difference, or None if there is none."""
    is_shortest: bool = True


Checker = Callable[[Circuit, Circuit, int | None], Finding]
"""It compares two circuits within some seconds, or its own limit, or raises `LimitError`."""


def counterexample(first: Circuit, second: Circuit, checker: Checker | None = None) -> Finding:
    """Compare circuits whose ports are paired by position."""
    whole_run = [partial(checker, first, second, None)] if checker else []
    first_run = [partial(checker, first, second, _TRIAL_SECONDS)] if checker else []
    sizes = [len(each.netlist.gates) for each in (first, second)]
    if min(sizes) > _MANY_GATES:
        first_run, whole_run = whole_run, []
    is_large = max(sizes) > _FEW_GATES
    if first_run and is_large and not (seems_affine(first) and seems_affine(second)):
        with suppress(LimitError):
            return first_run.pop()()
    both = miter(first, second, share_outputs=True)
    if seems_affine(both) and (affine := Affine.of(both, fixed={})):
        return Finding(affine.first_one())
    if _is_never_one(miter(first, second, share_outputs=True, share_registers=True)):
        return Finding(None)
    methods: list[Callable[[], Finding]] = [
        lambda: Finding(Symbolic(both, TRIAL_SHARE).first_one()),
        *first_run,
        lambda: Finding(sequential.search.Search(both).first_one(TRIAL_SHARE)),
        *whole_run,
        lambda: Finding(Symbolic(both).first_one()),
        lambda: Finding(sequential.search.Search(both).first_one()),
    ]
    try:
        return first_answer(methods)
    except LimitError as error:
        if (symbols := unrolled(both)) is not None:
            return Finding(symbols)
        raise LimitError(
            f"No short word tells the circuits apart, but nothing is proved. {error}"
        ) from None


def _is_never_one(circuit: Circuit) -> bool:
    """Whether the solver soon proves that every output is 0 in every state, reachable or not."""
    with suppress(LimitError), satisfy.clauses(TRIAL_SHARE) as clauses:
        inputs = [clauses.variable() for _ in circuit.inputs]
        state = [clauses.variable() for _ in circuit.stored]
        outputs, _ = circuit.advance(state, inputs, clauses.zero, clauses.one)
        return clauses.solution(reduce(or_, outputs)) is None
    return False


def unrolled(circuit: Circuit) -> list[str] | None:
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
