"""The DOT language, in one pass: bytes in, nodes and edges out, with their texts as word numbers.

This follows the grammar at graphviz.org/doc/info/lang.html, and keeps only the attributes that say
something about an automaton. As in Graphviz, a node takes the defaults in force where it first
appears, and a subgraph inherits its parent's.
"""
# ruff: noqa: SIM109  (numba compiles `in` on a tuple to a loop)

import re
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmmkit import limits
from dmmkit.formats.source import Source, shown
from dmmkit.formats.text.interning import Words, extended, for_size, interned
from dmmkit.support.kernels import kernel

Table = NDArray[np.int32]

# These words stand before the file, so that they get the first numbers.
_ATTRIBUTES = "label shape style peripheries kind alphabet"
_KEYWORDS = "node edge graph subgraph digraph strict"
_SPELLINGS = [_ATTRIBUTES, _KEYWORDS, _KEYWORDS.upper(), _KEYWORDS.title()]
_SPELLINGS.append("nODE eDGE gRAPH SubGraph DiGraph sTRICT")
_PRELUDE = " ".join(_SPELLINGS).encode() + b"\n"
NAME, LABEL, SHAPE, STYLE, PERIPHERIES, KIND, ALPHABET = range(7)
_NODE, _EDGE, _GRAPH, _SUBGRAPH, _DIGRAPH, _STRICT = range(7, 13)
_LAST_KEYWORD = 30
SOURCE, TARGET, POSITION = 0, 2, 4
"""An edge's columns, beside LABEL and STYLE."""

# A token is one of these, a keyword, or a sign's byte.
_END, _WORD, _ARROW, _UNCLOSED = range(4)
_OPEN, _CLOSE, _LIST, _LIST_END, _EQUALS, _COMMA, _SEMICOLON, _COLON = b"{}[]=,;:"
_QUOTE, _BACKSLASH, _LESS, _MORE, _MINUS, _SLASH, _STAR, _HASH, _PLUS = b'"\\<>-/*#+'
_NEWLINE, _SPACE = b"\n "
_LABEL_SIGN = np.frombuffer(b"label=", np.uint8)
_IS_NAME_BYTE = np.array(
    [byte > 127 or chr(byte).isalnum() or byte in b"_." for byte in range(256)]
)

# What the parser expects next.
_EXPECTED = (
    "'digraph'",
    "'{'",
    "a node, an edge or '}'",
    "a node after '->'",
    "an edge, attributes or the next statement",
    "'['",
    "an attribute or ']'",
    "'=' after the attribute's name",
    "the attribute's value",
    "a name",
    "the end of the file after the graph",
)
_HEADER, _BODY, _STATEMENT, _OPERAND, _MORE_OF_IT, _DEFAULTS, _ATTRIBUTE = range(7)
_SIGN, _VALUE, _SKIPPED, _NOTHING, _DONE, _TOO_DEEP, _TOO_MANY = range(7, 14)


class Graph:
    """`nodes` and `edges` have a row each, of word numbers but for an edge's ends and position.

    `attributes` has the graph's KIND and ALPHABET, and is 0 for any other that is never set.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self.data = data = b"".join([_PRELUDE, source.text.encode(), b"\n\0"])
        words = Words.for_bytes(len(data))
        node_of, mentions = np.empty((2, len(data)), np.int32)
        frames = np.zeros((limits.DOT_NESTING.value + 2, _FRAME_WIDTH), np.int32)
        # Columns are contiguous, since they are read one at a time.
        nodes, edges = (part.T for part in np.empty((2, 5, len(data) // 2 + 9999), np.intp))
        self.attributes = np.zeros(ALPHABET + 1, np.int32)
        mode, token, at, n_nodes, n_edges = for_size(_parse, len(data))(
            data, len(_PRELUDE), _IS_NAME_BYTE, *words,
            node_of, mentions, frames, nodes, edges, self.attributes,
        )  # fmt: skip
        self.nodes, self.edges = nodes[:n_nodes].copy("F"), edges[:n_edges].copy("F")
        self.spans = words.spans().copy()
        if mode == _TOO_DEEP:
            raise limits.DOT_NESTING.error("The subgraphs nest too deeply")
        if mode != _DONE:
            raise source.error(self._cause(mode, token, at), self.line(at))

    def _cause(self, mode: int, token: int, at: int) -> str:
        if mode == _TOO_MANY:
            return "the groups of nodes here stand for too many edges. List the edges one by one."
        if token == _UNCLOSED:
            return "this string or comment is never closed."
        if mode == _HEADER and token == _GRAPH:
            return "this graph is undirected. An automaton is a 'digraph'."
        found = self.data[at : at + 60].decode(errors="ignore").split()[0]
        ending = "the file ends" if token == _END else f"found {shown(found)}"
        return f"expected {_EXPECTED[mode]}, but {ending}."

    def line(self, position: int) -> int:
        return self.data.count(b"\n", 0, min(position, len(self.data) - 3))

    def text(self, word: int) -> str:
        return _label_text(self.data, *self.spans[word].tolist())

    def texts(self, words: Table) -> list[str]:
        return [_label_text(self.data, *span) for span in self.spans[words].tolist()]


def _label_text(data: bytes, begin: int, end: int) -> str:
    """A word as it would stand between quotes, its escapes still in it."""
    text = data[begin:end].decode()
    if text.startswith("<") and data[begin - 1] != _QUOTE:
        lines = _markup(r"<(?:br\b[^<>]*|/tr\s*)>").sub("\n", " ".join(text[1:-1].split()))
        return _markup("<[^<>]*>").sub("", lines).replace("\\", "\\\\").strip()
    if '"' in text:  # Perhaps "strings" + "joined".
        return _markup(r'(?s)(\\.)|"\s*\+\s*"').sub(lambda found: found[1] or "", text)
    return text


@cache
def _markup(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


@kernel(_nrt=False)
def _blanks_end(data: bytes, at: int) -> int:
    """The position after blanks and comments, or that of a comment that is never closed."""
    while True:
        if 0 < data[at] <= _SPACE:
            at += 1
        elif data[at] == _HASH or (data[at] == _SLASH and data[at + 1] == _SLASH):
            while data[at] != _NEWLINE:
                at += 1
        elif data[at] == _SLASH and data[at + 1] == _STAR:
            end = at + 2
            while data[end] and not (data[end] == _STAR and data[end + 1] == _SLASH):
                end += 1
            if not data[end]:
                return at
            at = end + 2
        else:
            return at


@kernel(inline="always")
def _token(data: bytes, at: int, is_name_byte: Table) -> tuple[int, int, int, int, int]:
    """The token that begins at `at`: its kind, its text's span and key, and where it ends."""
    token, begin, key = _WORD, at, 0
    byte = data[at]
    if is_name_byte[byte] or (byte == _MINUS and is_name_byte[data[at + 1]]):
        key, at = extended(key, byte), at + 1
        while is_name_byte[data[at]]:
            key, at = extended(key, data[at]), at + 1
        end = at
    elif byte == _QUOTE:
        begin = end = at + 1
        while True:
            while data[end] and data[end] != _QUOTE:
                if data[end] == _BACKSLASH:
                    key, end = extended(key, data[end]), end + 1
                key, end = extended(key, data[end]), end + 1
            if not data[end]:
                token = _UNCLOSED
                break
            at = after = end + 1
            while 0 < data[after] <= _SPACE:
                after += 1
            if data[after] != _PLUS:
                break
            after += 1
            while 0 < data[after] <= _SPACE:
                after += 1
            if data[after] != _QUOTE:
                break
            end = after + 1
    elif byte == _LESS:
        depth, at = 1, at + 1
        while depth and data[at]:
            depth += (data[at] == _LESS) - (data[at] == _MORE)
            key, at = extended(key, data[at]), at + 1
        token, end = _UNCLOSED if depth else _WORD, at
    elif byte == _MINUS and data[at + 1] == _MORE:
        token, end, at = _ARROW, at, at + 2
    else:
        unclosed = byte == _SLASH and data[at + 1] == _STAR
        token, end, at = _UNCLOSED if unclosed else byte, at, at + 1
    return token, begin, end, key, at


@kernel(inline="always")
def _opens_with_label(data: bytes, at: int) -> bool:
    matched = 0
    while matched < len(_LABEL_SIGN) and data[at + matched] == _LABEL_SIGN[matched]:
        matched += 1
    return matched == len(_LABEL_SIGN)


# A frame's columns. A frame is an open graph or subgraph, and the statement under way in it.
_NODE_DEFAULTS, _EDGE_DEFAULTS = 0, 5
_FIRST_MENTION, _TAILS, _HEADS, _FIRST_EDGE, _FRAME_WIDTH = range(10, 15)


@kernel(_nrt=False)  # Counting references to the arrays would take most of the time.
def _parse(
    data: bytes, body: int, is_name_byte: Table, buckets: Table, entries: Any, node_of: Table,
    mentions: Table, frames: Table, nodes: Table, edges: Table, attributes: Table,
) -> tuple[int, int, int, int, int]:  # fmt: skip
    """The final mode, the last token and its position, and the numbers of nodes and edges."""
    n_words = n_nodes = n_edges = n_mentions = depth = at = name = word = 0
    # Nodes are logged as they are mentioned, so each end of an edge is a range of that log.
    tails = heads = first_edge = 0
    mode, after_value, subject = _HEADER, _STATEMENT, _WORD
    while True:
        while data[at] == _SPACE or data[at] == _NEWLINE:
            at += 1
        if data[at] < _SPACE or data[at] == _SLASH or data[at] == _HASH:
            at = _blanks_end(data, at)
        position = at
        token, begin, end, key, at = _token(data, at, is_name_byte)
        if token == _WORD:
            word = interned(data, begin, end, key, buckets, entries)
            if word > n_words:
                n_words, node_of[word] = word, -1
            if position < body:
                continue
            if word <= _LAST_KEYWORD and word >= _NODE and begin == position and mode != _VALUE:
                token = _NODE + (word - _NODE) % 6

        if mode == _MORE_OF_IT:
            if token == _COLON:  # A port.
                mode = _SKIPPED
                continue
            if token == _COMMA:
                mode = _OPERAND
                continue
            for tail in range(tails, heads):
                if n_edges + n_mentions - heads > len(edges):
                    return _TOO_MANY, token, position, n_nodes, n_edges
                for head in range(heads, n_mentions):
                    edges[n_edges, SOURCE], edges[n_edges, TARGET] = mentions[tail], mentions[head]
                    edges[n_edges, LABEL] = frames[depth, _EDGE_DEFAULTS + LABEL]
                    edges[n_edges, STYLE] = frames[depth, _EDGE_DEFAULTS + STYLE]
                    edges[n_edges, POSITION] = position - 1
                    n_edges += 1
            if token == _ARROW:
                tails, heads, mode, subject = heads, n_mentions, _OPERAND, _ARROW
                continue
            mode = _STATEMENT
            if token == _LIST:  # This and the other looks ahead save turns of the loop.
                mode = _ATTRIBUTE
                if _opens_with_label(data, at):
                    at, name, mode, after_value = at + len(_LABEL_SIGN), LABEL, _VALUE, _ATTRIBUTE
                continue

        if mode == _ATTRIBUTE:
            if token == _WORD:
                name, mode, after_value = word, _SIGN, _ATTRIBUTE
                if data[at] == _EQUALS:
                    at, mode = at + 1, _VALUE
            elif token == _LIST_END:
                mode = _STATEMENT
                if data[at] == _SEMICOLON:
                    at += 1
            elif token != _COMMA and token != _SEMICOLON:
                break
        elif mode == _SIGN and token == _EQUALS:
            mode = _VALUE
        elif mode == _VALUE and token == _WORD:
            mode = after_value
            if name <= ALPHABET and (name < KIND or subject == _GRAPH):
                attributes[name] = word
            if subject == _ARROW:
                if name == LABEL or name == STYLE:
                    for edge in range(first_edge, n_edges):
                        edges[edge, name] = word
            elif name <= PERIPHERIES and subject != _GRAPH:
                if subject == _WORD:
                    for mention in range(heads, n_mentions):
                        nodes[mentions[mention], name] = word
                else:
                    frames[depth, name + (_EDGE_DEFAULTS if subject == _EDGE else 0)] = word
        elif (mode == _STATEMENT or mode == _DEFAULTS) and token == _LIST:
            mode = _ATTRIBUTE
        elif mode == _STATEMENT and token == _SEMICOLON:
            pass
        elif mode == _STATEMENT or mode == _OPERAND or mode == _BODY:
            if mode == _STATEMENT:
                tails, heads, first_edge, subject = n_mentions, n_mentions, n_edges, _WORD
            if token == _OPEN:
                frames[depth, _TAILS], frames[depth, _HEADS] = tails, heads
                if depth + 1 == len(frames):
                    return _TOO_DEEP, token, position, n_nodes, n_edges
                for column in range(_FIRST_MENTION):
                    frames[depth + 1, column] = frames[depth, column]
                frames[depth, _FIRST_EDGE] = first_edge if subject == _ARROW else -1
                depth, mode = depth + 1, _STATEMENT
            elif mode == _BODY:
                if token != _WORD:  # The graph's name.
                    break
            elif token == _WORD:
                after = at
                while data[after] == _SPACE:
                    after += 1
                if mode == _STATEMENT and data[after] == _EQUALS:
                    name, mode, after_value, subject = word, _SIGN, _STATEMENT, _GRAPH
                    continue
                if node_of[word] < 0:
                    for column in range(_EDGE_DEFAULTS):
                        nodes[n_nodes, column] = frames[depth, column]
                    nodes[n_nodes, NAME], node_of[word] = word, n_nodes
                    n_nodes += 1
                mentions[n_mentions], mode = node_of[word], _MORE_OF_IT
                n_mentions += 1
                if tails == heads and data[after] == _MINUS and data[after + 1] == _MORE:
                    at, heads, mode, subject = after + 2, n_mentions, _OPERAND, _ARROW
            elif token == _SUBGRAPH:
                mode = _BODY
            elif mode == _STATEMENT and _NODE <= token <= _GRAPH:
                subject, mode = token, _DEFAULTS
            elif mode == _STATEMENT and token == _CLOSE:
                depth -= 1
                tails, heads = frames[depth, _TAILS], frames[depth, _HEADS]
                in_edge = frames[depth, _FIRST_EDGE] >= 0
                first_edge = frames[depth, _FIRST_EDGE] if in_edge else n_edges
                subject, mode = _ARROW if in_edge else _WORD, _MORE_OF_IT if depth else _NOTHING
            else:
                break
        elif mode == _SKIPPED and token == _WORD:
            mode = _MORE_OF_IT
        elif mode == _HEADER and (token == _DIGRAPH or token == _STRICT):
            mode = _BODY if token == _DIGRAPH else _HEADER
        elif mode == _NOTHING and token == _END:
            mode = _DONE
            break
        elif mode != _NOTHING or token != _SEMICOLON:
            break
    return mode, token, position, n_nodes, n_edges
