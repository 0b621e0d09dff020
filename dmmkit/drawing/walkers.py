"""One way to walk an automaton, an NFA or a function, without listing a large one's states."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dmmkit.analysis import resolve
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.names import Names, unused_name
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Alphabet
from dmmkit.errors import MachineError
from dmmkit.formats.libraries.interchange import to_automata_lib


class Move(NamedTuple):
    source: int
    symbol: str
    """Empty when an NFA moves without reading."""
    target: int
    output: str | None = None


class Walker(ABC):
    """States are the numbers below `size`. An added dead state is none of them."""

    machine: Any
    kind = "dfa"
    alphabet: Alphabet
    size: int
    start: int

    @abstractmethod
    def name(self, state: int) -> str: ...

    @abstractmethod
    def find(self, name: str | int) -> int: ...

    @abstractmethod
    def accepting(self, state: int) -> bool: ...

    @abstractmethod
    def moves(self, state: int) -> list[Move]: ...

    @abstractmethod
    def predecessors(self, state: int) -> Iterable[int]: ...

    @property
    def starts(self) -> Sequence[int]:
        return [self.start]

    def output(self, state: int) -> str | None:
        return None

    def answer(self, state: int) -> str | None:
        return str(int(self.accepting(state))) if self.kind == "dfa" else self.output(state)

    def dead(self) -> set[int]:
        return set()

    def covers(self, moves: Sequence[Move]) -> bool:
        """Whether a state's moves are one for each symbol."""
        return len(moves) == len({move.symbol for move in moves} - {""}) == len(self.alphabet)

    def walk(self, word: Sequence[str]) -> list[Move]:
        """The moves that read a word, as far as there are any."""
        state, taken = self.start, []
        for symbol in word:
            move = next((move for move in self.moves(state) if move.symbol == symbol), None)
            if move is None:
                break
            taken.append(move)
            state = move.target
        return taken


def walker(machine: Any) -> Walker:
    if resolve.is_function(machine):
        return _Windows(machine)
    return _Table(machine) if isinstance(machine, Automaton) else _Choices(machine)


class _Table(Walker):
    def __init__(self, machine: Automaton) -> None:
        self.machine, self.kind, self.alphabet = machine, machine.kind, machine.alphabet
        self.size, self.start = machine.written_states, machine.start

    def name(self, state: int) -> str:
        return self.machine.names[state]

    def find(self, name: str | int) -> int:
        if (state := self.machine.state(name)) == self.size:
            raise MachineError("The dead state that completes a partial machine is not drawn.")
        return state

    def accepting(self, state: int) -> bool:
        return self.kind == "dfa" and self.machine.outputs.item(state, 0) == 1

    def output(self, state: int) -> str | None:
        return self._output(state, 0) if self.kind == "moore" else None

    def _output(self, state: int, column: int) -> str:
        return self.machine.output_alphabet[self.machine.outputs.item(state, column)]

    def moves(self, state: int) -> list[Move]:
        mealy = self.kind == "mealy"
        return [
            Move(state, self.alphabet[code], target, self._output(state, code) if mealy else None)
            for code, target in enumerate(self.machine.transitions[state].tolist())
            if target < self.size
        ]

    def predecessors(self, state: int) -> Iterable[int]:
        return map(int, np.flatnonzero(self.machine.transitions == state) // len(self.alphabet))

    def dead(self) -> set[int]:
        return set(self.machine.dead_states.tolist())


class _Windows(Walker):
    def __init__(self, function: Any) -> None:
        self.machine, self.alphabet = function, function.alphabet
        self.size, self.start = function.n_states, int("0" + function.start, 2)
        self._names = Names(self.size, function.depth)

    def name(self, state: int) -> str:
        return self._names[state]

    def find(self, name: str | int) -> int:
        from dmmkit.logic.groups import require_window

        if isinstance(name, int) and 0 <= name < self.size:
            return name
        return int("0" + require_window(self.machine, name), 2)

    def accepting(self, state: int) -> bool:
        rows, row = self.machine.node_table
        while row > 1:
            delay, low, high = rows[row]
            row = high if state >> delay & 1 else low
        return row == 1

    def moves(self, state: int) -> list[Move]:
        return [Move(state, str(bit), (2 * state + bit) % self.size) for bit in (0, 1)]

    def predecessors(self, state: int) -> Iterable[int]:
        return state // 2, (state + self.size) // 2


class _Choices(Walker):
    kind = "nfa"

    def __init__(self, nfa: Any) -> None:
        self.machine, self.alphabet = nfa, nfa.alphabet
        self._library = nfa = to_automata_lib(nfa)
        titles = {state: _title(state) for state in nfa.states}
        rank = {title: i for i, title in enumerate(alphabets.sorted_alphabet(titles.values()))}
        self._states = sorted(titles, key=lambda state: (rank[titles[state]], repr(state)))
        self._number = {state: number for number, state in enumerate(self._states)}
        self._names = [titles[state] for state in self._states]
        for number, (before, name) in enumerate(pairwise(tuple(self._names)), 1):
            if name == before:  # Such as the number 1 and the text "1".
                self._names[number] = unused_name(name, self._names)
        self.size, self.start = len(self._states), self._number[nfa.initial_state]

    def name(self, state: int) -> str:
        return self._names[state]

    def find(self, name: str | int) -> int:
        if str(name) not in self._names:
            start = self._names[self.start]
            raise MachineError(f"There is no state {name!r}. The start state is {start!r}.")
        return self._names.index(str(name))

    def accepting(self, state: int) -> bool:
        return self._states[state] in self._library.final_states

    def moves(self, state: int) -> list[Move]:
        row = self._library.transitions.get(self._states[state], {})
        return sorted(Move(state, str(s), self._number[t]) for s in row for t in row[s])

    def predecessors(self, state: int) -> Iterable[int]:
        wanted = self._states[state]
        for number, source in enumerate(self._states):
            if any(wanted in each for each in self._library.transitions.get(source, {}).values()):
                yield number

    def walk(self, word: Sequence[str]) -> list[Move]:
        """A shortest accepting run, or else one that reads as much as any does."""
        queue = [(self.start, 0)]
        came_by: dict[tuple[int, int], Move | None] = {queue[0]: None}
        for state, read in queue:
            for move in self.moves(state):
                reached = move.target, read + bool(move.symbol)
                if reached not in came_by and move.symbol in ("", *word[read : read + 1]):
                    came_by[reached] = move
                    queue.append(reached)
        end = max(queue, key=lambda pair: (pair[1], self.accepting(pair[0])))
        taken = []
        while (last := came_by[end]) is not None:
            taken.append(last)
            end = last.source, end[1] - bool(last.symbol)
        return taken[::-1]


def _title(state: object) -> str:
    """A state's name. A set's is sorted, since `str` would follow the hash seed."""
    if isinstance(state, frozenset):
        return "{" + ", ".join(sorted(map(_title, state))) + "}"
    return str(state)
