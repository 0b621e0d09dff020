"""Text in DOT labels. Graphviz shows what `escape` writes as the text, and `unescape` returns it.

A character that would otherwise mean something, to Graphviz or to a reader of automata, is written
as a numbered entity such as `&#47;`.
"""

import html
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

from dmmkit.data.symbol_sets import CharacterClass, Cube, has_sets
from dmmkit.formats.states.edge_labels import is_empty_word

_ENTITY = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,8});"
_ESCAPED = re.compile(rf'\\[\\"nlr\n|{{}}<> ]|{_ENTITY}')
_BACKSLASHED = {"\\": "\\\\", '"': '\\"'}

# Three letters end a line of a label, and a backslash before a line's end continues that line.
_AFTER_BACKSLASH = {"n": "\n", "l": "\n", "r": "\n", "\n": ""}


@cache
def _special(also: str) -> re.Pattern[str]:
    """Quotes, backslashes, control characters, an `&` that begins an entity, and outer blanks."""
    return re.compile(rf'[\\"\x00-\x1f\x7f{re.escape(also)}]|(?={_ENTITY})&|\A\s|\s\Z')


def escape(text: str, also: str = "") -> str:
    """Text for the inside of a quoted label, in which the characters of `also` do not appear."""
    if not unicodedata.is_normalized("NFC", text):  # Reading joins a letter and its accent.
        also += "".join(sign for sign in text if not sign.isascii())
    return _special(also).sub(lambda found: _BACKSLASHED.get(found[0]) or entity(found[0]), text)


def entity(text: str) -> str:
    """The text with its first character written as an entity."""
    return f"&#{ord(text[0])};{text[1:]}"


def unescape(text: str) -> str:
    """The text that Graphviz shows for the inside of a quoted label."""
    return _ESCAPED.sub(_plain, text) if "\\" in text or "&" in text else text


def _plain(found: re.Match[str]) -> str:
    text = found[0]
    if text[0] == "\\":
        return _AFTER_BACKSLASH.get(text[1], text[1])
    # HTML would drop or replace the control characters.
    return chr(int(text[2:-1])) if re.fullmatch(r"&#[0-9]{1,3};", text) else html.unescape(text)


def edge_label(moves: Iterable[tuple[str, str | None]]) -> str:
    """The inside of one quoted label for several (symbol, Mealy output or None) on one edge.

    The symbol "" is the empty word. Mealy moves stand on lines of their own.
    """
    texts = []
    for symbol, output in moves:
        # A real symbol that is spelled like the empty word, as "ε" is, gets an entity to differ.
        text = entity(symbol) if is_empty_word(symbol) else escape(symbol, ",/") or "ε"
        texts.append(text if output is None else text + "/" + escape(output, ","))
    return (r"\n" if texts and "/" in texts[0] else ", ").join(texts)


def machine_attributes(kind: str, alphabet: Sequence[str]) -> str:
    """Statements that say what a drawing cannot: the kind of machine, and what its symbols are."""
    if has_sets(alphabet, Cube):  # Labels such as `1-0` imply the alphabet: all vectors of bits.
        return f"kind={kind};"
    # AALpy takes any line with `label` or an arrow in it for a state or a transition.
    symbols = ",".join(escape(symbol, ",>") for symbol in alphabet)
    symbols = symbols.replace("label", entity("label"))
    statements = f'kind={kind}; alphabet="{in_pieces(symbols)}";'
    return f"{statements} classes=true;" if has_sets(alphabet, CharacterClass) else statements


def in_pieces(symbols: str) -> str:
    """A long list as strings that are joined by `+`, each short enough for Graphviz."""
    # Graphviz takes no string over 16 kB in one piece, and 2000 characters are at most 8 kB.
    return re.sub(r"(.{2000}[^,]*,)", r'\1" + "', symbols)
