"""The texts by which a diagram may show a design's wires, such as `full` or `count == limit`.

A *net* is a wire of one bit, known by its number. One that the source names is shown by its name.
The other texts are those of *tests*: operators such as `==`, with a result of one bit and a wider
operand. They come from the listing that Yosys makes before it turns arithmetic into gates, in which
a *cell* is one operator on whole words, with the operands A and B and the result Y.

A comparison of simple operands is worded from its cell, with the values of its constants. Any other
test is quoted from the source. No behaviour depends on these texts.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from dmmkit.automata.design import word_names, words_of
from dmmkit.formats.hdl.graph import Graph
from dmmkit.formats.hdl.quotations import quotations
from dmmkit.formats.hdl.wires import Bit, Json, by_preference, named_bits, parameter_value

COMPARISONS = {"$eq": "==", "$ne": "!=", "$lt": "<", "$le": "<=", "$gt": ">", "$ge": ">="}
# These have no B. They compare A with 0 or, for $reduce_and, with all ones.
COMPARISONS |= {"$logic_not": "==", "$reduce_bool": "!=", "$reduce_or": "!=", "$reduce_and": "=="}
_ARITHMETIC = {"$add": "+", "$sub": "-", "$mul": "*", "$and": "&", "$or": "|", "$xor": "^"}
# Yosys's name for the value of a variable, or of a function, at some point of an `always` block.
_PASSING_VALUE = re.compile(r"\$\d+\\(\w+)(\$func\$.*\$result)?\[")
_MOST_JOINED = 4  # A concatenation of more words would not fit on an edge.
_WIDE = 8  # From this many bits, half of a comparison's text says more than its gates would.
_DEEPEST = 3  # A comparison with more operators inside one another would not fit on an edge.


def condition_texts(
    gates: Json, words: Json, graph: Graph, file_texts: Mapping[str, str]
) -> dict[int, str]:
    """Find texts for nets of the listing `gates`.

    `words` is the listing of whole operators, and `file_texts` has the files that Yosys read.
    """
    wording, texts = _Wording(gates, words, graph), {}
    tests = list(filter(_is_test, words["cells"].values()))
    for cell, quotation in zip(tests, quotations(tests, file_texts), strict=True):
        worded = wording.operation(cell, _DEEPEST) if cell["type"] in COMPARISONS else ""
        if text := (worded if worded and "…" not in worded else quotation or worded):
            texts[wording.gate_nets.get(cell["connections"]["Y"][0])] = text
    for name, wire in reversed(by_preference(gates).items()):
        if len(wire["bits"]) == 1:
            texts[wire["bits"][0]] = name
    return {net: text for net, text in texts.items() if isinstance(net, int)}


def _is_test(cell: Json) -> bool:
    pins = cell["connections"]
    is_wide = any(len(_significant(pins.get(pin, ()))) > 1 for pin in "AB")
    # A multiplexer's B has all its cases, and its place in the source is a whole statement.
    return is_wide and len(pins.get("Y", ())) == 1 and cell["type"] != "$pmux"


class _Wording:
    """Writes cells as text, by finding the named wires that hold their operands."""

    def __init__(self, gates: Json, words: Json, graph: Graph) -> None:
        self.wires, self.names = gates["netnames"], graph.names
        self.value_names = {
            (word.name, str(value)): name
            for word in graph.registers
            for value, name in word.values.items()
        }
        self.gate_nets: dict[Bit, int] = {}
        """For each net of `words`, its number in `gates`. The two share only the wires' names."""
        for name in words["netnames"].keys() & self.wires.keys():
            pairs = zip(words["netnames"][name]["bits"], self.wires[name]["bits"], strict=False)
            self.gate_nets |= dict(pairs)
        self.whole = {
            _significant(wire["bits"]): name
            for name, wire in reversed(by_preference(words).items())
            if parameter_value(wire) is None
        }
        self.results = {
            _unextended(cell["connections"]["Y"]): cell
            for cell in words["cells"].values()
            if cell["type"] in _ARITHMETIC
        }
        # A register's name stands for its present value, and so for none on the way to its next.
        kept = {word.name for word in graph.registers} - graph.temporaries
        registers = {name.rpartition(".")[2] for name in kept}
        self.passing = {
            _significant(wire["bits"]): found[1] + ("()" if found[2] else "")
            for name, wire in words["netnames"].items()
            if (found := _PASSING_VALUE.match(name)) and found[1] not in registers
        }

    def operation(self, cell: Json, depth: int) -> str:
        """Write a cell as text, such as `count + 1`, or return "" if it has no short one."""
        pins, kind = cell["connections"], cell["type"]
        if not depth or max(len(_significant(pins.get(pin, ()))) for pin in "AB") < 2:
            return ""
        implied = 2 ** len(pins["A"]) - 1 if kind == "$reduce_and" else 0
        left, right = (self._operand(cell, p, depth) if p in pins else str(implied) for p in "AB")
        if kind in COMPARISONS and len(pins["A"]) >= _WIDE and (left + right)[:1].isalpha():
            left, right = left or "…", right or "…"
        right = self.value_names.get((left, right), right)  # As in `state == IDLE`.
        return f"{left} {(COMPARISONS | _ARITHMETIC)[kind]} {right}" if left and right else ""

    def _operand(self, cell: Json, pin: str, depth: int) -> str:
        """A number, a word, a slice of one, or arithmetic on those."""
        given = cell["connections"][pin]
        has_sign = given[-1] != "0" and "1" in cell["parameters"][f"{pin}_SIGNED"]
        if all(bit in ("0", "1") for bit in given):
            return str(int("".join(given[::-1]), 2) - (has_sign << len(given)))
        bits = _unextended(given) if has_sign else _significant(given)
        if bits not in self.whole and (result := self.results.get(_unextended(given))):
            text = self.operation(result, depth - 1)
            return text and f"({text})"
        text = self.whole.get(bits) or self._joined(bits) or self.passing.get(bits, "")
        is_cast = text and has_sign and not self.wires.get(text, {}).get("signed")
        return f"$signed({text})" if is_cast else text

    def _joined(self, bits: Sequence[Bit]) -> str:
        """A slice of a word, or a concatenation of a few slices and constants."""
        names = [
            str(bit) if bit in ("0", "1") else self.names.get(self.gate_nets.get(bit, 0), "")
            for bit in reversed(bits)
        ]
        runs = groupby(names, lambda name: name in ("0", "1") or name.rpartition("[")[0] or name)
        parts = [self._slice(list(run)) for _, run in runs]
        if not (all(names) and all(parts)) or len(parts) > _MOST_JOINED:
            return ""
        return parts[0] if len(parts) == 1 else f"{{{','.join(parts)}}}"

    def _slice(self, names: list[str]) -> str:
        """Write neighbouring bits of one word, or of a constant. Other bits give ""."""
        if names[0] in ("0", "1"):
            return f"{len(names)}'b{''.join(names)}"
        word = words_of(names)[0].name
        every = list(named_bits(word, self.wires[word])) if word in self.wires else []
        if names == every:
            return word
        return word_names(names)[0] if f" {' '.join(names)} " in f" {' '.join(every)} " else ""


def _unextended(bits: Sequence[Bit]) -> tuple[Bit, ...]:
    """A word's bits without the zeros, or the copies of its sign, that extend it."""
    kept = list(_significant(bits))
    while len(kept) > 1 and kept[-1] == kept[-2]:
        kept.pop()
    return tuple(kept)


def _significant(bits: Sequence[Bit]) -> tuple[Bit, ...]:
    """A word's bits without the zeros that extend it."""
    kept = list(bits)
    while len(kept) > 1 and kept[-1] == "0":
        kept.pop()
    return tuple(kept)
