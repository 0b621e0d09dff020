"""Classes, and fidelity on a user's strings

`idnn` with default settings on the primate splice junctions of Towell, Noordewier and
Shavlik (UCI): 3,190 DNA strings of length 60 in three classes, from
`$DMMKIT_PEERS/splice-junction-gene-sequences`. Each seed trains on three quarters of the different
strings, and is scored on the rest. The way in which `idnn` chooses its depth was settled on
other splits of the same strings. Logistic regression has an input for each base at each position.

Times are processor time, with kernels compiled, on a machine that was loaded with other work.
"""

import time
from collections.abc import Iterator

import numpy as np

import dmmkit
from benchmarks.harness import Row, duration
from benchmarks.problems import PEERS
from dmmkit.support.phrases import counted

SPLICE = PEERS / "splice-junction-gene-sequences/data/splice.data"
SEEDS = range(100, 105)


def splice_junctions() -> dmmkit.Sample:
    rows = [line.replace(",", " ").split() for line in SPLICE.read_text().splitlines()]
    return dmmkit.Sample.from_strings([row[2] for row in rows], [row[0] for row in rows])


def split(sample: dmmkit.Sample, seed: int) -> tuple[dmmkit.Sample, dmmkit.Sample]:
    """Hold out a quarter of the different strings, each with all of its repeats."""
    _, which = np.unique(list(sample.strings), return_inverse=True)
    held = np.random.default_rng(seed).permutation(which.max() + 1)[which] % 4 == 0
    return sample.take(~held), sample.take(held)


def logistic_regression(training: dmmkit.Sample, testing: dmmkit.Sample) -> float:
    from sklearn.linear_model import LogisticRegression

    def inputs(sample: dmmkit.Sample) -> np.ndarray:
        return np.eye(len(sample.alphabet))[sample.strings.symbols].reshape(len(sample), -1)

    fitted = LogisticRegression(max_iter=1000).fit(inputs(training), training.codes)
    return fitted.score(inputs(testing), testing.codes, testing.counts)


def accuracy(training: dmmkit.Sample, testing: dmmkit.Sample, seed: int) -> float:
    model = dmmkit.make_learner("idnn").fit(training, seed)
    return np.mean(model.predict(testing.strings) == testing.labels)


def spread(shares: list[float]) -> str:
    return f"{np.mean(shares):.1%} ({min(shares):.1%} to {max(shares):.1%})"


def rows() -> Iterator[Row]:
    if not SPLICE.exists():
        yield Row("Splice junctions", "not run: $DMMKIT_PEERS lacks them")
        return
    sample, ours, theirs = splice_junctions(), [], []
    for seed in SEEDS:
        training, testing = split(sample, seed)
        ours.append(accuracy(training, testing, seed))
        theirs.append(logistic_regression(training, testing))
    yield Row(
        f"Splice junctions by `idnn`, {len(ours)} seeds: accuracy on held-out strings",
        f"{spread(ours)}; logistic regression {spread(theirs)}",
        "93%",
        min(ours) >= 0.93,
    )
    for name in sample.classes:
        two_classes, ours = dmmkit.Sample(sample.strings, sample.labels == name), []
        for seed in SEEDS[:3]:
            ours.append(accuracy(*split(two_classes, seed), seed))
        yield Row(f"The same as accept and reject, {name} or not, {len(ours)} seeds", spread(ours))
    began = time.process_time()
    run = dmmkit.learn(sample, "idnn", train_fraction=0.75, seed=SEEDS[0])
    yield Row(
        "The whole of `learn`, extraction included, on one seed",
        duration(time.process_time() - began),
    )
    yield Row(
        f"Its extracted machine, of {counted(run.learned_states, 'state')}, against the network",
        f"{run.held_out_agreement:.1%} on held-out training strings; "
        f"{run.fidelity:.1%} on the standard tests",
    )
