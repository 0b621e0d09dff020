"""Finding a design's clock and its resets, and the state in which reset leaves it.

Reset is first simulated with every register and every other input unknown. What becomes known then
is *settled*, and holds whatever those do. The other registers get their values from one real run,
so that the start is a state that the hardware can be in.

A *net* is a wire of one bit, and `known` gives the nets that are constant. The *overrides* of a
flip-flop are the nets that set or clear it at once, without waiting for the clock. `held`
gives the values of the resets and the tied inputs. `graph.from_gaps` has the nets that nothing
drives, and `source.design` has the user's options, such as `--clock`. A flip-flop is known by
the net of its value, and `following` is the net of its next value, with its overrides applied.
`graph.constants` finds the nets that given values force, and `graph.cone` those that a net reads.
"""

import re
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from dmmkit.automata.design import Reset, Word
from dmmkit.errors import FileError, UsageError
from dmmkit.formats.design_options import NotInDesign
from dmmkit.formats.hdl.graph import Graph, Net
from dmmkit.formats.source import Source

# Such as clk, sys_clock, aclk and clk_i.
_CLOCK = re.compile(r"(?:\w+_)?[aihp]?(?:clk|clock|ck)(?:_i|_in)?", re.IGNORECASE)
# A reset's name is an optional owner such as `wb_`, a prefix, `rst` or `reset`, and suffixes. So
# rst, resetn, i_rst_n, aresetn, PRESETn and wb_rst_i are resets. first, burst and preset are not.
_RESET = re.compile(
    r"(?:(?P<owner>\w+?)_)??(?:i_|in_|io_|n_|sys_?|a?sync_|[ahinst]{1,2}|p(?=resetn))?"
    r"(?:rst|reset)(?:_?[nbli]|_in|_pad|_a?sync|_low|_[aps]n?)*",
    re.IGNORECASE,
)
# Reset is simulated for as many cycles as pass over this many gates, which takes a tenth of a
# second. Even a large design gets a few cycles, for values to pass down a pipeline.
_SETTLING_GATES, _FEWEST_CYCLES = 2**16, 8


def clock_of(
    graph: Graph, stored: Mapping[str, Net], known: Mapping[Net, int], source: Source, is_part: bool
) -> tuple[str | None, bool]:
    """Return the signal that clocks these bits, and whether on its rising edge, or refuse them.

    The clock must be an input. If `--state` picks a part (`is_part`), the rest may make its clock.
    """
    allowed = {net: name for name, net in graph.inputs.items()}
    if is_part:
        allowed = graph.names | {net: name for name, net in graph.stored.items()} | allowed
    asked = source.design.clock
    if asked is not None and asked not in allowed.values():
        raise NotInDesign("clock", asked, "input", graph.inputs)
    edges: dict[tuple[str, bool], str] = {}
    for bit, net in stored.items():
        flip_flop = graph.flip_flops[net]
        if flip_flop.clock is not None and flip_flop.clock not in known:
            clock, is_inverted = graph.origin(flip_flop.clock, known)
            if clock not in allowed:
                name = graph.names.get(flip_flop.clock, "a gate")
                raise source.error(
                    f"{bit} is clocked by {name}, which is no input. dmmkit models one clock, "
                    "neither gated nor divided. --tie can hold a gate open."
                )
            edges.setdefault((allowed[clock], is_inverted != flip_flop.on_rising_edge), bit)
    if len(edges) > 1:
        listed = ", ".join(
            f"{'posedge' if rising else 'negedge'} {name} for {bit}"
            for (name, rising), bit in edges.items()
        )
        raise source.error(
            f"the design has several clocks ({listed}), and dmmkit models one edge of one clock. "
            "--state REGISTER reads one register alone."
        )
    if edges:
        [(name, rising)] = edges
        if asked not in (None, name):
            raise source.error(f"the registers are clocked by {name}, not by {asked}.")
        return name, rising
    # A netlist that names no clock may still have a port for it, which nothing reads.
    read = {net for _, operands in graph.gates.values() for net in operands}
    read |= {*graph.outputs.values(), *(each.following for each in graph.flip_flops.values())}
    unread = (name for name, net in graph.inputs.items() if net not in read)
    return asked or next(filter(_CLOCK.fullmatch, unread), None), True


def resets_of(
    graph: Graph, known: Mapping[Net, int], source: Source, chosen: Sequence[Word]
) -> list[Reset]:
    """The resets: those that the user names, or those with a usual name, or the asynchronous one.

    An input that is not taken for a reset stays an input, and all that it does is modelled.
    `chosen` has the registers of `--state`, if any.
    """
    levels = _asynchronous_inputs(graph, known)
    if source.design.resets:
        return [_asked_for(graph, text, levels) for text in source.design.resets if text != "none"]
    free = {name: net for name, net in graph.inputs.items() if net not in known}
    usual = [found for name in free if (found := _RESET.fullmatch(name))]
    # Beside `rst`, a name with an owner, such as `count_rst`, is a reset only if asynchronous.
    names = [each[0] for each in usual if not each["owner"] or free[each[0]] in levels]
    names = names or [each[0] for each in usual] or [n for n, net in free.items() if net in levels]
    has_plain_name = any(each[0] in names and not each["owner"] for each in usual)
    if len(names) > 1 and chosen and not has_plain_name:  # Each clock may have a reset of its own.
        flip_flops = (graph.flip_flops[graph.stored[bit]] for word in chosen for bit in word.bits)
        read = set(graph.cone([flip_flop.following for flip_flop in flip_flops], known))
        names = [name for name in names if free[name] in read] or names
    if len(names) > 1 and not has_plain_name:
        raise _which_reset(source, names)
    own = {graph.stored[bit] for word in chosen or graph.registers for bit in word.bits}
    resets, effects = [], {}
    for name in names:  # A synchronous reset is active at the level that settles more registers.
        net = free[name]
        low, high = (settled(graph, {**known, net: level})[0] for level in (0, 1))
        if net in levels or len(low) != len(high):
            level = levels.get(net, int(len(high) > len(low)))
            resets.append(Reset(name, level, is_asynchronous=net in levels))
            effects[name] = {each for each in (high if level else low).items() if each[0] in own}
    # Resets are taken to act alike. One that does less than another stays an input.
    whole = [reset for reset in resets if all(effects[reset.name] >= e for e in effects.values())]
    if resets and not whole:
        raise _which_reset(source, list(effects))
    return whole


def _which_reset(source: Source, names: Sequence[str]) -> FileError:
    return source.error(
        f"the reset could be {' or '.join(names)}. Name it with --reset NAME, with ~NAME if it is "
        "active low, or keep them all as inputs with --reset none."
    )


def _asynchronous_inputs(graph: Graph, known: Mapping[Net, int]) -> dict[Net, int]:
    """The inputs that set or clear a flip-flop without the clock, each with its active level."""
    levels: dict[Net, int] = {}
    for net in dict.fromkeys(net for each in graph.flip_flops.values() for net in each.overrides):
        for source in set(graph.inputs.values()).intersection(graph.cone([net], known)):
            for level in (0, 1):
                if graph.constants({source: level}, [net]).get(net):
                    levels.setdefault(source, level)
    return levels


def _asked_for(graph: Graph, text: str, asynchronous: Mapping[Net, int]) -> Reset:
    name, level = text.lstrip("~!"), int(text[:1] not in ("~", "!"))
    if name not in graph.inputs:
        raise NotInDesign("reset", name, "input", graph.inputs)
    if asynchronous.get(graph.inputs[name], level) != level:
        raise UsageError(f"{name} is active {'low: write ~' if level else 'high: write '}{name}.")
    return Reset(name, level, graph.inputs[name] in asynchronous)


def apply_overrides_at_edge(graph: Graph, known: Mapping[Net, int]) -> bool:
    """Where one register sets or clears another at once, have both change on the same edge.

    Return whether any gates were added.
    """
    flip_flops, n_gates = graph.flip_flops, len(graph.gates)
    if len({(each.clock, each.on_rising_edge) for each in flip_flops.values()}) > 1:
        return False  # The edge of one is not the edge of the other.
    overrides = {net for flip_flop in flip_flops.values() for net in flip_flop.overrides}
    later = {net: graph.after_edge(net, known) for net in sorted(overrides)}
    for stored, flip_flop in flip_flops.items():
        following = flip_flop.following
        for net, forced in flip_flop.overrides.items():
            if (is_active := later[net]) is not None and forced in known:
                following = graph.choice(is_active, following, forced)
        flip_flops[stored] = flip_flop._replace(following=following)
    return len(graph.gates) > n_gates


class Start(NamedTuple):
    values: dict[Net, int]
    """The flip-flops' values. One that is left out starts at 0."""
    is_set: set[Net]
    """The flip-flops that have an initial value, or that reset settles."""
    restless: set[Net]
    """The flip-flops that keep changing however long reset is held."""
    reset_cycles: int = 1
    """A reset of so many cycles leaves these values."""
    unsettled: Container[Net] = ()
    """The flip-flops whose values may depend on the other inputs during reset."""


def at_power_on(graph: Graph) -> Start:
    initial = {net: f.initial for net, f in graph.flip_flops.items() if f.initial is not None}
    return Start(initial, set(initial), set())


def after_reset(graph: Graph, held: Mapping[Net, int]) -> Start:
    """Simulate one real reset, with 0 on the other inputs and for missing initial values.

    It lasts until nothing changes. If some flip-flops never stop, it is the shortest reset that
    settles the others.
    """
    certain, n_cycles = settled(graph, held)
    is_set = at_power_on(graph).is_set | certain.keys()
    if len(certain) == len(graph.flip_flops):
        return Start(certain, is_set, set(), max(n_cycles, _FEWEST_CYCLES))
    inputs = dict.fromkeys([*graph.inputs.values(), *graph.from_gaps.values()], 0) | {**held}
    still, unsettled = graph.constants(held), graph.flip_flops.keys() - certain.keys()
    following = {  # Only an override can change a flip-flop whose clock is held.
        net: net if flip_flop.clock in still and net not in certain else flip_flop.following
        for net, flip_flop in graph.flip_flops.items()
    }
    states = [{net: flip_flop.initial or 0 for net, flip_flop in graph.flip_flops.items()}]
    for _ in range(n_cycles + _FEWEST_CYCLES + _SETTLING_GATES // max(len(graph.gates), 1)):
        known = graph.constants(inputs | states[-1], following.values())
        states.append({net: known.get(each, states[-1][net]) for net, each in following.items()})
        if states[-1] == states[-2]:
            enough = len(states) + n_cycles + _FEWEST_CYCLES
            return Start(states[-1], is_set, set(), enough, unsettled)
    start, *later = states[max(n_cycles, 1) :]
    restless = {net for net in start if any(state[net] != start[net] for state in later)}
    return Start(start, is_set, restless, max(n_cycles, 1), unsettled)


def settled(graph: Graph, held: Mapping[Net, int]) -> tuple[dict[Net, int], int]:
    """The flip-flops' values that some inputs force from any state, and the cycles that takes."""
    state: dict[Net, int] = {}
    known, n_cycles = dict(held), 0
    while True:
        waiting = {net: f.following for net, f in graph.flip_flops.items() if net not in state}
        known = graph.constants(known | state, waiting.values())
        if not (found := {net: known[d] for net, d in waiting.items() if d in known}):
            return state, n_cycles
        state, n_cycles = state | found, n_cycles + 1
