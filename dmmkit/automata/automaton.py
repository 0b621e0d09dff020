"""`Automaton`: an immutable, complete, deterministic machine that is held in arrays.

States and symbols are positions in a table, so a step is one look-up. A partial machine is
completed with a dead state, which is added last, so that no algorithm meets a gap. This class is
where that state is told apart from those that the user wrote.
"""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit.automata import tables
from dmmkit.automata.design import Design
from dmmkit.automata.edges import Edges, Indices, Table
from dmmkit.automata.machine import FILL_HINT, MISSING, Kind, Machine, Move, Words
from dmmkit.automata.names import Names, position_of
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import BINARY, Alphabet
from dmmkit.data.strings import Strings, frozen
from dmmkit.data.symbol_sets import Cube
from dmmkit.errors import MachineError
from dmmkit.support import phrases
from dmmkit.support.kernels import kernel

Places = NDArray[np.float64]
"""Where a file drew each written state: x, and y downwards."""


class Parts(TypedDict, total=False):
    """The arguments of `Automaton.unchecked`."""

    transitions: Table
    outputs: Table
    start: int | None
    alphabet: Alphabet
    kind: Kind
    output_alphabet: Alphabet
    names: Sequence[str] | None
    added_dead: bool
    positions: Places | None


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Automaton(Machine[int]):
    """A deterministic acceptor or, through `moore` and `mealy`, a machine with outputs.

    Parameters
    ----------
    transitions : 2-D array of int
        `transitions[state, symbol]` is the next state. States and symbols are numbered from 0.
    accepting : sequence of bool
        Whether each state accepts. None is a don't-care.
    start : int, str or None, default 0
        The start state, by position or by name. With None, every state counts.
    alphabet : iterable, optional
        The symbol of each column. By default they are `0`, `1` and so on.
    names : iterable, optional
        A different name for each state. By default they are `q0`, `q1` and so on.
    partial : bool, default False
        Whether -1 may stand for a missing transition. It leads to a dead state, which is added
        last. In an acceptor that state rejects; in other machines its outputs are don't-cares.

    Attributes
    ----------
    transitions : read-only 2-D array of int
        The complete table. A column may stand for a class of characters.
    outputs : read-only 2-D array of int
        A row for each state, of positions in `output_alphabet`, where -1 is a don't-care. A Mealy
        machine has a column for each symbol, and the others have one column.

    Raises
    ------
    MachineError
        If the arguments do not fit together.

    Examples
    --------
    >>> even = dmmkit.Automaton([[0, 1], [1, 0]], [True, False], names=["even", "odd"])
    >>> even.accepts("0110"), even.name(even.path("01")[-1])
    (True, 'odd')
    """

    kind: Kind
    transitions: Table
    outputs: Table
    given_start: int | None
    alphabet: Alphabet
    output_alphabet: Alphabet
    given_names: Sequence[str] | None
    added_dead: bool
    positions: Places | None

    is_sparse = False
    """Whether it is held as edges because they are few, so that its table may be out of reach."""
    input_bits = 0
    """The width of the cubes, such as `1-0`, that its edges read, or 0 if they read none."""
    headings: tuple[tuple[str, ...], ...] = ((), (), ())
    """If it was read from a table of bits: the names of its flip-flops, inputs and outputs."""
    _signals = ((), ())  # The names of the input bits, and of the output bits.

    def __init__(
        self,
        transitions: ArrayLike,
        accepting: tables.Values,
        start: int | str | None = 0,
        alphabet: Iterable[object] | None = None,
        *,
        names: Iterable[object] | None = None,
        partial: bool = False,
    ) -> None:
        self._fill(*tables.checked("dfa", transitions, accepting, start, alphabet, names, partial))

    @staticmethod
    def moore(
        transitions: ArrayLike,
        outputs: tables.Values,
        start: int | str | None = 0,
        alphabet: Iterable[object] | None = None,
        *,
        names: Iterable[object] | None = None,
        partial: bool = False,
    ) -> "Automaton":
        """Make a Moore machine, which has an output for each state.

        Parameters
        ----------
        transitions, start, alphabet, names, partial
            As for `Automaton`.
        outputs : sequence
            The output of each state. None is a don't-care.

        Returns
        -------
        Automaton

        Examples
        --------
        >>> dmmkit.Automaton.moore([[0, 1], [1, 0]], ["even", "odd"]).run("11")
        ['odd', 'even']
        """
        parts = tables.checked("moore", transitions, outputs, start, alphabet, names, partial)
        return Automaton.unchecked(*parts)

    @staticmethod
    def mealy(
        transitions: ArrayLike,
        outputs: tables.Values,
        start: int | str | None = 0,
        alphabet: Iterable[object] | None = None,
        *,
        names: Iterable[object] | None = None,
        partial: bool = False,
    ) -> "Automaton":
        """Make a Mealy machine, which has an output for each transition.

        Parameters
        ----------
        transitions, start, alphabet, names, partial
            As for `Automaton`.
        outputs : 2-D array
            The output of each transition. None is a don't-care. So is a dash among an output's
            bits, if the inputs are bits too.

        Returns
        -------
        Automaton

        Examples
        --------
        >>> dmmkit.Automaton.mealy([[0, 1], [0, 1]], [[0, 1], [0, 0]]).run("0110")
        ['0', '1', '0', '0']
        """
        parts = tables.checked("mealy", transitions, outputs, start, alphabet, names, partial)
        return Automaton.unchecked(*parts)

    @staticmethod
    def unchecked(
        transitions: Table,
        outputs: Table,
        start: int | None = 0,
        alphabet: Alphabet = BINARY,
        kind: Kind = "dfa",
        output_alphabet: Alphabet = BINARY,
        names: Sequence[str] | None = None,
        added_dead: bool = False,
        positions: Places | None = None,
    ) -> "Automaton":
        """Adopt arrays that are right by construction. A wrong one can crash the interpreter.

        Parameters
        ----------
        transitions, outputs : C-ordered 2-D arrays of int32
            They become the attributes of the same names, and are not copied.
        start, alphabet, kind, output_alphabet, names
            The machine's attributes. `start` is a position, or None.
        added_dead : bool, default False
            Whether the last state is one that was added for missing transitions.
        positions : 2-D array of float, optional
            Where a file drew each written state: x, and y downwards.

        Returns
        -------
        Automaton

        Examples
        --------
        >>> dmmkit.Automaton.unchecked(np.zeros((1, 2), np.int32), np.ones((1, 1), np.int32))
        <DFA: 1 state over {0, 1}>
        """
        machine = object.__new__(Automaton)
        rest = start, alphabet, kind, output_alphabet, names, added_dead, positions
        machine._fill(transitions, outputs, *rest)
        return machine

    def _fill(self, transitions: Table, outputs: Table, *rest: object) -> None:
        fields = (frozen(transitions), frozen(outputs), *rest)
        self.__dict__.update(zip(_FIELDS, fields, strict=False))
        self.__dict__.setdefault("positions", None)

    def changed(self, **changes: Unpack[Parts]) -> "Automaton":
        """Make a copy that is held as a table, with some parts replaced and not checked.

        Parameters
        ----------
        **changes
            Any of the arguments of `unchecked`. The copy has no `positions` unless they are given.

        Returns
        -------
        Automaton

        Examples
        --------
        >>> dmmkit.machine("tomita-4").changed(alphabet=("a", "b"))
        <DFA: 4 states over {a, b}>
        """
        parts = Parts(
            transitions=self.transitions,
            outputs=self.outputs,
            start=self.given_start,
            alphabet=self.alphabet,
            kind=self.kind,
            output_alphabet=self.output_alphabet,
            names=self.given_names,
            added_dead=self.added_dead,
        )
        return Automaton.unchecked(**parts | changes)

    def starting_at(self, name: str | int | None) -> Self:
        moved = copy(self)  # A name of None takes the start away.
        moved.__dict__["given_start"] = None if name is None else self.state(name)
        return moved

    def named(self, names: Iterable[object] | None) -> Self:
        """Make the same machine with other names for its states.

        Parameters
        ----------
        names : iterable or None
            A different name for each state. An added dead state may be left without one. None
            gives `q0`, `q1` and so on.

        Returns
        -------
        Automaton

        Raises
        ------
        MachineError
            If there are too few names or too many, or one is repeated.

        Examples
        --------
        >>> dmmkit.machine("tomita-1").named(["ones", "other"]).names
        ('ones', 'other')
        """
        renamed = copy(self)
        checked = tables.checked_names(names, self.written_states, self.added_dead)
        renamed.__dict__["given_names"] = checked
        return renamed

    def with_signals(
        self, inputs: Iterable[str], outputs: Iterable[str] = (), design: Design | None = None
    ) -> Self:
        """Make the same machine, with names for the bits of its symbols and its outputs.

        Parameters
        ----------
        inputs, outputs : iterable of str
            The names, from the leftmost bit. `compare` matches signals by them.
        design : Design, optional
            The module whose ports, clock and reset its Verilog is to have.

        Returns
        -------
        Automaton

        Examples
        --------
        >>> toggle = dmmkit.Automaton.mealy([[0, 1], [1, 0]], [[0, 0], [1, 1]])
        >>> toggle.with_signals(["en"]).input_names
        ('en',)
        """
        named = copy(self)
        vars(named).update(_signals=(tuple(inputs), tuple(outputs)), design=design)
        return named

    @property
    def input_names(self) -> tuple[str, ...]:
        return self._signals[0]

    @property
    def output_names(self) -> tuple[str, ...]:
        return self._signals[1]

    @property
    def start(self) -> int:
        """The position of the start state, or 0 if none is marked."""
        return self.given_start or 0

    @property
    def has_start(self) -> bool:
        return self.given_start is not None

    @property
    def n_states(self) -> int:
        """The number of states, with the dead one that is added to a partial machine."""
        return len(self.transitions)

    @property
    def written_states(self) -> int:
        return self.n_states - self.added_dead

    @property
    def is_partial(self) -> bool:
        return self.added_dead

    def is_unspecified(self, state: int) -> bool:
        return state >= self.counted_states

    def completed(self) -> "Automaton":
        """Make the same machine, with its added dead state as an ordinary written one.

        Returns
        -------
        Automaton

        Examples
        --------
        >>> dmmkit.Automaton([[0, -1]], [True], partial=True).completed()
        <DFA: 2 states over {0, 1}>
        """
        return self.changed(added_dead=False) if self.added_dead else self

    @property
    def written_transitions(self) -> Table:
        """The rows of the written states, with `MISSING` where a transition was left out."""
        table = self.transitions[: self.written_states]
        return np.where(table < self.written_states, table, np.int32(MISSING))

    @property
    def names(self) -> Sequence[str]:
        """The name of each state, an added dead one included."""
        return self.given_names or Names(self.n_states)

    @property
    def state_outputs(self) -> Table:
        """The output of each state of an acceptor or a Moore machine."""
        return self.outputs[:, 0]

    @cached_property
    def edges(self) -> Edges:
        """The transitions that were written, by source and then in the order of `symbols`."""
        return self._edges_in(slice(None), self.written_states)

    @property
    def completed_edges(self) -> Edges:
        """`edges`, with those into and out of an added dead state too."""
        return self._edges_in(slice(None), self.n_states)

    def _edges_in(self, rows: slice, n_written: int) -> Edges:
        outputs = self.outputs[rows] if self.outputs_on_transitions else None
        return tables.edges_of(self.transitions[rows], outputs, self.alphabet, n_written)

    @property
    def specified(self) -> NDArray[np.bool_]:
        """A mask of the `outputs` that are given, at least in part."""
        return self.outputs != MISSING

    @cached_property
    def has_dont_cares(self) -> bool:
        open_bits = symbol_sets.has_sets(self.output_alphabet, Cube)
        return open_bits or bool(self.outputs.min(initial=0) == MISSING)

    @cached_property
    def accepting(self) -> NDArray[np.bool_]:
        """Whether each state accepts. Only an acceptor without don't-cares has this."""
        self.require_acceptor("have accepting states")
        self.require_specified()
        return frozen(self.state_outputs == 1)

    @cached_property
    def dead_states(self) -> NDArray[np.intp]:
        """An added dead state, and in an acceptor each rejecting state that nothing leaves."""
        if not self.is_acceptor:
            return np.arange(self.written_states, self.n_states)
        return np.flatnonzero(self._trapped() & (self.state_outputs == 0))

    def _trapped(self) -> NDArray[np.bool_]:
        """A mask of the states whose every transition is a loop."""
        return (self.transitions == np.arange(self.n_states)[:, None]).all(axis=1)

    def name(self, state: int) -> str:
        return self.names[state]

    def state(self, name: str | int) -> int:
        return position_of(name, self.names)

    def step(self, state: int, symbol: str) -> int:
        return self.transitions.item(state, self._column(symbol))

    def output(self, state: int, symbol: str | None = None) -> str | None:
        if not self.outputs_on_transitions:
            return self._output_text(self.state_outputs.item(state))
        return self._output_text(self.outputs.item(state, self._column(symbol or "")))

    def _column(self, symbol: str) -> int:
        return alphabets.encode([symbol], self.alphabet)[0]

    def _output_text(self, code: int) -> str | None:
        return None if code == MISSING else self.output_alphabet[code]

    def moves(self, state: int) -> list[Move]:
        edges = self._edges_from(state)
        codes = [MISSING] * edges.size if edges.outputs is None else edges.outputs.tolist()
        return [
            Move(state, edges.symbols[label], None if to < 0 else to, self._output_text(code))
            for label, to, code in zip(
                edges.labels.tolist(), edges.targets.tolist(), codes, strict=True
            )
        ]

    def _edges_from(self, state: int) -> Edges:
        return self._edges_in(slice(state, state + 1), self.written_states)

    def path(self, word: Iterable[object]) -> list[int]:
        self.require_start()
        table, state = self.transitions.data, self.start  # A memoryview is indexed faster.
        return [state] + [
            state := table[state, code] for code in alphabets.encode(word, self.alphabet)
        ]

    def accepts(self, word: Iterable[object]) -> bool:
        if self.has_dont_cares:
            return super().accepts(word)
        return self.accepting.item(self.path(word)[-1])

    def final_states(self, strings: Words) -> Table:
        """Give the state that each of many words reaches.

        Parameters
        ----------
        strings : Strings, or iterable of words

        Returns
        -------
        numpy array of int

        Examples
        --------
        >>> dmmkit.machine("tomita-4").final_states(["00", "01"]).tolist()
        [2, 0]
        """
        packed = Strings.of(strings, self.alphabet)
        return self._states_after(packed, packed.offsets[1:])

    def _states_after(self, strings: Strings, ends: NDArray[np.int64]) -> Table:
        """The state that each string reaches when it stops at its own offset among `ends`."""
        self.require_start()
        return _walk(self.transitions, self.start, strings.symbols, strings.offsets, ends)

    def final_outputs(self, strings: Words) -> Table:
        if not self.outputs_on_transitions:
            return self.state_outputs[self.final_states(strings)]
        packed = Strings.of(strings, self.alphabet)
        lasts, has_last = frozen(packed.offsets[1:] - 1), packed.lengths > 0
        states, codes = self._states_after(packed, lasts), np.full(len(packed), MISSING, np.int32)
        codes[has_last] = self._outputs_at(states[has_last], packed.symbols[lasts[has_last]])
        return codes

    def step_outputs(self, strings: Words) -> Table:
        self.require_start()
        packed = Strings.of(strings, self.alphabet)
        sources = _sources(self.transitions, self.start, packed.symbols, packed.offsets)
        if self.outputs_on_transitions:
            return self.outputs[sources, packed.symbols]
        return self.state_outputs[self.transitions[sources, packed.symbols]]

    def _outputs_at(self, states: Indices, columns: Table) -> Table:
        """A Mealy machine's output from each of some states, on the symbol beside it."""
        return self.outputs[states, columns]

    def predict(self, strings: Words) -> NDArray[np.bool_]:
        return self.accepting[self.final_states(strings)]

    def listed(self) -> "Automaton":
        return self

    def filled(self, bit: int) -> "Automaton":
        if not self.has_dont_cares:
            return self
        filled = self._filled(bit)
        filled.__dict__["added_by_fill"] = filled.written_states > self.written_states
        return filled

    def _filled(self, bit: int) -> "Automaton":
        texts, recode = tables.filled_outputs(self.output_alphabet, bit)
        # In a machine with outputs the added state now gives real ones, so it counts as written.
        stays_dead = self.added_dead and self.is_acceptor
        outputs = recode[self.outputs]
        return self.changed(outputs=outputs, output_alphabet=texts, added_dead=stays_dead)

    def require_specified(self) -> None:
        if self.has_dont_cares:
            given = self.edges, self.state_outputs, self.output_alphabet, self.written_states
            state, gap = tables.first_gap(*given)
            raise MachineError(
                f"The {self.title} is incompletely specified: state "
                f"{self.names[state]!r} has {gap}. {FILL_HINT}"
            )

    def __eq__(self, other: object) -> bool:
        """The same table, start and outputs, whatever the names. `compare` is about behaviour."""
        return isinstance(other, Automaton) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[object, ...]:
        arrays = self.transitions.tobytes(), self.outputs.tobytes()
        return self.kind, self.given_start, self.alphabet, self.output_alphabet, *arrays

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))  # `__reduce__` would drop all that is cached.
        twin.__dict__.update(self.__dict__)
        return twin

    def __reduce__(self) -> tuple[Callable[..., "Automaton"], tuple[object, ...]]:
        return Automaton.unchecked, tuple(getattr(self, field) for field in _FIELDS)

    def __repr__(self) -> str:
        states = phrases.counted(self.written_states, "state")
        return f"<{self.title}: {states} over {phrases.alphabet_text(self.symbols)}>"


_FIELDS = (
    *("transitions", "outputs", "given_start", "alphabet", "kind", "output_alphabet"),
    *("given_names", "added_dead", "positions"),
)  # In the order of `unchecked`'s arguments.


@kernel(interpret_small=True)
def _walk(
    table: Table, start: int, symbols: Table, begins: NDArray[np.int64], ends: NDArray[np.int64]
) -> Table:
    finals = np.empty(len(ends), np.int32)
    for string in range(len(finals)):
        state = start
        for position in range(begins[string], ends[string]):
            state = table[state, symbols[position]]
        finals[string] = state
    return finals


@kernel(interpret_small=True)
def _sources(table: Table, start: int, symbols: Table, offsets: NDArray[np.int64]) -> Table:
    """The state in which each symbol is read."""
    sources = np.empty(len(symbols), np.int32)
    for string in range(len(offsets) - 1):
        state = start
        for position in range(offsets[string], offsets[string + 1]):
            sources[position] = state
            state = table[state, symbols[position]]
    return sources
