"""`sample`: strings labelled by a machine."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dmmkit.data.sample import Sample
from dmmkit.experiments.runs.sources import target_of
from dmmkit.experiments.sampling.selection import (
    Selection,
    draw_training,
    labelled,
    pool_text,
    portion_text,
)
from dmmkit.support import numbers, phrases
from dmmkit.support.files import PathLike, refuse_overwriting

# Unless a size is given, every string is taken up to this many symbols, and past it a draw.
_MOST_SYMBOLS_WHOLE = 2**26
_DRAWN = 10_000


def sample(
    machine: Any,
    *,
    max_length: int | None = None,
    size: int | None = None,
    fraction: float | None = None,
    seed: int = 0,
    **options: Any,
) -> Sample:
    """All strings up to `max_length`, or a uniform draw of them, with the machine's labels.

    With the same size and seed, `learn` trains on the same strings. The other options are those of
    `dmmkit.machine`.
    """
    return _drawn(machine, max_length, size, fraction, seed, **options)[0]


def _drawn(
    machine: Any,
    max_length: int | None,
    size: int | None,
    fraction: float | None,
    seed: int,
    **options: Any,
) -> tuple[Sample, str]:
    selection = Selection(max_length, fraction, size)
    rng = np.random.default_rng(numbers.whole(seed, "The seed"))
    target = target_of(machine, **options)
    population = selection.population(target)
    whole = population.size * population.max_length <= _MOST_SYMBOLS_WHOLE
    pool = pool_text(population)
    count = selection.count(population.size, population.size if whole else _DRAWN, pool)
    strings = draw_training(population, count, rng)
    return labelled(target, strings), f"{portion_text(count, population.size)} {pool}"


@dataclass(frozen=True)
class WrittenSample:
    sample: Sample
    description: str
    path: PathLike

    def to_json(self) -> dict[str, Any]:
        return {
            "strings": len(self.sample),
            "accepted": int(self.sample.labels.sum()),
            "alphabet": list(self.sample.alphabet),
            "file": str(self.path),
        }

    def __str__(self) -> str:
        share = phrases.percent_text(self.sample.labels.mean())
        return f"Wrote {self.description} to {self.path}; {share} are accepted."


def write_sample(machine: Any, out: PathLike, to: str | None, **options: Any) -> WrittenSample:
    """`sample`, saved in the format that `to` or else the extension names."""
    from dmmkit.formats.registry import output_format, save

    output_format(out, to)
    refuse_overwriting(machine, out)
    drawn, description = _drawn(machine, **options)
    save(drawn, out, format=to)
    return WrittenSample(drawn, description, out)
