"""The arrays of an `Automaton`: check a user's, complete a partial one, and read one as edges.

A *table* has a row for each state and a column for each symbol, and holds next states. Outputs are
held as *codes*, which are positions in a sorted tuple of their *texts*. In either, `MISSING` (-1)
marks what is not given. An array that maps old codes to new ones ends in an entry for `MISSING`,
since indexing by -1 takes the last.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit import limits
from dmmkit.automata.edges import Edges, Table
from dmmkit.automata.machine import MISSING, Kind
from dmmkit.automata.names import Names, position_of, unused_name
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import BINARY, Alphabet
from dmmkit.errors import MachineError

Values = ArrayLike | Sequence[object]
"""Outputs as a user gives them, among which None is a don't-care."""


def checked(
    kind: Kind,
    transitions: ArrayLike,
    outputs: Values,
    start: int | str | None,
    alphabet: Iterable[object] | None,
    names: Iterable[object] | None,
    partial: bool,
) -> tuple[Table, Table, int | None, Alphabet, Kind, Alphabet, Sequence[str] | None, bool]:
    """Check the arguments of a public constructor, and give those of `Automaton.unchecked`."""
    table = _checked_table(transitions, lowest=MISSING if partial else 0)
    n_states, n_symbols = table.shape
    symbols = alphabets.as_alphabet(range(n_symbols) if alphabet is None else alphabet)
    if len(symbols) != n_symbols:
        raise MachineError(f"The table has {n_symbols} columns for {len(symbols)} symbols.")
    is_mealy = kind == "mealy"
    if kind == "dfa":
        codes, texts = _accepting(outputs), BINARY
    else:
        codes, texts = _coded(outputs, dashes_open=is_mealy and not "".join(symbols).strip("01"))
    if codes.shape != (table.shape if is_mealy else (n_states,)):
        raise MachineError(
            f"{'accepting' if kind == 'dfa' else 'outputs'} needs one entry for each "
            f"{'transition' if is_mealy else 'state'} of the {n_states} × {n_symbols} "
            f"table, but has the shape {codes.shape}."
        )
    rows = np.array(codes if is_mealy else codes[:, None], np.int32, order="C")
    has_gaps = partial and bool((table == MISSING).any())
    if has_gaps:  # Add the dead state, and lead every missing transition to it.
        if is_mealy:
            rows[table == MISSING] = MISSING
        table = np.vstack([table, np.full((1, n_symbols), MISSING, np.int32)])
        table[table == MISSING] = n_states
        rows = np.vstack([rows, np.full((1, rows.shape[1]), dead_output(kind))])
    labels = checked_names(names, n_states, has_gaps)
    if isinstance(start, str):
        start = position_of(start, (labels or Names(n_states)))
    if start is not None and not (isinstance(start, int | np.integer) and 0 <= start < n_states):
        raise MachineError(f"start must be a state from 0 to {n_states - 1}, not {start!r}.")
    first = None if start is None else int(start)
    return table, rows, first, symbols, kind, texts, labels, has_gaps


def checked_names(
    names: Iterable[object] | None, n_written: int, has_dead: bool
) -> tuple[str, ...] | None:
    """A name for each state. If none is given for an added dead state, one is made up."""
    if names is None:
        return None
    texts = tuple(map(str, names))
    if has_dead and len(texts) == n_written:
        texts += (unused_name("dead", texts),)
    if not len(texts) == len(set(texts)) == n_written + has_dead:
        raise MachineError(f"names must be {n_written:,} different names, one for each state.")
    return texts


def dead_output(kind: Kind) -> np.int32:
    """After a missing transition, a machine with outputs may give anything, and others give 0."""
    return np.int32(MISSING if kind in ("moore", "mealy") else 0)


def edges_of(table: Table, outputs: Table | None, alphabet: Alphabet, n_written: int) -> Edges:
    """The transitions among a table's first `n_written` states. `outputs` are a Mealy machine's.

    A transition to a later state is left out, unless it has an output: its target is then missing.
    """
    table = table[:n_written]
    given = table < n_written
    if outputs is not None:
        outputs = outputs[:n_written]
        given |= outputs != MISSING
    cells, n_symbols = np.flatnonzero(given), max(1, table.shape[1])
    sources, targets = cells.astype(np.int32) // np.int32(n_symbols), table.take(cells)
    labels = cells.astype(np.int32) - sources * np.int32(n_symbols)
    if outputs is None:
        return Edges(alphabet, sources, labels, targets)
    targets[targets == n_written] = MISSING
    return Edges(alphabet, sources, labels, targets, outputs.take(cells))


def first_gap(
    edges: Edges, state_outputs: Table, texts: Alphabet, n_written: int
) -> tuple[int, str]:
    """A state of an incompletely specified machine, and what it lacks, as words for a message."""
    is_open = np.array([isinstance(text, symbol_sets.Cube) for text in texts] + [True])
    if edges.outputs is None:
        if (open_states := is_open[state_outputs[:n_written]]).any():
            return int(open_states.argmax()), "a don't-care output"
    elif (open_edges := is_open[edges.outputs] | (edges.targets == MISSING)).any():
        edge = open_edges.argmax()
        gap = "no next state" if edges.targets[edge] == MISSING else "a don't-care output"
        return edges.sources[edge], f"{gap} on {edges.symbols[edges.labels[edge]]!r}"
    # All that is written is specified, so the state that reads the fewest symbols lacks one.
    sizes = np.array(list(map(symbol_sets.size_of, edges.symbols)), float)
    state = np.bincount(edges.sources, sizes[edges.labels], n_written).argmin()
    if symbol_sets.has_sets(edges.symbols, symbol_sets.Cube):
        return int(state), "no transition on some inputs"
    lacked = np.setdiff1d(np.arange(len(sizes)), edges.labels[edges.sources == state])
    return int(state), f"no transition on {edges.symbols[lacked[0]]!r}"


def filled_outputs(texts: Alphabet, bit: int) -> tuple[Alphabet, Table]:
    """The outputs with every open bit set, and the new code of each old one and of `MISSING`."""
    widths = {len(text) if not text.strip("01-") else 1 for text in texts}
    filled = [
        text.replace("-", str(bit)) if isinstance(text, symbol_sets.Cube) else text
        for text in texts
    ]
    # An output that is wholly open becomes as many bits as the others have, if they agree.
    texts, recode = recoded([*filled, str(bit) * (widths.pop() if len(widths) == 1 else 1)])
    return texts, recode[:-1]


def recoded(texts: Sequence[str | None]) -> tuple[Alphabet, Table]:
    """The distinct outputs in order, and each one's code. A last entry serves `MISSING`."""
    distinct = tuple(sorted({text for text in texts if text is not None}))
    code = {None: MISSING} | {text: position for position, text in enumerate(distinct)}
    return distinct, np.array([code[text] for text in texts] + [MISSING], np.int32)


def _accepting(values: Values) -> NDArray[np.generic]:
    mask = _array(values, "accepting")
    unspecified = _nones(mask)
    if mask.dtype != bool and not np.isin(mask[~unspecified], (0, 1)).all():
        raise MachineError("accepting must be a mask: True or False for each state.")
    return np.where(unspecified, MISSING, mask) if unspecified.any() else mask


def _coded(values: Values, dashes_open: bool) -> tuple[NDArray[np.generic], Alphabet]:
    """The codes and the texts of outputs. With `dashes_open`, a dash among bits is a don't-care."""
    given = _array(values, "outputs")
    unspecified = _nones(given)
    rest = np.array(given[~unspecified].tolist()) if unspecified.any() else given.ravel()
    rest = rest.astype(int) if rest.dtype == bool else rest  # As an acceptor's: 1 and 0.
    spelled, positions = np.unique(rest.astype(str), return_inverse=True)
    written = spelled.tolist()
    texts, recode = recoded(symbol_sets.open_outputs(written) if dashes_open else written)
    codes = np.full(given.shape, MISSING, np.int32)
    codes[~unspecified] = recode[positions]
    return codes, texts


def _nones(values: NDArray[np.generic]) -> NDArray[np.bool_]:
    if values.dtype != object:
        return np.zeros(values.shape, bool)
    return np.array([each is None for each in values.flat], bool).reshape(values.shape)


def _array(values: Values, what: str) -> NDArray[np.generic]:
    try:
        return np.asarray(values)
    except ValueError:
        raise MachineError(f"The rows of {what} differ in length.") from None


def _checked_table(transitions: ArrayLike, lowest: int) -> Table:
    given = _array(transitions, "transitions")
    if given.ndim != 2 or not len(given) or (given.size and given.dtype.kind not in "iu"):
        raise MachineError("transitions must be a table of whole numbers, a row for each state.")
    table: NDArray[np.integer] = np.asarray(given)
    limits.TRANSITIONS.check(table.size, "The machine has {} transitions")
    if table.size and not lowest <= table.min() <= table.max() < len(table):
        state, symbol = np.argwhere((table < lowest) | (table >= len(table)))[0]
        raise MachineError(
            f"transitions[{state}, {symbol}] is {table[state, symbol]}, "
            f"but the states are 0 to {len(table) - 1}."
        )
    return np.array(table, np.int32, order="C")
