"""The words that files use for yes and no, for bits, and for what a column holds.

A *label* here is a yes or a no. A *role* is what a heading says that its column holds: "Present
state" has the role `state`. One heading may have several roles, as "x" has `input` and `string`.
"""

import re
from functools import lru_cache

# These cells stand for no next state.
NOWHERE = {"", "-", "--", "–", "—", "∅", "φ", "ϕ", "Φ", "Ø", "ø", "{}", "{ }", "[]", "-/-"}
NOWHERE |= {"N/A", "n/a", "#N/A", "set()"}  # The last is how Python prints the empty set.
WORD = re.compile(r"[^\W\d_]{3,}")  # Shorter runs of letters are more often names of signals.
CHECK_MARKS = "✓ ✔ ☑ ✅ √"
_CROSSES = "✗ ✘ ✕ ✖ ❌ ☐ ☒"

# Each pair is one way to say yes and no.
_SPELLINGS = (
    ("1 +1", "0 -1 −1"),
    ("+", "- − –"),
    ("t", "f"),
    ("y", "n"),
    ("true wahr vrai verdadero", "false falsch faux falso"),
    ("yes ja oui sí", "no nein non"),
    ("accept accepted", "reject rejected"),
    ("valid", "invalid"),
    ("pos positive", "neg negative"),
    (CHECK_MARKS, _CROSSES),
)
_LABELS = {word: True for yes, _ in _SPELLINGS for word in yes.split()}
_LABELS |= {word: False for _, no in _SPELLINGS for word in no.split()}
_SPELLING_OF = {word: pair for pair in _SPELLINGS for word in " ".join(pair).split()}
_BITS = dict.fromkeys(f"0 f l low off false no falsch faux falso {_CROSSES}".split(), "0")
_BITS |= dict.fromkeys(f"1 t h high on true yes wahr vrai verdadero {CHECK_MARKS}".split(), "1")
_BITS |= dict.fromkeys(["-", "–", "—", "x", "×", "d", "?", "dc"], "-")
# A spreadsheet may add decimals to 0 and 1. A check mark may be an emoji, or stand before a word.
_DECORATION = re.compile(r"(?<=[01])(?:[.,]0+)?(?:e\+0+)?\Z|^[✓✔✅✗✘❌]\ufe0f? (?=\w)|\ufe0f")

# A heading may go on with the names of signals, as in "Present state (Q1)" or "Input x".
_SIGNALS = r"(?: ?\((?:[a-z]{1,2} ?\d?|[a-z] ?\(.+\))\)| (?:[a-z] ?\d?[+*']? ?){1,8}(?<![a-z]{2}))?"
_STATE = "(?:states?|(?<= )(?:status|step|mode|phase))"
# For each role, the patterns of which one must match a whole heading, as `heading` spells it.
_ROLES = {
    "state": (
        rf"(?:(?:present|current|from|source|old|dfa) ?)?{_STATE}(?: name| ?[\\/] ?\w+)?{_SIGNALS}",
        r"present|current|from|source|src|p\.?s\.?|s\([tk]\)|δ|delta|q ?[\\/] ?σ",
        "(?:zustand|état|estado)[es]?",
    ),
    "next": (
        rf"(?:next|to|new|target|destination)(?: ?{_STATE})?(?:\(s\))?{_SIGNALS}",
        r"dest|dst|n\.?s\.?|(?:end|expected|resulting) state|next(?: state)? ?[/,] ?out(?:put)?",
        r"[qs](?:[+*'′]|\([tk] ?\+ ?1\))|(?:[a-z]\d?\+ ?){2,}",  # As in Q+, S(t+1) and A+B+.
    ),
    "input": (
        rf"(?:inputs?|symb(?:ols?)?|input symbol|event|trigger|condition){_SIGNALS}",
        "(?:in|input|event) ?/ ?(?:out|output|action)|transition condition|stimulus|request",
        r"inputs? \(\w+\)|label|on|in|read|letter|char(?:acter)?|x",
    ),
    "output": (
        rf"(?:present |expected )?out(?:puts?)?{_SIGNALS}",
        r"outputs? \(\w+\)|outputs?[a-z]|actions?|(?:expected )?response|o/p",
    ),
    "state output": ("(?:state|moore) output",),
    "start": ("(?:is ?)?(?:start(?:ing)?|initial)(?: state)?",),
    "accepting": ("(?:is ?)?(?:accept(?:s|ing|ed)?|final)(?: states?)?",),
    "string": (
        "(?:input |binary |test |command |event ?)?(?:strings?|words?|sequences?)|seq|inputs?",
        r"text|trace|pattern|path|events|activities|symbols(?: \(.*\))?|bits|[xsw]",
    ),
    "label": (
        r"labels?|(?:class|(?:expected )?outputs?)(?: \(.*\))?|accept(?:s|ed)?|target|y|expected",
        "(?:expected )?(?:result|value|answer)|member(?:ship)?|in language|category|(?:is )?valid",
    ),
    "count": ("count|frequency",),
    "case": (r"(?:case|session|block|trace|run|test(?: case)?)(?: ?(?:id|#|no\.?|number))?",),
    "time": (r"t|time(?: \(?[mµnpu]?s\)?)?|timestamp|step|cycle|clock",),
    "window": ("windows?|cube",),
    "note": (
        "(?:note|comment|remark)s?|description|meaning|m(?:in|ax)terms?|flip-?flop inputs.*",
        "(?:(?:present|next|state|binary) )*(?:code|encoding|assignment)",
        r"(?:[εϵ∈λe]|eps(?:ilon)?)(?:[- ]?clos(?:ur)?e.*|\*)",  # An ε-closure, or ε*.
    ),
    "index": (
        r"#|(?:s[lr]?\.? ?)?no\.?|nr\.?|num(?:ber)?|row|index|id|minterm|dec(?:imal)?|unnamed 0",
    ),
}
# No heading with a role is longer than this, and a cell may be a string of a million symbols.
LONGEST_HEADING = 100


def heading(cell: str) -> str:
    """Return a header's cell in the one spelling in which its role is looked up."""
    return " ".join(re.sub(r"[_?:]", " ", cell[:LONGEST_HEADING]).lower().split())


def roles(*titles: str) -> set[str]:
    """Return all that these headings may mean. Each layout looks for the roles that it has."""
    return {role for title in titles for role in _roles(title[:LONGEST_HEADING])}


@lru_cache(1000)  # Every layout asks about the same few headings.
def _roles(title: str) -> list[str]:
    # Capitals that end a heading, as in "Present state AB", may be the names of signals.
    spaced = re.sub("(?<=[a-z] )[A-Z]{2,3}$", lambda capitals: " ".join(capitals[0]), title)
    texts = {heading(title), heading(spaced)}
    return [
        role
        for role, patterns in _ROLES.items()
        if any(re.fullmatch("|".join(patterns), text) for text in texts)
    ]


def label_of(cell: str) -> bool | None:
    """Return True for a yes, False for a no, and None for any other text."""
    return _LABELS.get(_plain(cell))


def is_label(cell: str) -> bool:
    return _plain(cell) in _LABELS


def are_labels_alike(cells: set[str]) -> bool:
    """Say whether all the cells spell yes and no in one way, as T and F do but T and 0 do not."""
    return all(map(is_label, cells)) and len({_SPELLING_OF[_plain(cell)] for cell in cells}) == 1


def bit_of(cell: str) -> str | None:
    """Return `0`, `1` or, for a don't-care, `-`; and None if the cell is not a bit."""
    return _BITS.get(_plain(cell))


def bits_of(cell: str) -> str | None:
    """Return `10-` for a cell such as `1 0 x`, and None if the cell is not one or more bits."""
    text = cell.replace(" ", "").lower()
    return bit_of(cell) or (re.sub("[^01]", "-", text) if re.fullmatch("[01xd–-]+", text) else None)


def _plain(cell: str) -> str:
    return _DECORATION.sub("", cell.lower())
