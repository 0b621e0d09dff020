"""Rallabandi and Patidar's recipe: online gradient descent with momentum, on the squared error.

Training begins with the shortest strings. Each "working set" adds longer ones, once the set before
it is learned or has had its share of the epochs.
"""

import numpy as np
from numpy.typing import NDArray

from dmmkit import History, progress
from dmmkit_neural.recurrent.settings import Settings
from dmmkit_neural.recurrent.trainer import RecurrentTrainer
from dmmkit_neural.recurrent.workspace import UpdateRule

# These follow the paper, as docs/papers.md reads it. It calls the gain the "sensitivity".
HIDDEN = 10
GAIN = 11.5
WEIGHT_RANGE = 1.0
_EPOCHS = 500
_RATE = 0.3

_TOLERANCE = 0.2  # A set is learned when every output is this close to its label.
_MOST_SETS = 16  # More sets would leave each too small a share of the epochs.


def train(trainer: RecurrentTrainer, settings: Settings, rng: np.random.Generator) -> History:
    """Each working set has an equal share of the epochs that are left, and ends once learned."""
    epochs = _EPOCHS if settings.epochs is None else settings.epochs
    rate = _RATE if settings.rate is None else settings.rate
    rule = UpdateRule(paper=True, paths=1, rate=float(rate), momentum=float(settings.momentum))
    sets = trainer.working_sets(1 if settings.working_sets is False else _MOST_SETS)
    epoch, learned = 0, _learned(trainer, 0)
    with progress.task("Training", epochs) as task:
        for index, members in enumerate(sets):
            tree = trainer.tree.labelled(trainer.labels, members)
            for _ in range((epochs - epoch) // (len(sets) - index)):
                if learned[members].all():
                    break
                trainer.run(tree, rng.permutation(tree.ends), rule)
                task.done = epoch = epoch + 1
                learned = _learned(trainer, epoch)
    return trainer.history(bool(learned.all()))


def _learned(trainer: RecurrentTrainer, epoch: int) -> NDArray[np.bool_]:
    """Record the errors after an epoch, and say which strings are within the tolerance."""
    scores, layout = trainer.scores(), trainer.layout
    outputs = 0.5 + (scores if layout.output_is_a_unit else np.tanh(layout.slope * scores) / 2)
    errors = outputs - trainer.labels
    trainer.record(epoch, scores, errors**2 / 2)
    return np.abs(errors) < _TOLERANCE
