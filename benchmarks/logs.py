"""Logs and language models

Every figure is with default settings, and every time is CPU time, children included, on a machine
that was heavily loaded.

**PAutomaC** (Verwer, Eyraud and de la Higuera) comes from `$DMMKIT_PEERS/FlexFringe`, in which the
program must be built. Defaults were chosen on odd problems, and these are the even ones that are
present. The score is the competition's perplexity over that of the true model. FlexFringe runs its
`alergia.ini`, and a step that it cannot follow counts as one in a million. It is stopped
after 20 s, and the two are compared on the problems that it finishes.

**HDFS** (Xu and others) comes from `$DMMKIT_PEERS/DeepLog`. Both tools learn from the first 3,000
normal sessions, and the other normal ones measure false alarms. The anomaly tests were chosen with
the first 3,000 anomalous sessions in view, so only the others are counted; many of those repeat an
earlier one. No threshold sees an anomaly. FlexFringe runs `aic.ini`,
and marks what it cannot follow.

**The language models** have 16 units, and are trained on the same 3,000 sessions. The machine is
extracted from those, and its agreement is measured here, on the prefixes of the other normal ones.

**Ten million events** are drawn from a random deterministic machine of 30 states and 20 events. A
source that is not deterministic gets hidden Markov models too, whose speed the last row shows.
"""

import os
import resource
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import dmmkit
from benchmarks.harness import DMMKIT, Row, duration, launch, size

PEERS = Path(os.environ.get("DMMKIT_PEERS", ""))
FLEXFRINGE, HDFS = PEERS / "FlexFringe", PEERS / "DeepLog/data"
PAUTOMAC = FLEXFRINGE / "data/PAutomaC-competition_sets"


def timed(call):
    def now():
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began = now()
    result = call()
    return now() - began, result


def limit_time():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def flexfringe(ini, training, test):
    """For each test string, FlexFringe's log probability of each step; None if it is stopped."""
    with tempfile.TemporaryDirectory() as folder:
        alphabet = tuple(dict.fromkeys(training.alphabet + test.alphabet))
        for name, strings in (("train.dat", training), ("test.dat", test)):
            lines = (" ".join(["1", str(len(word)), *word]) for word in strings)
            Path(folder, name).write_text(
                "\n".join([f"{len(strings)} {len(alphabet)}", *lines, ""])
            )
        program = [
            FLEXFRINGE.absolute() / "flexfringe",
            "--ini",
            FLEXFRINGE.absolute() / "ini" / ini,
        ]
        predict = ["--mode=predict", "--aptafile=train.dat.ff.final.json", "test.dat"]
        for arguments in (["train.dat"], predict):
            finished = subprocess.run(
                program + arguments, cwd=folder, capture_output=True, preexec_fn=limit_time
            )
            if finished.returncode in (-signal.SIGXCPU, -signal.SIGKILL):
                return None
            finished.check_returncode()
        lines = Path(folder, "train.dat.ff.final.json.result").read_text().splitlines()[1:]
    steps = [[float(x) for x in line.split(";")[3].strip(" []").split(",") if x] for line in lines]
    pairs = zip(steps, test.lengths, strict=True)
    return [np.array(own + [-np.inf] * (length + 1 - len(own))) for own, length in pairs]


def excess(truth, log_probabilities):
    scaled = log_probabilities - np.logaddexp.reduce(log_probabilities)
    return np.expm1(truth @ (np.log(truth) - scaled))


def problem(number):
    """The excess perplexities of dmmkit and of FlexFringe, and then their times."""
    path = PAUTOMAC / f"{number}.pautomac.train"
    log, test = dmmkit.load(path), dmmkit.load(path.with_suffix(".test")).strings
    truth = np.loadtxt(PAUTOMAC / f"{number}.pautomac_solution.txt")[1:]
    truth /= truth.sum()
    seconds, ours = timed(lambda: dmmkit.likelihood(dmmkit.learn(log), test))
    their_seconds, steps = timed(lambda: flexfringe("alergia.ini", log.strings, test))
    theirs = np.nan
    if steps is not None:
        totals = [np.where(np.isfinite(each), each, np.log(1e-6)).sum() for each in steps]
        theirs = excess(truth, np.array(totals))
    return excess(truth, ours.log_probability), theirs, seconds, their_seconds


def pautomac():
    numbers = [n for n in range(2, 49, 2) if (PAUTOMAC / f"{n}.pautomac.train").exists()]
    ours, theirs, seconds, their_seconds = np.transpose([problem(n) for n in numbers])
    work, both = f"PAutomaC, {len(numbers)} problems", np.isfinite(theirs)
    measured = f"{ours.mean():.2%}; the worst is {ours.max():.2%}"
    yield Row(f"{work}: mean excess perplexity", measured, "0.4%", ours.mean() <= 0.004)
    yield Row(
        f"The same on the {both.sum()} that FlexFringe finishes",
        f"{ours[both].mean():.2%}; FlexFringe {theirs[both].mean():.2%}, "
        f"and better on {(theirs < ours).sum()}",
    )
    middle = np.median(seconds)
    measured = f"{duration(middle)}; FlexFringe {duration(np.median(their_seconds))}"
    yield Row(f"{work}: median time", measured, "15 s", middle <= 15)


def hdfs_sessions():
    normal = dmmkit.load(HDFS / "hdfs_train").strings
    return normal[:3000], normal[3000:], dmmkit.load(HDFS / "hdfs_test_abnormal").strings[3000:]


def hdfs():
    training, normal, odd = hdfs_sessions()
    training = dmmkit.Strings.of(list(training))  # Its alphabet must not tell of later events.
    seconds, run = timed(lambda: dmmkit.learn(training))
    both = dmmkit.Strings.of([*normal, *odd])
    ours = dmmkit.likelihood(run, both).anomalous
    theirs = np.array([not np.isfinite(s).all() for s in flexfringe("aic.ini", training, both)])
    alarms, caught = ours[: len(normal)].mean(), ours[len(normal) :].mean()
    measured = f"{alarms:.2%}; FlexFringe {theirs[: len(normal)].mean():.2%}"
    yield Row(f"HDFS: false alarms on {len(normal):,}", measured, "0.55%", alarms <= 0.0055)
    measured = f"{caught:.2%}; FlexFringe {theirs[len(normal) :].mean():.2%}"
    yield Row(f"HDFS: anomalies caught, of {len(odd):,}", measured, "98.7%", caught >= 0.987)
    yield Row("HDFS: learning", duration(seconds))


def language_model(cell, strings):
    """Train a model whose last token begins a string, and whose last logit ends one."""
    import torch
    from torch import nn

    n_symbols = len(strings.alphabet)
    torch.manual_seed(1)
    layers = nn.Embedding(n_symbols + 1, 16), cell(16, 16, batch_first=True)
    module = nn.ModuleList([*layers, nn.Linear(16, n_symbols + 1)])

    def call(module, tokens):
        begun = nn.functional.pad(tokens, (1, 0), value=n_symbols)
        return module[2](module[1](module[0](begun))[0])

    words = np.split(strings.symbols.astype(int), strings.offsets[1:-1])
    targets = [torch.tensor([*word, n_symbols][:50]) for word in words]
    optimizer = torch.optim.Adam(module.parameters(), 0.01)
    for _ in range(500):
        batch = [targets[at] for at in torch.randint(len(targets), (32,))]
        padded = nn.utils.rnn.pad_sequence(batch, batch_first=True, padding_value=-100)
        logits = call(module, padded[:, :-1].clamp(min=0))
        optimizer.zero_grad()
        nn.functional.cross_entropy(logits.transpose(1, 2), padded).backward()
        optimizer.step()
    return module, call


def language_models():
    import torch

    import dmmkit_torch

    training, normal, _ = hdfs_sessions()
    for cell in (torch.nn.LSTM, torch.nn.GRU):
        module, call = language_model(cell, training)
        model = dmmkit_torch.wrap(module, training.alphabet, call, next_token=True)
        seconds, result = timed(lambda: dmmkit.extract(model, training=training))  # noqa: B023
        machine, agreed = result.learned, []
        for word in np.split(normal.symbols.astype(int), normal.offsets[1:-1]):
            states = [machine.start]
            for code in word:
                states.append(machine.targets[states[-1], code])
            likeliest = call(module, torch.tensor(word)[None])[0].argmax(1).numpy()
            agreed += list(machine.probabilities[states].argmax(1) == likeliest)
        share, n_states = np.mean(agreed), result.learned_states
        yield Row(
            f"{cell.__name__} language model of HDFS: the likeliest symbol",
            f"{share:.2%}, {n_states} states, {duration(seconds)}",
            "97%, 100 states, 5 s",
            share >= 0.97 and n_states <= 100 and seconds <= 5,
        )


def large_logs():
    rng = np.random.default_rng(1)
    rows = rng.dirichlet(np.full(20, 0.15), 30) * 0.95
    rows = np.column_stack([rows, np.full(30, 0.05)])
    names = [f"event{code}" for code in range(20)]
    source = dmmkit.ProbabilisticAutomaton(rng.integers(30, size=(30, 20)), rows, 0, names)
    strings = dmmkit.sample(source, size=530_000).strings
    strings = strings.take(strings.lengths > 0)
    with tempfile.TemporaryDirectory() as folder:
        lines, table = Path(folder, "log.txt"), Path(folder, "log.csv")
        with lines.open("w") as by_line, table.open("w") as by_row:
            by_row.write("case,event,timestamp\n")
            clock = iter(
                (np.datetime64("2024-01-01") + np.arange(10**5).astype("m8[s]")).tolist() * 110
            )
            for case, word in enumerate(strings):
                by_line.write(" ".join(word) + "\n")
                by_row.writelines(f"{case},{event},{next(clock)}\n" for event in word)
        for path, layout in ((lines, "sessions on lines"), (table, "events in rows")):
            command = [DMMKIT, "learn", path, "-o", path.with_suffix(f"{path.suffix}.run")]
            seconds, (_, finished, peak) = timed(lambda: launch(command))  # noqa: B023
            assert finished.returncode == 0, finished.stderr
            yield Row(
                f"`learn` on {len(strings.symbols):,} events, as {layout}",
                f"{duration(seconds)}, {size(peak)}",
                "60 s, 1 GB",
                seconds <= 60 and peak <= 1e9,
            )
        run = Path(folder, "log.txt.run")
        seconds, (_, _, peak) = timed(
            lambda: launch([DMMKIT, "likelihood", run, lines, "-o", "{out}/s.csv"])
        )
        yield Row("`likelihood` on those lines, to CSV", f"{duration(seconds)}, {size(peak)}")
        yield scoring("Scoring them in the library", run, strings)
    log = dmmkit.load(PAUTOMAC / "8.pautomac.train").strings
    run = dmmkit.learn(log)
    work = f"Scoring PAutomaC's problem 8, with {len(run.model.hidden)} hidden Markov models"
    yield scoring(work, run, log)


def scoring(work, model, strings):
    dmmkit.likelihood(model, strings[:5000])
    rate = len(strings.symbols) / timed(lambda: dmmkit.likelihood(model, strings))[0]
    return Row(work, f"{rate / 1e6:.1f} million events a second", "10 million", rate >= 1e7)


def rows():
    if not ((FLEXFRINGE / "flexfringe").exists() and HDFS.exists()):
        yield Row("Everything", "absent: DMMKIT_PEERS needs DeepLog, and FlexFringe built")
        return
    for topic in (hdfs, pautomac, language_models, large_logs):
        yield from topic()
