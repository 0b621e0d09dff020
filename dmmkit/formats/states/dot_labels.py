"""How a drawn automaton lays out its labels: several lines, `input/output` and `state|output`.

This file takes a DOT label apart. Which symbols the input part stands for is decided as in every
other format, by `edge_labels`. Texts keep their DOT escapes until then, because an escaped comma or
slash belongs to a symbol.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from dmmkit.formats.states.dot_text import unescape
from dmmkit.formats.states.edge_labels import listed, split_outside_brackets

_ESCAPE_OR_CHARACTER = re.compile(r"\\.|.", re.DOTALL)
_LINE_BREAKS = (r"\n", r"\l", r"\r", "\n")
_PROBABILITY = re.compile(r":\s*(?:[01]|[01]?\.[0-9]+|[0-9.]+e-[0-9]+)\Z")


class Entry(NamedTuple):
    """One part of an edge's label: its inputs and, in a Mealy machine, their output."""

    inputs: str
    output: str = ""


def symbol_entries(label: str) -> list[Entry]:
    """The entries on an edge without outputs: one for each line, which may end in a comma."""
    lines = _lines(label)
    if len(lines) > 1:
        lines = [line.removesuffix(",") or line for line in lines]
    return [Entry(line) for line in lines]


def mealy_entries(
    labels: Collection[str], declared: Collection[str], generated: bool
) -> dict[str, list[Entry]]:
    """The entries of each label of a Mealy machine; none for a label that is not `input/output`.

    People write `a/0, b/1` for two transitions. In a file that a learning library `generated`, an
    output may hold commas and slashes of its own, as in `Hello / Hello, Done / Closed`. There, a
    label holds several transitions only if their inputs are single characters or occur elsewhere.
    If the file has `declared` its input symbols, each line of a label is one transition.
    """
    lines = {label: _lines(label) for label in labels}
    all_lines = [line for found in lines.values() for line in found]
    # Where every label has a slash between blanks, a bare slash is part of a symbol: `GET /a / ok`.
    slash = " / " if not declared and all(" / " in line for line in all_lines) else "/"
    first_inputs = {line.partition(slash)[0].strip() for line in all_lines}

    def transitions(line: str) -> list[str]:
        parts = [line] if declared else split_outside_brackets(line, ",")
        if not all(slash in part for part in parts):
            return [line]
        inputs = [part.partition(slash)[0].strip() for part in parts]
        is_list = not generated or _are_symbols(inputs, first_inputs)
        return parts if is_list and all(inputs) else [line]

    def entries(label_lines: list[str]) -> list[Entry]:
        if not all(slash in line for line in label_lines):
            label_lines = ["\n".join(label_lines)]  # One transition runs over several lines.
        halves = [part.partition(slash) for line in label_lines for part in transitions(line)]
        if not all(inputs.strip() and separator for inputs, separator, _ in halves):
            return []
        return [Entry(inputs.strip(), output.strip()) for inputs, _, output in halves]

    return {label: entries(found) for label, found in lines.items()}


def doubtful_list(inputs: Collection[str]) -> str | None:
    """Find a text such as `up,down`: one symbol to a learning library, and two to a person."""
    for text in inputs:
        members = listed(text, unescape=unescape)
        if " " not in text and len(members) > 1 and not _are_symbols(members, inputs):
            return text
    return None


def _are_symbols(members: list[str], seen_alone: Collection[str]) -> bool:
    """Whether the members of what may be a list are surely symbols, each by itself."""
    are_characters = all(len(unescape(member)) == 1 for member in members)
    return are_characters or any(member in seen_alone for member in members[1:])


def _lines(label: str) -> list[str]:
    """The lines that Graphviz shows, stripped, without the empty ones."""
    lines = [label]
    if "\\" in label or "\n" in label:  # Go by tokens, since `\\n` is a backslash and an n.
        tokens = _ESCAPE_OR_CHARACTER.findall(label)
        lines = "".join("\0" if token in _LINE_BREAKS else token for token in tokens).split("\0")
    return [line.strip() for line in lines if line.strip()]


def name_and_output(label: str, separators: str = "|/\n") -> tuple[str, str] | None:
    """The halves of a Moore state's label, such as `s0|1`, `{ A | 0 }` or `0 / a`, if it has two.

    The label is cut at the first of the `separators` that it holds, unless a slash between blanks
    comes before that. The output keeps its escapes.
    """
    label = "\n".join(_lines(label))
    if label.startswith("{") and label.endswith("}") and "|" in label:
        label = label[1:-1]
    separator = next((each for each in separators if each in label), None)
    if separator is None:
        return None
    if 0 <= label.find(" / ") < label.find(separator):
        separator = " / "
    name, _, output = label.partition(separator)
    return unescape(name.strip()), output.strip()


def with_slash(label: str) -> str | None:
    """`inputs / output` for a label with its inputs above its output, as LearnLib's HTML has it."""
    lines = label.split("\n")
    if len(lines) != 2 or "/" in lines[0]:
        return None
    return "\n".join(f"{each.strip()} / {lines[1]}" for each in lines[0].split(" | "))


def other_model(labels: list[str]) -> str | None:
    """Why these edge labels are not a finite automaton's, if they are another model's."""
    if labels and all(_PROBABILITY.search(label) for label in labels):
        weights = {label.rpartition(":")[2].strip() for label in labels}
        if weights not in ({"0", "1"}, {"0"}):  # Those are bits, and cannot be probabilities.
            return (
                "the edge labels end in probabilities, as in a Markov decision process (MDP). "
                "Probabilistic machines are not read."
            )
    if any(re.search(r" / (?:push|pop)\(", label) for label in labels):
        return "the edges push and pop a stack. Pushdown automata are not read."
    return None
