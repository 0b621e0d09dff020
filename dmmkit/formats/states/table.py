"""Making a machine from a transition table, whichever layout it has.

A layout finds the states of the rows, gives the other columns their roles, and lists the inputs and
the next states. Everything else is the same for all layouts, and is done here: pairs such as `q/1`,
sets of next states, the kind of machine, and its start. The time is linear in the number of cells.
An *edge* is one transition, and its *label* is its input. An *event machine* has neither accepting
states nor outputs. A next state or an output that is *open* is a don't-care.

In `States`, `of_rows` names each row's state, and `positions` numbers the distinct names. `marked`
has the start states or the accepting ones, if the table marks any, and the `undecided` states have
`?` for their acceptance. `targets(cell)` lists the states that a cell names, or is None if the cell
cannot be read as states. The list is empty for the cells of `NOWHERE`, such as `-` and `∅`.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import chain

import numpy as np

from dmmkit.automata.machine import MISSING, Kind
from dmmkit.formats.source import shown
from dmmkit.formats.states.diagram import Builder, EdgeColumns, Listed
from dmmkit.formats.states.edge_labels import OPEN_MARKS
from dmmkit.formats.states.table_states import OPEN_STATE, States
from dmmkit.formats.stating import named, stated_machine, unused
from dmmkit.formats.text.codes import looked_up
from dmmkit.formats.text.grid import Cells
from dmmkit.formats.text.header import Column
from dmmkit.formats.text.labels import NOWHERE, bits_of, roles

Roles = defaultdict[str, list[Column]]
"""The columns under `start`, `accepting`, `state output`, `output`, `note` and `unknown`."""
# Besides "q/1", a next state and its output may be "q,1" or "(q, 1)", and "q (1)" or "q 1".
_PAIRS = re.compile(r"\(?([^{[]*?),(.*?)\)?"), re.compile(r"(\S+) \(?(\S+?)\)?")
_HEADS_STATES = re.compile("(?i)state|next|from|source|src|current|present|event")
_PARTLY_OPEN = re.compile("(?i)[01]+[x-][01x-]*|[x-]+[01][01x-]*")  # As in the code 1X.


def machine_of(
    layout: str,
    states: States,
    inputs: Cells,
    targets: Cells,
    by_role: Roles,
    *,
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
        for column in by_role[role]:
            states.read_flags(role, column.cells)
    for column in by_role["unknown"]:
        title = shown(column.title)
        source.warn(f"the column {title} was left out. If it matters, head it 'output'.")
    per_row = len(inputs) // len(table.lines)
    row_states = np.arange(len(table.lines), dtype=np.int32)
    if len(states.positions) < len(row_states):
        row_states = looked_up(states.of_rows, states.positions)
    sources, lines = np.tile(row_states, per_row), [*table.lines] * per_row
    outputs = list(chain.from_iterable(column.cells for column in by_role["output"]))
    edges = EdgeColumns(sources, inputs, targets, outputs, lines)
    state_outputs = side_by_side(by_role["state output"])
    _check_inputs(edges, states, declared)
    if not (declared or outputs or state_outputs or "accepting" in states.marked):
        edges = _with_pairs_split(edges, states)

    kind = _kind(states, state_outputs, is_mealy=bool(edges.outputs))
    ignored = by_role["note"] + by_role["unknown"]
    states.refuse_unread("start", ignored)  # It refuses a remark that seems to name the start.
    if kind == "events":
        states.refuse_unread("accepting", ignored)
    built = Builder(kind, fail=source.error, edges=edges)
    built.positions, built.names = states.positions.copy(), list(states.positions)
    built.read_labels(declared)
    _read_targets(built, states)
    built.starts = sorted(built.positions[name] for name in states.marked.get("start", ()))
    built.outputs = _state_outputs(states, built.names, state_outputs)
    diagram = built.diagram(open_marks)
    diagram.outputs[[built.positions[name] for name in states.undecided]] = MISSING
    if "start" not in states.marked:
        # The first row's state is the start if it reaches every state, and otherwise none is. In an
        # event machine, an unreachable state is more likely the fault that the user is looking for.
        is_start = kind == "events" or len(diagram.reached_from(0)) == len(built.names)
        diagram.starts = [0] if is_start else []
    remarks = unused([column.title for column in ignored])
    if rowless := built.names[len(states.positions) :]:
        remarks.insert(0, f"no row for the {named('state', rowless)}")
    return stated_machine(built.machine(diagram), layout, *remarks)


def split_pair(cell: str, states: States) -> tuple[str, str] | None:
    """Return the next state and the output in a cell such as `q/1`, if it has both."""
    first, slash, second = ("", "/", "") if cell in NOWHERE else cell.partition("/")
    if not slash:
        pair = _PAIRS[0].fullmatch(cell) or _PAIRS[1].fullmatch(cell)
        if pair is None or not states.need_rows:  # If states need no rows, `q 1` may be a name.
            return None
        first, second = pair.groups()
    first = first.strip()
    is_state = first in states.positions or states.targets(first) is not None  # The first is fast.
    return (first, second.strip()) if is_state or OPEN_STATE.fullmatch(first) else None


def _with_pairs_split(edges: EdgeColumns, states: States) -> EdgeColumns:
    """Take a Mealy machine's outputs from cells such as `q/1`, or from inputs such as `a/1`."""
    pairs = [None if c in states.positions else split_pair(c, states) for c in edges.targets]
    if all(pairs) and not NOWHERE.issuperset(edges.targets):
        ends, outputs = ([pair[half] for pair in pairs if pair] for half in (0, 1))
        return edges._replace(targets=ends, outputs=outputs)
    if any(
        "/" in cell and cell not in NOWHERE and cell not in states.positions
        for cell in edges.targets
    ):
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
    halves = [label.partition("/") for label in edges.labels]
    inputs, outputs = [half[0].strip() for half in halves], [half[2].strip() for half in halves]
    return edges._replace(labels=inputs, outputs=outputs)


def _check_inputs(edges: EdgeColumns, states: States, declared: Collection[str]) -> None:
    """Refuse a missing input, and an arrow on one, which shows that the layout is wrong."""
    error, labels = states.table.grid.source.error, set(edges.labels)
    if not declared and (marked := [s for s in labels if re.search(r"^(?:->|→) ?[*\w]|\w-+>$", s)]):
        raise error(f"{shown(min(marked))} has an arrow, and so is no input.", line=0)
    if "" in labels:
        for label, cell, line in zip(edges.labels, edges.targets, edges.lines, strict=True):
            if not label and states.targets(cell) != []:
                raise error("this row has no input. Write ε for the empty word.", line)


def _kind(states: States, state_outputs: Cells, is_mealy: bool) -> Kind:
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
    titles = states.table.titles  # Of two columns, the first row may be a string with its class.
    is_headed = any(map(_HEADS_STATES.search, titles))
    is_headed &= len(titles) > 2 or "state" in roles(*titles) or "next" in titles[-1].lower()
    if "start" in states.marked or is_headed:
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
            built.state(key=name, name=name)
        meanings[cell] = [built.positions[name] for name in names]
    choices = list(map(meanings.__getitem__, edges.targets))
    for at, output in enumerate(edges.outputs):  # An output is kept though its next state is open.
        if not choices[at] and output not in NOWHERE:
            choices[at] = [MISSING]
    built.edges = edges.expanded("targets", choices)


def _state_outputs(states: States, names: Cells, outputs: Cells) -> Cells:
    """Return each state's output in a Moore machine, and otherwise 1 for each that accepts."""
    if not outputs:
        accepting = states.marked.get("accepting", set())
        return ["1" if name in accepting else "0" for name in names]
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
