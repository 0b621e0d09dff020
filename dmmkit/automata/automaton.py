"""`Automaton`: an immutable, complete, deterministic machine that is held in arrays.

States and symbols are positions in a table, so a step is one look-up. A partial machine is
completed with a dead state, which is added last, so that no algorithm meets a gap. This class is
where that state is told apart from the *written* ones, which the user gave. A *don't-care* is an
output that the user left open. The arrays hold it as `MISSING`, which is -1.
The *counted* states are the written ones and, in an acceptor alone, the added dead state too.

The class is frozen, so its own methods set attributes through `vars`. A subclass in `sparse.py`
holds *edges*, which are transitions listed one by one, in place of a table. A public method with no
docstring is described in `Machine`, the base class of every kind of machine.
"""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit.automata import tables
from dmmkit.automata.design import Design
from dmmkit.automata.edges import Edges, Table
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
        The start state, by position or by name. With None, no state is taken to be unreachable.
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
    accepting : read-only array of bool
        Whether each state accepts. Only an acceptor without don't-cares has this.
    names : sequence of str
        The name of each state, an added dead one included.
    edges : Edges
        The written transitions: arrays of `sources`, `targets`, and `labels` among its `symbols`.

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
    start: int  # It is 0 in a machine that marks none.
    alphabet: Alphabet
    output_alphabet: Alphabet
    given_names: Sequence[str] | None
    positions: Places | None = None
    input_names: tuple[str, ...] = ()
    output_names: tuple[str, ...] = ()
    headings: tuple[tuple[str, ...], ...] = ((), (), ())
    """If it was read from a table of bits: the names of its flip-flops, inputs and outputs."""
    is_sparse = False
    """Whether it is held as edges because they are few, so that its table may be out of reach."""
    input_bits = 0
    """The width of the cubes, such as `1-0`, that its edges read, or 0 if they read none."""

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
        machine = _checked("dfa", transitions, accepting, start, alphabet, names, partial)
        vars(self).update(vars(machine))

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
        return _checked("moore", transitions, outputs, start, alphabet, names, partial)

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
        return _checked("mealy", transitions, outputs, start, alphabet, names, partial)

    @property
    def n_states(self) -> int:
        return len(self.transitions)

    @property
    def names(self) -> Sequence[str]:
        return self.given_names or Names(self.n_states)

    @cached_property
    def accepting(self) -> NDArray[np.bool_]:
        self.require_acceptor("have accepting states")
        self.require_specified()
        return frozen(self.state_outputs == 1)

    @cached_property
    def edges(self) -> Edges:
        return self._edges_from(0, self.written_states)

    @staticmethod
    def unchecked(
        transitions: Table,
        outputs: Table,
        start: int | None = 0,
        alphabet: Alphabet = BINARY,
        kind: Kind = "dfa",
        output_alphabet: Alphabet = BINARY,
        names: Sequence[str] | None = None,
        is_partial: bool = False,
    ) -> "Automaton":
        """Internal: make an automaton of arrays that are known to be right, with no check or copy.

        The two tables are C-ordered int32, and become read-only. A wrong entry can crash the
        interpreter, since compiled code does not check bounds. With `is_partial`, the last state is
        a dead one that was added for missing transitions.
        """
        machine = object.__new__(Automaton)
        vars(machine).update(
            transitions=frozen(transitions),
            outputs=frozen(outputs),
            start=start or 0,
            has_start=start is not None,
            alphabet=alphabet,
            kind=kind,
            output_alphabet=output_alphabet,
            given_names=names,
            is_partial=is_partial,
        )
        return machine

    def changed(self, **changes: object) -> "Automaton":
        """Internal: a copy that is held as a table, with some arguments of `unchecked` replaced.

        The copy has no probabilities, and no names for its signals.
        """
        kept = ("transitions", "outputs", "alphabet", "kind", "output_alphabet", "is_partial")
        # A part that is replaced is not read, since a machine of edges would first make its table.
        parts = {name: getattr(self, name) for name in kept if name not in changes}
        parts |= {"start": self.given_start, "names": self.given_names}
        return Automaton.unchecked(**parts | changes)  # type: ignore[arg-type]

    def _with(self, **attributes: object) -> Self:
        """A copy with other values for attributes that nothing cached depends on."""
        twin = copy(self)
        vars(twin).update(attributes)
        return twin

    def starting_at(self, name: str | int) -> Self:
        return self._with(start=self.state(name), has_start=True)

    def named(self, names: Iterable[object] | None) -> Self:
        """Make the same machine with other names for its states.

        Parameters
        ----------
        names : iterable or None
            A different name for each state. An added dead state needs none. None restores the
            names `q0`, `q1` and so on.

        Returns
        -------
        Automaton

        Raises
        ------
        MachineError
            If the names repeat, or are too many or too few.

        Examples
        --------
        >>> dmmkit.machine("tomita-1").named(["ones", "other"]).name(1)
        'other'
        """
        checked = tables.checked_names(names, self.written_states, self.is_partial)
        return self._with(given_names=checked)

    def with_signals(
        self, inputs: Iterable[str], outputs: Iterable[str] = (), design: Design | None = None
    ) -> Self:
        """Make the same machine with a name for each bit of its symbols and of its outputs.

        Parameters
        ----------
        inputs, outputs : iterable of str
            The names of the bits, from the left. `compare` matches signals by them.
        design : Design, optional
            The ports, the clock and the resets of the hardware that the machine came from.

        Returns
        -------
        Automaton

        Examples
        --------
        >>> dmmkit.as_mealy("u0 ~u1").with_signals(["button"], ["pressed"]).input_names
        ('button',)
        """
        return self._with(input_names=tuple(inputs), output_names=tuple(outputs), design=design)

    def completed(self) -> "Automaton":
        """Internal: the same machine, in which an added dead state counts as a written one."""
        return self.changed(is_partial=False) if self.is_partial else self

    def recoded(self, codes: Table, texts: Alphabet) -> "Automaton":
        """Internal: the same machine with each output replaced by one of the `texts`.

        `codes` has the position of what replaces each old output, and last of what replaces a
        don't-care. The position -1 is a don't-care.
        """
        return self.changed(outputs=codes[self.outputs], output_alphabet=texts)

    def filled(self, bit: int) -> "Automaton":
        if not self.has_dont_cares:
            return self
        # In a machine with outputs the added state now gives real ones, so it counts as written.
        whole = self if self.is_acceptor else self.completed()
        codes, texts = tables.filled_outputs(self.output_alphabet, bit)
        filled = whole.recoded(codes, texts).with_signals(self.input_names, self.output_names)
        return filled._with(added_by_fill=filled.written_states > self.written_states)

    def listed(self) -> "Automaton":
        return self

    @property
    def given_start(self) -> int | None:
        """The start state, or None if it marks none."""
        return self.start if self.has_start else None

    @property
    def written_transitions(self) -> Table:
        """The rows of the written states, with `MISSING` where a transition was left out."""
        table = self.transitions[: self.written_states]
        return np.where(table < self.written_states, table, np.int32(MISSING))

    @property
    def state_outputs(self) -> Table:
        """The output of each state of an acceptor or a Moore machine."""
        return self.outputs[:, 0]

    @property
    def output_codes(self) -> Table:
        """Every output that it gives, with repeats, and `MISSING` if it leaves one open."""
        return self.outputs.ravel()

    @property
    def specified(self) -> NDArray[np.bool_]:
        """A mask of the `outputs` that are given, at least in part."""
        return self.outputs != MISSING

    @cached_property
    def has_dont_cares(self) -> bool:
        """Whether it leaves an output open, or a transition of a machine with outputs."""
        has_open_bits = symbol_sets.has_sets(self.output_alphabet, Cube)
        return has_open_bits or bool(self.output_codes.min(initial=0) == MISSING)

    @cached_property
    def dead_states(self) -> NDArray[np.intp]:
        """An added dead state, and in an acceptor each rejecting state that nothing leaves."""
        if not self.is_acceptor:
            return np.arange(self.written_states, self.n_states)
        return np.flatnonzero(self.trapped & (self.state_outputs == 0))

    @property
    def trapped(self) -> NDArray[np.bool_]:
        """A mask of the states whose every transition is a loop."""
        return (self.transitions == np.arange(self.n_states)[:, None]).all(axis=1)

    def is_unspecified(self, state: int) -> bool:
        return state >= self.counted_states

    def name(self, state: int) -> str:
        return self.names[state]

    def state(self, name: str | int) -> int:
        return position_of(name, self.names)

    def moves(self, state: int) -> list[Move]:
        edges = self._edges_from(state, state + 1)
        return [
            Move(state, self.symbols[label], None if target == MISSING else target, output)
            for _, label, target, output in edges.rows(self.output_alphabet)
        ]

    def _edges_from(self, begin: int, end: int) -> Edges:
        """The written edges of the states from `begin` up to `end`."""
        table = self.transitions[begin:end]
        outputs = self.outputs[begin:end] if self.outputs_on_transitions else None
        return tables.edges_of(table, outputs, self.alphabet, dead=self.written_states)

    def require_specified(self) -> None:
        if self.has_dont_cares:
            state, lack = tables.first_gap(
                self.edges, self.state_outputs, self.output_alphabet, self.written_states
            )
            raise MachineError(
                f"The {self.title} is incompletely specified: state "
                f"{self.names[state]!r} has {lack}. {FILL_HINT}"
            )

    def step(self, state: int, symbol: str) -> int:
        return self.transitions.item(state, self._column(symbol))

    def output(self, state: int, symbol: str | None = None) -> str | None:
        column = self._column(symbol or "") if self.outputs_on_transitions else 0
        return self._output_text(self.outputs.item(state, column))

    def _column(self, symbol: str) -> int:
        return alphabets.encode([symbol], self.alphabet)[0]

    def _output_text(self, code: int) -> str | None:
        return None if code == MISSING else self.output_alphabet[code]

    def path(self, word: Iterable[object]) -> list[int]:
        self.require_start()
        table, state = self.transitions.data, self.start  # A memoryview is indexed faster.
        states = [state]
        for code in alphabets.encode(word, self.alphabet):
            states.append(state := table[state, code])
        return states

    def final_outputs(self, strings: Words) -> Table:
        return self._outputs_on(strings, every_step=False)

    def step_outputs(self, strings: Words) -> Table:
        return self._outputs_on(strings, every_step=True)

    def _outputs_on(self, strings: Words, every_step: bool) -> Table:
        self.require_start()
        packed = Strings.of(strings, self.alphabet)
        machine = self.transitions, self.outputs, self.outputs_on_transitions, self.start
        return _run(*machine, packed.symbols, packed.offsets, every_step)

    def __eq__(self, other: object) -> bool:
        """The same table, start and outputs, whatever the names. `compare` is about behaviour."""
        return isinstance(other, Automaton) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[object, ...]:
        arrays = self.transitions.tobytes(), self.outputs.tobytes()
        return self.kind, self.given_start, self.alphabet, self.output_alphabet, *arrays

    def __setstate__(self, attributes: dict[str, object]) -> None:
        """Unpickled arrays are writable, so make them read-only again."""
        for name, value in attributes.items():
            vars(self)[name] = frozen(value) if isinstance(value, np.ndarray) else value

    def __repr__(self) -> str:
        states = phrases.counted(self.written_states, "state")
        return f"<{self.title}: {states} over {phrases.alphabet_text(self.symbols)}>"


def _checked(
    kind: Kind,
    transitions: ArrayLike,
    outputs: tables.Values,
    start: int | str | None,
    alphabet: Iterable[object] | None,
    names: Iterable[object] | None,
    partial: bool,
) -> Automaton:
    """Check a public constructor's arguments, and make the automaton."""
    table = tables.checked_table(transitions, lowest=MISSING if partial else 0)
    n_states, n_symbols = table.shape
    symbols = alphabets.as_alphabet(range(n_symbols) if alphabet is None else alphabet)
    if len(symbols) != n_symbols:
        raise MachineError(f"The table has {n_symbols} columns for {len(symbols)} symbols.")
    is_mealy = kind == "mealy"
    codes, texts = tables.coded_outputs(kind, outputs, reads_bits=not "".join(symbols).strip("01"))
    shape, owner = (table.shape, "transition") if is_mealy else ((n_states,), "state")
    if codes.shape != shape:
        raise MachineError(
            f"{'accepting' if kind == 'dfa' else 'outputs'} needs one entry for each {owner} of "
            f"the {n_states} × {n_symbols} table, but has the shape {codes.shape}."
        )
    rows = codes if is_mealy else codes[:, None]
    has_gaps = partial and bool((table == MISSING).any())
    if has_gaps:  # Add the dead state, and lead every missing transition to it.
        if is_mealy:
            rows[table == MISSING] = MISSING
        table = np.vstack([table, np.full((1, n_symbols), MISSING, np.int32)])
        table[table == MISSING] = n_states
        rows = np.vstack([rows, np.full((1, rows.shape[1]), tables.dead_output(kind, texts))])
    state_names = tables.checked_names(names, n_states, has_gaps)
    if isinstance(start, str):
        start = position_of(start, state_names or Names(n_states))
    if start is not None and not (isinstance(start, int | np.integer) and 0 <= start < n_states):
        raise MachineError(f"start must be a state from 0 to {n_states - 1}, not {start!r}.")
    start = None if start is None else int(start)
    return Automaton.unchecked(table, rows, start, symbols, kind, texts, state_names, has_gaps)


@kernel(interpret_small=True)
def _run(
    table: Table, outputs: Table, is_mealy: bool, start: int,
    symbols: Table, offsets: NDArray[np.int64], every_step: bool,
) -> Table:  # fmt: skip
    """The output after each symbol of some strings, or only the last output of each.

    String `i` is `symbols[offsets[i]:offsets[i + 1]]`.
    """
    found = np.empty(len(symbols) if every_step else len(offsets) - 1, np.int32)
    for string in range(len(offsets) - 1):
        state, output = start, MISSING if is_mealy else outputs[start, 0]
        for position in range(offsets[string], offsets[string + 1]):
            source, state = state, table[state, symbols[position]]
            output = outputs[source, symbols[position]] if is_mealy else outputs[state, 0]
            if every_step:
                found[position] = output
        if not every_step:
            found[string] = output
    return found
