"""A formula in a text file, and the notes in which text files keep a function's window."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from dmmkit.errors import UsageError
from dmmkit.formats.source import Source

if TYPE_CHECKING:
    from dmmkit.logic.function import MappingFunction

# A spreadsheet may have put separators or quotation marks round a note.
_NOTE = r'(?im)^[ \t,;"]*#[ \t]*{}[ \t]*[:=][ \t]*({})[ \t,;"]*$'


def read(source: Source) -> "MappingFunction":
    from dmmkit.logic.syntax.parser import parse

    # Blanking the comments keeps the line numbers of the parser's errors true.
    text = re.sub(r"(?m)(?:#|//|^[ \t]*%).*", "", source.text)
    depth = re.search(_NOTE.format("depth", "[0-9]{1,9}"), source.text)
    taps = re.search(_NOTE.format("taps", r"\S.*"), source.text)
    return parse(
        text.rstrip(),
        int(depth[1]) if depth else None,
        noted_start(source),
        source.taps or (taps[1] if taps else None),
    )


def write(function: "MappingFunction", path: Path) -> str:
    expression = function.expression
    depth = f"# depth: {function.depth}\n" if function.depth > expression.depth else ""
    return f"{depth}{start_note(function)}{expression}\n"


def start_note(function: "MappingFunction") -> str:
    return f"# start window: {function.start}\n" if "1" in function.start else ""


def noted_start(source: Source) -> str | None:
    found = "#" in source.text and re.search(_NOTE.format("start window", r"\w+"), source.text)
    return found[1] if found else None


def chosen_output(source: Source, names: list[str], n_outputs: int) -> int:
    """The position of the output column that the user asked for, or of the only one."""
    output = 0 if source.output is None and n_outputs == 1 else source.output
    if not isinstance(output, int) or not 0 <= output < n_outputs:
        listed = f" ({', '.join(names[:12])})" if len(names) == n_outputs else ""
        raise UsageError(
            f"{source.path} has {n_outputs} output{'s' * (n_outputs > 1)}{listed}. Pick one with "
            f"--output N (output= in Python), from 0 to {n_outputs - 1}."
        )
    return output
