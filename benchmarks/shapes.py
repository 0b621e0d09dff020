"""Sparse machines, chains and rings, against other libraries

Each machine is already in each tool's memory, and the sizes are checked equal. A time is the best
of several runs. The trie holds 100,000 words over 5,000 symbols; its commands are whole processes.
"""

import tempfile
from pathlib import Path

import dmmkit
from benchmarks import machines
from benchmarks.harness import DMMKIT, Row, against, best_of, duration, process, size

SHAPES = {
    "partial, 26 symbols": machines.partial,
    "chain": machines.chain,
    "chain of mixed symbols": machines.combination_lock,
    "Fibonacci ring": machines.fibonacci_ring,
    "Fibonacci ring with an idle symbol": machines.idling_ring,
    "counter": machines.counter,
}
MOST_BYTES = 500e6


def rows():
    for title, make in SHAPES.items():
        for n_states in (10_000, 100_000, 1_000_000):
            machine = make(n_states)
            # A copy, so that nothing which an earlier run cached is used.
            ours = best_of(lambda machine=machine: dmmkit.minimize(machine.changed()), 9)
            theirs = best_of(machines.in_automaton_lib(machine).minimize, 3, warm_up=False)
            assert theirs.result.state_count == machines.live_states(ours.result)
            work = f"Minimize: {title}, {machine.written_states:,} states"
            yield against(work, ours.seconds, "automaton-lib", theirs.seconds, 5)
    trie = machines.trie(100_000)
    ours, fst = best_of(lambda: dmmkit.minimize(trie)), machines.in_openfst(trie)
    theirs = best_of(fst.minimize, 1, warm_up=False)  # It works in place.
    assert theirs.result.num_states() == machines.live_states(ours.result)
    work = f"Minimize the trie, {trie.edges.size:,} edges"
    yield against(work, ours.seconds, "OpenFst", theirs.seconds, 5)
    with tempfile.TemporaryDirectory() as folder:
        yield from commands(trie, Path(folder))


def commands(trie, folder):
    dmmkit.save(trie, path := folder / "trie.json")
    dmmkit.save(dmmkit.minimize(trie), minimal := folder / "minimal.json")
    runs = {"check": ["check", path], "compare": ["compare", path, minimal]}
    runs["minimize"] = ["minimize", path, "-o", "{out}/minimal.json"]
    for extension in ("dot", "att"):
        written = folder / f"trie.{extension}"
        runs[f"convert, to .{extension}"] = ["convert", path, "-o", written]
        runs[f"check, from .{extension}"] = ["check", written]
    for work, arguments in runs.items():
        run = process(DMMKIT, *arguments, repeats=1, warm_up=work == "check")
        measured = f"{duration(run.seconds)} in {size(run.peak_bytes)}"
        yield Row(
            f"The trie: {work}", measured, f"under {size(MOST_BYTES)}", run.peak_bytes < MOST_BYTES
        )
    sizes = (f"{each.suffix} {size(each.stat().st_size)}" for each in sorted(folder.glob("trie.*")))
    yield Row("The trie's files", "; ".join(sizes))
