"""Binary decision diagrams (BDDs), from the library OxiDD, and the limits on their cost.

A BDD holds a Boolean function as a graph, in which each node tests a variable and has a *low* child
for 0 and a *high* one for 1. Variables are called *taps*, and are numbered by their *delay*: tap 0
is a machine's newest input, and the oldest is at the top of the diagram. A *window* gives each tap
a value, as a string of digits with the oldest first.

A *manager* holds the nodes. Combining BDDs of two managers aborts the interpreter, so all functions
live in one. A computation with variables of its own takes a `scratch_manager`, and must not let its
nodes out. `Work` counts the nodes that a computation makes, and stops it at a limit.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from operator import and_, or_, xor
from typing import Literal, NamedTuple, TypeVar

from oxidd.bdd import BDDFunction, BDDManager
from oxidd.util import DDMemoryError

from dmmkit import limits

Bdd = BDDFunction
_Item = TypeVar("_Item")
TERMINAL = -1
"""What `top_delay` gives for a constant."""

STEP = 32
"""The work that one step in Python counts as. The library makes this many nodes in that time."""
# After this much work, garbage collection is considered. That is rare enough to cost little, and
# far less than fills a manager.
_WORK_BETWEEN_COLLECTIONS = 2**14
# The library's quick count of nodes may fall short, so this is added. The exact count is slow.
_COUNT_MARGIN = 2**18

_managers: dict[int, BDDManager] = {}  # The one manager, by the id of the process that made it.
_creating = threading.Lock()


def _new_manager(nodes: int, n_variables: int) -> BDDManager:
    # The library's worker thread would otherwise reserve 1 GB of address space for its stack.
    os.environ.setdefault("OXIDD_STACK_SIZE", str(2**26))
    # With a smaller cache, one exploding operation can spend a minute before it fills the manager.
    created = BDDManager(nodes, apply_cache_capacity=nodes // 8 + 1, threads=1)
    created.add_vars(n_variables)
    return created


def manager() -> BDDManager:
    """Return the manager that all functions share. It is made on first use."""
    with _creating:
        if not _managers:
            _managers[os.getpid()] = _new_manager(limits.BDD_NODES.value, limits.DEPTH.value)
    return next(iter(_managers.values()))


def scratch_manager(nodes: int, n_variables: int) -> BDDManager:
    """Return a new manager with these variables and room for this many nodes.

    A fork loses the threads of the manager that it inherits, and the threads of a new one can then
    crash the process. So a forked child gets the inherited manager, with enough variables added.
    """
    if not _managers or os.getpid() in _managers:
        return _new_manager(nodes, n_variables)
    _oldest_delay()  # This caches the numbering of the taps, before more variables are added.
    manager().add_vars(max(0, n_variables - manager().num_vars()))
    return manager()


class _Collector:
    """Frees unused nodes in good time. The library's thread for that does not survive a fork."""

    def __init__(self, owner: BDDManager, capacity: int) -> None:
        self.owner, self.capacity, self.threshold = owner, capacity, capacity // 4

    def collect(self) -> None:
        """Collect garbage each time that a quarter of the free room has been used up."""
        may_be_due = self.owner.approx_num_inner_nodes() + _COUNT_MARGIN > self.threshold
        if may_be_due and self.owner.num_inner_nodes() > self.threshold:
            self.owner.gc()
            live = self.owner.num_inner_nodes()
            self.threshold = live + (self.capacity - live) // 4


@cache
def _collector() -> _Collector:
    return _Collector(manager(), limits.BDD_NODES.value)


class Work:
    """Counts the nodes that one computation makes, and raises `LimitError` past its allowance.

    The allowance is a `share` of the limit `BDD_WORK`, and `what` names the computation in the
    error. A `scratch` manager, if it has one, has room for the same share of `PAIR_NODES`.
    """

    def __init__(
        self,
        what: str = "Building the decision diagram (BDD)",
        share: float = 1,
        scratch: BDDManager | None = None,
    ) -> None:
        self.what, self.left = what, int(share * limits.BDD_WORK.value)
        self._next_collection = self.left - _WORK_BETWEEN_COLLECTIONS
        if scratch is None or scratch == manager():
            self._collector = _collector()
        else:
            self._collector = _Collector(scratch, capacity=int(share * limits.PAIR_NODES.value))

    def spend(self, nodes: int = STEP) -> None:
        self.left -= nodes
        if self.left < 0:
            raise limits.BDD_WORK.error(f"{self.what} takes too much work")
        if self.left < self._next_collection:
            self._next_collection = self.left - _WORK_BETWEEN_COLLECTIONS
            self._collector.collect()

    def made(self, node: Bdd) -> Bdd:
        self.spend(STEP + node.node_count())
        return node


@cache
def _oldest_delay() -> int:
    """The delay of the library's variable 0, which is on top. Its other variables count down."""
    return manager().num_vars() - 1


@contextmanager
def limited(limit: limits.Limit = limits.BDD_NODES) -> Iterator[None]:
    """Turn the error of a full manager into a `LimitError`. It works as a decorator too."""
    _collector().collect()
    try:
        yield
    except DDMemoryError:
        _collector.cache_clear()
        manager().gc()
        raise limit.error("The decision diagram (BDD) needs too many nodes") from None


def constant(value: bool) -> Bdd:
    return manager().true() if value else manager().false()


def tap(delay: int) -> Bdd:
    """Return the function whose value is that of one tap."""
    if not 0 <= delay <= _oldest_delay():
        raise limits.DEPTH.error(f"A window of depth {delay + 1:,} is needed")
    return manager().var(_oldest_delay() - delay)


def without(node: Bdd, removed: Bdd) -> Bdd:
    """Return `node & ~removed`, without building the complement."""
    return removed.imp_strict(node)  # The library's `a.imp_strict(b)` is `~a & b`.


def top_delay(node: Bdd) -> int:
    """Return the delay of the oldest tap on which the function depends, or `TERMINAL`."""
    variable = node.node_var()
    return TERMINAL if variable is None else _oldest_delay() - variable


def split(node: Bdd, delay: int) -> tuple[Bdd, Bdd]:
    """Return the function with a tap set to 0, and to 1. It must depend on no older tap."""
    children = node.cofactors() if top_delay(node) == delay else None
    high, low = children or (node, node)
    return low, high


def follow(node: Bdd, digits: Sequence[str], below: int = 0) -> Bdd:
    """Give values to the taps of delay `below` or more, and return the function of the others.

    `digits` has those values, oldest first, so that its last is for the tap `below`.
    """
    while (delay := top_delay(node)) >= below:
        low, high = split(node, delay)
        node = high if digits[below - 1 - delay] == "1" else low
    return node


def cube(digits: str) -> Bdd:
    """Return the function that is 1 on the windows that match a pattern of `0`, `1` and `-`."""
    node = constant(True)
    for delay, digit in enumerate(reversed(digits)):
        if digit != "-":
            node = tap(delay) & node if digit == "1" else ~tap(delay) & node
    return node


def count(node: Bdd, depth: int) -> int:
    """Count the windows of `depth` taps on which the function is 1."""
    n_variables = _oldest_delay() + 1
    # The library counts over all its variables, and each one outside the window doubles that count.
    return (node.sat_count(n_variables) << depth) >> n_variables


def least_window(node: Bdd, depth: int) -> str:
    """Find the first window, in binary order, on which a function is 1. There must be one."""
    return first_disagreement(node, constant(False), depth)


def first_disagreement(one: Bdd, other: Bdd, depth: int) -> str:
    """Find the first window on which two functions differ, without building their larger xor.

    They must differ, or the result means nothing. Their taps' delays must be less than `depth`.
    """
    digits = ["0"] * depth
    while (delay := max(top_delay(one), top_delay(other))) != TERMINAL:
        (one, one_high), (other, other_high) = split(one, delay), split(other, delay)
        if one == other:  # They agree where this tap is 0, so it must be 1.
            one, other, digits[-1 - delay] = one_high, other_high, "1"
    return "".join(digits)


def balanced_reduce(join: Callable[[_Item, _Item], _Item], items: list[_Item]) -> _Item:
    """Join neighbours, and then neighbouring results, and so on. That keeps partial BDDs small."""
    while len(items) > 1:
        joined = list(map(join, items[::2], items[1::2]))
        items = joined + items[2 * len(joined) :]  # An odd one out waits for the next round.
    return items[0]


def combine(
    operator: Literal["and", "or", "xor"], operands: Iterable[Bdd], work: Work | None = None
) -> Bdd:
    """Join any number of functions by one operator, pairing those whose top taps are close."""
    made, apply = (work or Work()).made, {"and": and_, "or": or_, "xor": xor}[operator]
    nodes = sorted(operands, key=top_delay) or [constant(operator == "and")]
    return balanced_reduce(lambda one, other: made(apply(one, other)), nodes)


class NodeTable(NamedTuple):
    """A BDD as plain data. Rows 0 and 1 are the constants, and children come before parents."""

    rows: list[tuple[int, int, int]]
    """For each node: its tap's delay, and the rows of its children for 0 and for 1."""
    root: int

    @property
    def delays(self) -> set[int]:
        """The delays of the taps on which it depends."""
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
    """As `from_node_table`, but return the function of every row."""
    nodes = list(leaves or (constant(False), constant(True)))
    variable = cache(variable)
    for delay, low, high in table.rows[2:]:
        nodes.append(variable(delay).ite(nodes[high], nodes[low]))
    return nodes
