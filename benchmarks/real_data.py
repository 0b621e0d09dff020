"""Learning from real data

`dmmkit.learn` with default settings (`edsm` for Abbadingo), beside FlexFringe's EDSM on the same
distinct strings. Scores are the machine's, and times are medians of processor time with kernels
compiled. FlexFringe gets 30 s, and a problem on which that is too little is left out of its mean.

Defaults were chosen on other problems: MLRegTest's even indices, StaMinA's even numbers and other
seeds. MLRegTest's strings are drawn by its protocol, but an adversarial pair differs by a
substitution. A fifth of the distinct strings in each StaMinA training file is held out as its test.
The reported languages are not wholly unseen: four helped to choose the form of `hmm`'s description
length, and others showed two faults in the choice of a learner, which were then mended.

`python -m benchmarks.real_data --help` tells how to run a part, or the tuning half.
"""

import argparse
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

import dmmkit
from benchmarks import problems
from benchmarks.harness import Row, against, duration
from benchmarks.problems import Problem

ABBADINGO = {
    64: (4456, 3478, 2499, 1521),
    128: (13894, 10723, 7553, 4382),
    256: (36992, 28413, 19834, 11255),
    512: (115000, 87500, 60000, 32500),
}


class Part(NamedTuple):
    languages: int = 120
    """Of MLRegTest's, evenly spaced by class, at 1,000 strings. A third as many at 10,000."""
    each: int = 3
    """The most problems of each other kind."""
    tuning: bool = False
    learner: str | None = None
    peer: bool = True
    verbose: bool = False


class Outcome(NamedTuple):
    """Each problem's scores on its tests, and last its time. FlexFringe's may be NaN."""

    ours: np.ndarray
    theirs: np.ndarray

    def row(self, work: str, wanted: tuple[float, ...] = (), seconds: float = np.inf) -> Row:
        measured = _text(self.ours)
        if len(self.theirs):
            late = np.isnan(self.theirs[:, 0]).sum()
            measured += f"; FlexFringe {_text(self.theirs)}" + f", {late} out of time" * bool(late)
        work = f"{work} ({len(self.ours)} problem{'s' * (len(self.ours) > 1)})"
        if not wanted:
            return Row(work, measured)
        means, median = self.ours[:, :-1].mean(axis=0), np.median(self.ours[:, -1])
        target = " / ".join(map(str, wanted)) + f" in {seconds} s" * (seconds < np.inf)
        return Row(work, measured, target, bool((means >= wanted).all() and median <= seconds))


def _text(results: np.ndarray) -> str:
    ended = results[~np.isnan(results[:, 0]), :-1]
    scores = " / ".join(f"{mean:.3f}" for mean in ended.mean(axis=0)) if len(ended) else "nothing"
    return f"{scores} in {duration(np.median(results[:, -1]))}"


def _solved(named: Iterable[tuple[object, Problem]], part: Part, measure: str) -> Outcome:
    ours, theirs = [], []
    for name, (training, tests) in named:
        began = time.process_time()
        run = dmmkit.learn(training, part.learner, train_fraction=1)
        answers = [(ours, run.learned, time.process_time() - began)]
        if part.peer and problems.FLEXFRINGE.exists():
            answers.append((theirs, *problems.flexfringe(training)))
        for results, machine, seconds in answers:
            scores = [
                getattr(dmmkit.compare(machine, t), measure) if machine else np.nan for t in tests
            ]
            results.append([*scores, seconds])
        if part.verbose:
            print(
                name,
                run.learner,
                run.learned.n_states,
                np.round(ours[-1], 3),
                np.round(theirs[-1:], 3),
                flush=True,
            )
    return Outcome(np.array(ours), np.array(theirs))


def mlregtest(part: Part, size: int = 1000) -> Iterator[Row]:
    names = [path.stem for path in problems.LANGUAGES.glob("*.*.*.att")]
    names = sorted((n for n in names if int(n[-1]) % 2 != part.tuning), key=lambda n: (n[6:], n))
    if not names:
        yield Row("MLRegTest", "not run: $DMMKIT_PEERS has no subregular-learning")
        return
    count = min(len(names), part.languages // (1 if size == 1000 else 3))
    picked = [names[int((n + 0.5) * len(names) / count)] for n in range(count)]
    outcome = _solved(((n, problems.mlregtest(n, size)) for n in picked), part, "accuracy")
    work = f"MLRegTest, {size:,} strings: accuracy on long random / adversarial strings"
    yield outcome.row(work, (0.97, 0.92), 10) if size == 1000 else outcome.row(work, (0.99, 0.97))
    if size == 1000:
        slowest, median = outcome.ours[:, -1].max(), np.median(outcome.ours[:, -1])
        measured = f"{duration(slowest)}, {slowest / median:.2f} times the median"
        yield Row("The slowest of those", measured, "2 times", bool(slowest <= 2 * median))


def mlregtest_large(part: Part) -> Iterator[Row]:
    return mlregtest(part, 10_000)


def stamina(part: Part) -> Iterator[Row]:
    if not problems.STAMINA.exists():
        yield Row("StaMinA", "not run: $DMMKIT_PEERS has no FlexFringe")
        return
    for column, (density, wanted) in enumerate(
        {100: (0.99,), 50: (0.98,), 25: (), 12.5: ()}.items()
    ):
        cells = []
        for row, symbols in enumerate((2, 5, 10, 20, 50)):
            first = 1 + 20 * row + 5 * column
            numbers = [
                n for n in range(max(first, 2), first + 5) if n % 2 != part.tuning
            ]  # 1 is a toy.
            named = ((n, problems.stamina(n)) for n in numbers[: part.each])
            cells.append(_solved(named, part, "balanced_rate"))
            yield cells[-1].row(f"StaMinA, {density}% dense, {symbols} symbols: balanced rate")
        together = Outcome(*map(np.concatenate, zip(*cells[1:], strict=True)))
        yield together.row(f"StaMinA, {density}% dense, 5 to 50 symbols", wanted, 10)


def abbadingo(part: Part) -> Iterator[Row]:
    part = part._replace(learner=part.learner or "edsm")
    for states, sizes in ABBADINGO.items():
        for size in sizes:
            densest, seeds = size == sizes[0], _seeds(part)
            drawn = [(seed, problems.abbadingo(states, size, seed)) for seed in seeds]
            outcome = _solved(drawn, part._replace(peer=part.peer and densest), "accuracy")
            work = f"Abbadingo, {states} states from {size:,} strings"
            yield outcome.row(f"{work}: accuracy", (0.99,) * densest)
            if len(outcome.theirs):
                times = (results[:, -1].mean() for results in outcome)
                yield against(
                    f"{work}: time", next(times), "FlexFringe", next(times), 5 * (states >= 256)
                )


def noise(part: Part) -> Iterator[Row]:
    for spread, title in ((True, "lengths equally likely"), (False, "strings equally likely")):
        for states in (10, 20, 30):
            named = ((seed, problems.noisy(states, spread, seed)) for seed in _seeds(part))
            work = f"10% wrong labels, {states} states, up to length 15, {title}: accuracy"
            yield _solved(named, part, "accuracy").row(work, (0.98,))


def _seeds(part: Part) -> range:
    first = 0 if part.tuning else 100
    return range(first, first + part.each)


SUITES = {
    suite.__name__: suite for suite in (mlregtest, mlregtest_large, stamina, abbadingo, noise)
}


def rows(part: Part = Part(), suites: Iterable[str] = SUITES) -> Iterator[Row]:  # noqa: B008
    warm_up = problems.noisy(10, True, 0).training
    dmmkit.learn(warm_up, part.learner or "hmm")
    for name in suites:
        yield from SUITES[name](part)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--languages", type=int, default=Part().languages, help="of MLRegTest")
    parser.add_argument("--each", type=int, default=Part().each, help="problems of each other kind")
    parser.add_argument("--tuning", action="store_true", help="the half for choosing defaults")
    parser.add_argument("--learner")
    parser.add_argument("--no-peer", dest="peer", action="store_false")
    chosen = vars(parser.parse_args())
    for row in rows(suites=chosen.pop("suites"), part=Part(verbose=True, **chosen)):
        print(*row, sep=" | ", flush=True)
