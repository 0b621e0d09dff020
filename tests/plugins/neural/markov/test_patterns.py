import re

import numpy as np
import pytest

from dmmkit import Automaton, Sample
from dmmkit_neural.markov import patterns, rules
from dmmkit_neural.markov.description import LogTables


def random_rules(rng):
    table = np.zeros(rng.integers(1, 5), rules.PATTERN)
    table["length"], table["times"] = rng.integers(1, 4, (2, len(table)))
    table["negated"], table["joined"] = rng.integers(2, size=(2, len(table)))
    table["symbols"][:, :3] = rng.integers(3, size=(len(table), 3))
    table["gaps"][:, :4] = rng.random((len(table), 4)) < 0.7
    table["joined"][-1] = 0
    return rules.Rules(table, rng.random(4) < 0.7)


def cell_by_re(found, word):
    hidden = "".join(symbol for symbol, seen in zip("abcd", found.visible, strict=True) if not seen)
    between, cell, holds = (f"[-{hidden}]*", ".*"), 0, True
    for row in found.patterns:
        gaps = [between[gap] for gap in row["gaps"]]
        length = row["length"]
        body = "".join(gaps[n] + "abcd"[row["symbols"][n]] for n in range(length))
        times = sum(bool(re.fullmatch(body, word[:n])) for n in range(len(word) + 1))
        matches = bool(re.fullmatch(body + gaps[length], word)) and times >= row["times"]
        holds &= matches != row["negated"]
        if not row["joined"]:
            if holds:
                break
            cell, holds = cell + 1, True
    return cell


@pytest.mark.parametrize("seed", range(25))
def test_the_search_and_the_machine_both_match_as_re_does(seed):
    rng = np.random.default_rng(seed)
    found = random_rules(rng)
    words = ["".join(rng.choice(list("abcd"), n)) for n in rng.integers(12, size=200)]
    cells = np.array([cell_by_re(found, word) for word in words])
    sample = Sample.from_strings(words, rng.integers(2, size=200), "abcd")
    bits, logs = patterns._BitSample.of(sample, rng), LogTables.up_to(300, 2)
    counts = patterns._annealed(found, bits, logs, 0, rng).counts
    wanted = np.zeros_like(counts)
    np.add.at(wanted, (cells, sample.codes), 1)
    assert counts.tolist() == wanted.tolist()
    table, outputs = rules.machine_of(found, np.arange(len(counts)))
    machine = Automaton.moore(table, outputs, 0, "abcd")
    assert [int(machine.answer(word)) for word in words] == cells.tolist()
