"""Writing a table of transitions as a Verilog module: a register of named states, and its logic.

By default the logic is a `case` over the states, with a `case` over the inputs in each, so the text
is linear in the transitions. A missing transition leads an acceptor to its dead state, and is a
don't-care (x) in any other machine.
"""

from collections.abc import Iterator

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.machine import Move
from dmmkit.data import symbol_sets
from dmmkit.formats.verilog.ports import Interface, constant, number, span
from dmmkit.logic.state_codes import StateCodes
from dmmkit.support.phrases import counted

# A one-hot code of more bits is written as a shift, or the text would be quadratic in the states.
_WIDEST_SPELLED = 32
_TIMING = {
    "mealy": "{y} may follow {u} within the cycle: read it before the clock's edge.",
    "moore": "{y} depends on the state alone, and changes after the clock's edge.",
    "dfa": "{y} says whether the inputs so far, the present {u} included, are accepted.",
}


class StateModule:
    """Yields a module's lines. Each written state gets a code, then an acceptor's dead state."""

    def __init__(self, machine: Automaton, interface: Interface, encoding: str) -> None:
        self.machine, self.interface = machine, interface
        self.inputs, self.outputs, scope = interface.inputs, interface.outputs, interface.scope
        limits.LISTED_ROWS.check(machine.edges.size, "The module would list {} transitions")
        self.size = machine.counted_states
        self.codes = StateCodes(machine.names[: self.size], encoding)
        self.encoding, self.width = self.codes.title, self.codes.width
        self.state, self.next = scope.new("state"), scope.new("next")
        self.names = [scope.new(machine.names[state], "S_") for state in range(self.size)]

    def lines(self, equations: Iterator[str] | None = None) -> Iterator[str]:
        """Yield the module. Lines of `equations`, if given, take the place of the `case` blocks."""
        machine, interface = self.machine, self.interface
        start, kind = self.names[machine.start], "reg" if equations is None else "wire"
        states = counted(self.size, "state")
        yield f"// {machine.title} of {states}, in {self.encoding} encoding."
        yield "// " + _TIMING[machine.kind].format(u=self.inputs.text, y=self.outputs.text)
        yield from interface.reset_notes()
        if machine.has_dont_cares and equations is None:
            yield "// An x is a don't-care, which synthesis is free to choose."
        yield from interface.heading(kind)
        yield from self.inputs.definitions() + self.outputs.definitions()
        for state, name in enumerate(self.names):
            is_wide = self.encoding == "one-hot" and self.width > _WIDEST_SPELLED
            code = f"{self.width}'d1 << {state}" if is_wide else number(self.codes[state])
            yield constant(name, self.width, code, machine.names[state])
        yield ""
        yield f"  reg {span(self.width)}{self.state};"
        yield f"  {kind} {span(self.width)}{self.next};"
        yield ""
        # In SystemVerilog, a value in the declaration would not wake the `always @*` blocks.
        yield f"  initial {self.state} = {start};"
        yield from interface.clocked([(self.state, start, self.next)])
        yield ""
        yield from self._cases() if equations is None else equations
        yield "endmodule"

    def _cases(self) -> Iterator[str]:
        machine = self.machine
        # The fallback is the next state wherever the `case` gives none.
        if machine.is_partial:
            fallback = self.names[-1] if machine.is_acceptor else f"{self.width}'bx"
        else:  # Only a code that is no state's, or no symbol's, comes here.
            fallback = self.names[machine.start]
        blank = "x" if machine.has_dont_cares else "0"
        no_output = f"{self.outputs.text} = {self.outputs.width}'b{blank};"
        yield "  always @* begin"
        yield f"    {self.next} = {fallback};"
        if machine.outputs_on_transitions:
            yield f"    {no_output}"
        yield f"    case ({self.state})"
        for state in range(machine.written_states):
            yield from self._transitions(state)
        yield from ("      default: ;", "    endcase", "  end")
        if not machine.outputs_on_transitions:
            yield ""
            yield "  always @*"
            yield f"    case ({self.next if machine.is_acceptor else self.state})"
            for state, name in enumerate(self.names):
                if (output := machine.output(state)) is not None:
                    yield f"      {name}: {self.outputs.text} = {self.outputs.value(output)};"
            yield from (f"      default: {no_output}", "    endcase")

    def _transitions(self, state: int) -> Iterator[str]:
        """Yield one state's branch. Inputs that have the same action share a line."""
        labels: dict[str, list[str]] = {}
        for move in self.machine.moves(state):
            labels.setdefault(self._action(move), []).append(move.symbol)
        covered = sum(symbol_sets.size_of(label) for each in labels.values() for label in each)
        is_full = covered == 1 << self.inputs.width
        if is_full and len(labels) == 1:
            yield f"      {self.names[state]}: {next(iter(labels))}"
        elif labels:
            has_cubes = any(map(symbol_sets.has_sets, labels.values()))
            keyword = "casez" if has_cubes else "case"  # In a casez, ? matches either bit.
            yield f"      {self.names[state]}: {keyword} ({self.inputs.text})"
            for action, each in labels.items():
                yield f"        {', '.join(self.inputs.value(s, '?') for s in each)}: {action}"
            yield from ("        default: ;", "      endcase")

    def _action(self, move: Move) -> str:
        parts = []
        if isinstance(move.target, int):  # It is None where the next state is left open.
            parts.append(f"{self.next} = {self.names[move.target]};")
        if move.output is not None:
            parts.append(f"{self.outputs.text} = {self.outputs.value(move.output)};")
        return parts[0] if len(parts) == 1 else f"begin {' '.join(parts)} end"
