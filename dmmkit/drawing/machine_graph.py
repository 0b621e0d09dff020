"""A machine as the graph that is drawn: numbered states, and edges as they were written.

This adds to `Machine` what only a picture needs: numbers for states, edges followed backwards, and
an NFA's own states in place of their sets. No large machine's states are listed.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

import dmmkit
from dmmkit import limits
from dmmkit.analysis import resolve
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import SILENT
from dmmkit.automata.machine import Machine
from dmmkit.automata.names import position_of
from dmmkit.automata.nfa import NFA
from dmmkit.data.alphabets import BINARY, Alphabet
from dmmkit.data.symbol_sets import Cube, has_sets, holds, size_of
from dmmkit.errors import MachineError

_NEIGHBOURHOOD = 64
"""Of a circuit too large to list, about so many states are drawn, each with all its symbols."""


class Arrow(NamedTuple):
    source: int
    symbol: str
    """It may be a set. It is empty when an NFA moves without reading."""
    target: int
    output: str | None = None


class MachineGraph:
    """States are the numbers below `size`. An added dead state is none of them."""

    def __init__(self, machine: Machine, alphabet: Alphabet, size: int, start: int) -> None:
        self.machine, self.kind, self.alphabet = machine, machine.kind, alphabet
        self.size, self.start = size, start
        self.starts: Sequence[int] = [start] * machine.has_start
        self.circuit: dmmkit.Circuit | None = None
        """The equations, if the states' names and the symbols are the bits of their signals."""

    def key(self, state: int) -> object:
        """The machine's own value for a state."""
        return state

    def number(self, key: object) -> int:
        return int(str(key))

    def name(self, state: int) -> str:
        return self.machine.name(self.key(state))

    def find(self, name: str | int) -> int:
        if (state := self.number(self.machine.state(name))) == self.size:
            raise MachineError("The dead state that completes a partial machine is not drawn.")
        return state

    def answer(self, state: int) -> str | None:
        """The state's output: 1 if it accepts. None for a don't-care, and in a Mealy machine."""
        return None if self.kind == "mealy" else self.machine.output(self.key(state))

    def moves(self, state: int) -> list[Arrow]:
        return [
            Arrow(state, move.symbol, self.number(move.target), move.output)
            for move in self.machine.moves(self.key(state))
            if move.target is not None
        ]

    def move(self, state: int, symbol: str) -> Arrow | None:
        return next((move for move in self.moves(state) if holds(move.symbol, symbol)), None)

    def predecessors(self, state: int) -> Iterable[int]:
        """Those that can be found without a search."""
        return ()

    def dead(self) -> set[int]:
        return set()

    @property
    def n_moves(self) -> int:
        return self.size * len(self.alphabet)

    def covers(self, moves: Sequence[Arrow]) -> bool:
        """Whether a state's moves are one for each symbol."""
        symbols = {move.symbol for move in moves} - {""}
        if has_sets(self.alphabet, Cube):
            return sum(map(size_of, symbols)) == 1 << len(self.alphabet[0])
        return len(moves) == len(symbols) == len(self.alphabet)

    def walk(self, word: Sequence[str]) -> list[Arrow]:
        """The moves that read a word, as far as there are any."""
        state, taken = self.start, []
        for symbol in word:
            if (move := self.move(state, symbol)) is None:
                break
            taken.append(move)
            state = move.target
        return taken

    def position(self, state: int) -> complex | None:
        """Where the machine's file puts a state."""
        return None


def machine_graph(machine: Machine) -> MachineGraph:
    if isinstance(machine, NFA):
        return _Choices(machine)
    if isinstance(machine, Automaton):
        return _Listed(machine, machine.symbols, machine.start)
    if resolve.is_function(machine):
        return _Windows(machine, machine.alphabet)
    assert isinstance(machine, dmmkit.Circuit)
    n_symbols = 1 << len(machine.inputs)
    if n_symbols * min(machine.n_states, _NEIGHBOURHOOD) > limits.DRAWN_TRANSITIONS.value:
        refusal = limits.DRAWN_TRANSITIONS.error("The circuit has too many transitions to draw")
        raise type(refusal)(f"{refusal} --view circuit shows its gates.")
    small = n_symbols * machine.n_states <= limits.DRAWN_TRANSITIONS.value
    found = machine_graph(machine.listed()) if small else _BitStates(machine, machine.alphabet)
    found.circuit = machine
    return found


class _Listed(MachineGraph):
    machine: Automaton | NFA

    def __init__(self, machine: Automaton | NFA, alphabet: Alphabet, start: int) -> None:
        size = machine.n_states if isinstance(machine, NFA) else machine.written_states
        super().__init__(machine, alphabet, size, start)

    def predecessors(self, state: int) -> Iterable[int]:
        return self.machine.edges.sources[self.machine.edges.targets == state].tolist()

    def dead(self) -> set[int]:
        return (
            set(self.machine.dead_states.tolist()) if isinstance(self.machine, Automaton) else set()
        )

    @cached_property
    def n_moves(self) -> int:
        return self.machine.edges.size

    def position(self, state: int) -> complex | None:
        places = self.machine.positions
        given = places is not None and state < len(places) and np.isfinite(places[state]).all()
        return complex(*places[state]) if given and places is not None else None


class _BitStates(MachineGraph):
    """A machine whose states are strings of bits."""

    def __init__(self, machine: Machine[str], alphabet: Alphabet) -> None:
        self._width = len(machine.start)
        super().__init__(machine, alphabet, machine.n_states, self.number(machine.start))

    def key(self, state: int) -> str:
        return f"{state:0{self._width}b}" if self._width else ""

    def number(self, key: object) -> int:
        return int(f"0{key}", 2)

    def find(self, name: str | int) -> int:
        return name if isinstance(name, int) and 0 <= name < self.size else super().find(name)


class _Windows(_BitStates):
    def predecessors(self, state: int) -> Iterable[int]:
        return state // 2, (state + self.size) // 2


class _Choices(_Listed):
    machine: NFA

    def __init__(self, nfa: NFA) -> None:
        super().__init__(nfa, nfa.alphabet, min(nfa.starts, default=0))
        self.starts = nfa.starts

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
        """A shortest accepting run, or else one that reads as much as any does."""
        queue = [(start, 0) for start in self.starts]
        came_by: dict[tuple[int, int], Arrow | None] = dict.fromkeys(queue)
        for state, read in queue:
            for move in self.moves(state):
                reached = move.target, read + bool(move.symbol)
                fits = not move.symbol or (read < len(word) and holds(move.symbol, word[read]))
                if fits and reached not in came_by:
                    came_by[reached] = move
                    queue.append(reached)
        end = max(queue, key=lambda pair: (pair[1], self.answer(pair[0])))
        taken = []
        while (last := came_by[end]) is not None:
            taken.append(last)
            end = last.source, end[1] - bool(last.symbol)
        return taken[::-1]
