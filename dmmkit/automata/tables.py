"""The arrays of an automaton: checked when a user gives them, completed, and read as edges."""

from collections.abc import Iterable, Sequence
from operator import index

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit import limits
from dmmkit.automata.edges import Edges, Table
from dmmkit.automata.machine import MISSING, Kind
from dmmkit.automata.names import unused_name
from dmmkit.data import alphabets, symbol_sets
from dmmkit.data.alphabets import BINARY, Alphabet
from dmmkit.errors import MachineError


def checked(
    kind: Kind,
    transitions: ArrayLike,
    outputs: ArrayLike,
    start: int | None,
    alphabet: Iterable[object] | None,
    names: Iterable[object] | None,
    partial: bool,
) -> tuple[Table, Table, int | None, Alphabet, Kind, Alphabet, Sequence[str] | None, bool]:
    """The arguments of `Automaton.unchecked`, from those of its public constructors."""
    table = _checked_table(transitions, lowest=MISSING if partial else 0)
    n_states, n_symbols = table.shape
    symbols = alphabets.as_alphabet(range(n_symbols) if alphabet is None else alphabet)
    if len(symbols) != n_symbols:
        raise MachineError(f"The table has {n_symbols} columns for {len(symbols)} symbols.")
    bits_in = kind == "mealy" and not "".join(symbols).strip("01")
    codes, texts = _accepting(outputs) if kind == "dfa" else _coded(outputs, dashes_open=bits_in)
    if codes.shape != (table.shape if kind == "mealy" else (n_states,)):
        raise MachineError(
            f"{'accepting' if kind == 'dfa' else 'outputs'} needs one entry for each "
            f"{'transition' if kind == 'mealy' else 'state'} of the {n_states} × {n_symbols} "
            f"table, but has the shape {codes.shape}."
        )
    if start is not None and not (isinstance(start, int | np.integer) and 0 <= start < n_states):
        raise MachineError(f"start must be a state from 0 to {n_states - 1}, not {start!r}.")
    labels = None if names is None else tuple(map(str, names))
    if labels is not None and not len(labels) == len(set(labels)) == n_states:
        raise MachineError(f"names must be {n_states} different names, one for each state.")
    rows = np.array(codes if kind == "mealy" else codes[:, None], np.int32, order="C")
    gaps = partial and bool((table == MISSING).any())
    if gaps:
        if kind == "mealy":
            rows[table == MISSING] = MISSING
        table, rows = completed(kind, table, rows)
        labels = labels and (*labels, unused_name("dead", labels))
    return table, rows, start if start is None else index(start), symbols, kind, texts, labels, gaps


def completed(kind: Kind, table: Table, outputs: Table) -> tuple[Table, Table]:
    """The arrays with a state added last, to which each missing transition leads."""
    table = np.concatenate([table, np.full((1, table.shape[1]), MISSING, np.int32)])
    table[table == MISSING] = len(table) - 1
    return table, np.concatenate([outputs, np.full((1, outputs.shape[1]), dead_output(kind))])


def dead_output(kind: Kind) -> np.int32:
    """An acceptor rejects after a missing transition. Other machines may then give anything."""
    return np.int32(0 if kind == "dfa" else MISSING)


def edges_of(table: Table, outputs: Table | None, alphabet: Alphabet, n_written: int) -> Edges:
    """The transitions of a table, less those to an added state. `outputs` are a Mealy machine's."""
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
    """A state of an incompletely specified machine, and what it lacks."""
    is_open = np.array([isinstance(text, symbol_sets.Cube) for text in texts] + [True])
    if edges.outputs is None:
        for state in np.flatnonzero(is_open[state_outputs[:n_written]])[:1]:
            return state, "a don't-care output"
    else:
        for edge in np.flatnonzero(is_open[edges.outputs] | (edges.targets == MISSING))[:1]:
            gap = "no next state" if edges.targets[edge] == MISSING else "a don't-care output"
            return edges.sources[edge], f"{gap} on {edges.symbols[edges.labels[edge]]!r}"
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
    return recoded([*filled, str(bit) * (widths.pop() if len(widths) == 1 else 1)], False)


def recoded(texts: Sequence[str | None], then_missing: bool = True) -> tuple[Alphabet, Table]:
    """The distinct outputs in order, and each one's code. A last entry serves `MISSING`."""
    distinct = tuple(sorted({text for text in texts if text is not None}))
    code = {None: MISSING} | {text: position for position, text in enumerate(distinct)}
    return distinct, np.array([code[text] for text in texts] + [MISSING] * then_missing, np.int32)


def _accepting(values: ArrayLike) -> tuple[NDArray[np.generic], Alphabet]:
    mask = _array(values, "accepting")
    unspecified = _nones(mask)
    if mask.dtype != bool and not np.isin(mask[~unspecified], (0, 1)).all():
        raise MachineError("accepting must be a mask: True or False for each state.")
    return np.where(unspecified, MISSING, mask) if unspecified.any() else mask, BINARY


def _coded(values: ArrayLike, dashes_open: bool) -> tuple[NDArray[np.generic], Alphabet]:
    """In a logic designer's machine, with bits in and out, a dash is an open bit."""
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


def _array(values: ArrayLike, what: str) -> NDArray[np.generic]:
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
