"""Learning live systems, beside AALpy

The systems are mocks of the TLS, TCP, MQTT and Bluetooth models of 7 states or more in AALpy's
`DotModels`. AALpy's KV and L# come from the same checkout, in the folder that `DMMKIT_PEERS` names.
They run with their defaults and their random Wp tests, given as many tests as they need.

A figure is the steps and resets that the system has received when a learner first holds a machine
of the right size, all earlier tests included. It is the median of five seeds, which also shuffle
the alphabet. AALpy is stopped at 200,000, so a figure of that size, and a ratio to it, is a bound.
AALpy's counts need `PYTHONHASHSEED=0` to repeat exactly.

"In all" is dmmkit's whole default run, with its last tests. Times are processor time, the mock's
included. Defaults were chosen on random machines, mosquitto, and Linux's TCP
client and Ubuntu's server, with other seeds. One default is older: the length of the last walks was
chosen after a miss on the BSD server with seed 104. So exactness is also counted on two more seeds.
"""

import math
import random
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from statistics import geometric_mean, median

import dmmkit
from benchmarks.harness import Row, duration, within
from benchmarks.problems import PEERS
from dmmkit.extraction.live.frugal_oracle import FrugalOracle

CHECKOUT = PEERS / "AALpy"
CHOSEN_ON = ("mosquitto", "TCP_Linux", "tcp_server_ubuntu")
SEEDS = range(100, 105)
FRESH_SEEDS = (300, 301)
PATIENCE = 200_000


class Stop(Exception):
    pass


class Mock:
    def __init__(self, machine: dmmkit.Automaton, patience: float = float("inf")) -> None:
        self.start, self.cost, self.patience = machine.start, 0, patience
        self.table = [
            {a: (machine.step(state, a), machine.output(state, a)) for a in machine.alphabet}
            for state in range(machine.n_states)
        ]

    def reset(self) -> None:
        if self.cost >= self.patience:
            raise Stop
        self.state, self.cost = self.start, self.cost + 1

    def step(self, symbol: str) -> str:
        self.state, output = self.table[self.state][symbol]
        self.cost += 1
        return output


def shuffled(machine: dmmkit.Automaton, seed: int) -> list[str]:
    return random.Random(seed).sample(machine.alphabet, len(machine.alphabet))


def by_dmmkit(machine: dmmkit.Automaton, seed: int) -> tuple[float, int, float, bool]:
    """Return the cost until exact, the whole cost, the time, and whether the result is exact."""
    system, costs = Mock(machine), {}

    class Watched(FrugalOracle):
        def tests(self, hypothesis, quick):
            costs.setdefault(hypothesis, system.cost)
            return super().tests(hypothesis, quick)

    began = time.process_time()
    found = dmmkit.extract(system, shuffled(machine, seed), seed=seed, oracle=Watched).learned
    seconds, exact = time.process_time() - began, dmmkit.compare(found, machine).equivalent
    return costs[found] if exact else float("inf"), system.cost, seconds, exact


def by_aalpy(machine: dmmkit.Automaton, seed: int, learner: str) -> int:
    system, alphabet = Mock(machine, PATIENCE), shuffled(machine, seed)

    class System(import_module("aalpy").SUL):
        pre, step, post = system.reset, system.step, staticmethod(lambda: None)

    class Tests(import_module("aalpy.oracles").RandomWpMethodEqOracle):
        def find_cex(self, hypothesis):
            if len(hypothesis.states) == machine.n_states:
                raise Stop
            return super().find_cex(hypothesis)

    random.seed(seed)
    learn, wrapped = getattr(import_module("aalpy.learning_algs"), learner), System()
    with suppress(Stop):
        learn(alphabet, wrapped, Tests(alphabet, wrapped, num_tests=10**6), "mealy", print_level=0)
    return min(system.cost, PATIENCE)


def aalpys_median(machine: dmmkit.Automaton, learner: str) -> int:
    """Once most of the seeds have reached the cap, the others cannot change the median."""
    costs = []
    for seed in SEEDS:
        costs.append(by_aalpy(machine, seed, learner))
        if costs.count(PATIENCE) > len(SEEDS) // 2:
            return PATIENCE
    return median(costs)


def protocol_rows() -> Iterator[Row]:
    sys.path.insert(0, str(CHECKOUT))
    ratios, bounds, runs, fresh = {}, set(), [], []
    for protocol in ("TLS", "MQTT", "Bluetooth", "TCP"):
        for path in sorted((CHECKOUT / "DotModels" / protocol).glob("*.dot")):
            if "stochastic" in path.name or (machine := dmmkit.minimize(path)).n_states < 7:
                continue
            runs.append([by_dmmkit(machine, seed) for seed in SEEDS])
            fresh += [by_dmmkit(machine, seed) for seed in FRESH_SEEDS]
            ours, whole, seconds, _ = map(median, zip(*runs[-1], strict=True))
            theirs = [aalpys_median(machine, name) for name in ("run_KV", "run_Lsharp")]
            kv, sharp = (f"at least {n:,}" if n == PATIENCE else f"{n:,}" for n in theirs)
            ratio = ratios[protocol, path.stem] = ours / min(theirs)
            if is_bound := min(theirs) == PATIENCE:
                bounds.add((protocol, path.stem))
            yield Row(
                f"{protocol}: `{path.stem}`, {machine.n_states} states",
                f"{ours:,}; KV {kv}, L# {sharp}: {ratio_text(ratio, is_bound)}. "
                f"In all {whole:,}, in {duration(seconds)}",
            )
    groups = {
        "all": set(ratios),
        "those that AALpy finished": set(ratios) - bounds,
        "those not used for defaults": {key for key in ratios if not key[1].startswith(CHOSEN_ON)},
        "TLS and Bluetooth": {key for key in ratios if key[0] in ("TLS", "Bluetooth")},
    }
    for title, group in groups.items():
        mean = geometric_mean(ratios[key] for key in group)
        work = f"Ratio to AALpy's better learner, geometric mean of {len(group)} models: {title}"
        yield Row(work, ratio_text(mean, bool(group & bounds)), "at most 0.5", mean <= 0.5)
    timed = [run for own in runs for run in own]
    for work, group in (("Exact with defaults", timed), ("The same on two more seeds", fresh)):
        exact = sum(run[3] for run in group)
        yield Row(work, f"{exact} of {len(group)} runs", "all", exact == len(group))
    slowest = max(median(run[2] for run in own) for own in runs)
    yield within("Our own time: the median on the slowest model", slowest, 2)
    yield within("Our own time: the slowest single run", max(run[2] for run in timed + fresh), 2)


def ratio_text(ratio: float, is_bound: bool) -> str:
    return f"at most {math.ceil(100 * ratio) / 100:.2f}" if is_bound else f"{ratio:.2f}"


def rows() -> Iterator[Row]:
    rng = random.Random(100)
    table = [rng.choices(range(1000), k=10) for _ in range(1000)]
    outputs = [rng.choices("vwxyz", k=10) for _ in table]
    large = dmmkit.minimize(dmmkit.Automaton.mealy(table, outputs, 0, "abcdefghij"))
    _, cost, seconds, exact = by_dmmkit(large, 100)
    measured = f"{duration(seconds)}; {cost:,} in all; {'exact' if exact else 'not exact'}"
    yield Row("1,000 random states, 10 symbols", measured, "at most 30 s", exact and seconds <= 30)
    if CHECKOUT.exists():
        yield from protocol_rows()
    else:
        yield Row("AALpy's protocols", f"not run: there is no {CHECKOUT.name}")
