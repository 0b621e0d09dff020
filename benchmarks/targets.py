"""Learning a named target

`dmmkit.learn(TARGET)` with default settings, with its text and JSON, in processor time with kernels
compiled. A run counts if its machine is the target and the model is proved to compute it. The
default strings are a cover that is made from the target, so these rows measure the draw and the
choice of a learner, and not generalization: `real_data` measures that. MLRegTest's automata are
every third of those with an odd index; the defaults were tried on 25 automata of any index.
"""

import time
from collections.abc import Iterable, Iterator

import numpy as np

import dmmkit
from benchmarks.harness import Row, duration, within
from benchmarks.problems import LANGUAGES, PEERS

PATTERNS = {
    "`[a-z]+@[a-z]+`": "regex:[a-z]+@[a-z]+",
    "Decimal numbers": r"regex:[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?",
}
PROTOCOLS = {
    "TLS": "TLS/*.dot",
    "TCP client": "TCP/*Client.dot",
    "TCP servers": "TCP/*server*.dot",
    "MQTT": "MQTT/*.dot",
    "Bluetooth": "Bluetooth/*.dot",
}
LONG = {"the parity of the 1s": "regex:0*(10*10*)*", "the ending 101": "regex:[01]*101"}


def rows() -> Iterator[Row]:
    timed("regex:[a-z]*ab")
    paths = [path for path in sorted(LANGUAGES.glob("*.att")) if int(path.stem[-1]) % 2][::3]
    small = [path for path in paths if dmmkit.minimize(path).n_states <= 60]
    yield exact("MLRegTest's automata of up to 60 states", [(path, 0) for path in small], 0.9)
    for name, pattern in PATTERNS.items():
        yield exact(f"{name}, ten seeds", [(pattern, seed) for seed in range(1, 11)], 0.9)
    for name, files in PROTOCOLS.items():
        paths = sorted((PEERS / "AALpy/DotModels").glob(files))
        yield exact(f"AALpy's {name}", [(p, 0) for p in paths if "stochastic" not in p.name], 1)
    yield from shapes()


def exact(work: str, runs: Iterable[tuple[object, int]], wanted: float) -> Row:
    results = [timed(target, seed) for target, seed in runs]
    if not results:
        return Row(work, "Not run: the files are not in $DMMKIT_PEERS")
    learned = sum(run.learned_target for run, _ in results)
    slowest = max(seconds for _, seconds in results)
    measured = f"{learned} of {len(results)}; the slowest {duration(slowest)}"
    met = learned >= wanted * len(results) and slowest <= 30
    return Row(work, measured, f"{wanted:.0%}, within 30 s", met)


def shapes() -> Iterator[Row]:
    rng = np.random.default_rng(1)
    run, seconds = timed(dmmkit.Automaton(rng.integers(8, size=(8, 256)), np.arange(8) % 2))
    assert run.learned_target
    yield within("8 states and 256 symbols", seconds, 5)
    for name, target in LONG.items():
        # At one length alone, the parity of the 0s would label the strings as well.
        lengths = {"min_length": 9_999, "max_length": 10_000}
        run, seconds = timed(dmmkit.sample(target, distribution="balanced", size=1000, **lengths))
        outcome = "exact" if dmmkit.compare(run.learned, target).equivalent else "not exact"
        yield within(f"1,000 strings of length 10,000, labelled by {name}: {outcome}", seconds, 20)


def timed(target: object, seed: int = 0) -> tuple[dmmkit.Run, float]:
    began = time.process_time()
    run = dmmkit.learn(target, seed=seed)
    str(run), run.to_json()
    return run, time.process_time() - began
