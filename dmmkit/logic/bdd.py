"""The BDD managers, and BDDs in terms of taps.

Combining BDDs of two managers aborts the interpreter, so every function lives in one manager,
with the oldest possible tap on top. Nodes of a `scratch_manager` never leave the module that asked.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Literal, NamedTuple

from oxidd.bdd import BDDFunction, BDDManager
from oxidd.util import DDMemoryError

from dmmkit import limits

Bdd = BDDFunction
TERMINAL = -1
"""The delay of a constant."""

STEP = 32
"""The work of one step in Python, in nodes: the library makes as many in that time."""
_WORK_BETWEEN_SWEEPS = 2**14
_UNCOUNTED = 2**18  # A margin for the quick count of nodes. The exact one visits every level.

_managers: dict[int, BDDManager] = {}  # The one manager, under the process that made it.
_creating = threading.Lock()


def _new_manager(nodes: int, n_variables: int) -> BDDManager:
    # The library's worker thread would otherwise reserve 1 GB of address space for its stack.
    os.environ.setdefault("OXIDD_STACK_SIZE", str(2**26))
    # With a smaller cache, one exploding operation can spend a minute before it fills the manager.
    created = BDDManager(nodes, nodes // 8 + 1, 1)
    created.add_vars(n_variables)
    return created


def manager() -> BDDManager:
    with _creating:
        if not _managers:
            _managers[os.getpid()] = _new_manager(limits.BDD_NODES.value, limits.DEPTH.value)
    return next(iter(_managers.values()))


def scratch_manager(nodes: int, n_variables: int) -> BDDManager:
    """A manager with at least these variables and, as a rule, a limit of its own.

    A fork loses the threads of the manager that it inherits, and the threads of a new one can then
    crash the process. So a forked child does all its work in the inherited manager.
    """
    if not _managers or os.getpid() in _managers:
        return _new_manager(nodes, n_variables)
    _oldest_delay()  # Taps keep their variables when more are added.
    manager().add_vars(max(0, n_variables - manager().num_vars()))
    return manager()


class _Sweeper:
    """Frees dead nodes in good time. The library's thread for that does not survive a fork."""

    def __init__(self, swept: BDDManager, capacity: int) -> None:
        self.swept, self.capacity, self.crowded = swept, capacity, capacity // 4

    def sweep(self) -> None:
        may_be = self.swept.approx_num_inner_nodes() + _UNCOUNTED > self.crowded
        if may_be and self.swept.num_inner_nodes() > self.crowded:
            self.swept.gc()
            live = self.swept.num_inner_nodes()
            self.crowded = live + (self.capacity - live) // 4


@cache
def _sweeper() -> _Sweeper:
    return _Sweeper(manager(), limits.BDD_NODES.value)


class Work:
    """The allowance of one computation, or a `share` of it, counted in nodes made.

    Its `scratch` manager, if it has one, holds the same share of `PAIR_NODES`.
    """

    def __init__(
        self,
        what: str = "Building the decision diagram (BDD)",
        share: float = 1,
        scratch: BDDManager | None = None,
    ) -> None:
        self.what, self.left = what, int(share * limits.BDD_WORK.value)
        self._next_sweep = self.left - _WORK_BETWEEN_SWEEPS
        room = int(share * limits.PAIR_NODES.value)
        self._sweeper = _sweeper() if scratch in (None, manager()) else _Sweeper(scratch, room)

    def spend(self, nodes: int = STEP) -> None:
        self.left -= nodes
        if self.left < 0:
            raise limits.BDD_WORK.error(f"{self.what} takes too much work")
        if self.left < self._next_sweep:
            self._next_sweep = self.left - _WORK_BETWEEN_SWEEPS
            self._sweeper.sweep()

    def made(self, node: Bdd) -> Bdd:
        self.spend(STEP + node.node_count())
        return node


@cache
def _oldest_delay() -> int:
    return manager().num_vars() - 1


@contextmanager
def limited(limit: limits.Limit = limits.BDD_NODES) -> Iterator[None]:
    """Turn a full manager into a `LimitError`. Works as a decorator too."""
    _sweeper().sweep()
    try:
        yield
    except DDMemoryError:
        _sweeper.cache_clear()
        manager().gc()
        raise limit.error("The decision diagram (BDD) needs too many nodes") from None


def constant(value: bool) -> Bdd:
    return manager().true() if value else manager().false()


def tap(delay: int) -> Bdd:
    if not 0 <= delay <= _oldest_delay():
        raise limits.DEPTH.error(f"A window of depth {delay + 1:,} is needed")
    return manager().var(_oldest_delay() - delay)


def without(node: Bdd, removed: Bdd) -> Bdd:
    """Return `node & ~removed`, without building the complement."""
    return removed.imp_strict(node)


def top_delay(node: Bdd) -> int:
    """The oldest tap on which the function depends, or `TERMINAL`."""
    variable = node.node_var()
    return TERMINAL if variable is None else _oldest_delay() - variable


def split(node: Bdd, delay: int) -> tuple[Bdd, Bdd]:
    """The function with a tap set to 0 and to 1. It must depend on no older tap."""
    children = node.cofactors() if top_delay(node) == delay else None
    return (node, node) if children is None else (children[1], children[0])


def follow(node: Bdd, digits: Sequence[str], below: int = 0) -> Bdd:
    """Fix the taps from delay `below` up by `digits`, oldest first, which must cover them all."""
    while (delay := top_delay(node)) >= below:
        node = split(node, delay)[digits[below - 1 - delay] == "1"]
    return node


def cube(digits: str) -> Bdd:
    """The windows that match a pattern of `0`, `1` and `-`, oldest first."""
    node = constant(True)
    for delay, digit in enumerate(reversed(digits)):
        if digit != "-":
            node = tap(delay) & node if digit == "1" else ~tap(delay) & node
    return node


def count(node: Bdd, depth: int) -> int:
    """The windows of `depth` taps on which the function is 1."""
    n_variables = _oldest_delay() + 1
    return node.sat_count(n_variables) << depth >> n_variables


def least_window(node: Bdd, depth: int) -> str:
    """The first window, in binary order, on which a satisfiable function is 1."""
    return first_disagreement(node, constant(False), depth)


def first_disagreement(one: Bdd, other: Bdd, depth: int) -> str:
    """The first window on which two different functions differ. Their xor may be far larger."""
    digits = ["0"] * depth
    while (delay := max(top_delay(one), top_delay(other))) != TERMINAL:
        (one, one_high), (other, other_high) = split(one, delay), split(other, delay)
        if one == other:
            one, other, digits[-1 - delay] = one_high, other_high, "1"
    return "".join(digits)


_OPERATORS: dict[str, Callable[[Bdd, Bdd], Bdd]] = {
    "and": Bdd.__and__,
    "or": Bdd.__or__,
    "xor": Bdd.__xor__,
}


def combine(
    operator: Literal["and", "or", "xor"], operands: Iterable[Bdd], work: Work | None = None
) -> Bdd:
    """Join any number of functions, neighbours first, which keeps the partial results small."""
    work = work or Work()
    nodes, apply = sorted(operands, key=top_delay), _OPERATORS[operator]
    while len(nodes) > 1:
        joined = [work.made(apply(*pair)) for pair in zip(nodes[::2], nodes[1::2], strict=False)]
        nodes = joined + nodes[2 * len(joined) :]
    return nodes[0] if nodes else constant(operator == "and")


class NodeTable(NamedTuple):
    """A BDD as plain data. Rows 0 and 1 are the constants, and children come before parents."""

    rows: list[tuple[int, int, int]]
    """For each node: its tap's delay, and the rows of its children for 0 and for 1."""
    root: int

    @property
    def delays(self) -> set[int]:
        """Those of the taps on which it depends."""
        return {delay for delay, _, _ in self.rows[2:]}


def node_table(root: Bdd) -> NodeTable:
    limits.LISTED_NODES.check(root.node_count(), "The decision diagram (BDD) has {} nodes")
    number = {constant(False): 0, constant(True): 1}
    rows = [(TERMINAL, 0, 0), (TERMINAL, 1, 1)]
    stack = [] if root in number else [root]
    while stack:
        node = stack[-1]
        high, low = node.cofactors()  # type: ignore[misc]
        if (low_row := number.get(low)) is None:
            stack.append(low)
        elif (high_row := number.get(high)) is None:
            stack.append(high)
        else:
            number[stack.pop()] = len(rows)
            rows.append((top_delay(node), low_row, high_row))
    return NodeTable(rows, number[root])


def from_node_table(
    table: NodeTable,
    variable: Callable[[int], Bdd] = tap,
    leaves: tuple[Bdd, Bdd] | None = None,
) -> Bdd:
    """Rebuild a BDD, optionally on other variables or with other functions for 0 and 1."""
    return all_nodes(table, variable, leaves)[table.root]


def all_nodes(
    table: NodeTable, variable: Callable[[int], Bdd] = tap, leaves: tuple[Bdd, Bdd] | None = None
) -> list[Bdd]:
    nodes = list(leaves or (constant(False), constant(True)))
    variable = cache(variable)
    for delay, low, high in table.rows[2:]:
        nodes.append(variable(delay).ite(nodes[high], nodes[low]))
    return nodes
