"""Read two machines that will be compared, so that they share their options and their names.

A *spec* is what the user gave: a formula, a file's name, a pattern (`regex:…`), a built-in name or
an object. `resolve.py` reads one spec with a `Reading`, the options such as `start` and `format`.
A *design* is a hardware file, such as Verilog. A *symbolic* machine is one that formulas define.
"""

from contextlib import suppress
from typing import TYPE_CHECKING, Any, Unpack, cast

import dmmkit
from dmmkit.analysis import resolve
from dmmkit.analysis.reading import MachineLike, Reading
from dmmkit.automata.machine import Machine
from dmmkit.errors import DmmkitError, FormulaError, MachineError, UsageError
from dmmkit.formats import registry
from dmmkit.formats.design_options import DesignReading, NotInDesign, texts

if TYPE_CHECKING:
    from dmmkit.data.sample import Sample


def pair(first: MachineLike, second: MachineLike, **reading: Unpack[Reading]) -> list[Machine]:
    """Read two machines that will be compared, and determinize any NFA.

    A pattern ranges over the other machine's symbols too, and a formula may use the other's input
    names. An option is a pair of values, one for each machine, or one value for those that it fits.
    """
    specs = [first, second]
    if not reading and not any(isinstance(spec, str) for spec in specs):
        return [resolve.determinized(first), resolve.determinized(second)]
    patterns = [str(spec) for spec in specs if resolve.is_pattern(spec)]
    options = _options_of_each(specs, reading | {"alphabet": None} if patterns else reading)
    # A formula takes the other's input names, unless `taps` has given its names delays.
    borrows_names = [resolve.is_formula(spec) and not reading.get("taps") for spec in specs]
    found: dict[int, Machine] = {}  # By side: 0 for the first, and 1 for the second.
    compiled: list[Machine] = []  # Two patterns are compiled together, to share one alphabet.
    lacking: set[tuple[str, str]] = set()
    for side in sorted((0, 1), key=lambda side: _reading_order(specs[side])):
        spec, other = specs[side], found.get(1 - side)
        if resolve.is_pattern(spec):
            symbols = () if other is None else other.alphabet
            compiled = compiled or resolve.read_patterns(patterns, reading, symbols)
            spec = compiled.pop(0)
        elif other is not None and borrows_names[side]:
            spec = _in_names_of(other, str(spec))
        if all(map(_is_design, specs, options)):
            found[side] = _one_of_two_designs(spec, options[side], lacking)
        else:
            found[side] = resolve.determinized(spec, **options[side])
    for side in (0, 1):  # A formula is read again in the other's names, now that both are known.
        other = found[1 - side]
        if borrows_names[side] and found[side].is_acceptor and other.input_names:
            spec = _in_names_of(other, str(specs[side]))
            found[side] = resolve.deterministic(spec, **options[side])
    return [found[0], found[1]]


def _one_of_two_designs(
    spec: MachineLike, options: Reading, lacking: set[tuple[str, str]]
) -> Machine:
    """Read a design, and drop any option that names a port or a parameter that it does not have.

    `lacking` collects each option and name that is dropped. One that both designs lack is an error.
    """
    while True:
        try:
            return resolve.determinized(spec, **options)
        except NotInDesign as error:
            if (error.option, error.name) in lacking:
                raise
            lacking.add((error.option, error.name))
            values = texts(options.get(error.option)) if error.name else ()  # No name: drop all.
            # A value is a name, perhaps negated as in `~rst` or assigned as in `WIDTH=8`.
            kept = [text for text in values if text.lstrip("~!").split("=")[0] != error.name]
            options = cast(Reading, {**options, error.option: kept or None})


def _is_design(spec: Any, options: Reading) -> bool:
    return resolve.is_file(spec) and registry.is_design(spec, options.get("format"))


def beside(spec: MachineLike, sample: "Sample", reading: Reading) -> Machine:
    """Read a machine that will be scored on a sample. A `format` may be meant for the sample."""
    if resolve.is_pattern(spec):
        [spec] = resolve.read_patterns([spec], reading, beside=sample.alphabet)
        reading = reading | {"alphabet": None}
    format = reading.get("format")
    if isinstance(format, str) and _preview(spec, Reading(format=format)) is None:
        reading = reading | {"format": None}
    return resolve.deterministic(spec, **_options_of_each([spec], reading)[0])


def _reading_order(spec: MachineLike) -> tuple[bool, ...]:
    """Sort first what says most of its names: files, equations, formulas, lone names, patterns."""
    if not resolve.is_formula(spec):
        return (resolve.is_pattern(spec),)
    return False, "=" not in spec, spec.isidentifier()


def _in_names_of(other: Machine, text: str) -> MachineLike:
    """Parse a formula in another machine's input names.

    Beside a table with the columns x1 and x2, `x1 x2` means those columns and not two delays.
    """
    names = other.input_names
    if other.columns:
        names = other.columns[:-1]  # The last column is the output.
        if all(name.endswith(str(delay)) for delay, name in enumerate(reversed(names))):
            names = ()  # The columns are named for their delays, so both readings agree.
    with suppress(FormulaError):  # Reading the text alone will say what is wrong with it.
        return dmmkit.parse(text, names=names) if names else text
    return text


def _options_of_each(specs: list[MachineLike], reading: Reading) -> list[Reading]:
    """Give each spec the options that are meant for it.

    A pair of values has one for each spec. A single value goes to the specs that it fits or, if it
    fits none, to all of them, so that they refuse it.
    """
    options: list[Any] = [Reading() for _ in specs]
    # Each option can change whether the later ones fit, as a depth does the length of a start.
    design = DesignReading.__annotations__  # The names of the options for hardware files.
    for key in ("alphabet", "fill", "format", *design, "output", "taps", "depth", "start"):
        value = reading.get(key)
        takes_a_list = key == "alphabet" or (key in design and key not in ("top", "clock"))
        if not takes_a_list and isinstance(value, tuple | list):
            if len(value) != 2:
                raise UsageError("Give an option one value, or a pair with one for each machine.")
            for own, each in zip(options, value, strict=False):
                own[key] = each
        elif value is not None:
            fits = _fits(key, value, specs, options)
            for own, does_fit in zip(options, fits, strict=True):
                if does_fit or not any(fits):
                    own[key] = value
    return options


def _fits(key: str, value: Any, specs: list[MachineLike], options: list[Reading]) -> list[bool]:
    """For each spec, whether an option means something for it."""
    if key in ("alphabet", "fill"):
        return [True] * len(specs)
    if key in DesignReading.__annotations__:
        return list(map(_is_design, specs, options))
    if key == "format":
        are_files = list(map(resolve.is_file, specs))
        if sum(are_files) == 1:
            return are_files
        return [_preview(spec, Reading(format=value)) is not None for spec in specs]
    machines = list(map(_preview, specs, options))
    if key == "output":
        return [each is None or len(each.output_names) > 1 for each in machines]
    # A spec that cannot be read as it stands may need the option, as a DOT file may need a start.
    are_formulas = [each is None or each.is_symbolic for each in machines]
    if key != "start" or all(are_formulas):
        return are_formulas
    return [each is None or _has_state(each, value) for each in machines]


def _preview(spec: MachineLike, options: Reading) -> Machine | None:
    """The machine as it reads with the options that it has so far, or None if it cannot be read."""
    try:
        return resolve.machine(spec, **options)
    except resolve.HoldsSample:
        raise
    except DmmkitError:
        return None


def _has_state(found: Machine, name: str | int) -> bool:
    with suppress(MachineError):
        found.state(name)
        return True
    return False
