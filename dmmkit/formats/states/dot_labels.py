"""What the labels of a drawn automaton say: symbols, outputs, or several of them at once."""

import re

from dmmkit.formats.states.dot_text import unescape
from dmmkit.formats.text.labels import is_empty_word, listed_characters, ranges_among

Move = tuple[str, str]
"""An input symbol and, in a Mealy machine, its output with its escapes still in it."""

_BREAK = re.compile(r"\\[nlr]|\n")
_SIGN = re.compile(r"\\.|.", re.DOTALL)
_VALUE = re.compile(r"(\w+) ?= ?([01]+)")
_PROBABILITY = re.compile(r":\s*(?:[01]|[01]?\.[0-9]+|[0-9.]+e-[0-9]+)\Z")


def moves(labels: list[str], kind: str, alphabet: set[str], generated: bool) -> list[list[Move]]:
    """The moves that each label lists; none if it cannot be read.

    People list symbols with commas, but the symbols in a `generated` file, one that a learning
    library wrote, may hold commas of their own. There a list needs symbols that are seen elsewhere.
    """
    lines = [_lines(label) for label in labels]
    flat = [line for found in lines for line in found]
    spaced = not alphabet and all(" / " in line for line in flat)
    slash = " / " if spaced else "/"
    alone = {line.partition(slash)[0].strip() for line in flat} if kind == "mealy" else set(flat)

    def is_list(parts: list[str], by_hand: bool) -> bool:
        short = all(len(part) == 1 or unescape(part) in alphabet for part in parts)
        return all(parts) and (by_hand or short or not alone.isdisjoint(parts[1:]))

    def symbols(text: str) -> list[str]:
        if not (generated or alphabet) and (characters := listed_characters(text)):
            return characters
        parts = [text] if unescape(text) in alphabet else _split(text)
        listed = is_list(parts, kind != "mealy" and not generated) or parts[0] in alone
        return parts if listed and all(parts) else [text]

    def mealy_moves(lines: list[str]) -> list[Move]:
        if not all(slash in line for line in lines):
            lines = ["\n".join(lines)]  # One move, on several lines.
        found = []
        for line in lines:
            pairs = [part.partition(slash) for part in ([line] if alphabet else _split(line))]
            if not is_list([pair[1] and pair[0].strip() for pair in pairs], not generated):
                pairs = [line.partition(slash)]
            for inputs, separator, output in pairs:
                if not separator or not inputs.strip():
                    return []
                found += [(unescape(s), output.strip()) for s in symbols(inputs.strip())]
        return found

    def symbol(text: str) -> str:
        """`&epsilon;` is the empty word too, but an escape of a declared symbol is that symbol."""
        plain = unescape(text)
        if not alphabet and (quoted := re.fullmatch(r"""(['"])(.)\1""", plain)):
            return quoted[2]
        literal = kind == "moore" or (plain in alphabet and (kind == "dfa" or plain != text))
        return "" if is_empty_word(plain) and not literal else plain

    def acceptor_moves(lines: list[str]) -> list[Move]:
        parts = (symbols(line.removesuffix(",") if len(lines) > 1 else line) for line in lines)
        return [(symbol(text), "") for each in parts for text in each]

    found = list(map(mealy_moves if kind == "mealy" else acceptor_moves, lines))
    # Where every label is a value of one signal, as in `x=0`, the values are the symbols.
    texts = {text: _VALUE.fullmatch(text) for each in found for text, _ in each}
    if not (alphabet or generated) and len({v and v[1] for v in texts.values()}) == 1:
        values = {text: value[2] if value else text for text, value in texts.items()}
        found = [[(values[text], out) for text, out in each] for each in found]
    spans = {} if alphabet else ranges_among(text for each in found for text, _ in each)
    return [[(s, out) for text, out in each for s in spans.get(text, [text])] for each in found]


def _lines(label: str) -> list[str]:
    if "\\" in label or "\n" in label:
        marked = _SIGN.sub(lambda sign: "\0" if _BREAK.fullmatch(sign[0]) else sign[0], label)
        return [line.strip() for line in marked.split("\0") if line.strip()]
    return [label.strip()] if label.strip() else []


def _split(text: str) -> list[str]:
    """Cut at each comma that is outside brackets."""
    if "," not in text:
        return [text]
    cuts, depth = [-1], 0
    for position, sign in enumerate(text):
        depth = max(0, depth + (sign in "([{<") - (sign in ")]}>"))
        if sign == "," and not depth:
            cuts.append(position)
    parts = [text[a + 1 : b].strip() for a, b in zip(cuts, [*cuts[1:], len(text)], strict=True)]
    # Brackets can be symbols too, as in "(, )".
    singles = [part.strip() for part in text.split(",")]
    return singles if all(len(unescape(part)) == 1 for part in singles) else parts


def name_and_output(label: str, separators: str = "|/\n") -> tuple[str, str] | None:
    """The halves of a Moore state's label: `s0|1`, `{ A | 0 }` or `0 / a`.

    The output keeps its escapes.
    """
    label = "\n".join(_lines(label))
    if label.startswith("{") and label.endswith("}") and "|" in label:
        label = label[1:-1]
    present = [separator for separator in separators if separator in label]
    if not present:
        return None
    spaced_first = " / " in label.partition(present[0])[0] + present[0] + " "
    name, _, output = label.partition(" / " if spaced_first and " / " in label else present[0])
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
        if weights != {"0", "1"} and weights != {"0"}:
            return (
                "the edge labels end in probabilities, as in a Markov decision process (MDP). "
                "Probabilistic machines are not read."
            )
    if any(re.search(r" / (?:push|pop)\(", label) for label in labels):
        return "the edges push and pop a stack. Pushdown automata are not read."
    return None
