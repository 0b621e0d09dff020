"""Turn whatever a user gives as a machine into a `Machine`.

A *spec* is what the user gave: a formula, a file's name, a pattern (`regex:…` or `textbook:…`), a
built-in name, a `Machine`, or another library's object. A `Reading` holds the options that say how
to read it, such as `start` and `format`. Each public function calls this module once, and all the
code below it takes machines. `pairing.py` reads two machines that will be compared.

A *design* is a hardware file, such as Verilog, and a *sample* is labelled strings. A *tap* is an
input with a delay, such as `u3`. A *symbolic* machine is one that formulas define.
"""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard, Unpack

import dmmkit
from dmmkit import automata
from dmmkit.analysis.builtin import builtin, is_builtin_name
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.machine import Machine
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Alphabet
from dmmkit.errors import MachineError, UsageError
from dmmkit.formats import registry
from dmmkit.formats.values import is_a, native
from dmmkit.support import files, phrases

if TYPE_CHECKING:
    from dmmkit.data.sample import Sample

_LOOKS_LIKE_FILE = re.compile(
    r"[^/()&|+^\\]*/[^()&|+^\\]*"  # A path with a folder, and none of a formula's operators.
    r"|.*\.(?:[A-Za-z]{2,}[0-9]?|v)"  # A name with an extension, such as .csv, .kiss2 or .v.
)
# File names have `and` and `or` in them too, but hardly ever after something like an extension.
_OPERATOR = re.compile(
    r"(?i)[=+&|^~!'(¬·⊕⊙∧∨→↔]|->|\w ?\* ?\w| (?:xn?or|nand) |\.\w+ (?:and|n?or) "
)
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
        # A user's subclass is listed as an `Automaton`. An NFA, function or circuit stays as it is.
        is_listable = spec.is_deterministic and not spec.is_symbolic
        found = keeping_read_as(spec, spec.listed()) if is_listable else spec
        return _with_options(found, reading) if reading else found
    if is_pattern(spec):
        [automaton] = read_patterns([spec], reading)
        return machine(automaton, **reading | {"alphabet": None})
    if not (is_file(spec) or (reading.get("format") and _exists(spec))):
        return _with_options(_from_text_or_object(spec, reading), reading)
    loaded = load(spec, reading)
    if not isinstance(loaded, Machine):
        raise HoldsSample(spec, loaded)
    return _with_options(loaded, after_loading(reading))


def deterministic(spec: MachineLike, **reading: Unpack[Reading]) -> Machine:
    """Read a machine that is to answer strings: determinize an NFA, and refuse an event machine."""
    found = determinized(spec, **reading)
    found.require_answers()  # An event machine has no accepting state and no output.
    return found


def determinized(spec: MachineLike, **reading: Unpack[Reading]) -> Machine:
    found = machine(spec, **reading)  # An NFA's `listed` is the DFA of its subsets of states.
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
    symbols = reading.get("alphabet")
    if symbols is not None and set(alphabets.listed(symbols)) != set(found.alphabet):
        raise UsageError(
            "--alphabet says what a pattern ranges over. This machine has its own, "
            f"{phrases.alphabet_text(found.alphabet)}."
        )
    if (fill := reading.get("fill")) not in (None, 0, 1):
        raise UsageError(f"Don't-cares are filled with 0 or with 1, not with {fill!r}.")
    return keeping_read_as(given, found if fill is None else found.filled(int(fill)))


def read_patterns(texts: list[str], reading: Reading, beside: Alphabet = ()) -> list[Machine]:
    """Make the DFAs of patterns. With no `alphabet` option, they also range over `beside`."""
    symbols = reading.get("alphabet")
    alphabet = None if symbols is None else alphabets.listed(symbols)
    return list(automata.pattern_automata(texts, alphabet, beside=beside or None))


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
