"""Mermaid's state diagrams, in a file of their own or in a code block of Markdown.

A diagram is turned into the nodes and edges of a DOT drawing, so labels mean what they do there.
`[*] --> a` marks the start, and `a --> [*]` makes a state accept. A comment that begins `%% dmmkit`
says what a picture cannot, as DOT's graph attributes do. Python has no parser for Mermaid, so this
file matches its statements, of which there is one on each line.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from dmmkit.automata.machine import MISSING
from dmmkit.data.symbol_sets import Cube, has_sets
from dmmkit.formats.source import Source, Target, Unfit, shown
from dmmkit.formats.states import dot
from dmmkit.formats.states.diagram import Diagram, Listed, plain_diagram
from dmmkit.formats.states.dot_graph import DotEdge, DotGraph, DotNode
from dmmkit.formats.states.edge_labels import is_empty_word
from dmmkit.formats.stating import stated_machine
from dmmkit.formats.text.codes import spelled

_HEADER = re.compile(r"(?m)^[ \t]*stateDiagram(?:-v2)?[ \t]*$")
_ID = r"(\[\*\]|[^\s:{}\"-]+)(?::::[\w-]+)?"  # A state, and perhaps a style, as in `a:::red`.
_TRANSITION = re.compile(rf"{_ID}\s*-->\s*{_ID}\s*(?::(.*)|;)?")
_STATE = re.compile(rf"(?:state\s+)?{_ID}\s*(?::(.*)|<<choice>>|;)?")
_ALIAS = re.compile(rf'state\s+"([^"]*)"\s+as\s+{_ID}')
_DECORATION = re.compile(
    r"(?i)(?:direction|classDef|class|style|click|note|hide|scale)\s+[^\s:-]|acc(?:Title|Descr)\s*[:{]"
)
_NESTED = re.compile(r"state\b.*(?:\{|<<(?:fork|join)>>)|--$")
_OWN_COMMENT = re.compile(r'%% dmmkit kind=(\w+)(?: alphabet="(.*)")?')
# A description gives a Moore machine's output, as `S0 / 1` and `z=1` do, or else is a remark.
_OUTPUT = re.compile(r"(?:[^/]*/ ?|\w+ ?= ?)?([01]+)")
_KEYWORDS = re.compile(
    r"(?i)state.*|note|class(?:def)?|style|click|href|default|direction|scale|acc(?:title|descr)|as|end"
)
_PSEUDO_STATE = "[*]"


def read(source: Source) -> Listed:
    names, outputs = dict[str, str](), dict[str, str]()  # Each is keyed by a state's identifier.
    edges, accepting, kind, alphabet = list[DotEdge](), set[str](), "", ""
    for number, line in _statements(source):
        if found := _OWN_COMMENT.fullmatch(line):
            kind, alphabet = found[1], _as_dot(found[2] or "")
        elif line.startswith("%%") or _DECORATION.match(line):
            continue
        elif found := _TRANSITION.fullmatch(line):
            start, end, label = found[1], found[2], _as_dot(found[3] or "")
            if end == _PSEUDO_STATE and label:  # An event ends the machine, so the end is a state.
                end = "[end]"
                accepting.add(end)
            names |= {each: names.get(each, each) for each in (start, end) if each != _PSEUDO_STATE}
            if end == _PSEUDO_STATE:
                accepting.add(start)
            else:
                edges.append(DotEdge(start, end, label))
        elif _NESTED.match(line):
            cause = "states inside states, forks and joins are not read. Write the diagram flat."
            raise source.error(cause, number)
        elif found := _ALIAS.fullmatch(line):
            names[found[2]] = _as_dot(found[1])
        elif found := _STATE.fullmatch(line):
            names.setdefault(found[1], found[1])
            if found[2] and (output := _OUTPUT.fullmatch(found[2].strip())):
                outputs[found[1]] = output[1]
        else:
            raise source.error(f"expected a state or a transition, not {shown(line)}.", number)
    if outputs.keys() == names.keys():
        names = {key: f"{name} / {outputs[key]}" for key, name in names.items()}
    shapes = dict.fromkeys(accepting, "doublecircle")
    nodes = [DotNode(key, label=name, shape=shapes.get(key, "")) for key, name in names.items()]
    moves = [edge for edge in edges if edge.source != _PSEUDO_STATE]
    start_arrows = [edge for edge in edges if edge.source == _PSEUDO_STATE]
    graph = DotGraph(nodes, moves, kind, alphabet, has_start="false")  # A start is not required.
    machine = dot.machine_of(source, graph, start_arrows, needs_labels=False)
    return stated_machine(machine, "a Mermaid state diagram")


def _statements(source: Source) -> Iterator[tuple[int, str]]:
    """Yield the diagram's lines after their numbers, without the text of notes."""
    text = source.text
    headers = [text.count("\n", 0, found.start()) + 1 for found in _HEADER.finditer(text)]
    if not headers:
        raise source.error("there is no line `stateDiagram-v2`. Only state diagrams are read.")
    if len(headers) > 1:
        raise source.error("a second diagram begins here. Give each its own file.", headers[1])
    closing = ""  # The text that ends a note or a description of several lines.
    for number, line in enumerate(text.split("\n")[headers[0] :], headers[0] + 1):
        line = re.sub(r"(?<=\s)%%.*", "", line.strip()).strip()
        if line.startswith(("```", "~~~")):
            break
        if closing:
            closing = "" if line.endswith(closing) else closing
        elif re.fullmatch(r"note (?:left|right) of [^:]+", line):
            closing = "end note"
        elif re.fullmatch(r"accDescr\s*\{[^}]*", line):
            closing = "}"
        elif line:
            yield number, line
    if closing:
        raise source.error(f"a note or a description lacks its closing `{closing}`.")


def _as_dot(text: str) -> str:
    """Mermaid's entities lack the `&` of DOT's, and its lines end with `<br>`."""
    text = re.sub(r"&?#(\d+|[a-z]+);", lambda m: f"&{'#' if m[1].isdigit() else ''}{m[1]};", text)
    return re.sub(r"(?i)<br ?/?>", "\n", text).strip()


def write(machine: Listed, target: Target) -> str:
    """One arrow for each pair of states, because Mermaid draws only one loop on a state."""
    diagram = plain_diagram(machine, cubes=True)
    diagram.require_targets()
    if MISSING in diagram.outputs or None in diagram.output_texts:
        raise Unfit("cannot hold don't-cares. Use .json, or settle them with --fill.")
    # There is an output's text for each edge of a Mealy machine, and otherwise for each state.
    outputs = spelled(diagram.outputs, [_escaped(text or "") for text in diagram.output_texts])
    ids, declarations = _declared(diagram, outputs)
    symbols = list(map(_escaped, diagram.edges.symbols))
    is_mealy, arrows = machine.outputs_on_transitions, defaultdict[str, list[str]](list)
    for edge, (start, symbol, end) in enumerate(diagram.moves(symbols, silent="ε")):
        label = f"{symbol} / {outputs[edge]}" if is_mealy else symbol
        arrows[f"{ids[start]} --> {ids[end]}"].append(label)
    alphabet = "" if has_sets(machine.symbols, Cube) else f' alphabet="{",".join(symbols)}"'
    lines = [f"%% dmmkit kind={diagram.kind}{alphabet}", "direction LR", *declarations]
    lines += [f"[*] --> {ids[start]}" for start in diagram.starts]
    lines += [f"{ends}: {('<br>' if is_mealy else ', ').join(on)}" for ends, on in arrows.items()]
    if machine.is_acceptor:
        lines += [f"{ids[state]} --> [*]" for state, bit in enumerate(outputs) if bit == "1"]
    text = "stateDiagram-v2\n" + "".join(f"    {line}\n" for line in lines)
    return f"```mermaid\n{text}```\n" if target.path.suffix.lower() == ".md" else text


def _declared(diagram: Diagram, outputs: list[str]) -> tuple[list[str], list[str]]:
    """Each state's identifier, and any lines that it takes to declare the states in order."""
    texts = list(map(_escaped, diagram.names))
    if diagram.kind == "moore":
        texts = [f"{name} / {output}" for name, output in zip(texts, outputs, strict=True)]
    elif all(re.fullmatch(r"\w+", text) and not _KEYWORDS.fullmatch(text) for text in texts):
        # The names can be the identifiers. A reader orders the states by their first mention.
        ends = (end for a, _, b in diagram.moves() for end in (a, b))
        is_in_order = [*dict.fromkeys([*diagram.starts, *ends])] == [*range(len(texts))]
        return texts, [] if is_in_order else texts
    ids = [f"s{state}" for state in range(len(texts))]
    return ids, [f'state "{text}" as {key}' for key, text in zip(ids, texts, strict=True)]


def _escaped(text: str) -> str:
    """Text that neither Mermaid, nor the Markdown in its labels, nor our reader takes for more."""
    if isinstance(text, Cube):
        return text
    # Mermaid finds `direction LR` anywhere on a line, and a line may end in that first word.
    special = r"""(?x) [^\w .+=!?'()\[\]-]  # Any sign but these.
        | (?<=\])\( | (?<=\[)\[ | -(?=-)    # The pairs `](`, `[[` and `--`.
        | ^[ _+-] | [ _]$ | (?<=\ )_        # Outer blanks, and Markdown's bullets and emphasis.
        | (?<=directio)n"""
    if is_empty_word(text):  # A symbol such as `ε` must not be read back as the empty word.
        special = "^."
    elif not text.strip("01-"):  # These dashes are no don't-cares.
        special = "-"
    return re.sub(special, lambda found: f"#{ord(found[0])};", text, flags=re.IGNORECASE)
