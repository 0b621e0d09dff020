"""A Boolean function of a window of inputs, as the fields of dmmkit's JSON file.

The window is the last `depth` inputs, and holds `start` at first. A *tap* is one input in it, known
by its delay. The function is saved as its formula if it was written as one. Otherwise it is saved
as a binary decision diagram (BDD), with the oldest tap on top. Its don't-cares are a second BDD.
"""

from dataclasses import replace

from dmmkit.errors import MachineError
from dmmkit.formats.json_fields import Fields, field, list_in
from dmmkit.logic import bdd
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.syntax.parser import parse


def fields_of(function: MappingFunction) -> Fields:
    fields: Fields = {"depth": function.depth, "start": function.start}
    if function.columns:  # A truth table's headings: one for each tap, and one for the output.
        fields["columns"] = function.columns
    if function.ports != MappingFunction.ports:  # The user's names for the input and the output.
        fields["ports"] = function.ports
    if function.written:
        fields["formula"] = str(function.written)
    else:
        fields["function"] = _bdd_fields(function.root)
    if function.dont_care is not None:
        fields["dont_care"] = _bdd_fields(function.dont_care)
    return fields


def _bdd_fields(root: bdd.Bdd) -> Fields:
    table = bdd.node_table(root)
    return {"nodes": table.rows[2:], "root": table.root}  # Rows 0 and 1 are the constants.


def function_of(fields: Fields) -> MappingFunction:
    depth, start = field(fields, "depth", int), field(fields, "start", str)
    if "formula" not in fields:
        function = MappingFunction(_bdd(fields, "function", depth), depth, start)
    elif isinstance(parsed := parse(field(fields, "formula", str), depth, start), MappingFunction):
        function = parsed
    else:
        raise MachineError('"formula" must be a function of one input.')
    if "columns" in fields:
        function = replace(function, columns=tuple(list_in(fields, "columns", str, depth + 1)))
    if "ports" in fields:
        input_name, output_name = list_in(fields, "ports", str, 2)
        function = replace(function, ports=(input_name, output_name))
    if "dont_care" in fields:  # A function's BDD must be 0 on these, though its formula may be 1.
        free = _bdd(fields, "dont_care", depth)
        return replace(function, built=function.root & ~free, dont_care=free)
    return function


@bdd.limited()
def _bdd(fields: Fields, key: str, depth: int) -> bdd.Bdd:
    """The BDD under a key. Nodes 0 and 1 are the constants, and the listed ones count from 2."""
    table = field(fields, key, dict)
    rows = [(bdd.TERMINAL, 0, 0), (bdd.TERMINAL, 1, 1)]  # Each row is (delay, low, high).
    for node in list_in(table, "nodes", list):
        match node:
            case [int(delay), int(low), int(high)] if (
                0 <= min(low, high) <= max(low, high) < len(rows)
                and max(rows[low][0], rows[high][0]) < delay < depth
            ):
                rows.append((delay, low, high))
            case _:
                raise MachineError(
                    f'Node {len(rows)} of "{key}" must be [delay, low, high], with a delay '
                    "below the depth and with earlier nodes, of newer taps, for children."
                )
    if not 0 <= field(table, "root", int) < len(rows):
        raise MachineError(f'The "root" of "{key}" is not one of its nodes.')
    return bdd.from_node_table(bdd.NodeTable(rows, table["root"]))
