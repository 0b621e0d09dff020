"""Abbadingo samples: `count alphabet-size`, then `label length symbols…` for each string."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from dmmkit import limits
from dmmkit.data import alphabets
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings, check_size, offsets_of
from dmmkit.formats.source import Source, shown
from dmmkit.formats.states.diagram import spelled
from dmmkit.formats.text.fields import Fields, ranked, title_end
from dmmkit.formats.text.labels import label_of
from dmmkit.formats.values import Unfit


def read(source: Source) -> Sample:
    fields = Fields(source, title_end(source.text))
    codes, firsts, widths = fields.codes, fields.firsts[1:], fields.widths[1:]
    if not len(fields.widths) or fields.widths[0] != 2 or codes[:2].min() < 0:
        raise source.error(
            "expected Abbadingo's header: the number of strings and the size of the alphabet.",
            fields.first_line,
        )
    count, n_symbols = codes[:2].tolist()

    def refuse(mask: np.ndarray, cause: Callable[[int], str]) -> None:
        fields.refuse(np.flatnonzero(mask) + 1, lambda row: cause(row - 1))

    refuse(widths < 2, lambda _: "expected a label, a length and that many symbols.")
    refuse(
        codes[firsts + 1] != widths - 2,
        lambda row: (
            f"the length is given as {shown(fields.text(codes[firsts[row] + 1]))}, "
            f"but {widths[row] - 2} symbols follow."
        ),
    )
    if count != len(firsts):
        raise fields.error(f"the header says {count:,} strings, but {len(firsts):,} follow.", 0)
    check_size(count, len(codes) - 2 * count - 2)
    positions, texts = fields.texts(codes[firsts])
    # In this format -1 does not mean false: it marks a test string whose label is withheld.
    values = [None if text == "-1" else label_of(text) for text in texts]
    unknown = np.array([value is None for value in values], bool)[positions]
    withheld = " In this format -1 marks a withheld label." if "-1" in texts else ""
    refuse(unknown, lambda row: f"a label is 1 or 0, not {shown(texts[positions[row]])}.{withheld}")

    is_symbol = np.ones(len(codes), bool)
    is_symbol[fields.firsts] = is_symbol[fields.firsts + 1] = False
    symbols, used = fields.texts(codes[is_symbol])
    if len(used) > n_symbols:
        raise fields.error(f"the header says {n_symbols} symbols, but {len(used)} are used.", 0)
    limits.ALPHABET.check(n_symbols, "The header declares {} symbols")
    declared = tuple(map(str, range(n_symbols)))
    alphabet = declared if set(used) <= set(declared) else alphabets.sorted_alphabet(used)
    strings = Strings(symbols, offsets_of(widths - 2), used).over(alphabet)
    return Sample(strings, np.array(values, bool)[positions])


def write(sample: Sample, path: Path) -> str:
    for symbol in sample.alphabet:
        if min(symbol) <= " ":
            raise Unfit(f"cannot hold the symbol {shown(symbol)}, which has a blank in it.")
    strings, n_symbols = sample.strings, len(sample.alphabet)
    heads, head_codes = ranked(2 * strings.lengths + sample.labels)
    pieces = [f" {symbol}" for symbol in sample.alphabet]
    pieces += [f"\n{head % 2} {head // 2}" for head in heads.tolist()]
    codes = np.insert(strings.symbols, strings.offsets[:-1], n_symbols + head_codes)
    parts = ("".join(spelled(part, pieces)) for part in np.array_split(codes, 16))
    return "".join([f"{len(sample)} {n_symbols}", *parts, "\n"])
