"""`Machine`: what automata, NFAs, functions and circuits have in common.

This file imports no numpy, so that a purely symbolic question never waits for it.
"""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeVar

from dmmkit import automata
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
    from dmmkit.logic.circuit import Circuit
    from dmmkit.logic.function import MappingFunction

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
    is_symbolic = False
    """Whether formulas define its states, so that they may be far too many to list."""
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

    else:  # Unlike a property, a cached one lets a subclass assign an attribute of the same name.

        @cached_property
        def output_alphabet(self) -> Alphabet:
            """The different outputs, as text."""
            return self.listed().output_alphabet

        @cached_property
        def n_states(self) -> int:
            """The number of states, with the one that is added for missing transitions."""
            return self.listed().n_states

    @abstractmethod
    def step(self, state: State, symbol: str) -> State: ...

    @abstractmethod
    def output(self, state: State, symbol: str | None = None) -> str | None:
        """The state's output or, in a Mealy machine, that of its transition on `symbol`."""

    def output_text(self, state: State, symbol: str | None = None) -> str | None:
        """`output` as plain text, whatever type a subclass returns. True and False are 1 and 0."""
        output: object = self.output(state, symbol)
        if output is None:
            return None
        return str(int(output) if isinstance(output, bool) else output)

    def name(self, state: State) -> str:
        return str(state)

    def state(self, name: str | int) -> State:
        """The state that has a name, or a position."""
        listed, states = automata.user_machine.explore(self)
        return states[listed.state(name)]

    def starting_at(self, name: str) -> "Machine":
        return self.listed().starting_at(name)

    # What it computes.

    @property
    def title(self) -> str:
        """What messages call this kind of machine, such as `Mealy machine`."""
        return KIND_TITLES[self.kind]

    @property
    def is_acceptor(self) -> bool:
        """Whether it accepts or rejects each word, as a DFA, an NFA and a function do."""
        return self.kind in ("dfa", "nfa")

    @property
    def has_outputs(self) -> bool:
        """Whether it gives outputs of its own, as Moore and Mealy machines and circuits do."""
        return self.kind in ("moore", "mealy")

    @property
    def outputs_on_transitions(self) -> bool:
        """Whether outputs belong to transitions, so that the empty word has none (Mealy)."""
        return self.kind == "mealy"

    @property
    def is_deterministic(self) -> bool:
        """Whether it is in one of its written states at a time. Only an NFA is not."""
        return self.kind != "nfa"

    # How it was written.

    @property
    def window(self) -> int | None:
        """The number of recent inputs that its formulas read, or None if it remembers more."""
        return None

    @property
    def input_names(self) -> tuple[str, ...]:
        """The signal behind each bit of a symbol, or () if its symbols are not named bits."""
        return ()

    @property
    def output_names(self) -> tuple[str, ...]:
        """The signal behind each bit of an output, or () if its outputs are not named bits."""
        return ()

    def formula_text(self) -> str | None:
        """Its formula or equations on one line, or None if it has none that can be found."""
        return None

    def as_function(self) -> "MappingFunction | None":
        """The Boolean function of a window that it is written as, if any. Nothing is converted."""
        return None

    def as_circuit(self) -> "Circuit | None":
        """The gates and registers that it is written as, if any. Nothing is converted."""
        return None

    # Its states.

    def listed(self) -> "Automaton":
        """The same behaviour with every state listed, and nothing merged."""
        return automata.user_machine.explore(self)[0]

    def minimal(self) -> "Automaton":
        """The minimal machine, by the quickest way. A don't-care counts as an output of its own."""
        return automata.minimize.minimize(self.listed())

    @property
    def is_partial(self) -> bool:
        """Whether its author left out a transition, for which a dead state has been added."""
        return False

    @property
    def counted_states(self) -> int:
        """The states that minimality counts: the written ones, and an acceptor's added one."""
        return self.n_states if self.is_acceptor else self.written_states

    def is_unspecified(self, state: State) -> bool:
        """Whether a state only stands for "anything may follow", after a missing transition."""
        return False

    @property
    def dead_states(self) -> "Sequence[int] | NDArray[np.intp]":
        """The positions of the listed states from which no word is accepted or answered."""
        return ()

    # Running it.

    def final_outputs(self, strings: Words) -> "NDArray[np.int32]":
        """For each string, its last output's position in `output_alphabet`, or `MISSING`."""
        return self.listed().final_outputs(strings)

    def step_outputs(self, strings: Words) -> "NDArray[np.int32]":
        """The position in `output_alphabet` of the output at each symbol, string after string."""
        return self.listed().step_outputs(strings)

    def predict(self, strings: Words) -> "NDArray[np.bool_]":
        """`accepts` for many words at once."""
        return self.listed().predict(strings)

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
        if self.outputs_on_transitions:
            return list(map(self.output_text, states, symbols))
        return list(map(self.output_text, states[1:]))

    def answer(self, word: Iterable[object]) -> str | None:
        """The last output. A Mealy machine has none for the empty word."""
        if self.kind == "mealy":
            return next(reversed(self.run(word)), None)
        return self.output_text(self.path(word)[-1])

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
