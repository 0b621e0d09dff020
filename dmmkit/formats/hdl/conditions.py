"""The texts by which a diagram may show a design's wires, such as `full` or `count == limit`.

A *net* is a wire of one bit, known by its number. One that the source names is shown by its name.
The other texts are those of *tests*: operators such as `==`, with a result of one bit and a wider
operand. They come from the listing that Yosys makes before it turns arithmetic into gates, in which
a *cell* is one operator on whole words, with the operands A and B and the result Y. An operand is
a list of nets and constant digits, from the least significant.

A comparison of named words and numbers is worded from its cell. Any other test is quoted from the
source, whose widths and signs then stay as they were. No behaviour depends on these texts.
"""

from collections.abc import Sequence
from itertools import groupby

from dmmkit.automata.design import word_names, words_of
from dmmkit.formats.hdl import source_text
from dmmkit.formats.hdl.graph import Graph
from dmmkit.formats.hdl.quotations import quotations
from dmmkit.formats.hdl.sources import Sources
from dmmkit.formats.hdl.wires import Bit, Json, by_preference, named_bits, parameter_value

_COMPARISONS = {"$eq": "==", "$ne": "!=", "$lt": "<", "$le": "<=", "$gt": ">", "$ge": ">="}
# These have no B. They compare A with 0 or, for $reduce_and, with all ones.
_COMPARISONS |= {"$logic_not": "==", "$reduce_bool": "!=", "$reduce_or": "!=", "$reduce_and": "=="}
_MOST_JOINED = 4  # A concatenation of more words would not fit on an edge.
_WIDE = 8  # From this many bits, half of a comparison's text says more than its gates would.


def condition_texts(gates: Json, words: Json, graph: Graph, sources: Sources) -> dict[int, str]:
    """Find texts for the nets of `gates`, Yosys's JSON of gates. `words` is that of whole cells."""
    wires = by_preference(gates)  # It maps the source's names to wires, with the best name first.
    # slang, the SystemVerilog reader, makes one word of an array, and numbers its bits anew.
    array_names = source_text.array_names(sources.text)
    arrays = [name for name in wires if name.rpartition(".")[2] in array_names]
    texts: dict[Bit, str] = {
        net: f"flattened({name})[{place}]"
        for name in arrays
        for place, net in enumerate(wires[name]["bits"])
        if graph.names.get(net, "").startswith(f"{name}[")
    }
    wording = _Wording(gates, words, graph, unnamed=set(texts))
    tests = list(filter(_is_test, words["cells"].values()))
    for cell, quotation in zip(tests, quotations(tests, sources, graph.module), strict=True):
        worded = wording.comparison(cell) if cell["type"] in _COMPARISONS else ""
        text = worded if worded and "…" not in worded else quotation or worded
        if text and (net := wording.gate_nets.get(cell["connections"]["Y"][0])):
            texts[net] = text
    for name, wire in reversed(wires.items()):  # The best name comes last, and so stays.
        if len(wire["bits"]) == 1:
            texts[wire["bits"][0]] = name
    return {net: text for net, text in texts.items() if isinstance(net, int)}


def _is_test(cell: Json) -> bool:
    pins = cell["connections"]
    is_wide = any(len(_significant(pins.get(pin, ()))) > 1 for pin in "AB")
    # A multiplexer's B has all its cases, and its place in the source is a whole statement.
    return is_wide and len(pins.get("Y", ())) == 1 and cell["type"] != "$pmux"


class _Wording:
    """Writes comparisons as text, by finding the named wires that hold their operands."""

    def __init__(self, gates: Json, words: Json, graph: Graph, unnamed: set[Bit]) -> None:
        self._wires = gates["netnames"]
        self._names = {net: name for net, name in graph.names.items() if net not in unnamed}
        self._value_names = {
            (word.name, str(value)): name
            for word in graph.registers
            for value, name in word.values.items()
        }
        self.gate_nets: dict[Bit, int] = {}
        """For each net of `words`, its number in `gates`. The two share only the wires' names."""
        for name in words["netnames"].keys() & self._wires.keys():
            pairs = zip(words["netnames"][name]["bits"], self._wires[name]["bits"], strict=False)
            self.gate_nets |= dict(pairs)
        self._whole_words = {
            _significant(wire["bits"]): name
            for name, wire in reversed(by_preference(words).items())
            if parameter_value(wire) is None
        }

    def comparison(self, cell: Json) -> str:
        """Write a cell such as `count == 9`, with `…` for one operand that has no name, or ""."""
        pins, sign = cell["connections"], _COMPARISONS[cell["type"]]
        is_signed = "B" in pins and "1" in cell["parameters"]["A_SIGNED"]  # It is binary digits.
        width = len(pins["A"])
        implied = ["1" if cell["type"] == "$reduce_and" else "0"] * width
        operands = pins["A"], pins.get("B", implied)
        left, right = (self._operand(bits, is_signed) for bits in operands)
        # Verilog would take a comparison of signed words and plain numbers for a signed one. For an
        # unsigned cell that is wrong, except in `==` or `!=` with a number that needs no sign bit.
        signals = [text for text in (left, right) if not text.isdecimal()]
        if not is_signed and all(self._is_signed(text) for text in signals):
            top_bits = {bits[width - 1] for bits in operands if len(bits) >= width}
            if sign not in ("==", "!=") or len(signals) > 1 or "1" in top_bits:
                return ""
        if width >= _WIDE and (left + right)[:1].isalpha():  # One side at least is named.
            left, right = left or "…", right or "…"
        right = self._value_names.get((left, right), right)  # As in `state == IDLE`.
        return f"{left} {sign} {right}" if left and right else ""

    def _is_signed(self, name: str) -> bool:
        return bool(self._wires.get(name, {}).get("signed"))

    def _operand(self, bits: Sequence[Bit], is_signed: bool) -> str:
        """A number, a word, a slice of one or a concatenation, or else ""."""
        if all(bit in ("0", "1") for bit in bits):
            value = int("".join(map(str, reversed(bits))), 2)
            return str(value - 2 ** len(bits) if is_signed and bits[-1] == "1" else value)
        if is_signed:  # Only a word that is declared as signed reads so in a text.
            name = self._whole_words.get(_significant(bits, is_signed=True), "")
            return name if self._is_signed(name) else ""
        return self._whole_words.get(_significant(bits)) or self._joined(_significant(bits))

    def _joined(self, bits: Sequence[Bit]) -> str:
        """A slice of a word, or a concatenation of a few slices and constants."""
        names = [
            str(bit) if bit in ("0", "1") else self._names.get(self.gate_nets.get(bit, 0), "")
            for bit in reversed(bits)
        ]
        # A run is of constant digits, or of bits of one word.
        runs = groupby(names, lambda name: name in ("0", "1") or name.rpartition("[")[0] or name)
        parts = [self._slice(list(run)) for _, run in runs] if all(names) else [""]
        if not all(parts) or len(parts) > _MOST_JOINED:
            return ""
        return parts[0] if len(parts) == 1 else f"{{{','.join(parts)}}}"

    def _slice(self, names: list[str]) -> str:
        """Write neighbouring bits of one word, or of a constant. Other bits give ""."""
        if names[0] in ("0", "1"):
            return f"{len(names)}'b{''.join(names)}"
        word = words_of(names)[0].name
        every = list(named_bits(word, self._wires[word])) if word in self._wires else []
        if names == every:
            return word
        return word_names(names)[0] if f" {' '.join(names)} " in f" {' '.join(every)} " else ""


def _significant(bits: Sequence[Bit], is_signed: bool = False) -> tuple[Bit, ...]:
    """A word's bits without those that extend it: zeros or, if it is signed, copies of its sign."""
    kept = list(bits)
    while len(kept) > 1 and kept[-1] == (kept[-2] if is_signed else "0"):
        kept.pop()
    return tuple(kept)
