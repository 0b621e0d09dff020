"""The arrays of an `Automaton`: check a user's, code their outputs, and read a table as edges.

A *table* has a row for each state and a column for each symbol, and holds next states. Outputs are
held as *codes*, which are positions in a sorted tuple of their *texts*. In either, `MISSING` (-1)
marks what is not given. An array that maps old codes to new ones ends in an entry for `MISSING`,
since indexing by -1 takes the last.

A *partial* table lacks some transitions. They are led to a *dead state*, which is added after the
*written* ones. A *cube* such as `1-0` is a string of bits in which a dash is either bit.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmmkit import limits
from dmmkit.automata.edges import Edges, Table
from dmmkit.automata.machine import MISSING, Kind
from dmmkit.automata.names import unused_name
from dmmkit.data import symbol_sets
from dmmkit.data.alphabets import BINARY, Alphabet
from dmmkit.data.symbol_sets import Cube
from dmmkit.errors import MachineError

Values = ArrayLike | Sequence[object]
"""Outputs as a user gives them, among which None is a don't-care."""


def checked_names(
    names: Iterable[object] | None, n_written: int, has_dead: bool
) -> tuple[str, ...] | None:
    """A name for each state. If none is given for an added dead state, one is made up."""
    if names is None:
        return None
    given, n_states = tuple(map(str, names)), n_written + 1 if has_dead else n_written
    if has_dead and len(given) == n_written:
        given += (unused_name("dead", given),)
    if not len(given) == len(set(given)) == n_states:
        raise MachineError(f"names must be {n_written:,} different names, one for each state.")
    return given


def dead_output(kind: Kind, texts: Alphabet) -> np.int32:
    """After a missing transition, a machine with outputs may give anything, and others give 0."""
    return np.int32(MISSING if kind in ("moore", "mealy") else texts.index("0"))


def edges_of(rows: Table, outputs: Table | None, alphabet: Alphabet, dead: int) -> Edges:
    """The transitions of some rows, except those to the added state `dead`.

    If a Mealy machine's `outputs` give one of those an output, it stays, with a `MISSING` target.
    """
    given = rows != dead if outputs is None else (rows != dead) | (outputs != MISSING)
    cells, n_symbols = np.flatnonzero(given), np.int32(max(1, len(alphabet)))
    sources, targets = cells.astype(np.int32) // n_symbols, rows.take(cells)
    labels = cells.astype(np.int32) - sources * n_symbols  # The remainder, with no second division.
    if outputs is None:
        return Edges(alphabet, sources, labels, targets)
    targets[targets == dead] = MISSING
    return Edges(alphabet, sources, labels, targets, outputs.take(cells))


def first_gap(
    edges: Edges, state_outputs: Table, texts: Alphabet, n_written: int
) -> tuple[int, str]:
    """A state of an incompletely specified machine, and what it lacks, as words for a message."""
    # An output is *open* if it is a don't-care in some bits (a cube), or in all (`MISSING`).
    is_open = np.array([isinstance(text, Cube) for text in texts] + [True])  # By output code.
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
    if symbol_sets.has_sets(edges.symbols, Cube):
        return int(state), "no transition on some inputs"
    lacked = np.setdiff1d(np.arange(len(sizes)), edges.labels[edges.sources == state])
    return int(state), f"no transition on {edges.symbols[lacked[0]]!r}"


def filled_outputs(texts: Alphabet, bit: int) -> tuple[Table, Alphabet]:
    """The new code of each old output and of `MISSING`, and the texts, with open bits as `bit`."""
    widths = {len(text) if not text.strip("01-") else 1 for text in texts}
    filled = [text.replace("-", str(bit)) if isinstance(text, Cube) else text for text in texts]
    # An output that is wholly open becomes as many bits as the others have, if they agree.
    width = widths.pop() if len(widths) == 1 else 1
    codes, texts = recoded([*filled, str(bit) * width])
    return codes[:-1], texts  # The added text's code takes the place of that of `MISSING`.


def used_outputs(codes: Table, texts: Alphabet) -> tuple[Table, Alphabet]:
    """Drop the texts that no code stands for. Give each old text's new code, and the new texts."""
    uses = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]  # The shift skips `MISSING`.
    return recoded([text if count else None for text, count in zip(texts, uses, strict=True)])


def recoded(texts: Sequence[str | None]) -> tuple[Table, Alphabet]:
    """The code of each text and then of `MISSING`, and the distinct texts. None is `MISSING`."""
    distinct = tuple(sorted({text for text in texts if text is not None}))
    code = {None: MISSING} | {text: position for position, text in enumerate(distinct)}
    return np.array([code[text] for text in texts] + [MISSING], np.int32), distinct


def coded_outputs(kind: Kind, outputs: Values, reads_bits: bool) -> tuple[Table, Alphabet]:
    """The codes and the texts of a user's outputs. With `reads_bits`, the symbols are all bits."""
    given = _array(outputs, "accepting" if kind == "dfa" else "outputs")
    codes, is_given = np.full(given.shape, MISSING, np.int32), np.full(given.shape, True)
    if given.dtype == object:  # Without its Nones, it may have a plainer type.
        is_given = np.vectorize(lambda each: each is not None, [bool])(given)
        given = np.array(given[is_given].tolist())
    values = given.ravel()
    if kind == "dfa":
        if values.dtype != bool and not np.isin(values, (0, 1)).all():
            raise MachineError("accepting must be a mask: True or False for each state.")
        codes[is_given] = values
        return codes, BINARY
    values = values.astype(int) if values.dtype == bool else values  # As an acceptor's: 1 and 0.
    distinct, positions = np.unique(values.astype(str), return_inverse=True)
    texts = distinct.tolist()
    if kind == "mealy" and reads_bits:  # Then a dash among an output's bits is a don't-care.
        texts = symbol_sets.open_outputs(texts)
    recode, texts = recoded(texts)
    codes[is_given] = recode[positions]
    return codes, texts


def _array(values: Values, what: str) -> NDArray[np.generic]:
    try:
        return np.asarray(values)
    except ValueError:
        raise MachineError(f"The rows of {what} differ in length.") from None


def checked_table(transitions: ArrayLike, lowest: int) -> Table:
    """A copy of a user's table, if no entry is below `lowest` (0 or `MISSING`) or too high."""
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
