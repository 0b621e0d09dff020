"""`Sweep`: the results of a sweep, summed up by cell and by learner, with their statistics.

The numbers of all trials are in a `TrialTable`, whose `finished` and `failed` have a count for each
cell. Each summary or statistic is computed from it when first asked for.

A trial is `exact` if the machine extracted from its model is the target, and `proved` if the model
is proved to compute that machine. It is `lopsided` if most test strings have one label. In a paired
sweep all learners get the same strings in each trial. The `balanced_rate` is the harmonic mean of
the labels' recalls. If the target reads only a window of its last inputs, `unseen_window_error` is
the error on the windows that were not trained on.
"""

import json
import shlex
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dmmkit.experiments import reports
from dmmkit.experiments.runs.sources import shared_name
from dmmkit.experiments.sweeps.claims import Claim, judged_claims
from dmmkit.experiments.sweeps.design import Design
from dmmkit.experiments.sweeps.journal import TRIALS_FILE, Journal, design_of, read_design
from dmmkit.experiments.sweeps.statistics import Anova, Pair, anovas, pairs
from dmmkit.experiments.sweeps.table import TrialTable
from dmmkit.support.files import PathLike
from dmmkit.support.phrases import counted, percent_text, short_names, table
from dmmkit.support.results import Result

if TYPE_CHECKING:
    from dmmkit.drawing.shapes import Group

Rows = list[list[str]]
Summary = dict[str, Any]
"""A cell's or a learner's names and means, as JSON has them."""
_MEANS = (
    "train_error test_error balanced_rate unseen_window_error exact proved exact_and_proved "
    "seconds lopsided one_label"
)
_MOST_PRINTED = 30
"""A printed table has at most this many rows, about one screen. The page has them all."""
_MOST_FAILURES_PRINTED = 5
"""Failures are usually alike, so only the first few are printed."""


@dataclass(frozen=True, repr=False)
class Sweep(Result):
    """The results of `sweep`, `reproduce` or `load_sweep`.

    A cell is one target, learner and training size. It has several trials, with different seeds.

    Attributes
    ----------
    table : TrialTable
        The numbers of every trial.
    folder : Path or None
        Where the results are saved.
    resumed : int
        The number of trials that the folder held already.

    Examples
    --------
    >>> result = dmmkit.sweep({"targets": "tomita-4", "learners": "rpni"}, workers=1)
    >>> result.trials, result.cells[0]["test_error"]
    (1, 0.0)
    """

    table: TrialTable
    folder: Path | None
    resumed: int = 0

    @property
    def design(self) -> Design:
        """The plan as plain data: its title, cells, claims and number of trials."""
        return self.table.design

    @property
    def trials(self) -> int:
        """The number of finished trials, the failed ones included."""
        return int(self.table.finished.sum())

    @property
    def failed(self) -> int:
        """The number of trials that failed, which no mean or test counts."""
        return int(self.table.failed.sum())

    @cached_property
    def cells(self) -> list[Summary]:
        """For each target, learner and size, the means over its trials."""
        return [cell.names | self._summary([i]) for i, cell in enumerate(self.design.cells)]

    @cached_property
    def learners(self) -> list[Summary]:
        """For each learner, the means over all its trials. The most often exact comes first."""
        cells = self.design.levels("learner")
        rows = [{"learner": label} | self._summary(own) for label, own in cells.items()]
        return sorted(rows, key=lambda row: (-(row["exact_and_proved"] or 0), -(row["exact"] or 0)))

    def _summary(self, cells: list[int]) -> Summary:
        statistic = self.table.statistic
        return {
            "trials": int(self.table.finished[cells].sum()),
            "failed": int(self.table.failed[cells].sum()),
            **{measure: statistic("mean", measure, cells) for measure in _MEANS.split()},
            "test_error_sd": statistic("sd", "test_error", cells),
            "median_epochs": statistic("median", "epochs", cells),
        }

    @cached_property
    def anovas(self) -> list[Anova]:
        """The analyses of variance. A paired sweep has none, as its cells are not independent."""
        return [] if self.design.paired else anovas(self.table)

    @cached_property
    def pairs(self) -> list[Pair]:
        """In a paired sweep, the paired t-test of each learner against the first."""
        return pairs(self.table) if self.design.paired else []

    @property
    def statistics(self) -> list[tuple[str, Rows]]:
        """The ANOVAs or the paired tests, each as a title and a table."""
        return [_pairs_table(self.pairs)] if self.pairs else [*map(_anova_table, self.anovas)]

    @property
    def command(self) -> str | None:
        """The command that repeats the sweep, or None if it was not read from a file."""
        return self.design.command

    @property
    def warnings(self) -> list[str]:
        """Sentences on the targets whose scores say less than they seem to."""
        doubts = {
            "one_label": "every training string of some trials had the same label, so they showed "
            "nothing of the language, whatever their error and evidence",
            "lopsided": "most test strings have one label, so guessing it has a low error. Go by "
            "the balanced rate",
        }
        found = []
        for cell in self.cells:
            if cell["exact"] != 1:  # If every trial found the target, no score can mislead.
                found += [f"On {cell['target']}, {doubts[key]}." for key in doubts if cell[key]]
        return list(dict.fromkeys(found))

    @cached_property
    def claims(self) -> list[Claim]:
        """The claims of the sweep file, each with whether it holds."""
        return judged_claims(self.table)

    @property
    def failures(self) -> list[str]:
        """A sentence for each cell in which trials failed."""
        sentences = []
        for position, (trial, message) in sorted(self.table.failures.items()):
            cell, count = self.design.cells[position], int(self.table.failed[position])
            where = f"{cell.learner} on {cell.target} with {counted(cell.train_size, 'string')}"
            sentences.append(
                f"{counted(count, 'trial')} of {where} failed. Trial {trial}: {message}"
            )
        return sentences

    def _pictures(self) -> "list[Group]":
        from dmmkit.drawing.shapes import captioned

        plots = reports.sweep_report.sweep_plots(self)
        return [captioned(plot.picture, [plot.caption]) for plot in plots]

    def to_json(self) -> dict[str, object]:
        return {
            "title": self.design.title,
            "trials": self.trials,
            "failed": self.failed,
            "resumed": self.resumed,
            "claims": [claim._asdict() | {"values": list(claim.values)} for claim in self.claims],
            "anovas": [anova.to_json() for anova in self.anovas],
            "pairs": [pair._asdict() for pair in self.pairs],
            "learners": self.learners,
            "cells": self.cells,
            "command": self.command,
            "warnings": self.warnings,
            "notes": [*self.design.notes, *self.warnings, *self.failures],
        }

    @property
    def headline(self) -> str:
        """A sentence that counts the trials and the cells."""
        text = f"{counted(self.trials, 'trial')} in {counted(len(self.design.cells), 'cell')}"
        if self.trials < self.design.total:
            text += f", of {self.design.total:,} planned"
        return text + (f"; {self.failed:,} failed." if self.failed else ".")

    def _lines(self) -> Iterator[str]:
        resumed = f" {self.resumed:,} were in the folder already." if self.resumed else ""
        yield f"{self.design.title}: {self.headline}{resumed}"
        yield from (*self.design.notes, *self.warnings[:_MOST_PRINTED])
        rows = self.cells if len(self.cells) <= _MOST_PRINTED else self.learners
        yield f"\n{_printed(summary_rows(rows))}"
        if sum(len(rows) for _, rows in self.statistics) <= _MOST_PRINTED:
            yield from (f"\n{title}\n{_printed(rows)}" for title, rows in self.statistics)
        for claim in self.claims:
            yield f"\n{claim.outcome}: {claim.claim}"
            parts = {"paper": claim.paper, "measured": claim.measured, "rule": claim.rule}
            yield from (f"  {name:<9} {text}" for name, text in parts.items() if text)
        if failures := self.failures[:_MOST_FAILURES_PRINTED]:
            yield "\n" + "\n".join(failures)
        if self.folder is not None:
            yield "The same command tries them again." if failures else ""
            yield f"\nEvery trial is in {self.folder / TRIALS_FILE}; open report.html beside it."

    __repr__ = Result.__str__


def load_sweep(folder: PathLike) -> Sweep:
    """Read the results in a sweep's folder, finished or not. Nothing is run or written.

    Parameters
    ----------
    folder : path
        The folder that `sweep` or `reproduce` wrote, with this or an earlier release.

    Returns
    -------
    Sweep

    Raises
    ------
    FileError
        If the folder holds no sweep, a damaged one, or one from a later release.

    Examples
    --------
    >>> _ = dmmkit.sweep({"targets": "u0", "learners": "rpni", "trials": 2}, "results", workers=1)
    >>> dmmkit.load_sweep("results").trials
    2
    """
    folder = Path(folder)
    return Sweep(Journal(folder, read_design(folder)).table, folder)


def without_absolute_paths(sweep: Sweep) -> Sweep:
    """Return the results with short names for files, for a page or summary that may be handed on.

    The folder's own records keep the absolute paths, since resuming matches rows by those names.
    """
    given: list[object] = [*shlex.split(sweep.command or "")]
    given += [value for c in sweep.design.cells for value in (c.target, *c.settings.values())]
    paths = {each for each in given if isinstance(each, str) and Path(each).is_absolute()}
    if not paths:
        return sweep
    # A path may stand in any text, however deeply nested, so it is replaced in the JSON of all.
    text = json.dumps([asdict(sweep.design), [*sweep.table.failures.items()]])
    for path in sorted(paths, key=len, reverse=True):  # A folder's path may begin a file's.
        # The slices drop JSON's quotes, and keep its escapes.
        text = text.replace(json.dumps(path)[1:-1], json.dumps(shared_name(path, paths))[1:-1])
    design, failures = json.loads(text)
    renamed = copy(sweep.table)
    renamed.design, renamed.failures = design_of(design), dict(failures)
    return replace(sweep, table=renamed)


def _printed(rows: Rows) -> str:
    names = short_names([row[0] for row in rows[1:]])  # Long ones would push the numbers away.
    return table([rows[0], *([name, *row[1:]] for name, row in zip(names, rows[1:], strict=True))])


_COLUMNS: dict[str, tuple[str, Callable[..., str]]] = {
    "target": ("Target", lambda text: " ".join(text.split())),
    "learner": ("Learner", lambda text: " ".join(text.split())),
    "train_size": ("Strings", "{:,}".format),
    "balanced_rate": ("Balanced", "{:.4f}".format),
    "train_error": ("Train error", "{:.4f}".format),
    "test_error": ("Test error", "{:.4f}".format),
    "test_error_sd": ("SD", "{:.4f}".format),
    "unseen_window_error": ("Unseen", "{:.4f}".format),
    "exact": ("Exact", lambda share: percent_text(share).replace(".00", "")),
    "proved": ("Proved", lambda share: percent_text(share).replace(".00", "")),
    "median_epochs": ("Epochs", "{:,.0f}".format),
    "seconds": ("Seconds", lambda seconds: f"{seconds:.3f}" if seconds < 10 else f"{seconds:.0f}"),
    "failed": ("Failed", "{:,}".format),
}
"""For each key of a summary, its column's heading and how a value is written."""


def summary_rows(summaries: Sequence[Summary]) -> Rows:
    """Return a header and a row for each summary, without the columns that would be empty."""
    keys = [key for key in _COLUMNS if any(row.get(key) is not None for row in summaries)]
    if not any(row["failed"] for row in summaries):
        keys.remove("failed")
    if "balanced_rate" in keys and not any(row["lopsided"] for row in summaries):
        keys.remove("balanced_rate")
    columns = []
    for key in keys:
        heading, write = _COLUMNS[key]
        fields = ["-" if row[key] is None else write(row[key]) for row in summaries]
        columns.append([heading, *fields])
    return [list(row) for row in zip(*columns, strict=True)]


def _test_fields(statistic: float | None, p: float | None) -> list[str]:
    """Write a t or an F, and its p-value. A p-value of 0 has only underflowed."""
    if statistic is None:
        return ["-", "-"]
    return [f"{statistic:.2f}", f"{p:.2g}" if p else "<1e-300"]


def _pairs_table(found: Sequence[Pair]) -> tuple[str, Rows]:
    rows = [["Target", "Strings", "Learner", "Trials", "Difference", "t", "p"]]
    for pair in found:
        cell = [pair.target, f"{pair.train_size:,}", pair.learner, f"{pair.trials:,}"]
        rows.append([*cell, f"{pair.difference:+.4f}", *_test_fields(pair.t, pair.p)])
    return f"Paired tests of test error, against {found[0].against}", rows


def _anova_table(anova: Anova) -> tuple[str, Rows]:
    rows = [["Source", "df", "Mean square", "F", "p"]]
    for factor, df, mean_square, f, p in anova.effects:
        rows.append([factor, f"{df:,}", f"{mean_square:.3g}", *_test_fields(f, p)])
    rows.append(["error", f"{anova.error_df:,}", f"{anova.error_mean_square:.3g}", "", ""])
    return f"ANOVA of test error on {anova.target}" if anova.target else "ANOVA of test error", rows
