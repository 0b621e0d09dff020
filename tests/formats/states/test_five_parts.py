"""Machines in the JSON of courses and other libraries."""

import json

import pytest

import dmmkit

NESTED = {"p": {"a": "q", "b": "p"}, "q": {"a": "q", "b": "p"}}
TRIPLES = [[state, symbol, end] for state, row in NESTED.items() for symbol, end in row.items()]
OBJECTS = [dict(zip(("fromState", "input", "to"), triple, strict=True)) for triple in TRIPLES]
SPELLINGS = [
    {
        "input_symbols": ["a", "b"],
        "transitions": NESTED,
        "initial_state": "p",
        "final_states": ["q"],
    },
    {
        "Q": ["p", "q"],
        "Σ": "ab",
        "δ": {f"({s}, {a})": t for s, a, t in TRIPLES},
        "q0": "p",
        "F": "q",
    },
    {"Q": ["p", "q"], "Sigma": "ab", "delta": [[1, 0], [1, 0]], "q0": "p", "F": ["q"]},
    {"delta": {"a": {"p": "q", "q": "q"}, "b": {"p": "p", "q": "p"}}, "q0": "p", "F": ["q"]},
    {"delta": {"p": {"a": "p,q", "b": "p"}, "q": {"a": "", "b": "-"}}, "q0": "p", "F": ["q"]},
    {"Q": ["p", "q"], "edges": [[s, t, a] for s, a, t in TRIPLES], "q0": "p", "F": ["q"]},
    {"dfa": {"transitions": NESTED, "startState": "p", "acceptStates": ["q"]}, "transitions": []},
    {"dfa": {"startState": "p", "acceptStates": ["q"], "transitions": OBJECTS}},
    {"states": 2, "alphabet": ["a", "b"], "delta": [[1, 0], [1, 0]], "start": 0, "accept": [1]},
    {"alphabet": "ab", "delta": {"p": ["q", "p"], "q": ["q", "p"]}, "start": "p", "final": ["q"]},
    {"states": [{"name": "p", "initial": True}, {"name": "q", "isFinal": True}], "edges": OBJECTS},
    {
        "letters": ["a", "b"],
        "transition_function": [["s", "$", "p"], ["p", "a,b", "p"], ["p", "a", ["q"]]],
        "start_states": ["s"],
        "final_states": ["q"],
    },
]


@pytest.mark.parametrize("fields", SPELLINGS, ids=range(len(SPELLINGS)))
def test_spellings(read, fields):
    assert dmmkit.compare(read("m.json", json.dumps(fields)), "regex:[ab]*a").equivalent


STEPS = [(s, a, t, "01"[s == "q"]) for s, a, t in TRIPLES]


def nested(cell):
    return {s: {a: cell(t, y) for at, a, t, y in STEPS if at == s} for s in NESTED}


MEALYS = [
    {"transitions": STEPS},
    {"transitions": [[s, a, y, t] for s, a, t, y in STEPS]},
    {"transitions": [{"from": s, "input": a, "to": t, "output": y} for s, a, t, y in STEPS]},
    {"transitions": nested(lambda t, y: [t, y])},
    {"transitions": nested(lambda t, y: f"{t}/{y}"), "final_states": []},
    {"transitions": nested(lambda t, y: {"next_state": t, "output": int(y)}), "outputs": [0, 1]},
    {"transitions": {f"{s},{a}": {"next": t, "out": y} for s, a, t, y in STEPS}},
    {"transitions": NESTED, "output_function": nested(lambda t, y: y)},
    {"transitions": NESTED, "outputs": {f"{s},{a}": y for s, a, _, y in STEPS}},
    {"Q": ["p", "q"], "inputs": "ab", "delta": [[1, 0], [1, 0]], "lambda": [[0, 0], [1, 1]]},
]


@pytest.mark.parametrize("fields", MEALYS, ids=range(len(MEALYS)))
def test_mealy_machines(read, fields):
    machine = read("m.json", json.dumps({"start": "p"} | fields))
    assert machine == dmmkit.Automaton.mealy([[1, 0], [1, 0]], [[0, 0], [1, 1]], 0, "ab")


@pytest.mark.parametrize(
    "fields",
    [
        {"output_table": {"p": "no", "q": "yes"}},
        {"states": [{"name": "p", "output": "no"}, {"name": "q", "output": "yes"}]},
    ],
)
def test_moore_machines(read, fields):
    machine = read("m.json", json.dumps({"start": "p", "transitions": NESTED} | fields))
    assert (machine.kind, machine.run("ab")) == ("moore", ["yes", "no"])


def test_sets_of_two_states_are_not_taken_for_outputs(read):
    fields = {"start": "p", "transitions": {"p": {"a": ["p", "q"]}, "q": {"a": ["p", "q"]}}}
    assert read("m.json", json.dumps(fields)).is_event_machine


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"states": ["p"]}, "'q' is not among the states"),
        ({"input_symbols": ["a"]}, "'b' is not in the alphabet"),
        ({"stack_symbols": ["Z"]}, "a stack"),
        ({"outputs": {"p": 0, "q": 1}}, "both outputs and accepting states"),
        ({"outputs": {"p": 0}, "final_states": []}, "'q' has no output"),
        ({"initial_state": None}, "--start"),
        ({"transitions": [["p", "a"]]}, "expected [state, symbol, next state]"),
    ],
)
def test_refusals(refusal, changes, cause):
    assert cause in refusal("m.json", json.dumps(SPELLINGS[0] | changes))
