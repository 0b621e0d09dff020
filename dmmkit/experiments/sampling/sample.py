"""`sample`: strings labelled by a machine, and `write_sample`, which saves them for the command.

They come from the same draw as the training strings of `learn`. The one difference is the default
size: with none given, `sample` lists the population, all strings in the range, where it can.
"""

from dataclasses import dataclass, replace
from typing import Any, Unpack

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
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.experiments.sampling.target import Target
from dmmkit.formats import registry
from dmmkit.support import files, numbers, phrases
from dmmkit.support.files import PathLike
from dmmkit.support.results import Result

_MOST_SYMBOLS = 2**26
"""With no size given, every string is listed if that makes a file of no more symbols than this."""
_DRAWN_STRINGS = 10_000
"""Otherwise a uniform draw takes this many, which is plenty to test on and quick to write."""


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
    selection = Selection(
        max_length, fraction, size, min_length=min_length, distribution=distribution
    )
    return _drawn(resolve.deterministic(machine, **reading), selection, seed).sample


def _drawn(machine: Machine, selection: Selection, seed: int, for_file: bool = False) -> Drawn:
    """Draw the strings that the user's options select, with sentences that describe them."""
    seed = numbers.whole(seed, "The seed")
    wants_labels = selection.distribution or selection.fraction or selection.min_length
    if isinstance(machine, ProbabilisticAutomaton) and not wants_labels:
        return _log(machine, selection.size or _DRAWN_STRINGS, selection.max_length, seed)
    target = Target.of(machine)
    draw = selection.draw(_without_blanks(target) if for_file else target)
    population, is_uniform = draw.population, draw.distribution == "uniform"
    if selection.size is None and selection.fraction is None:
        most = _MOST_SYMBOLS // max(population.max_length, 1)
        wants_all = is_uniform or (selection.max_length and not selection.distribution)
        if wants_all and population.size <= most:
            draw = replace(draw, count=population.size)
        elif is_uniform:
            draw = replace(draw, count=min(_DRAWN_STRINGS, most))
    found, which, how = draw.training(np.random.default_rng(seed))
    if draw.target is not target:
        how += " Blanks and line breaks were left out, since a file of strings cannot hold them."
    # A symbol may stand for a class of characters, such as `\w`. Users get one of its members.
    return Drawn(found.over(examples(found.alphabet)), which, how.strip())


def _log(machine: ProbabilisticAutomaton, size: int, longest: int | None, seed: int) -> Drawn:
    how = "They follow the machine's probabilities, and may repeat."
    if longest is not None:
        how += f" Any that went on was cut after {phrases.counted(longest, 'symbol')}."
    elif not machine.stops:
        raise UsageError("This machine's strings never end. Give their length with --max-length.")
    strings = probabilistic.drawn(machine, size, longest, seed)
    return Drawn(Log(strings), phrases.counted(size, "string"), how)


def _without_blanks(target: Target) -> Target:
    """Drop white space from the alphabet. The wildcard `.`, for one, brings in the line break."""
    machine = target.machine
    if machine.is_symbolic or not any(map(str.isspace, examples(machine.alphabet))):
        return target
    kept = tuple(each for each in machine.alphabet if not example_of(each).isspace())
    if kept:
        # The other symbols will do if the machine still gives more than one label on them.
        restricted = Target(over(machine.listed(), kept))
        if len(np.unique(restricted.minimal.outputs)) > 1:
            return restricted
    raise SampleError(
        "The machine needs a blank or a line break, and a file of strings cannot hold one. `learn` "
        "takes the machine itself, and in Python `dmmkit.sample` gives its strings."
    )


@dataclass(frozen=True)
class WrittenSample(Result):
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

    def _lines(self) -> list[str]:
        drawn, which, how = self.drawn
        if isinstance(drawn, Log):
            labels = "they have no labels"
        elif drawn.kind == "dfa":
            labels = f"{phrases.percent_text(drawn.codes.mean())} are accepted"
        else:
            labels = f"they show {phrases.counted(len(np.unique(drawn.codes)), 'different output')}"
            labels += ", one at each step" if drawn.per_step else ""
        return [f"Drew {which}; {labels}.", how, files.wrote(self.path)]


def write_sample(
    machine: MachineLike, out: PathLike, to: str | None = None, force: bool = False, **options: Any
) -> WrittenSample:
    """Draw with the `options` of `sample`, and save in the format of `to` or of the extension."""
    # Once the selection and the seed are taken out, the options left say how to read the machine.
    selection = Selection(**{key: options.pop(key) for key in vars(Selection()) if key in options})
    seed = options.pop("seed", 0)
    to = to or ("csv" if files.is_standard_output(out) else None)
    registry.output_format(out, to)
    files.refuse_overwriting(machine, out, force)
    drawn = _drawn(resolve.deterministic(machine, **options), selection, seed, for_file=True)
    registry.save(drawn.sample, out, format=to)
    return WrittenSample(drawn, out)
