"""`sample`: strings labelled by a machine."""

from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np

from dmmkit.analysis import resolve
from dmmkit.analysis.reading import MachineLike, Reading, takes_reading
from dmmkit.automata.automaton import Automaton
from dmmkit.automata.recode import over
from dmmkit.data.alphabets import examples
from dmmkit.data.sample import Sample
from dmmkit.data.symbol_sets import example_of
from dmmkit.errors import SampleError
from dmmkit.experiments.sampling.draw import Distribution, Drawn
from dmmkit.experiments.sampling.oracle import Oracle
from dmmkit.experiments.sampling.selection import Selection
from dmmkit.formats import registry
from dmmkit.support import files, numbers, phrases
from dmmkit.support.files import PathLike

# With no size, a uniform draw takes every string up to this many symbols, and past it so many.
_MOST_SYMBOLS_WHOLE = 2**26
_DRAWN = 10_000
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
    """Strings with the machine's labels. With the same size and seed, `learn` trains on these."""
    selection = Selection(max_length, fraction, size, None, min_length, distribution)
    return _drawn(Oracle.of(resolve.deterministic(machine, **reading)), selection, seed).sample


def _drawn(oracle: Oracle, selection: Selection, seed: int) -> Drawn:
    rng = np.random.default_rng(numbers.whole(seed, "The seed"))
    draw = selection.draw(oracle)
    population, is_uniform = draw.population, draw.distribution == "uniform"
    if selection.size is None and selection.fraction is None:
        listable = population.size * population.max_length <= _MOST_SYMBOLS_WHOLE
        if listable and (is_uniform or (selection.max_length and not selection.distribution)):
            draw = replace(draw, count=population.size)
        elif is_uniform:
            most = _MOST_SYMBOLS_WHOLE // population.max_length
            draw = replace(draw, count=min(_DRAWN, most))
    drawn = draw.training(rng)
    # Outside a run, a class of characters is written as one of its members.
    return drawn._replace(sample=drawn.sample.over(examples(drawn.sample.alphabet)))


@dataclass(frozen=True)
class WrittenSample:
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
        if drawn.kind == "dfa":
            labels = f"{phrases.percent_text(drawn.codes.mean())} are accepted"
        else:
            outputs = phrases.counted(len(np.unique(drawn.codes)), "different output")
            labels = f"they show {outputs}{', one at each step' * drawn.per_step}"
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
    """`sample`, saved in the format that `to` or else the extension names."""
    to = to or ("csv" if files.is_standard_output(out) else None)
    registry.output_format(out, to)
    files.refuse_overwriting(machine, out, force)
    oracle = Oracle.of(resolve.deterministic(machine, **reading))
    writable = _without_blanks(oracle)
    drawn = _drawn(writable, selection, seed)
    if writable is not oracle:
        drawn = drawn._replace(how=f"{drawn.how} {_NO_BLANKS}".strip())
    registry.save(drawn.sample, out, format=to)
    return WrittenSample(drawn, out)


def _without_blanks(oracle: Oracle) -> Oracle:
    """The wildcard `.` sets the line break apart, so most patterns that have one need this."""
    machine = oracle.machine
    if not isinstance(machine, Automaton):
        return oracle
    kept = tuple(each for each in machine.alphabet if not example_of(each).isspace())
    if kept == machine.alphabet:
        return oracle
    if kept and len(np.unique((rest := Oracle(over(machine, kept))).graph.outputs)) > 1:
        return rest
    raise SampleError(
        "The machine needs a blank or a line break, and a file of strings cannot hold one. `learn` "
        "takes the machine itself, and in Python `dmmkit.sample` gives its strings."
    )
