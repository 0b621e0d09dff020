"""Deciding ordinary GRUs, LSTMs and RNNs

Each network has one-hot input and a linear head. It is trained by 1,500 steps of Adam at 0.01, on
batches of 64 uniform strings of length 20, with a loss at every step and nothing to help a proof.
`dmmkit.prove` then gets its state dict and its target, with the defaults. Times are CPU time on one
thread. The prover's constants were chosen on networks from other seeds.

Every proof is then tested three ways, by this module's own code: a beam over PyTorch's hidden
states that keeps the least margins, periodic strings of length 100,000, and a forward pass in
60-digit decimal arithmetic. `verify` is timed as a whole process.

Trained networks are kept in the folder that `DMMKIT_NETWORKS` names, if it is set.
"""

import decimal
import os
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from threadpoolctl import threadpool_limits
from torch import nn

import dmmkit
from benchmarks.harness import DMMKIT, Row, duration, process

TOMITA = {f"tomita-{number}": f"tomita-{number}" for number in range(1, 8)}
WIDER = {
    "no-ab": "regex:(?:[bcd]|a+[cd])*a*",
    "even-a": "regex:[b-e]*(?:a[b-e]*a[b-e]*)*",
    "ends-ab": "regex:[a-h]*ab",
}
GATED = ("gru", "lstm")
GROUPS = (
    ("8 and 32 units, Tomita 1–7", TOMITA, GATED, (8, 32), (6, 7, 8)),
    ("64 units, Tomita 1–7", TOMITA, GATED, (64,), (6, 7)),
    ("8 and 32 units, 4 to 8 symbols", WIDER, GATED, (8, 32), (6, 7)),
    ("Plain RNNs of 8 and 32 units, Tomita 1–7", TOMITA, ("rnn",), (8, 32), (6,)),
)
CELLS = {"gru": nn.GRU, "lstm": nn.LSTM, "rnn": nn.RNN}
ALLOWED_SECONDS = 30


def blank(cell: str, units: int, target) -> nn.ModuleDict:
    rnn = CELLS[cell](len(target.alphabet), units)
    return nn.ModuleDict({"rnn": rnn, "head": nn.Linear(units, 1)})


def states_along(target, symbols: np.ndarray) -> np.ndarray:
    """For strings in columns, the target's state after each prefix."""
    states = [np.full(symbols.shape[1], target.start)]
    for row in symbols:
        states.append(target.transitions[states[-1], row])
    return np.array(states)


def logits_along(network: nn.ModuleDict, symbols: np.ndarray) -> torch.Tensor:
    inputs = nn.functional.one_hot(torch.from_numpy(symbols), network.rnn.input_size).float()
    hidden = network.rnn(inputs)[0]
    return network.head(torch.cat([torch.zeros_like(hidden[:1]), hidden]))[..., 0]


def trained(cell: str, units: int, target, seed: int) -> nn.ModuleDict:
    torch.manual_seed(seed)
    rng, network = np.random.default_rng(seed), blank(cell, units, target)
    optimizer = torch.optim.Adam(network.parameters(), 0.01, fused=True)
    for _ in range(1500):
        symbols = rng.integers(0, len(target.alphabet), (20, 64))
        labels = torch.from_numpy(target.accepting[states_along(target, symbols)]).float()
        loss = nn.functional.binary_cross_entropy_with_logits(
            logits_along(network, symbols), labels
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return network


@torch.no_grad()
def beam_refutes(network: nn.ModuleDict, target) -> bool:
    count, paired = len(target.alphabet), isinstance(network.rnn, nn.LSTM)
    hidden, states = (
        torch.zeros(1 + paired, 1, 1, network.rnn.hidden_size),
        np.array([target.start]),
    )
    rng = np.random.default_rng(0)
    for _ in range(1000):
        rows, symbols = np.divmod(np.arange(len(states) * count), count)
        before = hidden[:, :, rows]
        output, after = network.rnn(
            torch.eye(count)[symbols][None], tuple(before) if paired else before[0]
        )
        hidden = torch.stack(after) if paired else after[None]
        states = target.transitions[states[rows], symbols]
        margins = network.head(output[0])[:, 0].numpy() * (2 * target.accepting[states] - 1)
        if margins.min() <= 0:
            return True
        ranked = [np.flatnonzero(states == state) for state in np.unique(states)]
        kept = [[*each[np.argsort(margins[each])[:20]], *rng.choice(each, 10)] for each in ranked]
        kept = np.unique(np.concatenate(kept))
        hidden, states = hidden[:, :, kept], states[kept]
    return False


@torch.no_grad()
def pumping_refutes(network: nn.ModuleDict, target) -> bool:
    rng = np.random.default_rng(0)
    periods = [
        [0],
        [1],
        [1, 0],
        *(rng.integers(len(target.alphabet), size=n) for n in (3, 4, 5, 7, 99)),
    ]
    symbols = np.column_stack([np.resize(period, 100_000) for period in periods])
    accepted = logits_along(network, symbols).numpy() > 0
    return bool((accepted != target.accepting[states_along(target, symbols)]).any())


def exact_pass_refutes(network: nn.ModuleDict, target) -> bool:
    exact = np.vectorize(lambda number: decimal.Decimal(float(number)), otypes=[object])
    w_in, w_back, b_in, b_back, w_out, b_out = map(exact, network.state_dict().values())
    sigmoid = np.vectorize(lambda x: 1 / (1 + (-x).exp()), otypes=[object])
    hidden = cell = exact(np.zeros(network.rnn.hidden_size))
    state = target.start
    with decimal.localcontext(prec=60):
        for symbol in np.random.default_rng(0).integers(len(target.alphabet), size=100):
            if (w_out.dot(hidden) + b_out > 0) != target.accepting[state]:
                return True
            read, recalled = w_in[:, symbol] + b_in, w_back.dot(hidden) + b_back
            if isinstance(network.rnn, nn.LSTM):
                admit, keep, new, show = np.split(read + recalled, 4)
                cell = sigmoid(keep) * cell + sigmoid(admit) * (2 * sigmoid(2 * new) - 1)
                hidden = sigmoid(show) * (2 * sigmoid(2 * cell) - 1)
            elif isinstance(network.rnn, nn.RNN):
                hidden = 2 * sigmoid(2 * (read + recalled)) - 1
            else:
                reset, keep, _ = np.split(sigmoid(read + recalled), 3)
                new = np.split(read, 3)[2] + reset * np.split(recalled, 3)[2]
                hidden = keep * hidden + (1 - keep) * (2 * sigmoid(2 * new) - 1)
            state = target.transitions[state, symbol]
    return False


def networks(folder: Path, targets: dict[str, str], cells, sizes, seeds) -> Iterator[tuple]:
    for name, spec in targets.items():
        target = dmmkit.minimize(spec)
        for cell, units, seed in ((c, u, s) for c in cells for u in sizes for s in seeds):
            if not (path := folder / f"{seed}-{cell}-{units}-{name}.safetensors").exists():
                save_file(dict(trained(cell, units, target, seed).state_dict()), path)
            network = blank(cell, units, target)
            network.load_state_dict(load_file(path))
            yield path, network, target


def rows() -> Iterator[Row]:
    torch.set_num_threads(1)
    false, checks = 0, []
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        folder, proof = (
            Path(os.environ.get("DMMKIT_NETWORKS", scratch)),
            Path(scratch, "proof.safetensors"),
        )
        for title, *group in GROUPS:
            tally, slowest = Counter(), 0.0
            for path, network, target in networks(folder, *group):
                began = time.process_time()
                result = dmmkit.prove(dmmkit.StateDict(path, "rnn,head"), target, out=proof)
                slowest = max(slowest, seconds := time.process_time() - began)
                tally[result.evidence if seconds <= ALLOWED_SECONDS else "tested"] += 1
                if result.evidence == "proved":
                    tests = beam_refutes, pumping_refutes, exact_pass_refutes
                    false += any(refutes(network, target) for refutes in tests)
                    checks.append(
                        process(DMMKIT, "verify", proof, repeats=1, warm_up=False).seconds
                    )
            proved, refuted, total = tally["proved"], tally["refuted"], tally.total()
            measured = (
                f"{proved} proved and {refuted} refuted of {total}; slowest {duration(slowest)}"
            )
            met = proved + refuted >= 0.9 * total
            yield Row(f"{title}: decided", measured, "9 in 10, within 30 s each", met)
            share, met = f"{proved} of {total - refuted}", proved >= 0.7 * (total - refuted)
            yield Row(f"{title}: proved, of those not refuted", share, "7 in 10", met)
    yield Row("Proofs that a test overturned", f"{false} of {len(checks)}", "none", not false)
    measured = f"median {duration(statistics.median(checks))}, slowest {duration(max(checks))}"
    yield Row("`dmmkit verify`", measured, "under 1 s", max(checks) < 1)
