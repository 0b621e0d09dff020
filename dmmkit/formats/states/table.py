"""Making a machine from a transition table, whichever layout it has.

A layout finds the states of the rows, gives the other columns their roles, and lists the inputs and
the next states. Everything else is the same for all layouts, and is done here: pairs such as `q/1`,
sets of next states, the kind of machine, and its start. The time is linear in the number of cells.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import chain

import numpy as np

from dmmkit.automata.machine import MISSING, Kind
from dmmkit.data.alphabets import BINARY
from dmmkit.formats.source import shown
from dmmkit.formats.states.diagram import Builder, EdgeColumns, Listed
from dmmkit.formats.states.edge_labels import OPEN_MARKS
from dmmkit.formats.states.table_states import OPEN_STATE, States
from dmmkit.formats.stating import named, stated_machine, unused
from dmmkit.formats.text.codes import looked_up
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.header import Column
from dmmkit.formats.text.labels import NOWHERE, bits_of

Roles = defaultdict[str, list[Column]]
"""The columns under `start`, `accepting`, `state output`, `output`, `note` and `unknown`."""
# Besides "q/1", a next state and its output may be "q,1" or "(q, 1)", and "q (1)" or "q 1".
_PAIRS = re.compile(r"\(?([^{[]*?),(.*?)\)?"), re.compile(r"(\S+) \(?(\S+?)\)?")
_HEADS_STATES = re.compile("(?i)state|from|source|src|current|present|event")
_PARTLY_OPEN = re.compile("(?i)[01]+[x-][01x-]*|[x-]+[01][01x-]*")


def machine_of(
    layout: str,
    states: States,
    roles: Roles,
    inputs: Cells,
    targets: Cells,
    declared: Collection[str] = (),
    open_marks: str = OPEN_MARKS + " ",
) -> Listed:
    """Build a machine, and state that it was read in the given `layout`.

    `inputs`, `targets` and the columns of outputs run through the rows once for each transition
    that a row has. `declared` are the inputs that are single symbols whatever they look like.
    `open_marks` are the don't-cares among output bits, where a blank stands for an empty cell.
    """
    table, source = states.table, states.table.grid.source
    for role in ("start", "accepting"):
        for column in roles[role]:
            states.read_flags(role, column.cells)
    for column in roles["unknown"]:
        title = shown(column.title)
        source.warn(f"the column {title} was left out. If it matters, head it 'output'.")
    per_row = len(inputs) // len(table.lines)
    sources = np.arange(len(table.lines), dtype=np.int32)
    if len(states.positions) < len(sources):
        sources = looked_up(states.of_rows, states.positions)
    outputs = list(chain.from_iterable(column.cells for column in roles["output"]))
    edges = EdgeColumns(
        np.tile(sources, per_row), inputs, targets, outputs, [*table.lines] * per_row
    )
    state_outputs = side_by_side(roles["state output"])
    if not (declared or outputs or state_outputs or "accepting" in states.marked):
        edges = _with_pairs_split(edges, states)
    _check_inputs(edges, states, declared)

    built = Builder(_kind(states, bool(edges.outputs), state_outputs), source.error, edges)
    built.positions, built.names = states.positions.copy(), list(states.positions)
    built.read_labels(declared)
    _read_targets(built, states)
    built.starts = sorted(built.positions[name] for name in states.marked.get("start", ()))
    built.outputs = _state_outputs(states, built.names, state_outputs)
    diagram = built.diagram(open_marks)
    diagram.outputs[[built.positions[name] for name in states.undecided]] = MISSING
    # An unreachable state suggests another start, but in an event machine it is a finding.
    if "start" not in states.marked and (
        built.kind == "events" or len(diagram.reached_from(0)) == len(built.names)
    ):
        diagram.starts = [0]
    remarks = unused([column.title for column in roles["note"] + roles["unknown"]])
    if rowless := built.names[len(states.positions) :]:
        remarks.insert(0, f"no row for the {named('state', rowless)}")
    return stated_machine(built.machine(diagram), layout, *remarks)


def split_pair(cell: str, states: States) -> tuple[str, str] | None:
    """Return the next state and the output in a cell such as `q/1`, if it has both."""
    first, slash, second = ("", "/", "") if cell in NOWHERE else cell.partition("/")
    if not slash:
        pair = _PAIRS[0].fullmatch(cell) or _PAIRS[1].fullmatch(cell)
        if pair is None or not states.need_rows:
            return None
        first, second = pair.groups()
    first = first.strip()
    if (
        first in states.positions
        or OPEN_STATE.fullmatch(first)
        or states.targets(first) is not None
    ):
        return first, second.strip()
    return None


def _with_pairs_split(edges: EdgeColumns, states: States) -> EdgeColumns:
    """Take a Mealy machine's outputs from cells such as `q/1`, or from inputs such as `a/1`."""
    pairs = [None if c in states.positions else split_pair(c, states) for c in edges.targets]
    if all(pairs) and not NOWHERE.issuperset(edges.targets):
        ends, outputs = ([pair[half] for pair in pairs if pair] for half in (0, 1))
        return edges._replace(targets=ends, outputs=outputs)
    if any("/" in cell and cell not in states.positions for cell in edges.targets):
        at = pairs.index(None)
        cause = f"expected next state/output, but found {shown(edges.targets[at])}."
        raise states.table.grid.source.error(cause, edges.lines[at])
    if not all("/" in label for label in filter(None, edges.labels)):
        return edges
    choices = []
    for label in edges.labels:
        parts = label.split(",")  # As in `a/0, b/1`.
        choices.append(parts if all("/" in part for part in parts) else [label])
    edges = edges.expanded("labels", choices)
    inputs, outputs = ([c.partition("/")[at].strip() for c in edges.labels] for at in (0, 2))
    return edges._replace(labels=inputs, outputs=outputs)


def _check_inputs(edges: EdgeColumns, states: States, declared: Collection[str]) -> None:
    """Refuse a missing input, and an arrow on one, which shows that the layout is wrong."""
    error = states.table.grid.source.error
    for label in dict.fromkeys(edges.labels):
        if re.match(r"(?:->|→) ?[*\w]", label) and not declared:
            raise error(f"{shown(label)} is marked as a state, but is none.", 0)
        if not label:
            for text, cell, line in zip(edges.labels, edges.targets, edges.lines, strict=True):
                if not text and states.targets(cell) != []:
                    raise error("this row has no input. Write ε for the empty word.", line)


def _kind(states: States, is_mealy: bool, state_outputs: Cells) -> Kind:
    error, accepting = states.table.error, states.marked.get("accepting")
    if is_mealy and state_outputs:
        raise error("both the states and the transitions have outputs. Keep one of the two.")
    if is_mealy or state_outputs:
        rows = zip(states.of_rows, state_outputs, strict=False)
        if accepting is not None and accepting != {name for name, output in rows if output == "1"}:
            raise error("the table has both accepting states and outputs. Keep one of the two.")
        return "mealy" if is_mealy else "moore"
    if accepting is not None:
        return "dfa"
    # Almost any grid could be an event machine, so a heading or a mark must show its states.
    if "start" in states.marked or any(map(_HEADS_STATES.search, states.table.titles)):
        return "events"
    raise error(
        "the table does not say which states accept, and it has no outputs. Put a * before each "
        "accepting state, or add a column headed 'accepting' or 'output'. For an event machine, "
        "put -> before the start state."
    )


def _read_targets(built: Builder, states: States) -> None:
    """Put the positions of next states in place of their cells, and add those that have no row."""
    edges = built.edges
    if MISSING not in (ends := looked_up(edges.targets, built.positions)):
        built.edges = edges._replace(targets=ends)
        return
    meanings: dict[str, list[int]] = {}
    for cell, line in zip(edges.targets, edges.lines, strict=True):
        if cell in meanings:
            continue
        may_be_open = built.kind != "dfa" and cell not in states.positions
        if may_be_open and _PARTLY_OPEN.fullmatch(cell) and bits_of(built.names[0]):
            raise built.fail(f"the next state {shown(cell)} is only partly given.", line)
        names = [] if may_be_open and OPEN_STATE.fullmatch(cell) else states.targets(cell)
        rowless = [name for name in names or () if name not in built.positions]
        if names is None or (rowless and built.kind == "moore"):
            raise built.fail(f"{shown(cell)} is not a state: it has no row.", line)
        for name in dict.fromkeys(rowless):
            built.state(name, name)
        meanings[cell] = [built.positions[name] for name in names]
    choices = list(map(meanings.__getitem__, edges.targets))
    for at, output in enumerate(edges.outputs):  # An output is kept though its next state is open.
        if not choices[at] and output not in NOWHERE:
            choices[at] = [MISSING]
    built.edges = edges.expanded("targets", choices)


def _state_outputs(states: States, names: Cells, outputs: Cells) -> Cells:
    """Return each state's output in a Moore machine, and otherwise 1 for each that accepts."""
    if not outputs:
        accepts = map(states.marked.get("accepting", set()).__contains__, names)
        return list(map(BINARY.__getitem__, accepts))
    given: dict[str, str] = {}
    for row, (name, cell) in enumerate(zip(states.of_rows, outputs, strict=True)):
        if given.setdefault(name, cell) != cell and cell:
            raise states.table.error(f"the state {shown(name)} has another output above.", row)
    return list(given.values())


def side_by_side(columns: list[Column]) -> Cells:
    """Join several columns into one: bits into a vector, and anything else with commas."""
    if len(columns) < 2:
        return columns[0].cells if columns else []
    rows = zip(*(column.cells for column in columns), strict=True)
    if all(map(are_bits, columns)):
        return ["".join(bits_of(cell) or "-" for cell in row) if any(row) else "" for row in rows]
    return [",".join(row).strip(",") for row in rows]


def are_bits(column: Column) -> bool:
    return any(column.cells) and all(map(bits_of, set(column.cells) - {""}))
