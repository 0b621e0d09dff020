"""Counting the states of a function's minimal machine, with or without building it.

The function's own machine has a state for each *window* of its last `depth` inputs, of which the
newest `order` matter. Building the minimal one costs depth × states, whatever the function.
Counting on binary decision diagrams (BDDs) does not mind the number of states, but blows up on some
functions whose machines are small. So a short attempt to build comes first, then counting, and then
building up to the limits. On BDDs, `f.apply_forall(op, g, v)` is "for all values of v, f op g".
"""

from oxidd.util import BooleanOperator

from dmmkit import limits, logic
from dmmkit.errors import LimitError
from dmmkit.logic import bdd
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.groups import failing_groups, first_group

# The first attempt at building stops at this many states, or at this much work (depth × states),
# so that it wastes only a fraction of a second.
_QUICK_STATES = 2**22
_QUICK_STEPS = 2**24


def minimal_size(function: MappingFunction) -> int:
    """Return the exact count, or raise a `LimitError` that says why neither method gives it."""
    function = function.with_window(function.order)
    # A failing group is two windows that differ only in the oldest input, and have the same value.
    if first_group(failing_groups(function)) is None:  # With none, no two states can merge.
        return function.n_states
    if function.built is None:
        raise LimitError("Counting them needs a decision diagram (BDD), and this one is too large.")
    if machine := logic.build.minimal_within(function, _QUICK_STATES, _QUICK_STEPS):
        return machine.n_states
    try:
        return count_classes(function)
    except LimitError as error:
        advice = f"Counting its states failed too. {error}"
    return logic.build.minimal_automaton(function, advice).n_states


@bdd.limited(limits.PAIR_NODES)
def count_classes(function: MappingFunction) -> int:
    """Build the relation "these two windows are equivalent", and count each class's least window.

    Two windows agree on all strings shorter than 2m if they agree on those shorter than m, both now
    and after any m inputs. So log(depth) doublings reach every string that matters.
    """
    depth = function.depth
    pairs = bdd.scratch_manager(limits.PAIR_NODES.value, 2 * depth)
    work = bdd.Work("Counting states on BDDs", scratch=pairs)
    leaves = pairs.false(), pairs.true()

    def number(delay: int, side: int) -> int:
        """Number the variables of the two windows alternately, with the oldest on top."""
        return 2 * (depth - 1 - delay) + side

    ours, theirs = ([pairs.var(number(delay, side)) for delay in range(depth)] for side in (0, 1))
    our_value = bdd.from_node_table(function.node_table, ours.__getitem__, leaves)
    alike = our_value.equiv(bdd.from_node_table(function.node_table, theirs.__getitem__, leaves))
    # `alike` holds of two windows that agree on all strings shorter than `span`. `inputs` is the
    # conjunction of their `span` newest variables, and `same_inputs` says that they match there.
    span, same_inputs, inputs = 1, pairs.true(), pairs.true()
    while span < depth:
        work.made(alike)  # This raises `LimitError` once the diagrams have cost too much.
        for delay in range(span // 2, span):
            same_inputs = ours[delay].equiv(theirs[delay]) & same_inputs
            inputs = ours[delay] & theirs[delay] & inputs
        # After `span` common inputs, each window's bits have moved `span` places further back.
        step_back = Bdd.make_substitution(
            (number(delay, side), bits[delay - span])
            for delay in range(span, depth)
            for side, bits in enumerate((ours, theirs))
        )
        alike &= same_inputs.apply_forall(BooleanOperator.IMP, alike, inputs).substitute(step_back)
        pairs.gc()
        span *= 2
    # A window is the least of its class if no window that is less, as a number, is alike.
    theirs_is_less, their_bits = pairs.false(), pairs.true()
    for our_bit, their_bit in zip(ours, theirs, strict=True):
        theirs_is_less = our_bit.equiv(their_bit).ite(theirs_is_less, our_bit)
        their_bits = their_bit & their_bits
    least = ~alike.apply_exists(BooleanOperator.AND, theirs_is_less, their_bits)
    return least.sat_count(2 * depth) >> depth  # The other window's variables are free.
