"""`likelihood`: how likely a model finds each string of a log, and which strings are anomalous.

A string's steps are its events and then its stop, and its surprise is minus the natural logarithm
of the probability of its least likely step. A string is anomalous if that surprise, or how far its
counts of events are from those of the training strings, is beyond what nearly all normal strings
show. An impossible step is given a floor of probability, 1e-30, so that every score is finite.

A file is read, scored and written one block at a time, so with `out` the memory does not grow.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dmmkit.analysis import resolve
from dmmkit.automata import probabilistic
from dmmkit.automata.probabilistic import ProbabilisticAutomaton
from dmmkit.data import alphabets
from dmmkit.data.alphabets import Word
from dmmkit.data.sample import Sample
from dmmkit.data.strings import Strings
from dmmkit.errors import MachineError, UsageError
from dmmkit.formats import log_stream
from dmmkit.formats.samples.packing import one_by_one
from dmmkit.formats.source import Source, log_columns
from dmmkit.formats.text.cells import cell_text
from dmmkit.models.log_model import LogModel, Scores, calibrated
from dmmkit.models.model_file import model_path
from dmmkit.models.tensor_file import SUFFIX, TensorFile
from dmmkit.support import files, phrases
from dmmkit.support.files import PathLike
from dmmkit.support.results import Result

FALSE_ALARMS = 0.003  # The share of a normal distribution beyond three standard deviations.
_OWN_SAMPLES = 10_000
"""A machine that was not learned from a log has no normal strings to set its threshold by, so this
many are drawn from it. The default share of false alarms is 30 of them."""
_SAMPLE_LENGTH = 200
"""Those strings are cut at this length, which keeps drawing them instant."""


class Row(NamedTuple):
    """One string's scores. The step of its stop is at the position that equals its length."""

    word: Word
    log_probability: float
    anomalous: bool
    position: int
    surprise: float
    case: str | None


class _Block(NamedTuple):
    """Some consecutive strings with their scores, and their names (`cases`) if they have any."""

    strings: Strings
    scores: Scores
    anomalous: np.ndarray
    cases: Sequence[str] | None

    def rows(self) -> Iterator[Row]:
        total, surprise, position = (column.tolist() for column in self.scores)
        cases: Sequence[str | None] = self.cases or [None] * len(total)
        return map(Row, self.strings, total, self.anomalous.tolist(), position, surprise, cases)

    def csv(self, with_header: bool) -> str:
        """Write the rows. Events of one character are run together, and others are separated."""
        separator = ""
        if not alphabets.is_characters(self.strings.alphabet):
            separator = "," if " " in "".join(self.strings.alphabet) else " "
        header = Row._fields[:-1] if self.cases is None else Row._fields
        lines = [",".join(header) + "\n"] if with_header else []
        for word, total, is_anomalous, position, surprise, case in self.rows():
            scores = f"{total:.10g},{str(is_anomalous).lower()},{position},{surprise:.4f}"
            ending = "\n" if case is None else f",{cell_text(case)}\n"
            lines.append(f"{cell_text(separator.join(word).strip())},{scores}{ending}")
        return "".join(lines)


@dataclass
class Likelihoods(Result):
    """The result of `likelihood`. It is a sequence of rows, unless those went to a file.

    Each row has a `word`, its natural `log_probability`, whether it is `anomalous`, the `position`
    from 0 of its least expected event, that event's `surprise` in nats, and its `case` if any.
    `n_strings` and `n_anomalous` count the rows, even if they went to the `file`.

    Examples
    --------
    >>> loop = dmmkit.ProbabilisticAutomaton([[0]], [[0.5, 0.5]], alphabet="a")
    >>> print(dmmkit.likelihood(loop, ["a", "ab"]))
    1 of 2 strings is anomalous (50.00%).
    """

    read_as: str | None = None
    n_strings: int = 0
    n_anomalous: int = 0
    file: str | None = None
    _blocks: list[_Block] = field(default_factory=list, repr=False)

    @property
    def log_probability(self) -> np.ndarray:
        """The natural logarithm of each string's probability, as an array."""
        return np.concatenate([[], *(block.scores.log_probability for block in self._blocks)])

    @property
    def anomalous(self) -> np.ndarray:
        """Whether each string is anomalous, as an array."""
        return np.concatenate([[], *(block.anomalous for block in self._blocks)]).astype(bool)

    def __len__(self) -> int:
        return sum(len(block.strings) for block in self._blocks)

    def __iter__(self) -> Iterator[Row]:
        return (row for block in self._blocks for row in block.rows())

    def __getitem__(self, index: int) -> Row:
        return self._rows[index]

    @cached_property
    def _rows(self) -> list[Row]:
        return list(iter(self))

    def to_json(self) -> list[dict[str, object]] | dict[str, object]:  # type: ignore[override]
        """Return the rows as plain data or, if they went to a file, their counts."""
        if self.file is None:
            return [row._asdict() | {"word": list(row.word)} for row in self]
        counts: dict[str, object] = {"strings": self.n_strings, "anomalous": self.n_anomalous}
        return {"read_as": self.read_as, "file": self.file, **counts}

    def _lines(self) -> Iterator[str | None]:
        yield self.read_as
        share = phrases.percent_text(self.n_anomalous / max(self.n_strings, 1))
        total = phrases.counted(self.n_strings, "string")
        verb = "is" if self.n_anomalous == 1 else "are"
        yield f"{self.n_anomalous:,} of {total} {verb} anomalous ({share})."
        if self.file is not None and self.file != "-":
            yield files.wrote(self.file)


def likelihood(
    model: ProbabilisticAutomaton | LogModel | PathLike | Any,
    log: PathLike | Sample | Iterable[Iterable[object]],
    *,
    false_alarms: float = FALSE_ALARMS,
    out: PathLike | None = None,
    force: bool = False,
    format: str | None = None,
    case: str | int | None = None,
    event: str | int | None = None,
    time: str | int | None = None,
) -> Likelihoods:
    """Score each string of a log, in order, and mark the anomalous ones.

    Parameters
    ----------
    model : result of `learn` or `extract`, ProbabilisticAutomaton or path
        A run or its folder gives its best model. A path may also be a machine's file.
    log : path, Sample or iterable of words
        The strings. They may repeat, and may hold symbols that the model has never seen.
    false_alarms : float, default 0.003
        The share of normal strings that may be marked, as measured on the held-out ones. A string
        with an unknown symbol or an impossible step is always marked.
    out : path, optional
        A CSV file for the rows, which are then not kept. `-` is standard output.
    force : bool, default False
        Let `out` replace an input.
    format, case, event, time : optional
        How a file is read, as in `load`.

    Returns
    -------
    Likelihoods

    Raises
    ------
    MachineError
        If the model is a machine with no probabilities.
    FileError
        If a file cannot be read or written. A bad row is named by its line.

    Examples
    --------
    >>> loop = dmmkit.ProbabilisticAutomaton([[0]], [[0.5, 0.5]], alphabet="a")
    >>> [(row.anomalous, row.position) for row in dmmkit.likelihood(loop, ["aa", "aba"])]
    [(False, 0), (True, 1)]
    """
    if not (isinstance(false_alarms, int | float) and 0 <= false_alarms < 1):
        raise UsageError(f"--false-alarms is a share, such as 0.01, not {false_alarms!r}.")
    run_files = Path(model).glob("*") if isinstance(model, str | os.PathLike) else ()
    files.refuse_overwriting([log, model, *run_files], out, force)
    scorer, result = _model(model), Likelihoods(file=None if out is None else os.fspath(out))
    known = scorer.machine.alphabet
    parts: Iterable[Sample | Strings]
    if isinstance(log, str | os.PathLike):
        source = Source(Path(log), log_columns=log_columns(case, event, time))
        parts = log_stream.parts(source, format, known)
    else:
        parts = [log if isinstance(log, Sample) else Strings.of(log)]
    with ExitStack() as stack:
        if out is not None:
            scratch = stack.enter_context(files.replacing(out))
            written = stack.enter_context(scratch.open("wb"))
        for given in parts:
            # A sample may hold a string once with a count, but each occurrence gets a row.
            strings = one_by_one(given).strings if isinstance(given, Sample) else given
            # The model's symbols keep their codes, and unknown ones come after them.
            strings = strings.over(tuple(dict.fromkeys(known + strings.alphabet)))
            scores, cases = scorer.scores(strings), getattr(given, "cases", None)
            block = _Block(strings, scores, scorer.anomalous(strings, scores, false_alarms), cases)
            if out is None:
                result._blocks.append(block)
            else:
                written.write(block.csv(with_header=not written.tell()).encode())
            result.read_as = getattr(given, "read_as", None)
            result.n_strings += len(strings)
            result.n_anomalous += int(block.anomalous.sum())
    return result


def _model(given: Any) -> LogModel:
    if isinstance(found := getattr(given, "model", given), LogModel):
        return found
    if isinstance(given, str | os.PathLike) and Path(path := model_path(given)).suffix == SUFFIX:
        return LogModel.read(TensorFile(path, files.read_bytes(path)))
    machine = resolve.machine(getattr(given, "learned", given))
    if not isinstance(machine, ProbabilisticAutomaton):
        raise MachineError(f"This {machine.title} has no probabilities. `learn LOG` finds some.")
    if not machine.held_out:  # It holds no scores of normal strings.
        own = probabilistic.drawn(machine, size=_OWN_SAMPLES, longest=_SAMPLE_LENGTH, seed=0)
        if machine.stops:  # A string that was cut did not choose to stop there.
            own = own.take(own.lengths < _SAMPLE_LENGTH)
        machine = calibrated(machine, LogModel(machine).steps(own), own)
    return LogModel(machine)
