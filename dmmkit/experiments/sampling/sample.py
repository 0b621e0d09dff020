"""`sample`: strings labelled by a machine, and `write_sample`, which saves them for the command.

They come from the same draw as the training strings of `learn`. The one difference is the default
size: with none given, `sample` lists every string in the range of lengths where it can.
"""

from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np

from dmmkit.analysis import resolve
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata import probabilistic
from dmmkit.automata.machine import Machine
from dmmkit.automata.probabilistic import ProbabilisticAutomaton
from dmmkit.automata.recode import over
from dmmkit.data.alphabets import examples
from dmmkit.data.log import Log
from dmmkit.data.sample import Sample
from dmmkit.data.symbol_sets import example_of
from dmmkit.errors import SampleError, UsageError
from dmmkit.experiments.sampling.draw import Distribution, Drawn
from dmmkit.experiments.sampling.oracle import Oracle
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.formats import registry
from dmmkit.support import files, numbers, phrases
from dmmkit.support.files import PathLike

_MOST_SYMBOLS = 2**26
"""With no size given, every string is listed if that makes a file of no more symbols than this."""
_DRAWN_STRINGS = 10_000
"""Otherwise a uniform draw takes this many, which is plenty to test on and quick to write."""
_NO_BLANKS = "Blanks and line breaks were left out, since a file of strings cannot hold them."


@takes_reading
def sample(
    machine: MachineLike,
    *,
    max_length: int | None = None,
    min_length: int | None = None,
    size: int | None = None,
    fraction: float | None = None,
    distribution: Distribution | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Sample:
    """Draw different strings, and label them with a machine.

    With the same size and seed, `learn` trains on these same strings. A probabilistic automaton
    gives a log: strings with no labels, drawn independently by its probabilities.

    Parameters
    ----------
    machine : machine
        A machine, or what names one: a formula, a pattern, a file or a built-in name.
    max_length, min_length : int, optional
        The range of the strings' lengths. By default it suits the machine.
    size : int, optional
        The number of strings. With only `max_length` given, all are listed if they are few enough.
    fraction : float, optional
        The share of the strings in that range, rounded up. It takes the place of `size`.
    distribution : {"uniform", "balanced", "covering", "adversarial"}, optional
        Every string equally likely; equally many of each label and length; strings that take every
        transition and tell the states apart; or pairs one edit apart that differ in label. By
        default a formula gets uniform strings, and a small state machine covering ones.
    seed : int, default 0
        Fixes the draw.
    **reading
        How `machine` is read, as in `dmmkit.machine`.

    Returns
    -------
    Sample
        A label for each string or, from a Mealy machine or a circuit, for each step.

    Raises
    ------
    UsageError
        If the options contradict one another, or ask for more strings than there are.
    LimitError
        If the sample would be too large.

    Examples
    --------
    >>> list(dmmkit.sample("regex:ab*", max_length=1))
    [('', False), ('a', True), ('b', False)]
    """
    selection = Selection(max_length, fraction, size, None, min_length, distribution)
    found = resolve.deterministic(machine, **reading)
    return (_by_chance(found, selection, seed) or _drawn(Oracle.of(found), selection, seed)).sample


def _by_chance(machine: Machine, selection: Selection, seed: int) -> Drawn | None:
    """Draw a log by a machine's probabilities, if it has some and no option overrules them."""
    is_overruled = selection.distribution or selection.fraction or selection.min_length
    if is_overruled or not isinstance(machine, ProbabilisticAutomaton):
        return None
    size, longest = selection.size or _DRAWN_STRINGS, selection.max_length
    if longest is None and not machine.stops:
        raise UsageError("This machine's strings never end. Give their length with --max-length.")
    strings = probabilistic.drawn(machine, size, longest, numbers.whole(seed, "The seed"))
    how = "They follow the machine's probabilities, and may repeat."
    if longest is not None:
        how += f" Any that went on was cut after {phrases.counted(longest, 'symbol')}."
    return Drawn(Log(strings), phrases.counted(size, "string"), how)


def _drawn(oracle: Oracle, selection: Selection, seed: int) -> Drawn:
    rng = np.random.default_rng(numbers.whole(seed, "The seed"))
    draw = selection.draw(oracle)
    population, is_uniform = draw.population, draw.distribution == "uniform"
    if selection.size is None and selection.fraction is None:
        listable = population.size * population.max_length <= _MOST_SYMBOLS
        if listable and (is_uniform or (selection.max_length and not selection.distribution)):
            draw = replace(draw, count=population.size)
        elif is_uniform:
            most = _MOST_SYMBOLS // population.max_length
            draw = replace(draw, count=min(_DRAWN_STRINGS, most))
    drawn = draw.training(rng)
    # Outside a run, a class of characters is written as one of its members.
    return drawn._replace(sample=drawn.sample.over(examples(drawn.sample.alphabet)))


@dataclass(frozen=True)
class WrittenSample:
    """What `dmmkit sample` prints after it has written its file."""

    drawn: Drawn
    path: PathLike

    def to_json(self) -> dict[str, object]:
        drawn = self.drawn.sample
        return {
            "strings": len(drawn),
            "accepted": int(drawn.codes.sum()) if drawn.kind == "dfa" else None,
            "labels": dict(zip(drawn.classes, drawn.class_counts.tolist(), strict=True)),
            "alphabet": list(drawn.alphabet),
            "drawn": self.drawn.how or "They were drawn uniformly.",
            "file": str(self.path),
        }

    def __str__(self) -> str:
        drawn, which, how = self.drawn
        if isinstance(drawn, Log):
            labels = "they have no labels"
        elif drawn.kind == "dfa":
            labels = f"{phrases.percent_text(drawn.codes.mean())} are accepted"
        else:
            outputs = phrases.counted(len(np.unique(drawn.codes)), "different output")
            labels = f"they show {outputs}"
            if drawn.per_step:
                labels += ", one at each step"
        return f"Wrote {which} to {self.path}; {labels}.\n{how}".rstrip()


def write_sample(
    machine: MachineLike,
    reading: Reading,
    selection: Selection,
    seed: int,
    out: PathLike,
    to: str | None,
    force: bool,
) -> WrittenSample:
    """Draw as `sample` does, and save in the format that `to` or else the extension names."""
    to = to or ("csv" if files.is_standard_output(out) else None)
    registry.output_format(out, to)
    files.refuse_overwriting(machine, out, force)
    found = resolve.deterministic(machine, **reading)
    if drawn := _by_chance(found, selection, seed):
        registry.save(drawn.sample, out, format=to)
        return WrittenSample(drawn, out)
    oracle = Oracle.of(found)
    writable = _without_blanks(oracle)
    drawn = _drawn(writable, selection, seed)
    if writable is not oracle:
        drawn = drawn._replace(how=f"{drawn.how} {_NO_BLANKS}".strip())
    registry.save(drawn.sample, out, format=to)
    return WrittenSample(drawn, out)


def _without_blanks(oracle: Oracle) -> Oracle:
    """Drop white space from the alphabet. The wildcard `.`, for one, brings in the line break."""
    machine = oracle.machine
    if machine.is_symbolic:
        return oracle
    kept = tuple(each for each in machine.alphabet if not example_of(each).isspace())
    if kept == machine.alphabet:
        return oracle
    # The other symbols will do if the machine still gives more than one label on them.
    if kept and len(np.unique((rest := Oracle(over(machine.listed(), kept))).tables.outputs)) > 1:
        return rest
    raise SampleError(
        "The machine needs a blank or a line break, and a file of strings cannot hold one. `learn` "
        "takes the machine itself, and in Python `dmmkit.sample` gives its strings."
    )
