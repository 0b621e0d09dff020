"""Random circuits for the differential run, judged by Python's own `eval` and by brute force."""

import random

import dmmkit
from tests.circuits import random_circuit

BATCH = 20


def run_batch(seed):
    generator, failures = random.Random(seed), []
    for _ in range(BATCH):
        plain = random_circuit(generator, affine=seed % 2)
        other = random_circuit(generator, affine=seed % 2, like=plain)
        if wrong := disagreements(plain, other):
            failures.append(f"{plain.text} beside {other.text}: {', '.join(wrong)}")
    return failures


def disagreements(plain, other):
    verdict, classes = dmmkit.check(plain.text), plain.classes()
    word = dmmkit.compare(plain.text, other.text).counterexample
    merging = {classes.get(tuple(map(int, name)), name) for name in verdict.witness or ()}
    checks = {
        "size": verdict.minimal_states == len(set(classes.values())),
        "listed size": dmmkit.minimize(plain.text).n_states == verdict.minimal_states,
        "reachable": verdict.states - verdict.unreachable == len(classes),
        "witness": len(merging) <= 1,
        "counterexample": (word and len(word)) == plain.first_difference(other)
        and (word is None or plain.run(word) != other.run(word)),
    }
    return [name for name, holds in checks.items() if not holds]
