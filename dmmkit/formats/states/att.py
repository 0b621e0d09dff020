"""AT&T text, as OpenFst, HFST and foma write acceptors, with a symbol table beside it.

A line of three to five fields is an arc: its source, its target, its label, and perhaps an output
label and a weight. A line of one or two is a final state, and perhaps its weight. The first line's
state is the start. `Fields` holds the file in arrays, so that a million arcs are read in a second.
There a *row* is a line that is not blank, and `widths` gives each row's number of fields. Each
field has a *code*: a whole number is its own, and the `n`th of the other `words` has the code `~n`.
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmmkit.formats.source import Source, Target, Unfit, shown
from dmmkit.formats.states.diagram import Diagram, Listed, edges_of, plain_diagram
from dmmkit.formats.states.edge_labels import EPSILON, character_range, listed
from dmmkit.formats.text.codes import Codes, coded, ranked
from dmmkit.formats.text.fields import Fields
from dmmkit.support import files

_EPSILONS = {"<eps>", "<epsilon>", "eps", "epsilon", "ε", "@0@", "@_epsilon_symbol_@"}
_BLANKS = {"@_SPACE_@": " ", "@_TAB_@": "\t"}
# HFST's and foma's wildcards, and their flag diacritics such as `@P.case.nom@`.
_UNREADABLE = re.compile(r"@_(?:UNKNOWN|IDENTITY)_SYMBOL_@|@[PNDRCU]\.[^@]+@")
_FIRST_CONTENT = re.compile(r"^[ \t]*[^#\s]|\Z", re.MULTILINE)  # After any opening comments.
_WEIGHT_OR_ARC = re.compile(r"(?mi)^\w+\t(?:[0-9]+|inf(?:inity)?)\t+$")
_UNPADDED_FINAL = re.compile(r"(?m)^\w+(?:\t\S+)?$")
# An arc whose fields are parted by tabs, and whose labels are both empty or both one blank.
_BLANK_LABELS = re.compile(r"^(\w+\t\w+\t)( ?)\t\2(?=\t|$)", re.MULTILINE)
_NUMBER = re.compile("[0-9]{1,18}")
_LABEL, _OUTPUT, _WEIGHT = 2, 3, 4  # The columns of an arc, after its source and its target.
SymbolTable = dict[str, int]


class _Numbers(Sequence[str]):
    """Names that are spelled when they are asked for. A million would double the reading time."""

    def __init__(self, numbers: Codes) -> None:
        self._numbers = numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        return map(str, self._numbers.tolist())

    def __getitem__(self, index: Any) -> Any:
        return self._numbers[index].astype(str).tolist()


def has_shape(head: str) -> bool:
    """Say whether the lines begin with numbers, and some are arcs and some are final states."""
    if re.search(r"[,|]\s*\d", head) or not head.strip("01 \n"):
        return False  # This is a table, or a log of bits.
    lines = [line.split() for line in head.split("\n") if line.strip() and line[0] != "#"]
    has_both = len({len(fields) > 2 for fields in lines}) == 2
    return has_both and all(fields[0].isdigit() for fields in lines)


def read(source: Source) -> Listed:
    source.text = _with_visible_labels(source)
    fields = Fields(source, begin=next(_FIRST_CONTENT.finditer(source.text)).start())
    widths = fields.widths
    if not len(widths):
        raise source.error("the file has no states.")
    if widths.max() > 5:
        raise fields.error("an arc has at most five fields.", int((widths > 5).argmax()))
    arcs, finals = np.flatnonzero(widths > 2), np.flatnonzero(widths <= 2)
    names, (sources, targets, final_states, start) = _states(fields, arcs, finals)
    _check_arcs(fields, arcs)

    # An infinite weight is how OpenFst lists a state that is not final.
    weighted = finals[widths[finals] == 2]
    not_final = weighted[_weights(fields, weighted, column=1, allowed=(0, math.inf)) != 0]
    accepting = np.zeros(len(names), np.int32)
    accepting[final_states[~np.isin(finals, not_final)]] = 1

    label_of_arc, labels = fields.texts(_column(fields, arcs, _LABEL))
    symbol_of_label, symbols = coded(_symbols(labels, source))
    edges = edges_of(symbols, sources, symbol_of_label[label_of_arc], targets)
    # The result is an NFA if the arcs turn out not to be deterministic.
    return Diagram("dfa", names, start.tolist(), edges, outputs=accepting).machine(source.error)


def _column(fields: Fields, rows: Codes, column: int) -> Codes:
    return fields.codes[fields.firsts[rows] + column]  # `firsts` is where each row's codes begin.


def _with_visible_labels(source: Source) -> str:
    """The text with HFST's names for an empty label and a blank, which splitting would lose."""
    text = source.text
    if "\t\t" not in text and "\t \t" not in text:
        return text
    # A spreadsheet pads each row with tabs, and then `2 0` may be a final state with its weight.
    may_be_padded = re.search(r"(?m)^\w+\t\t", text) or not _UNPADDED_FINAL.search(text)
    if may_be_padded and (either := _WEIGHT_OR_ARC.search(text)):
        raise source.error(
            "this is either a final state with its weight, or an arc with an empty label. "
            "Remove the weight, or write the label as <eps>.",
            text.count("\n", 0, either.start()) + 1,
        )
    names = {" ": "@_SPACE_@\t@_SPACE_@", "": "@0@\t@0@"}
    return _BLANK_LABELS.sub(lambda arc: arc[1] + names[arc[2]], text)


def _states(fields: Fields, arcs: Codes, finals: Codes) -> tuple[Sequence[str], list[Codes]]:
    """The states' names, and positions among them: the sources, targets, finals and the start."""
    sources, targets = _column(fields, arcs, 0), _column(fields, arcs, 1)
    codes = np.concatenate([sources, targets, _column(fields, finals, 0), fields.codes[:1]])
    if codes.min() < 0:  # A number that is long, or has leading zeros, was taken for a word.
        values = [int(w) if _NUMBER.fullmatch(w) else ~n for n, w in enumerate(fields.words)]
        codes = np.where(codes < 0, np.take(values, ~codes, mode="clip"), codes)
    if codes.min() < 0 <= codes.max():  # The states must be all numbers or all names.
        word = codes.min()
        row = np.concatenate([arcs, arcs, finals, [0]])[codes == word].min()
        raise fields.error(f"a state is a number, not {shown(fields.text(word))}.", row)
    states, positions = ranked(codes)
    names = _Numbers(states) if states[0] >= 0 else list(map(fields.text, states.tolist()))
    return names, np.split(positions, np.cumsum([len(arcs), len(arcs), len(finals)]))


def _check_arcs(fields: Fields, arcs: Codes) -> None:
    """Refuse a transducer or a weighted automaton.

    An arc's fourth field is its output label, or in a file of an acceptor its weight. It is taken
    for a weight if it is always a number, and either some arcs lack it or the labels are words.
    """
    long = arcs[fields.widths[arcs] > 3]
    labels, outputs = _column(fields, long, _LABEL), _column(fields, long, _OUTPUT)
    differing = long[labels != outputs]
    if len(differing) and fields.widths.max() == 4:
        _, fourth = fields.texts(outputs)
        are_numbered = labels.min() >= 0 and all(map(str.isdigit, fourth))
        may_be_labels = are_numbered and len(long) == len(arcs)
        if not may_be_labels and not any(math.isnan(_number(text)) for text in fourth):
            _weights(fields, long, column=_OUTPUT)
            return
    if len(differing):
        cause = "this is a transducer: an arc's input and output labels differ."
        raise fields.error(f"{cause} Only acceptors are read.", differing[0])
    _weights(fields, arcs[fields.widths[arcs] == 5], column=_WEIGHT)


def _weights(
    fields: Fields, rows: Codes, column: int, allowed: tuple[float, ...] = (0,)
) -> NDArray[np.float64]:
    """The weights in one column of the rows. Any that is not `allowed` is refused."""
    positions, texts = fields.texts(_column(fields, rows, column))
    weights = np.array([_number(text) for text in texts])[positions]
    if (is_allowed := np.isin(weights, allowed)).all():
        return weights
    bad = is_allowed.argmin()
    text = shown(texts[positions[bad]])
    if math.isnan(weights[bad]):
        raise fields.error(f"expected a weight, but found {text}.", rows[bad])
    raise fields.error(f"this has the weight {text}; weighted automata are not read.", rows[bad])


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _symbols(labels: list[str], source: Source) -> list[str]:
    path = _table_path(source.path)
    table = _read_table(path) if path.is_file() else {}
    if all(_NUMBER.fullmatch(label) for label in labels):
        if not table:
            if source.zero is None and "0" in labels:
                raise source.error(
                    "the label 0 is ambiguous: the empty word to OpenFst, but a digit to foma "
                    f"and HFST. Add --format openfst or --format foma, or put symbols in {path}."
                )
            zero = source.zero or EPSILON  # What the user's --format says that 0 means.
            return [zero if label == "0" else label for label in labels]
        if not set(labels) <= table.keys():
            name_of = {0: "<eps>"} | {number: name for name, number in table.items()}
            if missing := [label for label in labels if int(label) not in name_of]:
                raise source.error(f"the label {missing[0]} is not in the symbol table {path}.")
            labels = [name_of[int(label)] for label in labels]
    for label in labels:
        if label not in table and _UNREADABLE.fullmatch(label):
            raise source.error(f"{shown(label)} is a wildcard or a flag, not a symbol.")
        if label not in table and (character_range(label) or len(listed(label)) > 1):
            raise source.error(
                f"the label {shown(label)} looks like several symbols, but an arc reads one. Give "
                f"each an arc of its own or, if it is one symbol, list it in {path}."
            )
    return [_symbol(label, table) for label in labels]


def _symbol(label: str, table: SymbolTable) -> str:
    is_empty = table[label] == 0 if label in table else label.lower() in _EPSILONS
    return EPSILON if is_empty else re.sub("|".join(_BLANKS), lambda m: _BLANKS[m[0]], label)


def _table_path(path: Path) -> Path:
    """The symbol table that lies beside a file, or else the name that a new one gets."""
    choices = [path.with_suffix(suffix) for suffix in (".syms", ".isyms", ".sym")]
    choices.append(path.with_name(path.name + ".syms"))
    return next(filter(Path.is_file, choices), choices[0])


def _read_table(path: Path) -> SymbolTable:
    source, table = Source(path), {}
    for number, line in enumerate(source.text.split("\n"), 1):
        if entry := re.fullmatch(r"[ \t]*([^ \t]+)[ \t]+([0-9]{1,18})[ \t]*", line):
            table[entry[1]] = int(entry[2])
        elif line.strip():
            raise source.error("a line of a symbol table is a symbol and its number.", number)
    return table


def write(machine: Listed, target: Target) -> str:
    """The arcs. This also writes the symbol table, without which a label 0 would be epsilon."""
    diagram = plain_diagram(machine)
    if not machine.is_acceptor:
        raise Unfit(f"holds acceptors, not a {machine.title}. Use .dot or .json.")
    diagram.spelled_outputs()  # This refuses a state that neither accepts nor rejects.
    diagram = diagram.with_one_start().with_every_symbol()
    *labels, epsilon = written_labels(diagram.edges.symbols, target)
    moves = diagram.moves(labels, silent=epsilon)
    arcs = [f"{state}\t{end}\t{label}\t{label}\n" for state, label, end in moves]
    start, accepting = diagram.starts[0], np.flatnonzero(diagram.outputs)
    finals = [f"{state}\n" for state in accepting.tolist()]
    finals += [f"{s}\tInfinity\n" for s in diagram.isolated() if not diagram.outputs[s]]
    # The state on the first line is the start.
    if start in diagram.edges.sources:
        arcs.insert(0, arcs.pop(int((diagram.edges.sources == start).argmax())))
    else:
        arcs.insert(0, f"{start}\n" if diagram.outputs[start] else f"{start}\tInfinity\n")
        finals = [line for line in finals if line != arcs[0]]
    return "".join(arcs + finals)


def written_labels(symbols: Sequence[str], target: Target) -> list[str]:
    """Return each symbol's label, and last the empty word's. Add them to the symbol table."""
    table_path = target.beside(_table_path(target.path), "its symbol table")
    # Other machines may share a table that is there, so it is only ever added to.
    old = _read_table(table_path) if table_path.is_file() else {}
    table, labels = dict(old), []
    epsilon = next((name for name in old if old[name] == 0), None)
    if epsilon is None:
        spellings = ("<eps>" + "_" * n for n in count())
        epsilon = next(s for s in spellings if s not in old and s not in symbols)
        table[epsilon] = 0
    numbers = count(max(table.values()) + 1)
    for symbol in (*symbols, EPSILON):
        label = symbol.replace(" ", "@_SPACE_@").replace("\t", "@_TAB_@") or epsilon
        is_reserved = label == epsilon or any(name in symbol for name in _BLANKS)
        if symbol and (is_reserved or min(label) < " "):  # The latter are control characters.
            raise Unfit(f"cannot hold the symbol {shown(symbol)}.")
        if label not in table:
            table[label] = next(numbers)
        labels.append(label)
    if table != old:
        files.write(table_path, "".join(f"{name}\t{number}\n" for name, number in table.items()))
    return labels
