"""`Automaton`: an immutable, complete, deterministic machine held in arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import index
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit import limits
from dmmkit.automata.names import Names, unused_name
from dmmkit.data import alphabets
from dmmkit.data.alphabets import BINARY, Alphabet
from dmmkit.data.strings import Strings, frozen
from dmmkit.errors import MachineError
from dmmkit.support import phrases
from dmmkit.support.kernels import kernel
from dmmkit.support.notebook import Displayable

Kind = Literal["dfa", "moore", "mealy"]
KIND_TITLES = {"dfa": "DFA", "moore": "Moore machine", "mealy": "Mealy machine"}
MISSING = -1
"""In a partial table, a transition that is not given; in `outputs`, an output that is not."""


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Automaton(Displayable):
    """An acceptor, or through `moore` and `mealy` a machine with outputs.

    States and symbols are positions: `transitions[state, symbol]` is the next state. `outputs` has
    a row for each state, of positions in `output_alphabet`: one column for an acceptor (1 accepts)
    or a Moore machine, and one for each symbol in a Mealy machine.

    With `partial=True` a transition of -1 is missing. It goes to a dead state that is added last,
    and `added_dead` remembers that the user did not write it.
    """

    kind: Kind
    transitions: NDArray[np.int32]
    outputs: NDArray[np.int32]
    start: int
    alphabet: Alphabet
    output_alphabet: tuple[str, ...]
    given_names: Sequence[str] | None
    added_dead: bool

    def __init__(
        self,
        transitions: ArrayLike,
        accepting: ArrayLike,
        start: int = 0,
        alphabet: Iterable[object] | None = None,
        *,
        names: Iterable[object] | None = None,
        partial: bool = False,
    ) -> None:
        mask = _array(accepting, "accepting")
        if mask.dtype != bool and not np.isin(mask, (0, 1)).all():
            raise MachineError("accepting must be a mask: True or False for each state.")
        self._validate("dfa", transitions, mask, BINARY, start, alphabet, names, partial)

    @classmethod
    def moore(cls, transitions: ArrayLike, outputs: Any, *args: Any, **options: Any) -> "Automaton":
        """A machine with an output for each state. The other arguments are the constructor's."""
        return cls._with_outputs("moore", transitions, outputs, *args, **options)

    @classmethod
    def mealy(cls, transitions: ArrayLike, outputs: Any, *args: Any, **options: Any) -> "Automaton":
        """A machine with an output for each transition, in a table of the same shape."""
        return cls._with_outputs("mealy", transitions, outputs, *args, **options)

    @classmethod
    def _with_outputs(
        cls, kind: Kind, transitions: ArrayLike, outputs: Any, *args: Any, **options: Any
    ) -> "Automaton":
        given = _array(outputs, "outputs")
        given = given.astype(int) if given.dtype == bool else given  # As an acceptor's: 1 and 0.
        values, codes = np.unique(given.astype(str), return_inverse=True)
        machine = object.__new__(cls)
        machine._validate(kind, transitions, codes, tuple(values.tolist()), *args, **options)
        return machine

    def _validate(
        self,
        kind: Kind,
        transitions: ArrayLike,
        outputs: NDArray[Any],
        output_alphabet: tuple[str, ...],
        start: int = 0,
        alphabet: Iterable[object] | None = None,
        names: Iterable[object] | None = None,
        partial: bool = False,
    ) -> None:
        table = _checked_table(transitions, lowest=MISSING if partial else 0)
        n_states, n_symbols = table.shape
        symbols = alphabets.as_alphabet(range(n_symbols) if alphabet is None else alphabet)
        if len(symbols) != n_symbols:
            raise MachineError(f"The table has {n_symbols} columns for {len(symbols)} symbols.")
        if outputs.shape != (table.shape if kind == "mealy" else (n_states,)):
            raise MachineError(
                f"{'accepting' if kind == 'dfa' else 'outputs'} needs one entry for each "
                f"{'transition' if kind == 'mealy' else 'state'} of the {n_states} × {n_symbols} "
                f"table, but has the shape {outputs.shape}."
            )
        if not isinstance(start, int | np.integer) or not 0 <= start < n_states:
            raise MachineError(f"start must be a state from 0 to {n_states - 1}, not {start!r}.")
        labels = None if names is None else tuple(map(str, names))
        if labels is not None and not len(labels) == len(set(labels)) == n_states:
            raise MachineError(f"names must be {n_states} different names, one for each state.")
        rows = np.array(outputs if kind == "mealy" else outputs[:, None], np.int32, order="C")
        gaps = partial and bool((table == MISSING).any())
        if gaps:
            if kind == "mealy":
                rows[table == MISSING] = MISSING
            table = np.pad(table, ((0, 1), (0, 0)), constant_values=MISSING)
            table[table == MISSING] = n_states
            rows = np.pad(rows, ((0, 1), (0, 0)), constant_values=0 if kind == "dfa" else MISSING)
            labels = labels and (*labels, unused_name("dead", labels))
        self._fill(kind, table, rows, index(start), symbols, output_alphabet, labels, gaps)

    @classmethod
    def unchecked(
        cls,
        transitions: NDArray[np.int32],
        outputs: NDArray[np.int32],
        start: int = 0,
        alphabet: Alphabet = BINARY,
        kind: Kind = "dfa",
        output_alphabet: tuple[str, ...] = BINARY,
        names: Sequence[str] | None = None,
        added_dead: bool = False,
    ) -> "Automaton":
        """For dmmkit's own algorithms: adopt C-ordered arrays that are right by construction."""
        machine = object.__new__(cls)
        machine._fill(
            kind, transitions, outputs, start, alphabet, output_alphabet, names, added_dead
        )
        return machine

    def _fill(self, kind: Kind, table: NDArray[Any], outputs: NDArray[Any], *rest: Any) -> None:
        fields = (kind, frozen(table), frozen(outputs), *rest)
        self.__dict__.update(zip(self.__dataclass_fields__, fields, strict=True))

    def changed(self, **changes: Any) -> "Automaton":
        """For dmmkit's own algorithms: a copy with some of `unchecked`'s arguments replaced."""
        return Automaton.unchecked(**self._parts() | changes)

    def _parts(self) -> dict[str, Any]:
        return {
            "transitions": self.transitions,
            "outputs": self.outputs,
            "start": self.start,
            "alphabet": self.alphabet,
            "kind": self.kind,
            "output_alphabet": self.output_alphabet,
            "names": self.given_names,
            "added_dead": self.added_dead,
        }

    @property
    def n_states(self) -> int:
        """All states, an added dead one included."""
        return len(self.transitions)

    @property
    def written_states(self) -> int:
        """The states that the user wrote: all but an added dead one, which is the last."""
        return self.n_states - self.added_dead

    @cached_property
    def names(self) -> Sequence[str]:
        return self.given_names or Names(self.n_states)

    @cached_property
    def accepting(self) -> NDArray[np.bool_]:
        self.require_acceptor("have accepting states")
        return frozen(self.outputs[:, 0] == 1)

    @cached_property
    def dead_states(self) -> NDArray[np.intp]:
        """An added dead state, and in an acceptor each rejecting state that nothing leaves."""
        if self.kind != "dfa":
            return np.arange(self.written_states, self.n_states)
        trapped = (self.transitions == np.arange(self.n_states)[:, None]).all(axis=1)
        return np.flatnonzero(trapped & ~self.accepting)

    def state(self, name: str | int) -> int:
        """The position of a state that is given by name or by position."""
        try:
            if isinstance(name, str):
                return self.names.index(name)
            return range(self.n_states).index(name)
        except ValueError:
            raise MachineError(
                f"There is no state {name!r}. The start state is {self.names[self.start]!r}."
            ) from None

    def path(self, word: Iterable[object]) -> list[int]:
        """The states that a word visits, from the start state on."""
        table, state = self._table, self.start
        return [state] + [
            state := table[state, code] for code in alphabets.encode(word, self.alphabet)
        ]

    @cached_property
    def _table(self) -> Any:
        return self.transitions.data  # Python indexes a memoryview several times faster.

    def accepts(self, word: Iterable[object]) -> bool:
        return self.accepting.item(self.path(word)[-1])

    def run(self, word: Iterable[object]) -> list[str]:
        """The output after each symbol. An acceptor's outputs are `1` and `0`."""
        word = alphabets.decode(alphabets.encode(word, self.alphabet), self.alphabet)
        states = self.path(word)
        if self.kind == "mealy":
            codes = self.outputs[states[:-1], alphabets.encode(word, self.alphabet)]
        else:
            codes = self.outputs[states[1:], 0]
        if MISSING in codes:
            self.require_specified()
        return [self.output_alphabet[code] for code in codes]

    def final_states(self, strings: Iterable[Any]) -> NDArray[np.int32]:
        packed = Strings.of(strings, self.alphabet)
        return _final_states(self.transitions, self.start, packed.symbols, packed.offsets)

    def predict(self, strings: Iterable[Any]) -> NDArray[np.bool_]:
        """`accepts` for many words at once."""
        return self.accepting[self.final_states(strings)]

    def require_acceptor(self, to: str) -> None:
        if self.kind != "dfa":
            raise MachineError(f"Only acceptors {to}; this is a {KIND_TITLES[self.kind]}.")

    def require_specified(self) -> None:
        """Refuse a Moore or Mealy machine with gaps: unlike an acceptor's, they have no meaning."""
        if self.kind == "dfa":
            return
        if self.added_dead:
            gap, places = "no transition", self.transitions == self.written_states
        elif self.kind == "mealy" and (codes := _open_outputs(self.alphabet, self.output_alphabet)):
            gap, places = "a don't-care output", np.isin(self.outputs, codes)
        else:
            return
        for state, symbol in np.argwhere(places)[:1]:
            raise MachineError(
                f"The {KIND_TITLES[self.kind]} is incompletely specified: state "
                f"{self.names[state]!r} has {gap} on {self.alphabet[symbol]!r}."
            )

    def __eq__(self, other: object) -> bool:
        """The same table, start and outputs, whatever the names. `compare` is about behaviour."""
        return isinstance(other, Automaton) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[Any, ...]:
        arrays = self.transitions.tobytes(), self.outputs.tobytes()
        return self.kind, self.start, self.alphabet, self.output_alphabet, *arrays

    def __reduce__(self) -> tuple[Any, ...]:
        return Automaton.unchecked, tuple(self._parts().values())

    def __repr__(self) -> str:
        states = phrases.counted(self.written_states, "state")
        return f"<{KIND_TITLES[self.kind]}: {states} over {phrases.alphabet_text(self.alphabet)}>"


def _open_outputs(inputs: Alphabet, outputs: tuple[str, ...]) -> list[int]:
    """In a logic designer's machine, with bits in and out, the outputs that hold a `-`."""
    text = "".join(outputs)
    if "-" not in text or not text.strip("-") or text.strip("01-") or "".join(inputs).strip("01"):
        return []
    if len(set(map(len, outputs))) > 1:  # Numbers, such as -1, 0 and 1.
        return []
    return [code for code, output in enumerate(outputs) if "-" in output]


def _array(values: Any, what: str) -> NDArray[Any]:
    try:
        return np.asarray(values)
    except ValueError:
        raise MachineError(f"The rows of {what} differ in length.") from None


def _checked_table(transitions: ArrayLike, lowest: int) -> NDArray[np.int32]:
    table = _array(transitions, "transitions")
    if table.ndim != 2 or not len(table) or (table.size and table.dtype.kind not in "iu"):
        raise MachineError("transitions must be a table of whole numbers, a row for each state.")
    limits.TRANSITIONS.check(table.size, "The machine has {} transitions")
    if table.size and not lowest <= table.min() <= table.max() < len(table):
        state, symbol = np.argwhere((table < lowest) | (table >= len(table)))[0]
        raise MachineError(
            f"transitions[{state}, {symbol}] is {table[state, symbol]}, "
            f"but the states are 0 to {len(table) - 1}."
        )
    return np.array(table, np.int32, order="C")


@kernel(interpret_small=True)
def _final_states(
    transitions: NDArray[np.int32], start: int, symbols: NDArray[Any], offsets: NDArray[Any]
) -> NDArray[np.int32]:
    finals = np.empty(len(offsets) - 1, np.int32)
    for string in range(len(finals)):
        state = start
        for position in range(offsets[string], offsets[string + 1]):
            state = transitions[state, symbols[position]]
        finals[string] = state
    return finals
