"""How the words that one machine accepts relate to those of another, when the two differ.

Three facts settle it: whether some word is accepted by the first alone, by the second alone, and by
both. Automata are searched as pairs of states, and functions are compared on their binary decision
diagrams (BDDs), one length at a time. Either search stops as soon as it has seen all three.
"""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Literal

from dmmkit import automata, logic
from dmmkit.automata.machine import Machine
from dmmkit.errors import LimitError
from dmmkit.support.budget import Budget, OutOfBudget

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton
    from dmmkit.logic.function import MappingFunction

Relation = Literal["equal", "subset", "superset", "disjoint", "overlap"]
Answers = tuple[int, int]
"""What the first and the second acceptor give on one word."""
_FIRST_ALONE, _SECOND_ALONE, _BOTH = (1, 0), (0, 1), (1, 1)  # Which of them accept it.
# The relation is an extra beside a verdict, so it must not hold that up. These trade the delay, of
# about a second at most, against leaving the relation of large machines unknown.
_SEARCH_WORK = 10**9
_BUILT_STATES = 2**16


def relation(first: Machine, second: Machine) -> Relation | None:
    """The relation of two acceptors that differ, or None if finding it would take too long."""
    seen = set[Answers]()
    try:
        for answers in _answers(first, second):
            seen.add(answers)
            if seen >= {_FIRST_ALONE, _SECOND_ALONE, _BOTH}:
                return "overlap"
    except (LimitError, OutOfBudget):
        return None
    if _FIRST_ALONE not in seen:
        return "subset"  # The second accepts all that the first does, even if that is nothing.
    return "disjoint" if _SECOND_ALONE in seen else "superset"


def _answers(first: Machine, second: Machine) -> Iterator[Answers]:
    """Yield every pair of answers that some word gets, perhaps with repeats."""
    one, other = first.as_function(), second.as_function()
    if one is not None and other is not None:
        yield from _answers_of_functions(one, other)
        return
    left, right = automata.recode.aligned(_listed(first), _listed(second))
    search = automata.pairs.PairSearch(left, right, Budget(_SEARCH_WORK))
    while True:  # The pairs that the search has found are `lefts[i]` and `rights[i]`.
        ours = search.left.state_outputs[search.lefts]
        theirs = search.right.state_outputs[search.rights]
        for our_answer, their_answer in (_FIRST_ALONE, _SECOND_ALONE, _BOTH):
            if ((ours == our_answer) & (theirs == their_answer)).any():
                yield our_answer, their_answer
        if search.done == len(search.lefts):  # It has followed the edges of every pair.
            return
        search.go_further()


def _listed(machine: Machine) -> "Automaton":
    """List a machine's states, or raise `OutOfBudget` for a function that has too many."""
    if (function := machine.as_function()) is None:
        return machine.listed()
    if function.built is not None:  # It has a BDD, without which no machine can be built.
        max_steps = _BUILT_STATES * max(1, function.order)
        if minimal := logic.build.minimal_within(function, _BUILT_STATES, max_steps):
            return minimal
    raise OutOfBudget


def _answers_of_functions(first: "MappingFunction", second: "MappingFunction") -> Iterator[Answers]:
    if first.built is None or second.built is None:  # Their BDDs would be too large.
        raise OutOfBudget
    by_length = map(logic.difference.accepted_by_length, (first, second))
    longest = max(first.order, second.order)  # Neither function looks further back than this.
    with logic.bdd.limited():
        for ours, theirs in islice(zip(*by_length, strict=True), longest + 1):
            if (ours & ~theirs).satisfiable():
                yield _FIRST_ALONE
            if (theirs & ~ours).satisfiable():
                yield _SECOND_ALONE
            if (ours & theirs).satisfiable():
                yield _BOTH
