"""Random machines with don't-cares, and sparse ones, for the differential run."""

import random
from itertools import product

import dmmkit
from benchmarks import machines
from benchmarks.dont_cares import meets
from dmmkit.automata.sparse import EdgeList, SparseAutomaton

BATCH = 50
MOST_TRIED = 3  # States of the machines that are all tried: 3^6 tables.


def run_batch(seed):
    rng, failures = random.Random(seed), []
    for case in range(BATCH):
        checks = incomplete_checks(rng) if case % 2 else sparse_checks(rng)
        if wrong := [name for name, holds in checks.items() if not holds]:
            failures.append(f"gaps {seed}, case {case}: {', '.join(wrong)}")
    return failures


def gappy_table(rng, n_symbols):
    states, gaps = range(rng.randint(1, 8)), rng.random() * 0.7
    return [
        [-1 if rng.random() < gaps else rng.choice(states) for _ in range(n_symbols)]
        for _ in states
    ]


def incomplete_checks(rng):
    table = gappy_table(rng, 2)
    outputs = [["".join(rng.choices("01--", k=2)) for _ in row] for row in table]
    outputs[0][0], table[0][0] = "01", max(0, table[0][0])  # Shows that outputs are bits.
    machine = dmmkit.Automaton.mealy(table, outputs, partial=True)
    design, verdict = dmmkit.minimize(machine), dmmkit.check(machine)
    fewer = min(design.n_states - 1, MOST_TRIED)
    return {
        "meets it": meets(design, machine) and dmmkit.compare(design, machine).equivalent,
        "none smaller": not fewer or not any_of_size(fewer, table, outputs),
        "verdict": verdict.exact and verdict.minimal == (design.n_states == len(table)),
    }


def any_of_size(size, table, outputs):
    def suits(targets):
        pairs, given = [(0, 0)], {}
        for theirs, ours in pairs:
            for symbol, target in enumerate(table[theirs]):
                for place, bit in enumerate(outputs[theirs][symbol] if target >= 0 else ""):
                    if bit != "-" and given.setdefault((ours, symbol, place), bit) != bit:
                        return False
                if target >= 0 and (pair := (target, targets[2 * ours + symbol])) not in pairs:
                    pairs.append(pair)
        return True

    return any(map(suits, product(range(size), repeat=2 * size)))


def sparse_checks(rng):
    tables = [gappy_table(rng, 4) for _ in range(2)]
    whole = [dmmkit.Automaton(t, [rng.random() < 0.4 for _ in t], partial=True) for t in tables]
    one, other = (SparseAutomaton(EdgeList.of(machine)) for machine in whole)
    minimal, peers = (
        dmmkit.minimize(one),
        [machines.in_automata_lib(m).to_complete() for m in whole],
    )
    word, apart = dmmkit.compare(one, other).counterexample, peers[0] ^ peers[1]
    return {
        "size by OpenFst": machines.live_states(minimal)
        == machines.in_openfst(one).minimize().num_states(),
        "language": machines.in_automata_lib(minimal) == peers[0],
        "counterexample": apart.isempty()
        if word is None
        else apart.accepts_input(word) and len(word) == apart.minimum_word_length(),
    }
