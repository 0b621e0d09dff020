"""JFLAP's XML files: finite automata, Moore machines and Mealy machines."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers.expat import ErrorString, XMLParserType
from xml.sax.saxutils import escape

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from dmmkit import limits
from dmmkit.automata.automaton import Places
from dmmkit.automata.machine import Kind
from dmmkit.automata.patterns.read import pattern_automaton
from dmmkit.formats.source import Source, Target, Unfit, shown
from dmmkit.formats.states.diagram import (
    EPSILON,
    OPEN_MARKS,
    Builder,
    Diagram,
    Listed,
    plain_diagram,
)
from dmmkit.formats.text.codes import spelled
from dmmkit.formats.text.labels import ranged_characters

_KINDS: dict[str, Kind] = {"fa": "dfa", "fsa": "dfa", "moore": "moore", "mealy": "mealy"}
_EMPTY_WORD = ("", "λ", "ε", "ϵ")
_LINE = "line number"  # No attribute of the file's own can have this name.
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# As `write` lays a file out, and JFLAP never does. In ours, the outputs x and d are themselves.
_OURS = re.compile(r"<\?xml.*\n<structure>\n.*\n\t<automaton>\n\t\t<state [^\n>]*><x>")
_SPACING, _MARGIN, _MOST_ON_A_CIRCLE = 130, 90, 16


class _LinedTree(TreeBuilder):
    """Notes each element's line, and refuses deep nesting."""

    depth = 0
    expat: XMLParserType

    def start(self, tag: str, attributes: Any) -> Element:
        self.depth += 1
        if self.depth > 8:
            limits.XML_NESTING.check(self.depth, "The XML nests too deeply")
        return super().start(tag, {**attributes, _LINE: str(self.expat.CurrentLineNumber)})

    def end(self, tag: str) -> Element:
        self.depth -= 1
        return super().end(tag)


def _parsed(source: Source) -> Element:
    tree = _LinedTree()
    parser = DefusedXMLParser(target=tree)
    tree.expat = parser.parser
    text = source.text
    # XML allows nothing before its declaration. The blank lines go after it, to keep their count.
    if opening := re.match(r"(\s+)(<\?xml[^>]*>)", text):
        text = opening[2] + opening[1] + text[opening.end() :]
    try:
        parser.feed(text)
        return parser.close()
    except DefusedXmlException:
        cause = "XML entities are not expanded, and JFLAP declares none."
        raise source.error(cause, tree.expat.CurrentLineNumber) from None
    except ParseError as error:
        cause = f"this is not well-formed XML: {ErrorString(error.code)}."
        raise source.error(cause, error.position[0]) from None


class _State(NamedTuple):
    element: Element
    key: str | None
    name: str | None
    output: object
    start: bool


def read(source: Source) -> Listed:
    root = _parsed(source)
    inner = root.find(".//structure[@mode]")  # JFLAP 8 has a schema of its own.
    type_name = (root.findtext("type", "") if inner is None else inner.get("type", "")).strip()
    if root.tag != "structure" or not type_name:
        raise source.error("this XML is not a JFLAP file: it has no <structure> with a <type>.")
    if type_name.lower() == "re" and inner is None:
        # Only brackets, + and * are signs there, with ! for the empty word. A blank is a symbol.
        escaped = re.sub(r"[^\w()+*!∅]|Σ", r"\\\g<0>", root.findtext("expression", "").strip())
        return pattern_automaton("textbook:" + (escaped.replace("!", "ε") or "ε"))
    if type_name.lower() not in _KINDS or (inner is not None and type_name != "fsa"):
        version = "" if inner is None else " of JFLAP 8"
        raise source.error(f"the type {shown(type_name)}{version} is not a finite automaton.")
    built = Builder(_KINDS[type_name.lower()], source.error)
    states = list(_states(root, built.kind) if inner is None else _states_of_version_8(inner))
    for element, key, name, output, start in states:
        if key is None or key.strip() in built.positions:
            raise source.error("each state needs an id of its own.", _line(element))
        built.state(key.strip(), name or f"q{key.strip()}", output, start)
    if not states or not (built.starts or source.start is not None):
        raise source.error("no state is marked as the start. Name one with --start.")
    transitions, tag = ("transition", "read") if inner is None else ("fsa_trans", "input")
    lists = [e for e in root.iter(transitions) if _add_transition(built, e, source, tag)]
    if lists:
        label = lists[0].findtext(tag, "")
        source.warn(
            f"the label {shown(label)} was read as a list of choices. JFLAP itself reads it as "
            f"{len(label)} symbols in a row; there, each choice needs a transition of its own.",
            _line(lists[0]),
        )
    diagram = built.diagram("-" if _OURS.match(source.text) else OPEN_MARKS)
    diagram.written_states = len(states)
    if len(states) == len(built.names):
        diagram.positions = _given_positions(root, states)
    return built.machine(diagram)


def _line(element: Element) -> int:
    return int(element.get(_LINE, 0))


def _states(root: Element, kind: Kind) -> Iterator[_State]:
    for state in root.iter("state"):
        output = (
            state.findtext("output", "") if kind == "moore" else state.find("final") is not None
        )
        start = state.find("initial") is not None
        yield _State(state, state.get("id"), state.get("name"), output, start)


def _states_of_version_8(inner: Element) -> Iterator[_State]:
    finals, starts = (
        {key.text for key in inner.iterfind(f"structure[@type='{role}']/state/id")}
        for role in ("final_states", "start_state")
    )
    for state in inner.iterfind("structure[@type='state_set']/state"):
        key = state.findtext("id")
        yield _State(state, key, state.findtext("name"), key in finals, key in starts)


def _given_positions(root: Element, states: list[_State]) -> Places | None:
    points = {each.findtext("state"): each for each in root.iter("state_point")}  # JFLAP 8's.
    holders = [points.get(state.key, state.element) for state in states]
    with suppress(ValueError):
        places = np.array([[each.findtext(f".//{c}", "") for c in "xy"] for each in holders], float)
        return places if np.isfinite(places).all() else None
    return None


def _add_transition(built: Builder, element: Element, source: Source, label_tag: str) -> bool:
    """Add the edges of one transition, and say whether its label is a list."""
    line, ends = _line(element), []
    for tag in ("from", "to"):
        end = element.find(tag)
        key = "" if end is None else (end.findtext("id") or end.text or "").strip()
        if key not in built.positions:
            raise source.error(f"<{tag}> must hold the id of a state, not {shown(key)}.", line)
        ends.append(built.positions[key])
    label = element.findtext(label_tag, "")
    for word in (words := _alternatives(label)):
        if built.kind != "dfa" and built.kind != "nfa":
            built.edge(ends[0], word, ends[1], element.findtext("transout", ""), line)
            continue
        if len(word) > 1 and re.search(r"[*+|∅ø]|\([^(]*\)|\[[^[]+\]", word):
            raise source.error(f"the label {shown(label)} is a regular expression.", line)
        state = ends[0]
        for symbol in word[:-1]:  # A word is read one symbol after another.
            built.kind, name = "nfa", f"{built.names[ends[0]]}.{len(built.names)}"
            built.edge(state, symbol, state := built.state(object(), name))
        built.edge(state, word[-1:], ends[1])
    return len(words) > 1 and "," in label


def _alternatives(label: str) -> list[str]:
    """The words that a label allows: `a,b`, or JFLAP 7's range `[0-9]`."""
    parts = [part.strip() for part in label.split(",")] if len(label) > 1 else [label]
    if not all(parts):
        parts = [label.strip() or label[:1] * ("\n" not in label)]
    found: list[str] = []
    for part in parts:
        span = ranged_characters(part) if re.fullmatch(r"\[.-[^\u0500-\U0010ffff]\]", part) else []
        found += span or [EPSILON if part in _EMPTY_WORD else part]
    return found


def write(machine: Listed, target: Target) -> str:
    diagram = plain_diagram(machine).with_one_start().with_every_symbol()
    diagram.require_targets()
    kind = "fa" if diagram.kind in ("dfa", "nfa") else diagram.kind
    for symbol in diagram.edges.symbols:
        # JFLAP takes any label with a `[` in it for a range, and fails if it is not one.
        if _alternatives(symbol) != [symbol] or (kind == "fa" and len(symbol) > 1) or "[" in symbol:
            raise Unfit(
                f"cannot hold the symbol {shown(symbol)}: it would read it as something else."
            )
    lines = ['<?xml version="1.0" encoding="UTF-8" standalone="no"?>', "<structure>"]
    lines += [f"\t<type>{kind}</type>", "\t<automaton>"]
    outputs = spelled(diagram.outputs, [_text(text) for text in diagram.spelled_outputs("-")])
    places = _positions(diagram) if diagram.positions is None else _on_canvas(diagram.positions)
    for state, (name, (x, y)) in enumerate(zip(diagram.names, places, strict=True)):
        marks = "<initial/>" * (state == diagram.starts[0])
        if kind == "moore":
            marks += f"<output>{outputs[state]}</output>"
        elif kind == "fa" and outputs[state] == "1":
            marks += "<final/>"
        place = f"<x>{x:.1f}</x><y>{y:.1f}</y>"
        lines.append(f'\t\t<state id="{state}" name="{_text(name)}">{place}{marks}</state>')
    reads = [f"<read>{_text(symbol)}</read>" for symbol in diagram.edges.symbols]
    for edge, (state, label, end) in enumerate(diagram.moves(reads, "<read/>")):
        if kind != "fa":
            label += f"<transout>{outputs[edge if kind == 'mealy' else end]}</transout>"
        lines.append(f"\t\t<transition><from>{state}</from><to>{end}</to>{label}</transition>")
    return "\n".join([*lines, "\t</automaton>", "</structure>\n"])


def _on_canvas(places: Places) -> list[tuple[float, float]]:
    least = places.min(axis=0)
    return (places + np.where(least > 0, 0, _MARGIN - least)).tolist()


def _text(text: str) -> str:
    if _NOT_XML.search(text):
        raise Unfit(f"is XML, which cannot hold the control character in {shown(text)}.")
    return escape(text, {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"})


def _positions(diagram: Diagram) -> list[tuple[float, float]]:
    """States in breadth-first order round a circle, or if they are many on a staggered grid.

    JFLAP draws edges straight, and on a circle none of them can pass through a state.
    """
    n_states = len(diagram.names)
    rank = {state: at for at, state in enumerate(diagram.reached_from(diagram.starts[0]))}
    ranks = [rank.setdefault(state, len(rank)) for state in range(n_states)]
    if n_states > _MOST_ON_A_CIRCLE:
        cells = (divmod(place, math.isqrt(n_states)) for place in ranks)
        return [
            (
                _MARGIN + _SPACING * (column + row % 2 / 3),
                _MARGIN + _SPACING * (row + column % 2 / 3),
            )
            for column, row in cells
        ]
    step = 2 * math.pi / n_states
    radius = _SPACING / 2 / math.sin(step / 2) if n_states > 1 else 0
    return [
        (_MARGIN + radius * (1 - math.cos(step * r)), _MARGIN + radius * (1 - math.sin(step * r)))
        for r in ranks
    ]
