"""What the formats of samples share: making a `Sample` from texts, and preparing one for writing.

A `Sample` packs all its strings into one array of codes, and holds its labels as codes too.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from dmmkit.data import alphabets
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings, check_size, offsets_of
from dmmkit.formats.source import Unfit, shown
from dmmkit.formats.text.codes import Codes, coded
from dmmkit.formats.text.labels import is_label, label_of

# Strings are split in batches, since each symbol takes some 50 bytes until its batch is packed.
_BATCH = 2**16


def split_symbols(texts: Sequence[str], separator: str | None = None) -> Strings:
    """Return the strings whose symbols stand between separators, which by default are blanks."""
    used: list[str] = []  # The distinct symbols so far. A code is a position among them.
    parts, lengths = [np.zeros(0, np.int32)], list[int]()
    for first in range(0, len(texts), _BATCH):
        words = [text.split(separator) if text else [] for text in texts[first : first + _BATCH]]
        lengths += map(len, words)
        codes, used = coded([symbol for word in words for symbol in word], used)
        parts.append(codes)
        check_size(len(texts), sum(map(len, parts)))
    recode, symbols = coded([symbol.strip() for symbol in used])
    strings = Strings(recode[np.concatenate(parts)], offsets_of(lengths), symbols)
    return strings.over(alphabets.inferred(symbols))


def labelled(
    strings: Strings,
    positions: Codes,
    texts: Sequence[str],
    *,
    as_named: bool = False,
    per_step: bool = False,
    counts: Codes | None = None,
) -> Sample:
    """Make the sample whose label number `i` is `texts[positions[i]]`.

    Labels that all say yes or no become 1 and 0, unless `as_named` keeps them as classes.
    """
    if not as_named and all(map(is_label, texts)):
        texts = ["1" if label_of(text) else "0" for text in texts]
    classes = alphabets.inferred(texts)
    codes = np.array(alphabets.encode(texts, classes), np.int32)[positions]
    return Sample.from_codes(strings, codes, classes, per_step=per_step, counts=counts)


def one_by_one(sample: Sample) -> Sample:
    """Repeat each string as often as it was seen, for formats that have no counts."""
    if (sample.counts == 1).all():
        return sample
    check_size(int(sample.counts.sum()), int(sample.counts @ sample.strings.lengths))
    each = sample.take(np.repeat(np.arange(len(sample)), sample.counts))
    return Sample.from_codes(each.strings, each.codes, each.classes, per_step=each.per_step)


def require_words(texts: Iterable[str]) -> None:
    """Refuse symbols and labels with blanks in them, for formats in which blanks part them."""
    for text in texts:
        if min(text) <= " " or text.split() != [text]:
            raise Unfit(f"cannot hold {shown(text)}, which has a blank in it. Use .csv.")
