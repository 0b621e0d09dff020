"""Reading a file whose extension does not say what it holds, by trying every layout.

Each layout has two functions. `claim` looks at the header and the marks, and says how strongly they
name the layout. `read` is a strict grammar: it returns a value that accounts for every cell, or
raises the line and the reason at which the file does not fit.

The layouts with the strongest claim are read first. If those that fit agree, that is the answer.
If they differ, the file is refused with each reading. If none fits, weaker claims are tried, but a
table that its header or its marks name has a mistake in it, and is not read as another table. When
nothing fits, the error is that of the strongest claim that got furthest.
To add a layout, write its two functions, add it to `LAYOUTS`, and name it in `registry.py`.
"""

import re
import warnings
from collections.abc import Callable, Iterator
from copy import copy
from importlib import import_module
from typing import NamedTuple

from dmmkit.errors import DmmkitError, FileError, FormulaError, ReadingWarning
from dmmkit.formats.functions import formula, karnaugh_map, truth_table
from dmmkit.formats.reading import Ambiguous, Claim, Document
from dmmkit.formats.samples import abbadingo, event_rows, labelled, listed, sessions
from dmmkit.formats.source import BareStrings, Source
from dmmkit.formats.states import flip_flops, table, table_saved, table_transitions
from dmmkit.formats.stating import described, named, stated
from dmmkit.formats.values import Value

_OPERATOR = re.compile(
    r"[&^~!=∧∨¬⊕↔\\]|\(\w|[\w'] ?\+|^\s*\+ |\S \* |^[^|]*\|\s*$|\bu\d|^(?:in|out)puts "
)
_MERMAID = r"(?m)^[ \t]*stateDiagram(?:-v2)?[ \t]*$"
_EXAMPLE = "\n  state,a,b\n  ->p,q,p\n  *q,q,p\n"


class NoLayout(FileError):
    """A file fits no layout, and nothing in it suggests one."""


class Layout(NamedTuple):
    name: str
    """What `--format` calls the layout."""
    family: str
    """What `--format` calls the layout together with others of its kind."""
    claim: Callable[[Document], Claim | None]
    read: Callable[[Document], Value]


def _format(name: str, module: str, title: str, claim: Callable[[str], Claim | None]) -> Layout:
    """Make the layout of a format with its own reader, which is imported only if it has a claim."""

    def read(document: Document) -> Value:
        # A reader may rewrite the text, which other layouts must still see as it was.
        value: Value = import_module(f"dmmkit.formats.{module}").read(copy(document.source))
        return value if value.read_as else stated(value, f"{title}: {described(value)}")

    return Layout(name, "txt", lambda document: claim(document.source.head), read)


def _keyword(pattern: str) -> Callable[[str], Claim | None]:
    return lambda head: Claim.SIGNED if re.search(pattern, head) else None


def _claim_att(head: str) -> Claim | None:
    """Claim lines that begin with numbers, among which are both arcs and final states."""
    lines = [line.split() for line in head.split("\n") if line.strip() and line[0] != "#"]
    is_arc = {len(fields) > 2 for fields in lines}
    is_numbered = all(fields[0].isdigit() for fields in lines) and not re.search(
        "[,|]\\s*\\d", head
    )
    return Claim.POSSIBLE if is_numbered and len(is_arc) == 2 and head.strip("01 \n") else None


def _claim_formula(head: str) -> Claim | None:
    lines = [line[:500] for line in formula.COMMENT.sub("", head).split("\n") if line.strip()]
    if len(lines) < 2 and not re.search(r"[\t,][\w+-]+\s*\Z", "".join(lines)):
        return Claim.SIGNED
    with_operators = sum(bool(_OPERATOR.search(line)) for line in lines)
    return Claim.OPERATORS if 2 * with_operators >= len(lines) else None


# These are read from the text, which need not be cut into cells for them.
_TEXT_LAYOUTS = (
    _format("json", "json_file", "JSON", _keyword(r'\A\s*\{\s*"')),
    _format("jflap", "states.jflap", "a JFLAP file", _keyword("<structure")),
    _format("dot", "states.dot", "DOT", _keyword(r"(?i)\bdigraph\b[^{,;]{0,200}\{")),
    # Markdown is read as tables are, so this one is not in the family of plain texts.
    _format("mermaid", "states.mermaid", "Mermaid", _keyword(_MERMAID))._replace(family="mermaid"),
    _format("pla", "functions.pla", "a PLA", _keyword(r"(?im)^[ \t]*\.i\b")),
    _format("kiss2", "states.kiss", "KISS2", _keyword(r"(?im)^[ \t]*\.i\b")),
    _format("abbadingo", "samples.abbadingo", "an Abbadingo file", abbadingo.claim),
    _format("att", "states.att", "AT&T text", _claim_att),
    _format("formula", "functions.formula", "a formula", _claim_formula),
    Layout("strings", "strings", listed.claim, listed.read),
    Layout("log-lines", "strings", sessions.claim, sessions.read),
)
# If `--format` names a family in which no layout has a claim, the last of that family is read.
_GRID_LAYOUTS = (
    Layout("table", "table", table_saved.claim, table_saved.read),
    Layout("flip-flops", "table", flip_flops.claim, flip_flops.read),
    Layout("transitions", "table", table_transitions.claim, table_transitions.read),
    Layout("state-matrix", "table", table.claim_matrix, table.read_matrix),
    Layout("states-across", "table", table.claim_across, table.read_across),
    Layout("states-down", "table", table.claim_down, table.read_down),
    Layout("log-rows", "log-rows", event_rows.claim, event_rows.read),
    Layout("karnaugh-map", "karnaugh-map", karnaugh_map.claim, karnaugh_map.read),
    Layout("truth-table", "truth-table", truth_table.claim, truth_table.read),
    Layout("strings", "strings", labelled.claim, labelled.read),
)
LAYOUTS = _TEXT_LAYOUTS + _GRID_LAYOUTS
Failure = tuple[Claim, DmmkitError]


class _Reading(NamedTuple):
    layout: Layout
    value: Value
    warnings: list[str]


def read(source: Source, format: str, bare_strings: bool = True) -> tuple[str, Value]:
    """Return the name of a file's layout, and its value.

    `format` is a layout or a family, or `txt` for every layout, or `csv` or `tsv` for the tables.
    """
    document, failures = Document(source), list[Failure]()
    is_chosen = format not in ("csv", "tsv", "txt")
    if is_chosen:
        layouts = [each for each in LAYOUTS if format in (each.name, each.family)]
    else:
        layouts = [each for each in LAYOUTS if format == "txt" or each.family != "txt"]
    for claim, claimants in _by_claim(document, layouts, is_chosen, failures):
        if any(_rules_out(failed, claim) for failed, _ in failures):
            continue
        readings = []
        for layout in claimants:
            try:
                with source.holding_warnings() as held:
                    readings.append(_Reading(layout, layout.read(document), held))
            except Ambiguous:
                raise
            except (FileError, FormulaError) as error:
                failures.append((claim, error))
        if not readings:
            continue
        layout, value, held = _agreed(source, readings)
        if layout.read is sessions.read and not (bare_strings or is_chosen):
            raise BareStrings(str(_refusal(source, failures)))
        for warning in held:
            warnings.warn(warning, ReadingWarning, stacklevel=2)
        if layout in _GRID_LAYOUTS and document.grid.notes:
            lines = named(
                "line", [str(line) for line in sorted(n.line for n in document.grid.notes)]
            )
            vars(value)["read_as"] = f"{str(value.read_as).removesuffix('.')}; notes on {lines}."
        return layout.name, value
    raise _refusal(source, failures, is_chosen)


def has_a_header(source: Source) -> bool:
    """Say whether a file is claimed by a format that can be told whatever the extension is."""
    formats = [each for each in LAYOUTS if each.family == "txt" and each.name != "formula"]
    return any(each.claim(Document(source)) for each in formats)


def _by_claim(
    document: Document, layouts: list[Layout], is_chosen: bool, failures: list[Failure]
) -> Iterator[tuple[Claim, list[Layout]]]:
    """Yield the layouts in groups with equal claims, the strongest first."""
    claims = {each: each.claim(document) for each in layouts if each in _TEXT_LAYOUTS}
    signed = [each for each, claim in claims.items() if claim is Claim.SIGNED]
    yield Claim.SIGNED, signed  # If one of these fits, a large file is never cut into cells.
    claims = {each: claim for each, claim in claims.items() if each not in signed}
    try:
        claims |= {each: each.claim(document.head) for each in layouts if each in _GRID_LAYOUTS}
    except FileError as error:
        failures.append((Claim.ANY_TEXT, error))
    else:
        if is_chosen and all(claim is None for claim in claims.values()):
            claims[layouts[-1]] = Claim.POSSIBLE
    for level in sorted(Claim, reverse=True):
        yield level, [each for each, claim in claims.items() if claim is level]


def _rules_out(failed: Claim, claim: Claim) -> bool:
    """Say whether a file that failed one claim has a mistake in it, and not a weaker layout."""
    if claim is Claim.OPERATORS or failed is Claim.POSSIBLE:
        return False
    return claim < failed and (failed is not Claim.SIGNED or claim is Claim.ANY_TEXT)


def _agreed(source: Source, readings: list[_Reading]) -> _Reading:
    if all(other.value == readings[0].value for other in readings[1:]):
        return readings[0]
    lines = [f"\n  --format {each.layout.name}: {each.value.read_as}" for each in readings]
    raise source.error(f"the file can be read in {len(lines)} ways. Choose one:{''.join(lines)}")


def _refusal(source: Source, failures: list[Failure], is_chosen: bool = False) -> DmmkitError:
    """Return the failure that got furthest, with advice unless the file named its layout."""

    def progress(failure: Failure) -> tuple[int, int]:
        claim, error = failure
        # The signs of a formula say more than a shape that some table happens to have.
        strength = Claim.POSSIBLE + 0.5 if claim is Claim.OPERATORS else claim
        return int(2 * strength), getattr(error, "line", None) or 0

    claim, error = max(failures, key=progress, default=(Claim.ANY_TEXT, None))
    if error is not None and (is_chosen or claim not in (Claim.ANY_TEXT, Claim.POSSIBLE)):
        return error
    error = error or source.error("what does this table hold? It fits no layout that dmmkit knows.")
    return NoLayout(
        f"{error}\nA state table can be written like this:{_EXAMPLE}For another layout, add "
        "--format truth-table or --format formula, or --format strings for a string on each line. "
        "For a log, add --format log-lines, or name its columns with --case and --event."
    )
