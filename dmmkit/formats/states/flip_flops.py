"""State tables with a column of bits for each flip-flop, before the clock and after it.

A flip-flop is a heading that comes again as a next value, as `A` does in `A,x,A+,y`. The other
columns are inputs up to the first next value, and outputs after it. A complete table is a circuit.
A table that leaves anything open is a Mealy machine, since a circuit has no don't-cares.
"""

import re
from dataclasses import replace
from typing import NamedTuple

from dmmkit.automata.machine import Machine
from dmmkit.formats.functions import truth_table
from dmmkit.formats.states import transition_rows
from dmmkit.formats.states.table import side_by_side
from dmmkit.formats.stating import named, stated, unused
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.header import Column, Table
from dmmkit.formats.text.labels import LONGEST_HEADING, roles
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
    (r"^N(Q\d*)$", r"\1+"),
    (r"(?<=[A-Z])([+*'′])(_?\d+)$", r"\2\1"),
    (r"\b[PC](S\d*)$", r"\1"),
    (r"\bN(S\d*)$", r"\1+"),
)


class _Signals(NamedTuple):
    """The columns of a table by their roles, each under the name of its signal."""

    present: dict[str, Cells]
    inputs: dict[str, Cells]
    following: dict[str, Cells]
    outputs: dict[str, Cells]
    unused: list[str]


def is_named(table: Table) -> bool:
    return _signals(table.head) is not None


def _signals(table: Table) -> _Signals | None:
    """Give each column its role, if the table is all bits and has a flip-flop."""
    columns, passed_over = truth_table.bit_columns(table)
    titles = [found for c in columns if (found := _TITLE.fullmatch(_respelled(c.title)))]
    if not titles or len(titles) < len(columns) or not truth_table.is_mostly_bits(columns):
        return None
    if not titles[-1]["next"] and titles[-1]["name"] in (t["name"] for t in titles if t["next"]):
        titles, columns = titles[::-1], columns[::-1]  # The table runs from right to left.
    signals = _Signals({}, {}, {}, {}, passed_over)
    # These columns stand before the next values. The flip-flops are moved out of them at the end.
    before = signals.inputs
    has_primes = any(title["next"] in ("'", "′") for title in titles)
    for title, (text, cells, _) in zip(titles, columns, strict=True):
        name, group = title["name"], (title["group"] or "").lower()
        # Textbooks write y for a flip-flop and Y for its next value.
        if (re.fullmatch(r"Y_?\d*", name) or group.startswith("next")) and name.lower() in before:
            name = name.lower()
        if title["next"] and name not in before and f"{name}n" in before:  # As in Qn and Qn+1.
            name += "n"
        # The inputs of the flip-flops A, Q and Q1 are headed as JA, J and J1 are.
        stems = "|".join(f"{n}|{re.sub('^[Qq]|^y(?=.)', '', n)}" for n in signals.following)
        is_register = name in before and name not in signals.following
        if is_register and (title["next"] or "output" not in roles(name)):
            signals.following[name] = cells
        elif title["next"] or group.startswith("next") or name in before or name in signals.outputs:
            return None
        elif stems and re.fullmatch(rf"(?i)[JKDTSR]_?(?:{stems})", name) and "output" not in group:
            signals.unused.append(text)  # What drives a flip-flop follows from its next value.
        elif group.startswith("output") or (signals.following and not group.startswith("input")):
            signals.outputs[name] = cells
        else:
            before[name] = cells
    ever_kept = any(any(map(str.__eq__, new, before[n])) for n, new in signals.following.items())
    if has_primes and not ever_kept:
        return None  # Every primed column is a complement, as in a truth table.
    signals.present.update({name: before.pop(name) for name in signals.following})
    if not signals.outputs:  # A counter's outputs are its flip-flops.
        signals.outputs.update({f"{name}_out": cells for name, cells in signals.present.items()})
    inputs = {name: before[name] for name in alphabetical(before)}
    return signals._replace(inputs=inputs) if signals.following else None


def _respelled(title: str) -> str:
    title = title[:LONGEST_HEADING]
    for pattern, replacement in _RESPELLINGS:
        title = re.sub(pattern, replacement, title)
    return title


def read(table: Table) -> Machine:
    if (signals := _signals(table)) is None:
        raise table.error("a table of flip-flops has columns of bits such as A, x, A+ and y.")
    kinds = {"flip-flop": signals.present, "input": signals.inputs, "output": signals.outputs}
    parts = [named(noun, list(names)) for noun, names in kinds.items()] + unused(signals.unused)
    given = signals.present | signals.inputs
    cubes = truth_table.cubes_of(table, list(given.values()))
    roots, delays = {}, list(reversed(range(len(given))))
    for name, cells in (signals.following | signals.outputs).items():
        roots[name], dont_care, no_row = truth_table.values_of(table, cubes, delays, cells)
        if (dont_care | no_row).satisfiable():
            return _mealy_machine(table, signals, f"an incomplete table of {', '.join(parts)}")
    outputs = {name: roots[name] for name in signals.outputs}
    registers = {name: roots[name] for name in signals.following}
    with bdd.limited():
        signature = Signature.of_columns(given)
        circuit = circuit_of_bdds(signature, outputs, registers, list(signals.inputs))
    return stated(circuit, f"a circuit, from a table of bits: {'; '.join(parts)}")


def _mealy_machine(table: Table, signals: _Signals, layout: str) -> Machine:
    inputs = signals.inputs or {"clock": ["0"] * len(table.lines)}  # A counter gets one symbol.
    groups = {"state": signals.present, "input": inputs, "next": signals.following}
    columns = [
        Column(title, side_by_side([Column(name, cells) for name, cells in bits.items()]))
        for title, bits in (groups | {"output": signals.outputs}).items()
    ]
    machine = transition_rows.machine_of_rows(replace(table, columns=columns), layout)
    # The frozen machine keeps the signals' names, so that its equations can use them.
    names = tuple(signals.present), tuple(signals.inputs), tuple(signals.outputs)
    vars(machine)["headings"] = names
    return machine
