"""Transition tables as textbooks, lecture notes, web pages and spreadsheets give them."""

import openpyxl
import pytest

import dmmkit
from dmmkit import Automaton

ENDS_IN_AB = Automaton([[1, 0], [1, 2], [1, 0]], [0, 0, 1], alphabet="ab")
NEXT = [[0, 1], [2, 1], [0, 1]]
MEALY = Automaton.mealy(NEXT, [[0, 0], [0, 0], [0, 1]])
MOORE = Automaton.moore(NEXT, [0, 0, 1])
TURNSTILE = Automaton.mealy([[1, 0], [1, 0]], [["open", "no"], ["no", "shut"]], 0, ["coin", "push"])
ACCEPTORS = r"""
Q = {q0, q1, q2}
Σ = {a, b}
q0 = q0
F = {q2}
δ  | a  | b
q1 | q1 | q2
q0 | q1 | q0
q2 | q1 | q0
~
δ(q0, a) = q1
δ(q0, b) = q0
δ(q1, a) = q1
δ(q1, b) = q2
δ(q2, a) = q1
δ(q2, b) = q0
accept: q2
~
State,a,b,ε-closure
B,B,C,{B}
A,B,A,{A}
✱C,B,A,{C}
Start state,A,,
~
δ,a,b
→q0,q1,q0
q1,q1,q2
*q2,q1,q0
~
Q\Σ;a;b
-> q0;q1;q0
q1;q1;*q2
q2 *;q1;q0
~
       a    b
→ q0   q1   q0
  q1   q1   q2
* q2   q1   q0
~
a b
>q0 q1 q0
q1 q1 q2
*q2 q1 q0
~
Table 2.1: a DFA for the strings that end in ab

State  | a  | b
-------+----+----
->q0   | q1 | q0
  q1   | q1 | q2
 *q2   | q1 | q0

Source: lecture 3, slide 12
~
+-------+----+----+
| State | a  | b  |
+=======+====+====+
| ->q0  | q1 | q0 |
+-------+----+----+
| q1    | q1 | q2 |
+-------+----+----+
| *q2   | q1 | q0 |
+-------+----+----+
~
┌───────┬────┬────┐
│ Durum │ a  │ b  │
├───────┼────┼────┤
│ →q0   │ q1 │ q0 │
│ q1    │ q1 │ q2 │
│ *q2   │ q1 │ q0 │
└───────┴────┴────┘
~
# Exercise 4

The machine below is the one that we built in class, with three states.

| **State** | `a` | `b` |
|:-:|:-:|:-:|
| $\to q_0$ | $q_1$ | $q_0$ |
| **$q_1$** | $q_1$ | $q_{2}$ |
| \*$q_2$ | $q_1$ | $q_0$ |

Show that it is minimal.
~
\begin{tabular}{r||c|c}
 $\delta$ & $a$ & $b$ \\ \hline\hline
 $\rightarrow q_0$ & $q_1$ & $q_0$ \\
 $q_1$ & $q_1$ & $q_2$ \\
 $*q_2$ & $q_1$ & $q_0$ \\
\end{tabular}
~
,->q0,q1,*q2
a,q1,q1,q1
b,q0,q2,q0
~
Input\State,q0,q1,q2
a,q1,q1,q1
b,q0,q2,q0
accepting,no,no,yes
~
,state,a,b,final
0,q0,q1,q0,False
1,q1,q1,q2,False
2,q2,q1,q0,True
~
#,Name,a,b,Accept?,Meaning
1,q0,q1,q0,,nothing yet
2,q1,q1,q2,,just saw a
3,q2,q1,q0,✓,just saw ab
~
b,Final,State,a,Start
0,1,2,1,0
0,0,0,1,1
2,0,1,1,0
~
State,a,b,Type
q2,q1,q0,accepting
q0,q1,q0,start
q1,q1,q2,
~
State,Input a,Input b
q2 (final),q1,q0
q0 (start),q1,q0
q1,q1,q2
~
Start state: q0
Accepting states: q2
State,a,b
q2,q1,q0
q1,q1,q2
q0,q1,q0
~
State  a   b
q1     q1  q2
q0     q1  q0
q2     q1  q0
Initial state = q0
F = {q2}
~
Present State	Next State
a	b
→q0	q1	q0
q1	q1	q2
*q2	q1	q0
~
,Input,
State,a,b
→q0,q1,q0
q1,q1,q2
*q2,q1,q0
~
State,"δ(q, a)","δ(q, b)",Accepting
q0,q1,q0,No
q1,q1,q2,No
q2,q1,q0,Yes
~
Present State | Next state for Input a | Next State of Input b
→q0 | q1 | q0
q1 | q1 | q2
*q2 | q1 | q0
~
| δ | a | b |
|---|---|---|
| →{q0} | {q0, q1} | {q0} |
| {q0, q1} | {q0, q1} | {q0, q2} |
| *{q0, q2} | {q0, q1} | {q0} |
~
      a         b
→q0   {q0, q1}  {q0}
 q1   ∅         {q2}
*q2   ∅         ∅
~
->q0,a,q1
q0,b,q0
q1,a,q1
q1,b,*q2
q2,a,q1
q2,b,q0
~
Von,Zeichen,Nach
->q0,a,q1
q0,b,q0
q1,a,q1
q1,b,q2
*q2,a,q1
q2,b,q0
~
state,a,b
-q0,q1,q0
q1,q1,q2
+q2,q1,q0
~
\documentclass{article}
\begin{document}
\begin{tabular}{c|ccc}
 & $\rightarrow q_0$ & $q_1$ & $q_2^\star$ \\
\hline
$\rightarrow q_0$ & $b$ & $a$ &  \\
$q_1$ &  & $a$ & $b$ \\
$q_2^\star$ & $b$ & $a$ &  \\
\end{tabular}
\vspace{1em}
\end{document}
~
State,a,b
-> q0 (nothing yet),q1,q0
q1 (saw a),q1,q2
* q2 (saw ab),q1,q0
~
from\to,q0,q1,q2
->q0,b,a,-
q1,-,a,b
*q2,b,a,-
"""
MEALYS = r"""
state,0,1
0 cents,0 cents/0,10 cents/0
10 cents,11 cents/0,10 cents/0
11 cents,0 cents/0,10 cents/1
~
,f,,g,
,Input,,Input,
State,0,1,0,1
s0,s0,s1,0,0
s1,s2,s1,0,0
s2,s0,s1,0,1
~
PS   NS, z
     x=0    x=1
A    A, 0   B, 0
B    C, 0   B, 0
C    A, 0   B, 1
~
Present | Next State | Output
State   | x=0   x=1  | x=0  x=1
--------+------------+---------
A       | A     B    | 0    0
B       | C     B    | 0    0
C       | A     B    | 0    1
~
Present State   Next State      Output
                x = 0   x = 1   x = 0   x = 1
A               A       B       0       0
B               C       B       0       0
C               A       B       0       1
~
| Present state | Next state ($x=0$) | Next state ($x=1$) | Output ($x=0$) | Output ($x=1$) |
| :---: | :---: | :---: | :---: | :---: |
| $a$ | $a$ | $b$ | 0 | 0 |
| $b$ | $c$ | $b$ | 0 | 0 |
| $c$ | $a$ | $b$ | 0 | 1 |
~
> | Present State | Next State<br>(Input=0) | Output | Next State<br>(Input = 1) | Output |
> | :-- | :-- | :-- | :-- | :-- |
> | A | A | 0 | B | 0 |
> | B | C | 0 | B | 0 |
> | C | A | 0 | B | 1 |
~
Present state	Next state
input = 0	input = 1
State	Output	State	Output
→ a	a	0	b	0
b	c	0	b	0
c	a	0	b	1
~
State,Next state,,Output,
,0,1,0,1
0,0,1,0,0
1,2,1,0,0
2,0,1,0,1
~
State,0,1,0,1
A,A,B,0,0
B,C,B,0,0
C,A,B,0,1
~
\begin{tabular}{c|cc|cc}
\multirow{2}{*}{Present state} & \multicolumn{2}{c|}{Next state} & \multicolumn{2}{c}{Output $z$} \\
 & $w=0$ & $w=1$ & $w=0$ & $w=1$ \\ \hline
A & A & B & 0 & 0 \\
B & C & B & 0 & 0 \\
C & A & B & 0 & 1 \\
\end{tabular}
~
S,X=0,X=1
S0,"(S0, 0)","(S1, 0)"
S1,"(S2, 0)","(S1, 0)"
S2,"(S0, 0)","(S1, 1)"
~
x\s 1 2 3
0 1/0 3/0 1/0
1 2/0 2/0 2/1
~
Current State,Input,Next State,Output
A,0,A,0
,1,B,0
B,0,C,0
,1,B,0
C,0,A,0
,1,B,1
~
Input,Current state,Next state / Output
0,A,A/0
1,A,B/0
0,B,C/0
1,B,B/0
0,C,A/0
1,C,B/1
~
Present State,,Input,Next State,,Output
Q1,Q0,x,Q1,Q0,z
0,0,0,0,0,0
0,0,1,0,1,0
0,1,0,1,0,0
0,1,1,0,1,0
1,0,0,0,0,0
1,0,1,0,1,1
~
Present State | Input | Next State | Output | Flip-flop inputs
A B | x | A B | y | TA TB
0 0 | 0 | 0 0 | 0 | 0 0
0 0 | 1 | 0 1 | 0 | 0 1
0 1 | 0 | 1 0 | 0 | 1 1
0 1 | 1 | 0 1 | 0 | 0 0
1 0 | 0 | 0 0 | 0 | 1 0
1 0 | 1 | 0 1 | 1 | 1 1
~
Present state,,Next state,,,,Output,
,,x=0,,x=1,,x=0,x=1
A,B,A,B,A,B,y,y
0,0,0,0,0,1,0,0
0,1,1,0,0,1,0,0
1,0,0,0,0,1,0,1
~
| Present State | Input | Next State(s) | Output |
|:-:|:-:|:-:|:-:|
| $Q_A Q_B$ | $x$ | $Q_A^{+} Q_B^{+}$ | $z$ |
| 00 (S0) | 0 | 00 | 0 |
| 00 (S0) | 1 | 01 | 0 |
| 01 (S1) | 0 | 10 | 0 |
| 01 (S1) | 1 | 01 | 0 |
| 10 (S2) | 0 | 00 | 0 |
| 10 (S2) | 1 | 01 | 1 |
~
Q1Q0,x=0,x=1
00,00/0,01/0
01,10/0,01/0
10,00/0,01/1
"""
MOORES = r"""
State,Encoding,Description,x=0,x=1,z
A,00,A is idle,A,B,0
B,01,B has seen a one,C,B,0
C,10,C has seen 10,A,B,1
~
State,0,1,Output
S0 = 00,S0,S1,0
S1 = 01,S2,S1,0
S2 = 10,S0,S1,1
~
State,Input,Next state,Output
A,0,A,0
,1,B,
B,0,C,0
,1,B,
C,0,A,1
,1,B,
~
Present state	Next state	Output
w = 0	w = 1
A	A	B	0
B	C	B	0
C	A	B	1
~
Present State   Next State   Present Output
                X=0    X=1
a               a      b     0
b               c      b     0
c               a      b     1
~
Present state,Next state,,Output z
,w=0,w=1,
A,A,B,0
B,C,B,0
C,A,B,1
~
Output,State,1,0
0,0,1,0
0,1,1,2
1,2,1,0
~
| State | Next state | Next state | Output |
|:-- |:-- |:-- | -- |
|   | in=0 | in=1 |   |
| A | A | B | 0 |
| B | C | B | 0 |
| C | A | B | 1 |
~
| Current State | `in=0` → Next State | `in=1` → Next State | Output |
|---|---|---|---|
| A (00) | A (00) | B (01) | 0 |
| B (01) | C (10) | B (01) | 0 |
| C (10) | A (00) | B (01) | 1 |
~
State/Output,0,1
A/0,A,B
B/0,C,B
C/1,A,B
~
y,0,0,1
,s0,s1,s2
0,s0,s2,s0
1,s1,s1,s1
~
State,0,1,Lamp
A,A,B,0
B,C,B,0
C,A,B,1
~
Q,0,1,λ
A,A,B,0
B,C,B,0
C,A,B,1
"""
TURNSTILES = """
Current State	Input	Next State	Output
Locked	coin	Unlocked	open
push	Locked	no
Unlocked	coin	Unlocked	no
push	Locked	shut
~
| Current State | Input | Next State | Output |
| --- | --- | --- | --- |
| Locked | coin | Unlocked | open |
| push | Locked | no |
| Unlocked | coin | Unlocked | no |
| push | Locked | shut |
~
event,source,action,destination
coin,Locked,open,Unlocked
push,Locked,no,Locked
coin,Unlocked,no,Unlocked
push,Unlocked,shut,Locked
~
,Locked,Unlocked
coin,Unlocked / open,Unlocked / no
push,Locked / no,Locked / shut
"""
TABLES = [
    (text.strip("\n") + "\n", machine)
    for texts, machine in (
        (ACCEPTORS, ENDS_IN_AB),
        (MEALYS, MEALY),
        (MOORES, MOORE),
        (TURNSTILES, TURNSTILE),
    )
    for text in texts.split("\n~\n")
]


@pytest.mark.parametrize("suffix", ["csv", "txt"])
@pytest.mark.parametrize(("text", "machine"), TABLES, ids=range(len(TABLES)))
def test_ways_to_lay_out_a_table(read, text, machine, suffix):
    assert dmmkit.minimize(read(f"t.{suffix}", text)) == machine


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_excels_encodings(tmp_path, encoding):
    (tmp_path / "t.csv").write_bytes("état;é\r\n->début;–\r\n*fin;fin\r\n".encode(encoding))
    machine = dmmkit.load(tmp_path / "t.csv")
    assert (machine.names[0], machine.alphabet, machine.is_partial) == ("début", ("é",), True)


def test_a_workbook_with_a_title_merged_cells_and_a_margin(tmp_path):
    book = openpyxl.Workbook()
    rows = [
        ["Sequence detector"],
        [],
        ["Present state", "Next state", None, "Output"],
        [None, 0, 1],
    ]
    for row in [*rows, [0, 0, 1, 0], [1, 10, 1, 0.0], [10, 0, 1, 1]]:
        book.active.append([None, *row])
    book.active.merge_cells("C3:D3")
    for cell in (cell for row in book.active["B5:D7"] for cell in row):
        cell.number_format = "00"
    book.save(tmp_path / "t.xlsx")
    machine = dmmkit.load(tmp_path / "t.xlsx")
    assert machine == MOORE and list(machine.names) == ["00", "01", "10"]


@pytest.mark.parametrize("mark", ["X", "x", "d", "-", "–", ""])
def test_among_bits_a_mark_is_a_dont_care(read, mark):
    assert read("t.csv", f"state,a,b\nA,A/{mark},A/1\n").run("ab") == [None, "1"]
    assert read("t.csv", f"state,a,output\nA,B,1\nB,A,{mark}\n").run("aa") == [None, "1"]


def test_names_may_be_those_of_roles_and_outputs_those_of_states(read):
    machine = read("t.csv", "state,a,output\nred,start,red\nstart,red,x=1\n")
    assert machine.run("aa") == ["x=1", "red"]


def test_among_words_a_mark_is_an_output(read):
    assert read("t.csv", "state,a,b\nA,A/x,A/y\n").run("ab") == ["x", "y"]


def test_inputs_of_several_columns_stay_cubes(read):
    text = "state,input a,input b,next state,output p,output q\n"
    text += "A,1,X,B,1,X\nA,0,X,A,0,0\nB,X,X,A,0,1\n"
    machine = read("t.csv", text)
    assert machine.edges.size == 3 and machine.run(["00", "11", "10"]) == ["00", "1-", "01"]


def test_signals_before_the_next_state_are_inputs_and_those_after_it_outputs(read):
    rows = "A,0,X,A,0,0\nA,1,X,B,0,1\nB,X,0,A,1,0\nB,X,1,B,1,1\n"
    machine = read("t.csv", "state,x1,x2,next state,p,q\n" + rows)
    assert machine.run(["10", "01", "00"]) == ["01", "11", "10"]


def test_columns_of_states_with_long_names_are_not_remarks(read):
    text = "state,nickel,coin return\nno money,some money/wait now,no money/no refund\n"
    machine = read("t.csv", text + "some money,no money/give candy,no money/refund all\n")
    assert machine.run(["nickel", "coin return"]) == ["wait now", "refund all"]


def test_no_column_of_a_list_of_transitions_is_dropped_unsaid(read):
    text = "State,Reset,Input,Next state,Output,Lamp,Chance\n"
    text += "A,0,1,B,0,1,0.5\nA,1,1,A,0,0,0.5\nB,0,1,B,1,0,1.5\n"
    with pytest.warns(UserWarning, match="'Chance' was left out"):
        assert read("t.csv", text).run(["11", "01", "01"]) == ["00", "01", "10"]


def test_a_column_may_leave_every_next_state_open(read):
    text = "state,coin,push\nlocked,open/unlock,-/alarm\nopen,open/thanks,-/lock\n"
    assert read("t.csv", text).run(["coin", "push"]) == ["unlock", "lock"]


def test_several_outputs_of_a_state(read):
    assert read("t.csv", "State,0,1,Red,Green\nA,A,B,1,0\nB,A,B,0,1\n").run("10") == ["01", "10"]


@pytest.mark.parametrize("word", ["X", "any", "don't care"])
def test_a_states_only_row_may_be_for_any_input(read, word):
    text = f"state,input,next state,output\nA,0,A,0\nA,1,B,0\nB,{word},A,1\n"
    assert read("t.csv", text) == Automaton.mealy([[0, 1], [0, 0]], [[0, 0], [1, 1]])


def test_a_moore_machines_inputs_may_be_cubes(read):
    text = "State,TA,TB,Next state,Output\nA,0,X,B,green\n,1,X,A,\nB,X,X,A,red\n"
    assert read("t.csv", text).run(["11", "01", "00"]) == ["green", "red", "green"]


@pytest.mark.parametrize("header", ["S1,x,S'1,y", "PS1,x,NS1,y", "Q,x,NQ,y"])
def test_other_names_for_a_flip_flops_next_value(read, header):
    circuit = read("t.csv", f"{header}\n0,0,0,0\n0,1,1,0\n1,0,1,0\n1,1,0,1\n")
    assert circuit.run("1011") == ["0", "0", "1", "0"]


def test_tables_of_the_first_release_keep_their_symbols_and_outputs(read):
    assert read("t.csv", "from,symbol,to,start,accepting\np,a-c,p,1,1\n").alphabet == ("a-c",)
    assert read("t.csv", "state,a,output,start\n*p,q,q,1\nq,*p,r,0\n").run("aa") == ["r", "q"]
    assert "don't-cares" in read("t.csv", "state,a,output,start\np,q,0,1\nq,p,x,0\n").read_as


def test_an_unmarked_first_row_is_the_start_only_if_it_reaches_every_state(read):
    text = "state,0,output\np,p,0\nq,p,1\n"
    assert not read("t.csv", text).has_start
    assert read("t.csv", text, start="q").start == 1
    assert read("t.csv", text.replace("p,p", "p,q")).has_start


@pytest.mark.parametrize(
    "header",
    ["A,x,A+,y", "A(t),x,A(t+1),y", "A,x,A*,y", "A,x,A',y", "A,x,next A,y", "A,x,A_next,y"],
)
def test_a_complete_table_of_flip_flops_is_a_circuit(read, header):
    circuit = read("t.csv", f"{header}\n0,0,0,0\n0,1,1,0\n1,0,1,0\n1,1,0,1\n")
    assert (circuit.inputs, list(circuit.registers)) == (("x",), ["A"])
    assert circuit.run("1011") == ["0", "0", "1", "0"]


def test_a_column_for_a_complement_is_no_flip_flop(read):
    table = read("t.csv", "A,B,A',F\n0,0,1,0\n0,1,1,1\n1,0,0,0\n1,1,0,0\n")
    assert not table.registers and table.run(["01"]) == ["11"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,age,city\nAda,36,London\nAlan,41,Wilmslow\n", "what does this table hold?"),
        ("State  a  b\n->p    q  p\n*q        p\n", "line 3: this row has 2 cells"),
        ("State,a,b\n->p,q,p\n*q,qq,p\n", "line 3: 'qq' is not a state"),
        ("Zustand,a,b\np,q,p\nq,q,p\n", "which states accept"),
        ("state,0,1\nA,B/0,A\nB,A/1,B/0\n", "line 2: expected next state/output"),
        ("A,B,x,A+,B+,y\n0,0,0,1,X,0\n0,0,1,0,0,1\n", "only partly given"),
        ("state,a,b\n", "no states"),
        (",state,z,initial\n0,1/1,1/1,0\n1,0/1,1/1,1\n", "number the rows, or name states?"),
        ("   on a  initial\nfinal  start/0  1\nstart  final/1  0\n", "needs a symbol"),
        ("   state  a  output\nA  A  A  out\n->B  B  B  F\n", "needs a symbol as its heading"),
        (",X,final,output,initial\n0,1,1,1,0\n1,0,1,1,1\n", "could be a symbol's"),
        ("| DXFT | D |\n|---|---|\n| TT | B |\n| DF | A |\n", "a header or a string?"),
        ("DXFT,B\nD,D\nF,D\nX,D\n", "a header or a string?"),
        ("state,a,accepting\n,,-\np,q,0\nq,p,1\n", "line 2: this row names no state"),
        ("from,symbol,to\n*p1,a,p2\np2,a,p1.\n", "are 'p1' and 'p1.' one state?"),
        ("from\\to,p,q\n->p,a,b\n", "a row and a column for each state"),
        ("state,start,stop,initial\n*0,0,0,0\n*1,1,1,1\n", "could be a symbol's"),
        ("   state  a  output\n->p  q  p  0\nq  q  p  1\n", "needs a symbol as its heading"),
        ("state,0,1\nA,A,b\nB,A,b\n", "'b' is not a state"),
        ("state,input,next,output\nA,go,A,0\nA,go & n > 2,A,1\n", "is no condition on signals"),
        (
            "state|input|next|output\nA|0|A|0\nA|1|A|1\n...|...|...|...\n",
            "line 4: the table breaks",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_refusal_says_what_the_table_lacks(refusal, text, cause):
    assert cause in refusal("t.csv", text)


def test_the_signals_in_the_headings_reach_the_equations(read):
    machine = read("t.csv", "state,w=0,w=1,z\nA,A,B,0\nB,A,B,1\n")
    equations = str(dmmkit.formula(machine, flip_flops="d"))
    assert "z = Q" in equations and "= w" in equations


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("Exercise 4, second part\n\nstate,0,1\n*0,0,0\n->*1,0,1\n", "states 0, 1; inputs 0, 1;"),
        ("Table 4, again\nVon,Zeichen,Nach\n->p,a,q\np,b,p\n*q,a,p\n", "states p, q; inputs a, b;"),
        ("X,a,X\nX,b,q\n*q,a,q\nq,b,p\n->p,a,p\np,b,q\n", "states X, q, p; inputs a, b;"),
        ("state,final,z,output\nfinal,0,2,T\n2,0,0,F\n->0,0,2,T\n", "states final, 2, 0;"),
        ("input,2\nstate input,1\ninput input,2\nstate,0\n", "4 strings"),
    ],
    ids=range(5),
)
def test_a_title_a_header_and_a_row_are_not_taken_for_each_other(read, text, reading):
    assert reading in read("t.csv", text).read_as


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        (",Next state,,\nState,a,b,Accepting\np,q,p,no\nq,q,p,yes\n", "a DFA with states p, q;"),
        (
            "State,Input,Next state,Outputs,\nS,x,S+,LA,LB\nA,0,A,0,1\nA,1,B,0,1\nB,0,A,1,0\n",
            "states A, B; inputs 0, 1; outputs 01, 10;",
        ),
        ("Input,Input,Output\nA,B,Y\n0,0,0\n0,1,1\n1,0,1\n1,1,1\n", "inputs A as u1, B as u0;"),
        ("Inputs,,Output\nA,B,~(A B)\n0,0,1\n0,1,1\n1,0,1\n1,1,0\n", "output ~(A B)."),
    ],
    ids=["accepting under a merged cell", "signals", "a repeated group", "a formula"],
)
def test_a_headers_second_row_names_its_columns(read, text, reading):
    assert reading in read("t.csv", text).read_as


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("state,y,z,output\n0,1,0,0\n1,1,0,1\n", "a Moore machine with states 0, 1; inputs y, z;"),
        ("state,y,z,output\n0,1,0,0\n*1,1,0,1\n", "a DFA with states 0, 1; inputs output, y, z;"),
        ("state,a,z\n0,1,0\n1,1,1\n", "a Moore machine with states 0, 1; input a;"),
        ("state,string,label\n->p,q,p\n*q,q,p\n", "a DFA with states p, q; inputs label, string;"),
        ("id,string,label,source\n1,ab,1,web\n2,b,0,book\n3,a,1,web\n", "unused column source."),
    ],
    ids=range(5),
)
def test_a_mark_outranks_a_word_and_a_word_an_abbreviation(read, text, reading):
    assert reading in read("t.csv", text).read_as
