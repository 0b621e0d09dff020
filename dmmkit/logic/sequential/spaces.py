"""Choosing the cheapest exact method for a circuit's state space.

A circuit's state is its *stored bits*: its registers, and its *delay lines*, which hold past values
such as `u[k-2]`. If it is only xors and nots, once a few control inputs are fixed, linear algebra
counts its states at any size (`Affine`, `Switched`). Otherwise nothing tells beforehand whether it
reaches few states, which a *search* from the start can list (`Explicit`), or has small binary
decision diagrams, or BDDs (`Symbolic`). So each method gets a short trial, and then its whole
limit. After the trials, a circuit with few stored bits is simulated in all 2^n states. A method
that exceeds its limits raises `LimitError`, and `bdd.limited` raises one if BDD nodes run out.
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
    """Whether a table of all 2^n values of the stored bits, reachable or not, is quick to list."""
    return circuit.n_states * 2 ** len(circuit.inputs) <= _QUICK_TRANSITIONS


def _methods(circuit: Circuit, try_linear: bool = True) -> Iterator[Callable[[], Method]]:
    """Yield the ways to begin an analysis, in the order in which they should be tried."""
    if try_linear and (model := linear_model(circuit)):
        yield lambda: model
    search = cache(lambda: sequential.search.Search(circuit))  # The trial's work is kept.

    def searched(state_share: float = 1, edge_share: float = 1) -> "Explicit":
        return sequential.explicit.Explicit(circuit, search().run(state_share, edge_share))

    trials: list[Callable[[], Method]] = [
        partial(searched, state_share=TRIAL_SHARE, edge_share=_TRIAL_EDGE_SHARE),
        partial(Symbolic, circuit, share=TRIAL_SHARE),
    ]
    # Delay lines, whose lengths are the `depths`, tend to reach all states and to have small BDDs.
    suits_bdds = any(circuit.depths.values()) and not is_small(circuit)
    yield from reversed(trials) if suits_bdds else trials
    if sequential.reached.can_tabulate(circuit):
        search.cache_clear()  # The table needs the trial's memory.
        yield lambda: sequential.explicit.Explicit(circuit, sequential.reached.tabulated(circuit))
    whole: list[Callable[[], Method]] = [searched, partial(Symbolic, circuit)]
    # BDDs go first if the search would have to list very many edges for each state.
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

    def attempt(begin: Callable[[], Method]) -> Census:
        method = begin()
        return method.census()._replace(unreached_names=tuple(_unreached_names(circuit, method)))

    if not circuit.stored:
        return Census(reachable=1, minimal=1, definite_order=0)
    return first_answer(partial(attempt, begin) for begin in _methods(circuit))


def _unreached_names(circuit: Circuit, method: Method) -> Iterator[tuple[str, str]]:
    """Yield each register of a hardware file with each of its named values that it never takes."""
    if circuit.design is None:
        return
    if isinstance(method, Affine | Switched):  # These cannot be asked about a single value.
        yield from sequential.invariants.unreached_names(circuit)
        return
    for register in circuit.design.registers:
        for code, name in register.values.items():
            digits = f"{code:0{len(register.bits)}b}"
            if not method.reaches(dict(zip(map(Signal, register.bits), digits, strict=True))):
                yield register.name, name


def minimal_automaton(circuit: Circuit) -> "Automaton":
    """List the minimal machine, by visiting one state of each class of equivalent states."""

    def attempt(begin: Callable[[], Method]) -> tuple[Method, int]:
        method = begin()
        return method, method.minimal_size()

    listing = logic.listing
    if not circuit.stored:
        return automata.minimize.minimize(circuit.listed())
    # For a small circuit, the search is quicker at listing than linear algebra is.
    methods = _methods(circuit, try_linear=not is_small(circuit))
    method, size = first_answer(partial(attempt, begin) for begin in methods)
    if isinstance(method, sequential.explicit.Explicit):
        found = listing.as_cubes_or_table(circuit, method.classes, as_table=method.minimal)
        return found.named(None)  # This names the states q0, q1 and so on.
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
