"""The size of a function's minimal machine, built or not.

Building costs depth × states, whatever the function. Counting on BDDs does not mind the number of
states, but blows up on some functions whose machines are small. Each covers for the other.
"""

from oxidd.util import BooleanOperator

from dmmkit import limits, logic
from dmmkit.errors import LimitError
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.groups import failing_groups, first_group

_QUICK_STATES, _QUICK_STEPS = 2**22, 2**24  # A fraction of a second of building.


def minimal_size(function: MappingFunction) -> int:
    """The exact count, or a `LimitError` that says why neither method gives it."""
    function = function.with_window(function.order)
    if first_group(failing_groups(function)) is None:
        return function.n_states
    if function.built is None:
        raise LimitError("Counting them needs a decision diagram (BDD), and this one is too large.")
    machine = logic.build.minimal_within(function, _QUICK_STATES, _QUICK_STEPS)
    if machine is None:
        try:
            return count_classes(function)
        except LimitError as error:
            machine = logic.build.minimal_within(
                function, limits.TRANSITIONS.value // 2, limits.BUILD_STEPS.value
            )
            if machine is None:
                raise LimitError(
                    f"It is too big to build ({limits.TRANSITIONS.variable}, "
                    f"{limits.BUILD_STEPS.variable}), and counting failed too. {error}"
                ) from None
    return machine.n_states


@bdd.limited(limits.PAIR_NODES)
def count_classes(function: MappingFunction) -> int:
    """Form "these two windows are equivalent" and count the windows least in their classes.

    Windows agree on all strings shorter than 2m when they agree on those shorter than m, now and
    after any m inputs. So log(depth) doublings reach every string that matters.
    """
    depth = function.depth
    pairs = bdd.scratch_manager(limits.PAIR_NODES.value, 2 * depth)
    work = bdd.Work("Counting states on BDDs", scratch=pairs)
    leaves = pairs.false(), pairs.true()

    def number(delay: int, side: int) -> int:
        return 2 * (depth - 1 - delay) + side

    ours, theirs = ([pairs.var(number(delay, side)) for delay in range(depth)] for side in (0, 1))
    alike = bdd.from_node_table(function.node_table, ours.__getitem__, leaves).equiv(
        bdd.from_node_table(function.node_table, theirs.__getitem__, leaves)
    )
    span, same_inputs, inputs = 1, pairs.true(), pairs.true()
    while span < depth:
        work.made(alike)
        for delay in range(span // 2, span):
            same_inputs = ours[delay].equiv(theirs[delay]) & same_inputs
            inputs = ours[delay] & theirs[delay] & inputs
        step_back = Bdd.make_substitution(
            (number(delay, side), taps[delay - span])
            for delay in range(span, depth)
            for side, taps in enumerate((ours, theirs))
        )
        alike &= same_inputs.apply_forall(BooleanOperator.IMP, alike, inputs).substitute(step_back)
        pairs.gc()
        span *= 2
    theirs_is_less, their_taps = pairs.false(), pairs.true()
    for our_tap, their_tap in zip(ours, theirs, strict=True):
        theirs_is_less = our_tap.equiv(their_tap).ite(theirs_is_less, our_tap)
        their_taps = their_tap & their_taps
    least = ~alike.apply_exists(BooleanOperator.AND, theirs_is_less, their_taps)
    return least.sat_count(2 * depth) >> depth
