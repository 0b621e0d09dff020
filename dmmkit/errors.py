"""Every failure that a user can cause."""

from collections.abc import Iterable


class DmmkitError(Exception):
    """The root of all errors that dmmkit raises on purpose."""


class FormulaError(DmmkitError):
    """Text that is not a formula of delayed inputs."""


class MachineError(DmmkitError):
    """A malformed machine, or one that cannot answer the question asked."""


class FileError(DmmkitError):
    """A file that cannot be read or written, or a format that cannot hold a value."""


class SampleError(DmmkitError):
    """Strings or labels that cannot be used."""


class LearnerError(DmmkitError):
    """A learner or model that is missing, misconfigured or misbehaving."""


class UsageError(DmmkitError):
    """Arguments that are out of range or do not go together."""


class LimitError(DmmkitError):
    """Work past one of the limits in `dmmkit.limits`."""


class ReadingWarning(UserWarning):
    """A file was read in a way that the program which made it would not."""


def unknown(what: str, given: object, valid: Iterable[str]) -> str:
    """The message for a mistyped name: the nearest valid one, then all of them."""
    from difflib import get_close_matches

    names = list(valid)
    nearest = get_close_matches(str(given).lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {what} {given!r}.{hint} Choose from: {', '.join(names) or '(none)'}."
