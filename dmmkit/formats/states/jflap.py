"""JFLAP's XML files: finite automata, Moore machines and Mealy machines.

JFLAP 4 to 7 share one schema, which is also the one written. JFLAP 8 has its own, of which finite
automata are read. In an acceptor, a label of several characters is read one character after
another, as JFLAP reads it, so reading adds a state between each two. A `Builder`'s `positions` are
the states' numbers, by their ids, while a `Diagram`'s are the places where they are drawn.
"""

import math
import re
from collections.abc import Iterator
from typing import Any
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
from dmmkit.formats.states.diagram import Builder, Diagram, Listed, places_of, plain_diagram
from dmmkit.formats.states.edge_labels import EPSILON, OPEN_MARKS, character_range, listed
from dmmkit.formats.text.codes import spelled

_KINDS: dict[str, Kind] = {"fa": "dfa", "fsa": "dfa", "moore": "moore", "mealy": "mealy"}
_EMPTY_WORD = ("", "λ", "ε", "ϵ")
_LINE = "line number"  # No attribute of the file's own can have this name.
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Only `write` lays a file out so. Its one don't-care is a dash, not `OPEN_MARKS` such as x.
_OURS = re.compile(r"<\?xml.*\n<structure>\n.*\n\t<automaton>\n\t\t<state [^\n>]*><x>")
_SPACING = 130  # Pixels between neighbouring states, which leave room for a label.
_MARGIN = 90  # Pixels to the canvas's edge, for the start's arrow and for loops.
_MOST_ON_A_CIRCLE = 16  # A larger circle does not fit in JFLAP's window.


class _LinedTree(TreeBuilder):
    """Notes each element's line, and refuses deep nesting."""

    depth = 0
    most_depth: int
    expat: XMLParserType

    def start(self, tag: str, attributes: Any) -> Element:
        self.depth += 1
        if self.depth > self.most_depth:
            raise limits.XML_NESTING.error("The XML nests too deeply")
        return super().start(tag, {**attributes, _LINE: str(self.expat.CurrentLineNumber)})

    def end(self, tag: str) -> Element:
        self.depth -= 1
        return super().end(tag)


def _parsed(source: Source) -> Element:
    tree = _LinedTree()
    parser = DefusedXMLParser(target=tree)
    tree.expat, tree.most_depth = parser.parser, limits.XML_NESTING.value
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


def read(source: Source) -> Listed:
    root = _parsed(source)
    version_8 = root.find(".//structure[@mode]")  # Only JFLAP 8's schema has this element.
    is_old = version_8 is None
    declared = root.findtext("type", "") if version_8 is None else version_8.get("type", "")
    type_name = declared.strip()
    if root.tag != "structure" or not type_name:
        raise source.error("this XML is not a JFLAP file: it has no <structure> with a <type>.")
    if type_name.lower() == "re" and is_old:
        # Only brackets, + and * are signs there, with ! for the empty word. A blank is a symbol.
        escaped = re.sub(r"[^\w()+*!∅]|Σ", r"\\\g<0>", root.findtext("expression", "").strip())
        return pattern_automaton("textbook:" + (escaped.replace("!", "ε") or "ε"))
    if type_name.lower() not in _KINDS or not (is_old or type_name == "fsa"):
        version = "" if is_old else " of JFLAP 8"
        raise source.error(f"the type {shown(type_name)}{version} is not a finite automaton.")
    built = Builder(_KINDS[type_name.lower()], source.error)
    if version_8 is None:
        drawn = _add_states(built, root)
    else:
        drawn = _add_states_of_version_8(built, version_8, root)
    if not drawn or not (built.starts or source.start is not None):
        raise source.error("no state is marked as the start. Name one with --start.")
    transitions, tag = ("transition", "read") if is_old else ("fsa_trans", "input")
    for element in root.iter(transitions):
        _add_transition(built, element, element.findtext(tag, ""))
    _warn_of_lists(root.iter(transitions), tag, source)
    diagram = built.diagram(marks="-" if _OURS.match(source.text) else OPEN_MARKS)
    diagram.written_states = len(drawn)
    if len(drawn) == len(built.names):  # A state that reading has added has no place.
        places = [[each.findtext(".//x", ""), each.findtext(".//y", "")] for each in drawn]
        diagram.positions = places_of(places)
    return built.machine(diagram)


def _line(element: Element) -> int:
    return int(element.get(_LINE, 0))


def _add_states(built: Builder, root: Element) -> list[Element]:
    """Add the states. This and the next return the elements that hold their coordinates."""
    for state in root.iter("state"):
        key = _new_key(built, state, state.get("id"))
        is_final, is_start = state.find("final") is not None, state.find("initial") is not None
        output = state.findtext("output", "") if built.kind == "moore" else is_final
        built.state(key, state.get("name") or f"q{key}", output, is_start)
    return list(root.iter("state"))


def _add_states_of_version_8(built: Builder, structure: Element, root: Element) -> list[Element]:
    finals, starts = (
        {key.text for key in structure.iterfind(f"structure[@type='{role}']/state/id")}
        for role in ("final_states", "start_state")
    )
    states = structure.findall("structure[@type='state_set']/state")
    for state in states:
        key = _new_key(built, state, given := state.findtext("id"))
        built.state(key, state.findtext("name") or f"q{key}", given in finals, given in starts)
    points = {each.findtext("state"): each for each in root.iter("state_point")}
    return [points.get(state.findtext("id"), state) for state in states]


def _new_key(built: Builder, state: Element, given_id: str | None) -> str:
    if given_id is None or given_id.strip() in built.positions:
        raise built.fail("each state needs an id of its own.", _line(state))
    return given_id.strip()


def _add_transition(built: Builder, element: Element, label: str) -> None:
    """Add an edge, or a chain of edges, for each word that a transition's label allows."""
    line = _line(element)
    origin, end = (_end_state(built, element, tag) for tag in ("from", "to"))
    for word in _alternatives(label):
        if built.kind in ("moore", "mealy"):
            built.edge(origin, word, end, element.findtext("transout", ""), line)
            continue
        if len(word) > 1 and re.search(r"[*+|∅ø]|\([^(]*\)|\[[^[]+\]", word):
            raise built.fail(f"the label {shown(label)} is a regular expression.", line)
        state = origin
        for symbol in word[:-1]:
            built.kind = "nfa"  # Only an NFA keeps count of states that reading has added.
            between = built.state(key=object(), name=f"{built.names[origin]}.{len(built.names)}")
            built.edge(state, symbol, between)
            state = between
        built.edge(state, word[-1:], end)  # The empty word leaves "", which is `EPSILON`.


def _end_state(built: Builder, transition: Element, tag: str) -> int:
    end = transition.find(tag)
    key = "" if end is None else (end.findtext("id") or end.text or "").strip()
    if key not in built.positions:
        cause = f"<{tag}> must hold the id of a state, not {shown(key)}."
        raise built.fail(cause, _line(transition))
    return built.positions[key]


def _alternatives(label: str) -> list[str]:
    """The words that a label allows: it may be a list such as `a,b`, or a range such as `[0-9]`."""
    if not label.strip():  # A blank is a symbol, but an indented empty element holds none.
        return [EPSILON if "\n" in label else label[:1]]
    words = []
    for part in listed(label.strip()):
        words += character_range(part) or [EPSILON if part in _EMPTY_WORD else part]
    return words


def _warn_of_lists(transitions: Iterator[Element], tag: str, source: Source) -> None:
    """Warn of the first list or range that JFLAP would read otherwise. It knows only `[a-z]`."""
    for element in transitions:
        label = element.findtext(tag, "")
        if len(_alternatives(label)) > 1 and not re.fullmatch(r"\[.-.\]", label.strip()):
            source.warn(
                f"the label {shown(label)} was read as a list of choices. JFLAP itself reads it as "
                f"{len(label)} symbols in a row; there, each choice needs a transition of its own.",
                _line(element),
            )
            return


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
    places = _new_places(diagram) if diagram.positions is None else _on_canvas(diagram.positions)
    for state, (name, (x, y)) in enumerate(zip(diagram.names, places, strict=True)):
        marks = "<initial/>" if state == diagram.starts[0] else ""
        if kind == "moore":
            marks += f"<output>{outputs[state]}</output>"
        elif kind == "fa" and outputs[state] == "1":
            marks += "<final/>"
        place = f"<x>{x:.1f}</x><y>{y:.1f}</y>"
        lines.append(f'\t\t<state id="{state}" name="{_text(name)}">{place}{marks}</state>')
    reads = [f"<read>{_text(symbol)}</read>" for symbol in diagram.edges.symbols]
    for edge, (state, label, end) in enumerate(diagram.moves(reads, silent="<read/>")):
        if kind != "fa":
            label += f"<transout>{outputs[edge if kind == 'mealy' else end]}</transout>"
        lines.append(f"\t\t<transition><from>{state}</from><to>{end}</to>{label}</transition>")
    return "\n".join([*lines, "\t</automaton>", "</structure>\n"])


def _on_canvas(places: Places) -> list[tuple[float, float]]:
    """The places, shifted if need be so that every coordinate is positive."""
    least = places.min(axis=0)
    return (places + np.where(least > 0, 0, _MARGIN - least)).tolist()


def _text(text: str) -> str:
    if _NOT_XML.search(text):
        raise Unfit(f"is XML, which cannot hold the control character in {shown(text)}.")
    return escape(text, {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"})


def _new_places(diagram: Diagram) -> list[tuple[float, float]]:
    """States in breadth-first order round a circle, or if they are many on a staggered grid.

    JFLAP draws edges straight, and on a circle none of them can pass through a state.
    """
    n_states = len(diagram.names)
    reached = diagram.reached_from(diagram.starts[0])
    order = list(dict.fromkeys([*reached, *range(n_states)]))  # Unreachable states come last.
    ranks = np.argsort(order).tolist()
    if n_states > _MOST_ON_A_CIRCLE:
        cells = [divmod(rank, math.isqrt(n_states)) for rank in ranks]
        staggered = [(column + row % 2 / 3, row + column % 2 / 3) for column, row in cells]
        return [(_MARGIN + _SPACING * x, _MARGIN + _SPACING * y) for x, y in staggered]
    step = 2 * math.pi / n_states
    radius = _SPACING / 2 / math.sin(step / 2) if n_states > 1 else 0
    return [
        (_MARGIN + radius * (1 - math.cos(step * r)), _MARGIN + radius * (1 - math.sin(step * r)))
        for r in ranks
    ]
