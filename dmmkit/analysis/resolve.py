"""Anything that names a machine → a machine. Public functions come here once, and only they do."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard, Unpack, cast

import dmmkit
from dmmkit import automata
from dmmkit.analysis.builtin import builtin, is_builtin_name
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Alphabet
from dmmkit.errors import FileError, FormulaError, MachineError, UsageError
from dmmkit.formats import registry
from dmmkit.formats.values import is_a, native
from dmmkit.support import files, phrases

if TYPE_CHECKING:
    from dmmkit.automata.automaton import Automaton
    from dmmkit.data.sample import Sample
    from dmmkit.logic.function import MappingFunction

_PATTERN_PREFIXES = ("regex:", "textbook:")
# No formula has a slash without a backslash, or ends in a full stop and a word.
_LOOKS_LIKE_FILE = re.compile(r"[^/()&|+^\\]*/[^()&|+^\\]*|.*\.(?:[A-Za-z]{2,}[0-9]?|v)")
_LONGEST_PATH = 4096
_LONE_WORD = re.compile(r"[^\W\d]{2}\w+")


class HoldsSample(MachineError):
    """Where a sample will do as well as a machine, catch this: the file is then read only once."""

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
    """The machine of a formula, a file, a pattern, a built-in name or another library's object."""
    if isinstance(spec, Machine) and spec.is_deterministic and not spec.is_symbolic:
        spec = spec.listed()
    if not reading and isinstance(spec, Machine):
        return spec
    if is_pattern(spec):
        spec, reading = _patterns([spec], reading, None)[0], reading | {"alphabet": None}
    if not _is_opened(spec, reading):
        return _adjusted(_found(spec, reading), reading)
    found = dmmkit.load(
        spec,
        format=reading.get("format"),
        output=reading.get("output"),
        depth=reading.get("depth"),
        start=reading.get("start"),
        taps=reading.get("taps"),
    )
    if not isinstance(found, Machine):
        raise HoldsSample(spec, found)
    return _adjusted(found, Reading(alphabet=reading.get("alphabet"), fill=reading.get("fill")))


def deterministic(spec: MachineLike, **reading: Unpack[Reading]) -> Machine:
    """`machine`, with an NFA determinized."""
    found = machine(spec, **reading)
    return found.listed() if found.kind == "nfa" else found


def listed(spec: MachineLike, **reading: Unpack[Reading]) -> "Automaton":
    return machine(spec, **reading).listed()


def pair(first: MachineLike, second: MachineLike, **reading: Unpack[Reading]) -> list[Machine]:
    """Two `deterministic` machines that will meet, so that a pattern ranges over both alphabets.

    An option is a pair of values, one for each, or one value for those that it fits.
    """
    specs = first, second
    if not reading and not any(isinstance(spec, str) for spec in specs):
        return [deterministic(first), deterministic(second)]
    patterns = [str(spec) for spec in specs if is_pattern(spec)]
    own, shared = _dealt(reading | {"alphabet": None} if patterns else reading)
    found: dict[int, Machine] = {}
    compiled: list[Machine] = []
    unfit: dict[int, dict[str, Exception]] = {}
    for side in sorted((0, 1), key=lambda side: _turn(specs[side])):
        spec = specs[side]
        if is_pattern(spec):
            compiled = compiled or _patterns(patterns, reading, next(iter(found.values()), None))
            spec = compiled.pop(0)
        elif found and is_formula(spec) and not reading.get("taps"):
            spec = _in_names_of(found[1 - side], spec)
        found[side], unfit[side] = _fitted(spec, own[side], shared)
    for side, spec in enumerate(specs):  # The one that was read first may lack the other's names.
        is_beside_names = is_function(found[side]) and hasattr(found[1 - side], "inputs")
        if is_beside_names and is_formula(spec) and not reading.get("taps"):
            named = _in_names_of(found[1 - side], spec)
            found[side], unfit[side] = _fitted(named, own[side], shared)
    for key in unfit[0].keys() & unfit[1].keys():
        raise unfit[0][key]
    # A function is never let off its depth or its taps, nor its start unless that names a state.
    binding = {"depth", "taps"} | (set() if found[0].is_listed or found[1].is_listed else {"start"})
    for side, each in found.items():
        for key in () if each.is_listed else binding & unfit[side].keys():
            raise unfit[side][key]
    return [found[0], found[1]]


def is_formula(spec: object) -> TypeGuard[str]:
    return isinstance(spec, str) and not (
        is_pattern(spec) or is_file(spec) or is_builtin_name(spec)
    )


def _turn(spec: MachineLike) -> tuple[bool, ...]:
    """Of two machines, the one that says more about its names and symbols is read first."""
    if not is_formula(spec):
        return (is_pattern(spec),)
    return False, "=" not in spec, spec.isidentifier()


def _in_names_of(other: Machine, text: str) -> MachineLike:
    """Beside a table with the columns x1 and x2, `x1 x2` is no product of taps."""
    names: tuple[str, ...] = getattr(other, "inputs", ())
    if is_function(other) and other.columns:
        names = other.columns[:-1]
        if all(name.endswith(str(delay)) for delay, name in enumerate(reversed(names))):
            names = ()
    with suppress(FormulaError):  # Reading it alone says what is wrong.
        return dmmkit.parse(text, names=names) if names else text
    return text


def beside(spec: MachineLike, sample: "Sample", reading: Reading) -> Machine:
    """A `deterministic` machine that will meet a sample, as one of a `pair` meets the other."""
    if is_pattern(spec):
        spec, reading = _patterns([str(spec)], reading, sample)[0], reading | {"alphabet": None}
    own, shared = _dealt(reading)
    return _fitted(spec, own[0], shared)[0]


def is_pattern(spec: object) -> TypeGuard[str]:
    return isinstance(spec, str) and spec.startswith(_PATTERN_PREFIXES)


def is_file(spec: object) -> bool:
    """Whether `spec` is meant as a file's name. The file may be missing."""
    if not isinstance(spec, str):
        return isinstance(spec, os.PathLike)
    if is_pattern(spec):
        return False
    looks_like_one = len(spec) < _LONGEST_PATH and _LOOKS_LIKE_FILE.fullmatch(spec) is not None
    return looks_like_one or (os.path.isfile(spec) and not is_builtin_name(spec))  # noqa: PTH113


def is_function(value: object) -> "TypeGuard[MappingFunction]":
    """Asked of an automaton, this does not load the BDD library."""
    return not getattr(value, "is_listed", True) and isinstance(value, dmmkit.MappingFunction)


def _dealt(reading: Reading) -> tuple[tuple[Reading, Reading], Reading]:
    """The options of each machine alone, and those that they share."""
    own: tuple[dict[str, object], ...] = {}, {}
    shared: dict[str, object] = {}
    for key, value in reading.items():
        if key == "alphabet" or not isinstance(value, tuple | list):
            shared |= {} if value is None else {key: value}
        elif len(value) == 2:
            own[0][key], own[1][key] = value
        else:
            raise UsageError("Give an option one value, or a pair with a value for each machine.")
    return cast("tuple[Reading, Reading]", own), cast("Reading", shared)


def _fitted(
    spec: MachineLike, own: Reading, shared: Reading
) -> tuple[Machine, dict[str, Exception]]:
    """A machine read with the shared options that fit it, and why the others do not."""
    unfit: dict[str, Exception] = {}
    first_refusal = None
    for dropped in ((), ("format", "output"), ("depth", "taps"), ("start",)):
        if dropped and not shared.keys() & dropped:
            continue
        if first_refusal is not None:
            unfit |= dict.fromkeys(shared.keys() & dropped, first_refusal)
        kept = cast("Reading", {key: value for key, value in shared.items() if key not in unfit})
        try:
            return deterministic(spec, **own | kept), unfit
        except HoldsSample:
            raise
        except (FileError, FormulaError, MachineError, UsageError) as refusal:
            first_refusal = first_refusal or refusal
    raise cast("Exception", first_refusal)


def _is_opened(spec: object, reading: Reading) -> TypeGuard[files.PathLike]:
    named = reading.get("format") and isinstance(spec, str)
    return is_file(spec) or bool(named and os.path.isfile(str(spec)))  # noqa: PTH113


def _adjusted(found: Machine, reading: Reading) -> Machine:
    depth, start, fill = reading.get("depth"), reading.get("start"), reading.get("fill")
    if is_function(found):
        found = found.with_window(depth, start)
    elif depth is not None:
        raise UsageError("Depths belong to a function, not to a state machine.")
    elif found.is_listed and reading.get("taps"):
        raise UsageError("--taps names the delays of a formula, and this is a state machine.")
    elif start is not None:
        found = found.starting_at(str(start))
    if (given := _alphabet(reading)) is not None and set(given) != set(found.alphabet):
        raise UsageError(
            "--alphabet says what a pattern ranges over. This machine has its own, "
            f"{phrases.alphabet_text(found.alphabet)}."
        )
    if fill not in (None, 0, 1):
        raise UsageError(f"Don't-cares are filled with 0 or with 1, not with {fill!r}.")
    return found if fill is None else found.filled(int(fill))


def _alphabet(reading: Reading) -> Alphabet | None:
    given = reading.get("alphabet")
    return None if given is None else alphabets.listed(given)


def _patterns(
    texts: list[str], reading: Reading, beside: "Machine | Sample | None"
) -> list[Machine]:
    alphabet = _alphabet(reading)
    met = None if beside is None or alphabet else beside.alphabet or None
    return list(automata.pattern_automata(texts, alphabet, met))


def _found(spec: MachineLike, reading: Reading) -> Machine:
    """The machine of anything but a file or a pattern."""
    if format := reading.get("format"):
        registry.output_format("", format)  # A mistyped name gets the list of formats.
        if isinstance(spec, str) and _LONE_WORD.fullmatch(spec):
            raise files.missing_file(Path(spec))
        raise UsageError("--format names the format of a file that is read, and this is no file.")
    if reading.get("output"):
        raise UsageError("--output picks a column of a PLA or a truth table, and this is no file.")
    if isinstance(spec, str):
        return _from_text(spec, reading)
    if is_a(spec, "sympy", "Basic"):
        return dmmkit.MappingFunction.from_sympy(spec, taps=reading.get("taps"))
    if isinstance(spec, dmmkit.Sample):
        raise HoldsSample(spec, spec)
    found = dmmkit.from_networkx(spec) if is_a(spec, "networkx", "Graph") else native(spec)
    if isinstance(found, Machine):
        return found
    raise MachineError(
        "Expected a formula, a file, a pattern, a built-in name or a machine, "
        f"not a {type(spec).__name__}."
    )


def _from_text(text: str, reading: Reading) -> Machine:
    word = text.strip()
    if is_builtin_name(word):
        return builtin(word)
    taps = reading.get("taps")
    # Beside machine2.dot, `machine2` is most likely that file's name with its end left off.
    if _LONE_WORD.fullmatch(word) and not taps and any(Path().glob(f"{word}.*")):
        raise files.missing_file(Path(word))
    return dmmkit.parse(text, taps=taps)
