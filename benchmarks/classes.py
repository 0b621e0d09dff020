"""Classes, and fidelity on a user's strings

`dmmkit.learn` with default settings on the primate splice junctions of Towell, Noordewier and
Shavlik (UCI): 3,190 DNA strings of length 60 in three classes, from
`$DMMKIT_PEERS/splice-junction-gene-sequences`. Each seed trains on three quarters of the different
strings, and is scored on the rest. The way in which `idnn` chooses a class's depth was settled on
other splits of the same strings. Logistic regression has an input for each base at each position.

Times are processor time, with kernels compiled, on a machine that was loaded with other work.
"""

import time
from collections.abc import Iterator

import numpy as np

import dmmkit
from benchmarks.harness import Row, duration
from benchmarks.problems import PEERS

SPLICE = PEERS / "splice-junction-gene-sequences/data/splice.data"
SEEDS = range(100, 105)


def splice_junctions() -> dmmkit.Sample:
    rows = [line.replace(",", " ").split() for line in SPLICE.read_text().splitlines()]
    return dmmkit.Sample.from_strings([row[2] for row in rows], [row[0] for row in rows])


def logistic_regression(training: dmmkit.Sample, testing: dmmkit.Sample) -> float:
    from sklearn.linear_model import LogisticRegression

    def inputs(sample: dmmkit.Sample) -> np.ndarray:
        return np.eye(len(sample.alphabet))[sample.strings.symbols].reshape(len(sample), -1)

    fitted = LogisticRegression(max_iter=1000).fit(inputs(training), training.codes)
    return fitted.score(inputs(testing), testing.codes, testing.counts)


def spread(shares: list[float]) -> str:
    return f"{np.mean(shares):.1%} ({min(shares):.1%} to {max(shares):.1%})"


def rows() -> Iterator[Row]:
    if not SPLICE.exists():
        yield Row("Splice junctions", "not run: $DMMKIT_PEERS lacks them")
        return
    sample, runs, seconds = splice_junctions(), [], []
    dmmkit.learn("u0 ^ u1", "idnn")
    for seed in SEEDS:
        began = time.process_time()
        runs.append(dmmkit.learn(sample, "idnn", train_fraction=0.75, seed=seed))
        seconds.append(time.process_time() - began)
    ours = [run.test_accuracy for run in runs]
    theirs = [logistic_regression(run.training, run.testing) for run in runs]
    yield Row(
        f"Splice junctions by `idnn`, {len(runs)} seeds: accuracy on held-out strings",
        f"{spread(ours)}; logistic regression {spread(theirs)}",
        "93%",
        min(ours) >= 0.93,
    )
    yield Row("The whole of `learn`, extraction included: median", duration(np.median(seconds)))
    held_out = [run.extraction.held_out_agreement for run in runs]
    yield Row(
        "The extracted machine against the network, which no small machine follows",
        f"{spread(held_out)} on held-out training strings; "
        f"{spread([run.fidelity for run in runs])} on the standard tests",
    )
