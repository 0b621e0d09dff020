"""Writing a self-checking testbench, which sees only the ports and so suits any design.

A *word* is a sequence of inputs, one for each clock cycle. A *design* is a module that was read
from a hardware file.

For each transition it resets, goes to the transition's state by a shortest word, takes the
transition, and goes on with words that tell the state entered from every other (the second phase of
the Wp method). So a wrong next state is caught as surely as a wrong output. Finding those words
takes a search for each pair of states, so it is cut short on large machines, and the testbench's
first line says what it does check.
"""

import random
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from dmmkit import limits
from dmmkit.automata import cubes
from dmmkit.automata.machine import Machine, Move
from dmmkit.data.symbol_sets import Cube
from dmmkit.formats.source import Unfit
from dmmkit.formats.verilog.ports import Interface, Port
from dmmkit.support.budget import Budget, OutOfBudget
from dmmkit.support.phrases import counted

Inputs = tuple[str, ...]

# Work is counted in steps of arithmetic, and one step of a machine in Python takes about this many.
_STEP = 3000
# The search for words that tell states apart stops at this much work, which is a few seconds.
_SEPARATING_WORK = 2e9
# A function or a circuit with more transitions than this gets random words, as taking every
# transition would make the testbench far larger than the design.
_MOST_EXPLORED = 2**14
_RANDOM_WORDS = 4  # Several words, so that the reset is tested from several states.
_RANDOM_LENGTH = 1000  # Long enough to fill most delay lines, and still quick to simulate.
_LONGEST_NUMBER = 1024  # Longer strings of bits are split, as simulators limit a token's length.


def lines(
    machine: Machine, bench: Interface, tested: Interface, trace: Inputs | None = None
) -> Iterator[str]:
    """Yield a testbench, which has the signals of `bench`, for a module with the `tested` ports.

    `bench` has a plain clock and reset, unlike some designs. A `trace` is the only word tried.
    """
    inputs, outputs, scope = bench.inputs, bench.outputs, bench.scope
    if trace:
        words, claim = [trace], f"one run of {counted(len(trace), 'cycle')}"
    elif not (tested.resets or tested.has_idle_clock):
        # Each word needs a new start, unless the clock is idle because there are no registers.
        raise Unfit("needs a reset for a testbench, and this design has none.")
    elif not machine.is_symbolic or machine.n_states * 2**inputs.width <= _MOST_EXPLORED:
        words, claim = _TestWords(machine).words()
    else:
        words, claim = _random_words(inputs), "random inputs, as the transitions are too many"
    if machine.kind == "moore":  # One more cycle shows the last state's output.
        words = [(*word, word[-1]) for word in words]
    longest = max(map(len, words), default=1)
    # These are the testbench's own identifiers, which must differ from those of the ports.
    check, dut, length, given, wanted, cycle, bit = map(
        scope.new, ("check", "dut", "length", "given", "wanted", "cycle", "index")
    )
    seen, expected, reset_cycles = map(scope.new, ("seen", "expected", "RESET_CYCLES"))
    clock, reset = bench.clock, bench.reset
    # With no input port, the assignments go to a variable that is overwritten before it is read.
    driven = inputs.text if inputs.names else seen
    module, connections = tested.instance(bench)
    yield f"// Prints PASS, or stops at the first FAIL. It checks {claim}."
    yield f"module {bench.module}_tb;"
    restart = "// The design has no reset, and starts from its initial values."
    if tested.resets:
        n_cycles = machine.design.reset_cycles if machine.design else 1
        yield f"  parameter {reset_cycles} = {n_cycles};"
        restart = f"""{reset} = 1;
      {driven} = 0;
      repeat ({reset_cycles}) begin
        #1 {clock} = 1;
        #1 {clock} = 0;
      end
      {reset} = 0;"""
    yield f"  reg {clock} = 0, {reset} = 0;"
    yield from (f"  {each} = 0;" for each in inputs.declarations("reg"))
    yield from (f"  {each};" for each in outputs.declarations("wire"))
    yield f"  {module} {dut} ({', '.join(connections)});"
    yield f"""
  // Reset, then give the inputs from left to right. An x among the outputs is not checked.
  task {check}(input integer {length}, input [{longest * inputs.width - 1}:0] {given}, \
input [{longest * outputs.width - 1}:0] {wanted});
    integer {cycle}, {bit};
    reg [{outputs.width - 1}:0] {seen}, {expected};
    begin
      {restart}
      for ({cycle} = 1; {cycle} <= {length}; {cycle} = {cycle} + 1) begin
        {driven} = {given}[({length} - {cycle}) * {inputs.width} +: {inputs.width}];
        {expected} = {wanted}[({length} - {cycle}) * {outputs.width} +: {outputs.width}];
        #1 {seen} = {outputs.text};
        for ({bit} = 0; {bit} < {outputs.width}; {bit} = {bit} + 1)
          if ({expected}[{bit}] !== 1'bx && {seen}[{bit}] !== {expected}[{bit}]) begin
            $display("FAIL at time %0d, in cycle %0d after reset: input %b gave %b, not %b",
                     $time, {cycle}, {inputs.text}, {seen}, {expected});
            $fatal(1);
          end
        {clock} = 1;
        #1 {clock} = 0;
      end
    end
  endtask

  initial begin"""
    for word in words:
        answers = _answers(machine, word)
        yield f"    {check}({len(word)}, {_packed(inputs, word)}, {_packed(outputs, answers)});"
    yield from (f'    $display("PASS: {claim}");', "    $finish;", "  end", "endmodule")


def _answers(machine: Machine, word: Inputs) -> list[str | None]:
    """Return what the module shows in each cycle, before the rising edge."""
    states = machine.path(word)
    if machine.outputs_on_transitions:
        return list(map(machine.output, states, word))
    # A Moore machine shows the present state's output, and an acceptor the next state's.
    return list(map(machine.output, states[:-1] if machine.has_outputs else states[1:]))


def _packed(port: Port, symbols: Sequence[str | None]) -> str:
    """Write a sequence of symbols as one long Verilog number."""
    bits = list(map(port.bits, symbols))
    per_number = max(1, _LONGEST_NUMBER // port.width)
    pieces = (bits[at : at + per_number] for at in range(0, len(bits), per_number))
    gap = "_" if port.width > 1 else ""
    numbers = [f"{len(each) * port.width}'b{gap.join(each).replace('-', 'x')}" for each in pieces]
    return numbers[0] if len(numbers) == 1 else "{" + ",\n      ".join(numbers) + "}"


def _random_words(inputs: Port) -> list[Inputs]:
    rng, n_bits = random.Random(0), inputs.width if inputs.names else 0
    return [
        tuple(f"{rng.getrandbits(n_bits):0{inputs.width}b}" for _ in range(_RANDOM_LENGTH))
        for _ in range(_RANDOM_WORDS)
    ]


class _TestWords:
    """The words of the Wp method. A state's *separating* words tell it from all other states."""

    def __init__(self, machine: Machine) -> None:
        self.machine, self.budget = machine, Budget(_SEPARATING_WORK)
        self.access: dict[Hashable, Inputs] = {machine.start: ()}
        """A shortest word that leads to each reachable state."""
        self.moves: dict[Hashable, list[Move]] = {}
        self.alike: set[tuple[Hashable, Hashable]] = set()
        """Pairs of states that no input tells apart."""
        self.cycles, queue = 0, [machine.start]
        for state in queue:
            self.moves[state] = machine.all_moves(state)
            for _, symbol, target, _ in self.moves[state]:
                if target is not None and target not in self.access:
                    self.access[target] = self._counted((*self.access[state], _trials(symbol)[0]))
                    queue.append(target)

    def words(self) -> tuple[list[Inputs], str]:
        """Return the words to try, none a prefix of another, and a phrase for what they check."""
        separating: dict[Hashable, list[Inputs]] = {}
        with suppress(OutOfBudget):
            for state in self.access:
                separating[state] = self._separating(state)
        moves = [move for each in self.moves.values() for move in each]
        words = sorted(
            self._counted((*self.access[source], trial, *ending))
            for source, symbol, target, _ in moves
            for trial in _trials(symbol)
            for ending in separating.get(target) or [()]
        )
        # In sorted order, a word that is a prefix of any other is a prefix of the next.
        kept = [word for word, later in pairwise([*words, ()]) if later[: len(word)] != word]
        claim = f"all {counted(len(moves), 'reachable transition')}"
        if len(separating) == len(self.access):
            claim += ", and the state that each enters"
        return kept, claim

    def _counted(self, word: Inputs) -> Inputs:
        self.cycles += len(word)
        limits.LISTED_ROWS.check(self.cycles, "The testbench would take too many clock cycles")
        return word

    def _separating(self, state: Hashable) -> list[Inputs]:
        """Find words that tell this state from each state that is not equivalent to it."""
        words: list[Inputs] = []
        for other in self.access:
            if other != state and not any(self._tells_apart(state, other, word) for word in words):
                words += self._shortest_separating(state, other)
        return words

    def _shortest_separating(self, state: Hashable, other: Hashable) -> list[Inputs]:
        """Return a list of one shortest word that tells two states apart, or of none."""
        queue: list[tuple[Hashable, Hashable, Inputs]] = [(state, other, ())]
        seen = {(state, other)}
        for ours, theirs, word in queue:
            if (ours, theirs) in self.alike:
                continue
            self.budget.spend(_STEP)
            for symbol, one, another in cubes.common_moves(self.moves[ours], self.moves[theirs]):
                if self._tells_apart(ours, theirs, (symbol,)):
                    return [(*word, symbol)]
                pair = one.target, another.target
                if None not in pair and pair[0] != pair[1] and pair not in seen:
                    seen.add(pair)
                    queue.append((*pair, (*word, symbol)))
        self.alike |= seen
        return []

    def _tells_apart(self, state: Hashable, other: Hashable, word: Inputs) -> bool:
        """Whether the word gives, from the two states, outputs that differ in a specified bit."""
        machine, states = self.machine, (state, other)
        for symbol in word:
            self.budget.spend(4 * _STEP)  # Two steps and two outputs.
            entered = machine.step(states[0], symbol), machine.step(states[1], symbol)
            shown = []  # The pairs of states whose outputs are shown in this cycle or the next.
            if not machine.is_acceptor:
                shown.append(states)
            if not machine.outputs_on_transitions:
                shown.append(entered)
            for ours, theirs in shown:
                if cubes.conflict(machine.output(ours, symbol), machine.output(theirs, symbol)):
                    return True
            states = entered
        return False


def _trials(label: str) -> list[str]:
    """Return the inputs that try a transition. For a cube such as `1--`, they are 100 and 111."""
    return [label.replace("-", bit) for bit in "01"] if isinstance(label, Cube) else [label]
