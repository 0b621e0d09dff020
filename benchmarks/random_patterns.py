"""The differential run's patterns, judged by Python's `re`."""

import random
import re
from itertools import product

import dmmkit
from dmmkit.automata.patterns.write import pattern_of

BATCH = 10
ATOMS = [
    *"01aA.", r"\.", r"\n", r"\x41", "[ ]", "[0-a]", "[^a]", "[^0]", r"[^\W\d]", r"[\S\s]", r"\w",
    r"\d", r"\s", r"\W", "()", "(?i:a)", "(?s:.)", r"(?a:\w)", "[a-\u4e00]",
]  # fmt: skip
REPEATS = ["*", "+", "?", "*?", "{0}", "{2}", "{,2}", "{2,}", "{1,3}"]
FRAMES = [
    *["{}{}"] * 6, "^{}{}$", "(?={}){}", "{}(?!{}$).*", "({}$|a){}", r"\A{}|{}\Z", "(?m){}${}",
    "(?i){}{}",
]  # fmt: skip
CHARACTERS = "01aA.\n é٣😀"
"""One for each kind that the atoms tell apart, but for a few that counterexamples find."""


def run_batch(seed):
    generator, failures = random.Random(seed), []
    previous = random_pattern(generator)
    for _ in range(BATCH):
        current = random_pattern(generator)
        alphabet = generator.choice([None, list(CHARACTERS)])
        if wrong := disagreements(current, previous, alphabet):
            failures.append(f"{current!r} beside {previous!r}: {', '.join(wrong)}")
        previous = current
    return failures


def random_pattern(generator):
    def part(levels):
        if levels == 0 or generator.random() < 0.35:
            return generator.choice(ATOMS)
        shape = generator.choice(["{}{}", "({}|{})", "({}){repeat}"])
        return shape.format(part(levels - 1), part(levels - 1), repeat=generator.choice(REPEATS))

    return generator.choice(FRAMES).format(part(3), part(1))


def disagreements(pattern, other, alphabet):
    comparison = dmmkit.compare(f"regex:{pattern}", f"regex:{other}", alphabet=alphabet)
    machine, word = comparison.first, comparison.counterexample
    symbols = "01" if machine.alphabet == ("0", "1") else CHARACTERS
    words = ["".join(each) for length in range(4) for each in product(symbols, repeat=length)]
    ours, theirs = re.compile(pattern).fullmatch, re.compile(other).fullmatch
    matched = {each for each in words if ours(each)}
    differing = matched ^ set(filter(theirs, words))
    readable = set(filter(reads(machine), symbols))
    known = [each for each in words if readable.issuperset(each)]
    accepted = {each for each, yes in zip(known, machine.predict(known), strict=True) if yes}
    checks = {
        "language": accepted == matched,
        "counterexample": not differing
        if word is None
        else bool(ours(word)) != bool(theirs(word))
        and all(len(word) <= len(each) for each in differing),
    }
    if machine.n_states <= 6:
        written = re.compile(pattern_of(machine, "regex")).fullmatch
        checks["pattern of the machine"] = set(filter(written, words)) == matched
    return [name for name, holds in checks.items() if not holds]


def reads(machine):
    def is_known(symbol):
        try:
            return bool(machine.path(symbol))
        except dmmkit.SampleError:
            return False

    return is_known
