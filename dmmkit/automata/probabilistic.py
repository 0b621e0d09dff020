"""`ProbabilisticAutomaton`: a deterministic automaton that says how likely each string is.

A string of n symbols makes n + 1 *steps*: one for each symbol, and then the stop. Its probability
is the product of theirs, and each is one look-up in a table. The class extends `Automaton`, so code
that knows nothing of probabilities sees its plain automaton, the DFA of the steps that it allows.
"""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit import limits
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.edges import Table
from dmmkit.automata.machine import MISSING
from dmmkit.data import alphabets
from dmmkit.data.strings import Strings, check_size, frozen
from dmmkit.errors import MachineError
from dmmkit.support.kernels import kernel

Floats = NDArray[np.float64]
Offsets = NDArray[np.int64]

_SLACK = 1e-4  # A row that is typed with five decimals may miss a sum of 1 by this much.


class ProbabilisticAutomaton(Automaton):
    """A deterministic automaton with a probability on each transition and on each stop.

    Parameters
    ----------
    targets : 2-D array of int
        `targets[state, symbol]` is the next state. It may be -1 where the probability is 0.
    probabilities : 2-D array of float
        A row for each state that sums to 1: a column for each symbol, and a last one for the stop.
        If no state can stop, a string's probability is that of beginning with it.
    start, alphabet, names
        As for `Automaton`.
    seen : 2-D array of bool, optional
        The steps that the plain automaton allows; by default, all that are possible. A learned
        machine keeps a little probability for the steps that its log lacks, and marks the others.
    held_out : mapping, optional
        For each anomaly score (`surprise`) that `likelihood` gave to held-out strings, how many
        strings had it. `likelihood` sets its threshold by these counts.

    Attributes
    ----------
    plain : Automaton
        The DFA of the strings whose every step is `seen`, with no probabilities.
    stops : bool
        Whether its strings end. Those of a language model with no end token do not.

    Raises
    ------
    MachineError
        If the arguments do not fit together.

    Examples
    --------
    >>> coin = dmmkit.ProbabilisticAutomaton([[0, -1]], [[0.75, 0, 0.25]], alphabet="ab")
    >>> coin.accepts("aa"), coin.accepts("ab"), coin.plain
    (True, False, <DFA: 1 state over {a, b}>)
    """

    targets: Table
    probabilities: Floats
    seen: NDArray[np.bool_]
    held_out: Mapping[float, int]

    has_probabilities = True

    def __init__(
        self,
        targets: ArrayLike,
        probabilities: ArrayLike,
        start: int | str = 0,
        alphabet: Iterable[object] | None = None,
        *,
        names: Iterable[object] | None = None,
        seen: ArrayLike | None = None,
        held_out: Mapping[float, int] | Iterable[tuple[float, int]] = (),
    ) -> None:
        try:
            rows = np.array(probabilities, float, order="C", ndmin=2)
            allowed = rows > 0 if seen is None else np.array(seen, bool)
            scores = {float(score): int(times) for score, times in dict(held_out).items()}
        except (TypeError, ValueError, OverflowError):
            raise MachineError(
                "The probabilities and the scores must be rows of numbers."
            ) from None
        # An automaton is made only to check the targets. They come back with -1 where they had it.
        table = Automaton(targets, [True] * len(rows), partial=True).written_transitions
        if not rows.shape == allowed.shape == (len(table), table.shape[1] + 1):
            raise MachineError("Each state needs a probability for each symbol, and for the stop.")
        is_distribution = (abs(rows.sum(axis=1) - 1) <= _SLACK) & (rows >= 0).all(axis=1)
        if not is_distribution.all():
            state = is_distribution.argmin()
            raise MachineError(f"State {state} needs probabilities from 0 up that sum to 1.")
        if rows[:, :-1][table == MISSING].any():
            raise MachineError("A transition that has a probability needs a next state.")
        never_stops = not rows[:, -1].any()  # Then every state accepts.
        accepting = allowed[:, -1] | never_stops
        plain = np.where(allowed[:, :-1], table, MISSING)
        super().__init__(plain, accepting, start, alphabet, names=names, partial=True)
        # After an impossible symbol the machine stays where it is, so that scoring can go on.
        table = np.where(table == MISSING, np.arange(len(table), dtype=np.int32)[:, None], table)
        arrays = {"targets": np.ascontiguousarray(table), "probabilities": rows, "seen": allowed}
        vars(self).update({name: frozen(array) for name, array in arrays.items()}, held_out=scores)

    @property
    def title(self) -> str:
        return "probabilistic automaton"

    @property
    def plain(self) -> Automaton:
        return self.changed()  # Such a copy is always a plain `Automaton`.

    @property
    def stops(self) -> bool:
        return bool(self.probabilities[:, -1].any())

    def next_probabilities(self, word: Iterable[object]) -> dict[str, float]:
        """Say how likely each symbol is to follow a word.

        Parameters
        ----------
        word : str, or sequence of symbols

        Returns
        -------
        dict
            Each symbol's probability. What they leave of 1 is the probability of stopping.

        Examples
        --------
        >>> dmmkit.ProbabilisticAutomaton([[0, 0]], [[0.5, 0.3, 0.2]]).next_probabilities("01")
        {'0': 0.5, '1': 0.3}
        """
        state = self.start
        for code in alphabets.encode(word, self.alphabet):
            state = self.targets[state, code]
        return dict(zip(self.alphabet, self.probabilities[state, :-1].tolist(), strict=True))

    def _identity(self) -> tuple[object, ...]:
        return *super()._identity(), self.targets.tobytes(), self.probabilities.tobytes()


def step_probabilities(machine: ProbabilisticAutomaton, strings: Strings) -> Floats:
    """The probability of each step of each string, one string after another.

    The strings' alphabet must begin with the machine's. Any further symbol has probability 0.
    """
    cells = step_cells(machine.targets, machine.start, strings.symbols, strings.offsets)
    rows = machine.probabilities.copy()
    if not machine.stops:
        rows[:, -1] = 1
    return np.append(rows, 0.0)[cells]  # This flattens the rows, and gives the cell -1 a zero.


@kernel(interpret_small=True)
def step_cells(targets: Table, start: int, symbols: Table, offsets: Offsets) -> Table:
    """Each step's flat position in the table of probabilities, or -1 for a foreign symbol.

    String `i` is `symbols[offsets[i]:offsets[i + 1]]`, and `i` stops come before its steps.
    """
    n_symbols = targets.shape[1]
    cells = np.full(len(symbols) + len(offsets) - 1, -1, np.int32)
    for string in range(len(offsets) - 1):
        state = start
        for position in range(offsets[string], offsets[string + 1]):
            symbol = symbols[position]
            if symbol < n_symbols:
                cells[position + string] = state * (n_symbols + 1) + symbol
                state = targets[state, symbol]
        cells[offsets[string + 1] + string] = state * (n_symbols + 1) + n_symbols
    return cells


def drawn(machine: ProbabilisticAutomaton, size: int, longest: int | None, seed: int) -> Strings:
    """Draw strings independently. One that has not stopped after `longest` symbols is cut there."""
    sums, rng = machine.probabilities.cumsum(axis=1), np.random.default_rng(seed)
    check_size(n_strings=size, n_symbols=0)
    room = limits.SYMBOLS.value + 1  # Drawing ends there, even in a loop that never stops.
    longest = room if longest is None else longest
    sums = sums / sums[:, -1:]  # Each row now ends at exactly 1.
    symbols, offsets = _drawn(machine.targets, sums, machine.start, size, longest, room, rng)
    check_size(n_strings=size, n_symbols=len(symbols))
    return Strings(symbols, offsets, machine.alphabet)


@kernel
def _drawn(
    targets: Table, sums: Floats, start: int, size: int, longest: int, room: int,
    rng: np.random.Generator,
) -> tuple[Table, Offsets]:  # fmt: skip
    """Draw the strings, of at most `room` symbols in all. `sums` is cumulative probabilities."""
    symbols, offsets, count = np.empty(1024, np.int32), np.zeros(size + 1, np.int64), 0
    for string in range(size):
        state = start
        for _ in range(min(longest, room - count)):
            symbol = np.searchsorted(sums[state], rng.random(), side="right")
            if symbol == targets.shape[1]:  # It is the stop.
                break
            if count == len(symbols):  # The array is full, so double it.
                symbols = np.concatenate((symbols, symbols))
            symbols[count], state, count = symbol, targets[state, symbol], count + 1
        offsets[string + 1] = count
    return symbols[:count], offsets
