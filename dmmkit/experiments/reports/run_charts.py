"""The charts on a model's page: its training, its accuracy by length, and its hidden states.

Each function returns a drawing, as a `Group` of shapes. A size is a complex number, whose real part
is the width in points and whose imaginary part is the height. A `LengthAccuracy` is a model's score
on the strings of one length, and its baseline is that of always giving the commonest label.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from dmmkit.data import alphabets
from dmmkit.drawing import text
from dmmkit.drawing.machine_graph import MachineGraph
from dmmkit.drawing.pictures.plots import Axis, Series, chart
from dmmkit.drawing.shapes import Group
from dmmkit.experiments.runs.scores import LengthAccuracy
from dmmkit.models.protocols import History
from dmmkit.models.stateful import StatefulModel

_SIZE = 215 + 150j
"""Three charts of this size fit across the page."""
_WIDE_SIZE = 460 + 190j
"""The chart that compares learners stands alone, and needs room for its legend."""
_MOST_EPOCHS = 300
"""A training curve keeps about one point for each pixel of its width."""
_LOG_RANGE = 20
"""A loss that falls by more than this factor would look flat on a linear axis."""
_HIDDEN_STRINGS = 128
"""Hidden states are gathered along this many strings, for some three thousand points in all."""
_HIDDEN_STEPS = 24
"""Each string is this long, which reaches every state of a machine that is small enough to draw."""
_SYMBOL_CONCENTRATION = 0.6
"""The parameter of a Dirichlet distribution. Below 1, each string favours some symbols, and so
reaches states that uniform strings seldom do."""
_MOST_STATES = 12
"""Only this many states, the commonest, are named, so that the legend stays short."""
_LEGEND_CHARACTERS = 12
"""A longer name of a state is shortened, so that the legend leaves room for the points."""
_GRID_CELLS = 120
"""Points that fall in one cell of a grid this fine would hide one another, so one is kept."""
_BASELINE_COLOUR = 6
"""The palette's black, which no learner takes until there are seven."""


def training_charts(history: History, per_step: bool) -> tuple[Group, Group]:
    """Draw the loss and the error by epoch. With `per_step`, the labels are steps of traces."""
    kept = np.unique(np.linspace(0, len(history.epoch) - 1, _MOST_EPOCHS).astype(int))
    epoch, loss, error = (np.asarray(v)[kept] for v in (history.epoch, history.loss, history.error))
    steep = bool((loss > 0).all() and loss.max() > _LOG_RANGE * loss.min())
    unit = "steps" if per_step else "strings"
    wrong = Axis(f"Training {unit} wrong", percent=True, include=(0, 0.01))
    return (
        chart([Series("", epoch, loss)], Axis("Epoch"), Axis("Mean loss", log=steep), _SIZE),
        chart([Series("", epoch, error, colour=1)], Axis("Epoch"), wrong, _SIZE),
    )


def by_length_caption(per_step: bool) -> str:
    output = "output at the last step" if per_step else "answer"
    return (
        f"The share of the strings of each length, all or a random draw, on which the {output} is "
        "the target's. The dashed line is the share for always giving the commonest label."
    )


def accuracy_chart(rows: Sequence[LengthAccuracy], longest_trained: int | None = None) -> Group:
    """Draw one model's rows, which go by rising length. Lengths past its training stand apart."""
    if longest_trained is None:
        return by_length_chart({"the network": rows}, _SIZE)
    trained = [row for row in rows if row.length <= longest_trained]
    return by_length_chart({"lengths trained on": trained, "longer": rows[len(trained) :]}, _SIZE)


def by_length_chart(
    lines: Mapping[str, Sequence[LengthAccuracy]], size: complex = _WIDE_SIZE
) -> Group:
    """Draw each named line over the baseline. At one length, all had the same test strings."""
    baselines = {row.length: row.baseline for rows in lines.values() for row in rows}
    x, y = list(baselines), list(baselines.values())
    series = [Series("commonest label", x, y, style="dashed", colour=_BASELINE_COLOUR)]
    for colour, (name, rows) in enumerate(lines.items()):
        accuracies = [row.accuracy for row in rows]
        series.append(Series(name, [row.length for row in rows], accuracies, colour=colour))
    up = Axis("Accuracy", percent=True, include=(0.9, 1))
    return chart(series, Axis("Length of string", log=True), up, size)


def margin_chart(lengths: NDArray[np.int64], margins: NDArray[np.floating]) -> Group:
    """Draw how far one answer's score leads the others, after each prefix of a string."""
    series = Series("", lengths, margins, colour=1)
    return chart([series], Axis("Symbols read"), Axis("Lead in score", include=(0, 0)), _SIZE)


def hidden_state_chart(model: StatefulModel, learned: MachineGraph) -> Group:
    """Draw hidden states on their two principal axes, marked by the learned machine's state."""
    points, states = _hidden_states(model, learned)
    # A column of zeros gives a second axis to a model with only one hidden unit.
    points = np.pad(points - points.mean(axis=0), ((0, 0), (0, 1)))
    variances, axes = np.linalg.eigh(points.T @ points)
    principal = [-1, -2]  # `eigh` puts the greatest variances last.
    projected = points @ axes[:, principal]
    shares = variances[principal] / (variances.sum() or 1)
    extent = np.ptp(projected, axis=0)
    cells = (projected / np.where(extent > 0, extent, 1) * _GRID_CELLS).astype(int).tolist()
    named = sorted(state for state, _ in Counter(states).most_common(_MOST_STATES) if state >= 0)
    # For each state, one point from each grid cell. The key -1 gathers all the other states.
    kept: dict[int, dict[tuple[int, ...], int]] = {state: {} for state in (*named, -1)}
    for point, (state, cell) in enumerate(zip(states, cells, strict=True)):
        kept.get(state, kept[-1])[tuple(cell)] = point
    series = []
    for state, by_cell in kept.items():
        if by_cell:
            name = "other" if state < 0 else text.shortened(learned.name(state), _LEGEND_CHARACTERS)
            x, y = projected[list(by_cell.values())].T
            series.append(Series(name, x, y, style="points"))
    across = Axis(f"First axis ({abs(shares[0]):.0%} of variance)")
    return chart(series, across, Axis(f"Second axis ({abs(shares[1]):.0%} of variance)"), _SIZE)


def _hidden_states(
    model: StatefulModel, learned: MachineGraph
) -> tuple[NDArray[np.float64], list[int]]:
    """Return the model's and the machine's states after each prefix of some random strings.

    The machine's state is -1 once a string has taken a transition that it lacks.
    """
    rng, alphabet = np.random.default_rng(0), model.alphabet
    # Each string has its own chances for the symbols. `symbols` has a column for each string.
    chances = rng.dirichlet(np.full(len(alphabet), _SYMBOL_CONCENTRATION), _HIDDEN_STRINGS)
    thresholds = chances.cumsum(axis=1)[:, :-1]
    # A random number picks the symbol whose code is the count of the thresholds below it.
    symbols = (rng.random((_HIDDEN_STEPS, _HIDDEN_STRINGS, 1)) > thresholds).sum(axis=2)
    paths = [learned.walk(alphabets.decode(row, alphabet)) for row in symbols.T.tolist()]
    hidden = [np.tile(model.start(), (_HIDDEN_STRINGS, 1))]
    states = [learned.start] * _HIDDEN_STRINGS
    for step, column in enumerate(symbols):
        hidden.append(model.step(hidden[-1], column))
        states += [path[step].target if step < len(path) else -1 for path in paths]
    return np.concatenate(hidden).astype(float), states
