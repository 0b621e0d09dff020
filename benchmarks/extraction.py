"""Extraction from networks and black boxes

Each GRU has 64 units and is trained by the `gru` learner. dmmkit's `extract`, with its defaults,
and AALpy's L* with its random W-method then get the same network, on one thread. AALpy feeds it
one symbol at a time, behind its own cache. Fidelity is the share of 20,000 fresh random strings,
of up to 100 symbols, on which the machine agrees with the network.

AALpy's default oracle tries 25 walks of up to 12 symbols from each state. The other rows give it
as many test strings as dmmkit reports, at the same walk length. AALpy stops there. dmmkit goes on
to steer the hidden state toward failure and to search for a proof, which takes most of its time.

The transformer has two layers and 64 positions, and is trained on Tomita 2, which has 3 states. The
black boxes are 100 of MLRegTest's automata of up to 60 states, drawn from the odd indices, on which
no default was chosen. That row needs the folder that `DMMKIT_PEERS` names.

Each time is the processor time of one run, on a loaded machine.
"""

import random
import time
from collections.abc import Iterator
from itertools import islice

import aalpy
import numpy as np
import torch

import dmmkit
from benchmarks.harness import Row, Timing, against, duration
from benchmarks.problems import LANGUAGES

TARGETS = ("u6 u1 + ~u6 ~u0 + u3 u5", "random-dfa:10:1", "tomita-4")
PATIENCE = 20
"""Seconds. On a network that it finds not to be regular, AALpy would never end."""


def timed(call) -> Timing:
    began = time.process_time()
    result = call()
    return Timing(time.process_time() - began, result)


class Stepped(aalpy.SUL):
    def __init__(self, model) -> None:
        super().__init__()
        self.end = time.process_time() + PATIENCE
        self.rnn, self.head = model.rnn, model.head
        self.inputs = dict(zip(model.alphabet, torch.eye(2)[:, None, None], strict=True))

    def pre(self) -> None:
        if time.process_time() > self.end:
            raise TimeoutError
        self.hidden = torch.zeros(1, 1, self.rnn.hidden_size)

    def post(self) -> None:
        pass

    def step(self, letter: str | None) -> bool:
        if letter is not None:
            self.hidden = self.rnn(self.inputs[letter], self.hidden)[1]
        return self.head(self.hidden).item() > 0


@torch.inference_mode()
def by_aalpy(model, walks_per_state: int) -> dmmkit.Automaton | None:
    random.seed(0)
    alphabet, system = list(model.alphabet), Stepped(model)
    oracle = aalpy.RandomWMethodEqOracle(alphabet, system, walks_per_state)
    try:
        return dmmkit.from_aalpy(aalpy.run_Lstar(alphabet, system, oracle, "dfa", print_level=0))
    except TimeoutError:
        return None


def random_words(count: int, longest: int, seed: int) -> list[str]:
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(["0", "1"], n)) for n in rng.integers(longest + 1, size=count)]


def trained(target: str):
    words = random_words(4000, 24, seed=1)
    sample = dmmkit.Sample.from_strings(words, dmmkit.machine(target).predict(words))
    return dmmkit.make_learner("gru").fit(sample, seed=0)


class Transformer(torch.nn.Module):
    """It reads a first token and up to 64 symbols, and answers at the first."""

    def __init__(self) -> None:
        super().__init__()
        self.symbols, self.places = torch.nn.Embedding(4, 32), torch.nn.Embedding(65, 32)
        layer = torch.nn.TransformerEncoderLayer(32, 4, 64, dropout=0, batch_first=True)
        self.layers = torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.head = torch.nn.Linear(32, 1)

    def forward(self, words: list[str]) -> torch.Tensor:
        width = max(map(len, words))
        tokens = torch.tensor([[2, *map(int, word.ljust(width, "3"))] for word in words])
        inputs = self.symbols(tokens) + self.places(torch.arange(width + 1))
        return self.head(self.layers(inputs, src_key_padding_mask=tokens == 3)[:, 0])[:, 0]


def transformer_row() -> Row:
    torch.manual_seed(0)
    network, target = Transformer(), dmmkit.machine("tomita-2")
    optimizer, rng = torch.optim.Adam(network.parameters(), 2e-3), random.Random(0)

    def nearly_accepted() -> str:
        word = "10" * rng.randrange(rng.choice([5, 33]))
        place = rng.randrange(len(word) + 1)
        edited = word[:place] + rng.choice(["", "0", "1"]) + word[place + 1 :]
        return rng.choice([word, edited, edited, f"{rng.getrandbits(64):064b}"[:place]])[:64]

    for _ in range(600):
        words = [nearly_accepted() for _ in range(48)]
        labels = torch.tensor(target.predict(words)).float()
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(network(words), labels).backward()
        optimizer.step()
    with torch.inference_mode():
        accepts = lambda words: network(words) > 0  # noqa: E731
        timing = timed(lambda: dmmkit.extract(accepts, "01", batched=True, max_length=64))
    found = timing.result
    measured = f"{found.learned_states} states, `{found.evidence}`, in {duration(timing.seconds)}"
    met = dmmkit.compare(found.learned, target).equivalent
    return Row("A transformer with 64 positions", measured, "3 states", met)


def black_box_row() -> Row:
    paths = sorted(LANGUAGES.glob("*[13579].att"))
    if not paths:
        return Row("MLRegTest's automata as black boxes", f"not run: there is no {LANGUAGES.name}")
    random.Random(0).shuffle(paths)
    small = (machine for machine in map(dmmkit.minimize, paths) if machine.n_states <= 60)
    exact, times = 0, []
    for machine in islice(small, 100):
        began = time.process_time()
        found = dmmkit.extract(machine.predict, machine.alphabet, batched=True)
        times.append(time.process_time() - began)
        exact += dmmkit.compare(found.learned, machine).equivalent
    measured = (
        f"{exact} of 100 exact; median {duration(np.median(times))}, worst {duration(max(times))}"
    )
    return Row("MLRegTest's automata as black boxes", measured, "98 of 100", exact >= 98)


def rows() -> Iterator[Row]:
    torch.set_num_threads(1)
    yield black_box_row()
    yield transformer_row()
    fresh = random_words(20_000, 100, seed=0)
    for target in TARGETS:
        model = trained(target)
        answers = model.predict(fresh)
        ours = timed(lambda model=model: dmmkit.extract(model))
        found = ours.result
        fidelity = np.mean(found.learned.predict(fresh) == answers)
        matched = found.tested_strings // found.learned_states
        for oracle, walks in (("default oracle", 25), ("as many tests", matched)):
            theirs = timed(lambda m=model, w=walks: by_aalpy(m, w))
            if theirs.result is None:
                ended = f"{duration(ours.seconds)}; AALpy had not ended after {PATIENCE} s"
                yield Row(f"`{target}`, {oracle}", f"{ended}; fidelity {fidelity:.2%}")
                continue
            their_fidelity = np.mean(theirs.result.predict(fresh) == answers)
            row = against(f"`{target}`, {oracle}", ours.seconds, "AALpy", theirs.seconds, 10)
            sizes = f"{found.learned_states} states against {theirs.result.n_states}"
            yield row._replace(
                measured=f"{row.measured}; fidelity {fidelity:.2%} against {their_fidelity:.2%}; "
                f"{sizes}; `{found.evidence}`",
                target=f"{row.target}, at no less fidelity",
                met=row.met and bool(fidelity >= their_fidelity),
            )
