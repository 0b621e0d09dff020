"""The Karnaugh maps of a machine, or of the rows on which two machines differ.

There is a map for each output and for each register's next value. Each shows a function of a window
of bits, oldest first. A tap is one of those bits, counted back from the last, which is tap 0. A
large map is a slice, in which only some taps vary. `map_cells.py` draws the cells. A function's
`root` and `dont_care` are binary decision diagrams (BDDs) of where it is 1 and where it is open.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, cast

import numpy as np

from dmmkit.automata.machine import MISSING, Machine
from dmmkit.data.strings import Strings
from dmmkit.drawing import formulas, shapes, text
from dmmkit.drawing.pictures import map_cells
from dmmkit.drawing.pictures.map_cells import FIRST, ONE, SECOND, UNSPECIFIED, ZERO, Cells, gray
from dmmkit.drawing.shapes import Group
from dmmkit.errors import UsageError
from dmmkit.limits import count_text
from dmmkit.logic import bdd
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.combinational import Combinational, table_of_columns
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.signals import Signal, Signature
from dmmkit.support.phrases import counted

_MOST_TAPS = 12  # That makes 64 by 64 cells, which is as fine as a page can show.
_MOST_MAPS = 12  # About two pages of them.
_LONGEST_LIST = 80  # In characters: one line of a caption.


class _Mapped(NamedTuple):
    """What one map shows."""

    functions: Sequence[MappingFunction]  # One function, or two to compare.
    labels: Sequence[str] | None  # The names of the inputs and then of the output, if known.


class _Slice(NamedTuple):
    """The windows that a map shows. A window is written oldest first, so tap t is at -1 - t."""

    taps: list[int]  # Those that vary, oldest first.
    fixed: list[int]  # Those that matter too, but for which the map has no room.
    base: str  # A window that gives each tap that does not vary its value.


def karnaugh(
    first: Machine,
    second: Machine | None = None,
    titles: tuple[str, str] = ("", ""),
    round_zeros: bool = False,
) -> Group:
    """One machine's maps, with loops round the ones or the zeros, or two machines' differences."""
    mapped = _mapped([first] if second is None else formulas.on_same_inputs(first, second))
    is_alone = len(mapped) == 1
    drawn = [_map(each, titles, is_alone, round_zeros) for each in mapped[:_MOST_MAPS]]
    maps, notes = [picture for picture, _ in drawn], []
    if any(has_dashes for _, has_dashes in drawn):
        notes.append("A dash is a don't-care.")
    if len(maps) < len(mapped):
        notes.append(f"These are the first {len(maps)} of {len(mapped):,} outputs.")
    rows = shapes.in_rows(maps, width=shapes.PAGE_WIDTH)
    return shapes.captioned(shapes.stacked(rows), notes)


def _mapped(machines: Sequence[Machine]) -> list[_Mapped]:
    found = [*map(formulas.as_formulas, machines)]
    for written, derived in zip(machines, found, strict=True):
        # Formulas that are derived from states, and have no window, feed their outputs back. Most
        # rows of past inputs and outputs then never occur, and a map would give them values.
        if derived is not written and derived.window is None:
            raise UsageError(
                "No window of inputs fixes this machine's output, so it has no Karnaugh map. "
                "--view circuit draws it with its outputs fed back."
            )
    functions = [function for each in found if (function := each.as_function()) is not None]
    if len(functions) == len(found):
        return [_Mapped(functions, labels=functions[0].columns)]
    gates = [*map(_gates_alone, found)]
    if len({(each.inputs, len(each.functions)) for each in gates}) > 1:
        raise UsageError(
            "One map shows two functions only if they have the same inputs and stored bits. "
            "--view states sets any two machines side by side."
        )
    columns = zip(gates[0].functions, *(each.functions.values() for each in gates), strict=True)
    return [_Mapped(compared, labels=(*gates[0].inputs, name)) for name, *compared in columns]


def _gates_alone(given: Machine) -> Combinational:
    """A circuit's outputs and next values, as functions of its stored bits and its inputs."""
    if (function := given.as_function()) is not None:
        return Combinational.of(function)
    if (table := formulas.as_table(given)) is not None:
        return table
    machine = cast(Circuit, given)
    columns = [*map(str, machine.stored), *machine.inputs]
    signature, n_stored = Signature.of_columns(columns), len(machine.stored)
    variables = [signature.variable(Signal(name)) for name in columns]
    zero, one = bdd.constant(False), bdd.constant(True)
    with bdd.limited():  # One step on a BDD variable for each bit gives each result as a BDD.
        outputs, next_bits = machine.advance(variables[:n_stored], variables[n_stored:], zero, one)
    pairs = zip(machine.stored, next_bits, strict=True)
    roots = {f"{bit.name}[k+1]": root for bit, root in pairs if not bit.delay}  # The registers.
    return table_of_columns(columns, roots | dict(zip(machine.outputs, outputs, strict=True)))


def _map(
    mapped: _Mapped, titles: tuple[str, str], is_alone: bool, round_zeros: bool
) -> tuple[Group, bool]:
    """One map above its own notes, and whether it has dashes that no key explains."""
    functions, labels = mapped
    first, second = functions[0], functions[-1]  # If there is one function, they are the same.
    depth = max(first.depth, second.depth)
    *names, output = [*(f"u{delay}" for delay in reversed(range(depth))), "y"]
    if labels and len(labels) == depth + 1:
        *names, output = labels
    dont_cares = [f.dont_care for f in (first, second) if f.dont_care is not None]
    differing = reduce(bdd.without, dont_cares, first.root ^ second.root)
    focus = differing if differing.satisfiable() else first.root
    part = _slice(focus, others=[first.root, second.root, *dont_cares], depth=depth)
    if labels and depth <= map_cells.SMALL_INPUTS:  # A small table keeps even its unused inputs.
        part = part._replace(taps=[*reversed(range(depth))])

    total = counted(1 << depth, "row" if labels else "window")
    if len(functions) == 1:
        notes = [f"{output} is 1 on {count_text(bdd.count(first.root, depth))} of {total}."]
    else:
        they = "They" if is_alone else f"In {output}, they"
        notes = [f"{they} differ on {count_text(bdd.count(differing, depth))} of {total}."]
        if not functions[0].shares_start(functions[1]):
            notes.append("Their start windows differ, which the map does not show.")
    if part.fixed:
        notes.append(_slice_note(part, names))

    cells = _cells(first, second, part.base, part.taps)
    shown = [text.formula(names[-1 - tap]) for tap in part.taps]
    if len(shown) > map_cells.SMALL_INPUTS:
        notes.append("A bar marks where its input is 1.")
    elif len(functions) == 1:  # A small map of one function has digits and loops, and no colours.
        picture = map_cells.looped(cells, shown, output, round_zeros)
        return shapes.captioned(picture, notes), UNSPECIFIED in cells
    key = _key(titles if len(functions) == 2 else None, has_dont_cares=bool(dont_cares))
    return shapes.captioned(map_cells.shaded(cells, shown, key), notes), False


def _slice(focus: bdd.Bdd, others: list[bdd.Bdd], depth: int) -> _Slice:
    """Choose windows that include one where `focus` holds, so that the map has something to show.

    The taps that `focus` depends on vary first, and then those of the `others`, while they fit.
    """
    base = bdd.least_window(focus, depth) if focus.satisfiable() else "0" * depth
    functions = map(MappingFunction.from_bdd, (focus, *others))
    needed = [*dict.fromkeys(tap for function in functions for tap in function.taps)]
    return _Slice(sorted(needed[:_MOST_TAPS], reverse=True), sorted(needed[_MOST_TAPS:]), base)


def _slice_note(part: _Slice, names: Sequence[str]) -> str:
    ones = ", ".join(names[-1 - tap] for tap in part.fixed if part.base[-1 - tap] == "1")
    exceptions = f", but for {text.shortened(ones, _LONGEST_LIST)} at 1" if ones else ""
    return f"This is a slice: {counted(len(part.fixed), 'more input')} stay at 0{exceptions}."


def _key(titles: tuple[str, str] | None, has_dont_cares: bool) -> dict[int, str]:
    """What each colour means, on the map of one function, or of two that have these titles."""
    meanings = {ZERO: "0", ONE: "1"}
    if titles is not None:
        meanings = {ZERO: "both 0", ONE: "both 1"}
        meanings |= {FIRST: f"1 only for {titles[0]}", SECOND: f"1 only for {titles[1]}"}
    if has_dont_cares:
        meanings[UNSPECIFIED] = "don't-care"
    return meanings


def _cells(first: MappingFunction, second: MappingFunction, base: str, taps: list[int]) -> Cells:
    """The older half of the taps picks the row, and the rest the column. `base` fixes others."""
    rows, columns = taps[: len(taps) // 2], taps[len(taps) // 2 :]
    digits = np.frombuffer(base.encode(), np.uint8) - ord("0")
    windows = np.tile(digits, (1 << len(rows), 1 << len(columns), 1))
    windows[..., [-1 - tap for tap in rows]] = gray(len(rows))[:, None]
    windows[..., [-1 - tap for tap in columns]] = gray(len(columns))
    strings = Strings.from_rows(windows.reshape(1 << len(taps), len(base)), first.alphabet)
    one, other = first.final_outputs(strings), second.final_outputs(strings)
    is_unspecified = (one == MISSING) | (other == MISSING)
    values = FIRST * one + SECOND * other  # Where both are 1, this sum is ONE.
    return np.where(is_unspecified, UNSPECIFIED, values).reshape(1 << len(rows), -1)
