import csv
import re
from pathlib import Path

import pytest

import dmmkit

ANSWERS = {
    "right.csv": "state,a,b\n->p,q,p\n*q,q,p\n",
    "s10.csv": "state,a,b\n->*p,p,q\nq,p,q\n",
    "s2.csv": "state,a,b\n->p,q,r\n*q,q,p\nr,q,r\n",
    "sub/nfa.csv": 'state,a,b\n->p,"{p,q}",p\n*q,-,-\n',
    "sub/<b>partial.csv": "state,a,b\n->p,q,p\n*q,q,-\n",
    "x.dot": "digraph {",
    "y.csv": "state,0,1\n->p,q,p\n*q,q,p\n",
    ".hidden": "",
}
MODEL = "textbook:(a+b)*a"


@pytest.fixture
def folder(cli):
    for name, text in ANSWERS.items():
        Path("class", name).parent.mkdir(parents=True, exist_ok=True)
        Path("class", name).write_text(text)
    return "class"


def test_each_file_gets_its_row(cli, folder):
    outcome = cli("grade", MODEL, folder, "missing.jff", "--json")
    rows = [(Path(row.pop("file")).name, *[*row.values()][:6]) for row in outcome.json]
    assert outcome.code == 0
    assert [row[:-1] for row in rows] == [
        ("right.csv", True, None, True, True, True),
        ("s2.csv", True, None, True, True, False),
        ("s10.csv", False, [], True, True, True),
        ("<b>partial.csv", False, ["a", "b", "a"], True, False, True),
        ("nfa.csv", True, None, False, False, None),
        ("x.dot", None, None, None, None, None),
        ("y.csv", False, None, True, False, True),
        ("missing.jff", None, None, None, None, None),
    ]
    assert [bool(row[-1]) for row in rows] == [False] * 5 + [True] * 3
    assert "7 files: 3 right, 3 wrong, 1 not understood." in cli("grade", MODEL, folder).out


def test_the_table_and_the_page(cli, folder, monkeypatch):
    monkeypatch.chdir(folder)
    Path("=1+1.csv").write_text(ANSWERS["right.csv"])
    cli("grade", MODEL, ".", "-o", "../g.csv")
    with Path("../g.csv").open(encoding="utf-8") as file:
        rows = {row["file"]: row for row in csv.DictReader(file)}
    assert "'=1+1.csv" in rows and rows["s10.csv"]["counterexample"] == "ε"
    cli("grade", MODEL, ".", "-o", "../g.html")
    page = Path("../g.html").read_text("utf-8")
    assert page.count("<svg") == 4 and "<b>partial" not in page and "&lt;b&gt;partial" in page


def test_several_processes_draw_the_same_page(folder, monkeypatch):
    Path("class/function.formula").write_text("u0 ^ u1")
    Path("class/circuit.formula").write_text("y[k] = u[k] ^ y[k-1]")
    Path("class/nfa.csv").write_text('state,0,1\n->p,"{p,q}",p\n*q,-,-\n')
    dmmkit.grade("u0", folder, out="alone.html")
    monkeypatch.setattr(dmmkit.teaching.grade_page, "_PICTURES_PER_WORKER", 2)
    dmmkit.grade("u0", folder, out="shared.html")
    assert Path("shared.html").read_text("utf-8") == Path("alone.html").read_text("utf-8")
    assert Path("alone.html").read_text("utf-8").count("<svg") == 8


def test_circuits_are_drawn_over_the_signals_of_both(cli):
    Path("fewer.txt").write_text("F = A B")
    Path("table.csv").write_text("A,B,F\n0,0,0\n0,1,0\n1,0,0\n1,1,1\n")
    grades = dmmkit.grade("AB + A'C", "fewer.txt", "table.csv", out="g.html")
    assert [grade.counterexample for grade in grades] == [("001",)] * 2
    page = Path("g.html").read_text("utf-8")
    assert page.count("<svg") == 4 and "no transition" not in page


def test_a_folder_gets_a_page_for_each_file_with_nothing_about_the_others(cli, folder):
    Path("class/sub/s2.csv").write_text(ANSWERS["s10.csv"])
    for _ in range(2):  # The first run's pages are not marked in the second.
        outcome = cli(
            "grade",
            Path("class/right.csv").absolute(),
            Path(folder).absolute(),
            "-o",
            "class/v1.0/",
        )
        assert "8 files" in outcome.out
    pages = {path.name: path.read_text("utf-8") for path in Path("class/v1.0").iterdir()}
    assert pages.keys() >= {
        "grades.csv",
        "right.html",
        "s10.html",
        "s2.csv.html",
        "sub_s2.csv.html",
    }
    assert len(pages) == 9 and not any(str(Path.cwd()) in text for text in pages.values())
    assert "The answer is wrong." in pages["s10.html"]
    assert "<p>The path of the empty string: the answer accepts it" in pages["s10.html"]
    assert set(re.findall(r"\w+\.csv", pages["s10.html"])) == {"s10.csv"}


def test_a_stray_file_is_not_a_machine_and_gets_no_advice(cli):
    strays = {
        "scan.pdf": "%PDF-1.4\0",
        "note.txt": "Sorry I was late",
        "letter.txt": "Dear all,\n\nsee the other file!\n",
        "README.md": "# Notes\n\nSome text.\n",
        "strings.csv": "string,label\nab,1\n",
    }
    for name, text in (strays | {"no_start.csv": "state,a,b\np,p,p\n*q,q,p\n"}).items():
        Path(name).write_text(text)
    *rows, last = dmmkit.grade(MODEL, strays, "no_start.csv")
    assert {(row.equivalent, row.error) for row in rows} == {
        (None, "This file is not a machine that dmmkit can read.")
    }
    assert last.error == "The machine marks no start state."


def test_event_machines(cli):
    Path("model.csv").write_text("state,a,b\n->p,q,p\nq,q,-\n")
    Path("other.csv").write_text("state,a,b\n->p,q,p\nq,q,p\n")
    [row] = dmmkit.grade(MODEL, "other.csv")
    assert row.equivalent is False and "answer marks no accepting state" in row.error
    grades = dmmkit.grade("model.csv", "model.csv", "other.csv", out="g.html")
    assert [row.counterexample for row in grades] == [None, "ab"]
    assert "the model does not allow it" in Path("g.html").read_text("utf-8")


def test_a_long_path_keeps_its_ends_in_the_table(cli):
    paths = [Path("export", f"{name}_{'submission_' * 9}", "answer.csv") for name in ("kim", "lee")]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.write_text(ANSWERS["right.csv"])
    line = str(dmmkit.grade(MODEL, paths)).splitlines()[1]
    assert re.match(r"kim_.{16}….{17}answer.csv +yes", line)


def test_no_answer_is_overwritten(cli, folder):
    assert "--force" in cli("grade", MODEL, folder, "-o", "class/right.csv").err
    assert Path("class/right.csv").read_text() == ANSWERS["right.csv"]


def test_earlier_marks_in_the_folder_are_not_marked(cli, folder):
    Path("class/printed.txt").write_text(cli("grade", "class/right.csv", folder).out, "utf-8")
    Path("class/printed.json").write_text(cli("grade", MODEL, folder, "--json").out, "utf-8")
    for name in ("g.csv", "g.html", "g.tsv", "g.csv"):
        assert "7 files" in cli("grade", MODEL, folder, "-o", f"class/{name}").out


def test_signals_are_matched_by_name(cli):
    Path("reordered.txt").write_text("c = b a; s = b ^ a")
    Path("swapped.txt").write_text("c = a ^ b; s = a b")
    Path("table.csv").write_text("b,a,c,s\n0,0,0,0\n0,1,0,1\n1,0,0,1\n1,1,1,0\n")
    Path("renamed.txt").write_text("p = x ^ y; q = x y")
    Path("half.txt").write_text("s = a ^ b")
    answers = ["reordered.txt", "swapped.txt", "table.csv", "renamed.txt", "half.txt"]
    grades = dmmkit.grade("s = a ^ b; c = a b", answers, out="g.html")
    assert [grade.equivalent for grade in grades] == [True, False, True, True, False]
    assert [bool(grade.warning) for grade in grades] == [False, False, False, True, False]
    assert grades[-1].error.endswith("the model has: c.")
    assert Path("g.html").read_text("utf-8").count("<svg") == 2


def test_the_marks_say_how_files_were_read(cli, folder):
    model, wrong = (dmmkit.load(f"class/{name}.csv").read_as for name in ("right", "s10"))
    lines = cli("grade", "class/right.csv", "class/s10.csv").out.splitlines()
    assert (lines[0], lines[-2]) == (f"The model: {model}", f"class/s10.csv: {wrong}")
    [row] = cli("grade", "class/right.csv", "class/s10.csv", "--json").json
    assert (row["model_read_as"], row["read_as"]) == (model, wrong)


@pytest.mark.filterwarnings("ignore::dmmkit.errors.ReadingWarning")
def test_a_label_that_jflap_reads_otherwise_is_in_the_marks(cli, tmp_path):
    Path("list.jff").write_text(
        '<structure><type>fa</type><state id="0"><initial/><final/></state>'
        "<transition><from>0</from><to>0</to><read>a,b</read></transition></structure>"
    )
    answer = tmp_path / "list.jff"
    assert "JFLAP itself" in str(dmmkit.grade("regex:[ab]*", answer))
    for name in ("g.csv", "g.html"):
        dmmkit.grade(answer, answer, out=name)
        assert "JFLAP itself" in Path(name).read_text("utf-8")
    assert str(tmp_path) not in Path("g.html").read_text("utf-8")


def test_wildcards_range_over_the_answer_s_symbols(folder):
    assert dmmkit.grade("textbook:Σ*a", "class/right.csv")[0].equivalent
    assert not dmmkit.grade("textbook:Σ*a", ["class/right.csv"], alphabet="abc")[0].equivalent


def test_a_gap_is_wrong_unless_the_model_has_it_too(cli):
    Path("full.csv").write_text("state,0,1\nA,A/0,B/0\nB,A/0,B/1\n")
    Path("gap.csv").write_text("state,0,1\nA,A/0,B/0\nB,A/-,B/1\n")
    assert dmmkit.grade("full.csv", "gap.csv")[0].counterexample == "10"
    assert [row.equivalent for row in dmmkit.grade("gap.csv", "gap.csv", "full.csv")] == [True] * 2


def test_a_fault_in_one_file_spares_the_rest(folder, monkeypatch):
    def load(path, **options):
        raise RecursionError if path.name == "s2.csv" else dmmkit.FileError("no")

    monkeypatch.setattr(dmmkit, "load", load)
    assert [row.equivalent for row in dmmkit.grade(MODEL, folder)] == [None] * 7


def test_an_answer_that_is_a_machine_is_refused():
    with pytest.raises(dmmkit.UsageError, match="must be files"):
        dmmkit.grade(MODEL, [dmmkit.machine(MODEL)])
