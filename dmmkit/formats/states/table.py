"""Transition tables: a row for each state, or a row for each transition."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, compress, filterfalse, product

import numpy as np

from dmmkit.automata.edge_storage import SparseAutomaton
from dmmkit.automata.machine import KIND_TITLES, MISSING, Kind, Machine
from dmmkit.data.symbol_sets import cube
from dmmkit.errors import FileError
from dmmkit.formats.source import Source, Target, Unfit, shown
from dmmkit.formats.states import flip_flops, table_layout, table_names
from dmmkit.formats.states.diagram import (
    EPSILON,
    OPEN_MARKS,
    Builder,
    Diagram,
    Listed,
    distinct,
    input_cubes,
    plain_diagram,
)
from dmmkit.formats.states.table_layout import Block, Layout
from dmmkit.formats.states.table_names import NOWHERE, TICKS, meaning, name_in, unmarked
from dmmkit.formats.stating import named, stated
from dmmkit.formats.text import labels
from dmmkit.formats.text.cells import cell_text, sheet_text
from dmmkit.formats.text.codes import spelled
from dmmkit.formats.text.sheet import Column, Sheet

_OPEN = "?"  # Under `accepting`, where a dash is a no.
# "q/1", "q,1", "(q, 1)", "q (1)" and "q 1".
_PAIRS = [re.compile(p) for p in (r"(.*?)/(.*)", r"\(?(.*?),(.*?)\)?", r"(\S+) \(?(\S+?)\)?")]
_NO_STATE = ("none", "null", "nil", "n/a", "#n/a")
_ANY_INPUT = ("x", "*", "any", "don't care", "dont care")
_GLOSS = re.compile(r"(?<=\S)(?: \([^()]*\)| ?= ?[01]+)$")
_STATED = (
    r"(?i)\b(?:{})(?: states?)?(?: ?\(\w+\))?(?: ?[:=]| is| are|(?<=state) |(?<=states) )"
    r"((?:(?!start|initial).)*)"
)


def read(source: Source) -> Machine:
    sheet = Sheet(source)
    columns = table_names.columns_of(sheet)
    if table := flip_flops.flip_flop_table(sheet, columns):
        if circuit := table.circuit():
            return circuit
        columns = table.as_transitions()
    layout = Layout(sheet, columns)
    machine = _Reader(sheet, layout).machine()
    for title in layout.left_out:
        source.warn(f"the column {shown(title)} was left out. If it matters, head it 'output'.")
    states = named("state", machine.names[: machine.written_states])
    inputs = named("input", machine.symbols)
    return stated(machine, f"a state table of a {KIND_TITLES[machine.kind]}: {states}; {inputs}")


class _Reader:
    def __init__(self, sheet: Sheet, layout: Layout) -> None:
        self.sheet, self.layout = sheet, layout
        # Columns that say what the marks would leave a name free to hold any sign.
        given = layout.accepting or layout.output or any(block.outputs for block in layout.blocks)
        self.exact = bool(layout.start and given)
        cells = layout.states
        if layout.by_edges:  # A merged cell leaves blanks below it.
            cells = list(accumulate(cells, _or_above))
        if not (given or layout.literal) and all("/" in cell for cell in cells):
            cells, layout.output = ([c.split("/", 1)[n].strip() for c in cells] for n in (0, 1))
        # "S0 (idle)" and "S0 = 00" are S0, if that tells it from the others.
        glossed = set(map(name_in, cells)) if re.search("[(=]", "".join(cells)) else set()
        self.glossed = len({_GLOSS.sub("", name) for name in glossed}) == len(glossed)
        self.names = cells if self.exact else list(map(self._name, cells))
        if "" in self.names:
            raise sheet.error("this row names no state.", self.names.index(""))
        self.starts = self._marked(cells, 0, layout.start, "start|initial|reset|q_?0(?= ?=)")
        if layout.by_edges:
            cells = cells + [cell for block in layout.blocks for cell in block.targets]
        self.finals = self._marked(cells, 1, layout.accepting, r"final|accept(?:ing)?|(?-i:F)")

    def _name(self, cell: str) -> str:
        if self.exact or cell.isalnum():
            return cell
        return _GLOSS.sub("", unmarked(cell)[0]) if self.glossed else unmarked(cell)[0]

    def _marked(self, cells: Column, sign: int, flags: Column, words: str) -> set[str]:
        """The states that a sign, a column or a line beside the table marks."""
        marked = () if self.exact else filterfalse(str.isalnum, cells)
        found = {self._name(cell) for cell in marked if unmarked(cell)[1 + sign]}
        rows = compress(zip(self.names, self.layout.marks, strict=True), self.layout.marks)
        found |= {name for name, marks in rows if meaning(marks)[sign]}
        for text in set(flags) - TICKS - {"", _OPEN}:
            if not labels.is_label(text) and not any(meaning(text)):
                raise self.sheet.error(f"expected 1 or 0, not {shown(text)}.", flags.index(text))
        yes = {t for t in set(flags) if t in TICKS or labels.label_of(t) or meaning(t)[sign]}
        found |= {name for name, text in zip(self.names, flags, strict=False) if text in yes}
        for note in self.sheet.notes:
            if stated := re.search(_STATED.format(words), note):
                listed = re.split(r"(?i)\b(?:final|accept)", stated[1])[0]
                found |= set(re.findall(r"[^\s,;{}()*.]+", listed)) & set(map(self._name, cells))
        return found

    def machine(self) -> Listed:
        layout, blocks = self.layout, self.layout.blocks
        kind: Kind = "moore" if layout.output else "dfa"
        if any(block.outputs for block in blocks):
            kind = "mealy"
        elif not (layout.output or layout.accepting or self.finals):
            kind, blocks = "mealy", [self._with_outputs(block) for block in blocks]
            if not any(any(block.outputs) for block in blocks):
                raise self._no_accepting_states()
        built = self._states(kind)
        symbols = self._symbols(blocks, kind)
        built.symbols = [each for listed in symbols.values() for each in listed if each]
        for block in blocks:
            self._add_edges(built, block, symbols)
        diagram = built.diagram("- " if layout.literal else OPEN_MARKS + " ")
        if layout.ours and None in diagram.output_texts and {*"xXd×"} & {*layout.output}:
            self.sheet.source.warn("x or d among bits is a don't-care. Rename a true output.")
        if kind == "dfa" and _OPEN in layout.accepting:
            rows = zip(self.names, layout.accepting, strict=True)
            diagram.outputs[[built.positions[name] for name, cell in rows if cell == _OPEN]] = (
                MISSING
            )
        # Unmarked, the first row is the start only if every state can be reached from it.
        if not (self.starts or layout.start) and len(diagram.reached_from(0)) == len(built.names):
            diagram.starts = [0]
        return built.machine(diagram)

    def _symbols(self, blocks: list[Block], kind: Kind) -> dict[str, list[str]]:
        texts = set().union(*(block.symbols for block in blocks))
        if self.layout.literal or self.layout.ours:
            return _symbols(texts, kind, self.layout.literal, by_hand=False)
        wild = {text for text in texts if text.lower() in _ANY_INPUT}
        symbols = _symbols(texts - wild, kind)
        listed = [symbol for each in symbols.values() for symbol in each if symbol]
        if wild and listed and not "".join(listed).strip("01-") and self._stand_alone(wild, blocks):
            everything = [cube("-" * len(listed[0]))] if len(listed[0]) > 1 else ["0", "1"]
            return symbols | dict.fromkeys(wild, everything)
        if self.layout.by_edges and (condition := labels.condition_among(texts)):
            raise self.sheet.error(
                f"the input {shown(condition)} looks like a condition. List the symbols that it "
                "stands for, or give each signal a column of 0, 1 and X."
            )
        return _symbols(texts, kind)

    def _stand_alone(self, texts: set[str], blocks: list[Block]) -> bool:
        """Whether each row with one of these inputs is the only row of its state."""
        rows, counts = zip(self.names, blocks[0].symbols, strict=True), Counter(self.names)
        return self.layout.by_edges and all(counts[name] == 1 for name, s in rows if s in texts)

    def _add_edges(self, built: Builder, block: Block, symbols: dict[str, list[str]]) -> None:
        states, lines = list(map(built.positions.__getitem__, self.names)), self.sheet.lines
        ends, outputs = (
            list(map(built.positions.get, block.targets)),
            block.outputs or [""] * len(lines),
        )
        if None not in ends and all(symbols[each] == [each] for each in set(block.symbols)):
            return built.edges(states, block.symbols, ends, outputs, lines)
        for row, (symbol, cell) in enumerate(zip(block.symbols, block.targets, strict=True)):
            if symbol or cell:
                targets = self._targets(built, cell, row) or [MISSING] * (
                    outputs[row] not in NOWHERE
                )
                for each, target in product(symbols[symbol], targets):
                    built.edge(states[row], each, target, outputs[row], lines[row])

    def _states(self, kind: Kind) -> Builder:
        built, layout = Builder(kind, self.sheet.source.error), self.layout
        if len(set(self.names)) == len(self.names):
            accepts = ["1" if name in self.finals else "0" for name in self.names]
            built.states(self.names, layout.output if kind == "moore" else accepts, self.starts)
            return built
        for row, name in enumerate(self.names):
            output = layout.output[row] if kind == "moore" else name in self.finals
            if name not in built.positions:
                built.state(name, name, output, name in self.starts)
            elif not layout.by_edges:
                line = self.sheet.lines[self.names.index(name)]
                raise self.sheet.error(
                    f"the state {shown(name)} has a row on line {line} too.", row
                )
            elif kind == "moore" and output not in ("", built.outputs[built.positions[name]]):
                raise self.sheet.error(f"the state {shown(name)} has another output above.", row)
            flag = layout.accepting[row] if layout.accepting else ""
            if kind == "dfa" and output and labels.label_of(flag) is False and layout.by_edges:
                raise self.sheet.error(f"the state {shown(name)} accepts on another row.", row)
        return built

    def _targets(self, built: Builder, cell: str, row: int) -> list[int]:
        """A cell names a state, or none, or an NFA's set of them."""
        if cell in built.positions or cell in NOWHERE or cell.lower() in _NO_STATE:
            return [built.positions[cell]] if cell in built.positions else []
        if built.kind != "dfa" and "-" in (bits := labels.bits_of(cell) or ""):
            if bits.strip("-"):
                raise self.sheet.error(f"the next state {shown(cell)} is only partly given.", row)
            return []
        names = [self._name(cell)]
        if names[0] not in built.positions and (not self.layout.by_edges or cell[0] in "{["):
            names = [part.strip("'\" ") for part in re.split("[,;|]", cell.strip("{}[]()"))]
            if not all(name in built.positions for name in names):
                names = list(map(self._name, " ".join(names).split()))
        for name in names:
            if name not in built.positions and self.layout.by_edges and built.kind != "moore":
                built.state(name, name, name in self.finals, name in self.starts)
            elif name not in built.positions:
                raise self.sheet.error(f"{shown(name)} is not a state: it has no row.", row)
        return [built.positions[name] for name in names]

    def _with_outputs(self, block: Block) -> Block:
        """Part each cell in two: a next state and its output or, in a matrix, an input and one."""
        in_symbols = any("/" in cell for cell in block.symbols) and self.layout.by_edges
        cells, names = block.symbols if in_symbols else block.targets, set(self.names)
        halves = []
        for row, cell in enumerate(cells):
            pair = next(filter(None, (pattern.fullmatch(cell) for pattern in _PAIRS)), None)
            if cell not in NOWHERE and (not pair or cell in names or cell[0] in "{["):
                if not any("/" in other for other in cells):
                    raise self._no_accepting_states()
                raise self.sheet.error(f"expected next state/output, but found {shown(cell)}.", row)
            halves.append((pair[1].strip(), pair[2].strip()) if pair else ("", ""))
        firsts, seconds = ([half[at] for half in halves] for at in (0, 1))
        if in_symbols:
            return Block(firsts, block.targets, seconds)
        if names.isdisjoint(firsts) and not names.isdisjoint(seconds):
            firsts, seconds = seconds, firsts
        return Block(block.symbols, firsts, seconds)

    def _no_accepting_states(self) -> FileError:
        return self.sheet.error(
            "the table does not say which states accept, and it has no outputs. Put a * before "
            "each accepting state, or add a column headed 'accepting' or 'output'."
        )


def _or_above(above: str, cell: str) -> str:
    return cell or above


def _symbols(
    texts: set[str], kind: Kind, literal: bool = False, by_hand: bool = True
) -> dict[str, list[str]]:
    """What each heading or cell stands for: itself, a list, a range, a cube or the empty word."""
    if literal:
        return {text: [text] for text in texts}
    if (kind == "mealy" or (kind == "moore" and by_hand)) and (cubes := input_cubes(texts - {""})):
        return {text: [cubes.get(text, EPSILON)] for text in texts}
    vectors = len(set(map(len, texts))) == 1 and all(re.fullmatch("[01]( [01])+", t) for t in texts)
    if vectors and len(texts) > 1:
        return {text: [text.replace(" ", "")] for text in texts}
    silent = {text for text in texts if kind in ("dfa", "nfa") and labels.is_empty_word(text)}
    found = {text: labels.listed_characters(text) or [text] for text in texts - silent}
    whole = [text for text, listed in found.items() if listed == [text]]
    found |= labels.ranges_among(whole) if by_hand else {}
    return found | {text: [EPSILON] for text in silent}


def write(machine: Listed, target: Target) -> str:
    diagram = plain_diagram(machine, cubes=True)
    names = list(map(cell_text, distinct(name.strip() or "_" for name in diagram.names)))
    starts = ["0"] * len(names)
    for start in diagram.starts:
        starts[start] = "1"
    by_edges = machine.kind == "nfa" or isinstance(machine, SparseAutomaton)
    texts = ["0", "1", _OPEN]
    if diagram.kind in ("moore", "mealy"):
        marks = "- " if diagram.kind == "mealy" and not by_edges else OPEN_MARKS + " "
        texts = [cell_text(text) for text in diagram.spelled_outputs(marks)]
    outputs = spelled(diagram.outputs, texts)
    if by_edges:
        return sheet_text(_edge_rows(diagram, names, starts, outputs), target.separator)
    if diagram.kind == "mealy" and not diagram.edges.symbols:
        raise Unfit("cannot hold a Mealy machine with no symbols.")
    titles = table_layout.symbol_headings(diagram.edges.symbols, diagram.kind == "mealy")
    ends = spelled(diagram.edges.targets, [*names, ""])
    columns = [["state", *names], *_grid(diagram, titles, ends)]
    if diagram.kind == "mealy":
        columns += _grid(diagram, [f"output {title}" for title in titles], outputs)
    else:
        columns.append(["accepting" if diagram.kind == "dfa" else "output", *outputs])
    return sheet_text(zip(*columns, ["start", *starts], strict=True), target.separator)


def _grid(diagram: Diagram, titles: Sequence[str], cells: list[str]) -> list[Column]:
    """A column for each symbol, with each edge's cell in the row of its source."""
    grid = np.full((len(titles), len(diagram.names)), "", object)
    grid[diagram.edges.labels, diagram.edges.sources] = np.fromiter(cells, object, len(cells))
    return [[cell_text(title), *column] for title, column in zip(titles, grid, strict=True)]


def _edge_rows(
    diagram: Diagram, names: Column, starts: Column, outputs: Column
) -> Iterator[Column]:
    symbols, mealy = diagram.edges.symbols, diagram.kind == "mealy"
    reading = _symbols(set(map(str, symbols)), diagram.kind, by_hand=False)
    for symbol in (symbol for symbol in symbols if reading[str(symbol)] != [symbol]):
        raise Unfit(f"would take the symbol {shown(symbol)} for something else. Use .json or .dot.")
    texts, ends = list(map(cell_text, symbols)), [*names, ""]
    rows = [(s, text, ends[t], at) for at, (s, text, t) in enumerate(diagram.moves(texts, "ε"))]
    # States with no edge out, and symbols on no edge, get rows that lead nowhere.
    sinks = np.setdiff1d(range(len(names)), diagram.edges.sources).tolist()
    rows += [(state, "", "", MISSING) for state in sinks]
    rows += [(0, texts[label], "", MISSING) for label in diagram.unused_symbols()]
    rows.sort(key=lambda row: row[0])
    last = {"mealy": "output", "moore": "state output"}.get(diagram.kind, "accepting")
    yield ["from", "symbol", "to", "start", last]
    outputs = [*outputs, ""]
    for state, symbol, end, edge in rows:
        yield [names[state], symbol, end, starts[state], outputs[edge if mealy else state]]
