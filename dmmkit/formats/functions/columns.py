"""What PLAs and truth tables share: columns of inputs and outputs, in the user's own names."""

from collections.abc import Mapping

from dmmkit.errors import UsageError
from dmmkit.formats.functions.formula import noted_start
from dmmkit.formats.source import Source
from dmmkit.logic.bdd import Bdd
from dmmkit.logic.combinational import Combinational
from dmmkit.logic.function import MappingFunction

Function = MappingFunction | Combinational


def chosen_outputs(source: Source, names: list[str], one: bool = False) -> list[int]:
    """The positions of all the outputs, or of the one that the user asked for."""
    output, count = source.output, len(names)
    if output is None and not (one and count > 1):
        return list(range(count))
    if not isinstance(output, int) or not 0 <= output < count:
        listed = f" ({', '.join(names[:12])})" if all(names) else ""
        raise UsageError(
            f"{source.path} has {count} output{'s' * (count > 1)}{listed}. Pick one with "
            f"--output N (output= in Python), from 0 to {count - 1}."
        )
    return [output]


def function_of(
    source: Source, inputs: list[str], outputs: list[str], found: dict[int, tuple[Bdd, Bdd]]
) -> Function:
    """From some outputs' ones and don't-cares. One alone is a function of a window."""
    taps = [f"u{delay}" for delay in reversed(range(len(inputs)))]
    named = all(inputs) and len(set(inputs)) == len(inputs) and inputs != taps
    if not all(outputs) or len({*inputs, *outputs}) < len(set(inputs)) + len(outputs):
        outputs = [f"out{at}" for at in range(len(outputs))]
    if len(found) == 1:
        ((output, (ones, free)),) = found.items()
        columns = (*inputs, outputs[output]) if named else None
        return MappingFunction.from_bdd(
            ones, len(inputs), noted_start(source), dont_care=free, columns=columns
        )
    if not named and inputs != taps:
        inputs = [f"in{at}" for at in range(len(inputs))]
    parts = ({outputs[at]: pair[part] for at, pair in found.items()} for part in (0, 1))
    return Combinational.from_columns(inputs, *parts)


def as_columns(function: Function) -> tuple[tuple[str, ...], Mapping[str, MappingFunction]]:
    """The inputs' names, and each output's function under its own."""
    table = function if isinstance(function, Combinational) else Combinational.of(function)
    return table.inputs, table.functions
