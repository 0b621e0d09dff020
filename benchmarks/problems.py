"""Public learning problems, drawn by their published protocols, and FlexFringe's answer to one."""

import json
import os
import resource
import signal
import subprocess
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import dmmkit
from dmmkit import Automaton, Sample, Strings

PEERS = Path(os.environ.get("DMMKIT_PEERS", "peers"))
LANGUAGES = PEERS / "subregular-learning/src/fstlib/att_format"
STAMINA = PEERS / "FlexFringe/data/staminadata"
FLEXFRINGE = PEERS / "FlexFringe/flexfringe"
PEER_SECONDS = 30  # Of processor time.


class Problem(NamedTuple):
    training: Sample
    tests: list[Sample]


def mlregtest(name: str, size: int) -> Problem:
    """Training on lengths 20 to 29; tests of lengths 31 to 50, random and then adversarial."""
    target, rng = dmmkit.load(LANGUAGES / f"{name}.att"), np.random.default_rng(0)
    random = _balanced(target, range(31, 51), 25, rng)
    pairs = [_near_misses(target, rows, rng) for rows in random]
    parts = _balanced(target, range(20, 30), size // 20, rng), random, pairs
    training, *tests = (_labelled(target, blocks) for blocks in parts)
    return Problem(training, tests)


def _balanced(target: Automaton, lengths: range, each: int, rng: np.random.Generator) -> list:
    """For each label and length, a matrix of strings that are uniform among those."""
    blocks, table = [], target.transitions
    for label in (False, True):
        chances = [(target.accepting == label).astype(float)]
        while len(chances) <= lengths[-1]:
            chances.append(chances[-1][table].mean(axis=1))
        for length in (n for n in lengths if chances[n][target.start]):
            states, rows = np.full(each, target.start), np.empty((each, length), int)
            for step in range(length):
                sums = chances[length - 1 - step][table[states]].cumsum(axis=1)
                rows[:, step] = (sums < rng.random((each, 1)) * sums[:, -1:]).sum(axis=1)
                states = table[states, rows[:, step]]
            blocks.append(rows)
    return blocks


def _near_misses(target: Automaton, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The strings whose label one substitution changes, and for each one such neighbour."""
    table, path = target.transitions, [np.full(len(rows), target.start)]
    for column in rows.T:
        path.append(table[path[-1], column])
    differs, flips = target.accepting != target.accepting[path[-1], None], []
    for states, column in zip(path[-2::-1], rows.T[::-1], strict=True):
        flips.insert(0, np.take_along_axis(differs, table[states], axis=1))
        differs = np.take_along_axis(differs, table.T[column], axis=1)
    draws = np.hstack(flips) * rng.random((len(rows), rows.shape[1] * table.shape[1]))
    places, symbols = np.divmod(draws.argmax(axis=1), table.shape[1])
    changed = np.where(np.arange(rows.shape[1]) == places[:, None], symbols[:, None], rows)
    return np.vstack([each[draws.any(axis=1)] for each in (rows, changed)])


def _labelled(target: Automaton, blocks: list) -> Sample:
    first, *others = (Strings.from_rows(rows, target.alphabet) for rows in blocks)
    strings = sum(others, first)
    return Sample(strings, target.predict(strings))


def stamina(number: int) -> Problem:
    """The training file, with a fifth of its distinct strings held out. The rest keep repeats."""
    sample = dmmkit.load(STAMINA / f"{number}_training.txt.dat")
    seen = Counter()
    for example, count in zip(sample, sample.counts, strict=True):
        seen[example] += count
    examples = sorted(seen)
    examples = [examples[i] for i in np.random.default_rng(0).permutation(len(examples))]
    cut = len(examples) // 5
    parts = [example for example in examples[cut:] for _ in range(seen[example])], examples[:cut]
    training, test = (Sample.from_strings(*zip(*p, strict=True), sample.alphabet) for p in parts)
    return Problem(training, [test])


def abbadingo(states: int, size: int, seed: int) -> Problem:
    """A random graph of 5/4 as many nodes, of depth 2 log n − 2, on strings up to 5 longer."""
    rng, depth, nodes = np.random.default_rng(seed), 2 * states.bit_length() - 4, 5 * states // 4
    while True:
        table, levels = rng.integers(nodes, size=(nodes, 2)), [{0}]
        while reached := set(table[list(levels[-1])].flat).difference(*levels):
            levels.append(reached)
        if len(levels) == depth + 1:
            target = Automaton(table, rng.random(nodes) < 0.5)
            return _drawn(target, np.ones(2 ** (depth + 6) - 1), size, 0, rng)


def noisy(states: int, spread: bool, seed: int) -> Problem:
    """100 strings a state, of length up to 15, a tenth of them wrongly labelled.

    They are different strings, and if `spread` each length is drawn as often while it lasts.
    """
    target, lengths = dmmkit.machine(f"random-dfa:{states}:{seed}"), np.arange(16)
    chances = np.repeat(0.5 ** (lengths * spread), 2**lengths)
    return _drawn(target, chances, 100 * states, 0.1, np.random.default_rng(seed))


def _drawn(
    target: Automaton, chances: np.ndarray, size: int, noise: float, rng: np.random.Generator
) -> Problem:
    """`chances` is for each binary string, shortest first. The test has 1,800 other strings."""
    numbers = 1 + np.argsort(rng.exponential(1 / chances))[: size + 1800]
    strings = Strings.of([bin(number)[3:] for number in numbers], target.alphabet)
    flipped = (rng.random(len(strings)) < noise) & (np.arange(len(strings)) < size)
    sample = Sample(strings, target.predict(strings) ^ flipped)
    return Problem(sample.take(slice(size)), [sample.take(slice(size, None))])


def flexfringe(sample: Sample) -> tuple[Automaton | None, float]:
    """Its EDSM's machine, unless it ran out of time, and its processor time."""
    codes = np.split(sample.strings.symbols, sample.strings.offsets[1:-1])
    examples = dict.fromkeys((y, len(x), *x) for x, y in zip(codes, sample.codes, strict=True))
    lines = [(len(examples), len(sample.alphabet)), *examples]
    with tempfile.TemporaryDirectory() as folder:
        path, machine = Path(folder, "sample.dat"), None
        path.write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))
        command = [
            FLEXFRINGE.resolve(),
            "--ini",
            FLEXFRINGE.resolve().parent / "ini/edsm.ini",
            path,
        ]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        limit = partial(resource.setrlimit, resource.RLIMIT_CPU, (PEER_SECONDS, PEER_SECONDS))
        code = subprocess.run(command, cwd=folder, capture_output=True, preexec_fn=limit).returncode
        if code != -signal.SIGKILL:
            machine = _machine(json.loads(Path(f"{path}.ff.final.json").read_text()), sample)
        return machine, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def _machine(result: dict, sample: Sample) -> Automaton:
    numbers = {str(node["id"]): number for number, node in enumerate(result["nodes"])}
    table = np.full((len(numbers), len(sample.alphabet)), -1)
    for edge in result["edges"]:
        table[numbers[edge["source"]], int(edge["name"])] = numbers[edge["target"]]
    accepted = str(result["types"].index("1"))
    ends = [node["data"].get("final_counts") or {} for node in result["nodes"]]
    accepting = [counts.get(accepted, 0) > 0 for counts in ends]
    return Automaton(table, accepting, numbers["-1"], sample.alphabet, partial=True)
