"""Abbadingo samples: `count alphabet-size`, then `label length symbols…` for each string.

FlexFringe adds attributes after a colon, which are left out, and a step's output after a slash.
PAutomaC has no labels: its strings are a log.
"""

import re

import numpy as np

from dmmkit import limits
from dmmkit.data import alphabets
from dmmkit.data.log import Log
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings, check_size, offsets_of
from dmmkit.formats.samples.packing import labelled, one_by_one, require_words
from dmmkit.formats.source import Source, Target, Unfit, shown
from dmmkit.formats.stating import described, stated
from dmmkit.formats.text.codes import Codes, coded, ranked, spelled
from dmmkit.formats.text.fields import Fields
from dmmkit.formats.text.labels import is_label

# The header is the first line that begins with a digit. Any lines above it are a title.
_FIRST_NUMBER = re.compile(r"(?m)^[ \t]*(?=[0-9])")
_HEADER = re.compile(
    r"(?m)(?P<strings>\d+)(?P<label_attributes>:\S*)?[ \t]+"
    r"(?P<symbols>\d+)(?P<symbol_attributes>:\S*)?[ \t]*$"
)
_STEP = re.compile("([^/]+)/(.+)")
# The text is joined in parts, since a list of every symbol would take eight bytes for each.
_CHUNKS = 16
_MOST_TITLE_LINES = 5  # Further down, two numbers on a line are part of some other text.
_MOST_DIGITS = 9  # A longer count would not fit in 32 bits.


def _header(head: str) -> re.Match[str] | None:
    first = _FIRST_NUMBER.search(head)
    return _HEADER.match(head, first.end()) if first else None


def is_named(head: str) -> bool:
    """Say whether a text has the header, above strings that mostly give their own lengths."""
    if (header := _header(head)) is None or head.count("\n", 0, header.start()) > _MOST_TITLE_LINES:
        return False
    rows = [line.split() for line in head[header.end() :].split("\n") if line.strip()]
    with_label = sum(row[1:2] == [str(len(row) - 2)] for row in rows)
    without = sum(row[0] == str(len(row) - 1) for row in rows)
    title = head[: header.start()].strip()
    are_labelled = all(row[0][0].isdigit() or is_label(row[0]) for row in rows)
    if not any(len(row) > 2 for row in rows):
        # Two columns are a table, unless the header's counts are true and no line is left over.
        are_counts = header["strings"] == str(len(rows)) and header["symbols"] > "1"
        if title or not (are_labelled and are_counts):
            return False
    is_table = title[-1:].isdigit() and not are_labelled  # The "title" is a string with its class.
    return 2 * max(with_label, without) >= len(rows) and not is_table


def read(source: Source) -> Sample:
    header = _header(source.head)
    if not header or max(len(header["strings"]), len(header["symbols"])) > _MOST_DIGITS:
        raise source.error("expected Abbadingo's header: the numbers of strings and of symbols.")
    count, n_symbols = int(header["strings"]), int(header["symbols"])
    fields = Fields(source, header.start())
    # Each field has a code, which for a number is itself. String i has `widths[i]` of them, from
    # the position `firsts[i]` on. Row 0 of `fields` is the header.
    codes, firsts, widths = fields.codes, fields.firsts[1:], fields.widths[1:]
    n_leading = _leading_fields(fields)
    if count != len(firsts):
        raise fields.error(f"the header says {count:,} strings, but {len(firsts):,} follow.", 0)
    check_size(count, len(codes) - n_leading * count - 2)

    is_symbol = np.ones(len(codes), bool)  # All are but the header, the labels and the lengths.
    is_symbol[:2] = is_symbol[firsts] = is_symbol[firsts + n_leading - 1] = False
    symbols, used = fields.texts(codes[is_symbol])  # Symbol i has the text `used[symbols[i]]`.
    steps = [step for text in used if (step := _STEP.fullmatch(text))]
    # Symbols such as a/1 are steps with outputs, unless the strings have different labels.
    is_traced = len(steps) == len(used) > 0 and (n_leading == 1 or np.ptp(codes[firsts]) == 0)
    inputs = [step[1] for step in steps] if is_traced else used
    if header["symbol_attributes"]:
        inputs = [text.partition(":")[0] for text in inputs]
    recode, used = coded(inputs)
    if len(used) > n_symbols:
        raise fields.error(f"the header says {n_symbols} symbols, but {len(used)} are used.", 0)
    limits.ALPHABET.check(n_symbols, "The header declares {} symbols")
    declared = tuple(map(str, range(n_symbols)))
    alphabet = declared if set(used) <= set(declared) else alphabets.sorted_alphabet(used)
    strings = Strings(recode[symbols], offsets_of(widths - n_leading), used).over(alphabet)
    if is_traced:
        sample = labelled(strings, symbols, [s[2] for s in steps], as_named=True, per_step=True)
    elif n_leading == 1:
        sample = Log(strings)
    else:
        sample = labelled(strings, *_labels(fields, bool(header["label_attributes"])))
    return stated(sample, f"an Abbadingo file: {described(sample)}")


def _leading_fields(fields: Fields) -> int:
    """Return how many fields stand before each string's symbols: a length, and perhaps a label."""
    codes, firsts, widths = fields.codes, fields.firsts[1:], fields.widths[1:]
    misfits = np.flatnonzero((widths < 2) | (codes.take(firsts + 1, mode="clip") != widths - 2))
    if not len(misfits):
        return 2
    if (codes[firsts] == widths - 1).all():
        return 1
    row, cause = misfits[0], "expected a label, a length and that many symbols."
    if widths[row] > 1:
        length = shown(fields.text(codes[firsts[row] + 1]))
        cause = f"the length is given as {length}, but {widths[row] - 2} symbols follow."
    raise fields.error(cause, row + 1)


def _labels(fields: Fields, has_attributes: bool) -> tuple[Codes, list[str]]:
    positions, texts = fields.texts(fields.codes[fields.firsts[1:]])
    texts = [text.partition(":")[0] for text in texts] if has_attributes else texts
    for at, text in enumerate(texts):
        if text in ("-1", "?", ""):
            cause = f"a label is 1 or 0, or a class. Here {shown(text)} marks one withheld."
            raise fields.error(cause, int((positions == at).argmax()) + 1)
    return positions, texts


def write(sample: Sample, target: Target) -> str:
    # A log stays one in a text. Where this format is named, its usual readers expect labels.
    is_bare, sample = isinstance(sample, Log) and target.format == "txt", one_by_one(sample)
    require_words([*sample.alphabet, *sample.classes])
    strings, classes = sample.strings, sample.classes
    symbols: Codes = strings.symbols
    if sample.per_step:
        if "/" in "".join(sample.alphabet):
            raise Unfit(
                "parts a symbol from its output by a slash, and a symbol has one. Use .csv."
            )
        # `ranked` lists the distinct pairs of a symbol and an output, and codes each step as one.
        pairs, symbols = ranked(symbols.astype(np.int64) * len(classes) + sample.codes)
        steps = (divmod(pair, len(classes)) for pair in pairs.tolist())
        pieces = [f" {sample.alphabet[symbol]}/{classes[output]}" for symbol, output in steps]
        labels, classes = np.zeros(len(sample), np.int32), ("1",)
    else:
        pieces, labels = [f" {symbol}" for symbol in sample.alphabet], sample.codes
        look_like_labels = all(map(is_label, classes)) or {"-1", "?"} & {*classes}
        misread = sample.kind == "moore" and look_like_labels  # Its labels are named classes.
        if misread or (all(map(_STEP.fullmatch, sample.alphabet)) and len(set(labels)) == 1):
            raise Unfit("would take these symbols or classes for something else. Use .csv.")
    # A line begins with its label and length, which are coded like one more symbol.
    heads, head_codes = ranked(strings.lengths * len(classes) + labels)
    codes = np.insert(symbols, strings.offsets[:-1], len(pieces) + head_codes)
    marks = ["" if is_bare else f"{name} " for name in classes]
    pieces += [f"\n{marks[h % len(classes)]}{h // len(classes)}" for h in heads.tolist()]
    parts = ("".join(spelled(part, pieces)) for part in np.array_split(codes, _CHUNKS))
    return "".join([f"{len(sample)} {len(sample.alphabet)}", *parts, "\n"])
