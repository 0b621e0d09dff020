"""Machines from edges: sparse ones, cubes of bits and classes of characters."""

import pickle
import random
from itertools import product

import numpy as np
import pytest

import dmmkit
from dmmkit.automata import hopcroft, minimize_edges, pairs, paths, recode, sparse
from dmmkit.automata.edges import Edges
from dmmkit.automata.machine import MISSING
from dmmkit.automata.sparse import EdgeList, SparseAutomaton
from dmmkit.data.symbol_sets import characters, cube, holds, refined_characters
from dmmkit.support import hashing
from dmmkit.support.kernels import Kernel


def mealy(rows, n_states=1):
    """From rows of a state, an input cube, a next state and an output cube."""
    sources, inputs, targets, outputs = zip(*rows, strict=True)
    each = np.arange(len(rows))
    edges = Edges(list(map(cube, inputs)), np.array(sources), each, np.array(targets), each)
    texts = [cube(text) if text.strip("-") else None for text in outputs]
    return sparse.from_edges("mealy", n_states, edges, None, texts)


@pytest.mark.parametrize("seed", range(60))
def test_overlapping_cubes_merge_where_they_agree_and_clash_where_not(seed):
    rng = random.Random(seed)

    def text(width):
        return "".join(rng.choices("01--", k=width))

    rows = [(0, text(3), rng.choice([0, 0, 0, 1, MISSING]), text(2)) for _ in range(3)]
    rows.append((1, "---", 0, "00"))
    wanted, clashes = {}, False
    for vector in map("".join, product("01", repeat=3)):
        mine = [row for row in rows[:3] if holds(cube(row[1]), vector)]
        targets = {row[2] for row in mine} - {MISSING}
        bits = [{row[3][bit] for row in mine} - {"-"} for bit in (0, 1)]
        clashes |= max(map(len, [targets, *bits])) > 1
        wanted[vector] = min(targets, default=2), "".join(min(bit, default="-") for bit in bits)
    if clashes:
        with pytest.raises(sparse.Clash):
            mealy(rows, 2)
        return
    machine = mealy(rows, 2)
    for each in (machine, machine.changed(), pickle.loads(pickle.dumps(machine))):
        assert {v: (each.step(0, v), each.run([v])[0] or "--") for v in wanted} == wanted
    for vector, (_, output) in wanted.items():
        assert machine.filled(1).run([vector]) == [output.replace("-", "1")]
    assert not machine.filled(1).has_dont_cares


def test_the_complement_of_wide_cubes_keeps_them():
    zero = np.zeros(1, int)
    machine = sparse.from_edges("dfa", 1, Edges([cube("1" + "-" * 69)], zero, zero, zero), zero + 1)
    words = [], ["1" * 70], ["0" * 70], ["0" * 70, "1" * 70]
    assert list(map(dmmkit.complement(machine).accepts, words)) == [False, False, True, True]


def test_wide_cubes_are_never_listed():
    machine = mealy([(0, "1" + "-" * 69, 0, "1"), (0, "0" + "-" * 69, 0, "0")])
    assert machine.run(["1" * 70, "01" * 35]) == ["1", "0"]
    assert not machine.has_dont_cares
    with pytest.raises(dmmkit.LimitError):
        machine.transitions  # noqa: B018


def test_a_sparse_machine_answers_as_its_table_does():
    rng = np.random.default_rng(0)
    symbols = [f"w{n}" for n in range(3000)]
    targets = np.arange(1, 200)
    edges = Edges(symbols, rng.integers(targets), targets, targets)
    machine = sparse.from_edges("dfa", 200, edges, rng.random(200) < 0.5)
    assert isinstance(machine, SparseAutomaton)
    table = machine.changed()
    words = [(), *((a,) for a in symbols), *product(symbols[:40], repeat=2)]
    assert machine.predict(words).tolist() == table.predict(words).tolist()
    assert [machine.path(word) for word in words] == [table.path(word) for word in words]
    assert [machine.moves(n) for n in range(201)] == [table.moves(n) for n in range(201)]
    assert machine.dead_states.tolist() == table.dead_states.tolist()


def test_classes_of_characters_are_refined_and_counterexamples_are_concrete():
    def letters(first, last):
        return characters([(ord(first), ord(last))])

    parts, parts_of = refined_characters([letters("a", "m"), letters("k", "z"), "l", "word"])
    spelled = [sorted(parts[part] for part in each) for each in parts_of]
    assert spelled == [
        [letters("a", "j"), characters([(107, 107), (109, 109)]), "l"],
        [characters([(107, 107), (109, 109)]), letters("n", "z"), "l"],
        ["l"],
        ["word"],
    ]
    one, other = (
        dmmkit.Automaton([[1], [-1]], [0, 1], 0, [letters("a", last)], partial=True)
        for last in "mn"
    )
    assert one.accepts("c") and one.predict(["m", "mm"]).tolist() == [True, False]
    assert dmmkit.compare(one, other).counterexample == "n"
    assert recode.spelled_out(one).alphabet == tuple("abcdefghijklm")


def random_partial(rng, symbols):
    n_states = rng.randint(1, 9)
    table = [[rng.choice([-1, rng.randrange(n_states)]) for _ in symbols] for _ in range(n_states)]
    if rng.random() < 0.4:  # No cycles.
        table = [[t if t > state else -1 for t in row] for state, row in enumerate(table)]
    return dmmkit.Automaton(table, [rng.random() < 0.4 for _ in table], 0, symbols, partial=True)


def by_edges(machine):
    return SparseAutomaton(EdgeList.of(machine))


def test_edges_and_tables_give_the_same_answers():
    rng = random.Random(0)
    for _ in range(150):
        one, other = random_partial(rng, "abc"), random_partial(rng, rng.choice(["abc", "bd"]))
        kept = by_edges(one)
        assert dmmkit.minimize(kept) == dmmkit.minimize(one)
        assert dmmkit.check(kept).to_json() == dmmkit.check(one).to_json()
        assert dmmkit.merged_states(kept) == dmmkit.merged_states(one)
        assert dmmkit.union(kept, other) == dmmkit.union(one, other)
        ours, theirs = dmmkit.compare(kept, by_edges(other)), dmmkit.compare(one, other)
        assert ours.by_length == theirs.by_length
        assert (word := ours.counterexample) is None or len(word) == len(theirs.counterexample)


def test_results_that_stay_sparse(monkeypatch):
    rng, machines = random.Random(1), []
    for _ in range(100):
        machine = random_partial(rng, "abcd")
        machines.append((machine, dmmkit.minimize(machine), dmmkit.definiteness(machine).order))
    monkeypatch.setattr(sparse, "SMALL_TABLE", 0)
    monkeypatch.setattr(sparse, "_CELLS_PER_EDGE", 1)
    for machine, table, order in machines:
        minimal, found = dmmkit.minimize(by_edges(machine)), dmmkit.definiteness(by_edges(machine))
        assert minimal == dmmkit.minimize(machine) == dmmkit.minimize(table)
        assert minimal.n_states == table.n_states and dmmkit.compare(minimal, table).equivalent
        assert found.order == order
        if order is None:
            for state in found.states:
                assert (
                    dmmkit.separating_word(
                        machine, state, machine.starting_at(state).path(found.loop)[-1]
                    )
                    is None
                )


def test_a_trie_over_many_symbols_never_gets_a_table(monkeypatch):
    symbols = [f"w{n}" for n in range(2000)]
    each = np.arange(2000)
    edges = Edges(symbols, np.append(0 * each, each + 1), np.tile(each, 2), np.arange(4000) + 1)
    trie = sparse.from_edges("dfa", 4001, edges, np.arange(4001) > 2000)
    monkeypatch.setenv("DMMKIT_MAX_TRANSITIONS", "100000")
    verdict, minimal = dmmkit.check(trie), dmmkit.minimize(trie)
    assert (verdict.minimal_states, verdict.definite_order, minimal.edges.size) == (2003, 3, 4000)
    assert dmmkit.compare(trie, minimal).equivalent
    comparison = dmmkit.compare(
        trie, dmmkit.Automaton([[1], [2], [-1]], [0, 0, 1], 0, ["w0"], partial=True)
    )
    assert comparison.counterexample == ("w1", "w1")
    assert comparison.by_length[0] == {"length": 2, "differing": 1999, "strings": 2000**2}


@pytest.mark.parametrize("kind", ["moore", "mealy"])
def test_a_sparse_machine_with_outputs_never_gets_a_table(kind, monkeypatch):
    def trie(outputs, texts):
        each = np.arange(2000)
        ends = np.append(0 * each, each + 1), np.tile(each, 2), np.arange(4000) + 1
        edges = Edges([f"w{n}" for n in each], *ends, outputs[1:] if kind == "mealy" else None)
        return sparse.from_edges(kind, 4001, edges, None if kind == "mealy" else outputs, texts)

    monkeypatch.setenv("DMMKIT_MAX_TRANSITIONS", "100000")
    outputs = np.arange(4001) % 7
    machine, other = trie(outputs, "abcdefg"), trie(np.append(outputs[:-1], 7), "abcdefgh")
    words = [("w0",), ("w5", "w5"), ("w5", "w6")]
    assert machine.final_outputs(words).tolist() == [1, 2006 % 7, MISSING]
    assert dmmkit.compare(machine, other).counterexample == ("w1999", "w1999")
    assert dmmkit.compare(dmmkit.as_mealy(machine), dmmkit.as_moore(machine)).equivalent
    verdict = dmmkit.check(machine)
    assert verdict.minimal is False and dmmkit.separating_word(machine, *verdict.witness) is None
    with pytest.warns(UserWarning, match="fewest states"):
        smaller = dmmkit.minimize(machine)
    assert smaller.final_outputs(words[:2]).tolist() == [1, 2006 % 7]
    assert smaller.n_states < 2020 and dmmkit.compare(machine, smaller).equivalent


def test_a_start_that_is_never_entered_needs_no_output_among_dont_cares():
    machine = dmmkit.Automaton.mealy([[1, 1], [1, 2], [1, 2]], [[1, None], [1, 0], [1, 0]])
    assert dmmkit.as_moore(machine).answer("") is None


@pytest.mark.parametrize("budget", [0, 10**9], ids=["compiled", "interpreted"])
def test_the_kernels_on_edges_agree_compiled_or_not(budget, monkeypatch):
    for module in (hashing, hopcroft, minimize_edges, pairs, paths):
        for kernel in vars(module).values():
            if isinstance(kernel, Kernel):
                monkeypatch.setattr(kernel, "_budget", budget)
                monkeypatch.setattr(kernel, "_call", kernel._first_calls)
    table = [[(n + 1) % 90, -1 if n % 45 else n] for n in range(90)]
    ring = by_edges(dmmkit.Automaton(table, np.arange(90) % 45 == 0, partial=True))
    minimal = dmmkit.minimize(ring)
    assert minimal.n_states == 46 and dmmkit.compare(ring, minimal).equivalent
