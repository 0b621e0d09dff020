"""Machines from edges: sparse ones, cubes of bits and classes of characters."""

import pickle
import random
from itertools import product

import numpy as np
import pytest

import dmmkit
from dmmkit.automata import recode, sparse
from dmmkit.automata.edges import Edges
from dmmkit.automata.machine import MISSING
from dmmkit.data.symbol_sets import characters, cube, holds, refined_characters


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
    assert isinstance(machine, sparse.SparseAutomaton)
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
