"""Every writer keeps what a machine leaves open, and its sets of symbols, or it refuses."""

from itertools import product
from pathlib import Path

import pytest

import dmmkit
from dmmkit import Automaton

FIXTURES = Path(__file__).with_name("version_2")
# Each machine, some of its words, and the formats that hold it.
MACHINES = {
    "cubes": ("00 01 10 11", "json kiss2 csv"),
    "open_acceptor": ("a b", "json csv"),
    "open_words": ("a b", "json"),
    "open_bits": ("0 1", "json dot jff csv"),
    "no_start": ("a", "json dot csv"),
    "classes": ("a é 0", "json dot"),
    "two_starts": ("a b", "json dot jff att csv"),
    "circuit": ("00 01 10 11", "json dot jff kiss2 csv formula"),
    "combinational": ("00 01 10 11", "json dot jff kiss2 csv pla"),
}


def answers(machine, symbols):
    words = [word for length in range(1, 4) for word in product(symbols.split(), repeat=length)]
    starts = [machine] if machine.has_start else map(machine.starting_at, machine.names)
    return machine.has_start, [each.answer(word) for each in starts for word in words]


@pytest.mark.parametrize(
    "extension", ["json", "dot", "jff", "att", "kiss2", "csv", "pla", "formula"]
)
@pytest.mark.parametrize("name", MACHINES)
def test_kept_or_refused(tmp_path, name, extension):
    machine, path = dmmkit.load(FIXTURES / f"{name}.json"), tmp_path / f"m.{extension}"
    symbols, holders = MACHINES[name]
    if extension in holders.split():
        dmmkit.save(machine, path)
        assert answers(dmmkit.load(path), symbols) == answers(machine, symbols)
    else:
        with pytest.raises(dmmkit.FileError, match="Cannot write"):
            dmmkit.save(machine, path)
        assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "word", "outputs"),
    [
        ("cubes", ["00", "11", "01", "00"], ["0-", "10", "11", None]),
        ("open_acceptor", "ab", [None, "1"]),
        ("open_words", "ab", [None, "go"]),
        ("open_bits", "101", [None, "1", None]),
        ("classes", "m0", ["0", "1"]),
        ("two_starts", "b", ["1"]),
        ("circuit", ["11", "00"], ["0", "1"]),
        ("combinational", ["01", "11"], ["10", "-1"]),
    ],
)
def test_version_2_files_open_and_are_what_is_written(tmp_path, name, word, outputs):
    machine = dmmkit.load(FIXTURES / f"{name}.json")
    assert machine.run(word) == outputs
    dmmkit.save(machine, tmp_path / "m.json")
    assert (tmp_path / "m.json").read_text() == (FIXTURES / f"{name}.json").read_text()


def test_a_dash_among_bits_in_version_1_is_a_dont_care(read):
    text = (FIXTURES.with_name("version_1") / "mealy.json").read_text()
    machine = read("m.json", text.replace('"x"', '"1-"').replace('"y"', '"--"'))
    assert machine.run("01") == ["1-", None]


@pytest.mark.parametrize("output", ["-", "x"])
@pytest.mark.parametrize("extension", ["json", "dot", "jff", "csv", "kiss2"])
def test_a_plain_output_never_becomes_a_dont_care(tmp_path, extension, output):
    machine, path = Automaton.mealy([[0, 0]], [["1", output]]), tmp_path / f"m.{extension}"
    try:
        dmmkit.save(machine, path)
    except dmmkit.FileError:
        assert extension not in ("json", "dot")
    else:
        assert dmmkit.load(path) == machine


def test_kiss2_keeps_wide_inputs_as_cubes(read, tmp_path):
    rows = [f"1{'-' * 59} a b 1", f"0{'-' * 58}1 * a 0", f"1{'-' * 59} b * 1"]
    machine = read("m.kiss2", ".i 60\n.o 1\n" + "\n".join(rows))
    dmmkit.save(machine, tmp_path / "n.kiss2")
    assert dmmkit.load(tmp_path / "n.kiss2") == machine and machine.edges.size == 4


@pytest.mark.parametrize("extension", ["pla", "csv", "json"])
def test_a_function_keeps_its_own_names(read, tmp_path, extension):
    function = read("f.pla", ".i 2\n.o 2\n.ilb req ack\n.ob go err\n10 1-\n01 01\n", output=1)
    dmmkit.save(function, tmp_path / f"g.{extension}")
    again = dmmkit.load(tmp_path / f"g.{extension}")
    assert (again.columns, again.answer("10"), again.answer("01")) == (
        ("req", "ack", "err"),
        None,
        "1",
    )


def test_each_output_has_its_own_phase(read):
    table = read("f.pla", ".i 1\n.o 2\n#.phase 01\n1 11\n")
    assert table.run("01") == ["10", "01"]


@pytest.mark.parametrize("extension", ["json", "dot", "att", "csv"])
def test_a_sparse_machines_file_follows_its_edges(read, tmp_path, extension):
    chain = read("a.att", "".join(f"{n} {n + 1} symbol{n}\n" for n in range(3000)) + "2\n")
    dmmkit.save(chain, path := tmp_path / f"m.{extension}")
    assert path.stat().st_size < 100 * 3000
    again = dmmkit.load(path)
    assert again == chain and again.accepts(["symbol0", "symbol1"])
