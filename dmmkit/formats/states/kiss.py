"""KISS2 state tables: Mealy machines whose inputs and outputs are cubes of bits.

A cube is a bit vector in which a dash stands for both 0 and 1. The lines `.i` and `.o` give the
numbers of input and output bits, `.p` and `.s` those of rows and states, and `.r` the reset state.
Each row is an input cube, a present state, a next state and an output cube. A `*` stands for every
present state, or for a next state that is left open. `.ilb` and `.ob` may name the bits.
"""

import re
from bisect import bisect_left
from itertools import accumulate
from typing import NoReturn

import numpy as np

from dmmkit import limits
from dmmkit.automata.machine import MISSING
from dmmkit.data.symbol_sets import CharacterClass, cube, has_sets
from dmmkit.formats.source import Source, Target, Unfit, shown
from dmmkit.formats.states.diagram import Builder, EdgeColumns, Listed, diagram_of, distinct
from dmmkit.formats.text.codes import coded, spelled
from dmmkit.formats.text.keywords import Keywords

_ANY = ("*", "ANY", "-")


def read(source: Source) -> Listed:
    keywords = Keywords(source)
    width = keywords.number("i", "inputs", least=1)
    n_outputs = keywords.number("o", "outputs", least=1)
    limits.DEPTH.check(width, "The machine has {} input bits")
    inputs, presents, followings, outputs = _columns(keywords, width, n_outputs)
    keywords.check_count("p", "rows", len(inputs))
    # The stars get the first codes, so that after the shift each is `MISSING`, which is -1.
    codes, names = coded(presents + followings, first=_ANY)
    sources, ends = np.split(np.maximum(codes - len(_ANY), MISSING), 2)
    del names[: len(_ANY)]
    if not names:
        raise source.error("the table names no state.")
    # `.s` may count states that have no rows, so finding fewer is no sign of a file cut short.
    keywords.ended = True  # After its `.e`, a file is allowed to hold less than it promised.
    keywords.check_count("s", "states", len(names))
    start = keywords.values.get("r", names[0])
    if start not in names:
        raise source.error(f"the reset state {shown(start)} is in no row.", keywords.lines["r"])
    edges = EdgeColumns(sources, inputs, ends, outputs, keywords.row_lines)
    if n_starred := int(np.count_nonzero(sources == MISSING)):
        limits.CUBE_STEPS.check(n_starred * len(names), "Its rows for every state make {} edges")
        choices = [range(len(names)) if each == MISSING else [each] for each in sources.tolist()]
        edges = edges.expanded("sources", choices)
    built = Builder("mealy", source.error, edges, names, starts=[names.index(start)])
    if len(set(inputs)) < 2**width:  # The alphabet is every vector, even those that no row reads.
        built.symbols = [cube("-" * width)]
    diagram = built.diagram()
    all_open = cube("-" * n_outputs)
    diagram.output_texts = [None if text == all_open else text for text in diagram.output_texts]
    machine, signals = built.machine(diagram), _names(keywords, "ilb", width)
    if not signals:
        return machine
    return machine.listed().with_signals(signals, _names(keywords, "ob", n_outputs))


def _names(keywords: Keywords, word: str, count: int) -> list[str]:
    names = keywords.values.get(word, "").split()
    if names and not len(names) == len(set(names)) == count:
        remark = f".{word} does not give each bit a name of its own, so its names are not used."
        keywords.source.warn(remark, keywords.lines[word])
        return []
    return names


def _columns(keywords: Keywords, width: int, n_outputs: int) -> list[list[str]]:
    """The rows' inputs, present states, next states and outputs."""

    def refuse(row: int) -> NoReturn:
        raise keywords.source.error(
            f"expected {width} input bits, a state, its next state and {n_outputs:,} output "
            f"bits, but found {shown(keywords.rows[row])}.",
            keywords.row_lines[row],
        )

    # One split of all the rows is fast. A mark after each row shows whether each had four fields.
    flat, n_rows = " \0 ".join([*keywords.rows, ""]).split(), len(keywords.rows)
    if len(flat) != 5 * n_rows or flat[4::5].count("\0") != n_rows:
        flat = []
        for row, fields in enumerate(map(str.split, keywords.rows)):
            if len(fields) > 4:  # Blanks may stand between the bits.
                at = bisect_left(list(accumulate(map(len, fields))), width) + 1  # After the inputs.
                fields = ["".join(fields[:at]), *fields[at : at + 2], "".join(fields[at + 2 :])]
            if len(fields) != 4:
                refuse(row)
            flat += [*fields, "\0"]
    columns = [flat[at::5] for at in range(4)]
    for at, length in ((0, width), (3, n_outputs)):
        cubes = {}  # A dash may also be written as 2, x, X or d.
        for text in dict.fromkeys(columns[at]):
            if len(bits := re.sub("[2xXd]", "-", text)) != length or bits.strip("01-"):
                refuse(columns[at].index(text))
            cubes[text] = cube(bits)
        columns[at] = list(map(cubes.__getitem__, columns[at]))
    return columns


def write(machine: Listed, target: Target) -> str:
    if not machine.outputs_on_transitions:
        raise Unfit(
            f"holds Mealy machines, not this {machine.title}, whose answer to the "
            "empty string it would lose. Use `dmmkit convert --as mealy`."
        )
    diagram = diagram_of(machine).with_one_start()
    if not diagram.edges.size:
        raise Unfit("cannot hold a machine with no transitions.")
    symbols, texts = diagram.edges.symbols, machine.output_alphabet
    width, n_outputs = len(symbols[0]), len(texts[0]) if texts else 1
    whole = has_sets(symbols) or len(symbols) == 2**width
    if not whole or has_sets(symbols, CharacterClass) or not all(_fits(s, width) for s in symbols):
        raise Unfit("needs an alphabet of all the bit vectors of one width, such as 00 01 10 11.")
    if unfit := [text for text in texts if not _fits(text, n_outputs)]:
        raise Unfit(f"needs outputs that are bit vectors of one width, unlike {shown(unfit[0])}.")
    # An open next state or output is -1, and so gets the last entry of each list.
    names = [*distinct(map(_state_name, diagram.names)), "*"]
    outputs = spelled(diagram.outputs, [*texts, "-" * n_outputs])
    moves = zip(diagram.moves(), outputs, strict=True)
    rows = [f"{symbol} {names[s]} {names[t]} {output}\n" for (s, symbol, t), output in moves]
    rows += [f"{'-' * width} {names[state]} * {'-' * n_outputs}\n" for state in diagram.isolated()]
    header = f".i {width}\n.o {n_outputs}\n.p {len(rows)}\n.s {len(diagram.names)}\n"
    return "".join([header, f".r {names[diagram.starts[0]]}\n", *rows, ".e\n"])


def _fits(text: str, width: int) -> bool:
    """Whether it is bits or a `Cube`. A plain text with a dash does not equal its `cube`."""
    return len(text) == width > 0 and not text.strip("01-") and text == cube(str(text))


def _state_name(name: str) -> str:
    if name in ("", *_ANY):
        return f"_{name}"
    return name if name.isalnum() else re.sub(r"[\s#\0]", "_", name)
