"""Abbadingo samples: `count alphabet-size`, then `label length symbols…` for each string.

FlexFringe adds attributes after a colon, which are left out, and a step's output after a slash.
PAutomaC has no labels: each of its strings is accepted.
"""

import re

import numpy as np

from dmmkit import limits
from dmmkit.data import alphabets
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings, check_size, offsets_of
from dmmkit.formats.samples.packing import labelled, one_by_one, require_words
from dmmkit.formats.source import Source, Target, Unfit, shown
from dmmkit.formats.text.codes import Codes, coded, ranked, spelled
from dmmkit.formats.text.fields import Fields
from dmmkit.formats.text.labels import is_label

_HEADER = re.compile(
    r"(?:[ \t]*(?:[^\s0-9][^\n]*)?\n)*+(?=\s*(\d{1,9})(\S*)[ \t]+(\d{1,9})(\S*) *\n)?"
)
_STEP = re.compile("([^/]+)/(.+)")
_CHUNKS = 16  # A list of every symbol's text would take eight bytes for each.


def read(source: Source) -> Sample:
    header = _HEADER.match(source.text[:100_000].replace("\t", " ") + "\n")
    if not header or not header[1] or any(rest[:1] not in ":" for rest in header.group(2, 4)):
        raise source.error("expected Abbadingo's header: the numbers of strings and of symbols.")
    fields = Fields(source, header.end())
    codes, firsts, widths = fields.codes, fields.firsts[1:], fields.widths[1:]
    count, n_symbols = int(header[1]), int(header[3])
    misfits = (widths < 2) | (codes.take(firsts + 1, mode="clip") != widths - 2)
    lead = 1 if misfits.any() and (codes[firsts] == widths - 1).all() else 2
    for row in np.flatnonzero(misfits)[: lead - 1]:
        cause = "expected a label, a length and that many symbols."
        if widths[row] > 1:
            length = shown(fields.text(codes[firsts[row] + 1]))
            cause = f"the length is given as {length}, but {widths[row] - 2} symbols follow."
        raise fields.error(cause, row + 1)
    if count != len(firsts):
        raise fields.error(f"the header says {count:,} strings, but {len(firsts):,} follow.", 0)
    check_size(count, len(codes) - lead * count - 2)

    is_symbol = np.ones(len(codes), bool)
    is_symbol[:2] = is_symbol[firsts] = is_symbol[firsts + lead - 1] = False
    symbols, used = fields.texts(codes[is_symbol])
    steps = [step for text in used if (step := _STEP.fullmatch(text))]
    traced = len(steps) == len(used) > 0 and (lead == 1 or np.ptp(codes[firsts]) == 0)
    inputs = [step[1] for step in steps] if traced else used
    recode, used = coded([text.partition(":")[0] for text in inputs] if header[4] else inputs)
    if len(used) > n_symbols:
        raise fields.error(f"the header says {n_symbols} symbols, but {len(used)} are used.", 0)
    limits.ALPHABET.check(n_symbols, "The header declares {} symbols")
    declared = tuple(map(str, range(n_symbols)))
    alphabet = declared if set(used) <= set(declared) else alphabets.sorted_alphabet(used)
    strings = Strings(recode[symbols], offsets_of(widths - lead), used).over(alphabet)
    if traced:
        return labelled(strings, symbols, [step[2] for step in steps], as_named=True, per_step=True)
    if lead == 1:
        return Sample(strings, np.ones(count, bool))
    positions, texts = fields.texts(codes[firsts])
    texts = [text.partition(":")[0] for text in texts] if header[2] else texts
    for withheld in (at for at, text in enumerate(texts) if text in ("-1", "?", "")):
        cause = f"a label is 1 or 0, or a class. Here {shown(texts[withheld])} marks one withheld."
        raise fields.error(cause, int((positions == withheld).argmax()) + 1)
    return labelled(strings, positions, texts)


def write(sample: Sample, target: Target) -> str:
    sample = one_by_one(sample)
    require_words([*sample.alphabet, *sample.classes])
    strings, classes = sample.strings, sample.classes
    symbols: Codes = strings.symbols
    if sample.per_step:
        if "/" in "".join(sample.alphabet):
            raise Unfit(
                "parts a symbol from its output by a slash, and a symbol has one. Use .csv."
            )
        pairs, symbols = ranked(symbols.astype(np.int64) * len(classes) + sample.codes)
        steps = (divmod(pair, len(classes)) for pair in pairs.tolist())
        pieces = [f" {sample.alphabet[symbol]}/{classes[output]}" for symbol, output in steps]
        labels, classes = np.zeros(len(sample), np.int32), ("1",)
    else:
        pieces, labels = [f" {symbol}" for symbol in sample.alphabet], sample.codes
        misread = sample.kind == "moore" and (
            all(map(is_label, classes)) or {"-1", "?"} & {*classes}
        )
        if misread or (all(map(_STEP.fullmatch, sample.alphabet)) and len(set(labels)) == 1):
            raise Unfit("would take these symbols or classes for something else. Use .csv.")
    heads, head_codes = ranked(strings.lengths * len(classes) + labels)
    codes = np.insert(symbols, strings.offsets[:-1], len(pieces) + head_codes)
    pieces += [f"\n{classes[h % len(classes)]} {h // len(classes)}" for h in heads.tolist()]
    parts = ("".join(spelled(part, pieces)) for part in np.array_split(codes, _CHUNKS))
    return "".join([f"{len(sample)} {len(sample.alphabet)}", *parts, "\n"])
