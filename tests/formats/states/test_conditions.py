"""Tables and DOT whose transitions are labelled with conditions on named signals."""

import pytest

import dmmkit

LATCH = "inputs clr, en; y = q; q+ = ~clr (q + en)"


def table(tmp_path, *labels, name="t.csv"):
    ends = ("off", "on", 0), ("off", "off", 0), ("on", "off", 1), ("on", "on", 1)
    rows = [f'{a},"{label}",{b},{y}' for (a, b, y), label in zip(ends, labels, strict=True)]
    (tmp_path / name).write_text("\n".join(["state,input,next state,output", *rows]))
    return tmp_path / name


@pytest.mark.parametrize(
    "labels",
    [
        ("en & ~clr", "~en | clr", "clr", "~clr"),
        ("!clr && en", "else", "clr == 1'b1", "otherwise"),
        ("en=1, clr=0", "else", "clr=1", "clr=0"),
        ("en and not clr", "not (en and not clr)", "clr != 0", "¬clr"),
    ],
)
def test_signals_are_matched_by_name(tmp_path, labels):
    path = table(tmp_path, *labels)
    assert not dmmkit.load(path).has_dont_cares
    assert dmmkit.compare(path, LATCH).equivalent
    assert not dmmkit.compare(path, LATCH.replace("~clr (q + en)", "~en (q + clr)")).equivalent
    other = table(tmp_path, "~clr & en", "else", "clr", "else", name="other.csv")
    assert dmmkit.compare(path, other).equivalent


@pytest.mark.parametrize(
    ("label", "cause"), [("count == 5", "line 3: the label"), ("en", "nondeterministic")]
)
def test_refusals(tmp_path, label, cause):
    with pytest.raises(dmmkit.FileError, match=cause):
        dmmkit.load(table(tmp_path, "en & ~clr", label, "clr", "~clr"))


def test_dot(tmp_path):
    (tmp_path / "m.dot").write_text(
        'digraph { s [shape=point]; s -> off; off -> on [label="en & ~clr / 0"];'
        'off -> off [label="else / 0"]; on -> off [label="clr / 1"]; on -> on [label="!clr / 1"] }'
    )
    assert dmmkit.compare(tmp_path / "m.dot", LATCH).equivalent
