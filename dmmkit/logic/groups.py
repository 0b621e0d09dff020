"""Whether a function's shift-register machine is minimal, by the 1-group theorem.

The machine (a de Bruijn automaton) has a state for each *window* of its last inputs, written oldest
first. An *n-group* is the 2^n windows that agree in all but their n oldest digits. The machine is
minimal exactly when every 1-group holds one accepting and one rejecting state (Clouse, Giles, Horne
and Cottrell 1994, theorem 1). A 1-group that does not is said to *fail*. Finding all the failing
groups takes one operation on the function's binary decision diagram (BDD), whatever the depth.

A *tap* is one input of the window, known by its *delay*: the newest has the delay 0. A function
keeps its BDD in `built`. If that would be too large, `built` is None and only its formula is kept;
such a function has no don't-cares. `bdd.limited` turns running out of nodes into a `LimitError`.
"""

from itertools import product

from dmmkit import limits
from dmmkit.errors import UsageError
from dmmkit.logic import bdd, satisfy
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.syntax.expression import Expression, constant, leaf


def n_group(window: str, n: int) -> list[str]:
    """List the windows that agree with one in all but their `n` oldest digits.

    Parameters
    ----------
    window : str
        Binary digits, oldest first.
    n : int
        The number of oldest digits that vary.

    Returns
    -------
    list of str
        The 2^n windows, in binary order. Each names a state of a function's machine.

    Raises
    ------
    UsageError
        If the window is not binary, or has fewer than `n` digits.

    Examples
    --------
    >>> dmmkit.n_group("101", 1)
    ['001', '101']
    """
    if not isinstance(window, str) or window.strip("01") or n not in range(len(window) + 1):
        raise UsageError(f"Expected a binary window and n from 0 to its length: {window!r}, {n}.")
    limits.STRINGS.check(1 << n, "The group has {} states")
    return ["".join(oldest) + window[n:] for oldest in product("01", repeat=n)]


@bdd.limited()
def failing_groups(function: MappingFunction) -> MappingFunction:
    """Return the condition on the newer inputs under which the oldest one does not matter.

    Each window of the result, one digit shorter, stands for a 1-group whose two states can merge.
    A don't-care lets its state merge with the other, since both have the same successors.
    """
    if function.depth == 0:
        return MappingFunction.from_bdd(bdd.constant(False))
    oldest = function.depth - 1

    def with_oldest(bit: bool) -> Expression:
        return function.expression.substituted(
            lambda tap: constant(bit) if tap.delay == oldest else leaf(tap)
        )

    if function.built is None:  # The BDD is too large, so the condition stays a formula too.
        same = Expression("iff", (with_oldest(False), with_oldest(True)))
        return MappingFunction(built=None, depth=oldest, start="0" * oldest, written=same)
    low, high = bdd.split(function.built, oldest)
    failing = low.equiv(high)
    if function.dont_care is not None:
        for free in bdd.split(function.dont_care, oldest):
            failing |= free
    return MappingFunction.from_bdd(failing, oldest)


@bdd.limited()
def keeps_apart(failing: MappingFunction, digits: int) -> bool:
    """Try to prove that the minimal machine has at least 2^digits states, from the failing groups.

    Take two windows that differ within their newest `digits`. Further inputs push the newest of
    their differences back to the oldest place, where the two form a 1-group. Its newer digits begin
    with at most `digits - 1` that were in the windows already, and the rest are inputs that we may
    choose. If one choice makes the group not fail, whatever those first digits are, the two windows
    cannot merge. The function's depth, which is one more than `failing`'s, is at least `digits`.
    """
    # A cube such as `11--`, oldest digit first, is the set of the taps at which it has a 1.
    not_chosen = bdd.cube("1" * (digits - 1) + "-" * (failing.depth + 1 - digits))
    may_fail = failing.root.exists(not_chosen)  # The choices on which some first digits fail.
    return (~may_fail).satisfiable()


def first_group(failing: MappingFunction) -> tuple[str, str] | None:
    """Return the two states of a failing group, or None. With a BDD, it is the first such group."""
    if failing.built is None:
        shared = satisfy.window_of(failing.expression, failing.depth)
    elif failing.built.satisfiable():
        shared = bdd.least_window(failing.built, failing.depth)
    else:
        return None
    return None if shared is None else ("0" + shared, "1" + shared)
