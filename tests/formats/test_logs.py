"""Logs as people keep them."""

import random
from pathlib import Path

import pytest

import dmmkit
from dmmkit.formats import log_stream, source

CASES = Path(__file__).parent / "cases"
SESSIONS = [("open", "edit", "close"), ("open", "close"), ("open", "edit", "edit", "close")]
EVENTS = "0 1 00 2 7 30 D X F T a b start out stop state input next output final no open"


def sessions(log):
    assert not log.has_labels
    return [tuple(word) for word in log.strings]


@pytest.mark.parametrize("name", ["log_case_and_activity.csv", "log_with_times.csv"])
def test_an_event_in_each_row(name):
    log = dmmkit.load(CASES / name)
    assert sessions(log)[:3] == [SESSIONS[0], SESSIONS[2], SESSIONS[1]] and len(log) == 6


def test_sessions_of_numbers():
    assert sessions(dmmkit.load(CASES / "log_sessions_of_numbers.txt"))[0] == ("3", "30", "4", "4")


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.log", "a"])
@pytest.mark.parametrize("sign", [" ", ",", ", ", ";", "\t", "|", " -> ", " > "])
def test_any_separator(read, name, sign):
    text = "\r\n\r\n".join(sign.join(word) for word in SESSIONS * 2)
    assert sessions(read(name, text)) == SESSIONS * 2


@pytest.mark.parametrize(
    "lines",
    [
        ["open() read() close()", "open() close()"],
        ["<s> a b </s>", "<s> b </s>"],
        ["a b c a", "a f(1,2) c", "c a", "b b"],
    ],
)
def test_signs_inside_events_are_kept(read, lines):
    log = read("a.log", "\n".join(lines), format="log-lines")
    assert sessions(log) == [tuple(line.split()) for line in lines]


def test_padding_brackets_and_names(read):
    padded = "".join(",".join([*word, "", ""][:4]) + "\n" for word in SESSIONS)
    for title in ("", "sep=,\n", "Our sessions,,,\n,,,\n"):
        assert sessions(read("a.csv", title + padded + ",,,\n")) == SESSIONS
    assert sessions(read("a.txt", "".join(f"{list(word)}\n" for word in SESSIONS))) == SESSIONS
    log = read("a.txt", "".join(f"blk_{n}: {' '.join(w)}\n" for n, w in enumerate(SESSIONS * 3)))
    assert sessions(log) == SESSIONS * 3 and log.cases[1] == "blk_1"


@pytest.mark.parametrize(
    "times",
    [
        ("9", "10", "10.5"),
        ("2024-03-01T12:00:00+05:00", "2024-03-01 08:00:00Z", "2024-03-01T08:00:00.5+00:00"),
        ("31/01/2024 23:00", "01/02/2024 9:00", "01/02/2024 10:00"),
        ("1/31/24 11:00:00 AM", "1/31/24 1:00:00 PM", "2/1/24 1:00:00 AM"),
        ("9:59:59", "10:00:00", "10:00:01"),
    ],
)
def test_rows_are_put_in_the_order_of_their_times(read, times):
    rows = [f"x;{times[at]};{SESSIONS[0][at]};me\n" for at in (2, 0, 1)]
    log = read("a.csv", "Case ID;Timestamp;Activity;user\n" + "".join(rows))
    assert sessions(log) == SESSIONS[:1] and "unused column user" in log.read_as


def test_columns_are_named_by_heading_or_by_position(read):
    body = "1,open\n2,open\n1,close\n2,edit\n"
    expected = [("open", "close"), ("open", "edit")]
    assert sessions(read("a.csv", "who,what\n" + body, case="who", event="what")) == expected
    assert sessions(read("a.csv", body, case=0, event=1)) == expected


def test_a_first_row_is_never_dropped_on_a_guess(read):
    body, by_position = "1,read\n2,read\n2,close\n", {"case": 0, "event": 1}
    assert sessions(read("a.csv", "1,open\n" + body, **by_position))[0] == ("open", "read")
    assert sessions(read("a.csv", "case,what\n" + body, **by_position))[0] == ("read",)
    with pytest.raises(dmmkit.FileError, match="is line 1 a header or an event"):
        read("a.csv", "0,open\n" + body, **by_position)


@pytest.mark.parametrize(("name", "text"), [("a.txt", "->\n->\n"), ("a.csv", "|\n|\n")])
def test_a_file_of_separators_is_refused(read, name, text):
    with pytest.raises(dmmkit.FileError, match="nothing but separators"):
        read(name, text)


def test_a_part_of_a_log_has_no_labels(read):
    log = read("a.csv", "case,event\n1,open\n2,close\n")
    parts = log.take([1]), log.over(("close", "edit", "open")), log + log
    assert [part.has_labels for part in parts] == [False] * 3
    assert sessions(parts[0]) == [("close",)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,a,5\n,b,6\n", "line 3: this row has no case"),
        ("1,a,5\n1,,6\n", "line 3: this row has no event"),
        ("1,a,5\n1,b,soon\n", "line 3: 'soon' is not a time"),
        ("1,a,5\n1,b,nan\n", "line 3: 'nan' is not a time"),
        ("1,a,01/02/2024\n1,b,02/01/2024\n", "the day or the month first"),
    ],
)
def test_a_bad_row_is_named(refusal, rows, cause):
    assert cause in refusal("a.csv", f"case,event,time\n{rows}1,c,{rows.split(',')[2][:-2]}")


def random_log(rng, size):
    events = rng.sample(EVENTS.split(), 4)
    return [tuple(rng.choices(events, k=rng.randint(1, 7))) for _ in range(size)]


def as_rows(words):
    steps = sorted((at, case, event) for case, w in enumerate(words) for at, event in enumerate(w))
    return "A title\n\ncase,event,time\n" + "".join(f"c{c},{e},{at}\n" for at, c, e in steps)


def test_a_log_is_read_as_it_was_written_or_is_refused(read):
    refused = 0
    for seed in range(200):
        rng = random.Random(seed)
        words, sign = random_log(rng, 12), rng.choice(" ,;\t")
        assert sessions(read("a.csv", as_rows(words))) == words
        try:
            assert sessions(read("a.txt", "\n".join(map(sign.join, words)))) == words, seed
        except dmmkit.FileError:
            refused += 1
    assert refused < 40  # Those with an event called "state" may look like a broken table.


def test_a_file_in_blocks_is_read_as_it_is_whole(read, refusal, monkeypatch):
    for module, name in ((source, "BLOCK_BYTES"), (log_stream, "BLOCK_BYTES")):
        monkeypatch.setattr(module, name, 300)
    monkeypatch.setattr(log_stream, "_HEAD_BYTES", 300)
    monkeypatch.setattr(log_stream, "_BLOCK_ROWS", 50)
    words = [*random_log(random.Random(1), 100), ("late", "late")]
    assert sessions(read("a.txt", "\n".join(map(" ".join, words)))) == words
    text = as_rows(words)
    assert sessions(read("a.csv", text)) == words
    line = text.count("\n") + 1
    assert f"line {line}: this row has 2 cells" in refusal("a.csv", text + "c1,open\nc1,a,3\n")


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt"])
@pytest.mark.parametrize("alphabet", ["01", ["open", "close"]])
def test_a_sampled_log_is_read_back_as_a_log(tmp_path, name, alphabet):
    machine = dmmkit.ProbabilisticAutomaton([[0, 0]], [[0.4, 0.3, 0.3]], alphabet=alphabet)
    log = dmmkit.sample(machine, size=50)
    dmmkit.save(log, tmp_path / name)
    assert sessions(dmmkit.load(tmp_path / name)) == sessions(log)


def test_a_first_session_longer_than_the_head_is_no_formula(read, monkeypatch):
    words = [("open", "edit") * 40, ("open", "close") * 30, ("edit", "close") * 20]
    text = "".join(" ".join(word) + "\n" for word in words)
    monkeypatch.setattr(source, "_HEAD_CHARACTERS", 100)
    assert sessions(read("a.txt", text)) == words
    for module, name in ((source, "BLOCK_BYTES"), (log_stream, "_HEAD_BYTES")):
        monkeypatch.setattr(module, name, 100)
    assert sessions(read("a.txt", text)) == words
