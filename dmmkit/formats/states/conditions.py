"""Transitions that are labelled with conditions on named signals, such as `go & ~ack` or `en=1`.

Each signal is one bit of the machine's input, in the order in which the file first names them, and
each condition becomes cubes of those bits. `else` is whatever a state's other conditions leave.
"""

import re
from collections.abc import Collection, Sequence

from dmmkit.data.symbol_sets import Cube
from dmmkit.errors import FormulaError
from dmmkit.formats.states.edge_labels import UnclearLabel

_SIGNAL = r"[^\W\d]\w*(?:\[[0-9]+\])?"
_TEST = rf"({_SIGNAL})\s*(==?|!=)\s*(?:1'b)?([01])\b"
_TESTS = re.compile(rf"{_TEST}(?:\s*,?\s*{_TEST})*")  # A comma or a space between them is "and".
_OPERATOR = re.compile(
    r"[\w)]\s*(?:&&|\|\||\s&\s|&\s*[~!]|[∧∨]|\sand\snot\s)\s*[\w~!¬(]", re.IGNORECASE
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

    taps = {name: f"u{delay}" for delay, name in enumerate(reversed(signals))}

    def test(found: re.Match[str]) -> str:
        return f" {'~' * ((found[2] == '!=') == (found[3] == '1'))}{found[1]} "

    def meaning(label: str) -> bdd.Bdd:
        text = re.sub(_TEST, test, label.replace(",", " ") if _TESTS.fullmatch(label) else label)
        if label.lower() in _ALWAYS:
            return bdd.constant(True)
        try:
            # These signs would compare or index words, or list events, in an engineer's label.
            if not re.search(r"[=<>,;]|\b[0-9]+\b(?!\])|(?<![\w\]])\[|[\w\]]\(", text):
                function = parse(
                    re.sub(_SIGNAL, lambda n: taps.get(n[0], n[0]), text)
                ).as_function()
                if function is not None:
                    return function.root
        except FormulaError:
            pass
        raise UnclearLabel(label, "is no condition on signals of one bit, such as `go & ~ack`.")

    with bdd.limited():
        found = {each: meaning(each) for each in labels if each and each.lower() not in _REST}
        found[""] = bdd.constant(False)
        rests = dict.fromkeys(sources, bdd.constant(True))
        for source, label in zip(sources, labels, strict=True):
            rests[source] &= ~found.get(label, found[""])
        roots = (found.get(each, rests[s]) for s, each in zip(sources, labels, strict=True))
        covers = (two_level.shortest_cover(root, None, len(signals)) for root in roots)
        return [list(map(Cube, cover.cubes)) for cover in covers]
