"""Turn whatever a user gives as a machine into a `Machine`.

A *spec* is what the user gave: a formula, a file's name, a pattern (`regex:…` or `textbook:…`), a
built-in name, a `Machine`, or another library's object. A `Reading` holds the options that say how
to read it, such as `start` and `format`. Each public function calls this module once, and all the
code below it takes machines. Two machines that will be compared are read together, by `pair`.

A *design* is a hardware file, such as Verilog. A *sample* is labelled strings. A pattern's
*wildcards*, such as `.`, stand for symbols that it does not name.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard, Unpack, cast

import dmmkit
from dmmkit import automata
from dmmkit.analysis.builtin import builtin, is_builtin_name
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Alphabet
from dmmkit.errors import DmmkitError, FormulaError, MachineError, UsageError
from dmmkit.formats import registry
from dmmkit.formats.design_options import DesignReading, NotInDesign, texts
from dmmkit.formats.values import is_a, native
from dmmkit.support import files, phrases

if TYPE_CHECKING:
    from dmmkit.data.sample import Sample

_LOOKS_LIKE_FILE = re.compile(
    r"[^/()&|+^\\]*/[^()&|+^\\]*"  # A path with a folder, and none of a formula's operators.
    r"|.*\.(?:[A-Za-z]{2,}[0-9]?|v)"  # A name with an extension, such as .csv, .kiss2 or .v.
)
_OPERATOR = re.compile(r"[=+&|^~!'(]")
_LONGEST_PATH = 4096  # Linux allows no longer path, so a longer text is a formula.
_LONE_WORD = re.compile(r"[^\W\d]{2}\w+")  # It begins with two letters, as `u10` does not.


class HoldsSample(MachineError):
    """The spec holds labelled strings. A caller that can use them takes `sample` from the error."""

    def __init__(self, spec: object, sample: "Sample") -> None:
        super().__init__(spec, sample)
        self.spec, self.sample = spec, sample

    def __str__(self) -> str:
        return (
            f"{self.spec} holds labelled strings, not a machine: `learn` and `compare` take "
            "those. If it is a truth table, add --format truth-table."
        )


@takes_reading
def machine(spec: MachineLike, **reading: Unpack[Reading]) -> Machine:
    """Read a machine from a formula, a file, a pattern, a built-in name or an object.

    Every function of dmmkit that takes a machine takes the same things, and the same options.

    Parameters
    ----------
    spec : Machine, str, path or object
        A formula or equations, a file, `regex:…` or `textbook:…`, a built-in name such as
        `tomita-4`, a sympy expression, or a machine of automata-lib, AALpy or networkx. Your own
        subclass of `Machine` is listed as an `Automaton`.
    **reading
        `start` is the state to start in, by name or by position; a function's states are named by
        their windows, oldest input first. `depth` is a function's depth, if more than its taps
        need, and `taps` the delay of each free name in a formula. `format` is a file's format,
        whatever its extension, and `output` picks a column of a PLA or a truth table, from 0.
        `alphabet` is what a pattern's wildcards range over. `fill` sets every don't-care to 0 or 1.
        `top`, `source`, `include`, `param`, `clock`, `reset`, `tie` and `state` are for a hardware
        design, as in `load`.

    Returns
    -------
    Machine
        An `Automaton`, an `NFA`, a `MappingFunction` or a `Circuit`.

    Raises
    ------
    DmmkitError
        If the spec cannot be read, or an option does not apply to it.

    Examples
    --------
    >>> dmmkit.machine("regex:(a|b)*ab").accepts("aab")
    True
    >>> dmmkit.machine("u0 u1", start="01").run("10")
    ['1', '0']
    """
    if isinstance(spec, Machine):
        found = keeping_read_as(spec, spec.listed()) if _is_listable(spec) else spec
        return _with_options(found, reading) if reading else found
    if is_pattern(spec):
        return machine(_patterns([spec], reading, None)[0], **reading | {"alphabet": None})
    if not (is_file(spec) or (reading.get("format") and _exists(spec))):
        return _with_options(_from_text_or_object(spec, reading), reading)
    loaded = load(spec, reading)
    if not isinstance(loaded, Machine):
        raise HoldsSample(spec, loaded)
    return _with_options(loaded, after_loading(reading))


def deterministic(spec: MachineLike, **reading: Unpack[Reading]) -> Machine:
    """Read a machine that is to answer strings: determinize an NFA, and refuse an event machine."""
    found = _determinized(spec, **reading)
    found.require_answers()
    return found


def _determinized(spec: MachineLike, **reading: Unpack[Reading]) -> Machine:
    found = machine(spec, **reading)
    return found if found.is_deterministic else keeping_read_as(found, found.listed())


def load(path: Any, reading: Reading, bare_strings: bool = False) -> "Machine | Sample":
    """Load a file, with those of the options that its reader needs.

    `bare_strings` allows a file of strings with no labels. Almost any text can be read so, and
    therefore only the commands that want strings allow it.
    """
    options: dict[str, Any] = {**reading, "bare_strings": bare_strings}
    options.pop("alphabet", None)
    return dmmkit.load(path, **options)


def after_loading(reading: Reading) -> Reading:
    """The options that are still to be applied to what `load` gives.

    `fill` is among them, because `load` uses it only for the rows that a table lacks.
    """
    return Reading(alphabet=reading.get("alphabet"), fill=reading.get("fill"))


def is_pattern(spec: object) -> TypeGuard[str]:
    return isinstance(spec, str) and spec.startswith(("regex:", "textbook:"))


def is_formula(spec: object) -> TypeGuard[str]:
    if not isinstance(spec, str):
        return False
    return not (is_pattern(spec) or is_file(spec) or is_builtin_name(spec))


def is_file(spec: object) -> bool:
    """Whether a spec is meant as a file's name. The file may be missing."""
    if not isinstance(spec, str):
        return isinstance(spec, os.PathLike)
    if is_pattern(spec) or len(spec) >= _LONGEST_PATH:
        return False
    if _exists(spec) and not is_builtin_name(spec):
        return True
    if not _LOOKS_LIKE_FILE.fullmatch(spec) or " = " in spec:
        return False
    # A full stop is also AND, so `A.B + B.Cin` is a formula. `a+b.csv` is still a file.
    has_known_extension = spec.lower().endswith((*registry.EXTENSIONS, ".xlsx", ".md", ".tex"))
    return has_known_extension or "/" in spec or not _OPERATOR.search(spec)


def _exists(spec: object) -> bool:
    # Unlike `Path.is_file`, this does not raise on a formula that is too long to be a name.
    return isinstance(spec, str) and os.path.isfile(spec)  # noqa: PTH113


def _is_listable(given: Machine) -> bool:
    """Whether it is an automaton or a user's subclass, and no NFA, function or circuit."""
    return given.is_deterministic and not given.is_symbolic


def keeping_read_as(original: Machine, derived: Machine) -> Machine:
    """Pass the sentence on how a file was read to a machine that was made from the file's."""
    if derived is not original and original.read_as and "read_as" in vars(original):
        vars(derived)["read_as"] = original.read_as
    return derived


def _with_options(given: Machine, reading: Reading) -> Machine:
    """Apply the options to a machine, and refuse those that mean nothing for it."""
    registry.refuse_design_options(reading)
    if reading.get("format"):
        registry.output_format("", reading["format"])  # A mistyped name gets the list of formats.
        raise UsageError("--format names the format of a file that is read, and this is no file.")
    if reading.get("output"):
        raise UsageError("--output picks a column of a PLA or a truth table, and this is no file.")
    found, start = given, reading.get("start")
    if (depth := reading.get("depth")) is not None:
        if (function := given.as_function()) is None:
            raise UsageError(
                "--depth is the length of a function's window, and this is no function."
            )
        found = function.with_window(depth)
    if reading.get("taps") and not given.is_symbolic:
        raise UsageError("--taps names the delays of a formula, and this is a state machine.")
    if start is not None:
        found = found.starting_at(start)
    if (alphabet := _alphabet(reading)) is not None and set(alphabet) != set(found.alphabet):
        raise UsageError(
            "--alphabet says what a pattern ranges over. This machine has its own, "
            f"{phrases.alphabet_text(found.alphabet)}."
        )
    if (fill := reading.get("fill")) not in (None, 0, 1):
        raise UsageError(f"Don't-cares are filled with 0 or with 1, not with {fill!r}.")
    return keeping_read_as(given, found if fill is None else found.filled(int(fill)))


def _alphabet(reading: Reading) -> Alphabet | None:
    given = reading.get("alphabet")
    return None if given is None else alphabets.listed(given)


def _patterns(
    texts: list[str], reading: Reading, beside: "Machine | Sample | None"
) -> list[Machine]:
    """The DFAs of patterns, whose wildcards range over the symbols of what they will meet."""
    alphabet = _alphabet(reading)
    if beside is None or alphabet:
        return list(automata.pattern_automata(texts, alphabet))
    return list(automata.pattern_automata(texts, alphabet, beside.alphabet or None))


def _from_text_or_object(spec: MachineLike, reading: Reading) -> Machine:
    """The machine of a built-in name, a formula or another library's object."""
    taps = reading.get("taps")
    if isinstance(spec, str):
        word = spec.strip()
        if is_builtin_name(word):
            return builtin(word)
        # With --format, or beside machine2.dot, `machine2` is a mistyped file and not a formula.
        is_word = _LONE_WORD.fullmatch(word) is not None
        if is_word and (reading.get("format") or (not taps and any(Path().glob(f"{word}.*")))):
            raise files.missing_file(Path(word))
        return dmmkit.parse(spec, taps=taps)
    if is_a(spec, "sympy", "Basic"):
        return dmmkit.MappingFunction.from_sympy(spec, taps=taps)
    if isinstance(spec, dmmkit.Sample):
        raise HoldsSample(spec, spec)
    found = dmmkit.from_networkx(spec) if is_a(spec, "networkx", "Graph") else native(spec)
    if isinstance(found, Machine):
        return found
    raise MachineError(
        "Expected a formula, a file, a pattern, a built-in name or a machine, "
        f"not a {type(spec).__name__}."
    )


def pair(first: MachineLike, second: MachineLike, **reading: Unpack[Reading]) -> list[Machine]:
    """Read two machines that will be compared, and determinize any NFA.

    A pattern ranges over the other machine's symbols too, and a formula may use the other's input
    names. An option is a pair of values, one for each machine, or one value for those that it fits.
    """
    specs = [first, second]
    if not reading and not any(isinstance(spec, str) for spec in specs):
        return [_determinized(first), _determinized(second)]
    patterns = [str(spec) for spec in specs if is_pattern(spec)]
    options = _options_of_each(specs, reading | {"alphabet": None} if patterns else reading)
    borrows_names = [is_formula(spec) and not reading.get("taps") for spec in specs]
    found: dict[int, Machine] = {}  # By side: 0 for the first, and 1 for the second.
    compiled: list[Machine] = []  # Two patterns are compiled together, to share one alphabet.
    lacking: set[tuple[str, str]] = set()
    for side in sorted((0, 1), key=lambda side: _reading_order(specs[side])):
        spec, other = specs[side], found.get(1 - side)
        if is_pattern(spec):
            compiled = compiled or _patterns(patterns, reading, other)
            spec = compiled.pop(0)
        elif other is not None and borrows_names[side]:
            spec = _in_names_of(other, str(spec))
        if all(map(_is_design, specs, options)):
            found[side] = _one_of_two_designs(spec, options[side], lacking)
        else:
            found[side] = _determinized(spec, **options[side])
    for side in (0, 1):  # The formula that was read first has not yet seen the other's names.
        other = found[1 - side]
        if borrows_names[side] and found[side].is_acceptor and other.input_names:
            found[side] = deterministic(_in_names_of(other, str(specs[side])), **options[side])
    return [found[0], found[1]]


def _one_of_two_designs(
    spec: MachineLike, options: Reading, lacking: set[tuple[str, str]]
) -> Machine:
    """Read a design, and drop any option that names a port or a parameter that it does not have.

    `lacking` collects each option and name that is dropped. One that both designs lack is an error.
    """
    while True:
        try:
            return _determinized(spec, **options)
        except NotInDesign as error:
            if (error.option, error.name) in lacking:
                raise
            lacking.add((error.option, error.name))
            values = texts(options.get(error.option)) if error.name else ()
            # A value is a name, perhaps negated as in `~rst` or assigned as in `WIDTH=8`.
            kept = [text for text in values if text.lstrip("~!").split("=")[0] != error.name]
            options = cast(Reading, {**options, error.option: kept or None})


def _is_design(spec: Any, options: Reading) -> bool:
    return is_file(spec) and registry.is_design(spec, options.get("format"))


def beside(spec: MachineLike, sample: "Sample", reading: Reading) -> Machine:
    """Read a machine that will be scored on a sample. A `format` may be meant for the sample."""
    if is_pattern(spec):
        spec, reading = _patterns([spec], reading, sample)[0], reading | {"alphabet": None}
    if isinstance(format := reading.get("format"), str) and not _has_format(spec, format):
        reading = reading | {"format": None}
    return deterministic(spec, **_options_of_each([spec], reading)[0])


def _reading_order(spec: MachineLike) -> tuple[bool, ...]:
    """A key that sorts first the spec which says more about its names and symbols.

    The order is files and objects, equations, bare formulas, lone names, and last patterns.
    """
    if not is_formula(spec):
        return (is_pattern(spec),)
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
    options: list[dict[str, Any]] = [{} for _ in specs]
    # Each option can change whether the later ones fit, as a depth does the length of a start.
    design = DesignReading.__annotations__
    for key in ("alphabet", "fill", "format", *design, "output", "taps", "depth", "start"):
        value = reading.get(key)
        takes_a_list = key == "alphabet" or (key in design and key not in ("top", "clock"))
        if not takes_a_list and isinstance(value, tuple | list):
            if len(value) != 2:
                raise UsageError("Give an option one value, or a pair with one for each machine.")
            for own, each in zip(options, value, strict=False):
                own[key] = each
        elif value is not None:
            fits = _fits(key, value, specs, cast("list[Reading]", options))
            for own, does_fit in zip(options, fits, strict=True):
                if does_fit or not any(fits):
                    own[key] = value
    return cast("list[Reading]", options)


def _fits(key: str, value: Any, specs: list[MachineLike], options: list[Reading]) -> list[bool]:
    """For each spec, whether an option means something for it."""
    if key in ("alphabet", "fill"):
        return [True] * len(specs)
    if key in DesignReading.__annotations__:
        return list(map(_is_design, specs, options))
    if key == "format":
        are_files = list(map(is_file, specs))
        if sum(are_files) == 1:
            return are_files
        return [_has_format(spec, value) for spec in specs]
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
        return machine(spec, **options)
    except HoldsSample:
        raise
    except DmmkitError:
        return None


def _has_format(spec: MachineLike, format: str) -> bool:
    return _preview(spec, Reading(format=format)) is not None


def _has_state(found: Machine, name: str | int) -> bool:
    with suppress(MachineError):
        found.state(name)
        return True
    return False
