"""The fewest states with don't-cares, beside MeMin

LGSynth91 comes from `$DMMKIT_PEERS/hdl-benchmarks`, and MeMin, built, from `$DMMKIT_PEERS/MeMin`
or `$DMMKIT_MEMIN`. Each result is checked against its specification by a search that shares no code
with the minimizer. Times are CPU times and include reading the file: ours in the library, MeMin's
of its whole process.

A random machine is a random tree with some more edges and one output bit, often open. Its sizes
are where the problem turns hard, and the seeds are not those on which the solver was chosen.
"""

import os
import random
import re
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import dmmkit
from benchmarks.harness import Row, duration

MEMIN_SECONDS = 15  # About what our own default limit allows.
# States, input bits, the share of the other edges that are there, and of open outputs.
HARD = (90, 1, 0.2, 0.4), (70, 2, 0.2, 0.4), (55, 2, 0.2, 0.5), (65, 3, 0.1, 0.4)
SEEDS = range(1, 6)


def rows():
    peers = Path(os.environ.get("DMMKIT_PEERS", "peers"))
    memin = shutil.which(os.environ.get("DMMKIT_MEMIN", peers / "MeMin" / "MeMin"))
    if memin is None:
        yield Row("MeMin", "absent, so there is nothing to compare with")
        return
    dmmkit.compare("random-dfa:100000:1", "random-dfa:100000:1")  # Loads the kernels.
    paths = sorted(peers.glob("hdl-benchmarks/lgsynth91/kiss2/*.kiss2"))
    yield from lgsynth(paths, memin) if paths else [Row("LGSynth91", "absent")]
    with tempfile.TemporaryDirectory() as folder:
        for shape in HARD:
            yield hard(shape, Path(folder, "random.kiss2"), memin)


def lgsynth(paths, memin):
    ours, theirs = [*map(by_dmmkit, paths)], [by_memin(path, memin) for path in paths]
    same = sum(one[0] == other[0] for one, other in zip(ours, theirs, strict=True))
    yield Row(
        "LGSynth91: exact, and MeMin's size", f"{same} of {len(paths)}", "all", same == len(paths)
    )
    met = sum(meets(dmmkit.minimize(path), dmmkit.load(path)) for path in paths)
    yield Row(
        "LGSynth91: meets its specification", f"{met} of {len(paths)}", "all", met == len(paths)
    )
    slowest, their_slowest = (max(seconds for _, seconds in each) for each in (ours, theirs))
    measured = f"{duration(slowest)}; MeMin {duration(their_slowest)}"
    yield Row("LGSynth91: the slowest", measured, "at most 1 s", slowest <= 1)


def hard(shape, path, memin):
    ours, theirs = [], []
    for seed in SEEDS:
        path.write_text(random_kiss(*shape, seed))
        ours.append(by_dmmkit(path))
        theirs.append(by_memin(path, memin))
    agree = all(None in (a, b) or a == b for (a, _), (b, _) in zip(ours, theirs, strict=True))
    solved = [
        f"{sum(size is not None for size, _ in each)} in {duration(sum(s for _, s in each))}"
        for each in (ours, theirs)
    ]
    work = f"{len(SEEDS)} random machines of {shape[0]} states, {shape[1]}-bit inputs"
    return Row(work, "solved {}; MeMin {}".format(*solved), "the same sizes", agree)


def by_dmmkit(path):
    """The exact size or None, and the time."""
    began = time.process_time()
    verdict = dmmkit.check(path)
    return verdict.minimal_states if verdict.exact else None, time.process_time() - began


def by_memin(path, memin):
    def limited():
        resource.setrlimit(resource.RLIMIT_CPU, (MEMIN_SECONDS, MEMIN_SECONDS))

    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([memin, path.resolve()], cwd=folder, capture_output=True, preexec_fn=limited)
        result = Path(folder, "result.kiss")
        size = int(re.search(r"\.s (\d+)", result.read_text())[1]) if result.exists() else None
    return size, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def random_kiss(n_states, bits, more_edges, open_outputs, seed):
    rng, targets, free = random.Random(seed), {}, [(0, symbol) for symbol in range(2**bits)]
    for state in range(1, n_states):
        targets[free.pop(rng.randrange(len(free)))] = state
        free += [(state, symbol) for symbol in range(2**bits)]
    targets |= {cell: rng.randrange(n_states) for cell in free if rng.random() < more_edges}
    lines = [
        f"{symbol:0{bits}b} s{state} s{target} "
        + ("-" if rng.random() < open_outputs else rng.choice("01"))
        for (state, symbol), target in sorted(targets.items())
    ]
    return "\n".join([f".i {bits}", ".o 1", ".r s0", *lines, ".e\n"])


def meets(design, specification):
    """Whether a Mealy machine gives every output bit that is asked for, on every input of a row."""

    def shared(one, other):
        signs = [{a, b} for a, b in zip(one, other, strict=True)]
        return 0 if {"0", "1"} in signs else 2 ** signs.count({"-"})

    pairs = [(specification.start, design.start)]
    for theirs, ours in pairs:
        for asked in specification.moves(theirs):
            given = [move for move in design.moves(ours) if shared(move.symbol, asked.symbol)]
            if sum(shared(m.symbol, asked.symbol) for m in given) != 2 ** asked.symbol.count("-"):
                return False
            for move in given:
                bits = zip(
                    asked.output or "",
                    (move.output or "") + "?" * len(asked.output or ""),
                    strict=False,
                )
                if any(wanted not in ("-", bit) for wanted, bit in bits):
                    return False
                if asked.target is not None and (asked.target, move.target) not in pairs:
                    pairs.append((asked.target, move.target))
    return True
