"""A machine as the graph that is drawn: numbered states, and transitions as they were written.

This adds to `Machine` what only a picture needs: numbers for states, transitions followed
backwards, and an NFA's own states in place of their sets. No large machine's states are listed, so
a small part of a huge one can be drawn.

A function's state is its window: the string of its most recent inputs, oldest first. A machine
`is_symbolic` if it is a function or a circuit, and `listed()` gives it as a table of states.
A circuit has a `design` if it was read from a hardware file, which may name a register's values.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

import dmmkit
from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import SILENT
from dmmkit.automata.machine import Machine
from dmmkit.automata.names import Names, position_of
from dmmkit.automata.nfa import NFA
from dmmkit.data.alphabets import BINARY, Alphabet
from dmmkit.data.symbol_sets import Cube, has_sets, holds
from dmmkit.errors import LimitError, MachineError

_NEIGHBOURHOOD = 64  # About so many states of a large circuit are drawn, each with all its symbols.
_DEEPEST_WINDOW = 13  # Every window is tried, and 2^13 is as many states as are drawn by default.

LONGEST_ON_EDGE = 80
"""In characters, which make four or five lines. A longer condition is put under the picture."""


class Arrow(NamedTuple):
    """A transition between numbered states."""

    source: int
    symbol: str  # It may stand for a set of symbols. It is empty for an NFA's ε-move.
    target: int
    output: str | None = None


class MachineGraph:
    """The states are the numbers below `size`. A partial machine's dead state is left out."""

    circuit: "dmmkit.Circuit | None" = None
    """The circuit, if the states' names and the symbols are the bits of its signals."""
    is_function = False
    """Whether each state's number is a function's window, read in binary."""
    has_conditions = False
    """Whether its arrows and answers are finished texts, such as `go & ~ack`, and not symbols."""
    notes: Sequence[str] = ()  # These sentences go under the picture.
    caveat: str | None = None
    """A sentence for the user, if this is only a part of a machine that was asked for whole."""

    def __init__(self, machine: Machine, alphabet: Alphabet, start: int, n_moves: int) -> None:
        self.machine, self.kind, self.alphabet = machine, machine.kind, alphabet
        self.size, self.start, self.n_moves = machine.written_states, start, n_moves
        self.starts: Sequence[int] = [start] if machine.has_start else []

    def key(self, state: int) -> object:
        """The machine's own value for a state."""
        return state

    def number(self, key: object) -> int:
        """The inverse of `key`."""
        return int(str(key))

    def name(self, state: int) -> str:
        return self.machine.name(self.key(state))

    def find(self, name: str | int) -> int:
        """The state that has a name, or a position."""
        if (state := self.number(self.machine.state(name))) == self.size:
            raise MachineError("The dead state that completes a partial machine is not drawn.")
        return state

    def answer(self, state: int) -> str | None:
        """The state's output: 1 if it accepts. None for a don't-care, and in a Mealy machine."""
        return None if self.machine.outputs_on_transitions else self.machine.output(self.key(state))

    def moves(self, state: int) -> list[Arrow]:
        return [
            Arrow(state, move.symbol, self.number(move.target), move.output)
            for move in self.machine.moves(self.key(state))
            if move.target is not None
        ]

    def successors(self, state: int) -> Iterable[int]:
        return (move.target for move in self.moves(state))

    def predecessors(self, state: int) -> Iterable[int]:
        """The states that lead to one, as far as they can be found without a search."""
        # A window follows the two that lack its newest bit, and have 0 or 1 as their oldest.
        return (state // 2, (state + self.size) // 2) if self.is_function else ()

    def walk(self, word: Sequence[str]) -> list[Arrow]:
        """The transitions that read a word, as far as there are any."""
        state, taken = self.start, []
        for symbol in word:
            move = next((each for each in self.moves(state) if holds(each.symbol, symbol)), None)
            if move is None:
                break
            taken.append(move)
            state = move.target
        return taken

    def visited(self, moves: Sequence[Arrow]) -> list[int]:
        """The states on a walk. Of an NFA's starts, an empty walk takes one that accepts."""
        if moves:
            return [moves[0].source, *(move.target for move in moves)]
        return [next((start for start in self.starts if self.answer(start) == "1"), self.starts[0])]

    def positions(self) -> dict[int, complex]:
        """Where the machine's file puts its states."""
        return {}

    def windows(self) -> list[str]:
        """The first window that leads to each state, if the last few inputs fix the state."""
        return [*map(self.name, range(self.size))] if self.is_function else []


def machine_graph(machine: Machine) -> MachineGraph:
    if (nfa := machine.as_nfa()) is not None:
        return _NfaGraph(nfa)
    if not machine.is_symbolic:
        listed = machine.listed()
        return _AutomatonGraph(listed, listed.symbols, listed.start, n_moves=listed.edges.size)
    if (circuit := machine.as_circuit()) is None:
        return _BitsGraph(machine, is_function=True)
    n_symbols, limit = 1 << len(circuit.inputs), limits.DRAWN_TRANSITIONS
    if n_symbols * min(circuit.n_states, _NEIGHBOURHOOD) > limit.value:
        refusal = limit.error("The circuit has too many transitions to draw")
        named = [w.name for w in circuit.design.registers if w.values] if circuit.design else []
        registers = " or ".join(named) or "REGISTER"
        hint = f" --state {registers} shows one register alone." if circuit.design else ""
        raise LimitError(f"{refusal} --view circuit shows its gates.{hint}")
    is_small = n_symbols * circuit.n_states <= limit.value
    graph = machine_graph(circuit.listed()) if is_small else _BitsGraph(circuit, is_function=False)
    graph.circuit = circuit
    return graph


class _BitsGraph(MachineGraph):
    """A function or a circuit, whose states are strings of bits and are never listed."""

    def __init__(self, machine: Machine[str], is_function: bool) -> None:
        self.width, self.is_function = len(machine.start), is_function
        n_moves = machine.n_states * len(machine.alphabet)
        super().__init__(machine, machine.alphabet, self.number(machine.start), n_moves)

    def key(self, state: int) -> str:
        return f"{state:0{self.width}b}" if self.width else ""

    def number(self, key: object) -> int:
        return int(f"0{key}", 2)  # The leading 0 lets a state have no bits.

    def find(self, name: str | int) -> int:
        return name if isinstance(name, int) and 0 <= name < self.size else super().find(name)


class _ListedGraph(MachineGraph):
    machine: Automaton | NFA

    def predecessors(self, state: int) -> Iterable[int]:
        return self.machine.edges.sources[self.machine.edges.targets == state].tolist()

    def positions(self) -> dict[int, complex]:
        given = () if self.machine.positions is None else self.machine.positions
        return {state: complex(*at) for state, at in enumerate(given) if np.isfinite(at).all()}


class _AutomatonGraph(_ListedGraph):
    machine: Automaton

    def windows(self) -> list[str]:
        """This recognizes the minimal machine of a function, however its states are numbered."""
        machine = self.machine
        if len(machine.symbols) != 2 or has_sets(machine.symbols, Cube) or machine.is_partial:
            return []
        after = np.array([machine.start])  # The state after each word of the present length.
        # Longer windows would far outnumber the states, and leave most of a drawing empty.
        for length in range(min(_DEEPEST_WINDOW, self.size.bit_length() + 1) + 1):
            after_longer = machine.transitions[after].ravel()
            if (after_longer.reshape(2, -1) == after).all():  # The oldest input changes nothing.
                firsts = np.unique(after, return_index=True)[1].tolist()
                in_binary = Names(len(after), depth=length)
                return [in_binary[first] for first in firsts] if len(firsts) == self.size else []
            after = after_longer
        return []


class _NfaGraph(_ListedGraph):
    machine: NFA

    def __init__(self, nfa: NFA) -> None:
        super().__init__(nfa, nfa.alphabet, min(nfa.starts, default=0), nfa.edges.size)
        self.size, self.starts = nfa.n_states, nfa.starts

    def name(self, state: int) -> str:
        return self.machine.names[state]

    def find(self, name: str | int) -> int:
        return position_of(name, self.machine.names)

    def answer(self, state: int) -> str:
        return BINARY[self.machine.accepting.item(state)]

    def moves(self, state: int) -> list[Arrow]:
        return [
            Arrow(state, "" if label == SILENT else self.alphabet[label], target)
            for label, targets in self.machine.choices[state].items()
            for target in targets
        ]

    def walk(self, word: Sequence[str]) -> list[Arrow]:
        """A shortest accepting run, or else one that reads as much of the word as any does."""
        # The search is breadth first, over pairs of a state and the number of symbols read.
        queue = [(start, 0) for start in self.starts]
        came_by: dict[tuple[int, int], Arrow | None] = dict.fromkeys(queue)
        for state, read in queue:
            for move in self.moves(state):
                reached = move.target, read + 1 if move.symbol else read
                fits = not move.symbol or (read < len(word) and holds(move.symbol, word[read]))
                if fits and reached not in came_by:
                    came_by[reached] = move
                    queue.append(reached)
        # The first pair that has read most wins, and "1", which accepts, sorts after "0".
        state, read = max(queue, key=lambda pair: (pair[1], self.answer(pair[0])))
        taken = []
        while (last := came_by[state, read]) is not None:
            taken.append(last)
            state, read = last.source, read - 1 if last.symbol else read
        return taken[::-1]
