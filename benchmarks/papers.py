"""The papers' experiments

Each is one run of `dmmkit reproduce NAME`, as a whole process on all cores, with kernels compiled
beforehand. A claim's row gives what was measured, the paper's own figure with the rule that was
fixed beforehand, and whether the claim holds. The same run writes the figures and the tables in
[docs/papers/](../../docs/papers/), which [docs/papers.md](../../docs/papers.md) explains.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import dmmkit
from benchmarks.__main__ import hardware
from benchmarks.harness import DMMKIT, Row, process, within
from dmmkit.drawing.backends.svg import svg_text
from dmmkit.experiments.reports.sweep_report import sweep_plots
from dmmkit.experiments.sweeps.results import Sweep, load_sweep, summary_rows

PAGES = Path(__file__).parent.parent / "docs" / "papers"
ALLOWED_SECONDS = {
    "clouse-2048": 20,
    "clouse-systematic": 20,
    "clouse-nonsystematic": 20,
    "clouse-wide": 20,
    "rallabandi-rnn": 300,
    "rallabandi-hybrid": 300,
    "leaderboard": None,
}


def rows() -> Iterator[Row]:
    compile_kernels()
    for name in ALLOWED_SECONDS:
        yield from experiment(name)


def compile_kernels() -> None:
    for recipe in ("default", "paper"):
        learners = [{"name": name} for name in ("idnn", "nnfir", "rnn", "hmm-rnn")]
        for learner in learners:
            learner["settings"] = {"epochs": 20} if recipe == "paper" else {}
        plan = {"targets": ["clouse-7", "tomita-4"], "learners": learners, "recipe": recipe}
        dmmkit.sweep(plan | {"extract_seconds": 0.5}, workers=1)


def experiment(name: str) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        command = DMMKIT, "reproduce", name, "-o", folder, "--json"
        timing = process(*command, repeats=1, warm_up=False)
        result = load_sweep(folder)
    assert not json.loads(timing.result)["failed"], result.failures
    write_page(name, result)
    work = f"`dmmkit reproduce {name}`, {result.trials} trials"
    yield within(work, timing.seconds, ALLOWED_SECONDS[name])
    for claim in result.claims:
        yield Row(claim.claim, claim.measured, f"{claim.rule} (paper: {claim.paper})", claim.holds)


def write_page(name: str, result: Sweep) -> None:
    PAGES.mkdir(parents=True, exist_ok=True)
    parts = [
        f"# {result.design.title}",
        result.design.description,
        f"`dmmkit reproduce {name}`: {result.headline} {' '.join(result.design.notes)}".strip(),
        f"Written by `python -m benchmarks papers` on {hardware()}. "
        "The columns are explained in [Sweeps](../reference/sweeps.md#results).",
    ]
    if result.claims:
        words = {True: "yes", False: "**no**", None: "not tested"}
        claims = [[c.claim, c.paper, c.measured, words[c.holds]] for c in result.claims]
        parts.append(table([["Claim", "Paper", "Measured", "Holds"], *claims]))
    if len(plots := sweep_plots(result)) == 1:
        (PAGES / f"{name}.svg").write_text(svg_text(plots[0].picture), encoding="utf-8")
        parts.append(f"![{plots[0].caption}]({name}.svg)")
    else:
        parts += ["## Learners", table(summary_rows(result.learners))]
    for title, fields in result.statistics:
        parts += [f"## {title}", table(fields)]
    parts += ["## Cells", table(summary_rows(result.cells))]
    (PAGES / f"{name}.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def table(cells: list[list[str]]) -> str:
    header, *body = cells
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))
