"""n-groups and the 1-group theorem, answered from the BDD.

An n-group is the 2^n windows that agree in all but their n oldest digits. The de Bruijn automaton
is minimal exactly when every 1-group holds one accepting and one rejecting state (Clouse, Giles,
Horne and Cottrell 1994, theorem 1).
"""

from itertools import product

from dmmkit import limits
from dmmkit.errors import UsageError
from dmmkit.logic import bdd, satisfy
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.syntax.expression import Expression


def n_group(window: str, n: int) -> list[str]:
    """The names of the states in the same n-group as `window`."""
    if not isinstance(window, str) or window.strip("01") or n not in range(len(window) + 1):
        raise UsageError(f"Expected a binary window and n from 0 to its length: {window!r}, {n}.")
    limits.STRINGS.check(1 << n, "The group has {} states")
    return ["".join(oldest) + window[n:] for oldest in product("01", repeat=n)]


@bdd.limited()
def failing_groups(function: MappingFunction) -> MappingFunction:
    """The condition on the other taps under which the oldest one does not matter.

    Each window of the result, one digit shorter, stands for a 1-group whose two states can merge.
    A don't-care lets its state merge with the other, since both have the same successors.
    """
    if function.depth == 0:
        return MappingFunction.from_bdd(bdd.constant(False))
    oldest = function.depth - 1
    if function.built is None:
        cofactors = tuple(function.expression.with_tap(oldest, bit) for bit in (False, True))
        return MappingFunction(None, oldest, "0" * oldest, Expression("iff", cofactors))
    low, high = bdd.split(function.built, oldest)
    failing = low.equiv(high)
    for free in () if function.dont_care is None else bdd.split(function.dont_care, oldest):
        failing |= free
    return MappingFunction.from_bdd(failing, oldest)


@bdd.limited()
def keeps_apart(failing: MappingFunction, digits: int) -> bool:
    """Whether this shows that windows which differ in their newest `digits` never merge.

    Inputs can push the newest difference back to the oldest tap. If some such inputs end in a
    1-group that does not fail, whatever lies between, the machine has at least 2^digits states.
    The function must have at least `digits` taps.
    """
    between = bdd.cube("1" * (digits - 1) + "-" * (failing.depth + 1 - digits))
    return not failing.root.exists(between).valid()


def first_group(failing: MappingFunction) -> tuple[str, str] | None:
    """The two states of the first of the `failing_groups`, or with no BDD of any one of them."""
    if failing.built is None:
        shared = satisfy.window_of(failing.expression, failing.depth)
    elif failing.built.satisfiable():
        shared = bdd.least_window(failing.built, failing.depth)
    else:
        return None
    return None if shared is None else ("0" + shared, "1" + shared)
