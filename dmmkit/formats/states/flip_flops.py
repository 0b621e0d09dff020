"""State tables with a column of bits for each flip-flop, before the clock and after it.

A flip-flop is a heading that comes again as a next value, as `A` does in `A,x,A+,y`. The other
columns are inputs up to the first next value, and outputs after it. A complete table is a circuit,
which starts at all zeros. One that leaves anything open is a Mealy machine, to keep it open.
"""

import re
from dataclasses import replace
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from dmmkit import limits
from dmmkit.automata.machine import Machine
from dmmkit.formats.functions import truth_table
from dmmkit.formats.states import transition_rows
from dmmkit.formats.states.table import side_by_side
from dmmkit.formats.stating import named, stated, unused
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.header import Column, Table
from dmmkit.formats.text.labels import LONGEST_HEADING, bit_of
from dmmkit.logic import bdd
from dmmkit.logic.circuit import circuit_of_bdds
from dmmkit.logic.signals import Signature, alphabetical

# For example "Present state A", "Q1(t)", "Q1(t+1)", "A+", "A_next" or "Input x".
_TITLE = re.compile(
    r"(?i)(?:(?P<group>(?:present|current|next)(?: state)?|[a-z -]*inputs?|outputs?)[ _])?"
    r"(?!state$)(?P<name>[a-z]\w*?)[_ ]?"
    r"(?:[(\[][tkn][)\]]|(?P<next>[+⁺*'′]|[(\[{]?[tkn] ?\+ ?1[)\]}]?|\(?next\)?))?"
)
# Other ways to head a next value: NQ is Q+, S'1 is S1', and PS1 and NS1 are S1 and S1+.
_RESPELLINGS = (
    ("’", "'"),
    (r"^N(Q\d*)$", r"\1+"),
    (r"(?<=[A-Z])([+*'′])(_?\d+)$", r"\2\1"),
    (r"\bP(S\d*)$", r"\1"),
    (r"\bN(S\d*)$", r"\1+"),
)
# For each kind of input of a flip-flop, the rows that cannot occur. A row is the flip-flop's
# present value, its next value, and the input.
_IMPOSSIBLE = {
    "D": "001 101 010 110",
    "T": "001 111 010 100",
    "S": "001 010",
    "R": "111 100",
}


class _Signals(NamedTuple):
    """The columns of a table by their roles, each under the name of its signal."""

    present: dict[str, Cells]
    inputs: dict[str, Cells]
    following: dict[str, Cells]
    """The flip-flops' next values."""
    outputs: dict[str, Cells]
    unused: list[str]


def is_named(table: Table) -> bool:
    return _signals(table.first_rows) is not None


def _signals(table: Table) -> _Signals | None:
    """Give each column its role, if the table is all bits and has a flip-flop."""
    columns, passed_over = truth_table.bit_columns(table)
    titles = [found for title in _respelled(columns) if (found := _TITLE.fullmatch(title))]
    if not titles or len(titles) < len(columns) or not truth_table.is_mostly_bits(columns):
        return None
    if not titles[-1]["next"] and titles[-1]["name"] in (t["name"] for t in titles if t["next"]):
        titles, columns = titles[::-1], columns[::-1]  # The table runs from right to left.
    # `given` has the inputs and the flip-flops' present values, which are told apart at the end.
    given, following, outputs = dict[str, Cells](), dict[str, Cells](), dict[str, Cells]()
    for title, column in zip(titles, columns, strict=True):
        name, group = title["name"], (title["group"] or "").lower()
        is_next = bool(title["next"]) or group.startswith("next")
        # Textbooks write y for a flip-flop and Y for its next value.
        if (re.fullmatch(r"Y_?\d*", name) or group.startswith("next")) and name.lower() in given:
            name = name.lower()
        if title["next"] and name not in given and f"{name}n" in given:  # As in Qn and Qn+1.
            name += "n"
        is_group = re.fullmatch("(?i)(?:in|out)puts?", name)  # Merged cells repeat these words.
        if group.startswith("output") and not is_next and name in given and name[0] != "Q":
            return None  # A truth table's inputs and outputs may share their names.
        if name in given and name not in following and (is_next or not is_group):
            following[name] = column.cells
        elif is_next or name in given or name in outputs:
            return None
        elif "output" not in group and _drives(name, column.cells, given, following):
            passed_over.append(column.title)  # What drives a flip-flop follows from its next value.
        elif group.startswith("output") or (following and not group.startswith("input")):
            outputs[name] = column.cells
        else:
            given[name] = column.cells
    has_primes = any(title["next"] in ("'", "′") for title in titles)
    is_ever_kept = any(any(map(eq, given[name], cells)) for name, cells in following.items())
    settings = list(zip(*(given[name] for name in given if name not in following), strict=True))
    is_function = len(set(settings)) == len(table.lines) and len(following) == 1
    if not following or (has_primes and (is_function or not is_ever_kept)):
        return None  # In a truth table, Q' is the complement of Q, and the inputs fix both.
    # Just before the next values, JA or D is unused too, if the others have every combination.
    driving = list(takewhile(lambda n: _drives(n, given[n], given, following), reversed(given)))
    others = {name: cells for name, cells in given.items() if name not in driving}
    n_distinct = len(set(zip(*others.values(), strict=True)))
    if following.keys() <= others.keys() and n_distinct == len(table.lines) == 2 ** len(others):
        given, passed_over = others, [*passed_over, *reversed(driving)]
    present = {name: given.pop(name) for name in following}
    inputs = {name: given[name] for name in alphabetical(given)}
    # A counter's outputs are its flip-flops.
    outputs = outputs or {f"{name}_out": cells for name, cells in present.items()}
    return _Signals(present, inputs, following, outputs, passed_over)


def _drives(
    name: str, cells: Cells, present: dict[str, Cells], following: dict[str, Cells]
) -> bool:
    """Say whether a column is a flip-flop's own input: JA for A, J for Q, or J1 for Q1.

    A name such as S or D1 may as well be a signal's, so its values must fit the flip-flop's too.
    """
    for flip_flop, after in following.items():
        suffix = re.sub("^[Qq](?:n$)?|^y(?=.)", "", flip_flop)
        if re.fullmatch(rf"(?i)[JKDTSR]_?{flip_flop}|[JK]_?{suffix}", name):
            return True
        if re.fullmatch(rf"(?i)[DTSR]_?{suffix}", name):
            rows = zip(present[flip_flop], after, cells, strict=True)
            steps = {"".join(bit_of(cell) or "-" for cell in row) for row in rows}
            if steps.isdisjoint(_IMPOSSIBLE[name[0].upper()].split()):
                return True
    return False


def _respelled(columns: list[Column]) -> list[str]:
    titles = [column.title[:LONGEST_HEADING] for column in columns]
    # CS1 is the current S1 only beside NS1. Alone, it is more likely a chip select.
    given = set(titles)
    titles = [t.replace("CS", "PS") if t.replace("CS", "NS") in given else t for t in titles]
    for pattern, replacement in _RESPELLINGS:
        titles = [re.sub(pattern, replacement, title) for title in titles]
    return titles


def read(table: Table) -> Machine:
    if (signals := _signals(table)) is None:
        raise table.error("a table of flip-flops has columns of bits such as A, x, A+ and y.")
    table, signals = _with_states_spelled_out(table, signals)
    if table.titles[-1] == "Y" and "y_out" in signals.outputs and not table.grid.source.layout:
        raise table.question(
            "is Y an output, or the next value of y? Add --format truth-table, or head it y+."
        )
    kinds = {"flip-flop": signals.present, "input": signals.inputs, "output": signals.outputs}
    parts = [named(noun, list(names)) for noun, names in kinds.items()] + unused(signals.unused)
    given = signals.present | signals.inputs
    rows = truth_table.cubes_of(table, list(given.values()))
    # Each signal becomes a binary decision diagram (BDD), whose variables count from the right.
    roots, variables = {}, list(reversed(range(len(given))))
    for name, cells in (signals.following | signals.outputs).items():
        roots[name], dont_care, no_row = truth_table.values_of(table, rows, variables, cells)
        if (dont_care | no_row).satisfiable():
            return _mealy_machine(table, signals, f"an incomplete table of {', '.join(parts)}")
    outputs = {name: roots[name] for name in signals.outputs}
    registers = {name: roots[name] for name in signals.following}
    with bdd.limited():
        signature = Signature.of_columns(given)
        circuit = circuit_of_bdds(signature, outputs, registers, list(signals.inputs))
    return stated(circuit, f"a circuit, from a table of bits: {'; '.join(parts)}")


def _with_states_spelled_out(table: Table, signals: _Signals) -> tuple[Table, _Signals]:
    """Put a row for each value in place of a row that has a don't-care for a present value."""
    for name in signals.present:
        choices = ["01" if bit_of(cell) == "-" else [cell] for cell in signals.present[name]]
        rows = [row for row, values in enumerate(choices) for _ in values]
        if len(rows) > len(choices):
            limits.LISTED_ROWS.check(len(rows), "The table's don't-cares stand for {} rows")
            present, inputs, following, outputs = (
                {signal: [cells[row] for row in rows] for signal, cells in group.items()}
                for group in signals[:4]
            )
            present[name] = [value for values in choices for value in values]
            if f"{name}_out" in outputs:  # A counter's outputs are its flip-flops.
                outputs[f"{name}_out"] = present[name]
            signals = _Signals(present, inputs, following, outputs, signals.unused)
            table = replace(table, lines=[table.lines[row] for row in rows])
    return table, signals


def _mealy_machine(table: Table, signals: _Signals, layout: str) -> Machine:
    before = set(zip(*signals.present.values(), strict=True))
    after = set(zip(*signals.following.values(), strict=True))
    if before.isdisjoint(after) and not signals.inputs:
        raise table.question("are these two halves of one table? Put the second under the first.")
    inputs = signals.inputs or {"clock": ["0"] * len(table.lines)}  # A counter gets one symbol.
    groups = {"state": signals.present, "input": inputs, "next": signals.following}
    columns = [
        Column(title, side_by_side([Column(name, cells) for name, cells in bits.items()]))
        for title, bits in (groups | {"output": signals.outputs}).items()
    ]
    machine = transition_rows.read(replace(table, columns=columns), layout)
    # The frozen machine keeps the signals' names, so that its equations can use them.
    vars(machine)["headings"] = (*signals.present,), (*signals.inputs,), (*signals.outputs,)
    return machine
