"""Reading and writing a text file that holds a formula, or a circuit's equations.

A formula does not say everything about its window of past inputs, so three kinds of comment are
*notes* that are read too. `# depth: 5` is the window's length, `# start window: 00101` is its first
content, and `# taps: a=0,b=1` says that `a` is the newest input and `b` the one before it.
"""

import re
from contextlib import suppress
from typing import cast

from dmmkit.automata.machine import FILL_HINT, Machine
from dmmkit.errors import FormulaError
from dmmkit.formats.source import Source, Target, Unfit
from dmmkit.logic.circuit import Circuit
from dmmkit.logic.function import MappingFunction
from dmmkit.logic.syntax.parser import parse

_COMMENT = re.compile(r"(?m)(?:#|//|^[ \t]*%).*")
# A spreadsheet may have put separators or quotation marks round a note.
_NOTE = r'(?im)^[ \t,;"]*#[ \t]*{}[ \t]*[:=][ \t]*({})[ \t,;"]*$'
_OPERATOR = re.compile(
    r"""(?x) [&^~!=∧∨¬⊕↔\\] | \(\w | [\w']\ ?\+ | \S\ \*\  # Signs that tables seldom have.
    | ^\s*\+\  | ^[^|]*\|\s*$                            # A sum that runs over several lines.
    | \bu\d | ^(?:in|out)puts\                            # A tap, or a declaration."""
)
_LINE_START = 500  # An operator is looked for among this many characters, which bounds the time.


def is_one_line(head: str) -> bool:
    """Say whether a text is a single line, other than a string with its label."""
    lines = _lines(head)
    return len(lines) < 2 and not re.search(r"[\t,][\w+-]+\s*\Z", "".join(lines))


def has_operators(head: str) -> bool:
    """Say whether at least half the lines have a sign of a formula."""
    lines = _lines(head)
    return 2 * sum(bool(_OPERATOR.search(line)) for line in lines) >= len(lines)


def _lines(head: str) -> list[str]:
    return [line[:_LINE_START] for line in _COMMENT.sub("", head).split("\n") if line.strip()]


def read(source: Source) -> MappingFunction | Circuit:
    # Blanking the comments keeps the line numbers of the parser's errors true.
    text = _COMMENT.sub("", source.text)
    depth = re.search(_NOTE.format("depth", "[0-9]{1,9}"), source.text)
    taps = re.search(_NOTE.format("taps", r"\S.*?"), source.text)
    window, tap_delays = int(depth[1]) if depth else None, source.taps or (taps and taps[1])
    return parse(text.rstrip(), depth=window, start=noted_start(source), taps=tap_delays)


def write(function: MappingFunction | Circuit, target: Target) -> str:
    if function.has_dont_cares:
        raise Unfit(f"has no don't-cares. Use .pla, .csv or .json. {FILL_HINT}")
    if function.output_names:
        return equations_text(function, "\n") + "\n"
    expression = cast(MappingFunction, function).expression
    depth = f"# depth: {function.window}\n" if function.window != expression.depth else ""
    return f"{depth}{start_note(function)}{expression}\n"


def equations_text(circuit: Machine, separator: str) -> str:
    """Write equations, and refuse them if names such as `in[0]` would not be read back rightly."""
    text = str(circuit).replace("; ", separator)
    with suppress(FormulaError):
        read_back = parse(text)
        if read_back.output_names and read_back.input_names == circuit.input_names:
            return text
        # One input and one output, with no feedback, come back as a function of a window.
        if read_back.is_acceptor and len(circuit.input_names) == len(circuit.output_names) == 1:
            return text
    raise Unfit("would misread the names of these signals in equations. Use .pla or .csv.")


def start_note(function: MappingFunction | Circuit) -> str:
    return f"# start window: {function.start}\n" if "1" in function.start else ""


def noted_start(source: Source) -> str | None:
    found = "#" in source.text and re.search(_NOTE.format("start window", r"\w+"), source.text)
    return found[1] if found else None
