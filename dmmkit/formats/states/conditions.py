"""Transitions that are labelled with conditions on named signals, such as `go & ~ack` or `en=1`.

Each signal is one bit of the machine's input, in the order in which the file first names them, and
each condition becomes *cubes*: patterns of those bits such as `1-0`, with a dash for either value.
`else` is whatever a state's other conditions leave.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from dmmkit.data.symbol_sets import Cube
from dmmkit.errors import FormulaError
from dmmkit.formats.states.edge_labels import UnclearLabel

_SIGNAL = r"[^\W\d]\w*(?:\[[0-9]+\])?"
_TEST = rf"({_SIGNAL})\s*(==?|!=)\s*(?:1'b)?([01])\b"  # As in `en=1` and `en != 1'b0`.
_TESTS = re.compile(rf"{_TEST}(?:\s*,?\s*{_TEST})*")  # A comma or a space between them is "and".
_OPERATOR = re.compile(
    r"[\w)]\s*(?:&&|\|\||\s&\s|&\s*[~!]|[∧∨]|\sand\snot\s)\s*[\w~!¬(]", re.IGNORECASE
)
_NOT_BOOLEAN = re.compile(
    r"""(?x) [=<>,;]     # A comparison, or a list of events.
    | \b[0-9]+\b(?!\])   # A number that is no bit's index.
    | (?<![\w\]])\[      # A bracket that follows no name.
    | [\w\]]\(           # A call."""
)
_ALWAYS = ("1", "-", "*", "always", "any", "true")
_REST = ("else", "otherwise", "default")
_WORDS = ("and", "or", "not", "xor")


def are_conditions(labels: Collection[str]) -> bool:
    """Whether labels join signals with operators, negate one, or give values to several."""
    negated = (re.fullmatch(rf"(?:[~!¬]|not )\s*({_SIGNAL})", label) for label in labels)
    if any(map(_OPERATOR.search, labels)) or any(n and n[1] in labels for n in negated):
        return True
    tests = [label for label in labels if label.lower() not in (*_ALWAYS, *_REST)]
    return all(map(_TESTS.fullmatch, tests)) and len(signals_of(tests)) > 1


def signals_of(labels: Collection[str]) -> list[str]:
    texts = (label.replace("1'b", "") for label in labels if label.lower() not in _ALWAYS + _REST)
    names = dict.fromkeys(name for text in texts for name in re.findall(_SIGNAL, text))
    return [name for name in names if name.lower() not in _WORDS]


def cubes_of(
    sources: Sequence[int], labels: Sequence[str], signals: Sequence[str]
) -> list[list[str]]:
    """The cubes of each edge, given its source state and its label. This raises `UnclearLabel`."""
    from dmmkit.logic import bdd, two_level  # Most tables have no conditions, and need no BDDs.
    from dmmkit.logic.syntax.parser import parse

    # The parser's variables are u0, u1 and so on, of which u0 is the last bit of a cube.
    variables = {name: f"u{number}" for number, name in enumerate(reversed(signals))}

    def as_literal(test: re.Match[str]) -> str:
        signal, comparison, bit = test.groups()
        is_high = bit == ("0" if comparison == "!=" else "1")
        return f" {signal} " if is_high else f" ~{signal} "

    def meaning(label: str) -> bdd.Bdd:
        if label.lower() in _ALWAYS:
            return bdd.constant(True)
        text = label.replace(",", " ") if _TESTS.fullmatch(label) else label
        text = re.sub(_TEST, as_literal, text)
        if not _NOT_BOOLEAN.search(text):
            formula = re.sub(_SIGNAL, lambda name: variables.get(name[0], name[0]), text)
            with suppress(FormulaError):
                if (function := parse(formula).as_function()) is not None:
                    return function.root
        raise UnclearLabel(label, "is no condition on signals of one bit, such as `go & ~ack`.")

    with bdd.limited():
        found = {each: meaning(each) for each in labels if each and each.lower() not in _REST}
        found[""] = bdd.constant(False)  # An edge with no label is never taken.
        rests = dict.fromkeys(sources, bdd.constant(True))  # What `else` means in each state.
        for state, label in zip(sources, labels, strict=True):
            if label in found:
                rests[state] &= ~found[label]
        roots = (found.get(each, rests[state]) for state, each in zip(sources, labels, strict=True))
        covers = (two_level.shortest_cover(root, free=None, width=len(signals)) for root in roots)
        return [list(map(Cube, cover.cubes)) for cover in covers]
