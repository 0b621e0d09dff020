"""Recurrent networks

Default recipes, on one core. The targets are `random-dfa:N:SEED` for seeds from 1, and training
seeds start at 100; the defaults were chosen on other seeds of both. A network is exact when its
extracted machine equals the target. Unless a row says otherwise, training is on all strings up to
length 10. Accuracy is on all strings up to length 15.

Against PyTorch, both sides train the same 32-unit network by Adam until no training string is
wrong, on five ten-state targets. PyTorch trains in batches on strings of length 10 with a label at
every prefix, as dmmkit does, and its time is that of the best of six pairs of batch size and rate.
Only PyTorch's updates are timed; dmmkit's time includes setting up and checking its errors.
"""

import time
from functools import partial
from itertools import product
from statistics import mean, median

import numpy as np

import dmmkit
from benchmarks.harness import Row, against, best_of, duration, within
from dmmkit.data.strings import offsets_of

HIDDEN, LENGTH, FIRST_SEED = 32, 10, 100


def all_strings(longest):
    return dmmkit.Strings.of(
        "".join(word) for length in range(longest + 1) for word in product("01", repeat=length)
    )


def random_strings(seed, count, shortest, longest, alphabet="01"):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(shortest, longest + 1, count)
    symbols = rng.integers(len(alphabet), size=lengths.sum())
    return dmmkit.Strings(symbols, offsets_of(lengths), alphabet)


def random_dfas(states, count):
    return [dmmkit.machine(f"random-dfa:{states}:{seed}") for seed in range(1, count + 1)]


def labelled(target, strings):
    return dmmkit.Sample(strings, target.predict(strings))


class Trials:
    def __init__(self, learner, targets, strings, test):
        self.exact, self.proved, self.accuracy, self.fitting, self.extracting = [], [], [], [], []
        for seed, target in enumerate(targets, FIRST_SEED):
            sample = labelled(target, strings)
            began = time.perf_counter()
            model = dmmkit.make_learner(learner).fit(sample, seed)
            fitted = time.perf_counter()
            found = dmmkit.extract(model, training=sample, seed=seed)
            self.fitting.append(fitted - began)
            self.extracting.append(time.perf_counter() - fitted)
            self.exact.append(dmmkit.compare(found.learned, target).equivalent)
            self.proved.append(self.exact[-1] and found.evidence == "proved")
            self.accuracy.append((model.predict(test) == target.predict(test)).mean())

    def __str__(self):
        return f"{sum(self.exact)} of {len(self.exact)} exact, {sum(self.proved)} of them proved"


def rows():
    short, test = all_strings(LENGTH), all_strings(15)
    Trials("rnn", random_dfas(3, 1), short, short)  # Loads the kernels.
    tomita = [dmmkit.machine(f"tomita-{number}") for number in range(1, 8) for _ in range(5)]
    trials = Trials("rnn", tomita, short, short)
    yield Row("Tomita 1–7, 5 seeds each, `rnn`", str(trials), "35 proved", all(trials.proved))
    for learner in ("rnn", "hmm-rnn"):
        trials = Trials(learner, random_dfas(10, 20), short, test)
        work, accuracy = f"20 ten-state DFAs, `{learner}`", mean(trials.accuracy)
        measured = f"mean {accuracy:.3%}, worst {min(trials.accuracy):.3%}"
        yield Row(f"{work}: accuracy", measured, "99.9%", accuracy >= 0.999)
        yield within(f"{work}: slowest fit", max(trials.fitting), 5)
        yield Row(f"{work}: median fit", duration(median(trials.fitting)))
        yield Row(f"{work}: median extraction and proof", duration(median(trials.extracting)))
        if learner == "rnn":
            yield Row(work, str(trials), "19 proved", sum(trials.proved) >= 19)
        else:
            yield Row(work, str(trials), "18 exact", sum(trials.exact) >= 18)
    yield from harder_samples(short, test)
    for learner in ("rnn", "hmm-rnn"):
        samples = [labelled(target, short) for target in random_dfas(10, 5)]
        unhardened = dmmkit.make_learner(learner, hidden=HIDDEN, harden=False)
        ours = best_of(partial(fit_all, unhardened, samples)).seconds
        theirs = np.inf
        for batch, rate in product((32, 128), (0.03, 0.01, 0.003)):
            theirs = min(theirs, torch_seconds(learner, samples, batch, rate, min(theirs, 20)))
        yield against(f"Five fits to no training error, `{learner}`", ours, "PyTorch", theirs, 10)


def harder_samples(short, test):
    rng = np.random.default_rng(FIRST_SEED)
    wide = [
        dmmkit.Automaton(rng.integers(10, size=(10, 4)), rng.permutation(10) < 5, 0, "abcd")
        for _ in range(5)
    ]
    cases = {
        "ten states, 20% of the strings": (
            random_dfas(10, 5), short.take(rng.permutation(len(short))[:409]), test,
        ),
        "25 states": (random_dfas(25, 5), short, test),
        "ten states, 1,500 random strings of 15 to 30 symbols": (
            random_dfas(10, 5), random_strings(1, 1500, 15, 30), test,
        ),
        "ten states over 4 symbols, 2,000 random strings up to length 8, tested up to 30": (
            wide, random_strings(2, 2000, 0, 8, "abcd"), random_strings(3, 9999, 0, 30, "abcd"),
        ),
    }  # fmt: skip
    for work, case in cases.items():
        trials = Trials("rnn", *case)
        times = f"median fit {duration(median(trials.fitting))}"
        yield Row(f"`rnn`, {work}", f"{trials}; accuracy {mean(trials.accuracy):.2%}; {times}")


def fit_all(learner, samples):
    for seed, sample in enumerate(samples, FIRST_SEED):
        model = learner.fit(sample, seed)
        assert (model.predict(sample.strings) == sample.labels).all()


def torch_seconds(learner, samples, batch, rate, allowed):
    """The time spent on updates alone, or infinity once it is past `allowed`."""
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(FIRST_SEED)
    words = torch.tensor(list(product((0, 1), repeat=LENGTH)))
    # In `all_strings`, the children of string i are 2i + 1 and 2i + 2.
    places = torch.zeros(len(words), LENGTH + 1, dtype=torch.long)
    for step in range(LENGTH):
        places[:, step + 1] = 2 * places[:, step] + 1 + words[:, step]
    spent = 0.0
    for sample in samples:
        labels = torch.tensor(sample.labels)[places].float()
        weights, scores = torch_network(torch, learner == "hmm-rnn")
        optimizer = torch.optim.Adam(weights, rate, betas=(0.9, 0.99), fused=True)
        while ((scores(words) > 0) != labels).any():
            began = time.perf_counter()
            for chosen in torch.randperm(len(words)).split(batch):
                optimizer.zero_grad()
                found = scores(words[chosen])
                torch.nn.functional.binary_cross_entropy_with_logits(
                    found, labels[chosen]
                ).backward()
                optimizer.step()
            spent += time.perf_counter() - began
            if spent > allowed:
                return np.inf
    return spent


def torch_network(torch, hybrid):
    def drawn(*shape):
        return ((2 * torch.rand(*shape) - 1) / HIDDEN**0.5).requires_grad_()

    feedback = drawn(HIDDEN, HIDDEN if hybrid else 2 * HIDDEN)
    drive, start, readout, threshold = drawn(2, HIDDEN), drawn(HIDDEN), drawn(HIDDEN), drawn(1)
    emission = (2 * torch.rand(2, HIDDEN)).requires_grad_()

    def scores(words):
        chosen = torch.nn.functional.one_hot(words.T, 2).float()
        factors = chosen @ emission if hybrid else chosen[..., 1:]
        states = [start.tanh().expand(len(words), -1)]
        for driven, factor in zip(chosen @ drive, factors, strict=True):
            sums = states[-1] @ feedback
            if hybrid:
                states.append(torch.addcmul(driven, sums, factor).tanh())
            else:
                states.append((driven + torch.lerp(*sums.chunk(2, 1), factor)).tanh())
        return torch.stack(states, 1) @ readout + threshold

    return [feedback, drive, start, readout, threshold, *[emission] * hybrid], scores
