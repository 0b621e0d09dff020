"""Which layout a file is read in, what is said of the reading, and when the user is asked."""

from pathlib import Path

import openpyxl
import pytest

import dmmkit

CASES = Path(__file__).with_name("cases")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("AB + A'C", dmmkit.Circuit),
        ("inputs b, a\ny = a b\n", dmmkit.Circuit),
        ("s = a ^ b ^ c\nc[k+1] = a b + c (a ^ b)\n", dmmkit.Circuit),
        (
            "A  B  |  S  C\n0  0  |  0  0\n0  1  |  1  0\n1  0  |  1  0\n1  1  |  0  1\n",
            dmmkit.Circuit,
        ),
        ("u0 |\nu1 |\nu2\n", dmmkit.MappingFunction),
        ("p q | p∧q\nT T | T\nT F | F\nF T | F\nF F | F\n", dmmkit.MappingFunction),
        ("A,B,F,Minterm\n0,0,0,\n0,1,1,A'B\n1,0,1,AB'\n1,1,0,\n", dmmkit.MappingFunction),
        ("(())\t1\n(()\t0\n", dmmkit.Sample),
        ("0 1 1\n1 0\n1 1 1 0\n", dmmkit.Sample),
        ("ab 1\nba 0\nb 1\n", dmmkit.Sample),
        ("0 1 a\n1\n", dmmkit.Automaton),
        ("state,on call,idle\n->p,q,p\n*q,q,p\n", dmmkit.Automaton),
    ],
    ids=range(12),
)
def test_the_content_settles_it(read, text, kind):
    assert isinstance(read("f.txt", text), kind)


def test_prose_is_refused_with_a_layout_that_works(read, refusal):
    message = refusal("f.txt", "Dear sir,\nplease find attached\nmy homework.\n")
    example = [line.strip() for line in message.split("\n") if line.startswith("  ")]
    assert "--format" in message and read("t.csv", "\n".join(example)).accepts("a")


@pytest.mark.parametrize(
    ("name", "reading"),
    [
        ("mealy_last_state_D.csv", "a Mealy machine with states A, B, C, D; inputs 0, 1;"),
        ("dfa_last_state_D.csv", "states A, B, D; inputs a, b; start state A; accepting state D."),
        ("mealy_states_0_and_1.csv", "a Mealy machine with states 0, 1; inputs 0, 1;"),
        ("dfa_symbol_named_start.csv", "a DFA with states 0, 1; inputs start, stop;"),
        ("dfa_plus_minus_marks.md", "start state z1; accepting states z1, z2."),
        ("seven_segment.csv", "inputs A, B, C, D; outputs a, b, c, d, e, f, g."),
        ("truth_bar_and_cubes.txt", "inputs A as u2, B as u1, C as u0; output F."),
        ("flip_flops_with_J_and_K.csv", "flip-flop A; input x; output y; unused columns JA, KA."),
        ("mermaid_in_markdown.md", "start state Shut; accepting state Shut."),
        ("classes_no_header.csv", "with no header: 4 strings;"),
        ("classes_last_row_like_a_remark.csv", "4 strings;"),
    ],
)
def test_the_reading_is_stated(name, reading):
    assert reading in dmmkit.load(CASES / name).read_as


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("events_state_without_a_row.csv", "'broken' is not a state: it has no row"),
        ("dfa_in_sections.txt", "line 1: '% States'"),
        ("formulas_without_values.xlsx", "the cell B3 has a formula but no value"),
    ],
)
def test_what_fits_no_layout_is_refused(name, cause):
    with pytest.raises(dmmkit.FileError, match=cause):
        dmmkit.load(CASES / name)


def test_a_long_log_is_not_taken_for_labelled_strings(refusal):
    rows = [f"{case},{event}\n" for case in range(30) for event in ("open", "edit", "close")]
    assert "neither column" in refusal("log.csv", "order,step\n" + "".join(rows))


def test_two_readings_are_refused_with_the_option_for_each(read, refusal):
    text = "state,input,next\n->p,p,q\n*q,p,q\n"
    message = refusal("t.csv", text)
    for layout, alphabet in (("transitions", ("p",)), ("states-down", ("input", "next"))):
        machine = read("t.csv", text, format=layout)
        assert machine.alphabet == alphabet and f"--format {layout}: {machine.read_as}" in message


def test_only_a_command_that_wants_strings_takes_a_bare_list(tmp_path):
    (path := tmp_path / "s.txt").write_text("ab\nabb\nabbb\n")
    with pytest.raises(dmmkit.FileError, match="--format strings"):
        dmmkit.compare("regex:ab*", path)
    assert isinstance(dmmkit.compare("regex:ab*", path, format="strings"), dmmkit.Score)
    assert len(dmmkit.load(path)) == 3


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("state,a,accepting\np,q,✗\nq,p,✓\n", "accepting state q."),
        ("state,a,accepting\np,q,x\nq,p,✔️\n", "accepting state q."),
        ("state,a,accepting\np,q,\nq,p,x\n", "accepting state q."),
        ("State,a\n-1,2\n+2,1\n", "states 1, 2; input a; start state 1; accepting state 2."),
        ("state,a,output\n-1,3+,0\n3+,-1,1\n", "states -1, 3+;"),
        ("state,a\n(start) p,q\n(accept) q,p\n", "start state p; accepting state q."),
        ("Kim Lee,,\nstate,a,b\n->p,q,p\n*q,q,p\n* = accepting,,\n", "q; notes on lines 1, 5."),
        ("States: p, q\nStart: q\nFinal: p\n\nstate,a,b\np,q,p\nq,q,p\n", "start state q;"),
        ("State,N,D,Open\n0,5,10,0\n5,10,10,0\n10,10,10,1\n", "inputs D, N; outputs 0, 1;"),
        ("State,T=0,T=1,Light\nGo,Go,Halt,G\nHalt,Halt,Go,R\n", "inputs 0, 1; outputs G, R;"),
        ("A,B,C,F\n0,0,x,0\n0,1,x,1\n1,0,x,1\n1,1,x,0\n", "C as u0; output F."),
        ("Truth table NAND\nA B Y\nL L H\nL H H\nH L H\nH H L\n", "output Y; notes on line 1."),
        ("T,Qn,Qn+1\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n", "flip-flop Qn; input T;"),
        ("string,label,\nopen,A,\nstart state,B,\n", "2 strings"),
        (",FALSE\na,TRUE\n", "2 strings; symbol a; labels 0, 1."),
        (",idle\nab,busy\nb,idle\n", "3 strings"),
        ("string,accepted\nab,✓\nb,\n", "2 strings; symbols a, b; labels 0, 1."),
    ],
    ids=range(17),
)
def test_marks_notes_and_other_columns(read, text, reading):
    assert reading in read("t.csv", text).read_as


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("state,a,accepting\n*p,q,0\nq,p,1\n", "both that 'p' is accepting and that it is not"),
        ("Accepting: q, r\nstate,a,b\np,q,p\nq,p,q\n", "line 1: this note should list states"),
        ("state,a,b\n*p,q/0,p/0\nq,p/1,q/1\n", "line 2: 'q/0' is not a state"),
        ("state,a,b,reset\n*p,q,p,dead\nq,p,q,dead\n", "line 2: 'dead' is not a state"),
        ("state,x=0,x=1,z x=0\np,q,p,0\nq,p,q,1\n", "one column of next states and one of outputs"),
        ("state,0,1,z0,z1\np,q,p,0,1\nq,p,q,1,1\n", "the output on one input, or a signal?"),
        ("state,0,1\nA,B/0,D/0\nB,A/1,D/0\n", "line 2: expected next state/output"),
        ("state,a,b\n->p,q,p\n*q,q,p\nq,p,p\n", "line 4: the state 'q' has a row on line 3"),
        (',0,1\n0,"0,1",1\n1,"1,0",0\n', "which states accept"),
        ("from,symbol,to\n*idle,a,busy\nbusy,a,IDLE\n", "line 3: are .* one state?"),
    ],
    ids=range(10),
)
def test_a_table_that_contradicts_itself_is_refused(read, text, cause):
    with pytest.raises(dmmkit.FileError, match=cause):
        read("t.csv", text)


def test_each_merged_cell_has_the_value():
    machine = dmmkit.load(CASES / "merged_cells.xlsx")
    assert machine.n_states == 2 and not machine.is_partial


def test_a_hidden_sheet_is_not_read(tmp_path):
    book = openpyxl.Workbook()
    hidden, visible = book.active, book.create_sheet()
    for sheet, symbol in ((hidden, "a"), (visible, "b")):
        sheet.append(["state", symbol])
        sheet.append(["->*p", "p"])
    hidden.sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    assert dmmkit.load(tmp_path / "t.xlsx").alphabet == ("b",)


@pytest.mark.parametrize("extension", ["csv", "tsv"])
@pytest.mark.parametrize(
    "value",
    [
        dmmkit.Sample.from_strings(["ab", "", "b"], ["xy", "", "x"], per_step=True),
        dmmkit.Sample.from_strings([["a\tb", "c"], ["c"]], ["up\tdown", "two  blanks"]),
        dmmkit.Automaton([[1, 0], [1, 0]], [0, 1], 0, ["a\tb", "c"], names=["p\t1", "q\t2"]),
    ],
    ids=["empty trace", "tabs in a sample", "tabs in a machine"],
)
def test_empty_traces_and_tabs_survive(tmp_path, extension, value):
    dmmkit.save(value, tmp_path / f"v.{extension}")
    read = dmmkit.load(tmp_path / f"v.{extension}")
    if isinstance(value, dmmkit.Sample):
        assert list(read) == list(value)
    else:
        assert read == value and list(read.names) == list(value.names)


def test_three_full_stops_may_be_a_string(tmp_path):
    (path := tmp_path / "numbers.csv").write_text('text,label\n"1.0",1\n...,0\n.1,1\n')
    assert list(dmmkit.load(path).strings) == ["1.0", "...", ".1"]
