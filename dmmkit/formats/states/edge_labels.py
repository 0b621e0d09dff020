"""Which input symbols the label of a transition stands for. Every file format follows these rules.

- A label that the file declares as a symbol is that symbol, whatever it looks like.
- `a,b`, `a|b`, `a;b`, `a or b`, `{a, b}` and `0 1` are lists. A sign inside brackets, as in
  `SYN(0,1)`, parts nothing.
- `a-f`, `0..9` and `[0-9a-f]` are ranges of characters.
- An event with a guard, as in `go [a && b]`, is one symbol.
- `ε`, `λ` and their spelled-out names are the empty word.
- Where every label gives a value to the same signal, as `x=0` does, the values are the symbols.
- In a machine with outputs, `1-0` is a *cube*: its dash is an *open* bit, which has either value.
- Among inputs that are bits, `any` or `X` on a state's only edge stands for all of them.

A label that stands for symbols in some other way, such as `else`, `~a` or `a*`, is refused, unless
the machine has outputs and its labels are `conditions` on signals. In an event machine, whose
events a programmer may call anything, it is one event.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection

from dmmkit.automata.machine import Kind
from dmmkit.data import symbol_sets
from dmmkit.errors import FileError
from dmmkit.formats.source import shown

EPSILON = ""
"""The symbol of a transition that reads nothing."""
OPEN_MARKS = "-–—xX×d"
"""Among bits, each of these is a don't-care."""

_EMPTY_WORDS = frozenset([*"εϵ𝜀𝜖∈λΛ", "eps", "epsilon", "lambda", "<eps>", "<epsilon>"])
_ANY_INPUT = ("x", "*", "-", "any", "don't care", "dont care")
_SEPARATORS = (",", ";", "|", " or ")
# A token is an escape such as `&#47;` or `\|`, the word ` or `, or else one character. So the last
# sign of an escape parts nothing.
_TOKEN = re.compile(r"&#?\w{1,9};|\\.| or |.", re.DOTALL)
_BRACED = re.compile(r"\{[^{}]+\}")  # {a, b}
_SPACED_CHARACTERS = re.compile(r"\w(?: \w)+")  # a b c
_SPACED_BITS = re.compile("[01xX-](?: [01xX-])+")  # 0 1 x
_QUOTED = re.compile(r"""(?P<quote>['"])(?P<character>.)(?P=quote)""")  # 'a' or ","
_ASSIGNMENT = re.compile(r"(?P<signal>\w+) ?= ?(?P<bits>[01]+)")  # x = 01
_NEGATED = re.compile(r"(?:[~!]|not )\s*(?P<after>.+)|(?P<before>\w+)'")  # ~a, not a or a'
_GUARD = re.compile(r"(?<=\w) ?\[.+\]")  # The brackets of `go [ready]`.

_UP_TO = r"(?:-|–|\.\.)"
_SPAN = rf"\w{_UP_TO}\w"  # a-f or 0..9
_BRACKETED_SPANS = re.compile(rf"\[(?:{_SPAN}|\w)+\]")  # [0-9a-f_], where _ stands alone.
_FIRST_AND_LAST = re.compile(rf"(\w)(?:{_UP_TO}(\w))?")  # A lone character has no last.

# A label in which any of these is found is a condition or a pattern, and no symbol.
_OPERATOR = r"(?:&&|\|\|| & |[∧∨])"  # A lone & needs its blanks, since R&D is a name.
_HAS_NO_WORD = r"^(?!.*\w{3})"  # Nowhere are there three letters in a row.
_CONDITIONS = (
    rf"\w\)? ?{_OPERATOR} ?[\w~!¬(]",  # An operator between two operands: a & b, (a)||!b.
    r"\\u[0-9a-f]{4}-",  # A range of escaped characters: \u0041-\u005a.
    rf"{_HAS_NO_WORD}.*[\w)][*']",  # A star or a prime after an operand: a*, (ab)*, a'.
    rf"{_HAS_NO_WORD}.*[\w)]\+[\w(]",  # A plus between two operands: a+b.
    r"^(?-i:Σ)(?: ?[-−\\].+)?$",  # The alphabet (only as a capital), or a part of it: Σ - a.
    r"^\[\^.+\]$",  # All characters but some: [^ab].
    r"^(?:else|otherwise|any|anything|don'?t care)$",
)
_CONDITION = re.compile("|".join(_CONDITIONS), re.IGNORECASE)
# Beside more letters than this, a word that they happen to spell is just a word, such as `end`.
_FEW_LETTERS = 3
_LONGEST_RANGE = 100  # Characters of a range as it is written. This bounds the time to match one.


class UnclearLabel(FileError):
    """A label cannot be read safely. The reader adds where it stands and how to declare it."""

    def __init__(self, label: str, cause: str) -> None:
        super().__init__(f"the label {shown(label)} {cause}")
        self.label = label


def wildcards(
    sources: list[int], labels: list[str], distinct: Collection[str]
) -> dict[str, list[str]]:
    """Among inputs that are bits, read `any` or `X` as all of them, if it is a state's only edge.

    The edges have these `sources` and `labels`, of which `distinct` has each once.
    """
    words = {label for label in distinct if label.lower() in _ANY_INPUT}
    bits = [label.replace(" ", "") for label in distinct if label not in words]
    if not words or len(set(map(len, bits))) != 1 or "".join(bits).strip("01xX-"):
        return {}
    n_edges = Counter(sources)
    with_wildcard = (state for state, label in zip(sources, labels, strict=True) if label in words)
    if any(n_edges[state] > 1 for state in with_wildcard):
        return {}
    width = len(bits[0])
    return dict.fromkeys(words, [symbol_sets.cube("-" * width)] if width > 1 else ["0", "1"])


def symbols_of_labels(
    labels: Collection[str], declared: Collection[str], kind: Kind, unescape: Callable[[str], str]
) -> dict[str, list[str]]:
    """The symbols that each of the labels of a machine of this `kind` stands for.

    `declared` is the alphabet, if the file gives one. `unescape` undoes the format's escapes; a
    sign that is escaped has no meaning of its own. This raises `UnclearLabel`.
    """
    declared = frozenset(declared)
    parts = {label: listed(label, declared, unescape) for label in labels}
    # If the labels are `0 1` and `1 1`, each is one input of two bits, and no list.
    are_vectors = all(map(_SPACED_BITS.fullmatch, labels))
    if are_vectors and len(labels) > 1 and len(set(map(len, labels))) == 1 and not declared:
        parts = {label: [label.replace(" ", "")] for label in labels}
    for label, items in parts.items():
        if {"...", "…"}.intersection(items[1:-1]) - declared:
            raise UnclearLabel(
                label, "leaves some symbols out. List them, or write a range like 0-9."
            )
    texts = list(dict.fromkeys(text for found in parts.values() for text in found))
    values = {} if declared else _assigned_values(texts)
    has_outputs = kind in ("moore", "mealy")
    cubes = input_cubes([values.get(text, text) for text in texts]) if has_outputs else {}
    if len(cubes) == 1 and character_range(texts[0]):
        cubes = {}  # `0-1` is a cube only beside other vectors of three bits.

    def symbols(text: str) -> list[str]:
        text = values.get(text, text)
        plain = unescape(text)
        if plain in declared:
            return [plain]
        if plain in cubes:
            return [cubes[plain]]
        if quoted := _QUOTED.fullmatch(plain):
            return [quoted["character"]]
        if is_empty_word(plain):
            return [EPSILON]
        return character_range(text) or [plain]

    meanings = {text: symbols(text) for text in texts}
    found = dict.fromkeys(symbol for each in meanings.values() for symbol in each)
    if kind != "events":
        _refuse_unclear([symbol for symbol in found if symbol not in declared], found)
    return {
        label: [symbol for text in listing for symbol in meanings[text]]
        for label, listing in parts.items()
    }


def listed(
    label: str, declared: Collection[str] = (), unescape: Callable[[str], str] = str
) -> list[str]:
    """The members of a list such as `a, b`, or else the label alone."""
    if label.isalnum() or unescape(label) in declared:
        return [label]
    # Brackets can be symbols too, as in "(, )", and then they enclose nothing.
    parts = [part.strip() for part in label.split(",")]
    are_symbols = all(len(unescape(part)) <= 1 or unescape(part) in declared for part in parts)
    if len(parts) > 1 and all(parts) and are_symbols:
        return parts
    inner = label[1:-1].strip() if _BRACED.fullmatch(label) else label
    for separator in _SEPARATORS:
        parts = split_outside_brackets(inner, separator)
        if len(parts) > 1 and all(parts):
            return [member for part in parts for member in listed(part, declared, unescape)]
    return inner.split() if _SPACED_CHARACTERS.fullmatch(inner) else [label]


def split_outside_brackets(text: str, separator: str) -> list[str]:
    """The stripped parts of a text, cut at each separator that no bracket encloses."""
    if separator not in text:
        return [text]
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        if token in ("(", "[", "{", "<"):
            depth += 1
        elif token in (")", "]", "}", ">"):
            depth = max(0, depth - 1)
        if token == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def character_range(text: str) -> list[str]:
    """The characters of a range such as `a-f` or `[0-9a-f]`; none if the text is not one."""
    if len(text) > _LONGEST_RANGE:
        return []
    bracketed = _BRACKETED_SPANS.fullmatch(text) and re.search(_SPAN, text)
    if not (bracketed or re.fullmatch(_SPAN, text)):
        return []
    characters: list[str] = []
    for first, last in _FIRST_AND_LAST.findall(text):
        span = "".join(map(chr, range(ord(first), ord(last or first) + 1)))
        if not re.fullmatch(r"\w+", span):  # It runs backwards, or from digits into letters.
            return []
        characters += span
    return characters


def is_empty_word(text: str) -> bool:
    """Whether a label names the empty word, perhaps in LaTeX as `$\\varepsilon$` does."""
    name = text.lower().strip("$").removeprefix("\\").removeprefix("var")
    return text in _EMPTY_WORDS or (len(text) > 1 and name in _EMPTY_WORDS)


def input_cubes(symbols: Collection[str]) -> dict[str, str]:
    """Each input as a cube, if all are bit vectors of one width and some have open bits."""
    # A lone `x` or `d` is far more often a symbol than an open bit.
    marks = OPEN_MARKS if any(len(symbol) > 1 for symbol in symbols) else "-–—"
    texts = [symbol.translate(dict.fromkeys(map(ord, marks), "-")) for symbol in symbols]
    signs = "".join(sorted(set("".join(texts))))
    if len(set(map(len, texts))) > 1 or signs not in ("-0", "-1", "-01"):
        return {}
    return dict(zip(symbols, map(symbol_sets.cube, texts), strict=True))


def _assigned_values(texts: list[str]) -> dict[str, str]:
    """The value in each text, if all of them assign bits to one signal."""
    matches = [match for text in texts if (match := _ASSIGNMENT.fullmatch(text))]
    if len(matches) < len(texts) or len({match["signal"] for match in matches}) != 1:
        return {}
    return {match.string: match["bits"] for match in matches}


def _refuse_unclear(undeclared: list[str], symbols: Collection[str]) -> None:
    """Refuse a condition, a pattern, or a word that may be several symbols in a row."""
    has_false = any(symbol.lower() == "false" for symbol in symbols)
    for text in undeclared:
        negated = _NEGATED.fullmatch(text)
        if (
            _CONDITION.search(_GUARD.sub("", text))
            or (len(text) > 1 and text.startswith("¬"))
            or (negated and (negated["after"] or negated["before"]) in symbols)
            or (text.lower() == "true" and not has_false)
        ):
            raise UnclearLabel(
                text, "looks like a condition or a pattern. List the symbols that it stands for."
            )
    letters = {symbol for symbol in symbols if len(symbol) == 1}
    words = [text for text in undeclared if len(text) > 1]
    all_spelled = all(word.isalpha() and set(word) <= letters for word in words)
    if words and all_spelled and len(letters) <= _FEW_LETTERS:
        raise UnclearLabel(
            words[0],
            "looks like several symbols in a row, or a list of them. Give each symbol in a row a "
            "transition of its own, or put commas in a list.",
        )
