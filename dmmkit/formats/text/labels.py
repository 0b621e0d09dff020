"""The ways in which files spell yes and no, lists of symbols, and what a column is for."""

import re
from collections.abc import Collection, Iterable

EMPTY_WORD = frozenset([*"εϵ𝜀𝜖∈λΛ", "eps", "epsilon", "lambda", "<eps>", "<epsilon>"])
"""Labels that people write on an edge that reads nothing."""

_TRUE = "1 +1 + true t yes y accept accepted pos positive wahr vrai verdadero ja oui sí"
_FALSE = "0 -1 - − – −1 false f no n reject rejected neg negative falsch faux falso nein non"
_LABELS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_BITS = dict.fromkeys(["0", "f", "false", "no", "falsch", "faux", "falso"], "0")
_BITS |= dict.fromkeys(["1", "t", "true", "yes", "wahr", "vrai", "verdadero"], "1")
_BITS |= dict.fromkeys(["-", "–", "—", "x", "×", "d", "?", "dc"], "-")
_FORMATTED = re.compile(r"(?<=[01])(?:[.,]0+)?(?:e\+0+)?\Z")
_LISTED = re.compile(r"\{?\w(?:(?: ?[,;|] ?| or | )\w)+\}?")
_CONDITION = re.compile(
    r"(?i)\w\)? ?(?:&&|\|\|| [&|] |[∧∨]) ?[\w~!¬(]"
    r"|\\u[0-9a-f]{4}-|^(?!.*\w{3}).*[\w)](?:[*']|\+[\w(])"
    r"|^(?:(?-i:Σ)(?: ?[-−\\].+)?|else|otherwise|any(?:thing)?|don'?t care|\[\^.+])$"
)

# A heading may go on with the name of a signal, as in "Present state (Q1)" or "Input x".
_NAMED = r"(?: ?\((?:[a-z]{1,2} ?\d?|[a-z] ?\(.+\))\)| (?:[a-z] ?\d?[+*']? ?)+(?<![a-z]{2}))?"
_ROLES = {
    "state": rf"(?:(?:present|current|from|source|old) ?)?states?(?: name| ?[\\/] ?\w+)?{_NAMED}"
    r"|present|current|from|source|src|ps|δ|delta|(?:zustand|état|estado)(?:e|s)?",
    "next": rf"(?:next|to|new|target|destination)(?: ?states?)?(?:\(s\))?{_NAMED}|dest|dst|ns",
    "input": rf"(?:inputs?|symb(?:ols?)?|input symbol|event|trigger){_NAMED}"
    r"|label|on|read|letter|x",
    "output": rf"(?:present )?out(?:puts?)?{_NAMED}|outputs?[a-z]",
    "state output": r"(?:state|moore) output",
    "start": r"(?:is ?)?(?:start|initial)(?: state)?",
    "accepting": r"(?:is ?)?(?:accept(?:s|ing|ed)?|final)(?: state)?",
    "string": r"strings?|words?|sequence|seq|inputs?|text|trace|symbols(?: \(.*\))?|pattern|bits"
    r"|[xsw]",
    "label": r"labels?|(?:class|outputs?)(?: \(.*\))?|accept(?:s|ed)?|target|y|member(?:ship)?"
    r"|result|value|in language",
    "count": r"count|frequency",
    "window": r"windows?|cube",
    "note": r"(?:note|comment|remark)s?|description|meaning|m(?:in|ax)terms?",
    "index": r"|#|no\.?|nr\.?|row|index|id|minterm|dec(?:imal)?|unnamed 0",
}
_PATTERNS = {role: re.compile(pattern) for role, pattern in _ROLES.items()}


def heading(cell: str) -> str:
    """A header's cell in the one spelling in which its role is looked up."""
    return " ".join(re.sub(r"[_?:]", " ", cell[:100]).lower().split())


def roles(*titles: str) -> set[str]:
    """All that these headings may mean. Which of it they do mean depends on the kind of table."""
    names = list(map(heading, titles))
    return {role for role, pattern in _PATTERNS.items() if any(map(pattern.fullmatch, names))}


def label_of(cell: str) -> bool | None:
    return _LABELS.get(_plain(cell))


def is_label(cell: str) -> bool:
    return _plain(cell) in _LABELS


def bit_of(cell: str) -> str | None:
    """`0`, `1` or, for a don't-care, `-`."""
    return _BITS.get(_plain(cell))


def bits_of(cell: str) -> str | None:
    """`bit_of` for a cell that may hold several, such as `1 0 x`."""
    text = cell.replace(" ", "").lower()
    return bit_of(cell) or (re.sub("[^01]", "-", text) if re.fullmatch("[01xd–-]+", text) else None)


def has_values(row: list[str]) -> bool:
    """Whether a row is no header of a table of bits. One with a mistyped bit is not dropped."""
    return any(cell.replace(" ", "").isdigit() for cell in row) or all(map(bit_of, row))


def _plain(cell: str) -> str:
    """The cell in lower case, less the decimals that a spreadsheet gives to 0 and 1."""
    return _FORMATTED.sub("", cell.lower())


def is_empty_word(text: str) -> bool:
    return text in EMPTY_WORD or (len(text) > 1 and _spelled_out(text) in EMPTY_WORD)


def _spelled_out(text: str) -> str:
    """Also as LaTeX has it."""
    return text.lower().strip("$").removeprefix("\\").removeprefix("var")


def condition_among(symbols: Collection[str]) -> str | None:
    """A label that stands for other symbols, as `~a`, `a & b`, `a*` or `else` does, if any."""
    has_false = "false" in map(str.lower, symbols)
    for text in symbols:
        negated = re.fullmatch(r"(?:[~!¬]|not )\s*(.+)|(\w+)'", text)
        if negated and ((negated[1] or negated[2]) in symbols or text[0] == "¬"):
            return text
        if _CONDITION.search(text) or (text.lower() == "true" and not has_false):
            return text
    return None


def listed_characters(text: str) -> list[str]:
    """The symbols of a list such as `0,1`, `a|b`, `0 1` or `{0, 1}`; none if it is not one."""
    return re.findall(r"\b\w\b", text) if _LISTED.fullmatch(text) else []


def ranges_among(texts: Iterable[str]) -> dict[str, list[str]]:
    """The ranges, with their symbols. Among words, a short one such as `x-y` is a word too."""
    spans = {text: ranged_characters(text) for text in texts if len(text) > 1}
    least = 1 if all(spans.values()) else len("abcdef")
    return {text: span for text, span in spans.items() if len(span) >= least}


def ranged_characters(text: str) -> list[str]:
    """The symbols of a range such as `a-f` or `[0-9a-f]`; none if it is not one."""
    if not re.fullmatch(r"\w(?:-|–|\.\.)\w|\[\w*(?:\w-\w)+\w*\]", text[:100]):
        return []
    spans = re.findall(r"(\w)(?:(?:-|–|\.\.)(\w))?", text)
    ranges = [range(ord(first), ord(last or first) + 1) for first, last in spans]
    return [chr(code) for each in ranges for code in each] if all(ranges) else []
