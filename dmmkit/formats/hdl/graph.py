"""`Graph`: the gates and flip-flops of a design, before its clock and its reset are taken out.

A *net* is a wire of one bit, known by a number. What dmmkit cannot model, such as a latch, is kept
as a *fault* on the net that it drives, and is refused only if the machine turns out to read that
net. A `Word` is a port or a register with the names of its bits, and those names are the keys of
`inputs`, `outputs` and `stored`. Every method takes time linear in the number of gates.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Literal, NamedTuple

from dmmkit.automata.design import Word

Net = int
ZERO, ONE = 0, 1
TRI_STATE = "{} is a tri-state signal, which dmmkit cannot model"
"""The fault on a net that the design may leave floating, or that the outside may drive."""
Operator = Literal["and", "or", "xor", "not"]


class FlipFlop(NamedTuple):
    following: Net
    """Its value after the clock's edge."""
    clock: Net | None = None
    """None in a netlist that has one clock and does not name it."""
    on_rising_edge: bool = True
    initial: int | None = None
    overrides: Mapping[Net, Net] = {}
    """Each net that forces it without waiting for the clock, with the net of the forced value."""


@dataclass
class Graph:
    module: str
    ports: list[Word] = field(default_factory=list)
    inputs: dict[str, Net] = field(default_factory=dict)
    outputs: dict[str, Net] = field(default_factory=dict)
    gates: dict[Net, tuple[Operator, tuple[Net, ...]]] = field(default_factory=dict)
    flip_flops: dict[Net, FlipFlop] = field(default_factory=dict)
    registers: list[Word] = field(default_factory=list)
    stored: dict[str, Net] = field(default_factory=dict)
    temporaries: set[str] = field(default_factory=set)
    """The variables that are registers only if an output depends on their old values."""
    names: dict[Net, str] = field(default_factory=dict)
    conditions: dict[Net, str] = field(default_factory=dict)
    """The text by which a diagram may show a net, in place of its gates."""
    latches: dict[Net, Net] = field(default_factory=dict)
    """For each latch, the net that opens it. Its gate is that of the open latch."""
    parameters: dict[str, str] = field(default_factory=dict)
    neighbours: Sequence[str] = ()
    """The paths of the files that were read unasked, for what the design lacked."""
    gap: str = ""
    """If a part is unread, such as a missing module, the sentence that refuses the whole design."""
    from_gaps: dict[str, Net] = field(default_factory=dict)
    """The named nets with no driver, such as that part's outputs. Where `--state` picks some
    registers to read alone, these nets become inputs of their machine."""
    faults: dict[Net, str] = field(default_factory=dict)
    """The sentence that refuses a net. `{}` stands for its name."""

    def __post_init__(self) -> None:
        self._unused = count(-1, -1)  # A file's own nets are positive.

    def refusal(self, net: Net, named_after: Net) -> str:
        """The sentence that refuses a net with a fault, or with no driver."""
        name = self.names.get(named_after, "a signal")
        return self.faults.get(net, "nothing drives {}").replace("{}", name, 1) + "."

    def cut_out_tri_states(self) -> None:
        """Treat each named tri-state net as the output of a part that could not be read."""
        for net, fault in list(self.faults.items()):
            if fault.startswith(TRI_STATE) and net in self.names:
                self.gap = self.gap or self.refusal(net, named_after=net)
                self.from_gaps[self.names[net]] = net
                self.gates.pop(net, None)
                del self.faults[net]

    def new_net(self) -> Net:
        return next(self._unused)

    def gate(self, operator: Operator, *operands: Net) -> Net:
        self.gates[net := self.new_net()] = operator, operands
        return net

    def choice(self, select: Net, low: Net, high: Net) -> Net:
        """Add a multiplexer."""
        unselected = self.gate("and", self.gate("not", select), low)
        return self.gate("or", self.gate("and", select, high), unselected)

    def cone(self, roots: Iterable[Net], known: Mapping[Net, int]) -> list[Net]:
        """List the nets that the `roots` depend on, each after its operands unless they loop.

        The `known` nets are constants, so they are left out, and so is what only they read.
        """
        seen, order = set(known), []
        stack = [(net, False) for net in roots]
        while stack:
            net, is_ready = stack.pop()
            if is_ready:
                order.append(net)
            elif net not in seen:
                seen.add(net)
                stack.append((net, True))
                if net in self.gates:
                    stack += [(operand, False) for operand in self.gates[net][1]]
        return order

    def constants(
        self, given: Mapping[Net, int], roots: Iterable[Net] | None = None
    ) -> dict[Net, int]:
        """Find the nets whose values follow from the `given` ones, whatever the others are.

        With `roots`, look only at the nets that those depend on.
        """
        known = {ZERO: 0, ONE: 1, **given}
        for net in self.cone(self.gates if roots is None else roots, given):
            if net in self.gates:
                operator, operands = self.gates[net]
                values = [known[operand] for operand in operands if operand in known]
                controlling = int(operator == "or")  # One such operand decides an and or an or.
                if operator in ("and", "or") and controlling in values:
                    known[net] = controlling
                elif len(values) == len(operands):
                    parity = (sum(values) + (operator == "not")) % 2
                    known[net] = parity if operator in ("xor", "not") else int(operator == "and")
        return known

    def after_edge(self, net: Net, known: Mapping[Net, int]) -> Net | None:
        """Add gates for a net's value after the clock's edge, unless an input has a say in it."""
        later: dict[Net, Net] = {}
        for each in self.cone([net], known):
            if each in self.flip_flops:
                later[each] = self.flip_flops[each].following
            elif each in self.gates and each not in self.faults:
                operator, operands = self.gates[each]
                later[each] = self.gate(operator, *(later.get(n, n) for n in operands))
            else:
                return None
        return later.get(net)

    def origin(self, net: Net, known: Mapping[Net, int]) -> tuple[Net, bool]:
        """Follow a net back through buffers and inverters, and say whether they invert it."""
        is_inverted, seen = False, set()
        while net in self.gates and net not in known and net not in seen:
            seen.add(net)
            operator, operands = self.gates[net]
            unknown = [operand for operand in operands if operand not in known]
            # `known` is from `constants`, so an `and` or an `or` passes on a lone unknown operand.
            if len(unknown) != 1 or (operator == "xor" and len(operands) > 1):
                break
            net, is_inverted = unknown[0], is_inverted != (operator == "not")
        return net, is_inverted
