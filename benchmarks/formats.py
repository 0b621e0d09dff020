"""Reading and writing files

Each time is the least of several calls of `dmmkit.load` or `dmmkit.save` in one process, with the
file in the system's cache. Machines are random. What is read is checked against what was written,
and a peer's result against dmmkit's.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import dmmkit
from benchmarks.harness import DMMKIT, Row, against, best_of, duration, process, size, within
from benchmarks.machines import trie
from dmmkit import Automaton, MappingFunction, Sample, Strings

_LGSYNTH = "hdl-benchmarks/lgsynth91/kiss2"


def acceptor(n_states: int) -> Automaton:
    rng = np.random.default_rng(n_states)
    return Automaton(rng.integers(n_states, size=(n_states, 2)), rng.random(n_states) < 0.5)


def mealy(n_states: int) -> Automaton:
    outputs = np.random.default_rng(0).integers(2, size=(n_states, 2))
    return Automaton.mealy(acceptor(n_states).transitions, outputs)


def sample(n_strings: int) -> Sample:
    """Binary strings of 10 to 30 symbols."""
    rng = np.random.default_rng(n_strings)
    offsets = np.append(0, rng.integers(10, 31, n_strings).cumsum())
    strings = Strings(rng.integers(2, size=offsets[-1], dtype=np.int8), offsets, "01")
    return Sample(strings, acceptor(64).predict(strings))


def function(n_windows: int) -> MappingFunction:
    return MappingFunction.from_truth_table(np.random.default_rng(0).random(n_windows) < 0.5)


def formula(n_products: int) -> MappingFunction:
    taps = np.random.default_rng(0).permuted(np.tile(np.arange(16), (n_products, 1)), axis=1)
    products = (" ".join("~" * (n % 2) + f"u{d}" for n, d in enumerate(row[:12])) for row in taps)
    return dmmkit.parse(" + ".join(products))


def loading(value: Any, path: Path, repeats: int = 3) -> float:
    seconds, read, _ = best_of(lambda: dmmkit.load(path), repeats, warm_up=repeats > 1)
    if isinstance(value, Sample):
        assert np.array_equal(read.strings.symbols, value.strings.symbols)
        assert np.array_equal(read.labels, value.labels)
    else:
        assert read == value
    return seconds


def against_openfst(folder: Path) -> Iterator[Row]:
    import pywrapfst

    machine, path = acceptor(2**20), folder / "large.att"
    dmmkit.save(machine, path)
    symbols = pywrapfst.SymbolTable.read_text(path.with_suffix(".syms"))

    def compiled() -> Any:
        compiler = pywrapfst.Compiler(isymbols=symbols, osymbols=symbols, keep_state_numbering=True)
        compiler.write(path.read_text())
        return compiler.compile()

    theirs, fst, _ = best_of(compiled, 2, warm_up=False)
    for state in range(0, machine.n_states, 1009):
        assert [arc.nextstate for arc in fst.arcs(state)] == machine.transitions[state].tolist()
    yield against("Read 2^20 states, AT&T text", loading(machine, path), "OpenFst", theirs, 1)
    dmmkit.save(machine, path := folder / "large.json")
    yield within("Read 2^20 states, JSON", loading(machine, path), 1)


def against_aalpy(folder: Path) -> Iterator[Row]:
    from aalpy.utils import load_automaton_from_file, save_automaton_to_file

    for kind, machine in (("dfa", acceptor(2048)), ("mealy", mealy(2048))):
        path = folder / f"{kind}.dot"
        path.write_text(save_automaton_to_file(dmmkit.to_aalpy(machine), file_type="string"))
        theirs, read, _ = best_of(lambda: load_automaton_from_file(path, kind), 20)  # noqa: B023
        assert dmmkit.from_aalpy(read) == machine
        work = f"Read 2,048 states, DOT as AALpy writes it ({kind})"
        yield against(work, loading(machine, path, 20), "AALpy", theirs)


def by_edges(folder: Path) -> Iterator[Row]:
    machine = trie(100_000)
    for extension in ("json", "att", "dot"):
        path = folder / f"trie.{extension}"
        written = best_of(lambda: dmmkit.save(machine, path), 1, warm_up=False).seconds  # noqa: B023
        times = f"{duration(written)} and {duration(loading(machine, path, 1))}"
        work = f"Write and read a trie of {machine.edges.size:,} edges, .{extension}"
        yield Row(work, f"{times}; {size(path.stat().st_size)}")


def lgsynth() -> Iterator[Row]:
    work = "Read LGSynth91's machines"
    paths = list(Path(os.environ.get("DMMKIT_PEERS", ""), _LGSYNTH).glob("*.kiss2"))
    if not paths:
        yield Row(work, f"not measured: $DMMKIT_PEERS/{_LGSYNTH} is absent")
        return
    seconds = best_of(lambda: list(map(dmmkit.load, paths)), 3).seconds
    yield Row(work, f"all {len(paths)} in {duration(seconds)}")


GROWTH: list[tuple[str, Callable[[int], Any], str, tuple[int, int]]] = [
    ("json", acceptor, "states", (10**4, 10**5)),
    ("dot", acceptor, "states", (10**4, 10**5)),
    ("att", acceptor, "states", (10**4, 10**5)),
    ("csv", acceptor, "states", (10**4, 10**5)),
    ("jff", acceptor, "states", (10**3, 10**4)),
    ("kiss2", mealy, "states", (10**4, 10**5)),
    ("json", function, "windows", (2**12, 2**16)),
    ("pla", function, "windows", (2**12, 2**16)),
    ("csv", function, "windows", (2**12, 2**16)),
    ("formula", formula, "products", (100, 1000)),
    ("abbadingo", sample, "strings", (10**4, 10**5)),
    ("csv", sample, "strings", (10**4, 10**5)),
]


def growth(folder: Path) -> Iterator[Row]:
    for extension, make, unit, sizes in GROWTH:
        path, writes, reads = folder / f"growth.{extension}", [], []
        for value in map(make, sizes):
            writes.append(best_of(lambda: dmmkit.save(value, path), 2).seconds)  # noqa: B023
            reads.append(loading(value, path, 2))
        for verb, times in (("Write", writes), ("Read", reads)):
            work = f"{verb} .{extension}, {sizes[0]:,} and {sizes[1]:,} {unit}"
            yield Row(work, f"{' and '.join(map(duration, times))}: {times[1] / times[0]:.1f}×")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from against_openfst(folder)
        million = sample(10**6)
        for extension in ("abbadingo", "csv", "tsv"):
            dmmkit.save(million, path := folder / f"million.{extension}")
            work = f"Read a million strings of 10 to 30 symbols, .{extension}"
            yield within(work, loading(million, path, 2), 2)
        yield from against_aalpy(folder)
        yield from by_edges(folder)
        yield from lgsynth()
        yield from growth(folder)
        dmmkit.save(acceptor(50), path := folder / "small.dot")
        seconds = process(DMMKIT, "convert", path, "-o", "{out}/small.jff").seconds
        yield Row("`dmmkit convert`, 50 states from DOT to JFLAP, whole process", duration(seconds))
