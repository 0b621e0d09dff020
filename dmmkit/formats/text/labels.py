"""The ways in which tables spell yes and no, and head their columns."""

import re

_TRUE = "1 +1 + true t yes y accept accepted pos positive wahr vrai verdadero"
_FALSE = "0 -1 - − – −1 false f no n reject rejected neg negative falsch faux falso"
_LABELS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_BITS = dict.fromkeys(["0", "f", "false", "no", "falsch", "faux", "falso"], "0")
_BITS |= dict.fromkeys(["1", "t", "true", "yes", "wahr", "vrai", "verdadero"], "1")
_BITS |= dict.fromkeys(["-", "–", "—", "x", "d", "?", "dc"], "-")
_FORMATTED = re.compile(r"(?<=[01])(?:[.,]0+)?(?:e\+0+)?\Z")
_LISTED = re.compile(r"\{?\w(?:(?: ?[,|] ?| )\w)+\}?")

SPACED = "symbols (space-separated)"
STRING_HEADINGS = {"string", "word", "sequence", "seq", "input", "text", "trace", "symbols", SPACED}
STRING_HEADINGS |= {"strings", "words", "inputs", "pattern", "bits", "x", "s", "w"}
LABEL_HEADINGS = {"label", "class", "accept", "accepted", "accepts", "target", "output", "y"}
LABEL_HEADINGS |= {"labels", "member", "membership", "result", "value", "in language"}
STATE_HEADINGS = {"state", "states", "present state", "current state", "from", "from state"}
STATE_HEADINGS |= {"source", "src", "ps", "δ", "delta"}
TARGET_HEADINGS = {"to", "to state", "next", "next state", "target", "destination", "dest", "dst"}
_WINDOW_HEADINGS = {"window", "windows", "cube"}
NOTE_HEADINGS = {"note", "notes", "comment", "comments", "remark", "remarks", "description"}
HEADINGS = STRING_HEADINGS | LABEL_HEADINGS | STATE_HEADINGS | TARGET_HEADINGS | _WINDOW_HEADINGS


def label_of(cell: str) -> bool | None:
    return _LABELS.get(_plain(cell))


def is_label(cell: str) -> bool:
    return _plain(cell) in _LABELS


def bit_of(cell: str) -> str | None:
    """`0`, `1` or, for a don't-care, `-`."""
    return _BITS.get(_plain(cell))


def _plain(cell: str) -> str:
    """The cell in lower case, less the decimals that a spreadsheet gives to 0 and 1."""
    return _FORMATTED.sub("", cell.lower())


def is_window(title: str) -> bool:
    """Whether a heading names whole windows, by a word or by their taps, as in `u2 u1 u0`."""
    name, depth = heading(title).replace(" ", ""), len(re.findall("[0-9]+", title))
    spelled = "".join(f"{name[:1]}{delay}" for delay in reversed(range(depth)))
    return name in _WINDOW_HEADINGS or (depth > 1 and name == spelled)


def heading(cell: str) -> str:
    """A header's cell in the one spelling in which its role is looked up."""
    return " ".join(re.sub(r"[_?:]", " ", cell).lower().split())


def listed_characters(text: str) -> list[str]:
    """The symbols of a list such as `0,1`, `a|b`, `0 1` or `{0, 1}`; none if it is not one."""
    return re.findall(r"\w", text) if _LISTED.fullmatch(text) else []
