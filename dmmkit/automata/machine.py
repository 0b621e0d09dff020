"""`Machine`: what automata, NFAs, functions and circuits have in common.

Other code asks a machine these questions, and does not test its class. Each has an answer here that
suits a machine which gives only a start, a step and an output, so a user's subclass needs no more.

A *partial* machine is one whose author left transitions out. Those lead to a *dead state* that
dmmkit adds. In an acceptor it is a real state that rejects everything. In a machine with outputs it
only stands for "anything may follow". A *don't-care* is an output that the author left open.

A *function* computes its output from its last few inputs, which are its *window*. A *circuit* is
made of gates and registers. Both are *symbolic*: formulas define their states. A machine is
*listed* when arrays hold its states, as in an `Automaton`. An *event machine* has only states and
transitions, as a workflow does; it is no acceptor, but is compared by the sequences that it allows.

In the examples' formulas, `u0` is the present input and `u1` the one before, a blank means "and",
and `q+` is the next value of the register `q`. A *delay line* stores past values such as `u1`.
`tomita-4` is a built-in DFA, which accepts the words that do not contain 000.

A symbolic question should not wait for numpy, so `automata` loads each module on its first use.
"""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeVar

from dmmkit import automata
from dmmkit.automata.design import Design
from dmmkit.automata.names import position_of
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
    from dmmkit.automata.nfa import NFA
    from dmmkit.logic.circuit import Circuit
    from dmmkit.logic.function import MappingFunction

Kind = Literal["dfa", "moore", "mealy", "nfa", "events"]
KIND_TITLES = {
    "dfa": "DFA",
    "moore": "Moore machine",
    "mealy": "Mealy machine",
    "nfa": "NFA",
    "events": "event machine",
}
MISSING = -1
"""In an array of states or of outputs, one that is not given."""
FILL_HINT = "Settle its don't-cares with --fill 0 or --fill 1, or let `minimize` choose them."

State = TypeVar("State", bound=Hashable)
Words = Iterable[Iterable[object]]


class Move(NamedTuple):
    """One transition, as `Machine.moves` lists them. Its `symbol` may be a set of symbols."""

    source: Hashable
    symbol: str
    target: Hashable | None
    """None where a Mealy machine gives an output, but leaves the next state open."""
    output: str | None = None


def output_text(output: object) -> str | None:
    """An output as plain text, whatever type a subclass returns. True and False are 1 and 0."""
    if output is None:
        return None
    is_truth_value = type(output).__name__ in ("bool", "bool_")  # Python's or numpy's.
    return str(int(bool(output)) if is_truth_value else output)


class Machine(Displayable, Generic[State]):
    """A finite-state machine: a start, a step and an output.

    To define your own, set `kind`, `alphabet` and `start`, and write `step` and `output`. States
    may be any hashable values. dmmkit lists those that can be reached when it needs a table.

    Attributes
    ----------
    kind : {"dfa", "moore", "mealy", "nfa", "events"}
        A subclass may be one of the first three. An acceptor's outputs are `1` and `0`.
    alphabet, output_alphabet : tuple of str
        The input symbols, and the different outputs.
    start : state
        The state before any input.
    n_states : int
        The number of states, with the dead one that is added to a partial machine.
    is_acceptor : bool
        Whether it accepts or rejects each word, as a DFA, an NFA and a function do.
    read_as : str or None
        The sentence that says how a table or a text was read, if the machine came from one.
    design : Design or None
        The module's name, ports, clock, resets and registers, if the machine came from hardware.

    Examples
    --------
    >>> class EverySecondCoin(dmmkit.Machine):
    ...     kind, alphabet, start = "mealy", ("coin", "wait"), 0
    ...
    ...     def step(self, state, symbol):
    ...         return (state + 1) % 4 if symbol == "coin" else state
    ...
    ...     def output(self, state, symbol=None):
    ...         return "ticket" if symbol == "coin" and state % 2 else "none"
    >>> dmmkit.minimize(EverySecondCoin())
    <Mealy machine: 2 states over {coin, wait}>
    """

    read_as: str | None = None
    design: Design | None = None
    columns: tuple[str, ...] | None = None
    """A truth table's own names for a function's inputs, oldest first, and then for its output."""
    has_start = True
    """Whether it marks a start. Without one every state counts, and no word can be run."""
    is_partial = False
    """Whether its author left out a transition, for which a dead state has been added."""
    is_symbolic = False
    """Whether formulas define its states, so that they may be far too many to list."""
    has_probabilities = False
    """Whether it is a `ProbabilisticAutomaton`."""
    added_by_fill = False
    """Whether `filled` added its last state, which its author therefore did not write."""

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
        output_alphabet = cached_property(lambda self: self.listed().output_alphabet)
        n_states = cached_property(lambda self: self.listed().n_states)

    @abstractmethod
    def step(self, state: State, symbol: str) -> State:
        """Give the state that follows another on a symbol.

        Parameters
        ----------
        state : state
        symbol : str

        Returns
        -------
        state
            Your own subclass may return None, to leave the transition out.

        Examples
        --------
        >>> dmmkit.machine("u0 u1").step("01", "0")
        '10'
        """
        raise NotImplementedError(f"{type(self).__name__} must define `step`.")

    @abstractmethod
    def output(self, state: State, symbol: str | None = None) -> str | None:
        """Give a state's output or, in a Mealy machine, that of its transition on a symbol.

        Parameters
        ----------
        state : state
        symbol : str, optional
            Only a Mealy machine needs it.

        Returns
        -------
        str or None
            None is a don't-care. Your own subclass may also return numbers, True and False.

        Examples
        --------
        >>> dmmkit.machine("u0 u1").output("11")
        '1'
        """
        raise NotImplementedError(f"{type(self).__name__} must define `output`.")

    def name(self, state: State) -> str:
        """Give the name by which reports and pictures call a state. No two states share one.

        Parameters
        ----------
        state : state

        Returns
        -------
        str

        Examples
        --------
        >>> dmmkit.machine("tomita-4").name(2)
        'q2'
        """
        return str(state)

    def path(self, word: Iterable[object]) -> list[State]:
        """List the states that a word visits, from the start on.

        Parameters
        ----------
        word : str, or sequence of symbols

        Returns
        -------
        list of states

        Examples
        --------
        >>> dmmkit.machine("tomita-4").path("001")
        [0, 1, 2, 0]
        """
        self.require_start()
        states = [self.start]
        for symbol in alphabets.symbols_of(word):
            state = states[-1]  # A subclass's state is None after a transition that it leaves out.
            states.append(state if state is None else self.step(state, symbol))
        return states

    def run(self, word: Iterable[object]) -> list[str | None]:
        """List the output after each symbol of a word.

        Parameters
        ----------
        word : str, or sequence of symbols

        Returns
        -------
        list of str or None
            None is a don't-care.

        Examples
        --------
        >>> dmmkit.machine("u0 u1").run("0110")
        ['0', '0', '1', '0']
        """
        symbols = alphabets.symbols_of(word)
        states = self.path(symbols)
        if self.outputs_on_transitions:
            return list(map(self._answer_at, states, symbols))
        return list(map(self._answer_at, states[1:]))

    def accepts(self, word: Iterable[object]) -> bool:
        """Tell whether an acceptor accepts a word.

        Parameters
        ----------
        word : str, or sequence of symbols

        Returns
        -------
        bool

        Raises
        ------
        MachineError
            If it is no acceptor, or the answer is a don't-care.

        Examples
        --------
        >>> dmmkit.machine("tomita-4").accepts("1000")
        False
        """
        self.require_acceptor("accept words")
        symbols = alphabets.symbols_of(word)
        if (answer := self.answer(symbols)) is None:
            text = phrases.word_text(symbols, most=40)
            raise MachineError(f"The answer to {text} is a don't-care. {FILL_HINT}")
        return answer == "1"

    def predict(self, strings: Words) -> "NDArray[np.bool_]":
        """Tell whether an acceptor accepts each of many words, far faster than `accepts` would.

        Parameters
        ----------
        strings : Strings, or iterable of words

        Returns
        -------
        numpy array of bool

        Raises
        ------
        MachineError
            If it is no acceptor, or an answer is a don't-care.

        Examples
        --------
        >>> dmmkit.machine("tomita-4").predict(["00", "000"]).tolist()
        [True, False]
        """
        self.require_acceptor("accept words")
        codes = self.final_outputs(strings)
        if MISSING in codes:
            self.require_specified()
        return codes == 1

    def listed(self) -> "Automaton":
        """List every state, and merge none. An NFA is determinized.

        Returns
        -------
        Automaton

        Raises
        ------
        LimitError
            If the states are too many.

        Examples
        --------
        >>> dmmkit.machine("u0 u2").listed()
        <DFA: 8 states over {0, 1}>
        """
        listed, _states = automata.user_machine.explore(self)
        return listed

    def filled(self, bit: int) -> "Machine":
        """Make the same machine with every don't-care set.

        A missing transition of a machine with outputs leads to a state that gives the bit for ever.

        Parameters
        ----------
        bit : {0, 1}

        Returns
        -------
        Machine

        Examples
        --------
        >>> dmmkit.Automaton([[0, 1], [0, 1]], [False, None]).filled(1).accepts("1")
        True
        """
        return self.listed().filled(bit) if self.has_dont_cares else self

    @property
    def title(self) -> str:
        """What messages call this kind of machine, such as `Mealy machine`."""
        return KIND_TITLES[self.kind]

    @property
    def is_acceptor(self) -> bool:
        return self.kind in ("dfa", "nfa")

    @property
    def has_outputs(self) -> bool:
        """Whether it gives outputs of its own, as Moore and Mealy machines and circuits do."""
        return self.kind in ("moore", "mealy")

    @property
    def is_event_machine(self) -> bool:
        """Whether it was written with no accepting state and no output."""
        return self.kind == "events"

    @property
    def outputs_on_transitions(self) -> bool:
        """Whether it is a Mealy machine, which therefore has no output for the empty word."""
        return self.kind == "mealy"

    @property
    def is_deterministic(self) -> bool:
        """Whether it is in just one of its written states at a time. Only an NFA is not."""
        return self.as_nfa() is None

    @property
    def is_combinational(self) -> bool:
        """Whether it is a circuit that stores nothing."""
        return (circuit := self.as_circuit()) is not None and not circuit.stored

    @property
    def has_only_delay_lines(self) -> bool:
        """Whether its formulas store only past values of signals, and have no register."""
        return self.is_symbolic and not ((circuit := self.as_circuit()) and circuit.registers)

    @property
    def has_dont_cares(self) -> bool:
        """Whether it leaves an output open, or a transition of a machine with outputs."""
        return False if self.is_symbolic else self.listed().has_dont_cares

    @property
    def symbols(self) -> Alphabet:
        """The alphabet, or fewer sets that cover it: a circuit with two inputs gives just `--`."""
        return tuple(self.alphabet)

    @property
    def window(self) -> int | None:
        """The number of recent inputs that its formulas read, or None if it remembers more."""
        return None

    @property
    def start_window(self) -> str | None:
        """The inputs that a function takes to precede every word, or None if they are all 0."""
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
        """Internal: its formula or equations on one line, or None if it has no short ones."""
        return None

    def as_function(self) -> "MappingFunction | None":
        """Internal: itself if it is a `MappingFunction`, or else None. Nothing is converted."""
        return None

    def as_circuit(self) -> "Circuit | None":
        """Internal: itself if it is a `Circuit`, or else None. Nothing is converted."""
        return None

    def as_nfa(self) -> "NFA | None":
        """Internal: itself if it is an `NFA`, or else None. Nothing is converted."""
        return None

    @property
    def written_states(self) -> int:
        """The number of states as its author wrote it, without those that reading it added."""
        return self.n_states - 1 if self.is_partial else self.n_states

    @property
    def counted_states(self) -> int:
        """The size that minimality is about: the written states, and an acceptor's added one."""
        return self.n_states if self.is_acceptor else self.written_states

    @property
    def dead_states(self) -> "Sequence[int] | NDArray[np.intp]":
        """The positions of an automaton's states that only loop, and reject or give no answer."""
        return ()

    def is_unspecified(self, state: State) -> bool:
        """Internal: whether a state only stands for "anything may follow". An acceptor has none."""
        return state is None and self.has_outputs

    def state(self, name: str | int) -> State:
        """Find a state, in the form that `step` and `output` take.

        Parameters
        ----------
        name : str or int
            The state's name, or its position among the listed states.

        Returns
        -------
        state

        Raises
        ------
        MachineError
            If there is no such state.

        Examples
        --------
        >>> dmmkit.machine("tomita-4").state("q2")
        2
        """
        listed, states = automata.user_machine.explore(self)
        return states[position_of(name, listed.names[: len(states)])]

    def moves(self, state: State) -> list[Move]:
        """List the transitions that leave a state, as they were written.

        Parameters
        ----------
        state : state

        Returns
        -------
        list of Move
            Each has a `source`, a `symbol`, a `target` and, in a Mealy machine, an `output`.

        Examples
        --------
        >>> dmmkit.Automaton([[0, -1]], [True], partial=True).moves(0)
        [Move(source=0, symbol='0', target=0, output=None)]
        """
        moves = []
        for label in self.alphabet:
            symbol = example_of(label)
            output = self.output(state, symbol) if self.outputs_on_transitions else None
            moves.append(Move(state, label, self.step(state, symbol), output))
        return moves

    def all_moves(self, state: State) -> list[Move]:
        """Internal: a state's `moves` and, in an acceptor, the missing ones to the dead state."""
        # This class's own `moves` calls `step` on every symbol, where an override skips the gaps.
        return Machine.moves(self, state) if self.is_acceptor else self.moves(state)

    def minimal(self) -> "Automaton":
        """Find the minimal machine, in the quickest way for this type.

        Returns
        -------
        Automaton

        Raises
        ------
        MachineError
            If the machine has don't-cares. `dmmkit.minimize` takes such machines too.

        Examples
        --------
        >>> dmmkit.machine("u0 u1").minimal()
        <DFA: 3 states over {0, 1}>
        """
        return automata.minimize.minimize(self.listed())

    def starting_at(self, name: str | int) -> "Machine":
        """Make the same machine with another start state.

        Parameters
        ----------
        name : str or int
            The state's name, or its position among the listed states.

        Returns
        -------
        Machine

        Raises
        ------
        DmmkitError
            If there is no such state.

        Examples
        --------
        >>> dmmkit.machine("tomita-4").starting_at("q2").accepts("0")
        False
        """
        return self.listed().starting_at(name)

    def specification(self) -> "Automaton":
        """Internal: an automaton with the same outputs and don't-cares, but perhaps other states.

        Unlike `listed`, this works for a function that has far too many windows to list.
        """
        return self.listed()

    def listed_with_origins(self) -> tuple["Automaton", Callable[[Sequence[int]], list[str]]]:
        """Internal: `listed()`, and a function that names the written states behind its states.

        An NFA has several written states behind each listed one.
        """
        listed = self.listed()
        names, n_named = listed.names, listed.counted_states
        return listed, lambda rows: [names[row] for row in rows if row < n_named]

    def answer(self, word: Iterable[object]) -> str | None:
        """Give the last output on a word.

        Parameters
        ----------
        word : str, or sequence of symbols

        Returns
        -------
        str or None
            None is a don't-care. A Mealy machine also gives None for the empty word.

        Examples
        --------
        >>> dmmkit.machine("u0 u1").answer("011")
        '1'
        """
        if self.outputs_on_transitions:
            return next(reversed(self.run(word)), None)
        return self._answer_at(self.path(word)[-1])

    def _answer_at(self, state: State, symbol: str | None = None) -> str | None:
        if state is None:  # A subclass has left a transition out.
            return "0" if self.is_acceptor else None
        return output_text(self.output(state) if symbol is None else self.output(state, symbol))

    def final_outputs(self, strings: Words) -> "NDArray[np.int32]":
        """Give the last output on each of many words, far faster than `answer` would.

        Parameters
        ----------
        strings : Strings, or iterable of words

        Returns
        -------
        numpy array of int
            Each output's position in `output_alphabet`, or -1 for a don't-care.

        Examples
        --------
        >>> dmmkit.machine("u0 u1").final_outputs(["11", "10"]).tolist()
        [1, 0]
        """
        return self.listed().final_outputs(strings)

    def step_outputs(self, strings: Words) -> "NDArray[np.int32]":
        """Give the output after every symbol of many words, far faster than `run` would.

        Parameters
        ----------
        strings : Strings, or iterable of words

        Returns
        -------
        numpy array of int
            The outputs of one word after another, numbered as in `final_outputs`.

        Examples
        --------
        >>> dmmkit.machine("u0 u1").step_outputs(["11", "10"]).tolist()
        [0, 1, 0, 0]
        """
        return self.listed().step_outputs(strings)

    def require_acceptor(self, to: str) -> None:
        """Internal: refuse all but an acceptor. `to` ends the sentence "Only acceptors …"."""
        self.require_answers()
        if not self.is_acceptor:
            raise MachineError(f"Only acceptors {to}; this is a {self.title}.")

    def require_answers(self) -> None:
        """Internal: refuse an event machine, which neither accepts words nor gives outputs."""
        if self.is_event_machine:
            raise MachineError(
                "The machine marks no accepting state and has no outputs, so it is an event "
                "machine, and this needs one or the other. In a table, put * before each "
                "accepting state; in DOT, give it shape=doublecircle."
            )

    def require_start(self) -> None:
        """Internal: refuse a machine that marks no start."""
        if not self.has_start:
            raise MachineError("The machine marks no start state. Name one with --start.")

    def require_specified(self) -> None:
        """Internal: refuse a machine that has don't-cares, and say how to fill them."""
        if self.has_dont_cares:
            raise MachineError(f"The machine is incompletely specified. {FILL_HINT}")
