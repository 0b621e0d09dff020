"""Delay networks

Every peer runs on one core, as dmmkit does. The default recipe was tuned on seeds under 100 of
equations 3 and 5 to 7 and of some random formulas. The seeds here start at 1,000, and equation 4
and the random formulas here had no part in the tuning. "Exact" means proved equal to the target.
"""

import time
import warnings
from collections.abc import Iterator
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

import dmmkit
from benchmarks.harness import Row, against, best_of, duration, within
from dmmkit import MappingFunction, Sample, Strings
from dmmkit_neural.delay import IDNN, NNFIR
from dmmkit_neural.delay.examples import Examples
from dmmkit_neural.delay.kernels import UpdateRule
from dmmkit_neural.delay.trainer import DelayTrainer

FIRST_SEED = 1000
PAPER = IDNN(recipe="paper", depth=11)
FORM = "u{} <-> ~u0 ~u1 ~u2 + ~u2 u3 + u1 u2"


@cache
def all_strings(depth: int) -> Strings:
    return Strings.of("".join(w) for n in range(1, depth + 1) for w in product("01", repeat=n))


def drawn(target: MappingFunction, share: float, seed: int) -> Sample:
    strings = all_strings(target.depth)
    order = np.random.default_rng(seed).permutation(len(strings))
    chosen = strings.take(order[: round(share * len(strings))])
    return Sample(chosen, target.predict(chosen))


def windows(sample: Sample, depth: int) -> np.ndarray:
    return np.array([list(word.zfill(depth)) for word in sample.strings], np.float32)


def is_exact(learner: Any, sample: Sample, target: MappingFunction, seed: int) -> bool:
    found = dmmkit.extract(learner.fit(sample, seed))
    return found.evidence == "proved" and dmmkit.compare(found.learned, target).equivalent


def exact_runs(learner: Any, targets: list[MappingFunction], share: float) -> int:
    runs = enumerate(targets, FIRST_SEED)
    return sum(is_exact(learner, drawn(each, share, seed), each, seed) for seed, each in runs)


def seconds_a_string(learner: Any, samples: list[Sample]) -> float:
    """Whole calls of `fit`, over the strings presented."""

    def presented() -> int:
        runs = enumerate(samples, FIRST_SEED)
        return sum(learner.fit(sample, seed).history.epochs * len(sample) for seed, sample in runs)

    seconds, strings, _ = best_of(presented, 3)
    return seconds / strings


def torch_online(sample: Sample, tolerance: float, epochs: int) -> float:
    import torch
    from torch import nn

    torch.manual_seed(FIRST_SEED)
    network = nn.Sequential(nn.Linear(11, 7), nn.Sigmoid(), nn.Linear(7, 1), nn.Sigmoid())
    for weights in network.parameters():
        nn.init.uniform_(weights, -0.5, 0.5)
    optimizer = torch.optim.SGD(network.parameters(), lr=0.25, momentum=0.25, weight_decay=1e-4)
    examples = list(zip(torch.tensor(windows(sample, 11)), sample.labels.tolist(), strict=True))
    began, presented = time.perf_counter(), 0
    for _ in range(epochs):
        updated = False
        for index in torch.randperm(len(examples)).tolist():
            error = network(examples[index][0]) - float(examples[index][1])
            if abs(error.item()) > tolerance:
                optimizer.zero_grad()
                (error * error / 2).backward()
                optimizer.step()
                updated = True
        presented += len(examples)
        if not updated:
            break
    return (time.perf_counter() - began) / presented


def sklearn_online(sample: Sample, epochs: int = 8) -> float:
    from sklearn.neural_network import MLPClassifier

    network = MLPClassifier(
        (7,), "logistic", solver="sgd", batch_size=1, learning_rate_init=0.25, momentum=0.25,
        nesterovs_momentum=False, max_iter=epochs, random_state=FIRST_SEED,
    )  # fmt: skip
    with warnings.catch_warnings(action="ignore"):  # It is not meant to converge.
        seconds = best_of(partial(network.fit, windows(sample, 11), sample.labels), 3).seconds
    return seconds / (network.n_iter_ * len(sample))


def online_rows() -> Iterator[Row]:
    target = dmmkit.machine("clouse-3")
    samples = [drawn(target, 0.1, FIRST_SEED + trial) for trial in range(240)]
    ours, sklearn = seconds_a_string(PAPER, samples), sklearn_online(samples[0])
    theirs, peer = min((torch_online(samples[0], 0.2, 400), "PyTorch"), (sklearn, "scikit-learn"))
    yield against("The paper's online training, 11-7-1, per string", ours, peer, theirs, 1000)
    always = seconds_a_string(IDNN("paper", 11, tolerance=0, epochs=500), samples[:5])
    theirs, peer = min((torch_online(samples[0], 0, 8), "PyTorch"), (sklearn, "scikit-learn"))
    yield against("The same, made to update on every string", always, peer, theirs, 1000)


def torch_nnfir(sample: Sample, rate: float, seed: int, most_steps: int = 1500) -> float:
    """Seconds until full-batch Adam makes no training error, on the default NNFIR of depth 8."""
    import torch
    from torch import nn

    torch.manual_seed(seed)
    layers = nn.Linear(5, 8), nn.Tanh(), nn.Flatten(), nn.Linear(32, 8), nn.Tanh(), nn.Linear(8, 1)
    network = nn.Sequential(*layers)
    inputs = torch.tensor(2 * windows(sample, 8) - 1).unfold(1, 5, 1).contiguous()
    labels = torch.tensor(sample.labels)[:, None]
    optimizer, wanted = torch.optim.Adam(network.parameters(), rate, fused=True), labels.float()
    began = time.perf_counter()
    for _ in range(most_steps):
        scores = network(inputs)
        if torch.equal(scores > 0, labels):
            return time.perf_counter() - began
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(scores, wanted).backward()
        optimizer.step()
    return np.inf


def our_loop(sample: Sample, seed: int) -> float:
    """The same for dmmkit's training loop, set as in the default recipe's first round."""

    def trainer() -> DelayTrainer:
        network = NNFIR(depth=8, epochs=0).fit(sample, seed)
        return DelayTrainer(network, Examples(sample, 8), np.random.default_rng(seed))

    settings, watched = (UpdateRule(0.02, 0, 2e-4, penalty=0.001), 32), trainer()
    for epochs in range(1, 1500):
        watched.train(1, *settings)
        if (watched.network().predict(sample.strings) == sample.labels).all():
            calls = (partial(trainer().train, epochs, *settings) for _ in range(3))
            return min(best_of(call, 1, warm_up=False).seconds for call in calls)
    return np.inf


def our_fit(sample: Sample, seed: int) -> float:
    """Seconds of the shortest capped `fit` whose model makes no training error."""
    for power in range(8, 30):
        fit = partial(NNFIR(depth=8, attempts=1, epochs=round(1.3**power)).fit, sample, seed)
        if (fit().predict(sample.strings) == sample.labels).all():
            return best_of(fit, 3).seconds
    return np.inf


def nnfir_rows() -> Iterator[Row]:
    seeds = range(FIRST_SEED, FIRST_SEED + 9)
    runs = [(drawn(dmmkit.machine("clouse-5"), 0.5, seed), seed) for seed in seeds]
    ours = np.median([our_loop(*run) for run in runs])
    theirs = min(
        np.median([torch_nnfir(sample, rate, seed) for sample, seed in runs])
        for rate in (0.03, 0.06, 0.12, 0.25)
    )
    work = "NNFIR on half of equation 5's strings, training loop until no error (median of 9)"
    yield against(work, ours, "batched PyTorch at its best rate", theirs, 10)
    capped = np.median([our_fit(*run) for run in runs])
    work = "The same, counting all of a `fit` whose epochs are capped, but only PyTorch's loop"
    yield against(work, capped, "PyTorch", theirs)
    whole = np.median([best_of(partial(NNFIR(depth=8).fit, *run), 1).seconds for run in runs])
    yield within("A whole default `fit`, which goes on to prune taps and to try again", whole)


def random_formula(rng: np.random.Generator) -> MappingFunction:
    """Three products of five taps, one of them the oldest of 11, and perhaps an xor with it."""
    while True:
        taps = rng.choice(10, 4, replace=False)
        terms = [
            " ".join(f"{rng.choice(['', '~'])}u{tap}" for tap in rng.choice(taps, size, False))
            for size in rng.integers(2, 4, size=3)
        ]
        function = dmmkit.parse(f"u10 {rng.choice(['^', '&', '|'])} ({' + '.join(terms)})")
        if len(function.taps) == 5:
            return function


def exactness_rows() -> Iterator[Row]:
    targets = [dmmkit.machine("clouse-3")] * 200
    exact = exact_runs(IDNN(depth=11), targets, 0.05)
    yield Row("Equation 3 exact, from 5% of the strings", f"{exact} of 200", "180", exact >= 180)
    for share in (0.05, 0.12):
        exact = exact_runs(PAPER, targets, share)
        yield Row(f"The same by the paper's recipe, from {share:.0%}", f"{exact} of 200")
    rng = np.random.default_rng(FIRST_SEED)
    others = [
        ("Random formulas of five taps", IDNN, [random_formula(rng) for _ in range(40)], 0.05),
        ("Equation 4", IDNN, [dmmkit.machine("clouse-4")] * 20, 0.025),
        ("Equation 5", NNFIR, [dmmkit.machine("clouse-5")] * 20, 0.5),
        ("Equation 6", IDNN, [dmmkit.machine("clouse-6")] * 20, 0.5),
        ("Equation 7", NNFIR, [dmmkit.machine("clouse-7")] * 20, 0.5),
    ]
    for name, learner, targets, share in others:
        ours, papers = (
            exact_runs(learner(recipe, targets[0].depth), targets, share)
            for recipe in ("default", "paper")
        )
        work = f"{name} exact, {learner.__name__}, from {100 * share:g}%"
        yield Row(work, f"{ours} of {len(targets)}; the paper's recipe {papers}")


def deep_rows() -> Iterator[Row]:
    for depth, size in ((64, 1000), (256, 6000)):
        target, exact, slowest = dmmkit.parse(FORM.format(depth - 1)), 0, 0.0
        for seed in range(FIRST_SEED, FIRST_SEED + 20):
            rows = np.random.default_rng(seed).integers(2, size=(size, depth))
            strings = Strings.from_rows(rows, "01")
            sample = Sample(strings, target.predict(strings))
            run = best_of(partial(is_exact, IDNN(depth=depth), sample, target, seed), 1, False)
            exact, slowest = exact + run.result, max(slowest, run.seconds)
        yield Row(
            f"Equation 3's form at depth {depth} exact, from {size:,} strings",
            f"{exact} of 20; the slowest took {duration(slowest)} to train, prove and compare",
            "18, in 30 s",
            exact >= 18 and slowest <= 30,
        )


def rows() -> Iterator[Row]:
    import torch

    torch.set_num_threads(1)
    yield from online_rows()
    yield from nnfir_rows()
    yield from exactness_rows()
    yield from deep_rows()
