"""Samples as competitions and benchmarks give them."""

import pytest

import dmmkit
from dmmkit import Sample

TRACES = [("ab", ["x", "y"]), ("", []), ("b", ["x"])]
CLASSES = [("ab", "2"), ("b", "0"), ("ab", "1")]
ACCEPTED = [("ab", True), ("b", True), ("abb", True)]


@pytest.mark.parametrize(
    ("name", "text", "rows"),
    [
        ("s.dat", "3 2\n1 2 a/x b/y\n1 0\n1 1 b/x\n", TRACES),
        ("s.csv", "inputs,outputs\na b,x y\n,\nb,x\n", [TRACES[0], TRACES[2]]),
        ("s.tsv", "b\tx\nab\txy\n", [TRACES[2], TRACES[0]]),
        ("s.train", "3 2\n2 2 a b\n0 1 b\n1 2 a b\n", CLASSES),
        ("s.csv", "word,class\nab,2\nb,0\nab,1\n", CLASSES),
        ("s.dat", "3:1 2:2\n2:0.5 2 a:1,2 b:3,4\n0:1 1 b:0,0\n1:1 2 a:1,1 b:2,2\n", CLASSES),
        ("s.csv", "ab,red\nb,green\nabb,pink\n", [("ab", "red"), ("b", "green"), ("abb", "pink")]),
        ("s.csv", "ab,1\nb,0\nab,0\n", [("ab", True), ("b", False), ("ab", False)]),
        ("s.txt", "ab\nb\nabb\n", ACCEPTED),
        ("s.txt", "a b\nb\na b b\n", ACCEPTED),
        ("s.csv", "string\nab\nb\nabb\n", ACCEPTED),
        ("s.train", "3 2\n2 a b\n1 b\n3 a b b\n", ACCEPTED),
        ("s.txt", "+ a b\n+ b\n+ a b b\n\n\n", ACCEPTED),
        ("s.csv", "Details,Values\nstring,label\nab,1\nb,1\nabb,1\n", ACCEPTED),
    ],
    ids=range(14),
)
def test_forms(read, name, text, rows):
    assert list(read(name, text)) == rows


@pytest.mark.parametrize("title", ["string", "binary"])
def test_a_heading_as_long_as_the_strings_names_no_bits(read, title):
    assert len(read("s.csv", f"{title},label\n" + "".join(f"{n:06b},1\n" for n in range(64)))) == 64


def test_counts(read):
    assert read("s.csv", "string,count,label\nab,3,1\nb,1,0\n").counts.tolist() == [3, 1]


def test_flare(tmp_path, refusal):
    assert "labels.txt" in refusal("main.tok", "0 1\n\n1\n")
    (tmp_path / "labels.txt").write_text("1\n0\n1\n")
    sample = dmmkit.load(tmp_path / "main.tok")
    assert list(sample) == [("01", True), ("", False), ("1", True)]
    dmmkit.save(sample.take([1]), tmp_path / "other.tok")
    assert list(dmmkit.load(tmp_path / "other.tok")) == [("", False)]
    assert list(dmmkit.load(tmp_path / "main.tok")) == list(sample)
    assert "3 labels" in refusal("main.tok", "0 1\n")


@pytest.mark.parametrize("extension", ["csv", "tsv", "txt"])
@pytest.mark.parametrize(
    "sample",
    [
        Sample.from_strings(["ab", "b"], [["up", "a/b"], ["up"]], per_step=True),
        Sample.from_strings(["ab", "b"], [[1, 0], [1]], per_step=True),
        Sample.from_strings(["ab", "b", "ab"], ["xy", "x", "1"]),
        Sample.from_strings(["ab", "b"], ["yes", "no"]),
        Sample.from_strings([["GET /a", "b"], ["b"]], [-1, 0]),
        Sample(dmmkit.Strings.of(["ab", "b"]), [1, 0], counts=[2, 1]),
    ],
    ids=range(6),
)
def test_any_labels_are_kept_or_refused(tmp_path, sample, extension):
    def rows(sample):
        return [row for row, count in zip(sample, sample.counts, strict=True) for _ in range(count)]

    try:
        dmmkit.save(sample, tmp_path / f"s.{extension}")
    except dmmkit.FileError as error:
        assert extension == "txt" and "Use .csv" in str(error)
    else:
        read = dmmkit.load(tmp_path / f"s.{extension}")
        assert (read.kind, rows(read)) == (sample.kind, rows(sample))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("input,output\nab,10\nabb,101\nba,1\n", "line 4: this row has 2 symbols, but 1 outputs"),
        ("input,output\nab,010\nabb,0101\nb,01\n", "one output more"),
        ("ab,1\nb,0\nba,l\n", "line 3: a label is"),
        ("string,label\nab,1\nb,0\nTotal,1\n", "line 4: this row is a total"),
        ("string,label,count\nab,1,0\n", "a count is"),
        ("a b c 1\nb 0\na c 1\nc c a b 0\nb b b b b 0\n", "its label?"),
    ],
    ids=range(6),
)
def test_refusals(refusal, text, cause):
    assert cause in refusal("s.csv", text)
