"""Karnaugh maps, buses, and truth tables that leave rows out."""

from pathlib import Path

import pytest

import dmmkit
from dmmkit.errors import FileError

CASES = Path(__file__).parent / "cases"
ROWS = "00,0,1,1,0\n01,0,1,1,0\n11,1,0,0,0\n10,1,0,0,0\n"


def read(text, name="t.csv", **options):
    Path(name).write_text(text, "utf-8")
    return dmmkit.machine(name, **options)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        (CASES / "karnaugh_map.md").read_text("utf-8"),
        "A B / C D,00,01,11,10\n" + ROWS,
        "AB,CD=00,CD=01,CD=11,CD=10\n" + ROWS,
        ",CD,,,\nAB,00,01,11,10\n" + ROWS,
        "AB\\CD,0,1,11,10\n0,,1,1,\n1,,1,1,\n11,1,,,\n10,1,,,\n",
        "CD\\AB 00 01 10 11\n00 0 0 1 1\n01 1 1 0 0\n10 0 0 0 0\n11 1 1 0 0\n",
        ",C'D',C'D,CD,CD'\nA'B',0,1,1,0\nA'B,0,1,1,0\nAB,1,0,0,0\nAB',1,0,0,0\n",
    ],
)
@pytest.mark.parametrize("name", ["t.csv", "t.txt"])
def test_a_map_as_people_write_it(text, name):
    assert dmmkit.check(read(text, name)).minimal is False
    assert dmmkit.formula(read(text, name)).formula == "A ~C ~D + ~A D"


def test_small_maps_and_dont_cares():
    assert (
        dmmkit.formula(read("Q\\JK,00,01,11,10\n0,0,0,1,1\n1,1,0,0,1\n")).formula == "Q ~K + ~Q J"
    )
    assert dmmkit.formula(read("x1\\x2,0,1\n0,0,X\n1,d,1\n")).literals == 1
    assert not read("state\\input,0,1\n0,0,1\n1,1,0\n").is_symbolic
    assert read("q\\x,0,1\n0,0,1\n1,1,0\n", format="karnaugh-map").inputs == ("q", "x")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",00,01,11,10\n" + ROWS, "a corner such as AB"),
        ("AB\\CD,00,01,11,10\n" + ROWS.replace("01,0", "0I,0"), "one row for each.*0I"),
        ("AB\\CD,00,01,11,11\n" + ROWS, "one column for each value of C D"),
        ("AB\\CD,00,01,11,10\n" + ROWS[:-11], "one row for each value of A B"),
        ("AB\\CD,00,01,11,10\n" + ROWS.replace("11,1", "11,2"), "line 4.*found '2'"),
    ],
)
def test_a_faulty_map_is_explained(text, cause):
    with pytest.raises(FileError, match=cause):
        read(text)


@pytest.mark.parametrize("bus", ["[1..0]", "[1:0]"])
@pytest.mark.parametrize("style", ["{} {} | {}", "{},{},{}", "| {} | {} | {} |"])
def test_a_bus_is_its_bits(bus, style):
    rows = [style.format(f"A{bus}", "c", f"S{bus}")]
    rows += ["~" * 20] * (style[2] == " " and style[0] == "{")
    rows += [style.format(f"{a:02b}", c, f"{(a + c) % 4:02b}") for a in range(4) for c in (0, 1)]
    table = read("\n".join(rows), "t.txt")
    assert (table.inputs, table.output_names) == (("A1", "A0", "c"), ("S1", "S0"))
    assert dmmkit.compare(table, "S0 = A0 ^ c; S1 = A1 ^ A0 c").equivalent


def test_buses_of_numbers_and_of_flip_flops():
    rows = "".join(f"{a},{b},{a + b}\n" for a in range(4) for b in range(4))
    assert read("A[1..0],B[1..0],S[2..0]\n" + rows).run(["1110", "0101"]) == ["101", "010"]
    rows = "".join(f"{q:02b},{x},{(q + x) % 4:02b}\n" for q in range(4) for x in (0, 1))
    assert read("Q[1..0],x,Q+[1..0]\n" + rows).run("1101") == ["00", "01", "10", "10"]


def test_rows_that_are_left_out():
    path = CASES / "truth_rows_left_out.csv"
    with pytest.raises(FileError, match=r"leaves out 6 rows of 16.*--fill 0.*- in every column"):
        dmmkit.formula(path)
    filled = dmmkit.formula(path, form="sop", fill=0)
    assert filled.terms == 3
    assert "6 rows left out, and taken as 0" in filled.read_as
    assert dmmkit.compare(path, "A + B C + B D", fill=1).equivalent
    free = read(path.read_text("utf-8") + "-,-,-,-,-\n")
    assert dmmkit.formula(free, form="sop").formula == "A + B C + B D"


def test_numbered_inputs_keep_their_order_whichever_side_they_head(tmp_path):
    (path := tmp_path / "map.txt").write_text(
        "x3x4\\x1x2 00 01 11 10\n00 0 1 0 0\n01 0 0 0 0\n11 0 0 0 0\n10 0 0 0 0\n"
    )
    assert dmmkit.load(path).inputs == ("x1", "x2", "x3", "x4")
    assert dmmkit.compare(path, "F(x1,x2,x3,x4) = m(4)").equivalent
