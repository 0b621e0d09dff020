"""Random functions, machines, patterns and circuits, against automata-lib, OpenFst and brute force

Half the first row's cases are formulas of depth 1 to 6 with a random start, and half are DFAs of 1
to 12 states over 1 to 3 symbols, a third of them partial. Each is checked for its minimal size by
all three judges, for its verdict and witness, and for a shortest counterexample against the case
before it. A pattern with wildcards, classes and lookaheads is judged by Python's `re`: its
language, its comparison with the one before it, and the pattern made from its machine. A Mealy
machine with don't-cares is judged by trying every machine of up to three states, or an acceptor
that is kept by its edges by automata-lib and OpenFst. A circuit is run by Python itself, and its
states are listed and refined. The seeds are fixed. `DMMKIT_CASES` changes the first row's cases,
and the others' in proportion; the default of 100,000 takes about two minutes of processor time in
all.
"""

import os
import random
import time
from collections import deque

from joblib import Parallel, delayed

import dmmkit
from benchmarks import machines, random_circuits, random_gaps, random_patterns
from benchmarks.harness import Row, duration

BATCH = 1000


def rows():
    batches = int(os.environ.get("DMMKIT_CASES", 100_000)) // BATCH
    yield judged(f"{batches * BATCH:,} cases", run_batch, batches)
    patterns = f"{batches * random_patterns.BATCH:,} patterns"
    yield judged(patterns, random_patterns.run_batch, batches)
    gaps = f"{batches * random_gaps.BATCH:,} incomplete or sparse machines"
    yield judged(gaps, random_gaps.run_batch, batches)
    circuits = f"{batches * random_circuits.BATCH:,} circuits"
    yield judged(circuits, random_circuits.run_batch, batches)


def judged(work, run, batches):
    began = time.perf_counter()
    failures = [f for batch in Parallel(-1)(map(delayed(run), range(batches))) for f in batch]
    print(*failures[:20], sep="\n")
    measured = f"{len(failures):,} disagreements, in {duration(time.perf_counter() - began)}"
    return Row(work, measured, "none", not failures)


def run_batch(seed):
    generator, failures = random.Random(seed), []
    n_symbols = generator.randint(1, 3)
    previous = None
    for case in range(BATCH):
        current = random_function(generator) if seed % 2 else random_dfa(generator, n_symbols)
        if wrong := disagreements(current, previous or current):
            failures.append(f"batch {seed}, case {case}: {', '.join(wrong)}")
        previous = current
    return failures


def random_function(generator):
    """A function, and its shift register made from a truth table that dmmkit had no part in."""
    depth = generator.randint(1, 6)

    def formula(levels):
        if levels == 0 or generator.random() < 0.2:
            delay = generator.randrange(depth)
            return f"u{delay}", [window >> delay & 1 for window in range(2**depth)]
        (left, ours), (right, theirs) = formula(levels - 1), formula(levels - 1)
        sign, outputs = generator.choice(
            [
                ("&", "0001"),
                ("+", "0111"),
                ("^", "0110"),
                ("->", "1101"),
                ("<->", "1001"),
                ("~", "0010"),
            ]
        )
        return f"({left} {sign} {right})", [
            int(outputs[2 * a + b]) for a, b in zip(ours, theirs, strict=True)
        ]

    (text, values), n = formula(3), 2**depth
    start = generator.choice([0, generator.randrange(n)])
    names = [format(window, f"0{depth}b") for window in range(n)]
    table = [[2 * window % n, (2 * window + 1) % n] for window in range(n)]
    return dmmkit.parse(text, depth, names[start]), dmmkit.Automaton(
        table, values, start, names=names
    )


def random_dfa(generator, n_symbols):
    n, lowest = generator.randint(1, 12), generator.choice([0, 0, -1])
    table = [[generator.randrange(lowest, n) for _ in range(n_symbols)] for _ in range(n)]
    share = generator.random()
    accepting = [generator.random() < share for _ in range(n)]
    machine = dmmkit.Automaton(table, accepting, generator.randrange(n), partial=True)
    return machine, machine


def disagreements(current, previous):
    (machine, listed), (other, other_listed) = current, previous
    minimal, verdict, classes = (
        dmmkit.minimize(machine),
        dmmkit.check(machine),
        moore_classes(listed),
    )
    peer = machines.in_automata_lib(listed)
    word, length = dmmkit.compare(machine, other).counterexample, distance(listed, other_listed)
    merging = [classes.get(listed.state(name), name) for name in verdict.witness or ()]
    checks = {
        "size by brute force": minimal.n_states
        == verdict.minimal_states
        == len(set(classes.values())),
        "size by automata-lib": minimal.n_states == len(peer.to_complete().minify().states),
        "size by OpenFst": machines.live_states(minimal)
        == machines.in_openfst(listed).minimize().num_states(),
        "language": distance(minimal, listed) is None,
        "verdict": verdict.minimal == (minimal.n_states == listed.n_states),
        "witness": len(set(merging)) == (minimal.n_states < len(classes)),
        "counterexample": length is None
        if word is None
        else len(word) == length and peer.accepts_input(word) != other_listed.accepts(word),
    }
    return [name for name, holds in checks.items() if not holds]


def moore_classes(machine):
    """Each reachable state's class, by refining until nothing changes."""
    table, reached = machine.transitions.tolist(), [machine.start]
    for state in reached:
        reached += {target for target in table[state] if target not in reached}
    classes, count = {state: machine.accepting.item(state) for state in reached}, 0
    while len(set(classes.values())) > count:
        count, numbers = len(set(classes.values())), {}
        classes = {
            state: numbers.setdefault(
                (classes[state], *(classes[t] for t in table[state])), len(numbers)
            )
            for state in reached
        }
    return classes


def distance(first, second):
    """The length of a shortest counterexample, by searching every reachable pair."""
    left, right = first.transitions.tolist(), second.transitions.tolist()
    depth_of = {(first.start, second.start): 0}
    queue = deque(depth_of)
    while queue:
        one, other = pair = queue.popleft()
        if first.accepting[one] != second.accepting[other]:
            return depth_of[pair]
        for successor in zip(left[one], right[other], strict=True):
            if successor not in depth_of:
                depth_of[successor] = depth_of[pair] + 1
                queue.append(successor)
    return None
