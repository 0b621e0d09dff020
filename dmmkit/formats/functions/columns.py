"""What PLAs and truth tables share: columns of inputs and outputs, in the user's own names.

A table with one output column is a `MappingFunction`: its inputs are taken as the last few values
of one signal, oldest first. Those values are its *window*, and are called the *taps* u2, u1 and u0.
A table with several is a `Combinational` function of named inputs.
Each output is held as two binary decision diagrams (BDDs): of its ones, and of its don't-cares.
"""

from collections.abc import Mapping, Sequence

from dmmkit.errors import UsageError
from dmmkit.formats.functions.formula import noted_start
from dmmkit.formats.source import Source
from dmmkit.formats.stating import named, stated
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.combinational import Combinational, table_of_columns
from dmmkit.logic.function import MappingFunction
from dmmkit.support.phrases import counted

Function = MappingFunction | Combinational


def chosen_outputs(source: Source, names: list[str], only_one: bool = False) -> list[int]:
    """Return the positions of all the outputs, or of the one that `--output` picks.

    With `only_one`, the caller can take only one output, so the user must pick among several.
    """
    output, count = source.output, len(names)
    if output is None and not (only_one and count > 1):
        return list(range(count))
    if not isinstance(output, int) or not 0 <= output < count:
        listed = f" ({', '.join(names[:12])})" if all(names) else ""
        raise UsageError(
            f"{source.path} has {counted(count, 'output')}{listed}. Pick one with "
            f"--output N (output= in Python), from 0 to {count - 1}."
        )
    return [output]


def function_of(
    source: Source,
    layout: str,
    inputs: list[str],
    outputs: list[str],
    found: dict[int, tuple[Bdd, Bdd]],
    remarks: Sequence[str] = (),
) -> Function:
    """Build a table's function, whose `read_as` names the `layout` ("a PLA") and any `remarks`.

    `found` maps an output's position to its ones and its don't-cares. A name may be empty.
    """
    taps = [f"u{delay}" for delay in reversed(range(len(inputs)))]
    has_names = all(inputs) and len(set(inputs)) == len(inputs) and inputs != taps
    if not all(outputs) or len({*inputs, *outputs}) < len(set(inputs)) + len(outputs):
        # An output's name is missing, repeated or also an input's, so the outputs are numbered.
        stem = "out"
        while any(name.startswith(stem) and name[len(stem) :].isdigit() for name in inputs):
            stem += "_"
        outputs = [f"{stem}{at}" for at in range(len(outputs))]
    function: Function
    if len(found) == 1:
        ((at, (ones, free)),) = found.items()
        columns = (*inputs, outputs[at]) if has_names else None
        depth, start = len(inputs), noted_start(source)  # A comment may give the first window.
        function = MappingFunction.from_bdd(ones, depth, start, dont_care=free, columns=columns)
        kind = "a function of a window, oldest input first"
        pairs = zip(inputs if has_names else taps, taps, strict=True)
        inputs = [name if name == tap else f"{name} as {tap}" for name, tap in pairs]
    else:
        if not has_names and inputs != taps:
            inputs = [f"in{at}" for at in range(len(inputs))]
        ones_of = {outputs[at]: ones for at, (ones, _) in found.items()}
        dont_cares_of = {outputs[at]: free for at, (_, free) in found.items()}
        function = table_of_columns(inputs, ones_of, dont_cares_of)
        kind = "a combinational function"
    signals = named("input", inputs), named("output", [outputs[at] for at in found])
    return stated(function, f"{layout} of {kind}: {'; '.join([*signals, *remarks])}")


def as_columns(function: Function) -> tuple[tuple[str, ...], Mapping[str, MappingFunction]]:
    """Return the names of a function's inputs, and the function of each output by its name."""
    table = function if isinstance(function, Combinational) else Combinational.of(function)
    return table.inputs, table.functions
