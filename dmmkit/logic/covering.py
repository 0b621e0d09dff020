"""The covering problem of two-level minimization: choose the fewest columns that cover every row.

In the *chart*, a column is a candidate term, and a row is a case that some chosen term must cover.
A row is held as an integer with a bit for each column that covers it, and `transposed` gives each
column likewise. Of the covers with the fewest columns, the one of least total cost is wanted.

Removing essential columns and dominated rows and columns settles most charts that people make. What
is left gets a greedy cover, which the integer programming solver HiGHS then improves or proves
least, within a limit. Its linear bound is nearly tight here; a MaxSAT solver took ten times longer.
"""

from collections.abc import Sequence
from functools import reduce
from heapq import heapify, heappop, heappush
from operator import and_, or_

from dmmkit import limits
from dmmkit.logic.primes import transposed
from dmmkit.support.bit_sets import set_bits

# The solver's first branch costs as much as this many later ones, so it is not started for fewer.
_FEWEST_BRANCHES = 200
_MOST_BRANCHES = 2**30  # The solver holds this option in 32 bits.
_BASIS_CELLS_PER_STEP = 64  # So many cells of the simplex basis count as one entry of the chart.
_OPTIONS = {
    "output_flag": False,
    "mip_rel_gap": 0.0,
    # On charts these take most of the time, and plain branching ends sooner without them.
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_allow_restart": False,
    "mip_pscost_minreliable": 0,
    "mip_pool_soft_limit": 1,
}


def least_cover(rows: list[int], costs: Sequence[int]) -> tuple[list[int], bool]:
    """Return the chosen columns, and whether they are proved to be a least cover."""
    chosen, rows = _reduced(rows, costs)
    if not rows:
        return chosen, True
    rest, exact = _greedy(rows, costs), False
    # Each branch goes over the chart's entries, and over a simplex basis that grows with rows².
    branch_cost = sum(row.bit_count() for row in rows) + len(rows) ** 2 // _BASIS_CELLS_PER_STEP
    branches = limits.CHART_STEPS.value // branch_cost
    if branches >= _FEWEST_BRANCHES:
        rest, exact = _branched(rows, costs, rest, branches)
    return chosen + rest, exact


def _reduced(rows: list[int], costs: Sequence[int]) -> tuple[list[int], list[int]]:
    """Return columns that some least cover has, and the chart that is left to cover."""
    chosen: list[int] = []
    before = None
    while rows != before:
        before = rows
        # A column is essential if it alone covers some row.
        essential = reduce(or_, (row for row in rows if row.bit_count() == 1), 0)
        chosen += set_bits(essential)
        rows = sorted({row for row in rows if not row & essential})
        # A row can go if it has all the columns of another, since covering that covers it too.
        columns, implied = transposed(rows), 0
        for position, row in enumerate(rows):
            supersets = reduce(and_, (columns[column] for column in set_bits(row)))
            implied |= supersets ^ (1 << position)
        rows = [row for position, row in enumerate(rows) if not implied >> position & 1]
        # A column can go if another covers all its rows at no greater cost.
        kept = ~0  # Every column.
        for column, covered in transposed(rows).items():
            rivals = reduce(and_, (rows[row] for row in set_bits(covered)), kept) ^ (1 << column)
            if any(costs[rival] <= costs[column] for rival in set_bits(rivals)):
                kept ^= 1 << column
        rows = [row & kept for row in rows]
    return chosen, rows


def _greedy(rows: Sequence[int], costs: Sequence[int]) -> list[int]:
    """Keep taking the column that covers the most rows that are left, and then drop any spare one.

    A row that few columns cover counts for more: its weight is one over their number.
    """
    columns, left = transposed(rows), (1 << len(rows)) - 1
    need = [1 / row.bit_count() for row in rows]

    def rank(column: int) -> tuple[float, int, int]:
        return -sum(need[row] for row in set_bits(columns[column] & left)), costs[column], column

    queue, chosen = list(map(rank, columns)), 0
    heapify(queue)
    while left:
        stale = heappop(queue)  # Ranks only get worse, so one that is still true is the best.
        _, _, column = stale
        if (fresh := rank(column)) == stale:
            chosen |= 1 << column
            left &= ~columns[column]
        else:
            heappush(queue, fresh)
    for column in sorted(set_bits(chosen), key=lambda column: -costs[column]):
        if all((rows[row] & chosen).bit_count() > 1 for row in set_bits(columns[column])):
            chosen ^= 1 << column
    return list(set_bits(chosen))


def _branched(
    rows: Sequence[int], costs: Sequence[int], known: list[int], branches: int
) -> tuple[list[int], bool]:
    """Improve on a `known` cover by branch and bound, and say if the result is proved least."""
    import highspy

    columns = transposed(rows)
    solver, cheapest = highspy.Highs(), min(costs[column] for column in columns)
    for option, value in (_OPTIONS | {"mip_max_nodes": min(branches, _MOST_BRANCHES)}).items():
        solver.setOptionValue(option, value)
    # One column more outweighs all that the costs of a cover can differ by.
    weight = len(known) * (max(costs[column] for column in columns) - cheapest) + 1
    # Each row needs a sum of at least 1, and each column is a whole number from 0 to 1.
    # HiGHS takes a count, lower and upper bounds, and the entries, which come with the columns.
    solver.addRows(len(rows), [1] * len(rows), [highspy.kHighsInf] * len(rows), 0, [], [], [])
    for position, (column, mask) in enumerate(columns.items()):
        covered = list(set_bits(mask))
        cost, lower, upper, entries = weight + costs[column] - cheapest, 0, 1, [1.0] * len(covered)
        solver.addCol(cost, lower, upper, len(covered), covered, entries)
        solver.changeColIntegrality(position, highspy.HighsVarType.kInteger)
    first_guess = [float(column in known) for column in columns]
    solver.setSolution(len(columns), list(range(len(columns))), first_guess)
    try:
        solver.run()
    finally:  # A forked child would wait for ever on the solver's threads, which it does not have.
        solver.resetGlobalScheduler(True)
    values = solver.getSolution().col_value
    found = [column for column, value in zip(columns, values, strict=True) if round(value)]
    return found, solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
