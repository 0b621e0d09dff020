"""`Sweep`: the results of a sweep, summed up by cell and by learner, with their statistics.

A cell is one target, learner and training size, and has several trials. The numbers of all trials
are in a `TrialTable`, and each summary or statistic is computed from it when first asked for. The
functions at the end lay those out as rows of text, for the terminal and for the page.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dmmkit.experiments import reports
from dmmkit.experiments.sweeps.anova import Anova, anovas
from dmmkit.experiments.sweeps.claims import Claim, judged_claims
from dmmkit.experiments.sweeps.design import Design
from dmmkit.experiments.sweeps.journal import TRIALS_FILE, Journal, read_design
from dmmkit.experiments.sweeps.pairs import LearnerPair, pairs
from dmmkit.experiments.sweeps.table import TrialTable
from dmmkit.support.files import PathLike
from dmmkit.support.notebook import Displayable
from dmmkit.support.phrases import counted, percent_text, short_names, table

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
class Sweep(Displayable):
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
        own = ("target", "learner", "train_fraction", "train_size")
        return [
            {name: getattr(cell, name) for name in own} | self._summary([position])
            for position, cell in enumerate(self.design.cells)
        ]

    @cached_property
    def learners(self) -> list[Summary]:
        """For each learner, the means over all its trials. The most often exact comes first."""
        cells: dict[str, list[int]] = {}
        for position, cell in enumerate(self.design.cells):
            cells.setdefault(cell.learner, []).append(position)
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
    def pairs(self) -> list[LearnerPair]:
        """In a paired sweep, the paired t-test of each learner against the first."""
        return pairs(self.table) if self.design.paired else []

    @property
    def statistics(self) -> list[tuple[str, Rows]]:
        """The ANOVAs or the paired tests, each as a title and a table."""
        if self.pairs:
            title = f"Paired tests of test error, against {self.pairs[0].against}"
            return [(title, pair_rows(self.pairs))]
        return [(anova_title(anova), anova_rows(anova)) for anova in self.anovas]

    @property
    def command(self) -> str | None:
        """The command that repeats the sweep, or None if it was not read from a file."""
        return self.design.command

    @property
    def warnings(self) -> list[str]:
        """Sentences on the targets whose scores say less than they seem to."""
        found = []
        for target, cells in groupby(self.cells, itemgetter("target")):
            own = list(cells)
            if any(cell["one_label"] and cell["exact"] != 1 for cell in own):
                found.append(
                    f"On {target}, every training string of some trials had the same label, so "
                    "they showed nothing of the language, whatever their error and evidence."
                )
            if any(cell["lopsided"] and cell["exact"] != 1 for cell in own):
                found.append(
                    f"On {target}, most test strings have one label, so guessing it has a low "
                    "error. Go by the balanced rate."
                )
        return found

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

    def pictures(self) -> "list[Group]":
        """Return the drawings that Jupyter shows: the plots of test error."""
        from dmmkit.drawing.shapes import captioned

        plots = reports.sweep_report.sweep_plots(self)
        return [captioned(plot.picture, [plot.caption]) for plot in plots]

    def to_json(self) -> dict[str, object]:
        """Return the results as the plain data that `sweep --json` prints.

        Examples
        --------
        >>> dmmkit.sweep({"targets": "u0", "learners": "rpni"}, workers=1).to_json()["failed"]
        0
        """
        return {
            "title": self.design.title,
            "trials": self.trials,
            "failed": self.failed,
            "resumed": self.resumed,
            "claims": [claim._asdict() | {"values": list(claim.values)} for claim in self.claims],
            "anovas": [anova.to_json() for anova in self.anovas],
            "pairs": [pair.to_json() for pair in self.pairs],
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

    def __repr__(self) -> str:
        opening = f"{self.design.title}: {self.headline}"
        if self.resumed:
            opening += f" {self.resumed:,} were in the folder already."
        rows = self.cells if len(self.cells) <= _MOST_PRINTED else self.learners
        parts = ["\n".join([opening, *self.design.notes, *self.warnings[:_MOST_PRINTED]])]
        parts.append(_table(summary_rows(rows)))
        if sum(len(rows) for _, rows in self.statistics) <= _MOST_PRINTED:
            parts += [f"{title}\n{_table(rows)}" for title, rows in self.statistics]
        parts += [_claim_text(claim) for claim in self.claims]
        failures = self.failures[:_MOST_FAILURES_PRINTED]
        if failures and self.folder is not None:
            failures.append("The same command tries them again.")
        parts.append("\n".join(failures))
        if self.folder is not None:
            parts.append(
                f"Every trial is in {self.folder / TRIALS_FILE}; open report.html beside it."
            )
        return "\n\n".join(filter(None, parts))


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


def _table(rows: Rows) -> str:
    """A table for the terminal, in which a long first column does not push the numbers away."""
    names = short_names([row[0] for row in rows[1:]])
    return table([rows[0], *([name, *row[1:]] for name, row in zip(names, rows[1:], strict=True))])


def _claim_text(claim: Claim) -> str:
    lines = [f"{claim.outcome}: {claim.claim}"]
    fields = {"paper": claim.paper, "measured": claim.measured, "rule": claim.rule}
    return "\n".join(lines + [f"  {name:<9} {text}" for name, text in fields.items() if text])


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
    body = [["-" if row[k] is None else _COLUMNS[k][1](row[k]) for k in keys] for row in summaries]
    return [[_COLUMNS[key][0] for key in keys], *body]


def _p_text(p: float | None) -> str:
    """Write a p-value. One of 0 has only underflowed."""
    return f"{p:.2g}" if p else "<1e-300"


def pair_rows(found: Sequence[LearnerPair]) -> Rows:
    rows = [["Target", "Strings", "Learner", "Trials", "Difference", "t", "p"]]
    for target, size, learner, _, (trials, difference, t, p) in found:
        test = ["-", "-"] if t is None else [f"{t:.2f}", _p_text(p)]
        rows.append([target, f"{size:,}", learner, f"{trials:,}", f"{difference:+.4f}", *test])
    return rows


def anova_title(anova: Anova) -> str:
    where = f" on {anova.target}" if anova.target else ""
    return f"ANOVA of {anova.measure.replace('_', ' ')}{where}"


def anova_rows(anova: Anova) -> Rows:
    rows = [["Source", "df", "Mean square", "F", "p"]]
    for factor, df, mean_square, f, p in anova.effects:
        test = ["-", "-"] if f is None else [f"{f:.2f}", _p_text(p)]
        rows.append([factor, f"{df:,}", f"{mean_square:.3g}", *test])
    return [*rows, ["error", f"{anova.error_df:,}", f"{anova.error_mean_square:.3g}", "", ""]]
