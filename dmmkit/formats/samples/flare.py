"""Samples in the format of the FLaRe benchmark, which is a pair of files.

`main.tok` has a string on each line, with blanks between its symbols, and `labels.txt` has the
label of each. For any other `NAME.tok`, dmmkit keeps the labels in `NAME.labels.txt`, and reads
`labels.txt` only if that is missing. `write` saves the labels, and returns the `.tok` file's text.
"""

from pathlib import Path

from dmmkit.data.sample import Sample
from dmmkit.formats.samples.packing import labelled, one_by_one, require_words, split_symbols
from dmmkit.formats.source import Source, Target, Unfit
from dmmkit.formats.stating import described, stated
from dmmkit.formats.text.codes import coded, spelled
from dmmkit.support import files


def read(source: Source) -> Sample:
    path = _labels_path(source.path)
    beside = Source(path if path.exists() else source.path.with_name("labels.txt"))
    if not beside.path.exists():
        advice = "If all are accepted, add --format strings."
        raise source.error(f"its labels belong in {path}. {advice}")
    texts, labels = source.text.removesuffix("\n").split("\n"), beside.text.split()
    if len(labels) != len(texts):
        cause = f"it has {len(texts):,} strings, but {beside.path} has {len(labels):,} labels."
        raise source.error(cause)
    positions, distinct_labels = coded(labels)
    sample = labelled(split_symbols(texts), positions, distinct_labels)
    return stated(sample, f"FLaRe's format: {described(sample)}")


def write(sample: Sample, target: Target) -> str:
    if sample.kind != "dfa" or not len(sample):
        raise Unfit("holds one or more strings that are accepted or rejected. Use .csv.")
    require_words(sample.alphabet)
    sample, path = one_by_one(sample), target.beside(_labels_path(target.path), "its labels")
    if path.exists() and not target.path.exists():
        raise Unfit(f"has its labels in {path}, which holds those of another file. Move it.")
    files.write(path, "".join(spelled(sample.codes, ["0\n", "1\n"])))
    return "".join(" ".join(word) + "\n" for word in sample.strings)


def _labels_path(path: Path) -> Path:
    """Only `main.tok` owns `labels.txt`, so that other files in its folder cannot replace that."""
    return path.with_name("labels.txt" if path.stem == "main" else f"{path.stem}.labels.txt")
