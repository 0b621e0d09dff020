"""KISS2 state tables: Mealy machines whose symbols and outputs are vectors of bits."""

import re
from functools import cache, lru_cache
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from dmmkit import limits
from dmmkit.automata.automaton import KIND_TITLES, MISSING, Automaton
from dmmkit.formats.source import Source, shown
from dmmkit.formats.states.diagram import Codes, coded, diagram_of, distinct, from_table, spelled
from dmmkit.formats.text.keywords import Keywords
from dmmkit.formats.values import Unfit

_ANY = ("*", "ANY", "-")


def read(source: Source) -> Automaton:
    keywords = Keywords(source)
    width, n_outputs = keywords.number("i", "inputs", 1), keywords.number("o", "outputs", 1)
    limits.ALPHABET.check(1 << min(width, 64), f"Its {width:,} input bits make too many symbols")
    inputs, presents, nexts, outputs = _columns(keywords, width, n_outputs)
    keywords.check_count("p", "rows", len(inputs))
    ends, names = coded(presents + nexts, _ANY)
    ends, names = np.maximum(ends - len(_ANY), MISSING), names[len(_ANY) :]
    if not names:
        raise source.error("the table names no state.")
    keywords.ended = True  # States with no rows are counted too.
    keywords.check_count("s", "states", len(names))
    start = keywords.values.get("r", names[0])
    if start not in names:
        raise source.error(f"the reset state {shown(start)} is in no row.", keywords.lines["r"])
    limits.TRANSITIONS.check(len(names) << width, "The machine has {} transitions")
    states, targets = ends[: len(inputs)], ends[len(inputs) :]
    rows, cells = _expanded(inputs, states, len(names), width)
    output_of, texts = coded(outputs)

    def clash(entry: Any, what: str) -> Exception:
        state, symbol = divmod(int(cells[entry]), 1 << width)
        lines = sorted(keywords.row_lines[row] for row in rows[cells == cells[entry]])
        return source.error(
            f"this machine is nondeterministic: state {shown(names[state])} has another {what} on "
            f"the input {symbol:0{width}b} on line {lines[0]}.",
            lines[-1],
        )

    table, given = np.full((2, len(names) << width), MISSING, np.int32)
    targets, output_of = targets[rows], output_of[rows]
    table[cells[targets != MISSING]] = targets[targets != MISSING]
    for entry in np.flatnonzero((table[cells] != targets) & (targets != MISSING))[:1]:
        raise clash(entry, "next state")
    given[cells] = output_of
    # Rows may overlap, and one may give output bits that another leaves open.
    position = dict(zip(texts, count()))
    for entry in np.flatnonzero(given[cells] != output_of):
        merged = _merged(texts[given[cells[entry]]], texts[output_of[entry]])
        if merged is None:
            raise clash(entry, "output")
        given[cells[entry]] = position.setdefault(merged, len(texts))
        texts += [merged] * (len(position) - len(texts))
    given[table == MISSING] = MISSING
    table, given = table.reshape(len(names), -1), given.reshape(len(names), -1)
    alphabet = _bit_vectors(width)
    return from_table("mealy", table, given, texts, names.index(start), alphabet, tuple(names))


def _columns(keywords: Keywords, width: int, n_outputs: int) -> list[list[str]]:
    @cache
    def bits(text: str, length: int) -> str | None:
        text = re.sub("[2xX]", "-", text)
        return text if len(text) == length and not text.strip("01-") else None

    cells: list[Any] = []
    for row, line in zip(keywords.rows, keywords.row_lines, strict=True):
        fields = row.split()
        if len(fields) > 4:  # The bits may stand apart.
            at = next((n for n in range(1, width + 1) if len("".join(fields[:n])) >= width), 0)
            fields = ["".join(fields[:at]), *fields[at : at + 2], "".join(fields[at + 2 :])]
        found = len(fields) == 4 and (bits(fields[0], width), bits(fields[3], n_outputs))
        if not found or None in found:
            raise keywords.source.error(
                f"expected {width} input bits, a state, its next state and {n_outputs:,} output "
                f"bits, but found {shown(row)}.",
                line,
            )
        cells += (found[0], fields[1], fields[2], found[1])
    return [cells[column::4] for column in range(4)]


def _expanded(inputs: list[str], states: Codes, n_states: int, width: int) -> tuple[Codes, Codes]:
    """Every cell of the transition table that a row covers, beside that row's number."""
    pattern_of, patterns = coded(inputs)
    ones = np.array([int(p.replace("-", "0"), 2) for p in patterns])[pattern_of]
    free = np.array([int(p.replace("-", "1"), 2) for p in patterns])[pattern_of] ^ ones
    sizes = np.where(states == MISSING, n_states, 1) << np.bitwise_count(free).astype(np.int64)
    limits.TRANSITIONS.check(int(sizes.sum()), "The rows stand for {} transitions")
    everywhere = np.flatnonzero(states == MISSING)
    rows = np.append(np.flatnonzero(states != MISSING), everywhere.repeat(n_states))
    sources = np.append(states[states != MISSING], np.tile(np.arange(n_states), len(everywhere)))
    cells = sources << width | ones[rows]
    for bit in range(width):
        doubled = free[rows] & 1 << bit != 0
        rows, cells = np.append(rows, rows[doubled]), np.append(cells, cells[doubled] | 1 << bit)
    return rows, cells


@lru_cache
def _merged(first: str, second: str) -> str | None:
    if any({a, b} == {"0", "1"} for a, b in zip(first, second, strict=True)):
        return None
    return "".join(map(max, first, second))  # The dash sorts before the digits.


def _bit_vectors(width: int) -> tuple[str, ...]:
    return tuple(format(value, f"0{width}b") for value in range(1 << width))


def write(machine: Any, path: Path) -> str:
    diagram = diagram_of(machine)
    if diagram.kind != "mealy":
        raise Unfit(
            f"holds Mealy machines, not this {KIND_TITLES.get(diagram.kind, 'NFA')}, whose answer "
            "to the empty string it would lose. Use `dmmkit convert --as mealy`."
        )
    if not len(diagram.sources):
        raise Unfit("cannot hold a machine with no transitions.")
    symbols, texts = diagram.symbols, diagram.output_texts
    width = len(symbols[0])
    if len(symbols) != 1 << min(width, 64) or symbols != _bit_vectors(width):
        raise Unfit("needs an alphabet of all the bit vectors of one width, such as 00 01 10 11.")
    for text in texts:
        if not text or text.strip("01-") or len(text) != len(texts[0]):
            raise Unfit(f"needs outputs that are bit vectors of one width, unlike {shown(text)}.")
    names = list(distinct([_state_name(name) for name in diagram.names]))
    moves = zip(diagram.edges(), spelled(diagram.outputs, texts), strict=True)
    rows = [f"{symbol} {names[s]} {names[t]} {output}\n" for (s, symbol, t), output in moves]
    for state in diagram.isolated().tolist():
        rows.append(f"{'-' * width} {names[state]} * {'-' * len(texts[0])}\n")
    header = f".i {width}\n.o {len(texts[0])}\n.p {len(rows)}\n.s {len(names)}\n"
    return "".join([header, f".r {names[diagram.starts[0]]}\n", *rows, ".e\n"])


def _state_name(name: str) -> str:
    if name in ("", *_ANY):
        return f"_{name}"
    return name if name.isalnum() else re.sub(r"[\s#\0]", "_", name)
