"""What the formats of samples share: from texts to packed strings and labels, and back."""

from collections.abc import Iterable, Sequence

import numpy as np

from dmmkit.data import alphabets
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings, check_size, offsets_of
from dmmkit.formats.source import Unfit, shown
from dmmkit.formats.text.codes import Codes, coded
from dmmkit.formats.text.labels import is_label, label_of

_BATCH = 2**16  # Strings whose symbols are Python objects at one time.


def parted(texts: Sequence[str], separator: str | None = None) -> Strings:
    """The strings whose symbols stand between separators, which by default are blanks."""
    used: list[str] = []
    parts, lengths = [np.zeros(0, np.int32)], list[int]()
    for first in range(0, len(texts), _BATCH):
        words = [text.split(separator) if text else [] for text in texts[first : first + _BATCH]]
        lengths += map(len, words)
        codes, used = coded([symbol for word in words for symbol in word], used)
        parts.append(codes)
        check_size(len(texts), sum(map(len, parts)))
    recode, symbols = coded([symbol.strip() for symbol in used])
    strings = Strings(recode[np.concatenate(parts)], offsets_of(lengths), symbols)
    return strings.over(_in_order(symbols))


def _in_order(names: Sequence[str]) -> alphabets.Alphabet:
    return alphabets.BINARY if set(names) <= {"0", "1"} else alphabets.sorted_alphabet(names)


def labelled(
    strings: Strings,
    positions: Codes,
    texts: Sequence[str],
    *,
    as_named: bool = False,
    per_step: bool = False,
    counts: Codes | None = None,
) -> Sample:
    """Label `i` is `texts[positions[i]]`. Unless `as_named`, words for yes and no are 1 and 0."""
    if not as_named and all(map(is_label, texts)):
        texts = ["01"[bool(label_of(text))] for text in texts]
    classes = _in_order(texts)
    codes = np.array(alphabets.encode(texts, classes), np.int32)[positions]
    return Sample.from_codes(strings, codes, classes, per_step=per_step, counts=counts)


def one_by_one(sample: Sample) -> Sample:
    """For formats with no counts: each string as often as it was seen."""
    if (sample.counts == 1).all():
        return sample
    check_size(int(sample.counts.sum()), int(sample.counts @ sample.strings.lengths))
    each = sample.take(np.repeat(np.arange(len(sample)), sample.counts))
    return Sample.from_codes(each.strings, each.codes, each.classes, per_step=each.per_step)


def require_words(texts: Iterable[str]) -> None:
    for text in texts:
        if min(text) <= " " or text.split() != [text]:
            raise Unfit(f"cannot hold {shown(text)}, which has a blank in it. Use .csv.")
