"""The fewest states that meet a specification, against trying every small machine."""

import random
from itertools import count, product

import numpy as np
import pytest

import dmmkit
from dmmkit import Automaton
from dmmkit.automata import input_vectors, sparse
from dmmkit.automata.edges import Edges
from dmmkit.data.symbol_sets import cube


def random_machine(rng, kind, n_states, n_symbols=2):
    def output():
        return rng.choice([0, 1, None]) if kind == "dfa" else "".join(rng.choices("01--", k=2))

    table = [[rng.randrange(-1, n_states) for _ in range(n_symbols)] for _ in range(n_states)]
    if kind == "mealy":
        return Automaton.mealy(table, [[output() for _ in row] for row in table], partial=True)
    if kind == "moore":
        return Automaton.moore(table, [rng.choice(["a", "b", None]) for _ in table], partial=True)
    return Automaton(table, [output() for _ in table], partial=True)


def random_cubes(rng, n_states, width):
    """Each state tests two bits of its own, and leaves some cases out."""
    rows = []
    for state in range(n_states):
        places = rng.sample(range(width), 2)
        for bits in rng.sample(list(product("01", repeat=2)), 3):
            label = "".join(dict(zip(places, bits, strict=True)).get(n, "-") for n in range(width))
            rows.append(
                (state, cube(label), rng.randrange(n_states), rng.choice([0, 1, -1, -1, -1]))
            )
    sources, labels, targets, outputs = zip(*rows, strict=True)
    edges = Edges(labels, *map(np.array, (sources, range(len(rows)), targets, outputs)))
    return sparse.from_edges("mealy", n_states, edges)


def demands(machine, step, start):
    """All that `machine` asks of each state and input of another, which has only a `step`."""
    pairs, asked = [(machine.start, start)], {}
    for ours, theirs in pairs:
        for symbol in machine.alphabet:
            key = theirs, symbol if machine.kind == "mealy" else None
            if (output := machine.output(ours, symbol)) is not None:
                asked.setdefault(key, set()).add(output)
            if (pair := (machine.step(ours, symbol), step(theirs, symbol))) not in pairs:
                pairs.append(pair)
    return asked


def fewest_by_trying_all(machine):
    for size in count(1):
        cells = list(product(range(size), machine.alphabet))
        for targets in product(range(size), repeat=len(cells)):
            table = dict(zip(cells, targets, strict=True))
            asked = demands(machine, lambda *cell, table=table: table[cell], 0).values()
            if all(
                len(set(signs) - {"-"}) < 2 for each in asked for signs in zip(*each, strict=True)
            ):
                return size
        if size == 3:
            return 4


def meets(design, machine):
    return all(
        wanted in ("-", given)
        for key, outputs in demands(machine, design.step, design.start).items()
        for output in outputs
        for wanted, given in zip(output, design.output(*key) or "?" * len(output), strict=True)
    )


@pytest.mark.parametrize("kind", ["dfa", "moore", "mealy"])
def test_no_smaller_machine_meets_the_specification(kind):
    rng = random.Random(1)
    for _ in range(60):
        machine = random_machine(rng, kind, rng.randint(1, 6))
        design, verdict = dmmkit.minimize(machine), dmmkit.check(machine)
        assert meets(design, machine) and dmmkit.compare(design, machine).equivalent
        assert verdict.exact and verdict.minimal_states == design.n_states
        assert min(design.n_states, 4) == fewest_by_trying_all(machine)
        assert verdict.witness is None or dmmkit.separating_word(machine, *verdict.witness) is None


def test_a_state_may_stand_in_two_new_ones():
    """Every way to fill in these outputs leaves three states."""
    machine = Automaton.mealy([[1, 0], [1, 2], [0, 0]], [[None, 0], [1, None], [0, None]])
    assert dmmkit.merged_states(machine) == [["q0", "q1"], ["q0", "q2"]]
    assert meets(dmmkit.minimize(machine), machine)


def test_a_machine_too_large_for_its_chart_is_still_merged(monkeypatch):
    hidden, rng = (
        Automaton.mealy([[1, 0], [2, 0], [0, 2]], [[0, 0], [1, 0], [1, 1]]),
        random.Random(0),
    )
    table, outputs = [[-1, -1]], [[None, None]]
    for _ in range(80):
        word, state = rng.choices((0, 1), k=12), 0
        for symbol, output in zip(word, hidden.run(word), strict=True):
            if table[state][symbol] < 0:
                table[state][symbol], outputs[state][symbol] = len(table), output
                table.append([-1, -1])
                outputs.append([None, None])
            state = table[state][symbol]
    tree = Automaton.mealy(table, outputs, partial=True)
    monkeypatch.setenv("DMMKIT_MAX_PAIRS", "100")
    assert dmmkit.minimize(tree) == dmmkit.minimize(hidden)


@pytest.mark.parametrize("seed", range(25))
def test_cubes_give_what_their_table_gives(seed, monkeypatch):
    monkeypatch.setattr(input_vectors, "_LISTED_BITS", 0)
    rng = random.Random(seed)
    machine, other = random_cubes(rng, 7, 5), random_cubes(rng, 3, 5)
    tabulated = machine.changed()
    for each, table in ((machine, tabulated), (machine.filled(1), tabulated.filled(1))):
        design = dmmkit.minimize(each)
        assert design.input_bits == 5 and meets(design, table)
        assert design.n_states == dmmkit.minimize(table).n_states
        moore = dmmkit.as_moore(each)
        assert moore.input_bits == 5 and meets(dmmkit.as_mealy(moore), table)
        words = [dmmkit.compare(m, other).counterexample or () for m in (each, table)]
        assert len(words[0]) == len(words[1])
        assert not words[0] or {each.answer(words[0]), other.answer(words[0])} == {"0", "1"}
    assert design == dmmkit.minimize(table)
    assert dmmkit.check(each).to_json() == dmmkit.check(table).to_json()


@pytest.mark.parametrize("kind", ["dfa", "moore", "mealy"])
def test_compare_counts_the_strings_on_which_both_are_specified_and_differ(kind):
    rng = random.Random(2)
    for _ in range(40):
        first, second = (random_machine(rng, kind, 4) for _ in range(2))

        def differ(word, first=first, second=second):
            signs = zip(first.answer(word) or "", second.answer(word) or "", strict=False)
            return any("-" != ours != theirs != "-" for ours, theirs in signs)

        comparison = dmmkit.compare(first, second)
        counts = [sum(map(differ, product("01", repeat=length))) for length in range(6)]
        assert [s * 2**n for n, s in enumerate(comparison.differing_share(5))] == counts
        if (word := comparison.counterexample) is not None:
            assert differ(word) and not any(counts[: len(word)])


def test_a_limit_leaves_true_bounds(monkeypatch):
    machine = random_machine(random.Random(5), "mealy", 60, 3)
    best = dmmkit.check(machine)
    assert best.exact
    for steps in (0, 100):
        monkeypatch.setenv("DMMKIT_MAX_COVER_STEPS", str(steps))
        verdict = dmmkit.check(machine).to_json()
        assert not verdict["exact"] and "DMMKIT_MAX_COVER_STEPS" in verdict["reason"]
        assert verdict["at_least"] <= best.minimal_states <= verdict["minimal_states"]
        with pytest.warns(UserWarning, match="A limit ended the search"):
            assert meets(dmmkit.minimize(machine), machine)


@pytest.mark.parametrize("depth", [2, 3, 40])
def test_functions_with_dont_cares(depth):
    def function(ones, free):
        return dmmkit.MappingFunction.from_bdd(
            dmmkit.parse(ones).root, depth, dont_care=dmmkit.parse(free).root
        )

    specified = function("u0 u1", "u0 ~u1")
    verdict = dmmkit.check(specified)
    assert (verdict.minimal, verdict.minimal_states, verdict.exact) == (False, 2, True)
    assert dmmkit.check(specified, fill=0).minimal_states == 3
    for design in ("u0", "u0 u1", "regex:(0|1)*1", dmmkit.minimize(specified)):
        assert dmmkit.compare(specified, design).equivalent
    assert dmmkit.compare(specified, "u1").counterexample == "10"
    assert dmmkit.compare("u0 ~u1", specified).counterexample == "11"
    assert dmmkit.compare(specified, "u0", fill=0).counterexample == "1"
