"""Tables as textbooks and spreadsheets head them give the plain table's machine, or a question."""

import pytest

import dmmkit

MEALY = "state,input,next state,output\nA,0,A,0\nA,1,B,0\nB,0,A,1\nB,1,B,0\n"
MEALY_ROWS = "A,A,B,0,0\nB,A,B,1,0\n"
MOORE = "state,0,1,output\nA,A,B,01\nB,A,B,10\n"
ENCODER = "D3,D2,D1,D0,A,B\n0,0,0,1,0,0\n0,0,1,0,0,1\n0,1,0,0,1,0\n1,0,0,0,1,1\n"
DFA = "state,a,b\n*p,p,q\n->q,p,q\n"


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        (f"State,NS,,z,\n,0,1,0,1\n{MEALY_ROWS}", MEALY),
        (f"Present state,Next state,,Output,\nQ,0,1,0,1\n{MEALY_ROWS}", MEALY),
        ("State,0,,1,\n,Next,Out,Next,Out\nA,A,0,B,0\nB,A,1,B,0\n", MEALY),
        (MEALY.replace("output", "output\nQ,x,Q+,z"), MEALY),
        ("State,NS,NS,Output,Output\nState,0,1,0,1\n0,0,1,0,0\n1,0,1,1,0\n", MEALY),
        ("State,Next state,,Outputs,\n,x=0,x=1,Z1,Z0\nA,A,B,0,1\nB,A,B,1,0\n", MOORE),
        ("Present state,Next state,,Output\n,w=0,w=1,\ny,Y,Y,z\nA,A,B,01\nB,A,B,10\n", MOORE),
        ("State,Q1,Q0,x=0,x=1,Z\nA,0,0,A,B,01\nB,0,1,A,B,10\n", MOORE),
        ("state,a,b\np,p,q\nq,p,q\n,,\nStart,q,\nAccept,p,\n", DFA),
        (f"Present State,Next State,,Output,\n,X = 0,1,X = 0,1\n{MEALY_ROWS}", MEALY),
        (f"S(t),S(t+1),,z(t),\n,0,1,0,1\n{MEALY_ROWS}", MEALY),
        ("P.S.,N.S.,,O/P\n,X=0,1,\nA,A,B,01\nB,A,B,10\n", MOORE),
        ("PS,NS,,Flip-flop inputs,,Output\n,0,1,0,1,\nA,A,B,A,B,01\nB,A,B,B,A,10\n", MOORE),
        ("PS,NS,,Z1,,Z2,\n,0,1,0,1,0,1\nA,A,A,0,0,1,0\n", "state,0,1\nA,A/01,A/00\n"),
    ],
    ids=range(14),
)  # fmt: skip
def test_a_state_table(read, text, plain):
    found, expected = read("t.csv", text), read("plain.csv", plain)
    assert (found.kind, found.n_states) == (expected.kind, expected.n_states)
    assert dmmkit.compare(found, expected).equivalent


@pytest.mark.parametrize(
    ("text", "inputs", "outputs"),
    [
        ("A,x,JA,KA,A+,z\n0,0,0,0,0,0\n0,1,1,1,1,1\n1,0,0,0,1,1\n1,1,1,1,0,0\n", "x", "z"),
        ("Q,x,D,Q+,z\n0,0,0,0,0\n0,1,1,1,1\n1,0,1,1,1\n1,1,0,0,0\n", "x", "z"),
        ("D,Q,Q+\n0,0,0\n0,1,0\n1,0,1\n1,1,1\n", "D", "Q_out"),
        ("x,Q,Q+,S\n0,0,0,0\n0,1,0,1\n1,0,0,1\n1,1,1,0\n", "x", "S"),
        ("Inputs,,Outputs,\nx,y,X,Y\n0,0,0,0\n0,1,0,1\n1,0,1,1\n1,1,1,0\n", "x y", "X Y"),
        (ENCODER, "D3 D2 D1 D0", "A B"),
        ("EN,D,Q,Q+\n0,X,0,0\n0,X,1,1\n1,0,X,0\n1,1,X,1\n", "D EN", "Q_out"),
        ("Qn,x,Qn+1,J,K\n0,0,0,0,X\n0,1,1,1,X\n1,0,1,X,1\n1,1,0,X,1\n", "x", "Qn_out"),
    ],
    ids=range(8),
)  # fmt: skip
def test_a_table_of_bits(read, text, inputs, outputs):
    found = read("t.csv", text, **({"fill": 0} if "D3" in text else {}))
    assert (" ".join(found.inputs), " ".join(found.output_names)) == (inputs, outputs)


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("string,rejected\nab,1\nba,0\n", "reject its string"),
        ("x,y,Y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n", "is Y an output"),
        (f"State,Next state,,Output,\n,0,1,0,l\n{MEALY_ROWS}", "each symbol needs"),
        ("PS,NS,,Output\n,start,S,\n0,0,1,u\n1,1,1,v\n", "'start' could be a symbol's"),
        ("State,0,1\nA,A,B\nB,A,B\nStart,B,\nAccept,A,\n", "a state, or a note"),
        ("A,B,F,,A,B,F\n0,0,0,,1,0,1\n0,1,1,,1,1,0\n", "two halves"),
        ('state,"0,1,...,9"\n->*p,p\n', "leaves some symbols out"),
    ],
    ids=range(7),
)
def test_a_doubtful_table_is_asked_about(read, text, question):
    with pytest.raises(dmmkit.FileError, match=question):
        read("t.csv", text)


def test_a_cross_beside_check_marks_is_a_no(read):
    assert [label for _, label in read("t.csv", "string,label\nab,√\nba,×\n")] == [True, False]
