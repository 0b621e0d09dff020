"""Acceptors in the JSON of courses and other libraries."""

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


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"states": ["p"]}, "'q' is not among the states"),
        ({"input_symbols": ["a"]}, "'b' is not in the alphabet"),
        ({"stack_symbols": ["Z"]}, "a stack"),
        ({"initial_state": None}, "--start"),
        ({"transitions": [["p", "a"]]}, "expected [state, symbol, next state]"),
    ],
)
def test_refusals(refusal, changes, cause):
    assert cause in refusal("m.json", json.dumps(SPELLINGS[0] | changes))
