"""`Sweep`: the results of a sweep, summed up by cell and by learner, with their statistics."""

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
from dmmkit.support.phrases import counted, percent_text, table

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


@dataclass(frozen=True, repr=False)
class Sweep(Displayable):
    table: TrialTable
    folder: Path | None
    resumed: int = 0
    """Trials that the folder held already."""

    @property
    def design(self) -> Design:
        return self.table.design

    @property
    def trials(self) -> int:
        """Those that are finished, the failed ones included."""
        return int(self.table.finished.sum())

    @property
    def failed(self) -> int:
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
        """The same over all of each learner's trials, the most often right first."""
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
        """Empty in a paired sweep, whose cells are not independent."""
        return [] if self.design.paired else anovas(self.table)

    @cached_property
    def pairs(self) -> list[LearnerPair]:
        return pairs(self.table) if self.design.paired else []

    @property
    def statistics(self) -> list[tuple[str, Rows]]:
        """The ANOVAs or the paired tests, each as a title and a table."""
        if self.pairs:
            return [
                (
                    f"Paired tests of test error, against {self.pairs[0].against}",
                    pair_rows(self.pairs),
                )
            ]
        return [(anova_title(anova), anova_rows(anova)) for anova in self.anovas]

    @property
    def command(self) -> str | None:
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
        """What Jupyter shows."""
        return reports.notebook.sweep_pictures(self)

    def to_json(self) -> dict[str, object]:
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
        text = f"{counted(self.trials, 'trial')} in {counted(len(self.design.cells), 'cell')}"
        if self.trials < self.design.total:
            text += f", of {self.design.total:,} planned"
        return text + (f"; {self.failed:,} failed." if self.failed else ".")

    def __repr__(self) -> str:
        resumed = f" {self.resumed:,} were in the folder already." * bool(self.resumed)
        rows = self.cells if len(self.cells) <= _MOST_PRINTED else self.learners
        opening = f"{self.design.title}: {self.headline}{resumed}"
        parts = ["\n".join([opening, *self.design.notes, *self.warnings[:_MOST_PRINTED]])]
        parts.append(table(summary_rows(rows)))
        if sum(len(rows) for _, rows in self.statistics) <= _MOST_PRINTED:
            parts += [f"{title}\n{table(rows)}" for title, rows in self.statistics]
        parts += [_claim_text(claim) for claim in self.claims]
        retry = ["The same command tries them again."] * bool(self.failures and self.folder)
        parts.append("\n".join([*self.failures[:5], *retry]))
        if self.folder is not None:
            parts.append(
                f"Every trial is in {self.folder / TRIALS_FILE}; open report.html beside it."
            )
        return "\n\n".join(filter(None, parts))


def load_sweep(folder: PathLike) -> Sweep:
    """The results in a sweep's folder, finished or not. Nothing is run or written."""
    folder = Path(folder)
    return Sweep(Journal(folder, read_design(folder)).table, folder)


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


def summary_rows(summaries: Sequence[Summary]) -> Rows:
    """A header and a row for each summary, without the columns that would be empty."""
    keys = [key for key in _COLUMNS if any(row.get(key) is not None for row in summaries)]
    if not any(row["failed"] for row in summaries):
        keys.remove("failed")
    if "balanced_rate" in keys and not any(row["lopsided"] for row in summaries):
        keys.remove("balanced_rate")
    body = [["-" if row[k] is None else _COLUMNS[k][1](row[k]) for k in keys] for row in summaries]
    return [[_COLUMNS[key][0] for key in keys], *body]


def _p_text(p: float | None) -> str:
    """A p of 0 has only underflowed."""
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
