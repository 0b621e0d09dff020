"""Choosing the cheapest exact method for a circuit's state space.

A circuit of only xors and nots, once a few control inputs are fixed, goes to linear algebra at any
size. For any other, nothing tells beforehand whether it reaches few states, which suits a search
from the start, or has small binary decision diagrams (BDDs). So each method gets a short trial, and
then its whole limit. Between the two, a circuit with few stored bits is simulated in all 2^n
states. The result is a `Census`, which counts the states, or else the minimal machine itself.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from dmmkit import automata, limits, logic
from dmmkit.errors import LimitError
from dmmkit.logic import bdd, sequential
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.sequential.affine import Affine
from dmmkit.logic.sequential.census import Census
from dmmkit.logic.sequential.switched import Switched, linear_model
from dmmkit.logic.sequential.symbolic import Symbolic
from dmmkit.logic.signals import Signal

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton
    from dmmkit.logic.sequential.explicit import Explicit

Method: TypeAlias = "Affine | Switched | Symbolic | Explicit"
Answer = TypeVar("Answer")

# A table of this many transitions is listed and minimized in a fraction of a second.
_QUICK_TRANSITIONS = 2**21
TRIAL_SHARE = 1 / 32
"""The share of its limits that a method gets if another can take over: about half a second."""
# In the search's trial, edges get a larger share than states. An edge to a known state is cheap,
# and BDDs are seldom better at a few states with many edges.
_TRIAL_EDGE_SHARE = 1 / 2


def is_small(circuit: Circuit) -> bool:
    return circuit.n_states << len(circuit.inputs) <= _QUICK_TRANSITIONS


def _methods(circuit: Circuit, try_linear: bool = True) -> Iterator[Callable[[], Method]]:
    """Yield the ways to begin an analysis, in the order in which they should be tried."""
    if try_linear and (model := linear_model(circuit)):
        yield lambda: model
    search = cache(lambda: sequential.search.Search(circuit))  # The trial's work is kept.

    def searched(state_share: float = 1, edge_share: float = 1) -> "Explicit":
        return sequential.explicit.Explicit(circuit, search().run(state_share, edge_share))

    trials: list[Callable[[], Method]] = [
        partial(searched, TRIAL_SHARE, _TRIAL_EDGE_SHARE),
        partial(Symbolic, circuit, TRIAL_SHARE),
    ]
    # Delay lines tend to reach all their states, and to have small BDDs.
    suits_bdds = any(circuit.depths.values()) and not is_small(circuit)
    yield from reversed(trials) if suits_bdds else trials
    if sequential.reached.can_tabulate(circuit):
        search.cache_clear()  # The table needs the trial's memory.
        yield lambda: sequential.explicit.Explicit(circuit, sequential.reached.tabulated(circuit))
    whole: list[Callable[[], Method]] = [searched, partial(Symbolic, circuit)]
    is_wide = len(circuit.inputs) > sequential.search.MOST_INPUTS or search().is_wide
    yield from reversed(whole) if is_wide else whole


def first_answer(attempts: Iterable[Callable[[], Answer]]) -> Answer:
    """Make each attempt until one ends within its limits. The last two say why if none does."""
    reasons = []
    for attempt in attempts:
        try:
            with bdd.limited(limits.PAIR_NODES):
                return attempt()
        except LimitError as error:
            reasons.append(str(error))
    raise LimitError(" ".join(reasons[-2:]))


def census(circuit: Circuit) -> Census:
    """Count a circuit's states, or raise `LimitError` if no method can."""

    def taken(begin: Callable[[], Method]) -> Census:
        method = begin()
        unreached: Iterable[tuple[str, str]] = ()
        if not isinstance(method, Affine | Switched):
            unreached = (name for name, bits in _named_values(circuit) if not method.reaches(bits))
        elif circuit.design:
            unreached = sequential.invariants.unreached_names(circuit)
        return method.census()._replace(unreached_names=tuple(unreached))

    if not circuit.stored:
        return Census(1, 1, (), None, frozenset(), 0)
    return first_answer(partial(taken, begin) for begin in _methods(circuit))


def _named_values(circuit: Circuit) -> Iterator[tuple[tuple[str, str], dict[Signal, str]]]:
    """For each named value of a state register, yield the two names and the register's bits."""
    for word in circuit.design.registers if circuit.design else ():
        for code, name in word.values.items():
            digits = f"{code:0{len(word.bits)}b}"
            yield (word.name, name), dict(zip(map(Signal, word.bits), digits, strict=True))


def minimal_automaton(circuit: Circuit) -> "Automaton":
    """List the minimal machine, by way of one state of each class."""
    listing = logic.listing
    if not circuit.stored:
        return automata.minimize.minimize(circuit.listed())
    # For a small circuit, the search is quicker at listing than linear algebra is.
    methods = _methods(circuit, try_linear=not is_small(circuit))
    method, size = first_answer(partial(_with_size, begin) for begin in methods)
    if isinstance(method, sequential.explicit.Explicit):
        return listing.as_cubes_or_table(circuit, method.classes, method.minimal).named(None)
    limits.LISTED_ROWS.check(
        size * listing.TRANSITION_COST,
        f"The minimal machine has {limits.count_text(size)} states, too many to list",
    )
    if isinstance(method, Symbolic):
        classes: logic.listing.Classes = method.classes
    else:
        classes = listing.linear_classes(circuit, method.observed_sums())
    with bdd.limited(limits.PAIR_NODES):
        return listing.listed(circuit, classes).named(None)


def _with_size(begin: Callable[[], Method]) -> tuple[Method, int]:
    method = begin()
    return method, method.minimal_size()
