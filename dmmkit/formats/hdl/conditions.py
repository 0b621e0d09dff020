"""The texts by which a diagram may show a design's wires, such as `full` or `count == limit`.

A wire of one bit that the source names is shown by its name. A comparison's text comes from the
listing that Yosys makes before it turns arithmetic into gates, in which a *cell* is one operator
on whole words, with the operands A and B and the result Y. No behaviour depends on these texts.
"""

import re
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from operator import sub

from dmmkit.automata.design import word_names, words_of
from dmmkit.formats.hdl.graph import Graph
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


def condition_texts(gates: Json, words: Json, graph: Graph) -> dict[int, str]:
    """Find texts for nets of the listing `gates`. `words` is the listing of whole operators."""
    wording, texts = _Wording(gates, words, graph), {}
    for cell in words["cells"].values():
        if cell["type"] in COMPARISONS and (text := wording.operation(cell, _DEEPEST)):
            texts[wording.gate_nets.get(cell["connections"]["Y"][0])] = text
    for name, wire in reversed(by_preference(gates).items()):
        if len(wire["bits"]) == 1:
            texts[wire["bits"][0]] = name
    return {net: text for net, text in texts.items() if isinstance(net, int)}


class _Wording:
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
            _significant(wire["bits"]): found[1] + ("()" if found[2] else "")
            for name, wire in words["netnames"].items()
            if (found := _PASSING_VALUE.match(name))
        }
        self.whole |= {
            _significant(wire["bits"]): name
            for name, wire in reversed(by_preference(words).items())
            if parameter_value(wire) is None
        }
        self.results = {
            _significant(cell["connections"]["Y"]): cell
            for cell in words["cells"].values()
            if cell["type"] in _ARITHMETIC
        }

    def operation(self, cell: Json, depth: int) -> str:
        """Write a cell as text, such as `count + 1`, or return "" if it has no short one."""
        pins, kind = cell["connections"], cell["type"]
        if not depth or max(len(_significant(pins.get(pin, ()))) for pin in "AB") < 2:
            return ""
        implied = 2 ** len(pins["A"]) - 1 if kind == "$reduce_and" else 0
        left, right = (self._operand(cell, p, depth) if p in pins else str(implied) for p in "AB")
        if kind in COMPARISONS and len(pins["A"]) >= _WIDE and (left or right):
            left, right = left or "…", right or "…"
        right = self.value_names.get((left, right), right)  # As in `state == IDLE`.
        return f"{left} {(COMPARISONS | _ARITHMETIC)[kind]} {right}" if left and right else ""

    def _operand(self, cell: Json, pin: str, depth: int) -> str:
        """A number, a word, a slice of one, or arithmetic on those."""
        given = cell["connections"][pin]
        if all(bit in ("0", "1") for bit in given):
            is_negative = given[-1] == "1" and "1" in cell["parameters"][f"{pin}_SIGNED"]
            return str(int("".join(given[::-1]), 2) - (is_negative << len(given)))
        return self._word(_significant(given), depth)

    def _word(self, bits: tuple[Bit, ...], depth: int) -> str:
        if bits in self.whole:
            return self.whole[bits]
        if bits in self.results:
            text = self.operation(self.results[bits], depth - 1)
            return text and f"({text})"
        if (
            bits[0] == "0" and bits[-1] != "0"
        ):  # Yosys turns a product with a power of two into these low zeros.
            shift = next(at for at, bit in enumerate(bits) if bit != "0")
            text = self._word(bits[shift:], depth)
            return text and f"({text} << {shift})"
        names = [self.names.get(self.gate_nets.get(bit, 0), "") for bit in reversed(bits)]
        runs = [len(list(run)) for _, run in groupby(names, lambda n: n.rpartition("[")[0] or n)]
        if 1 < len(runs) <= _MOST_JOINED:
            ends = pairwise(accumulate(runs, sub, initial=len(bits)))
            parts = [self._word(bits[low:high], depth) for high, low in ends]
            return f"{{{','.join(parts)}}}" if all(parts) else ""
        word = words_of(names)[0].name
        whole = " ".join(named_bits(word, self.wires[word])) if word in self.wires else ""
        return word_names(names)[0] if all(names) and " ".join(names) in whole else ""


def _significant(bits: Sequence[Bit]) -> tuple[Bit, ...]:
    """A word's bits without those that extend it: zeros, or copies of its sign."""
    kept = list(bits)
    while len(kept) > 1 and kept[-1] in ("0", kept[-2]):
        kept.pop()
    return tuple(kept)
