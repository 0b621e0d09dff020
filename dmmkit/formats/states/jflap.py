"""JFLAP's XML files: finite automata, Moore machines and Mealy machines."""

import math
import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers.expat import ErrorString
from xml.sax.saxutils import escape

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from dmmkit import limits
from dmmkit.formats.source import Source, shown
from dmmkit.formats.states.diagram import EPSILON, Added, Builder, Diagram, diagram_of, spelled
from dmmkit.formats.values import Unfit

_KINDS = {"fa": "dfa", "fsa": "dfa", "moore": "moore", "mealy": "mealy"}
_EMPTY_WORD = ("", "λ", "ε", "ϵ")
_LINE = "line number"  # No attribute of the file's own can have this name.
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SPACING, _MARGIN, _MOST_ON_A_CIRCLE = 130, 90, 16


class _Tree(TreeBuilder):
    """Notes each element's line, and refuses deep nesting."""

    depth = 0
    expat: Any

    def start(self, tag: Any, attributes: Any) -> Element:
        self.depth += 1
        if self.depth > 8:
            limits.XML_NESTING.check(self.depth, "The XML nests too deeply")
        return super().start(tag, {**attributes, _LINE: self.expat.CurrentLineNumber})

    def end(self, tag: Any) -> Element:
        self.depth -= 1
        return super().end(tag)


def _parsed(source: Source) -> Element:
    tree = _Tree()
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


def read(source: Source) -> Any:
    root = _parsed(source)
    inner = root.find(".//structure[@mode]")  # JFLAP 8 has a schema of its own.
    type_name = (root.findtext("type", "") if inner is None else inner.get("type", "")).strip()
    if root.tag != "structure" or not type_name:
        raise source.error("this XML is not a JFLAP file: it has no <structure> with a <type>.")
    if type_name.lower() not in _KINDS or (inner is not None and type_name != "fsa"):
        version = "" if inner is None else " of JFLAP 8"
        raise source.error(f"the type {shown(type_name)}{version} is not a finite automaton.")
    built = Builder(_KINDS[type_name.lower()], source.error)
    for element, key, name, output, start in _states(root, built.kind, inner):
        if key is None or key.strip() in built.positions:
            raise source.error("each state needs an id of its own.", _line(element))
        built.state(key.strip(), name or f"q{key.strip()}", output, start)
    for element in root.iter("transition" if inner is None else "fsa_trans"):
        _add_transition(built, element, source, "read" if inner is None else "input")
    return built.machine()


def _line(element: Element) -> Any:
    return element.get(_LINE)


def _states(root: Element, kind: str, inner: Element | None) -> list[tuple[Any, ...]]:
    """Each state's element, id, name and output, and whether it is the start."""
    if inner is None:
        return [
            (
                state,
                state.get("id"),
                state.get("name"),
                state.findtext("output", "")
                if kind == "moore"
                else state.find("final") is not None,
                state.find("initial") is not None,
            )
            for state in root.iter("state")
        ]
    finals, starts = (
        {key.text for key in inner.iterfind(f"structure[@type='{role}']/state/id")}
        for role in ("final_states", "start_state")
    )
    return [
        (state, key := state.findtext("id"), state.findtext("name"), key in finals, key in starts)
        for state in inner.iterfind("structure[@type='state_set']/state")
    ]


def _add_transition(built: Builder, element: Element, source: Source, label_tag: str) -> None:
    line, ends = _line(element), []
    for tag in ("from", "to"):
        end = element.find(tag)
        key = "" if end is None else (end.findtext("id") or end.text or "").strip()
        if key not in built.positions:
            raise source.error(f"<{tag}> must hold the id of a state, not {shown(key)}.", line)
        ends.append(built.positions[key])
    label = element.findtext(label_tag, "")
    for word in _alternatives(label):
        if built.kind != "dfa" and built.kind != "nfa":
            built.edge(ends[0], word, ends[1], element.findtext("transout", ""), line)
            continue
        if len(word) > 1 and re.search(r"[*+|∅ø]|\([^(]*\)|\[[^[]+\]", word):
            raise source.error(f"the label {shown(label)} is a regular expression.", line)
        state = ends[0]
        for symbol in word[:-1]:  # A word is read one symbol after another.
            built.kind, name = "nfa", Added(f"{built.names[ends[0]]}.{len(built.names)}")
            built.edge(state, symbol, state := built.state(object(), name))
        built.edge(state, word[-1:], ends[1])


def _alternatives(label: str) -> list[str]:
    """The words that a label allows: `a,b`, or JFLAP 7's range `[0-9]`."""
    parts = [part.strip() for part in label.split(",")] if len(label) > 1 else [label]
    if not all(parts):
        parts = [label.strip() or label[:1] * ("\n" not in label)]
    found: list[str] = []
    for part in parts:
        if (span := re.fullmatch(r"\[(\w)-(\w)\]", part)) and span[1] <= span[2] < "ӿ":
            found += map(chr, range(ord(span[1]), ord(span[2]) + 1))
        else:
            found.append(EPSILON if part in _EMPTY_WORD else part)
    return found


def write(machine: Any, path: Path) -> str:
    diagram = diagram_of(machine).with_every_symbol()
    kind = "fa" if diagram.kind in ("dfa", "nfa") else diagram.kind
    for symbol in diagram.symbols:
        if _alternatives(symbol) != [symbol] or (kind == "fa" and len(symbol) > 1):
            raise Unfit(
                f"cannot hold the symbol {shown(symbol)}: it would read it as something else."
            )
    lines = ['<?xml version="1.0" encoding="UTF-8" standalone="no"?>', "<structure>"]
    lines += [f"\t<type>{kind}</type>", "\t<automaton>"]
    outputs = spelled(diagram.outputs, [_text(text) for text in diagram.output_texts])
    for state, (name, (x, y)) in enumerate(zip(diagram.names, _positions(diagram), strict=True)):
        marks = "<initial/>" * (state == diagram.starts[0])
        if kind == "moore":
            marks += f"<output>{outputs[state]}</output>"
        elif kind == "fa" and outputs[state] == "1":
            marks += "<final/>"
        place = f"<x>{x:.1f}</x><y>{y:.1f}</y>"
        lines.append(f'\t\t<state id="{state}" name="{_text(name)}">{place}{marks}</state>')
    reads = [f"<read>{_text(symbol)}</read>" if symbol else "<read/>" for symbol in diagram.symbols]
    for edge, (source, label, target) in enumerate(diagram.edges(reads)):
        if kind != "fa":
            label += f"<transout>{outputs[edge if kind == 'mealy' else target]}</transout>"
        lines.append(f"\t\t<transition><from>{source}</from><to>{target}</to>{label}</transition>")
    return "\n".join([*lines, "\t</automaton>", "</structure>\n"])


def _text(text: str) -> str:
    if _NOT_XML.search(text):
        raise Unfit(f"is XML, which cannot hold the control character in {shown(text)}.")
    return escape(text, {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"})


def _positions(diagram: Diagram) -> list[tuple[float, float]]:
    """States in breadth-first order round a circle, or if they are many on a staggered grid.

    JFLAP draws edges straight, and on a circle none of them can pass through a state.
    """
    n_states = len(diagram.names)
    successors: list[list[int]] = [[] for _ in range(n_states)]
    for source, _, target in diagram.edges():
        successors[source].append(target)
    order, rank = [diagram.starts[0]], {diagram.starts[0]: 0}
    for state in order:
        for target in successors[state]:
            if rank.setdefault(target, len(order)) == len(order):
                order.append(target)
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
