"""Every command and its Python twin, from tiny inputs to ten times the usual size

Library times are the best of several calls on machines in memory. Command times are of the whole
process, files included, with its peak memory. Growth is the time at the last size over the time at
the one before, which is a tenth of it. The peer is the fastest of automaton-lib, OpenFst and
automata-lib (on the smallest size only) that does the same work. Readers and writers are in
[formats](formats.md), and sweeps in [learning](learning.md).

At about 100 states a call takes microseconds, mostly Python's own overhead, and automaton-lib can
be the quicker. Growth past 10× at a million states is where the tables outgrow the processor's
cache.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import dmmkit
from benchmarks import machines
from benchmarks.harness import DMMKIT, Row, against, best_of, duration, process, size, within

SHAPES = {
    "2 symbols": (lambda n: machines.random_table(n, 2, seed=7), (100, 100_000, 1_000_000)),
    "26 symbols": (lambda n: machines.random_table(n, 26, seed=7), (100, 10_000, 100_000)),
    "1,000 symbols": (lambda n: machines.random_table(n, 1000, seed=7), (10, 300, 3000)),
}


def rows():
    yield within("`dmmkit --help`", process(DMMKIT, "--help", repeats=9).seconds, 0.2)
    yield from tiny_machines()
    yield from shapes()
    yield from long_strings()
    with tempfile.TemporaryDirectory() as folder:
        yield from commands(Path(folder))


def per_call(call, calls=200):
    return best_of(lambda: [call() for _ in range(calls)]).seconds / calls


def tiny_machines():
    from automata.fa.dfa import DFA
    from automata.fa.nfa import NFA

    first, second = dmmkit.machine("random-dfa:4:11"), dmmkit.machine("random-dfa:4:12")
    twin, word, pattern = machines.renumbered(first), "011010011101", "(0|1)*1(0|1){3}"
    peer, peer_second, peer_twin = map(machines.in_automata_lib, (first, second, twin))
    table, accepting = first.transitions.tolist(), first.accepting.tolist()
    for work, ours, theirs in (
        ("construct", lambda: dmmkit.Automaton(table, accepting), peer.copy),
        ("accept 12 symbols", lambda: first.accepts(word), lambda: peer.accepts_input(word)),
        ("minimize", lambda: dmmkit.minimize(first), peer.minify),
        ("compare", lambda: dmmkit.compare(first, twin), lambda: peer == peer_twin),
        ("union", lambda: dmmkit.union(first, second), lambda: peer.union(peer_second)),
        ("complement", lambda: dmmkit.complement(first), peer.complement),
    ):
        yield against(f"4 states: {work}", per_call(ours), "automata-lib", per_call(theirs), 1)
    ours = per_call(lambda: dmmkit.minimize(f"regex:{pattern}"))
    theirs = per_call(lambda: DFA.from_nfa(NFA.from_regex(pattern)))
    yield against(f"`{pattern}` → minimal DFA", ours, "automata-lib", theirs, 1)


def shapes():
    for title, (make, sizes) in SHAPES.items():
        times = {"minimize": [], "compare": [], "check": []}
        for n_states in sizes:
            machine = make(n_states)
            twin = machines.renumbered(machine)
            for work, arguments in (
                ("minimize", [machine]),
                ("compare", [machine, twin]),
                ("check", [machine]),
            ):
                call = partial(getattr(dmmkit, work), *arguments)
                times[work].append(per_call(call, 200 if n_states == sizes[0] else 1))
            if n_states != sizes[-1]:
                for work, peers in peer_times(machine, twin, small=n_states == sizes[0]).items():
                    fastest = min(peers, key=peers.get)
                    label = f"{title}, {n_states:,} states: {work}"
                    yield against(label, times[work][-1], fastest, peers[fastest], 1)
        for work, seconds in times.items():
            yield growth(f"{title}: {work}", sizes, seconds)


def peer_times(machine, twin, small):
    def timed(call):
        return best_of(call, 5 if small else 1, warm_up=False).seconds

    # Both sides of a comparison are complete, so that the peers see equal languages.
    whole = machine.changed(is_partial=False)
    left, right = machines.in_automaton_lib(whole), machines.in_automaton_lib(twin)
    fst = machines.in_openfst(machine)
    assert left.same_language(right)
    minimizing = {
        "automaton-lib": timed(machines.in_automaton_lib(machine).minimize),
        "OpenFst": timed(lambda: fst.copy().minimize()),
    }
    comparing = {"automaton-lib": timed(lambda: left.same_language(right))}
    if small:
        minimizing["automata-lib"] = timed(machines.in_automata_lib(machine).minify)
        one, other = machines.in_automata_lib(whole), machines.in_automata_lib(twin)
        comparing["automata-lib"] = timed(lambda: one == other)
    return {"minimize": minimizing, "compare": comparing}


def growth(work, sizes, seconds, note=""):
    measured = "; ".join(f"{n:,}: {duration(time)}" for n, time in zip(sizes, seconds, strict=True))
    return Row(work, f"{measured}{note}; growth {seconds[-1] / seconds[-2]:.1f}×")


def long_strings():
    machine, lengths = dmmkit.machine("random-dfa:1000:5"), (100, 1_000_000, 10_000_000)
    text = "".join(np.random.default_rng(5).choice(["0", "1"], lengths[-1]).tolist())
    words = [text[:length] for length in lengths]
    seconds = [best_of(lambda word=word: machine.accepts(word), 3).seconds for word in words]
    yield growth("`accepts`, by symbols", lengths, seconds)
    peer = machines.in_automata_lib(machine)
    theirs = best_of(lambda: peer.accepts_input(words[1]), 2).seconds
    yield against("`accepts`, a million symbols", seconds[1], "automata-lib", theirs, 1)


def dense_formula(n_terms, depth=20):
    random = np.random.default_rng(n_terms)
    return " + ".join(
        " ".join(f"{'~' * random.integers(2)}u{tap}" for tap in random.permutation(depth)[:14])
        for _ in range(n_terms)
    )


def commands(folder):
    def saved(value, suffix=".json"):
        path = folder / f"{len(list(folder.iterdir()))}{suffix}"
        if suffix == ".formula":
            path.write_text(value)
        else:
            (dmmkit.save if suffix == ".json" else dmmkit.save_model)(value, path)
        return str(path)

    states, terms, drawn = (10, 100_000, 1_000_000), (10, 1000, 10_000), (3, 6, 60)
    tables = [[saved(machines.random_table(n, seed=9))] for n in states]
    yield from both_ways("check", "states", states, tables)
    yield from both_ways("compare", "states", states, [2 * table for table in tables])
    yield from both_ways("minimize", "states", states, tables, ".json")
    yield from both_ways("convert", "states", states, tables, ".att")
    formulas = [[saved(dense_formula(n), ".formula")] for n in terms]
    yield from both_ways("check", "terms of a dense formula", terms, formulas)
    windows = [[saved(machines.de_bruijn(depth))] for depth in (5, 17, 20)]
    yield from both_ways("formula", "states", (2**5, 2**17, 2**20), windows)
    yield from both_ways("draw", "states", drawn, [[f"random-dfa:{n}:9"] for n in drawn], ".svg")

    sizes = (100, 100_000, 1_000_000)
    options = [{"max_length": 30, "size": n} for n in sizes]
    yield from both_ways("sample", "strings", sizes, 3 * [["tomita-4"]], ".txt", options)
    sizes = (200, 2000, 20_000)
    for learner, target in (("idnn", "u15 ^ (u1 u9 + ~u4)"), ("rnn", "random-dfa:6:77")):
        options = [{"learner": learner, "max_length": 16, "train_size": n} for n in sizes]
        yield from both_ways("learn", f"strings, {learner}", sizes, 3 * [[target]], "", options)
    sizes = (3, 12, 120)
    runs = [dmmkit.learn(f"u{n - 1} ^ u0 u1", "idnn", train_size=min(25 * n, 2**n)) for n in sizes]
    models = [[saved(run.model, ".safetensors")] for run in runs]
    yield from both_ways("extract", "taps", sizes, models)


def both_ways(name, unit, sizes, inputs, suffix="", options=({}, {}, {})):
    """`suffix` is that of the file that the command writes, if it writes one."""
    library, whole = [], []
    for arguments, keywords in zip(inputs, options, strict=True):
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in keywords.items()]
        flags += ["-o", "{out}/result" + suffix] if suffix else []
        whole.append(process(DMMKIT, name, *arguments, *flags, repeats=1))
        with tempfile.TemporaryDirectory() as folder:
            path = [f"{folder}/result{suffix}"] if name in ("convert", "draw") else []
            call = partial(getattr(dmmkit, name), *arguments, *path, **keywords)
            library.append(best_of(call, 1).seconds)
    title, peak = f"`{name}`, by {unit}", f" in {size(whole[-1].peak_bytes)}"
    yield growth(f"{title}: library", sizes, library)
    yield growth(f"{title}: command", sizes, [run.seconds for run in whole], peak)
