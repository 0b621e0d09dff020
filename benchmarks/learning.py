"""Learning and sweeps

`learn` is timed as a whole process, with its folder and report. Sweeps are whole processes too,
start-up and report included, but for the comparison with PyTorch, which runs on one core in this
process. PyTorch trains 240 copies of the 11-7-1 network at once, one string each a step, by the
paper's rule: once through autograd, and once with the gradients written out.

dmmkit tests 16 strings at a time in vector lanes, which pays when most need no update. Updates
cannot overlap, since each waits for the weights of the last, so the forced rows measure that
chain's latency. A lane for each trial would lift the limit, but a trial could then no longer be one
call of `fit`.

[Another page](learning_times.md) compares releases, and times each command at two sizes of input.
"""

import csv
import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import dmmkit
from benchmarks.harness import (
    DMMKIT,
    Row,
    Timing,
    against,
    best_of,
    duration,
    process,
    size,
    within,
)

LEARN = ("learn", "clouse-3", "--learner", "idnn", "--train-fraction", 0.1, "-o", "{out}/run")
TRIALS, STRINGS, EPOCHS = 240, 410, 1000


def rows() -> Iterator[Row]:
    yield from learning()
    yield from online_training()
    yield from scaling()
    yield from memory()


def learning() -> Iterator[Row]:
    work = "`dmmkit learn clouse-3 --learner idnn --train-fraction 0.1 -o run/`"
    warm = process(DMMKIT, *LEARN)
    assert "learned the target" in warm.result
    yield within(work, warm.seconds, 3)
    with tempfile.TemporaryDirectory() as cache:
        cold = process(DMMKIT, *LEARN, repeats=1, warm_up=False, NUMBA_CACHE_DIR=cache)
    yield within("The same, the first time, with compilation", cold.seconds, 25)
    for target in ("tomita-4", "ten-state", "u255 <-> ~u0 ~u1 ~u2 + ~u2 u3 + u1 u2"):
        timing = process(DMMKIT, "learn", target, "--json", repeats=1)
        outcome = "proved equal" if json.loads(timing.result)["learned_target"] else "not learned"
        yield Row(f"`dmmkit learn '{target}'`", f"{duration(timing.seconds)}; {outcome}")
    drawn = best_of(lambda: dmmkit.sample("u255 ^ u0", size=100_000), repeats=2)
    yield within("Draw and label 100,000 strings of depth 256", drawn.seconds)


def online_training() -> Iterator[Row]:
    peers = {"PyTorch": False, "PyTorch, gradients by hand": True}
    theirs = {peer: torch_seconds_a_string(by_hand) for peer, by_hand in peers.items()}

    def run(trials: int, **settings: float) -> tuple[float, float, int]:
        learner = {"name": "idnn", "settings": {"recipe": "paper", **settings}}
        plan = {
            "targets": "clouse-3",
            "learners": learner,
            "train_sizes": STRINGS,
            "extract": False,
        }
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            dmmkit.sweep(plan, folder, trials=trials, workers=1)
            whole = time.perf_counter() - began
            with Path(folder, "trials.csv").open() as file:
                done = list(csv.DictReader(file))
        presented = STRINGS * sum(int(row["epochs"]) for row in done)
        return whole, sum(float(row["train_seconds"]) for row in done), presented

    run(2)
    whole, _, updates = run(TRIALS, tolerance=0, epochs=EPOCHS)
    for peer, seconds in theirs.items():
        work = f"A forced update on every string, in a whole sweep of {EPOCHS:,}-epoch trials"
        yield against(work, whole / updates, peer, seconds, 20)
    whole, training, presented = run(TRIALS)
    for peer, seconds in theirs.items():
        work = "A string presented by the paper's selective rule, in a sweep's training time"
        yield against(work, training / presented, peer, seconds, 20)
    work = "All else in a trial: draw and label 4,094 strings, test, write the row"
    yield within(work, (whole - training) / TRIALS)


def torch_seconds_a_string(by_hand: bool) -> float:
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    inputs = torch.randint(2, (STRINGS, TRIALS, 1, 12)).float()
    inputs[..., -1] = 1
    labels = torch.randint(2, (STRINGS, TRIALS, 1, 1)).float()
    weights = [torch.rand(TRIALS, *shape) - 0.5 for shape in ((12, 7), (1, 7), (1, 1))]
    steps = [torch.zeros_like(each) for each in weights]
    first, second, bias = (each.requires_grad_(not by_hand) for each in weights)

    def epoch() -> None:
        for window, label in zip(inputs, labels, strict=True):
            hidden = torch.bmm(window, first).sigmoid()
            output = ((hidden * second).sum(2, keepdim=True) + bias).sigmoid()
            error = output - label
            if by_hand:
                delta = error * output * (1 - output)
                below = delta * second * hidden * (1 - hidden)
                gradients = window.transpose(1, 2) * below, delta * hidden, delta
            else:
                gradients = torch.autograd.grad(error.square().sum() / 2, weights)
            with torch.no_grad():
                updating = (error.abs() > 0.2).float()
                for weight, step, gradient in zip(weights, steps, gradients, strict=True):
                    step.lerp_((step - gradient).sub_(weight, alpha=1e-4).mul_(0.25), updating)
                    weight.addcmul_(step, updating)

    return best_of(epoch).seconds / (STRINGS * TRIALS)


def swept(text: str, trials: int, workers: int) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "sweep.toml")).write_text(text)
        options = "-o", "{out}", "--trials", trials, "--workers", workers, "--json"
        timing = process(DMMKIT, "sweep", file, *options, repeats=1, warm_up=False)
    assert json.loads(timing.result)["failed"] == 0
    return timing


def scaling() -> Iterator[Row]:
    text = 'targets = "clouse-3"\nlearners = "idnn"\nrecipe = "paper"\ntrain_sizes = [205, 410]'
    swept(text, 1, 1)
    one, two = (swept(text, 1800, workers).seconds for workers in (1, 2))
    yield against("3,600 trials on two workers", two, "one worker", one, 1.8)


def memory() -> Iterator[Row]:
    text = (
        'targets = "u2 ^ u0"\nrecipe = "paper"\ntrain_sizes = [4, 8]\nextract = false\n'
        'learners = [{ name = "idnn", settings = { epochs = 20 } }]'
    )
    few, many = (swept(text, trials // 2, 1) for trials in (10_000, 100_000))
    measured = f"{size(many.peak_bytes)}; 10,000 trials {size(few.peak_bytes)}"
    flat = many.peak_bytes < 1.1 * few.peak_bytes
    yield Row("Peak memory of 100,000 trials, all in one process", measured, "within 10%", flat)
    yield within("Those 100,000 small trials", many.seconds)
