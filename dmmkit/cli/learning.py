"""The commands that learn a machine from strings, and those that run many such experiments.

`@command` takes a progress bar's label. An option that the user left out is absent from `options`.
"""

from collections.abc import Sequence
from typing import Any

import dmmkit
from dmmkit.cli.command import Reply, argument, command, flag, option, out, wants_json
from dmmkit.cli.options import FORCE, FORMAT, MACHINE, READING, SEED, TO
from dmmkit.errors import UsageError
from dmmkit.formats.design_options import DesignReading

_STRINGS = (
    option("--max-length", "N", "The longest string; for a function, its depth.", int),
    option("--min-length", "N", "The shortest string.", int),
    option("--distribution", "NAME", "How to draw: uniform, balanced, covering or adversarial."),
)
_LOG_COLUMNS = (
    option("--case", "COLUMN", "In a log, the column that names the session."),
    option("--event", "COLUMN", "In a log, the column that names the event."),
    option("--time", "COLUMN", "In a log, the column of times, or none."),
)
_RESULTS = "The results' folder. A killed run resumes."
_TRIALS = (
    option("--trials", "N", "Trials in each cell, in place of the file's count.", int),
    option("--workers", "N", "Processes; by default, all cores.", int),
    option("--scheduler", "ADDRESS", "Run the trials on this Dask cluster."),
    flag("--force", "Discard the results in DIR and start again."),
)


@command(
    "Sampling",
    MACHINE,
    out("Such as strings.csv or strings.txt.", required=True),
    *_STRINGS,
    option("--size --train-size size", "N", "Draw this many.", int),
    option("--fraction --train-fraction fraction", "X", "Draw this share.", float),
    SEED,
    TO,
    FORCE,
    *READING,
)
def sample(**options: Any) -> Reply:
    """Write strings with the machine's labels."""
    from dmmkit.experiments.sampling.sample import write_sample

    return Reply(write_sample(**options))


@command(
    "Learning",
    argument("target", "TARGET"),
    out("Save the machine, model and report here.", metavar="DIR"),
    option("--learner", "NAME", "One of `dmmkit learners`. Repeat it to compare.", multiple=True),
    option("--recipe", "paper", "Train as the learner's paper does."),
    option("--set assignments", "NAME=VALUE", "A learner's setting. Repeat it.", multiple=True),
    option("--prior", "MACHINE", "Start from this machine, and train on."),
    SEED,
    *_STRINGS,
    option("--train-fraction", "X", "The share of the strings to train on.", float),
    option("--train-size", "N", "The number of strings to train on.", int),
    option("--test-length", "N", "Test on strings up to this length.", int),
    option("--test", "FILE", "Also score on these labelled strings. Repeat it.", multiple=True),
    flag("--refine", "Add counterexamples until the machine is the target."),
    option("--method", "NAME", "How to extract, as in `dmmkit extract`."),
    flag("--force", "Replace another run in DIR."),
    *_LOG_COLUMNS,
    *READING,
)
def learn(learner: Sequence[str] = (), assignments: Sequence[str] = (), **options: Any) -> Reply:
    """Train a learner, extract its machine, and compare that with the target.

    TARGET is a MACHINE, labelled strings, or a log. A log, whose strings have no labels, gives a
    machine with probabilities. For a target that is no function, --depth is the learner's.
    """
    names = [name.strip() for each in learner for name in each.split(",")]
    if names:  # One learner gives one result. Only a list gives a table.
        options["learner"] = names if len(names) > 1 else names[0]
    settings = {key: options.pop(key, None) for key in ("recipe", "prior")}
    for text in assignments:
        name, equals, value = map(str.strip, text.partition("="))
        if not (name and equals):
            raise UsageError(f"--set takes NAME=VALUE, such as hidden=10, not {text!r}.")
        settings[name] = value
    # `learn` takes these in mappings, since any other keyword there is a learner's setting.
    design: Any = {key: options.pop(key) for key in DesignReading.__annotations__ if key in options}
    window = {"depth": options.pop("depth", None)}
    return Reply(dmmkit.learn(design=design, window=window, settings=settings, **options))


@command("Listing")
def learners() -> Reply:
    """List the installed learners and their settings."""
    from dmmkit.models.listing import Listing

    return Reply(Listing.installed())


@command(
    "Scoring",
    argument("model", "MODEL"),
    argument("log", "FILE"),
    out("Write the CSV here."),
    option("--false-alarms", "X", "The share of normal strings to mark; 0.003 by default.", float),
    *_LOG_COLUMNS,
    FORMAT,
    FORCE,
)
def likelihood(**options: Any) -> Reply:
    """Say how likely each session of a log is, and mark the anomalous ones.

    MODEL is the folder of `learn LOG`, or a machine's file. FILE is a log, or any file of strings.
    """
    if "out" in options or wants_json():
        return Reply(dmmkit.likelihood(**options))
    return Reply(dmmkit.likelihood(out="-", **options), is_aside=True)  # The CSV is printed.


@command(
    "Sweeping", argument("file", "FILE.toml"), out(_RESULTS, metavar="DIR", required=True), *_TRIALS
)
def sweep(**options: Any) -> Reply:
    """Run learners on targets at several sizes, with plots and statistics."""
    return Reply(dmmkit.sweep(**options))


@command(
    "Reproducing",
    argument("name", "NAME"),
    out(_RESULTS, metavar="DIR"),
    flag("--show", "Print its sweep file, to copy, and run nothing."),
    *_TRIALS,
)
def reproduce(name: str, show: bool, **options: Any) -> Reply:
    """Run one of the papers' experiments, and set its claims beside the results.

    NAME is clouse-2048, clouse-systematic, clouse-nonsystematic, clouse-wide, rallabandi-rnn,
    rallabandi-hybrid or leaderboard.
    """
    from dmmkit.experiments.papers.reproduce import experiment_file

    if not show:
        return Reply(dmmkit.reproduce(name, **options))
    text = experiment_file(name).read_text("utf-8")
    return Reply({"text": text}, text=text.rstrip("\n"))


COMMANDS = sample, learn, learners, likelihood, sweep, reproduce
