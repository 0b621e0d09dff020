"""Tables, PLAs, formulas and samples, as people save and type them."""

from itertools import product

import numpy as np
import pytest

import dmmkit
from dmmkit import Automaton, UsageError
from dmmkit.support import phrases
from dmmkit.teaching.sections import state_table

ENDS_IN_1 = Automaton([[0, 1], [0, 1]], [False, True])
DELAY = Automaton.mealy([[0, 1], [0, 1]], [[0, 0], [1, 1]])
SAMPLE = [("0011", True), ("", False), ("010", False), ("1", True)]
TABLES = {
    "state,0,1\n->p,p,q\n*q,p,q\n": ENDS_IN_1,
    ",1,0\n* q,q,p\n→ p,q,p\n": ENDS_IN_1,
    ",State,0,1\n->,p,p,q\n*,q,p,q\n": ENDS_IN_1,
    "state,0,1,accepting\n0,0,1,0\n1,0,1,1\n": ENDS_IN_1,
    "Q,next_0,next_1,Final?,Initial\nq,p,q,yes,\np,p,q,no,x\n": ENDS_IN_1,
    "Q,0,1,final,Comment\n0,0,1,0,\n1,0,1,1,saw a 1\n": ENDS_IN_1,
    "Q,on_0,on_1,F\np,p,q,0\nq,p,q,1\n": ENDS_IN_1,
    "from,symbol,to\np,0,p\np,1,*q\nq,0,p\nq,1,q\n": ENDS_IN_1,
    'state,0,1,ε\n->p,p,"{p, q}",∅\nq,-,-,r\n*r,,,\n': ENDS_IN_1,
    "PS,x=0,x=1,z\nA,A,B,0\nB,A,B,1\n": dmmkit.as_moore(ENDS_IN_1),
    "state,0,1,output\nA,A,B,0\nB,A,B,1\n": dmmkit.as_moore(ENDS_IN_1),
    "state,0,1\nA,A/0,B/0\nB,A/1,B / 1\n": DELAY,
    'PS,x=0,x=1\nA,"A,0","B,0"\nB,"A,1","B,1"\n': DELAY,
    "Present state,Next state,,Output,\n,x=0,x=1,x=0,x=1\n0,0,1,0,0\n1,0,1,1,1\n": DELAY,
    "Present State,Input,Next State,Output\n0,0,0,0\n0,1,1,0\n1,0,0,1\n1,1,1,1\n": DELAY,
}
TRUTH_TABLES = [
    "u1,u0,y\n0,0,0\n0,1,0\n1,0,1\n1,1,0\n",
    "y,u[k],u[k-1]\n0,0,0\n0,1,0\n1,0,1\n0,1,1\n",
    "0,0,0\n0,1,0\n1,0,1\n1,1,0\n",
    "row,A,B,F\n0,F,F,F\n1,F,T,F\n2,T,F,T\n3,T,T,F\n",
    "x,y,out\n0,x,0\n1,0,1\n1,1,0\n",
    "#,p,q,f,Notes\n1,0,0,0,\n2,0,1,0,\n3,1,0,1,falls\n4,1,1,0,\n",
    "u1 u0,y\n00,0\n01,0\n10,1\n11,0\n",
    "Inputs,,Output\nA,B,F\n0,0,0\n0,1,0\n1,0,1\n1,1,0\n",
    "window,y\n0,0\n1,0\n10,1\n11,0\n",
]
SAMPLES = [
    "string,label\n0011,1\n,0\n010,0\n1,1\n",
    "0011,+\n,-\n010,−\n1,+\n",
    "true,0011\nfalse,\nfalse,010\ntrue,1\n",
    'Bits in,OK?\n\'0011,1\nε,-1\n"=""010""",-1\n1,+1\n',
    ",word,length,class\n0,0011,4,True\n1,,0,False\n2,010,3,False\n3,1,1,True\n",
    "string,y\n0011,1.00\n,0.00\n010,0.00\n1,1.00\n",
    "word,accepted\n0011,1\n,0\n010,0\n1,1\n",
    'word,label\n"[0, 0, 1, 1]",1\n[],0\n"[0, 1, 0]",0\n[1],1\n',
    '"0,0,1,1",1\n,0\n"0,1,0",0\n1,1\n',
    "0 0 1 1,1\n,0\n0 1 0,0\n1,1\n",
]


def variants(text):
    """The same table as other programs and other people would save it."""
    yield "csv", text
    yield "csv", "\ufeff" + text.replace("\n", "\r\n\r\n")
    yield "csv", f"My table, as of today\n\n{text}"
    yield "txt", text
    yield "csv", f"```csv\n{text}```\n"
    if '"' not in text:
        commas = "," * text.partition("\n")[0].count(",")
        yield "csv", f"Exported from a sheet{commas}\n{commas}\n{text}{commas}\n".replace(",", ";")
        yield "csv", text.replace(",", " , ").replace("\n", ",\n").rstrip()
        yield "tsv", text.replace(",", "\t")
        yield "txt", text.replace(",", "\t")


def cases(texts):
    found = [(text, f"t.{suffix}", saved) for text in texts for suffix, saved in variants(text)]
    return pytest.mark.parametrize(("text", "name", "saved"), found, ids=range(len(found)))


@cases(TABLES)
def test_transition_tables(read, text, name, saved):
    assert dmmkit.minimize(read(name, saved)) == TABLES[text]


@cases(TRUTH_TABLES)
def test_truth_tables(read, text, name, saved):
    assert read(name, saved) == dmmkit.parse("u1 ~u0")


@cases(SAMPLES)
def test_samples(read, text, name, saved):
    assert list(read(name, saved)) == SAMPLE


@pytest.mark.parametrize(
    "text",
    [
        "4 2\n1 4 0 0 1 1 \n0 0\n\n0 3 0 1 0\n1 1 1",
        "Training strings\n4\t2\n1\t4\t0 0 1 1\n0\t0\n0\t3\t0 1 0\n1\t1\t1\n",
        "+ 0 0 1 1\n-\n- 0 1 0\n+ 1\n",
        "0011\tTRUE\n\tFALSE\n010\tFALSE\n1\tTRUE\n",
    ],
)
def test_samples_in_txt_files(read, text):
    assert list(read("s.txt", text)) == SAMPLE


def test_a_markdown_table(read):
    text = "| state | 0 | 1 |\n|:---|---|---|\n| ->p | p | q |\n| *q | p | q |\n"
    assert read("t.csv", text) == ENDS_IN_1


@pytest.mark.parametrize("first", ["state", "#", "# a", "window", "u0", "string"])
def test_no_first_string_is_taken_for_a_header_or_a_title(read, first):
    for labels in ("1 0", "0 1", "y n", "F T", "TRUE FALSE"):
        assert len(read("s.csv", "{},{}\nab,{}\n".format(first, *labels.split()))) == 2


def test_symbols_of_several_characters(read):
    sample = read("s.csv", "trace,label\nopen close,1\nclose,0\n")
    assert list(sample) == [(("open", "close"), True), (("close",), False)]


def test_symbols_may_share_a_name_with_a_role(read):
    machine = read("t.csv", "state,start,accept,y\n->idle,busy,idle,idle\n*busy,busy,idle,busy\n")
    assert machine.alphabet == ("accept", "start", "y")


@pytest.mark.parametrize("machine", [ENDS_IN_1, DELAY, dmmkit.as_moore(DELAY)])
def test_the_terminals_table_can_be_pasted_into_a_file(read, machine):
    assert read("t.txt", phrases.table(state_table(machine))) == machine


def test_outputs_and_free_names_of_a_truth_table(read):
    text = "a,b,sum,carry\n0,0,0,0\n0,1,1,0\n1,0,1,0\n1,1,0,1\n"
    assert read("t.csv", text, output=0) == dmmkit.parse("u0 ^ u1")
    assert read("t.csv", text, output=1, taps="a=0,b=3") == dmmkit.parse("u0 u3")
    assert read("t.csv", text, output=1).columns == ("a", "b", "carry")
    assert read("t.csv", text).run(["01", "11"]) == ["10", "01"]
    with pytest.raises(UsageError, match=r"2 outputs \(sum, carry\)"):
        read("t.csv", text, output=2)


def test_a_complete_list_of_strings_is_a_truth_table_only_if_it_says_so(read):
    text = "00,0\n01,0\n10,1\n11,0\n"
    assert len(read("t.csv", text)) == 4
    assert read("t.csv", text, format="truth-table") == dmmkit.parse("u1 ~u0")


@pytest.mark.parametrize(
    "text",
    [
        "u1 ~u0",
        "# A falling edge\ny[k] = u[k-1] &\n\t!u[k]  // the current input\n",
        "# taps: a=1, b=0\na and not b\n",
        "$$y_k = u_{k-1} \\, \\bar{u}_k, \\quad (3)$$\n",
        "u1 &\n~u0\n",
        "u1 " * 25 + "\n~u0\n",
        "u₁ ∧\n¬u₀ ∧ 1\n",
        "# taps: a=1, b=0\na ~b\n+ 0\n",
        ".i 2\n.o 1\n10 1\n",
    ],
)
def test_formula_files(read, text):
    assert read("f.txt", text) == dmmkit.parse("u1 ~u0")


@pytest.mark.parametrize(
    ("body", "on", "free"),
    [
        ("1- 1\n-1 -\n00 0\n.e\nnotes", "u1 ~u0", "u0"),
        (".type f\n1 2|4\n-1 -\n", "u1", None),
        (".TYPE fr\n11 1\n0-\n0\n", "u1 u0", "u1 ~u0"),
        (".type dr\n.phase 0\n00 0\n01 -\n", "u1", "u0 ~u1"),
        (".p 7\n.e\n", "0", None),
    ],
)
def test_pla_types(read, body, on, free):
    function = read("f.pla", "A title\n.i 2 # inputs\n.o 1\n" + body)
    assert function.filled(0) == dmmkit.parse(on, depth=2)
    assert function.dont_care == (free and dmmkit.parse(free).root)


@pytest.mark.parametrize("seed", range(20))
def test_cubes_against_brute_force(read, seed):
    cubes = ["".join(c) for c in np.random.default_rng(seed).choice([*"0011-"], (2 * seed, 6))]
    function = read("f.pla", ".i 6\n.o 1\n" + "".join(f"{cube} 1\n" for cube in cubes))
    assert function.truth_table().tolist() == [
        any(all(c in (w, "-") for c, w in zip(cube, window, strict=True)) for cube in cubes)
        for window in product("01", repeat=6)
    ]


def test_cells_that_a_spreadsheet_would_run_are_guarded(tmp_path):
    dmmkit.save(dmmkit.Sample.from_strings(["=1+1", "@A"], [1, 0]), tmp_path / "s.csv")
    assert (tmp_path / "s.csv").read_text().split()[1:] == ["'=1+1,1", "'@A,0"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("s.csv", "01,ture\n10,false\n1,true\n", "line 1: a label is"),
        ("s.csv", "abba,\nab,1\nb,0\n", "line 1: a label is"),
        ("s.csv", "s,y\n01,1\n10\n11,0\n", "line 3: a label is"),
        ("s.csv", "01,1\n10,0,1\n11,0\n", "line 2: this row has 3 cells"),
        ("s.csv", '01,1\n"10,0\n11,0\n', "line 2: a quotation mark"),
        ("s.csv", "1,1\n1.01E+11,0\n", "line 2: a spreadsheet has rounded"),
        ("s.csv", "00,1\n01,1\n1 0,0\n11,0\n10,0\n", "line 3: this string has a space"),
        ("f.pla", ".i 1\n.o 1\n|\n1\n", "line 4: this cube"),
        ("s.csv", "1,1\n10,0\n11,-1\n", "ambiguous"),
        ("s.txt", "2 2\n1 1 0\n0 3 0 1\n", "line 3: the length is given as '3'"),
        ("s.txt", "999999999 2\n1 1 0\n", "says 999,999,999 strings"),
        ("s.txt", "99999999999999 2\n1 1 0\n", "header"),
        ("s.txt", "1 999999999\n1 1 0\n", "declares 999,999,999 symbols"),
        ("s.txt", "1 2\n-1 1 0\n", "line 2: a label is 1 or 0"),
        ("t.csv", "state,a\n->p,q\n*q,r\n", "line 3: 'r' is not a state"),
        ("t.csv", "state,a\np,p\n*p,p\n", "line 3: the state 'p' has a row on line 2"),
        ("t.csv", "state,a,a\n*p,p,p\n", "two columns are headed 'a'"),
        ("t.csv", "u1,u0,y\n0,0,0\n0,1,0\n1,1,0\n", "leaves out 1 row of 4; the first is 10"),
        ("t.csv", "u0,y\n0,0\n-,1\n", "line 3: the window 0 has the opposite value on line 2"),
        ("t.csv", "u1,u0,y\n0,0,0\n0,1,0\n1,0,2\n1,1,0\n", "line 4: expected 0, 1 or -"),
        ("f.pla", ".i 3\n.o 1\n11 1\n101 1\n", "line 3: this cube does not have the 3 inputs"),
        ("f.pla", ".i 2\n.o 1\n1a 1\n", "line 3: an input is 0, 1 or -"),
        ("f.pla", ".i 2\n.o 1\n.type fr\n1- 1\n11 0\n", "line 5: the point 11"),
        ("f.pla", ".i 2\n.o 1\n.p 3\n11 1\n", "promises 3 cubes"),
        ("f.pla", ".i 1000000000\n.o 1\n", "the limit is"),
        ("f.pla", ".i 1\n.o 1000000000\n", "too short"),
        ("f.pla", ".mv 3 1 4 2\n", "multiple-valued"),
        ("f.pla", "11 1\n", ".i"),
        ("f.txt", "# note\nu1 &\n& u0\n", "line 3"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(refusal, name, text, cause):
    assert cause in refusal(name, text)


@pytest.mark.parametrize(
    ("name", "text", "same"),
    [
        ("m.csv", 'from,symbol,to\n->A,"0,1",*B\nB,0,B\n', "regex:(0|1)0*"),
        ("m.csv", "state,0,1\n->p,φ,q\n*q,φ,φ\n", "regex:1"),
        ("m.csv", "state,input,next state,output\nA,0,A,0\nA,1,B,0\nB,-,B,1\n", "regex:0*1(0|1)+"),
        ("m.dot", 'digraph{s[shape=point];s->a;b[peripheries=2];a->b[label="0|1"]}', "regex:0|1"),
        (
            "m.dot",
            'digraph{s[shape=point];s->a;b[peripheries=2];a->b[label="&lambda;"]}',
            "regex:()",
        ),
    ],
)
def test_lists_and_signs_are_not_taken_for_symbols(name, text, same, tmp_path):
    (tmp_path / name).write_text(text, encoding="utf-8")
    comparison = dmmkit.compare(tmp_path / name, same)
    assert comparison.equivalent and comparison.alphabet == ("0", "1")


@pytest.mark.parametrize("header", ["text,y", "s,t", "bits,y"])
def test_a_heading_that_is_also_a_label_is_not_a_string(header, tmp_path):
    (tmp_path / "s.csv").write_text(f"{header}\n01,accept\n10,reject\n")
    assert list(dmmkit.load(tmp_path / "s.csv")) == [("01", True), ("10", False)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.csv", "u[k],y[k-1],y[k]\n0,0,0\n0,1,0\n1,0,1\n1,1,1\n", "feeds an output back"),
        ("m.csv", "u[k+1],u[k],y\n0,0,0\n0,1,0\n1,0,1\n1,1,1\n", "in the future"),
        ("m.csv", "from,symbol,to,final\nA,0,A,1\nA,1,A,0\n", "accepts on another row"),
        ("m.pla", ".i 2\n.o 1\n.ilb u0 u1\n10 1\n", "line 3.*oldest input is on the left"),
        ("m.dot", "digraph{s[shape=point];s->a\nb->a[label=0, dir=back]}", "dir=back"),
    ],
)
def test_files_that_contradict_their_reading_are_refused(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(dmmkit.FileError, match=message):
        dmmkit.load(tmp_path / name)


def test_rows_with_open_inputs_may_have_several_outputs(read):
    table = read("t.csv", "A,B,high,valid\n0,0,0,0\n0,1,0,1\n1,X,1,1\n")
    assert table.run(["01", "10"]) == ["01", "11"]


def test_a_missing_row_is_named_by_the_inputs_alone(refusal):
    assert "the first is 11." in refusal("t.csv", "A,B,p,q,r\n0,0,0,1,1\n0,1,1,0,0\n1,0,1,0,1\n")


@pytest.mark.parametrize(
    "text",
    ["Decimal,A,B,F\n0,0,0,0\n1,0,1,1\n3,1,1,0\n2,1,0,1\n", "AB,F\n00,0\n01,1\n10,1\n11,0\n"],
)
def test_truth_tables_that_look_like_other_tables(read, text):
    assert dmmkit.compare(read("t.csv", text), "u0 ^ u1").equivalent


@pytest.mark.parametrize(
    "text",
    [
        "Accept: ab, ε\nReject: b\n",
        "# positive\nab\nε\n\n# negative\nb\n",
        "negative,positive\nb,ab\n,ε\n",
        "ab -> 1\nε -> 1\nb -> 0\n",
        "ab: accept\neps: accept\nb: reject\n",
        "('ab', True),\n('', True),\n('b', False)\n",
        "string,label\n'ab',1\n'',1\n'b',0\n",
        "string,label\nab,1\n(empty),1\nb,0\n",
    ],
)
def test_samples_as_people_type_them(read, text):
    sample = read("s.txt", text)
    assert dict(zip(sample.strings, sample.labels, strict=True)) == {"ab": 1, "": 1, "b": 0}


def test_a_word_of_the_other_strings_letters_is_a_string(read):
    assert "eps" in list(read("s.csv", "string,label\neps,1\nspe,0\n").strings)


def test_a_trace_with_a_row_for_each_step(read):
    sample = read("s.csv", "t,input,output\n0,1,0\n1,1,1\n2,0,1\n")
    assert (list(sample.strings), list(sample.codes)) == (["110"], [0, 1, 1])


def test_strings_that_became_floats_are_refused(refusal):
    assert "as text" in refusal("s.csv", "string,label\n1.0,1\n10.0,0\n11.0,1\n")


def test_a_row_of_totals_is_no_state(refusal):
    text = "state,a,b,accepting,start\np,q,p,0,1\nq,q,p,1,0\nTotal,,,1,1\n"
    assert "line 4: this row is a total" in refusal("t.csv", text)


def test_a_matrix_may_have_its_states_in_any_column(read):
    moved = read("t.csv", "q,from\\to,p\na,->p,b\na,*q,b\n")
    assert moved == read("t.csv", "from\\to,p,q\n->p,b,a\n*q,b,a\n")


def test_a_prime_is_a_next_value_unless_every_primed_column_is_a_complement(read):
    counter = read("t.csv", "A,B,A',B'\n0,0,0,1\n0,1,1,0\n1,0,1,1\n1,1,0,0\n")
    assert "flip-flops A, B" in counter.read_as
    complements = read("t.csv", "A,B,A',B'\n0,0,1,1\n0,1,1,0\n1,0,0,1\n1,1,0,0\n")
    assert "truth table" in complements.read_as


def test_aligned_strings_and_classes_are_no_log(read):
    sample = read("t.txt", "go go  fast\ngo stop  slow\nstop  slow\ngo  fast\n")
    assert sample.classes == ("fast", "slow")


def test_a_row_of_dashes_makes_no_output_an_input(read):
    table = read("t.csv", "A,B,S,C\n0,0,0,0\n0,1,1,0\n1,0,1,0\n1,1,0,1\n-,-,-,-\n")
    assert (table.inputs, table.output_names) == (("A", "B"), ("S", "C"))


def test_strings_of_equally_many_words_are_not_cut_into_columns(read):
    text = "| word | class |\n| out | 1 |\n| q0 a q0 | 0 |\n| out out out | 1 |\n"
    assert len(read("s.md", text)) == 3
