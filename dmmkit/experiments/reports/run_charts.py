"""The charts of one run: its training, its accuracy by length and its hidden states."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from dmmkit.data import alphabets
from dmmkit.drawing import text
from dmmkit.drawing.machine_graph import MachineGraph
from dmmkit.drawing.pictures.plots import Axis, Series, chart
from dmmkit.drawing.shapes import Group
from dmmkit.experiments.reports.rates import rate_at
from dmmkit.experiments.runs.measures import LengthAccuracy
from dmmkit.models.protocols import History
from dmmkit.models.stateful import StatefulModel

BY_LENGTH = (
    "Against the target, on all strings of a length or a random draw. Where most of those have one "
    "label, this is the balanced rate, and is shown only if there are errors."
)
_SIZE, _WIDE_SIZE = 215 + 150j, 460 + 190j
_MOST_EPOCHS = 300
_STRINGS, _STEPS = 128, 24
_MOST_STATES = 12
_CELLS = 120
"""Points that fall in one cell of a grid this fine would hide one another, so one is kept."""


def training_charts(history: History) -> tuple[Group, Group]:
    kept = np.unique(np.linspace(0, len(history.epoch) - 1, _MOST_EPOCHS).astype(int))
    epoch, loss, error = (np.asarray(v)[kept] for v in (history.epoch, history.loss, history.error))
    steep = bool((loss > 0).all() and loss.max() > 20 * loss.min())
    return (
        chart([Series("", epoch, loss)], Axis("Epoch"), Axis("Mean loss", log=steep), _SIZE),
        chart(
            [Series("", epoch, error, colour=1)],
            Axis("Epoch"),
            Axis("Training strings wrong", percent=True, include=(0, 0.01)),
            _SIZE,
        ),
    )


def accuracy_chart(rows: Sequence[LengthAccuracy], longest_trained: int | None = None) -> Group:
    lengths, accuracy = _columns(rows)
    if longest_trained is None:
        return _by_length([Series("", lengths, accuracy)], _SIZE)
    trained = lengths <= longest_trained
    series = [
        Series("lengths trained on", lengths[trained], accuracy[trained]),
        Series("longer", lengths[~trained], accuracy[~trained], style="dashed"),
    ]
    return _by_length(series, _SIZE)


def learners_chart(rows: Mapping[str, Sequence[LengthAccuracy]]) -> Group:
    return _by_length([Series(name, *_columns(own)) for name, own in rows.items()], _WIDE_SIZE)


def _columns(rows: Sequence[LengthAccuracy]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    return np.array([row.length for row in rows]), np.array([*map(rate_at, rows)])


def _by_length(series: list[Series], size: complex) -> Group:
    up = Axis("Accuracy", percent=True, include=(0.9, 1))
    return chart(series, Axis("Length of string", log=True), up, size)


def difference_chart(shares: tuple[float, ...]) -> Group:
    return chart(
        [Series("", range(len(shares)), shares, colour=1)],
        Axis("Length of string"),
        Axis("Strings on which they differ", percent=True, include=(0, 0.001)),
        _SIZE,
    )


def margin_chart(lengths: NDArray[np.int64], margins: NDArray[np.floating]) -> Group:
    series = Series("", lengths, margins, colour=1)
    return chart([series], Axis("Symbols read"), Axis("Lead in score", include=(0, 0)), _SIZE)


def hidden_state_chart(model: StatefulModel, learned: MachineGraph) -> Group:
    """Hidden states after random strings, on their two principal axes, by extracted state."""
    rng, alphabet = np.random.default_rng(0), model.alphabet
    # Each string favours symbols of its own, which reaches states that fair coins seldom do.
    odds = rng.dirichlet(np.full(len(alphabet), 0.6), _STRINGS).cumsum(axis=1)[:, :-1]
    symbols = (rng.random((_STEPS, _STRINGS, 1)) > odds).sum(axis=2)
    steps = [np.tile(model.start(), (_STRINGS, 1))]
    for column in symbols:
        steps.append(model.step(steps[-1], column))
    paths = [learned.walk(alphabets.decode(row, alphabet)) for row in symbols.T.tolist()]
    owners = [learned.start] * _STRINGS
    owners += [path[i].target if i < len(path) else -1 for i in range(_STEPS) for path in paths]
    points = np.concatenate(steps).astype(float)
    points = np.pad(points - points.mean(axis=0), ((0, 0), (0, 1)))
    variances, axes = np.linalg.eigh(points.T @ points)
    flat, shares = points @ axes[:, [-1, -2]], variances[[-1, -2]] / (variances.sum() or 1)
    cells = (flat / (np.ptp(flat, axis=0) + 1e-12) * _CELLS).astype(int).tolist()
    named = sorted(state for state, _ in Counter(owners).most_common(_MOST_STATES) if state >= 0)
    members: dict[int, dict[tuple[int, ...], int]] = {state: {} for state in (*named, -1)}
    for row, (owner, cell) in enumerate(zip(owners, cells, strict=True)):
        members.get(owner, members[-1])[tuple(cell)] = row
    series = []
    for state, rows in members.items():
        if rows:
            name = "other" if state < 0 else text.shortened(learned.name(state), 12)
            x, y = flat[list(rows.values())].T
            series.append(Series(name, x, y, style="points"))
    x_axis, y_axis = (
        Axis(f"{which} axis ({abs(share):.0%} of variance)")
        for which, share in zip(("First", "Second"), shares, strict=True)
    )
    return chart(series, x_axis, y_axis, _SIZE)
