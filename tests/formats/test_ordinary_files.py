"""Files as people type and save them give the plain file's value, or a message with the cause."""

import openpyxl
import pytest

import dmmkit

DFA = "state,a,b\n*p,p,q\n->q,p,q\n"
ROWS = "state,a,b\np,p,q\nq,p,q\n"
MEALY = "state,0,1\nA,A/0,B/0\nB,A/1,B/0\n"
MOORE = "state,0,1,output\nA,A,B,0\nB,A,B,1\n"
MOORE_ROWS = "state,input,next,output\nA,0,A,0\nA,1,B,0\nB,0,A,1\nB,1,B,1\n"
NFA = 'state,a\n->p,"{p,q}"\n*q,q\n'
EVENTS = "state,event,next\nidle,go,run\nrun,time-out,idle\n"
XOR = "A,B,F\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n"
MAP = "A\\BC,00,01,11,10\n0,0,1,1,0\n1,1,0,0,0\n"

SAME = {
    "a sentence": (f"Here q is the initial state and p is the final state.\n\n{ROWS}", DFA),
    "a tuple's parts": (f"{ROWS}\nThe start state is q and F = {{p}}.\n", DFA),
    "a printed list": (f"{ROWS}\nStart state: q\nFinal states: ['p']\n", DFA),
    "fields below": (f"{ROWS},,\nStart state:,q,\nFinal states:,p,\n", DFA),
    "fields above": (f"Name:,Kim,\nStart,q,\nAccept,p,\n,,\n{ROWS}", DFA),
    "fields beside": ("state,a,b,,Start,q\np,p,q,,Accept,p\nq,p,q,,,\n", DFA),
    "a legend": (f"{DFA}\n-> marks the start state and * marks accepting states.\n", DFA),
    "a legend beside": ("state,a,b,,\n*p,p,q,,* means final\n->q,p,q,,\n", DFA),
    "remarks": ("state,a,b,Remarks\np,p,q,Final state\nq,p,q,Start state\n", DFA),
    "subsets": ('NFA states,DFA state,a,b\n"{0,1}",*p,p,q\n{0},->q,p,q\n', DFA),
    "emoji": ("state,a,b,Accepting\np,p,q,✅ Yes\n->q,p,q,❌ No\n", DFA),
    "no frame": ("    | a  b\n----+-----\n *p | p  q\n->q | p  q\n", DFA),
    "arrows": ("p --a--> p\np --b--> q\nq --a--> p\nq --b--> q\n\nStart: q\nAccept: p\n", DFA),
    "LaTeX": (
        "\\begin{tabular}{ccc}\n\\shortstack{Present\\\\state} & a & b \\\\\n\\cmidrule(lr){2-3}\n"
        "${}^*p$ & p & q \\\\\nq & p & q \\\\\n\\end{tabular}\n"
        "\\caption{The start state is $q$.}\n",
        DFA,
    ),
    "a student's name": (f"Name:,Kim Lee,\nCourse:,CS 341,\n,,\n{DFA}", DFA),
    "equations": ("Start: q\nF = {p}\nδ(p,a) = p   δ(p,b) = q\nδ(q,a) = p   δ(q,b) = q\n", DFA),
    "F for final": (",,a,b\n,1F,1,2\n->,2,1,2\n", DFA),
    "a comment": ("// state | a | b\n// ------+---+--\n// *p    | p | q\n// ->q   | p | q\n", DFA),
    "signals in a third row": (
        "Present State,Next State,,Output,\n,x=0,x=1,x=0,x=1\nA,A,A,y,y\n0,0,1,0,0\n1,0,1,1,0\n",
        MEALY,
    ),
    "a margin": (",Map of F,,,,\n" + "".join(f",{row}\n" for row in MAP.split()), MAP),
    "not applicable": ("state,a,b\np,q/0,N/A\nq,q/1,p/0\n", "state,a,b\np,q/0,-\nq,q/1,p/0\n"),
    "three merged rows": (
        "State,NS,NS,Output,Output\nState,Input,Input,Input,Input\nState,0,1,0,1\n"
        "A,A,B,0,0\nB,A,B,1,0\n",
        MEALY,
    ),
    "an input called X": (
        "Input,Present state,Next state,Flip-flop inputs,\nX,Q,Q+,J,K\n"
        "0,0,0,0,X\n0,1,1,X,0\n1,0,1,1,X\n1,1,0,X,1\n",
        "X,Q,Q+\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n",
    ),
    "a workflow": ("From,Action,To\np,go,q\np,wait,p\n", "from,event,to\np,go,q\np,wait,p\n"),
    "a column of bars": ('A,B,"|",F\n0,0,"|",0\n0,1,"|",1\n1,0,"|",1\n1,1,"|",0\n', XOR),
    "a set in a note and a cell": ("F = {q}\nδ(p,a) = {p, q}\nδ(q,a) = {q}\n", NFA),
    "sets with no quotation marks": ("state, a\n->p, {p,q}\n*q, {q}\n", NFA),
    "a short title": ("      NS, z\nPS    x=0    x=1\nA     A,0    B,0\nB     A,1    B,0\n", MEALY),
    "f and g": ("       f     g\nState  0  1  0  1\nA      A  B  0  0\nB      A  B  1  0\n", MEALY),
    "a title that says Moore": (f"Moore machine\n{MOORE_ROWS}", MOORE),
    "codes": ("State,A,B,x=0,x=1,Output\nA,0,0,A,B,0\nB,0,1,A,B,1\n", MOORE),
    "outputs on the left": ("Lamp,state,0,1\n0,A,A,B\n1,B,A,B\n", MOORE),
    "pointing arrows": ("STATE  EVENT  NEXT\nidle  go  -> run\nrun  time-out  -> idle\n", EVENTS),
    "a wiki": ("||State||Event||New status||\n|idle|go|run|\n|run|time-out|idle|\n", EVENTS),
    "a last block of rows": (
        "state,event,next\na,go,Door open\na,wait,a\n\nDoor open,shut,a\nDoor open,wait,a\n",
        "state,event,next\na,go,b\na,wait,a\nb,shut,a\nb,wait,a\n",
    ),
    "named rows": ("Hex,A,B,F\n0x0,0,0,0\n0x1,0,1,1\n0x2,1,0,1\n0x3,1,1,0\n", XOR),
    "a printed frame": ("   A  B  F\n0  0  0  0\n1  0  1  1\n2  1  0  1\n3  1  1  0\n", XOR),
    "on and off": (XOR.replace("0", "OFF").replace("1", "ON"), XOR),
    "unknown groups": (f"Given,,Wanted\n{XOR}", XOR),
    "a map's axes": (",,BC,,,\n,,00,01,11,10\nA,0,0,1,1,0\n,1,1,0,0,0\n", MAP),
    "names above": ("    BC\nA   00  01  11  10\n0   0   1   1   0\n1   1   0   0   0\n", MAP),
    "a map in Markdown": ("| A \\ BC | 00 | 01 | 11 | 10 |\n|0|0|1|1|0|\n|1|1|0|0|0|\n", MAP),
}  # fmt: skip


@pytest.mark.parametrize(("text", "plain"), SAME.values(), ids=SAME)
def test_a_machine_is_that_of_the_plain_table(read, recwarn, text, plain):
    found, expected = read("t.txt", text), read("plain.csv", plain)
    assert (found.kind, found.n_states) == (expected.kind, expected.n_states)
    assert dmmkit.compare(found, expected).equivalent


def test_outputs_that_are_merged_as_the_states_are_belong_to_them(read, tmp_path):
    book = openpyxl.Workbook()
    for row in MOORE_ROWS.split():
        book.active.append(row.split(","))
    for cells in ("A2:A3", "A4:A5", "D2:D3", "D4:D5"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    assert dmmkit.load(tmp_path / "t.xlsx") == read("plain.csv", MOORE)


def test_chip_selects_are_no_flip_flops(read):
    assert read("t.csv", "S1,S0,CS1,CS0\n0,0,0,1\n0,1,1,0\n1,0,1,1\n1,1,0,0\n").output_names == (
        "CS1",
        "CS0",
    )


def test_a_word_over_symbols_is_kept_with_them(read):
    machine = read("t.csv", "state,turn on,turn off\n->dark,lit,dark\nlit,lit,dark\n")
    assert machine.alphabet == ("turn off", "turn on")


def test_an_escaped_bar_stays_in_its_cell(read):
    assert read("t.md", "| string | label |\n| a\\|b | 1 |\n| b | 0 |\n").strings[0] == "a|b"


@pytest.mark.parametrize(
    "text",
    [
        "Test #,Test string,Expected result\n1,ab,Valid\n2,ε (empty string),Invalid\n",
        '"","stimulus","grammatical"\n"1","ab",TRUE\n"2","",FALSE\n',
        "Test ID,Sequence,Valid/Invalid\nT-1,ab,Valid\nT-2,ε,Invalid\n",
        '"ab" -> accepted\n"" -> rejected\n',
        "Should accept:\nab\n\nShould reject:\nε\n",
    ],
)
def test_labelled_strings(read, text):
    assert list(read("t.txt", text)) == [("ab", True), ("", False)]


@pytest.mark.parametrize(
    "text",
    [
        "trace,step,input,output\n1,1,coin,go\n2,1,push,stop\n1,2,push,stop\n",
        "Test case,Input,Expected output\nT1,coin,go\n,push,stop\nT2,push,stop\n",
    ],
)
def test_traces_with_a_step_on_each_row(read, text):
    traces = [(tuple(word), tuple(outputs)) for word, outputs in read("t.csv", text)]
    assert traces == [(("coin", "push"), ("go", "stop")), (("push",), ("stop",))]


@pytest.mark.parametrize(
    "text",
    [
        "BlockId,EventSequence\nb1,\"['open', 'close']\"\nb2,['open']\n",
        "| Case | Activities |\n|---|---|\n| 1 | open → close |\n| 2 | open |\n",
        'events,session,notes\n"open\nclose",s1,checked\nopen,s2,\n',
        "# One session on each line\nopen close\nopen\n",
        "Session 1: open -> close\nSession 2: open\n",
        "case,activity\nOrder 1,open\nOrder 1,close\n\nOrder 2,open\n",
    ],
)
def test_logs(read, text):
    log = read("t.txt", text)
    assert not log.has_labels and list(map(tuple, log.strings)) == [("open", "close"), ("open",)]


def test_a_sample_with_empty_traces_is_read_back(tmp_path):
    sample = dmmkit.Sample.from_strings([[], ["go"], []], [[], ["ok"], []], per_step=True)
    dmmkit.save(sample, tmp_path / "s.csv")
    assert list(dmmkit.load(tmp_path / "s.csv")) == list(sample)


REFUSED = {
    "bold": (f"{ROWS}\nAccepting states are in bold.\n", "no state is marked"),
    "a remark": ("state,a,meaning\np,q,no a yet\nq,q,an a (accepting)\n", "no state is marked"),
    "a start in prose": (f"{MOORE}\nThe machine resets to B.\n", "may name the start"),
    "an unknown start": (f"{DFA}\nStart: q_1\n", "should list states"),
    "a second table": ("|state|on|next|\n|p|a|q|\n|q|a|p|\n\n|state|z|\n|p|0|\n", "breaks off"),
    "a second table in CSV": (f"{EVENTS},,\nstate,output,\nidle,0,\nrun,1,\n", "breaks off"),
    "a slip in the first row": (
        "State,Next state,,Output\n,in=0,in=1,\nA,C,7,0\nB,B,C,0\nC,B,B,1\n", "'7' is not a state"
    ),
    "a remark on a state": ("from,on,to\nidle,a,run\nrun,a,run (no change)\n", "one state?"),
    "two symbols in one": ("State | x=0, x=1 | Z\nA | B, B | 1\nB | B, B | 0\n", "two symbols"),
    "outputs beside states": ("state,output,input,next\nA,1,0,A\nA,1,1,A\n", "belong to its state"),
    "traces across": ("Run 1\nInput,0,1,1\nOutput,0,0,1\n\nRun 2\nInput,1\nOutput,0\n", "inputs"),
    "a session's user": ("session,events,user\ns7,in view out,u\ns8,in out,v\n", "--format"),
    "an unheaded column": (",X,state,output\nnext,p,p,0\nx,q,q,1\n", "heading"),
    "steps out of order": ("case,time,input,output\n1,10:05,b,y\n1,9:30,a,x\n", "Sort the rows"),
    "steps or strings": ("run,input,output\n1,ab,accept\n1,b,reject\n", "one step, or a whole"),
    "two inputs": ("test,input A,input B,output\n1,a,b,x\n1,b,b,y\n", "both look like the input"),
    "pairs": ("a/0 b/1 a/1\nb/0\nb/1 a/0 a/0 b/0\n", "inputs and outputs"),
    "a table turned round": ("A,0,0,1,1\nB,0,1,0,1\nF,0,1,1,0\n", "what does this table hold"),
    "a drawn map": ("     BC\n A  00  01\n   +---+---+\n 0 | 1 | 0 |\n   +---+---+\n", "--format"),
    "numbers": ("Inputs,,Outputs,\n1,2,1,2\n0,0,0,0\n0,1,0,1\n1,0,0,1\n1,1,1,0\n", "line"),
}  # fmt: skip


@pytest.mark.parametrize(("text", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_doubtful_file_is_not_read_as_something_else(refusal, text, cause):
    assert cause in refusal("t.txt", text)
