"""The errors that dmmkit raises for bad input. Each message names the cause in a sentence."""

from collections.abc import Iterable


class DmmkitError(Exception):
    """The base class of every error that dmmkit raises for bad input.

    Examples
    --------
    >>> try:
    ...     dmmkit.parse("u0 &")
    ... except dmmkit.DmmkitError as error:
    ...     print(type(error).__name__)
    FormulaError
    """


class FormulaError(DmmkitError):
    """Text is not a formula or a circuit's equations.

    Examples
    --------
    >>> dmmkit.parse("u0 &")
    Traceback (most recent call last):
    dmmkit.errors.FormulaError: ...
    """


class MachineError(DmmkitError):
    """A machine is malformed, or cannot answer the question that was asked.

    Examples
    --------
    >>> dmmkit.Automaton([[0, 0]], [True], alphabet="aa")
    Traceback (most recent call last):
    dmmkit.errors.MachineError: The alphabet {a, a} repeats a symbol.
    """


class FileError(DmmkitError):
    """A file cannot be read or written, or its format cannot hold a value.

    Examples
    --------
    >>> dmmkit.load("missing.json")
    Traceback (most recent call last):
    dmmkit.errors.FileError: There is no file missing.json.
    """


class SampleError(DmmkitError):
    """Strings or labels cannot be used.

    Examples
    --------
    >>> dmmkit.Sample.from_strings(["a", "b"], [True])
    Traceback (most recent call last):
    dmmkit.errors.SampleError: There are 2 strings but 1 label.
    """


class LearnerError(DmmkitError):
    """A learner or a model is missing, has a bad setting, or breaks the rules for plugins.

    Examples
    --------
    >>> dmmkit.make_learner("rpin")
    Traceback (most recent call last):
    dmmkit.errors.LearnerError: Unknown learner 'rpin'. Did you mean 'rpni'?...
    """


class UsageError(DmmkitError):
    """Arguments are out of range, or do not go together.

    Examples
    --------
    >>> dmmkit.load("m.json", format="yaml")
    Traceback (most recent call last):
    dmmkit.errors.UsageError: Unknown format 'yaml'...
    """


class LimitError(DmmkitError):
    """The work would pass one of the limits in `dmmkit.limits`.

    Examples
    --------
    >>> dmmkit.parse("u9000")
    Traceback (most recent call last):
    dmmkit.errors.LimitError: ...the limit is 4,096...
    """


class ReadingWarning(UserWarning):
    """A file was read in a way that the program which made it would not."""


def unknown(what: str, given: object, valid: Iterable[str]) -> str:
    """The message for a mistyped name: the nearest valid one, then all of them."""
    from difflib import get_close_matches

    names = list(valid)
    nearest = get_close_matches(str(given).lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {what} {given!r}.{hint} Choose from: {', '.join(names) or '(none)'}."
