"""Whole PyTorch modules, as researchers write them

The 13 shapes of [module_shapes.py](../module_shapes.py) and a stock GRU are trained on Tomita 1–7,
with 8, 16 or 32 units. To save time, each shape gets three of those targets, in turn. The diagonal
model gets all seven, from each of two seeds. Training is 600 steps of Adam, on batches of 64
strings of one length up to 14, half of them accepted where there are such, with a loss on the whole
string alone. Nothing helps a proof, and many networks learn their target badly, so most are
refuted. `dmmkit.prove` gets the wrapped module and its target, with the defaults.

A verdict is borne out if `forward` gives the counterexample or, with none, if it agrees with the
target on all strings up to length 10 and on random and periodic ones of up to 3,000 symbols. Times
are CPU time on one thread, and include wrapping and tracing. The misleading modules
are those of [the tests](../../tests/plugins/torch/misleading.py), each with `seconds=1`.
They were written together with the tracer, and show no more than that it meets those cases. See
[what a proof assumes](../../docs/reference/modules.md#what-a-proof-assumes).

Trained networks are kept in the folder that `DMMKIT_NETWORKS` names, if it is set.
"""

import os
import runpy
import statistics
import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

import dmmkit
import dmmkit_torch
from benchmarks.harness import Row, duration
from benchmarks.module_shapes import RECURRENT, SHAPES, Diagonal, OwnGates, StockGRU, call

SEEDS = 4, 5  # The searches' constants were chosen on the seeds below these.
LONGEST_TRAINED = 14


class Outcome(NamedTuple):
    evidence: str
    has_recurrence: bool
    borne_out: bool
    seconds: float


def accepted(target, rows: np.ndarray) -> np.ndarray:
    return target.predict(dmmkit.Strings.from_rows(rows, target.alphabet))


def all_strings(length: int) -> np.ndarray:
    return np.array(list(product((0, 1), repeat=length)), int)


def trained(shape: type, number: int, seed: int, folder: Path) -> nn.Module:
    torch.manual_seed(100 * seed + number)
    module, target = shape((8, 16, 32)[(number + seed) % 3]), dmmkit.machine(f"tomita-{number}")
    path = folder / f"{shape.__name__}-{number}-{seed}.pt"
    if path.exists():
        module.load_state_dict(torch.load(path, weights_only=True))
        return module.eval()
    rng, optimizer = np.random.default_rng(seed), torch.optim.Adam(module.parameters(), 0.01)
    strings = [all_strings(length) for length in range(LONGEST_TRAINED + 1)]
    labels = [accepted(target, rows) for rows in strings]
    shortest = 0 if not dmmkit_torch.wrap(module, "01", call).skips_empty_string else 1
    for length in rng.integers(shortest, LONGEST_TRAINED + 1, 600):
        classes = [np.flatnonzero(labels[length] == each) for each in np.unique(labels[length])]
        batch = np.concatenate([rng.choice(each, 64 // len(classes)) for each in classes])
        scores = call(module, torch.tensor(strings[length][batch])).reshape(len(batch), -1)
        scores = (scores + 1e-9).log() if shape is OwnGates else scores
        logits = scores[:, 0] if scores.shape[1] == 1 else scores[:, 1] - scores[:, 0]
        wanted = torch.tensor(labels[length][batch]).float()
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, wanted).backward()
        nn.utils.clip_grad_norm_(module.parameters(), 1.0)
        optimizer.step()
    torch.save(module.state_dict(), path)
    return module.eval()


@torch.no_grad()
def differs(module: nn.Module, target, rows: np.ndarray) -> bool:
    scores = call(module, torch.tensor(rows, dtype=torch.long)).reshape(len(rows), -1)
    given = scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(1) == 1
    return bool((given.numpy() != accepted(target, rows)).any())


def outcome(module: nn.Module, number: int) -> Outcome:
    target, began = dmmkit.machine(f"tomita-{number}"), time.process_time()
    model = dmmkit_torch.wrap(module, "01", call)
    result = dmmkit.prove(model, target)
    seconds = time.process_time() - began
    if (word := result.model_counterexample) is not None:
        borne_out = differs(module, target, np.array([list(map(int, word))], int))
    else:
        rng, longest = np.random.default_rng(0), model.max_length or 3000
        periodic = [np.resize(each, longest) for n in (1, 2, 3, 4) for each in all_strings(n)]
        tests = [*map(all_strings, range(1, 11)), np.array(periodic)]
        tests += [rng.integers(2, size=(64, min(length, longest))) for length in (20, 100, 500)]
        borne_out = not any(differs(module, target, rows) for rows in tests)
    has_recurrence = isinstance(result.model, dmmkit.StatefulModel)
    return Outcome(result.evidence, has_recurrence, borne_out, seconds)


def counts(outcomes: list[Outcome]) -> str:
    kinds = [each.evidence for each in outcomes]
    return ", ".join(f"{kinds.count(kind)} {kind}" for kind in ("proved", "refuted", "tested"))


def decided(work: str, outcomes: list[Outcome], wanted: float) -> Row:
    share = statistics.mean(each.evidence != "tested" for each in outcomes)
    measured = f"{share:.0%}: {counts(outcomes)}"
    return Row(work, measured, f"{wanted:.0%}", share >= wanted)


def misleading() -> Row:
    cases = runpy.run_path(str(Path(__file__).parents[1] / "tests/plugins/torch/misleading.py"))
    false = [name for name in cases["MISLEADING"] if not cases["verdict_is_true"](name)]
    work = f"False verdicts, on {len(cases['MISLEADING'])} modules written to mislead the tracer"
    return Row(work, ", ".join(false) or "None", "None", not false)


def rows() -> Iterator[Row]:
    torch.set_num_threads(1)
    found: dict[type, list[Outcome]] = {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(os.environ.get("DMMKIT_NETWORKS", temporary))
        for turn, shape in enumerate((StockGRU, *SHAPES)):
            runs = [(1 + (turn + step) % 7, SEEDS[0]) for step in (0, 2, 4)]
            if shape is Diagonal:
                runs = list(product(range(1, 8), SEEDS))
            found[shape] = [outcome(trained(shape, n, seed, folder), n) for n, seed in runs]
            slowest = duration(max(each.seconds for each in found[shape]))
            yield Row(f"`{shape.__name__}`", f"{counts(found[shape])}; slowest {slowest}")
    whole = sum(all(each.borne_out for each in found[shape]) for shape in SHAPES)
    work = "Shapes that go in whole, with verdicts that `forward` bears out"
    yield Row(work, f"{whole} of 13", "13 of 13", whole == 13)
    traced = sum(all(each.has_recurrence for each in found[shape]) for shape in RECURRENT)
    work = "Recurrence found with no help, of the shapes that have one"
    yield Row(work, f"{traced} of {len(RECURRENT)}", "9 in 10", traced >= 0.9 * len(RECURRENT))
    yield decided("Decided: the 13 shapes", [each for s in SHAPES for each in found[s]], 0.85)
    yield decided("Decided: the diagonal state-space model", found[Diagonal], 0.95)
    seconds = [each.seconds for shape in SHAPES for each in found[shape]]
    median, slowest = statistics.median(seconds), max(seconds)
    yield Row("Time to a verdict, median", duration(median), "5 s", median <= 5)
    yield Row("Time to a verdict, slowest", duration(slowest), "30 s", slowest <= 30)
    yield misleading()
