"""Event machines through every command, and the relation of two languages."""

import json
import pickle
import random
from itertools import product
from pathlib import Path

import pytest

import dmmkit
from dmmkit.errors import FileError, MachineError

FORMATS = Path(__file__).parents[1] / "formats"
CASES = FORMATS / "cases"
EVENTS = CASES / "events.csv"
MOVES = [("idle", "go", "busy"), ("idle", "run", "busy"), ("busy", "stop", "idle")]


def loaded(tmp_path, name, content):
    path = tmp_path / name
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return dmmkit.load(path)


def moves_of(machine):
    own = machine.as_nfa() or machine
    edges, symbols = own.edges, [*own.edges.symbols, ""]
    rows = zip(edges.sources, edges.labels, edges.targets, strict=True)
    return sorted((own.names[a], symbols[label], own.names[b]) for a, label, b in rows)


def test_check_names_the_states_that_cannot_be_reached_or_left():
    found = dmmkit.check(EVENTS).to_json()
    assert (found["kind"], found["minimal"], found["unreachable"]) == ("events", None, 1)
    assert (found["unreachable_names"], found["stuck"]) == (["lost"], ["stuck"])
    assert dmmkit.check(CASES / "events_pytransitions.json").stuck == []
    assert "nondeterministic" in str(dmmkit.check(CASES / "nfa_no_accepting.csv"))


def test_run_says_where_a_sequence_ends_or_stops():
    good, bad = dmmkit.run(EVENTS, "go jam", "go go stop")
    assert (good.allowed, good.states) == (True, ["idle", "busy", "stuck"])
    assert bad.to_json()["allowed"] is False
    assert 'busy has no transition on "go"' in str(bad)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("down.csv", "State,go,run,stop\nidle,busy,busy,-\nbusy,,,idle\n"),
        ("order.csv", "trigger;source;dest\ngo;idle;busy\nrun;idle;busy\nstop;busy;idle\n"),
        ("back.csv", "to,on,from\nbusy,go,idle\nbusy,run,idle\nidle,stop,busy\n"),
        ("matrix.csv", 'from\\to,idle,busy\nidle,,"go,run"\nbusy,stop,\n'),
        ("m.dot", 'digraph{idle->busy[label="go, run"]; busy->idle[label=stop]}'),
        ("m.mmd", "stateDiagram\nidle-->busy:go\nidle --> busy : run\nbusy --> idle: stop"),
        ("bare.json", [{"source": a, "trigger": on, "destination": b} for a, on, b in MOVES]),
        ("lists.json", {"initial": "idle", "transitions": [[on, a, b] for a, on, b in MOVES]}),
        ("triples.json", {"initial": "idle", "transitions": MOVES}),
        (
            "named.json",
            {
                "init": "idle",
                "transitions": [{"name": on, "from": a, "to": b} for a, on, b in MOVES],
            },
        ),
        (
            "xstate.json",
            {
                "initial": "idle",
                "states": {
                    "idle": {"on": {"go": "busy", "run": {"target": "busy", "actions": "log"}}},
                    "busy": {"on": {"stop": "idle"}},
                },
            },
        ),
    ],
)
def test_the_ways_to_write_one(tmp_path, name, content):
    machine = loaded(tmp_path, name, content)
    assert machine.is_event_machine
    assert moves_of(machine) == sorted(MOVES)
    assert "an event machine" in machine.read_as


def test_an_event_may_have_a_guard_an_action_or_any_name(tmp_path):
    table = loaded(
        tmp_path, "m.csv", "state,event,guard,next\nA,go,x>0,B\nA,go,x<=0,A\nB,else,,A\n"
    )
    assert set(table.symbols) == {"go [x>0]", "go [x<=0]", "else"}
    drawn = loaded(tmp_path, "m.dot", 'digraph{a->b[label="go / log"]; b->a[label="p && q"]}')
    assert set(drawn.symbols) == {"go / log", "p && q"}


def test_several_sources_wildcards_and_guards(tmp_path):
    transitions = [
        {"trigger": "go", "source": ["a", "b"], "dest": "c", "conditions": "ready"},
        {"trigger": "reset", "source": "*", "dest": "a"},
        {"trigger": "tick", "source": "b", "dest": "="},
        {"trigger": "poll", "source": "c", "dest": None, "unless": ["busy"]},
    ]
    states = ["a", {"name": "b", "on_enter": "greet"}, "c"]
    fields = {"initial": "a", "states": states, "transitions": transitions}
    assert set(moves_of(loaded(tmp_path, "m.json", fields))) == {
        *((state, "reset", "a") for state in "abc"),
        *((state, "go [ready]", "c") for state in "ab"),
        ("b", "tick", "b"),
        ("c", "poll [not busy]", "c"),
    }
    assert dmmkit.run(tmp_path / "m.json", "reset reset")[0].allowed
    states[1]["children"] = ["inner"]
    with pytest.raises(FileError, match="children"):
        loaded(tmp_path, "m.json", fields)


@pytest.mark.parametrize("suffix", [".json", ".dot", ".csv", ".mmd"])
@pytest.mark.parametrize(
    "path", [EVENTS, CASES / "counter_without_input.md", FORMATS / "version_3" / "events.json"]
)
def test_it_is_written_and_read_back(tmp_path, path, suffix):
    machine = dmmkit.load(path)
    dmmkit.convert(path, tmp_path / f"m{suffix}")
    again = dmmkit.load(tmp_path / f"m{suffix}")
    assert again.is_event_machine
    assert again == machine == pickle.loads(pickle.dumps(machine))
    assert moves_of(again) == moves_of(machine)


def test_version_3_opens_and_is_what_is_written():
    path = FORMATS / "version_3" / "events.json"
    assert dmmkit.run(path, "go jam")[0].states[-1] == "{Idle,Dead,Gone}"
    assert dmmkit.convert(path, to="json") == path.read_text().strip()


def test_two_are_compared_by_what_they_allow_and_counters_by_their_states(tmp_path):
    found = dmmkit.compare(EVENTS, CASES / "events_pytransitions.json")
    assert (found.counterexample, found.relation) == (("go", "jam"), "superset")
    gray = CASES / "counter_without_input.md"
    binary = loaded(tmp_path, "b.csv", "state,next state\n00,01\n01,10\n10,11\n11,00\n")
    assert dmmkit.compare(gray, binary).counterexample == ("clock", "clock")
    drawn = loaded(
        tmp_path, "g.dot", 'digraph{start[shape=point]; start->"00"->"01"->11->10->"00"}'
    )
    assert dmmkit.compare(gray, drawn).equivalent


@pytest.mark.parametrize(
    "work",
    [
        lambda: dmmkit.compare(EVENTS, "regex:a*"),
        lambda: dmmkit.compare("u0", EVENTS),
        lambda: dmmkit.minimize(EVENTS),
        lambda: dmmkit.formula(EVENTS),
        lambda: dmmkit.sample(EVENTS),
        lambda: dmmkit.convert(EVENTS, kind="moore", to="json"),
        lambda: dmmkit.to_automata_lib(dmmkit.load(EVENTS)),
    ],
)
def test_work_that_needs_answers_refuses_it(work):
    with pytest.raises(MachineError, match="marks no accepting state"):
        work()


def test_a_format_that_would_make_it_an_acceptor_refuses_it():
    with pytest.raises(FileError, match="event machine"):
        dmmkit.convert(EVENTS, to="jflap")


def test_no_state_is_drawn_as_accepting():
    assert "doublecircle" not in dmmkit.to_graphviz(EVENTS).source


def random_acceptor(rng):
    if rng.random() < 0.5:
        formula = rng.choice(["u0 u1", "u0", "~u0", "u1 + u0", "u0 ^ u1", "u0 ~u0", "~u1 ~u0"])
        function = dmmkit.machine(formula)
        return function.starting_at("".join(rng.choices("01", k=function.depth)))
    table = [[rng.randrange(-1, 2) for _ in "01"] for _ in range(2)]
    return dmmkit.Automaton(table, [rng.random() < 0.5 for _ in range(2)], partial=True)


def test_the_relation_is_that_of_the_sets_of_words():
    rng, seen = random.Random(0), set()
    words = ["".join(word) for length in range(8) for word in product("01", repeat=length)]
    for _ in range(150):
        pair = random_acceptor(rng), random_acceptor(rng)
        a, b = (set(filter(machine.accepts, words)) for machine in pair)
        facts = {"equal": a == b, "subset": a < b, "superset": a > b, "disjoint": not a & b}
        expected = next((name for name in facts if facts[name]), "overlap")
        assert dmmkit.compare(*pair).to_json()["relation"] == expected
        seen.add(expected)
    assert len(seen) == 5
    assert dmmkit.compare("y = a ^ y[k-1]", "y = a + y[k-1]").relation is None
