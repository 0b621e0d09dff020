"""Random machines and samples in every layout, with names that collide with marks and headings.

Each is read back as it was written, or is refused. `DMMKIT_LAYOUT_CASES` sets how many are tried.
"""

import os
import random
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import pytest

import dmmkit

CASES = int(os.environ.get("DMMKIT_LAYOUT_CASES", 600))
WORDS = "0 1 00 01 10 2 D X F T A B a b x y z start out stop state input next output final no q0"
WORDS = WORDS.split()
FAMILIES = ["0 1 2 3", "00 01 10 11", "A B C D", "q0 q1 q2 q3", "1 2 3 4", "T F X D"]
ALPHABETS = ["0 1", "a b", "00 01 10 11", "start stop", "x y z"]


@dataclass
class Written:
    kind: str
    states: list
    symbols: list
    start: str
    moves: dict
    """For each state and symbol, the next state and, in a Mealy machine, the output."""
    answers: dict


def names(rng, families, most):
    if rng.random() < 0.5:
        return rng.choice(families).split()[: rng.randint(2, most)]
    return rng.sample(WORDS, rng.randint(2, most))


def random_machine(rng):
    kind = rng.choice(["dfa", "moore", "mealy"])
    states, symbols = names(rng, FAMILIES, 4), names(rng, ALPHABETS, 3)
    outputs = rng.choice([["0", "1"], ["0", "1"], ["00", "01", "10"], ["start", "out", "T", "F"]])
    moves = {
        pair: (rng.choice(states), rng.choice(outputs) if kind == "mealy" else None)
        for pair in product(states, symbols)
    }
    answers = {state: rng.choice(outputs if kind == "moore" else "01") for state in states}
    if kind == "dfa":
        answers[rng.choice(states)] = "1"
    return Written(kind, states, symbols, rng.choice(states), moves, answers)


def marked(machine, state, arrow, star):
    is_starred = star and machine.kind == "dfa" and machine.answers[state] == "1"
    return (arrow if state == machine.start else "") + ("*" if is_starred else "") + state


def by_state(rng, machine, arrow):
    """Rows with the states down the side. With no `arrow`, a column marks the start."""
    star, is_paired = rng.random() < 0.6, rng.random() < 0.6
    form = rng.choice(["{}", "{}", "{}", "on {}", "x={}", "next state x={}"])
    columns = [[rng.choice(["state", "State", "Present state", "δ", "", "Q"])]]
    columns[0] += [marked(machine, state, arrow, star) for state in machine.states]
    for symbol in machine.symbols:
        moves = [machine.moves[state, symbol] for state in machine.states]
        cells = [f"{to}/{out}" if out and is_paired else to for to, out in moves]
        columns.append([form.format(symbol), *cells])
    if machine.kind == "mealy" and not is_paired:
        for symbol in machine.symbols:
            outputs = [machine.moves[state, symbol][1] for state in machine.states]
            columns.append([f"output x={symbol}", *outputs])
    elif machine.kind == "moore" or (machine.kind == "dfa" and not star):
        title = "output" if machine.kind == "moore" else "accepting"
        columns.append([title, *machine.answers.values()])
    if not arrow:
        columns.append(["initial", *("1" if s == machine.start else "0" for s in machine.states)])
    return [list(row) for row in zip(*columns, strict=True)]


def grouped(rng, machine, arrow):
    """`by_state` under a header of two rows, with merged cells that are repeated or left empty."""
    (corner, *titles), *body = by_state(rng, machine, arrow)
    form, is_repeated = rng.choice(["{}", "x={}"]), rng.random() < 0.5
    groups = [rng.choice(["Next state", "NS"])]
    if any(title.startswith("output x=") for title in titles):
        groups.append(rng.choice(["Output", "Outputs", "Output z"]))
    upper, lower = [corner], [corner if is_repeated else ""]
    for group in groups:
        upper += [group] + [group if is_repeated else ""] * (len(machine.symbols) - 1)
        lower += map(form.format, machine.symbols)
    others = titles[len(upper) - 1 :]
    return [upper + others, lower + [title if is_repeated else "" for title in others], *body]


def across(rng, machine, arrow):
    rows = [list(column) for column in zip(*by_state(rng, machine, arrow), strict=True)]
    rows[0][0] = rng.choice(["", "input\\state", "input"])
    return rows


def by_transition(rng, machine, arrow):
    header = list(rng.choice([("from", "symbol", "to"), ("state", "input", "next state")]))
    header += {"dfa": [], "moore": ["state output"], "mealy": ["output"]}[machine.kind]
    rows = [header if arrow else [*header, "initial"]]
    for (state, symbol), (to, output) in machine.moves.items():
        rows.append([marked(machine, state, arrow, True), symbol, to])
        rows[-1] += {"dfa": [], "moore": [machine.answers[state]], "mealy": [output]}[machine.kind]
        rows[-1] += [] if arrow else ["1" if state == machine.start else "0"]
    return rows


def headless(rng, machine, arrow):
    rows = by_transition(rng, machine, arrow or "->")
    return rows if machine.kind == "moore" else rows[1:]


def matrix(rng, machine, arrow):
    if machine.kind != "dfa":
        return by_state(rng, machine, arrow)
    rows = [["from\\to", *machine.states]]
    for state in machine.states:
        inputs = [
            [symbol for symbol in machine.symbols if machine.moves[state, symbol][0] == to]
            for to in machine.states
        ]
        cells = [",".join(each) or "-" for each in inputs]
        rows.append([marked(machine, state, arrow or "->", True), *cells])
    return rows


def text_of(rng, rows):
    style = rng.choice([",", ",", ";", "\t", "markdown", "aligned"])
    if style == "aligned" and any(not cell for row in rows[1:] for cell in row):
        style = ","
    if style == "markdown":
        lines = ["| " + " | ".join(cell.replace("*", r"\*") for cell in row) + " |" for row in rows]
        lines.insert(1, "|---" * len(rows[0]) + "|")
    elif style == "aligned":
        lines = ["".join(cell.ljust(30) for cell in row) for row in rows]
    else:
        lines = [style.join(f'"{c}"' if "," in c else c for c in row) for row in rows]
    return rng.choice(["", "", "", "Exercise 4, second part\n\n"]) + "\n".join(lines) + "\n"


def machine_case(rng):
    machine = random_machine(rng)
    layout = rng.choice([by_state] * 3 + [grouped, across, by_transition, headless, matrix])
    rows = layout(rng, machine, rng.choice(["->", "→", "-> ", ""]))

    def is_right(read):
        if getattr(read, "kind", None) != machine.kind or isinstance(read, dmmkit.Sample):
            return False
        if (list(read.names), set(read.alphabet)) != (machine.states, set(machine.symbols)):
            return False
        for (name, symbol), (to, output) in machine.moves.items():
            state = read.state(name)
            answer = read.output(state, symbol) if output else read.output(state)
            if (read.name(read.step(state, symbol)), answer) != (
                to,
                output or machine.answers[name],
            ):
                return False
        return read.has_start and read.name(read.start) == machine.start

    return layout.__name__, rows, is_right


def bits_case(rng):
    """A truth table or a table of flip-flops."""
    signals = rng.sample([*"ABCDFTXabxyz", "start", "out"], 6)
    n_inputs, n_outputs = rng.randint(2, 3), rng.randint(1, 2)
    inputs, outputs = signals[:n_inputs], signals[3 : 3 + n_outputs]
    has_flip_flop = rng.random() < 0.3
    header = inputs + ([inputs[0] + "+"] if has_flip_flop else []) + outputs
    rows = [
        [*bits, *rng.choices("01", k=len(header) - n_inputs)]
        for bits in product("01", repeat=n_inputs)
    ]

    def is_right(read):
        if isinstance(read, dmmkit.Sample) or not read.is_symbolic:
            return False
        if function := read.as_function():
            values = [function.answer(row[:n_inputs]) for row in rows]
            return list(function.columns) == header and values == [row[-1] for row in rows]
        given = inputs[has_flip_flop:]
        if (set(read.input_names), list(read.output_names)) != (set(given), outputs):
            return False
        for row in rows:
            symbol = "".join(row[inputs.index(name)] for name in read.input_names)
            state = row[0] if has_flip_flop else read.start
            if read.output(state, symbol) != "".join(row[-n_outputs:]):
                return False
            if has_flip_flop and read.step(state, symbol) != row[n_inputs]:
                return False
        return True

    return "flip_flops" if has_flip_flop else "truth_table", [header, *rows], is_right


def map_case(rng):
    """A Karnaugh map."""
    signals = rng.sample([*"ABCDFTXabxyz", "Q1", "x0"], rng.randint(2, 5))
    sides = signals[: len(signals) // 2], signals[len(signals) // 2 :]
    down, across = ([f"{n ^ n >> 1:0{len(s)}b}" for n in range(1 << len(s))] for s in sides)
    values = {row + column: rng.choice("0011X") for row in down for column in across}
    rows = [["\\".join(map("".join, sides)), *across]]
    rows += [[row, *(values[row + column] for column in across)] for row in down]

    def is_right(read):
        if set(getattr(read, "input_names", ())) != set(signals):
            return False
        order = [signals.index(name) for name in read.input_names]
        found = (read.answer(["".join(bits[at] for at in order)]) or "X" for bits in values)
        return list(found) == list(values.values())

    return "karnaugh_map", rows, is_right


def sample_case(rng):
    symbols = rng.choice([["0", "1"], ["a", "b"], ["D", "X", "F", "T"], rng.sample(WORDS, 3)])
    labels = rng.choice(
        [["0", "1"], ["F", "T"], ["A", "B", "D"], ["start", "out"], ["0", "1", "2"]]
    )
    joint = "" if all(len(symbol) == 1 for symbol in symbols) else " "
    words = {tuple(rng.choices(symbols, k=rng.randint(1, 4))) for _ in range(rng.randint(2, 8))}
    # There are two rows at least, since a text of one line is a formula.
    words = sorted(words | {tuple(symbols), tuple(symbols[:1])})
    rng.shuffle(words)
    answers = [rng.choice(labels) for _ in words]
    rows = [[joint.join(word), answer] for word, answer in zip(words, answers, strict=True)]
    header = rng.choice([[], [["string", "label"]], [["word", "class"]]])
    if set(answers) <= set("01") or set(answers) <= set("FT"):
        answers = [answer in "1T" for answer in answers]

    def is_right(read):
        if not isinstance(read, dmmkit.Sample) or read.per_step:
            return False
        return [(tuple(w), label) for w, label in read] == list(zip(words, answers, strict=True))

    return "strings" if header else "headless_strings", header + rows, is_right


def outcomes(path, seeds):
    """Yield each case's layout, its text, and `right`, `refused` or `misread`."""
    for seed in seeds:
        rng = random.Random(seed)
        cases = [machine_case] * 4 + [bits_case, map_case, sample_case]
        layout, rows, is_right = rng.choice(cases)(rng)
        file = path.with_suffix(rng.choice([".csv", ".txt"]))
        file.write_text(text := text_of(rng, rows), encoding="utf-8")
        try:
            with warnings.catch_warnings(action="ignore"):
                outcome = "right" if is_right(dmmkit.load(file)) else "misread"
        except dmmkit.DmmkitError:
            outcome = "refused"
        yield layout, text, outcome


@pytest.mark.parametrize(
    "text",
    [
        "0 y q0,start\n0,out\n",
        "F2F  2\n2  2\n2zF  0\n2FF  0\n",
        "b a  0\n2  2\nb 2 a  2\nb  0\n",
        "start state,start\nstart,start\nout,out\nout start,out\n",
    ],
    ids=["header", "abbadingo", "abbadingo under a title", "event machine"],
)
def test_a_first_row_that_looks_like_a_header_is_kept_or_asked_about(read, text):
    with suppress(dmmkit.FileError):
        assert len(read("t.txt", text)) == text.count("\n")


@pytest.mark.parametrize(
    ("text", "states"),
    [
        (",b,next,z\noutput,z,z,b\ny,next,b,z\noutput,F,out,out\n", "b next z"),
        ("input,input,next,0\ninput,0,input,1\n->next,input,next,0\nnext,0,next,1\n", "input next"),
        (",Next state,,output,initial\n,0,1,,\nstate,state,A,go,1\nA,A,A,go,0\n", "state A"),
        ("state,NS,,output\n,start,stop,\nstate,b,b,0\n->b,b,b,1\n", "state b"),
        ("state,NS,NS,output\nstate,x=a,x=b,output\nA,A,state,0\nstate,A,A,1\n", "A state"),
        ("input;output;T\n01;T/T;output/T\nstop;output/T;T/F\ninitial;0;1\n", "output T"),
        ("Q,on a,on b\n*00,00,00\n*01,00,00\n->*10,01,10\n", "00 01 10"),
        (
            "-> state,state,state\n-> state,start,state\n*out,state,out\n*out,start,out\n",
            "state out",
        ),
    ],
    ids=range(8),
)
def test_a_state_may_be_named_like_a_heading(read, text, states):
    assert list(read("t.csv", text).names) == states.split()


def test_a_row_of_marked_states_has_no_groups(read):
    rows = "     state  ->stop\nx=a  state  stop\nx=b  state  state\n"
    rows += "output x=a  0  0\noutput x=b  1  1\n"
    with suppress(dmmkit.FileError):
        assert list(read("t.txt", rows).names) == ["state", "stop"]


def test_two_rows_of_transitions_are_no_header(read):
    rows = "state,y,y,1\nstate,1,00,0\n->A,y,y,0\nA,1,A,1\ny,y,A,1\ny,1,y,1\n00,y,A,1\n00,1,y,0\n"
    with suppress(dmmkit.FileError):
        assert "state" in read("t.csv", rows).names


def test_a_table_is_read_as_it_was_written_or_is_refused(tmp_path):
    with_header = Counter()
    for layout, text, outcome in outcomes(tmp_path / "table", range(CASES)):
        assert outcome != "misread", text
        if not layout.startswith("headless"):
            with_header[outcome] += 1
    assert with_header["refused"] < 0.02 * with_header.total()
