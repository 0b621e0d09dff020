"""`Machine`: what automata, NFAs, functions and circuits have in common.

This file imports no numpy, so that a purely symbolic question never waits for it.
"""

from abc import abstractmethod
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeVar

from dmmkit.data import alphabets
from dmmkit.data.alphabets import Alphabet
from dmmkit.data.symbol_sets import example_of
from dmmkit.errors import MachineError
from dmmkit.support import phrases
from dmmkit.support.notebook import Displayable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from dmmkit.automata.automaton import Automaton

Kind = Literal["dfa", "moore", "mealy", "nfa"]
KIND_TITLES = {"dfa": "DFA", "moore": "Moore machine", "mealy": "Mealy machine", "nfa": "NFA"}
MISSING = -1
"""In an array of states or of outputs, one that is not given."""

State = TypeVar("State", bound=Hashable)
Words = Iterable[Iterable[object]]


class Move(NamedTuple):
    source: Hashable
    symbol: str
    """It may be a set of symbols."""
    target: Hashable | None
    """None where a Mealy machine gives an output, but leaves the next state open."""
    output: str | None = None


class Machine(Displayable, Generic[State]):
    """A start, a step and an output. Its states need never be listed.

    An acceptor's outputs are `0` and `1`. An output of None is a don't-care.
    """

    is_listed = False
    """Whether it is an `Automaton` or an `NFA`. Asking loads neither numpy nor the BDD library."""
    read_as: str | None = None
    """The sentence that says how a table or a text was read, if the machine came from one."""
    added_by_fill = False
    """Whether `filled` added its last state. Files hold that state, but its author wrote none."""

    if TYPE_CHECKING:  # Each machine has these as fields or as properties, as suits it.

        @property
        def kind(self) -> Kind: ...
        @property
        def alphabet(self) -> Alphabet: ...
        @property
        def output_alphabet(self) -> Alphabet: ...
        @property
        def start(self) -> State: ...
        @property
        def n_states(self) -> int: ...

    @abstractmethod
    def step(self, state: State, symbol: str) -> State: ...

    @abstractmethod
    def output(self, state: State, symbol: str | None = None) -> str | None:
        """The state's output or, in a Mealy machine, that of its transition on `symbol`."""

    @abstractmethod
    def name(self, state: State) -> str: ...

    @abstractmethod
    def state(self, name: str | int) -> State:
        """The state that has a name, or a position."""

    @abstractmethod
    def final_outputs(self, strings: Words) -> "NDArray[np.int32]":
        """For each string, its last output's position in `output_alphabet`, or `MISSING`."""

    @abstractmethod
    def listed(self) -> "Automaton":
        """The same behaviour with every state listed, and nothing merged."""

    @abstractmethod
    def starting_at(self, name: str) -> "Machine[State]": ...

    @property
    def symbols(self) -> Alphabet:
        """What the transitions read. Unlike `alphabet`, it keeps cubes, and is never large."""
        return self.alphabet

    @property
    def written_states(self) -> int:
        """The size as its author wrote it, without the states that reading it added."""
        return self.n_states

    @property
    def has_start(self) -> bool:
        """Without a start every state counts, and no word can be run."""
        return True

    @property
    def has_dont_cares(self) -> bool:
        return False

    def filled(self, bit: int) -> "Machine[State]":
        """The machine with each don't-care set to 0 or to 1."""
        return self

    def moves(self, state: State) -> list[Move]:
        """The transitions that leave a state, as they were written."""
        symbols = zip(self.alphabet, map(example_of, self.alphabet), strict=True)
        mealy = self.kind == "mealy"
        return [
            Move(state, label, self.step(state, each), self.output(state, each) if mealy else None)
            for label, each in symbols
        ]

    def all_moves(self, state: State) -> list[Move]:
        """`moves`, and in an acceptor those left out too, which mean something: they reject."""
        return Machine.moves(self, state) if self.kind == "dfa" else self.moves(state)

    def path(self, word: Iterable[object]) -> list[State]:
        """The states that a word visits, from the start state on."""
        self.require_start()
        state = self.start
        return [state] + [state := self.step(state, each) for each in alphabets.symbols_of(word)]

    def run(self, word: Iterable[object]) -> list[str | None]:
        """The output after each symbol."""
        symbols = alphabets.symbols_of(word)
        states = self.path(symbols)
        if self.kind == "mealy":
            outputs = map(self.output, states, symbols)
        else:
            outputs = map(self.output, states[1:])
        return [output and str(output) for output in outputs]

    def answer(self, word: Iterable[object]) -> str | None:
        """The last output. A Mealy machine has none for the empty word."""
        if self.kind == "mealy":
            return next(reversed(self.run(word)), None)
        output = self.output(self.path(word)[-1])
        return output and str(output)

    def accepts(self, word: Iterable[object]) -> bool:
        self.require_acceptor("accept words")
        symbols = alphabets.symbols_of(word)
        if (answer := self.answer(symbols)) is None:
            raise MachineError(
                f"The answer to {phrases.word_text(symbols, most=40)} is a don't-care. {FILL_HINT}"
            )
        return answer == "1"

    def require_acceptor(self, to: str) -> None:
        if self.kind in ("moore", "mealy"):
            raise MachineError(f"Only acceptors {to}; this is a {KIND_TITLES[self.kind]}.")

    def require_start(self) -> None:
        if not self.has_start:
            raise MachineError("The machine marks no start state. Name one with --start.")

    def require_specified(self) -> None:
        """For work that has no meaning while don't-cares are left."""
        if self.has_dont_cares:
            raise MachineError(f"The machine is incompletely specified. {FILL_HINT}")


FILL_HINT = "Settle its don't-cares with --fill 0 or --fill 1, or let `minimize` choose them."
